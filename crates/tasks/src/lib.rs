//! Schedules a task graph on identical processors, with communication delays and a limit on memory.
//!
//! A task runs on one processor without interruption. An edge delays its target only when its two ends run on
//! different processors. A processor holds all the data of its tasks, with shared data counted once. The crate knows
//! nothing of source code: a compiler builds a graph in memory, and [`read`] makes one from a file's text.
//!
//! ```
//! use tasks::{GraphBuilder, Machine, Options};
//!
//! let mut builder = GraphBuilder::new();
//! let image = builder.data(4_000);
//! let load = builder.task("load", 10);
//! builder.pin(load);
//! for name in ["blur", "sharpen"] {
//!     let filter = builder.task(name, 50);
//!     builder.touch(filter, image);
//!     builder.edge(load, filter, 5);
//! }
//! let graph = builder.build()?;
//!
//! let outcome = tasks::schedule(&graph, &Machine::new(2).with_memory(4_096), &Options::default())?;
//! assert_eq!((outcome.makespan(), outcome.lower_bound), (65, 65));
//! assert_eq!(outcome.schedule.clusters(&graph)[0][0], load);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bound;
mod dsc;
mod graph;
mod list;
mod memory;
mod options;
pub mod read;
mod schedule;
mod search;
mod timeline;
mod unit;
pub mod write;

use dsc::Rules;
pub use graph::{DataId, Graph, GraphBuilder, GraphError, Link, MAX_EDGES, MAX_TASKS, MAX_TOTAL_TIME, TaskId, Time};
pub use memory::{MemoryError, Shortage};
pub use options::{Method, Options, Outcome};
pub use schedule::{Machine, Schedule, Slot, Violation};
pub use unit::Unit;

/// The most processors in a machine.
pub const MAX_PROCESSORS: usize = 4096;
/// The largest product of tasks and processors, to which the time of a list heuristic is proportional.
pub const MAX_TASKS_TIMES_PROCESSORS: usize = 128_000_000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("the number of processors must be from 1 to {MAX_PROCESSORS}, not {0}")]
    Processors(usize),
    #[error("{tasks} tasks can be scheduled on at most {} processors, not {processors}", MAX_TASKS_TIMES_PROCESSORS / .tasks)]
    TooLarge { tasks: usize, processors: usize },
    #[error(transparent)]
    Memory(#[from] MemoryError),
    /// A fault in this crate, caught by [`Schedule::check`].
    #[error("internal error: the schedule fails its check: {0}")]
    Invalid(#[from] Violation),
}

/// Schedules `graph` on `machine`. The same arguments always give the same outcome.
pub fn schedule(graph: &Graph, machine: &Machine, options: &Options) -> Result<Outcome, ScheduleError> {
    if !(1..=MAX_PROCESSORS).contains(&machine.processors) {
        return Err(ScheduleError::Processors(machine.processors));
    }
    if graph.is_empty() {
        return Ok(Outcome { schedule: Schedule { slots: Vec::new() }, lower_bound: 0 });
    }
    if options.method != Method::Dsc && machine.processors > MAX_TASKS_TIMES_PROCESSORS / graph.len() {
        return Err(ScheduleError::TooLarge { tasks: graph.len(), processors: machine.processors });
    }
    let usable = Machine {
        processors: if options.method == Method::Dsc { graph.len() } else { machine.processors.min(graph.len()) },
        // A limit that cannot be reached would only slow the methods down.
        memory: machine.memory.filter(|&memory| graph.footprint(graph.tasks()) > memory.into()),
    };
    memory::rule_out(graph, &usable)?;
    let with_bound = |result: Result<Schedule, TaskId>| -> Result<Outcome, MemoryError> {
        let schedule = result.map_err(|task| MemoryError::new(graph, &usable, task, Shortage::NoFitFound))?;
        let schedule = schedule.tidied(graph);
        let processors = machine.processors.max(schedule.processors_used());
        Ok(Outcome { schedule, lower_bound: bound::lower_bound(graph, &bound::Margins::new(graph), processors) })
    };
    let outcome = match options.method {
        Method::Best => search::best(graph, &usable, options)?,
        Method::Dsc => with_bound(dsc::cluster(graph, &usable, Rules::DSC))?,
        Method::Bdsc => with_bound(dsc::cluster(graph, &usable, Rules::BDSC))?,
        Method::Heft => with_bound(list::heft(graph, &usable))?,
    };
    outcome.schedule.check(graph, &usable)?;
    Ok(outcome)
}
