//! From one run of nodes to its kernel: the passes, in order.

use super::context::options::Options;
use super::context::reasons;
use super::context::refusal::{Refusal, Result};
use super::context::scope::Draft;
use super::context::state::State;
use super::dataflow::{Analysis, named, positions, written};
use super::delinearise::rows;
use super::delinearise::subscripts::{Delinearised, rows_overlap, split_subscripts, unify_strides};
use super::expand::last_values::keep_last_values;
use super::expand::{Needed, expand};
use super::log::Log;
use super::profit::refuse_if_coarse;
use super::reductions::scalars::reduction;
use super::simplify::{Simplified, simplify, time_levels};
use super::statements;
use super::statements::accesses::assume_distinct_time_levels;
use super::statements::inspect::inspection;
use super::statements::speculate::guard;
use super::statements::{Cut, Grain, enclosing, zeros};
use crate::analysis::liveness::{Variables, declared_in, used_in, written_in};
use crate::dump::Dump;
use crate::{Access, Home, Kernel, Node, Region, Span, Statement, Stride, VarId, Variable};

/// The names of the passes, in their order.
pub const PASSES: [&str; 6] = ["source", "simplify", "delinearise", "statements", "expand", "dataflow"];

/// The kernel of `nodes`, or `None` if their loops do nothing.
pub fn kernel(
    region: &Region,
    nodes: &[Node],
    mut needed: Needed,
    options: Options,
    dump: &Dump,
) -> Result<Option<Kernel>> {
    let log = Log { dump, span: nodes[0].span };
    let declared = declared_in(nodes);
    needed.live.retain(|variable| !declared.contains(variable));
    log.tree("source", nodes, &region.variables);
    let variables = log.unless_refused("source", seen_from(region, nodes))?;
    let fresh = || State::new(variables.clone(), region.memory.clone(), options);

    let (mut constant_rows, mut grain) = (true, Grain::Fine);
    let (mut state, run, mut cut) = loop {
        let mut state = fresh()?;
        let mut run = log.unless_refused("simplify", simplified(&mut state, nodes, &needed.live, &declared))?;
        log.tree("simplify", &run.nodes, &state.variables);

        let arrays =
            log.unless_refused("delinearise", delinearised(&mut state, &mut run, &needed.live, constant_rows))?;
        log.tree("delinearise", &run.nodes, &state.variables);

        let may_retry = !arrays.constant_rows.is_empty();
        match log.unless_refused("statements", statements::cut(&mut state, &run, &arrays, &needed.live, grain)) {
            Ok(cut) if !rows_overlap(&state, &arrays.constant_rows, &cut.drafts)? => break (state, run, cut),
            Err(Refusal::TooLarge) if grain == Grain::Fine && nodes.len() == 1 => grain = Grain::WholeBodies,
            Ok(_) | Err(Refusal::Because(_) | Refusal::Unbounded(_)) if may_retry => {
                dump.declined("delinearise", log.span, "rows of a constant length do not fit the accesses");
                constant_rows = false;
            }
            other => return other.map(|_| None),
        }
    };
    let inspection = log.unless_refused("statements", complete(&mut state, &run, &mut cut))?;
    log.drafts("statements", &cut.drafts, &state);

    log.unless_refused("expand", expanded(&mut state, &mut cut, &mut needed, log.span))?;
    log.drafts("expand", &cut.drafts, &state);

    let Some(span) = enclosing(nodes).filter(|_| cut.drafts.iter().any(|draft| !draft.loops.is_empty())) else {
        dump.declined("dataflow", log.span, "no loop is left that does anything");
        return Ok(None);
    };
    let kernel = log.unless_refused("dataflow", assemble(state, &cut, inspection, &needed.live, span))?;
    dump.after("dataflow", log.span, || kernel.clone());
    Ok(Some(kernel))
}

fn simplified(state: &mut State, nodes: &[Node], live: &Variables, declared: &Variables) -> Result<Simplified> {
    let mut run = simplify(state, nodes, live)?;
    require_names(state, &run.nodes, declared)?;
    time_levels::separate(state, &run.rotations.samples, &mut run.nodes)?;
    Ok(run)
}

fn delinearised(
    state: &mut State,
    run: &mut Simplified,
    live: &Variables,
    constant_rows: bool,
) -> Result<Delinearised> {
    unify_strides(state, &mut run.nodes)?;
    rows::split_loops(state, &mut run.nodes, live, constant_rows)?;
    Ok(split_subscripts(state, &mut run.nodes, &run.zeroed, constant_rows))
}

/// Does what needs all the statements, and gives the code of the inspector.
fn complete(state: &mut State, run: &Simplified, cut: &mut Cut) -> Result<Vec<Node>> {
    zeros::fill(state, &mut cut.drafts)?;
    let inspection = inspection(state, &cut.subscripts.inspections, &run.nodes, &run.rotations.copies)?;
    assume_distinct_time_levels(state, &cut.subscripts)?;
    Ok(inspection)
}

fn expanded(state: &mut State, cut: &mut Cut, needed: &mut Needed, span: Span) -> Result<()> {
    state.origins.values().for_each(|origin| _ = needed.on_reentry.remove(origin));
    for (k, variable) in state.variables.iter().enumerate().filter(|(k, _)| state.written.contains(&VarId(*k))) {
        // Only the program's arrays are tested for aliases, and only in what is written to them.
        if may_overlap(variable) {
            if variable.home == Home::Local {
                return Err(reasons::overlapping(variable, span).into());
            }
            needed.live.insert(VarId(k));
            needed.on_reentry.remove(&VarId(k));
        }
    }
    cut.drafts = keep_last_values(state, std::mem::take(&mut cut.drafts), &needed.live)?;
    expand(state, cut, needed)?;
    cut.drafts = tidy(state, std::mem::take(&mut cut.drafts))?;
    Ok(())
}

/// The kernel of these statements, with their dataflow and their reductions.
fn assemble(mut state: State, cut: &Cut, inspection: Vec<Node>, live: &Variables, span: Span) -> Result<Kernel> {
    let drafts = &cut.drafts;
    let dataflow = Analysis::new(drafts, &state.parameters).dataflow(&state.variables)?;
    for (k, variable) in state.variables.iter_mut().enumerate() {
        variable.observed = live.contains(&VarId(k));
    }
    // A value on entry stands in for its scalar in the alias check, if no write to that is left.
    for (alias, origin) in &state.origins {
        let is_tested = drafts.iter().any(|draft| draft.touches(*origin, true) || draft.touches(*origin, false));
        state.variables[alias.0].may_alias |= state.variables[origin.0].may_alias && !is_tested;
    }
    let numbered = drafts.iter().zip(positions(drafts)).enumerate();
    let statements = numbered.map(|(k, (draft, position))| finish(&mut state, k, draft, position));
    let mut statements = statements.collect::<Result<Vec<_>>>()?;
    let speculation = guard(&mut state, &cut.subscripts.speculated, &mut statements);
    let kernel = Kernel {
        span,
        assumptions: state.parameters.assumptions()?,
        inspection,
        speculation,
        scatter_inspectors: Vec::new(),
        origins: state.origins,
        layouts: state.memory.layouts,
        statements,
        is_reassociated: false,
        variables: state.variables,
        parameters: state.parameters.list,
        dataflow,
    };
    refuse_if_coarse(&kernel, drafts)?;
    Ok(kernel)
}

/// Whether an element of `variable` might have other subscripts too, or belong to another variable.
fn may_overlap(variable: &Variable) -> bool {
    variable.may_alias
        || variable.dimensions.iter().any(|dimension| dimension.stride == Stride::Pointers)
        || variable.dimensions.iter().skip(1).any(|dimension| dimension.extent.is_none())
}

/// The variables as a kernel of `nodes` sees them: what it does not declare belongs to the program.
fn seen_from(region: &Region, nodes: &[Node]) -> Result<Vec<Variable>> {
    let (mut variables, declared, written) = (region.variables.clone(), declared_in(nodes), written_in(nodes));
    for node in nodes {
        for id in used_in(std::slice::from_ref(node)).difference(&declared) {
            let variable = &mut variables[id.0];
            if variable.home == Home::Local {
                variable.home = Home::Program;
            }
            let moves = region.memory.owner(*id).is_some_and(|(pointer, _)| written.contains(&pointer.address));
            let changes = |(array, chooser): &(VarId, VarId)| {
                array == id && (written.contains(chooser) || declared.contains(chooser))
            };
            if let Some((_, chooser)) = region.memory.chosen.iter().find(|pair| changes(pair)) {
                return Err(reasons::chosen(variable, &region.variables[chooser.0], node.span).into());
            }
            if variable.home == Home::Program && variable.spelling.is_none() && !moves {
                return Err(reasons::unnamed(variable, node.span).into());
            }
        }
    }
    Ok(variables)
}

/// The arrays that pointers have led to must be known where the kernel begins, unless it allocates them.
fn require_names(state: &State, nodes: &[Node], declared: &Variables) -> Result<()> {
    for node in nodes {
        for id in used_in(std::slice::from_ref(node)) {
            let (variable, Some((pointer, _))) = (&state.variables[id.0], state.memory.owner(id)) else { continue };
            let is_own = declared.contains(&pointer.address);
            let is_known = if variable.home == Home::Local { is_own } else { !is_own && variable.spelling.is_some() };
            if !is_known {
                return Err(reasons::unnamed(variable, node.span).into());
            }
        }
    }
    Ok(())
}

/// Drops what the assumptions rule out, and gives every set all parameters in their order.
fn tidy(state: &State, mut drafts: Vec<Draft>) -> Result<Vec<Draft>> {
    let space = state.parameters.universe()?.space()?;
    for k in (0..drafts.len()).rev() {
        if state.parameters.rules_out(&drafts[k].domain)? {
            drafts.remove(k);
        }
    }
    let written = written(&drafts);
    for draft in &mut drafts {
        draft.domain = draft.domain.align_params(&space)?;
        let mut kept = Vec::new();
        for access in draft.accesses.drain(..) {
            let variable = &state.variables[access.variable.0];
            let is_fixed = variable.dimensions.is_empty() && variable.home == Home::Program;
            let relation = state.parameters.prune(&access.relation)?.align_params(&space)?;
            if (!is_fixed || written.contains(&access.variable)) && !relation.is_empty()? {
                kept.push(Access { relation, ..access });
            }
        }
        draft.accesses = kept;
    }
    Ok(drafts)
}

fn finish(state: &mut State, k: usize, draft: &Draft, position: Vec<usize>) -> Result<Statement> {
    let name = |access: &Access| Ok(Access { relation: named(access, k)?, ..access.clone() });
    Ok(Statement {
        span: draft.span,
        loops: draft.loops.iter().map(|(_, each)| each.clone()).collect(),
        position,
        domain: draft.domain.set_name(&format!("S{k}"))?,
        body: draft.body.clone(),
        accesses: draft.accesses.iter().map(name).collect::<Result<_>>()?,
        reduction: reduction(state, draft),
        sum: None,
    })
}
