//! Sums a polynomial over a conjunction of affine conditions, one variable at a time.
//!
//! An equality removes a variable by substitution. Otherwise a variable has lower and upper bounds: for each
//! choice of the greatest lower and the least upper one, the sum between the two is a polynomial in the rest.
//! A bound such as `3x >= y + n` needs a floor. Splitting `y` by its remainder, `y = 3z + r`, leaves only
//! parameters inside that floor, so what remains to be summed is a polynomial again.

use crate::{Atom, Condition, Piece, Polynomial, Rational, rational, simplify};
use isl::{Error, Result};
use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive, Zero};

/// The most cases that remainders may make of one step.
const MOST_REMAINDERS: i64 = 10_000;

/// Adds pieces, which may overlap, that total the sum of `weight` over all `variables` that meet the `conditions`.
/// Most cases turn out empty, so the weight is made only on demand.
pub(crate) fn sum_over(
    conditions: &[Condition],
    variables: &[Atom],
    weight: &dyn Fn() -> Polynomial,
    pieces: &mut Vec<Piece>,
) -> Result<()> {
    let Some(conditions) = simplify(conditions)? else { return Ok(()) };
    let problem = Problem { conditions, variables: variables.to_vec(), weight: weight() };
    let binding = |condition: &Condition| condition.equality && condition.expression.has_dimensions();
    if let Some(equality) = problem.conditions.iter().position(binding) {
        return problem.solve_equality(equality, pieces);
    }
    // Inner variables tend to have the simplest bounds, so they win ties.
    match variables.iter().rev().min_by_key(|variable| problem.cases(variable)) {
        Some(variable) => problem.split_by_remainders(variable, pieces),
        None => {
            pieces.push(Piece { conditions: problem.conditions, value: problem.weight });
            Ok(())
        }
    }
}

struct Problem {
    conditions: Vec<Condition>,
    variables: Vec<Atom>,
    weight: Polynomial,
}

impl Problem {
    fn replace(&self, variable: &Atom, value: &Polynomial) -> Problem {
        Problem {
            conditions: self.conditions.iter().map(|condition| condition.replace(variable, value)).collect(),
            variables: self.variables.clone(),
            weight: self.weight.replace(variable, value),
        }
    }

    fn others(&self, variable: &Atom) -> Vec<Atom> {
        self.variables.iter().filter(|other| *other != variable).cloned().collect()
    }

    /// Runs Euclid's algorithm on the equality's coefficients, by changes of variables that keep the lattice.
    fn solve_equality(mut self, index: usize, pieces: &mut Vec<Piece>) -> Result<()> {
        loop {
            let expression = self.conditions[index].expression.clone();
            let present = self.variables.iter().map(|variable| (variable.clone(), expression.coefficient(variable)));
            let mut present: Vec<_> = present.filter(|(_, coefficient)| !coefficient.is_zero()).collect();
            present.sort_by_key(|(_, coefficient)| coefficient.abs());
            let Some(((pivot, leading), rest)) = present.split_first() else {
                return Err(Error::Invalid(format!("{expression} has an unknown variable")));
            };
            let itself = Polynomial::from(pivot.clone());
            if rest.iter().all(|(_, coefficient)| (coefficient / leading).is_integer()) {
                // What is left of the equality then says that the division is exact.
                let solved = self.replace(pivot, &(&itself - &expression.scale(&leading.recip())).floor());
                return sum_over(&solved.conditions, &self.others(pivot), &|| solved.weight.clone(), pieces);
            }
            let shifted = rest.iter().fold(itself, |sum, (other, coefficient)| {
                &sum - &Polynomial::from(other.clone()).scale(&(coefficient / leading).floor())
            });
            self = self.replace(pivot, &shifted);
        }
    }

    /// What `other` must be a multiple of, for it to come out of the floors in the bounds of `variable`.
    fn period(&self, variable: &Atom, other: &Atom) -> BigInt {
        self.conditions.iter().fold(BigInt::one(), |period, Condition { expression, .. }| {
            let own = expression.coefficient(variable);
            if own.is_zero() {
                return period;
            }
            num_integer::lcm(period, (expression.coefficient(other) / own).denom().clone())
        })
    }

    /// How many cases it takes to sum over `variable` next: by remainders, and by choices of bounds.
    fn cases(&self, variable: &Atom) -> (BigInt, usize) {
        let bounds = |side: fn(&Rational) -> bool| {
            self.conditions.iter().filter(|condition| side(&condition.expression.coefficient(variable))).count()
        };
        let remainders = self.variables.iter().map(|other| self.period(variable, other)).product();
        (remainders, bounds(Rational::is_positive) * bounds(Rational::is_negative))
    }

    fn split_by_remainders(&self, variable: &Atom, pieces: &mut Vec<Piece>) -> Result<()> {
        let mut periods = self.variables.iter().map(|other| (other, self.period(variable, other)));
        let Some((other, period)) = periods.find(|(_, period)| !period.is_one()) else {
            return self.split_by_bounds(variable, pieces);
        };
        let Some(period) = period.to_i64().filter(|_| self.cases(variable).0 <= MOST_REMAINDERS.into()) else {
            return Err(Error::Invalid(format!("counting needs more than {MOST_REMAINDERS} cases of remainders")));
        };
        let multiple = Polynomial::from(other.clone()).scale(&rational(period));
        (0..period).try_for_each(|remainder| {
            self.replace(other, &(&multiple + &remainder.into())).split_by_remainders(variable, pieces)
        })
    }

    fn split_by_bounds(&self, variable: &Atom, pieces: &mut Vec<Piece>) -> Result<()> {
        let (mut lower, mut upper, mut unrelated) = (Vec::new(), Vec::new(), Vec::new());
        for condition in &self.conditions {
            let coefficient = condition.expression.coefficient(variable);
            if coefficient.is_zero() {
                unrelated.push(condition.clone());
                continue;
            }
            let rest = condition.expression.replace(variable, &Polynomial::default());
            let quotient = rest.scale(&coefficient.abs().recip()).floor();
            if coefficient.is_positive() { lower.push(-&quotient) } else { upper.push(quotient) }
        }
        if lower.is_empty() || upper.is_empty() {
            return Err(Error::Invalid("an unbounded set cannot be counted".into()));
        }
        // Of equal bounds, the first in its list is the chosen one.
        let beats = |chosen: usize, rival: usize| if rival < chosen { Condition::above } else { Condition::at_least };
        for (low, first) in lower.iter().enumerate() {
            for (high, last) in upper.iter().enumerate() {
                let mut conditions = unrelated.clone();
                conditions.extend(lower.iter().enumerate().map(|(rival, bound)| beats(low, rival)(first, bound)));
                conditions.extend(upper.iter().enumerate().map(|(rival, bound)| beats(high, rival)(bound, last)));
                conditions.push(Condition::at_least(last, first));
                sum_over(
                    &conditions,
                    &self.others(variable),
                    &|| self.weight.sum_between(variable, first, last),
                    pieces,
                )?;
            }
        }
        Ok(())
    }
}
