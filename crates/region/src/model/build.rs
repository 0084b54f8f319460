//! From one run of nodes to its kernel: the passes, in order.

use super::Options;
use super::dataflow::{Analysis, named, positions, statement, written};
use super::expand::{Needed, carries, expand};
use super::finals::keep_last_values;
use super::flat::{restore_dimensions, rows_overlap, unify_strides};
use super::guess::guard;
use super::inspect::inspection;
use super::liveness::{Variables, declared_in, used_in, written_in};
use super::parameters::Holds;
use super::reduction::reduction;
use super::simplify::simplify;
use super::state::{Draft, Refusal, Result, State};
use super::statements::{Grain, drafts, enclosing};
use super::{planes, reasons, rows, zeros};
use crate::{Access, BinaryOp, Home, Kernel, Node, Region, Statement, Stride, VarId, Variable};
use isl::{Dim, Set};

/// The kernel of `nodes`, or `None` if their loops do nothing.
pub fn kernel(region: &Region, nodes: &[Node], mut needed: Needed, options: Options) -> Result<Option<Kernel>> {
    let declared = declared_in(nodes);
    needed.live.retain(|variable| !declared.contains(variable));
    let variables = seen_from(region, nodes)?;
    // Rows of a constant length are a guess, which the accesses may prove wrong.
    let (mut constant_rows, mut grain) = (true, Grain::Fine);
    let (mut state, simple, mut drafts) = loop {
        let mut state = State::new(variables.clone(), region.memory.clone(), options)?;
        let mut simple = simplify(&mut state, nodes, &needed.live)?;
        require_names(&state, &simple, &declared)?;
        planes::separate(&mut state, &mut simple)?;
        unify_strides(&mut state, &mut simple)?;
        rows::split_loops(&mut state, &mut simple, &needed.live, constant_rows)?;
        let guessed = restore_dimensions(&mut state, &mut simple, constant_rows);
        match drafts(&mut state, &simple, &needed.live, grain) {
            Ok(drafts) if !rows_overlap(&state, &guessed, &drafts)? => break (state, simple, drafts),
            Err(Refusal::TooLarge) if grain == Grain::Fine && nodes.len() == 1 => grain = Grain::WholeBodies,
            Ok(_) | Err(Refusal::Because(_) | Refusal::Unbounded(_)) if !guessed.is_empty() => constant_rows = false,
            other => return other.map(|_| None),
        }
    };
    zeros::fill(&mut state, &mut drafts)?;
    state.origins.values().for_each(|origin| _ = needed.on_reentry.remove(origin));
    let inspection = inspection(&mut state, &simple)?;
    assume_distinct_planes(&mut state)?;
    for (k, variable) in state.variables.iter().enumerate().filter(|(k, _)| state.written.contains(&VarId(*k))) {
        // Only the program's arrays are tested for overlap, and only in what is written to them.
        if may_overlap(variable) {
            if variable.home == Home::Local {
                return Err(reasons::overlapping(variable, nodes[0].span).into());
            }
            needed.live.insert(VarId(k));
            needed.on_reentry.remove(&VarId(k));
        }
    }
    let drafts = keep_last_values(&state, drafts, &needed.live)?;
    let drafts = expand(&mut state, drafts, &mut needed)?;
    let drafts = tidy(&state, drafts)?;
    let Some(span) = enclosing(nodes).filter(|_| drafts.iter().any(|draft| !draft.loops.is_empty())) else {
        return Ok(None);
    };
    let dataflow = Analysis::new(&drafts, &state.parameters).dataflow(&state.variables)?;
    for (k, variable) in state.variables.iter_mut().enumerate() {
        variable.observed = needed.live.contains(&VarId(k));
    }
    // A value on entry stands in for its scalar in the test for overlap, if no write to that is left.
    for (alias, origin) in &state.origins {
        let is_tested = drafts.iter().any(|draft| draft.touches(*origin, true) || draft.touches(*origin, false));
        state.variables[alias.0].may_alias |= state.variables[origin.0].may_alias && !is_tested;
    }
    let numbered = drafts.iter().zip(positions(&drafts)).enumerate();
    let statements = numbered.map(|(k, (draft, position))| finish(&mut state, k, draft, position));
    let mut statements = statements.collect::<Result<Vec<_>>>()?;
    let speculation = guard(&mut state, &mut statements);
    let kernel = Kernel {
        span,
        assumptions: state.parameters.assumptions()?,
        inspection,
        speculation,
        scatter_inspectors: Vec::new(),
        origins: state.origins,
        layouts: region.memory.layouts.clone(),
        statements,
        is_reassociated: false,
        variables: state.variables,
        parameters: state.parameters.list,
        dataflow,
    };
    refuse_if_coarse(&kernel, &drafts)?;
    Ok(Some(kernel))
}

/// Whether an element of `variable` might have other subscripts too, or belong to another variable.
fn may_overlap(variable: &Variable) -> bool {
    variable.may_alias
        || variable.dimensions.iter().any(|dimension| dimension.stride == Stride::Pointers)
        || variable.dimensions.iter().skip(1).any(|dimension| dimension.extent.is_none())
}

/// Assumes that `past` and `future` differ in `u[future][i] = f(u[past][i - 1])`, where both are invariants.
fn assume_distinct_planes(state: &mut State) -> Result<()> {
    const MOST_PLANES: usize = 4;
    let anywhere: Set = "{ [] }".parse()?;
    for (variable, planes) in &state.planes {
        let is_grid = state.written.contains(variable) && state.variables[variable.0].dimensions.len() > 1;
        let Some(planes) = planes.as_ref().filter(|planes| is_grid && planes.len() <= MOST_PLANES) else { continue };
        for (k, plane) in planes.iter().enumerate().filter(|(_, plane)| !plane.terms.is_empty()) {
            for other in planes[..k].iter().filter(|other| !other.terms.is_empty()) {
                let same = plane.is(BinaryOp::Eq, other.clone()).set(0)?;
                state.parameters.exclude(&same, &anywhere, Holds::Sometimes)?;
            }
        }
    }
    Ok(())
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

/// Whether floating sums, which can be parted from their terms, are all that its instances share.
fn only_sums(kernel: &Kernel, statement: &Statement) -> Result<bool> {
    let sums = statement.sums(&kernel.variables);
    let mut holds = !sums.is_empty() && kernel.speculation.is_none();
    for write in statement
        .accesses
        .iter()
        .filter(|access| access.write && sums.iter().all(|sum| sum.variable != access.variable))
    {
        for other in statement.accesses.iter().filter(|other| other.variable == write.variable) {
            holds = holds && other.relation.is_equal(&write.relation)? && write.relation.is_injective()?;
        }
    }
    Ok(holds)
}

/// A statement that hides its loops or subscripts is worth keeping only inside a loop that is parallel or can be
/// made so. Otherwise smaller kernels within it do better.
fn refuse_if_coarse(kernel: &Kernel, drafts: &[Draft]) -> Result<()> {
    let bare = kernel.without_array_reductions()?;
    for (k, draft) in drafts.iter().enumerate() {
        let Some(reason) = draft.coarse.as_ref().filter(|_| !draft.loops.is_empty()) else { continue };
        if kernel.scatter(k)?.is_some() {
            continue;
        }
        let mut dependences = Vec::new();
        for map in bare.as_ref().unwrap_or(kernel).dataflow.all.maps()? {
            let (from, to) = (statement(&map, Dim::In)?, statement(&map, Dim::Out)?);
            let only_accumulates = kernel.statements[from].reduction.as_ref().is_some_and(|reduction| {
                drafts[from].accesses.iter().all(|access| !access.write || reduction.totals.contains(&access.variable))
            });
            let is_free = from == to && (only_accumulates || only_sums(kernel, &kernel.statements[from])?);
            dependences.extend((!is_free).then_some(map));
        }
        let mut in_parallel_loop = false;
        for level in 0..draft.loops.len() {
            in_parallel_loop = in_parallel_loop || !carries(&dependences, drafts, k, level)?;
        }
        if !in_parallel_loop {
            return Err(reason.clone().into());
        }
    }
    Ok(())
}
