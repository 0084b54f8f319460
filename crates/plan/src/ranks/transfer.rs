//! What crosses between ranks. One formula gives every message:
//!
//! ```text
//! transfer(phase, sender, receiver) = the values written in that phase by instances that the sender owns,
//!                                     whose exact dataflow reaches an instance that the receiver computes
//! ```
//!
//! Values from before the kernel and for after it are the same, with rank 0 as sender or receiver.

use crate::affine::{LocalIterations, ScheduleDim, Scope};
use crate::analysis::{Direction, Edge, Values, by_statement};
use crate::schedule::{Delivery, Distribution, Irregular, Phase, Schedule, Transfer, Way, outside};
use crate::statements::uses;
use isl::{Map, Result, Set};
use region::{Kernel, Place, VarId};
use std::collections::BTreeMap;

/// Coalescing compares all pairs of convex pieces, in steps so long that the budget would take minutes to end it.
const MOST_PIECES: usize = 256;

/// Sets of elements, united by variable.
#[derive(Default)]
struct Parcel(BTreeMap<VarId, Set>);

impl Parcel {
    fn add(&mut self, variable: VarId, elements: Set) -> Result<()> {
        let elements = self.0.get(&variable).map_or(Ok(elements.clone()), |known| known.union(&elements))?;
        if elements.basic_set_count()? > MOST_PIECES {
            return Err(isl::Error::Budget);
        }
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

pub fn fill(kernel: &Kernel, distribution: &mut Distribution) -> Result<()> {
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
    let processors = read.domain()?;
    processors.to_all(&processors)?.is_subset(&read.apply_range(&read.reverse()?)?)
}

fn subscripted(kernel: &Kernel, statement: usize, variable: VarId, counter: usize) -> bool {
    let mut found = false;
    let mut look = |place: &Place, _| {
        found |= place.variable == variable && place.subscripts.iter().any(|subscript| uses(subscript, counter))
    };
    kernel.statements[statement].body.iter().for_each(|node| node.walk_places(&mut look));
    found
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
            if edge.direction(kernel, &self.home.lower_axis(k))? != Direction::Level {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
