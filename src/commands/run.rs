//! `stayput run`: build, launch, and show where the time and the bytes went.

use super::build_and_run::{self, Outcome, build_and_run};
use crate::cc::runner::exit_code;
use crate::explain::advised;
use crate::output;
use anyhow::Result;
use report::hot::Hot;
use std::process::ExitCode;

/// Of the table of hot loops.
const MOST_ROWS: usize = 10;

/// Build and run a C or Fortran program, and print where its time and bytes went
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  stayput run examples/jacobi-2d.c --ranks 2 -- 2000 100")]
pub struct Args {
    #[command(flatten)]
    launch: build_and_run::Args,
}

/// The program is read again only if there is something to explain. After an interrupt that fails, and the table remains.
fn with_advice(args: &build_and_run::Args, hot: Hot) -> Hot {
    let options = args.options(false);
    let planned =
        if hot.hints().is_empty() { None } else { args.source.plan(false, options).ok().and_then(Result::ok) };
    planned.map_or(hot.clone(), |program| advised(&program, options.sharing(), Some(hot)))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (status, report) = match build_and_run(&args.launch, false)? {
        Outcome::NotBuilt(status) => return Ok(exit_code(status)),
        Outcome::Ran(status, report) => (status, report),
    };
    if status.code().is_none() {
        output::diagnostic(format_args!("stayput: the program ended with {status}"));
    }
    match report.hot() {
        Some(hot) => output::diagnostic(with_advice(&args.launch, hot).text(MOST_ROWS)),
        None if status.code().is_none() => {}
        None if report.regions.is_empty() => output::diagnostic("stayput: no kernel ran"),
        None => output::diagnostic(report.table()),
    }
    Ok(exit_code(status))
}
