//! The driver: everything in Stayput that touches files, subprocesses or the terminal.

#[macro_use]
pub mod cc;
pub mod choices;
pub mod commands;
mod delays;
pub mod dump;
mod explain;
pub mod front;
pub mod launch;
pub mod link;
pub mod output;
pub mod panics;
pub mod pipeline;
pub mod profile;
pub mod remarks;
mod residency;
mod sizes;
mod standalone;
mod steps;
