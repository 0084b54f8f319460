//! Intrinsic operators and conversions. Those of integers and logical values are exact.

use super::arguments::Actual;
use super::types::Type;
use super::value::{Form, Value, computed};
use super::{Lowered, Lowering};
use crate::scope::{generic_key, is_listed};
use crate::tree::Term;
use ir::{Expr, Op, RealOp};

/// Rough cycles of a quotient or a root, and of a function such as `EXP`.
pub const SLOW: u32 = 10;
pub const LIBRARY: u32 = 40;

/// The type in which arithmetic on the two is done.
pub fn promoted(a: &Type, b: &Type) -> Option<Type> {
    Some(match (a, b) {
        (Type::Integer(a), Type::Integer(b)) => Type::Integer(*a.max(b)),
        (Type::Integer(_), other) | (other, Type::Integer(_)) if other.is_numeric() => other.clone(),
        (Type::Real(a), Type::Real(b)) => Type::Real(*a.max(b)),
        (Type::Real(a) | Type::Complex(a), Type::Real(b) | Type::Complex(b)) => Type::Complex(*a.max(b)),
        _ => return None,
    })
}

/// `value` modulo the range of an integer of this kind.
pub fn wrapped(value: Expr, kind: u8) -> Expr {
    let spare = 64 - 8 * u32::from(kind);
    if let Expr::Integer(value) = value { (value << spare >> spare).into() } else { value.wrapped(8 * kind, true) }
}

fn integer_power(base: Expr, exponent: Expr) -> Expr {
    match (base, exponent) {
        (Expr::Integer(base), Expr::Integer(exponent))
            if let Some(power) = exponent.try_into().ok().and_then(|exponent| base.checked_pow(exponent)) =>
        {
            power.into()
        }
        (Expr::Integer(2), exponent) => {
            exponent.clone().with(Op::Less, 0).select(0, Expr::from(1).with(Op::ShiftLeft, exponent))
        }
        (base, Expr::Integer(exponent @ 1..=4)) => {
            (1..exponent).fold(base.clone(), |power, _| power.with(Op::Multiply, base.clone()))
        }
        (base, exponent) => computed("power", vec![base, exponent], SLOW),
    }
}

fn comparison(operator: &str, a: Expr, b: Expr, ty: &Type) -> Expr {
    let (operator, a, b) = match operator {
        ">" => ("<", b, a),
        "<=" => (">=", b, a),
        _ => (operator, a, b),
    };
    match (operator, ty) {
        ("<", Type::Integer(_)) => a.with(Op::Less, b),
        (">=", Type::Integer(_)) => a.with(Op::Less, b).negated(),
        ("==", Type::Integer(_)) => a.with(Op::Equal, b),
        (_, Type::Integer(_)) => a.with(Op::Equal, b).negated(),
        ("<", Type::Real(_)) => Expr::Real { op: RealOp::Less, operands: vec![a, b], cycles: 1 },
        _ => computed(operator, vec![a, b], 1),
    }
}

fn arithmetic(operator: &str, a: Expr, b: Expr, ty: &Type) -> Expr {
    let weight = if matches!(ty, Type::Complex(_)) { 4 } else { 1 };
    match (operator, ty) {
        ("+", Type::Integer(_)) => a.with(Op::Add, b),
        ("-", Type::Integer(_)) => a.with(Op::Subtract, b),
        ("*", Type::Integer(_)) => a.with(Op::Multiply, b),
        ("/", Type::Integer(_)) => a.with(Op::Divide, b),
        (_, Type::Integer(_)) => integer_power(a, b),
        ("**", _) if !matches!(b, Expr::Integer(_)) => computed(operator, vec![a, b], LIBRARY * weight),
        _ => computed(operator, vec![a, b], if operator == "/" { SLOW } else { 1 } * weight),
    }
}

impl Lowering<'_> {
    /// An operation on the elements of `operands`.
    pub(super) fn elementwise(
        &mut self,
        ty: Type,
        operands: &[Value],
        combine: impl FnOnce(Vec<Expr>) -> Expr,
    ) -> Lowered<Value> {
        let elements = operands.iter().map(|operand| self.element(operand)).collect::<Lowered<_>>()?;
        let is_known = |operand: &&Value| operand.axes.iter().all(|axis| axis.extent != Expr::unknown());
        let arrays = || operands.iter().filter(|operand| !operand.axes.is_empty());
        let axes = arrays()
            .find(|operand| operand.is_short())
            .or(arrays().find(is_known))
            .or(arrays().next())
            .map(Value::shape)
            .unwrap_or_default();
        Ok(Value { ty, axes, form: Form::Computed(combine(elements)) })
    }

    /// The element of `value`, as assignment to a variable of this type would make it.
    pub(super) fn converted(&mut self, value: &Value, ty: &Type) -> Lowered<Expr> {
        let element = self.element(value)?;
        Ok(match (&value.ty, ty) {
            (Type::Integer(from), Type::Integer(to)) if to < from => wrapped(element, *to),
            (Type::Integer(_), Type::Integer(_)) | (Type::Logical(_), Type::Logical(_)) => element,
            (Type::Real(from), Type::Real(to)) | (Type::Complex(from), Type::Complex(to)) if from == to => element,
            (Type::Character(from), Type::Character(to)) if from == to => element,
            (Type::Character(_), Type::Character(_)) => Expr::real(vec![element], 1),
            (Type::Record(_), Type::Record(_)) => element,
            (from, to) if from.is_numeric() && to.is_numeric() => computed(to.spelling(), vec![element], 1),
            _ => return Err("a conversion that is not modelled".into()),
        })
    }

    pub(super) fn convert(&mut self, value: &Value, ty: Type) -> Lowered<Value> {
        Ok(Value { form: Form::Computed(self.converted(value, &ty)?), axes: value.shape(), ty })
    }

    pub(super) fn unary(&mut self, operator: &str, operand: &Term) -> Lowered<Value> {
        let value = [self.value(operand)?];
        let ty = value[0].ty.clone();
        match (operator, &ty) {
            ("+", ty) if ty.is_numeric() => self.convert(&value[0], ty.clone()),
            ("-", Type::Integer(_)) => {
                self.elementwise(ty, &value, |mut values| Expr::from(0).with(Op::Subtract, values.remove(0)))
            }
            ("-", _) if ty.is_numeric() => self.elementwise(ty, &value, |values| computed("negate", values, 1)),
            (".not.", Type::Logical(_)) => self.elementwise(ty, &value, |mut values| values.remove(0).negated()),
            _ => self.defined_operation(operator, &value),
        }
    }

    pub(super) fn binary(&mut self, operator: &str, left: &Term, right: &Term) -> Lowered<Value> {
        let (operator, a) = (generic_key(operator), self.value(left)?);
        // Whether the second operand's functions are called depends on the level of optimisation.
        let is_lazy = is_listed(".and. .or.", &operator) && matches!(a.ty, Type::Logical(_));
        let b = self.when(if is_lazy { Expr::unknown() } else { 1.into() }, |this| this.value(right))?;
        let conform = a.axes.is_empty() || b.axes.is_empty() || a.axes.len() == b.axes.len();
        let (compares, logical) = (is_listed("== /= < <= > >=", &operator), self.default_logical());
        let pair = |combine: fn(&str, Expr, Expr, &Type) -> Expr, ty: Type| {
            let operator = operator.clone();
            move |mut values: Vec<Expr>| combine(&operator, values.remove(0), values.remove(0), &ty)
        };
        match (&a.ty, &b.ty, promoted(&a.ty, &b.ty)) {
            _ if !conform => {}
            (_, _, Some(ty)) if is_listed("+ - * / **", &operator) || compares => {
                let is_ordered = !matches!(ty, Type::Complex(_)) || !compares || is_listed("== /=", &operator);
                let keeps_exponent = operator == "**" && matches!(b.ty, Type::Integer(_));
                if keeps_exponent
                    && self.file.options.is_optimised
                    && !matches!(ty, Type::Integer(_))
                    && !matches!(b.form, Form::Computed(Expr::Integer(_)))
                {
                    let power = |operands| Expr::Real { op: RealOp::Power, operands, cycles: LIBRARY };
                    let operands = [self.convert(&a, ty.clone())?, b];
                    return self.elementwise(ty, &operands, power);
                }
                if is_ordered {
                    let operands =
                        [self.convert(&a, ty.clone())?, if keeps_exponent { b } else { self.convert(&b, ty.clone())? }];
                    return match compares {
                        true => self.elementwise(logical, &operands, pair(comparison, ty)),
                        false => self.elementwise(ty.clone(), &operands, pair(arithmetic, ty)),
                    };
                }
            }
            (&Type::Logical(x), &Type::Logical(y), _) if is_listed(".and. .or. .eqv. .neqv. .xor.", &operator) => {
                let combine = |operator: &str, a: Expr, b: Expr, _: &Type| match operator {
                    ".and." => a.select(b, 0),
                    ".or." => a.select(1, b),
                    ".eqv." => a.with(Op::Equal, b),
                    _ => a.with(Op::Equal, b).negated(),
                };
                return self.elementwise(Type::Logical(x.max(y)), &[a, b], pair(combine, logical));
            }
            (Type::Character(x), Type::Character(y), _) if compares || operator == "//" => {
                let ty = if compares { logical } else { Type::Character(x.clone().with(Op::Add, y.clone())) };
                return self.elementwise(ty, &[a, b], |values| Expr::real(values, SLOW));
            }
            _ => {}
        }
        self.defined_operation(&operator, &[a, b])
    }

    fn defined_operation(&mut self, operator: &str, operands: &[Value]) -> Lowered<Value> {
        let actuals: Vec<_> = operands.iter().cloned().map(Actual::of).collect();
        let key = format!("operator({operator})");
        let callee =
            self.specific(&key, &actuals)?.map_or_else(|| self.bound_operator(&key, operands), |own| Ok(Some(own)))?;
        self.invoke(&callee.ok_or_else(|| format!("an operator `{operator}` that is not known"))?, actuals)
    }
}
