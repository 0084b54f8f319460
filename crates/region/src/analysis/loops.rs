//! The form and the length of a loop, as far as its text tells.

use super::liveness::leaves_loop;
use super::polynomial::Polynomial;
use crate::integers::{constant, mirrored};
use crate::{BinaryOp, Expr, ExprKind, Node, NodeKind, VarId};

/// Loops of at most this many iterations each, and this many together, stay inside a statement.
const SHORT_LOOP: i128 = 8;

const SHORT_NEST: i128 = 32;

pub fn is_loop(node: &Node) -> bool {
    matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. })
}

/// Whether `node` is a `for` loop whose body always runs to its end.
pub fn runs_through(node: &Node) -> bool {
    matches!(&node.kind, NodeKind::For { body, .. } if !body.iter().any(leaves_loop))
}

/// Whether all loops in `node` are too short to be worth a dimension.
pub fn is_short(node: &Node) -> bool {
    iterations(node).is_some_and(|count| count <= SHORT_NEST)
}

pub fn is_long_loop(node: &Node) -> bool {
    is_loop(node) && !is_short(node)
}

/// The iterations of the largest nest in `node`, if all its loops are short.
fn iterations(node: &Node) -> Option<i128> {
    let outer = if is_loop(node) { trip_count(node).filter(|count| *count <= SHORT_LOOP)? } else { 1 };
    let inner = node.lists().into_iter().flatten().try_fold(1, |most, node| Some(iterations(node)?.max(most)))?;
    Some(outer.saturating_mul(inner))
}

/// The iterations of a loop, if they are a constant. It is good for choosing, and for nothing else.
pub fn trip_count(node: &Node) -> Option<i128> {
    let NodeKind::For { counter, start, step, .. } = &node.kind else { return None };
    let (op, bound) = bound_of(node.expressions()[1], *counter)?;
    let distance = Polynomial::of(bound, 32)?.plus(-1, &Polynomial::of(start, 32)?).as_constant()?;
    let step = constant(step)?;
    let reach = distance * step.signum() + i128::from(matches!(op, BinaryOp::Le | BinaryOp::Ge));
    (reach + step.abs() - 1).checked_div(step.abs()).filter(|_| reach >= 0)
}

/// `condition` as `counter op bound`.
pub fn bound_of(condition: &Expr, counter: VarId) -> Option<(BinaryOp, &Expr)> {
    fn is_counter(expr: &Expr, counter: VarId) -> bool {
        match &expr.kind {
            ExprKind::Convert(operand) => is_counter(operand, counter),
            kind => matches!(kind, ExprKind::Load(place) if place.variable == counter),
        }
    }
    match &condition.kind {
        ExprKind::Binary(op, a, b) if is_counter(a, counter) => Some((*op, b)),
        ExprKind::Binary(op, a, b) if is_counter(b, counter) => Some((mirrored(*op), a)),
        _ => None,
    }
}
