//! Integer vectors and square matrices. Products are checked, and determinants are exact.

use crate::Error;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

/// The integers of all exact arithmetic.
pub type Int = i128;
pub type Vector = Vec<Int>;

/// Writes a vector as `(1, -2)`.
pub fn show(vector: &[Int]) -> String {
    format!("({})", vector.iter().map(Int::to_string).collect::<Vec<_>>().join(", "))
}

pub(crate) fn unit(dimensions: usize, axis: usize) -> Vector {
    (0..dimensions).map(|index| Int::from(index == axis)).collect()
}

pub(crate) fn is_zero(vector: &[Int]) -> bool {
    vector.iter().all(|&x| x == 0)
}

pub(crate) fn negated(vector: &[Int]) -> Vector {
    vector.iter().map(|x| -x).collect()
}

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

/// The shortest integer vector in the same direction.
pub(crate) fn primitive(vector: &[Int]) -> Vector {
    let divisor = vector.iter().fold(0, |divisor: Int, x| divisor.gcd(x)).max(1);
    vector.iter().map(|x| x / divisor).collect()
}

pub(crate) fn real_dot(a: &[Int], b: &[Int]) -> f64 {
    a.iter().zip(b).map(|(&x, &y)| x as f64 * y as f64).sum()
}

pub(crate) fn length(vector: &[Int]) -> f64 {
    real_dot(vector, vector).sqrt()
}

/// The angle between two vectors that are not zero, by a formula that stays accurate near 0° and 180°.
pub(crate) fn degrees_between(a: &[Int], b: &[Int]) -> f64 {
    let (a_length, b_length) = (length(a), length(b));
    let diagonal = |sign: f64| {
        let squares = a.iter().zip(b).map(|(&x, &y)| (x as f64 / a_length + sign * y as f64 / b_length).powi(2));
        squares.sum::<f64>().sqrt()
    };
    if primitive(a) == primitive(b) { 0.0 } else { 2.0 * diagonal(-1.0).atan2(diagonal(1.0)).to_degrees() }
}

/// By Bareiss's elimination, whose divisions are exact.
pub(crate) fn determinant(rows: &[Vector]) -> BigInt {
    let mut rows: Vec<Vec<BigInt>> = rows.iter().map(|row| row.iter().map(|&x| x.into()).collect()).collect();
    let (mut previous, mut sign) = (BigInt::from(1), 1);
    for step in 0..rows.len() {
        let Some(pivot) = (step..rows.len()).find(|&row| !rows[row][step].is_zero()) else { return BigInt::ZERO };
        if pivot != step {
            rows.swap(pivot, step);
            sign = -sign;
        }
        let (above, below) = rows.split_at_mut(step + 1);
        let pivot = &above[step];
        for row in below {
            for column in step + 1..row.len() {
                row[column] = (&row[column] * &pivot[step] - &row[step] * &pivot[column]) / &previous;
            }
        }
        previous = pivot[step].clone();
    }
    previous * sign
}

/// The vector whose product with `x` is the determinant of `rows` with `x` in place of row `replaced`.
pub(crate) fn cofactors(rows: &[Vector], replaced: usize) -> Vec<BigInt> {
    let cofactor = |axis| {
        let mut rows = rows.to_vec();
        rows[replaced] = unit(rows.len(), axis);
        determinant(&rows)
    };
    (0..rows.len()).map(cofactor).collect()
}

pub(crate) fn to_real(number: &BigInt) -> f64 {
    number.to_f64().unwrap_or(f64::INFINITY)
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
