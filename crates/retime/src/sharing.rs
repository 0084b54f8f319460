//! Offsets along one tile face when a value crosses it once, however many statements read it.
//!
//! Statement `v` at coordinate `x` is placed at `x + offsets[v]`, so a dependence of distance `d` comes to span
//! `d + offsets[to] − offsets[from]`. (An offset is thus the negative of a retiming.) What is sent of a value is as thick
//! as its longest crossing. As in Leiserson and Saxe's register sharing, an extra node that lies beyond every reader
//! turns that maximum into difference constraints, and a minimum-cost flow finds the optimum.
//!
//! ```
//! use retime::sharing::{Dependence, forward_offsets};
//! // a[i] = …;  b[i] = a[i + 1] + a[i + 3]
//! let read = Dependence { from: 0, to: 1, least: -3, greatest: -1, value: Some(0) };
//! let best = forward_offsets(2, &[read]).unwrap();
//! assert_eq!((best.offsets[1] - best.offsets[0], best.crossing), (3, 2));
//! ```

use crate::Int;
use crate::network::{Arc, minimise};
use std::collections::BTreeMap;

/// The dependences from one statement to another, seen along one face.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub from: usize,
    pub to: usize,
    /// The least of the reader's coordinate minus the writer's.
    pub least: i64,
    /// The greatest. It is ignored where there is no `value`.
    pub greatest: i64,
    /// Dependences with the same `from` and the same number here share what is sent. Anti- and output dependences
    /// have none, and cost nothing.
    pub value: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offsets {
    /// For each statement. Among the best choices, this one has the least sum of magnitudes, so it is all zeros
    /// unless shifting gains something.
    pub offsets: Vec<i64>,
    /// The sum over the values of the longest forward crossing plus the longest backward crossing.
    pub crossing: i64,
}

/// The best offsets with which no dependence crosses the face backwards. `None` if there are none, or none in 64 bits.
///
/// # Panics
/// If a dependence names a statement that is not below `statements`.
pub fn forward_offsets(statements: usize, dependences: &[Dependence]) -> Option<Offsets> {
    let forward = |edge: &Dependence| Arc { from: edge.to, to: edge.from, length: edge.least.into() };
    solve(statements, dependences, dependences.iter().map(forward).collect())
}

/// The best offsets along an axis that dependences may cross both ways, as between halos. Every choice is legal, so
/// dependences without a value play no part. `None` only if the answer does not fit in 64 bits.
///
/// # Panics
/// If a dependence names a statement that is not below `statements`.
pub fn halo_offsets(statements: usize, dependences: &[Dependence]) -> Option<Offsets> {
    solve(statements, dependences, vec![])
}

/// A point at a fixed distance from a node.
type Point = (usize, Int);

struct Program {
    arcs: Vec<Arc>,
    weights: Vec<i64>,
}

impl Program {
    /// Adds the width of the shortest interval around the points to the objective.
    fn add_width(&mut self, points: &[Point]) {
        let (top, bottom) = (self.weights.len(), self.weights.len() + 1);
        self.weights.extend([1, -1]);
        for &(node, distance) in points {
            self.arcs.push(Arc { from: top, to: node, length: -distance });
            self.arcs.push(Arc { from: node, to: bottom, length: distance });
        }
    }
}

fn solve(statements: usize, dependences: &[Dependence], legality: Vec<Arc>) -> Option<Offsets> {
    assert!(dependences.iter().all(|edge| edge.from.max(edge.to) < statements), "a dependence names no statement");
    let mut values: BTreeMap<(usize, usize), Vec<Point>> = BTreeMap::new();
    for edge in dependences {
        let Some(value) = edge.value else { continue };
        let points = values.entry((edge.from, value)).or_insert_with(|| vec![(edge.from, 0)]);
        points.extend([(edge.to, edge.least.into()), (edge.to, edge.greatest.into())]);
    }
    let origin = statements;
    let mut program = Program { arcs: legality, weights: vec![0; statements + 1] };
    values.values().for_each(|points| program.add_width(points));
    let first = minimise(&program.arcs, &program.weights).ok()?;
    let crossing: Int = program.weights.iter().zip(&first.potential).map(|(&weight, at)| Int::from(weight) * at).sum();

    // The optima are the solutions without slack on the arcs that carry flow. Take the one nearest to zero.
    for index in (0..first.flow.len()).filter(|&index| first.flow[index] > 0) {
        let Arc { from, to, length } = program.arcs[index];
        program.arcs.push(Arc { from: to, to: from, length: -length });
    }
    program.weights.fill(0);
    (0..statements).for_each(|statement| program.add_width(&[(statement, 0), (origin, 0)]));
    let potential = minimise(&program.arcs, &program.weights).ok()?.potential;
    let offsets = potential[..statements].iter().map(|at| i64::try_from(at - potential[origin]).ok());
    Some(Offsets { offsets: offsets.collect::<Option<_>>()?, crossing: crossing.try_into().ok()? })
}
