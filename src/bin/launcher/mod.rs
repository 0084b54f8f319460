//! The compilers of one word, for builds that cannot take two. Each starts the `stayput` that lies beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

pub fn stayput(words: &[&str]) -> ExitCode {
    let program = std::env::current_exe().map_or("stayput".into(), |launcher| launcher.with_file_name("stayput"));
    let error = Command::new(&program).args(words).args(std::env::args_os().skip(1)).exec();
    eprintln!("stayput: error: cannot run {}: {error}", program.display());
    ExitCode::FAILURE
}
