//! Work or traffic as a formula in the sizes: a sum of weighted boxes.

use crate::affine::Range;
use isl::{Dim, Result, Set};

/// `factor` times the number of points in a box.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub factor: f64,
    pub sides: Vec<Range>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amount(pub Vec<Term>);

impl Amount {
    pub(crate) fn add(&mut self, factor: f64, sides: Vec<Range>) {
        match self.0.iter_mut().find(|term| term.sides == sides) {
            Some(term) => term.factor += factor,
            None => self.0.push(Term { factor, sides }),
        }
    }

    pub(crate) fn add_all(&mut self, other: &Amount) {
        other.0.iter().for_each(|term| self.add(term.factor, term.sides.clone()));
    }

    /// The points in the box around a set.
    pub fn around(set: &Set) -> Result<Amount> {
        let mut amount = Amount::default();
        amount.add_around(1.0, &set.remove_divs()?)?;
        Ok(amount)
    }

    /// Adds the box around a set.
    pub(crate) fn add_around(&mut self, factor: f64, set: &Set) -> Result<()> {
        if !set.is_empty()? {
            let tied = tied_dimensions(set)?;
            let sides = (0..set.dim(Dim::SET)?).filter(|d| !tied.contains(d));
            let sides = sides.map(|d| Range::of(std::slice::from_ref(set), d));
            self.add(factor, sides.collect::<Result<_>>()?);
        }
        Ok(())
    }

    pub fn evaluate(&self, value_of: &dyn Fn(&str) -> Option<i64>) -> Option<f64> {
        let length =
            |side: &Range| Some((side.last.evaluate(value_of)? - side.first.evaluate(value_of)? + 1).max(0) as f64);
        self.0.iter().map(|term| Some(term.factor * term.sides.iter().map(length).product::<Option<f64>>()?)).sum()
    }
}

/// The dimensions that earlier ones determine, as on a diagonal.
fn tied_dimensions(set: &Set) -> Result<Vec<usize>> {
    let mut tied = Vec::new();
    for equality in set.affine_hull()?.remove_divs()?.constraints()? {
        let mut involved = Vec::new();
        for d in 0..set.dim(Dim::SET)? {
            involved.extend((equality.coefficient(Dim::SET, d)?.to_i64()? != 0).then_some(d));
        }
        tied.extend(involved.last().filter(|_| involved.len() > 1));
    }
    Ok(tied)
}
