//! Local search by repeated list scheduling, forward and backward in turn.
//!
//! A backward pass takes the tasks by falling finish in the present schedule, and a forward pass by rising start.
//! Each packs the tasks against one end, which closes gaps that no single move would. Noise on the order, and the
//! freedom of some tasks to change processor, keep it from settling. This is what improves large graphs and tight
//! packings.

use rand::Rng;

use super::{Fuel, Problem, Random};
use crate::graph::{Direction, Time};
use crate::list::{Pass, Tie};
use crate::memory::Holdings;
use crate::schedule::Schedule;

/// Returns a schedule that is no longer than `start`.
pub(super) fn improve(problem: &Problem, start: Schedule, random: &mut Random, fuel: &mut Fuel) -> Schedule {
    let Problem { graph, machine, .. } = problem;
    // Heaps and treaps deepen, and leave the cache, as the graph grows.
    let depth = graph.len().ilog2() as usize;
    let cost = graph.len() * depth * (10 + machine.processors)
        + 6 * graph.edge_count()
        + Holdings::new(graph, machine).cost() * (machine.processors + 2);
    let mut best = start.clone();
    let mut present = start;
    while !fuel.is_spent() && best.makespan() > problem.lower_bound {
        let mut candidate = present.clone();
        let mut direction = if random.random() { Direction::Forward } else { Direction::Backward };
        let noise = problem.typical_time.saturating_mul(8) >> random.random_range(0..5);
        let freedom = [1.0, 1.0, 1.0, 0.1][random.random_range(0..4)];
        for (noise, freedom) in [(noise, freedom), (0, freedom), (0, 0.0)] {
            fuel.spend(cost);
            let pass = Pass { graph, machine, direction, tie: Tie::LeastIdle };
            candidate = relist(&pass, &candidate, noise, freedom, random);
            direction = direction.reversed();
            if candidate.makespan() < best.makespan() {
                best = candidate.clone();
            }
        }
        let tolerance = if random.random_ratio(1, 8) { problem.typical_time / 4 } else { 0 };
        if candidate.makespan() <= present.makespan().max(best.makespan() + tolerance) {
            present = candidate;
        }
    }
    best
}

/// One pass in the order of `schedule`, shaken by up to `noise`. A task may move with probability `freedom`.
fn relist(pass: &Pass, schedule: &Schedule, noise: Time, freedom: f64, random: &mut Random) -> Schedule {
    let makespan = schedule.makespan();
    let order = pass.graph.order_by(pass.direction, |task| {
        let slot = schedule.slots[task];
        let start = if pass.direction == Direction::Forward { slot.start } else { makespan - slot.finish };
        start + random.random_range(0..=noise)
    });
    pass.rerun(&order, schedule, || random.random_bool(freedom))
}
