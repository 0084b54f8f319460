//! The code between a pair of markers.

use super::expr::VarId;
use super::memory::Memory;
use super::node::{Node, NodeKind};
use super::remark::Span;
use super::variable::Variable;
use std::collections::BTreeSet;

/// The code between a pair of markers.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub function: String,
    /// From the opening marker to the closing one.
    pub span: Span,
    pub variables: Vec<Variable>,
    pub body: Vec<Node>,
    pub memory: Memory,
}

impl Region {
    /// The variables that the statements in `span` are certain to use before any loop's body or any branch.
    pub fn used_at_once(&self, span: Span) -> BTreeSet<VarId> {
        let mut used = BTreeSet::new();
        self.follow_start(&self.body, Some(span), &mut used);
        used
    }

    /// Goes through the nodes that lie `within` a span, or all, and says whether what follows them is certain too.
    fn follow_start(&self, nodes: &[Node], within: Option<Span>, used: &mut BTreeSet<VarId>) -> bool {
        nodes.iter().all(|node| {
            if within.is_some_and(|span| node.span.start < span.start || span.end < node.span.end) {
                return node.lists().into_iter().all(|list| self.follow_start(list, within, used));
            }
            // A loop's step comes after its body.
            let count = if matches!(node.kind, NodeKind::For { .. }) { 2 } else { usize::MAX };
            for expr in node.expressions().into_iter().take(count) {
                expr.walk_unconditional_places(&mut |place| _ = used.insert(place.variable));
            }
            match &node.kind {
                NodeKind::Assign { target, .. } => {
                    used.insert(target.variable);
                    self.memory.pointer(target.variable).is_none()
                }
                NodeKind::Block(nodes) | NodeKind::Pieces(nodes) => self.follow_start(nodes, None, used),
                kind => matches!(kind, NodeKind::Declare(_)),
            }
        })
    }
}
