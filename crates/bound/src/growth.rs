//! How many more values a layer of a stencil reads than it makes.
//!
//! With lines in `d` independent directions, any `p` points read at least `p + g p^(1 - 1/d)` values. Each rule for
//! `g` is proved on the lattice that the lines span. It carries over to several copies, since the power is concave.

use crate::certificate::Layers;
use crate::formula::Term;
use count::{Rational, Values, rational};
use num_traits::One;

/// What leads from each point of `line` to the next, if that is one vector.
pub(crate) fn even_step(offsets: &[&[i64]], line: &[usize]) -> Option<Vec<i64>> {
    let step =
        |pair: &[usize]| Vec::from_iter(offsets[pair[1]].iter().zip(offsets[pair[0]]).map(|(to, from)| to - from));
    let first = step(line.get(..2)?);
    line.windows(2).all(|pair| step(pair) == first).then_some(first)
}

/// Whether the `offsets` hold a whole box, whose edges are copies of the `lines`.
pub(crate) fn holds_box(offsets: &[&[i64]], lines: &[Vec<usize>]) -> bool {
    let mut corners: Vec<Vec<i64>> = offsets.iter().map(|offset| offset.to_vec()).collect();
    for line in lines {
        let Some(step) = even_step(offsets, line) else { return false };
        let moved = |from: &[i64], times: i64| from.iter().zip(&step).map(|(at, by)| at + times * by).collect();
        let before = corners.clone();
        corners.retain(|corner| (1..line.len() as i64).all(|times| before.contains(&moved(corner, times))));
    }
    !corners.is_empty()
}

/// Whether the `lines` are two of three evenly spaced points, with the same middle.
fn is_cross(offsets: &[&[i64]], lines: &[Vec<usize>]) -> bool {
    let middle = |line: &Vec<usize>| even_step(offsets, line).filter(|_| line.len() == 3).map(|_| offsets[line[1]]);
    matches!(lines, [one, other] if middle(one).is_some() && middle(one) == middle(other))
}

impl Layers {
    /// `1/d`.
    pub(crate) fn flatness(&self) -> Rational {
        rational(self.lines.len() as i64).recip()
    }

    /// `g`.
    ///
    /// - Along a line with `m` neighbours, each row of the layer reads `m - 1` more values than it has points, and
    ///   Loomis-Whitney bounds the product of the numbers of rows.
    /// - A whole box gives `d` times that: put a unit cube on each point, and apply Brunn-Minkowski.
    /// - For a cross, colour the plane like a chessboard with `a²` and `b²` points, `a >= b`: they read at least
    ///   `(a + 1)² + max(a², (b + 1)²)` values, which is `4a` more.
    pub(crate) fn growth(&self) -> Term {
        let offsets: Vec<_> = self.neighbours.iter().map(|neighbour| neighbour.offset.as_slice()).collect();
        let extra = self.lines.iter().map(|line| rational(line.len() as i64 - 1)).product();
        let along_lines = Term::number(&extra).pow(&self.flatness());
        if holds_box(&offsets, &self.lines) {
            along_lines.times(&Term::number(&self.flatness().recip()))
        } else if is_cross(&offsets, &self.lines) {
            Term::number(&rational(8)).pow(&self.flatness())
        } else {
            along_lines
        }
    }

    /// The fewest values that any `points` of one layer read. The argument must have been verified.
    pub fn least_reads(&self, points: usize) -> f64 {
        let growth =
            self.growth().times(&Term::number(&rational(points as i64)).pow(&(Rational::one() - self.flatness())));
        points as f64 + growth.evaluate(&Values::new()).unwrap_or(0.0)
    }
}
