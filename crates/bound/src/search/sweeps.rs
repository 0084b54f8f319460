//! Finds the sweeps of a time loop that make one stencil together, and lines them up.

use super::Search;
use crate::notation::union_maps;
use isl::{Dim, Result};
use std::collections::{BTreeMap, BTreeSet};

/// The most sweeps of one time step that are merged.
const MOST_SWEEPS: usize = 6;

type Offsets = BTreeSet<Vec<i64>>;

fn moved(offset: &[i64], by: &[i64], times: i64) -> Vec<i64> {
    offset.iter().zip(by).map(|(at, by)| at + times * by).collect()
}

impl Search<'_> {
    /// The rings among `sweeps` that begin with `first`: all of them, and those of one field.
    pub(super) fn rings(&self, first: usize, sweeps: Vec<usize>) -> Result<Vec<Vec<usize>>> {
        let mut field = Vec::new();
        while field.len() < MOST_SWEEPS && field.last() != Some(&first) {
            let Some((source, _)) = self.source(*field.last().unwrap_or(&first))? else { break };
            field.push(source);
        }
        field.reverse();
        let fits = |ring: &[usize]| ring.first() == Some(&first) && (2..=MOST_SWEEPS).contains(&ring.len());
        let mut rings = Vec::new();
        if fits(&field) && field.is_sorted() && field.iter().all(|node| sweeps.contains(node)) {
            rings.push(field);
        }
        if fits(&sweeps) && !rings.contains(&sweeps) && self.is_ring(&sweeps)? {
            rings.push(sweeps);
        }
        Ok(rings)
    }

    /// Whether each of the `nodes` reads the one before, and the first the last.
    fn is_ring(&self, nodes: &[usize]) -> Result<bool> {
        for (turn, &source) in nodes.iter().enumerate() {
            let reads = union_maps(&self.graph.nodes[nodes[(turn + 1) % nodes.len()]].operands)?;
            if reads.intersect_range(&self.graph.nodes[source].domain.to_union()?)?.is_empty()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// How far to move each sweep of a ring so that all read their neighbours at the same offsets, as the colours of
    /// a grid then do. Each time step moves on from where the last sweep is.
    pub(super) fn shifts(&self, ring: &[usize], time: usize) -> Result<Vec<Vec<i64>>> {
        let still = vec![vec![0; self.graph.nodes[ring[0]].depth()]; ring.len()];
        let mut shapes = Vec::new();
        for &node in ring {
            let Some((_, offsets)) = self.source(node)? else { return Ok(still) };
            let mut corner = offsets.first().cloned().unwrap_or_default();
            let shape: Offsets = offsets.iter().map(|offset| moved(offset, &corner, -1)).collect();
            corner[time] = 0;
            shapes.push((corner, shape));
        }
        let (first_corner, first_shape) = &shapes[0];
        let advance = |shift: &mut Vec<i64>, (corner, shape): &(Vec<i64>, Offsets)| {
            *shift = moved(&moved(shift, corner, 1), first_corner, -1);
            Some((shape == first_shape).then(|| shift.clone()))
        };
        Ok(shapes.iter().scan(still[0].clone(), advance).collect::<Option<_>>().unwrap_or(still))
    }

    /// The stencil whose values `node` reads as neighbours, directly or through one assignment, and their offsets.
    fn source(&self, node: usize) -> Result<Option<(usize, Offsets)>> {
        let Some((read, offsets)) = self.neighbourhood(node)? else { return Ok(None) };
        if self.neighbourhood(read)?.is_some() {
            return Ok(Some((read, offsets)));
        }
        for (behind, steps) in self.translations(read)? {
            if let (Some(step), Some(_)) = (steps.first(), self.neighbourhood(behind)?) {
                return Ok(Some((behind, offsets.iter().map(|offset| moved(offset, step, 1)).collect())));
            }
        }
        Ok(None)
    }

    /// The node that `node` reads at the most offsets, if those are enough to span a layer.
    fn neighbourhood(&self, node: usize) -> Result<Option<(usize, Offsets)>> {
        let depth = self.graph.nodes[node].depth();
        let enough = self.translations(node)?.into_iter().filter(|(_, offsets)| offsets.len() >= depth);
        Ok(enough.max_by_key(|(_, offsets)| offsets.len()))
    }

    /// The constant offsets at which `node` reads each node.
    fn translations(&self, node: usize) -> Result<BTreeMap<usize, Offsets>> {
        let (nodes, mut found) = (&self.graph.nodes, BTreeMap::<_, Offsets>::new());
        for step in self.steps(node)? {
            if let Some(target) = step.target.filter(|&target| nodes[target].depth() == nodes[node].depth()) {
                let offset = self.offset(&step.main.reset_name(Dim::In)?.reset_name(Dim::Out)?)?;
                found.entry(target).or_default().extend(offset);
            }
        }
        Ok(found)
    }
}
