//! The `stayput` command line. Each subcommand is one file in `commands/`.

use anyhow::{Result, anyhow};
use clap::{CommandFactory, Parser, Subcommand};
use stayput::cc::command_line::Language;
use stayput::cc::runner::STACK_BYTES;
use stayput::front::SourceError;
use stayput::{commands, output, panics};
use std::process::ExitCode;

/// Runs the sequential loops of a C or Fortran program on every core and every machine, with the same bits.
#[derive(Parser)]
#[command(version, after_help = "Example:\n  make CC=\"stayput cc\"", after_long_help = include_str!("help.txt"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Cc(commands::cc::Args),
    /// Compile and link as gfortran does, running marked loops in parallel
    #[command(after_help = commands::cc::FORTRAN_EXAMPLE)]
    Fc(commands::cc::Args),
    Run(commands::run::Args),
    Check(commands::check::Args),
    Emit(commands::emit::Args),
    Explain(commands::explain::Args),
    Calibrate(commands::calibrate::Args),
    Bound(commands::bound::Args),
    Retime(commands::retime::Args),
    Schedule(commands::schedule::Args),
    Doctor(commands::doctor::Args),
    Manual(commands::manual::Pages),
    Completions(commands::manual::Completions),
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Cc(args) => commands::cc::run(args, Language::C),
        Command::Fc(args) => commands::cc::run(args, Language::Fortran),
        Command::Run(args) => commands::run::run(args),
        Command::Check(args) => commands::check::run(args),
        Command::Emit(args) => commands::emit::run(args),
        Command::Explain(args) => commands::explain::run(args),
        Command::Calibrate(args) => commands::calibrate::run(args),
        Command::Bound(args) => commands::bound::run(args),
        Command::Retime(args) => commands::retime::run(args),
        Command::Schedule(args) => commands::schedule::run(args),
        Command::Doctor(args) => commands::doctor::run(args),
        Command::Manual(args) => commands::manual::pages(args, Cli::command()),
        Command::Completions(args) => commands::manual::completions(args, Cli::command()),
    }
}

fn run_guarded(command: Command) -> Result<ExitCode> {
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| panics::catch(|| run(command)))?;
    let caught = worker.join().unwrap_or_else(|_| Err("internal error".into()));
    caught.map_err(|panic| anyhow!("{panic}; this is a bug in Stayput"))?
}

fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    // CMake preprocesses one C file with the first word of `FC` alone.
    if words.get(1).is_some_and(|word| word == "-E") {
        words.insert(1, "cc".into());
    }
    run_guarded(Cli::parse_from(words).command).unwrap_or_else(|error| {
        let prefix = if error.is::<SourceError>() { "" } else { "stayput: error: " };
        output::diagnostic(format_args!("{prefix}{error:#}"));
        ExitCode::FAILURE
    })
}
