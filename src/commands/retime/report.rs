//! The answer of `stayput retime`, as a table or as JSON.

use super::input::Input;
use anyhow::Result;
use retime::{Answer, Graph, Int, Method, Shape, Vector, show};
use serde::{Serialize, Serializer};

/// The table lists at most this many shifts, and this many cycles.
const SHIFTS_SHOWN: usize = 20;
const CYCLES_SHOWN: usize = 8;

pub struct Report<'a> {
    pub input: &'a Input,
    pub retimed: &'a Graph,
    pub answer: &'a Answer,
    pub method: Method,
}

impl Report<'_> {
    pub fn table(&self) -> String {
        let (graph, answer) = (&self.input.graph, self.answer);
        let size = [(graph.names().len(), "node"), (graph.edges().len(), "edge"), (graph.dimensions(), "dimension")];
        let size = size.map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
        let sections = [size.join(", "), self.figures(), self.verdict(), self.tile(), self.cycles(), self.shifts()];
        let mut sections: Vec<String> = sections.into_iter().filter(|section| !section.is_empty()).collect();
        if answer.out_of_budget {
            sections.push(match self.method {
                Method::Exact(_) => "The search stopped at its limit on work; a better answer may exist.".into(),
                Method::Paper { .. } => "The heuristic ran out of its budget; --budget raises it.".into(),
            });
        }
        sections.join("\n\n")
    }

    fn figures(&self) -> String {
        let row = |name: &str, shape: Option<&Shape>, graph: &Graph| match shape {
            Some(shape) => {
                format!("{name:<7}{:>8.2}° {:>12.2}   {}", shape.spread, shape.cost(), show(&graph.total_delay()))
            }
            None => format!("{name:<7}{:>9}{:>13}   {}", "≥ 180°", "no tile", show(&graph.total_delay())),
        };
        let mut rows = vec![
            format!("{:<7}{:>9}{:>13}   sum of delays", "", "spread", "cost"),
            row("before", self.answer.before.as_ref(), &self.input.graph),
            row("after", Some(&self.answer.after), self.retimed),
        ];
        if matches!(self.method, Method::Exact(_)) {
            rows.push(format!("{:<16}{:>13.2}   (each face shifted by itself)", "faces", self.answer.face_tile.cost()));
        }
        rows.join("\n")
    }

    fn verdict(&self) -> String {
        let Answer { after, least_spread, face_tile, .. } = self.answer;
        let mut text = match after.spread - least_spread {
            gap if gap > 1e-9 => format!("The spread is {gap:.2}° above that of the cycle sums, {least_spread:.2}°."),
            _ => "The spread is that of the cycle sums.".to_string(),
        };
        if matches!(self.method, Method::Exact(_)) && face_tile.cost() > 0.0 {
            text += &match 100.0 * (after.cost() / face_tile.cost() - 1.0) {
                percent if percent.abs() < 1e-7 => " The cost is that of the faces.".into(),
                percent if percent > 0.0 => format!(" The cost is {percent:.2}% above that of the faces."),
                percent => format!(" In its own cone, the cost is {:.2}% below that of the faces.", -percent),
            };
        }
        text
    }

    fn tile(&self) -> String {
        let tile = &self.answer.after.tile;
        let normals: Vec<String> = tile.normals.iter().map(|normal| show(normal)).collect();
        let side =
            |side: &Vec<f64>| format!("({})", side.iter().map(|x| format!("{x:.3}")).collect::<Vec<_>>().join(", "));
        let shape = match tile.sides() {
            Some(sides) => format!(
                "Sides of the best tile, at volume 1: {}",
                sides.iter().map(side).collect::<Vec<_>>().join(", ")
            ),
            None => {
                let free = normals.iter().zip(&tile.crossings).filter(|(_, crossing)| **crossing == 0);
                let free: Vec<&str> = free.map(|(normal, _)| normal.as_str()).collect();
                format!("Nothing crosses {}: tiles side by side that way are independent.", free.join(" or "))
            }
        };
        format!("Face normals after retiming: {}\n{shape}", normals.join(", "))
    }

    fn cycles(&self) -> String {
        match self.answer.outermost.len() {
            0 => "The graph has no cycle.".into(),
            _ => listing(
                "Outermost cycles:",
                self.answer.outermost.iter().map(ToString::to_string).collect(),
                CYCLES_SHOWN,
            ),
        }
    }

    fn shifts(&self) -> String {
        let shifts = self.input.graph.names().iter().zip(&self.answer.retiming);
        let moved = shifts.filter(|(_, shift)| shift.iter().any(|&x| x != 0));
        let rows: Vec<String> = moved.map(|(name, shift)| format!("{} by {}", dot::quote(name), show(shift))).collect();
        if rows.is_empty() { "No node moves.".into() } else { listing("Retiming:", rows, SHIFTS_SHOWN) }
    }

    pub fn json(&self) -> Result<String> {
        let (answer, names) = (self.answer, self.input.graph.names());
        let faces = answer.faces.iter().map(|face| Face {
            normal: &face.normal,
            crossing: face.crossing,
            offsets: ByName(names, &face.offsets),
        });
        Ok(serde_json::to_string(&Json {
            dimensions: self.input.graph.dimensions(),
            least_spread: answer.least_spread,
            before: answer.before.as_ref().map(Figures::of),
            after: Figures::of(&answer.after),
            face_cost: answer.face_tile.cost(),
            out_of_budget: answer.out_of_budget,
            notes: &self.input.notes,
            outermost_cycles: answer
                .outermost
                .iter()
                .map(|cycle| Cycle { nodes: &cycle.nodes, sum: &cycle.sum })
                .collect(),
            retiming: ByName(names, &answer.retiming),
            faces: faces.collect(),
        })?)
    }
}

fn listing(title: &str, rows: Vec<String>, shown: usize) -> String {
    let more = (rows.len() > shown).then(|| format!("and {} more, which --json lists", rows.len() - shown));
    rows.into_iter().take(shown).chain(more).fold(title.into(), |text, row| text + "\n  " + &row)
}

#[derive(Serialize)]
struct Json<'a> {
    dimensions: usize,
    least_spread: f64,
    before: Option<Figures<'a>>,
    after: Figures<'a>,
    face_cost: f64,
    out_of_budget: bool,
    notes: &'a [String],
    outermost_cycles: Vec<Cycle<'a>>,
    retiming: ByName<'a, Vector>,
    faces: Vec<Face<'a>>,
}

#[derive(Serialize)]
struct Figures<'a> {
    spread: f64,
    cost: f64,
    normals: &'a [Vector],
    crossings: &'a [Int],
    sides: Option<Vec<Vec<f64>>>,
}

impl<'a> Figures<'a> {
    fn of(shape: &'a Shape) -> Self {
        let Shape { spread, tile } = shape;
        Self {
            spread: *spread,
            cost: tile.cost(),
            normals: &tile.normals,
            crossings: &tile.crossings,
            sides: tile.sides(),
        }
    }
}

#[derive(Serialize)]
struct Cycle<'a> {
    nodes: &'a [String],
    sum: &'a [Int],
}

#[derive(Serialize)]
struct Face<'a> {
    normal: &'a [Int],
    crossing: Int,
    offsets: ByName<'a, Int>,
}

/// An object from the names of the nodes to their values, in the order of the graph.
struct ByName<'a, T>(&'a [String], &'a [T]);

impl<T: Serialize> Serialize for ByName<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}
