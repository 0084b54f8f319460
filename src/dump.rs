//! `--dump-after`: prints the program after some passes, and why they declined.

use crate::{output, steps};
use plan::{Distribution, Plan, Schedule, Transfer};
use region::{Dump, Kernel};
use report::Step;

/// The sets of elements that ranks send. They are apart from the rest of the plan because they are long.
const MESSAGES: &str = "messages";

fn all() -> impl Iterator<Item = &'static str> {
    region::PASSES.into_iter().chain(plan::rewrites()).chain([plan::THREADS, plan::RANKS, MESSAGES])
}

/// The passes that one use of the flag names.
#[derive(Clone, Debug)]
pub struct Passes(Vec<&'static str>);

impl Passes {
    /// From `all`, or from names with commas between them.
    pub fn parse(list: &str) -> Result<Passes, String> {
        let find = |name: &str| {
            let unknown = || format!("there is no pass `{name}`, only all, {}", Vec::from_iter(all()).join(", "));
            all().find(|pass| *pass == name).ok_or_else(unknown)
        };
        Ok(Passes(if list == "all" { all().collect() } else { list.split(',').map(find).collect::<Result<_, _>>()? }))
    }
}

pub fn of(passes: &[Passes]) -> Dump {
    Dump::of(passes.iter().flat_map(|some| some.0.clone()).collect())
}

/// To standard error, unless nothing was recorded.
pub fn print(file: &str, dump: &Dump) {
    let text = dump.to_string();
    if !text.is_empty() {
        output::diagnostic(format_args!("==== {file}\n{}", text.trim_end()));
    }
}

/// Records the parts of a finished plan.
pub fn plan(dump: &Dump, kernel: &Kernel, plan: &Plan) {
    dump.after(plan::THREADS, kernel.span, || outline(&steps::steps(kernel, &plan.local), 1));
    if plan.distribution.is_none() {
        return;
    }
    let each = |text: fn(&Kernel, &Distribution) -> String| {
        Vec::from_iter(plan.distributions().map(|one| text(kernel, one)))
            .join("  or, where that is predicted to be faster:\n")
    };
    dump.after(plan::RANKS, kernel.span, || each(on_ranks));
    dump.after(MESSAGES, kernel.span, || each(messages));
}

fn outline(steps: &[Step], depth: usize) -> String {
    steps
        .iter()
        .map(|step| format!("{}{}\n{}", "  ".repeat(depth), step.what, outline(&step.inside, depth + 1)))
        .collect()
}

fn on_ranks(kernel: &Kernel, distribution: &Distribution) -> String {
    let grid = steps::cells(kernel, distribution).into_iter().map(|line| format!("  virtual processor of {line}\n"));
    let cyclic = distribution
        .cyclic
        .then(|| format!("  block-cyclic{}\n", if distribution.relays { ", with broadcasts" } else { "" }));
    let ways = distribution.irregular.0.iter();
    let ways = ways.map(|(array, way)| format!("  `{}` is {way:?}\n", kernel.variables[array.0].name));
    grid.chain(cyclic).chain(ways).chain([outline(&steps::steps(kernel, &distribution.schedule), 1)]).collect()
}

fn messages(kernel: &Kernel, distribution: &Distribution) -> String {
    let mut all = Vec::from_iter(distribution.entry.iter().map(|delivery| ("on entry", &delivery.transfer)));
    add_phases(&distribution.schedule, &mut all);
    all.extend(distribution.exit.iter().map(|transfer| ("on exit", transfer)));
    let line = |(when, Transfer { variable, elements }): (&str, &Transfer)| {
        format!("  {when}, `{}`: {elements}\n", kernel.variables[variable.0].name)
    };
    all.into_iter().map(line).collect()
}

fn add_phases<'p>(schedule: &'p Schedule, all: &mut Vec<(&str, &'p Transfer)>) {
    if let Schedule::Phase(phase) = schedule {
        let within = phase.pipeline.iter().flat_map(|pipeline| &pipeline.transfers);
        all.extend(phase.gets.iter().map(|transfer| ("got before a phase", transfer)));
        all.extend(within.map(|transfer| ("after a strip", transfer)));
        all.extend(phase.transfers.iter().map(|transfer| ("after a phase", transfer)));
        all.extend(phase.puts.iter().map(|transfer| ("put after a phase", transfer)));
    }
    schedule.children().into_iter().for_each(|child| add_phases(child, all));
}
