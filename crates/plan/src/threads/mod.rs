//! The order of work on one machine: what is fused, how it is tiled, and how threads share the tiles.
//!
//! Statements are grouped, and each group gets a *band*: dimensions along which every dependence points forward.
//! A band can be cut into tiles of any size. Tiles along a dimension that no dependence crosses are independent;
//! failing that, two dimensions make a pipeline. A band of one dimension stays a plain loop, and the search goes on
//! inside.

pub(crate) mod band;
pub(crate) mod blame;
mod points;
mod product;
mod recurrences;
mod sizes;
pub(crate) mod storage;
mod sums;
pub(crate) mod vectors;

use crate::affine::{ScheduleDim, is_skewed};
use crate::analysis::{Direction, Nest, find_product, source_nests};
use crate::options::Options;
use crate::schedule::{Schedule, Sharing, Strip};
use crate::statements::variables;
use crate::tasks::side_by_side;
use isl::Result;

/// More statements than this in one loop body run out of registers and prefetch streams.
const MOST_FUSED: usize = 12;

pub fn arrange(nest: &Nest, options: &Options) -> Result<Schedule> {
    if !options.loops {
        let alone = |group: &Vec<usize>| {
            let mut schedule = arrange(&nest.part(group), &Options { loops: true, tasks: false, ..*options })?;
            schedule.unshare();
            Ok(schedule)
        };
        return match (&source_nests(nest)[..], nest.shared_loops().first()) {
            ([_], Some(outer)) if nest.remaining_depth() > 1 => {
                Ok(Schedule::each(outer, arrange(&nest.step(outer)?, options)?))
            }
            (groups, _) => side_by_side(nest, groups.iter().map(alone).collect::<Result<_>>()?),
        };
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for cluster in nest.clusters() {
        match groups.last_mut() {
            Some(last) if worth_fusing(nest, last, &cluster, options)? => last.extend(cluster),
            _ => groups.push(cluster),
        }
    }
    let scheduled = |(group, is_pair): &(Vec<usize>, bool)| {
        let part = nest.part(group);
        if !is_pair {
            return tile(&part, options);
        }
        let both = ScheduleDim::counter(nest.kernel(), &part.statements, 0);
        Ok(Schedule::each(&both, arrange(&part.step(&both)?, options)?))
    };
    let parts = recurrences::in_pairs(nest, groups)?.iter().map(scheduled).collect::<Result<_>>()?;
    if options.tasks { side_by_side(nest, parts) } else { Ok(Schedule::sequence(parts)) }
}

/// Sweeps over the same arrays are fused if they can be lined up point by point, so that memory is crossed once.
fn worth_fusing(nest: &Nest, first: &[usize], second: &[usize], options: &Options) -> Result<bool> {
    let (kernel, mut both) = (nest.kernel(), nest.part(&[first, second].concat()));
    if !both.sums().is_empty() {
        let Some(split) = both.split_sums()?.filter(|split| split.rest.sums().is_empty()) else { return Ok(false) };
        if !sums::takes_turns(&both)? {
            return Ok(false);
        }
        both = split.rest;
    }
    let arrays = variables(kernel, first);
    let remaining_depth = both.remaining_depth();
    let memory = |v: &region::VarId| kernel.variables[v.0].record.ok_or(*v);
    let spans_the_sweep = |v: &region::VarId| {
        arrays.iter().any(|array| memory(array) == memory(v))
            && kernel.variables[v.0].dimensions.len() >= remaining_depth
    };
    if options.simple
        || remaining_depth == 0
        || both.statements.len() > MOST_FUSED
        || !variables(kernel, second).iter().any(spans_the_sweep)
        || both.statements.iter().any(|&s| both.scope.remaining_depth(s) < remaining_depth)
        || both.statements.iter().any(|&s| !kernel.array_reductions(s).is_empty())
        || find_product(&both).is_some()
    {
        return Ok(false);
    }
    let band = band::aligned(&both, options)?;
    if band.len() < remaining_depth || band.iter().any(is_skewed) {
        return Ok(false);
    }
    // A single dimension cannot be a pipeline, so fusing must leave it free of dependences.
    Ok(remaining_depth > 1 || both.direction(&band[0])? == Direction::Level)
}

fn tile(nest: &Nest, options: &Options) -> Result<Schedule> {
    if nest.remaining_depth() == 0 {
        return points::arrange(nest, &[]);
    }
    if !nest.sums().is_empty() {
        return sums::arrange(nest, options, arrange);
    }
    if let Some(lanes) = vectors::find(nest)? {
        return lanes.arrange(nest);
    }
    let band = band::find(nest, options)?;
    let (mut free, mut crossed) = (Vec::new(), Vec::new());
    for dim in &band {
        if nest.direction(dim)? == Direction::Level { free.push(dim.clone()) } else { crossed.push(dim.clone()) }
    }
    match (free.len(), crossed.as_slice()) {
        (0, []) => points::arrange(nest, &[]),
        (0, [only]) if let Some(schedule) = in_time_tiles(nest, only, options)? => Ok(schedule),
        (0, [first, rest @ ..]) if rest.is_empty() || (rest.len() == 1 && nest.is_short(first)?) => {
            Ok(Schedule::each(first, arrange(&nest.step(first)?, options)?))
        }
        (0, _) => {
            let mut strips = sizes::choose(nest, &band)?;
            // Tangled tiles are slow. In one row of the pipeline, they would hold up all threads but one. The rows
            // along the other dimension grow longer, so threads finish together only if those are thin.
            if strips.len() == 3 && product::tangles_in_one_strip(nest, &band, &band[1])? {
                strips.swap(1, 2);
                strips[1].size /= 2;
            }
            // With three dimensions the first is usually time, and short: threads share the two after it.
            let (before, rest) = strips.split_at(usize::from(strips.len() > 2));
            layers(nest, &band, before, (&rest[..2], Sharing::Pipeline), &rest[2..])
        }
        _ => {
            let strips = sizes::choose(nest, &band)?;
            let (mut shared, mut after): (Vec<Strip>, Vec<Strip>) =
                strips.into_iter().partition(|strip| free.contains(&strip.dim));
            after.splice(..0, shared.drain(shared.len().min(3)..));
            if product::stands_alone(nest)? {
                // Register tiles block their own sum.
                after.retain(|strip| free.contains(&strip.dim));
            }
            layers(nest, &band, &[], (&shared, Sharing::Parallel), &after)
        }
    }
}

/// Time tiles for sweeps that also keep a small result for each step, such as its largest change. A few steps at a
/// time, the statements that begin and combine those results run before and after the sweeps.
fn in_time_tiles(nest: &Nest, time: &ScheduleDim, options: &Options) -> Result<Option<Schedule>> {
    const STEPS: i64 = 32;
    let (time_tile, components) = (nest.strip(time), nest.components());
    let is_sweep = |group: &Vec<usize>| nest.part(group).remaining_depth() == nest.remaining_depth();
    let (before, rest) = components.split_at(components.iter().position(is_sweep).unwrap_or(0));
    let (sweeps, after) = rest.split_at(rest.iter().rposition(is_sweep).map_or(0, |last| last + 1));
    // What lies between two sweeps goes first if it waits for neither, and last if neither waits for it.
    let (mut before, mut after, mut inside) = (before.concat(), after.concat(), sweeps.concat());
    for group in sweeps.iter().filter(|group| !is_sweep(group)) {
        let enters = nest
            .edges
            .iter()
            .any(|edge| group.contains(&edge.to) && !group.contains(&edge.from) && !before.contains(&edge.from));
        inside.retain(|s| !group.contains(s));
        (if enters { &mut after } else { &mut before }).extend(group);
    }
    let sweeps = time_tile.part(&inside);
    let is_awaited = nest.edges.iter().any(|edge| after.contains(&edge.from) && !after.contains(&edge.to));
    if inside.len() == nest.statements.len()
        || is_awaited
        || nest.remaining_depth() < 3
        || band::find(&sweeps, options)?.len() < nest.remaining_depth()
    {
        return Ok(None);
    }
    let around = |statements: &[usize]| {
        (!statements.is_empty()).then(|| points::arrange(&time_tile.part(statements), &[])).transpose()
    };
    let body = Schedule::sequence(
        [around(&before)?, Some(tile(&sweeps, options)?), around(&after)?].into_iter().flatten().collect(),
    );
    Ok(Some(Schedule::tiles(&[Strip { dim: time.clone(), size: STEPS }], Sharing::Serial, body)))
}

/// Serial strips, then the shared ones, then serial ones again, around the points of a tile.
fn layers(
    nest: &Nest,
    band: &[ScheduleDim],
    before: &[Strip],
    shared: (&[Strip], Sharing),
    after: &[Strip],
) -> Result<Schedule> {
    let inside = before.iter().chain(shared.0).chain(after).fold(nest.clone(), |nest, strip| nest.strip(&strip.dim));
    let serial = |body, strip: &Strip| Schedule::tiles(std::slice::from_ref(strip), Sharing::Serial, body);
    let body = after.iter().rev().fold(product::arrange(&inside, band)?, serial);
    Ok(before.iter().rev().fold(Schedule::tiles(shared.0, shared.1, body), serial))
}
