//! Builds what a compiler's command line asks for, with kernels in place of marked loops.

/// A `Vec<OsString>` of strings and paths.
macro_rules! words {
    ($($word:expr),* $(,)?) => { vec![$(std::ffi::OsString::from($word)),*] };
}

mod build;
pub mod command_line;
pub mod compiler;
pub mod flags;
pub mod runner;
mod spliced;
mod symbols;

pub use build::{Settings, build, refuse_overwriting};
