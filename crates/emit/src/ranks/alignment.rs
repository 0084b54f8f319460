//! The function that tells the runtime whose layouts a kernel's grid can follow.

use crate::c::{Block, Expr, Fields, cast, fields, item, list, pointer, prefix, record, var};
use crate::emitter::{Emitter, Role};
use crate::formula::of_parameters;
use plan::{AlignmentTarget, Distribution};
use region::Format;

/// The runtime's `STAYPUT_AXES`.
const AXES: usize = 3;

impl Emitter<'_> {
    /// Writes the function, and gives the fields of the kernel's descriptor that name it.
    pub(super) fn alignments(&mut self, distribution: &Distribution) -> Fields {
        let array = |target: &AlignmentTarget| self.arrays.iter().position(|variable| *variable == target.variable);
        let all = Vec::from_iter(
            distribution.alignment_targets.iter().filter_map(|target| Some(alignment(array(target)?, target))),
        );
        if all.is_empty() {
            return Vec::new();
        }
        let mut body = Block::new();
        body.assign(prefix("*", "alignment"), item(cast("stayput_alignment[]", list(&all)), "which"));
        let role =
            Role::computing("alignment", "Describes one of the arrays whose layout the grid of ranks can follow.");
        let function = self.callback(role, vec![var("int", "which"), pointer("stayput_alignment", "alignment")], body);
        fields! { alignment_count: all.len(), allows_cyclic: distribution.allows_cyclic, alignment: function }
    }
}

fn alignment(array: usize, target: &AlignmentTarget) -> Expr {
    let along = || (0..AXES).map(|k| target.along.get(k).and_then(Option::as_ref));
    let dimensions = along().map(|along| along.map_or(-1, |(dimension, _)| *dimension as i64));
    let offsets = along().map(|along| along.map_or(0.into(), |(_, offset)| of_parameters(offset)));
    let formats = (0..AXES).map(|k| match target.formats.get(k) {
        None | Some(Format::Whole) => Expr::from(0),
        Some(Format::Block) => (-1).into(),
        Some(Format::Cyclic(size)) => size.unwrap_or(1).into(),
    });
    record(fields! { array: array, dimension: list(dimensions), offset: list(offsets), format: list(formats) })
}
