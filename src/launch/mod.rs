//! Starts a built program on ranks, and reads the report of its run.

mod mpirun;
mod report;

pub use mpirun::Mpirun;
pub use report::{Entry, GlobalArray, Report, Source};
