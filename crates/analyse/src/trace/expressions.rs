//! The values of expressions.

use super::{Outcome, Run};
use crate::{Atom, AtomId, Callee, Poly, Residence};
use ir::{Expr, Op, RealOp, VarId};

impl Run<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Outcome<Poly> {
        Ok(match expr {
            Expr::Integer(value) => (*value).into(),
            Expr::Address(id) => {
                let (base, offset) = self.address_of(*id);
                Poly::from(base).plus(offset)
            }
            Expr::Procedure(symbol) => match self.tracer.program.callee(self.unit(), symbol) {
                Callee::Defined(id) => self.trace.atoms.poly(Atom::Procedure(id)),
                _ => self.unknown(),
            },
            Expr::Constant => self.trace.atoms.poly(Atom::Constant),
            Expr::Load(place) => self.load(place)?,
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.evaluate(a)?, self.evaluate(b)?);
                if matches!(op, Op::Divide | Op::Remainder) && a.as_constant().is_none() {
                    self.spend(if b.as_constant().is_some() { 1.0 } else { 6.0 });
                }
                // Two pointers may lie in one object, and a copy of it for one of them would change how they compare.
                let bases = [&a, &b].map(|part| self.trace.atoms.split(part).map(|(base, _)| base));
                if matches!(op, Op::Subtract | Op::Less | Op::Equal)
                    && bases[0] != bases[1]
                    && a != 0.into()
                    && b != 0.into()
                {
                    let shared = Vec::from_iter(bases.into_iter().flatten().filter(|base| !self.is_own(*base)));
                    shared.into_iter().for_each(|base| self.note_stored_address(None, &base.into()));
                    if *op == Op::Subtract {
                        return Ok(self.unknown());
                    }
                }
                self.trace.atoms.binary(*op, a, b)
            }
            Expr::Wrap { value, bits, signed } => {
                let value = self.evaluate(value)?;
                let is_pointer = self.trace.atoms.split(&value).is_some();
                if is_pointer { value } else { self.trace.atoms.wrap(value, *bits, *signed) }
            }
            Expr::Select(condition, then, otherwise) => {
                let condition = self.evaluate(condition)?;
                match condition.as_constant() {
                    Some(holds) => self.evaluate(if holds != 0 { then } else { otherwise })?,
                    None => {
                        let then = self.evaluate_under(&condition, true, then)?;
                        let otherwise = self.evaluate_under(&condition, false, otherwise)?;
                        self.trace.atoms.select(&condition, then, otherwise)
                    }
                }
            }
            Expr::Within(value, least, greatest) => {
                let value = self.evaluate(value)?;
                if !self.comes_from_data(&value) {
                    return Ok(value);
                }
                let (least, greatest) = (self.evaluate(least)?, self.evaluate(greatest)?);
                self.trace.atoms.poly(Atom::Within(value, least, greatest))
            }
            Expr::Real { op, operands, cycles } => {
                let mut last = None;
                for operand in operands {
                    let value = self.evaluate(operand)?;
                    if !self.trace.atoms.is_unknown(&value) && value.as_constant().is_none() {
                        self.trace.converted.insert(value.clone());
                    }
                    last = Some(value);
                }
                self.trace
                    .exponents
                    .extend(last.filter(|_| *op == RealOp::Power).map(|exponent| (exponent, self.place)));
                self.note_loose_arithmetic(*op == RealOp::Power);
                self.compute(*cycles);
                self.unknown()
            }
            Expr::Escape(pointer) => {
                let pointer = self.evaluate(pointer)?;
                self.note_stored_address(None, &pointer);
                self.unknown()
            }
        })
    }

    fn evaluate_under(&mut self, condition: &Poly, holds: bool, expr: &Expr) -> Outcome<Poly> {
        let (path, literal) = (self.state().path.clone(), self.literal(condition, holds));
        self.state().push(literal);
        let value = self.evaluate(expr);
        self.state().path = path;
        value
    }

    /// Whether the ranges of counters and the values on entry do not bound it.
    fn comes_from_data(&self, value: &Poly) -> bool {
        let atoms = &self.trace.atoms;
        value.atoms().any(|atom| match &atoms[atom] {
            Atom::Load { .. } => !atoms.is_invariant(&atom.into()),
            Atom::Counter(id) => {
                self.trace.nests[id.0].bounds.iter().flatten().any(|bound| self.comes_from_data(bound))
            }
            Atom::Carried(..) | Atom::Unknown { .. } => true,
            Atom::Select(_, a, b) => self.comes_from_data(a) || self.comes_from_data(b),
            Atom::Within(..) => false,
            other => other.parts().into_iter().any(|part| self.comes_from_data(part)),
        })
    }

    /// A base, and the variable's offset from it.
    pub(super) fn address_of(&mut self, id: VarId) -> (AtomId, i64) {
        let (object, offset) = self.tracer.program.home(self.unit(), id);
        let frame = self.frame().number;
        let is_automatic = self.tracer.program[object].residence == Residence::Automatic;
        let atom = if is_automatic && (frame > 0 || self.declared.contains(&object)) {
            self.trace.locals.insert(object);
            Atom::Local(Some(object), frame)
        } else if frame > 0 {
            self.trace.named_by_callees.insert(object);
            Atom::Address(object)
        } else {
            self.trace.named_here.entry(object).or_default().insert(id);
            Atom::Address(object)
        };
        (self.trace.atoms.intern(atom), offset as i64)
    }
}
