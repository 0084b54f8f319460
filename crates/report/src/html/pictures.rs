//! Pictures made of boxes: an array on the ranks, the bytes between ranks, and a timeline.

use crate::format::bytes;
use crate::{Layout, Timeline, Traffic};
use maud::{Markup, html};
use std::collections::BTreeMap;

/// With more ranks, the table of links is too fine to read.
const MOST_RANKS: usize = 64;
/// A generous width for one character of a label.
const CHARACTER: f64 = 7.0;

/// Left, top, width and height.
type Rectangle = [f64; 4];

/// Neighbours get hues that lie far apart.
fn colour(number: usize) -> String {
    format!("hsl({} 65% 78%)", (210 + number * 137) % 360)
}

/// The label is left out where it does not fit.
fn tile([x, y, width, height]: Rectangle, fill: &str, label: &str, tooltip: &str) -> Markup {
    let shown = |value: f64| format!("{value:.1}");
    html! {
        rect.tile x=(shown(x)) y=(shown(y)) width=(shown(width.max(0.5))) height=(shown(height.max(0.5))) fill=(fill) {
            title { (tooltip) }
        }
        @if label.chars().count() as f64 * CHARACTER <= width && height >= 11.0 {
            text.middle x=(shown(x + width / 2.0)) y=(shown(y + height / 2.0 + 4.0)) { (label) }
        }
    }
}

impl Layout {
    /// The two dimensions along which the parts differ most, or the only one.
    fn drawn(&self) -> Vec<usize> {
        let is_cut = |d: &usize| self.parts.iter().any(|part| part.elements[*d] != self.parts[0].elements[*d]);
        let mut dimensions: Vec<usize> = (0..self.parts.first().map_or(0, |part| part.elements.len())).collect();
        dimensions.sort_by_key(|d| !is_cut(d));
        dimensions.truncate(2);
        dimensions.sort_unstable();
        dimensions
    }

    pub(super) fn caption(&self) -> String {
        let verb = if self.written { "writes" } else { "reads" };
        match self.drawn()[..] {
            [down, across] => {
                format!("Who {verb} `{}`: dimension {} runs down, {} across.", self.name, down + 1, across + 1)
            }
            _ => format!("Who {verb} `{}`.", self.name),
        }
    }
}

pub(super) fn layout(array: &Layout) -> Markup {
    const SIDE: f64 = 200.0;
    let mut sharers: BTreeMap<Vec<[i64; 2]>, Vec<u32>> = BTreeMap::new();
    let drawn = array.drawn();
    for part in &array.parts {
        sharers.entry(drawn.iter().map(|&d| part.elements[d]).collect()).or_default().push(part.rank);
    }
    let along = |k: usize, [first, last]: [i64; 2]| {
        let low = sharers.keys().map(|ends| ends[k][0]).min().unwrap_or(0);
        let scale = SIDE / (sharers.keys().map(|ends| ends[k][1]).max().unwrap_or(0) - low + 1) as f64;
        (1.0 + (first - low) as f64 * scale, (last - first + 1) as f64 * scale)
    };
    let height = if drawn.len() > 1 { SIDE } else { 36.0 };
    html! { svg viewBox={ "0 0 " (SIDE + 2.0) " " (height + 2.0) } role="img" aria-label=(array.caption()) {
        @for (ends, ranks) in &sharers {
            @let (x, width) = along(ends.len() - 1, ends[ends.len() - 1]);
            @let (y, height) = if ends.len() > 1 { along(0, ends[0]) } else { (1.0, height) };
            @let label = Vec::from_iter(ranks.iter().map(u32::to_string)).join(", ");
            @let place = String::from_iter(ends.iter().map(|[first, last]| format!("[{first} to {last}]")));
            (tile([x, y, width, height], &colour(ranks[0] as usize), &label, &format!("rank {label}: {place}")))
        }
    } }
}

/// A row for each sender and a column for each receiver.
pub(super) fn links(traffic: &Traffic) -> Option<Markup> {
    const MARGIN: f64 = 40.0;
    const SIDE: f64 = 260.0;
    let ranks = traffic.boxes.len();
    let most = traffic.inside.iter().map(|link| link.bytes).max().filter(|_| ranks <= MOST_RANKS)? as f64;
    let step = SIDE / ranks as f64;
    let at = |rank: usize| MARGIN + rank as f64 * step;
    Some(html! { svg.links viewBox="0 0 302 322" role="img" aria-label="The bytes from each rank to each other" {
        rect.frame x=(MARGIN) y=(MARGIN) width=(SIDE) height=(SIDE) {}
        text.middle x=(MARGIN + SIDE / 2.0) y="12" { "to rank" }
        text.middle transform={ "translate(12 " (MARGIN + SIDE / 2.0) ") rotate(-90)" } { "from rank" }
        @for rank in (0..ranks).step_by(ranks.div_ceil(16)) {
            text.middle x=(at(rank) + step / 2.0) y=(MARGIN - 6.0) { (rank) }
            text.end x=(MARGIN - 6.0) y=(at(rank) + step / 2.0 + 4.0) { (rank) }
        }
        @for link in &traffic.inside {
            @let (fill, amount) = (format!("hsl(210 65% {:.0}%)", 94.0 - 30.0 * link.bytes as f64 / most), bytes(link.bytes as f64));
            @let tooltip = format!("{} to {}: {amount}", link.from, link.to);
            (tile([at(link.to as usize), at(link.from as usize), step, step], &fill, &amount, &tooltip))
        }
        text x=(MARGIN) y="317" { "darkest: " (bytes(most)) }
    } })
}

pub(super) fn timeline(timeline: &Timeline) -> Markup {
    const LEFT: f64 = 64.0;
    const WIDTH: f64 = 694.0;
    const ROW: f64 = 26.0;
    let scale = WIDTH / timeline.bars.iter().map(|bar| bar.end).fold(f64::MIN_POSITIVE, f64::max);
    let bottom = ROW * timeline.lanes.len() as f64;
    html! { svg.timeline viewBox={ "0 0 760 " (bottom + 18.0) } role="img" aria-label=(timeline.caption) {
        @for (row, lane) in timeline.lanes.iter().enumerate() {
            text.end x=(LEFT - 6.0) y=(ROW * row as f64 + 16.0) { (lane) }
        }
        @for bar in &timeline.bars {
            @let place = [LEFT + bar.start * scale, ROW * bar.lane as f64 + 1.0, (bar.end - bar.start) * scale, ROW - 4.0];
            (tile(place, &colour(bar.group), &bar.label, &bar.label))
        }
        text.end x=(LEFT + WIDTH) y=(bottom + 13.0) { "time →" }
    } }
}
