//! Lower bounds on the makespan. Each may be too low and is never too high; none looks at memory or pins.

use std::cmp::Reverse;

use crate::graph::{Direction, Graph, Time};

/// How many local inputs are put in their best order, which takes quadratic time. Of the rest only the work counts.
const SEQUENCED_INPUTS: usize = 32;

/// For each task, a time that must pass before it starts and one that must pass after it ends.
pub(crate) struct Margins {
    pub heads: Vec<Time>,
    pub tails: Vec<Time>,
}

impl Margins {
    pub fn new(graph: &Graph) -> Self {
        Self { heads: heads(graph, Direction::Forward), tails: heads(graph, Direction::Backward) }
    }
}

/// A task waits for each input's message unless the input shares its processor, and those that do share it run one
/// after another. So the best case keeps the senders of the latest k messages local, for some k.
fn heads(graph: &Graph, direction: Direction) -> Vec<Time> {
    let mut heads = vec![0; graph.len()];
    let (mut messages, mut local) = (Vec::new(), Vec::new());
    for task in graph.sweep(direction) {
        messages.clear();
        messages.extend(graph.inputs(direction, task).iter().map(|link| {
            let (head, time) = (heads[link.task], graph.time(link.task));
            (head + time + link.delay, head, time)
        }));
        messages.sort_unstable_by_key(|&message| Reverse(message));
        local.clear();
        let (mut best, mut local_end, mut first_head, mut work) = (Time::MAX, 0, Time::MAX, 0);
        for &(arrival, head, time) in &messages {
            best = best.min(arrival.max(local_end));
            (first_head, work) = (first_head.min(head), work + time);
            local_end = local_end.max(first_head + work);
            if local.len() < SEQUENCED_INPUTS {
                local.insert(local.partition_point(|&(other, _)| other < head), (head, time));
                local_end = local.iter().fold(0, |end: Time, &(head, time)| end.max(head) + time);
            }
        }
        let last_input = messages.iter().map(|&(_, head, time)| head + time).max().unwrap_or(0);
        heads[task] = best.min(local_end).max(last_input);
    }
    heads
}

/// The best of the bounds, rounded up to a length that a schedule without needless waiting can have.
pub(crate) fn lower_bound(graph: &Graph, margins: &Margins, processors: usize) -> Time {
    let paths = graph.tasks().map(|task| margins.heads[task] + graph.time(task) + margins.tails[task]);
    let known = paths.max().unwrap_or(0).max(pigeonhole(graph, processors));
    known.max(work_and_idle(graph, margins, processors, known)).next_multiple_of(grain(graph))
}

/// The greatest common divisor of all times and delays, and at least 1.
pub(crate) fn grain(graph: &Graph) -> Time {
    let durations = graph.tasks().map(|task| graph.time(task)).chain(graph.edges().map(|(_, link)| link.delay));
    durations.fold(0, num_integer::gcd).max(1)
}

/// Of the kP + 1 longest tasks, some processor runs k + 1.
fn pigeonhole(graph: &Graph, processors: usize) -> Time {
    let mut times: Vec<Time> = graph.tasks().map(|task| graph.time(task)).collect();
    times.sort_unstable_by_key(|&time| Reverse(time));
    let mut sums = vec![0];
    times.iter().enumerate().for_each(|(index, time)| sums.push(sums[index] + time));
    let lasts = (0..times.len()).step_by(processors).enumerate();
    lasts.map(|(rounds, last)| sums[last + 1] - sums[last - rounds]).max().unwrap_or(0)
}

/// Processors must idle in a first stretch of time for want of ready tasks, and likewise in a last stretch. If the
/// two together are no longer than a `known` bound they are disjoint, and both idle times add to the work.
fn work_and_idle(graph: &Graph, margins: &Margins, processors: usize, known: Time) -> Time {
    let early = forced_idle(graph, &margins.heads, processors);
    let late = forced_idle(graph, &margins.tails, processors);
    let idle = early.iter().filter(|&&(first, _)| first <= known).map(|&(first, idle)| {
        let fitting = late.partition_point(|&(last, _)| last <= known - first);
        idle + late[fitting - 1].1
    });
    (u128::from(graph.work()) + idle.max().unwrap_or(0)).div_ceil(processors as u128) as Time
}

/// Rising instants from 0, each with the processor time that is certainly idle before it.
fn forced_idle(graph: &Graph, heads: &[Time], processors: usize) -> Vec<(Time, u128)> {
    let mut events: Vec<(Time, i128)> =
        graph.tasks().flat_map(|task| [(heads[task], 1), (heads[task] + graph.time(task), -1)]).collect();
    events.sort_unstable();
    let mut records = vec![(0, 0)];
    let (mut now, mut running, mut unused, mut most) = (0, 0, 0, 0);
    for (instant, change) in events {
        unused += (processors as i128 - running) * i128::from(instant - now);
        (now, running) = (instant, running + change);
        if unused > most {
            most = unused;
            records.push((now, most.unsigned_abs()));
        }
    }
    records
}
