//! Nodes of the graph, alone or merged, in one system of coordinates.

use super::Search;
use crate::certificate::{Domain, Text};
use crate::notation::{function, swap, union_maps};
use isl::{Map, Result, Set, UnionMap, UnionSet};

/// The coordinates that nodes have in a view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    AsWritten,
    /// Without those that the rest determine.
    Free,
    /// The nodes take turns along this axis.
    Turns(usize),
    /// The second of two nodes has these axes exchanged.
    Transposed([usize; 2]),
}

pub(super) struct View {
    /// Each node, with the map from the view's points to its own.
    pub members: Vec<(usize, Map)>,
    pub points: Set,
    pub place: UnionMap,
    pub depth: usize,
    pub size: f64,
    /// The most projections that one value is tried for: two if it serves a point and the transposed one.
    pub sharers: i64,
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
    pub(super) fn view(&self, nodes: &[usize], layout: Layout) -> Result<View> {
        let first = &self.graph.nodes[nodes[0]];
        let axes = if layout == Layout::Free { first.free_axes()? } else { (0..first.depth()).collect() };
        let shifts = if let Layout::Turns(time) = layout { self.shifts(nodes, time)? } else { Vec::new() };
        let mut members = Vec::new();
        for (turn, &node) in nodes.iter().enumerate() {
            let domain = &self.graph.nodes[node].domain;
            let coordinate = |&axis: &usize| match layout {
                Layout::Turns(time) if time == axis => format!("{} * x{axis} + {turn}", nodes.len()),
                Layout::Turns(time) => {
                    format!("x{axis} + {} * x{time} + {}", shifts[nodes.len() - 1][axis], shifts[turn][axis])
                }
                Layout::Transposed([one, other]) if turn > 0 && (axis == one || axis == other) => {
                    format!("x{}", one + other - axis)
                }
                _ => format!("x{axis}"),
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
            sharers: if matches!(layout, Layout::Transposed(_)) { 2 } else { 1 },
        })
    }

    /// The merges worth trying that begin with `first`: the sweeps of a time loop, and nodes that tile one space, as
    /// written or with one transposed.
    pub(super) fn merges(&self, first: usize) -> Result<Vec<(Vec<usize>, Layout)>> {
        let nodes = &self.graph.nodes;
        let alike = |other: &usize| {
            nodes[*other].depth() == nodes[first].depth() && self.sizes[*other] * 8.0 > self.sizes[first]
        };
        let mut merges = Vec::new();
        for time in 0..nodes[first].depth().saturating_sub(1) {
            let in_loop = |other: &usize| nodes[*other].shares_loops(&nodes[first], time + 1);
            let sweeps: Vec<_> = (0..nodes.len()).filter(alike).filter(in_loop).collect();
            merges.extend(self.rings(first, sweeps)?.into_iter().map(|ring| (ring, Layout::Turns(time))));
        }
        let (mut tiles, mut covered) = (vec![first], nodes[first].domain.reset_name()?);
        for other in (first + 1..nodes.len()).filter(alike) {
            let points = nodes[other].domain.reset_name()?;
            if points.is_disjoint(&covered)? {
                covered = covered.union(&points)?;
                tiles.push(other);
            } else if let Some(axes) = self.transposition(first, other)? {
                merges.push((vec![first, other], Layout::Transposed(axes)));
            }
        }
        merges.extend((tiles.len() > 1).then_some((tiles, Layout::AsWritten)));
        Ok(merges)
    }

    /// Two axes whose exchange sets apart two nodes that read one value at the same point.
    fn transposition(&self, first: usize, second: usize) -> Result<Option<[usize; 2]>> {
        let [one, other] = [first, second].map(|node| &self.graph.nodes[node]);
        let same_point = function(&other.domain, &one.domain.name()?, (0..one.depth()).map(|axis| format!("x{axis}")))?
            .to_union()?;
        if union_maps(&other.operands)?.apply_domain(&same_point)?.intersect(&union_maps(&one.operands)?)?.is_empty()? {
            return Ok(None);
        }
        for axes in (0..one.depth()).flat_map(|high| (0..high).map(move |low| [low, high])) {
            if swap(&other.domain, axes)?.range()?.reset_name()?.is_disjoint(&one.domain.reset_name()?)? {
                return Ok(Some(axes));
            }
        }
        Ok(None)
    }
}
