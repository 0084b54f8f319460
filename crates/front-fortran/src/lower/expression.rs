//! Operators. A real operand beside a complex one becomes complex, as it does in gfortran.

use super::build::{self, binary, common, convert, negated, not};
use super::designator::Entity;
use super::value::{Sort, Value};
use super::{Lowered, Lowering};
use crate::tree::Term;
use region::{BinaryOp, Expr, Type};

fn require(holds: bool, operator: &str) -> Lowered<()> {
    if holds { Ok(()) } else { Err(format!("`{operator}` is not the intrinsic operator here")) }
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, term: &Term) -> Lowered<Value> {
        self.spend()?;
        match term {
            Term::Number(digits, kind) => self.literal(digits, kind.as_deref()).map(Value::number),
            Term::Logical(value) => Ok(Value::scalar(build::truth(*value), true)),
            Term::Name(_) | Term::Apply(..) | Term::Component(..) => match self.entity(term)? {
                Entity::Value(value) => Ok(value),
                Entity::Record(path, _) => Err(format!("it uses `{}`, of a derived type, as a whole", path.name)),
            },
            Term::Parentheses(inner) => Ok(Value { is_whole: false, ..self.value(inner)? }),
            Term::Complex(real, imaginary) => {
                let (real, imaginary) = (self.scalar(real)?.0, self.scalar(imaginary)?.0);
                let precision = build::precision(common(real.ty, imaginary.ty));
                let precision =
                    precision.or(build::precision(self.sort("real", None)?.ty)).ok_or("it has no real type")?;
                Ok(Value::number(build::complex(real, imaginary, precision)))
            }
            Term::List(items) => self.constructor(items),
            Term::Unary(operator, operand) => self.unary(operator, operand),
            Term::Binary(operator, left, right) => self.binary(operator, left, right),
            Term::Other(what) => Err(format!("it has {what}")),
            Term::ImpliedDo(..) | Term::Triplet(_) | Term::Star => {
                Err("it has a character string, or a name that is not known".into())
            }
        }
    }

    pub(super) fn scalar(&mut self, term: &Term) -> Lowered<(Expr, Sort)> {
        let value = self.value(term)?;
        Ok((value.at(self, &[])?, value.sort))
    }

    pub(super) fn integer(&mut self, term: &Term) -> Lowered<Expr> {
        let (value, sort) = self.scalar(term)?;
        if sort.is_integer() { Ok(value) } else { Err("a bound, a step or a subscript is no integer".into()) }
    }

    pub(super) fn mask(&mut self, term: &Term) -> Lowered<Value> {
        Some(self.value(term)?).filter(|mask| mask.sort.logical).ok_or_else(|| "a condition is not logical".into())
    }

    pub(super) fn condition(&mut self, term: &Term) -> Lowered<Expr> {
        self.mask(term)?.at(self, &[])
    }

    fn unary(&mut self, operator: &str, operand: &Term) -> Lowered<Value> {
        let operand = self.value(operand)?;
        let function: fn(Expr) -> Expr = match (operator, operand.sort.logical) {
            ("+", false) => |x| x,
            ("-", false) => negated,
            (".not.", true) => not,
            _ => return require(false, operator).map(|()| operand),
        };
        self.elementwise(vec![operand], operator == ".not.", move |_, mut x| Ok(function(x.remove(0))))
    }

    fn binary(&mut self, operator: &str, left: &Term, right: &Term) -> Lowered<Value> {
        use BinaryOp::*;
        let left = self.value(left)?;
        let (right, first) = self.capture(|this| this.value(right))?;
        let (op, takes_logicals) = match operator {
            "+" => (Add, false),
            "-" => (Sub, false),
            "*" | "**" => (Mul, false),
            "/" => (Div, false),
            "<" | ".lt." => (Lt, false),
            "<=" | ".le." => (Le, false),
            ">" | ".gt." => (Gt, false),
            ">=" | ".ge." => (Ge, false),
            "==" | ".eq." => (Eq, false),
            "/=" | ".ne." => (Ne, false),
            ".and." => (And, true),
            ".or." => (Or, true),
            ".eqv." => (Eq, true),
            ".neqv." => (Ne, true),
            _ => return Err(format!("the operator `{operator}` is not modelled")),
        };
        let ty = common(left.sort.ty, right.sort.ty);
        let orders_complex = matches!((op, ty), (Lt | Le | Gt | Ge, Type::Complex(_)));
        require([&left, &right].iter().all(|side| side.sort.logical == takes_logicals) && !orders_complex, operator)?;
        if matches!(op, And | Or) && !first.is_empty() && left.rank() + right.rank() == 0 {
            // The left side may be all that makes the right one safe to compute.
            let result = left.at(self, &[]).map(|left| self.local("condition", convert(left, Type::INT)))?;
            self.when(if op == And { result.clone() } else { not(result.clone()) }, |this| {
                this.out.extend(first);
                right.at(this, &[]).and_then(|right| this.store(&result, right))
            })?;
            return Ok(Value::scalar(result, true));
        }
        self.out.extend(first);
        if operator == "**" {
            return self.elementwise(vec![left, right], false, |this, mut x| this.power(x.remove(0), x.remove(0)));
        }
        let logical = !matches!(op, Add | Sub | Mul | Div);
        self.elementwise(vec![left, right], logical, move |_, mut x| {
            Ok(binary(op, convert(x.remove(0), ty), x.remove(0)))
        })
    }

    /// `z%re` and `z%im`.
    pub(super) fn complex_part(&mut self, name: &str, value: Value) -> Lowered<Value> {
        let function = match (name, value.sort.ty) {
            ("re", Type::Complex(_)) => "creal",
            ("im", Type::Complex(_)) => "cimag",
            _ => return Err(format!("`%{name}` is not modelled")),
        };
        let ty = build::part_type(value.sort.ty);
        self.elementwise(vec![value], false, move |_, x| Ok(build::call(function, x, ty)))
    }
}
