//! What a kernel computes that two compilations may round differently. Each answer errs towards yes.

use super::types::Kernel;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, Place, Type};

/// Functions for `double` whose results are fixed to the last bit.
const EXACT: &str = "sqrt fabs floor ceil trunc round rint nearbyint lrint lround llrint llround copysign fmod \
    remainder fma fdim ldexp scalbn scalbln logb ilogb nextafter creal cimag conj abs labs llabs";

impl Kernel {
    fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.statements.iter().flat_map(|statement| &statement.body)
    }

    fn computes(&self, test: impl Fn(&Expr) -> bool) -> bool {
        self.nodes().any(|node| node.any(&|node| node.expressions().iter().any(|expr| expr.any(&test))))
    }

    pub fn has_floating_numbers(&self) -> bool {
        self.computes(|expr| !expr.ty.is_integer())
    }

    /// Whether it calls a function that a compiler may compute itself, or in vectors, with other last bits.
    pub fn has_inexact_calls(&self) -> bool {
        let is_exact = |name: &str| EXACT.split_whitespace().any(|known| known == name);
        self.computes(|expr| {
            matches!(&expr.kind, ExprKind::Call(name, _) if !is_exact(name) && !name.strip_suffix(['f', 'l']).is_some_and(is_exact))
        })
    }

    /// Whether it picks one of two floating numbers, which may be zeros of both signs, or no numbers.
    pub fn has_floating_choice(&self) -> bool {
        self.computes(|expr| matches!((&expr.kind, expr.ty), (ExprKind::Select(..), Type::Real(_))))
    }

    pub fn has_complex_products(&self) -> bool {
        self.computes(|expr| {
            matches!((&expr.kind, expr.ty), (ExprKind::Binary(BinaryOp::Mul | BinaryOp::Div, ..), Type::Complex(_)))
        })
    }

    /// Whether different assignments store reals side by side, as for the two parts of a complex number. gcc 12 fuses
    /// their products in its vectors whatever the flags say.
    pub fn interleaves_stores(&self) -> bool {
        let is_constant = |expr: &Expr| matches!(expr.kind, ExprKind::Int(_));
        let is_multiple = |expr: &Expr| matches!(expr.kind, ExprKind::Binary(BinaryOp::Mul, ..));
        let mut lanes: Vec<&Place> = Vec::new();
        for node in self.nodes() {
            node.walk_places(&mut |place, write| {
                let array = &self.variables[place.variable.0];
                let skips = place.subscripts.last().is_some_and(|last| is_constant(last) || last.any(&is_multiple));
                let is_stored = write && array.home == Home::Program && matches!(array.ty, Type::Real(_));
                lanes.extend((is_stored && (skips || array.record.is_some())).then_some(place));
            });
        }
        let memory = |place: &Place| self.variables[place.variable.0].record.ok_or(place.variable);
        lanes.iter().any(|one| lanes.iter().any(|other| one != other && memory(one) == memory(other)))
    }
}
