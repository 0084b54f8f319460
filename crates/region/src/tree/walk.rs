//! Visits to the parts of a tree.

use super::expr::{BinaryOp, Expr, ExprKind, Place, VarId};
use super::node::{Node, NodeKind};

impl Node {
    /// That of a `for` loop.
    pub fn counter(&self) -> Option<VarId> {
        if let NodeKind::For { counter, .. } = self.kind { Some(counter) } else { None }
    }

    /// The lists of nodes directly within this one.
    pub fn lists(&self) -> Vec<&Vec<Node>> {
        match &self.kind {
            NodeKind::Declare(_) | NodeKind::Assign { .. } | NodeKind::Break | NodeKind::Continue => Vec::new(),
            NodeKind::For { body, .. } | NodeKind::While { body, .. } => vec![body],
            NodeKind::Block(body) | NodeKind::Pieces(body) => vec![body],
            NodeKind::If { then, otherwise, .. } => vec![then, otherwise],
            NodeKind::Opaque { inside, .. } => inside.iter().collect(),
        }
    }

    pub fn lists_mut(&mut self) -> Vec<&mut Vec<Node>> {
        match &mut self.kind {
            NodeKind::Declare(_) | NodeKind::Assign { .. } | NodeKind::Break | NodeKind::Continue => Vec::new(),
            NodeKind::For { body, .. } | NodeKind::While { body, .. } => vec![body],
            NodeKind::Block(body) | NodeKind::Pieces(body) => vec![body],
            NodeKind::If { then, otherwise, .. } => vec![then, otherwise],
            NodeKind::Opaque { inside, .. } => inside.iter_mut().collect(),
        }
    }

    /// The expressions of this node itself, the subscripts of its target included.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            NodeKind::Assign { target, value } => target.subscripts.iter().chain([value]).collect(),
            NodeKind::For { start, condition, step, .. } => vec![start, condition, step],
            NodeKind::While { condition, .. } | NodeKind::If { condition, .. } => vec![condition],
            _ => Vec::new(),
        }
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            NodeKind::Assign { target, value } => target.subscripts.iter_mut().chain([value]).collect(),
            NodeKind::For { start, condition, step, .. } => vec![start, condition, step],
            NodeKind::While { condition, .. } | NodeKind::If { condition, .. } => vec![condition],
            _ => Vec::new(),
        }
    }

    /// Calls `each` on this node and on all within it, outermost first.
    pub fn walk<'a>(&'a self, each: &mut dyn FnMut(&'a Node)) {
        each(self);
        self.lists().into_iter().flatten().for_each(|node| node.walk(each));
    }

    pub fn walk_mut(&mut self, each: &mut dyn FnMut(&mut Node)) {
        each(self);
        self.lists_mut().into_iter().flatten().for_each(|node| node.walk_mut(each));
    }

    /// Whether `test` holds for this node or for any within it.
    pub fn any(&self, test: &dyn Fn(&Node) -> bool) -> bool {
        test(self) || self.lists().into_iter().flatten().any(|node| node.any(test))
    }

    /// Calls `each` on every expression at any depth, outermost first.
    pub fn walk_expressions<'a>(&'a self, each: &mut dyn FnMut(&'a Expr)) {
        self.walk(&mut |node| node.expressions().into_iter().for_each(|expr| expr.walk(each)));
    }

    /// Calls `each` on every expression at any depth, innermost first, so it never sees its own replacements.
    pub fn rewrite_expressions(&mut self, each: &mut dyn FnMut(&mut Expr)) {
        self.walk_mut(&mut |node| node.expressions_mut().into_iter().for_each(|expr| expr.rewrite(each)));
    }

    /// Calls `each` on every place at any depth, with whether it is written. The head of a loop is no place.
    pub fn walk_places<'a>(&'a self, each: &mut dyn FnMut(&'a Place, bool)) {
        self.walk(&mut |node| {
            node.expressions().into_iter().for_each(|expr| expr.walk_places(&mut |place| each(place, false)));
            if let NodeKind::Assign { target, .. } = &node.kind {
                each(target, true);
            }
        });
    }

    /// Like [`Node::walk_places`]; a place comes after those in its subscripts.
    pub fn rewrite_places(&mut self, each: &mut dyn FnMut(&mut Place, bool)) {
        self.walk_mut(&mut |node| {
            for expr in node.expressions_mut() {
                expr.rewrite(&mut |expr| {
                    if let ExprKind::Load(place) = &mut expr.kind {
                        each(place, false);
                    }
                });
            }
            if let NodeKind::Assign { target, .. } = &mut node.kind {
                each(target, true);
            }
        });
    }

    /// Calls `each` on every variable that is read or written, loop counters included, with whether it is written.
    pub fn walk_variables(&self, each: &mut dyn FnMut(VarId, bool)) {
        self.walk_places(&mut |place, write| each(place.variable, write));
        self.walk(&mut |node| {
            if let NodeKind::For { counter, .. } = node.kind {
                each(counter, true);
            }
        });
    }
}

impl Place {
    /// In a kernel: the first dimension from which on no counter is in its subscripts.
    pub fn fixed_from(&self) -> usize {
        let mut first = 0;
        for subscript in &self.subscripts {
            subscript.walk(&mut |part| {
                if let ExprKind::Counter(dimension) = part.kind {
                    first = first.max(dimension + 1);
                }
            });
        }
        first
    }
}

impl Expr {
    /// Calls `each` on all within this expression and then on itself.
    pub fn rewrite(&mut self, each: &mut dyn FnMut(&mut Expr)) {
        self.operands_mut().into_iter().for_each(|operand| operand.rewrite(each));
        each(self);
    }

    /// The operands that are evaluated whatever the values are.
    pub fn unconditional_operands(&self) -> Vec<&Expr> {
        let chooses = matches!(self.kind, ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..));
        self.operands().into_iter().take(if chooses { 1 } else { usize::MAX }).collect()
    }

    /// Calls `each` on every place that this expression reads whatever the values are.
    pub fn walk_unconditional_places<'a>(&'a self, each: &mut dyn FnMut(&'a Place)) {
        self.unconditional_operands().into_iter().for_each(|part| part.walk_unconditional_places(each));
        if let ExprKind::Load(place) = &self.kind {
            each(place);
        }
    }

    /// Calls `each` on every place that this expression reads.
    pub fn walk_places<'a>(&'a self, each: &mut dyn FnMut(&'a Place)) {
        self.walk(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind {
                each(place);
            }
        });
    }
}
