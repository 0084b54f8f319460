//! The statements of a region, as the user wrote them.

use crate::{Expr, Memory, Place, Remark, Span, VarId, Variable};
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

/// Outside [`NodeKind::Pieces`], a node is one whole statement of the source, and its span is all of its text.
/// So any run of neighbours can be replaced by a call. The exception is a node with an empty span, such as the `If` of
/// `if (++pass > 9)`, which lies in a [`NodeKind::Block`] after the nodes for its head.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub span: Span,
    pub kind: NodeKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeKind {
    /// Creates a [`Home::Local`](crate::Home::Local) variable. It lives to the end of the enclosing list of
    /// nodes; [`NodeKind::Pieces`] does not count as one.
    Declare(VarId),
    /// The value has the type of the variable. `a += b` is `a = a + b`.
    Assign {
        target: Place,
        value: Expr,
    },
    /// `counter = start; while (condition) { body; counter += step; }`. `start` has the type of the counter.
    /// `step` is a [`Type::INDEX`](crate::Type::INDEX), negative when counting down, and the sum is converted back.
    /// A local counter is declared by the loop itself if `declares` is set.
    For {
        counter: VarId,
        declares: bool,
        start: Expr,
        condition: Expr,
        step: Expr,
        body: Vec<Node>,
    },
    While {
        condition: Expr,
        body: Vec<Node>,
    },
    If {
        condition: Expr,
        then: Vec<Node>,
        otherwise: Vec<Node>,
    },
    /// Leaves the innermost loop.
    Break,
    /// Goes on to the next iteration of the innermost loop.
    Continue,
    Block(Vec<Node>),
    /// Nodes that only make sense together: an inlined call, `a = b = c`, `double x = 0, y = 1`, or the statements
    /// of one macro. No part of it can be replaced alone.
    Pieces(Vec<Node>),
    /// A statement that stays as written, for the reason given. It may do anything that the variables' flags
    /// allow. `inside` holds the lists of statements within it, such as the body of an unusual loop.
    Opaque {
        reason: Box<Remark>,
        inside: Vec<Vec<Node>>,
    },
}
