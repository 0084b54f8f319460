//! Reads C's integer expressions as affine functions.
//!
//! Unsigned and narrow arithmetic is arithmetic modulo a power of two. So a sum is read as any function that is
//! congruent to it, and only where its value counts (a comparison, a division, a wider type) must that function lie
//! in the type's range. The instances where it does not are violations, which an assumption has to rule out.

use super::parameters::{Holds, LARGEST};
use super::quasi_affine::{Atom, QuasiAffine, Test};
use super::refusal::{Refusal, Result};
use super::scope::Scope;
use super::state::State;
use crate::integers::{bits, constant, is_comparison, limits, never_wraps, range, within, wrap};
use crate::{BinaryOp, Expr, ExprKind, Type, UnaryOp};
use isl::Set;

/// The largest factor of a counter or a parameter.
const LARGEST_FACTOR: i128 = 1 << 31;

/// How many times a periodic subscript may have gone round.
const MOST_PERIODS: i128 = 3;

pub struct Reader<'a> {
    state: &'a mut State,
    scope: &'a Scope,
    /// Where the current part of the expression is evaluated.
    context: Set,
    violations: Vec<(Set, Holds)>,
}

impl State {
    /// What `work` reads in `scope`, if it is affine under assumptions that are worth making.
    pub fn read<T>(&mut self, scope: &Scope, work: impl FnOnce(&mut Reader) -> Result<T>) -> Result<Option<T>> {
        self.attempt(|state| {
            let mut reader = Reader::new(state, scope);
            let result = work(&mut reader)?;
            reader.finish(&scope.domain)?;
            Ok(result)
        })
    }

    /// Where `condition` holds, if it is affine.
    pub fn condition(&mut self, condition: &Expr, scope: &Scope) -> Result<Option<Set>> {
        self.read(scope, |reader| Ok(reader.test(condition)?.set(scope.depth())?))
    }
}

impl<'a> Reader<'a> {
    pub fn new(state: &'a mut State, scope: &'a Scope) -> Reader<'a> {
        Reader { state, scope, context: scope.domain.clone(), violations: Vec::new() }
    }

    /// Assumes that there is no violation in `evaluated`, a subset of the scope's domain.
    pub fn finish(self, evaluated: &Set) -> Result<()> {
        for (violated, holds) in &self.violations {
            if !self.state.parameters.exclude(&violated.intersect(evaluated)?, evaluated, *holds)? {
                return Err(Refusal::NotAffine);
            }
        }
        Ok(())
    }

    pub fn forbid(&mut self, test: Test, holds: Holds) -> Result<()> {
        self.violations.push((test.set(self.scope.depth())?.intersect(&self.context)?, holds));
        Ok(())
    }

    pub fn confine(&mut self, value: &QuasiAffine, (low, high): (i128, i128), holds: Holds) -> Result<()> {
        self.forbid(value.is(BinaryOp::Lt, low).or(value.is(BinaryOp::Gt, high)), holds)
    }

    pub fn value(&mut self, expr: &Expr) -> Result<QuasiAffine> {
        let (value, exact) = self.congruent(expr)?;
        if !exact {
            self.confine(&value, limits(expr.ty), Holds::Usually)?;
        }
        Ok(value)
    }

    pub fn test(&mut self, expr: &Expr) -> Result<Test> {
        Ok(match &expr.kind {
            ExprKind::Binary(op, a, b) if is_comparison(*op) && a.ty.is_integer() => {
                Test::Compare(*op, self.value(a)?, self.value(b)?)
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let first = self.test(a)?;
                let [then, otherwise] = self.split(&first)?;
                let both = *op == BinaryOp::And;
                let second = self.within(if both { then } else { otherwise }, |reader| reader.test(b))?;
                if both { Test::And(Box::new(first), Box::new(second)) } else { first.or(second) }
            }
            ExprKind::Unary(UnaryOp::Not, a) if a.ty.is_integer() => Test::Not(Box::new(self.test(a)?)),
            ExprKind::Convert(a)
                if a.ty.is_integer() && (expr.ty == Type::Bool || within(range(a), limits(expr.ty))) =>
            {
                self.test(a)?
            }
            _ => self.value(expr)?.is(BinaryOp::Ne, 0),
        })
    }

    fn split(&self, test: &Test) -> Result<[Set; 2]> {
        let holds = test.set(self.scope.depth())?;
        Ok([self.context.intersect(&holds)?, self.context.subtract(&holds)?])
    }

    fn within<T>(&mut self, context: Set, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.context, context);
        let result = work(self);
        self.context = outer;
        result
    }

    /// `test ? a : b`, without a side that is never taken.
    fn select(&self, test: Test, a: QuasiAffine, b: QuasiAffine) -> Result<QuasiAffine> {
        let [then, otherwise] = self.split(&test)?;
        Ok(match (then.is_empty()?, otherwise.is_empty()?) {
            (_, true) => a,
            (true, _) => b,
            _ => Atom::Select(Box::new(test), a, b).into(),
        })
    }

    /// A function that equals `expr` modulo the size of its type, and whether it is known to be equal.
    fn congruent(&mut self, expr: &Expr) -> Result<(QuasiAffine, bool)> {
        if !expr.ty.is_integer() || bits(expr.ty) > 64 {
            return Err(Refusal::NotAffine);
        }
        let (value, exact) = match (constant(expr), &expr.kind) {
            (Some(value), _) => (value.into(), true),
            (_, ExprKind::Convert(a)) if a.ty.is_integer() && expr.ty != Type::Bool => {
                let keeps_value = within(range(a), limits(expr.ty));
                let narrows = bits(a.ty) >= bits(expr.ty);
                let (value, exact) = if narrows { self.congruent(a)? } else { (self.value(a)?, true) };
                (value, exact && keeps_value)
            }
            _ => match self.ring_operation(expr)? {
                Some(value) => (value, never_wraps(expr.ty)),
                None if self.state.is_invariant(expr) => (self.parameter(expr)?, true),
                None => (self.piecewise(expr)?, true),
            },
        };
        let modest = value.constant.unsigned_abs() <= LARGEST.unsigned_abs()
            && value.terms.iter().all(|(factor, _)| factor.unsigned_abs() <= LARGEST_FACTOR.unsigned_abs());
        if modest { Ok((value, exact)) } else { Err(Refusal::NotAffine) }
    }

    /// A sum, a difference or a constant multiple; `None` for any other operation.
    fn ring_operation(&mut self, expr: &Expr) -> Result<Option<QuasiAffine>> {
        let signed = Type::Int { bits: bits(expr.ty).max(8), signed: true };
        let small = |part: &Expr| constant(part).map(|value| wrap(value, signed));
        let mut operand = |part: &Expr| match small(part) {
            Some(value) => Ok(QuasiAffine::from(value)),
            None if never_wraps(expr.ty) => self.value(part),
            None => self.congruent(part).map(|(value, _)| value),
        };
        Ok(Some(match &expr.kind {
            ExprKind::Unary(UnaryOp::Neg, a) => operand(a)?.times(-1),
            ExprKind::Unary(UnaryOp::BitNot, a) => QuasiAffine::from(-1).plus(-1, &operand(a)?),
            ExprKind::Binary(op, a, b) => match (op, small(a), small(b)) {
                (BinaryOp::Add, ..) => operand(a)?.plus(1, &operand(b)?),
                (BinaryOp::Sub, ..) => operand(a)?.plus(-1, &operand(b)?),
                (BinaryOp::Mul, Some(factor), _) => operand(b)?.times(factor),
                (BinaryOp::Mul, _, Some(factor)) => operand(a)?.times(factor),
                (BinaryOp::Shl, _, Some(count @ 0..31)) => operand(a)?.times(1 << count),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    fn parameter(&mut self, expr: &Expr) -> Result<QuasiAffine> {
        let known = self.state.parameters.list.len();
        let k = self.state.parameters.intern(expr, &self.state.variables);
        let parameter = QuasiAffine::from(Atom::Parameter(k));
        // Without its tie to `n`, a loop up to `n / 2` could not be told from one over everything.
        if let ExprKind::Binary(BinaryOp::Div, a, b) = &expr.kind
            && let Some(divisor @ 2..=LARGEST_FACTOR) = constant(b)
            && k == known
            && let Some(dividend) = self.state.read(self.scope, |reader| reader.value(a))?
        {
            let rest = dividend.plus(-divisor, &parameter);
            let far = rest.is(BinaryOp::Le, -divisor).or(rest.is(BinaryOp::Ge, divisor));
            self.state.parameters.restrict(&far.set(0)?.params()?.complement()?)?;
        }
        Ok(parameter)
    }

    fn piecewise(&mut self, expr: &Expr) -> Result<QuasiAffine> {
        match &expr.kind {
            ExprKind::Load(place) => self.scope.counter(place.variable).cloned().ok_or(Refusal::NotAffine),
            ExprKind::Select(test, a, b) => {
                let test = self.test(test)?;
                let [then, otherwise] = self.split(&test)?;
                let a = self.within(then, |reader| reader.value(a))?;
                let b = self.within(otherwise, |reader| reader.value(b))?;
                self.select(test, a, b)
            }
            ExprKind::Call(name, arguments) if matches!(name.as_str(), "abs" | "labs" | "llabs") => {
                let value = self.value(arguments.first().ok_or(Refusal::NotAffine)?)?;
                self.select(value.is(BinaryOp::Lt, 0), value.times(-1), value)
            }
            ExprKind::Unary(UnaryOp::Not, a) | ExprKind::Convert(a) if a.ty.is_integer() => self.truth(expr),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => self.truth(expr),
            ExprKind::Binary(op, a, _) if is_comparison(*op) && a.ty.is_integer() => self.truth(expr),
            ExprKind::Binary(op, a, b) => match (op, constant(a), constant(b)) {
                (_, _, Some(number)) => self.with_constant(*op, a, number),
                (BinaryOp::BitAnd | BinaryOp::BitXor, Some(number), _) => self.with_constant(*op, b, number),
                (BinaryOp::Rem, ..) if self.state.is_invariant(b) => self.periodic(a, b),
                _ => Err(Refusal::NotAffine),
            },
            _ => Err(Refusal::NotAffine),
        }
    }

    fn truth(&mut self, expr: &Expr) -> Result<QuasiAffine> {
        let test = self.test(expr)?;
        self.select(test, 1.into(), 0.into())
    }

    fn with_constant(&mut self, op: BinaryOp, operand: &Expr, number: i128) -> Result<QuasiAffine> {
        if number == 0 || number.abs() > LARGEST_FACTOR {
            return Err(Refusal::NotAffine);
        }
        let applied = |op, value: QuasiAffine, number| QuasiAffine::from(Atom::Apply(op, value, number));
        Ok(match op {
            BinaryOp::Div => applied(op, self.value(operand)?, number.abs()).times(number.signum()),
            BinaryOp::Rem => applied(op, self.value(operand)?, number.abs()),
            BinaryOp::Shr if (1..32).contains(&number) => applied(op, self.value(operand)?, number),
            BinaryOp::BitAnd if number > 0 && number & (number + 1) == 0 => {
                applied(op, self.congruent(operand)?.0, number)
            }
            BinaryOp::BitXor if number == 1 => {
                let value = self.value(operand)?;
                QuasiAffine::from(1).plus(1, &value).plus(-2, &applied(BinaryOp::BitAnd, value, 1))
            }
            _ => return Err(Refusal::NotAffine),
        })
    }

    /// `a % b` for an `a` that stays within a few periods of zero.
    fn periodic(&mut self, a: &Expr, b: &Expr) -> Result<QuasiAffine> {
        let (value, period) = (self.value(a)?, self.value(b)?);
        let far = value.is(BinaryOp::Le, period.times(-1)).or(value.is(BinaryOp::Ge, period.times(MOST_PERIODS)));
        self.forbid(far, Holds::WhenLarge)?;
        let reduced = |periods: i128| value.clone().plus(-periods, &period);
        (1..MOST_PERIODS).rev().try_fold(reduced(MOST_PERIODS - 1), |beyond, periods| {
            self.select(value.is(BinaryOp::Lt, period.times(periods)), reduced(periods - 1), beyond)
        })
    }
}
