//! Delay graphs and retimings.

use crate::checked::{combine, dot};
use crate::limits::{MAX_DELAY, MAX_DIMENSIONS, MAX_EDGES, MAX_NODES};
use crate::network::{Arc, Lists};
use crate::{Error, Int, Vector};

/// Keeps cross products of retimed delays, and of their sum, far inside 128 bits.
const MAX_SHIFT: u128 = 1 << 48;
/// Keeps the sum of the slacks of all arcs, each as long as a path, inside 128 bits.
const MAX_LENGTH: u128 = 1 << 84;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub delay: Vector,
}

/// A shift for each node.
pub type Retiming = Vec<Vector>;

/// Statements and the delays between them. Self-loops and parallel edges are allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    dimensions: usize,
    names: Vec<String>,
    edges: Vec<Edge>,
}

impl Graph {
    pub fn new(dimensions: usize, names: Vec<String>, edges: Vec<Edge>) -> Result<Self, Error> {
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            return Err(Error::Dimensions(dimensions));
        }
        if names.len() > MAX_NODES || edges.len() > MAX_EDGES {
            return Err(Error::TooLarge);
        }
        for (edge, Edge { from, to, delay }) in edges.iter().enumerate() {
            let (from, to) = names.get(*from).zip(names.get(*to)).ok_or(Error::NoSuchNode(edge))?;
            let name = || format!("{} -> {}", ::dot::quote(from), ::dot::quote(to));
            if delay.len() != dimensions {
                return Err(Error::MixedDimensions { edge, name: name(), delay: delay.clone(), dimensions });
            }
            if delay.iter().any(|x| !(-MAX_DELAY..=MAX_DELAY).contains(x)) {
                return Err(Error::DelayTooLarge { edge, name: name() });
            }
        }
        Ok(Self { dimensions, names, edges })
    }

    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    pub fn delays(&self) -> impl Iterator<Item = &Vector> + Clone {
        self.edges.iter().map(|edge| &edge.delay)
    }

    /// The sum of all delays.
    pub fn total_delay(&self) -> Vector {
        (0..self.dimensions).map(|axis| self.delays().map(|delay| delay[axis]).sum()).collect()
    }

    /// The retiming that changes nothing.
    pub fn identity(&self) -> Retiming {
        vec![vec![0; self.dimensions]; self.names.len()]
    }

    /// The graph with each delay `d` changed to `d + r(from) − r(to)`.
    ///
    /// # Panics
    /// If the retiming lacks a node or a dimension.
    pub fn retimed(&self, retiming: &Retiming) -> Result<Self, Error> {
        if retiming.iter().flatten().any(|x| x.unsigned_abs() > MAX_SHIFT) {
            return Err(Error::Overflow);
        }
        let edges = self.edges.iter().map(|&Edge { from, to, ref delay }| {
            let delay = (0..self.dimensions).map(|axis| delay[axis] + retiming[from][axis] - retiming[to][axis]);
            Edge { from, to, delay: delay.collect() }
        });
        Ok(self.with_edges(edges.collect()))
    }

    pub(crate) fn with_edges(&self, edges: Vec<Edge>) -> Self {
        Self { dimensions: self.dimensions, names: self.names.clone(), edges }
    }

    /// One node with these delays on self-loops, where no retiming can change them.
    pub(crate) fn of_loops(dimensions: usize, delays: impl Iterator<Item = Vector>) -> Self {
        let edges = delays.map(|delay| Edge { from: 0, to: 0, delay }).collect();
        Self { dimensions, names: vec![String::new()], edges }
    }

    pub(crate) fn nodes(&self) -> usize {
        self.names.len()
    }

    /// An arc for each edge, as long as its delay is across the face with this normal.
    pub(crate) fn arcs_across(&self, normal: &[Int]) -> Result<Vec<Arc>, Error> {
        let arc = |edge: &Edge| match dot(normal, &edge.delay)? {
            length if length.unsigned_abs() > MAX_LENGTH => Err(Error::Overflow),
            length => Ok(Arc { from: edge.from, to: edge.to, length }),
        };
        self.edges.iter().map(arc).collect()
    }

    /// Out-degree minus in-degree: how many times a node's shift counts in the sum of all delays.
    pub(crate) fn imbalances(&self) -> Vec<i64> {
        let mut imbalances = vec![0; self.nodes()];
        for edge in &self.edges {
            imbalances[edge.from] += 1;
            imbalances[edge.to] -= 1;
        }
        imbalances
    }

    /// The edges that each node's shift changes, with the sign of the change. Self-loops are not among them.
    pub(crate) fn incidence(&self) -> Lists<(usize, i8)> {
        let edges = self.edges.iter().enumerate().filter(|(_, edge)| edge.from != edge.to);
        Lists::new(self.nodes(), edges.flat_map(|(index, edge)| [(edge.from, (index, 1)), (edge.to, (index, -1))]))
    }

    /// For each node, the first node that is connected to it. Only shifts relative to that one have an effect.
    pub(crate) fn anchors(&self) -> Vec<usize> {
        let mut parent: Vec<usize> = (0..self.nodes()).collect();
        for edge in &self.edges {
            let [first, second] = [edge.from, edge.to].map(|mut node| {
                while parent[node] != node {
                    parent[node] = parent[parent[node]];
                    node = parent[node];
                }
                node
            });
            parent[first.max(second)] = first.min(second);
        }
        (0..self.nodes()).for_each(|node| parent[node] = parent[parent[node]]);
        parent
    }

    /// The retiming with the same effect that leaves the first node of each connected part where it is.
    pub(crate) fn anchored(&self, retiming: &Retiming) -> Result<Retiming, Error> {
        retiming.iter().zip(self.anchors()).map(|(shift, anchor)| combine(1, shift, -1, &retiming[anchor])).collect()
    }
}
