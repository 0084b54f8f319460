//! Finds the tiles in which a matrix product can run in registers.
//!
//! Vectors run across outputs, never along the sum, so every sum keeps its order and its bits.
//! In a factorisation the update is tangled with other statements near the diagonal only; a
//! [`Schedule::Choice`] tells the tiles apart at run time.

use super::points;
use crate::affine::ScheduleDim;
use crate::analysis::{Nest, find_product};
use crate::schedule::{Product, Schedule, Sharing, Strip};
use crate::statements::depth;
use isl::{Dim, Result, Set};

/// Tangled tiles are cut again at this size, so that most of their work is in registers too.
const SMALL_TILE: i64 = 24;

/// Whether the product can run whole, after the statements before it and before the rest.
fn is_untangled(nest: &Nest, product: &Product) -> Result<bool> {
    let (kernel, update) = (nest.kernel(), product.statement);
    let batches = product.batches(nest);
    if !product.fits(&batches.iter().fold(nest.scope.clone(), |scope, dim| scope.step(dim)))? {
        return Ok(false);
    }
    for edge in &nest.edges {
        let wrong = if edge.from == update && edge.to == update {
            let mut chain = edge.relation.clone();
            for write in kernel.statements[update].accesses.iter().filter(|access| access.write) {
                chain = chain.intersect(&write.relation.apply_range(&write.relation.reverse()?)?)?;
            }
            for dimension in [product.row, product.column] {
                chain = chain.equate(Dim::In, dimension, Dim::Out, dimension)?;
            }
            for dim in &batches {
                chain = chain.subtract(&edge.backward(kernel, dim)?)?;
            }
            edge.narrowed(edge.relation.subtract(&chain)?)?
        } else {
            (edge.from.cmp(&update) > edge.to.cmp(&update)).then(|| edge.clone())
        };
        if wrong.map(|edge| edge.within(&nest.scope)).transpose()?.flatten().is_some() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// A condition on the tile's corners that untangles the product: its terms lie wholly to one side of its rows,
/// of its columns, or of both. It comes with the counters of those that it names.
fn off_diagonal(nest: &Nest, band: &[ScheduleDim], product: &Product) -> Result<Option<(Set, Vec<usize>)>> {
    let level = |counter: usize| {
        nest.scope.strip_level(band.iter().find(|dim| dim.of(product.statement).innermost_counter() == Some(counter))?)
    };
    let (Some(i), Some(j), Some(k)) = (level(product.row), level(product.column), level(product.summed)) else {
        return Ok(None);
    };
    let sides = |other: usize| ["0 = 0".to_owned(), format!("hi{k} < lo{other}"), format!("lo{k} > hi{other}")];
    for (row, column) in [(0, 1), (1, 0), (0, 2), (2, 0), (1, 1), (2, 2), (1, 2), (2, 1)] {
        let corners = format!("lo{i}, hi{i}, lo{j}, hi{j}, lo{k}, hi{k}");
        let condition: Set = format!("[{corners}] -> {{ : {} and {} }}", sides(i)[row], sides(j)[column]).parse()?;
        let tile = Nest { scope: nest.scope.given(&condition)?, ..nest.clone() };
        if !tile.scope.domain(product.statement)?.is_empty()? && is_untangled(&tile, product)? {
            let named = [(row, product.row), (column, product.column)].into_iter().filter(|side| side.0 > 0);
            return Ok(Some((condition, named.map(|side| side.1).collect())));
        }
    }
    Ok(None)
}

/// Whether the nest holds a product that is never tangled.
pub fn stands_alone(nest: &Nest) -> Result<bool> {
    find_product(nest).map_or(Ok(false), |product| is_untangled(nest, &product))
}

/// Whether each stretch of the sum has all its tangled tiles in one strip of `dim`, as Cholesky has in one column.
pub fn tangles_in_one_strip(nest: &Nest, band: &[ScheduleDim], dim: &ScheduleDim) -> Result<bool> {
    let tile = band.iter().fold(nest.clone(), |nest, dim| nest.strip(dim));
    let Some(product) = find_product(&tile) else { return Ok(false) };
    let counter = Vec::from_iter(dim.of(product.statement).innermost_counter());
    Ok(!is_untangled(&tile, &product)? && off_diagonal(&tile, band, &product)?.is_some_and(|found| found.1 == counter))
}

/// The points of a tile, with its product in register tiles where possible.
pub fn arrange(nest: &Nest, band: &[ScheduleDim]) -> Result<Schedule> {
    arrange_at(nest, band, true)
}

fn arrange_at(nest: &Nest, band: &[ScheduleDim], may_cut: bool) -> Result<Schedule> {
    let Some(product) = find_product(nest) else {
        return points::arrange(nest, band);
    };
    let (before, after): (Vec<usize>, Vec<usize>) =
        nest.statements.iter().filter(|&&s| s != product.statement).partition(|&&s| s < product.statement);
    let others = |statements: &[usize]| {
        (!statements.is_empty()).then(|| arrange_at(&nest.part(statements), band, false)).transpose()
    };
    let in_registers =
        product.batches(nest).iter().rev().fold(Schedule::Product(product), |body, dim| Schedule::each(dim, body));
    let untangled =
        Schedule::sequence([others(&before)?, Some(in_registers), others(&after)?].into_iter().flatten().collect());
    if is_untangled(nest, &product)? {
        return Ok(untangled);
    }
    let Some((condition, named)) = off_diagonal(nest, band, &product)? else {
        return points::arrange(nest, band);
    };
    let otherwise = if may_cut {
        // A side that has no part in the tangle stays long, which repays the packing.
        let is_clear = |counter| [product.row, product.column].contains(&counter) && !named.contains(&counter);
        let cut = band.iter().filter(|dim| !dim.of(product.statement).innermost_counter().is_some_and(is_clear));
        let strips: Vec<Strip> = cut.map(|dim| Strip { dim: dim.clone(), size: SMALL_TILE }).collect();
        let small = strips.iter().fold(nest.clone(), |nest, strip| nest.strip(&strip.dim));
        Schedule::tiles(&strips, Sharing::Serial, arrange_at(&small, band, false)?)
    } else {
        points::arrange(nest, band)?
    };
    Ok(Schedule::Choice { condition, then: Box::new(untangled), otherwise: Box::new(otherwise) })
}

impl Product {
    /// The loops around the register tiles: all other dimensions that are still open, in source order.
    fn batches(&self, nest: &Nest) -> Vec<ScheduleDim> {
        let others =
            (0..depth(nest.kernel(), self.statement)).filter(|d| ![self.row, self.column, self.summed].contains(d));
        others
            .map(|d| ScheduleDim::counter(nest.kernel(), &[self.statement], d))
            .filter(|dim| nest.scope.varies(self.statement, dim.of(self.statement)))
            .collect()
    }
}
