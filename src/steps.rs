//! A plan in the user's own names.

use plan::{Distribution, Phase, Schedule, ScheduleDim, Sharing, Strip, Transfer, Way};
use region::{Kernel, Loop, VarId};
use report::{Step, Verdict};
use std::collections::{BTreeMap, BTreeSet};

/// Its value on each statement, once for each different spelling.
fn along(kernel: &Kernel, dim: &ScheduleDim, statements: &[usize]) -> String {
    let mut spellings: Vec<String> = Vec::new();
    for text in statements.iter().map(|&s| dim.of(s).text(kernel, s)) {
        if !spellings.contains(&text) {
            spellings.push(text);
        }
    }
    spellings.join(" | ")
}

fn listed(kernel: &Kernel, variables: impl IntoIterator<Item = VarId>) -> String {
    let all =
        BTreeSet::from_iter(variables.into_iter().map(|variable| format!("`{}`", kernel.variables[variable.0].name)));
    Vec::from_iter(all).join(", ")
}

fn names(kernel: &Kernel, transfers: &[Transfer]) -> String {
    listed(kernel, transfers.iter().map(|transfer| transfer.variable))
}

pub fn steps(kernel: &Kernel, schedule: &Schedule) -> Vec<Step> {
    let statements = schedule.statements();
    let inside = || Vec::from_iter(schedule.children().into_iter().flat_map(|child| steps(kernel, child)));
    let what = match schedule {
        Schedule::Sequence(_) => {
            let mut all = inside();
            all.dedup_by(|a, b| a.what == b.what && a.inside.is_empty() && b.inside.is_empty());
            return all;
        }
        Schedule::Statement(s) => format!("line {}", kernel.statements[*s].span.line),
        Schedule::Sum(s) => format!("line {}, its terms added in order, by digests", kernel.statements[*s].span.line),
        Schedule::Tasks(tasks) => {
            let task = |(k, task): (usize, &plan::Task)| {
                let after: String = task.after.iter().map(|earlier| format!(", after {}", earlier + 1)).collect();
                Step { what: format!("task {}{after}", k + 1), inside: steps(kernel, &task.body) }
            };
            return vec![Step { what: "side by side".into(), inside: tasks.iter().enumerate().map(task).collect() }];
        }
        Schedule::Loop { dim, vector, .. } => {
            format!("for each {}{}", along(kernel, dim, &statements), if *vector { ", in vectors" } else { "" })
        }
        Schedule::Tiles { strips, sharing, .. } => {
            let strip = |strip: &Strip| format!("{} along {}", strip.size, along(kernel, &strip.dim, &statements));
            let how = match sharing {
                Sharing::Serial => "tiles in turn",
                Sharing::Parallel => "tiles shared among threads",
                Sharing::Pipeline => "tiles in a pipeline of threads",
                Sharing::InTurn => "tiles shared among threads, which add in turn",
                Sharing::TimeTiles => "time tiles",
            };
            format!("{how}, of up to {}", strips.iter().map(strip).collect::<Vec<_>>().join(" and "))
        }
        Schedule::Scratch { .. } => {
            let (mut kept, mut body) = (Vec::new(), schedule);
            while let Schedule::Scratch { variable, body: inner } = body {
                kept.push(*variable);
                body = inner;
            }
            return vec![Step { what: format!("with its own {}", listed(kernel, kept)), inside: steps(kernel, body) }];
        }
        Schedule::Choice { then, otherwise, .. } => {
            let side = |what: &str, schedule: &Schedule| Step { what: what.into(), inside: steps(kernel, schedule) };
            return vec![side("away from the diagonal", then), side("near the diagonal", otherwise)];
        }
        Schedule::Product(product) => {
            let statement = &kernel.statements[product.statement];
            let [row, column, summed] =
                [product.row, product.column, product.summed].map(|d| &statement.loops[d].counter);
            format!("line {}, in register tiles of {row} and {column}, summed along {summed}", statement.span.line)
        }
        Schedule::Phase(phase) => return vec![Step { what: phase_heading(kernel, phase), inside: inside() }],
    };
    vec![Step { what, inside: inside() }]
}

fn phase_heading(kernel: &Kernel, phase: &Phase) -> String {
    let mut what = match &phase.pipeline {
        None if phase.chain.is_some() => "all ranks together, each with its own terms".to_owned(),
        None if phase.is_distributed => "all ranks at once".to_owned(),
        None => "the rank that owns it".to_owned(),
        Some(pipeline) if !pipeline.overlaps => {
            format!("ranks in turn, passing on {}", names(kernel, &pipeline.transfers))
        }
        Some(pipeline) => {
            let grain = along(kernel, &pipeline.grain, &phase.body.statements());
            format!("a pipeline of ranks in strips of {grain}, passing on {}", names(kernel, &pipeline.transfers))
        }
    };
    if phase.computes != phase.owns {
        what += ", with halos recomputed";
    }
    if !phase.transfers.is_empty() {
        what += &format!("; then they exchange {}", names(kernel, &phase.transfers));
    }
    what
}

pub fn cells(kernel: &Kernel, distribution: &Distribution) -> Vec<String> {
    let mut lines: BTreeMap<String, BTreeSet<u32>> = BTreeMap::new();
    for (s, statement) in kernel.statements.iter().enumerate() {
        let coordinates: Vec<String> = distribution.grid.iter().map(|dim| dim.of(s).text(kernel, s)).collect();
        lines.entry(coordinates.join(", ")).or_default().insert(statement.span.line);
    }
    let cell = |(cell, lines): (String, BTreeSet<u32>)| {
        format!("line {}: ({cell})", Vec::from_iter(lines.iter().map(u32::to_string)).join(", "))
    };
    lines.into_iter().map(cell).collect()
}

pub fn irregular(kernel: &Kernel, distribution: &Distribution) -> Vec<String> {
    let sentence = |inspected: bool, rest: &str| {
        let arrays = distribution.irregular.0.iter().filter(|(_, way)| matches!(way, Way::Inspected(_)) == inspected);
        let names = listed(kernel, arrays.map(|(variable, _)| *variable));
        (!names.is_empty()).then(|| format!("{names}: {rest}"))
    };
    let sentences = [
        sentence(true, "a run sends only the rows that it finds to be read, where these figures count all"),
        sentence(false, "global, so that gets, puts and copies are not in these figures"),
    ];
    sentences.into_iter().flatten().collect()
}

/// The uses of each loop, by its place in the source.
struct Uses<'k>(&'k Kernel, BTreeMap<(usize, String), Verdict>);

impl Uses<'_> {
    fn of(&mut self, level: &Loop) -> &mut Vec<String> {
        let verdict = || Verdict { line: level.span.line, counter: level.counter.clone(), uses: Vec::new() };
        &mut self.1.entry((level.span.start, level.counter.clone())).or_insert_with(verdict).uses
    }

    fn add(&mut self, statement: usize, dimension: Option<usize>, what: &str) {
        let Some(level) = dimension.map(|d| &self.0.statements[statement].loops[d]) else { return };
        if !self.of(level).iter().any(|known| known == what) {
            self.of(level).push(what.into());
        }
    }

    fn add_along(&mut self, dim: &ScheduleDim, statements: &[usize], what: &str) {
        statements.iter().for_each(|&s| self.add(s, dim.of(s).innermost_counter(), what));
    }

    fn walk(&mut self, schedule: &Schedule) {
        let statements = schedule.statements();
        match schedule {
            Schedule::Loop { dim, vector: true, .. } => self.add_along(dim, &statements, "in vectors"),
            Schedule::Tiles { strips, sharing, .. } => {
                let what = match sharing {
                    Sharing::Parallel | Sharing::InTurn => "shared among threads",
                    Sharing::Pipeline => "pipelined among threads",
                    Sharing::Serial | Sharing::TimeTiles => "tiled",
                };
                strips.iter().for_each(|strip| self.add_along(&strip.dim, &statements, what));
            }
            Schedule::Product(product) => {
                let dimensions = [product.row, product.column, product.summed];
                dimensions.into_iter().for_each(|d| self.add(product.statement, Some(d), "in register tiles"));
            }
            Schedule::Tasks(_) => {
                let outermost = |s: usize| (!self.0.statements[s].loops.is_empty()).then_some(0);
                let loops: Vec<_> = statements.iter().map(|&s| (s, outermost(s))).collect();
                loops.into_iter().for_each(|(s, d)| self.add(s, d, "a task"));
            }
            _ => {}
        }
        schedule.children().into_iter().for_each(|child| self.walk(child));
    }
}

pub fn verdicts(kernel: &Kernel, plan: &plan::Plan) -> Vec<Verdict> {
    let mut uses = Uses(kernel, BTreeMap::new());
    kernel.statements.iter().flat_map(|statement| &statement.loops).for_each(|level| _ = uses.of(level));
    uses.walk(&plan.local);
    for dim in plan.distribution.iter().flat_map(|distribution| &distribution.grid) {
        uses.add_along(dim, &plan.local.statements(), "spread over ranks");
    }
    uses.1.into_values().collect()
}
