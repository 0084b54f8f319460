//! How much arithmetic a kernel does.

use super::affine::Scope;
use super::{Code, assignments};
use count::{Count, Polynomial};
use isl::Result;
use region::{BinaryOp, Expr, ExprKind, UnaryOp};

/// The operators and calls in `expr`. One that is written twice counts once. Subscripts, signs, conversions and
/// arithmetic on counters and sizes do not count.
pub(super) fn in_expression(expr: &Expr, scope: &Scope) -> Result<usize> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(next) = pending.pop() {
        if matches!(next.kind, ExprKind::Load(_)) || found.contains(&next) || scope.condition(next)?.is_some() {
            continue;
        }
        match next.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {}
            ExprKind::Binary(..) | ExprKind::Call(..) | ExprKind::Unary(UnaryOp::BitNot, _) => found.push(next),
            _ => {}
        }
        pending.extend(next.operands());
    }
    Ok(found.len())
}

/// Both sides of a test of data count, and the body of a loop that is not affine counts once.
pub(crate) fn operations(kernel: &Code) -> Result<Count> {
    let mut working = assignments::of(kernel)?.into_iter().filter(|assignment| assignment.operations > 0);
    working.try_fold(Count::default(), |total, assignment| {
        Ok(total + count::sum(&assignment.domain, &Polynomial::from(assignment.operations as i64))?)
    })
}
