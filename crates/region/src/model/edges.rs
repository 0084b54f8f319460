//! The assignments beside some loops that their kernel takes in, such as `u[0] = u[1]`.
//!
//! Left between the kernels of a loop that stays as written, they would fetch the arrays from the ranks in every pass.

use crate::analysis::liveness::written_in;
use crate::{Expr, ExprKind, Node, NodeKind};
use std::ops::Range;

/// `core`, widened within `nodes` as far as the last such assignment on each side.
pub fn widened(nodes: &[Node], core: Range<usize>) -> Range<usize> {
    let written = written_in(&nodes[core.clone()]);
    let varies = |part: &Expr| match &part.kind {
        ExprKind::Load(place) => !place.subscripts.is_empty() || written.contains(&place.variable),
        _ => false,
    };
    // Whether it has an element. An integer that the kernel changed could no longer be one of its parameters.
    let look = |node: &Node| {
        let NodeKind::Assign { target, value } = &node.kind else { return None };
        let mut subscripts = Vec::new();
        node.walk_places(&mut |place, _| subscripts.extend(&place.subscripts));
        let sets_integer = target.subscripts.is_empty() && value.ty.is_integer();
        (!sets_integer && !subscripts.iter().any(|subscript| subscript.any(&varies))).then_some(!subscripts.is_empty())
    };
    let reach = |found: Vec<bool>| found.iter().rposition(|has_element| *has_element).map_or(0, |last| last + 1);
    let before = reach(nodes[..core.start].iter().rev().map_while(look).collect());
    core.start - before..core.end + reach(nodes[core.end..].iter().map_while(look).collect())
}
