//! The task graph of a sequence in a source file, and the polynomials that its numbers come from.

use crate::profile::{self, Profile};
use crate::program::SourceArgs;
use crate::sizes;
use anyhow::{Result, bail, ensure};
use plan::{Figure, Sequence};
use region::{Kernel, Region};
use report::Size;
use serde::Serialize;
use std::process::ExitCode;

/// The operations of isl for finding and counting one graph.
const BUDGET: u64 = 100_000_000;

#[derive(Serialize)]
pub struct Model {
    /// Of the kernel.
    line: u32,
    /// The loops whose body the sequence is.
    loops: Vec<Loop>,
    sizes: Vec<Size>,
    tasks: Vec<Task>,
    edges: Vec<Edge>,
    #[serde(skip)]
    pub graph: tasks::Graph,
    #[serde(skip)]
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Loop {
    counter: String,
    line: u32,
}

#[derive(Serialize)]
struct Task {
    name: String,
    line: u32,
    cycles: Amount,
    data: Amount,
}

#[derive(Serialize)]
struct Edge {
    from: String,
    to: String,
    bytes: Amount,
}

#[derive(Serialize)]
struct Amount {
    formula: String,
    value: f64,
}

#[derive(clap::Args)]
pub(super) struct SourceOptions {
    #[command(flatten)]
    pub(super) sizes: sizes::Given,
    /// Take the sizes from this profile
    #[arg(long, value_name = "FILE", value_parser = Profile::argument)]
    pub(super) profile_use: Option<Profile>,
    /// Schedule the kernel, or the body of the loop, that starts at this line
    #[arg(long)]
    pub(super) line: Option<u32>,
}

impl From<Figure> for Amount {
    fn from(figure: Figure) -> Amount {
        Amount { formula: format!("{:#}", figure.formula), value: figure.value }
    }
}

/// The model, or the exit code of the compiler that has said what is wrong with the file.
pub fn read(source: &SourceArgs, options: &SourceOptions) -> Result<Result<Model, ExitCode>> {
    let unit = match source.regions()? {
        Ok(unit) => unit,
        Err(code) => return Ok(Err(code)),
    };
    let (file, mut kernels, mut causes) = (source.file.display(), Vec::new(), String::new());
    for region in &unit.regions {
        let (found, remarks) = region::kernels_with(region, crate::pipeline::modelling(false));
        kernels.extend(found.into_iter().filter(has_loop).map(|kernel| (region, kernel)));
        causes.extend(remarks.iter().map(|remark| format!("\n  line {}: {}", remark.span.line, remark.message)));
    }
    ensure!(!kernels.is_empty(), "{file} has no marked loop that can be modelled{causes}");
    if let Some(profile) = &options.profile_use {
        let checksum = profile::checksum(&source.read()?);
        kernels.iter_mut().for_each(|(_, kernel)| profile.apply(&checksum, kernel));
        profile.confirm(&source.file, &checksum, kernels.iter().map(|(_, kernel)| kernel))?;
    }
    let names = kernels.iter().flat_map(|(region, kernel)| sizes::names(region, kernel)).collect();
    let given = options.sizes.among(&names)?;
    let starts = kernels.iter().map(|(_, kernel)| kernel.span.line.to_string()).collect::<Vec<_>>().join(", ");
    for (region, kernel) in &kernels {
        let Some(mut model) = isl::with_budget(BUDGET, || model(region, kernel, &given, options.line))? else {
            continue;
        };
        if options.line.is_none() && kernels.len() > 1 {
            model.notes.push(format!("this is the first of the kernels at lines {starts}; --line picks another"));
        }
        return Ok(Ok(model));
    }
    bail!("{file} has no modelled loop that starts at that line; its kernels start at line {starts}")
}

fn has_loop(kernel: &Kernel) -> bool {
    kernel.statements.iter().any(|statement| !statement.loops.is_empty())
}

/// The outermost sequence that has several tasks.
fn first_fork(sequence: Sequence) -> isl::Result<Sequence> {
    let mut bodies = (0..sequence.tasks.len()).filter_map(|task| sequence.inside(task).transpose());
    match (bodies.next().transpose()?, bodies.next()) {
        (Some(only), None) => first_fork(only).map(|inner| if inner.tasks.len() > 1 { inner } else { sequence }),
        _ => Ok(sequence),
    }
}

/// The body of the outermost loop that starts at `line`.
fn body_at<'k>(sequence: &Sequence<'k>, line: u32) -> isl::Result<Option<Sequence<'k>>> {
    for task in 0..sequence.tasks.len() {
        let Some(body) = sequence.inside(task)? else { continue };
        let found = if sequence.line(task) == line { Some(body) } else { body_at(&body, line)? };
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn model(region: &Region, kernel: &Kernel, given: &sizes::Values, line: Option<u32>) -> Result<Option<Model>> {
    let (named, values) = sizes::complete(region, kernel, given);
    let outermost = Sequence::outermost(kernel, &values)?;
    let sequence = match line.filter(|&line| line != kernel.span.line) {
        Some(line) => body_at(&outermost, line)?,
        None => Some(first_fork(outermost)?),
    };
    let Some(sequence) = sequence else { return Ok(None) };
    let (names, messages) = (sequence.names(), sequence.messages()?);
    let mut builder = sequence.graph(&messages)?;
    sequence.add_data(&mut builder)?;
    let task = |(k, name): (usize, &String)| {
        let (cycles, data) = (sequence.cycles(k)?.into(), sequence.data(k)?.into());
        anyhow::Ok(Task { name: name.clone(), line: sequence.line(k), cycles, data })
    };
    let edge = |plan::Message { from, to, bytes }| Edge {
        from: names[from].clone(),
        to: names[to].clone(),
        bytes: bytes.into(),
    };
    let assumed = Vec::from_iter(named.iter().filter(|size| size.assumed).map(Size::to_string)).join(", ");
    let note = (!assumed.is_empty()).then(|| format!("{assumed}; --param or --profile-use gives real sizes"));
    Ok(Some(Model {
        line: kernel.span.line,
        loops: sequence
            .around
            .iter()
            .map(|level| Loop { counter: level.counter.clone(), line: level.span.line })
            .collect(),
        sizes: named,
        tasks: names.iter().enumerate().map(task).collect::<Result<_>>()?,
        edges: messages.into_iter().map(edge).collect(),
        graph: builder.build()?,
        notes: note.into_iter().collect(),
    }))
}

impl Model {
    /// The tasks and edges as two tables.
    pub fn text(&self) -> String {
        let what = match self.loops.last() {
            Some(Loop { counter, line }) => format!("One iteration of the loop `{counter}` at line {line}"),
            None => format!("The kernel at line {}", self.line),
        };
        let sizes: String = self.sizes.iter().map(|size| format!(", {size}")).collect();
        let cell = |amount: &Amount| amount.formula.replace("**", "^");
        let tasks = self.tasks.iter().map(|task| vec![task.name.clone(), cell(&task.cycles), cell(&task.data)]);
        let edges = self.edges.iter().map(|edge| vec![format!("{} -> {}", edge.from, edge.to), cell(&edge.bytes)]);
        let mut parts = vec![format!("{what}{sizes}"), table(&["task", "cycles", "bytes of data"], tasks)];
        parts.extend((!self.edges.is_empty()).then(|| table(&["edge", "bytes"], edges)));
        parts.join("\n\n")
    }
}

fn table(head: &[&str], body: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = [head.iter().map(|&title| title.into()).collect()].into_iter().chain(body).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().enumerate().map(|(k, cell)| format!("  {cell:0$}", width(k))).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
