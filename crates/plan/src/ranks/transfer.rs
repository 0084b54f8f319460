//! What crosses between ranks. One formula gives every message:
//!
//! ```text
//! transfer(phase, sender, receiver) = the values written in that phase by instances that the sender owns,
//!                                     whose exact dataflow reaches an instance that the receiver computes
//! ```
//!
//! Values from before the kernel and for after it are the same, with rank 0 as sender or receiver.

use super::{Delivery, Distribution, Irregular, LocalIterations, Phase, Transfer, Way};
use crate::axis::ScheduleDim;
use crate::graph::{Edge, index};
use crate::order::Schedule;
use crate::scope::Scope;
use crate::threads::points::uses;
use isl::{Dim, Flow, Map, Result, Set, UnionMap};
use region::{Kernel, Place, VarId};
use std::collections::BTreeMap;

/// The flow of one variable's values from one statement to another.
pub(crate) struct Values {
    pub variable: VarId,
    pub edge: Edge,
    carried: Carried,
}

/// Which element a pair of instances passes on.
enum Carried {
    /// The only one that the writer writes.
    ByWriter(Map),
    ByPair(Map),
}

impl Values {
    pub(crate) fn all(kernel: &Kernel) -> Result<Vec<Values>> {
        let mut all = Vec::new();
        for &(variable, ref flow) in &kernel.dataflow.flow {
            let accesses = |write: bool| {
                let chosen = kernel
                    .statements
                    .iter()
                    .flat_map(|s| &s.accesses)
                    .filter(|a| a.variable == variable && a.write == write);
                chosen.into_iter().try_fold(UnionMap::empty()?, |all, access| all.union(&access.relation.to_union()?))
            };
            let writes: BTreeMap<usize, Map> =
                by_statement(&accesses(true)?)?.into_iter().map(|(s, _, map)| (s, map)).collect();
            if writes.values().map(Map::is_single_valued).collect::<Result<Vec<bool>>>()?.iter().all(|&single| single) {
                all.extend(Edge::split(flow)?.into_iter().map(|edge| Values {
                    variable,
                    carried: Carried::ByWriter(writes[&edge.from].clone()),
                    edge,
                }));
                continue;
            }
            let exact =
                Flow::compute(&accesses(false)?, &accesses(true)?, &UnionMap::empty()?, &kernel.source_schedule()?)?;
            for map in exact.dependences_by_element()?.maps()? {
                let by_pair = map.uncurry()?;
                for edge in Edge::split(&by_pair.domain()?.unwrap()?.to_union()?.intersect(flow)?)? {
                    all.push(Values { variable, edge, carried: Carried::ByPair(by_pair.clone()) });
                }
            }
        }
        all.sort_by_key(|values| (values.variable, values.edge.from, values.edge.to));
        Ok(all)
    }

    /// The elements that pass from some of these writers to some of these readers.
    pub(crate) fn between(&self, writers: &Set, readers: &Set) -> Result<Set> {
        let pairs = self.edge.relation.intersect_domain(writers)?.intersect_range(readers)?;
        match &self.carried {
            Carried::ByWriter(write) => pairs.domain()?.apply(write),
            Carried::ByPair(element) => pairs.wrap()?.apply(element),
        }
    }
}

/// The maps from instances to elements, with their statement and variable, in a fixed order.
pub(crate) fn by_statement(accesses: &UnionMap) -> Result<Vec<(usize, VarId, Map)>> {
    let named = |map: Map| Ok((index(&map.name(Dim::In)?)?, VarId(index(&map.name(Dim::Out)?)?), map));
    let mut all = accesses.maps()?.into_iter().map(named).collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|(statement, variable, _)| (*variable, *statement));
    Ok(all)
}

/// Sets of elements, united by variable.
#[derive(Default)]
struct Parcel(BTreeMap<VarId, Set>);

impl Parcel {
    fn add(&mut self, variable: VarId, elements: Set) -> Result<()> {
        let elements = self.0.get(&variable).map_or(Ok(elements.clone()), |known| known.union(&elements))?;
        self.0.insert(variable, elements.coalesce()?);
        Ok(())
    }

    fn transfers(self) -> Result<Vec<Transfer>> {
        let mut transfers = Vec::new();
        for (variable, elements) in self.0 {
            if !elements.is_empty()? {
                transfers.push(Transfer { variable, elements });
            }
        }
        Ok(transfers)
    }
}

pub(super) fn fill(kernel: &Kernel, distribution: &mut Distribution) -> Result<()> {
    let (top, home) = (Scope::new(kernel, distribution.grid.len()), LocalIterations::home(&distribution.grid));
    let values = Values::all(kernel)?;
    for values in &values {
        // A get sees only what earlier phases have put.
        if distribution.irregular.gets(kernel, values.edge.to, values.variable) == Some(Way::Direct)
            && within_a_phase(&values.edge, &distribution.schedule, &top)?
        {
            distribution.irregular.0.retain(|each| each.0 != values.variable);
        }
    }
    let router = Router {
        values,
        irregular: &distribution.irregular,
        first: by_statement(&kernel.dataflow.live_in)?,
        last: by_statement(&kernel.dataflow.live_out)?,
        reach: &distribution.reach,
        home: &home,
        axes: distribution.grid.len(),
    };
    router.visit(&mut distribution.schedule, &top)?;
    let mut exit = Parcel::default();
    for (statement, variable, writes) in &router.last {
        exit.add(*variable, top.on_rank(&home).domain(*statement)?.apply(writes)?)?;
    }
    distribution.exit = exit.transfers()?;
    distribution.entry = entry(kernel, distribution)?;
    Ok(())
}

fn within_a_phase(edge: &Edge, schedule: &Schedule, scope: &Scope) -> Result<bool> {
    let statements = schedule.statements();
    if !statements.contains(&edge.from) || !statements.contains(&edge.to) {
        return Ok(false);
    }
    if let Schedule::Phase(_) = schedule {
        return Ok(edge.within(scope)?.is_some());
    }
    let inside = around_phases(schedule, scope);
    schedule.children().into_iter().try_fold(false, |found, child| Ok(found || within_a_phase(edge, child, &inside)?))
}

/// The scope within a node that all ranks go through together.
fn around_phases<'k>(schedule: &Schedule, scope: &Scope<'k>) -> Scope<'k> {
    match schedule {
        Schedule::Loop { dim, .. } => scope.step(dim),
        Schedule::Tiles { strips, .. } => scope.strip(&strips[0].dim),
        _ => scope.clone(),
    }
}

fn entry(kernel: &Kernel, distribution: &Distribution) -> Result<Vec<Delivery>> {
    let mut deliveries = Vec::new();
    let mut reads = by_statement(&kernel.dataflow.live_in)?;
    reads.retain(|(statement, variable, _)| distribution.irregular.gets(kernel, *statement, *variable).is_none());
    for reads in
        reads.chunk_by(|a, b| a.1 == b.1).filter(|reads| kernel.variables[reads[0].1.0].home != region::Home::Temporary)
    {
        let variable = reads[0].1;
        // Nothing is shared along an axis that the value itself travels, as a sum does: only the first rank reads it.
        let written = kernel.dataflow.flow.iter().any(|flow| flow.0 == variable);
        let mut shared = Vec::new();
        for (k, axis) in
            distribution.grid.iter().enumerate().filter(|_| !written && distribution.irregular.way(variable).is_none())
        {
            if reads.iter().try_fold(true, |all, read| Result::Ok(all && ignores(kernel, read, axis)?))? {
                shared.push(k);
            }
        }
        let readers = distribution.reach.without(&shared);
        let (scope, mut parcel) =
            (Scope::new(kernel, distribution.grid.len()).on_receiver(&readers), Parcel::default());
        for (statement, _, elements) in reads {
            parcel.add(variable, scope.domain(*statement)?.apply(elements)?)?;
        }
        deliveries
            .extend(parcel.transfers()?.into_iter().map(|transfer| Delivery { transfer, shared: shared.clone() }));
    }
    Ok(deliveries)
}

/// Whether any two virtual processors along an axis read some element in common. Subscripts alone do not tell: the
/// bounds of an inner loop may give each virtual processor a window of its own.
fn ignores(kernel: &Kernel, &(s, variable, ref elements): &(usize, VarId, Map), axis: &ScheduleDim) -> Result<bool> {
    if axis.of(s).innermost_counter().is_none_or(|counter| subscripted(kernel, s, variable, counter)) {
        return Ok(false);
    }
    let read = elements.apply_domain(&axis.map(kernel, s)?)?;
    let cells = read.domain()?;
    cells.to_all(&cells)?.is_subset(&read.apply_range(&read.reverse()?)?)
}

fn subscripted(kernel: &Kernel, statement: usize, variable: VarId, counter: usize) -> bool {
    let mut found = false;
    let mut look = |place: &Place, _| {
        found |= place.variable == variable && place.subscripts.iter().any(|subscript| uses(subscript, counter))
    };
    kernel.statements[statement].body.iter().for_each(|node| node.walk_places(&mut look));
    found
}

/// The instances of a statement, on any rank, that do not belong to this run of the phase.
pub(crate) fn outside(phase: &Phase, scope: &Scope, statement: usize) -> Result<Set> {
    let all = scope.outermost().domain(statement)?;
    if phase.body.statements().contains(&statement) { all.subtract(&scope.domain(statement)?) } else { Ok(all) }
}

struct Router<'a> {
    values: Vec<Values>,
    irregular: &'a Irregular,
    first: Vec<(usize, VarId, Map)>,
    last: Vec<(usize, VarId, Map)>,
    reach: &'a LocalIterations,
    home: &'a LocalIterations,
    axes: usize,
}

impl Router<'_> {
    fn visit(&self, schedule: &mut Schedule, scope: &Scope) -> Result<()> {
        if let Schedule::Phase(phase) = schedule {
            self.gets_and_puts(phase, scope)?;
            return self.phase(phase, scope);
        }
        let inside = around_phases(schedule, scope);
        schedule.children_mut().into_iter().try_for_each(|child| self.visit(child, &inside))
    }

    fn phase(&self, phase: &mut Phase, scope: &Scope) -> Result<()> {
        let (statements, sender) = (phase.body.statements(), scope.on_rank(&phase.owns));
        let (mut during, mut after) = (Parcel::default(), Parcel::default());
        for values in self.values.iter().filter(|values| statements.contains(&values.edge.from)) {
            let Edge { from, to, .. } = values.edge;
            if self.is_local(&values.edge, phase, scope.kernel)? {
                continue;
            }
            let mut later = scope.outermost().on_receiver(self.reach).domain(to)?;
            if statements.contains(&to) {
                later = later.subtract(&scope.domain(to)?)?;
                if let Some(pipeline) = &phase.pipeline {
                    let readers = scope.on_receiver(&phase.computes).domain(to)?;
                    during.add(
                        values.variable,
                        values.between(&sender.strip(&pipeline.grain).domain(from)?, &readers)?,
                    )?;
                }
            }
            if self.irregular.gets(scope.kernel, to, values.variable).is_none() {
                after.add(values.variable, values.between(&sender.domain(from)?, &later)?)?;
            }
        }
        // A last value goes to rank 0 from its home, so it must get there if it was computed elsewhere.
        for (statement, variable, writes) in self.last.iter().filter(|last| statements.contains(&last.0)) {
            if phase.owns.0[statement] != self.home.0[statement] {
                let at_home = scope.outermost().on_receiver(self.home).domain(*statement)?;
                after.add(*variable, sender.domain(*statement)?.intersect(&at_home)?.apply(writes)?)?;
            }
        }
        phase.transfers = after.transfers()?;
        if let Some(pipeline) = &mut phase.pipeline {
            pipeline.transfers = during.transfers()?;
        }
        Ok(())
    }

    /// The same formula, with a global array in the place of the sender or of the receiver.
    fn gets_and_puts(&self, phase: &mut Phase, scope: &Scope) -> Result<()> {
        let (statements, mut gets, mut puts) = (phase.body.statements(), Parcel::default(), Parcel::default());
        let way = |reader: usize, variable| self.irregular.gets(scope.kernel, reader, variable);
        let is_staged =
            |reader: usize, variable| statements.contains(&reader) && way(reader, variable) == Some(Way::Staged);
        let (owned, computed) = (scope.on_rank(&phase.owns), scope.on_rank(&phase.computes));
        for values in &self.values {
            let Edge { from, to, .. } = values.edge;
            if statements.contains(&from) && way(to, values.variable).is_some() {
                puts.add(values.variable, values.between(&owned.domain(from)?, &outside(phase, scope, to)?)?)?;
            }
            if is_staged(to, values.variable) {
                gets.add(values.variable, values.between(&outside(phase, scope, from)?, &computed.domain(to)?)?)?;
            }
        }
        for (statement, variable, reads) in self.first.iter().filter(|first| is_staged(first.0, first.1)) {
            gets.add(*variable, computed.domain(*statement)?.apply(reads)?)?;
        }
        (phase.gets, phase.puts) = (gets.transfers()?, puts.transfers()?);
        Ok(())
    }

    /// Whether writer and reader are always computed by one and the same rank, and by no other.
    fn is_local(&self, edge: &Edge, phase: &Phase, kernel: &Kernel) -> Result<bool> {
        if phase.owns.0[&edge.from] != self.home.0[&edge.from] || self.reach.0[&edge.to] != self.home.0[&edge.to] {
            return Ok(false);
        }
        for k in 0..self.axes {
            if edge.direction(kernel, &self.home.lower_axis(k))? != crate::graph::Direction::Level {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
