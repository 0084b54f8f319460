//! Charts with two logarithmic axes: traffic over rank counts, and the roofline.

use crate::format::bytes;
use crate::{Memory, Scale};
use maud::{Markup, html};

const LEFT: f64 = 72.0;
const RIGHT: f64 = 408.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 230.0;
const MOST_TICKS: usize = 6;

/// From one power of `base` to another.
struct Axis {
    base: f64,
    low: i32,
    high: i32,
    title: &'static str,
    label: fn(f64) -> String,
}

struct Series {
    /// Its class in the style sheet.
    class: &'static str,
    name: &'static str,
    points: Vec<[f64; 2]>,
    dots: bool,
}

impl Axis {
    /// The values must be positive.
    fn around(values: &[f64], base: f64, title: &'static str, label: fn(f64) -> String) -> Axis {
        let powers = || values.iter().map(|value| value.log(base));
        let low = powers().map(|power| (power + 1e-9).floor() as i32).min().unwrap_or(0);
        let high = powers().map(|power| (power - 1e-9).ceil() as i32).fold(low + 1, i32::max);
        Axis { base, low, high, title, label }
    }

    fn place(&self, value: f64, from: f64, to: f64) -> String {
        let part = (value.log(self.base) - f64::from(self.low)) / f64::from(self.high - self.low);
        format!("{:.1}", from + part * (to - from))
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        (self.low..=self.high)
            .step_by(((self.high - self.low) as usize).div_ceil(MOST_TICKS))
            .map(|k| self.base.powi(k))
    }
}

fn chart(across: &Axis, up: &Axis, all: &[Series]) -> Markup {
    let (x, y) = (|value| across.place(value, LEFT, RIGHT), |value| up.place(value, BOTTOM, TOP));
    html! { svg.chart viewBox="0 0 430 270" role="img" aria-label={ (up.title) " over " (across.title) } {
        @for tick in across.ticks() {
            line.grid x1=(x(tick)) x2=(x(tick)) y1=(TOP) y2=(BOTTOM) {}
            text.middle x=(x(tick)) y=(BOTTOM + 15.0) { ((across.label)(tick)) }
        }
        @for tick in up.ticks() {
            line.grid x1=(LEFT) x2=(RIGHT) y1=(y(tick)) y2=(y(tick)) {}
            text.end x=(LEFT - 5.0) y=(y(tick)) dy="4" { ((up.label)(tick)) }
        }
        text.middle x=((LEFT + RIGHT) / 2.0) y="264" { (across.title) }
        text.middle transform={ "translate(9 " ((TOP + BOTTOM) / 2.0) ") rotate(-90)" } { (up.title) }
        @for (k, series) in all.iter().filter(|series| !series.points.is_empty()).enumerate() {
            g class=(series.class) {
                polyline points=(String::from_iter(series.points.iter().map(|[a, b]| format!("{},{} ", x(*a), y(*b))))) {}
                @for [a, b] in series.points.iter().filter(|_| series.dots) {
                    circle cx=(x(*a)) cy=(y(*b)) r="4" { title { ((across.label)(*a)) ": " ((up.label)(*b)) } }
                }
                circle cx=(LEFT + 4.0 + 110.0 * k as f64) cy="12" r="4" {}
            }
            text x=(LEFT + 12.0 + 110.0 * k as f64) y="16" { (series.name) }
        }
    } }
}

fn number(value: f64) -> String {
    if (0.01..1e4).contains(&value) { ((value * 100.0).round() / 100.0).to_string() } else { format!("{value:.0e}") }
}

pub(super) fn scaling(all: &[Scale]) -> Option<Markup> {
    let series = |class, name, value: fn(&Scale) -> Option<f64>| {
        let points =
            all.iter().filter_map(|scale| Some([f64::from(scale.ranks), value(scale).filter(|&value| value > 0.0)?]));
        Series { class, name, points: points.collect(), dots: true }
    };
    let both = [
        series("plan", "the plan", |scale| Some(scale.most_received as f64)),
        series("bound", "lower bound", |scale| scale.bound),
    ];
    let (ranks, amounts): (Vec<f64>, Vec<f64>) =
        both.iter().flat_map(|series| &series.points).map(|[a, b]| (a, b)).unzip();
    let axes = [Axis::around(&ranks, 2.0, "ranks", number), Axis::around(&amounts, 10.0, "received", bytes)];
    (!ranks.is_empty()).then(|| chart(&axes[0], &axes[1], &both))
}

pub(super) fn roofline(memory: &Memory) -> Option<Markup> {
    let (planned, ridge) = (memory.intensity.filter(|&intensity| intensity > 0.0)?, memory.machine_intensity);
    let highest = memory.highest_intensity.filter(|&intensity| intensity > 0.0);
    let on_roof = |intensity: f64| [intensity, (intensity / ridge).min(1.0) * 100.0];
    let spread = [planned, highest.unwrap_or(ridge), ridge / 10.0, ridge * 10.0];
    let across = Axis::around(&spread, 10.0, "operations for each byte loaded", number);
    let roof = [10f64.powi(across.low), ridge, 10f64.powi(across.high)].map(on_roof);
    let up = Axis::around(&[roof[0][1], 100.0], 10.0, "share of peak", |value| number(value) + "%");
    let all = [
        Series { class: "roof", name: "the machine", points: roof.into(), dots: false },
        Series { class: "bound", name: "at best", points: Vec::from_iter(highest.map(on_roof)), dots: true },
        Series { class: "plan", name: "the plan", points: vec![on_roof(planned)], dots: true },
    ];
    Some(chart(&across, &up, &all))
}
