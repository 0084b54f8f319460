//! The instances that a rank computes in a time tile: several time steps between two exchanges.
//!
//! Both drawings show a stencil that reads `i - 1` and `i + 1`, a rank whose box is `4..=7`, and a tile of three steps.
//!
//! ```text
//! overlapped        i = 1 2 3 4 5 6 7 8 9 10        skewed        i = 1 2 3 4 5 6 7 8
//!             t = 2           # # # #                         t = 2     # # # #
//!             t = 1         + # # # # +                       t = 1       # # # #
//!             t = 0       + + # # # # + +                     t = 0         # # # #
//! ```
//!
//! On the left the rank owns the `#`, and computes the `+` again although its neighbours own them:
//! `lo - (last - t) <= i <= hi + (last - t)`. It needs nothing from them until the tile is over.
//!
//! On the right nothing is computed twice: `lo <= i + (t - first) <= hi`. All dependences cross the bounds from left to
//! right, so the ranks form a pipeline.

use crate::affine::{LocalIterations, ScheduleDim, TIME_TILE_STEPS};
use crate::analysis::{Nest, skew};
use crate::options::Options;
use isl::Result;

pub struct TimeTile {
    /// In the corners of the rank's box, and the ends of the tile in time.
    pub computes: LocalIterations,
    /// A superset of that for all tiles of at most [`TIME_TILE_STEPS`] steps.
    pub reach: LocalIterations,
}

/// Along `axis + slope * t + shift` all values in `flow` go forward, so what lies below a bound on it needs nothing
/// above. None if some axis has no such slope.
pub fn overlapped(
    flow: &Nest,
    grid: &[ScheduleDim],
    time: &ScheduleDim,
    options: &Options,
) -> Result<Option<TimeTile>> {
    let last = format!("hi{}", flow.scope.level());
    let (mut computes, mut reach) = (LocalIterations::default(), LocalIterations::default());
    for (k, axis) in grid.iter().enumerate() {
        for (upper, sign) in [(true, 1), (false, -1)] {
            let outward = axis.plus(sign - 1, axis);
            let Some((slope, skewed)) = skew(flow, time, &outward, options.retime)? else { return Ok(None) };
            let shifts = skewed.plus(-slope, time).plus(-1, &outward);
            // At the end of the time tile, the most shifted statement just covers the box.
            let skewed = skewed.shifted(-shifts.0.values().map(|shift| shift.constant).max().unwrap_or(0));
            let widest = skewed.plus(-slope, time).shifted(slope);
            computes.add(&skewed.plus(sign - 1, &skewed), k, upper, Some((sign * slope, &last)));
            reach.add(&widest.plus(sign - 1, &widest), k, upper, Some((sign * slope, TIME_TILE_STEPS)));
        }
    }
    Ok(Some(TimeTile { computes, reach }))
}

/// For a grid of one `axis`. None if no slope makes all dependences of `nest` point forward.
pub fn skewed(nest: &Nest, axis: &ScheduleDim, time: &ScheduleDim, options: &Options) -> Result<Option<TimeTile>> {
    let Some((slope, skewed)) = skew(nest, time, axis, options.retime)? else { return Ok(None) };
    let first = format!("lo{}", nest.scope.level());
    let (mut computes, mut reach) = (LocalIterations::default(), LocalIterations::default());
    for upper in [false, true] {
        computes.add(&skewed, 0, upper, Some((slope, &first)));
    }
    reach.add(&skewed.plus(-slope, time).shifted(-slope), 0, false, Some((-slope, TIME_TILE_STEPS)));
    reach.add(axis, 0, true, None);
    Ok(Some(TimeTile { computes, reach }))
}
