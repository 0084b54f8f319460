//! Branch and bound for small graphs: first a processor for every task, then an order on every processor.
//!
//! The search asks whether any schedule ends by a deadline. For each task and each processor still open to it, it
//! keeps a *head*, which must pass before the task starts there, and a *tail*, which must pass after it ends. A
//! processor on which these and the task's time overrun the deadline is struck out, and two tasks of one processor
//! that fit in only one order get that order. Once every task has its processor and no two overlap when all start at
//! their heads, the heads are a schedule; the deadline then moves below it.
//!
//! Processors that nothing has been put on are alike, so the first of them stands for all.

use std::cmp::Reverse;

use super::{Fuel, Problem};
use crate::graph::{Direction, TaskId, Time};
use crate::memory::Holdings;
use crate::schedule::{Schedule, Slot};

/// Sets of tasks and of processors are single words.
pub(super) const MAX_TASKS: usize = Set::BITS as usize;
type Set = u64;

/// The head of a task on a processor that is struck out. Sums of a few of these do not overflow.
const NEVER: Time = Time::MAX / 4;
const BEFORE: usize = Direction::Forward as usize;
const AFTER: usize = Direction::Backward as usize;

fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(member)
    })
}

fn first(count: usize) -> Set {
    Set::MAX.checked_shr(Set::BITS - count as u32).unwrap_or(0)
}

/// The decisions taken so far, with their consequences.
#[derive(Clone)]
struct Node {
    /// The processors on which each task may still run.
    domains: [Set; MAX_TASKS],
    /// The tasks that come before, and after, each task. Both are transitive.
    related: [[Set; MAX_TASKS]; 2],
    /// The processors below this number are told apart; the rest are alike.
    open: usize,
}

impl Node {
    fn home(&self, task: TaskId) -> Option<usize> {
        let processor = self.domains[task].trailing_zeros() as usize;
        (self.domains[task].is_power_of_two() && processor < self.open).then_some(processor)
    }

    fn are_ordered(&self, a: TaskId, b: TaskId) -> bool {
        (self.related[BEFORE][a] | self.related[AFTER][a]) >> b & 1 == 1
    }

    fn order(&mut self, earlier: TaskId, later: TaskId) {
        let sources = self.related[BEFORE][earlier] | 1 << earlier;
        let targets = self.related[AFTER][later] | 1 << later;
        members(targets).for_each(|task| self.related[BEFORE][task] |= sources);
        members(sources).for_each(|task| self.related[AFTER][task] |= targets);
    }

    fn strike(&mut self, task: TaskId, processor: usize) {
        self.domains[task] &= if processor < self.open { !(1 << processor) } else { first(self.open) };
    }
}

/// A task on a processor.
#[derive(Clone, Copy)]
struct Job {
    task: TaskId,
    head: Time,
    time: Time,
    tail: Time,
}

/// The least time in which one processor runs those of `jobs`, given by falling head, with at least a given tail.
fn span(jobs: impl Iterator<Item = Job>, least_tail: Time) -> Time {
    let (mut work, mut tail, mut longest) = (0, NEVER, 0);
    for job in jobs.filter(|job| job.tail >= least_tail) {
        work += job.time;
        tail = tail.min(job.tail);
        longest = longest.max(job.head + work + tail);
    }
    longest
}

/// No schedule below this node meets the deadline.
struct Refuted;
/// The fuel ran out.
pub(super) struct Unfinished;

pub(super) struct Exact<'p> {
    problem: &'p Problem<'p>,
    /// Schedules must be shorter than this.
    to_beat: Time,
    pub found: Option<Schedule>,
    /// Heads and tails, by task and then processor.
    margins: [Vec<Time>; 2],
    /// The tasks that each processor is certain to run, by rising head or tail.
    residents: Vec<Vec<(Time, TaskId)>>,
    /// How often each task was at hand when a node was refuted. Such tasks are decided first.
    blame: Vec<u64>,
    steps: usize,
}

impl<'p> Exact<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        let (tasks, processors) = (problem.graph.len(), problem.machine.processors);
        Self {
            problem,
            to_beat: 0,
            found: None,
            margins: [vec![0; tasks * processors], vec![0; tasks * processors]],
            residents: vec![Vec::new(); processors],
            blame: vec![1; tasks],
            steps: 0,
        }
    }

    /// Leaves in `found` the best schedule seen that is shorter than `to_beat`. If the search finishes, there is
    /// none shorter.
    pub fn search(&mut self, to_beat: Time, fuel: &mut Fuel) -> Result<(), Unfinished> {
        let graph = self.problem.graph;
        let mut root = Node {
            domains: [first(self.problem.machine.processors); MAX_TASKS],
            related: [[0; MAX_TASKS]; 2],
            open: usize::from(graph.has_pins()),
        };
        graph.edges().for_each(|(from, link)| root.order(from, link.task));
        graph.tasks().filter(|&task| graph.is_pinned(task)).for_each(|task| root.domains[task] = 1);
        self.to_beat = to_beat;
        self.explore(root, fuel)
    }

    fn explore(&mut self, mut node: Node, fuel: &mut Fuel) -> Result<(), Unfinished> {
        loop {
            if fuel.is_spent() {
                return Err(Unfinished);
            }
            let verdict = self.propagate(&mut node);
            fuel.spend(std::mem::take(&mut self.steps));
            if verdict.is_err() {
                return Ok(());
            }
            let mut child = node.clone();
            if let Some((task, processor)) = self.next_placement(&node) {
                child.domains[task] = 1 << processor;
                child.open = node.open.max(processor + 1);
                node.strike(task, processor);
            } else if let Some((earlier, later)) = self.next_overlap(&node) {
                child.order(earlier, later);
                node.order(later, earlier);
            } else {
                self.record(&node);
                return Ok(());
            }
            self.explore(child, fuel)?;
        }
    }

    fn job(&self, task: TaskId, processor: usize) -> Job {
        let index = task * self.problem.machine.processors + processor;
        let time = self.problem.graph.time(task);
        Job { task, head: self.margins[BEFORE][index], time, tail: self.margins[AFTER][index] }
    }

    /// The processors that need looking at: the open ones and one of the rest.
    fn distinct(&self, node: &Node) -> usize {
        self.problem.machine.processors.min(node.open + 1)
    }

    fn options(&self, node: &Node, task: TaskId) -> impl Iterator<Item = usize> + use<> {
        members(node.domains[task] & first(self.distinct(node)))
    }

    fn refute(&mut self, task: TaskId) -> Refuted {
        self.blame[task] += 1;
        Refuted
    }

    fn propagate(&mut self, node: &mut Node) -> Result<(), Refuted> {
        let graph = self.problem.graph;
        if let Some(task) = graph.tasks().find(|&task| node.domains[task] == 0) {
            return Err(self.refute(task));
        }
        let mut order: Vec<TaskId> = graph.tasks().collect();
        loop {
            let before = (node.domains, node.related[BEFORE]);
            self.steps += 200 + 20 * graph.len();
            order.sort_by_key(|&task| node.related[BEFORE][task].count_ones());
            self.sweep(node, Direction::Backward, order.iter().rev().copied())?;
            self.sweep(node, Direction::Forward, order.iter().copied())?;
            self.check_capacity(node)?;
            (0..node.open).try_for_each(|processor| self.check_processor(node, processor))?;
            self.check_memory(node)?;
            if before == (node.domains, node.related[BEFORE]) {
                return Ok(());
            }
        }
    }

    /// Computes heads (or tails), and strikes out the processors on which a task cannot meet the deadline.
    fn sweep(
        &mut self,
        node: &mut Node,
        direction: Direction,
        order: impl Iterator<Item = TaskId>,
    ) -> Result<(), Refuted> {
        let Problem { graph, machine, margins, .. } = self.problem;
        let (side, width) = (direction as usize, machine.processors);
        let least = if side == BEFORE { &margins.heads } else { &margins.tails };
        let mut earliest_finish = [NEVER; MAX_TASKS];
        self.residents.iter_mut().for_each(Vec::clear);
        for task in order {
            let (time, inputs) = (graph.time(task), graph.inputs(direction, task));
            self.margins[side][task * width..][..width].fill(NEVER);
            for processor in self.options(node, task) {
                let mut head = least[task];
                for link in inputs {
                    let local = self.margins[side][link.task * width + processor] + graph.time(link.task);
                    head = head.max(local.min(earliest_finish[link.task] + link.delay));
                }
                let residents = self.residents[processor].iter();
                self.steps += 8 + 2 * (inputs.len() + residents.len());
                let earlier = residents.filter(|&&(_, other)| node.related[side][task] >> other & 1 == 1);
                head = head.max(earlier.fold(0, |end: Time, &(head, other)| end.max(head) + graph.time(other)));
                let tail = if side == BEFORE { self.job(task, processor).tail } else { margins.heads[task] };
                if head + time + tail >= self.to_beat {
                    node.strike(task, processor);
                } else {
                    self.margins[side][task * width + processor] = head;
                    earliest_finish[task] = earliest_finish[task].min(head + time);
                }
            }
            if node.domains[task] == 0 {
                return Err(self.refute(task));
            }
            if let Some(home) = node.home(task) {
                let (head, residents) = (earliest_finish[task] - time, &mut self.residents[home]);
                residents.insert(residents.partition_point(|&(other, _)| other <= head), (head, task));
            }
        }
        Ok(())
    }

    /// All work must fit between the processors' least heads and least tails.
    fn check_capacity(&mut self, node: &Node) -> Result<(), Refuted> {
        let Problem { graph, machine, .. } = self.problem;
        let mut capacity: Time = 0;
        for processor in 0..self.distinct(node) {
            let jobs = graph.tasks().filter(|&task| node.domains[task] >> processor & 1 == 1);
            let (head, work, tail) = jobs
                .map(|task| self.job(task, processor))
                .fold((NEVER, 0, NEVER), |all, job| (all.0.min(job.head), all.1 + job.time, all.2.min(job.tail)));
            let copies = if processor < node.open { 1 } else { machine.processors - node.open };
            let room = self.to_beat.saturating_sub(head + tail + self.problem.grain).min(work);
            capacity = capacity.saturating_add(room.saturating_mul(copies as Time));
            self.steps += 2 * graph.len();
        }
        if capacity < graph.work() { Err(Refuted) } else { Ok(()) }
    }

    /// Reasons about one processor: its residents must fit, in some order, and so must any task that would join them.
    fn check_processor(&mut self, node: &mut Node, processor: usize) -> Result<(), Refuted> {
        let jobs: Vec<Job> =
            self.residents[processor].iter().rev().map(|&(_, task)| self.job(task, processor)).collect();
        self.steps += 30 + 3 * jobs.len() * jobs.len();
        for (index, a) in jobs.iter().enumerate() {
            if span(jobs.iter().copied(), a.tail) >= self.to_beat {
                return Err(self.refute(a.task));
            }
            for b in &jobs[..index] {
                if node.are_ordered(a.task, b.task) {
                    continue;
                }
                match (pair_span(a, b) < self.to_beat, pair_span(b, a) < self.to_beat) {
                    (true, true) => {}
                    (true, false) => node.order(a.task, b.task),
                    (false, true) => node.order(b.task, a.task),
                    (false, false) => return Err(self.refute(a.task)),
                }
            }
        }
        for task in self.problem.graph.tasks() {
            if node.domains[task] >> processor & 1 == 0 || node.home(task).is_some() {
                continue;
            }
            let guest = self.job(task, processor);
            let (later, earlier) = jobs.split_at(jobs.partition_point(|job| job.head > guest.head));
            let joined = || later.iter().chain([&guest]).chain(earlier).copied();
            self.steps += 10 + 5 * jobs.len();
            if span(joined(), 0).max(span(joined(), guest.tail)) >= self.to_beat
                || jobs.iter().any(|job| pair_span(job, &guest).min(pair_span(&guest, job)) >= self.to_beat)
            {
                node.strike(task, processor);
            }
        }
        Ok(())
    }

    fn check_memory(&mut self, node: &mut Node) -> Result<(), Refuted> {
        let Problem { graph, machine, .. } = self.problem;
        if machine.memory.is_none() {
            return Ok(());
        }
        let mut holdings = Holdings::new(graph, machine);
        self.steps += holdings.cost() * (node.open + 2);
        let (placed, unplaced): (Vec<TaskId>, _) = graph.tasks().partition(|&task| node.home(task).is_some());
        for task in placed {
            let home = node.home(task).filter(|&home| holdings.admits(task, home)).ok_or_else(|| self.refute(task))?;
            holdings.add(task, home);
        }
        for task in unplaced {
            let full = self.options(node, task).filter(|&processor| !holdings.admits(task, processor));
            full.for_each(|processor| node.strike(task, processor));
        }
        Ok(())
    }

    /// The unplaced task that matters most, and the processor on which it has the most slack.
    fn next_placement(&self, node: &Node) -> Option<(TaskId, usize)> {
        let graph = self.problem.graph;
        let task = graph.tasks().filter(|&task| node.home(task).is_none()).max_by_key(|&task| {
            let weight = u128::from(self.blame[task]) * u128::from(graph.time(task) + 1);
            ((weight << 6) / self.options(node, task).count().max(1) as u128, Reverse(task))
        })?;
        let processor = self.options(node, task).min_by_key(|&processor| {
            let job = self.job(task, processor);
            (job.head + job.tail, self.residents[processor].iter().map(|&(_, other)| graph.time(other)).sum::<Time>())
        })?;
        Some((task, processor))
    }

    /// The two overlapping tasks with the least slack, in their more promising order.
    fn next_overlap(&self, node: &Node) -> Option<(TaskId, TaskId)> {
        let neighbours = (0..node.open).flat_map(|processor| {
            let jobs = self.residents[processor].iter().map(move |&(_, task)| self.job(task, processor));
            jobs.clone().enumerate().flat_map(move |(index, a)| jobs.clone().take(index).map(move |b| (a, b)))
        });
        neighbours
            .filter(|(a, b)| a.head < b.head + b.time && b.head < a.head + a.time)
            .map(|(a, b)| if pair_span(&a, &b) <= pair_span(&b, &a) { (a, b) } else { (b, a) })
            .max_by_key(|(earlier, later)| pair_span(earlier, later))
            .map(|(earlier, later)| (earlier.task, later.task))
    }

    fn record(&mut self, node: &Node) {
        let slots = self.problem.graph.tasks().map(|task| {
            let processor = node.domains[task].trailing_zeros() as usize;
            let job = self.job(task, processor);
            Slot { processor, start: job.head, finish: job.head + job.time }
        });
        let schedule = Schedule { slots: slots.collect() };
        self.to_beat = schedule.makespan();
        self.found = Some(schedule);
    }
}

/// The least makespan when `earlier` runs before `later` on one processor.
fn pair_span(earlier: &Job, later: &Job) -> Time {
    earlier.head + earlier.time + later.time + later.tail
}
