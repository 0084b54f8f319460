//! Whether the loops of an array assignment might read an element that an earlier iteration has changed.
//!
//! It errs towards yes, which costs a temporary. Two variables that share memory are left to the test at run time.

use super::build::{constant, reads};
use super::declared_in;
use super::linear::{Linear, distance};
use region::{BinaryOp, Expr, ExprKind, Node, NodeKind, Place, VarId};
use std::collections::BTreeSet;

/// A loop around an assignment: its counter, and the first and last values of that if it counts upwards.
#[derive(Clone)]
struct Counter<'n>(VarId, Option<(&'n Expr, &'n Expr)>);

/// The target of the first assignment in `nodes` that is no local of theirs, if running them in order is not safe.
pub fn hazard(nodes: &[Node]) -> Option<Place> {
    let (locals, mut writes, mut places) = (declared_in(nodes), Vec::new(), Vec::new());
    collect(nodes, &mut Vec::new(), &mut writes);
    nodes.iter().for_each(|node| node.walk_places(&mut |place, _| places.push(place)));
    let is_unsafe = |(write, counters): &(&Place, Vec<Counter>)| {
        let test = Test { locals: &locals, counters };
        let mut others =
            places.iter().filter(|other| other.variable == write.variable && !std::ptr::eq(**other, *write));
        !locals.contains(&write.variable) && others.any(|other| !test.is_harmless(write, other))
    };
    writes.into_iter().find(is_unsafe).map(|(write, _)| write.clone())
}

fn collect<'n>(nodes: &'n [Node], around: &mut Vec<Counter<'n>>, writes: &mut Vec<(&'n Place, Vec<Counter<'n>>)>) {
    for node in nodes {
        let depth = around.len();
        match &node.kind {
            NodeKind::Assign { target, .. } => writes.push((target, around.clone())),
            NodeKind::For { counter, start, condition, .. } => around.push(match &condition.kind {
                ExprKind::Binary(BinaryOp::Le, _, last) => Counter(*counter, Some((start, last))),
                _ => Counter(*counter, None),
            }),
            _ => {}
        }
        node.lists().into_iter().for_each(|list| collect(list, around, writes));
        around.truncate(depth);
    }
}

struct Test<'t> {
    locals: &'t BTreeSet<VarId>,
    counters: &'t [Counter<'t>],
}

impl Test<'_> {
    /// Whether `other` can be the element of `write` only within the same iteration.
    fn is_harmless(&self, write: &Place, other: &Place) -> bool {
        let pairs = || write.subscripts.iter().zip(&other.subscripts);
        let is_pinned =
            |counter: &Counter| pairs().any(|(a, b)| distance(a, b) == Some(0) && self.follows(a, counter.0));
        self.counters.iter().all(is_pinned) || pairs().any(|(a, b)| self.never_meet(a, b))
    }

    fn varies(&self, expr: &Expr) -> bool {
        reads(expr, &|variable| self.locals.contains(&variable))
    }

    /// Whether `subscript` varies with `counter` alone, and differs for all of its values.
    fn follows(&self, subscript: &Expr, counter: VarId) -> bool {
        match &subscript.kind {
            ExprKind::Load(place) => place.variable == counter,
            ExprKind::Convert(inner) => self.follows(inner, counter),
            ExprKind::Unary(region::UnaryOp::Neg, inner) => self.follows(inner, counter),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul, a, b) => {
                let is_steady = |other: &Expr| !self.varies(other) && constant(other) != Some(0);
                (self.follows(a, counter) && is_steady(b)) || (self.follows(b, counter) && is_steady(a))
            }
            _ => false,
        }
    }

    fn never_meet(&self, written: &Expr, other: &Expr) -> bool {
        let mut varying = Linear::of(written);
        varying.terms.retain(|(_, term)| self.varies(term));
        if let Some(gap) = distance(written, other) {
            return match varying.terms[..] {
                [] => gap != 0,
                [(factor, _)] => gap % factor != 0,
                _ => false,
            };
        }
        let ([(1, term)], false) = (&varying.terms[..], self.varies(other)) else { return false };
        let Some(Counter(_, Some((first, last)))) =
            self.counters.iter().find(|each| Some(each.0) == super::build::scalar(term))
        else {
            return false;
        };
        let gap_at = |value: &Expr| Linear::of(written).plus(-1, term).plus(1, value).plus(-1, other).as_constant();
        gap_at(first).is_some_and(|gap| gap > 0) || gap_at(last).is_some_and(|gap| gap < 0)
    }
}
