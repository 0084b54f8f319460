//! `stayput retime`: retimes a delay graph, read from DOT or taken from a region of a C file.

mod input;
mod report;
mod source;

use crate::output;
use anyhow::{Context, Result, anyhow, bail};
use clap::ValueEnum;
use input::Input;
use retime::paper::{DEFAULT_BUDGET, Heuristic};
use retime::text;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Shift the statements of a delay graph so that less crosses between tiles
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput retime filter.dot --dot retimed.dot --svg delays.svg")]
pub struct Args {
    /// A DOT file with edges such as `u -> v [delay="1,-2"]`, or a C or Fortran file with a marked region
    graph: PathBuf,
    /// What the exact method minimises
    #[arg(long, value_enum, default_value_t = Objective::Spread)]
    objective: Objective,
    /// How to find the retiming
    #[arg(long, value_enum, default_value_t = Method::Exact)]
    method: Method,
    /// How many edges a published heuristic may look at
    #[arg(long, value_name = "EDGES", default_value_t = DEFAULT_BUDGET)]
    budget: u64,
    /// Write the retimed graph as DOT
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Draw the delays and their cone, before and after
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// In a source file, take the loops around this line instead of the first
    #[arg(long)]
    line: Option<u32>,
    /// Preprocessor flags for a source file, such as -I and -D
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Objective {
    /// The angle between the outermost delays, and then the cost
    Spread,
    /// The communication per tile, in any cone
    Cost,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Minimum-cost flow for the faces, and a search for whole vectors
    Exact,
    /// The extreme-vector heuristic of Sheliga, Passos and Sha
    ExtremeVector,
    /// Their loop heuristic
    Loop,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let method = method(&args)?;
    refuse_overwriting(&args)?;
    let path = args.graph.display();
    let language = crate::cc::command_line::Input { path: args.graph.clone(), language: None }.language();
    let input = if language.is_some() {
        source::read(&args.graph, &args.flags, args.line)?
    } else if args.line.is_some() || !args.flags.is_empty() {
        bail!("--line and preprocessor flags are for a C or Fortran file, and {path} does not end in .c or .f90");
    } else {
        read_dot(&args.graph)?
    };
    input.notes.iter().for_each(|note| output::diagnostic(format_args!("{path}: note: {note}")));
    let answer =
        output::with_progress("retiming", || retime::solve(&input.graph, method)).map_err(|error| {
            match &input.dot {
                Some(dot) => anyhow!("{path}:{}", text::locate(dot, &error)),
                None => anyhow!("{path}: {error}"),
            }
        })?;
    let retimed = input.graph.retimed(&answer.retiming)?;
    if let Some(out) = &args.dot {
        write(out, &text::write(&retimed, &answer.retiming, input.dot.as_ref()))?;
    }
    if let Some(out) = &args.svg {
        write(out, &retime::svg::draw(&input.graph, &retimed, &answer))?;
    }
    let report = report::Report { input: &input, retimed: &retimed, answer: &answer, method };
    output::line(if args.json { report.json()? } else { report.table() })?;
    Ok(ExitCode::SUCCESS)
}

fn method(args: &Args) -> Result<retime::Method> {
    let paper = |heuristic| retime::Method::Paper { heuristic, budget: args.budget };
    Ok(match (args.method, args.objective) {
        (Method::Exact, _) if args.budget != DEFAULT_BUDGET => bail!("--budget is for --method extreme-vector or loop"),
        (Method::Exact, Objective::Spread) => retime::Method::Exact(retime::Objective::Spread),
        (Method::Exact, Objective::Cost) => retime::Method::Exact(retime::Objective::Cost),
        (_, Objective::Cost) => {
            bail!("the published heuristics only narrow the spread; --objective cost needs --method exact")
        }
        (Method::ExtremeVector, _) => paper(Heuristic::ExtremeVector),
        (Method::Loop, _) => paper(Heuristic::Loop),
    })
}

fn refuse_overwriting(args: &Args) -> Result<()> {
    match args.dot.iter().chain(&args.svg).find(|out| same_file::is_same_file(out, &args.graph).unwrap_or(false)) {
        Some(out) => bail!("{} is the input; name another file to write", out.display()),
        None => Ok(()),
    }
}

fn read_dot(path: &Path) -> Result<Input> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the parser to refuse it.
    File::open(path)
        .and_then(|file| file.take(dot::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let content = dot::decode(bytes).with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    let located = |error: dot::Error| anyhow!("{}:{error}", path.display());
    let dot = dot::parse(&content).map_err(located)?;
    let graph = text::from_dot(&dot).map_err(located)?;
    let no_delays = "no edge has a delay, such as [delay=\"1,-2\"], so every delay is zero";
    Ok(Input { graph, notes: text::lacks_delays(&dot).then(|| no_delays.into()).into_iter().collect(), dot: Some(dot) })
}

fn write(path: &Path, content: &str) -> Result<()> {
    fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}
