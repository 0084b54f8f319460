//! Checks that every value reaches the ranks that read it, and that no message holds anything else.
//!
//! A value that is read later is the last one written to its element so far, so its arrival overwrites nothing that
//! is still needed. Any other element of the sender's may be out of date.

use super::rules::{ensure, none_of};
use super::violation::{Defect, Element, Verdict, Violation};
use crate::affine::{LocalIterations, Scope, TIME_TILE_STEPS};
use crate::analysis::{Edge, Values, by_statement};
use crate::schedule::{Delivery, Distribution, Phase, Schedule, Sharing, Transfer, Way, outside};
use isl::{Dim, Map, Set};
use region::{Home, Kernel, VarId};

struct Checker<'a> {
    distribution: &'a Distribution,
    home: LocalIterations,
    values: Vec<Values>,
    /// The corners of two different ranks.
    disjoint: Set,
}

pub fn check(kernel: &Kernel, distribution: &Distribution) -> Verdict {
    let axes = 0..distribution.grid.len();
    let names: Vec<String> = axes.clone().map(|k| format!("lo{k}, hi{k}, to_lo{k}, to_hi{k}")).collect();
    let gaps: Vec<String> = axes.map(|k| format!("hi{k} < to_lo{k} or to_hi{k} < lo{k}")).collect();
    let disjoint = format!("[{}] -> {{ : {} }}", names.join(", "), gaps.join(" or ")).parse()?;
    let checker = Checker {
        distribution,
        home: LocalIterations::home(&distribution.grid),
        values: Values::all(kernel)?,
        disjoint,
    };
    ensure(distribution.irregular.covers_speculation(kernel), Defect::UnknownLengthCopied)?;
    let top = Scope::new(kernel, distribution.grid.len());
    let anywhere: Set = "{ : }".parse()?;
    distribution.entry.iter().try_for_each(is_passed_on_whole)?;
    // On entry every element is up to date, so more than is needed does no harm.
    let (mut entry, mut exit) = (Needed::default(), Needed::default());
    for (statement, variable, reads) in by_statement(&kernel.dataflow.live_in)? {
        let gets = distribution.irregular.gets(kernel, statement, variable).is_some();
        ensure(!gets || kernel.variables[variable.0].home == Home::Program, Defect::GlobalTemporary)?;
        if kernel.variables[variable.0].home != Home::Temporary && !gets {
            entry.add(variable, top.on_receiver(&distribution.reach).domain(statement)?.apply(&reads)?);
        }
    }
    entry.is_within(&Vec::from_iter(distribution.entry.iter().map(|delivery| delivery.transfer.clone())), &anywhere)?;
    for (statement, variable, writes) in by_statement(&kernel.dataflow.live_out)? {
        exit.add(variable, top.on_rank(&checker.home).domain(statement)?.apply(&writes)?);
    }
    exit.is_exactly(&distribution.exit, &anywhere)?;
    checker.walk(
        &distribution.schedule,
        &top.given(&format!("[{TIME_TILE_STEPS}] -> {{ : {TIME_TILE_STEPS} > 0 }}").parse()?)?,
    )
}

/// Ranks that pass a delivery on to each other must all hold the same elements.
fn is_passed_on_whole(delivery: &Delivery) -> Verdict {
    let elements = &delivery.transfer.elements;
    for position in 0..elements.dim(Dim::Param)? {
        let name = elements.dim_name(Dim::Param, position)?;
        if delivery.shared.iter().any(|k| name == format!("to_lo{k}") || name == format!("to_hi{k}")) {
            ensure(!elements.involves_dims(Dim::Param, position, 1)?, Defect::ForwardsWhatItLacks)?;
        }
    }
    Ok(())
}

/// Only ranks that differ along the crossed axes agree on a pipeline's strips, so no value may go to any other.
fn flows_in_line(phase: &Phase, edge: &Edge, scope: &Scope) -> Verdict {
    let Some(pipeline) = &phase.pipeline else { return Ok(()) };
    let line = scope.on_rank(&phase.owns.without(&pipeline.crossed));
    let readers = edge.relation.intersect_domain(&line.domain(edge.from)?)?.intersect_range(&scope.domain(edge.to)?)?;
    none_of(&readers.subtract(&readers.intersect_range(&line.domain(edge.to)?)?)?, Violation::StaleRead)
}

/// The elements that one round of messages must carry.
#[derive(Default)]
struct Needed(Vec<Transfer>);

impl Needed {
    fn add(&mut self, variable: VarId, elements: Set) {
        self.0.push(Transfer { variable, elements });
    }

    fn is_within(&self, sent: &[Transfer], given: &Set) -> Verdict {
        beyond(&self.0, sent, given)?.map_or(Ok(()), |lost| Err(Violation::NotSent(lost)))
    }

    fn is_exactly(&self, sent: &[Transfer], given: &Set) -> Verdict {
        self.is_within(sent, given)?;
        beyond(sent, &self.0, given)?.map_or(Ok(()), |extra| Err(Violation::Overwrite(extra)))
    }
}

fn covers(sent: &[Transfer], variable: VarId, elements: &Set) -> Verdict {
    Needed(vec![Transfer { variable, elements: elements.clone() }]).is_within(sent, &"{ : }".parse()?)
}

/// An element that is in `some` and not in `others`.
fn beyond(some: &[Transfer], others: &[Transfer], given: &Set) -> Verdict<Option<Element>> {
    for Transfer { variable, elements } in some {
        let mut same = others.iter().filter(|other| other.variable == *variable);
        let left = same.try_fold(elements.clone(), |left, other| left.subtract(&other.elements))?;
        let left = left.intersect_params(given)?;
        if !left.is_empty()? {
            return Ok(Some(Element::among(*variable, &left)?));
        }
    }
    Ok(None)
}

impl Checker<'_> {
    fn walk(&self, schedule: &Schedule, scope: &Scope) -> Verdict {
        let inside = match schedule {
            Schedule::Phase(phase) => return self.phase(phase, scope),
            Schedule::Loop { dim, .. } => scope.step(dim),
            Schedule::Tiles { strips, sharing: Sharing::TimeTiles, .. } if strips.len() == 1 => {
                let k = scope.level();
                scope.strip(&strips[0].dim).given(
                    &format!("[lo{k}, hi{k}, {TIME_TILE_STEPS}] -> {{ : hi{k} < lo{k} + {TIME_TILE_STEPS} }}")
                        .parse()?,
                )?
            }
            Schedule::Sequence(_) | Schedule::Scratch { .. } => scope.clone(),
            _ => return Err(Violation::Malformed(Defect::OutsidePhases)),
        };
        schedule.children().into_iter().try_for_each(|child| self.walk(child, &inside))
    }

    fn phase(&self, phase: &Phase, scope: &Scope) -> Verdict {
        let (statements, sender) = (phase.body.statements(), scope.on_rank(&phase.owns));
        for &s in &statements {
            self.local_iterations(phase, scope, s)?;
        }
        self.global_arrays(phase, scope)?;
        let (mut during, mut after) = (Needed::default(), Needed::default());
        for values in self.values.iter().filter(|values| statements.contains(&values.edge.from)) {
            self.is_near(phase, &values.edge, scope.kernel)?;
            let (from, to) = (values.edge.from, values.edge.to);
            let mut later = scope.outermost().on_receiver(&self.distribution.reach).domain(to)?;
            if statements.contains(&to) {
                later = later.subtract(&scope.domain(to)?)?;
                flows_in_line(phase, &values.edge, scope)?;
                let receiver = scope.on_receiver(&phase.computes);
                let writers = match &phase.pipeline {
                    Some(pipeline) => sender.strip(&pipeline.grain).domain(from)?,
                    None => scope.domain(from)?.subtract(&receiver.domain(from)?)?,
                };
                // The total is all that flows within a chain.
                if phase.chain.is_none() {
                    during.add(values.variable, values.between(&writers, &receiver.domain(to)?)?);
                }
            }
            if self.distribution.irregular.gets(scope.kernel, to, values.variable).is_none() {
                after.add(values.variable, values.between(&sender.domain(from)?, &later)?);
            }
        }
        for (s, variable, writes) in
            by_statement(&scope.kernel.dataflow.live_out)?.into_iter().filter(|last| statements.contains(&last.0))
        {
            let away = sender.domain(s)?.intersect(&scope.outermost().on_receiver(&self.home).domain(s)?)?;
            after.add(variable, away.apply(&writes)?);
        }
        let given = self.disjoint.intersect(&scope.context()?)?;
        during.is_exactly(phase.pipeline.as_ref().map_or(&[], |pipeline| &pipeline.transfers), &given)?;
        after.is_exactly(&phase.transfers, &given)
    }

    /// A rank exchanges only with those within the phase's distances.
    fn is_near(&self, phase: &Phase, edge: &Edge, kernel: &Kernel) -> Verdict {
        for (axis, distance) in self.distribution.grid.iter().zip(&phase.distances) {
            let Some(distance) = distance else { continue };
            let far: Map = format!("{{ [a] -> [b] : a - b > {distance} or b - a > {distance} }}").parse()?;
            let far =
                axis.map(kernel, edge.from)?.apply_range(&far)?.apply_range(&axis.map(kernel, edge.to)?.reverse()?)?;
            none_of(&edge.relation.intersect(&far)?, Violation::StaleRead)?;
        }
        Ok(())
    }

    /// What is read from a global array was put there by an earlier phase, and is fetched before it is used.
    fn global_arrays(&self, phase: &Phase, scope: &Scope) -> Verdict {
        let (statements, kernel) = (phase.body.statements(), scope.kernel);
        let (owned, computed) = (scope.on_rank(&phase.owns), scope.on_rank(&phase.computes));
        for values in &self.values {
            let (from, to, variable) = (values.edge.from, values.edge.to, values.variable);
            let Some(way) = self.distribution.irregular.gets(kernel, to, variable) else { continue };
            if statements.contains(&from) {
                let written = owned.domain(from)?;
                let readers =
                    if way == Way::Direct { kernel.statements[to].domain.clone() } else { outside(phase, scope, to)? };
                covers(&phase.puts, variable, &values.between(&written, &readers)?)?;
                if way == Way::Direct && statements.contains(&to) {
                    covers(&[], variable, &values.between(&written, &scope.domain(to)?)?)?;
                }
            }
            if way == Way::Staged && statements.contains(&to) {
                let needed = values.between(&outside(phase, scope, from)?, &computed.domain(to)?)?;
                covers(&phase.gets, variable, &needed)?;
            }
        }
        for (s, variable, reads) in by_statement(&kernel.dataflow.live_in)? {
            if statements.contains(&s) && self.distribution.irregular.gets(kernel, s, variable) == Some(Way::Staged) {
                covers(&phase.gets, variable, &computed.domain(s)?.apply(&reads)?)?;
            }
        }
        Ok(())
    }

    /// Every instance has exactly one owner, who computes it and has room for it.
    fn local_iterations(&self, phase: &Phase, scope: &Scope, statement: usize) -> Verdict {
        let bounds = phase.owns.0.get(&statement).map_or(&[][..], Vec::as_slice);
        let paired = |k: usize| match bounds.iter().filter(|bound| bound.grid_axis == k).collect::<Vec<_>>()[..] {
            [a, b] => a.upper != b.upper && a.function == b.function && a.moves == b.moves,
            _ => false,
        };
        ensure((0..self.distribution.grid.len()).all(paired), Defect::OwnersDoNotTile)?;
        ensure(phase.pipeline.is_none() || phase.owns == phase.computes, Defect::PipelineRepeatsWork)?;
        let domain = |iterations: &LocalIterations| scope.on_rank(iterations).domain(statement);
        let (computed, reached) = (domain(&phase.computes)?, domain(&self.distribution.reach)?);
        ensure(domain(&phase.owns)?.is_subset(&computed)?, Defect::OwnedButNotComputed)?;
        ensure(computed.union(&domain(&self.home)?)?.is_subset(&reached)?, Defect::ComputedOutsideStorage)
    }
}
