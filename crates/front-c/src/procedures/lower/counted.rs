//! The heads of `for` loops that count.
//!
//! A [`Counted`] has exact integers, so the counter must not wrap round, and the comparison must not change its value.
//! Wrapping is let pass only where the loop could never end once it had happened, and takes 2 to the 31 passes or more.

use super::arithmetic::{convert, exact};
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, operands};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Counted, Expr, Kind, Op, Place, Statement, VarId};

/// What the second and the third part of a head say.
pub struct Count<'t> {
    pub counter: VarId,
    pub ty: Type<'t>,
    pub place: Place,
    operator: CXBinaryOperatorKind,
    bound: Expr,
    /// That of the bound before the comparison converts it, and after.
    shapes: [Shape; 2],
    step: Expr,
    /// What is added to the counter before it is compared.
    lead: i64,
    /// What the second part asks besides, after `&&`.
    pub guards: Vec<Cursor<'t>>,
    /// What the third part does besides stepping.
    pub others: Vec<Cursor<'t>>,
}

/// The operands of a chain of one operator.
fn items(expression: Cursor, operator: CXBinaryOperatorKind) -> Vec<Cursor> {
    let (mut items, mut rest) = (Vec::new(), expression.bare());
    while rest.kind() == CXCursor_BinaryOperator
        && rest.binary_operator() == operator
        && let Ok([left, right]) = operands(rest)
    {
        items.push(right);
        rest = left.bare();
    }
    items.push(rest);
    items.reverse();
    items
}

fn variable(expression: Cursor) -> Option<Cursor> {
    let name = expression.bare();
    name.referenced().filter(|declaration| name.kind() == CXCursor_DeclRefExpr && declaration.is_variable())
}

/// `i` and 1 for `i + 1`, if the sum has the type of `i`. Anything else is itself and 0.
fn without_lead(expression: Cursor) -> (Cursor, i64) {
    let sum = expression.bare();
    if sum.binary_operator() == CXBinaryOperator_Add
        && let Ok([name, lead]) = operands(sum)
        && name.bare().ty() == sum.ty()
        && lead.bare().kind() == CXCursor_IntegerLiteral
        && let Some(lead @ 0..=0xffff) = lead.integer()
    {
        return (name.bare(), lead as i64);
    }
    (sum, 0)
}

/// If `item` adds to `counter`: the amount unless it is 1, and whether it is taken away.
fn stepping<'t>(item: Cursor<'t>, counter: Cursor) -> Option<(Option<Cursor<'t>>, bool)> {
    let is_counter = |operand: Cursor| variable(operand).is_some_and(|declaration| declaration.key() == counter.key());
    let written = item.operands();
    if !written.first().copied().is_some_and(is_counter) {
        return None;
    }
    match (item.kind(), item.unary_operator(), item.binary_operator(), &written[1..]) {
        (CXCursor_UnaryOperator, CXUnaryOperator_PostInc | CXUnaryOperator_PreInc, ..) => Some((None, false)),
        (CXCursor_UnaryOperator, CXUnaryOperator_PostDec | CXUnaryOperator_PreDec, ..) => Some((None, true)),
        (_, _, CXBinaryOperator_AddAssign, &[amount]) => Some((Some(amount), false)),
        (_, _, CXBinaryOperator_SubAssign, &[amount]) => Some((Some(amount), true)),
        (_, _, CXBinaryOperator_Assign, &[sum]) => match (sum.bare().binary_operator(), operands(sum.bare()).ok()?) {
            (CXBinaryOperator_Add, [a, b]) if is_counter(b) => Some((Some(a), false)),
            (CXBinaryOperator_Add, [a, b]) if is_counter(a) => Some((Some(b), false)),
            (CXBinaryOperator_Sub, [a, b]) if is_counter(a) => Some((Some(b), true)),
            _ => None,
        },
        _ => None,
    }
}

fn mirrored(operator: CXBinaryOperatorKind) -> Option<CXBinaryOperatorKind> {
    Some(match operator {
        CXBinaryOperator_LT => CXBinaryOperator_GT,
        CXBinaryOperator_GT => CXBinaryOperator_LT,
        CXBinaryOperator_LE => CXBinaryOperator_GE,
        CXBinaryOperator_GE => CXBinaryOperator_LE,
        CXBinaryOperator_NE => CXBinaryOperator_NE,
        _ => return None,
    })
}

pub fn mentions(value: &Expr, id: VarId) -> bool {
    *value == Expr::Address(id) || value.parts().into_iter().any(|part| mentions(part, id))
}

impl<'t> Lowering<'t> {
    /// None unless `test` compares a variable that `advance` adds to, and neither has other effects on it.
    pub(super) fn count(&mut self, test: Cursor<'t>, advance: Cursor<'t>) -> Option<Count<'t>> {
        let (mut guards, mut others) = (items(test, CXBinaryOperator_LAnd), items(advance, CXBinaryOperator_Comma));
        let test = guards.remove(0);
        let operator = (test.kind() == CXCursor_BinaryOperator).then(|| test.binary_operator())?;
        let [left, right] = operands(test).ok()?;
        let sides = [(left, operator, right), (right, mirrored(operator)?, left)];
        let (name, lead, operator, bound, k, (amount, is_negated)) =
            sides.into_iter().find_map(|(side, operator, bound)| {
                let (name, lead) = without_lead(side);
                let counter = variable(name)?;
                let (k, step) =
                    others.iter().enumerate().find_map(|(k, &item)| Some((k, stepping(item.bare(), counter)?)))?;
                Some((name, lead, operator, bound, k, step))
            })?;
        others.remove(k);
        let ty = Type::of(name);
        let shapes = [Type::of(bound.bare()).shape, Type::of(bound).shape];
        let is_number = matches!(ty.form(), Form::Signed | Form::Unsigned) && ty.raw.kind() != CXType_Enum;
        let spelling = name.name();
        let is_other = |&item: &Cursor| self.source.words(self.tokens(item)).all(|word| word != spelling);
        if !is_number || ty.is_volatile() || !shapes[1].is_integer() || !others.iter().all(is_other) {
            return None;
        }
        let object = self.object(name, true).ok()?;
        let (&Expr::Address(counter), place) = (&object.address, self.place(&object)) else { return None };
        let bound = self.pure(bound).ok()??;
        let mut step = Expr::Integer(1);
        if let Some(amount) = amount {
            let shape = Some(Type::of(amount.bare()).shape).filter(|shape| shape.is_integer())?;
            let signed = Shape { form: Form::Signed, bytes: ty.shape.bytes.max(4) };
            step = self.pure(amount.bare()).ok()??;
            if shape.bytes < 8 || signed.bytes < 8 {
                step = convert(step, shape, signed);
            }
        }
        let step = if is_negated { Expr::Integer(0).with(Op::Subtract, step) } else { step };
        let is_fixed = !mentions(&bound, counter) && !mentions(&step, counter);
        (is_fixed && (others.is_empty() || matches!(step, Expr::Integer(_)))).then_some(Count {
            counter,
            ty,
            place,
            operator,
            bound,
            shapes,
            step,
            lead,
            guards,
            others,
        })
    }

    /// The value of `expression`, if it has no effects.
    fn pure(&mut self, expression: Cursor<'t>) -> Lowered<Option<Expr>> {
        // Statements must be read only once, since they define labels and variables.
        if self.source.words(self.tokens(expression)).any(|word| word == "{") {
            return Ok(None);
        }
        let (statements, value) = self.apart(|this| this.value(expression))?;
        Ok(statements.is_empty().then_some(value))
    }
}

impl Count<'_> {
    /// The values of a counter that starts at `first`, unless C might give it others. With `wraps`, signed arithmetic
    /// may overflow.
    pub fn counted(&self, first: Expr, body: &[Statement], wraps: bool) -> Option<Counted> {
        let (shape, [written, compared]) = (self.ty.shape, self.shapes);
        let constant = |value: &Expr| if let Expr::Integer(value) = value { Some(i128::from(*value)) } else { None };
        let (first, bound, step) = (exact(first, shape), exact(self.bound.clone(), compared), constant(&self.step));
        let is_unit = matches!(step, Some(1 | -1));
        let can_wrap = wraps || shape.form == Form::Unsigned || shape.bytes < 4;
        let (direction, is_strict) = match self.operator {
            CXBinaryOperator_LT => (1, true),
            CXBinaryOperator_LE => (1, false),
            CXBinaryOperator_GT => (-1, true),
            CXBinaryOperator_GE => (-1, false),
            _ => (step.filter(|_| is_unit)? as i8, true),
        };
        if step.is_some_and(|step| step.signum() != direction.into()) {
            return None;
        }
        let has_room = shape.holds(written) && compared.holds(written);
        if self.operator == CXBinaryOperator_NE {
            // A counter that starts past its bound goes on until it overflows, unless something else ends the loop.
            let starts_before = [&bound, &first][usize::from(direction > 0)] == &Expr::Integer(0);
            let cannot_miss = !can_wrap || (starts_before && shape.form == Form::Unsigned && has_room);
            if !cannot_miss || !self.guards.is_empty() || !body.iter().all(|statement| self.leaves_alone(statement)) {
                return None;
            }
        }
        let stays_positive = direction > 0 && step.is_some() && constant(&first).is_some_and(|first| first >= 0);
        let keeps_value = compared.holds(shape) || stays_positive;
        // After `i = -1` in the body, an unsigned counter starts again from 0.
        let is_at_risk = (can_wrap || !compared.holds(shape)) && body.iter().any(|statement| self.sets(statement));
        if !keeps_value || is_at_risk {
            return None;
        }
        let starts_low = stays_positive && constant(&first) < Some(1 << 30) && shape.bytes == 8;
        if self.lead != 0 && (self.operator == CXBinaryOperator_NE || (can_wrap && !starts_low)) {
            return None;
        }
        let last = bound.with(Op::Subtract, self.lead + if is_strict { i64::from(direction) } else { 0 });
        let (least, greatest) = shape.range();
        let ends_within =
            constant(&last).zip(step).is_some_and(|(last, step)| (least..=greatest).contains(&(last + step)));
        let never_ends = shape.bytes == 8 || (shape.bytes == 4 && step.is_some_and(|step| step.count_ones() == 1));
        let is_exact = !can_wrap || ends_within || (is_strict && is_unit && has_room) || (direction > 0 && never_ends);
        let (counter, step, direction) = (self.place.clone(), self.step.clone(), Some(direction));
        is_exact.then_some(Counted { counter, first, last, step, direction })
    }

    fn sets(&self, statement: &Statement) -> bool {
        let mut sets = false;
        statement.walk(&mut |inner| sets |= inner.target().is_some_and(|place| place.address == self.place.address));
        sets
    }

    /// Whether `statement` surely runs to its end, and leaves the counter and the variables of the bound as they are.
    fn leaves_alone(&self, statement: &Statement) -> bool {
        let mut is_plain = !self.sets(statement);
        statement.walk(&mut |inner| {
            is_plain &= !matches!(inner.kind, Kind::Goto(_) | Kind::Return | Kind::Call { .. } | Kind::Effect(..));
            is_plain &= !inner
                .target()
                .is_some_and(|place| matches!(place.address, Expr::Address(id) if mentions(&self.bound, id)));
        });
        is_plain
    }
}
