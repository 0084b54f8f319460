//! From a region to its kernels.
//!
//! [`search`] finds runs of neighbouring nodes, and [`passes`] takes each through the stages. Every stage has a folder,
//! and hands the next one a value of its own type. They share only what is in [`context`].
//!
//! | stage | gives |
//! |---|---|
//! | [`simplify`] | A tree whose bounds and subscripts speak only of counters and invariants |
//! | [`delinearise`] | The same, with the dimensions of flat arrays restored |
//! | [`statements`] | Statements, with their domains and accesses as integer sets |
//! | [`expand`] | The same, with a copy of each scalar and scratch array for each iteration |
//! | [`dataflow`], [`reductions`] | The kernel |

mod context;
mod dataflow;
mod delinearise;
mod edges;
mod expand;
mod log;
mod passes;
mod profit;
mod rebuild;
mod reductions;
mod search;
mod simplify;
mod statements;

pub use context::options::Options;
pub use passes::PASSES;
pub use reductions::arrays::ArrayReduction;
pub use search::{kernels, kernels_among, kernels_with};
pub use simplify::unroll::counter_values;
