//! Polynomials with rational coefficients in parameters, coordinates and floors.

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

pub type Rational = num_rational::BigRational;

/// A value for each parameter, by name.
pub type Values = BTreeMap<String, i64>;

pub fn rational(value: i64) -> Rational {
    Rational::from_integer(value.into())
}

/// A variable of a polynomial. Its value is an integer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Parameter(String),
    /// A coordinate of the set that is summed over.
    Dimension(usize),
    /// Made by [`Polynomial::floor`].
    Floor(Box<Polynomial>),
}

/// Each atom with its power, which is positive.
pub type Monomial = BTreeMap<Atom, u32>;

/// Prints in the notation of Python and SymPy. With `{:#}`, tenths are decimals.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Polynomial(BTreeMap<Monomial, Rational>);

impl From<Rational> for Polynomial {
    fn from(value: Rational) -> Polynomial {
        Polynomial::from_iter([(Monomial::new(), value)])
    }
}

impl From<i64> for Polynomial {
    fn from(value: i64) -> Polynomial {
        rational(value).into()
    }
}

impl From<Atom> for Polynomial {
    fn from(atom: Atom) -> Polynomial {
        Polynomial::from_iter([(Monomial::from([(atom, 1)]), Rational::one())])
    }
}

impl FromIterator<(Monomial, Rational)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, Rational)>>(terms: I) -> Polynomial {
        let mut sum: BTreeMap<Monomial, Rational> = BTreeMap::new();
        for (monomial, coefficient) in terms.into_iter().filter(|(_, coefficient)| !coefficient.is_zero()) {
            match sum.get_mut(&monomial) {
                Some(total) => *total += coefficient,
                None => drop(sum.insert(monomial, coefficient)),
            }
        }
        sum.retain(|_, coefficient| !coefficient.is_zero());
        Polynomial(sum)
    }
}

impl Polynomial {
    pub fn parameter(name: &str) -> Polynomial {
        Atom::Parameter(name.to_string()).into()
    }

    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The terms, highest degree first.
    pub fn terms(&self) -> Vec<(&Monomial, &Rational)> {
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|(monomial, _)| std::cmp::Reverse(monomial.values().sum::<u32>()));
        terms
    }

    /// The atoms of the terms, without those inside floors.
    pub fn atoms(&self) -> BTreeSet<Atom> {
        self.0.keys().flat_map(|monomial| monomial.keys().cloned()).collect()
    }

    /// The names of all its parameters, inside floors too.
    pub fn parameters(&self) -> BTreeSet<String> {
        let names = |atom| match atom {
            Atom::Parameter(name) => BTreeSet::from([name]),
            Atom::Dimension(_) => BTreeSet::new(),
            Atom::Floor(inner) => inner.parameters(),
        };
        self.atoms().into_iter().flat_map(names).collect()
    }

    pub(crate) fn has_dimensions(&self) -> bool {
        self.0.keys().flat_map(Monomial::keys).any(|atom| match atom {
            Atom::Parameter(_) => false,
            Atom::Dimension(_) => true,
            Atom::Floor(inner) => inner.has_dimensions(),
        })
    }

    pub fn constant_term(&self) -> Rational {
        self.0.get(&Monomial::new()).cloned().unwrap_or_default()
    }

    /// The coefficient of the term that is `atom` alone.
    pub fn coefficient(&self, atom: &Atom) -> Rational {
        let alone = |monomial: &Monomial| monomial.len() == 1 && monomial.get(atom) == Some(&1);
        self.0.iter().find(|(monomial, _)| alone(monomial)).map(|(_, value)| value.clone()).unwrap_or_default()
    }

    /// The least positive integer that makes every coefficient whole.
    pub fn denominator(&self) -> BigInt {
        self.0.values().fold(BigInt::one(), |all, value| num_integer::lcm(all, value.denom().clone()))
    }

    pub fn scale(&self, factor: &Rational) -> Polynomial {
        self.0.iter().map(|(monomial, value)| (monomial.clone(), value * factor)).collect()
    }

    pub fn pow(&self, exponent: u32) -> Polynomial {
        (0..exponent).fold(Polynomial::from(1), |product, _| &product * self)
    }

    /// The greatest integer not above this. Whole multiples move out, so equal floors tend to look alike.
    pub fn floor(&self) -> Polynomial {
        let whole: Polynomial = self.0.iter().map(|(monomial, value)| (monomial.clone(), value.floor())).collect();
        let fraction = self - &whole;
        if fraction.0.keys().all(Monomial::is_empty) { whole } else { &whole + &Atom::Floor(fraction.into()).into() }
    }

    /// Replaces each atom for which `replacement` has a polynomial, inside floors too. That must take integer values.
    pub fn substitute(&self, replacement: &dyn Fn(&Atom) -> Option<Polynomial>) -> Polynomial {
        let image = |atom: &Atom| match (replacement(atom), atom) {
            (None, Atom::Floor(inner)) => Some(inner.substitute(replacement).floor()),
            (image, _) => image,
        };
        let term = |(monomial, value): (&Monomial, &Rational)| {
            let (mut kept, mut factors) = (Monomial::new(), Vec::new());
            for (atom, &power) in monomial {
                match image(atom) {
                    Some(image) => factors.extend(std::iter::repeat_n(image, power as usize)),
                    None => drop(kept.insert(atom.clone(), power)),
                }
            }
            factors.iter().fold(Polynomial::from_iter([(kept, value.clone())]), |product, factor| &product * factor).0
        };
        self.0.iter().flat_map(term).collect()
    }

    pub(crate) fn replace(&self, atom: &Atom, value: &Polynomial) -> Polynomial {
        self.substitute(&|other| (other == atom).then(|| value.clone()))
    }

    /// The same function in fewer terms, where floors of one parameter cancel, as in `floor(n/2) + floor((n + 1)/2)`.
    pub fn tidy(&self) -> Polynomial {
        let shorter = |best: Polynomial, name: &String| {
            best.by_remainders(name).filter(|other| other.0.len() < best.0.len()).unwrap_or(best)
        };
        self.parameters().iter().fold(self.clone(), shorter)
    }

    /// A polynomial for each remainder of the parameter `name`, each times the indicator of its remainder.
    fn by_remainders(&self, name: &str) -> Option<Polynomial> {
        const LONGEST_PERIOD: i64 = 16;
        let own = |atom: &Atom| match atom {
            Atom::Floor(inner) if inner.atoms() == BTreeSet::from([Atom::Parameter(name.into())]) => {
                Some((**inner).clone())
            }
            _ => None,
        };
        let period = self.atoms().iter().filter_map(own).map(|inner| inner.denominator()).reduce(num_integer::lcm)?;
        let period = period.to_i64().filter(|period| *period <= LONGEST_PERIOD)?;
        let exact = |remainder: i64| {
            self.substitute(&|atom| {
                let Some(inner) = own(atom) else { return Some(atom.clone().into()) };
                let value = inner.evaluate(&Values::from([(name.to_string(), remainder)]))?;
                Some(&inner - &(&value - value.floor()).into())
            })
        };
        let multiples =
            |shift: i64| (&Polynomial::parameter(name) - &shift.into()).scale(&rational(period).recip()).floor();
        let base = exact(0);
        let correction =
            |remainder| &(&exact(remainder) - &base) * &(&multiples(remainder) - &multiples(remainder + 1));
        Some((1..period).fold(base.clone(), |sum, remainder| &sum + &correction(remainder)))
    }

    /// `None` if a parameter has no value.
    pub fn evaluate(&self, values: &Values) -> Option<Rational> {
        let atom_value = |atom: &Atom| match atom {
            Atom::Parameter(name) => values.get(name).map(|&value| BigInt::from(value)),
            Atom::Dimension(_) => None,
            Atom::Floor(inner) => Some(inner.evaluate(values)?.floor().to_integer()),
        };
        self.0.iter().try_fold(Rational::zero(), |sum, (monomial, coefficient)| {
            let powers = monomial.iter().map(|(atom, &power)| Some(atom_value(atom)?.pow(power)));
            Some(sum + coefficient * powers.product::<Option<BigInt>>()?)
        })
    }

    /// The sum over `variable` from `first` to `last`, where `first <= last + 1`.
    pub(crate) fn sum_between(&self, variable: &Atom, first: &Polynomial, last: &Polynomial) -> Polynomial {
        let degree = self.0.keys().filter_map(|monomial| monomial.get(variable)).max().copied().unwrap_or(0);
        let after = last + &Polynomial::from(1);
        // (x + 1)^(k + 1) - x^(k + 1) telescopes, and expands into the powers of x up to the kth.
        let mut power_sums: Vec<Polynomial> = Vec::new();
        for power in 1..=degree + 1 {
            let mut rest = &after.pow(power) - &first.pow(power);
            for (lower, sum) in power_sums.iter().enumerate() {
                rest = &rest - &sum.scale(&num_integer::binomial(BigInt::from(power), lower.into()).into());
            }
            power_sums.push(rest.scale(&rational(power.into()).recip()));
        }
        let term = |(monomial, value): (&Monomial, &Rational)| {
            let mut others = monomial.clone();
            let power = others.remove(variable).unwrap_or(0);
            (&Polynomial::from_iter([(others, value.clone())]) * &power_sums[power as usize]).0
        };
        self.0.iter().flat_map(term).collect()
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;
    fn add(self, other: &Polynomial) -> Polynomial {
        self.0.clone().into_iter().chain(other.0.clone()).collect()
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;
    fn neg(self) -> Polynomial {
        Polynomial(self.0.iter().map(|(monomial, value)| (monomial.clone(), -value)).collect())
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;
    fn sub(self, other: &Polynomial) -> Polynomial {
        self.0.clone().into_iter().chain((-other).0).collect()
    }
}

impl Mul for &Polynomial {
    type Output = Polynomial;
    fn mul(self, other: &Polynomial) -> Polynomial {
        let pairs = self.0.iter().flat_map(|left| other.0.iter().map(move |right| (left, right)));
        pairs.map(|((left, a), (right, b))| (product(left, right), a * b)).collect()
    }
}

fn product(left: &Monomial, right: &Monomial) -> Monomial {
    let mut both = left.clone();
    for (atom, power) in right {
        *both.entry(atom.clone()).or_default() += power;
    }
    both
}

impl fmt::Display for Atom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Atom::Parameter(name) => out.write_str(name),
            Atom::Dimension(position) => write!(out, "x{position}"),
            Atom::Floor(inner) => write!(out, "floor({inner})"),
        }
    }
}

impl fmt::Display for Polynomial {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return out.write_str("0");
        }
        for (index, (monomial, value)) in self.terms().into_iter().enumerate() {
            out.write_str(match (index, value.is_negative()) {
                (0, false) => "",
                (0, true) => "-",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            let (tenths, numerator) = ((value * rational(10)).abs(), value.numer().abs());
            let is_decimal = out.alternate() && tenths.is_integer() && !value.is_integer();
            let number = match is_decimal {
                true => Some(format!("{}.{}", tenths.numer() / 10, tenths.numer() % 10)),
                false => (monomial.is_empty() || !numerator.is_one()).then(|| numerator.to_string()),
            };
            let powers = monomial.iter().map(|(atom, power)| match power {
                1 => atom.to_string(),
                _ => format!("{atom}**{power}"),
            });
            out.write_str(&number.into_iter().chain(powers).collect::<Vec<_>>().join("*"))?;
            if !value.is_integer() && !is_decimal {
                write!(out, "/{}", value.denom())?;
            }
        }
        Ok(())
    }
}
