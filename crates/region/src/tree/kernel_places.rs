//! Where in a region a kernel may stand.

use super::node::{Node, NodeKind};
use super::remark::Span;
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct KernelPlaces {
    /// The calls within expressions that a kernel can take the place of. Each is one [`NodeKind::Pieces`].
    pub calls: Vec<Span>,
    /// If set, each statement of a kernel must lie within one of these ranges of the source's bytes.
    pub allowed: Option<Vec<Range<usize>>>,
}

impl KernelPlaces {
    pub fn allows(&self, span: Span) -> bool {
        let holds = |range: &Range<usize>| range.start <= span.start && span.end <= range.end;
        self.allowed.as_ref().is_none_or(|ranges| ranges.iter().any(holds))
    }

    /// Whether `node` is one of `calls`.
    pub fn is_call(&self, node: &Node) -> bool {
        // A loop's test may have the very same text, and then holds the call and a `break`.
        let NodeKind::Pieces(parts) = &node.kind else { return false };
        let is_whole = |part: &Node| part.span == node.span && matches!(part.kind, NodeKind::Pieces(_));
        self.calls.contains(&node.span) && !parts.iter().any(is_whole)
    }
}
