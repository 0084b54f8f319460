//! Recognises matrix products by their accesses.

use super::nest::Nest;
use crate::affine::Affine;
use crate::schedule::{Product, Update};
use crate::statements::{depth, uses};

/// The first product among the deepest statements.
pub fn find_product(nest: &Nest) -> Option<Product> {
    nest.deepest().into_iter().find_map(|statement| {
        let (kernel, dimensions) = (nest.kernel(), depth(nest.kernel(), statement));
        let open = |&d: &usize| nest.scope.varies(statement, &Affine::counter(dimensions, d));
        let open: Vec<usize> = (0..dimensions).rev().filter(open).collect();
        let triples = open
            .iter()
            .flat_map(|&a| open.iter().flat_map(|&b| open.iter().map(move |&c| (b, c))).map(move |(b, c)| (a, b, c)));
        let mut found: Vec<(Product, Update)> = triples
            .filter(|(summed, column, row)| summed != column && summed != row && column != row)
            .map(|(summed, column, row)| Product { statement, row, column, summed })
            .filter_map(|product| Some((product, product.update(kernel)?)))
            .collect();
        // Vectors should lie along the target's last subscript.
        found.sort_by_key(|(product, update)| {
            !update.target.subscripts.last().is_some_and(|last| uses(last, product.column))
        });
        found.first().map(|found| found.0)
    })
}
