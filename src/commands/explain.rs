//! `stayput explain`: what was done with each loop, and how far its traffic is from the least possible.

use crate::choices::Choices;
use crate::explain::{Question, advised, reports};
use crate::launch::Source;
use crate::profile::Profile;
use crate::program::{Planned, ProgramArgs};
use crate::{output, sizes};
use anyhow::{Context, Result, ensure};
use report::Report;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Every rank's turn with every other is counted, so the time grows with the square.
const MOST_RANKS: i64 = 4096;
/// Of the table of hot loops in a terminal. The page and JSON have all.
const MOST_ROWS: usize = 30;

/// Say what was done with each loop, with predicted traffic beside its lower bound
#[derive(clap::Args)]
#[command(
    mut_arg("remarks", |remarks| remarks.hide(true)),
    after_help = "Examples:\n  stayput explain examples/jacobi-2d.c --ranks 16 --param n=4000 --param steps=100\n  \
                  STAYPUT_REPORT=run.json ./heat && stayput explain heat.c --measured run.json --html heat.html"
)]
pub struct Args {
    #[command(flatten)]
    source: ProgramArgs,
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
    /// Write one page with pictures instead. For several files it links to a page for each, in the folder OUT.files
    #[arg(long, value_name = "OUT.html")]
    html: Option<PathBuf>,
    /// Take sizes and ranks from a run's STAYPUT_REPORT, and put its figures beside the predicted ones
    #[arg(long, value_name = "REPORT.json", value_parser = Profile::argument)]
    measured: Option<Profile>,
    #[command(flatten)]
    choices: Choices,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.source
        .sources()?
        .iter()
        .try_for_each(|source| output::refuse_overwriting(&source.file, args.html.as_deref()))?;
    let ranks = args.ranks.or(args.measured.as_ref().map(|run| run.report.ranks).filter(|&ranks| ranks > 1));
    ensure!(ranks <= Some(MOST_RANKS as u32), "messages can be counted for at most {MOST_RANKS} ranks: pass --ranks");
    let mut options = args.choices.options(ranks.is_some(), false);
    // Only such a build is sampled.
    options.auto |= args.measured.as_ref().is_some_and(|run| run.report.finished.is_some());
    let program = match args.source.plan(false, options)? {
        Ok(program) => program,
        Err(code) => return Ok(code),
    };
    let (run, pictures) = (args.measured.as_ref(), args.html.is_some());
    let translations = program.readings.iter().map(|reading| &reading.translation);
    let files =
        translations.map(|translation| Source { file: translation.path.clone(), source: translation.checksum.clone() });
    let files = Vec::from_iter(files.chain(program.units().into_iter().flat_map(|payload| payload.included.clone())));
    run.map(|run| run.confirm_sources(&files)).transpose()?;
    let question = Question { sizes: &args.sizes, ranks, cache_bytes: args.cache, run, pictures };
    let mut reports = output::with_progress("counting traffic and proving bounds", || reports(&program, &question))?;
    let (first, is_one) = (&program.sources[0], args.source.is_one_file());
    ensure!(
        !reports.iter().all(Report::is_empty) || options.auto,
        "{} has no region: put its loops between {}, or pass --auto",
        if is_one { first.file.display().to_string() } else { "the program".into() },
        first.markers()
    );
    let measured = run.and_then(|run| run.report.hot());
    let hot = (options.auto || measured.is_some()).then(|| advised(&program, options.sharing(), measured));
    reports[0].hot = hot.clone().filter(|_| is_one);
    let all = report::Program { version: report::VERSION, files: &reports, hot: hot.as_ref() };
    match &args.html {
        Some(path) if is_one => page(path, &program, 0, &reports[0])?,
        Some(path) => pages(path, &program, &all)?,
        None => {}
    }
    if args.json {
        output::line(if is_one {
            serde_json::to_string_pretty(&reports[0])
        } else {
            serde_json::to_string_pretty(&all)
        }?)?;
    } else if args.html.is_none() {
        let measured = hot.as_ref().filter(|hot| hot.run.is_measured && !hot.rows.is_empty());
        let shown = reports.iter().map(|report| measured.map_or(report.clone(), |hot| report.hot_part(hot)));
        let mut texts = Vec::from_iter(shown.filter(|report| !report.is_empty()).map(|report| report.text()));
        texts.extend(hot.iter().map(|hot| hot.text(MOST_ROWS)).filter(|text| !text.is_empty()));
        output::line(if texts.is_empty() { "There is no loop to share out.".into() } else { texts.join("\n\n") })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn page(path: &Path, program: &Planned, source: usize, report: &Report) -> Result<()> {
    let translation = &program.readings[source].translation;
    let kernels = translation.regions.iter().flat_map(|region| &region.kernels);
    let generated = Vec::from_iter(kernels.map(|kernel| kernel.function.text())).join("\n");
    output::file(path, report.html(&String::from_utf8_lossy(&translation.source), &generated).as_bytes())
}

fn pages(index: &Path, program: &Planned, all: &report::Program) -> Result<()> {
    let folder = index.with_extension("files");
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let name = |source: usize| format!("{}.html", source + 1);
    all.files
        .iter()
        .enumerate()
        .try_for_each(|(source, report)| page(&folder.join(name(source)), program, source, report))?;
    let escape = |&byte: &u8| {
        if byte.is_ascii_alphanumeric() || byte == b'.' { char::from(byte).into() } else { format!("%{byte:02X}") }
    };
    let address = String::from_iter(folder.file_name().unwrap_or_default().as_encoded_bytes().iter().map(escape));
    output::file(index, all.html(|source| format!("{address}/{}", name(source))).as_bytes())
}
