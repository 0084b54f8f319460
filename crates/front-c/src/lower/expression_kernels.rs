//! The calls within expressions that a kernel can take the place of.

use super::{Lowering, build};
use crate::clang::Cursor;
use crate::splice_points::RESULT;
use region::{Node, NodeKind};

impl<'t> Lowering<'_, 't> {
    /// Lets a kernel take the place of a call within an expression. Its nodes are those emitted from `first` on: the
    /// declaration of its result, and then the rest.
    pub(super) fn open_call(&mut self, call: Cursor<'t>, first: usize) {
        let is_written = |offset: usize| self.text.expansion_at(offset).is_none();
        let range = self.text.reach(call).filter(|range| is_written(range.start) && is_written(range.end - 1));
        let (Some(range), Some(&Node { kind: NodeKind::Declare(result), .. })) = (range, self.emitted.get(first))
        else {
            return;
        };
        if !self.calls.is_empty() || !self.emitted[first..].iter().any(|node| node.any(&build::is_loop)) {
            return;
        }
        let (span, nodes) = (self.text.lines.span(range), self.emitted.split_off(first + 1));
        self.emit(span, NodeKind::Pieces(nodes));
        let entry = &mut self.entries[result.0];
        (entry.variable.spelling, entry.passing.address) = (Some(RESULT.into()), Some(format!("&{RESULT}")));
        self.splice_points.results.insert((span.start, span.end), entry.variable.ty);
        self.splice_points.places.calls.push(span);
    }

    /// The tree repeats a case that others fall through to, and one kernel could not stand for all copies.
    pub(super) fn close_repeated_calls(&mut self, body: &[Node]) {
        let (places, mut found) = (&mut self.splice_points.places, Vec::new());
        body.iter().for_each(|node| node.walk(&mut |part| found.extend(places.is_call(part).then_some(part.span))));
        places.calls.retain(|call| found.iter().filter(|span| *span == call).count() == 1);
    }
}
