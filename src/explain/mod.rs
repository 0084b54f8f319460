//! Gathers the findings about a program into a report for each file.

mod dry_run;
mod hot;
mod layouts;
mod loops;
mod pictures;

pub use hot::advised;

use crate::launch::Entry;
use crate::link::Reading;
use crate::profile::Profile;
use crate::program::Planned;
use crate::translation::{TranslatedKernel, TranslatedRegion, Translation};
use crate::{delays, sizes, steps};
use anyhow::Result;
use bound::KernelBounds;
use dry_run::DryRun;
use loops::measurements;
use plan::cost::Sizes;
use plan::{Plan, Schedule};
use region::{Home, Kernel, Region};
use report::{Memory, Ranks, Report, Scale, Size};
use std::collections::BTreeSet;
use std::path::Path;

/// The operations of isl for one estimate of traffic, or for one picture.
const BUDGET: u64 = 40_000_000;
/// For each piece of the search for a bound: a third of what `stayput bound` takes, as this is the slowest step here.
const BOUND_BUDGET: u64 = 1_000_000;
/// The numbers of ranks that the page compares.
const SCALES: [u32; 6] = [2, 4, 8, 16, 32, 64];

pub struct Question<'a> {
    pub sizes: &'a sizes::Given,
    pub ranks: Option<u32>,
    pub cache_bytes: u64,
    /// A run of the program. It gives sizes, and changes no plan.
    pub run: Option<&'a Profile>,
    /// Whether to find what only the page shows.
    pub pictures: bool,
}

pub fn reports(program: &Planned, question: &Question) -> Result<Vec<Report>> {
    let mut names = BTreeSet::new();
    for (source, translated) in program.readings.iter().flat_map(|reading| regions(&reading.translation)) {
        names.extend(translated.kernels.iter().flat_map(|each| sizes::names(source, &each.kernel)));
    }
    let given = question.sizes.among(&names)?;
    let one = |(number, reading): (usize, &Reading)| {
        let translation = &reading.translation;
        // Of several files, some may have no kernel that ran.
        let is_own = |entry: &Entry| Path::new(&entry.file).file_name() == Path::new(&translation.path).file_name();
        let run = question.run.filter(|run| program.readings.len() == 1 || run.report.regions.iter().any(is_own));
        let mut found = report(translation, &Question { run, ..*question }, &given)?;
        if let Some((member, payload)) = program.member(number) {
            loops::add(&mut found, payload, member, &program.plan, run);
        }
        // What holds back unmarked loops is said of the whole program.
        let advice = if translation.unmarked {
            Vec::new()
        } else {
            without_resident_kernels(found.clone(), translation).advise()
        };
        let is_idle =
            |region: &report::Region| translation.unmarked && region.kernels.is_empty() && region.remarks.is_empty();
        found.regions.retain(|region| !is_idle(region));
        Ok(Report { advice, ..found })
    };
    program.readings.iter().enumerate().map(one).collect()
}

fn regions(translation: &Translation) -> impl Iterator<Item = (&Region, &TranslatedRegion)> {
    translation.unit.iter().flat_map(|unit| &unit.regions).zip(&translation.regions)
}

fn report(translation: &Translation, question: &Question, given: &sizes::Values) -> Result<Report> {
    let (pairs, checksum) = (regions(translation), &translation.checksum);
    let mut regions = Vec::new();
    for (source, translated) in pairs {
        let (mut kernels, mut remarks) = (Vec::new(), Vec::from_iter(translated.remarks.iter().map(remark)));
        for TranslatedKernel { kernel, plan, .. } in &translated.kernels {
            let (mut kernel, mut measured) = (kernel.clone(), None);
            if let Some(run) = question.run {
                run.apply(checksum, &mut kernel);
                run.confirm(translation.path.as_ref(), checksum, [&kernel])?;
                measured = run.entry(checksum, &kernel).map(|entry| measurements(&run.report, entry));
            }
            let (named, sizes) = sizes::complete(source, &kernel, given);
            let subject = Subject { kernel: &kernel, plan, sizes, question };
            let findings = subject.findings(source, named)?;
            if let Some(ranks) = &findings.ranks {
                remarks.extend(layouts::better(&kernel, plan, &subject.sizes, ranks)?);
            }
            kernels.push(report::Kernel { measured, ..findings });
        }
        regions.push(report::Region {
            function: source.function.clone(),
            line: source.span.line,
            last_line: *crate::remarks::lines(&translation.source, source.span).end(),
            has_shared_loops: false,
            kernels,
            remarks,
        });
    }
    let remarks = translation.remarks.iter().chain(&translation.asides).map(remark).collect();
    Ok(Report { version: report::VERSION, file: translation.path.clone(), remarks, regions, ..Report::default() })
}

/// A kernel that can give way to loops on ranks needs no change, and the traffic of a lone call says little about it.
fn without_resident_kernels(mut report: Report, translation: &Translation) -> Report {
    let on_ranks = |found: &&report::Loop| matches!(found.sharing, report::Sharing::Shared { on_ranks: true, .. });
    let resident = Vec::from_iter(report.loops.iter().filter(on_ranks).map(|found| found.line));
    let holds_one = |span| resident.iter().any(|line| crate::remarks::lines(&translation.source, span).contains(line));
    for (region, translated) in report.regions.iter_mut().zip(&translation.regions) {
        let kernels = region.kernels.iter_mut().zip(&translated.kernels);
        kernels.filter(|(_, each)| holds_one(each.kernel.span)).for_each(|(kernel, _)| kernel.ranks = None);
    }
    report
}

fn remark(found: &region::Remark) -> report::Remark {
    let labels = found.labels.iter().map(|label| format!("line {}: {}", label.span.line, label.text));
    let details = labels.chain(found.note.clone()).collect();
    report::Remark { line: found.span.line, message: found.message.clone(), details, help: found.help.clone() }
}

/// One kernel at given sizes.
struct Subject<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    sizes: Sizes,
    question: &'a Question<'a>,
}

impl Subject<'_> {
    fn findings(&self, source: &Region, named: Vec<Size>) -> Result<report::Kernel> {
        let Subject { kernel, plan, sizes, question } = self;
        // Rewriting hides the shape that bounds and delays are found from, and moves the same values.
        let as_written = region::kernels(source).0.into_iter().find(|other| other.span == kernel.span);
        let as_written = as_written.as_ref().unwrap_or(kernel);
        let bounds = self.bounds(as_written, sizes::values(&named));
        let ranks = self.ranks(bounds.as_ref())?;
        let forced = ranks.as_ref().and_then(|ranks| ranks.forced.as_ref());
        Ok(report::Kernel {
            line: kernel.span.line,
            sizes: named,
            tests: tests(kernel),
            loops: steps::verdicts(kernel, plan),
            threads: steps::steps(kernel, &plan.local),
            memory: self.memory(bounds.as_ref()),
            timeline: self.picture(|| pictures::timeline(kernel, plan, sizes, forced)),
            delays: question.pictures.then(|| isl::with_budget(BUDGET, || delays::picture(as_written))).flatten(),
            measured: None,
            ranks,
        })
    }

    /// One that costs more than the budget is left out.
    fn picture<T: Default>(&self, find: impl FnOnce() -> isl::Result<T>) -> T {
        self.question.pictures.then(|| isl::with_budget(BUDGET, find).ok()).flatten().unwrap_or_default()
    }

    fn bounds(&self, as_written: &Kernel, sizes: sizes::Values) -> Option<KernelBounds> {
        // A profile may hold `n / 2` and not `n`. A bound for a guess of `n` would then be about another run.
        let implied = bound::parameter_values(self.kernel, &sizes);
        if implied.iter().zip(&self.sizes.0).any(|(implied, used)| implied.is_some_and(|implied| implied != *used)) {
            return None;
        }
        let variables = plan::variables(self.kernel, &self.plan.local.statements());
        let word = variables.into_iter().map(|v| self.kernel.variables[v.0].ty.bytes()).min().unwrap_or(1);
        let fast_words = Some((self.question.cache_bytes / word as u64).max(1) as i64);
        let ranks = self.question.ranks.map(i64::from);
        bound::kernel(as_written, &bound::Options { sizes, fast_words, ranks, rank_words: None, budget: BOUND_BUDGET })
            .ok()
    }

    fn memory(&self, bounds: Option<&KernelBounds>) -> Memory {
        let cache_bytes = self.question.cache_bytes;
        let loaded = || plan::cost::loaded_bytes(self.kernel, &self.plan.local, &self.sizes, cache_bytes as f64);
        let predicted_bytes = isl::with_budget(BUDGET, loaded).ok();
        let bound = bounds.zip(predicted_bytes).and_then(|(all, predicted)| in_bytes(all, &all.loads, predicted));
        let operations = bounds.and_then(|all| all.operations.value);
        Memory {
            cache_bytes,
            predicted_bytes,
            operations,
            intensity: operations.zip(predicted_bytes.filter(|&bytes| bytes > 0.0)).map(|(work, bytes)| work / bytes),
            highest_intensity: operations.zip(bound.as_ref()).map(|(work, loads)| work / loads.bytes),
            machine_intensity: plan::cost::MACHINE_INTENSITY,
            bound,
        }
    }

    fn ranks(&self, bounds: Option<&KernelBounds>) -> Result<Option<Ranks>> {
        let Subject { kernel, plan, sizes, question } = self;
        let Some((distribution, count)) = plan.distribution.as_ref().zip(question.ranks) else { return Ok(None) };
        let dry_run = DryRun::build(kernel, plan, sizes)?;
        let [forced, chosen] = dry_run.traffic(count)?;
        // The bound is for ranks that all take part, and stands only beside a complete count.
        let bounds = bounds.filter(|_| distribution.irregular.0.is_empty());
        let full = |traffic: &report::Traffic, ranks: u32| traffic.boxes.len() == ranks as usize;
        let scale = |&ranks: &u32| {
            let [forced, _] = dry_run.traffic(ranks).ok()?;
            let bound = bounds.and_then(|all| Some(all.received_on(ranks.into())? * all.word_bytes as f64));
            Some(Scale { ranks, most_received: forced.filter(|forced| full(forced, ranks))?.most_received, bound })
        };
        let beside = bounds.zip(forced.as_ref().filter(|forced| full(forced, count)));
        Ok(Some(Ranks {
            count,
            cells: steps::cells(kernel, distribution),
            plan: steps::steps(kernel, &distribution.schedule),
            irregular: steps::irregular(kernel, distribution),
            recomputes: distribution
                .schedule
                .any(&|node| matches!(node, Schedule::Phase(phase) if phase.computes != phase.owns)),
            bound: beside.and_then(|(all, forced)| in_bytes(all, &all.received_balanced, forced.most_received as f64)),
            arrays: forced
                .iter()
                .flat_map(|traffic| self.picture(|| pictures::layouts(kernel, distribution, sizes, traffic)))
                .collect(),
            scaling: SCALES.iter().filter(|_| question.pictures).map_while(scale).collect(),
            forced,
            chosen,
        }))
    }
}

/// None for a bound of zero, which says nothing.
fn in_bytes(all: &KernelBounds, bound: &bound::Bound, predicted: f64) -> Option<report::Bound> {
    let bytes = bound.value.filter(|&words| words > 0.0)? * all.word_bytes as f64;
    let (leading, assumes) = (bound.text.leading.clone(), bound.assumes.clone());
    Some(report::Bound { bytes, ratio: predicted / bytes, complete: all.complete, leading, assumes })
}

fn tests(kernel: &Kernel) -> Vec<String> {
    let written = kernel.dataflow.flow.iter().map(|flow| &kernel.variables[flow.0.0]);
    let arrays = written.filter(|variable| variable.home == Home::Program && !variable.dimensions.is_empty());
    let names = Vec::from_iter(arrays.map(|array| format!("`{}`", array.name)).collect::<BTreeSet<_>>());
    let mut tests = Vec::from_iter((!names.is_empty()).then(|| format!("nothing else overlaps {}", names.join(", "))));
    if kernel.assumptions.plain_is_universe() != Ok(true) {
        tests.push("the sizes are such that no subscript leaves its row and no counter wraps".into());
    }
    tests.push("the work is enough to pay for threads".into());
    tests
}
