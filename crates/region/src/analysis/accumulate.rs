//! The updates of a scalar that can be regrouped in chunks, recognised in its new value.

use crate::integers::{apply, bits, is_comparison, limits, mirrored, not, select, within};
use crate::{BinaryOp, Expr, ExprKind, Type, UnaryOp, VarId};

/// How values are gathered. Two updates of one total must agree in this.
#[derive(Clone, Debug, PartialEq)]
pub enum Method {
    /// `total = total op x`, in integers modulo a power of two, or in floating numbers that may round otherwise.
    Ring(BinaryOp),
    /// `total = name(total, x)` for `fmax` and its kin, in the type of the function; `swapped` if `x` comes first.
    Function { name: String, ty: Type, swapped: bool },
    /// `if (x op total) total = x`. With `unless`, it is `if (!(x op total))`, which a NaN passes.
    Best { op: BinaryOp, unless: bool },
    /// `if (condition) total = x`.
    Last,
}

pub fn mentions(expr: &Expr, variables: &[VarId]) -> bool {
    expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if variables.contains(&place.variable)))
}

fn embeds(small: Type, large: Type) -> bool {
    match (small, large) {
        (Type::Real(small), Type::Real(large)) => small <= large,
        _ => small.is_integer() && large.is_integer() && within(limits(small), limits(large)),
    }
}

/// `expr` without the conversions that keep its value.
fn bare(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner) if embeds(bare(inner).ty, expr.ty) => bare(inner),
        _ => expr,
    }
}

pub fn is_total(expr: &Expr, total: VarId) -> bool {
    matches!(&bare(expr).kind, ExprKind::Load(place) if place.variable == total)
}

/// The type in which the partial result of a [`Method::Ring`] wraps, where the total might overflow.
pub fn ring_type(total: Type) -> Type {
    if total.is_integer() { Type::Int { bits: bits(total).max(32), signed: false } } else { total }
}

/// Recognises the new `value` of one `total`.
pub struct Update<'a> {
    pub total: VarId,
    pub ty: Type,
    /// All totals of the statement. What is gathered must not depend on any.
    pub totals: &'a [VarId],
    pub reassociate: bool,
}

impl Update<'_> {
    pub fn is_free(&self, expr: &Expr) -> bool {
        !mentions(expr, self.totals)
    }

    /// `value` with `partial` in place of the total, if it applies only the operator `found` to it.
    pub fn ring(&self, value: &Expr, partial: &Expr, found: &mut Option<BinaryOp>) -> Option<Expr> {
        let keeps_total = match (self.ty, value.ty) {
            (Type::Int { bits: width @ ..=64, .. }, other) => bits(other) >= width,
            (Type::Real(precision), Type::Real(other)) | (Type::Complex(precision), Type::Complex(other)) => {
                self.reassociate && other >= precision
            }
            _ => false,
        };
        if !keeps_total {
            return None;
        }
        match &value.kind {
            ExprKind::Load(place) if place.variable == self.total => Some(partial.clone()),
            ExprKind::Convert(inner) => self.ring(inner, partial, found),
            ExprKind::Select(test, a, b) if self.is_free(test) => {
                Some(select((**test).clone(), self.ring(a, partial, found)?, self.ring(b, partial, found)?))
            }
            ExprKind::Binary(op, a, b) => {
                let family = match op {
                    BinaryOp::Sub if self.is_free(b) => BinaryOp::Add,
                    BinaryOp::Add | BinaryOp::Mul | BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor => *op,
                    _ => return None,
                };
                let (running, other) = if self.is_free(b) { (a, b) } else { (b, a) };
                (self.is_free(other) && *found.get_or_insert(family) == family).then_some(())?;
                Some(apply(*op, self.ring(running, partial, found)?, (**other).clone().convert(partial.ty)))
            }
            _ => None,
        }
    }

    /// `expr` as a candidate for the total, if that can hold it exactly.
    fn candidate(&self, expr: &Expr) -> Option<Expr> {
        (self.is_free(expr) && embeds(bare(expr).ty, self.ty)).then(|| bare(expr).clone().convert(self.ty))
    }

    /// The [`Method::Function`] of `value`, and its `x`.
    pub fn function(&self, value: &Expr) -> Option<(Method, Expr)> {
        let call = if let ExprKind::Convert(inner) = &value.kind { inner } else { value };
        let ExprKind::Call(name, arguments) = &call.kind else { return None };
        let [a, b] = arguments.as_slice() else { return None };
        let swapped = is_total(b, self.total);
        let known = matches!(name.as_str(), "fmax" | "fmaxf" | "fmaxl" | "fmin" | "fminf" | "fminl");
        let x = self.candidate(if swapped { a } else { b })?;
        (known && (swapped || is_total(a, self.total)))
            .then(|| (Method::Function { name: name.clone(), ty: call.ty, swapped }, x))
    }

    /// `value` as a choice between the total and something new.
    pub fn choice(&self, value: &Expr) -> Option<Choice> {
        let inner = if let ExprKind::Convert(inner) = &value.kind { inner } else { value };
        let ExprKind::Select(test, a, b) = &inner.kind else { return None };
        let unless = is_total(a, self.total);
        let new = if unless { b } else { a };
        ((unless || is_total(b, self.total)) && self.is_free(new)).then(|| Choice {
            test: (**test).clone(),
            unless,
            new: (**new).clone().convert(self.ty),
        })
    }

    /// The [`Method::Best`] of a choice that compares the new value with the total, its `x`, and any guard before it.
    pub fn best(&self, choice: &Choice) -> Option<(Method, Expr, Option<Expr>)> {
        let (mut test, mut unless, mut guard) = (bare(&choice.test), choice.unless, None);
        if let ExprKind::Binary(BinaryOp::And, first, second) = &test.kind
            && !unless
            && self.is_free(first)
        {
            (test, guard) = (bare(second), Some((**first).clone()));
        }
        while let ExprKind::Unary(UnaryOp::Not, inner) = &test.kind {
            (test, unless) = (bare(inner), !unless);
        }
        let ExprKind::Binary(op, a, b) = &test.kind else { return None };
        let (mut op, compared) = if is_total(b, self.total) { (*op, a) } else { (mirrored(*op), b) };
        let orders = is_comparison(op) && !matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        if !orders || !(is_total(a, self.total) || is_total(b, self.total)) || bare(compared) != bare(&choice.new) {
            return None;
        }
        if unless && self.ty.is_integer() {
            (op, unless) = (opposite(op), false);
        }
        Some((Method::Best { op, unless }, self.candidate(compared)?, guard))
    }
}

/// `total = test ? new : total`, or the other way round with `unless`.
pub struct Choice {
    pub test: Expr,
    pub unless: bool,
    pub new: Expr,
}

fn opposite(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Lt => BinaryOp::Ge,
        BinaryOp::Le => BinaryOp::Gt,
        BinaryOp::Gt => BinaryOp::Le,
        _ => BinaryOp::Lt,
    }
}

impl Choice {
    /// The condition for taking the new value.
    pub fn taken(&self) -> Expr {
        if self.unless { not(self.test.clone()) } else { self.test.clone() }
    }
}
