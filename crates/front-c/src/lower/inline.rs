//! Replaces a call by the body of its function.

use super::build::{self, count};
use super::library::{callee, is_of_library};
use super::path::{Path, is_pointer};
use super::returns::as_expression;
use super::shape::Shape;
use super::{Binding, Lowered, Lowering};
use crate::clang::Cursor;
use crate::layout::substatements;
use clang_sys::*;
use region::{Expr, ExprKind, Label, Remark, Type, VarId};
use std::collections::HashSet;
use std::ops::Range;

/// C leaves open when a call runs relative to the rest of its expression. This shows when that could matter.
#[derive(Clone, Default)]
pub struct Effects {
    /// The variables that are read, and that a call could change.
    pub shared_reads: Vec<VarId>,
    /// The calls that change variables other than their own: which of `shared_reads` are theirs, and what they write.
    writing_calls: Vec<(Range<usize>, HashSet<VarId>)>,
}

enum Argument<'t> {
    Number(Expr),
    Pointer(Path<'t>),
    Struct(Path<'t>),
}

impl<'t> Lowering<'_, 't> {
    /// Lowers an expression that is not part of another.
    pub(super) fn full_expression<T>(
        &mut self,
        cursor: Cursor,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let outer = std::mem::take(&mut self.effects);
        let result = lower(self);
        let inner = std::mem::replace(&mut self.effects, outer);
        self.effects.shared_reads.extend(&inner.shared_reads);
        if result.is_ok() && self.is_order_open(&inner) {
            return self.refuse(
                cursor,
                "a call here changes memory, and C leaves open whether the rest of the expression sees that",
            );
        }
        result
    }

    /// Kernels test that a scalar lies apart from all that they write, unless it is behind a pointer that changes.
    fn is_order_open(&self, Effects { shared_reads, writing_calls }: &Effects) -> bool {
        let [(writer, written)] = &writing_calls[..] else { return !writing_calls.is_empty() };
        let moves = self.pointer_variables.iter().any(|pointer_variable| written.contains(&pointer_variable.address));
        let mut others = shared_reads[..writer.start].iter().chain(&shared_reads[writer.end..]);
        others.any(|read| moves || written.contains(read) || !self.entries[read.0].variable.dimensions.is_empty())
    }

    /// Emits the nodes of a call or of a statement expression, and notes their effects.
    fn sequenced<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (first_own, before) = (self.roots.len(), self.effects.shared_reads.len());
        let (nodes, result) = self.apart(lower)?;
        let is_own = |variable: VarId| {
            self.entries[variable.0].root.is_some_and(|root| root >= first_own && self.roots[root].is_created())
        };
        let written = build::written(&nodes);
        if !written.iter().copied().all(is_own) {
            self.effects.writing_calls.push((before..self.effects.shared_reads.len(), written));
        }
        self.emitted.extend(nodes);
        Ok(result)
    }

    /// Like [`Lowering::sequenced`] for code that gives a number, as a pure expression where it can be one.
    fn sequenced_number(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<Expr>) -> Lowered<Expr> {
        self.sequenced(|this| {
            let (nodes, result) = this.apart(lower)?;
            if let ExprKind::Load(place) = &result.kind
                && let Some(value) = as_expression(&nodes, place.variable)
            {
                return Ok(value);
            }
            this.emitted.extend(nodes);
            Ok(result)
        })
    }

    /// Statements within an expression, which no jump may leave.
    pub(super) fn enclosed(&mut self, statements: Vec<Cursor<'t>>) -> Lowered<()> {
        let (exit, open) = (self.exit.take(), self.pointers.len());
        let result = self.in_loop(false, |this| statements.into_iter().try_for_each(|each| this.statement(each)));
        self.exit = exit;
        self.close_pointers(open);
        result
    }

    /// GNU C's `({ statements; value; })`.
    pub(super) fn statement_value(&mut self, cursor: Cursor<'t>) -> Lowered<Expr> {
        let mut statements: Vec<_> = cursor.children().into_iter().flat_map(substatements).collect();
        let Some(last) = statements.pop() else { return self.refuse(cursor, "this block has no value") };
        self.sequenced_number(|this| {
            this.enclosed(statements)?;
            let value = this.full_expression(last, |this| this.value(last))?;
            Ok(this.saved("value", value, this.span(last)))
        })
    }

    pub(super) fn returned_number(&mut self, call: Cursor<'t>, ty: Type) -> Lowered<Expr> {
        if let Some(value) = self.library_call(call, ty)? {
            return Ok(value);
        }
        let first = self.emitted.len();
        let value = self.sequenced_number(|this| {
            let result = this.create_unnamed(call, &call.name(), Shape::Number(ty))?;
            this.inline(call, |this, body| this.until_return(vec![body], Some(&result)))?;
            this.read(call, &result)
        })?;
        self.open_call(call, first);
        Ok(value)
    }

    pub(super) fn returned_struct(&mut self, call: Cursor<'t>) -> Lowered<Path<'t>> {
        self.sequenced(|this| {
            let result = this.create_unnamed(call, &call.name(), Shape::of(call.ty(), &mut |_, _| None))?;
            this.inline(call, |this, body| this.until_return(vec![body], Some(&result)))?;
            Ok(result)
        })
    }

    /// A pointer can be followed out of a function whose only `return` is its last statement.
    pub(super) fn returned_pointer(&mut self, call: Cursor<'t>) -> Lowered<Path<'t>> {
        self.sequenced(|this| {
            if let Some(Some(result)) = this.heap_call(call)? {
                return Ok(result);
            }
            this.inline(call, |this, body| {
                let mut statements = substatements(body);
                let last = statements.pop().filter(|last| last.kind() == CXCursor_ReturnStmt);
                let Some(value) = last.and_then(|last| last.operands().pop()) else {
                    return this.refuse(body, "it does not end by returning a pointer");
                };
                statements.into_iter().try_for_each(|statement| this.statement(statement))?;
                let path = this.full_expression(value, |this| this.pointer(value))?;
                this.converted_pointer(value, path, Shape::of(call.ty(), &mut |_, _| None))
            })
        })
    }

    pub(super) fn discarded_call(&mut self, call: Cursor<'t>) -> Lowered<()> {
        if let Some(ty) = call.ty().number()
            && self.library_call(call, ty)?.is_some()
        {
            return Ok(());
        }
        self.sequenced(|this| match this.bytes_call(call) || this.heap_call(call)?.is_some() {
            true => Ok(()),
            false => this.inline(call, |this, body| this.until_return(vec![body], None)),
        })
    }

    /// The definition of the function that `call` names, with its body, if it can be inlined.
    fn definition(&self, call: Cursor<'t>) -> Lowered<(Cursor<'t>, Cursor<'t>)> {
        let Some(function) = callee(call) else { return self.refuse(call, "a function is called through a pointer") };
        let name = function.name();
        let Some((definition, body)) = function.definition().and_then(|found| Some((found, found.body()?))) else {
            return self.unknown_call(call, function);
        };
        let reason = if self.calls.contains(&function.key()) || function.key() == self.marked.function.key() {
            "is recursive"
        } else if definition.arguments().len() != call.arguments().len() {
            "is not called with one argument for each parameter"
        } else if definition.has_attribute("weak") {
            "has an attribute that can change what it does"
        } else if self.text.macros.any_directing_pragma(&body.tokens_until(body.end())) {
            "has OpenMP pragmas of its own"
        } else {
            return Ok((definition, body));
        };
        self.refuse(call, format!("`{name}` {reason}"))
    }

    pub(super) fn unknown_call<T>(&self, call: Cursor, function: Cursor) -> Lowered<T> {
        let name = function.name();
        let name = if name.starts_with("__assert") { "assert" } else { &name };
        let mut remark = Remark::missed(self.span(call), format!("the call to `{name}` may have side effects"));
        if !is_of_library(function) && !name.starts_with("__builtin_") {
            remark.help = Some(format!("define `{name}` in this file or in a header, so that its body is visible"));
        }
        Err(Box::new(remark))
    }

    fn inline<T>(&mut self, call: Cursor<'t>, lower: impl FnOnce(&mut Self, Cursor<'t>) -> Lowered<T>) -> Lowered<T> {
        let (function, body) = self.definition(call)?;
        let arguments = self.full_expression(call, |this| {
            call.arguments().into_iter().map(|a| this.argument(a)).collect::<Lowered<Vec<_>>>()
        });
        self.calls.push(function.key());
        let (exit, open) = (self.exit.take(), self.pointers.len());
        let result = arguments.map(|arguments| {
            self.bind(function, arguments)?;
            self.in_loop(false, |this| lower(this, body))
        });
        self.exit = exit;
        self.close_pointers(open);
        self.calls.pop();
        if is_of_library(function) {
            return result.flatten().or_else(|_| self.unknown_call(call, function));
        }
        result?.map_err(|mut remark| {
            // The remark moves out to the call, and keeps pointing at the first cause.
            if remark.labels.is_empty() {
                remark.labels.push(Label { span: remark.span, text: remark.message.clone() });
                remark.message = format!("in `{}`, {}", function.name(), remark.message);
            }
            remark.span = self.span(call);
            remark
        })
    }

    fn argument(&mut self, cursor: Cursor<'t>) -> Lowered<Argument<'t>> {
        Ok(match cursor.ty().kind() {
            _ if is_pointer(cursor) => Argument::Pointer(self.pointer(cursor)?),
            CXType_Record => Argument::Struct(self.struct_value(cursor)?),
            _ => Argument::Number(self.value(cursor)?),
        })
    }

    /// Whether it reads only scalars that an inlined function cannot change.
    pub(super) fn is_steady(&self, value: &Expr) -> bool {
        !build::reads(value, &|read| !self.is_private(read) || !self.entries[read.0].variable.dimensions.is_empty())
    }

    fn bind(&mut self, function: Cursor<'t>, arguments: Vec<Argument<'t>>) -> Lowered<()> {
        for (parameter, argument) in function.arguments().into_iter().zip(arguments) {
            match (self.fresh_shape(parameter)?, argument) {
                (shape @ Shape::Pointer(_), Argument::Pointer(path)) if self.is_pointer_variable(parameter) => {
                    let target = self.declare_holder(parameter, shape)?;
                    self.set_pointer_variable(parameter, &target, Some(path))?;
                }
                (shape @ Shape::Pointer(_), Argument::Pointer(path)) => {
                    self.bind_pointer(parameter, path, shape)?;
                    self.pointers.push(parameter.key());
                }
                (Shape::Number(ty), Argument::Number(value)) => {
                    self.bind_number(parameter, build::convert(value, ty))?
                }
                (shape @ Shape::Struct(_), Argument::Struct(source)) if shape == source.shape => {
                    self.bind_struct(parameter, source)?;
                }
                _ => {
                    return self
                        .refuse(parameter, format!("`{}` has another type than its argument", parameter.name()));
                }
            }
        }
        Ok(())
    }

    fn bind_number(&mut self, parameter: Cursor<'t>, value: Expr) -> Lowered<()> {
        let cheap = count(&value, |_| true) <= if value.ty.is_integer() { 16 } else { 2 };
        if cheap && self.is_steady(&value) && self.usage.never_changes(parameter) {
            self.bindings.insert(parameter.key(), Binding::Value(value));
            return Ok(());
        }
        let path = self.create(parameter, Shape::Number(value.ty))?;
        let place = self.place(parameter, &path)?;
        self.assign(place.span, place, value);
        self.note_origin(parameter);
        Ok(())
    }

    /// A struct that neither side can change during the call needs no copy, so it may hold pointers.
    fn bind_struct(&mut self, parameter: Cursor<'t>, source: Path<'t>) -> Lowered<()> {
        if source.steps.is_empty() && self.roots[source.root].private && self.usage.never_changes(parameter) {
            self.bindings.insert(parameter.key(), Binding::Object(source));
            return Ok(());
        }
        let path = self.create(parameter, source.shape.clone())?;
        self.copy(parameter, &path, &source)
    }
}
