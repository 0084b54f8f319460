//! A search that keeps only the position of its best element gets that element's value as well.
//!
//! Before: `for i { if (a[i] > a[best]) best = i; }`.
//! After:  `key = a[best]; for i { if (a[i] > key) { key = a[i]; best = i; } }`, which is a reduction.

use crate::analysis::liveness::{Variables, written_in};
use crate::analysis::loops::runs_through;
use crate::analysis::probes::when;
use crate::analysis::substitute::{Known, substitute};
use crate::integers::{is_comparison, load, scalar};
use crate::model::context::state::State;
use crate::{Expr, ExprKind, Home, Node, NodeKind, VarId};

/// Rewrites the searches in `nodes`, and gives their positions.
pub fn keep_keys(state: &mut State, nodes: &mut Vec<Node>) -> Variables {
    let mut positions = Variables::new();
    for k in (0..nodes.len()).rev() {
        nodes[k].lists_mut().into_iter().for_each(|list| positions.extend(keep_keys(state, list)));
        let statements = if runs_through(&nodes[k]) { nodes[k].lists()[0].len() } else { 0 };
        let mut before = Vec::new();
        for place in 0..statements {
            if let Some((position, first)) = keep_key(state, &mut nodes[k], place) {
                positions.insert(position);
                before.extend(first);
            }
        }
        nodes.splice(k..k, before);
    }
    positions
}

/// If statement `place` of the loop is such a search: its position, and what must run before the loop.
fn keep_key(state: &mut State, node: &mut Node, place: usize) -> Option<(VarId, [Node; 2])> {
    let NodeKind::For { counter, start, condition: goes_on, body, .. } = &mut node.kind else { return None };
    let NodeKind::If { condition, then, otherwise } = &body[place].kind else { return None };
    let ([Node { kind: NodeKind::Assign { target, value }, .. }], []) = (&then[..], &otherwise[..]) else {
        return None;
    };
    let ExprKind::Binary(op, a, b) = &condition.kind else { return None };
    let (position, span) = (target.variable, body[place].span);
    let moved = |side: &Expr| {
        let mut side = side.clone();
        substitute(&mut side, &Known::from([(position, value.clone())]));
        side
    };
    let reads = |side: &Expr, test: &dyn Fn(VarId) -> bool| {
        side.any(&|part| matches!(&part.kind, ExprKind::Load(read) if test(read.variable)))
    };
    let side = [(a, b), (b, a)].iter().position(|(old, new)| moved(old) == ***new && old != new)?;
    let (old, new) = if side == 0 { ((**a).clone(), (**b).clone()) } else { ((**b).clone(), (**a).clone()) };
    let mut changing = &written_in(&body[..place]) | &written_in(&body[place + 1..]);
    changing.insert(*counter);
    let is_subscript = old.any(&|part| {
        matches!(&part.kind, ExprKind::Load(read) if read.subscripts.iter().any(|at| reads(at, &|v| v == position)))
    });
    let is_steady = !reads(&old, &|read| changing.contains(&read) || state.memory.owner(read).is_some());
    let is_scalar = target.subscripts.is_empty() && state.memory.pointer(position).is_none();
    if !(is_comparison(*op) && is_scalar && is_subscript && is_steady) || reads(&new, &|read| read == position) {
        return None;
    }

    let key = state.add_scalar(format!("{}_key", state.name(position)), old.ty, Home::Local);
    let set = |value: Expr| Node { span, kind: NodeKind::Assign { target: scalar(key, span), value } };
    let NodeKind::If { condition, then, .. } = &mut body[place].kind else { return None };
    *condition.operands_mut()[side] = load(scalar(key, span), old.ty);
    then.insert(0, set(new));
    // A loop without iterations reads nothing.
    let mut begins = goes_on.clone();
    substitute(&mut begins, &Known::from([(*counter, start.clone())]));
    Some((position, [Node { span, kind: NodeKind::Declare(key) }, when(begins, vec![set(old)], Vec::new(), span)]))
}
