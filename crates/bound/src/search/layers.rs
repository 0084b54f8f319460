//! Finds stencils whose neighbours all lie one layer below.

use super::Search;
use super::partition::{LEAST_COVER, unambiguous};
use super::route::{Kind, Route};
use super::view::{View, restrict};
use crate::certificate::{Argument, Layers, Neighbour};
use crate::growth::holds_box;
use crate::notation::{translation, union_maps};
use crate::subspace::{Subspace, dot, unit};
use isl::{Result, Set, UnionMap};
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Slanted layers are tried with coefficients below this, in at most this many dimensions.
const SLOPES: usize = 4;

/// An offset, and the stops of the walk that leads there.
type Walk<'a> = (&'a [i64], &'a [UnionMap]);

/// The operands that lie at a constant offset. If none do, those that each lead to one value that does.
pub(super) fn neighbours(routes: &[Route]) -> Vec<Walk<'_>> {
    let chains = |length: usize| {
        routes.iter().filter_map(move |route| match &route.kind {
            Kind::Chain(offset) if route.stops.len() == length => Some((offset.as_slice(), route.stops.as_slice())),
            _ => None,
        })
    };
    let forks = |(offset, stops): &Walk| {
        chains(2).any(|(other, theirs)| other != *offset && theirs[0].is_equal(&stops[0]) == Ok(true))
    };
    let mut found: Vec<_> = chains(1).collect();
    if found.is_empty() {
        found.extend(chains(2).filter(|walk| !forks(walk)));
    }
    let mut seen = BTreeSet::new();
    found.retain(|(offset, _)| seen.insert(*offset));
    found
}

/// The linear forms that may number the layers: each axis, and a slant if that has more `neighbours` one layer below.
/// A sweep in place has such layers.
pub(super) fn levels(depth: usize, neighbours: &[Walk]) -> Vec<Vec<i64>> {
    let below = |level: &Vec<i64>| neighbours.iter().filter(|(offset, _)| dot(level, offset) == -1).count();
    let mut levels: Vec<_> = (0..depth).map(|axis| unit(depth, axis)).collect();
    let digits = |code: usize| (0..depth as u32).map(|axis| (code / SLOPES.pow(axis) % SLOPES) as i64).collect();
    let slants = (0..SLOPES.pow(depth.min(SLOPES) as u32)).map(digits);
    let best = slants.min_by_key(|level| Reverse(below(level)));
    levels.extend(best.filter(|best| levels.iter().all(|level| below(level) < below(best))));
    levels
}

/// The fullest lines through the `offsets` in independent directions, as indices in order along each line.
fn lines(offsets: &[&[i64]]) -> Vec<Vec<usize>> {
    let direction = |from: usize, to: usize| {
        let step = offsets[from].iter().zip(offsets[to]).map(|(from, to)| to - from).collect();
        Subspace::span(offsets[from].len(), &[step])
    };
    let pairs = (0..offsets.len()).flat_map(|first| (0..first).map(move |second| (first, second)));
    let pairs: Vec<_> = pairs.map(|(first, second)| (first, second, direction(first, second))).collect();
    let mut all = Vec::new();
    for (first, _, along) in &pairs {
        let parallel: Vec<_> = pairs.iter().filter(|(_, _, other)| other == along).collect();
        let fellows = parallel.iter().filter(|(one, other, _)| one == first || other == first);
        let mut line: Vec<_> = fellows.map(|(one, other, _)| one + other - first).chain([*first]).collect();
        line.sort_by_key(|&index| offsets[index]);
        all.push((along, parallel.len(), line));
    }
    // Of equally full lines, those with parallels make a box, and those near the middle a cross.
    let spread = |line: &[usize]| line.iter().flat_map(|&index| offsets[index]).map(|entry| entry.abs()).sum::<i64>();
    all.sort_by_key(|(_, parallels, line)| (Reverse(line.len()), Reverse(*parallels), spread(line)));
    let mut spanned = Subspace::span(offsets.first().map_or(0, |offset| offset.len()), &[]);
    let mut widens = |along: &Subspace| {
        let wider = spanned.sum(along);
        std::mem::replace(&mut spanned, wider) != spanned
    };
    all.into_iter().filter(|(along, ..)| widens(along)).map(|(.., line)| line).collect()
}

impl Search<'_> {
    /// `points` without the pieces that exist only at other sizes than the samples.
    fn relevant(&self, points: &Set) -> Result<Set> {
        let mut kept = points.subtract(points)?;
        for piece in points.basic_sets()? {
            let piece = piece.to_set()?;
            if !(self.sample.fix(&piece)?.is_empty()? && self.focus.fix(&piece)?.is_empty()?) {
                kept = kept.union(&piece)?;
            }
        }
        Ok(kept)
    }

    pub(super) fn layers(&self, view: &View, all: &[Walk], level: Vec<i64>) -> Result<Option<Argument>> {
        let mut below: Vec<_> = all.iter().filter(|(offset, _)| dot(&level, offset) == -1).collect();
        let offsets: Vec<_> = below.iter().map(|(offset, _)| *offset).collect();
        let mut lines = lines(&offsets);
        if lines.is_empty() {
            return Ok(None);
        }
        if !holds_box(&offsets, &lines) {
            let mut used: Vec<usize> = lines.concat();
            used.sort();
            used.dedup();
            lines.iter_mut().flatten().for_each(|index| *index = used.partition_point(|other| other < index));
            below = used.iter().map(|&index| below[index]).collect();
        }
        let (mut points, mut coordinates, mut reads) = (view.points.clone(), view.place.reverse()?, UnionMap::empty()?);
        for (offset, stops) in &below {
            let operand = &union_maps(*stops)?;
            points =
                points.subtract(&points.subtract(&stops[stops.len() - 1].domain()?.extract(&points.space()?)?)?)?;
            let moved = translation(&view.points, offset)?.to_union()?;
            coordinates = coordinates.union(&operand.reverse()?.apply_range(&moved)?)?.coalesce()?;
            reads = reads.union(operand)?;
        }
        let points = self.relevant(&unambiguous(&points, &reads, &coordinates)?)?;
        if self.sample.size(&points)? < LEAST_COVER * view.size {
            return Ok(None);
        }
        let neighbour = |(offset, stops): &&Walk| {
            let onward = stops[1..].iter().map(|stop| restrict(stop, &points)).collect::<Result<_>>()?;
            Ok(Neighbour { offset: offset.to_vec(), operand: restrict(&stops[0], &points)?, onward })
        };
        let neighbours = below.iter().map(neighbour).collect::<Result<_>>()?;
        Ok(Some(Argument::Layers(Layers {
            domain: view.domain(&points)?,
            level,
            neighbours,
            lines,
            halo: false,
            bisection: false,
        })))
    }
}
