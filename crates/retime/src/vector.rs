//! Integer vectors and square matrices. Determinants are exact.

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
