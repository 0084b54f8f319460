//! Systems of difference constraints, and linear objectives over them.
//!
//! A system asks for a potential `p` on the nodes such that every arc has a *slack* `length + p(from) − p(to) ≥ 0`.
//! One exists unless a cycle has negative length. Minimising `Σ weight(v)·p(v)` is the dual of sending `weight(v)`
//! units out of each node along the arcs at the least total length, so the optimum is integral.

mod flow;
mod paths;

use crate::Int;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arc {
    pub from: usize,
    pub to: usize,
    pub length: Int,
}

impl Arc {
    pub fn slack(&self, potential: &[Int]) -> Int {
        self.length + potential[self.from] - potential[self.to]
    }
}

/// The indices of the arcs around a cycle, in order.
pub(crate) type CycleArcs = Vec<usize>;

pub(crate) struct Optimum {
    pub potential: Vec<Int>,
    /// The dual solution, for each arc. Every optimal potential leaves no slack where this is positive.
    pub flow: Vec<i64>,
}

pub(crate) use flow::minimise;
pub(crate) use paths::{feasible, tight_cycle};

/// A list of items for each node, in one allocation.
pub(crate) struct Lists<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    pub fn new(nodes: usize, entries: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; nodes + 2];
        entries.clone().for_each(|(node, _)| starts[node + 2] += 1);
        for node in 2..starts.len() {
            starts[node] += starts[node - 1];
        }
        let mut items = vec![T::default(); starts[nodes + 1]];
        for (node, item) in entries {
            items[starts[node + 1]] = item;
            starts[node + 1] += 1;
        }
        Self { starts, items }
    }

    pub fn of(&self, node: usize) -> &[T] {
        &self.items[self.starts[node]..self.starts[node + 1]]
    }
}

fn leaving(nodes: usize, arcs: &[Arc]) -> Lists<usize> {
    Lists::new(nodes, arcs.iter().enumerate().map(|(index, arc)| (arc.from, index)))
}
