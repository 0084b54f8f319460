//! Vectors across an outer loop, for nests that accumulate along their inner ones: convolutions, filters, all pairs.
//!
//! Each lane goes through the inner loops in the source's order, with its sums in registers. So no sum changes, and
//! no iteration waits for the one before it. Where a second outer loop reads the same vectors, a few of its
//! iterations join them, which makes a register tile.

use super::points::source_schedule;
use crate::affine::{Affine, ScheduleDim};
use crate::analysis::{Direction, Nest, find_product};
use crate::schedule::{Product, Schedule, Sharing, Strip};
use crate::statements::{depth, uses};
use isl::Result;
use region::{Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Type, VarId};

/// These have instructions, and cannot set `errno`. Each comes also with `f`.
const EXACT: [&str; 12] =
    ["fabs", "fmax", "fmin", "floor", "ceil", "trunc", "round", "rint", "nearbyint", "copysign", "abs", "labs"];

/// The loads of single elements that take the place of a vector's.
const GATHER: usize = 6;

/// The loops whose iterations are independent.
pub(super) struct Lanes {
    outer: Vec<ScheduleDim>,
    rows: Option<ScheduleDim>,
    along: ScheduleDim,
}

fn computes(kernel: &Kernel, statement: usize, test: &dyn Fn(&Expr) -> bool) -> bool {
    kernel.statements[statement]
        .body
        .iter()
        .any(|node| node.any(&|node| node.expressions().iter().any(|expr| expr.any(test))))
}

/// Whether nothing can tell in which order independent instances of the statements take their steps.
pub fn may_interleave(kernel: &Kernel, statements: &[usize]) -> bool {
    let is_one_of = |names: &[&str], name: &str| {
        names.iter().any(|known| name.strip_prefix(known).is_some_and(|rest| matches!(rest, "" | "f")))
    };
    let calls = |statement: usize, allowed: &[&str]| {
        let is_other =
            |name: &str| !is_one_of(&EXACT, name) && !is_one_of(allowed, name.trim_start_matches("stayput_"));
        computes(kernel, statement, &|part| matches!(&part.kind, ExprKind::Call(name, _) if is_other(name)))
    };
    // Among other errors, it would matter which root failed last.
    let roots: &[&str] = if (0..kernel.statements.len()).any(|s| calls(s, &["sqrt"])) { &[] } else { &["sqrt"] };
    statements.iter().all(|&s| !calls(s, roots))
}

/// Whether all that the statements do can be done for several instances at once.
pub fn fit_vectors(kernel: &Kernel, statements: &[usize]) -> bool {
    let differs = |part: &Expr, counter: VarId| match &part.kind {
        ExprKind::Load(place) => {
            place.variable != counter
                && (!place.subscripts.is_empty() || kernel.variables[place.variable.0].home != Home::Program)
        }
        kind => matches!(kind, ExprKind::Counter(_)),
    };
    let is_uneven = |node: &Node| match node.kind {
        NodeKind::For { counter, .. } => node.expressions().iter().any(|head| head.any(&|part| differs(part, counter))),
        ref kind => matches!(kind, NodeKind::While { .. } | NodeKind::Break | NodeKind::Continue),
    };
    let fits = |&s: &usize| {
        !computes(kernel, s, &|part| part.ty.bytes() > 8 || matches!(part.ty, Type::Complex(_)))
            && !kernel.statements[s].body.iter().any(|node| node.any(&is_uneven))
    };
    kernel.speculation.is_none() && may_interleave(kernel, statements) && statements.iter().all(fits)
}

/// A deepest statement, as the choice of lanes sees it.
struct Accumulation<'k> {
    /// Its open dimensions that are not independent.
    inner: Vec<usize>,
    /// What it reads anew as those move.
    operands: Vec<&'k Place>,
}

fn moves(place: &Place, dimension: usize) -> bool {
    place.subscripts.iter().any(|subscript| uses(subscript, dimension))
}

impl<'k> Accumulation<'k> {
    /// None if it stores in its innermost loop, or streams through an array, which is best done along its rows.
    fn of(nest: &Nest<'k>, statement: usize, free: &[usize]) -> Result<Option<Accumulation<'k>>> {
        let (kernel, count) = (nest.kernel(), depth(nest.kernel(), statement));
        let is_inner = |d: &usize| !free.contains(d) && nest.scope.varies(statement, &Affine::counter(count, *d));
        let (deepest, inner) = (&kernel.statements[statement], Vec::from_iter((0..count).filter(is_inner)));
        let Some(&innermost) = inner.last() else { return Ok(None) };
        let (mut operands, mut stores) = (Vec::new(), false);
        let mut look = |place: &'k Place, write: bool| {
            stores |= write && kernel.variables[place.variable.0].home == Home::Program && moves(place, innermost);
            operands.extend((!write && moves(place, innermost) && !operands.contains(&place)).then_some(place));
        };
        deepest.body.iter().for_each(|node| node.walk_places(&mut look));
        operands.retain(|place| kernel.variables[place.variable.0].home == Home::Program);
        let domain = nest.scope.domain(statement)?;
        for access in deepest.accesses.iter().filter(|access| kernel.variables[access.variable.0].home == Home::Program)
        {
            if stores || access.relation.intersect_domain(&domain)?.is_injective()? {
                return Ok(None);
            }
        }
        let accumulates = nest.edges.iter().any(|edge| edge.to == statement) && !stores;
        Ok(accumulates.then_some(Accumulation { inner, operands }))
    }

    /// The loads in an iteration, if the lanes lie along this dimension.
    fn loads(&self, kernel: &Kernel, along: usize) -> usize {
        let cost = |place: &&Place| match place.subscripts.split_last() {
            _ if !moves(place, along) => 1,
            Some((_, slower)) if slower.iter().any(|subscript| uses(subscript, along)) => GATHER,
            _ if kernel.variables[place.variable.0].record.is_some() => GATHER,
            _ => 1,
        };
        self.operands.iter().map(cost).sum()
    }

    /// How many vectors are the same for all values of `rows`.
    fn shared(&self, along: usize, rows: usize) -> usize {
        self.operands.iter().filter(|place| moves(place, along) && !moves(place, rows)).count()
    }
}

pub(super) fn find(nest: &Nest) -> Result<Option<Lanes>> {
    let (kernel, mut free) = (nest.kernel(), Vec::new());
    if !fit_vectors(kernel, &nest.statements) {
        return Ok(None);
    }
    for (dimension, dim) in nest.source_loops().iter().enumerate() {
        free.extend((nest.varies(dim) && nest.direction(dim)? == Direction::Level).then_some(dimension));
    }
    let all = nest.deepest().into_iter().map(|statement| Accumulation::of(nest, statement, &free));
    let Some(all) = all.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
    // A product with one sum does better with packed panels.
    if let Some(Product { row, column, .. }) = find_product(nest)
        && all.iter().all(|sum| sum.inner.iter().filter(|d| ![row, column].contains(d)).count() == 1)
    {
        return Ok(None);
    }
    let (dim, mut long) = (|d: usize| ScheduleDim::counter(kernel, &nest.statements, d), Vec::new());
    for &d in free.iter().rev() {
        long.extend((!nest.is_short(&dim(d))?).then_some(d));
    }
    let loads = |along: &usize| all.iter().map(|sum| sum.loads(kernel, *along)).sum::<usize>();
    let Some(along) = long.iter().copied().min_by_key(loads) else { return Ok(None) };
    let shared = |rows: &usize| all.iter().map(|sum| sum.shared(along, *rows)).sum::<usize>();
    let rows = long.iter().copied().filter(|rows| *rows != along && shared(rows) > 0).max_by_key(shared);
    let outer = free.iter().filter(|d| **d != along && Some(**d) != rows).map(|d| dim(*d)).collect();
    Ok(Some(Lanes { outer, rows: rows.map(dim), along: dim(along) }))
}

fn as_written(nest: &Nest) -> Result<Schedule> {
    match nest.shared_loops().first() {
        Some(dim) => Ok(Schedule::each(dim, as_written(&nest.step(dim)?)?)),
        None => source_schedule(nest, &as_written),
    }
}

impl Lanes {
    /// Tiles that threads share, and the loops in each. With rows, a tile is narrow enough for the cache to keep the
    /// vectors that they share.
    pub(super) fn arrange(&self, nest: &Nest) -> Result<Schedule> {
        let strip = |dim: &ScheduleDim, size| Strip { dim: dim.clone(), size };
        let [other, lanes] = if self.rows.is_some() { [4, 64] } else { [16, 2048] };
        let outer = self.outer.iter().map(|dim| strip(dim, other));
        let all =
            Vec::from_iter(outer.chain(self.rows.iter().map(|dim| strip(dim, 64))).chain([strip(&self.along, lanes)]));
        let shared = &all[all.len().saturating_sub(3)..];
        let point = all.iter().try_fold(nest.clone(), |nest, strip| nest.step(&strip.dim))?;
        let across = self.rows.iter().chain([&self.along]).rev();
        let vectors = across.fold(as_written(&point)?, |body, dim| Schedule::Loop {
            dim: dim.clone(),
            vector: true,
            body: Box::new(body),
        });
        let body = self.outer.iter().rev().fold(vectors, |body, dim| Schedule::each(dim, body));
        Ok(Schedule::tiles(shared, Sharing::Parallel, body))
    }
}
