//! The checker, which runs on every plan and does not trust the planner.
//!
//! It holds a plan against the kernel's dataflow, for all sizes, tile sizes and boxes at once:
//! every statement runs exactly once; no dependence is reversed; instances that may run at the same time do not
//! conflict; a temporary's storage outlives its values; every value that a rank reads was computed there or
//! sent there; and nothing else is sent, since it would overwrite a good value. It does not check the dataflow
//! itself, the rewrites before planning, nor the emitter: the end-to-end tests do.

mod messages;
mod order;
mod rules;
mod shape;
mod storage;
mod sums;
mod violation;

pub use violation::{Defect, Dependence, Element, Instance, Violation};

use crate::affine::{LocalIterations, ScheduleDim, Scope};
use crate::analysis::{Edge, Nest};
use crate::schedule::{Distribution, Plan, Schedule};
use region::{Home, Kernel, VarId};
use rules::{ensure, forward};
use violation::Verdict;

pub fn check(kernel: &Kernel, plan: &Plan) -> Verdict {
    check_local(kernel, &plan.local)?;
    plan.distributions().try_for_each(|distribution| check_distribution(kernel, distribution))
}

pub(crate) fn check_local(kernel: &Kernel, schedule: &Schedule) -> Verdict {
    whole(kernel, schedule, 0)
}

pub(crate) fn check_distribution(kernel: &Kernel, distribution: &Distribution) -> Verdict {
    ensure(!distribution.grid.is_empty(), Defect::EmptyGrid)?;
    distribution
        .grid
        .iter()
        .try_for_each(|dim| shape::measures(kernel, dim, &Vec::from_iter(0..kernel.statements.len())))?;
    whole(kernel, &distribution.schedule, distribution.grid.len())?;
    if distribution.cyclic {
        // Boxes that share a memory must be able to run one after the other.
        ensure(distribution.only_pipeline().is_some(), Defect::CyclicOutsidePipeline)?;
        let edges = Edge::split(&kernel.dataflow.all)?;
        distribution.grid.iter().try_for_each(|dim| forward(kernel, &edges, dim, Violation::Reordered))?;
    }
    if distribution.relays {
        ensure(distribution.can_relay()?, Defect::ForwardsWhatItLacks)?;
    }
    if distribution.allows_cyclic {
        ensure(distribution.reach == LocalIterations::home(&distribution.grid), Defect::CyclicBoxesOverlap)?;
        take_turns(distribution, &distribution.schedule, &Nest::whole(Scope::new(kernel, distribution.grid.len()))?)?;
    }
    messages::check(kernel, distribution)
}

/// The boxes of a rank share its memory, and run each phase in the order of the first axis.
fn take_turns(distribution: &Distribution, schedule: &Schedule, nest: &Nest) -> Verdict {
    let inside = match schedule {
        Schedule::Phase(phase) => {
            let axes = if phase.pipeline.is_some() { &distribution.grid[..] } else { &distribution.grid[..1] };
            let grid: Vec<ScheduleDim> = distribution.grid.iter().map(|dim| dim.only(&nest.statements)).collect();
            let is_plain = phase.owns == LocalIterations::home(&grid) && phase.gets.is_empty() && phase.puts.is_empty();
            let is_near = phase.transfers.is_empty() || phase.distances.first().is_some_and(Option::is_some);
            ensure(is_plain && is_near && phase.chain.is_none(), Defect::CyclicPhaseCannotSend)?;
            return axes.iter().try_for_each(|dim| forward(nest.kernel(), &nest.edges, dim, Violation::Reordered));
        }
        Schedule::Loop { dim, .. } => nest.step(dim)?,
        _ => nest.clone(),
    };
    schedule
        .children()
        .into_iter()
        .try_for_each(|child| take_turns(distribution, child, &inside.part(&child.statements())))
}

fn whole(kernel: &Kernel, schedule: &Schedule, axes: usize) -> Verdict {
    let nest = Nest::whole(Scope::new(kernel, axes))?;
    shape::check(kernel, schedule, axes > 0)?;
    order::walk(schedule, &nest)?;
    for variable in (0..kernel.variables.len()).map(VarId).filter(|v| kernel.variables[v.0].home == Home::Temporary) {
        storage::check(kernel, schedule, variable, &Edge::flow(kernel, variable)?)?;
    }
    Ok(())
}
