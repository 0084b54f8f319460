//! The user's compiler: its command line, the flags that each step gives it, and how it is run.

/// A `Vec<OsString>` of strings and paths.
macro_rules! words {
    ($($word:expr),* $(,)?) => { vec![$(std::ffi::OsString::from($word)),*] };
}

pub mod cache;
pub mod command_line;
pub mod compiler;
pub mod flags;
pub mod generated;
pub mod runner;
