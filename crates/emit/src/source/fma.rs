//! Fused multiply-adds, for a user who asks for them. They are spelled out, so that every variant of a loop has the same.

use crate::c::{self, apply, prefix};
use region::{BinaryOp, Expr, ExprKind, Precision, Type, UnaryOp};

/// `a × b + c`, with signs.
pub(crate) struct Fused<'e> {
    operands: [&'e Expr; 3],
    negated: [bool; 3],
}

impl<'e> Fused<'e> {
    /// Only an element and a product that varies with all its counters are fused. Register tiles compute ahead what
    /// varies with fewer, and round it.
    pub fn of(expr: &'e Expr) -> Option<Fused<'e>> {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) = &expr.kind else { return None };
        let subtracts = *op == BinaryOp::Sub;
        let fused = |product: &'e Expr, element: &'e Expr, negated| {
            let (ExprKind::Binary(BinaryOp::Mul, a, b), ExprKind::Load(_)) = (&product.kind, &element.kind) else {
                return None;
            };
            let is_missed =
                |part: &Expr| matches!(part.kind, ExprKind::Counter(_)) && !product.any(&|inner| inner == part);
            (!element.any(&is_missed)).then_some(Fused { operands: [a, b, element], negated })
        };
        let has_instruction = matches!(expr.ty, Type::Real(Precision::Single | Precision::Double));
        fused(right, left, [subtracts, false, false])
            .or_else(|| fused(left, right, [false, false, subtracts]))
            .filter(|_| has_instruction)
    }

    /// Turns each in `expr` into a call, which stays one when the counters are renamed.
    pub fn spell_out(expr: &mut Expr) {
        if let Some(Fused { operands, negated }) = Fused::of(expr) {
            let signed = |(operand, is_negated): (&Expr, bool)| match is_negated {
                false => operand.clone(),
                true => Expr { ty: operand.ty, kind: ExprKind::Unary(UnaryOp::Neg, Box::new(operand.clone())) },
            };
            expr.kind = ExprKind::Call("STAYPUT_FMA".into(), operands.into_iter().zip(negated).map(signed).collect());
        }
        expr.operands_mut().into_iter().for_each(Fused::spell_out);
    }

    /// A call of the macro `name`, with each operand as `translate` gives it.
    pub fn call(&self, name: &str, translate: impl Fn(&Expr) -> c::Expr) -> c::Expr {
        let signed =
            |(operand, is_negated)| if is_negated { prefix("-", translate(operand)) } else { translate(operand) };
        apply(name, self.operands.into_iter().zip(self.negated).map(signed))
    }
}
