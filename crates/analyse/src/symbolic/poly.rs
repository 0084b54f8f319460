//! Polynomials over atoms. Coefficients wrap, so a value is right modulo 2 to the 64.

use smallvec::{SmallVec, smallvec};
use std::ops::{Add, Mul, Sub};

/// Larger products become atoms.
const MOST_TERMS: usize = 64;
const HIGHEST_DEGREE: usize = 8;

type Factors = SmallVec<[AtomId; 4]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Poly {
    /// In order, each with its factors in order. No coefficient is zero.
    terms: Vec<(Factors, i64)>,
    constant: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AtomId(pub(super) u32);

impl AtomId {
    pub(crate) fn number(self) -> u32 {
        self.0
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Poly {
        Poly { terms: Vec::new(), constant }
    }
}

impl From<AtomId> for Poly {
    fn from(atom: AtomId) -> Poly {
        Poly { terms: vec![(smallvec![atom], 1)], constant: 0 }
    }
}

impl<F: Into<Factors>> FromIterator<(F, i64)> for Poly {
    fn from_iter<T: IntoIterator<Item = (F, i64)>>(terms: T) -> Poly {
        let terms = terms.into_iter().map(|(factors, coefficient)| (factors.into(), coefficient));
        let (mut all, mut sum) = (SmallVec::<[_; 16]>::from_iter(terms), Poly::default());
        all.sort_unstable();
        for (factors, coefficient) in all {
            match sum.terms.last_mut() {
                _ if factors.is_empty() => sum.constant = sum.constant.wrapping_add(coefficient),
                Some(last) if last.0 == factors => last.1 = last.1.wrapping_add(coefficient),
                _ => sum.terms.push((factors, coefficient)),
            }
        }
        sum.terms.retain(|(_, coefficient)| *coefficient != 0);
        sum
    }
}

impl Poly {
    /// Without the constant.
    pub fn terms(&self) -> impl Iterator<Item = (&[AtomId], i64)> {
        self.terms.iter().map(|(factors, coefficient)| (&factors[..], *coefficient))
    }

    fn all_terms(&self) -> impl Iterator<Item = (Factors, i64)> {
        self.terms.iter().cloned().chain([(Factors::new(), self.constant)])
    }

    pub fn atoms(&self) -> impl Iterator<Item = AtomId> {
        self.terms.iter().flat_map(|(factors, _)| factors).copied()
    }

    pub fn constant(&self) -> i64 {
        self.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_atom(&self) -> Option<AtomId> {
        match (&self.terms[..], self.constant) {
            ([(factors, 1)], 0) if factors.len() == 1 => Some(factors[0]),
            _ => None,
        }
    }

    /// Without its constant.
    pub fn symbolic(&self) -> Poly {
        Poly { terms: self.terms.clone(), constant: 0 }
    }

    pub fn plus(&self, constant: i64) -> Poly {
        Poly { terms: self.terms.clone(), constant: self.constant.wrapping_add(constant) }
    }

    pub fn times(&self, factor: i64) -> Poly {
        self.all_terms().map(|(factors, coefficient)| (factors, coefficient.wrapping_mul(factor))).collect()
    }

    /// By a positive divisor of [`Poly::divisor`].
    pub fn divided(&self, divisor: i64) -> Poly {
        self.all_terms().map(|(factors, coefficient)| (factors, coefficient / divisor)).collect()
    }

    /// The greatest number that divides all its coefficients and its constant. It is zero for zero.
    pub fn divisor(&self) -> u64 {
        let coefficients = self.terms().map(|(_, coefficient)| coefficient.unsigned_abs());
        coefficients.fold(self.constant.unsigned_abs(), num_integer::gcd)
    }

    /// The `c` of `c * atom + rest`, where `rest` lacks the atom.
    pub fn coefficient(&self, atom: AtomId) -> Poly {
        let without = |(factors, coefficient): (&[AtomId], i64)| {
            let mut factors = Factors::from_slice(factors);
            factors.remove(factors.iter().position(|each| *each == atom)?);
            Some((factors, coefficient))
        };
        self.terms().filter_map(without).collect()
    }

    /// The terms whose factors all pass `test`, and the constant.
    pub fn keeping(&self, test: impl Fn(AtomId) -> bool) -> Poly {
        self.all_terms().filter(|(factors, _)| factors.iter().copied().all(&test)).collect()
    }

    /// The terms that both have.
    pub(crate) fn common(&self, other: &Poly) -> Poly {
        self.terms.iter().filter(|term| other.terms.contains(term)).cloned().collect()
    }

    pub(crate) fn can_multiply(&self, other: &Poly) -> bool {
        let degree = |poly: &Poly| poly.terms().map(|(factors, _)| factors.len()).max().unwrap_or(0);
        self.terms.len() * other.terms.len() <= MOST_TERMS && degree(self) + degree(other) <= HIGHEST_DEGREE
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: &Poly) -> Poly {
        match other.as_constant() {
            Some(constant) => self.plus(constant),
            None => self.all_terms().chain(other.all_terms()).collect(),
        }
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: &Poly) -> Poly {
        let negated = other.all_terms().map(|(factors, coefficient)| (factors, coefficient.wrapping_neg()));
        self.all_terms().chain(negated).collect()
    }
}

impl Mul for &Poly {
    type Output = Poly;

    fn mul(self, other: &Poly) -> Poly {
        let product = |(mut factors, a): (Factors, i64), (more, b): (Factors, i64)| {
            factors.extend(more);
            factors.sort_unstable();
            (factors, a.wrapping_mul(b))
        };
        self.all_terms().flat_map(|a| other.all_terms().map(move |b| product(a.clone(), b))).collect()
    }
}
