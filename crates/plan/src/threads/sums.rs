//! Nests with floating sums. Their outer loop is cut into strips, so that few terms are kept at a time.
//!
//! If only the sums tie its iterations together, each thread computes a whole strip and then adds its terms in turn.
//! Otherwise, as in Gauss-Seidel with a residual, all threads share each strip before its terms are added.

use super::points;
use crate::Options;
use crate::graph::Nest;
use crate::order::{Schedule, Sharing, Strip};
use isl::Result;

/// The most iterations in a strip. Fewer are taken where their terms would outgrow the cache.
const STRIP: i64 = 1 << 14;

pub(super) fn arrange(nest: &Nest, options: &Options) -> Result<Schedule> {
    let Some(outer) = nest.shared_loops().into_iter().next() else { return points::arrange(nest, &[]) };
    let apart = match nest.sums_apart()? {
        Some(apart) if apart.rest.statements.is_empty() => {
            return Ok(Schedule::sequence(apart.sums.into_iter().map(Schedule::Sum).collect()));
        }
        Some(apart) if !nest.is_short(&apart.outer)? => apart,
        _ => return Ok(Schedule::each(&outer, super::arrange(&nest.step(&outer)?, options)?)),
    };
    let mut terms = super::arrange(&apart.rest.strip(&outer), &Options { tasks: false, ..*options })?;
    let sharing = if apart.is_parallel()? { Sharing::InTurn } else { Sharing::Serial };
    if sharing == Sharing::InTurn {
        terms.unshare();
    }
    let parts = [terms].into_iter().chain(apart.sums.into_iter().map(Schedule::Sum)).collect();
    Ok(Schedule::tiles(&[Strip { dim: outer, size: STRIP }], sharing, Schedule::Sequence(parts)))
}

/// Whether threads would take strips of the nest in turn.
pub(super) fn takes_turns(nest: &Nest) -> Result<bool> {
    nest.sums_apart()?.map_or(Ok(false), |apart| Ok(apart.is_parallel()? && !nest.is_short(&apart.outer)?))
}
