//! Short backward walks from the points of a view: broadcasts, which many points share, and chains.

use super::state::{Search, Step};
use super::view::View;
use crate::subspace::Subspace;
use isl::{Dim, Map, Result, Set, UnionMap};
use std::collections::VecDeque;

const LONGEST: usize = 4;
/// Of the steps tried from one node.
const MOST_STEPS: usize = 120;

#[derive(Clone, PartialEq)]
pub(super) enum Kind {
    /// Points that differ by a vector of this subspace share the walk's end.
    Broadcast(Subspace),
    /// It comes back to the view, moved by this offset.
    Chain(Vec<i64>),
    /// It joins a chain of another node, which passes the walks of points that are this far apart.
    Spur(Vec<i64>),
}

#[derive(Clone)]
pub(super) struct Route {
    pub stops: Vec<UnionMap>,
    pub kind: Kind,
}

impl Route {
    pub fn kernel(&self) -> Subspace {
        match &self.kind {
            Kind::Broadcast(kernel) => kernel.clone(),
            Kind::Chain(offset) | Kind::Spur(offset) => Subspace::span(offset.len(), std::slice::from_ref(offset)),
        }
    }
}

/// The coefficients of the first `count` dimensions in each equality that holds throughout `set`.
fn equalities(set: &Set, count: usize) -> Result<Vec<Vec<i64>>> {
    let read = |constraint: &isl::Constraint| {
        (0..count).map(|axis| constraint.coefficient(Dim::SET, axis)?.to_i64()).collect()
    };
    let constraints = set.affine_hull()?.remove_divs()?.constraints()?;
    constraints.iter().filter(|constraint| constraint.is_equality() == Ok(true)).map(read).collect()
}

impl Search<'_> {
    /// The steps from a node, which are worked out once.
    pub(super) fn steps(&self, node: usize) -> Result<&[Step]> {
        if let Some(steps) = self.steps[node].get() {
            return Ok(steps);
        }
        let mut steps = Vec::new();
        for operand in &self.graph.nodes[node].operands {
            let (mut largest, mut most) = (None, 0.0);
            for map in operand.maps()? {
                for piece in map.basic_maps()? {
                    let size = self.sample.size(&piece.to_map()?.domain()?)?;
                    if size > most {
                        (largest, most) = (Some(piece.to_map()?), size);
                    }
                }
            }
            if let Some(main) = largest {
                steps.push(Step { operand: operand.clone(), target: self.graph.find(&main.name(Dim::Out)?), main });
            }
        }
        Ok(self.steps[node].get_or_init(|| steps))
    }

    /// What `map` adds to every point, if that is one vector.
    pub(super) fn offset(&self, map: &Map) -> Result<Option<Vec<i64>>> {
        let deltas = self.sample.fix(&map.deltas()?)?;
        if deltas.is_empty()? || !deltas.is_singleton()? {
            return Ok(None);
        }
        (0..deltas.dim(Dim::SET)?).map(|axis| deltas.dim_max_val(axis)?.to_i64()).collect::<Result<_>>().map(Some)
    }

    /// The routes that all members of the view have, shortest first.
    pub(super) fn routes(&self, view: &View) -> Result<Vec<Route>> {
        let mut common = self.routes_from(view, &view.members[0])?;
        for member in &view.members[1..] {
            let mut of_member = self.routes_from(view, member)?;
            for mut route in std::mem::take(&mut common) {
                let matching = |other: &Route| other.kind == route.kind && other.stops.len() == route.stops.len();
                let Some(found) = of_member.iter().position(matching) else { continue };
                for (stop, other) in route.stops.iter_mut().zip(of_member.remove(found).stops) {
                    *stop = stop.union(&other)?;
                }
                common.push(route);
            }
        }
        let mut folded = Vec::new();
        for route in common.iter().filter(|route| matches!(route.kind, Kind::Chain(_)) && route.stops.len() == 1) {
            let kernel = self.all_directions(view, &route.stops[0])?;
            folded.extend(
                (kernel.dimension() > 1).then(|| Route { stops: route.stops.clone(), kind: Kind::Broadcast(kernel) }),
            );
        }
        common.append(&mut folded);
        Ok(common)
    }

    /// The span of all the moves of a chain. That of a sum over several loops jumps at the end of each row.
    fn all_directions(&self, view: &View, step: &UnionMap) -> Result<Subspace> {
        let mut moves = view.points.identity()?;
        for map in step.apply_range(&view.place.reverse()?)?.maps()? {
            moves = moves.union(&map)?;
        }
        Ok(Subspace::kernel(view.depth, &equalities(&self.sample.fix(&moves.deltas()?)?, view.depth)?))
    }

    fn routes_from(&self, view: &View, (start, place): &(usize, Map)) -> Result<Vec<Route>> {
        let (mut routes, mut tried) = (Vec::new(), 0);
        let mut pending = VecDeque::from([(vec![*start], place.clone(), Vec::new())]);
        while let Some((visited, so_far, operands)) = pending.pop_front().filter(|_| tried < MOST_STEPS) {
            for step in self.steps(visited[visited.len() - 1])? {
                tried += 1;
                let main = so_far.apply_range(&step.main)?;
                let pairs = self.sample.fix(&main.wrap()?)?;
                if pairs.is_empty()? {
                    continue;
                }
                let operands: Vec<&UnionMap> = operands.iter().copied().chain([&step.operand]).collect();
                let kernel = Subspace::kernel(view.depth, &equalities(&pairs, view.depth)?);
                let kind = if kernel.dimension() > 0 {
                    Some(Kind::Broadcast(kernel))
                } else if let Some((_, back)) = view.members.iter().find(|(node, _)| Some(*node) == step.target) {
                    self.offset(&main.apply_range(&back.reverse()?)?)?.map(Kind::Chain)
                } else if step.target == visited.last().copied() {
                    self.offset(&main.apply_range(&so_far.reverse()?)?)?.map(Kind::Spur)
                } else {
                    if let Some(next) = step.target.filter(|next| !visited.contains(next) && visited.len() < LONGEST) {
                        pending.push_back(([visited.as_slice(), &[next]].concat(), main, operands));
                    }
                    continue;
                };
                if let Some(kind) = kind {
                    routes.push(Route { stops: stops(place, &operands)?, kind });
                }
            }
        }
        Ok(routes)
    }
}

/// Where the points of `place` are after each of the `operands`.
fn stops(place: &Map, operands: &[&UnionMap]) -> Result<Vec<UnionMap>> {
    let mut at = place.to_union()?;
    let advance = |operand: &&UnionMap| {
        at = at.apply_range(operand)?;
        Ok(at.clone())
    };
    operands.iter().map(advance).collect()
}
