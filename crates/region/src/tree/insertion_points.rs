//! Where a front end can add calls, besides in the place of whole statements.

use super::expr::VarId;
use super::node::{Node, NodeKind};
use super::remark::Span;
use std::collections::BTreeSet;
use std::ops::Range;

/// What only the front end knows about a region.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct InsertionPoints {
    /// The calls within expressions that a kernel can take the place of. Each is one [`NodeKind::Pieces`].
    pub calls: Vec<Span>,
    /// The statements that an inserted call can go before, and the loops that one can go after. No declaration is among
    /// them, so the life of an array lies within one statement that is.
    pub before: Vec<Span>,
    pub after: Vec<Span>,
    /// The scalars whose addresses any call in the region can take.
    pub addressable: BTreeSet<VarId>,
    /// The opaque statements that only print, each with the scalars that it uses.
    pub outputs: Vec<(Node, Vec<VarId>)>,
    /// If set, each statement of a kernel must lie within one of these ranges of the source's bytes.
    pub allowed: Option<Vec<Range<usize>>>,
}

impl InsertionPoints {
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
