//! Sums of multiples, to keep subscripts and extents short and to compare them.

use super::build::{binary, constant, convert, index, negated};
use region::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

/// `constant + Σ factor × term`, in [`Type::INDEX`].
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub terms: Vec<(i128, Expr)>,
    pub constant: i128,
}

impl Linear {
    pub fn of(expr: &Expr) -> Linear {
        let mut sum = Linear::default();
        sum.add(1, expr);
        sum
    }

    pub fn plus(mut self, factor: i128, expr: &Expr) -> Linear {
        self.add(factor, expr);
        self
    }

    fn add(&mut self, factor: i128, expr: &Expr) {
        let is_exact = matches!(expr.ty, Type::Int { bits: 32.., signed: true });
        let times = |other: &Expr| constant(other)?.checked_mul(factor).filter(|product| product.abs() < 1 << 40);
        match &expr.kind {
            ExprKind::Int(value) => self.constant += factor * value,
            ExprKind::Convert(a) if is_exact && a.ty.is_integer() && a.ty.bytes() < expr.ty.bytes() => {
                self.add(factor, a)
            }
            ExprKind::Unary(UnaryOp::Neg, a) if is_exact => self.add(-factor, a),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) if is_exact => {
                self.add(factor, a);
                self.add(if *op == BinaryOp::Add { factor } else { -factor }, b);
            }
            ExprKind::Binary(BinaryOp::Mul, a, b) if is_exact && let Some(factor) = times(a) => self.add(factor, b),
            ExprKind::Binary(BinaryOp::Mul, a, b) if is_exact && let Some(factor) = times(b) => self.add(factor, a),
            _ => {
                match self.terms.iter_mut().find(|known| known.1 == *expr) {
                    Some(known) => known.0 += factor,
                    None => self.terms.push((factor, expr.clone())),
                }
                self.terms.retain(|term| term.0 != 0);
            }
        }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn expr(&self) -> Expr {
        let scaled = |(factor, term): &(i128, Expr)| {
            let term = convert(term.clone(), Type::INDEX);
            (*factor < 0, if factor.abs() == 1 { term } else { binary(BinaryOp::Mul, index(factor.abs()), term) })
        };
        let mut parts: Vec<_> = self.terms.iter().map(scaled).collect();
        parts.extend((self.constant != 0).then(|| (self.constant < 0, index(self.constant.abs()))));
        parts.sort_by_key(|part| part.0);
        let sum = parts.into_iter().fold(None, |sum, (negative, part)| match sum {
            None => Some(if negative { negated(part) } else { part }),
            Some(sum) => Some(binary(if negative { BinaryOp::Sub } else { BinaryOp::Add }, sum, part)),
        });
        sum.unwrap_or(index(0))
    }
}

pub fn sum(a: &Expr, b: &Expr) -> Expr {
    Linear::of(a).plus(1, b).expr()
}

pub fn difference(a: &Expr, b: &Expr) -> Expr {
    Linear::of(a).plus(-1, b).expr()
}

pub fn product(a: &Expr, b: &Expr) -> Expr {
    Linear::of(&binary(BinaryOp::Mul, convert(a.clone(), Type::INDEX), b.clone())).expr()
}

/// `a - b`, if that is a constant.
pub fn distance(a: &Expr, b: &Expr) -> Option<i128> {
    Linear::of(a).plus(-1, b).as_constant()
}

/// The number of values in `first:last:step`, or less than zero for none.
pub fn trips(first: &Expr, last: &Expr, step: &Expr) -> Expr {
    let reach = Linear::of(last).plus(-1, first).plus(1, step).expr();
    match constant(step) {
        Some(1 | -1) => product(step, &reach),
        _ => binary(BinaryOp::Div, reach, step.clone()),
    }
}
