//! The Gantt chart: a row for each processor, a box for each task, and a line for each message.

use super::report::{Report, printable};
use crate::graph::{TaskId, Time};

const LEFT: f64 = 56.0;
const PLOT_WIDTH: f64 = 960.0;
const RIGHT: f64 = 44.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = 36.0;
const ROW: f64 = 36.0;
const BOX_HEIGHT: f64 = 24.0;
/// A generous width of one character of a label.
const CHARACTER: f64 = 7.0;
/// More lines than this would hide the tasks, so then none is drawn.
const MAX_MESSAGES: usize = 150;

const STYLE: &str = "text{font:11px sans-serif;fill:#1b2733;text-anchor:middle;pointer-events:none}\
    .heading{font-size:14px;text-anchor:start}.row{text-anchor:end}.grid{stroke:#e1e6eb}\
    .task{fill:#cfe3f5;stroke:#3973a8;stroke-width:.7}.message{stroke:#55616d;stroke-opacity:.45}\
    .bound{stroke:#c2410c;stroke-dasharray:4 3}";

impl Report<'_> {
    /// A Gantt chart as a standalone SVG image.
    pub fn svg(&self) -> String {
        chart(self)
    }
}

fn chart(report: &Report) -> String {
    let chart =
        Chart { report, rows: report.outcome.schedule.processors_used(), span: report.outcome.makespan().max(1) };
    let (width, height) = (LEFT + PLOT_WIDTH + RIGHT, chart.bottom() + BOTTOM);
    let headline = report.headline();
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">"#
        ),
        format!("<title>{headline}</title><style>{STYLE}</style>"),
        format!(r#"<rect width="{width}" height="{height}" fill="white"/>"#),
        format!(r#"<text class="heading" x="{LEFT}" y="24">{headline}</text>"#),
    ];
    parts.extend(chart.axes());
    parts.extend(chart.messages());
    parts.extend(report.graph.tasks().map(|task| chart.task(task)));
    parts.push(chart.upright("bound", report.outcome.lower_bound));
    parts.join("\n") + "\n</svg>"
}

struct Chart<'a> {
    report: &'a Report<'a>,
    rows: usize,
    span: Time,
}

/// The middle of a processor's row.
fn y(processor: usize) -> f64 {
    TOP + ROW * (processor as f64 + 0.5)
}

fn line(class: &str, (x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> String {
    format!(r#"<line class="{class}" x1="{x1:.2}" y1="{y1}" x2="{x2:.2}" y2="{y2}"/>"#)
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Chart<'_> {
    fn x(&self, time: Time) -> f64 {
        LEFT + PLOT_WIDTH * time as f64 / self.span as f64
    }

    fn bottom(&self) -> f64 {
        TOP + ROW * self.rows as f64
    }

    fn upright(&self, class: &str, time: Time) -> String {
        line(class, (self.x(time), TOP), (self.x(time), self.bottom() + 4.0))
    }

    /// At most ten steps of a round length, and the names of the rows.
    fn axes(&self) -> impl Iterator<Item = String> {
        let round = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * Time::pow(10, power)));
        let step = round.into_iter().find(|&step| self.span / step < 10).unwrap_or(self.span);
        let marks = (0..=self.span / step).map(move |mark| {
            let (x, y, label) = (self.x(mark * step), self.bottom() + 18.0, self.report.unit.show(mark * step));
            self.upright("grid", mark * step) + &format!(r#"<text x="{x:.2}" y="{y}">{label}</text>"#)
        });
        let name = |row| format!(r#"<text class="row" x="{}" y="{}">P{row}</text>"#, LEFT - 8.0, y(row) + 4.0);
        marks.chain((0..self.rows).map(name))
    }

    fn messages(&self) -> Vec<String> {
        let slots = &self.report.outcome.schedule.slots;
        let ends = self.report.graph.edges().map(|(from, link)| (slots[from], slots[link.task]));
        let lines: Vec<String> = ends
            .filter(|(from, to)| from.processor != to.processor)
            .take(MAX_MESSAGES + 1)
            .map(|(from, to)| {
                line("message", (self.x(from.finish), y(from.processor)), (self.x(to.start), y(to.processor)))
            })
            .collect();
        if lines.len() > MAX_MESSAGES { Vec::new() } else { lines }
    }

    /// A box with its full name and times as a tooltip, and as much of the name as fits inside.
    fn task(&self, task: TaskId) -> String {
        let Report { graph, unit, outcome, .. } = self.report;
        let (slot, name) = (outcome.schedule.slots[task], graph.name(task));
        let (left, top) = (self.x(slot.start), y(slot.processor) - BOX_HEIGHT / 2.0);
        let width = (self.x(slot.finish) - left).max(0.1);
        let tooltip = format!("{}: {} to {}", escaped(name), unit.show(slot.start), unit.show(slot.finish));
        let shape = format!(
            r#"<rect class="task" x="{left:.2}" y="{top}" width="{width:.2}" height="{BOX_HEIGHT}"><title>{tooltip}</title></rect>"#
        );
        let label = match (width / CHARACTER) as usize {
            room if name.chars().count() <= room => name.to_owned(),
            room @ 4.. => name.chars().take(room - 1).chain(['…']).collect(),
            _ => return shape,
        };
        format!(
            r#"{shape}<text x="{:.2}" y="{}">{}</text>"#,
            left + width / 2.0,
            y(slot.processor) + 4.0,
            escaped(&label)
        )
    }
}
