//! Sweeps over one colour of a chessboard, whose passes touch the same elements, shifted, two passes on.

use crate::shape::Shape;
use analyse::{Access, Atom, AtomId, Context, LoopId, Poly, Trace};
use ir::Op;

/// Whether it is `x % 2` or `x & 1`, where `x` grows by a constant with the counter of the traced loop.
pub fn is_parity(trace: &Trace, atom: AtomId) -> bool {
    let (Some(counter), Atom::Binary(op, x, by)) = (trace.nests[0].counter, &trace.atoms[atom]) else { return false };
    matches!((op, by.as_constant()), (Op::Remainder, Some(2)) | (Op::And, Some(1)))
        && x.coefficient(counter).as_constant().is_some()
        && !trace.needs([&x.keeping(|atom| atom != counter)]).contains(&counter)
}

fn has_parity(trace: &Trace, poly: &Poly) -> bool {
    trace.atoms.any(poly, &mut |atom| is_parity(trace, atom) && trace.atoms.loops(atom).contains(&Trace::ROOT))
}

fn conditions<'a>(trace: &'a Trace, access: &'a Access) -> impl Iterator<Item = &'a Poly> {
    access.path.iter().filter_map(|context| match context {
        Context::If(condition, _) if has_parity(trace, condition) => Some(condition),
        _ => None,
    })
}

/// Whether a parity of the traced loop picks the elements, by a condition or by where a loop begins.
pub fn is_coloured(trace: &Trace, access: &Access) -> bool {
    let begins_so = |context: &Context| matches!(context, Context::Loop(id) if trace.nests[id.0].bounds.iter().any(|bounds| has_parity(trace, &bounds[0])));
    conditions(trace, access).next().is_some() || access.path.iter().any(begins_so)
}

/// The inner loops that must be taken pass by pass to tell the colour of an access.
pub fn loops_of_colour(trace: &Trace, access: &Access) -> Vec<LoopId> {
    let atoms = conditions(trace, access).flat_map(Poly::atoms);
    atoms.flat_map(|atom| trace.atoms.loops(atom)).copied().filter(|id| *id != Trace::ROOT).collect()
}
