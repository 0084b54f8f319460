//! Loops cut into chunks, and statements moved out of a loop.

use super::{counter, substitute};
use crate::graph::{Edge, Nest, shared_depth};
use isl::{Dim, Map, Result};
use region::{BinaryOp, Expr, Loop, Statement, Type};

/// The iterations in each chunk, if the loop counts chunks. The next loop, if there is one, counts within a chunk.
pub(crate) fn chunk_size(level: &Loop) -> Option<i64> {
    level.counter.rsplit_once(" / ")?.1.parse().ok()
}

/// The statement with dimension `level` cut into a chunk and a place in it, in a loop of its own at `place`.
pub(super) fn in_chunks(mut statement: Statement, level: usize, size: i64, place: usize) -> Result<Statement> {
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
    let Loop { counter, span } = statement.loops[level].clone();
    statement
        .loops
        .splice(level..=level, ["/", "%"].map(|op| Loop { counter: format!("{counter} {op} {size}"), span }));
    statement.position.truncate(level);
    statement.position.push(place);
    statement.position.resize(statement.loops.len() + 1, 0);
    Ok(statement)
}

/// Whether statement `s` can get a loop of its own after loop `level`, because nothing else in that loop waits for it.
pub(super) fn may_leave(whole: &Nest, s: usize, level: usize) -> Result<bool> {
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
pub(super) fn is_independent(whole: &Nest, s: usize, level: usize) -> Result<bool> {
    for edge in whole.edges.iter().filter(|edge| edge.from == s && edge.to == s) {
        let same = (0..level).try_fold(edge.relation.clone(), |pairs, d| pairs.equate(Dim::In, d, Dim::Out, d))?;
        if !same.is_subset(&same.equate(Dim::In, level, Dim::Out, level)?)? {
            return Ok(false);
        }
    }
    Ok(true)
}
