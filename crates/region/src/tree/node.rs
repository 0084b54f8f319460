//! The statements of a region, as the user wrote them.

use super::expr::{Expr, Place, VarId};
use super::remark::{Remark, Span};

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
