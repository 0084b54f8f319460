//! The order of work on one machine: what is fused, how it is tiled, and how threads share the tiles.
//!
//! Statements are grouped, and each group gets a *band*: axes along which every dependence points forward.
//! A band can be cut into tiles of any size. Tiles along an axis that no dependence crosses are independent;
//! failing that, two axes make a pipeline. A band of one axis stays a plain loop, and the search goes on inside.

pub(crate) mod band;
pub(crate) mod points;
pub(crate) mod product;
mod sizes;
mod sums;
pub(crate) mod vectors;

use crate::axis::{Axis, is_skewed};
use crate::graph::{Direction, Nest, variables};
use crate::order::{Order, Sharing, Strip};
use crate::{Options, tasks};
use isl::Result;

/// More statements than this in one loop body run out of registers and prefetch streams.
const MOST_FUSED: usize = 12;

pub(crate) fn arrange(nest: &Nest, options: &Options) -> Result<Order> {
    if !options.loops {
        let alone = |group: &Vec<usize>| {
            let mut order = arrange(&nest.part(group), &Options { loops: true, tasks: false, ..*options })?;
            order.unshare();
            Ok(order)
        };
        return match (&tasks::source_nests(nest)[..], nest.shared_loops().first()) {
            ([_], Some(outer)) if nest.freedom() > 1 => Ok(Order::each(outer, arrange(&nest.step(outer)?, options)?)),
            (groups, _) => tasks::side_by_side(nest, groups.iter().map(alone).collect::<Result<_>>()?),
        };
    }
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for cluster in nest.clusters() {
        match groups.last_mut() {
            Some(last) if worth_fusing(nest, last, &cluster, options)? => last.extend(cluster),
            _ => groups.push(cluster),
        }
    }
    let parts = groups.iter().map(|group| tile(&nest.part(group), options)).collect::<Result<_>>()?;
    if options.tasks { tasks::side_by_side(nest, parts) } else { Ok(Order::sequence(parts)) }
}

/// Sweeps over the same arrays are fused if they can be lined up point by point, so that memory is crossed once.
fn worth_fusing(nest: &Nest, first: &[usize], second: &[usize], options: &Options) -> Result<bool> {
    let (kernel, mut both) = (nest.kernel(), nest.part(&[first, second].concat()));
    if !both.sums().is_empty() {
        let Some(apart) = both.sums_apart()?.filter(|apart| apart.rest.sums().is_empty()) else { return Ok(false) };
        if !sums::takes_turns(&both)? {
            return Ok(false);
        }
        both = apart.rest;
    }
    let arrays = variables(kernel, first);
    let freedom = both.freedom();
    let memory = |v: &region::VarId| kernel.variables[v.0].record.ok_or(*v);
    let spans_the_sweep = |v: &region::VarId| {
        arrays.iter().any(|own| memory(own) == memory(v)) && kernel.variables[v.0].dimensions.len() >= freedom
    };
    if options.simple
        || freedom == 0
        || both.statements.len() > MOST_FUSED
        || !variables(kernel, second).iter().any(spans_the_sweep)
        || both.statements.iter().any(|&s| both.scope.freedom(s) < freedom)
        || both.statements.iter().any(|&s| !kernel.tallies(s).is_empty())
        || product::find(&both).is_some()
    {
        return Ok(false);
    }
    let band = band::aligned(&both, options)?;
    if band.len() < freedom || band.iter().any(is_skewed) {
        return Ok(false);
    }
    // A single axis cannot be a pipeline, so fusing must leave it free of dependences.
    Ok(freedom > 1 || both.direction(&band[0])? == Direction::Level)
}

fn tile(nest: &Nest, options: &Options) -> Result<Order> {
    if nest.freedom() == 0 {
        return points::arrange(nest, &[]);
    }
    if !nest.sums().is_empty() {
        return sums::arrange(nest, options);
    }
    if let Some(lanes) = vectors::find(nest)? {
        return lanes.arrange(nest);
    }
    let band = band::find(nest, options)?;
    let (mut free, mut crossed) = (Vec::new(), Vec::new());
    for axis in &band {
        if nest.direction(axis)? == Direction::Level { free.push(axis.clone()) } else { crossed.push(axis.clone()) }
    }
    match (free.len(), crossed.as_slice()) {
        (0, []) => points::arrange(nest, &[]),
        (0, [only]) if let Some(order) = in_epochs(nest, only, options)? => Ok(order),
        (0, [first, rest @ ..]) if rest.is_empty() || (rest.len() == 1 && nest.is_short(first)?) => {
            Ok(Order::each(first, arrange(&nest.step(first)?, options)?))
        }
        (0, _) => {
            let mut strips = sizes::choose(nest, &band)?;
            // Tangled tiles are slow. In one row of the pipeline, they would hold up all threads but one. The rows
            // along the other axis grow longer, so threads finish together only if those are thin.
            if strips.len() == 3 && product::tangles_in_one_strip(nest, &band, &band[1])? {
                strips.swap(1, 2);
                strips[1].size /= 2;
            }
            // With three axes the first is usually time, and short: threads share the two after it.
            let (before, rest) = strips.split_at(usize::from(strips.len() > 2));
            layers(nest, &band, before, (&rest[..2], Sharing::Pipeline), &rest[2..])
        }
        _ => {
            let strips = sizes::choose(nest, &band)?;
            let (mut shared, mut after): (Vec<Strip>, Vec<Strip>) =
                strips.into_iter().partition(|strip| free.contains(&strip.axis));
            after.splice(..0, shared.drain(shared.len().min(3)..));
            if product::stands_alone(nest)? {
                // Register tiles block their own sum.
                after.retain(|strip| free.contains(&strip.axis));
            }
            layers(nest, &band, &[], (&shared, Sharing::Parallel), &after)
        }
    }
}

/// Time tiles for sweeps that also keep a small result for each step, such as its largest change. A few steps at a
/// time, the statements that begin and combine those results run before and after the sweeps.
fn in_epochs(nest: &Nest, time: &Axis, options: &Options) -> Result<Option<Order>> {
    const STEPS: i64 = 32;
    let (epoch, components) = (nest.strip(time), nest.components());
    let is_sweep = |own: &Vec<usize>| nest.part(own).freedom() == nest.freedom();
    let (before, rest) = components.split_at(components.iter().position(is_sweep).unwrap_or(0));
    let (sweeps, after) = rest.split_at(rest.iter().rposition(is_sweep).map_or(0, |last| last + 1));
    // What lies between two sweeps goes first if it waits for neither, and last if neither waits for it.
    let (mut before, mut after, mut inside) = (before.concat(), after.concat(), sweeps.concat());
    for own in sweeps.iter().filter(|own| !is_sweep(own)) {
        let enters = nest
            .edges
            .iter()
            .any(|edge| own.contains(&edge.to) && !own.contains(&edge.from) && !before.contains(&edge.from));
        inside.retain(|s| !own.contains(s));
        (if enters { &mut after } else { &mut before }).extend(own);
    }
    let sweeps = epoch.part(&inside);
    let is_awaited = nest.edges.iter().any(|edge| after.contains(&edge.from) && !after.contains(&edge.to));
    if inside.len() == nest.statements.len()
        || is_awaited
        || nest.freedom() < 3
        || band::find(&sweeps, options)?.len() < nest.freedom()
    {
        return Ok(None);
    }
    let around = |statements: &[usize]| {
        (!statements.is_empty()).then(|| points::arrange(&epoch.part(statements), &[])).transpose()
    };
    let body = Order::sequence(
        [around(&before)?, Some(tile(&sweeps, options)?), around(&after)?].into_iter().flatten().collect(),
    );
    Ok(Some(Order::tiles(&[Strip { axis: time.clone(), size: STEPS }], Sharing::Serial, body)))
}

/// Serial strips, then the shared ones, then serial ones again, around the points of a tile.
fn layers(nest: &Nest, band: &[Axis], before: &[Strip], shared: (&[Strip], Sharing), after: &[Strip]) -> Result<Order> {
    let inside = before.iter().chain(shared.0).chain(after).fold(nest.clone(), |nest, strip| nest.strip(&strip.axis));
    let serial = |body, strip: &Strip| Order::tiles(std::slice::from_ref(strip), Sharing::Serial, body);
    let body = after.iter().rev().fold(product::arrange(&inside, band)?, serial);
    Ok(before.iter().rev().fold(Order::tiles(shared.0, shared.1, body), serial))
}
