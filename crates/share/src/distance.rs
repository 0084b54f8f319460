//! Predicts how many passes of a loop lie between a write and another access to the same element.
//!
//! It reads the coefficients of two offsets as the strides of an array's dimensions, and takes each subscript to stay
//! within its dimension. Nothing rests on that but the choice of a loop.

use crate::shape::{FEW_PASSES, Shape};
use analyse::{Access, Atom, AtomId, LoopId, Poly, Trace};
use ir::Op;

/// A longer distance is more likely a step to another plane.
const LONGEST_DISTANCE: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distance {
    /// They meet within one pass at most, or only the inspector can tell.
    None,
    /// The other access comes so many passes after the write.
    Passes(i64),
    Any,
}

/// Both have the same first pointer, and as many levels.
pub fn distance(trace: &Trace, write: &Access, other: &Access, id: LoopId) -> Distance {
    let ((_, written), (_, others)) = (trace.levels(write), trace.levels(other));
    let Some(level) = written.iter().position(|offset| trace.is_tied(offset, id)) else { return Distance::Any };
    let is_last = level + 1 == written.len();
    let bytes = [write, other].map(|access| if is_last { access.bytes.as_constant() } else { Some(8) });
    let pair = Pair { trace, id, write: trace.plain(&written[level]), other: trace.plain(&others[level]), bytes };
    let is_update = !other.is_write && is_last && write.path.len() == other.path.len();
    pair.distance(is_update)
}

struct Pair<'p> {
    trace: &'p Trace,
    id: LoopId,
    write: Poly,
    other: Poly,
    bytes: [Option<i64>; 2],
}

/// The term of the highest degree, or the constant.
fn leading(poly: &Poly) -> (&[AtomId], i64) {
    poly.terms().max_by_key(|(factors, _)| factors.len()).unwrap_or((&[], poly.constant()))
}

fn coefficient_of(poly: &Poly, factors: &[AtomId]) -> i64 {
    if factors.is_empty() {
        poly.constant()
    } else {
        poly.terms().find(|term| term.0 == factors).map_or(0, |term| term.1)
    }
}

impl Pair<'_> {
    fn is_tied(&self, atom: AtomId) -> bool {
        self.trace.is_tied(&atom.into(), self.id)
    }

    fn is_fixed(&self, atom: AtomId) -> bool {
        self.trace.atoms.loops(atom).is_empty()
    }

    /// The atoms that vary but do not move with the loop, each with its stride.
    fn dimensions(&self, offset: &Poly) -> Vec<(AtomId, Poly)> {
        let varying = offset.atoms().filter(|atom| !self.is_fixed(*atom) && !self.is_tied(*atom));
        varying.map(|atom| (atom, offset.coefficient(atom))).collect()
    }

    /// As `at` from `i * n` on does for `i * n + k`. Only the length of a row would tell whether they meet.
    fn walks_row_of(&self, walker: &Poly, other: &Poly) -> bool {
        let (nests, mut atoms) = (&self.trace.nests, walker.atoms());
        let (Some(atom), None, Some(counter)) = (atoms.next(), atoms.next(), nests[self.id.0].counter) else {
            return false;
        };
        let Atom::Counter(inner) = self.trace.atoms[atom] else { return false };
        nests[inner.0].bounds.iter().filter(|_| inner != self.id).any(|[first, ..]| {
            let row = self.trace.plain(first).coefficient(counter);
            row.as_constant().is_none_or(|length| length.abs() > 1)
                && &row * &walker.coefficient(atom) == other.coefficient(counter)
        })
    }

    fn distance(&self, is_update: bool) -> Distance {
        let moving = |offset: &Poly| offset - &offset.keeping(|atom| !self.is_tied(atom));
        let (ours, theirs) = (moving(&self.write), moving(&self.other));
        let tied = Vec::from_iter(ours.atoms().filter(|atom| self.is_tied(*atom)));
        let dimensions = [self.dimensions(&self.write), self.dimensions(&self.other)].concat();
        let Some(&atom) = tied.first() else { return Distance::Any };
        if tied.iter().any(|other| *other != atom) || !matches!(self.trace.atoms[atom], Atom::Counter(_)) {
            // An update of a few neighbouring elements, at a subscript that may well repeat.
            let may_repeat =
                matches!(self.trace.atoms[atom], Atom::Load { .. } | Atom::Binary(Op::Divide | Op::Remainder, ..));
            let is_short =
                |(atom, _): &(AtomId, Poly)| self.trace.constant_range(*atom).is_some_and(|(a, b)| b - a < FEW_PASSES);
            let has_counter = tied.iter().any(|atom| matches!(self.trace.atoms[*atom], Atom::Counter(_)));
            let is_scatter = may_repeat && !has_counter && dimensions.iter().all(is_short) && is_update;
            return if ours == theirs && !is_scatter { Distance::None } else { Distance::Any };
        }
        if self.walks_row_of(&ours, &theirs) || self.walks_row_of(&theirs, &ours) {
            return Distance::None;
        }
        let stride = ours.coefficient(atom);
        let step = match &self.trace.nests[self.id.0] {
            nest if nest.counter == Some(atom) => nest.bounds.as_ref().and_then(|bounds| bounds[2].as_constant()),
            _ => Some(1),
        };
        let spans = |(atom, coefficient): &(AtomId, Poly)| {
            let width = self.trace.constant_range(*atom).map(|(least, greatest)| greatest - least);
            let is_block = step.is_none_or(|step| step.abs() > 1 && width.is_none_or(|width| width < step.abs()));
            let is_wild = matches!(self.trace.atoms[*atom], Atom::Unknown { .. } | Atom::Carried(..));
            is_wild || ((*coefficient == stride || *coefficient == stride.times(-1)) && !is_block)
        };
        if dimensions.iter().any(spans) {
            return Distance::Any;
        }
        if ours != theirs {
            let is_looked_up = |(atom, _): &(AtomId, Poly)| matches!(self.trace.atoms[*atom], Atom::Load { .. });
            let (main, others) = (leading(&stride), theirs.coefficient(atom));
            let (factors, gap) = (leading(&others).0, (leading(&others).1 - main.1).abs());
            let is_near = factors == main.0 && 2 * gap < main.1.abs();
            let is_fixed_row = theirs == 0.into() && !self.dimensions(&self.other).iter().any(is_looked_up);
            // A boundary that mirrors the rows beside it moves away from them.
            let is_mirror = theirs == ours.times(-1);
            return if is_near || is_fixed_row || is_mirror { Distance::None } else { Distance::Any };
        }
        let gap = (&self.write - &self.other).keeping(|atom| self.is_fixed(atom));
        let rows = match stride.as_constant() {
            Some(stride) => self.constant_rows(stride, &gap, &dimensions),
            None => symbolic_rows(&stride, &gap, &dimensions),
        };
        match step {
            _ if rows == 0 || rows.abs() > LONGEST_DISTANCE => Distance::None,
            Some(step) if step != 0 && rows % step != 0 => Distance::None,
            Some(step) => Distance::Passes(rows / if step == 0 { 1 } else { step }),
            None => Distance::None,
        }
    }

    fn constant_rows(&self, stride: i64, gap: &Poly, dimensions: &[(AtomId, Poly)]) -> i64 {
        let is_stride =
            |factors: &[AtomId]| dimensions.iter().any(|(_, coefficient)| coefficient_of(coefficient, factors) != 0);
        if !gap.terms().all(|(factors, _)| is_stride(factors)) {
            return 0;
        }
        let mut gap = gap.clone();
        let mut larger = Vec::from_iter(
            dimensions
                .iter()
                .map(|(_, step)| step)
                .filter(|step| step.as_constant().is_none_or(|constant| constant.abs() > stride.abs())),
        );
        larger.sort_by_key(|step| std::cmp::Reverse((leading(step).0.len(), leading(step).1.abs())));
        for step in larger {
            gap = &gap - &step.times(nearest(coefficient_of(&gap, leading(step).0), leading(step).1));
        }
        let is_smaller = |step: &Poly| step.as_constant().is_some_and(|constant| constant.abs() < stride.abs());
        let is_open = dimensions
            .iter()
            .any(|(atom, coefficient)| is_smaller(coefficient) && self.trace.constant_range(*atom).is_none());
        let ([Some(write_bytes), Some(other_bytes)], false) = (self.bytes, is_open) else {
            return nearest(gap.constant(), stride);
        };
        let span = |offset: &Poly| self.trace.residues(&offset.symbolic(), stride.unsigned_abs());
        let ((_, write_first, write_last), (_, other_first, other_last)) = (span(&self.write), span(&self.other));
        let meets = |rows: &i64| {
            let shift = i128::from(gap.constant()) - i128::from(*rows) * i128::from(stride);
            write_first + shift < other_last + i128::from(other_bytes)
                && other_first < write_last + shift + i128::from(write_bytes)
        };
        (1..=LONGEST_DISTANCE).flat_map(|rows| [rows, -rows]).find(meets).unwrap_or(0)
    }
}

fn symbolic_rows(stride: &Poly, gap: &Poly, dimensions: &[(AtomId, Poly)]) -> i64 {
    let (factors, size) = leading(stride);
    let (along, has_stride) = (coefficient_of(gap, factors), |factors: &[AtomId]| {
        dimensions.iter().any(|(_, coefficient)| leading(coefficient).0 == factors)
    });
    if along % size != 0 {
        return 0;
    }
    let rest = gap - &stride.times(along / size);
    let (other, left) = leading(&rest);
    // A whole plane apart, or the two ends of one row, as in `u(n) = u(2)`.
    let is_no_step = other.len() > factors.len() || left.signum() == -along.signum();
    if left != 0 && is_no_step && !has_stride(other) { 0 } else { along / size }
}

fn nearest(value: i64, unit: i64) -> i64 {
    (value as f64 / unit as f64).round() as i64
}
