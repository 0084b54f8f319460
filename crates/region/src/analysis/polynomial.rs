//! Integer expressions multiplied out.

use crate::integers::{apply, bits, constant, limits, never_wraps, range, sum, within, wrap};
use crate::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

const MOST_TERMS: usize = 64;

const LARGEST_COEFFICIENT: i128 = 1 << 40;

/// A product of expressions that are neither sums nor products, in any order.
pub type Monomial = Vec<Expr>;

/// A sum of different monomials with coefficients that are not zero.
#[derive(Clone, Debug, Default)]
pub struct Polynomial(pub Vec<(i128, Monomial)>);

/// `a / b`, if every factor of `b` is one of `a`.
pub fn quotient(a: &Monomial, b: &Monomial) -> Option<Monomial> {
    let mut rest = a.clone();
    for factor in b {
        rest.remove(rest.iter().position(|known| known == factor)?);
    }
    Some(rest)
}

fn same(a: &Monomial, b: &Monomial) -> bool {
    a.len() == b.len() && quotient(a, b).is_some()
}

impl Polynomial {
    pub fn term(coefficient: i128, monomial: Monomial) -> Polynomial {
        Polynomial::default().plus(1, &Polynomial(vec![(coefficient, monomial)]))
    }

    /// A polynomial that equals `expr` modulo 2 to the power of `width`, unless it would be very large.
    pub fn of(expr: &Expr, width: u8) -> Option<Polynomial> {
        let part = |part: &Expr| Polynomial::of(part, width);
        let wide = bits(expr.ty) >= width;
        let ring = wide || never_wraps(expr.ty);
        let result = match (constant(expr), &expr.kind) {
            _ if !expr.ty.is_integer() => return None,
            (Some(value), _) => Polynomial::term(wrap(value, Type::Int { bits: width, signed: true }), Vec::new()),
            (_, ExprKind::Convert(a)) if a.ty.is_integer() && (wide || within(range(a), limits(expr.ty))) => part(a)?,
            (_, ExprKind::Unary(UnaryOp::Neg, a)) if ring => Polynomial::default().plus(-1, &part(a)?),
            (_, ExprKind::Binary(BinaryOp::Add, a, b)) if ring => part(a)?.plus(1, &part(b)?),
            (_, ExprKind::Binary(BinaryOp::Sub, a, b)) if ring => part(a)?.plus(-1, &part(b)?),
            (_, ExprKind::Binary(BinaryOp::Mul, a, b)) if ring => part(a)?.times(&part(b)?),
            _ => Polynomial::term(1, vec![expr.clone()]),
        };
        result.is_modest().then_some(result)
    }

    pub fn is_modest(&self) -> bool {
        self.0.len() <= MOST_TERMS && self.0.iter().all(|(coefficient, _)| coefficient.abs() <= LARGEST_COEFFICIENT)
    }

    /// `self + factor × other`.
    pub fn plus(mut self, factor: i128, other: &Polynomial) -> Polynomial {
        for (coefficient, monomial) in &other.0 {
            match self.0.iter_mut().find(|(_, known)| same(known, monomial)) {
                Some((total, _)) => *total += factor * coefficient,
                None => self.0.push((factor * coefficient, monomial.clone())),
            }
        }
        self.0.retain(|(coefficient, _)| *coefficient != 0);
        self
    }

    pub fn times(&self, other: &Polynomial) -> Polynomial {
        self.0.iter().fold(Polynomial::default(), |total, (factor, a)| {
            let products = other.0.iter().map(|(coefficient, b)| (*coefficient, [a.clone(), b.clone()].concat()));
            total.plus(*factor, &Polynomial(products.collect()))
        })
    }

    pub fn as_constant(&self) -> Option<i128> {
        match self.0.as_slice() {
            [] => Some(0),
            [(value, monomial)] if monomial.is_empty() => Some(*value),
            _ => None,
        }
    }

    pub fn equals(&self, other: &Polynomial) -> bool {
        self.clone().plus(-1, other).0.is_empty()
    }

    /// In [`Type::INDEX`] arithmetic.
    pub fn expr(&self) -> Expr {
        let product = |monomial: &Monomial| {
            let factors = monomial.iter().map(|factor| factor.clone().convert(Type::INDEX));
            factors.reduce(|a, b| apply(BinaryOp::Mul, a, b))
        };
        let constant = self.0.iter().find(|(_, monomial)| monomial.is_empty()).map_or(0, |(value, _)| *value);
        sum(self.0.iter().filter_map(|(coefficient, monomial)| Some((*coefficient, product(monomial)?))), constant)
    }
}
