//! When the values of an elimination can be broadcast along the rows and columns of the grid.
//!
//! A value goes along the writer's row of ranks, and from there down each column:
//!
//! ```text
//!     writer -> . -> .
//!       |       |    |
//!       v       v    v
//!       .       .    .
//! ```
//!
//! A rank can pass on only what it has received for itself. So whatever the writer has for some rank, it must also have
//! for every rank on the way there.

use super::distribution::Distribution;
use isl::{Dim, Result, Set};

/// The corners of the writer, of a rank on the way, and of the reader. Along axis 0, a rank's corners are those of the
/// hull of its boxes from the writer's on.
const CORNERS: &str = "lo0, hi0, lo1, hi1, via_lo0, via_hi0, via_lo1, via_hi1, to_lo0, to_hi0, to_lo1, to_hi1";
const NO_BOX_IS_EMPTY: &str = "lo0 <= hi0 and lo1 <= hi1 and via_lo0 <= via_hi0 and via_lo1 <= via_hi1";

/// Along the row, round the corner, and down a column.
const ROUTES: [&str; 3] = [
    "via_lo0 = to_lo0 = lo0 and via_hi0 = to_hi0 >= hi0 and hi1 < via_lo1 and via_hi1 < to_lo1",
    "via_lo1 = to_lo1 > hi1 and via_hi1 = to_hi1 and via_lo0 = lo0 and via_hi0 >= hi0 and hi0 < to_lo0",
    "via_lo1 = to_lo1 >= lo1 and via_hi1 = to_hi1 and hi0 < via_lo0 < to_lo0",
];

impl Distribution {
    /// Whether this is an elimination in which every rank on a value's way reads that value.
    pub(crate) fn can_relay(&self) -> Result<bool> {
        let is_plain = self.cyclic && self.grid.len() <= 2 && self.irregular.0.is_empty();
        let Some(pipeline) = self.only_pipeline().filter(|_| is_plain) else { return Ok(false) };
        for route in &ROUTES[if self.grid.len() == 1 { 2 } else { 0 }..] {
            let boxes: Set = format!("[{CORNERS}] -> {{ : {NO_BOX_IS_EMPTY} and {route} }}").parse()?;
            for transfer in &pipeline.transfers {
                if !transfer.elements.intersect_params(&boxes)?.is_subset(&for_rank_on_way(&transfer.elements)?)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// The same elements, with the corners `via_lo0`, … in place of `to_lo0`, …
fn for_rank_on_way(elements: &Set) -> Result<Set> {
    (0..elements.dim(Dim::Param)?).try_fold(elements.clone(), |renamed, position| {
        match elements.dim_name(Dim::Param, position)?.strip_prefix("to_") {
            Some(corner) => renamed.set_dim_name(Dim::Param, position, &format!("via_{corner}")),
            None => Ok(renamed),
        }
    })
}
