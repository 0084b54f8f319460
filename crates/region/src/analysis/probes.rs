//! Code that looks at a subscript just before it is used, and under the same conditions.

use crate::{BinaryOp, Expr, ExprKind, Node, NodeKind, Place, Span};

pub fn when(condition: Expr, then: Vec<Node>, otherwise: Vec<Node>, span: Span) -> Node {
    Node { span, kind: NodeKind::If { condition, then, otherwise } }
}

/// The nodes that `probe` gives for each place that `expr` reads. A place comes after those in its subscripts.
pub fn probes(expr: &Expr, span: Span, probe: &dyn Fn(&Place) -> Vec<Node>) -> Vec<Node> {
    let within = |part: &Expr| probes(part, span, probe);
    let (condition, then, otherwise) = match &expr.kind {
        ExprKind::Select(condition, a, b) => (condition, within(a), within(b)),
        ExprKind::Binary(BinaryOp::And, a, b) => (a, within(b), Vec::new()),
        ExprKind::Binary(BinaryOp::Or, a, b) => (a, Vec::new(), within(b)),
        kind => {
            let outermost = if let ExprKind::Load(place) = kind { probe(place) } else { Vec::new() };
            return expr.operands().into_iter().flat_map(within).chain(outermost).collect();
        }
    };
    let guarded =
        (!then.is_empty() || !otherwise.is_empty()).then(|| when((**condition).clone(), then, otherwise, span));
    within(condition).into_iter().chain(guarded).collect()
}
