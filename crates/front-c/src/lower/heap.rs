//! `malloc`, `free` and what comes with them: see [`region::Heap`].

use super::build::{self, constant};
use super::library::{callee, is_of_library};
use super::path::{Path, is_pointer};
use super::pointer_variables::ADDRESS;
use super::shape::Shape;
use super::{Lowered, Lowering};
use crate::clang::Cursor;
use crate::layout::has_loop;
use clang_sys::*;
use region::{BinaryOp, Expr, ExprKind, Heap, Home, Node, NodeKind, Type};

fn operation(op: Heap, arguments: Vec<Expr>, ty: Type) -> Expr {
    Expr { ty, kind: ExprKind::Call(op.name().into(), arguments) }
}

impl<'t> Lowering<'_, 't> {
    /// Lowers `call` if it allocates, clears or frees. Within the result is the target of the pointer that it returns.
    pub(super) fn heap_call(&mut self, call: Cursor<'t>) -> Lowered<Option<Option<Path<'t>>>> {
        let Some(function) = callee(call).filter(|function| is_of_library(*function) && !self.given_up.pointers) else {
            return Ok(None);
        };
        let result = match (function.name().as_str(), &call.arguments()[..]) {
            ("malloc", &[bytes]) => self.value(bytes).and_then(|bytes| self.allocate(call, bytes)).map(Some),
            ("aligned_alloc", &[alignment, bytes]) => {
                let is_usual =
                    |value: Expr| constant(&value).is_some_and(|value| value >= 8 && value.count_ones() == 1);
                match self.value(alignment).is_ok_and(is_usual) {
                    true => self.value(bytes).and_then(|bytes| self.allocate(call, bytes)).map(Some),
                    false => self.unknown_call(call, function),
                }
            }
            ("calloc", &[count, size]) => self.allocate_zeros(call, count, size).map(Some),
            ("memset", &[pointer, byte, bytes])
                if byte.bare().kind() == CXCursor_IntegerLiteral && byte.integer() == Some(0) =>
            {
                self.pointer(pointer).and_then(|target| {
                    let bytes = self.value(bytes)?;
                    self.operate(call, Heap::Clear, &target, Some(bytes)).map(|()| Some(target))
                })
            }
            ("free", &[pointer]) => {
                self.pointer(pointer).and_then(|target| self.operate(call, Heap::Free, &target, None)).map(|()| None)
            }
            _ => return Ok(None),
        };
        result.map(Some).or_else(|_| self.unknown_call(call, function))
    }

    fn allocate(&mut self, call: Cursor<'t>, bytes: Expr) -> Lowered<Path<'t>> {
        let span = self.span(call);
        let address = self.temporary("memory", ADDRESS, span);
        let memory = self.root(None, "memory", Home::Local, Shape::Array(Box::new(Shape::Void), None));
        let Some(first) = memory.clone().target() else { return self.unusable(call, &memory) };
        let block = self.add_holder(address.variable, first, true);
        self.assign(span, address, operation(Heap::Allocate, vec![bytes], ADDRESS));
        let target = self.new_holder(call, None, Shape::Pointer(Box::new(Shape::Void)))?;
        self.give(call, self.pointer_variables.len() - 1, self.address(block));
        Ok(target)
    }

    fn allocate_zeros(&mut self, call: Cursor<'t>, count: Cursor<'t>, size: Cursor<'t>) -> Lowered<Path<'t>> {
        let bytes = build::binary(BinaryOp::Mul, self.value(count)?, self.value(size)?);
        let target = self.allocate(call, bytes.clone())?;
        self.operate(call, Heap::Clear, &target, Some(bytes)).map(|()| target)
    }

    fn operate(&mut self, call: Cursor<'t>, op: Heap, target: &Path<'t>, bytes: Option<Expr>) -> Lowered<()> {
        let Some(pointer_variable) =
            self.pointer_at(target).filter(|pointer_variable| self.may_be_block(*pointer_variable))
        else {
            return self.refuse(call, "this memory is not allocated in the region");
        };
        let address = self.address(pointer_variable);
        let ExprKind::Load(place) = address.kind.clone() else { unreachable!("an address is a scalar") };
        self.assign(self.span(call), place, operation(op, [address].into_iter().chain(bytes).collect(), ADDRESS));
        Ok(())
    }

    /// `sizeof` of an array of variable length, which reads the bounds that are written in it.
    pub(super) fn unknown_size(&mut self, cursor: Cursor<'t>, ty: Type) -> Lowered<Expr> {
        let mut bounds = Vec::new();
        for operand in cursor.operands() {
            if !is_pointer(operand) {
                match self.apart(|this| this.value(operand))? {
                    (effects, bound) if effects.is_empty() => bounds.push(bound),
                    _ => return self.refuse(cursor, "a bound within `sizeof` has side effects"),
                }
                continue;
            }
            // The array itself is not read, so it may be the one that is being declared.
            let mut array = operand.bare();
            while array.kind() != CXCursor_DeclRefExpr {
                array = match (array.kind(), &array.operands()[..]) {
                    (CXCursor_UnaryOperator, &[inner]) if array.unary_operator() == CXUnaryOperator_Deref => {
                        inner.bare()
                    }
                    (CXCursor_ArraySubscriptExpr, &[inner, k]) if k.bare().kind() == CXCursor_IntegerLiteral => {
                        inner.bare()
                    }
                    _ => return self.refuse(cursor, "`sizeof` measures an array of variable length"),
                };
            }
            self.modelled.push(array.key());
        }
        Ok(operation(Heap::Size, bounds, ty))
    }

    /// The nodes of one side of a branch. What reports a failed allocation need not be modelled, since a kernel that
    /// allocates for itself never gets there.
    pub(super) fn branch(
        &mut self,
        condition: &Expr,
        side: Option<Cursor<'t>>,
        lower: impl FnOnce(&mut Self) -> Lowered<Vec<Node>>,
    ) -> Lowered<Vec<Node>> {
        let before = self.checkpoint();
        match (lower(self), side) {
            (Err(reason), Some(side)) if self.tests_allocation(condition) && !has_loop(side) => {
                self.roll_back(before);
                Ok(vec![Node { span: self.span(side), kind: NodeKind::Opaque { reason, inside: Vec::new() } }])
            }
            (result, _) => result,
        }
    }
}
