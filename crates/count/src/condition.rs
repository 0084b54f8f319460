//! Affine conditions on atoms, and their passage to and from isl.

use crate::{Atom, Polynomial, Rational, Values, rational};
use isl::{Aff, BasicSet, Dim, Error, Result, Set, Val};
use num_traits::{Signed, ToPrimitive, Zero};
use std::fmt;

/// Says that an expression is zero, or that it is not negative. The expression has whole coefficients.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition {
    pub expression: Polynomial,
    pub equality: bool,
}

impl Condition {
    pub fn at_least(left: &Polynomial, right: &Polynomial) -> Condition {
        Condition { expression: left - right, equality: false }
    }

    pub(crate) fn above(left: &Polynomial, right: &Polynomial) -> Condition {
        Condition::at_least(left, &(right + &Polynomial::from(1)))
    }

    /// `None` if a parameter has no value.
    pub fn holds(&self, values: &Values) -> Option<bool> {
        let value = self.expression.evaluate(values)?;
        Some(if self.equality { value.is_zero() } else { !value.is_negative() })
    }

    /// The two sides of the comparison, without negative terms.
    pub fn sides(&self) -> (Polynomial, Polynomial) {
        let positive = self.expression.terms().into_iter().filter(|(_, value)| value.is_positive());
        let left: Polynomial = positive.map(|(monomial, value)| (monomial.clone(), value.clone())).collect();
        let right = &left - &self.expression;
        (left, right)
    }

    pub(crate) fn replace(&self, atom: &Atom, value: &Polynomial) -> Condition {
        Condition { expression: self.expression.replace(atom, value), equality: self.equality }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (left, right) = self.sides();
        write!(out, "{left} {} {right}", if self.equality { "==" } else { ">=" })
    }
}

/// The two inequalities that make `quotient` the floor of `exact`.
fn define_floor(quotient: &Polynomial, exact: &Polynomial) -> [Condition; 2] {
    let denominator = Rational::from(exact.denominator());
    let remainder = (exact - quotient).scale(&denominator);
    [Condition::at_least(&remainder, &Polynomial::default()), Condition::above(&denominator.into(), &remainder)]
}

fn number(value: &Val) -> Result<Rational> {
    match value.to_i64() {
        Ok(value) => Ok(rational(value)),
        Err(_) => value.to_string().parse().map_err(|_| Error::Invalid(format!("{value} is no number"))),
    }
}

/// What the parameters, dimensions and existential variables of a basic set stand for.
struct Columns([Vec<Polynomial>; 3]);

impl Columns {
    fn expression(&self, aff: &Aff) -> Result<Polynomial> {
        let mut sum = Polynomial::from(number(&aff.constant()?)?);
        for (kind, columns) in [Dim::Param, Dim::In, Dim::Div].into_iter().zip(&self.0) {
            for (position, column) in columns.iter().enumerate().take(aff.dim(kind)?) {
                let coefficient = number(&aff.coefficient(kind, position)?)?;
                if !coefficient.is_zero() {
                    sum = &sum + &column.scale(&coefficient);
                }
            }
        }
        Ok(sum)
    }

    fn conditions(&self, set: &BasicSet) -> Result<Vec<Condition>> {
        let read = |constraint: &isl::Constraint| {
            let mut expression = Polynomial::from(number(&constraint.constant()?)?);
            for (kind, columns) in [Dim::Param, Dim::SET, Dim::Div].into_iter().zip(&self.0) {
                for (position, column) in columns.iter().enumerate() {
                    let coefficient = number(&constraint.coefficient(kind, position)?)?;
                    if !coefficient.is_zero() {
                        expression = &expression + &column.scale(&coefficient);
                    }
                }
            }
            Ok(Condition { expression, equality: constraint.is_equality()? })
        };
        set.constraints()?.iter().map(read).collect()
    }
}

/// The conditions of a basic set whose existential variables are all floors, and the variables to sum over: its
/// dimensions, and the floors that depend on them. Those have one value at each point, so they change no sum.
pub(crate) fn read(set: &BasicSet) -> Result<(Vec<Condition>, Vec<Atom>)> {
    let names =
        (0..set.dim(Dim::Param)?).map(|position| Ok(Polynomial::parameter(&set.dim_name(Dim::Param, position)?)));
    let mut variables: Vec<Atom> = (0..set.dim(Dim::SET)?).map(Atom::Dimension).collect();
    let dimensions = variables.iter().cloned().map(Polynomial::from).collect();
    let mut columns = Columns([names.collect::<Result<_>>()?, dimensions, Vec::new()]);
    let mut conditions = Vec::new();
    for position in 0..set.dim(Dim::Div)? {
        let exact = columns.expression(&set.div(position)?)?;
        let mut quotient = exact.floor();
        if exact.has_dimensions() {
            quotient = Atom::Dimension(variables.len()).into();
            variables.push(Atom::Dimension(variables.len()));
            conditions.extend(define_floor(&quotient, &exact));
        }
        columns.0[2].push(quotient);
    }
    conditions.extend(columns.conditions(set)?);
    Ok((conditions, variables))
}

/// Conditions as a basic set with a dimension for each atom.
struct Lifted {
    set: BasicSet,
    /// In their own order, so the parameters come first.
    atoms: Vec<Atom>,
    /// What ties the floors to their arguments.
    definitions: Vec<Condition>,
}

fn lift(conditions: &[Condition]) -> Result<Lifted> {
    let (mut atoms, mut definitions) = (Vec::new(), Vec::new());
    let mut pending: Vec<Atom> = conditions.iter().flat_map(|condition| condition.expression.atoms()).collect();
    while let Some(atom) = pending.pop() {
        if atoms.contains(&atom) {
            continue;
        }
        if let Atom::Floor(inner) = &atom {
            definitions.extend(define_floor(&atom.clone().into(), inner));
            pending.extend(inner.atoms());
        }
        atoms.push(atom);
    }
    atoms.sort();
    let row = |condition: &Condition| -> Result<Vec<i64>> {
        let expression = &condition.expression;
        let affine = expression.terms().iter().all(|(monomial, _)| monomial.values().sum::<u32>() <= 1);
        let entries =
            [expression.constant_term()].into_iter().chain(atoms.iter().map(|atom| expression.coefficient(atom)));
        let row: Option<_> =
            entries.map(|entry| entry.numer().to_i64().filter(|_| affine && entry.is_integer())).collect();
        row.ok_or_else(|| Error::Invalid(format!("{condition} is not affine with 64-bit coefficients")))
    };
    let rows = |equality: bool| -> Result<Vec<_>> {
        conditions.iter().chain(&definitions).filter(|condition| condition.equality == equality).map(row).collect()
    };
    Ok(Lifted { set: BasicSet::from_rows(atoms.len(), &rows(true)?, &rows(false)?)?, atoms, definitions })
}

/// Equivalent conditions without the redundant ones, or `None` if no integers satisfy them all.
pub fn simplify(conditions: &[Condition]) -> Result<Option<Vec<Condition>>> {
    let Lifted { set, atoms, definitions } = lift(conditions)?;
    let set = set.remove_redundancies()?;
    if set.to_set()?.is_empty()? {
        return Ok(None);
    }
    let columns = Columns([Vec::new(), atoms.into_iter().map(Polynomial::from).collect(), Vec::new()]);
    let mut simple = columns.conditions(&set)?;
    simple.retain(|condition| !definitions.contains(condition));
    simple.sort();
    Ok(Some(simple))
}

/// The parameter values that satisfy all the `conditions`.
pub(crate) fn to_parameter_set(conditions: &[Condition]) -> Result<Set> {
    let Lifted { set, atoms, .. } = lift(conditions)?;
    let mut set = set.to_set()?;
    let mut parameters = 0;
    while let Some(Atom::Parameter(name)) = atoms.get(parameters) {
        set = set.set_dim_name(Dim::SET, parameters, name)?;
        parameters += 1;
    }
    set.move_dims(Dim::Param, 0, Dim::SET, 0, parameters)?.params()
}

/// A set of parameter values as disjoint conjunctions.
pub(crate) fn from_parameter_set(set: &Set) -> Result<Vec<Vec<Condition>>> {
    let parts = set.coalesce()?.compute_divs()?.make_disjoint()?.basic_sets()?;
    parts.iter().filter_map(|part| read(part).and_then(|(conditions, _)| simplify(&conditions)).transpose()).collect()
}
