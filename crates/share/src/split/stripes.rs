//! The distances between two accesses that move alike with the loop's counter.

use crate::shape::Shape;
use analyse::{Access, Atom, AtomId, Poly, Trace};
use std::ops::Range;

/// The bytes of an access that moves by a constant with the counter.
pub struct Stripe {
    /// What does not change in the loop, but for a constant.
    origin: Poly,
    /// For each step of one in the loop's direction.
    stride: i128,
    bytes: Range<i128>,
}

impl Stripe {
    pub fn new(trace: &Trace, access: &Access) -> Option<Stripe> {
        let (counter, step) = (trace.nests[0].counter?, trace.nests[0].bounds.as_ref()?[2].as_constant()?);
        let unbounded = |offset: Poly, atom: AtomId| match (&trace.atoms[atom], offset.coefficient(atom).as_constant())
        {
            (Atom::Within(value, ..), Some(stride)) if trace.is_bounded(value, false) => {
                &offset + &(value - &atom.into()).times(stride)
            }
            _ => offset,
        };
        let offset = access.offset.atoms().fold(access.offset.clone(), unbounded);
        let stride = offset.coefficient(counter).as_constant().filter(|stride| *stride != 0 && step != 0)?;
        let origin = offset.keeping(|atom| trace.atoms.is_invariant(&atom.into())).symbolic();
        let rest = &(&offset - &origin) - &Poly::from(counter).times(stride);
        let (0, first, last) = trace.residues(&rest, u64::MAX) else { return None };
        let bytes = first..last + i128::from(access.bytes.as_constant()?);
        let stride = i128::from(stride) * i128::from(step.signum());
        trace.atoms.is_invariant(&access.base.into()).then_some(Stripe { origin, stride, bytes })
    }

    /// The fewest and the most steps of one after which the other may touch these bytes.
    pub fn distances(&self, other: &Stripe) -> Option<(i128, i128)> {
        let least = (self.bytes.start - other.bytes.end).div_euclid(self.stride.abs()) + 1;
        let greatest = (self.bytes.end - other.bytes.start - 1).div_euclid(self.stride.abs());
        let is_alike = (&self.origin, self.stride) == (&other.origin, other.stride);
        is_alike.then_some(if self.stride > 0 { (least, greatest) } else { (-greatest, -least) })
    }
}
