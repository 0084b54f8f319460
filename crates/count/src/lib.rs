//! Counts the points of an integer set, or sums a polynomial over them, exactly and for all values of the
//! set's parameters. The answer is a piecewise quasi-polynomial: a polynomial in the parameters and in floors of
//! affine expressions, with one formula for each of some disjoint sets of parameter values.
//!
//! ```
//! let triangle = count::points(&"[n] -> { [i, j] : 0 <= j <= i < n }".parse()?)?;
//! let sizes = count::Values::from([("n".to_string(), 100)]);
//! assert_eq!(triangle.evaluate(&sizes), Some(count::rational(5050)));
//! assert_eq!(triangle.to_string(), "n**2/2 + n/2 if n >= 1");
//! # Ok::<(), isl::Error>(())
//! ```
//!
//! The work is charged to the budget of [`isl::with_budget`].

mod condition;
mod piecewise;
mod polynomial;
mod summation;

pub use condition::{Condition, simplify};
pub use piecewise::{Count, Piece};
pub use polynomial::{Atom, Monomial, Polynomial, Rational, Values, rational};

use isl::{Dim, Error, Result, Set, UnionSet};

/// The number of points in `set`. An unbounded set is an error.
pub fn points(set: &Set) -> Result<Count> {
    sum(set, &Polynomial::from(1))
}

/// The number of points in all the spaces of `sets`.
pub fn union_points(sets: &UnionSet) -> Result<Count> {
    sets.sets()?.iter().try_fold(Count::default(), |total, set| Ok(total + points(set)?))
}

/// The sum of `weight` over the points of `set`, whose coordinates it calls [`Atom::Dimension`].
/// They may not stand inside a floor.
pub fn sum(set: &Set, weight: &Polynomial) -> Result<Count> {
    let dimensions = set.dim(Dim::SET)?;
    let misplaced = |atom: &Atom| match atom {
        Atom::Parameter(_) => false,
        Atom::Dimension(position) => *position >= dimensions,
        Atom::Floor(inner) => inner.has_dimensions(),
    };
    if weight.atoms().iter().any(misplaced) {
        return Err(Error::Invalid(format!("{weight} is no polynomial in the coordinates of {set}")));
    }
    let mut pieces = Vec::new();
    for part in set.compute_divs()?.make_disjoint()?.basic_sets()? {
        let (conditions, variables) = condition::read(&part)?;
        summation::sum_over(&conditions, &variables, &|| weight.clone(), &mut pieces)?;
    }
    Ok(pieces.into_iter().collect())
}
