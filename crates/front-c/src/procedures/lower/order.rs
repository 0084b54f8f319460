//! Operands that C lets the compiler evaluate in any order.
//!
//! gcc evaluates arguments from the right, and clang from the left. If a call writes what another operand reads, no one
//! order shows every load that may come before that store. So such loads are shown early as well:
//!
//! ```text
//! x + f() + g()      if unknown { call g() }   evaluate x   t = call f()   u = call g()   …   x + t + u
//! ```

use super::types::Type;
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use ir::{Effect, Expr, Kind, Statement};

/// The most statements that are shown twice.
const LONGEST_COPY: usize = 200;

impl<'t> Lowering<'t> {
    /// The values of operands whose order is not specified.
    pub(super) fn values(&mut self, operands: &[Cursor<'t>]) -> Lowered<Vec<Expr>> {
        let (mut lists, mut values) = (Vec::new(), Vec::new());
        for &operand in operands {
            let (list, value) = self.apart(|this| this.value(operand))?;
            lists.push(list);
            values.push(value);
        }
        self.unsequenced(std::iter::zip(lists, &values).collect());
        Ok(values)
    }

    /// Emits the statements of operands, each of which is given with its value.
    pub(super) fn unsequenced(&mut self, operands: Vec<(Vec<Statement>, &Expr)>) {
        if operands.iter().all(|(list, _)| list.is_empty()) {
            return;
        }
        let (calling, plain): (Vec<_>, Vec<_>) = operands.into_iter().partition(|(list, _)| self.calls(list));
        for (list, value) in plain {
            self.out.extend(list);
            if !calling.is_empty() {
                self.show_early(value);
            }
        }
        for (list, value) in calling.iter().skip(1).rev() {
            self.show_copy(list, value);
        }
        let count = calling.len();
        for (k, (list, value)) in calling.into_iter().enumerate() {
            self.out.extend(list);
            if k + 1 < count {
                self.show_early(value);
            }
        }
    }

    /// Whether `list` has a call that may touch the program's data.
    fn calls(&self, list: &[Statement]) -> bool {
        list.iter().any(|statement| match &statement.kind {
            Kind::Call { site, .. } => site.is_none_or(|site| !self.quiet_calls.contains(&site)),
            _ => statement.lists().into_iter().any(|inner| self.calls(inner)),
        })
    }

    /// Whether a call could change `value`.
    pub(super) fn is_exposed(&self, value: &Expr) -> bool {
        match value {
            Expr::Load(place) => !matches!(&place.address, Expr::Address(id) if self.frame.sheltered.contains(id)),
            _ => value.parts().into_iter().any(|part| self.is_exposed(part)),
        }
    }

    fn show_early(&mut self, value: &Expr) {
        if self.is_exposed(value) {
            self.emit(Kind::Evaluate(value.clone()));
        }
    }

    fn show_copy(&mut self, list: &[Statement], value: &Expr) {
        let (mut length, mut is_simple) = (0, true);
        for statement in list {
            statement.walk(&mut |inner| {
                length += 1;
                is_simple &= !matches!(inner.kind, Kind::Label(_) | Kind::Loop(_));
            });
        }
        if is_simple && length <= LONGEST_COPY {
            let outer = std::mem::replace(&mut self.out, list.to_vec());
            self.show_early(value);
            let copy = std::mem::replace(&mut self.out, outer);
            self.emit(Kind::If(Expr::unknown(), copy, Vec::new()));
        } else {
            let what = "many calls whose order C does not specify".into();
            self.emit(Kind::Effect(Effect::Unknown { what, handed: Vec::new(), escapes: false }, None));
        }
    }

    /// The value of `expression`, for a caller that may still evaluate other operands.
    pub(super) fn settled(&mut self, expression: Cursor<'t>) -> Lowered<Expr> {
        let value = self.value(expression)?;
        Ok(if self.is_exposed(&value) { self.saved(value, Type::of(expression).shape) } else { value })
    }
}
