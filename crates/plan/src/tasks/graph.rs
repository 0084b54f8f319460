//! The task graph of some groups of statements.

use crate::analysis::Nest;
use isl::{Error, Result};
use tasks::{Graph, GraphBuilder};

/// No task or edge counts as longer than this many cycles, so that their sum stays in range.
pub const LONGEST: f64 = 1e15;

/// For each group, the earlier groups that it must follow.
pub fn predecessors(nest: &Nest, groups: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let precedes =
        |a: &[usize], b: &[usize]| nest.edges.iter().any(|edge| a.contains(&edge.from) && b.contains(&edge.to));
    (0..groups.len()).map(|k| (0..k).filter(|&before| precedes(&groups[before], &groups[k])).collect()).collect()
}

pub fn without_delays(times: Vec<u64>, edges: impl Iterator<Item = (usize, usize)>) -> Result<Graph> {
    let mut builder = GraphBuilder::new();
    times.into_iter().enumerate().for_each(|(k, time)| _ = builder.task(k.to_string(), time));
    edges.for_each(|(from, to)| builder.edge(from, to, 0));
    builder.build().map_err(|error| Error::Invalid(error.to_string()))
}
