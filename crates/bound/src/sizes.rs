//! The names that the user gives values to, and the parameters that follow from them.

use crate::source::Code;
use count::{Condition, Polynomial, Values, rational};
use isl::{Dim, Result, Set, UnionSet};
use num_traits::{Signed, ToPrimitive};
use region::{BinaryOp, Expr, ExprKind, UnaryOp, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// Stands in for a size that has no value. Far above any fast memory's side, and its cube fits 64 bits.
const LARGE: i64 = 1_000_000;

/// The parameters of one kernel, in the user's terms.
pub(crate) struct Naming<'a> {
    kernel: &'a Code,
    scalars: &'a BTreeMap<VarId, String>,
}

/// The integer scalars that `expr` is made of, if it is arithmetic on nothing else.
fn scalars_of(expr: &Expr) -> Option<Vec<VarId>> {
    use BinaryOp::{Add, Div, Mul, Rem, Sub};
    match &expr.kind {
        _ if !expr.ty.is_integer() => None,
        ExprKind::Load(place) => place.subscripts.is_empty().then(|| vec![place.variable]),
        // Unsigned arithmetic and narrowing wrap.
        ExprKind::Convert(inner) if inner.ty.bytes() > expr.ty.bytes() || !is_signed(expr) => None,
        ExprKind::Unary(..) | ExprKind::Binary(..) if !is_signed(expr) => None,
        ExprKind::Int(_)
        | ExprKind::Convert(_)
        | ExprKind::Unary(UnaryOp::Neg, _)
        | ExprKind::Binary(Add | Sub | Mul | Div | Rem, ..) => {
            Some(expr.operands().into_iter().map(scalars_of).collect::<Option<Vec<_>>>()?.concat())
        }
        _ => None,
    }
}

fn is_signed(expr: &Expr) -> bool {
    matches!(expr.ty, region::Type::Int { signed: true, .. })
}

/// A different name for each scalar that the parameters of these kernels, all of one region, are made of.
pub(crate) fn name_scalars(kernels: &[&Code]) -> BTreeMap<VarId, String> {
    let mut names: BTreeMap<VarId, String> = BTreeMap::new();
    for kernel in kernels {
        for scalar in kernel.parameters.iter().filter_map(|parameter| scalars_of(&parameter.value)).flatten() {
            let mut name = kernel.variables[scalar.0].name.clone();
            while names.iter().any(|(other, taken)| *other != scalar && *taken == name) {
                name.push('_');
            }
            names.entry(scalar).or_insert(name);
        }
    }
    names
}

/// What the source calls `p0`, `p1` and so on.
pub(crate) fn parameter_texts(kernel: &Code) -> BTreeMap<String, String> {
    kernel
        .parameters
        .iter()
        .enumerate()
        .map(|(index, parameter)| (format!("p{index}"), parameter.text.clone()))
        .collect()
}

impl<'a> Naming<'a> {
    pub fn new(kernel: &'a Code, scalars: &'a BTreeMap<VarId, String>) -> Naming<'a> {
        Naming { kernel, scalars }
    }

    /// What takes a value: scalars, and whole parameters that are more than arithmetic.
    pub fn names(&self) -> BTreeSet<String> {
        let of = |parameter: &region::Parameter| match scalars_of(&parameter.value) {
            Some(scalars) => scalars.iter().map(|scalar| self.scalars[scalar].clone()).collect(),
            None => vec![parameter.text.clone()],
        };
        self.kernel.parameters.iter().flat_map(of).collect()
    }

    /// Each parameter as a polynomial. One that is none, such as `n / m`, is a symbol with that text. C rounds a
    /// quotient towards zero, so each dividend is taken to have the sign that it has `at`, which adds to `conditions`.
    pub fn polynomials(&self, at: &Values, conditions: &mut Vec<Condition>) -> BTreeMap<String, Polynomial> {
        let of = |(index, parameter): (usize, &region::Parameter)| {
            let exact = scalars_of(&parameter.value).and_then(|_| self.polynomial(&parameter.value, at, conditions));
            (format!("p{index}"), exact.unwrap_or_else(|| Polynomial::parameter(&parameter.text)))
        };
        self.kernel.parameters.iter().enumerate().map(of).collect()
    }

    fn polynomial(&self, expr: &Expr, at: &Values, conditions: &mut Vec<Condition>) -> Option<Polynomial> {
        let operands = expr.operands().into_iter().map(|operand| self.polynomial(operand, at, conditions));
        match (&expr.kind, operands.collect::<Option<Vec<_>>>()?.as_slice()) {
            (ExprKind::Int(value), _) => i64::try_from(*value).ok().map(Polynomial::from),
            (ExprKind::Load(place), _) => Some(Polynomial::parameter(&self.scalars[&place.variable])),
            (ExprKind::Convert(_), [inner]) => Some(inner.clone()),
            (ExprKind::Unary(..), [inner]) => Some(-inner),
            (ExprKind::Binary(BinaryOp::Add, ..), [left, right]) => Some(left + right),
            (ExprKind::Binary(BinaryOp::Sub, ..), [left, right]) => Some(left - right),
            (ExprKind::Binary(BinaryOp::Mul, ..), [left, right]) => Some(left * right),
            (ExprKind::Binary(op, ..), [left, right]) => {
                let divisor = right.evaluate(&Values::new()).filter(Signed::is_positive)?;
                let sign = rational(if left.evaluate(at)?.is_negative() { -1 } else { 1 });
                conditions.push(Condition::at_least(&left.scale(&sign), &Polynomial::default()));
                let quotient = left.scale(&(&sign / divisor)).floor().scale(&sign);
                Some(if *op == BinaryOp::Div { quotient } else { left - &(&quotient * right) })
            }
            _ => None,
        }
    }

    fn evaluate(&self, expr: &Expr, given: &Values) -> Option<i64> {
        let operands: Vec<_> =
            expr.operands().into_iter().map(|operand| self.evaluate(operand, given)).collect::<Option<_>>()?;
        match (&expr.kind, operands.as_slice()) {
            (ExprKind::Int(value), _) => i64::try_from(*value).ok(),
            (ExprKind::Load(place), _) => given.get(&self.scalars[&place.variable]).copied(),
            (ExprKind::Convert(_), &[inner]) => Some(inner),
            (ExprKind::Unary(..), &[inner]) => inner.checked_neg(),
            (ExprKind::Binary(op, ..), &[left, right]) => match op {
                BinaryOp::Add => left.checked_add(right),
                BinaryOp::Sub => left.checked_sub(right),
                BinaryOp::Mul => left.checked_mul(right),
                BinaryOp::Div => left.checked_div(right),
                _ => left.checked_rem(right),
            },
            _ => None,
        }
    }

    /// The values of those parameters that `given` settles, as `p0`, `p1` and so on.
    pub fn parameters(&self, given: &Values) -> Values {
        let of = |(index, parameter): (usize, &region::Parameter)| {
            let value = match scalars_of(&parameter.value) {
                Some(_) => self.evaluate(&parameter.value, given),
                None => given.get(&parameter.text).copied(),
            };
            Some((format!("p{index}"), value?))
        };
        self.kernel.parameters.iter().enumerate().filter_map(of).collect()
    }

    /// The values of those symbols of [`Naming::polynomials`] that `given` settles.
    pub fn symbols(&self, given: &Values) -> Values {
        let settled = self.parameters(given);
        let texts = parameter_texts(self.kernel).into_iter();
        texts.filter_map(|(name, text)| Some((text, *settled.get(&name)?))).chain(given.clone()).collect()
    }

    /// A value for every parameter.
    pub fn all_parameters(&self, given: &Values) -> Values {
        let fallback = (0..self.kernel.parameters.len()).map(|index| (format!("p{index}"), LARGE));
        fallback.chain(self.parameters(given)).collect()
    }

    /// `given`, and for each other name a value that makes `work` large: an upper limit grows, a lower one does not.
    pub fn complete(&self, given: &Values, work: &count::Count) -> Values {
        let open: Vec<_> = self.names().into_iter().filter(|name| !given.contains_key(name)).collect();
        let mut values: Values = open.iter().cloned().zip((LARGE..).step_by(1000)).chain(given.clone()).collect();
        let amount = |values: &Values| work.evaluate(&self.all_parameters(values));
        for name in open.iter().chain(&open) {
            for (smaller, gain) in [(LARGE / 3, 5), (1, 16)] {
                let mut trial = values.clone();
                trial.insert(name.clone(), smaller);
                if amount(&trial) > amount(&values).map(|now| now * rational(gain) / rational(4)) {
                    values = trial;
                }
            }
        }
        values
    }
}

/// Values of all parameters, at which sets are compared by size.
pub(crate) struct Sample(Set);

impl Sample {
    pub fn new(values: &Values) -> Result<Sample> {
        let fixed = values.iter().map(|(name, value)| format!("{name} = {value}"));
        let (names, fixed) = (crate::notation::join(values.keys(), ", "), crate::notation::join(fixed, " and "));
        Ok(Sample(format!("[{names}] -> {{ : {fixed} }}").parse()?))
    }

    /// `set` at these values, without parameters.
    pub fn fix(&self, set: &Set) -> Result<Set> {
        let fixed = set.intersect_params(&self.0)?;
        fixed.project_out(Dim::Param, 0, fixed.dim(Dim::Param)?)
    }

    pub fn size(&self, set: &Set) -> Result<f64> {
        let count = count::points(&self.fix(set)?)?.evaluate(&Values::new());
        Ok(count.and_then(|count| count.to_f64()).unwrap_or(0.0))
    }

    pub fn total_size(&self, sets: &UnionSet) -> Result<f64> {
        sets.sets()?.iter().map(|set| self.size(set)).sum()
    }
}
