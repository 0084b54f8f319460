//! What ranks must exchange to share a stencil that fills a box, however few they are.
//!
//! A row of the box that `k` ranks share makes them receive `w (k - 1)` values: `w` is 1 if each point of the row needs
//! the one before, and `m - 1` if each reads `m` adjacent values of a parallel row. Two random points have different
//! ranks with probability `1 - 1/P`. Go from one to the other an axis at a time (Efron and Stein): each move joins two
//! random points of a random row, whose ranks differ with probability `1 - 1/k <= (k - 1) / 2` at most. With sides
//! `L`, all ranks together therefore receive at least `2 |D| (1 - 1/P) / Σ (L / w)` values.

use crate::certificate::Layers;
use crate::growth::even_step;
use crate::notation::{is_function, translation, tuple};
use crate::subspace::unit;
use isl::{Dim, Result, Set};

fn is_box(points: &Set) -> Result<bool> {
    let (name, ambient) = (points.name()?, points.dim(Dim::SET)?);
    let (from, to) = (tuple('x', ambient), tuple('y', ambient));
    let mut hull = points.space()?.universe()?;
    for (axis, order) in (0..ambient).flat_map(|axis| [(axis, "<="), (axis, ">=")]) {
        let beyond = format!("{{ {name}[{from}] -> {name}[{to}] : x{axis} {order} y{axis} }}");
        hull = hull.intersect(&points.apply(&beyond.parse()?)?.coalesce()?)?;
    }
    hull.is_subset(points)
}

impl Layers {
    /// `w` for each axis, if all have one.
    pub(crate) fn widths(&self) -> Option<Vec<usize>> {
        let offsets: Vec<_> = self.neighbours.iter().map(|neighbour| neighbour.offset.as_slice()).collect();
        let width = |axis: usize| {
            let ahead = unit(self.level.len(), axis);
            let back: Vec<_> = ahead.iter().map(|entry| -entry).collect();
            let line = self.lines.iter().find(|line| even_step(&offsets, line).is_some_and(|step| step == ahead));
            line.map(|line| line.len() - 1).or(offsets.contains(&back.as_slice()).then_some(1))
        };
        (0..self.level.len()).map(width).collect()
    }

    /// Whether it fills a box, and its points are tied along every axis by reading one value at each place.
    pub(crate) fn can_be_bisected(&self) -> Result<bool> {
        if self.widths().is_none() || !is_box(&self.domain.points)? {
            return Ok(false);
        }
        let mut values = self.domain.place.0.clone();
        for neighbour in &self.neighbours {
            let moved = translation(&self.domain.points, &neighbour.offset)?.to_union()?;
            values = values.union(&neighbour.end().apply_domain(&moved)?)?.coalesce()?;
        }
        is_function(&values)
    }
}
