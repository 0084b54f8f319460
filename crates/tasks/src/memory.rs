//! Which tasks a processor may take: the memory warranty and pins.
//!
//! Nothing is ever freed, so whether a schedule fits depends only on where tasks run, and not on when.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::graph::{DataId, Graph, TaskId};
use crate::schedule::Machine;

/// Why no schedule within the memory limit is returned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.describe())]
pub struct MemoryError {
    /// The task that found no room.
    pub task: TaskId,
    pub name: String,
    /// The bytes that this task touches.
    pub bytes: u128,
    pub limit: u64,
    pub cause: Shortage,
}

/// What is known about a lack of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    /// The task alone exceeds the limit.
    OneTask,
    /// All data together exceeds the memory of all processors together. The task is the largest.
    AllData { bytes: u128, processors: usize },
    /// Every placement was tried.
    EveryPlacement,
    /// The method gave up; a schedule may exist.
    NoFitFound,
}

impl MemoryError {
    pub(crate) fn new(graph: &Graph, machine: &Machine, task: TaskId, cause: Shortage) -> Self {
        let limit = machine.memory.unwrap_or(u64::MAX);
        Self { task, name: graph.name(task).to_owned(), bytes: graph.footprint([task]), limit, cause }
    }

    /// Whether it is certain that no schedule fits.
    pub fn is_proved(&self) -> bool {
        self.cause != Shortage::NoFitFound
    }

    fn describe(&self) -> String {
        let Self { bytes, limit, .. } = self;
        let name = self.name.escape_debug();
        let proved = format!("no schedule fits in {limit} bytes per processor (proved)");
        match self.cause {
            Shortage::OneTask => format!("{proved}: task `{name}` alone needs {bytes} bytes"),
            Shortage::AllData { bytes: total, processors } => format!(
                "{proved}: the tasks touch {total} bytes, more than {processors} × {limit}; \
                 the largest is `{name}`, with {bytes} bytes"
            ),
            Shortage::EveryPlacement => {
                format!("{proved}: no placement of the other tasks leaves room for `{name}`, which needs {bytes} bytes")
            }
            Shortage::NoFitFound => format!(
                "no fit was found in {limit} bytes per processor, though one may exist: \
                 no room was left for task `{name}`, which needs {bytes} bytes"
            ),
        }
    }
}

/// The data on each processor, as tasks come and go. Without a limit it records nothing.
pub(crate) struct Holdings<'g> {
    graph: &'g Graph,
    limit: Option<u64>,
    bytes: Vec<u128>,
    users: FxHashMap<(usize, DataId), u32>,
}

impl<'g> Holdings<'g> {
    pub fn new(graph: &'g Graph, machine: &Machine) -> Self {
        let bytes = vec![0; if machine.memory.is_some() { machine.processors } else { 0 }];
        Self { graph, limit: machine.memory, bytes, users: FxHashMap::default() }
    }

    /// With every task on the processor that `home` gives it.
    pub fn filled(graph: &'g Graph, machine: &Machine, home: impl Fn(TaskId) -> usize) -> Self {
        let mut holdings = Self::new(graph, machine);
        graph.tasks().for_each(|task| holdings.add(task, home(task)));
        holdings
    }

    /// The steps of effort that one look at every task's data takes.
    pub fn cost(&self) -> usize {
        self.graph.tasks().map(|task| self.cost_of(task)).sum()
    }

    pub fn cost_of(&self, task: TaskId) -> usize {
        self.limit.map_or(0, |_| 2 + 6 * self.graph.data(task).len())
    }

    /// The bytes on `processor`, which may exceed the limit if tasks were added without asking.
    pub fn bytes(&self, processor: usize) -> u128 {
        self.bytes[processor]
    }

    /// The bytes that `task` would add to `processor`.
    pub fn growth(&self, task: TaskId, processor: usize) -> u128 {
        let absent = self.graph.data(task).iter().filter(|&&data| !self.users.contains_key(&(processor, data)));
        absent.map(|&data| u128::from(self.graph.size(data))).sum()
    }

    #[inline]
    pub fn admits(&self, task: TaskId, processor: usize) -> bool {
        (processor == 0 || !self.graph.is_pinned(task))
            && self.limit.is_none_or(|limit| self.bytes[processor] + self.growth(task, processor) <= limit.into())
    }

    #[inline]
    pub fn add(&mut self, task: TaskId, processor: usize) {
        if self.limit.is_none() {
            return;
        }
        self.bytes[processor] += self.growth(task, processor);
        for &data in self.graph.data(task) {
            *self.users.entry((processor, data)).or_default() += 1;
        }
    }

    #[inline]
    pub fn remove(&mut self, task: TaskId, processor: usize) {
        if self.limit.is_none() {
            return;
        }
        for &data in self.graph.data(task) {
            if let Some(users @ 2..) = self.users.remove(&(processor, data)) {
                self.users.insert((processor, data), users - 1);
            }
        }
        self.bytes[processor] -= self.growth(task, processor);
    }
}

/// The proofs that take no search.
pub(crate) fn rule_out(graph: &Graph, machine: &Machine) -> Result<(), MemoryError> {
    let Some(limit) = machine.memory.map(u128::from) else { return Ok(()) };
    let Some(largest) = graph.tasks().min_by_key(|&task| Reverse(graph.footprint([task]))) else { return Ok(()) };
    let (bytes, processors) = (graph.footprint(graph.tasks()), machine.processors);
    if graph.footprint([largest]) > limit {
        Err(MemoryError::new(graph, machine, largest, Shortage::OneTask))
    } else if bytes > limit * processors as u128 {
        Err(MemoryError::new(graph, machine, largest, Shortage::AllData { bytes, processors }))
    } else {
        Ok(())
    }
}
