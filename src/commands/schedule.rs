//! `stayput schedule`: schedules the task graph in a file, or that of a region of a source file.

mod source;

use crate::program::SourceArgs;
use crate::{output, sizes};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use source::{Model, SourceOptions};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tasks::read::{Format, MAX_BYTES, Rates, TaskFile};
use tasks::write::Report;
use tasks::{Graph, Machine, Method, Options, Unit};

/// `--effort` counts in these.
const MILLION: u64 = 1_000_000;

/// Schedule a task graph within limits on processors and memory
#[derive(clap::Args)]
#[command(
    mut_arg("file", |file| file.help("A graph in DOT, STG or WfCommons JSON, or a C or Fortran file with a region")),
    mut_arg("remarks", |remarks| remarks.hide(true)),
    after_help = "Examples:\n  stayput schedule harris.dot --processors 3 --svg harris.svg\n  \
                  stayput schedule examples/harris.c --processors 3 --param n=1024 --param m=1024"
)]
pub struct Args {
    #[command(flatten)]
    input: SourceArgs,
    /// How many identical processors there are
    #[arg(long, short, value_name = "P", value_parser = clap::value_parser!(u16).range(1..=tasks::MAX_PROCESSORS as i64))]
    processors: u16,
    /// The data that one processor may hold, such as 800, 64K or 4G
    #[arg(long, value_name = "BYTES", value_parser = sizes::bytes)]
    memory: Option<u64>,
    /// `best` searches; the others are the published heuristics
    #[arg(long, default_value = Method::default().name(), ignore_case = true, value_parser = method())]
    method: Method,
    /// How far `best` searches, in millions of steps
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_EFFORT / MILLION)]
    effort: u64,
    /// Seeds the search
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Operations per second, for DOT with `size` [default: 1e9]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    speed: Option<f64>,
    /// Bytes per second, for DOT with `size` and for WfCommons [default: 1e9]
    #[arg(long, value_name = "RATE", value_parser = rate)]
    bandwidth: Option<f64>,
    /// Seconds per message, for the same formats [default: 0]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    latency: Option<f64>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    /// Also write the graph with Start and Processor on each task
    #[arg(long, value_name = "FILE")]
    dot: Option<PathBuf>,
    /// Also write a Gantt chart
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten, next_help_heading = "For a source file")]
    source: SourceOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let path = &args.input.file;
    for written in args.dot.iter().chain(&args.svg).filter(|_| args.input.is_source()) {
        output::refuse_overwriting(path, Some(written))?;
    }
    if !args.input.is_source() {
        let SourceOptions { sizes, profile_use, line } = &args.source;
        ensure!(
            sizes.is_empty() && profile_use.is_none() && line.is_none() && args.input.flags()?.is_empty(),
            "sizes, profiles, lines and the compiler's flags are for a C or Fortran file, and {} is none",
            path.display()
        );
        let file = read(path, &args.rates())?;
        return args.schedule(&file.graph, file.unit, args.notes(&file), None);
    }
    ensure!(
        args.speed.or(args.bandwidth).or(args.latency).is_none(),
        "--speed, --bandwidth and --latency are for graph files: times from source are the cost model's cycles"
    );
    match source::read(&args.input, &args.source)? {
        Ok(model) => args.schedule(&model.graph, Unit::default(), model.notes.clone(), Some(&model)),
        Err(code) => Ok(code),
    }
}

impl Args {
    fn schedule(&self, graph: &Graph, unit: Unit, mut notes: Vec<String>, model: Option<&Model>) -> Result<ExitCode> {
        let machine = Machine { processors: self.processors.into(), memory: self.memory };
        let options = Options { method: self.method, effort: self.effort.saturating_mul(MILLION), seed: self.seed };
        let outcome = output::with_progress("scheduling", || tasks::schedule(graph, &machine, &options))?;
        let report = Report { graph, unit, machine, method: self.method, outcome: &outcome };
        let (used, wanted) = (outcome.schedule.processors_used(), machine.processors);
        if used > wanted {
            let note = format!("dsc has no processor bound and uses {used} processors, not {wanted}");
            notes.push(note + "; bdsc keeps the bound");
        }
        notes.iter().for_each(|note| output::diagnostic(format_args!("stayput: note: {note}")));
        if let Some(path) = &self.dot {
            output::file(path, (report.dot() + "\n").as_bytes())?;
        }
        if let Some(path) = &self.svg {
            output::file(path, (report.svg() + "\n").as_bytes())?;
        }
        output::line(match model {
            _ if self.json => report.json_with(model)?,
            Some(model) => format!("{}\n\n{}", model.text(), report.text()),
            None => report.text(),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn rates(&self) -> Rates {
        let usual = Rates::default();
        Rates {
            speed: self.speed.unwrap_or(usual.speed),
            bandwidth: self.bandwidth.unwrap_or(usual.bandwidth),
            latency: self.latency.unwrap_or(usual.latency),
        }
    }

    /// What was assumed, and which options had no effect.
    fn notes(&self, file: &TaskFile) -> Vec<String> {
        let mut notes = Vec::new();
        let counts_bytes = matches!(file.format, Format::SizeDot | Format::WfCommons);
        let rates = self.rates();
        for (option, given, value, applies) in [
            ("--speed", self.speed, rates.speed, file.format == Format::SizeDot),
            ("--bandwidth", self.bandwidth, rates.bandwidth, counts_bytes),
            ("--latency", self.latency, rates.latency, counts_bytes),
        ] {
            match (given, applies) {
                (None, true) if value > 0.0 => notes.push(format!("assuming {option} {value:e}")),
                (Some(_), false) => notes.push(format!("{option} has no effect: the file gives these times itself")),
                _ => {}
            }
        }
        if self.memory.is_some() && file.graph.footprint(file.graph.tasks()) == 0 {
            notes.push("--memory has no effect: no task has any data (in DOT, give tasks Memory or Data)".into());
        }
        if file.unit.rounded {
            notes.push(format!("times are rounded up to multiples of {}", file.unit.show(1)));
        }
        notes
    }
}

fn read(path: &Path, rates: &Rates) -> Result<TaskFile> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= MAX_BYTES, "{name} is larger than {} MiB, which is the limit", MAX_BYTES >> 20);
    let text = dot::decode(bytes).with_context(|| format!("{name} is not UTF-8 text"))?;
    tasks::read::parse(&text, rates).map_err(|error| match error.line {
        Some(line) => anyhow!("{name}:{line}: {}", error.message),
        None => anyhow!("{name}: {}", error.message),
    })
}

fn method() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.map(Method::name)).try_map(|name| {
        Method::ALL.into_iter().find(|method| method.name().eq_ignore_ascii_case(&name)).ok_or("unknown")
    })
}

fn rate(text: &str) -> Result<f64> {
    match text.parse::<f64>() {
        Ok(rate) if rate > 0.0 && rate.is_finite() => Ok(rate),
        _ => bail!("expected a positive number, such as 1.25e8"),
    }
}

fn seconds(text: &str) -> Result<f64> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 && seconds.is_finite() => Ok(seconds),
        _ => bail!("expected a number of seconds, such as 5e-6"),
    }
}
