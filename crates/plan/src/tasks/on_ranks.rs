//! Gives each loop nest a rank.

use super::graph::without_delays;
use super::sequence::Sequence;
use crate::affine::{Affine, ScheduleDim};
use crate::cost::Sizes;
use crate::schedule::Distribution;
use crate::statements::depth;
use isl::{Error, Result};
use region::Kernel;
use tasks::{Graph, Machine};

/// The steps of search for one schedule: a few milliseconds.
const EFFORT: u64 = 2_000_000;

/// The most ranks that tasks are spread over.
pub const MOST_RANKS: usize = 16;

fn schedule(graph: &Graph, processors: usize) -> Result<tasks::Schedule> {
    let options = tasks::Options { effort: EFFORT, ..tasks::Options::default() };
    let outcome = tasks::schedule(graph, &Machine::new(processors), &options);
    Ok(outcome.map_err(|error| Error::Invalid(error.to_string()))?.schedule)
}

/// An axis along which each task's virtual processor is its processor in a schedule, if that uses more than one and
/// ends sooner than a `rival` layout.
/// With `regardless`, messages count as free, so tasks are spread whether that pays or not.
pub fn processors(kernel: &Kernel, regardless: bool, rival: f64) -> Result<Option<ScheduleDim>> {
    let sequence = Sequence::outermost(kernel, &Sizes::plausible(kernel))?;
    let mut graph =
        sequence.graph(&sequence.messages()?)?.build().map_err(|error| Error::Invalid(error.to_string()))?;
    if regardless {
        let times = graph.tasks().map(|task| graph.time(task)).collect();
        graph = without_delays(times, graph.edges().map(|(from, link)| (from, link.task)))?;
    }
    let found = schedule(&graph, MOST_RANKS)?;
    let mut dim = ScheduleDim::default();
    for (group, slot) in sequence.tasks.iter().zip(&found.slots) {
        let processor = |s: usize| Affine { constant: slot.processor as i64, ..Affine::zero(depth(kernel, s)) };
        dim.0.extend(group.iter().map(|&s| (s, processor(s))));
    }
    Ok((found.processors_used() > 1 && (found.makespan() as f64) < rival).then_some(dim))
}

/// The name and the virtual processor of each task, if `distribution` gives ranks whole tasks.
pub fn task_processors(kernel: &Kernel, distribution: &Distribution) -> Result<Vec<(String, i64)>> {
    let is_constant =
        |processor: &Affine| processor.parameters.is_empty() && processor.counters.iter().all(|&factor| factor == 0);
    match &distribution.grid[..] {
        [dim] if dim.0.values().all(is_constant) => {
            let sequence = Sequence::outermost(kernel, &Sizes::plausible(kernel))?;
            let processor = |task: &Vec<usize>| dim.of(task[task.len() - 1]).constant;
            Ok(sequence.names().into_iter().zip(sequence.tasks.iter().map(processor)).collect())
        }
        _ => Ok(Vec::new()),
    }
}
