//! Where calls can be added between the kernels of a loop, and which opaque statements only print scalars.

use super::Lowering;
use super::library::{callee, is_of_library};
use crate::clang::Cursor;
use crate::layout::{Item, is_loop};
use clang_sys::*;
use region::{Node, NodeKind, VarId};

/// They read nothing but their arguments. The library's headers may put the checking forms in their place.
const OUTPUTS: &str = "printf fprintf puts fputs putchar putc fputc fflush __printf_chk __fprintf_chk";

impl<'t> Lowering<'_, 't> {
    pub(super) fn note_openings(&mut self, item: &Item<'t>, node: &Node) {
        let is_directed = self.text.directing_pragma(item).or_else(|| self.outer_pragma()).is_some();
        // Braces would end the scope of a declaration, and part a `case` from its `switch`.
        let is_plain = |statement: &Cursor| {
            !matches!(statement.kind(), CXCursor_DeclStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt)
        };
        if !item.exact || is_directed || !item.statements.iter().all(is_plain) {
            return;
        }
        self.seams.openings.before.push(node.span);
        let &[statement] = &item.statements[..] else { return };
        self.seams.openings.after.extend(is_loop(statement).then_some(node.span));
        if matches!(node.kind, NodeKind::Opaque { .. }) {
            let before = self.checkpoint();
            let printed = self.printed(statement);
            self.roll_back(before);
            self.seams.openings.outputs.extend(printed.map(|variables| (node.clone(), variables)));
        }
    }

    /// The variables that a statement reads, if it is a call that prints.
    fn printed(&mut self, statement: Cursor<'t>) -> Option<Vec<VarId>> {
        let call = match statement.bare() {
            cast if cast.kind() == CXCursor_CStyleCastExpr => cast.operands().pop()?.bare(),
            other => other,
        };
        let function = callee(call).filter(|_| call.kind() == CXCursor_CallExpr)?;
        OUTPUTS.split(' ').find(|name| *name == function.name() && is_of_library(function))?;
        let mut variables = Vec::new();
        for argument in call.arguments() {
            let is_stream = argument.bare().kind() == CXCursor_DeclRefExpr
                && argument.ty().target().is_some_and(|target| target.name().contains("FILE"));
            if !is_stream && argument.bare().kind() != CXCursor_StringLiteral {
                argument.ty().number()?;
                self.peek(argument)?.walk_places(&mut |place| variables.push(place.variable));
            }
        }
        Some(variables)
    }

    /// Numbers the variables by their places in `used`.
    pub(super) fn finish_openings(&mut self, used: &[VarId]) {
        let mut outputs = std::mem::take(&mut self.seams.openings.outputs);
        // A scalar that is an object by itself lies within no array that stays on the ranks.
        let is_object = |id: &VarId| {
            let entry = &self.entries[id.0];
            !entry.indirect && self.declaration_of(*id).is_some_and(|declaration| declaration.ty().number().is_some())
        };
        outputs.retain(|(_, variables)| variables.iter().all(|id| is_object(id) || used.contains(id)));
        for (_, variables) in &mut outputs {
            *variables = variables.iter().filter_map(|id| used.binary_search(id).ok().map(VarId)).collect();
        }
        let is_addressable = |id: &VarId| {
            self.entries[id.0].passing.address.is_some()
                && self.declaration_of(*id).is_some_and(|declaration| self.can_name(declaration))
        };
        let addressable = used.iter().enumerate().filter(|(_, id)| is_addressable(id)).map(|(k, _)| VarId(k)).collect();
        (self.seams.openings.outputs, self.seams.openings.addressable) = (outputs, addressable);
    }
}
