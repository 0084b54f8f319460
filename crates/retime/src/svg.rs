//! Draws the delays and their cone before and after retiming, side by side and to one scale.
//!
//! The first dimension runs to the right, and each other dimension runs upwards in a row of its own. The picture holds
//! no text from the graph.

use crate::plane::{Point, Sector};
use crate::{Answer, Graph, Int, Shape};
use std::collections::BTreeSet;

const PANEL: f64 = 380.0;
const HEADER: f64 = 34.0;
const FOOTER: f64 = 30.0;
/// The distance from the origin to the frame of a panel.
const REACH: f64 = 170.0;
/// Past this many distinct delays, a panel shows only their tips.
const ARROWS: usize = 400;

const STYLE: &str = "text{font:13px sans-serif;fill:#222}.small{font-size:11px;fill:#555}\
.frame{fill:none;stroke:#bbb}.axis{stroke:#bbb}.cone{fill:#0072b2;fill-opacity:.14}\
.delay{stroke:#0072b2;stroke-opacity:.45}.tip{fill:#0072b2}.cycle{stroke:#d55e00;stroke-width:1.5;stroke-dasharray:6 4}";

/// The picture for a graph, its retimed graph, and the answer that links them.
pub fn draw(graph: &Graph, retimed: &Graph, answer: &Answer) -> String {
    let rows = graph.dimensions().max(2) - 1;
    let (width, height) = (2.0 * PANEL, HEADER + rows as f64 * PANEL + FOOTER);
    let largest = graph.delays().chain(retimed.delays()).flatten().map(|x| x.abs()).max().unwrap_or(0).max(1);
    let mut out = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         role=\"img\">\n<title>Delays before and after retiming</title>\n<style>{STYLE}</style>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
    );
    let columns = [("Before", graph, answer.before.as_ref()), ("After", retimed, Some(&answer.after))];
    for (column, (title, graph, shape)) in columns.into_iter().enumerate() {
        let x = (column as f64 + 0.5) * PANEL;
        out += &format!("<text x=\"{x}\" y=\"28\" text-anchor=\"middle\">{title}: {}</text>\n", caption(shape));
        for row in 0..rows {
            let y = HEADER + (row as f64 + 0.5) * PANEL;
            out += &format!("<g transform=\"translate({x} {y})\">\n{}</g>\n", panel(graph, answer, row + 1, largest));
        }
    }
    let legend = "Blue: the delays and their cone. Dashed: the outermost cycle sums, which no retiming changes.";
    out + &format!("<text class=\"small\" x=\"20\" y=\"{}\">{legend}</text>\n</svg>\n", height - 14.0)
}

fn caption(shape: Option<&Shape>) -> String {
    shape.map_or("no tile fits".into(), |shape| format!("spread {:.2}°, cost {:.2}", shape.spread, shape.cost()))
}

fn panel(graph: &Graph, answer: &Answer, axis: usize, largest: Int) -> String {
    let project = |vector: &[Int]| -> Point { [vector[0], vector.get(axis).copied().unwrap_or(0)] };
    let delays: BTreeSet<Point> = graph.delays().map(|delay| project(delay)).collect();
    let scale = 0.9 * REACH / largest as f64;
    let (side, tick) = (2.0 * REACH, 0.9 * REACH);
    let mut out = format!(
        "<rect class=\"frame\" x=\"-{REACH}\" y=\"-{REACH}\" width=\"{side}\" height=\"{side}\"/>\n\
         <path class=\"axis\" d=\"M-{REACH} 0H{REACH}M0 -{REACH}V{REACH}M{tick} -4v8M-4 -{tick}h8\"/>\n\
         <text class=\"small\" x=\"{}\" y=\"16\" text-anchor=\"end\">d1 = {largest}</text>\n\
         <text class=\"small\" x=\"-8\" y=\"-{}\" text-anchor=\"end\">d{} = {largest}</text>\n",
        REACH - 3.0,
        tick - 4.0,
        axis + 1,
    );
    if let Some(sector) = Sector::around(delays.iter().copied()).filter(|sector| !sector.is_flat()) {
        let [(x1, y1), (x2, y2)] = [sector.low, sector.high].map(on_rim);
        out += &format!("<path class=\"cone\" d=\"M0 0L{x1:.1} {y1:.1}A{REACH} {REACH} 0 0 0 {x2:.1} {y2:.1}Z\"/>\n");
    }
    for sum in answer.outermost.iter().map(|cycle| project(&cycle.sum)).filter(|&sum| sum != [0, 0]) {
        let (x, y) = on_rim(sum);
        out += &format!("<line class=\"cycle\" x2=\"{x:.1}\" y2=\"{y:.1}\"/>\n");
    }
    let pixel = |[x, y]: &Point| [*x, -y].map(|x| (x as f64 * scale).round() as i32);
    let tips: BTreeSet<[i32; 2]> = delays.iter().map(pixel).collect();
    for [x, y] in &tips {
        if tips.len() <= ARROWS {
            out += &format!("<line class=\"delay\" x2=\"{x}\" y2=\"{y}\"/>");
        }
        out += &format!("<circle class=\"tip\" cx=\"{x}\" cy=\"{y}\" r=\"2\"/>\n");
    }
    out
}

/// Where a direction meets the circle that touches the frame.
fn on_rim(direction: Point) -> (f64, f64) {
    let scale = REACH / crate::vector::length(&direction);
    (direction[0] as f64 * scale, -direction[1] as f64 * scale)
}
