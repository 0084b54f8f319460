//! Bounds as formulas: a count of inputs, and sums that count where they are positive.

mod leading;
mod print;
mod term;

pub(crate) use print::Style;
pub(crate) use term::Term;

use count::{Atom, Condition, Polynomial, Values};

/// More than the relative error of evaluating a term in floating point.
const ROUNDING: f64 = 1e-13;

/// `plain + Σ max(0, Σ part)`, where the `conditions` hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Formula {
    pub plain: Polynomial,
    pub parts: Vec<Vec<Term>>,
    pub conditions: Vec<Condition>,
}

/// A little less than the sum of `terms`, but not negative. `None` if a symbol has no value.
pub(crate) fn clamped_sum(terms: &[Term], values: &Values) -> Option<f64> {
    let lowered = |term: &Term| term.evaluate(values).map(|value| value - value.abs() * ROUNDING);
    Some(terms.iter().map(lowered).sum::<Option<f64>>()?.max(0.0))
}

impl Formula {
    pub fn new(plain: Polynomial, mut parts: Vec<Vec<Term>>, conditions: Vec<Condition>) -> Formula {
        parts.iter_mut().for_each(|part| part.retain(|term| !term.is_zero()));
        parts.retain(|part| !part.is_empty());
        Formula { plain, parts, conditions }
    }

    /// Words come whole, so the value is rounded up, after being lowered by more than any rounding error.
    pub fn evaluate(&self, values: &Values) -> Option<f64> {
        let plain = [Term::of(&self.plain)];
        let parts = self.parts.iter().map(Vec::as_slice).chain([plain.as_slice()]);
        Some(parts.map(|part| clamped_sum(part, values)).sum::<Option<f64>>()?.ceil())
    }

    pub fn substitute(&self, replacement: &dyn Fn(&Atom) -> Option<Polynomial>) -> Formula {
        let part = |part: &Vec<Term>| part.iter().map(|term| term.substitute(replacement)).collect();
        let condition = |old: &Condition| Condition { expression: old.expression.substitute(replacement), ..*old };
        Formula::new(
            self.plain.substitute(replacement).tidy(),
            self.parts.iter().map(part).collect(),
            self.conditions.iter().map(condition).collect(),
        )
    }

    pub fn plus(mut self, other: Formula) -> Formula {
        self.plain = &self.plain + &other.plain;
        self.parts.extend(other.parts);
        self.conditions.extend(other.conditions);
        self.conditions.sort();
        self.conditions.dedup();
        // Conditions on products are not affine, and stay as they are.
        if let Ok(Some(fewer)) = count::simplify(&self.conditions) {
            self.conditions = fewer;
        }
        self
    }
}
