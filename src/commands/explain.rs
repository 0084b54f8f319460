//! `stayput explain`: what was done with each loop, and how far its traffic is from the least possible.

use super::SourceArgs;
use crate::choices::Choices;
use crate::explain::{Question, report};
use crate::profile::Profile;
use crate::{cc, output, sizes};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::ExitCode;

/// Every rank's turn with every other is counted, so the time grows with the square.
const MOST_RANKS: i64 = 4096;

/// Say what was done with each loop, with predicted traffic beside its lower bound
#[derive(clap::Args)]
#[command(
    mut_arg("remarks", |remarks| remarks.hide(true)),
    after_help = "Examples:\n  stayput explain examples/jacobi-2d.c --ranks 16 --param n=4000 --param steps=100\n  \
                  STAYPUT_REPORT=run.json ./heat && stayput explain heat.c --measured run.json --html heat.html"
)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// Also plan for this many ranks, and count their messages
    #[arg(long, value_name = "P", value_parser = clap::value_parser!(u32).range(1..=MOST_RANKS))]
    ranks: Option<u32>,
    #[command(flatten)]
    sizes: sizes::Given,
    /// The cache that one core has to itself, such as 512K or 2M
    #[arg(long, value_name = "BYTES", default_value = "1M", value_parser = sizes::bytes)]
    cache: u64,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Write one page with pictures instead
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Take sizes and ranks from a run's STAYPUT_REPORT, and put its figures beside the predicted ones
    #[arg(long, value_name = "REPORT.json", value_parser = Profile::argument)]
    measured: Option<Profile>,
    #[command(flatten)]
    choices: Choices,
}

pub fn run(args: Args) -> Result<ExitCode> {
    cc::refuse_overwriting(&args.source.file, args.html.as_deref())?;
    let ranks = args.ranks.or(args.measured.as_ref().map(|run| run.report.ranks).filter(|&ranks| ranks > 1));
    ensure!(ranks <= Some(MOST_RANKS as u32), "messages can be counted for at most {MOST_RANKS} ranks: pass --ranks");
    let translation = match args.source.translate(false, args.choices.options(ranks.is_some(), false))? {
        Ok(translation) => translation,
        Err(code) => return Ok(code),
    };
    ensure!(
        !translation.regions.is_empty() || !translation.remarks.is_empty(),
        "{} has no region: put its loops between {}, or pass --auto",
        args.source.file.display(),
        args.source.markers()
    );
    let (run, pictures) = (args.measured.as_ref(), args.html.is_some());
    let question = Question { sizes: &args.sizes, ranks, cache_bytes: args.cache, run, pictures };
    let report = output::with_progress("counting traffic and proving bounds", || report(&translation, &question))?;
    if let Some(path) = &args.html {
        let kernels = translation.regions.iter().flat_map(|region| &region.kernels);
        let generated = Vec::from_iter(kernels.map(|kernel| kernel.function.text.as_str())).join("\n");
        output::file(path, report.html(&String::from_utf8_lossy(&translation.source), &generated).as_bytes())?;
    }
    if args.json {
        output::line(serde_json::to_string_pretty(&report)?)?;
    } else if args.html.is_none() {
        output::line(report.text())?;
    }
    Ok(ExitCode::SUCCESS)
}
