//! What all parts of the search know of the graph.

use crate::graph::Graph;
use crate::sizes::Sample;
use isl::{Map, UnionMap};
use std::cell::OnceCell;

pub(crate) struct Search<'a> {
    pub(super) graph: &'a Graph,
    pub(super) edges: UnionMap,
    /// Large sizes, at which boundaries are negligible.
    pub(super) sample: Sample,
    /// The sizes that the user asks about.
    pub(super) focus: Sample,
    pub(super) fast_words: f64,
    /// Of each node, at `sample`.
    pub(super) sizes: Vec<f64>,
    pub(super) steps: Vec<OnceCell<Vec<Step>>>,
}

/// An operand, with the affine piece of it that most points use.
pub(super) struct Step {
    pub operand: UnionMap,
    pub main: Map,
    /// The node that `main` leads to; `None` for an input.
    pub target: Option<usize>,
}
