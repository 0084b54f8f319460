//! Whole loop nests as the tasks of a graph, which threads and ranks run side by side.

mod graph;
mod on_ranks;
mod on_threads;
mod sequence;

pub use on_ranks::{MOST_RANKS, processors, task_processors};
pub use on_threads::side_by_side;
pub use sequence::{Figure, Message, Sequence};
