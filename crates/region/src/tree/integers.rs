//! What C's integer expressions can be: their constant values, their ranges, and forms of them that cannot trap.

use crate::{BinaryOp, Expr, ExprKind, Place, Span, Type, UnaryOp, VarId};
use isl::{Error, Formula, Op};

/// The least and the greatest value, both included.
pub type Range = (i128, i128);

pub fn limits(ty: Type) -> Range {
    match ty {
        Type::Bool => (0, 1),
        Type::Int { bits, signed: true } if bits < 128 => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
        Type::Int { bits, signed: false } if bits < 128 => (0, (1 << bits) - 1),
        _ => (i128::MIN, i128::MAX),
    }
}

pub fn within(inner: Range, outer: Range) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

pub fn bits(ty: Type) -> u8 {
    if let Type::Int { bits, .. } = ty { bits } else { 0 }
}

/// Whether arithmetic in this type is that of the integers, because a valid program never overflows it.
pub fn never_wraps(ty: Type) -> bool {
    matches!(ty, Type::Int { bits: 32.., signed: true })
}

/// The value that a conversion to `ty` gives.
pub fn wrap(value: i128, ty: Type) -> i128 {
    let (low, high) = limits(ty);
    match ty {
        Type::Bool => (value != 0).into(),
        Type::Int { bits: ..128, .. } => value.wrapping_sub(low).rem_euclid(high - low + 1) + low,
        _ => value,
    }
}

pub fn index(value: i128) -> Expr {
    Expr::int(value, Type::INDEX)
}

pub fn scalar(variable: VarId, span: Span) -> Place {
    Place { variable, subscripts: Vec::new(), span }
}

pub fn load(place: Place, ty: Type) -> Expr {
    Expr { ty, kind: ExprKind::Load(place) }
}

pub fn counter(dimension: usize) -> Expr {
    Expr { ty: Type::INDEX, kind: ExprKind::Counter(dimension) }
}

pub fn select(test: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr { ty: then.ty, kind: ExprKind::Select(Box::new(test), Box::new(then), Box::new(otherwise)) }
}

pub fn not(test: Expr) -> Expr {
    Expr { ty: Type::INT, kind: ExprKind::Unary(UnaryOp::Not, Box::new(test)) }
}

pub fn is_comparison(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge | BinaryOp::Eq | BinaryOp::Ne)
}

/// `left op right`, of the type that C gives it.
pub fn apply(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let ty = if is_comparison(op) || matches!(op, BinaryOp::And | BinaryOp::Or) { Type::INT } else { left.ty };
    Expr::binary(op, left, right, ty)
}

/// The comparison that holds for the swapped operands.
pub fn mirrored(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Lt => BinaryOp::Gt,
        BinaryOp::Le => BinaryOp::Ge,
        BinaryOp::Gt => BinaryOp::Lt,
        BinaryOp::Ge => BinaryOp::Le,
        other => other,
    }
}

/// `constant + Σ factor × part` in [`Type::INDEX`], written as a person would.
pub fn sum(terms: impl IntoIterator<Item = (i128, Expr)>, constant: i128) -> Expr {
    let scaled = |factor: i128, part| if factor == 1 { part } else { apply(BinaryOp::Mul, index(factor), part) };
    let mut parts: Vec<(bool, Expr)> =
        terms.into_iter().map(|(factor, part)| (factor < 0, scaled(factor.abs(), part))).collect();
    parts.extend((constant != 0).then(|| (constant < 0, index(constant.abs()))));
    parts.sort_by_key(|(negative, _)| *negative);
    let mut parts = parts.into_iter();
    let first = match parts.next() {
        None => index(0),
        Some((false, part)) => part,
        Some((true, part)) => Expr { ty: Type::INDEX, kind: ExprKind::Unary(UnaryOp::Neg, Box::new(part)) },
    };
    parts
        .fold(first, |total, (negative, part)| apply(if negative { BinaryOp::Sub } else { BinaryOp::Add }, total, part))
}

/// The value of an integer expression without variables.
pub fn constant(expr: &Expr) -> Option<i128> {
    let value = match &expr.kind {
        ExprKind::Int(value) => *value,
        ExprKind::Convert(operand) => constant(operand)?,
        ExprKind::Unary(UnaryOp::Neg, operand) => constant(operand)?.checked_neg()?,
        ExprKind::Unary(UnaryOp::Not, operand) => (constant(operand)? == 0).into(),
        ExprKind::Unary(UnaryOp::BitNot, operand) => !constant(operand)?,
        ExprKind::Binary(op, left, right) => fold(*op, constant(left)?, constant(right)?)?,
        ExprKind::Select(test, a, b) => constant(if constant(test)? != 0 { a } else { b })?,
        _ => return None,
    };
    matches!(expr.ty, Type::Bool | Type::Int { bits: ..=64, .. }).then(|| wrap(value, expr.ty))
}

fn fold(op: BinaryOp, a: i128, b: i128) -> Option<i128> {
    let count = || u32::try_from(b).ok().filter(|count| *count < 64);
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b)?,
        BinaryOp::Rem => a.checked_rem(b)?,
        BinaryOp::Shl => a << count()?,
        BinaryOp::Shr => a >> count()?,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Lt => (a < b).into(),
        BinaryOp::Le => (a <= b).into(),
        BinaryOp::Gt => (a > b).into(),
        BinaryOp::Ge => (a >= b).into(),
        BinaryOp::Eq => (a == b).into(),
        BinaryOp::Ne => (a != b).into(),
        BinaryOp::And => (a != 0 && b != 0).into(),
        BinaryOp::Or => (a != 0 || b != 0).into(),
    })
}

/// Bounds on an integer expression, from its types and constants alone.
pub fn range(expr: &Expr) -> Range {
    unwrapped_range(expr).filter(|range| within(*range, limits(expr.ty))).unwrap_or(limits(expr.ty))
}

/// Bounds on the result of the outermost operation, before it is made to fit its type.
fn unwrapped_range(expr: &Expr) -> Option<Range> {
    match &expr.kind {
        ExprKind::Int(value) => Some((*value, *value)),
        ExprKind::Convert(operand) if operand.ty.is_integer() => Some(range(operand)),
        ExprKind::Unary(UnaryOp::Not, _) => Some((0, 1)),
        ExprKind::Unary(UnaryOp::Neg, operand) => {
            let (low, high) = range(operand);
            Some((high.checked_neg()?, low.checked_neg()?))
        }
        ExprKind::Select(_, a, b) => {
            let (a, b) = (range(a), range(b));
            Some((a.0.min(b.0), a.1.max(b.1)))
        }
        ExprKind::Binary(op, ..) if is_comparison(*op) || matches!(op, BinaryOp::And | BinaryOp::Or) => Some((0, 1)),
        ExprKind::Binary(op, left, right) => {
            let (a, b) = (range(left), range(right));
            match op {
                BinaryOp::Add => Some((a.0.checked_add(b.0)?, a.1.checked_add(b.1)?)),
                BinaryOp::Sub => Some((a.0.checked_sub(b.1)?, a.1.checked_sub(b.0)?)),
                BinaryOp::Mul => {
                    let corners =
                        [a.0.checked_mul(b.0)?, a.0.checked_mul(b.1)?, a.1.checked_mul(b.0)?, a.1.checked_mul(b.1)?];
                    Some((*corners.iter().min()?, *corners.iter().max()?))
                }
                BinaryOp::Div if b.0 > 0 => Some((a.0.min(0) / b.0, a.1.max(0) / b.0)),
                BinaryOp::Rem if b.0 > 0 => Some((if a.0 < 0 { 1 - b.1 } else { 0 }, b.1 - 1)),
                BinaryOp::BitAnd if b.0 >= 0 => Some((0, b.1)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// `expr` as a [`Type::INDEX`] that may be evaluated even where the program would not have: it has the same value
/// wherever `expr` has one, and it neither traps nor overflows.
pub fn harmless(expr: &Expr) -> Expr {
    let mut result = widened(expr);
    result.rewrite(&mut |part| {
        if let Some(safe) = defused(part) {
            *part = safe;
        }
    });
    result
}

fn widened(expr: &Expr) -> Expr {
    match &expr.kind {
        ExprKind::Int(value) => index(wrap(*value, Type::INDEX)),
        ExprKind::Binary(
            op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem),
            a,
            b,
        ) if never_wraps(expr.ty) && bits(expr.ty) <= 64 => apply(*op, widened(a), widened(b)),
        _ => expr.clone().convert(Type::INDEX),
    }
}

/// A replacement for the outermost operation, if that is undefined for some operands.
fn defused(expr: &Expr) -> Option<Expr> {
    let Type::Int { bits, signed } = expr.ty else { return None };
    let unsigned = |part: &Expr| part.clone().convert(Type::Int { bits, signed: false });
    let zero = || Expr::int(0, expr.ty);
    let negated = |part: &Expr| apply(BinaryOp::Sub, unsigned(&zero()), unsigned(part)).convert(expr.ty);
    let overflows = signed && !unwrapped_range(expr).is_some_and(|range| within(range, limits(expr.ty)));
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Neg, a) if overflows => Some(negated(a)),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) if overflows => {
            Some(apply(*op, unsigned(a), unsigned(b)).convert(expr.ty))
        }
        ExprKind::Binary(op @ (BinaryOp::Shl | BinaryOp::Shr), a, b) => {
            let count = match constant(b) {
                Some(count) if (0..i128::from(bits)).contains(&count) => (**b).clone(),
                _ => apply(BinaryOp::BitAnd, (**b).clone(), Expr::int(i128::from(bits) - 1, b.ty)),
            };
            Some(apply(*op, if *op == BinaryOp::Shl { unsigned(a) } else { (**a).clone() }, count).convert(expr.ty))
        }
        ExprKind::Binary(op @ (BinaryOp::Div | BinaryOp::Rem), a, b) if range(b).0 <= 0 => {
            let divisor_is = |value| apply(BinaryOp::Eq, (**b).clone(), Expr::int(value, expr.ty));
            let mut result = expr.clone();
            if signed && range(a).0 == limits(expr.ty).0 {
                result = select(divisor_is(-1), if *op == BinaryOp::Div { negated(a) } else { zero() }, result);
            }
            Some(select(divisor_is(0), zero(), result))
        }
        _ => None,
    }
}

/// One of isl's formulas, with what each of its names stands for.
pub fn of_formula(formula: &Formula, named: &mut dyn FnMut(&str) -> Option<Expr>) -> isl::Result<Expr> {
    let unknown = || Error::Invalid(format!("a formula that is not understood: {formula:?}"));
    let (op, arguments) = match formula {
        Formula::Int(value) => return Ok(index((*value).into())),
        Formula::Name(name) => return named(name).ok_or_else(unknown),
        Formula::Apply(op, arguments) => (op, arguments),
    };
    let values: Vec<Expr> = arguments.iter().map(|argument| of_formula(argument, named)).collect::<isl::Result<_>>()?;
    let pick = |op, a: Expr, b: Expr| select(apply(op, a.clone(), b.clone()), a, b);
    let combine = |a: Expr, b: Expr| match op {
        Op::Max => pick(BinaryOp::Gt, a, b),
        Op::Min => pick(BinaryOp::Lt, a, b),
        Op::FloorDiv => {
            let rounded_up = apply(BinaryOp::Lt, apply(BinaryOp::Rem, a.clone(), b.clone()), index(0));
            apply(BinaryOp::Sub, apply(BinaryOp::Div, a, b), rounded_up.convert(Type::INDEX))
        }
        Op::And => apply(BinaryOp::And, a, b),
        Op::Or => apply(BinaryOp::Or, a, b),
        Op::Add => apply(BinaryOp::Add, a, b),
        Op::Sub | Op::Neg => apply(BinaryOp::Sub, a, b),
        Op::Mul => apply(BinaryOp::Mul, a, b),
        Op::Div => apply(BinaryOp::Div, a, b),
        Op::Rem => apply(BinaryOp::Rem, a, b),
        Op::Le => apply(BinaryOp::Le, a, b),
        Op::Lt => apply(BinaryOp::Lt, a, b),
        Op::Ge => apply(BinaryOp::Ge, a, b),
        Op::Gt => apply(BinaryOp::Gt, a, b),
        Op::Eq | Op::Select => apply(BinaryOp::Eq, a, b),
    };
    match (op, values.as_slice()) {
        (Op::Neg, [a]) => Ok(combine(index(0), a.clone())),
        (Op::Select, [test, a, b]) => Ok(select(test.clone(), a.clone(), b.clone())),
        _ => values.into_iter().reduce(combine).ok_or_else(unknown),
    }
}
