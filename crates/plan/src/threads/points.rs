//! The loops inside a tile.
//!
//! The innermost loop walks along memory, and holds one statement wherever dependences allow, so that the C
//! compiler vectorises it. If it is a recurrence, several rows advance together to hide its latency.

use super::storage::sets_layout;
use crate::affine::ScheduleDim;
use crate::analysis::{Direction, Nest};
use crate::schedule::{Schedule, Sharing, Strip};
use crate::statements::{depth, uses};
use isl::Result;
use region::{Expr, ExprKind, Home, Kernel, Node, NodeKind, Place};

/// Enough independent chains to fill the floating-point units, and few enough for the ways of a cache.
const INTERLEAVED_ROWS: i64 = 6;

/// `band` holds dimensions along which every dependence points forward.
pub fn arrange(nest: &Nest, band: &[ScheduleDim]) -> Result<Schedule> {
    let open: Vec<ScheduleDim> = band.iter().filter(|dim| nest.varies(dim)).cloned().collect();
    // Statements that the band lines up stay together down to single rows, which then pass through the first cache.
    let lined_up = open.len() >= 2 && open.len() == nest.remaining_depth();
    let groups =
        if lined_up && !has_recurrence(nest, &open)? { vec![nest.statements.clone()] } else { nest.components() };
    Ok(Schedule::sequence(groups.iter().map(|group| nest_loops(&nest.part(group), &open)).collect::<Result<_>>()?))
}

/// Whether only two loops are left, and a cycle of dependences runs along the inner one.
fn has_recurrence(nest: &Nest, band: &[ScheduleDim]) -> Result<bool> {
    let [a, b] = band else { return Ok(false) };
    let (outer, inner) = if contiguity(nest, a) > contiguity(nest, b) { (b, a) } else { (a, b) };
    let row = nest.step(outer)?;
    for component in row.components() {
        if row.part(&component).direction(inner)? != Direction::Level && !is_quick(nest.kernel(), &component) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the cycle has no latency to hide, and does best along memory.
fn is_quick(kernel: &Kernel, cycle: &[usize]) -> bool {
    matches!(cycle, [only] if is_integer_sum(kernel, *only) || only_picks(kernel, *only))
}

/// Whether all that passes along its innermost loop are temporaries that take no arithmetic, such as a row's maximum.
fn only_picks(kernel: &Kernel, statement: usize) -> bool {
    let candidate = &kernel.statements[statement];
    let is_carried = |place: &Place| {
        let mut accesses = candidate.accesses.iter().filter(|access| access.variable == place.variable);
        accesses.clone().any(|access| access.write) && accesses.any(|access| !access.write)
    };
    // `fmax` takes as long as an addition unless its loop is in vectors, which it cannot be beside branches or calls.
    let calls = |part: &Expr| matches!(&part.kind, ExprKind::Call(name, _) if !["fabs", "fmax", "fmin"].iter().any(|exact| name.starts_with(exact)));
    let is_straight = candidate
        .body
        .iter()
        .all(|node| node.lists().is_empty() && !node.expressions().iter().any(|expr| expr.any(&calls)));
    let computes = |part: &Expr| {
        let is_slow_call = matches!(part.kind, ExprKind::Call(..)) && !is_straight;
        let is_arithmetic = (is_slow_call || matches!(part.kind, ExprKind::Binary(..))) && !part.ty.is_integer();
        is_arithmetic && part.any(&|operand| matches!(&operand.kind, ExprKind::Load(place) if is_carried(place)))
    };
    let hinders = |node: &Node| {
        let is_kept = |place: &Place| {
            kernel.variables[place.variable.0].home == Home::Temporary && place.fixed_from() < candidate.loops.len()
        };
        matches!(&node.kind, NodeKind::Assign { target, .. } if is_carried(target) && !is_kept(target))
            || node.expressions().iter().any(|expr| expr.any(&computes))
    };
    !candidate.body.iter().any(|node| node.any(&hinders))
}

/// The C compiler vectorises these by itself.
fn is_integer_sum(kernel: &Kernel, statement: usize) -> bool {
    let (candidate, mut plain) = (&kernel.statements[statement], true);
    let mut look = |place: &Place, written: bool| {
        let moves = place.subscripts.iter().any(|subscript| uses(subscript, candidate.loops.len() - 1));
        plain &= !written || (!moves && kernel.variables[place.variable.0].ty.is_integer());
    };
    candidate.body.iter().for_each(|node| node.walk_places(&mut look));
    plain
}

fn nest_loops(nest: &Nest, band: &[ScheduleDim]) -> Result<Schedule> {
    let mut legal: Vec<ScheduleDim> = band.iter().filter(|dim| nest.varies(dim)).cloned().collect();
    if legal.len() < nest.remaining_depth() {
        for dim in nest.shared_loops() {
            let known =
                legal.iter().any(|other| nest.statements.iter().all(|&s| other.of(s).counters == dim.of(s).counters));
            if !known && nest.direction(&dim)? != Direction::Back {
                legal.push(dim);
            }
        }
    }
    // Ties go to the loop that was innermost in the source.
    let Some(best) = (0..legal.len()).max_by_key(|&k| contiguity(nest, &legal[k])) else {
        return source_schedule(nest, &|part| arrange(part, &[]));
    };
    let inner = legal.remove(best);
    match legal.first() {
        None => {
            let inside = nest.step(&inner)?;
            let vector = inside.remaining_depth() == 0 && nest.direction(&inner)? == Direction::Level;
            Ok(Schedule::Loop { dim: inner, vector, body: Box::new(arrange(&inside, &[])?) })
        }
        Some(outer) if nest.remaining_depth() == 2 && has_recurrence(nest, &[outer.clone(), inner.clone()])? => {
            interleave(nest, outer, &inner)
        }
        Some(outer) => Ok(Schedule::each(outer, arrange(&nest.step(outer)?, &[&legal[1..], &[inner]].concat())?)),
    }
}

/// A few rows at a time, each one step behind the one before it if it depends on it.
fn interleave(nest: &Nest, rows: &ScheduleDim, along: &ScheduleDim) -> Result<Schedule> {
    let front = if nest.direction(rows)? == Direction::Level { along.clone() } else { along.plus(1, rows) };
    let point = nest.strip(rows).step(&front)?.step(rows)?;
    let body = Schedule::each(&front, Schedule::each(rows, arrange(&point, &[])?));
    Ok(Schedule::tiles(&[Strip { dim: rows.clone(), size: INTERLEAVED_ROWS }], Sharing::Serial, body))
}

/// The outermost loop or sequence of the source's own order, which keeps any dependences, around what `inside` gives.
pub fn source_schedule(nest: &Nest, inside: &dyn Fn(&Nest) -> Result<Schedule>) -> Result<Schedule> {
    if let [only] = nest.statements[..] {
        return Ok(Schedule::Statement(only));
    }
    if let Some(dim) = nest.shared_loops().first() {
        return Ok(Schedule::each(dim, inside(&nest.step(dim)?)?));
    }
    let (kernel, shared) = (nest.kernel(), nest.source_loops().len());
    let parts = nest
        .statements
        .chunk_by(|&a, &b| kernel.statements[a].position[shared] == kernel.statements[b].position[shared]);
    Ok(Schedule::sequence(parts.map(|part| inside(&nest.part(part))).collect::<Result<_>>()?))
}

/// How well a loop along `dim` walks through memory: the higher the better.
pub fn contiguity(nest: &Nest, dim: &ScheduleDim) -> i64 {
    let kernel = nest.kernel();
    let score = |s: usize| match dim.of(s).innermost_counter() {
        Some(counter) if depth(kernel, s) > 0 => counter_contiguity(kernel, s, counter),
        _ => -1,
    };
    nest.deepest().into_iter().map(score).sum()
}

fn counter_contiguity(kernel: &Kernel, statement: usize, counter: usize) -> i64 {
    let (mut score, counts_chunks) = (0, kernel.statements[statement].loops[counter].chunk.is_some());
    let mut rate = |place: &Place, written: bool| {
        let Some((last, others)) = place.subscripts.split_last() else { return };
        score += match (others.iter().any(|subscript| uses(subscript, counter)), uses(last, counter), written) {
            (true, false, _) if !counts_chunks && sets_layout(kernel, statement, place.variable) => 0,
            (true, _, _) => -4,
            (false, true, _) if counts_chunks => -4,
            (false, true, true) => 3,
            (false, true, false) => 2,
            (false, false, _) => 0,
        };
    };
    kernel.statements[statement].body.iter().for_each(|node| node.walk_places(&mut rate));
    score
}
