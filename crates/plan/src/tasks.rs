//! Whole loop nests as the tasks of a graph, which threads and ranks run side by side.

mod sequence;

pub use sequence::{Figure, Message, Sequence};

use crate::axis::{Affine, ScheduleDim, depth};
use crate::cost;
use crate::graph::{Nest, shared_depth};
use crate::order::{Schedule, Task};
use crate::ranks::Distribution;
use ::tasks::{Graph, GraphBuilder, Machine};
use isl::{Error, Result};
use region::Kernel;

/// The steps of search for one schedule: a few milliseconds.
const EFFORT: u64 = 2_000_000;
/// The most ranks that tasks are spread over.
pub(crate) const MOST_RANKS: usize = 16;
/// No task or edge counts as longer than this many cycles, so that their sum stays in range.
const LONGEST: f64 = 1e15;

/// The statements of each outermost loop of the source, with the single statements before it.
pub(crate) fn source_nests(nest: &Nest) -> Vec<Vec<usize>> {
    let (kernel, mut nests) = (nest.kernel(), Vec::<Vec<usize>>::new());
    let outside = nest.statements.iter().map(|&s| depth(kernel, s) - nest.scope.remaining_depth(s)).min().unwrap_or(0);
    for &s in &nest.statements {
        match nests.last_mut() {
            Some(last)
                if last.last().is_some_and(|&before| {
                    nest.scope.remaining_depth(before) == 0 || shared_depth(kernel, before, s) > outside
                }) =>
            {
                last.push(s);
            }
            _ => nests.push(vec![s]),
        }
    }
    nests
}

/// For each group, the earlier groups that it must follow.
fn predecessors(nest: &Nest, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let alignment_targets =
        |a: &[usize], b: &[usize]| nest.edges.iter().any(|edge| a.contains(&edge.from) && b.contains(&edge.to));
    (0..groups.len())
        .map(|k| (0..k).filter(|&before| alignment_targets(&groups[before], &groups[k])).collect())
        .collect()
}

fn schedule(graph: &Graph, processors: usize) -> Result<tasks::Schedule> {
    let options = tasks::Options { effort: EFFORT, ..tasks::Options::default() };
    let outcome = tasks::schedule(graph, &Machine::new(processors), &options);
    Ok(outcome.map_err(|error| Error::Invalid(error.to_string()))?.schedule)
}

/// An axis along which each task's virtual processor is its processor in a schedule, if that uses more than one and
/// ends sooner than a `rival` layout.
/// With `regardless`, messages count as free, so tasks are spread whether that pays or not.
pub(crate) fn processors(kernel: &Kernel, regardless: bool, rival: f64) -> Result<Option<ScheduleDim>> {
    let sequence = Sequence::outermost(kernel, &cost::Sizes::plausible(kernel))?;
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
            let sequence = Sequence::outermost(kernel, &cost::Sizes::plausible(kernel))?;
            let processor = |task: &Vec<usize>| dim.of(task[task.len() - 1]).constant;
            Ok(sequence.names().into_iter().zip(sequence.tasks.iter().map(processor)).collect())
        }
        _ => Ok(Vec::new()),
    }
}

fn without_delays(times: Vec<u64>, edges: impl Iterator<Item = (usize, usize)>) -> Result<Graph> {
    let mut builder = GraphBuilder::new();
    times.into_iter().enumerate().for_each(|(k, time)| _ = builder.task(k.to_string(), time));
    edges.for_each(|(from, to)| builder.edge(from, to, 0));
    builder.build().map_err(|error| Error::Invalid(error.to_string()))
}

/// `parts`, which are in a legal order. Those that keep all threads busy run alone, as early as they can, and the
/// others side by side.
pub(crate) fn side_by_side(nest: &Nest, parts: Vec<Schedule>) -> Result<Schedule> {
    let is_task = |part: &Schedule| !part.uses_threads() && nest.part(&part.statements()).remaining_depth() > 0;
    if parts.iter().filter(|part| is_task(part)).count() < 2 {
        return Ok(Schedule::sequence(parts));
    }
    let before = predecessors(nest, &parts.iter().map(Schedule::statements).collect::<Vec<_>>());
    let (mut done, mut sequence) = (vec![false; parts.len()], Vec::new());
    while done.contains(&false) {
        for tasks in [false, true] {
            let mut batch = Vec::new();
            for k in 0..parts.len() {
                let fits = is_task(&parts[k]) == tasks || (tasks && !parts[k].uses_threads());
                if !done[k] && fits && before[k].iter().all(|&earlier| done[earlier]) {
                    done[k] = true;
                    batch.push(parts[k].clone());
                }
            }
            sequence.extend(if tasks { batch_of_tasks(nest, batch)? } else { batch });
        }
    }
    Ok(Schedule::sequence(sequence))
}

/// One node for all `parts` if two loop nests among them can overlap, and otherwise the parts.
fn batch_of_tasks(nest: &Nest, parts: Vec<Schedule>) -> Result<Vec<Schedule>> {
    let groups: Vec<Vec<usize>> = parts.iter().map(Schedule::statements).collect();
    let (before, sizes) = (predecessors(nest, &groups), cost::Sizes::plausible(nest.kernel()));
    let time = |(part, group): (&Schedule, &Vec<usize>)| match nest.part(group).remaining_depth() {
        0 => Ok(0),
        _ => Ok(sizes.cycles(nest.kernel(), part)?.min(LONGEST) as u64 + 1),
    };
    let edges = before.iter().enumerate().flat_map(|(to, sources)| sources.iter().map(move |&from| (from, to)));
    let graph = without_delays(parts.iter().zip(&groups).map(time).collect::<Result<_>>()?, edges)?;
    let levels = graph.bottom_levels();
    if levels.iter().max().is_none_or(|&longest| longest >= graph.work()) {
        return Ok(parts);
    }
    // The longest way to the end goes first, which is a legal order too.
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&k| std::cmp::Reverse(levels[k]));
    let place = |k: &usize| order.iter().position(|other| other == k).expect("the order holds every task");
    let task = |&k: &usize| Task { body: parts[k].clone(), after: before[k].iter().map(place).collect() };
    Ok(vec![Schedule::Tasks(order.iter().map(task).collect())])
}
