//! The state that the heuristics share.

use crate::network::Lists;
use crate::plane::{Point, Sector, plus, point};
use crate::{Graph, Retiming};

/// The eight shortest moves of a node.
pub(super) const STEPS: [Point; 8] = [[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]];

/// A graph in the course of retiming. Between the steps of a heuristic, its delays lie in an open half-plane.
pub(super) struct Work<'a> {
    pub(super) graph: &'a Graph,
    pub(super) incidence: Lists<(usize, i8)>,
    pub(super) delays: Vec<Point>,
    pub(super) shifts: Vec<Point>,
    pub(super) budget: u64,
}

impl<'a> Work<'a> {
    pub(super) fn new(graph: &'a Graph, budget: u64) -> Option<Self> {
        let delays: Vec<Point> =
            (graph.dimensions() == 2).then(|| graph.delays().map(|delay| point(delay)).collect())?;
        Sector::around(delays.iter().copied())?;
        Some(Self { graph, incidence: graph.incidence(), delays, shifts: vec![[0, 0]; graph.nodes()], budget })
    }

    pub(super) fn spend(&mut self, edges: usize) {
        self.budget = self.budget.saturating_sub(edges as u64);
    }

    pub(super) fn sector(&mut self) -> Sector {
        self.spend(self.delays.len());
        Sector::around(self.delays.iter().copied()).expect("the delays stay in a half-plane")
    }

    /// Takes `delay` from each edge into the node, and adds it to each edge out of it.
    pub(super) fn push(&mut self, node: usize, delay: Point) {
        self.spend(self.incidence.of(node).len());
        self.shifts[node] = plus(self.shifts[node], 1, delay);
        for &(edge, sign) in self.incidence.of(node) {
            self.delays[edge] = plus(self.delays[edge], sign.into(), delay);
        }
    }

    /// The delays at a node, as they would be after a push.
    pub(super) fn after_push(&self, node: usize, delay: Point) -> impl Iterator<Item = Point> {
        self.incidence.of(node).iter().map(move |&(edge, sign)| plus(self.delays[edge], sign.into(), delay))
    }

    pub(super) fn retiming(&self) -> Retiming {
        self.shifts.iter().map(|shift| shift.to_vec()).collect()
    }
}
