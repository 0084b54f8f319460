//! The values and the effects of expressions.

use super::arithmetic::{assigning, binary, condition, convert, operation};
use super::object::Object;
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, NOT_UNDERSTOOD, Unreadable, operands};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Expr, Op};

/// A value is saved in a temporary after so many levels, to keep the IR's expressions shallow.
const LEVELS_PER_TEMPORARY: usize = 96;

fn is_step(operator: CXUnaryOperatorKind) -> bool {
    matches!(
        operator,
        CXUnaryOperator_PostInc | CXUnaryOperator_PostDec | CXUnaryOperator_PreInc | CXUnaryOperator_PreDec
    )
}

/// An integer constant, modulo 2 to the 64.
fn constant(expression: Cursor) -> Option<Expr> {
    Type::of(expression).shape.is_integer().then(|| expression.integer())?.map(|value| Expr::Integer(value as i64))
}

impl<'t> Lowering<'t> {
    /// Emits the effects of an expression whose value is not used.
    pub(super) fn effects(&mut self, expression: Cursor<'t>) -> Lowered<()> {
        let value = self.deeper(|this| this.evaluate(expression, false))?;
        self.discard(value);
        Ok(())
    }

    pub(super) fn value(&mut self, expression: Cursor<'t>) -> Lowered<Expr> {
        self.frame.expression_depth += 1;
        let value = self.deeper(|this| this.evaluate(expression, true));
        let is_deep = self.frame.expression_depth.is_multiple_of(LEVELS_PER_TEMPORARY);
        self.frame.expression_depth -= 1;
        if is_deep { Ok(self.saved(value?, Type::of(expression).shape)) } else { value }
    }

    /// An integer that is zero if `expression` is.
    pub(super) fn condition(&mut self, expression: Cursor<'t>) -> Lowered<Expr> {
        Ok(condition(self.value(expression)?, Type::of(expression).shape))
    }

    /// Unless it `is_used`, the result only has the loads that are left to do.
    pub(super) fn evaluate(&mut self, expression: Cursor<'t>, is_used: bool) -> Lowered<Expr> {
        match expression.kind() {
            CXCursor_IntegerLiteral | CXCursor_CharacterLiteral | CXCursor_CXXBoolLiteralExpr => {
                Ok(constant(expression).unwrap_or_else(Expr::unknown))
            }
            CXCursor_CXXNullPtrLiteralExpr => Ok(0.into()),
            CXCursor_FloatingLiteral | CXCursor_ImaginaryLiteral => {
                Ok(operation(self.source.word(self.first_token(expression)), Vec::new(), 0))
            }
            CXCursor_DeclRefExpr if let Some(value) = self.named_constant(expression) => Ok(value),
            CXCursor_DeclRefExpr
            | CXCursor_StringLiteral
            | CXCursor_CompoundLiteralExpr
            | CXCursor_ArraySubscriptExpr
            | CXCursor_MemberRefExpr => self.load(expression),
            CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator => self.binary(expression, is_used),
            CXCursor_CallExpr => self.call(expression, is_used),
            CXCursor_ConditionalOperator => self.conditional(expression, is_used),
            CXCursor_StmtExpr => self.statement_expression(expression, is_used),
            CXCursor_UnaryExpr => self.size_of(expression),
            CXCursor_CStyleCastExpr => {
                let mut written = expression.operands();
                let operand = written.pop().ok_or(NOT_UNDERSTOOD)?;
                self.save_lengths(Type::of(expression), written)?;
                self.converted(operand, Type::of(expression).shape)
            }
            CXCursor_AddrLabelExpr => Err(Unreadable("a computed `goto`")),
            CXCursor_UnexposedExpr if let Some(operand) = expression.implicitly_converted() => {
                self.converted(operand, Type::of(expression).shape)
            }
            _ if let Some(inner) = self.stands_for(expression) => self.deeper(|this| this.evaluate(inner, is_used)),
            CXCursor_UnaryOperator => self.unary(expression, is_used),
            CXCursor_GenericSelectionExpr => self.any_association(expression),
            _ => self.special(expression),
        }
    }

    fn load(&mut self, expression: Cursor<'t>) -> Lowered<Expr> {
        let object = self.object(expression, Type::of(expression).form() != Form::Array)?;
        Ok(self.read(&object))
    }

    fn converted(&mut self, operand: Cursor<'t>, to: Shape) -> Lowered<Expr> {
        if to.form == Form::Void {
            return self.effects(operand).map(|()| 0.into());
        }
        Ok(convert(self.value(operand)?, Type::of(operand).shape, to))
    }

    /// The value of an enumerator, or of a static integer that is `const`: the IR has no other place for it.
    fn named_constant(&self, name: Cursor<'t>) -> Option<Expr> {
        let declaration = name.referenced()?;
        let is_fixed = || {
            let (ty, global) = (declaration.ty(), self.globals.get(&declaration.name()));
            let is_weak = global.is_some_and(|global| global.has_attribute(self.source, &["weak"]));
            ty.is_const() && !ty.is_volatile() && !is_weak
        };
        match declaration.kind() {
            CXCursor_EnumConstantDecl => Some(constant(name).unwrap_or_else(Expr::unknown)),
            CXCursor_VarDecl if !declaration.is_automatic() && is_fixed() => constant(name),
            _ => None,
        }
    }

    /// `sizeof` and `_Alignof`, which evaluate their operand only if it is a variable-length array.
    fn size_of(&mut self, expression: Cursor<'t>) -> Lowered<Expr> {
        if let Some(value) = constant(expression) {
            return Ok(value);
        }
        let mut written = expression.operands();
        if let [array] = written[..]
            && Type::of(array).is_variable_length()
        {
            let object = self.object(array, false)?;
            self.discard(object.address);
            return Ok(self.size(object.ty));
        }
        written.sort_by_key(|length| length.start().offset());
        written.dedup_by_key(|length| length.key());
        Ok(Expr::real(self.values(&written)?, 1))
    }

    /// The built-in forms that are not calls to libclang.
    fn special(&mut self, expression: Cursor<'t>) -> Lowered<Expr> {
        let written = expression.operands();
        match self.source.word(self.first_token(expression)) {
            _ if written.len() == 4 && self.tokens(written[0]).start == self.first_token(expression) => {
                self.or_else(expression, written[0], written[3])
            }
            "__builtin_va_arg" => self.next_argument(expression, *written.last().ok_or(NOT_UNDERSTOOD)?),
            "__builtin_offsetof" | "__builtin_types_compatible_p" if let Some(value) = constant(expression) => {
                Ok(value)
            }
            "__builtin_offsetof" | "__builtin_convertvector" | "__builtin_shufflevector" => {
                Ok(Expr::real(self.values(&written)?, 1))
            }
            name if name.starts_with("__atomic_") || name.starts_with("__c11_atomic_") => {
                let handed = self.values(&written)?;
                Ok(self.unknown_effect("an atomic operation", handed, Type::of(expression).shape))
            }
            _ => Err(NOT_UNDERSTOOD),
        }
    }

    fn unary(&mut self, expression: Cursor<'t>, is_used: bool) -> Lowered<Expr> {
        let ([operand], operator) = (operands(expression)?, expression.unary_operator());
        let (shape, wraps) = (Type::of(expression).shape, self.dialect.wraps);
        Ok(match operator {
            CXUnaryOperator_Deref => self.load(expression)?,
            CXUnaryOperator_AddrOf => self.object(operand, false)?.address,
            CXUnaryOperator_Plus => self.value(operand)?,
            CXUnaryOperator_LNot if shape.is_integer() => self.condition(operand)?.negated(),
            CXUnaryOperator_Minus if shape.is_integer() => {
                binary(CXBinaryOperator_Sub, 0.into(), self.value(operand)?, shape, wraps)
            }
            CXUnaryOperator_Not if shape.is_integer() => {
                binary(CXBinaryOperator_Sub, (-1).into(), self.value(operand)?, shape, false)
            }
            _ if is_step(operator) => {
                let start = self.out.len();
                let object = self.object(operand, true)?;
                let mut old = self.read(&object);
                let is_late = matches!(operator, CXUnaryOperator_PostInc | CXUnaryOperator_PostDec);
                if is_used && is_late {
                    old = self.saved(old, shape);
                }
                let is_upward = matches!(operator, CXUnaryOperator_PostInc | CXUnaryOperator_PreInc);
                let operator = if is_upward { CXBinaryOperator_Add } else { CXBinaryOperator_Sub };
                let new = self.updated(operator, object.ty, old.clone(), 1.into(), Shape::INT);
                let new = self.assign(&object, new, is_used && !is_late);
                if !is_used {
                    self.offer_assignment(expression, &object, start, false);
                }
                if is_used && is_late { old } else { new }
            }
            _ if shape.form == Form::Opaque => Expr::real(vec![self.value(operand)?], 1),
            _ => operation(("unary", operator, Type::of(operand).shape), vec![self.value(operand)?], 1),
        })
    }

    fn binary(&mut self, expression: Cursor<'t>, is_used: bool) -> Lowered<Expr> {
        let ([left, right], operator) = (operands(expression)?, expression.binary_operator());
        let (left_type, right_type) = (Type::of(left), Type::of(right));
        match operator {
            CXBinaryOperator_Comma => {
                self.effects(left)?;
                return if is_used { self.settled(right) } else { self.effects(right).map(|()| 0.into()) };
            }
            CXBinaryOperator_LAnd | CXBinaryOperator_LOr => {
                return self.logical(left, right, operator == CXBinaryOperator_LAnd, is_used);
            }
            _ if operator == CXBinaryOperator_Assign || assigning(operator).is_some() => {
                let (first, object) = self.apart(|this| this.object(left, true))?;
                let (second, value) = self.apart(|this| this.value(right))?;
                let (start, is_plain) = (self.out.len(), first.is_empty());
                self.unsequenced(vec![(first, &object.address), (second, &value)]);
                let value = match assigning(operator) {
                    Some(operator) => {
                        let old = self.read(&object);
                        self.updated(operator, object.ty, old, value, right_type.shape)
                    }
                    None => convert(value, right_type.shape, left_type.shape),
                };
                let value = self.assign(&object, value, is_used);
                if !is_used {
                    self.offer_assignment(expression, &object, start, is_plain);
                }
                return Ok(value);
            }
            _ => {}
        }
        let [a, b] = self.values(&[left, right])?.try_into().map_err(|_| NOT_UNDERSTOOD)?;
        let is_additive = matches!(operator, CXBinaryOperator_Add | CXBinaryOperator_Sub);
        Ok(match (left_type.shape.is_address(), right_type.shape.is_address()) {
            (true, true) if is_additive => a.with(Op::Subtract, b).with(Op::Divide, self.stride(left_type)),
            (true, false) if is_additive => self.updated(operator, left_type, a, b, right_type.shape),
            (false, true) if is_additive => self.updated(operator, right_type, b, a, left_type.shape),
            // A real operand of a complex operation is not converted.
            _ if right_type.form() == Form::Complex => binary(operator, a, b, right_type.shape, false),
            _ => binary(operator, a, b, left_type.shape, self.dialect.wraps),
        })
    }

    /// What `old operator= operand` stores in an object of type `ty`.
    fn updated(&self, operator: CXBinaryOperatorKind, ty: Type, old: Expr, operand: Expr, shape: Shape) -> Expr {
        if ty.shape.is_address() {
            let bytes = operand.with(Op::Multiply, self.stride(ty));
            let is_forward = operator == CXBinaryOperator_Add;
            return old.with(Op::Offset, if is_forward { bytes } else { Expr::Integer(0).with(Op::Subtract, bytes) });
        }
        let is_shift = matches!(operator, CXBinaryOperator_Shl | CXBinaryOperator_Shr);
        let common = if is_shift { ty.shape.promoted() } else { ty.shape.common(shape) };
        let operand = if is_shift { operand } else { convert(operand, shape, common) };
        convert(binary(operator, convert(old, ty.shape, common), operand, common, self.dialect.wraps), common, ty.shape)
    }

    /// Stores `value`, and gives the value of the assignment if that `is_used`.
    fn assign(&mut self, object: &Object<'t>, value: Expr, is_used: bool) -> Expr {
        let stored = self.place(object).load();
        if !is_used || !self.is_exposed(&stored) {
            self.write(object, value);
            return if is_used { stored } else { 0.into() };
        }
        let value = self.saved(value, object.ty.shape);
        self.write(object, value.clone());
        if object.bit_field_bytes.is_some() { Expr::real(vec![value], 1) } else { value }
    }
}
