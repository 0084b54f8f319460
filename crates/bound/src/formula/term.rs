//! Products of rational powers of numbers and polynomials.

use count::{Atom, Polynomial, Rational, Values, rational};
use num_traits::{One, Signed, ToPrimitive, Zero};
use std::collections::BTreeMap;

/// Trial division stops here, and what is left counts as one factor.
const LARGEST_DIVISOR: i64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Term {
    pub(super) coefficient: Rational,
    /// Whole numbers, each with a power between zero and one.
    pub(super) roots: BTreeMap<Rational, Rational>,
    /// Polynomials that are not constant, each with its power.
    pub(super) powers: BTreeMap<Polynomial, Rational>,
}

pub(super) fn to_f64(value: &Rational) -> f64 {
    value.to_f64().unwrap_or(f64::NAN)
}

fn factors(mut number: Rational) -> Vec<Rational> {
    let mut factors = Vec::new();
    for divisor in (2..LARGEST_DIVISOR).map(rational) {
        if number <= Rational::one() {
            return factors;
        }
        while (&number / &divisor).is_integer() {
            number /= &divisor;
            factors.push(divisor.clone());
        }
    }
    factors.extend((!number.is_one()).then_some(number));
    factors
}

impl Term {
    pub fn number(value: &Rational) -> Term {
        Term { coefficient: value.clone(), roots: BTreeMap::new(), powers: BTreeMap::new() }
    }

    pub fn symbol(name: &str) -> Term {
        Term::of(&Polynomial::parameter(name))
    }

    /// Only positive numbers move out of the polynomial, so a count stays a base that is not negative.
    pub fn of(polynomial: &Polynomial) -> Term {
        if polynomial.atoms().is_empty() {
            return Term::number(&polynomial.constant_term());
        }
        let gcd = |mut a: Rational, mut b: Rational| {
            while !b.is_zero() {
                (a, b) = (b.clone(), a % b);
            }
            a
        };
        let content = polynomial.terms().iter().fold(Rational::zero(), |all, (_, value)| gcd(all, value.abs()));
        let mut base = (polynomial.scale(&content.recip()), Rational::one());
        // An odd power has the sign of its base.
        if let [(monomial, value)] = polynomial.terms().as_slice()
            && let Some((atom, &power)) = monomial.first_key_value()
            && monomial.len() == 1
            && power % 2 == 1
            && value.is_positive()
        {
            base = (atom.clone().into(), rational(power.into()));
        }
        Term { powers: BTreeMap::from([base]), ..Term::number(&content) }
    }

    pub fn is_zero(&self) -> bool {
        self.coefficient.is_zero()
    }

    pub fn negated(&self) -> Term {
        Term { coefficient: -&self.coefficient, ..self.clone() }
    }

    pub fn times(&self, other: &Term) -> Term {
        let mut product = Term { coefficient: &self.coefficient * &other.coefficient, ..self.clone() };
        other.roots.iter().for_each(|(base, power)| product.raise(base, power));
        for (base, power) in &other.powers {
            *product.powers.entry(base.clone()).or_default() += power;
        }
        product.powers.retain(|_, power| !power.is_zero());
        product
    }

    /// Multiplies by a power of a whole number.
    fn raise(&mut self, base: &Rational, power: &Rational) {
        let total = self.roots.remove(base).unwrap_or_default() + power;
        self.coefficient *= base.pow(total.floor().to_i32().unwrap_or(0));
        if !total.is_integer() {
            self.roots.insert(base.clone(), &total - total.floor());
        }
    }

    /// Of a term that is not negative. Every power of zero is zero here, which drops the term.
    pub fn pow(&self, exponent: &Rational) -> Term {
        if !self.coefficient.is_positive() {
            return Term::number(&Rational::zero());
        }
        let mut result = Term::number(&Rational::one());
        factors(self.coefficient.numer().clone().into()).iter().for_each(|base| result.raise(base, exponent));
        factors(self.coefficient.denom().clone().into()).iter().for_each(|base| result.raise(base, &-exponent));
        self.roots.iter().for_each(|(base, power)| result.raise(base, &(power * exponent)));
        result.powers = self.powers.iter().map(|(base, power)| (base.clone(), power * exponent)).collect();
        result
    }

    /// `None` if a symbol has no value.
    pub fn evaluate(&self, values: &Values) -> Option<f64> {
        let roots = self.roots.iter().map(|(base, power)| Some(to_f64(base).powf(to_f64(power))));
        let powers = self.powers.iter().map(|(base, power)| Some(to_f64(&base.evaluate(values)?).powf(to_f64(power))));
        roots.chain(powers).chain([Some(to_f64(&self.coefficient))]).product()
    }

    /// The product with each base replaced by a term.
    pub(super) fn map_bases(&self, image: &dyn Fn(&Polynomial) -> Term) -> Term {
        let start = Term { powers: BTreeMap::new(), ..self.clone() };
        let raised =
            |(base, power): (&Polynomial, &Rational)| if power.is_one() { image(base) } else { image(base).pow(power) };
        self.powers.iter().map(raised).fold(start, |product, factor| product.times(&factor))
    }

    pub fn substitute(&self, replacement: &dyn Fn(&Atom) -> Option<Polynomial>) -> Term {
        self.map_bases(&|base| Term::of(&base.substitute(replacement).tidy()))
    }
}
