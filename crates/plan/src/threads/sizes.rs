//! Tile sizes. They only matter for speed, and the runtime shrinks them when there are too few tiles for the threads.

use super::{points, product};
use crate::affine::ScheduleDim;
use crate::analysis::{Direction, Nest, find_product};
use crate::schedule::Strip;
use crate::statements::variables;
use isl::Result;

/// What a tile may touch in one time step, so that the next step finds it in the second-level cache.
const STEP_BYTES: i64 = 256 << 10;

/// The same for a single row, and the first-level cache.
const ROW_BYTES: i64 = 16 << 10;

/// Prefetchers start anew on each page, so a row is no shorter.
const PAGE_BYTES: i64 = 4 << 10;

/// A strip for each dimension of the band, in the same order.
pub fn choose(nest: &Nest, band: &[ScheduleDim]) -> Result<Vec<Strip>> {
    let kernel = nest.kernel();
    let grids = variables(kernel, &nest.statements)
        .into_iter()
        .map(|v| &kernel.variables[v.0])
        .filter(|v| !v.one_copy().dimensions.is_empty());
    let elements: Vec<i64> = grids.map(|variable| variable.ty.bytes() as i64).collect();
    let (point_bytes, widest) = (elements.iter().sum::<i64>().max(4), elements.iter().fold(4, |a, &b| a.max(b)));
    let inner = (0..band.len()).max_by_key(|&k| points::contiguity(nest, &band[k]));
    let mut crossed = 0;
    for dim in band {
        crossed += usize::from(nest.direction(dim)? != Direction::Level);
    }
    let product = find_product(nest);
    let alone = product::stands_alone(nest)?;
    let size =
        |k: usize| match product {
            Some(product) if alone => match band[k].of(product.statement).innermost_counter() {
                Some(counter) if counter == product.row => 256,
                Some(counter) if counter == product.column => 768,
                _ => 1,
            },
            Some(_) => 192,
            // Loops that lie wholly inside the tile make each point long.
            None if band.len() < nest.remaining_depth() => {
                if Some(k) == inner && points::contiguity(nest, &band[k]) > 0 { 512 } else { 12 }
            }
            None if crossed == 0 => {
                if Some(k) == inner {
                    1 << 14
                } else {
                    16
                }
            }
            None => match (band.len(), Some(k) == inner, k) {
                (..=2, true, _) => (ROW_BYTES / point_bytes).max(PAGE_BYTES / widest),
                (..=2, false, _) => 48,
                (3, true, _) => (STEP_BYTES / 12 / point_bytes).clamp(256, 2048),
                (3, false, 0) => 32,
                (3, false, _) => 12,
                (_, true, _) => 1024,
                (_, false, 0) => 8,
                (_, false, _) => 12,
            },
        };
    Ok(band.iter().enumerate().map(|(k, dim)| Strip { dim: dim.clone(), size: size(k) }).collect())
}
