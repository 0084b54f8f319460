//! Finds wavefronts and phases: moments, once in each iteration of an outer loop, when many values must be alive.

use super::Search;
use super::reach::Towards;
use super::route::{Kind, Route};
use super::view::{View, reaching, restrict};
use crate::certificate::{Argument, Domain, Phases, Text, Wavefront};
use crate::notation::{ambiguous, earlier, function, prefix, translation, union_maps};
use crate::subspace::unit;
use isl::{Dim, Result, Set, UnionMap};

/// Of the circuits tried for one loop.
const MOST_CIRCUITS: usize = 2;

impl Search<'_> {
    /// Whether a reduction or a scan runs within each iteration of loop `depth`. Without one, nothing ties it together.
    fn has_reduction(&self, node: usize, depth: usize) -> Result<bool> {
        for other in self.loop_nodes(node, depth) {
            if !self.inner_chains(other, depth)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `view` is of one node, and `routes` are its own.
    pub(super) fn wavefront(&self, view: &View, routes: &[Route], depth: usize) -> Result<Option<Argument>> {
        let node = view.members[0].0;
        let back =
            |offset: &[i64]| offset[..depth].iter().zip(unit(depth, depth - 1)).all(|(entry, one)| *entry == -one);
        let mut circuits: Vec<_> =
            routes.iter().filter(|route| matches!(&route.kind, Kind::Chain(offset) if back(offset))).collect();
        if circuits.is_empty() || !self.has_reduction(node, depth)? {
            return Ok(None);
        }
        circuits.sort_by_key(|route| match &route.kind {
            Kind::Chain(offset) => offset.iter().map(|entry| entry.abs()).sum(),
            _ => 0,
        });
        let ancestors = self.reach(node, &self.graph.nodes[node].domain, depth, Towards::Ancestors)?;
        let (domain, coordinates) = (&self.graph.nodes[node].domain, view.place.reverse()?);
        for circuit in circuits.into_iter().take(MOST_CIRCUITS) {
            let stops: Vec<_> =
                circuit.stops.iter().map(|stop| coordinates.apply_range(stop)).collect::<Result<_>>()?;
            let last = &stops[stops.len() - 1];
            let points = reaching(domain, last, &domain.to_union()?)?;
            let walks = union_maps(&stops)?.intersect_domain(&points.to_union()?)?;
            let crowded = ambiguous(&walks.reverse()?)?;
            let mut points = points.subtract(&reaching(&points, &walks, &crowded)?)?.coalesce()?;
            let cut = prefix(&points, depth)?;
            let missing = cut.apply_range(&cut.reverse()?)?.apply_range(last)?.subtract(&ancestors)?;
            // Either the points that lack an ancestor go, or the walks whose ends are lacked.
            let (lacking, lacked) =
                (missing.domain()?.extract(&points.space()?)?, reaching(&points, last, &missing.range()?)?);
            let fewer = if self.sample.size(&lacking)? < self.sample.size(&lacked)? { lacking } else { lacked };
            points = points.subtract(&fewer)?.coalesce()?;
            if self.sample.size(&points)? > view.size / 2.0 {
                let stops = stops.iter().map(|stop| restrict(stop, &points)).collect::<Result<_>>()?;
                let wavefront = Wavefront { points: Text(points), depth, stops, ancestors: Text(ancestors) };
                return Ok(Some(Argument::Wavefront(wavefront)));
            }
        }
        Ok(None)
    }

    /// The phases between the last values of `node` in successive iterations of loop `depth`.
    pub(super) fn phases(&self, node: usize, depth: usize) -> Result<Option<Argument>> {
        let all = &self.graph.nodes[node].domain;
        let is_reduction = all.dim(Dim::SET)? == depth || !self.inner_chains(node, depth)?.is_empty();
        if depth == 0 || !is_reduction || !self.has_reduction(node, depth)? {
            return Ok(None);
        }
        let iteration = function(all, "D", (0..depth).map(|axis| format!("x{axis}")))?.intersect_domain(all)?;
        let last = iteration.reverse()?.lexmax()?;
        let (points, place) = (last.domain()?, last.to_union()?);
        let ancestors = self.reach(node, &last.range()?, depth, Towards::Ancestors)?;
        let until = place.apply_range(&ancestors)?.union(&place)?;
        let back: Vec<_> = unit(depth, depth - 1).iter().map(|entry| -entry).collect();
        let start = translation(&points, &back)?.to_union()?.apply_range(&place)?;
        let linked = start.intersect(&until)?.domain()?.extract(&points.space()?)?;
        if self.sample.size(&linked)? <= self.sample.size(&points)? / 2.0 {
            return Ok(None);
        }
        let points = first_runs(&linked, &back)?;
        let start = restrict(&start, &points.intersect(&linked)?)?;

        let descendants = self.reach(node, &last.range()?, depth, Towards::Descendants)?;
        let members = start.apply_range(&descendants)?.intersect(&until)?.coalesce()?;
        let read = members.apply_range(&self.edges.intersect(&self.graph.direct)?)?;
        let old = read.intersect(&earlier(&points)?.apply_range(&until)?)?;
        let values = old.union(&read.intersect_range(&self.graph.inputs)?)?.coalesce()?;
        // A value that several series read counts in the first.
        let series = prefix(&points, depth - 1)?;
        let owners = values.reverse()?.apply_range(&series)?.maps()?;
        let owners: Vec<UnionMap> = owners.iter().map(|map| map.lexmin()?.to_union()).collect::<Result<_>>()?;
        let values = values.intersect(&series.apply_range(&union_maps(&owners)?.reverse()?)?)?.coalesce()?;
        Ok(Some(Argument::Phases(Phases {
            barriers: Domain { place: restrict(&place, &points)?, points: Text(points) },
            members: Text(members),
            values: Text(values),
            ancestors: Text(ancestors.union(&descendants.reverse()?)?),
        })))
    }
}

/// The first unbroken run of barriers in each series, given those that are `linked` to the one a step `back`.
fn first_runs(linked: &Set, back: &[i64]) -> Result<Set> {
    let all = translation(linked, back)?.range()?.union(linked)?;
    let earlier = earlier(&all)?;
    let restarts = reaching(&all.subtract(linked)?, &earlier, &all.to_union()?)?;
    all.subtract(&restarts)?.subtract(&reaching(&all, &earlier, &restarts.to_union()?)?)?.coalesce()
}
