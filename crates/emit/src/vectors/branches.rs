//! Branches in explicit vectors, and what may be evaluated in lanes that do not take them.

use super::explicit::{Side, Vectors};
use crate::c::{self, Block, call, prefix};
use region::integers::constant;
use region::{BinaryOp, Expr, ExprKind, Node, NodeKind, Place, UnaryOp};

/// A side with so few parts costs less than a wrong prediction of whether any lane takes it.
const MOST_IN_CHEAP_SIDE: usize = 24;

impl Side<'_> {
    fn is_empty(self) -> bool {
        matches!(self, Side::Nodes([]))
    }

    fn any_place(self, test: &dyn Fn(&Place) -> bool) -> bool {
        let mut found = false;
        match self {
            Side::Nodes(nodes) => nodes.iter().for_each(|node| node.walk_places(&mut |place, _| found |= test(place))),
            Side::Value(_, value) => value.walk_places(&mut |place| found |= test(place)),
        }
        found
    }
}

impl Vectors<'_> {
    /// Where lanes seldom part, or a mask is dear, each side also gets a copy for all lanes.
    pub fn branch(&mut self, out: &mut Block, condition: &Expr, sides: [Side; 2]) {
        if !self.varies(condition) {
            let [then, otherwise] = sides.map(|side| self.side(side, self.mask.clone()));
            return out.either(self.scalar.expr(condition), then, otherwise);
        }
        let holds = self.truth(out, condition);
        self.learn(condition);
        let outer = self.mask.clone();
        let within = |lanes: c::Expr| outer.iter().fold(lanes, |lanes, mask| lanes & mask);
        let taken = self.named(out, "v_mask", within(holds));
        let skipped = self.named(out, "v_mask", within(prefix("~", &taken)));
        let sides = Vec::from_iter(sides.into_iter().zip([taken, skipped]).filter(|(side, _)| !side.is_empty()));
        let is_dear = sides.iter().any(|(side, _)| side.any_place(&|place| self.is_strided(place)));
        let has_copies = self.mask.is_none() && (is_dear || !condition.any(&|part| self.is_data(part)));
        let copied = sides.iter().filter(|_| has_copies);
        let copies = Vec::from_iter(copied.map(|(side, mask)| (call!("STAYPUT_ALL", mask), self.side(*side, None))));
        let (cost, was) = ((self.needs.in_vectors, self.needs.one_by_one), (self.is_fenced, self.may_be_idle));
        self.is_fenced |= self.is_fence(condition);
        let mut masked = Block::new();
        for (side, mask) in sides {
            self.may_be_idle = self.is_cheap(side);
            masked.guarded((!self.may_be_idle).then(|| call!("STAYPUT_ANY", &mask)), self.side(side, Some(mask)));
        }
        out.append(
            copies
                .into_iter()
                .rev()
                .fold(masked, |otherwise, (test, then)| c::Stmt::If { test, then, otherwise }.into()),
        );
        (self.is_fenced, self.may_be_idle) = was;
        if has_copies {
            (self.needs.in_vectors, self.needs.one_by_one) = cost;
        }
        self.count(2, 3);
    }

    fn side(&mut self, side: Side, mask: Option<c::Expr>) -> Block {
        let (outer, known, mut out) = (std::mem::replace(&mut self.mask, mask), self.loaded.len(), Block::new());
        match side {
            Side::Nodes(nodes) => self.list(&mut out, nodes),
            Side::Value(target, value) => {
                let vector = self.value(&mut out, value);
                self.set(&mut out, target, value.ty, vector);
            }
        }
        self.mask = outer;
        self.loaded.truncate(known);
        out
    }

    /// Whether it is a little arithmetic on values at hand, which a mask without lanes makes harmless.
    fn is_cheap(&self, side: Side) -> bool {
        let (mut parts, mut is_plain) = (Vec::new(), true);
        match side {
            Side::Value(_, value) => value.walk(&mut |part| parts.push(part)),
            Side::Nodes(nodes) => {
                let hinders = |node: &Node| match &node.kind {
                    NodeKind::Assign { target, .. } => {
                        !self.frame.is_local(target.variable) || !target.subscripts.is_empty()
                    }
                    NodeKind::If { condition, .. } => !self.varies(condition),
                    _ => true,
                };
                is_plain = !nodes.iter().any(|node| node.any(&hinders));
                nodes.iter().for_each(|node| node.walk_expressions(&mut |part| parts.push(part)));
            }
        }
        let is_harmless = |part: &&Expr| match &part.kind {
            // The compiler would no longer fold it, and would round it in the program's mode.
            _ if !part.any(&|inner| matches!(inner.kind, ExprKind::Load(_))) => self.is_quiet(part, None),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, test, _) | ExprKind::Select(test, ..)
                if !self.varies(test) =>
            {
                self.is_quiet(part, None)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr, ..) => {
                !part.ty.is_integer()
            }
            ExprKind::Load(_) => self.is_quiet(part, None),
            ExprKind::Call(name, _) => matches!(name.as_str(), "fabs" | "fabsf" | "fabsl"),
            _ => true,
        };
        is_plain && parts.len() <= MOST_IN_CHEAP_SIDE && parts.iter().all(is_harmless)
    }

    /// Whether it loads an element that evaluating `condition` has not.
    pub fn loads_anew(&self, expr: &Expr, condition: &Expr) -> bool {
        expr.any(&|part| {
            matches!(&part.kind, ExprKind::Load(place) if self.scalar.stored.contains(&place.variable))
                && self.varies(condition)
                && !self.loaded.contains(part)
                && !evaluates(condition, part)
        })
    }

    /// Whether a condition could be what keeps a subscript within its array, as the model sees it.
    fn is_fence(&self, condition: &Expr) -> bool {
        match &condition.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
            | ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Convert(_) => condition.operands().into_iter().any(|part| self.is_fence(part)),
            _ => !condition.any(&|part| self.is_data(part)),
        }
    }

    fn is_data(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Load(place) if place.variable != self.counter && self.varies(expr))
    }

    /// Whether all lanes may load the element, under the mask and a further `condition`.
    pub fn exists(&self, place: &Place, condition: Option<&Expr>) -> bool {
        self.frame.whole.contains(&place.variable)
            && !self.is_fenced
            && !condition.is_some_and(|further| self.is_fence(further))
            && self.step(place).is_some()
    }

    /// Whether evaluating it where the source would not can be told by nothing. `after` has just been evaluated.
    pub fn is_quiet(&self, expr: &Expr, after: Option<&Expr>) -> bool {
        let parts = || expr.operands().into_iter().all(|operand| self.is_quiet(operand, after));
        match &expr.kind {
            _ if self.loaded.contains(expr) || after.is_some_and(|known| evaluates(known, expr)) => true,
            ExprKind::Load(place) => {
                let is_element = |subscript: &Expr| constant(subscript).is_none();
                let is_stored = self.scalar.stored.contains(&place.variable);
                (!is_stored && !place.subscripts.iter().any(is_element)) || self.exists(place, after)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr, ..) => false,
            ExprKind::Call(name, _) => matches!(name.as_str(), "fabs" | "fabsf") && parts(),
            ExprKind::Convert(a) if constant(a).is_some_and(|number| number.abs() < 1 << 24) => true,
            ExprKind::Binary(_, a, _) | ExprKind::Convert(a) => a.ty.is_integer() && expr.ty.is_integer() && parts(),
            ExprKind::Unary(UnaryOp::Not, a) | ExprKind::Select(a, ..) => a.ty.is_integer() && parts(),
            _ => parts(),
        }
    }
}

/// Whether evaluating `whole` always evaluates `part`.
fn evaluates(whole: &Expr, part: &Expr) -> bool {
    whole == part || whole.unconditional_operands().into_iter().any(|operand| evaluates(operand, part))
}
