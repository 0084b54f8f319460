//! The table as a picture: a line for each example, and a dot for each contender.

use crate::Row;
use anyhow::Result;
use plotters::prelude::*;
use std::path::Path;

/// Told apart with any kind of colour vision.
const COLOURS: [RGBColor; 7] = [
    RGBColor(230, 159, 0),
    RGBColor(0, 114, 178),
    RGBColor(86, 180, 233),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
];

/// `titles` are those of the contenders after the baseline.
pub fn draw(path: &Path, titles: &[&str], rows: &[Row]) -> Result<()> {
    let area = SVGBackend::new(path, (760, 200 + 18 * rows.len() as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let top = rows.len() as i32 - 1;
    let mut chart = ChartBuilder::on(&area)
        .margin(12)
        .x_label_area_size(44)
        .y_label_area_size(130)
        .build_cartesian_2d((0.1f64..200.0).log_scale(), -1..top + 1)?;
    let name = |line: &i32| rows.get((top - line) as usize).map_or(String::new(), |row| row.name.clone());
    let mut mesh = chart.configure_mesh();
    mesh.y_labels(rows.len() + 2).y_label_formatter(&name).x_label_formatter(&|ratio| format!("{ratio}"));
    mesh.max_light_lines(0).label_style(("sans-serif", 14)).x_desc("speed-up over gcc").draw()?;
    for (k, (title, colour)) in titles.iter().zip(COLOURS).enumerate() {
        let dot = |(line, row): (i32, &Row)| Some(Circle::new((row.speed_up(k + 1)?, top - line), 4, colour.filled()));
        let series = chart.draw_series((0..).zip(rows).filter_map(dot))?;
        series.label(*title).legend(move |at| Circle::new(at, 4, colour.filled()));
    }
    let mut legend = chart.configure_series_labels();
    legend.position(SeriesLabelPosition::MiddleRight).label_font(("sans-serif", 14)).background_style(WHITE).draw()?;
    Ok(area.present()?)
}
