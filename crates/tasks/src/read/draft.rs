//! What the readers of all formats share: a graph that is being read, and what can go wrong.

use crate::graph::{Graph, GraphBuilder, GraphError, MAX_EDGES, MAX_TASKS, TaskId};
use crate::unit::Unit;

/// The largest time, delay or size in a file. Whole numbers up to it are read exactly.
pub(super) const MAX_AMOUNT: f64 = 1e15;

/// What turns operations and bytes into seconds, for the formats that count those.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rates {
    /// Operations per second.
    pub speed: f64,
    /// Bytes per second.
    pub bandwidth: f64,
    /// Seconds per message.
    pub latency: f64,
}

impl Default for Rates {
    fn default() -> Self {
        Self { speed: 1e9, bandwidth: 1e9, latency: 0.0 }
    }
}

impl Rates {
    /// An edge that carries nothing only orders its tasks.
    pub(super) fn transfer(&self, bytes: f64) -> f64 {
        if bytes == 0.0 { 0.0 } else { self.latency + bytes / self.bandwidth }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// DOT with times and delays in `Weight`.
    WeightDot,
    /// DOT with operations and bytes in `size`, as SimGrid has it.
    SizeDot,
    Stg,
    WfCommons,
}

/// A graph as read from a file.
#[derive(Clone, Debug)]
pub struct TaskFile {
    pub graph: Graph,
    pub unit: Unit,
    pub format: Format,
}

/// Why a text is not a task graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", .line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct ReadError {
    /// From 1. A fault of the whole file has none.
    pub line: Option<usize>,
    pub message: String,
}

impl ReadError {
    pub(super) fn at(line: usize, message: impl ToString) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    pub(super) fn whole(message: impl ToString) -> Self {
        Self { line: None, message: message.to_string() }
    }
}

/// A user's word in a message: quoted, on one line, and not endless.
pub(super) fn quoted(word: &str) -> String {
    const LONGEST: usize = 100;
    let shown: String = word.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{shown}{}`", if word.chars().nth(LONGEST).is_some() { "…" } else { "" })
}

/// Reads a time, a delay or a size. The error continues a sentence such as "the time of task `a` ".
pub(super) fn amount(word: &str) -> Result<f64, String> {
    match word.trim().parse::<f64>() {
        Ok(value) if (0.0..=MAX_AMOUNT).contains(&value) => Ok(value),
        Ok(value) if value < 0.0 => Err(format!("is negative: {}", quoted(word))),
        Ok(value) if value > MAX_AMOUNT => Err(format!("is above the limit of 10^15: {}", quoted(word))),
        _ => Err(format!("is not a number: {}", quoted(word))),
    }
}

/// A graph whose times are still decimal. `Place` is whatever a reader needs to find an edge's line again.
pub(super) struct Draft<Place> {
    pub(super) builder: GraphBuilder,
    pub(super) times: Vec<f64>,
    pub(super) edges: Vec<(TaskId, TaskId, f64, Place)>,
}

impl<Place: Copy> Draft<Place> {
    pub(super) fn new() -> Self {
        Self { builder: GraphBuilder::new(), times: Vec::new(), edges: Vec::new() }
    }

    pub(super) fn task(&mut self, name: &str, time: f64) -> Result<TaskId, ReadError> {
        if self.times.len() == MAX_TASKS {
            return Err(ReadError::whole(GraphError::TooManyTasks));
        }
        self.times.push(time);
        Ok(self.builder.task(name, 0))
    }

    pub(super) fn edge(&mut self, from: TaskId, to: TaskId, delay: f64, place: Place) -> Result<(), ReadError> {
        if self.edges.len() == MAX_EDGES {
            return Err(ReadError::whole(GraphError::TooManyEdges));
        }
        self.edges.push((from, to, delay, place));
        Ok(())
    }

    /// Adds a piece of data that all of `tasks` touch.
    pub(super) fn share(&mut self, bytes: f64, tasks: &[TaskId]) {
        let data = self.builder.data(bytes.ceil() as u64);
        tasks.iter().for_each(|&task| self.builder.touch(task, data));
    }

    pub(super) fn finish(self, format: Format, line_of: impl Fn(Place) -> usize) -> Result<TaskFile, ReadError> {
        let Self { mut builder, times, edges } = self;
        let durations = times.iter().copied().chain(edges.iter().map(|edge| edge.2));
        let unit = Unit::fitting(durations, matches!(format, Format::SizeDot | Format::WfCommons));
        times.iter().enumerate().for_each(|(task, &time)| builder.set_time(task, unit.ticks(time)));
        edges.iter().for_each(|&(from, to, delay, _)| builder.edge(from, to, unit.ticks(delay)));
        let graph = builder.build().map_err(|error| {
            let GraphError::Cycle { tasks, .. } = &error else { return ReadError::whole(error) };
            let closing = edges.iter().find(|edge| (Some(&edge.0), Some(&edge.1)) == (tasks.last(), tasks.first()));
            ReadError { line: closing.map(|edge| line_of(edge.3)), message: error.to_string() }
        })?;
        Ok(TaskFile { graph, unit, format })
    }
}
