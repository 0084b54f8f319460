//! Products of vectors and matrices, which fail where they would overflow.

use crate::Error;
use crate::vector::{Int, Vector, cofactors, determinant, negated, unit};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

/// `total + x·y`, if that and its negation are both representable.
fn add_product(total: Int, x: Int, y: Int) -> Result<Int, Error> {
    let sum = x.checked_mul(y).and_then(|product| total.checked_add(product));
    sum.filter(|&sum| sum != Int::MIN).ok_or(Error::Overflow)
}

pub(crate) fn dot(a: &[Int], b: &[Int]) -> Result<Int, Error> {
    a.iter().zip(b).try_fold(0, |total, (&x, &y)| add_product(total, x, y))
}

/// `p·a + q·b`.
pub(crate) fn combine(p: Int, a: &[Int], q: Int, b: &[Int]) -> Result<Vector, Error> {
    a.iter().zip(b).map(|(&x, &y)| add_product(add_product(0, p, x)?, q, y)).collect()
}

/// The inverse of a regular matrix, as integer columns over a positive denominator.
pub(crate) struct Inverse {
    pub columns: Vec<Vector>,
    pub denominator: Int,
}

impl Inverse {
    pub fn of(rows: &[Vector]) -> Result<Self, Error> {
        let determinant = determinant(rows).to_i128().filter(|&d| d != Int::MIN).ok_or(Error::Overflow)?;
        let entry = |cofactor: BigInt| (cofactor * determinant.signum()).to_i128().ok_or(Error::Overflow);
        let columns = (0..rows.len()).map(|row| cofactors(rows, row).into_iter().map(entry).collect());
        Ok(Self { columns: columns.collect::<Result<_, _>>()?, denominator: determinant.abs() })
    }

    /// The product with `vector`, rounded down.
    pub fn times(&self, vector: &[Int]) -> Result<Vector, Error> {
        let mut terms = self.columns.iter().zip(vector);
        let sum = terms.try_fold(vec![0; vector.len()], |sum, (column, &x)| combine(1, &sum, x, column))?;
        Ok(sum.into_iter().map(|x| x.div_euclid(self.denominator)).collect())
    }
}

/// Columns `u` of determinant ±1 with `vector·u` equal to 1 for the first and 0 for the others, by Euclid's algorithm.
/// The vector must be primitive.
pub(crate) fn unimodular_columns(vector: &[Int]) -> Result<Vec<Vector>, Error> {
    let mut columns: Vec<Vector> = (0..vector.len()).map(|axis| unit(vector.len(), axis)).collect();
    let mut products = vector.to_vec();
    for other in 1..vector.len() {
        while products[other] != 0 {
            let quotient = products[0] / products[other];
            products[0] %= products[other];
            columns[0] = combine(1, &columns[0], -quotient, &columns[other])?;
            products.swap(0, other);
            columns.swap(0, other);
        }
    }
    if products[0] < 0 {
        columns[0] = negated(&columns[0]);
    }
    Ok(columns)
}
