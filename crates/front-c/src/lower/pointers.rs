//! Local pointers, which are replaced by the arrays that they point into.
//!
//! A pointer gets its value where it is declared, or later from a statement `p = ...;`. It stands for that value to the
//! end of the block. If anything else looks at it, it is given up, and the next round keeps it as written.
//! If it or its source gets another value, the next round makes it a variable: see [`super::pointer_variables`].

use super::build::{constant, index};
use super::expression::is_null;
use super::path::{Path, Step, is_pointer};
use super::shape::Shape;
use super::{Binding, Lowered, Lowering};
use crate::clang::Cursor;
use crate::usage::Use;
use clang_sys::*;

impl<'t> Lowering<'_, 't> {
    pub(super) fn declare_pointer(&mut self, declaration: Cursor<'t>, shape: Shape<'t>) -> Lowered<()> {
        let is_variable = self.is_pointer_variable(declaration);
        let value = declaration.initializer();
        let source = value.filter(|value| !(is_variable && is_null(*value)));
        let source = source.map(|value| self.full_expression(value, |this| this.pointer(value))).transpose();
        if is_variable || source.as_ref().is_ok_and(|source| source.as_ref().is_some_and(|path| self.is_nameless(path)))
        {
            let target = self.declare_holder(declaration, shape)?;
            return if value.is_some() { self.set_pointer_variable(declaration, &target, source?) } else { Ok(()) };
        }
        if self.calls.is_empty() && self.is_given_up(declaration) {
            return self.give_up_pointer(declaration, declaration);
        }
        let Some(path) = source? else {
            self.late_pointers.insert(declaration.key());
            self.replaced.extend(self.calls.is_empty().then(|| declaration.key()));
            return Ok(());
        };
        self.open_pointer(declaration, path, shape)
    }

    /// Lowers `statement` if it gives a value to a pointer.
    pub(super) fn assign_pointer(&mut self, statement: Cursor<'t>) -> Lowered<bool> {
        let is_plain =
            statement.kind() == CXCursor_BinaryOperator && statement.binary_operator() == CXBinaryOperator_Assign;
        let (&[target, value], true) = (&statement.operands()[..], is_plain && is_pointer(statement)) else {
            return Ok(false);
        };
        let source = (!is_null(value)).then(|| self.full_expression(value, |this| this.pointer(value))).transpose()?;
        let mention = target.bare();
        let can_be_replaced = |named: &Cursor| {
            let is_free = !self.bindings.contains_key(&named.key())
                && !self.is_pointer_variable(*named)
                && !self.is_given_up(*named);
            named.ty().kind() == CXType_Pointer && named.is_automatic() && !named.has_attribute("cleanup") && is_free
        };
        let named = mention.referenced().filter(|_| mention.kind() == CXCursor_DeclRefExpr).filter(can_be_replaced);
        let (Some(pointer), Some(path)) = (named, source.clone().filter(|path| !self.is_nameless(path))) else {
            return self.store_pointer(target, source).map(|()| true);
        };
        self.late_pointers.insert(pointer.key());
        self.declared.push(pointer.key());
        self.modelled.push(mention.key());
        let shape = if self.calls.is_empty() { self.existing_shape(pointer) } else { self.fresh_shape(pointer)? };
        self.open_pointer(pointer, path, shape).map(|()| true)
    }

    fn open_pointer(&mut self, pointer: Cursor<'t>, path: Path<'t>, shape: Shape<'t>) -> Lowered<()> {
        let root = &self.roots[path.root];
        if self.calls.is_empty() && root.declaration.is_some_and(|root| !self.can_name(root)) {
            return self.refuse(pointer, format!("another `{}` hides the target of `{}`", root.name, pointer.name()));
        }
        self.bind_pointer(pointer, path, shape)?;
        self.pointers.push(pointer.key());
        self.replaced.extend(self.calls.is_empty().then(|| pointer.key()));
        Ok(())
    }

    /// Ends a block: all pointers but the first `open` lose their values.
    pub(super) fn close_pointers(&mut self, open: usize) {
        for pointer in self.pointers.drain(open..) {
            self.bindings.remove(&pointer);
        }
    }

    pub(super) fn give_up_pointer<T>(&mut self, cursor: Cursor, pointer: Cursor) -> Lowered<T> {
        self.to_give_up.insert((pointer.key(), None));
        self.refuse(cursor, format!("the pointer `{}` does not stand for one array throughout", pointer.name()))
    }

    /// Makes a pointer stand for `path`, with the values that its subscripts have now.
    pub(super) fn bind_pointer(&mut self, declaration: Cursor<'t>, path: Path<'t>, shape: Shape<'t>) -> Lowered<()> {
        let mut path = self.converted_pointer(declaration, path, shape)?.loosened();
        let (name, span) = (format!("offset of {}", declaration.name()), self.span(declaration));
        let moves = self.usage.has(declaration, Use::Update);
        if moves && declaration.ty().target().is_some_and(|target| target.kind() == CXType_Void) {
            return self.refuse(declaration, format!("the pointer `{}` is changed", declaration.name()));
        }
        if moves && let Some(last) = path.last_element() {
            last.subscript.get_or_insert(index(0));
        }
        let count = path.steps.len();
        for (position, step) in path.steps.iter_mut().enumerate() {
            let Step::Element(element) = step else { continue };
            let Some(subscript) = element.subscript.take() else { continue };
            let steady =
                constant(&subscript).is_some() || declaration.kind() == CXCursor_ParmDecl && self.is_steady(&subscript);
            let is_moved = moves && position + 1 == count;
            element.subscript = Some(if steady && !is_moved { subscript } else { self.saved(&name, subscript, span) });
        }
        self.bindings.insert(declaration.key(), Binding::Pointer(path));
        Ok(())
    }
}
