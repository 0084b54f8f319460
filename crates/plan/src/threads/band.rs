//! Finds dimensions along which every dependence of a nest points forward.
//!
//! Three searches, cheapest first: the source's own loops; the same loops skewed and shifted per statement,
//! and isl's affine scheduler, for the rest.

use crate::affine::{Affine, ScheduleDim, independent};
use crate::analysis::{Delays, Direction, Nest, STEEPEST, longest, retimed};
use crate::options::Options;
use crate::statements::{depth, shared_depth};
use isl::{Constraint, Dim, Map, Result, UnionMap, UnionSet};
use region::names;

/// isl's scheduler solves one integer program over all statements, which grows too fast past this many.
const MOST_FOR_ISL: usize = 12;

pub fn find(nest: &Nest, options: &Options) -> Result<Vec<ScheduleDim>> {
    let mut source = Vec::new();
    let mut parallel = false;
    for dim in nest.shared_loops() {
        match nest.direction(&dim)? {
            Direction::Back => break,
            direction => parallel |= direction == Direction::Level,
        }
        source.push(dim);
    }
    if source.len() == nest.remaining_depth() || !options.may_skew(nest) {
        return Ok(source);
    }
    match skewed(nest, options, source.len(), parallel)? {
        Some(band) if can_be_ordered(&band.iter().try_fold(nest.clone(), |nest, dim| nest.step(dim))?)? => Ok(band),
        _ => Ok(source),
    }
}

/// Whether the source's order can finish what the enclosing loops have begun. It cannot if they bring a cycle's
/// statements together from different iterations, since then either statement may have to go first.
fn can_be_ordered(nest: &Nest) -> Result<bool> {
    for cycle in nest.components().iter().filter(|cycle| cycle.len() > 1) {
        let part = nest.part(cycle);
        for dim in part.source_loops() {
            if part.varies(&dim) {
                if !can_be_ordered(&part.step(&dim)?)? {
                    return Ok(false);
                }
                break;
            }
            if part.direction(&dim)? != Direction::Level {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// A band that is better than the source's `own` loops, of which one may be `parallel`.
fn skewed(nest: &Nest, options: &Options, source: usize, parallel: bool) -> Result<Option<Vec<ScheduleDim>>> {
    let aligned = aligned(nest, options)?;
    if aligned.len() == nest.remaining_depth() {
        let is_shifted = |dim: &ScheduleDim| options.retime && dim.0.values().any(|function| function.constant != 0);
        let best =
            |dim: ScheduleDim| Ok(if is_shifted(&dim) { retimed(nest, &dim, true)?.unwrap_or(dim) } else { dim });
        return aligned.into_iter().map(best).collect::<Result<_>>().map(Some);
    }
    if !parallel && nest.statements.len() <= MOST_FOR_ISL {
        let scheduled = scheduled(nest)?;
        let unshifted = |dim: &ScheduleDim| dim.0.values().all(|function| function.constant == 0);
        if scheduled.len() == nest.remaining_depth() && (options.retime || scheduled.iter().all(unshifted)) {
            return Ok(Some(scheduled));
        }
    }
    Ok((aligned.len() > source && !parallel).then_some(aligned))
}

/// Lines up dimension `d` of all statements. Where a dependence points back, the dimension is skewed by earlier
/// ones and the statements are shifted against each other (retimed), both as little as will do.
pub fn aligned(nest: &Nest, options: &Options) -> Result<Vec<ScheduleDim>> {
    let Some((reference, counters)) = lined_up(nest)? else { return Ok(Vec::new()) };
    let delays = Delays::along(nest, &counters)?;
    let mut band: Vec<ScheduleDim> = Vec::new();
    for plain in counters.iter().filter(|dim| nest.varies(dim)) {
        let legal = |dim: ScheduleDim| delays.forward(&dim.of(reference).counters, options.retime);
        let Some(dim) = skews(plain, &band).into_iter().find_map(legal) else {
            break;
        };
        band.push(dim);
    }
    Ok(band)
}

/// A deepest statement, and a dimension for each of its counters. A statement with fewer loops, such as a boundary
/// condition, stands where the element that it writes does.
fn lined_up(nest: &Nest) -> Result<Option<(usize, Vec<ScheduleDim>)>> {
    let kernel = nest.kernel();
    let reference = nest.statements.iter().copied().rev().max_by_key(|&s| depth(kernel, s)).unwrap_or(0);
    let dimensions = depth(kernel, reference);
    let (deep, shallow): (Vec<usize>, Vec<usize>) =
        nest.statements.iter().partition(|&&s| depth(kernel, s) == dimensions);
    let mut axes: Vec<ScheduleDim> = (0..dimensions).map(|d| ScheduleDim::counter(kernel, &deep, d)).collect();
    for s in shallow {
        let written = |s: usize| longest(kernel, s, |access| access.write).map(Option::unwrap_or_default);
        let (model, place) = (written(reference)?, written(s)?);
        for (d, dim) in axes.iter_mut().enumerate() {
            let subscript =
                model.iter().position(|function| function.counters == Affine::counter(dimensions, d).counters);
            dim.0.insert(
                s,
                match subscript {
                    _ if d < shared_depth(kernel, reference, s) => Affine::counter(depth(kernel, s), d),
                    Some(k) if place.len() == model.len() => place[k].clone(),
                    _ => return Ok(None),
                },
            );
        }
    }
    Ok(Some((reference, axes)))
}

/// `plain` plus multiples of the first and the last earlier counter, gentlest first.
fn skews(plain: &ScheduleDim, band: &[ScheduleDim]) -> Vec<ScheduleDim> {
    let (Some(first), Some(last)) = (band.first(), band.last()) else {
        return vec![plain.clone()];
    };
    let by_last = if band.len() > 1 { 0..=8 } else { 0..=0 };
    by_last.flat_map(|b| (0..=STEEPEST).map(move |a| plain.plus(a, first).plus(b, last))).collect()
}

/// A superset of `relation` without the constraints that hold a large constant, such as a size that is written out.
/// With those the scheduler's cuts grow numbers so long that it takes minutes within a few thousand operations.
fn without_sizes(relation: &Map) -> Result<Map> {
    const LARGEST: u64 = 16;
    let (pairs, mut relaxed) = (relation.wrap()?, relation.wrap()?.space()?.empty()?);
    let is_small =
        |each: &Constraint| Result::Ok(each.constant()?.to_i64().is_ok_and(|value| value.unsigned_abs() <= LARGEST));
    for piece in pairs.basic_sets()? {
        if piece.constraints()?.iter().try_fold(true, |all, each| is_small(each).map(|small| all && small))? {
            relaxed = relaxed.union(&piece.to_set()?)?;
            continue;
        }
        let mut kept = pairs.space()?.universe()?;
        for constraint in piece.remove_divs()?.constraints()? {
            if is_small(&constraint)? {
                let value = constraint.aff()?.to_piecewise()?;
                let zero = value.sub(&value)?;
                let holds = if constraint.is_equality()? { zero.eq_set(&value) } else { zero.le_set(&value) };
                kept = kept.intersect(&holds?)?;
            }
        }
        relaxed = relaxed.union(&kept)?;
    }
    relaxed.unwrap()
}

/// isl's outer band, as far as it is of use: a deep statement shifted by a size overlaps nothing.
fn scheduled(nest: &Nest) -> Result<Vec<ScheduleDim>> {
    let kernel = nest.kernel();
    let domain = nest
        .statements
        .iter()
        .try_fold(UnionSet::empty()?, |all, &s| all.union(&kernel.statements[s].domain.to_union()?))?;
    let dependences = nest
        .edges
        .iter()
        .try_fold(UnionMap::empty()?, |all, edge| all.union(&without_sizes(&edge.relation)?.to_union()?))?;
    let maps = match isl::outer_band(&domain, &dependences, &"{ : }".parse()?) {
        Ok(Some(band)) => band.maps()?,
        Ok(None) | Err(isl::Error::Invalid(_)) => return Ok(Vec::new()),
        Err(error) => return Err(error),
    };
    let (mut band, deepest): (Vec<ScheduleDim>, _) = (Vec::new(), nest.deepest());
    for member in 0..maps.first().map_or(Ok(0), |map| map.dim(Dim::Out))? {
        let mut dim = ScheduleDim::default();
        for map in &maps {
            dim.0.extend(
                Affine::of_output(map, member)?
                    .map(|function| Ok((names::statement(&map.name(Dim::In)?)?, function)))
                    .transpose()?,
            );
        }
        let whole = nest.statements.iter().all(|s| dim.0.contains_key(s));
        if !whole
            || deepest.iter().any(|&s| !dim.of(s).parameters.is_empty())
            || nest.direction(&dim)? == Direction::Back
        {
            continue;
        }
        let adds = |&s: &usize| independent(band.iter().chain([&dim]).map(|dim| dim.of(s))) > band.len();
        if nest.varies(&dim) && deepest.iter().any(adds) {
            band.push(dim);
        }
    }
    Ok(band)
}
