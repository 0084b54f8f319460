//! What can be wrong with a graph. Each error carries the edge or the cycles to blame.

use crate::{Cycle, MAX_DELAY, MAX_DIMENSIONS, MAX_EDGES, MAX_NODES, Vector, show};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("a delay graph has 1 to {MAX_DIMENSIONS} dimensions, not {0}")]
    Dimensions(usize),
    #[error("a delay graph has at most {MAX_NODES} nodes and {MAX_EDGES} edges")]
    TooLarge,
    #[error("edge {0} names a node that the graph does not have")]
    NoSuchNode(usize),
    #[error("the delay {} of {name} does not have the graph's {dimensions} dimensions", show(.delay))]
    MixedDimensions { edge: usize, name: String, delay: Vector, dimensions: usize },
    #[error("the delay of {name} is too large: each component must lie within ±{MAX_DELAY}")]
    DelayTooLarge { edge: usize, name: String },
    #[error("the delays around a cycle sum to zero, so an iteration would wait for itself:\n  {0}")]
    ZeroCycle(Cycle),
    #[error("no order of iterations suits these cycles, whose sums fit in no open half-{}:{}", space(.0), list(.0))]
    OpposedCycles(Vec<Cycle>),
    #[error("the tile faces of this graph need integers of more than 128 bits; use smaller delays or fewer dimensions")]
    Overflow,
    #[error("the cone of this graph's cycles has too many faces to tell whether it is legal; use fewer dimensions")]
    TooManyFaces,
    #[error("the published heuristics take two dimensions, and this graph has {0}; use the exact method")]
    NotAPlane(usize),
}

impl Error {
    /// The index of the edge to blame, or of one on the cycles to blame.
    pub fn edge(&self) -> Option<usize> {
        match self {
            Self::MixedDimensions { edge, .. } | Self::DelayTooLarge { edge, .. } => Some(*edge),
            Self::ZeroCycle(cycle) => cycle.edges.first().copied(),
            Self::OpposedCycles(cycles) => cycles.first()?.edges.first().copied(),
            _ => None,
        }
    }
}

fn space(cycles: &[Cycle]) -> &'static str {
    if cycles.iter().all(|cycle| cycle.sum.len() == 2) { "plane" } else { "space" }
}

fn list(cycles: &[Cycle]) -> String {
    cycles.iter().map(|cycle| format!("\n  {cycle}")).collect()
}
