//! Builds a program in a temporary folder, runs it, and reads its report: the common part of `run` and `check`.

use crate::cc::command_line::Language;
use crate::cc::runner::scratch_folder;
use crate::choices::Choices;
use crate::launch::{Mpirun, Report};
use crate::program::ProgramArgs;
use crate::{build, output, pipeline};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::process::{Command, ExitStatus};

/// Far more ranks or threads than one machine has cores.
const MOST_WORKERS: i64 = 4096;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub source: ProgramArgs,
    /// Run on this many MPI ranks, on this machine
    #[arg(long, value_name = "P", value_parser = clap::value_parser!(u32).range(1..=MOST_WORKERS))]
    ranks: Option<u32>,
    /// Threads in each rank [default: $OMP_NUM_THREADS, or the cores divided among the ranks]
    #[arg(long, value_name = "T", value_parser = clap::value_parser!(u32).range(1..=MOST_WORKERS))]
    threads: Option<u32>,
    #[command(flatten)]
    choices: Choices,
    /// The program's own arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

impl Args {
    pub fn options(&self, check: bool) -> pipeline::Options<'_> {
        self.choices.options(self.ranks.is_some(), check)
    }
}

pub enum Outcome {
    /// The compiler has said why.
    NotBuilt(ExitStatus),
    Ran(ExitStatus, Report),
}

/// With `check`, every kernel is forced to run in parallel, and compared with the original code.
pub fn build_and_run(args: &Args, check: bool) -> Result<Outcome> {
    args.source.first.read()?;
    let mpirun = args.ranks.map(|ranks| anyhow::Ok((Mpirun::from_environment()?, ranks))).transpose()?;
    let folder = scratch_folder()?;
    let name = args.source.first.file.file_stem().unwrap_or_default();
    let (program, report) = (folder.path().join(name), folder.path().join(name).with_added_extension("json"));

    // gfortran's vectors would give the original code other last bits in `EXP` and its kin.
    let scalar = |language| (check && language == Language::Fortran).then(|| "-fno-tree-vectorize".into());
    let usual =
        |language| words!["-O3", "-march=native", "-ffp-contract=off"].into_iter().chain(scalar(language)).collect();
    let pipeline = args.options(check);
    let settings = build::Settings { pipeline, remarks: args.source.first.remarks, ..build::Settings::default() };
    let built = args.source.build(&program, usual, settings)?;
    if !built.success() {
        return Ok(Outcome::NotBuilt(built));
    }

    let mut command = mpirun.map_or_else(|| Command::new(&program), |(mpirun, ranks)| mpirun.command(ranks, &program));
    command.args(&args.arguments).env("STAYPUT_REPORT", &report).envs(check.then_some(("STAYPUT_FORCE", "1")));
    command.envs(threads(args, check).map(|threads| ("OMP_NUM_THREADS", threads.to_string())));
    let status = command.status().with_context(|| format!("cannot run `{}`", command.get_program().display()))?;
    if let Some(kept) = std::env::var_os("STAYPUT_REPORT").filter(|kept| !kept.is_empty() && report.exists()) {
        output::file(kept.as_ref(), &std::fs::read(&report)?)?;
    }
    Ok(Outcome::Ran(status, Report::read(&report)?))
}

/// None leaves `$OMP_NUM_THREADS` to decide. A check needs two workers to check anything, even on one core.
pub(super) fn threads(args: &Args, check: bool) -> Option<u32> {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let ranks = args.ranks.unwrap_or(1);
    let fewest = if check && ranks == 1 { 2 } else { 1 };
    args.threads.or_else(|| std::env::var_os("OMP_NUM_THREADS").is_none().then_some((cores / ranks).max(fewest)))
}
