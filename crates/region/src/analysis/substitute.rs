//! Puts values, or other variables, in the place of scalars.

use crate::{Expr, ExprKind, Node, NodeKind, VarId};
use std::collections::BTreeMap;

/// The values of scalars, in invariants and the counters of the loops around.
pub type Known = BTreeMap<VarId, Expr>;

pub fn substitute(expr: &mut Expr, known: &Known) {
    expr.rewrite(&mut |part| {
        if let ExprKind::Load(place) = &part.kind
            && let Some(value) = known.get(&place.variable)
        {
            *part = value.clone();
        }
    });
}

pub fn rename(node: &mut Node, old: VarId, new: VarId) {
    node.rewrite_places(&mut |place, _| {
        if place.variable == old {
            place.variable = new;
        }
    });
    node.walk_mut(&mut |node| match &mut node.kind {
        NodeKind::For { counter, .. } if *counter == old => *counter = new,
        _ => {}
    });
}
