//! Expansion: gives each iteration its own copy of a scalar or a scratch array, so that only true dependences remain.
//!
//! Before: `for i { s = 0; for k s += a[i][k]; b[i] = s; }`
//! After:  `for i { s[i] = 0; for k s[i] += a[i][k]; b[i] = s[i]; }`, and `s = s[n - 1]` if `s` is needed later.
//!
//! Statements that pass a variable's values to each other form a web. A web that needs no value from before the
//! kernel gets a variable of its own, subscripted by the loops whose iterations no value leaves.

pub(crate) mod last_values;

use super::context::parameters::{Holds, Parameters};
use super::context::quasi_affine::{Atom, QuasiAffine};
use super::context::reasons;
use super::context::refusal::Result;
use super::context::scope::{Draft, Scope};
use super::context::state::State;
use super::dataflow::{Analysis, is_carried, same_outer, statement, written};
use super::statements::Cut;
use crate::analysis::liveness::Variables;
use crate::integers::{counter, load};
use crate::{Access, BinaryOp, Dimension, Expr, Home, Node, NodeKind, Place, Type, VarId};
use isl::{Dim, Map, UnionMap};
use petgraph::unionfind::UnionFind;
use std::collections::BTreeMap;

/// The variables whose values may be read after a kernel.
pub struct Needed {
    pub live: Variables,
    /// Those of `live` that only the kernel itself could read, when it runs again.
    pub on_reentry: Variables,
}

struct Web {
    variable: VarId,
    statements: Vec<usize>,
    flow: Vec<Map>,
    live_in: Vec<Map>,
}

/// A web that gets a variable of its own.
struct Expansion {
    variable: VarId,
    statements: Vec<usize>,
    depth: usize,
    /// The writes that the program sees afterwards.
    live_out: Vec<Map>,
}

pub fn expand(state: &mut State, cut: &mut Cut, needed: &mut Needed) -> Result<()> {
    let expansions = choose(state, cut, needed)?;
    let mut groups: Vec<Vec<Draft>> = cut.drafts.drain(..).map(|draft| vec![draft]).collect();
    for expansion in expansions {
        let temporary = state.add_like(expansion.variable, Home::Temporary);
        state.variables[temporary.0].dimensions.splice(0..0, vec![Dimension::of_copies(); expansion.depth]);
        for k in &expansion.statements {
            redirect(&mut groups[*k][0], &expansion, temporary)?;
        }
        for last in &expansion.live_out {
            let group = &mut groups[statement(last, Dim::In)?];
            group.push(copy_out(state, &group[0], last, &expansion, temporary)?);
        }
        for dimension in expansion.depth..state.variables[temporary.0].dimensions.len() {
            if follows_copies(groups.iter().flatten(), temporary, expansion.depth, dimension)? {
                groups.iter_mut().flatten().try_for_each(|draft| collapse(draft, temporary, dimension))?;
            }
        }
    }
    cut.drafts.extend(groups.into_iter().flatten());
    Ok(())
}

fn choose(state: &mut State, cut: &Cut, needed: &mut Needed) -> Result<Vec<Expansion>> {
    let Cut { drafts, declared, subscripts } = cut;
    let parameters = state.parameters.clone();
    let mut chooser = Chooser { drafts, declared, analysis: Analysis::new(drafts, &parameters), array_flow: None };
    let mut expansions = Vec::new();
    let touched: Variables = drafts.iter().flat_map(|draft| &draft.accesses).map(|access| access.variable).collect();
    for variable in touched {
        if subscripts.speculated.contains(variable) {
            continue;
        }
        let is_local = state.variables[variable.0].home == Home::Local;
        if !is_local && !drafts.iter().any(|draft| draft.touches(variable, true) && !draft.touches(variable, false)) {
            continue;
        }
        let webs = chooser.webs(variable, is_local.then(|| declared.get(&variable).copied().unwrap_or(0)))?;
        // Where an assumption fails the source runs, and might read what an earlier call left.
        let starts_afresh = webs.iter().all(|web| web.live_in.is_empty()) && parameters.assumes_nothing()?;
        if starts_afresh && needed.on_reentry.contains(&variable) {
            needed.live.remove(&variable);
        }
        let mut last_writes = None;
        for web in webs {
            let Some(depth) = chooser.depth(state, &web, needed.live.contains(&variable))? else { continue };
            if !keeps_to_rows(state, drafts, &web)? {
                match &state.variables[variable.0] {
                    local if is_local => return Err(reasons::overlapping(local, drafts[web.statements[0]].span).into()),
                    _ => continue,
                }
            }
            let mut live_out = Vec::new();
            if needed.live.contains(&variable) {
                if last_writes.is_none() {
                    last_writes = Some(chooser.analysis.last_writes(variable)?.maps()?);
                }
                for last in last_writes.iter().flatten() {
                    live_out.extend(web.statements.contains(&statement(last, Dim::In)?).then(|| last.clone()));
                }
            }
            expansions.push(Expansion { variable, statements: web.statements, depth, live_out });
        }
    }
    Ok(expansions)
}

/// Assumes that no subscript runs from one row into the next. In a temporary, that would be another element.
fn keeps_to_rows(state: &mut State, drafts: &[Draft], web: &Web) -> Result<bool> {
    let dimensions = state.variables[web.variable.0].dimensions.clone();
    for (k, dimension) in dimensions.iter().enumerate().skip(1) {
        let Some(extent) = &dimension.extent else { continue };
        let Some(extent) = state.read(&Scope::outermost()?, |reader| reader.value(extent))? else { return Ok(false) };
        let subscript = QuasiAffine::from(Atom::Dimension(k));
        let outside = subscript.is(BinaryOp::Lt, 0).or(subscript.is(BinaryOp::Ge, extent)).set(dimensions.len())?;
        let accesses = web.statements.iter().flat_map(|k| &drafts[*k].accesses);
        for access in accesses.filter(|access| access.variable == web.variable) {
            let touched = access.relation.range()?;
            if !state.parameters.exclude(&touched.intersect(&outside)?, &touched, Holds::Sometimes)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

struct Chooser<'a> {
    drafts: &'a [Draft],
    declared: &'a BTreeMap<VarId, usize>,
    analysis: Analysis<'a>,
    array_flow: Option<Vec<Map>>,
}

impl Chooser<'_> {
    /// `declared` is set for a local: no value enters it, and none outlives an iteration of so many loops.
    fn webs(&self, variable: VarId, declared: Option<usize>) -> Result<Vec<Web>> {
        let found = self.analysis.flow(variable)?;
        let (mut sets, mut flow) = (UnionFind::new(self.drafts.len()), Vec::new());
        for map in found.dependences.maps()? {
            let (from, to) = (statement(&map, Dim::In)?, statement(&map, Dim::Out)?);
            let shared = self.drafts[from].shared_loops(&self.drafts[to]);
            let map = same_outer(&map, declared.unwrap_or(0).min(shared))?;
            if !map.is_empty()? {
                sets.union(from, to);
                flow.push((from, map));
            }
        }
        let mut webs: BTreeMap<usize, Web> = BTreeMap::new();
        for (k, draft) in self.drafts.iter().enumerate() {
            if draft.touches(variable, true) || draft.touches(variable, false) {
                let new = || Web { variable, statements: Vec::new(), flow: Vec::new(), live_in: Vec::new() };
                webs.entry(sets.find(k)).or_insert_with(new).statements.push(k);
            }
        }
        for (from, map) in flow {
            webs.entry(sets.find(from)).and_modify(|web| web.flow.push(map));
        }
        for map in found.alone.maps()?.into_iter().filter(|_| declared.is_none()) {
            webs.entry(sets.find(statement(&map, Dim::In)?)).and_modify(|web| web.live_in.push(map));
        }
        Ok(webs.into_values().collect())
    }

    /// The number of loops that subscript the web's own variable; `None` if it stays in the program's.
    fn depth(&mut self, state: &mut State, web: &Web, live: bool) -> Result<Option<usize>> {
        let first = &self.drafts[web.statements[0]];
        let mut depth = web.statements.iter().map(|k| first.shared_loops(&self.drafts[*k])).min().unwrap_or(0);
        for map in &web.flow {
            while !map.is_subset(&same_outer(map, depth)?)? {
                depth -= 1;
            }
        }
        let variable = &state.variables[web.variable.0];
        let (is_local, is_scalar) = (variable.home == Home::Local, variable.dimensions.is_empty());
        if !is_scalar {
            // A local may be read before it is written, so it needs no fewer copies than it has declarations.
            let declared = self.declared.get(&web.variable).copied().filter(|_| is_local);
            depth = self.scratch_depth(web, depth, declared.unwrap_or(0))?;
        }
        let worthwhile = depth > 0 || (is_scalar && !live && web.live_in.is_empty());
        Ok((is_local || (worthwhile && self.exclude_live_in(&mut state.parameters, web)?)).then_some(depth))
    }

    /// Assumes that a scratch row is read no further than it is written, as in `for i < n` and `for j < m`.
    fn exclude_live_in(&self, parameters: &mut Parameters, web: &Web) -> Result<bool> {
        let mut trial = parameters.clone();
        for reads in &web.live_in {
            let domain = &self.drafts[statement(reads, Dim::In)?].domain;
            if !trial.exclude(&reads.domain()?, domain, Holds::Usually)? {
                return Ok(false);
            }
        }
        *parameters = trial;
        Ok(true)
    }

    /// Copies of an array pay only if they free a loop: one that overwrites it, and passes on no other array's
    /// values as a time loop does. Of `most` loops, the last that overwrites it is the last that needs copies.
    fn scratch_depth(&mut self, web: &Web, most: usize, declared: usize) -> Result<usize> {
        let writes = self.analysis.writes(web.variable)?.maps()?;
        let (mut depth, mut least, mut frees_a_loop) = (0, 0, false);
        for level in 0..most {
            let mut overwrites = false;
            for write in &writes {
                overwrites = overwrites
                    || web.statements.contains(&statement(write, Dim::In)?)
                        && is_carried(&write.apply_range(&write.reverse()?)?, level)?;
            }
            if overwrites {
                depth = level + 1;
                least = if level < declared { depth } else { least };
                frees_a_loop = frees_a_loop || !self.passes_arrays_on(web.statements[0], level)?;
            }
        }
        Ok(if frees_a_loop { depth } else { least })
    }

    /// Whether array elements flow between the iterations of the loop at `level` around statement `k`.
    fn passes_arrays_on(&mut self, k: usize, level: usize) -> Result<bool> {
        if self.array_flow.is_none() {
            let mut all = UnionMap::empty()?;
            for variable in written(self.drafts) {
                let mut accesses = self.drafts.iter().flat_map(|draft| &draft.accesses);
                if accesses.any(|access| access.variable == variable && access.relation.dim(Dim::Out) != Ok(0)) {
                    all = all.union(&self.analysis.flow(variable)?.dependences)?;
                }
            }
            self.array_flow = Some(all.maps()?);
        }
        carries(self.array_flow.iter().flatten(), self.drafts, k, level)
    }
}

/// Whether the loop at `level` around statement `k` carries one of `dependences`.
pub fn carries<'a>(
    dependences: impl IntoIterator<Item = &'a Map>,
    drafts: &[Draft],
    k: usize,
    level: usize,
) -> Result<bool> {
    for map in dependences {
        let ends = [statement(map, Dim::In)?, statement(map, Dim::Out)?];
        if ends.iter().all(|end| drafts[*end].shared_loops(&drafts[k]) > level) && is_carried(map, level)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `relation` with the first `depth` dimensions of the instance before the subscripts.
fn with_counters(relation: &Map, depth: usize) -> isl::Result<Map> {
    same_outer(&relation.insert_dims(Dim::Out, 0, depth)?, depth)
}

fn redirect(draft: &mut Draft, expansion: &Expansion, temporary: VarId) -> Result<()> {
    for node in &mut draft.body {
        node.rewrite_places(&mut |place, _| {
            if place.variable == expansion.variable {
                place.variable = temporary;
                place.subscripts.splice(0..0, (0..expansion.depth).map(counter));
            }
        });
    }
    for access in draft.accesses.iter_mut().filter(|access| access.variable == expansion.variable) {
        access.variable = temporary;
        access.relation = with_counters(&access.relation, expansion.depth)?;
    }
    Ok(())
}

/// Whether each copy has a single subscript in this dimension, and not all the same one.
fn follows_copies<'d>(
    drafts: impl Iterator<Item = &'d Draft>,
    temporary: VarId,
    depth: usize,
    dimension: usize,
) -> Result<bool> {
    let mut all: Option<Map> = None;
    for access in drafts.flat_map(|draft| &draft.accesses).filter(|access| access.variable == temporary) {
        let (elements, rank) = (access.relation.range()?.reset_name()?, access.relation.dim(Dim::Out)?);
        let of_copy = elements.identity()?.project_out(Dim::In, depth, rank - depth)?;
        let of_copy =
            of_copy.project_out(Dim::Out, dimension + 1, rank - dimension - 1)?.project_out(Dim::Out, 0, dimension)?;
        all = Some(all.map_or(Ok(of_copy.clone()), |all| all.union(&of_copy))?);
    }
    let Some(all) = all else { return Ok(false) };
    Ok(all.is_single_valued()? && !all.range()?.is_singleton()?)
}

/// Makes the subscript zero. The copies would otherwise lie on the diagonal of their storage.
fn collapse(draft: &mut Draft, temporary: VarId, dimension: usize) -> Result<()> {
    for node in &mut draft.body {
        node.rewrite_places(&mut |place, _| {
            if place.variable == temporary {
                place.subscripts[dimension] = Expr::int(0, Type::INDEX);
            }
        });
    }
    for access in draft.accesses.iter_mut().filter(|access| access.variable == temporary) {
        let free = access.relation.project_out(Dim::Out, dimension, 1)?.insert_dims(Dim::Out, dimension, 1)?;
        access.relation = free.fix(Dim::Out, dimension, 0)?;
    }
    Ok(())
}

/// The statement that copies the elements in `last` to the program's variable. If an instance of `writer` leaves
/// several, it has loops of its own over them.
fn copy_out(state: &mut State, writer: &Draft, last: &Map, expansion: &Expansion, temporary: VarId) -> Result<Draft> {
    let (variable, span, outer) = (expansion.variable, writer.span, writer.loops.len());
    let mut relation = last.reset_name(Dim::In)?.reset_name(Dim::Out)?;
    let graph = relation.wrap()?.flatten()?;
    let mut loops = writer.loops.clone();
    let subscripts = if relation.is_single_valued()? {
        // Of all the writer's instances, because in the last ones alone the subscripts would look less like the source.
        let mut writes = writer.accesses.iter().filter(|access| access.write && access.variable == temporary);
        let whole = writes.next().map(|write| write.relation.project_out(Dim::Out, 0, expansion.depth)).transpose()?;
        match whole {
            Some(whole) if whole.is_single_valued()? && relation.is_subset(&whole)? => {
                state.parameters.solve(&whole.wrap()?.flatten()?, outer)?
            }
            _ => state.parameters.solve(&graph, outer)?,
        }
    } else {
        let elements = outer..outer + relation.dim(Dim::Out)?;
        relation = graph.identity()?.project_out(Dim::Out, 0, outer)?;
        for _ in elements.clone() {
            loops.push(state.add_loop(format!("element of {}", state.name(variable)), span));
        }
        elements.map(counter).collect()
    };
    let private = (0..expansion.depth).map(counter).chain(subscripts.iter().cloned()).collect();
    let value = load(Place { variable: temporary, subscripts: private, span }, state.variables[variable.0].ty);
    let body = vec![Node { span, kind: NodeKind::Assign { target: Place { variable, subscripts, span }, value } }];
    let read = with_counters(&relation, expansion.depth)?;
    let domain = relation.domain()?.coalesce()?;
    let accesses = vec![
        Access { variable: temporary, write: false, relation: read, must: true, span },
        Access { variable, write: true, relation, must: true, span },
    ];
    Ok(Draft { span, loops, domain, body, accesses, coarse: None })
}
