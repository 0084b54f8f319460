//! A schedule, the machine that it is for, and a checker that shares no logic with the methods.

use crate::graph::{Direction, Graph, TaskId, Time};

/// Identical, fully connected processors whose links never contend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub processors: usize,
    /// The bytes that one processor may hold: the union of its tasks' data, of which nothing is ever freed.
    pub memory: Option<u64>,
}

impl Machine {
    /// A machine with no limit on memory.
    pub fn new(processors: usize) -> Self {
        Self { processors, memory: None }
    }

    pub fn with_memory(self, bytes: u64) -> Self {
        Self { memory: Some(bytes), ..self }
    }
}

/// Where and when one task runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    pub processor: usize,
    pub start: Time,
    pub finish: Time,
}

/// A slot for every task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// Indexed by task.
    pub slots: Vec<Slot>,
}

/// The first rule that a schedule breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("the schedule does not have one slot for each task")]
    Incomplete,
    #[error("task {0} does not run for its own time")]
    WrongDuration(TaskId),
    #[error("task {0} is on a processor that it may not use")]
    WrongProcessor(TaskId),
    #[error("task {to} starts before the data of task {from} arrives")]
    Early { from: TaskId, to: TaskId },
    #[error("tasks {0} and {1} overlap")]
    Overlap(TaskId, TaskId),
    #[error("processor {0} holds more than its memory")]
    Overfull(usize),
}

impl Schedule {
    /// Starts each task as early as it can when the processors take their tasks in `order`, which is topological.
    pub(crate) fn from_order(graph: &Graph, order: &[TaskId], processor_of: impl Fn(TaskId) -> usize) -> Self {
        let mut slots = vec![Slot::default(); graph.len()];
        let mut ends = vec![0; graph.tasks().map(|task| processor_of(task) + 1).max().unwrap_or(0)];
        for &task in order {
            let processor = processor_of(task);
            let start = ready_time(graph, Direction::Forward, &slots, task, processor).max(ends[processor]);
            ends[processor] = start + graph.time(task);
            slots[task] = Slot { processor, start, finish: ends[processor] };
        }
        Self { slots }
    }

    pub fn makespan(&self) -> Time {
        self.slots.iter().map(|slot| slot.finish).max().unwrap_or(0)
    }

    /// One more than the highest processor that has a task.
    pub fn processors_used(&self) -> usize {
        self.slots.iter().map(|slot| slot.processor + 1).max().unwrap_or(0)
    }

    /// All tasks by starting time. The order is topological even where tasks take no time, so processors that
    /// follow it and wait for their messages cannot deadlock.
    pub fn order(&self, graph: &Graph) -> Vec<TaskId> {
        graph.order_by(Direction::Forward, |task| (self.slots[task].start, self.slots[task].finish))
    }

    /// The tasks of each processor, in [`order`](Self::order).
    pub fn clusters(&self, graph: &Graph) -> Vec<Vec<TaskId>> {
        let mut clusters = vec![Vec::new(); self.processors_used()];
        for task in self.order(graph) {
            clusters[self.slots[task].processor].push(task);
        }
        clusters
    }

    /// The same schedule with time running the other way.
    pub(crate) fn mirrored(mut self) -> Self {
        let makespan = self.makespan();
        for slot in &mut self.slots {
            (slot.start, slot.finish) = (makespan - slot.finish, makespan - slot.start);
        }
        self
    }

    /// Removes needless waiting, and numbers the processors by first use. Pinned tasks stay on processor 0.
    pub(crate) fn tidied(&self, graph: &Graph) -> Self {
        let order = self.order(graph);
        let mut numbers = vec![usize::MAX; self.processors_used()];
        let mut next = 0;
        let by_first_use = order.iter().map(|&task| self.slots[task].processor);
        for processor in graph.has_pins().then_some(0).into_iter().chain(by_first_use) {
            if numbers[processor] == usize::MAX {
                numbers[processor] = next;
                next += 1;
            }
        }
        Self::from_order(graph, &order, |task| numbers[self.slots[task].processor])
    }

    /// Holds the schedule against durations, processors, pins, edges, overlap and memory.
    pub fn check(&self, graph: &Graph, machine: &Machine) -> Result<(), Violation> {
        if self.slots.len() != graph.len() {
            return Err(Violation::Incomplete);
        }
        for (task, slot) in self.slots.iter().enumerate() {
            if slot.finish.checked_sub(slot.start) != Some(graph.time(task)) {
                return Err(Violation::WrongDuration(task));
            }
            if slot.processor >= machine.processors || (graph.is_pinned(task) && slot.processor != 0) {
                return Err(Violation::WrongProcessor(task));
            }
        }
        for (from, link) in graph.edges() {
            let (source, target) = (self.slots[from], self.slots[link.task]);
            let delay = if source.processor == target.processor { 0 } else { link.delay };
            if target.start < source.finish.saturating_add(delay) {
                return Err(Violation::Early { from, to: link.task });
            }
        }
        for (processor, cluster) in self.clusters(graph).into_iter().enumerate() {
            if let Some(pair) = cluster.windows(2).find(|pair| self.slots[pair[1]].start < self.slots[pair[0]].finish) {
                return Err(Violation::Overlap(pair[0], pair[1]));
            }
            if machine.memory.is_some_and(|memory| graph.footprint(cluster) > memory.into()) {
                return Err(Violation::Overfull(processor));
            }
        }
        Ok(())
    }
}

/// When the last input of `task` reaches `processor`.
#[inline]
pub(crate) fn ready_time(graph: &Graph, direction: Direction, slots: &[Slot], task: TaskId, processor: usize) -> Time {
    graph.inputs(direction, task).iter().fold(0, |ready, link| {
        let input = &slots[link.task];
        ready.max(input.finish + link.delay * Time::from(input.processor != processor))
    })
}
