//! Pointers that a region changes, and the memory that it allocates.

use super::expr::{Expr, ExprKind, VarId};
use super::node::{Node, NodeKind};
use super::remark::Span;

/// What a tree alone does not say about where its arrays lie. The default is that they never move.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub pointers: Vec<Pointer>,
    /// Local arrays whose later subscripts may run past their extents, from one row into the next.
    pub walked: Vec<VarId>,
    /// Variables that stand for another object whenever the second of the pair changes, as `planes[c].width` does.
    pub chosen: Vec<(VarId, VarId)>,
    pub layouts: Vec<Layout>,
}

/// How the user wants an array distributed among ranks. Each call finds the figures by the array's address.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub variable: VarId,
    /// One for each dimension. `None` if the array takes whatever layout its caller gave it.
    pub formats: Option<Vec<Format>>,
    /// Of the directive.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Whole,
    Block,
    /// With the size of its blocks, if the directive has a number.
    Cyclic(Option<i64>),
}

/// A pointer that the tree assigns, or whose value it gives to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Pointer {
    /// An unsigned 64-bit scalar. The tree only copies it, chooses it by a condition, compares it with zero, sets it
    /// to zero, and uses it in a [`Heap`] operation.
    pub address: VarId,
    /// Pointers take values only from those of the same family.
    pub family: usize,
    /// The variables that lie wherever it points at the time. After `p = q`, each target of `p` is the target of `q`
    /// with the same index.
    pub targets: Vec<VarId>,
}

/// An operation on allocated memory. In a tree it is an [`ExprKind::Call`], and no kernel holds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heap {
    /// `p = malloc(bytes)`, the only assignment to `p`. Its targets are [`Home::Local`](crate::Home::Local), and
    /// no place names them.
    Allocate,
    /// `p = memset(p, bytes)`: fills the target with zeros.
    Clear,
    /// `p = free(p)`.
    Free,
    /// `sizeof(bounds...)`: a number of bytes that is not known.
    Size,
}

impl Heap {
    pub fn name(self) -> &'static str {
        ["malloc", "memset", "free", "sizeof"][self as usize]
    }

    /// The outermost operation of `expr`, if it is one of these.
    pub fn of(expr: &Expr) -> Option<Heap> {
        let ExprKind::Call(name, _) = &expr.kind else { return None };
        [Heap::Allocate, Heap::Clear, Heap::Free, Heap::Size].into_iter().find(|each| each.name() == name)
    }

    /// Whether `node` itself allocates, clears or frees.
    pub fn is_step(node: &Node) -> bool {
        matches!(&node.kind, NodeKind::Assign { value, .. } if Heap::of(value).is_some_and(|op| op != Heap::Size))
    }
}

impl Memory {
    /// The pointer with this `address`.
    pub fn pointer(&self, address: VarId) -> Option<&Pointer> {
        self.pointers.iter().find(|pointer| pointer.address == address)
    }

    /// The pointer that `variable` is a target of, and its index among them.
    pub fn owner(&self, variable: VarId) -> Option<(&Pointer, usize)> {
        self.pointers.iter().find_map(|pointer| Some((pointer, pointer.targets.iter().position(|v| *v == variable)?)))
    }
}
