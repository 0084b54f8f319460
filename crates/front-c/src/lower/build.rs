//! Builds expressions by C's rules, and walks over nodes.

use region::{BinaryOp, Expr, ExprKind, Node, NodeKind, Place, Type, UnaryOp, VarId};
use std::collections::HashSet;

pub fn constant(expr: &Expr) -> Option<i128> {
    if let ExprKind::Int(value) = expr.kind { Some(value) } else { None }
}

pub fn index(value: impl Into<i128>) -> Expr {
    Expr::int(value.into(), Type::INDEX)
}

fn fitting(value: i128, ty: Type) -> Option<Expr> {
    let range = match ty {
        Type::Bool => 0..2,
        Type::Int { bits, signed: true } => -(1 << (bits - 1))..1 << (bits - 1),
        Type::Int { bits, signed: false } => 0..1 << bits,
        _ => return None,
    };
    range.contains(&value).then(|| Expr::int(value, ty))
}

pub fn convert(expr: Expr, ty: Type) -> Expr {
    constant(&expr).and_then(|value| fitting(value, ty)).unwrap_or_else(|| expr.convert(ty))
}

/// A whole number that is not negative, in any type.
pub fn whole(value: u8, ty: Type) -> Expr {
    match ty {
        Type::Real(_) => Expr { ty, kind: ExprKind::Real(format!("{value}.0")) },
        _ => convert(Expr::int(value.into(), Type::INT), ty),
    }
}

pub fn unary(op: UnaryOp, operand: Expr, ty: Type) -> Expr {
    let folded = constant(&operand).filter(|_| op == UnaryOp::Neg).and_then(|value| fitting(-value, ty));
    folded.unwrap_or_else(|| Expr { ty, kind: ExprKind::Unary(op, Box::new(operand)) })
}

pub fn select(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    Expr { ty: then.ty, kind: ExprKind::Select(Box::new(condition), Box::new(then), Box::new(otherwise)) }
}

fn promoted(ty: Type) -> Type {
    if ty.is_integer() && ty.bytes() < 4 { Type::INT } else { ty }
}

/// C's usual arithmetic conversions.
fn common(a: Type, b: Type) -> Type {
    use Type::{Complex, Real};
    match (promoted(a), promoted(b)) {
        (Real(a), Real(b)) => Real(a.max(b)),
        (Real(a) | Complex(a), Real(b) | Complex(b)) => Complex(a.max(b)),
        (floating @ (Real(_) | Complex(_)), _) | (_, floating @ (Real(_) | Complex(_))) => floating,
        (a, b) => std::cmp::max_by_key(a, b, |ty| (ty.bytes(), matches!(ty, Type::Int { signed: false, .. }))),
    }
}

/// `left op right`, with the conversions that C implies. Integer constants are folded where nothing wraps.
pub fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    use BinaryOp::*;
    let shared = common(left.ty, right.ty);
    let operand = |expr: Expr| match (expr.ty, shared) {
        (Type::Bool | Type::Int { .. } | Type::Real(_), Type::Complex(precision)) => {
            convert(expr, Type::Real(precision))
        }
        _ => convert(expr, shared),
    };
    let promote = |expr: Expr| {
        let ty = promoted(expr.ty);
        convert(expr, ty)
    };
    let (left, right) = match op {
        Shl | Shr | And | Or => (promote(left), promote(right)),
        _ => (operand(left), operand(right)),
    };
    let ty = match op {
        Shl | Shr => left.ty,
        Lt | Le | Gt | Ge | Eq | Ne | And | Or => Type::INT,
        _ => shared,
    };
    let folded = constant(&left).zip(constant(&right)).and_then(|(a, b)| match op {
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        Div => a.checked_div(b),
        Rem => a.checked_rem(b),
        Shl if a >= 0 && (0..32).contains(&b) => Some(a << b),
        _ => None,
    });
    folded.and_then(|value| fitting(value, ty)).unwrap_or_else(|| Expr::binary(op, left, right, ty))
}

/// The sum of two indices, without a needless zero.
pub fn plus(a: Expr, b: Expr) -> Expr {
    match (constant(&a), constant(&b)) {
        (Some(0), _) => b,
        (_, Some(0)) => a,
        _ => binary(BinaryOp::Add, a, b),
    }
}

/// The product of two indices, without a needless one.
pub fn times(a: Expr, b: Expr) -> Expr {
    match (constant(&a), constant(&b)) {
        (Some(1), _) => b,
        (_, Some(1)) => a,
        _ => binary(BinaryOp::Mul, a, b),
    }
}

pub fn load(place: Place, ty: Type) -> Expr {
    Expr { ty, kind: ExprKind::Load(place) }
}

/// Whether it reads a variable that passes `test`.
pub fn reads(expr: &Expr, test: &dyn Fn(VarId) -> bool) -> bool {
    expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if test(place.variable)))
}

/// Whether it is made of literals and operators alone.
pub fn is_literal(expr: &Expr) -> bool {
    !expr.any(&|part| matches!(part.kind, ExprKind::Load(_) | ExprKind::Call(..)))
}

/// How many of its parts pass `test`.
pub fn count(expr: &Expr, test: fn(&Expr) -> bool) -> usize {
    let mut total = 0;
    expr.walk(&mut |part| total += usize::from(test(part)));
    total
}

/// Replaces each read of a variable for which `value` has an answer.
pub fn substitute(expr: &mut Expr, value: &dyn Fn(VarId) -> Option<Expr>) {
    expr.rewrite(&mut |part| {
        if let ExprKind::Load(place) = &part.kind
            && let Some(replacement) = value(place.variable)
        {
            *part = replacement;
        }
    });
}

pub fn any_opaque(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| node.any(&|part| matches!(part.kind, NodeKind::Opaque { .. })))
}

pub fn is_loop(node: &Node) -> bool {
    matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. })
}

/// The variable that `node` itself assigns.
pub fn assigned(node: &Node) -> Option<VarId> {
    match &node.kind {
        NodeKind::Assign { target, .. } => Some(target.variable),
        NodeKind::For { counter, .. } => Some(*counter),
        _ => None,
    }
}

/// The variables that `nodes` assign, at any depth.
pub fn written(nodes: &[Node]) -> HashSet<VarId> {
    let mut found = HashSet::new();
    nodes.iter().for_each(|node| node.walk(&mut |part| found.extend(assigned(part))));
    found
}

/// The variables that `nodes` read or assign, at any depth.
pub fn touched(nodes: &[Node]) -> HashSet<VarId> {
    let mut found = HashSet::new();
    nodes.iter().for_each(|node| node.walk_variables(&mut |variable, _| _ = found.insert(variable)));
    found
}
