//! Statements that are modelled entirely or not at all.

use super::{Lowered, Lowering};
use crate::clang::Cursor;
use crate::layout::{is_loop, substatements, unwrapped};
use clang_sys::*;
use region::{Expr, Node, NodeKind};

impl<'t> Lowering<'_, 't> {
    /// Emits the nodes of one statement.
    pub(super) fn statement(&mut self, cursor: Cursor<'t>) -> Lowered<()> {
        let cursor = unwrapped(cursor);
        self.deeper(cursor, |this| {
            let kind = match cursor.kind() {
                _ if cursor.is_expression() => return this.expression_statement(cursor),
                _ if is_loop(cursor) => return this.entire_loop(cursor),
                CXCursor_NullStmt => return Ok(()),
                CXCursor_ReturnStmt => return this.inner_return(cursor),
                CXCursor_DeclStmt => return cursor.children().into_iter().try_for_each(|each| this.declaration(each)),
                CXCursor_CompoundStmt => NodeKind::Block(this.body(Some(cursor))?),
                CXCursor_IfStmt => {
                    let (condition, branches) = (this.condition(cursor)?, substatements(cursor));
                    let (then, otherwise) = this.under(cursor, &condition, |this| {
                        let mut side = |side| this.branch(&condition, side, |this| this.body(side));
                        Ok((side(branches.first().copied())?, side(branches.get(1).copied())?))
                    })?;
                    NodeKind::If { condition, then, otherwise }
                }
                CXCursor_SwitchStmt => {
                    return this
                        .switch(cursor, &mut |this, arm| arm.into_iter().try_for_each(|each| this.statement(each)));
                }
                CXCursor_BreakStmt if this.in_loop => NodeKind::Break,
                CXCursor_ContinueStmt if this.in_loop => NodeKind::Continue,
                other => return this.refuse(cursor, unmodelled(other, &cursor.name())),
            };
            this.emit(this.span(cursor), kind);
            Ok(())
        })
    }

    /// The sides of a comma run one after the other, like statements.
    pub(super) fn expression_statement(&mut self, cursor: Cursor<'t>) -> Lowered<()> {
        let mut rest = vec![cursor];
        while let Some(next) = rest.pop().map(Cursor::bare) {
            if next.kind() == CXCursor_BinaryOperator && next.binary_operator() == CXBinaryOperator_Comma {
                rest.extend(next.operands().into_iter().rev());
            } else if !self.assign_pointer(next)? {
                self.full_expression(next, |this| this.discard(next))?;
            }
        }
        Ok(())
    }

    /// The nodes of a body, without its braces.
    pub(super) fn body(&mut self, body: Option<Cursor<'t>>) -> Lowered<Vec<Node>> {
        let statements = match body {
            Some(block) if block.kind() == CXCursor_CompoundStmt => substatements(block),
            other => other.into_iter().collect(),
        };
        let open = self.pointers.len();
        let nodes = self.nodes(|this| statements.into_iter().try_for_each(|statement| this.statement(statement)));
        self.close_pointers(open);
        nodes
    }

    /// The condition of an `if`.
    pub(super) fn condition(&mut self, statement: Cursor<'t>) -> Lowered<Expr> {
        match statement.children().first() {
            Some(&condition) => self.full_expression(condition, |this| this.truth(condition)),
            None => self.refuse(statement, "this `if` has no condition"),
        }
    }
}

fn unmodelled(kind: CXCursorKind, name: &str) -> String {
    match kind {
        CXCursor_GotoStmt | CXCursor_IndirectGotoStmt => "`goto` jumps elsewhere".into(),
        CXCursor_LabelStmt => format!("`goto` can jump to the label `{name}`"),
        CXCursor_CaseStmt | CXCursor_DefaultStmt => "`switch` can jump to this case".into(),
        CXCursor_BreakStmt => "`break` leaves a loop or a `switch` that stays as written".into(),
        CXCursor_ContinueStmt => "`continue` belongs to a loop that stays as written".into(),
        CXCursor_AsmStmt | CXCursor_MSAsmStmt => "`asm` may do anything".into(),
        _ => "this kind of statement is not modelled".into(),
    }
}
