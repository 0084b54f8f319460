//! `CSHIFT` and `EOSHIFT` in an array statement that is cut.
//!
//! A shift along any other dimension applies to a chunk's part. `CSHIFT` along the cut one only moves that part.

use super::intrinsics::arranged;
use super::reductions::transformational_keywords;
use super::slices::{Cutter, has_loops, spelled, with_operands};
use super::value::size;
use super::{Lowered, Lowering};
use crate::scope::{Role, is_listed};
use crate::tree::{Kind, Term};
use ir::Expr;

/// They are the intrinsics with array results that gfortran always gives a temporary.
pub const SHIFTS: &str = "cshift eoshift";

pub struct Shift<'t> {
    pub array: &'t Term,
    /// If it is along the cut dimension: its text, and its value.
    pub distance: Option<(String, Expr)>,
}

impl Lowering<'_> {
    /// None unless `term` is a shift that can be cut, with so many dimensions after the cut one.
    pub(super) fn shift<'t>(&mut self, term: &'t Term, later: usize) -> Option<Shift<'t>> {
        let Term::Apply(function, arguments, _) = term else { return None };
        let Term::Name(name) = &**function else { return None };
        let keywords = transformational_keywords(name).filter(|_| is_listed(SHIFTS, name))?;
        let terms = arranged(arguments, keywords).ok().filter(|_| self.is_intrinsic_named(name))?;
        let (array, distance) = (terms[0]?, terms[1]?);
        let calls = self.frame.calls.not_elemental;
        for scalar in terms[1..].iter().flatten() {
            self.probe(scalar).ok().filter(|(value, list)| value.axes.is_empty() && !has_loops(list))?;
        }
        let dimension = terms[keywords.iter().position(|keyword| *keyword == "dim")?];
        let dimension = dimension.map_or(Some(1), |term| size(&self.capture(|this| this.integer(term)).0.ok()?))?;
        let (rank, is_plain) = (self.probe(array).ok()?.0.axes.len(), self.frame.calls.not_elemental == calls);
        if rank != dimension as usize + later {
            return is_plain.then_some(Shift { array, distance: None });
        }
        let (value, list) = self.capture(|this| this.integer(distance));
        let distance = Some((spelled(distance).ok()?, value.ok()?));
        (is_plain && list.is_empty() && name == "cshift").then_some(Shift { array, distance })
    }

    /// Whether no operand can share an element with the target, but for the very same one. A chunk may then run in pieces.
    pub(super) fn has_lone_target(&mut self, kind: &Kind, cutter: &Cutter) -> bool {
        let Kind::Assign(target, right) = kind else { return false };
        let is_apart = |k: usize| {
            (cutter.bindings[k].0 == cutter.bindings[0].0 || cutter.paths[k] != cutter.paths[0])
                && cutter.operands[k].1.reference().is_some_and(|reference| !reference.aliases_all)
        };
        (0..cutter.operands.len()).all(is_apart) && !self.has_alias(target) && !self.has_alias(right)
    }

    /// Whether it names a pointer, or what an `ASSOCIATE` stands for.
    fn has_alias(&mut self, term: &Term) -> bool {
        let is_associated = matches!(term, Term::Name(name)
            if self.find(name).is_ok_and(|found| matches!(found.symbol.role, Role::Associated(_))));
        let is_pointer = matches!(term, Term::Name(_) | Term::Component(..))
            && self.probe(term).is_ok_and(|(value, _)| value.handle().is_ok_and(|handle| handle.is_pointer));
        is_associated || is_pointer || term.parts().into_iter().any(|part| self.has_alias(part))
    }

    pub(super) fn cut_shifted(&mut self, term: &Term, shift: Shift, cutter: &mut Cutter) -> Lowered<Term> {
        let Some(distance) = shift.distance else {
            let is_array = |operand: &Term| std::ptr::eq(operand, shift.array);
            return with_operands(term, &mut |own| if is_array(own) { self.cut(own, cutter) } else { Ok(own.clone()) });
        };
        cutter.shifts.push(distance);
        let part = self.cut(shift.array, cutter);
        cutter.shifts.pop();
        Ok(Term::Parentheses(part?.into()))
    }
}
