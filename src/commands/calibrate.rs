//! `stayput calibrate`: measure the figures of the cost model on this machine.

use crate::cc::compiler::Compiler;
use crate::launch::Mpirun;
use crate::output;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

const FLAGS: &str = "-std=gnu11 -O3 -march=native -fopenmp -lm";

/// Measure this machine's compute rate, memory and network, for built programs to choose by
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  stayput calibrate -o machine.txt\n  STAYPUT_MACHINE=machine.txt mpirun ./heat")]
pub struct Args {
    /// The file to write [default: standard output]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Start this many ranks; messages are timed between the first and the last
    #[arg(long, value_name = "P", default_value_t = 2, value_parser = clap::value_parser!(u32).range(2..=1 << 20))]
    ranks: u32,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (compiler, mpirun) = (Compiler::from_environment(true)?, Mpirun::from_environment()?);
    // The machines of a cluster share the user's folders, but not their temporary ones.
    let beside = args.output.as_deref().and_then(Path::parent).filter(|parent| *parent != Path::new(""));
    let beside = std::path::absolute(beside.unwrap_or(".".as_ref()))?;
    let folder = crate::cc::runner::scratch_folder_in(&beside)?;
    let (source, program) = (folder.path().join("calibration.c"), folder.path().join("calibration"));
    std::fs::write(&source, emit::calibration()).with_context(|| format!("cannot write {}", source.display()))?;
    let built = compiler.command().arg(&source).args(FLAGS.split(' ')).arg("-o").arg(&program).status();
    ensure!(built.map_err(|error| compiler.cannot_start(error))?.success(), "cannot compile the measurements");

    let mut command = mpirun.command(args.ranks, &program);
    for name in ["STAYPUT_MACHINE", "STAYPUT_MEMORY", "STAYPUT_REPORT"] {
        command.env_remove(name);
    }
    let ran = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let ran = ran.with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    let text = String::from_utf8_lossy(&ran.stdout);
    ensure!(ran.status.success(), "the measurements ended with {}\n{text}", ran.status);
    // A launcher may print lines of its own before them.
    let text = &text[text.find("# Measured").context("the measurements printed nothing")?..];
    match &args.output {
        Some(path) => std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?,
        None => output::line(text.trim_end())?,
    }
    Ok(ExitCode::SUCCESS)
}
