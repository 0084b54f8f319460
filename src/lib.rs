//! The driver: everything in Stayput that touches files, subprocesses or the terminal.

#[macro_use]
pub mod cc;
mod build;
pub mod choices;
pub mod commands;
mod delays;
pub mod dump;
mod explain;
mod findings;
pub mod front;
pub mod launch;
pub mod link;
pub mod output;
pub mod panics;
pub mod pipeline;
pub mod profile;
mod program;
pub mod remarks;
mod sizes;
mod standalone;
mod steps;
pub mod translation;
