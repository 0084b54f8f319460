//! Where calls can be added besides whole statements, and which opaque statements only print scalars.

use super::library::{callee, is_of_library};
use super::{Lowering, build};
use crate::clang::Cursor;
use crate::layout::{Item, is_loop};
use crate::splice_points::RESULT;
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
        self.splice_points.insertion_points.before.push(node.span);
        let &[statement] = &item.statements[..] else { return };
        self.splice_points.insertion_points.after.extend(is_loop(statement).then_some(node.span));
        if matches!(node.kind, NodeKind::Opaque { .. }) {
            let before = self.checkpoint();
            let printed = self.printed(statement);
            self.roll_back(before);
            self.splice_points.insertion_points.outputs.extend(printed.map(|variables| (node.clone(), variables)));
        }
    }

    /// Lets a kernel take the place of a call within an expression. Its nodes are those emitted from `first` on: the
    /// declaration of its result, and then the rest.
    pub(super) fn open_call(&mut self, call: Cursor<'t>, first: usize) {
        let is_written = |offset: usize| self.text.expansion_at(offset).is_none();
        let range = self.text.reach(call).filter(|range| is_written(range.start) && is_written(range.end - 1));
        let (Some(range), Some(&Node { kind: NodeKind::Declare(result), .. })) = (range, self.emitted.get(first))
        else {
            return;
        };
        if !self.calls.is_empty() || !self.emitted[first..].iter().any(|node| node.any(&build::is_loop)) {
            return;
        }
        let (span, nodes) = (self.text.lines.span(range), self.emitted.split_off(first + 1));
        self.emit(span, NodeKind::Pieces(nodes));
        let entry = &mut self.entries[result.0];
        (entry.variable.spelling, entry.passing.address) = (Some(RESULT.into()), Some(format!("&{RESULT}")));
        self.splice_points.results.insert((span.start, span.end), entry.variable.ty);
        self.splice_points.insertion_points.calls.push(span);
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
    pub(super) fn finish_openings(&mut self, used: &[VarId], body: &[Node]) {
        // The tree repeats a case that others fall through to, and one kernel could not stand for all copies.
        let mut found = Vec::new();
        body.iter().for_each(|node| {
            node.walk(&mut |part| found.extend(self.splice_points.insertion_points.is_call(part).then_some(part.span)))
        });
        self.splice_points.insertion_points.calls.retain(|call| found.iter().filter(|span| *span == call).count() == 1);
        let mut outputs = std::mem::take(&mut self.splice_points.insertion_points.outputs);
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
                && self.entries[id.0].choosers.is_empty()
                && self.declaration_of(*id).is_some_and(|declaration| self.can_name(declaration))
        };
        let addressable = used.iter().enumerate().filter(|(_, id)| is_addressable(id)).map(|(k, _)| VarId(k)).collect();
        (self.splice_points.insertion_points.outputs, self.splice_points.insertion_points.addressable) =
            (outputs, addressable);
    }
}
