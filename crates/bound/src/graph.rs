//! The data-flow graph: every value that a kernel reads or computes, and what each is computed from.
//!
//! It may lack edges and inputs, which only weakens a bound. It never has one that the program lacks.

use crate::notation::{function, union_maps};
use isl::{Result, Set, UnionMap, UnionSet};

#[derive(Clone, Debug)]
pub struct Graph {
    /// In source order.
    pub nodes: Vec<Node>,
    /// The values that are read and never computed.
    pub inputs: UnionSet,
    /// Has every edge that passes through no temporary. A temporary can be computed early and then stand for all
    /// its operands, so only these edges say when a value is needed.
    pub direct: UnionMap,
}

/// An assignment of the source. Each point of its domain computes one value.
#[derive(Clone, Debug)]
pub struct Node {
    pub line: u32,
    /// The name of the variable that it writes.
    pub target: String,
    /// The names of the loops around it, one for each dimension of `domain`.
    pub counters: Vec<String>,
    /// As in [`region::Statement::position`].
    pub position: Vec<u64>,
    pub domain: Set,
    /// Functions from points of the domain to values that they certainly read.
    pub operands: Vec<UnionMap>,
}

impl Node {
    pub(crate) fn depth(&self) -> usize {
        self.counters.len()
    }

    /// The dimensions that are left without those that the rest determine, such as the numbers of tiles.
    pub(crate) fn free_axes(&self) -> Result<Vec<usize>> {
        let mut free: Vec<_> = (0..self.depth()).collect();
        for axis in 0..self.depth() {
            let rest = free.iter().filter(|&&other| other != axis).map(|other| format!("x{other}"));
            if free.len() > 1 && function(&self.domain, "", rest)?.intersect_domain(&self.domain)?.is_injective()? {
                free.retain(|&other| other != axis);
            }
        }
        Ok(free)
    }

    /// Whether the `count` outermost loops of both are the same ones.
    pub(crate) fn shares_loops(&self, other: &Node, count: usize) -> bool {
        count <= self.depth().min(other.depth()) && self.position[..count] == other.position[..count]
    }
}

impl Graph {
    /// From each computed value to all that it reads.
    pub fn edges(&self) -> Result<UnionMap> {
        union_maps(self.nodes.iter().flat_map(|node| &node.operands))
    }

    /// The index of the node whose values have this tuple name.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.domain.name().is_ok_and(|known| known == name))
    }
}
