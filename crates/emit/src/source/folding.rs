//! Where a compiler may fold in a kernel what it computes in the source, or the other way round.
//!
//! It can move `0.45 * fmax(x, 0.3)` into the branches, and then rounds `0.45 * 0.3` to nearest in any mode. Whether it
//! does depends on inlining and on vectors.

use region::{Expr, ExprKind, Kernel, Node, NodeKind};

/// Arithmetic on zero is exact.
fn is_constant(expr: &Expr) -> bool {
    let is_not_zero = |part: &Expr| match &part.kind {
        ExprKind::Int(value) => *value != 0,
        ExprKind::Real(text) => text.parse() != Ok(0.0),
        _ => false,
    };
    let varies = |part: &Expr| matches!(part.kind, ExprKind::Load(_) | ExprKind::Counter(_));
    !expr.ty.is_integer() && expr.any(&is_not_zero) && !expr.any(&varies)
}

fn is_choice(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Select(_, a, b) => is_constant(a) || is_constant(b),
        ExprKind::Call(name, operands) => {
            ["fmax", "fmin"].iter().any(|extreme| name.contains(extreme)) && operands.iter().any(is_constant)
        }
        _ => false,
    }
}

/// Whether a floating value is a constant on some paths only.
pub(crate) fn chooses_constant(kernel: &Kernel) -> bool {
    let sets_constant = |node: &Node| matches!(&node.kind, NodeKind::Assign { value, .. } if is_constant(value));
    let chooses = |node: &Node| {
        node.expressions().iter().any(|expr| expr.any(&is_choice))
            || (matches!(node.kind, NodeKind::If { .. }) && node.any(&sets_constant))
    };
    kernel.statements.iter().flat_map(|statement| &statement.body).any(|node| node.any(&chooses))
}
