//! Declarations in a block, and the lengths of variable-length arrays.
//!
//! A length is fixed where its declarator stands, so it is saved in a temporary. Before a loop it can be spelled
//! through any variable whose type has it: for `double (*a)[n]`, as `sizeof *a / sizeof **a`.

use super::arithmetic::convert;
use super::object::Object;
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Expr, Kind, Op, VarId};
use std::ops::Range;

impl<'t> Lowering<'t> {
    pub(super) fn declaration(&mut self, statement: Cursor<'t>, tokens: Range<usize>) -> Lowered<()> {
        let all = statement.children();
        for &cursor in &all {
            let is_linked = matches!(cursor.kind(), CXCursor_VarDecl | CXCursor_FunctionDecl) && cursor.has_linkage();
            self.has_renaming |= is_linked && self.renames(cursor, tokens.clone());
            let ty = Type::new(cursor.ty());
            let is_constant_array = ty.form() == Form::Array && ty.levels().any(|level| level.raw.is_const());
            if cursor.kind() != CXCursor_VarDecl
                || is_constant_array
                || ty.levels().any(|level| level.raw.kind() == CXType_VariableArray)
            {
                self.frame.rigid.push(tokens.start);
            }
            match cursor.kind() {
                CXCursor_TypedefDecl => self.save_lengths(ty, cursor.operands())?,
                CXCursor_VarDecl if cursor.is_automatic() => self.declare_automatic(cursor, tokens.clone())?,
                CXCursor_VarDecl => {
                    let id = if is_linked {
                        self.linked_variable(cursor)
                    } else {
                        self.local_static(cursor, tokens.clone())
                    };
                    self.variables.insert(cursor.key(), id);
                    self.note_declarators(id, &all, tokens.clone());
                    if !is_linked {
                        self.declare_lengths(cursor)?;
                        self.initialise_static(id, cursor);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a declaration in a block gives a symbol another name or binding than it has at file scope.
    fn renames(&self, cursor: Cursor, tokens: Range<usize>) -> bool {
        let is_binding = |name| matches!(name, "weak" | "alias" | "constructor" | "destructor");
        tokens.clone().any(|at| self.source.is_asm(at)) && cursor.asm_label().is_some()
            || self.source.attributes(tokens).any(is_binding)
    }

    fn declare_automatic(&mut self, variable: Cursor<'t>, tokens: Range<usize>) -> Lowered<()> {
        let (id, ty) = (self.local(variable, tokens), Type::of(variable));
        self.declare_lengths(variable)?;
        self.emit(Kind::Declare(id, self.size(ty)));
        match variable.initializer() {
            Some(initialiser) => self.initialise(Object::whole(id, ty), initialiser),
            None => Ok(()),
        }
    }

    /// Adds a parameter or an automatic variable, whose declaration begins with `tokens`.
    pub(super) fn local(&mut self, variable: Cursor<'t>, tokens: Range<usize>) -> VarId {
        let (name, ty, source) = (variable.name(), Type::of(variable), self.source);
        let is_sheltered = !matches!(ty.form(), Form::Array | Form::Record) && !self.frame.addressed.contains(&*name);
        let id = self.automatic(name, (!ty.is_variable_length()).then_some(ty.shape.bytes));
        self.variables.insert(variable.key(), id);
        if is_sheltered {
            self.frame.sheltered.insert(id);
        }
        if variable.is_register() {
            let keyword = source.outermost(tokens).find(|&at| source.word(at) == "register");
            let Some(keyword) = keyword.filter(|_| variable.asm_label().is_none()) else { return id };
            self.anchors.registers.insert(id, keyword);
        }
        self.note_usable(id, variable, true);
        id
    }

    /// Saves the lengths in the type of a variable, and notes how to spell them.
    pub(super) fn declare_lengths(&mut self, variable: Cursor<'t>) -> Lowered<()> {
        let ty = Type::of(variable);
        if !ty.levels().any(|level| level.raw.kind() == CXType_VariableArray) {
            return Ok(());
        }
        let initialiser = variable.initializer().map(Cursor::key);
        let written = variable.operands().into_iter().filter(|operand| Some(operand.key()) != initialiser).collect();
        self.save_lengths(ty, written)?;
        let Some(&id) = self.variables.get(&variable.key()) else { return Ok(()) };
        let mut spelling = variable.name();
        // Going through a second pointer would load it.
        for (_, level) in ty.levels().enumerate().take_while(|(k, level)| *k == 0 || level.form() == Form::Array) {
            if let Some(Expr::Load(place)) = self.lengths.get(&level.raw.identity())
                && let Expr::Address(length) = place.address
                && let Some(usable) = self.usable.get_mut(&id).filter(|_| level.is_variable_length())
            {
                let text = format!("(sizeof *{spelling} ? sizeof {spelling} / sizeof *{spelling} : 0)");
                usable.lengths.push(length);
                self.anchors.lengths.insert((id, length), text);
            }
            spelling.insert(0, '*');
        }
        Ok(())
    }

    /// Evaluates the expressions that are `written` in a type, and saves those that are lengths of variable-length
    /// arrays. libclang gives the innermost first.
    pub(super) fn save_lengths(&mut self, ty: Type<'t>, mut written: Vec<Cursor<'t>>) -> Lowered<()> {
        if !ty.levels().any(|level| level.raw.kind() == CXType_VariableArray) {
            return Ok(());
        }
        let mut arrays =
            ty.levels().filter(|level| matches!(level.raw.kind(), CXType_ConstantArray | CXType_VariableArray));
        let (mut parts, mut is_matched) = (Vec::new(), true);
        while let Some(expression) = written.pop() {
            let (statements, value) = self.apart(|this| this.value(expression))?;
            let is_length = self.source.word(self.tokens(expression).end) == "]";
            let level = if is_length { arrays.next() } else { None };
            // An initialiser may have given a length that is not written.
            is_matched &=
                level.and_then(|level| level.raw.length()).is_none_or(|length| value == Expr::Integer(length as i64));
            parts.push((statements, convert(value, Type::of(expression).shape, Shape::LONG), level));
        }
        self.unsequenced(
            parts.iter_mut().map(|(statements, value, _)| (std::mem::take(statements), &*value)).collect(),
        );
        for (_, value, level) in parts {
            match level.filter(|level| is_matched && level.is_variable_length()) {
                Some(level) => {
                    let length = self.saved(value, Shape::LONG);
                    self.lengths.insert(level.raw.identity(), length);
                }
                None => self.discard(value),
            }
        }
        Ok(())
    }

    /// The number of elements of an array, if its type has one.
    pub(super) fn length(&self, array: Type) -> Option<Expr> {
        match array.raw.length() {
            Some(length) => Some(Expr::Integer(length as i64)),
            None => self.lengths.get(&array.raw.identity()).cloned(),
        }
    }

    pub(super) fn size(&self, ty: Type) -> Expr {
        match ty.target().filter(|_| ty.is_variable_length()) {
            Some(element) => self.length(ty).unwrap_or_else(Expr::unknown).with(Op::Multiply, self.size(element)),
            None => Expr::Integer(ty.shape.bytes as i64),
        }
    }
}
