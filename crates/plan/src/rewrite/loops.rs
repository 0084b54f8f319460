//! What several rewrites ask of loops, and do to them.

use crate::affine::{Affine, ScheduleDim, fixed_volume};
use crate::analysis::{Direction, Edge, Nest};
use crate::statements::shared_depth;
use isl::{Dim, Map, Result};
use region::integers::counter;
use region::{Access, BinaryOp, Dimension, Expr, ExprKind, Kernel, Loop, Node, Statement, Type};

/// The iterations in a chunk.
pub const CHUNK: i64 = 256;

/// Puts `value(d)` in the place of each counter `d`.
pub fn substitute(body: &mut [Node], value: &dyn Fn(usize) -> Expr) {
    for node in body {
        node.rewrite_expressions(&mut |expr| {
            if let ExprKind::Counter(dimension) = expr.kind {
                *expr = value(dimension);
            }
        });
    }
}

/// The statement with dimension `level` cut into a chunk and a place in it, in a loop of its own at `place`.
pub fn in_chunks(mut statement: Statement, level: usize, size: i64, place: usize) -> Result<Statement> {
    let names = |range: std::ops::Range<usize>| range.map(|d| format!("i{d}")).collect::<Vec<_>>();
    let (outer, inner) = (names(0..level), names(level + 1..statement.loops.len()));
    let tuple = |middle: &str| [&outer[..], &[middle.into()], &inner].concat().join(", ");
    let cut: Map =
        format!("{{ [{}] -> [{}] : i = {size}c + o and 0 <= o < {size} }}", tuple("i"), tuple("c, o")).parse()?;
    statement.domain = statement.domain.reset_name()?.apply(&cut)?;
    for access in &mut statement.accesses {
        access.relation = access.relation.reset_name(Dim::In)?.apply_domain(&cut)?;
    }
    let first = Expr::binary(BinaryOp::Mul, Expr::int(size.into(), Type::INDEX), counter(level), Type::INDEX);
    let whole = Expr::binary(BinaryOp::Add, first, counter(level + 1), Type::INDEX);
    substitute(&mut statement.body, &|d| if d == level { whole.clone() } else { counter(d + usize::from(d > level)) });
    let Loop { counter, span, .. } = statement.loops[level].clone();
    let [chunks, within] = ["/", "%"].map(|op| Loop::new(format!("{counter} {op} {size}"), span));
    statement.loops.splice(level..=level, [Loop { chunk: Some(size), ..chunks }, within]);
    statement.position.truncate(level);
    statement.position.push(place);
    statement.position.resize(statement.loops.len() + 1, 0);
    Ok(statement)
}

/// Whether statement `s` can get a loop of its own after loop `level`, because nothing else in that loop waits for it.
pub fn may_leave(whole: &Nest, s: usize, level: usize) -> Result<bool> {
    let is_beside = |other: usize| other != s && shared_depth(whole.kernel(), s, other) > level;
    for edge in whole.edges.iter().filter(|edge| edge.from == s && is_beside(edge.to)) {
        let same = (0..level).try_fold(edge.relation.clone(), |pairs, d| pairs.equate(Dim::In, d, Dim::Out, d))?;
        if Edge::narrowed(edge, same)?.is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether loop `level` carries no dependence of statement `s` on itself.
pub fn is_independent(whole: &Nest, s: usize, level: usize) -> Result<bool> {
    for edge in whole.edges.iter().filter(|edge| edge.from == s && edge.to == s) {
        let same = (0..level).try_fold(edge.relation.clone(), |pairs, d| pairs.equate(Dim::In, d, Dim::Out, d))?;
        if !same.is_subset(&same.equate(Dim::In, level, Dim::Out, level)?)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The cycle of statement `s` within one iteration of its first `level` loops, unless one of those is parallel.
pub fn within_serial_loops<'k>(whole: &Nest<'k>, s: usize, level: usize) -> Result<Option<Nest<'k>>> {
    let (kernel, shared) = (whole.kernel(), |other: usize| shared_depth(whole.kernel(), s, other));
    let cycle = whole.components().into_iter().find(|cycle| cycle.contains(&s)).unwrap_or_default();
    let mut nest = whole.part(&cycle);
    for d in 0..level {
        nest = nest.part(&cycle.iter().copied().filter(|&other| shared(other) > d).collect::<Vec<_>>());
        let dim = ScheduleDim::counter(kernel, &nest.statements, d);
        if nest.direction(&dim)? == Direction::Level {
            return Ok(None);
        }
        nest = nest.step(&dim)?;
    }
    Ok(Some(nest))
}

/// A sum that never has this many terms is left alone.
const LEAST_TERMS: i64 = 1000;

/// Whether the loops from `level` inwards are long, and those around them do not pick the rows that they walk along.
/// A sum for each row of an array does better in a pipeline.
pub fn is_one_long_sum(kernel: &Kernel, s: usize, level: usize) -> Result<bool> {
    let statement = &kernel.statements[s];
    for access in &statement.accesses {
        let walked = counters_in_space(kernel, access)?;
        if walked.iter().any(|&d| d < level) && walked.iter().any(|&d| d >= level) {
            return Ok(false);
        }
    }
    Ok(fixed_volume(&statement.domain.project_out(Dim::SET, 0, level)?).is_none_or(|count| count >= LEAST_TERMS))
}

/// The counters that the subscripts follow. That leaves out copies of a temporary, and a choice of buffer like `t % 2`.
pub fn counters_in_space(kernel: &Kernel, access: &Access) -> Result<Vec<usize>> {
    let (dimensions, mut counters) = (&kernel.variables[access.variable.0].dimensions, Vec::new());
    for d in (0..dimensions.len()).filter(|&d| dimensions[d] != Dimension::of_copies()) {
        let factors = Affine::of_output(&access.relation, d)?.map_or(Vec::new(), |function| function.counters);
        counters.extend((0..factors.len()).filter(|&counter| factors[counter] != 0));
    }
    Ok(counters)
}
