//! Fused multiply-adds, for a user who asks for them. They are spelled out, so that every variant of a loop has the same.

use region::{BinaryOp, Expr, ExprKind, Precision, Type, UnaryOp};

/// `a × b + c`, with signs.
pub(crate) struct Fused<'e> {
    operands: [&'e Expr; 3],
    signs: [&'static str; 3],
}

impl<'e> Fused<'e> {
    /// Only an element and a product that varies with all its counters are fused. Register tiles compute ahead what
    /// varies with fewer, and round it.
    pub(crate) fn of(expr: &'e Expr) -> Option<Fused<'e>> {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right) = &expr.kind else { return None };
        let sign = if *op == BinaryOp::Sub { "-" } else { "" };
        let fused = |product: &'e Expr, element: &'e Expr, signs| {
            let (ExprKind::Binary(BinaryOp::Mul, a, b), ExprKind::Load(_)) = (&product.kind, &element.kind) else {
                return None;
            };
            let is_missed = |part: &Expr| matches!(part.kind, ExprKind::Counter(_)) && !product.any(&|own| own == part);
            (!element.any(&is_missed)).then_some(Fused { operands: [a, b, element], signs })
        };
        let has_instruction = matches!(expr.ty, Type::Real(Precision::Single | Precision::Double));
        fused(right, left, [sign, "", ""]).or_else(|| fused(left, right, ["", "", sign])).filter(|_| has_instruction)
    }

    /// Turns each in `expr` into a call, which stays one when the counters are renamed.
    pub(crate) fn spell_out(expr: &mut Expr) {
        if let Some(Fused { operands, signs }) = Fused::of(expr) {
            let signed = |(operand, sign): (&Expr, &str)| match sign {
                "" => operand.clone(),
                _ => Expr { ty: operand.ty, kind: ExprKind::Unary(UnaryOp::Neg, Box::new(operand.clone())) },
            };
            expr.kind = ExprKind::Call("STAYPUT_FMA".into(), operands.into_iter().zip(signs).map(signed).collect());
        }
        expr.operands_mut().into_iter().for_each(Fused::spell_out);
    }

    /// A call of the macro `name`, with each operand as `text` writes it.
    pub(crate) fn call(&self, name: &str, text: impl Fn(&Expr) -> String) -> String {
        let operands = self.signs.iter().zip(self.operands).map(|(sign, operand)| format!("{sign}{}", text(operand)));
        format!("{name}({})", crate::code::list(operands))
    }
}
