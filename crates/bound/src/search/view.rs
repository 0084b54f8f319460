//! Nodes of the graph, alone or merged, in one system of coordinates.

use super::Search;
use crate::certificate::{Domain, Text};
use crate::notation::{function, union_maps};
use isl::{Map, Result, Set, UnionMap, UnionSet};

/// The most sweeps of one time step that are merged.
const MOST_SWEEPS: usize = 6;

pub(super) struct View {
    /// Each node, with the map from the view's points to its own.
    pub members: Vec<(usize, Map)>,
    pub points: Set,
    pub place: UnionMap,
    pub depth: usize,
    pub size: f64,
}

impl View {
    pub fn domain(&self, points: &Set) -> Result<Domain> {
        Ok(Domain { points: Text(points.clone()), place: restrict(&self.place, points)? })
    }
}

pub(super) fn restrict(map: &UnionMap, points: &Set) -> Result<Text<UnionMap>> {
    Ok(Text(map.intersect_domain(&points.to_union()?)?.coalesce()?))
}

/// The points that `relation` leads to one of the `values`.
pub(super) fn reaching(points: &Set, relation: &UnionMap, values: &UnionSet) -> Result<Set> {
    relation.intersect_range(values)?.domain()?.extract(&points.space()?)?.intersect(points)
}

impl Search<'_> {
    /// With a `time` axis, the nodes take turns along it. Otherwise they keep their coordinates: all of them,
    /// or only the `free` ones.
    pub(super) fn view(&self, nodes: &[usize], time: Option<usize>, free: bool) -> Result<View> {
        let first = &self.graph.nodes[nodes[0]];
        let axes = if free { first.free_axes()? } else { (0..first.depth()).collect() };
        let mut members = Vec::new();
        for (turn, &node) in nodes.iter().enumerate() {
            let domain = &self.graph.nodes[node].domain;
            let coordinate = |&axis: &usize| match time == Some(axis) {
                true => format!("{} * x{axis} + {turn}", nodes.len()),
                false => format!("x{axis}"),
            };
            members
                .push((node, function(domain, "D", axes.iter().map(coordinate))?.intersect_domain(domain)?.reverse()?));
        }
        let place = union_maps(&members.iter().map(|(_, map)| map.to_union()).collect::<Result<Vec<_>>>()?)?;
        let mut points = members[0].1.domain()?;
        for (_, map) in &members[1..] {
            points = points.union(&map.domain()?)?;
        }
        // Turns fill the time axis, but isl does not always see that the remainders join up.
        let filled = points.remove_divs()?.coalesce()?;
        let hull = points.simple_hull()?.remove_divs()?.to_set()?;
        let points = [hull, filled].into_iter().find(|simple| simple.is_equal(&points) == Ok(true)).unwrap_or(points);
        Ok(View {
            members,
            points: points.coalesce()?,
            place,
            depth: axes.len(),
            size: nodes.iter().map(|&node| self.sizes[node]).sum(),
        })
    }

    /// The merges worth trying that begin with `first`: the sweeps of a time loop, and nodes that tile one space.
    pub(super) fn merges(&self, first: usize) -> Result<Vec<(Vec<usize>, Option<usize>)>> {
        let nodes = &self.graph.nodes;
        let alike = |other: &usize| {
            nodes[*other].depth() == nodes[first].depth() && self.sizes[*other] * 8.0 > self.sizes[first]
        };
        let mut merges = Vec::new();
        for time in 0..nodes[first].depth().saturating_sub(1) {
            let in_loop = |other: &usize| nodes[*other].shares_loops(&nodes[first], time + 1);
            let sweeps: Vec<_> = (0..nodes.len()).filter(alike).filter(in_loop).collect();
            if sweeps.first() == Some(&first) && (2..=MOST_SWEEPS).contains(&sweeps.len()) && self.is_ring(&sweeps)? {
                merges.push((sweeps, Some(time)));
            }
        }
        let (mut tiles, mut covered) = (vec![first], nodes[first].domain.reset_name()?);
        for other in (first + 1..nodes.len()).filter(alike) {
            let points = nodes[other].domain.reset_name()?;
            if points.is_disjoint(&covered)? {
                covered = covered.union(&points)?;
                tiles.push(other);
            }
        }
        merges.extend((tiles.len() > 1).then_some((tiles, None)));
        Ok(merges)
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
}
