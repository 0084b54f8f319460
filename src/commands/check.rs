//! `stayput check`: every kernel against the original code, on the user's own input.

use super::build_and_run::{self, Outcome, build_and_run};
use crate::cc::runner::exit_code;
use crate::launch::Entry;
use crate::output;
use anyhow::Result;
use std::process::ExitCode;

/// Run each region both ways, and name the first element that differs
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Example:\n  stayput check examples/lu.c --ranks 3 -- 200")]
pub struct Args {
    #[command(flatten)]
    launch: build_and_run::Args,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (status, report) = match build_and_run(&args.launch, true)? {
        Outcome::NotBuilt(status) => return Ok(exit_code(status)),
        Outcome::Ran(status, report) => (status, report),
    };
    for entry in &report.regions {
        output::diagnostic(format_args!("{}: {}", entry.place(), verdict(entry)));
    }
    if report.regions.iter().any(|entry| entry.differs) {
        return Ok(ExitCode::FAILURE);
    }
    if !status.success() {
        output::diagnostic(format_args!("stayput: the program ended with {status}"));
    } else if report.regions.iter().all(|entry| entry.checked == 0 && entry.parallel_calls == 0) {
        output::diagnostic("stayput: nothing was compared: on this input the program runs as written");
    }
    Ok(exit_code(status))
}

fn verdict(entry: &Entry) -> String {
    match (entry.differs, entry.checked) {
        (true, _) => "differs from the original code; this is a bug in Stayput".into(),
        (false, 0) if entry.parallel_calls > 0 => "is not compared, since it is split, or may print or stop".into(),
        (false, 0) => "ran as written, so there was nothing to compare".into(),
        (false, checked) => {
            let ranks = if entry.ranks > 1 { format!(", on {} ranks", entry.ranks) } else { String::new() };
            format!("the same bits in every call compared ({checked} of {}){ranks}", entry.calls)
        }
    }
}
