//! The heads of loops. One that steps an integer becomes a `For`, and any other a `While`.

use super::build::{self, constant};
use super::returns::has_return;
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use crate::layout::{is_loop, substatements};
use clang_sys::*;
use region::{BinaryOp, Expr, ExprKind, Node, NodeKind, Span, Type, UnaryOp, VarId};

/// All of a loop but its body.
pub struct Head {
    /// Runs once, before the loop.
    pub before: Vec<Node>,
    /// The loop, with an empty body. A block if it runs just once.
    pub kind: NodeKind,
    /// Runs before the body each time, and may leave the loop.
    first: Option<Node>,
    /// Runs after the body each time.
    pub steps: Vec<Node>,
    /// Runs last each time, and may leave the loop.
    last: Option<Node>,
}

impl Head {
    fn new(kind: NodeKind) -> Head {
        Head { before: Vec::new(), kind, first: None, steps: Vec::new(), last: None }
    }

    /// This loop as a `For`, if only its condition steps its counter, as `i-- > 0` and `--i >= 0` do.
    fn counted_in_test(self) -> Head {
        let Some(Node { kind: NodeKind::Pieces(nodes), .. }) = self.first.as_ref().filter(|_| self.steps.is_empty())
        else {
            return self;
        };
        let kinds: Vec<&NodeKind> = nodes.iter().map(|node| &node.kind).collect();
        let [
            NodeKind::Declare(saved),
            NodeKind::Assign { value: kept, .. },
            NodeKind::Assign { target, value },
            NodeKind::If { condition: Expr { kind: ExprKind::Unary(UnaryOp::Not, condition), .. }, .. },
        ] = kinds[..]
        else {
            return self;
        };
        let (counter, current) = (target.variable, build::load(target.clone(), value.ty));
        let (is_postfix, mut next, mut condition) = (*kept == current, value.clone(), (**condition).clone());
        build::substitute(&mut next, &|read| (read == *saved).then(|| kept.clone()));
        let step = addend(&current, &next).filter(|step| constant(step).is_some() && target.subscripts.is_empty());
        let is_result = is_postfix || *kept == next;
        let Some(step) = step.filter(|_| is_result && matches!(value.ty, Type::Int { .. })) else { return self };
        let (op, size) = constant(&step).map_or((BinaryOp::Sub, 0), |step| match step < 0 {
            true => (BinaryOp::Add, -step),
            false => (BinaryOp::Sub, step),
        });
        if is_postfix && size != 1 {
            return self;
        }
        let before_step = build::convert(build::binary(op, current.clone(), Expr::int(1, Type::INT)), value.ty);
        let tested = if is_postfix { before_step } else { current };
        build::substitute(&mut condition, &|read| (read == *saved).then(|| tested.clone()));
        let (mut before, mut declares) = (self.before, false);
        let sets_counter = |node: &mut Node| build::assigned(node) == Some(counter) && !build::is_loop(node);
        if let Some(Node { kind: NodeKind::Assign { value: first, .. }, .. }) = before.pop_if(sets_counter) {
            build::substitute(&mut next, &|read| (read == counter).then(|| first.clone()));
            declares = before.pop_if(|node| node.kind == NodeKind::Declare(counter)).is_some();
        }
        Head {
            before,
            ..Head::new(NodeKind::For { counter, declares, start: next, condition, step, body: Vec::new() })
        }
    }

    /// The loop around `nodes`.
    pub fn around(mut self, nodes: Vec<Node>) -> NodeKind {
        if let NodeKind::For { body, .. } | NodeKind::While { body, .. } | NodeKind::Block(body) = &mut self.kind {
            *body = self.first.into_iter().chain(nodes).chain(self.steps).chain(self.last).collect();
        }
        self.kind
    }
}

/// Whether a loop's body has a `break` or a `continue` for that loop.
fn jumps(statement: Cursor, kind: CXCursorKind) -> bool {
    substatements(statement).into_iter().any(|inner| inner.kind() == kind || !is_loop(inner) && jumps(inner, kind))
}

fn forever() -> NodeKind {
    NodeKind::While { condition: Expr::int(1, Type::INT), body: Vec::new() }
}

/// Evaluates a condition with its side effects, and leaves the loop if it fails. It is never replaced without its
/// loop, because it holds a `break`.
fn exit(span: Span, (mut nodes, condition): (Vec<Node>, Expr)) -> Node {
    let condition = build::unary(UnaryOp::Not, condition, Type::INT);
    let then = vec![Node { span, kind: NodeKind::Break }];
    nodes.push(Node { span, kind: NodeKind::If { condition, then, otherwise: Vec::new() } });
    Node { span, kind: NodeKind::Pieces(nodes) }
}

fn unconverted(expr: &Expr) -> &Expr {
    if let ExprKind::Convert(inner) = &expr.kind { inner } else { expr }
}

/// What `value` adds to `counter`, if it is written as a sum of integers.
fn addend(counter: &Expr, value: &Expr) -> Option<Expr> {
    let sum = Some(unconverted(value)).filter(|sum| sum.ty.is_integer() && sum.ty.bytes() >= counter.ty.bytes())?;
    let wide = |step: &Expr| build::convert(step.clone(), Type::INDEX);
    match &sum.kind {
        ExprKind::Binary(BinaryOp::Add, a, b) if unconverted(a) == counter => Some(wide(b)),
        ExprKind::Binary(BinaryOp::Add, a, b) if unconverted(b) == counter => Some(wide(a)),
        ExprKind::Binary(BinaryOp::Sub, a, b) if unconverted(a) == counter => {
            Some(build::unary(UnaryOp::Neg, wide(b), Type::INDEX))
        }
        _ => None,
    }
}

/// The counter and the step, if `node` assigns an integer. The step of `k *= 2` is `k * 2 - k`.
fn stepping(node: &Node) -> Option<(VarId, Expr)> {
    let NodeKind::Assign { target, value } = &node.kind else { return None };
    if !matches!(value.ty, Type::Int { .. }) || !target.subscripts.is_empty() {
        return None;
    }
    let counter = build::load(target.clone(), value.ty);
    let step = addend(&counter, value).unwrap_or_else(|| {
        let wide = if value.ty.bytes() < 8 { Type::INDEX } else { Type::Int { bits: 64, signed: false } };
        build::binary(BinaryOp::Sub, value.clone().convert(wide), counter.convert(wide)).convert(Type::INDEX)
    });
    Some((target.variable, step))
}

/// Whether `node` gives the same results if it runs after `later` instead.
fn commutes(node: &Node, later: &[Node], is_private: &dyn Fn(VarId) -> bool) -> bool {
    let (of_step, others) = (build::touched(std::slice::from_ref(node)), build::touched(later));
    later.is_empty()
        || build::assigned(node).is_some_and(|written| is_private(written) && !others.contains(&written))
            && build::written(later).into_iter().all(|written| !of_step.contains(&written) && is_private(written))
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn entire_loop(&mut self, cursor: Cursor<'t>) -> Lowered<()> {
        let (open, span) = (self.pointers.len(), self.span(cursor));
        let mut head = self.head(cursor)?;
        let body = self.in_loop(true, |this| this.body(substatements(cursor).pop()))?;
        self.close_pointers(open);
        let mut nodes = std::mem::take(&mut head.before);
        let kind = head.around(body);
        if nodes.is_empty() {
            self.emit(span, kind);
        } else {
            nodes.push(Node { span, kind });
            self.emit(span, NodeKind::Block(nodes));
        }
        self.pass_on_return(cursor);
        Ok(())
    }

    pub(super) fn head(&mut self, cursor: Cursor<'t>) -> Lowered<Head> {
        let head = self.in_loop(false, |this| match (cursor.kind(), &cursor.children()[..]) {
            (CXCursor_WhileStmt, &[condition, _]) => this.tested_first(Some(condition)).map(Head::counted_in_test),
            (CXCursor_DoStmt, &[_, condition]) => {
                let test = this.test(condition)?;
                let leaves =
                    has_return(cursor) || jumps(cursor, CXCursor_BreakStmt) || jumps(cursor, CXCursor_ContinueStmt);
                if test.0.is_empty() && constant(&test.1) == Some(0) && !leaves {
                    return Ok(Head::new(NodeKind::Block(Vec::new())));
                }
                Ok(Head { last: Some(exit(this.span(condition), test)), ..Head::new(forever()) })
            }
            (_, children) => this.for_head(cursor, children),
        })?;
        if (head.last.is_some() || !head.steps.is_empty()) && jumps(cursor, CXCursor_ContinueStmt) {
            return self.refuse(cursor, "this loop has a `continue`, and does not just count");
        }
        Ok(head)
    }

    fn test(&mut self, condition: Cursor<'t>) -> Lowered<(Vec<Node>, Expr)> {
        self.apart(|this| this.full_expression(condition, |this| this.truth(condition)))
    }

    fn tested_first(&mut self, condition: Option<Cursor<'t>>) -> Lowered<Head> {
        let Some(cursor) = condition else { return Ok(Head::new(forever())) };
        Ok(match self.test(cursor)? {
            (effects, condition) if effects.is_empty() => Head::new(NodeKind::While { condition, body: Vec::new() }),
            test => Head { first: Some(exit(self.span(cursor), test)), ..Head::new(forever()) },
        })
    }

    /// The three clauses of a `for`. clang leaves out the empty ones without saying which, so the `;`s must tell.
    fn clauses(&self, cursor: Cursor<'t>, children: &[Cursor<'t>]) -> Option<[Option<Cursor<'t>>; 3]> {
        let (body, written) = children.split_last()?;
        match *written {
            [] => return Some([None; 3]),
            [start, condition, step] => return Some([Some(start), Some(condition), Some(step)]),
            _ => {}
        }
        let tokens = cursor.tokens_until(body.start());
        let head = || tokens.iter().filter(|token| token.start < body.start().offset());
        let semicolons: Vec<_> = head().filter(|token| token.text == ";").map(|token| token.start).collect();
        if tokens.first()?.text != "for" || semicolons.len() != 2 || head().any(|token| token.text == "#") {
            return None;
        }
        let mut clauses = [None; 3];
        for &clause in written {
            clauses[semicolons.partition_point(|&semicolon| semicolon < clause.start().offset())] = Some(clause);
        }
        Some(clauses)
    }

    fn for_head(&mut self, cursor: Cursor<'t>, children: &[Cursor<'t>]) -> Lowered<Head> {
        let Some([start, condition, step]) = self.clauses(cursor, children) else {
            return self.refuse(cursor, "a macro writes the head of this loop, and leaves a clause empty");
        };
        let before = self.nodes(|this| start.map_or(Ok(()), |start| this.statement(start)))?;
        let head = self.tested_first(condition)?;
        let steps = self.nodes(|this| this.enclosed(step.into_iter().collect()))?;
        let mut head = Head { before, steps, ..head };
        self.find_counter(&mut head);
        Ok(head.counted_in_test())
    }

    /// Turns a `While` into a `For` if one of its steps assigns an integer that its condition reads.
    fn find_counter(&self, head: &mut Head) {
        let NodeKind::While { condition, .. } = &head.kind else { return };
        let movable =
            |nodes: &[Node], k: usize| commutes(&nodes[k], &nodes[k + 1..], &|variable| self.is_private(variable));
        let found = head.steps.iter().enumerate().find_map(|(k, node)| {
            let (counter, step) = stepping(node)?;
            let tested = head.steps.len() == 1 || build::reads(condition, &|read| read == counter);
            (tested && movable(&head.steps, k)).then_some((k, counter, step))
        });
        let Some((position, counter, step)) = found else { return };
        let span = head.steps.remove(position).span;
        let ty = self.entries[counter.0].variable.ty;
        let mut start = build::load(region::Place { variable: counter, subscripts: Vec::new(), span }, ty);
        let mut declares = false;
        if let Some(k) = head.before.iter().rposition(|node| build::assigned(node) == Some(counter))
            && let NodeKind::Assign { value, .. } = &head.before[k].kind
            && movable(&head.before, k)
        {
            start = value.clone();
            head.before.remove(k);
            let unused = !build::touched(&head.before).contains(&counter);
            if let Some(k) = head.before.iter().position(|node| unused && node.kind == NodeKind::Declare(counter)) {
                head.before.remove(k);
                declares = true;
            }
        }
        head.kind = NodeKind::For { counter, declares, start, condition: condition.clone(), step, body: Vec::new() };
    }
}
