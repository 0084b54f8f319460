//! Program slicing: code cut down to what decides some variables.

use super::liveness::{Variables, leaves_loop, used_in, written_in};
use super::loops::is_loop;
use super::probes::probes;
use crate::{Node, NodeKind, Place};

/// `nodes` with a probe before each place, without declarations, and with only the assignments that `is_kept`.
pub fn probed(
    nodes: &[Node],
    probe: &dyn Fn(&Place) -> Vec<Node>,
    is_kept: &dyn Fn(&Place) -> bool,
) -> Option<Vec<Node>> {
    let mut slice = Vec::new();
    for node in nodes {
        for (k, expr) in node.expressions().into_iter().enumerate() {
            let probes = probes(expr, node.span, probe);
            // The head of a loop is probed once, so it must touch the same elements each time.
            let repeats = is_loop(node) && (k > 0 || matches!(node.kind, NodeKind::While { .. }));
            let changes = || !used_in(&probes).is_disjoint(&written_in(std::slice::from_ref(node)));
            if repeats && !probes.is_empty() && (k > 1 || changes()) {
                return None;
            }
            slice.extend(probes);
        }
        let mut copy = node.clone();
        match &mut copy.kind {
            NodeKind::Assign { target, .. } if !is_kept(target) => {
                slice.extend(probe(target));
                continue;
            }
            NodeKind::Declare(_) => continue,
            NodeKind::For { declares, .. } => *declares = false,
            _ => {}
        }
        for list in copy.lists_mut() {
            *list = probed(list, probe, is_kept)?;
        }
        slice.push(copy);
    }
    Some(slice)
}

/// The part of `nodes` that decides the values of the `needed` variables.
pub fn deciding(nodes: &[Node], mut needed: Variables) -> Vec<Node> {
    loop {
        let known = needed.len();
        let slice = relevant(nodes, &mut needed);
        if needed.len() == known {
            return slice;
        }
    }
}

/// One round of [`deciding`]: `needed` gains all that the part uses.
fn relevant(nodes: &[Node], needed: &mut Variables) -> Vec<Node> {
    let mut kept = Vec::new();
    for node in nodes {
        if leaves_loop(node) || !written_in(std::slice::from_ref(node)).is_disjoint(needed) {
            let mut copy = node.clone();
            copy.lists_mut().into_iter().for_each(|list| *list = relevant(list, needed));
            needed.extend(used_in(std::slice::from_ref(&copy)));
            kept.push(copy);
        }
    }
    kept
}
