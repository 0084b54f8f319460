//! Writes in Fortran what [`region::folding`] has the user's file pass.

use super::Lowering;
use crate::splice_points::{Origin, Passing};
use region::folding::{Speller, pass_folded_calls, suffix};
use region::{BinaryOp, Expr, ExprKind, Node, Precision, Type};

/// Its sixth power comes out otherwise when it is rounded once, as a compiler does, than by any chain of products.
const TELLTALE: &str = "1.2_8";

fn kind(ty: Type) -> usize {
    if ty == Type::Real(Precision::Extended) { 10 } else { ty.bytes() }
}

impl Lowering<'_> {
    /// Without optimisation gfortran computes only what is constant as written, and so do kernels.
    pub(super) fn pass_folded_calls(&mut self, body: &mut [Node]) {
        if self.file.options.propagates_constants {
            let added = pass_folded_calls(body, &self.variables, self);
            self.variables.extend(added);
            self.splice_points.passing.resize(self.variables.len(), Passing::default());
        }
    }

    /// `name`, unless the user has taken it for something else.
    fn free<'n>(&self, name: &'n str) -> Option<&'n str> {
        self.is_free_intrinsic(name).then_some(name)
    }
}

impl Speller for Lowering<'_> {
    fn value(&self, value: &Expr) -> Option<String> {
        let operands = value.operands().into_iter().map(|operand| Speller::value(self, operand));
        let (operands, kind) = (operands.collect::<Option<Vec<_>>>()?, kind(value.ty));
        self.free("merge")?;
        Some(match (&value.kind, &operands[..]) {
            (ExprKind::Int(number), []) if number.abs() < 1 << (8 * kind - 1) => format!("({number}_{kind})"),
            (ExprKind::Real(digits), []) if !digits.contains('x') => {
                let point = if digits.bytes().all(|byte| byte.is_ascii_digit()) { ".0" } else { "" };
                format!("{digits}{point}_{kind}")
            }
            (ExprKind::Load(place), []) => {
                let Passing { conditions, origin, logical, .. } = &self.splice_points.passing[place.variable.0];
                let is_plain = conditions.is_empty() && *origin == Origin::Plain && !logical;
                self.variables[place.variable.0].spelling.clone().filter(|name| is_plain && !name.contains('('))?
            }
            (ExprKind::Unary(..), [a]) => format!("(-{a})"),
            (ExprKind::Convert(_), [a]) => {
                format!("{}({a}, {kind})", self.free(if value.ty.is_integer() { "int" } else { "real" })?)
            }
            (ExprKind::Binary(BinaryOp::Ne, ..), [a, b]) => format!("({a} /= {b})"),
            (ExprKind::Binary(op, ..), [a, b]) => format!("({a} {} {b})", op.symbol()),
            (ExprKind::Call(name, _), _) => match (name.strip_suffix(suffix(value.ty)?)?, &operands[..]) {
                ("pow", [a, b]) => format!("({a} ** {b})"),
                ("fabs", [a]) => format!("{}({a})", self.free("abs")?),
                ("tgamma", [a]) => format!("{}({a})", self.free("gamma")?),
                (name, _) => format!("{}({})", self.free(name)?, operands.join(", ")),
            },
            _ => return None,
        })
    }

    /// Fortran has no inquiry for this. So a power is taken whose sign depends on a bit of the variable.
    fn is_constant(&self, variable: &Expr) -> Option<String> {
        let (iand, transfer, name) = (self.free("iand")?, self.free("transfer")?, Speller::value(self, variable)?);
        let bit = format!("{iand}({transfer}({name}, 0_1), 1_1)");
        Some(format!("(({TELLTALE} * (1 - 2 * {bit})) ** 6 == {TELLTALE} ** 6)"))
    }

    fn multiplies_out(&self) -> bool {
        self.file.options.is_optimised
    }

    fn choice(&self, condition: &str, value: &str, otherwise: &str) -> String {
        format!("merge({value}, {otherwise}, {condition})")
    }
}
