//! Floating sums that keep their order: the terms that a statement adds, apart from the additions.

use super::types::Statement;
use crate::analysis::accumulate::mentions;
use crate::analysis::loops::is_loop;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Precision, Span, Type, Variable};

/// One operand that a statement adds to a total.
pub struct Term {
    /// Of the total's type, or a `double` for a total that is a `float`.
    pub value: Expr,
    pub is_subtracted: bool,
    /// Whether some instances do not get there.
    pub is_conditional: bool,
    pub span: Span,
}

impl Statement {
    /// The `float`s and `double`s that it only adds to, and that stay the same element along its innermost loop.
    pub fn sums(&self, variables: &[Variable]) -> Vec<Place> {
        let Some(innermost) = self.loops.len().checked_sub(1) else { return Vec::new() };
        let moves = |part: &Expr| match &part.kind {
            ExprKind::Counter(dimension) => *dimension == innermost,
            ExprKind::Load(place) => variables[place.variable.0].home != Home::Program || self.touches(place),
            _ => false,
        };
        let mut sums: Vec<Place> = Vec::new();
        for node in &self.body {
            node.walk_places(&mut |place, write| {
                let is_real =
                    matches!(variables[place.variable.0].ty, Type::Real(Precision::Single | Precision::Double));
                let is_fixed = self.touches(place) && !place.subscripts.iter().any(|subscript| subscript.any(&moves));
                if write && is_real && is_fixed && !sums.contains(place) {
                    sums.push(place.clone());
                }
            });
        }
        sums.retain(|total| self.terms(total).is_some());
        sums
    }

    fn touches(&self, place: &Place) -> bool {
        self.accesses.iter().any(|access| access.variable == place.variable)
    }

    /// What it adds to `total`, in order, if it has no other use for that variable. No term is in a loop of the body.
    pub fn terms(&self, total: &Place) -> Option<Vec<Term>> {
        let mut terms = Vec::new();
        self.with_terms(total, &mut |term| {
            terms.push(term);
            Vec::new()
        })?;
        (!terms.is_empty()).then_some(terms)
    }

    /// The body with `store(term)` in place of each addition to `total`.
    pub fn with_terms(&self, total: &Place, store: &mut dyn FnMut(Term) -> Vec<Node>) -> Option<Vec<Node>> {
        let body = Splitter { total, store }.list(&self.body, false)?;
        let mut is_used = false;
        body.iter().for_each(|node| node.walk_variables(&mut |variable, _| is_used |= variable == total.variable));
        (!is_used).then_some(body)
    }
}

struct Splitter<'a> {
    total: &'a Place,
    store: &'a mut dyn FnMut(Term) -> Vec<Node>,
}

impl Splitter<'_> {
    fn list(&mut self, nodes: &[Node], is_conditional: bool) -> Option<Vec<Node>> {
        let mut done = Vec::new();
        for node in nodes {
            match &node.kind {
                NodeKind::Assign { target, value } if target == self.total => {
                    done.extend(self.value(value, is_conditional, node.span)?);
                }
                NodeKind::Break | NodeKind::Continue => return None,
                _ if is_loop(node) => done.push(node.clone()),
                kind => {
                    let mut copy = node.clone();
                    for list in copy.lists_mut() {
                        *list = self.list(list, is_conditional || matches!(kind, NodeKind::If { .. }))?;
                    }
                    done.push(copy);
                }
            }
        }
        Some(done)
    }

    /// What stands for the assignment of `value` to the total.
    fn value(&mut self, value: &Expr, is_conditional: bool, span: Span) -> Option<Vec<Node>> {
        match &value.kind {
            ExprKind::Load(place) => (place == self.total).then(Vec::new),
            ExprKind::Select(test, a, b) => {
                let (then, otherwise) = (self.value(a, true, span)?, self.value(b, true, span)?);
                Some(vec![Node { span, kind: NodeKind::If { condition: (**test).clone(), then, otherwise } }])
            }
            ExprKind::Convert(wide)
                if (value.ty, wide.ty) == (Type::Real(Precision::Single), Type::Real(Precision::Double)) =>
            {
                let (running, term) = self.addition(wide, is_conditional, span)?;
                let ExprKind::Convert(narrow) = &running.kind else { return None };
                matches!(&narrow.kind, ExprKind::Load(place) if place == self.total).then(|| (self.store)(term))
            }
            _ => {
                let (running, term) = self.addition(value, is_conditional, span)?;
                let mut nodes = self.value(running, is_conditional, span)?;
                nodes.extend((self.store)(term));
                Some(nodes)
            }
        }
    }

    /// The operand that holds the total, and the other one.
    fn addition<'e>(&self, sum: &'e Expr, is_conditional: bool, span: Span) -> Option<(&'e Expr, Term)> {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) = &sum.kind else { return None };
        let (is_subtracted, is_free) = (*op == BinaryOp::Sub, |part: &Expr| !mentions(part, &[self.total.variable]));
        let (running, value) = if is_free(b) || is_subtracted { (a, b) } else { (b, a) };
        is_free(value).then(|| (&**running, Term { value: (**value).clone(), is_subtracted, is_conditional, span }))
    }
}
