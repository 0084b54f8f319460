//! Writes in C what [`region::folding`] has the user's file pass.

use crate::Unit;
use crate::splice::c_type;
use region::folding::{Speller, pass_folded_calls, suffix};
use region::{BinaryOp, Expr, ExprKind, Variable};

struct InC<'u>(&'u [Variable]);

impl Speller for InC<'_> {
    fn value(&self, value: &Expr) -> Option<String> {
        let operands = value.operands().into_iter().map(|operand| self.value(operand)).collect::<Option<Vec<_>>>()?;
        let ty = c_type(value.ty);
        Some(match (&value.kind, &operands[..]) {
            (ExprKind::Int(number @ -0x7fff_ffff..=0x7fff_ffff), []) => format!("(({ty}){number})"),
            (ExprKind::Real(digits), []) => {
                let point = if digits.bytes().all(|byte| byte.is_ascii_digit()) { ".0" } else { "" };
                format!("{digits}{point}{}", suffix(value.ty)?)
            }
            // Only a name with its fields, which follows no pointer.
            (ExprKind::Load(place), []) => {
                self.0[place.variable.0].spelling.clone().filter(|spelling| !spelling.contains(['(', '>', '[']))?
            }
            (ExprKind::Unary(..), [a]) => format!("(({ty})-{a})"),
            (ExprKind::Convert(_), [a]) => format!("(({ty}){a})"),
            // Compilers may warn of `!=` between floating numbers.
            (ExprKind::Binary(BinaryOp::Ne, ..), [a, b]) => format!("({a} < {b} || {a} > {b})"),
            (ExprKind::Binary(op, ..), [a, b]) => format!("({a} {} {b})", op.symbol()),
            (ExprKind::Call(name, _), _) => format!("__builtin_{name}({})", operands.join(", ")),
            _ => return None,
        })
    }

    fn is_constant(&self, variable: &Expr) -> Option<String> {
        Some(format!("__builtin_constant_p({})", self.value(variable)?))
    }

    fn choice(&self, condition: &str, value: &str, otherwise: &str) -> String {
        format!("(__extension__ {condition} ? __extension__ {value} : {otherwise})")
    }
}

impl Unit {
    /// Has calls pass on the values that the compiler may compute while it compiles them.
    pub fn pass_folded_calls(&mut self) {
        for (region, splice_points) in self.regions.iter_mut().zip(&mut self.splices.regions) {
            let added = pass_folded_calls(&mut region.body, &region.variables, &InC(&region.variables));
            region.variables.extend(added);
            splice_points.passing.resize(region.variables.len(), Default::default());
        }
    }
}
