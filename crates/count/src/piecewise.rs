//! Functions of the parameters that have different formulas in different places.

use crate::condition::{from_parameter_set, to_parameter_set};
use crate::{Atom, Condition, Polynomial, Rational, Values, simplify};
use isl::{Error, Result, Set};
use num_traits::Signed;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// The search for a wide piece gives up when the parameters fall into more convex parts than this.
const MOST_PARTS: usize = 24;

/// A formula, and where it applies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    pub conditions: Vec<Condition>,
    pub value: Polynomial,
}

impl Piece {
    /// `None` if a parameter has no value.
    pub fn applies(&self, values: &Values) -> Option<bool> {
        self.conditions.iter().try_fold(true, |all, condition| Some(all && condition.holds(values)?))
    }

    /// Without the floors whose remainders the conditions fix. Those hold at `values`.
    fn settled(mut self, values: &Values) -> Result<Piece> {
        let has_remainders = self.conditions.iter().any(|condition| condition.equality);
        for atom in self.value.atoms().into_iter().filter(|_| has_remainders) {
            let Atom::Floor(inner) = &atom else { continue };
            let Some(here) = inner.evaluate(values) else { continue };
            let exact = &**inner - &(&here - here.floor()).into();
            let error = (&exact - &atom.clone().into()).scale(&inner.denominator().into());
            let possible = |side: &Polynomial| {
                simplify(&[&self.conditions[..], &[Condition::above(side, &Polynomial::default())]].concat())
            };
            if possible(&error)?.is_none() && possible(&-&error)?.is_none() {
                self.value = self.value.replace(&atom, &exact);
            }
        }
        Ok(Piece { value: self.value.tidy(), ..self })
    }
}

/// The sum of the [`terms`](Count::terms) that apply. It holds no isl object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Count {
    terms: Vec<Piece>,
}

impl FromIterator<Piece> for Count {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Count {
        let mut sums: BTreeMap<Vec<Condition>, Polynomial> = BTreeMap::new();
        for Piece { conditions, value } in pieces {
            let sum = sums.entry(conditions).or_default();
            *sum = &*sum + &value;
        }
        let terms = sums.into_iter().map(|(conditions, value)| Piece { conditions, value });
        Count { terms: terms.filter(|term| !term.value.is_zero()).collect() }
    }
}

impl std::ops::Add for Count {
    type Output = Count;
    fn add(self, other: Count) -> Count {
        self.terms.into_iter().chain(other.terms).collect()
    }
}

impl Count {
    /// Pieces that may overlap, and then add up. This is the cheapest form to evaluate or to print as code.
    pub fn terms(&self) -> &[Piece] {
        &self.terms
    }

    /// `None` if a parameter has no value.
    pub fn evaluate(&self, values: &Values) -> Option<Rational> {
        self.formula_at(values)?.evaluate(values)
    }

    /// The sum of the terms that apply at `values`.
    pub fn formula_at(&self, values: &Values) -> Option<Polynomial> {
        let add = |sum: Polynomial, term: &Piece| Some(if term.applies(values)? { &sum + &term.value } else { sum });
        self.terms.iter().try_fold(Polynomial::default(), add)
    }

    /// Disjoint pieces. The count is zero outside them.
    pub fn pieces(&self) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for (value, place) in self.places(&[], usize::MAX)?.into_iter().flatten().filter(|(value, _)| !value.is_zero())
        {
            let parts = from_parameter_set(&place)?.into_iter();
            pieces.extend(parts.map(|conditions| Piece { conditions, value: value.tidy() }));
        }
        Ok(pieces)
    }

    /// The formula that applies at `values`, and conditions that those meet, under which it is the count.
    pub fn piece_at(&self, values: &Values) -> Result<Piece> {
        let missing = || Error::Invalid("a parameter has no value".into());
        let value = self.formula_at(values).ok_or_else(missing)?;
        // Settling each parameter's own range first keeps the cases from doubling with every parameter.
        let applying = self.terms.iter().filter(|term| term.applies(values) == Some(true));
        let simple = |condition: &&Condition| condition.expression.parameters().len() == 1;
        let context: Vec<_> = applying.flat_map(|term| &term.conditions).filter(simple).cloned().collect();
        let conditions = match self.places(&simplify(&context)?.ok_or_else(missing)?, MOST_PARTS)? {
            Some(mut places) => {
                let holds = |part: &Vec<Condition>| part.iter().all(|condition| condition.holds(values) == Some(true));
                from_parameter_set(&places.remove(&value).ok_or_else(missing)?)?.into_iter().find(holds)
            }
            None => self.cell(values)?,
        };
        Piece { conditions: conditions.ok_or_else(missing)?, value }.settled(values)
    }

    /// Conditions under which the same terms apply as at `values`. They are narrow, and take one step for each term.
    fn cell(&self, values: &Values) -> Result<Option<Vec<Condition>>> {
        let mut cell = BTreeSet::new();
        for term in &self.terms {
            let broken = term.conditions.iter().filter(|condition| condition.holds(values) == Some(false));
            let opposite = |Condition { expression, .. }: &Condition| {
                let positive = expression.evaluate(values).is_some_and(|value| value.is_positive());
                Condition::above(&if positive { expression.clone() } else { -expression }, &Polynomial::default())
            };
            let opposites: Vec<_> = broken.map(opposite).collect();
            match opposites.first() {
                None => cell.extend(term.conditions.iter().cloned()),
                Some(_) if opposites.iter().any(|known| cell.contains(known)) => {}
                Some(first) => cell.extend([first.clone()]),
            }
        }
        simplify(&Vec::from_iter(cell))
    }

    /// Where within `context` each sum of terms applies, unless that takes more than `most` convex parts.
    fn places(&self, context: &[Condition], most: usize) -> Result<Option<BTreeMap<Polynomial, Set>>> {
        let mut places = BTreeMap::from([(Polynomial::default(), to_parameter_set(context)?)]);
        for term in &self.terms {
            let inside = to_parameter_set(&term.conditions)?;
            for (value, place) in std::mem::take(&mut places) {
                for (value, part) in
                    [(&value + &term.value, place.intersect(&inside)?), (value, place.subtract(&inside)?)]
                {
                    if part.is_empty()? {
                        continue;
                    }
                    let joined = places.get(&value).map_or(Ok(part.clone()), |known: &Set| known.union(&part))?;
                    places.insert(value, joined.coalesce()?);
                }
            }
            if places.values().map(Set::basic_set_count).sum::<Result<usize>>()? > most {
                return Ok(None);
            }
        }
        Ok(Some(places))
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.value)?;
        let mut conditions = self.conditions.iter().enumerate();
        conditions
            .try_for_each(|(index, condition)| write!(out, " {} {condition}", if index == 0 { "if" } else { "and" }))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.terms.as_slice() {
            [] => out.write_str("0"),
            [only] => write!(out, "{only}"),
            terms => out.write_str(&terms.iter().map(|term| format!("({term})")).collect::<Vec<_>>().join(" + ")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_exact_wherever_it_claims() {
        let text = "[a, b] -> { [i, j] : a <= 3i + 1 and 2i <= b + 9 and a <= 2j and 2j <= i + b and j <= 7 }";
        let count = crate::points(&text.parse().unwrap()).unwrap();
        let at = |a: i64, b: i64| Values::from([("a".to_string(), a), ("b".to_string(), b)]);
        let mut inside = 0;
        for (a, b) in [(-30, 20), (2, 45), (-7, -3), (0, 0)] {
            let conditions = count.cell(&at(a, b)).unwrap().unwrap();
            let piece = Piece { conditions, value: count.formula_at(&at(a, b)).unwrap() }.settled(&at(a, b)).unwrap();
            assert_eq!(piece.applies(&at(a, b)), Some(true));
            let near = (a - 6..=a + 6).flat_map(|a| (b - 6..=b + 6).map(move |b| at(a, b)));
            for values in near.filter(|values| piece.applies(values) == Some(true)) {
                assert_eq!(piece.value.evaluate(&values), count.evaluate(&values), "{piece} at {values:?}");
                inside += 1;
            }
        }
        assert!(inside > 20, "the cells hold only {inside} points");
    }
}
