//! The extreme-vector heuristic: pull an outermost delay inwards by borrowing from the edges beside it. Any of those
//! that this pushes out borrows from its own neighbours in turn, by a backtracking search of growing depth.

use super::work::{STEPS, Work};
use crate::plane::{Point, Sector, cross, plus};

/// The most nodes that move for one delay.
const DEPTH: usize = 8;

pub(super) fn run(work: &mut Work) {
    let mut depth = 1;
    while depth <= DEPTH && work.budget > 0 {
        let sector = work.sector();
        if sector.is_flat() {
            return;
        }
        let mut improved = false;
        for side in [sector.low, sector.high] {
            let mut pull = Pull { sector: work.sector(), side, work, moved: vec![] };
            for edge in 0..pull.work.delays.len() {
                if pull.is_on_side(pull.work.delays[edge]) {
                    pull.moved.clear();
                    improved |= pull.mend(&[edge], depth);
                }
            }
        }
        depth = if improved { 1 } else { depth + 1 };
    }
}

struct Pull<'w, 'g> {
    work: &'w mut Work<'g>,
    sector: Sector,
    /// The side of the sector that is being cleared.
    side: Point,
    moved: Vec<usize>,
}

impl Pull<'_, '_> {
    fn is_on_side(&self, delay: Point) -> bool {
        delay != [0, 0] && cross(self.side, delay) == 0
    }

    fn is_inside(&self, delay: Point) -> bool {
        self.sector.holds(delay) && !self.is_on_side(delay)
    }

    /// Brings the edges inside by moving at most `depth` more nodes. On failure nothing has moved.
    fn mend(&mut self, edges: &[usize], depth: usize) -> bool {
        let Some(&edge) = edges.first() else { return true };
        if depth == 0 || self.work.budget == 0 {
            return false;
        }
        let ends = &self.work.graph.edges()[edge];
        for (node, sign) in [(ends.from, 1), (ends.to, -1)] {
            if ends.from == ends.to || self.moved.contains(&node) {
                continue;
            }
            for step in STEPS {
                if self.is_inside(plus(self.work.delays[edge], sign, step)) && self.borrow(node, step, edges, depth) {
                    return true;
                }
            }
        }
        false
    }

    fn borrow(&mut self, node: usize, step: Point, edges: &[usize], depth: usize) -> bool {
        self.work.push(node, step);
        self.moved.push(node);
        let beside = self.work.incidence.of(node).iter().map(|&(edge, _)| edge).filter(|edge| !edges.contains(edge));
        let outside = edges.iter().copied().chain(beside).filter(|&edge| !self.is_inside(self.work.delays[edge]));
        if self.mend(&outside.collect::<Vec<_>>(), depth - 1) {
            return true;
        }
        self.moved.pop();
        self.work.push(node, plus([0, 0], -1, step));
        false
    }
}
