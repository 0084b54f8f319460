//! A schedule as text and as JSON.

use crate::graph::{Graph, TaskId, Time};
use crate::{Machine, Method, Outcome, Unit};
use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

/// An outcome with all that it takes to show it.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    pub graph: &'a Graph,
    pub unit: Unit,
    pub machine: Machine,
    pub method: Method,
    pub outcome: &'a Outcome,
}

impl Report<'_> {
    /// DSC may use more processors than the machine has.
    fn processors(&self) -> usize {
        self.machine.processors.max(self.outcome.schedule.processors_used())
    }

    pub(super) fn headline(&self) -> String {
        let makespan = self.unit.show(self.outcome.makespan());
        let bound = self.unit.show(self.outcome.lower_bound);
        let gap = match self.outcome.gap() {
            _ if self.outcome.is_optimal() => "0% (optimal)".into(),
            ..0.0001 => "under 0.01%".into(),
            gap => format!("{:.2}%", 100.0 * gap),
        };
        format!("makespan {makespan}, lower bound {bound}, gap {gap}")
    }

    /// A summary, and each processor's tasks in order.
    pub fn text(&self) -> String {
        let Self { graph, unit, outcome, .. } = *self;
        let speedup = graph.work().max(1) as f64 / outcome.makespan().max(1) as f64;
        let mut lines = vec![
            self.headline(),
            format!(
                "{} and {} on {}, method {}",
                counted(graph.len(), "task"),
                counted(graph.edge_count(), "edge"),
                counted(self.processors(), "processor"),
                self.method.name()
            ),
            format!("work {}, speedup {speedup:.2}", unit.show(graph.work())),
        ];
        let instants = outcome.schedule.slots.iter().flat_map(|slot| [slot.start, slot.finish]);
        let width = instants.map(|instant| unit.number(instant).len()).fold("finish".len(), usize::max);
        for (processor, cluster) in outcome.schedule.clusters(graph).iter().enumerate() {
            let busy = unit.show(cluster.iter().map(|&task| graph.time(task)).sum());
            let bytes = graph.footprint(cluster.iter().copied());
            let held = if bytes > 0 { format!(", holds {bytes} bytes") } else { String::new() };
            lines.push(format!("\nprocessor {processor}: busy for {busy}{held}"));
            lines.push(format!("  {:>width$}  {:>width$}  task", "start", "finish"));
            lines.extend(cluster.iter().map(|&task| {
                let slot = outcome.schedule.slots[task];
                let (start, finish) = (unit.number(slot.start), unit.number(slot.finish));
                format!("  {start:>width$}  {finish:>width$}  {}", printable(graph.name(task)))
            }));
        }
        lines.join("\n")
    }

    /// The graph with `Weight`, `Start` and `Processor`. It reads back as the same graph if task names are distinct.
    pub fn dot(&self) -> String {
        let Self { graph, unit, outcome, .. } = *self;
        let name = |task| dot::quote(graph.name(task));
        let mut lines = vec!["digraph schedule {".to_owned(), format!("\tlabel={};", dot::quoted(&self.headline()))];
        for (task, slot) in outcome.schedule.slots.iter().enumerate() {
            let (weight, start) = (unit.number(graph.time(task)), unit.number(slot.start));
            let pieces: Vec<_> =
                graph.data(task).iter().map(|&data| format!("d{}={}", data.0, graph.size(data))).collect();
            let data = if pieces.is_empty() { String::new() } else { format!(", Data=\"{}\"", pieces.join(" ")) };
            lines.push(format!(
                "\t{} [Weight={weight}, Start={start}, Processor={}{data}];",
                name(task),
                slot.processor
            ));
        }
        for (from, link) in graph.edges() {
            lines.push(format!("\t{} -> {} [Weight={}];", name(from), name(link.task), unit.number(link.delay)));
        }
        lines.join("\n") + "\n}"
    }

    /// The summary, and every task by name in the graph's order. Times are exact decimals.
    pub fn json(&self) -> serde_json::Result<String> {
        self.json_with(None::<()>)
    }

    /// The same, with the field `source` for what the graph was made from.
    pub fn json_with(&self, source: Option<impl Serialize>) -> serde_json::Result<String> {
        let Self { graph, unit, outcome, .. } = *self;
        let clusters = outcome.schedule.clusters(graph);
        serde_json::to_string_pretty(&Json {
            makespan: Number(unit, outcome.makespan()),
            lower_bound: Number(unit, outcome.lower_bound),
            gap: outcome.gap(),
            optimal: outcome.is_optimal(),
            method: self.method.name(),
            processors: self.processors(),
            work: Number(unit, graph.work()),
            unit: unit.seconds.then_some("s"),
            bytes_held: clusters.into_iter().map(|cluster| graph.footprint(cluster)).collect(),
            tasks: self,
            source,
        })
    }
}

#[derive(serde::Serialize)]
struct Json<'a, S> {
    makespan: Number,
    lower_bound: Number,
    gap: f64,
    optimal: bool,
    method: &'static str,
    processors: usize,
    work: Number,
    unit: Option<&'static str>,
    bytes_held: Vec<u128>,
    #[serde(serialize_with = "tasks_by_name")]
    tasks: &'a Report<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<S>,
}

#[derive(serde::Serialize)]
struct JsonSlot {
    processor: usize,
    start: Number,
    finish: Number,
}

fn tasks_by_name<S: Serializer>(report: &Report, serializer: S) -> Result<S::Ok, S::Error> {
    let entry = |task: TaskId| {
        let slot = report.outcome.schedule.slots[task];
        let (start, finish) = (Number(report.unit, slot.start), Number(report.unit, slot.finish));
        (report.graph.name(task), JsonSlot { processor: slot.processor, start, finish })
    };
    serializer.collect_map(report.graph.tasks().map(entry))
}

struct Number(Unit, Time);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(self.0.number(self.1)).map_err(S::Error::custom)?.serialize(serializer)
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A name without the characters that a terminal obeys or that XML forbids.
pub(super) fn printable(name: &str) -> String {
    name.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
