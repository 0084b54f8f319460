//! Nests with floating sums. Their outer loop is cut into strips, so that few terms are kept at a time.
//!
//! If only the sums tie its iterations together, each thread computes a whole strip and then adds its terms in turn.
//! Otherwise, as in Gauss-Seidel with a residual, all threads share each strip before its terms are added.

use super::points;
use crate::analysis::Nest;
use crate::options::Options;
use crate::schedule::{Schedule, Sharing, Strip};
use isl::Result;

/// The most iterations in a strip. Fewer are taken where their terms would outgrow the cache.
const STRIP: i64 = 1 << 14;

/// `inside` schedules what is left within the outer loop.
pub fn arrange(nest: &Nest, options: &Options, inside: fn(&Nest, &Options) -> Result<Schedule>) -> Result<Schedule> {
    let Some(outer) = nest.shared_loops().into_iter().next() else { return points::arrange(nest, &[]) };
    let split = match nest.split_sums()? {
        Some(split) if split.rest.statements.is_empty() => {
            return Ok(Schedule::sequence(split.sums.into_iter().map(Schedule::Sum).collect()));
        }
        Some(split) if !nest.is_short(&split.outer)? => split,
        _ => return Ok(Schedule::each(&outer, inside(&nest.step(&outer)?, options)?)),
    };
    let mut terms = inside(&split.rest.strip(&outer), &Options { tasks: false, ..*options })?;
    let sharing = if split.is_parallel()? { Sharing::InTurn } else { Sharing::Serial };
    if sharing == Sharing::InTurn {
        terms.unshare();
    }
    let parts = [terms].into_iter().chain(split.sums.into_iter().map(Schedule::Sum)).collect();
    Ok(Schedule::tiles(&[Strip { dim: outer, size: STRIP }], sharing, Schedule::Sequence(parts)))
}

/// Whether threads would take strips of the nest in turn.
pub fn takes_turns(nest: &Nest) -> Result<bool> {
    nest.split_sums()?.map_or(Ok(false), |split| Ok(split.is_parallel()? && !nest.is_short(&split.outer)?))
}
