//! Unroll and jam: several independent iterations go through their inner loops together.
//!
//! Before: `s = 0; for k { s += w[o][k] * a[k] } b[o] = s`.
//! After:  `for r { s[r] = 0 }  for k { for r { s[r] += w[o + r][k] * a[k] } }  for r { b[o + r] = s[r] }`.
//!
//! The C compiler unrolls the loops over `r`, keeps `s` in registers, and loads `a[k]` once.

use super::body::{Frame, Variables, dependents, mentions};
use region::integers::{apply, index};
use region::{BinaryOp, Dimension, Expr, ExprKind, Home, Node, NodeKind, Stride, Type, VarId, Variable};
use std::collections::BTreeMap;

/// `count` iterations of the loop over `counter`, each `step` further on.
pub(super) fn jammed(frame: &mut Frame, nodes: &[Node], counter: VarId, count: usize, step: Expr) -> Vec<Node> {
    let mut nodes = nodes.to_vec();
    if count == 1 {
        return nodes;
    }
    let copy = frame.add(Variable::hidden("copy".into(), Type::INDEX, Home::Local));
    let mut differing = dependents(frame, &nodes, counter);
    let (which, mut counters) = (frame.read(copy), Variables::from([counter]));
    for node in &nodes {
        node.walk(&mut |node| counters.extend(node.counter()));
    }
    let arrays: BTreeMap<VarId, VarId> =
        (&differing - &counters).into_iter().map(|local| (local, with_copies(frame, local, count))).collect();
    for node in &mut nodes {
        node.rewrite_expressions(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(place) if place.variable == counter) {
                *expr = apply(BinaryOp::Add, expr.clone(), apply(BinaryOp::Mul, which.clone(), step.clone()));
            }
        });
        node.rewrite_places(&mut |place, _| {
            if let Some(array) = arrays.get(&place.variable) {
                place.variable = *array;
                place.subscripts.insert(0, which.clone());
            }
        });
    }
    differing.insert(copy);
    distributed(frame, nodes, &differing, &|body| frame.counted(copy, index(0), index(count as i128 - 1), body))
}

fn with_copies(frame: &mut Frame, local: VarId, count: usize) -> VarId {
    let mut array = frame.variable(local).clone();
    let length = match array.dimensions.first() {
        Some(Dimension { extent: Some(extent), stride: Stride::Elements(stride) }) => {
            apply(BinaryOp::Mul, extent.clone().convert(Type::INDEX), stride.clone())
        }
        _ => index(1),
    };
    array.dimensions.insert(0, Dimension { extent: Some(index(count as i128)), stride: Stride::Elements(length) });
    frame.add(array)
}

/// Puts a loop over the copies around each run of nodes that differ between them.
fn distributed(
    frame: &Frame,
    nodes: Vec<Node>,
    differing: &Variables,
    repeat: &dyn Fn(Vec<Node>) -> Node,
) -> Vec<Node> {
    let differs = |node: &Node| {
        let stores = matches!(&node.kind, NodeKind::Assign { target, .. } if !frame.is_local(target.variable));
        stores || node.expressions().iter().any(|expr| mentions(expr, differing))
    };
    let mut done = Vec::new();
    for run in nodes.chunk_by(|a, b| differs(a) && differs(b)) {
        let mut node = run[0].clone();
        if differs(&node) {
            node = repeat(run.to_vec());
        } else {
            node.lists_mut()
                .into_iter()
                .for_each(|list| *list = distributed(frame, std::mem::take(list), differing, repeat));
        }
        done.push(node);
    }
    done
}
