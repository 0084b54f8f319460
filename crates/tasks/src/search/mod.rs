//! The default method: the best of several heuristics, improved until it meets the lower bound or the effort is spent.
//!
//! Three searches take turns, in rounds that double in length so that easy graphs finish early: repeated list
//! scheduling, annealing, and for small graphs branch and bound. Effort is counted in steps, each about one look at a
//! task or an edge, and random numbers come from a seed. The same call therefore gives the same schedule everywhere.

mod anneal;
mod exact;
mod pack;
mod problem;
mod relist;

use problem::{Fuel, Problem, Random, exponential};
use rand::SeedableRng;

use crate::bound::{self, Margins};
use crate::dsc::{self, Rules};
use crate::graph::{Direction, Graph, Time};
use crate::list::{self, Pass, Tie};
use crate::memory::MemoryError;
use crate::schedule::{Machine, Schedule};
use crate::{Options, Outcome};
use exact::Exact;

/// The steps that each search gets in the first round, and in the longest.
const FIRST_TURN: u64 = 100_000;
const LONGEST_TURN: u64 = 6_400_000;
/// One annealing move retimes much of the graph, so past this size too few moves fit in a turn.
const MAX_TASKS_TO_ANNEAL: usize = 1_000;

/// Schedules a graph that has at least as many tasks as `machine` has processors.
pub(crate) fn best(graph: &Graph, machine: &Machine, options: &Options) -> Result<Outcome, MemoryError> {
    let margins = Margins::new(graph);
    let grain = bound::grain(graph);
    let problem = Problem {
        graph,
        machine: *machine,
        lower_bound: bound::lower_bound(graph, &margins, machine.processors),
        margins,
        grain,
        typical_time: (graph.work() / graph.len() as Time).max(grain),
    };
    let mut fuel = Fuel(options.effort);
    let mut random = Random::seed_from_u64(options.seed);
    let start = starting_point(&problem, &mut random, &mut fuel)?;
    let outcome = improve(&problem, start, &mut random, fuel);
    Ok(Outcome { schedule: outcome.schedule.tidied(graph), ..outcome })
}

/// The shortest schedule that a heuristic gives, or else any that fits in memory.
fn starting_point(problem: &Problem, random: &mut Random, fuel: &mut Fuel) -> Result<Schedule, MemoryError> {
    let Problem { graph, machine, .. } = problem;
    let pass = |direction| Pass { graph, machine, direction, tie: Tie::LeastIdle };
    let (forward, backward) = (pass(Direction::Forward), pass(Direction::Backward));
    let by_level = forward.by_level(|delay| delay);
    let alone = Schedule::from_order(graph, graph.topological_order(), |_| 0);
    let heuristics = [
        alone.check(graph, machine).is_ok().then_some(alone),
        list::heft(graph, machine).ok(),
        dsc::cluster(graph, machine, Rules::BDSC).ok(),
        backward.run(&backward.by_level(|delay| delay)).ok(),
        forward.run(&forward.by_level(|_| 0)).ok(),
    ];
    let rations = machine.memory.into_iter().flat_map(|memory| [memory, memory - memory / 8, memory / 2]);
    let rationed = rations.map(|ration| forward.run_rationed(&by_level, ration).ok());
    if let Some(shortest) = heuristics.into_iter().chain(rationed).flatten().min_by_key(Schedule::makespan) {
        return Ok(shortest);
    }
    let homes = pack::place(graph, machine, random, fuel)?;
    Ok(Schedule::from_order(graph, &by_level, |task| homes[task]))
}

fn improve(problem: &Problem, start: Schedule, random: &mut Random, mut fuel: Fuel) -> Outcome {
    let tasks = problem.graph.len();
    let mut outcome = Outcome { schedule: start, lower_bound: problem.lower_bound };
    if tasks > MAX_TASKS_TO_ANNEAL {
        outcome.schedule = relist::improve(problem, outcome.schedule, random, &mut fuel);
        return outcome;
    }
    let mut exact = (tasks <= exact::MAX_TASKS).then(|| Exact::new(problem));
    let mut turn = FIRST_TURN;
    while !fuel.is_spent() && !outcome.is_optimal() {
        outcome.schedule = relist::improve(problem, outcome.schedule, random, &mut fuel.take(turn));
        outcome.schedule = anneal::improve(problem, outcome.schedule, random, &mut fuel.take(2 * turn));
        if let Some(exact) = &mut exact
            && !outcome.is_optimal()
        {
            let finished = exact.search(outcome.makespan(), &mut fuel.take(2 * turn)).is_ok();
            outcome.schedule = exact.found.take().unwrap_or(outcome.schedule);
            if finished {
                outcome.lower_bound = outcome.makespan();
            }
        }
        turn = LONGEST_TURN.min(2 * turn);
    }
    outcome
}
