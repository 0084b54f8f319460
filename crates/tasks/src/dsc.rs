//! Dominant sequence clustering: DSC (Yang and Gerasoulis, 1994) and BDSC (Khaldi, Jouvelot and Ancourt, 2015).
//!
//! A task is *free* when all of its predecessors are placed, and *partially free* when only some are. Its top level
//! is the start that it would get in an empty cluster, and its priority is top level plus bottom level. The free task
//! of highest priority is appended to the cluster given by the first of these rules that yields one:
//!
//! 1. *Zeroing*: a cluster that holds a predecessor, if the task starts there by its top level.
//! 2. *End idle slot* (BDSC): a cluster that is idle by the top level and that no other task is waiting for.
//! 3. A new cluster, in BDSC only while there are processors left.
//! 4. The cluster that ends first (BDSC).
//!
//! Every rule keeps the memory warranty. Ties go to the task with the larger top level, then to the one added first;
//! and to the cluster with the earlier start, then the earlier end, then the lower number.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rustc_hash::FxHashSet;

use crate::graph::{Direction, Graph, TaskId, Time};
use crate::memory::Holdings;
use crate::schedule::{Machine, Schedule, Slot, ready_time};

/// The optional parts of the algorithm.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    /// The dominant sequence reduction warranty: do not spoil the zeroing of a more urgent, partially free task.
    pub warranty: bool,
    /// Pull further predecessors into the task's cluster.
    pub multiple_zeroing: bool,
    pub idle_slots: bool,
}

impl Rules {
    pub const DSC: Self = Self { warranty: true, multiple_zeroing: true, idle_slots: false };
    pub const BDSC: Self = Self { idle_slots: true, ..Self::DSC };
}

/// Clusters the graph, or returns the task for which no cluster has room.
pub(crate) fn cluster(graph: &Graph, machine: &Machine, rules: Rules) -> Result<Schedule, TaskId> {
    let mut state = Clustering::new(graph, machine, rules);
    while state.step()?.is_some() {}
    Ok(Schedule { slots: state.slots })
}

/// When the messages from a task's placed predecessors arrive.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    top_level: Time,
    /// The cluster that sends the last message.
    sender: usize,
    /// The last message from any other cluster.
    from_others: Time,
}

impl Arrivals {
    fn record(&mut self, arrival: Time, sender: usize) {
        if sender != self.sender {
            self.from_others = self.from_others.max(arrival.min(self.top_level));
        }
        if arrival > self.top_level {
            (self.top_level, self.sender) = (arrival, sender);
        }
    }
}

/// Priority, top level and the task, in the order in which they decide.
type Rank = (Time, Time, Reverse<TaskId>);

struct Clustering<'g> {
    graph: &'g Graph,
    rules: Rules,
    processors: usize,
    holdings: Holdings<'g>,
    bottom_levels: Vec<Time>,
    arrivals: Vec<Arrivals>,
    unplaced_inputs: Vec<usize>,
    free: BinaryHeap<Rank>,
    /// Holds stale entries too; they are dropped when they reach the top.
    partially_free: BinaryHeap<Rank>,
    slots: Vec<Slot>,
    clusters: Vec<Vec<TaskId>>,
    /// Clusters that multiple zeroing has emptied.
    vacant: BTreeSet<usize>,
    /// For each cluster, the number of unplaced tasks with a predecessor in it.
    waiting: Vec<usize>,
    /// The pairs of a cluster and an unplaced task with a predecessor in it.
    feeds: FxHashSet<(usize, TaskId)>,
}

impl<'g> Clustering<'g> {
    fn new(graph: &'g Graph, machine: &Machine, rules: Rules) -> Self {
        let bottom_levels = graph.bottom_levels();
        let sources = graph.tasks().filter(|&task| graph.predecessors(task).is_empty());
        Self {
            graph,
            rules,
            processors: machine.processors,
            holdings: Holdings::new(graph, machine),
            free: sources.map(|task| (bottom_levels[task], 0, Reverse(task))).collect(),
            bottom_levels,
            arrivals: vec![Arrivals::default(); graph.len()],
            unplaced_inputs: graph.tasks().map(|task| graph.predecessors(task).len()).collect(),
            partially_free: BinaryHeap::new(),
            slots: vec![Slot::default(); graph.len()],
            clusters: vec![Vec::new()],
            vacant: BTreeSet::from([0]),
            waiting: vec![0; machine.processors],
            feeds: FxHashSet::default(),
        }
    }

    /// Places the next task and returns it.
    fn step(&mut self) -> Result<Option<TaskId>, TaskId> {
        let Some((priority, _, Reverse(task))) = self.free.pop() else { return Ok(None) };
        let urgent = self.partially_free_above(priority);
        let zeroed = self.zeroing(task, urgent.filter(|_| self.rules.warranty));
        self.stop_waiting(task);
        let pulled = if self.rules.multiple_zeroing && urgent.is_none() { self.pull(task, zeroed) } else { None };
        let cluster = pulled
            .or(zeroed)
            .or_else(|| self.end_idle_slot(task))
            .or_else(|| self.new_cluster(task))
            .or_else(|| self.by_end(task).min().map(|(_, cluster)| cluster))
            .ok_or(task)?;
        self.append(task, cluster);
        self.release_successors(task);
        Ok(Some(task))
    }

    fn end(&self, cluster: usize) -> Time {
        self.clusters[cluster].last().map_or(0, |&task| self.slots[task].finish)
    }

    fn start(&self, task: TaskId, cluster: usize) -> Time {
        let Arrivals { top_level, sender, from_others } = self.arrivals[task];
        self.end(cluster).max(if cluster == sender { from_others } else { top_level })
    }

    fn partially_free_above(&mut self, priority: Time) -> Option<TaskId> {
        while let Some(&(highest, _, Reverse(task))) = self.partially_free.peek() {
            if self.unplaced_inputs[task] > 0 {
                return (highest > priority).then_some(task);
            }
            self.partially_free.pop();
        }
        None
    }

    fn zeroing(&self, task: TaskId, protected: Option<TaskId>) -> Option<usize> {
        let spoils = |cluster: usize, finish: Time| {
            protected.is_some_and(|other| {
                let start = self.start(other, cluster);
                start < self.arrivals[other].top_level && finish > start
            })
        };
        let homes = self.graph.predecessors(task).iter().map(|link| self.slots[link.task].processor);
        homes
            .map(|cluster| (self.start(task, cluster), self.end(cluster), cluster))
            .filter(|&(start, _, cluster)| {
                start <= self.arrivals[task].top_level
                    && !spoils(cluster, start + self.graph.time(task))
                    && self.holdings.admits(task, cluster)
            })
            .min()
            .map(|(_, _, cluster)| cluster)
    }

    /// Multiple zeroing. Moves the senders of the latest messages into the cluster of the very latest, if `task` then
    /// starts sooner than it would in `zeroed` or in a new cluster, and returns that cluster.
    fn pull(&mut self, task: TaskId, zeroed: Option<usize>) -> Option<usize> {
        let inputs = self.graph.predecessors(task).iter();
        let mut messages: Vec<_> = inputs.map(|link| (self.slots[link.task].finish + link.delay, link.task)).collect();
        messages.sort_unstable_by_key(|&(arrival, sender)| (Reverse(arrival), sender));
        let target = self.slots[messages.first()?.1].processor;
        messages.retain(|&(_, sender)| self.slots[sender].processor != target);
        let movable = self.movable(task, target, messages.iter().map(|&(_, sender)| sender));

        // With each pull the cluster ends no sooner and the last message arrives no later, so the best number of
        // pulls lies where the two cross.
        let last_message = |count: usize| messages.get(count).map_or(0, |&(arrival, _)| arrival);
        let end_after = |count: usize| {
            let mut pulled = movable[..count].to_vec();
            pulled.sort_unstable();
            pulled.iter().fold(self.end(target), |end, &(ready, sender)| end.max(ready) + self.graph.time(sender))
        };
        let counts: Vec<usize> = (0..movable.len()).collect();
        let crossing = counts.partition_point(|&count| end_after(count) < last_message(count));
        let (start, count) = (crossing.saturating_sub(1)..=crossing)
            .map(|count| (end_after(count).max(last_message(count)), count))
            .min()?;
        let otherwise = zeroed.map_or(self.arrivals[task].top_level, |cluster| self.start(task, cluster));
        if count == 0 || start >= otherwise {
            return None;
        }
        let mut pulled = movable[..count].to_vec();
        pulled.sort_unstable();
        for (_, sender) in pulled {
            self.withdraw(sender);
            self.append(sender, target);
        }
        Some(target)
    }

    /// The longest prefix of `senders` that can join `task` in `target`, each with the time at which its own inputs
    /// are there. Only a cluster's last task, with no other successor, moves: then nothing else needs retiming.
    fn movable(&mut self, task: TaskId, target: usize, senders: impl Iterator<Item = TaskId>) -> Vec<(Time, TaskId)> {
        let mut movable = Vec::new();
        if !self.holdings.admits(task, target) {
            return movable;
        }
        self.holdings.add(task, target);
        for sender in senders {
            let is_last = self.clusters[self.slots[sender].processor].last() == Some(&sender);
            if !is_last || self.graph.successors(sender).len() > 1 || !self.holdings.admits(sender, target) {
                break;
            }
            self.holdings.add(sender, target);
            movable.push((ready_time(self.graph, Direction::Forward, &self.slots, sender, target), sender));
        }
        movable.iter().for_each(|&(_, sender)| self.holdings.remove(sender, target));
        self.holdings.remove(task, target);
        movable
    }

    /// The clusters in use that have room for `task`, each after its end.
    fn by_end(&self, task: TaskId) -> impl Iterator<Item = (Time, usize)> {
        (0..if self.graph.is_pinned(task) { 1 } else { self.clusters.len() })
            .filter(move |&cluster| !self.clusters[cluster].is_empty() && self.holdings.admits(task, cluster))
            .map(|cluster| (self.end(cluster), cluster))
    }

    fn end_idle_slot(&self, task: TaskId) -> Option<usize> {
        if !self.rules.idle_slots {
            return None;
        }
        let successors = self.graph.successors(task);
        let only_successors_wait = |cluster: usize| {
            let fed = successors.iter().filter(|link| self.feeds.contains(&(cluster, link.task)));
            self.waiting[cluster] <= successors.len() && self.waiting[cluster] == fed.count()
        };
        self.by_end(task)
            .filter(|&(end, cluster)| end <= self.arrivals[task].top_level && only_successors_wait(cluster))
            .min()
            .map(|(_, cluster)| cluster)
    }

    fn new_cluster(&self, task: TaskId) -> Option<usize> {
        let cluster = self.vacant.first().copied().unwrap_or(self.clusters.len());
        (cluster < self.processors && self.holdings.admits(task, cluster)).then_some(cluster)
    }

    fn append(&mut self, task: TaskId, cluster: usize) {
        if cluster == self.clusters.len() {
            self.clusters.push(Vec::new());
        }
        let start = ready_time(self.graph, Direction::Forward, &self.slots, task, cluster).max(self.end(cluster));
        self.slots[task] = Slot { processor: cluster, start, finish: start + self.graph.time(task) };
        self.clusters[cluster].push(task);
        self.vacant.remove(&cluster);
        self.holdings.add(task, cluster);
    }

    /// Takes `task` from the end of its cluster.
    fn withdraw(&mut self, task: TaskId) {
        let cluster = self.slots[task].processor;
        self.clusters[cluster].pop();
        self.holdings.remove(task, cluster);
        if self.clusters[cluster].is_empty() {
            self.vacant.insert(cluster);
        }
    }

    fn stop_waiting(&mut self, task: TaskId) {
        for link in self.graph.predecessors(task) {
            let cluster = self.slots[link.task].processor;
            self.waiting[cluster] -= usize::from(self.feeds.remove(&(cluster, task)));
        }
    }

    fn release_successors(&mut self, task: TaskId) {
        let Slot { processor: cluster, finish, .. } = self.slots[task];
        for link in self.graph.successors(task) {
            let next = link.task;
            self.waiting[cluster] += usize::from(self.feeds.insert((cluster, next)));
            self.arrivals[next].record(finish + link.delay, cluster);
            self.unplaced_inputs[next] -= 1;
            let top_level = self.arrivals[next].top_level;
            let queue = if self.unplaced_inputs[next] == 0 { &mut self.free } else { &mut self.partially_free };
            queue.push((top_level + self.bottom_levels[next], top_level, Reverse(next)));
        }
    }
}

#[cfg(test)]
mod tests;
