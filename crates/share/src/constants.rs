//! The constants that a loop's copy is told of. A thread's code is a procedure of its own, so the compiler would no longer
//! unroll a loop of three passes, or fold a call of the mathematical library.

use crate::candidate::Candidate;
use crate::judge::Sharing;
use crate::shape::Shape;
use analyse::Access;
use ir::{Class, Constant, Expr, Private, RealOp};
use std::collections::BTreeMap;

/// From another procedure. A larger integer only makes a loop long.
const LARGEST: i64 = 16;

#[derive(Default)]
pub struct Known {
    pub values: Vec<(Private, Constant)>,
    /// The user's compiler may not know one of them, and so the copy may fold what the original computes.
    pub has_foreign: bool,
}

pub fn address(private: Private) -> Expr {
    match private {
        Private::Variable(id) => Expr::Address(id),
        Private::Target(id) => ir::Place::variable(id, Class::Pointer, 8).load(),
    }
}

impl Candidate<'_> {
    pub fn known(&self, sharing: &Sharing) -> Known {
        let (trace, constants) = (self.trace, &self.whole.constants);
        // A constant may let the compiler fold a function. So the copy then gets only those that the original may have too.
        let unit = trace.has_loose_arithmetic.then_some(self.procedure.unit);
        let is_loose = unit.is_some_and(|unit| !self.whole.members[unit].clones)
            || self.whole.members.iter().any(|member| member.is_loose);
        let in_bounds = trace.needs(trace.nests.iter().skip(1).flat_map(|nest| nest.bounds.iter().flatten()));
        let matters = |access: &&Access| match access.class {
            Class::Real => trace.has_loose_arithmetic,
            Class::Signed | Class::Unsigned => access.value.is_some_and(|atom| in_bounds.contains(&atom)),
            _ => false,
        };
        let by_base =
            BTreeMap::from_iter(trace.accesses.iter().filter(matters).map(|access| (access.base, access.class)));
        // To multiply by a constant -1 is to flip a sign, also that of a NaN.
        let converted = trace.needs(&trace.converted);
        let is_converted = |base| {
            trace.accesses.iter().any(|own| own.base == base && own.value.is_some_and(|atom| converted.contains(&atom)))
        };
        let mut known = Known::default();
        for (base, class) in by_base.into_iter().filter(|_| !self.the_loop.is_implied) {
            let Some(private) = self.clause(base).filter(|private| sharing.read_only.contains(private)) else {
                continue;
            };
            let own = if let Private::Variable(id) = private { constants.own(self.procedure, id) } else { None };
            let foreign = match private {
                _ if own.is_some() => None,
                Private::Variable(id) if class == Class::Real => constants.handed(self.procedure, id),
                _ if is_loose || is_converted(base) => None,
                _ => {
                    let value = constants.integer(self.procedure, &address(private), unit);
                    value.filter(|value| *value <= LARGEST).map(Expr::Integer)
                }
            };
            let is_foreign = foreign.is_some();
            let value = match own.or(foreign) {
                _ if !self.is_scalar(private) => continue,
                Some(Expr::Real { op: RealOp::Literal(bits), .. }) if f64::from_bits(bits).is_normal() => {
                    Constant::Real(bits)
                }
                Some(Expr::Integer(value @ 0..=0x7fff_ffff)) if class != Class::Real => Constant::Integer(value),
                _ => continue,
            };
            known.values.push((private, value));
            known.has_foreign |= is_foreign;
        }
        known
    }
}
