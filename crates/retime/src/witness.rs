//! One cycle of a graph, as answers and errors show it.

use crate::{Vector, show};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cycle {
    /// Indices into [`Graph::edges`](crate::Graph::edges), in order around the cycle.
    pub edges: Vec<usize>,
    /// The name of the node that each edge leaves.
    pub nodes: Vec<String>,
    pub sum: Vector,
}

impl std::fmt::Display for Cycle {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        const SHOWN: usize = 12;
        for node in self.nodes.iter().take(SHOWN) {
            write!(out, "{} -> ", ::dot::quote(node))?;
        }
        if self.nodes.len() > SHOWN {
            write!(out, "({} more) -> ", self.nodes.len() - SHOWN)?;
        }
        write!(out, "{} sums to {}", ::dot::quote(self.nodes.first().map_or("", String::as_str)), show(&self.sum))
    }
}
