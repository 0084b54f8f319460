//! One module for each subcommand, with its `Args` and a `run` that takes them.

pub mod bound;
mod build_and_run;
pub mod calibrate;
pub mod cc;
pub mod check;
pub mod doctor;
pub mod emit;
pub mod explain;
pub mod manual;
pub mod retime;
pub mod run;
pub mod schedule;
