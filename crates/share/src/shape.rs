//! Questions about the loops and addresses of a trace.

use analyse::{Access, Atom, AtomId, Context, LoopId, Nest, Poly, Trace};
use ir::Op;
use std::collections::BTreeSet;

/// The passes that a loop is taken to make if its bounds are no constants.
const USUAL_PASSES: f64 = 100.0;
/// A loop of at most so many passes counts as straight code.
pub const FEW_PASSES: i64 = 8;

pub fn loops_of(path: &[Context]) -> impl Iterator<Item = LoopId> {
    path.iter().filter_map(|context| if let Context::Loop(id) = context { Some(*id) } else { None })
}

pub trait Shape {
    fn trace(&self) -> &Trace;

    fn constant_passes(&self, id: LoopId) -> Option<i64> {
        let [first, last, step] = self.trace().nests[id.0].bounds.as_ref()?;
        Some((last - first).as_constant()?.checked_div(step.as_constant()?)?.saturating_add(1).max(0))
    }

    fn is_long(&self, id: LoopId) -> bool {
        self.constant_passes(id).is_none_or(|passes| passes > FEW_PASSES)
    }

    /// The loops that the entry test does not rule out.
    fn live_loops(&self) -> Vec<LoopId> {
        let nests = self.trace().nests.iter().enumerate();
        nests.filter(|(_, nest)| !self.trace().is_excluded(&nest.path)).map(|(k, _)| LoopId(k)).collect()
    }

    /// A loop and those around it.
    fn around(&self, id: LoopId) -> Vec<LoopId> {
        loops_of(&self.trace().nests[id.0].path).chain([id]).collect()
    }

    /// The long ones around an access.
    fn long_loops(&self, access: &Access) -> Vec<LoopId> {
        loops_of(&access.path).filter(|id| self.is_long(*id)).collect()
    }

    /// Whether each pass of a loop takes an access to the neighbouring element.
    fn walks_along(&self, access: &Access, id: LoopId) -> bool {
        let counter = self.trace().nests[id.0].counter;
        let stride = counter.and_then(|counter| access.offset.coefficient(counter).as_constant());
        stride.is_some_and(|bytes| Some(bytes.abs()) == access.bytes.as_constant())
    }

    /// The most long loops within each other.
    fn depth(&self) -> usize {
        let depth = |id| self.around(id).into_iter().filter(|id| self.is_long(*id)).count();
        self.live_loops().into_iter().map(depth).max().unwrap_or(0)
    }

    /// How often the body of a loop runs in all.
    fn passes(&self, id: LoopId) -> f64 {
        let passes_of = |id| self.constant_passes(id).map_or(USUAL_PASSES, |passes| passes as f64);
        self.around(id).into_iter().map(passes_of).product()
    }

    /// Of all passes of one loop, without the loops within it.
    fn cycles(&self, id: LoopId) -> f64 {
        self.passes(id) * (self.trace().nests[id.0].cycles + 0.5)
    }

    /// Whether a counter is that of `id`, or both its bounds move with that.
    fn follows(&self, counter: LoopId, id: LoopId) -> bool {
        let bounds = self.trace().nests[counter.0].bounds.iter();
        counter == id
            || (counter > id
                && bounds.clone().any(|bounds| self.is_tied(&bounds[0], id) && self.is_tied(&bounds[1], id)))
    }

    /// Whether it moves with the counter of `id`, in a way that an inspector can follow.
    fn is_tied(&self, poly: &Poly, id: LoopId) -> bool {
        let atoms = &self.trace().atoms;
        poly.atoms().any(|atom| match &atoms[atom] {
            Atom::Counter(counter) => self.follows(*counter, id),
            Atom::Select(_, a, b) => self.is_tied(a, id) || self.is_tied(b, id),
            other => other.parts().into_iter().any(|part| self.is_tied(part, id)),
        })
    }

    /// Whether an inspector can be expected to find both its ends. `loads` says if it may follow varying loads.
    fn is_bounded(&self, poly: &Poly, loads: bool) -> bool {
        let (atoms, bounded) = (&self.trace().atoms, |part| self.is_bounded(part, loads));
        poly.atoms().all(|atom| match &atoms[atom] {
            Atom::Address(_) | Atom::Binary(Op::Less | Op::Equal, ..) => true,
            Atom::Load { address, .. } => {
                atoms.is_invariant(address) || (loads && !atoms.is_unknown(address) && bounded(address))
            }
            Atom::Counter(id) => {
                self.trace().nests[id.0].bounds.iter().any(|bounds| bounded(&bounds[0]) && bounded(&bounds[1]))
            }
            Atom::Binary(Op::Remainder, _, b) => bounded(b),
            Atom::Binary(Op::And | Op::Minimum | Op::Maximum, a, b) => bounded(a) || bounded(b),
            Atom::Binary(_, a, b) | Atom::Select(_, a, b) => bounded(a) && bounded(b),
            Atom::Wrap { value, bits, .. } => *bits <= 16 || bounded(value),
            Atom::Within(value, a, b) => bounded(value) || (bounded(a) && bounded(b)),
            Atom::Local(..) | Atom::Constant | Atom::Procedure(_) | Atom::Carried(..) | Atom::Unknown { .. } => false,
        })
    }

    /// All atoms that it takes to compute `polys`, through the bounds of counters and the values of what loops carry.
    fn needs<'p>(&self, polys: impl IntoIterator<Item = &'p Poly>) -> BTreeSet<AtomId> {
        self.needs_up_to(polys, &|_| false)
    }

    /// Likewise, but without what it takes to compute the atoms that `is_given` holds for.
    fn needs_up_to<'p>(
        &self,
        polys: impl IntoIterator<Item = &'p Poly>,
        is_given: &dyn Fn(AtomId) -> bool,
    ) -> BTreeSet<AtomId> {
        let trace = self.trace();
        let (mut found, mut rest) = (BTreeSet::new(), Vec::from_iter(polys.into_iter().flat_map(Poly::atoms)));
        while let Some(atom) = rest.pop() {
            let parts = match &trace.atoms[atom] {
                _ if !found.insert(atom) || is_given(atom) => continue,
                Atom::Counter(id) => trace.nests[id.0].bounds.iter().flatten().collect(),
                Atom::Carried(id, k) => trace.nests[id.0].carried.get(*k).into_iter().flatten().collect(),
                other => other.parts(),
            };
            rest.extend(parts.into_iter().flat_map(Poly::atoms));
        }
        found
    }

    /// The elements by which a load moves on in each pass of its innermost loop, if they are so few that an inspector
    /// may as well read them all.
    fn dense_stride(&self, atom: AtomId) -> Option<usize> {
        let (trace, id) = (self.trace(), *self.trace().atoms.loops(atom).last()?);
        let Atom::Load { address, bytes, class, .. } = &trace.atoms[atom] else { return None };
        let Nest { counter: Some(counter), bounds: Some([.., step]), .. } = &trace.nests[id.0] else { return None };
        let address = &trace.plain(address);
        let moves_by = |elements: &usize| {
            !trace.atoms.varies_with(&(address - &Poly::from(*counter).times(*elements as i64 * *bytes as i64)), id)
        };
        let longest = if *class == ir::Class::Pointer { 2 } else { 1 };
        (1..=longest).find(moves_by).filter(|_| step.as_constant().is_some_and(|step| step.abs() == 1))
    }

    /// Without conversions and declared bounds, where those hold a value that is known.
    fn plain(&self, poly: &Poly) -> Poly {
        let trace = self.trace();
        let factor = |atom: &AtomId| match &trace.atoms[*atom] {
            Atom::Wrap { value, .. } => self.plain(value),
            Atom::Within(value, ..) if self.is_bounded(value, true) => self.plain(value),
            _ => Poly::from(*atom),
        };
        let term = |(factors, coefficient): (&[AtomId], i64)| {
            factors.iter().map(factor).fold(Poly::from(coefficient), |a, b| &a * &b)
        };
        poly.terms().map(term).fold(poly.constant().into(), |a, b| &a + &b)
    }

    /// The first pointer of an access, and the levels of pointers after it.
    fn family(&self, access: &Access) -> (AtomId, usize) {
        let (root, levels) = self.levels(access);
        (root, levels.len())
    }

    /// An access through tables of pointers: the first pointer, which does not change, and the offset at each level.
    fn levels(&self, access: &Access) -> (AtomId, Vec<Poly>) {
        let (atoms, mut base, mut offsets) = (&self.trace().atoms, access.base, vec![access.offset.clone()]);
        while let Atom::Load { address, .. } = &atoms[base]
            && !atoms.is_invariant(address)
            && let Some((outer, offset)) = atoms.split(address)
        {
            offsets.insert(0, offset);
            base = outer;
        }
        (base, offsets)
    }
}

impl Shape for Trace {
    fn trace(&self) -> &Trace {
        self
    }
}
