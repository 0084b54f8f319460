//! The `return`s of an inlined function. They become branches, and a function of branches alone becomes an expression.

use super::build::{self, count};
use super::path::Path;
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use crate::layout::{is_loop, substatements};
use clang_sys::*;
use region::{Expr, ExprKind, Node, NodeKind, Place, Type, UnaryOp, VarId};
use std::collections::HashMap;

/// A function stays a list of statements if it would be a larger expression than this.
const MAX_EXPRESSION: usize = 200;

/// What a `return` within a loop does before it leaves that loop.
#[derive(Clone)]
pub struct Exit<'t> {
    result: Option<Path<'t>>,
    /// Set by the `return`, and tested after each loop around it.
    returned: Place,
}

pub fn has_return(statement: Cursor) -> bool {
    statement.kind() == CXCursor_ReturnStmt || substatements(statement).into_iter().any(has_return)
}

/// Runs `nodes` on symbolic values, if they only assign scalars that they declare themselves.
fn evaluate(nodes: &[Node], values: &mut HashMap<VarId, Option<Expr>>, calls: &mut usize) -> Option<()> {
    for node in nodes {
        let mut current = |expr: &Expr| {
            *calls += count(expr, |part| matches!(part.kind, ExprKind::Call(..)));
            let mut expr = expr.clone();
            build::substitute(&mut expr, &|variable| values.get(&variable).cloned().flatten());
            let complete = !build::reads(&expr, &|variable| values.contains_key(&variable));
            (complete && count(&expr, |_| true) <= MAX_EXPRESSION).then_some(expr)
        };
        match &node.kind {
            NodeKind::Declare(variable) => drop(values.insert(*variable, None)),
            NodeKind::Assign { target, value } if target.subscripts.is_empty() => {
                let value = current(value)?;
                *values.get_mut(&target.variable)? = Some(value);
            }
            NodeKind::Block(inner) => evaluate(inner, values, calls)?,
            NodeKind::If { condition, then, otherwise } => {
                let condition = current(condition)?;
                let mut others = values.clone();
                evaluate(then, values, calls)?;
                evaluate(otherwise, &mut others, calls)?;
                for (variable, value) in values.iter_mut() {
                    *value = value
                        .take()
                        .zip(others.remove(variable).flatten())
                        .map(|(a, b)| if a == b { a } else { build::select(condition.clone(), a, b) });
                }
            }
            _ => return None,
        }
    }
    Some(())
}

/// `nodes` and then `result` as one expression, if that is small and repeats no call of the library.
pub fn as_expression(nodes: &[Node], result: VarId) -> Option<Expr> {
    let (mut values, mut calls) = (HashMap::new(), 0);
    evaluate(nodes, &mut values, &mut calls)?;
    let value = values.remove(&result)??;
    let repeats = count(&value, |part| matches!(part.kind, ExprKind::Call(..))) > calls;
    (!repeats && count(&value, |_| true) <= MAX_EXPRESSION).then_some(value)
}

impl<'t> Lowering<'_, 't> {
    /// Lowers `rest`, which is in reverse order, up to a `return`. What follows an `if` that may return moves into its
    /// branches.
    pub(super) fn until_return(&mut self, mut rest: Vec<Cursor<'t>>, result: Option<&Path<'t>>) -> Lowered<()> {
        while let Some(statement) = rest.pop() {
            let inner = substatements(statement);
            match statement.kind() {
                CXCursor_ReturnStmt => return self.give_result(statement, result),
                _ if is_loop(statement) && has_return(statement) => {
                    return self.returning_loop(statement, rest, result);
                }
                CXCursor_CompoundStmt => rest.extend(inner.into_iter().rev()),
                CXCursor_SwitchStmt if has_return(statement) => {
                    return self.switch(statement, &mut |this, arm| {
                        this.until_return(rest.iter().copied().chain(arm.into_iter().rev()).collect(), result)
                    });
                }
                CXCursor_IfStmt if has_return(statement) => {
                    let condition = self.condition(statement)?;
                    let branch = |this: &mut Self, first: Option<&Cursor<'t>>| {
                        let rest = rest.iter().chain(first).copied().collect();
                        let open = this.pointers.len();
                        let nodes = this.deeper(statement, |this| this.nodes(|this| this.until_return(rest, result)));
                        this.close_pointers(open);
                        nodes
                    };
                    let (then, otherwise) = self.under(statement, &condition, |this| {
                        let then =
                            this.branch(&condition, inner.first().copied(), |this| branch(this, inner.first()))?;
                        Ok((then, branch(this, inner.get(1))?))
                    })?;
                    self.emit(self.span(statement), NodeKind::If { condition, then, otherwise });
                    return Ok(());
                }
                _ => self.statement(statement)?,
            }
        }
        Ok(())
    }

    fn give_result(&mut self, statement: Cursor<'t>, result: Option<&Path<'t>>) -> Lowered<()> {
        let Some(value) = statement.operands().pop() else { return Ok(()) };
        self.full_expression(value, |this| match result {
            Some(result) => this.initialize(result, value),
            None => this.discard(value),
        })
    }

    fn returning_loop(
        &mut self,
        statement: Cursor<'t>,
        rest: Vec<Cursor<'t>>,
        result: Option<&Path<'t>>,
    ) -> Lowered<()> {
        let span = self.span(statement);
        let returned = self.temporary("returned", Type::INT, span);
        self.assign(span, returned.clone(), Expr::int(0, Type::INT));
        self.exit = Some(Exit { result: result.cloned(), returned: returned.clone() });
        self.statement(statement)?;
        self.exit = None;
        let then = self.deeper(statement, |this| this.nodes(|this| this.until_return(rest, result)))?;
        let condition = build::unary(UnaryOp::Not, build::load(returned, Type::INT), Type::INT);
        self.emit(span, NodeKind::If { condition, then, otherwise: Vec::new() });
        Ok(())
    }

    /// A `return` that [`Lowering::until_return`] does not see.
    pub(super) fn inner_return(&mut self, statement: Cursor<'t>) -> Lowered<()> {
        let Some(Exit { result, returned }) = self.exit.clone().filter(|_| self.in_loop) else {
            return self.refuse(statement, "`return` leaves the code early");
        };
        let span = self.span(statement);
        self.give_result(statement, result.as_ref())?;
        self.assign(span, returned, Expr::int(1, Type::INT));
        self.emit(span, NodeKind::Break);
        Ok(())
    }

    /// After a loop within another, passes on a `return` that it may have met.
    pub(super) fn pass_on_return(&mut self, inner_loop: Cursor<'t>) {
        if let Some(exit) = self.exit.as_ref().filter(|_| self.in_loop && has_return(inner_loop)) {
            let (span, condition) = (self.span(inner_loop), build::load(exit.returned.clone(), Type::INT));
            let then = vec![Node { span, kind: NodeKind::Break }];
            self.emit(span, NodeKind::If { condition, then, otherwise: Vec::new() });
        }
    }
}
