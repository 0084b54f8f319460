//! Expressions. Their side effects become nodes that run first, under the same conditions as in the source.

use super::build::{self, binary, convert};
use super::path::{Path, is_pointer};
use super::{Binding, Lowered, Lowering};
use crate::clang::Cursor;
use clang_sys::*;
use region::{BinaryOp, Expr, ExprKind, Node, NodeKind, Place, Precision, Type, UnaryOp};

/// An assignment of any kind, `++` and `--` included.
pub struct Change<'t> {
    pub target: Cursor<'t>,
    /// Missing from a plain assignment.
    pub op: Option<BinaryOp>,
    /// Missing from `++` and `--`.
    operand: Option<Cursor<'t>>,
    gives_old_value: bool,
}

fn operator(kind: CXBinaryOperatorKind) -> Option<BinaryOp> {
    Some(match kind {
        CXBinaryOperator_Add | CXBinaryOperator_AddAssign => BinaryOp::Add,
        CXBinaryOperator_Sub | CXBinaryOperator_SubAssign => BinaryOp::Sub,
        CXBinaryOperator_Mul | CXBinaryOperator_MulAssign => BinaryOp::Mul,
        CXBinaryOperator_Div | CXBinaryOperator_DivAssign => BinaryOp::Div,
        CXBinaryOperator_Rem | CXBinaryOperator_RemAssign => BinaryOp::Rem,
        CXBinaryOperator_Shl | CXBinaryOperator_ShlAssign => BinaryOp::Shl,
        CXBinaryOperator_Shr | CXBinaryOperator_ShrAssign => BinaryOp::Shr,
        CXBinaryOperator_And | CXBinaryOperator_AndAssign => BinaryOp::BitAnd,
        CXBinaryOperator_Or | CXBinaryOperator_OrAssign => BinaryOp::BitOr,
        CXBinaryOperator_Xor | CXBinaryOperator_XorAssign => BinaryOp::BitXor,
        CXBinaryOperator_LT => BinaryOp::Lt,
        CXBinaryOperator_LE => BinaryOp::Le,
        CXBinaryOperator_GT => BinaryOp::Gt,
        CXBinaryOperator_GE => BinaryOp::Ge,
        CXBinaryOperator_EQ => BinaryOp::Eq,
        CXBinaryOperator_NE => BinaryOp::Ne,
        CXBinaryOperator_LAnd => BinaryOp::And,
        CXBinaryOperator_LOr => BinaryOp::Or,
        _ => return None,
    })
}

/// A real operand stays real beside a complex one, though some versions of clang convert it.
fn still_real(operand: Cursor) -> Cursor {
    let is_complex = |cursor: Cursor| cursor.ty().kind() == CXType_Complex;
    operand.implicitly_converted().filter(|&inner| is_complex(operand) && !is_complex(inner)).unwrap_or(operand)
}

pub fn is_null(cursor: Cursor) -> bool {
    let bare = cursor.bare();
    match bare.kind() {
        CXCursor_CStyleCastExpr => bare.operands().pop().is_some_and(is_null),
        kind => kind == CXCursor_IntegerLiteral && bare.integer() == Some(0),
    }
}

fn real_literal(literal: Cursor, ty: Type) -> Option<Expr> {
    let value = literal.real()?;
    let kind = match ty {
        Type::Real(Precision::Extended) => {
            let text = literal.first_token()?;
            let digits = text.trim_end_matches(['l', 'L', 'i', 'I', 'j', 'J']);
            digits
                .ends_with(|c: char| c.is_ascii_digit() || c == '.')
                .then(|| ExprKind::Real(digits.replace('\'', "")))?
        }
        _ if value.is_infinite() => ExprKind::Infinity,
        // The shortest digits that give the same number back.
        Type::Real(Precision::Single) => ExprKind::Real(format!("{:?}", value as f32)),
        _ => ExprKind::Real(format!("{value:?}")),
    };
    Some(Expr { ty, kind })
}

impl<'t> Lowering<'_, 't> {
    /// The value of an expression of arithmetic type.
    pub(super) fn value(&mut self, cursor: Cursor<'t>) -> Lowered<Expr> {
        let Some(ty) = cursor.ty().number() else { return self.not_a_number(cursor) };
        self.deeper(cursor, |this| Ok(convert(this.unconverted(cursor, ty)?, ty)))
    }

    fn not_a_number(&mut self, cursor: Cursor<'t>) -> Lowered<Expr> {
        if cursor.bare().kind() == CXCursor_StringLiteral {
            return self.refuse(cursor, "a string is used here");
        }
        if is_pointer(cursor) {
            return self.refuse(cursor, format!("the pointer `{}` is used as a value", self.quote(cursor.bare())));
        }
        let reason = if cursor.ty().kind() == CXType_Atomic {
            "is atomic".into()
        } else {
            format!("has the type `{}`", cursor.ty().name())
        };
        self.refuse(cursor, format!("`{}` {reason}", self.quote(cursor.bare())))
    }

    fn unconverted(&mut self, cursor: Cursor<'t>, ty: Type) -> Lowered<Expr> {
        if let Some(change) = self.change(cursor) {
            let place = self.target(change.target)?;
            return self.apply(cursor, &change, place, true);
        }
        let unknown = |this: &Self| this.refuse(cursor, "this kind of expression is not modelled");
        match (cursor.kind(), &cursor.operands()[..]) {
            (CXCursor_IntegerLiteral, _) if self.text.is_unsure_line(cursor) => {
                self.refuse(cursor, "compilers differ on `__LINE__` in a use of a macro that takes several lines")
            }
            (CXCursor_FloatingLiteral, _) => real_literal(cursor, ty).map_or_else(|| unknown(self), Ok),
            (CXCursor_ImaginaryLiteral, &[part]) => {
                let part = self.value(part)?;
                Ok(Expr { ty, kind: ExprKind::Complex(Box::new(build::whole(0, part.ty)), Box::new(part)) })
            }
            (CXCursor_GenericSelectionExpr, _) => self.refuse(cursor, "`_Generic` is not modelled"),
            (CXCursor_ParenExpr | CXCursor_CStyleCastExpr, &[.., inner]) => self.cast_operand(inner, ty),
            (CXCursor_UnexposedExpr, &[inner]) if cursor.implicitly_converted().is_some() => {
                self.cast_operand(inner, ty)
            }
            (CXCursor_DeclRefExpr, _) if cursor.referenced().is_some_and(Cursor::is_variable) => {
                match self.binding(cursor)? {
                    Binding::Value(value) => Ok(value),
                    Binding::Object(path) | Binding::Pointer(path) => self.read(cursor, &path),
                }
            }
            (CXCursor_ArraySubscriptExpr | CXCursor_MemberRefExpr | CXCursor_CompoundLiteralExpr, _) => {
                self.read_object(cursor)
            }
            (CXCursor_UnaryOperator, &[operand]) => self.unary(cursor, operand, ty),
            (CXCursor_BinaryOperator, &[left, right]) => self.binary(cursor, left, right),
            (CXCursor_ConditionalOperator, &[condition, then, otherwise]) => {
                let condition = self.truth(condition)?;
                let (then, otherwise) = self.under(cursor, &condition, |this| {
                    Ok((this.apart(|this| this.value(then))?, this.apart(|this| this.value(otherwise))?))
                })?;
                Ok(self.choose(cursor, ty, condition, then, otherwise))
            }
            (CXCursor_CallExpr, _) => self.returned_number(cursor, ty),
            (CXCursor_StmtExpr, _) => self.statement_value(cursor),
            (CXCursor_UnaryExpr, _) if cursor.integer().is_none() => self.unknown_size(cursor, ty),
            (
                CXCursor_IntegerLiteral
                | CXCursor_CharacterLiteral
                | CXCursor_UnaryExpr
                | CXCursor_DeclRefExpr
                | CXCursor_CXXBoolLiteralExpr,
                _,
            ) => cursor.integer().map_or_else(|| unknown(self), |value| Ok(Expr::int(value, ty))),
            _ if cursor.first_token().is_some_and(|token| token == "__builtin_offsetof") => {
                cursor.integer().map_or_else(|| unknown(self), |value| Ok(Expr::int(value, ty)))
            }
            _ => unknown(self),
        }
    }

    fn cast_operand(&mut self, operand: Cursor<'t>, ty: Type) -> Lowered<Expr> {
        if ty == Type::Bool && is_pointer(operand) { self.is_set(operand) } else { self.value(operand) }
    }

    fn read_object(&mut self, cursor: Cursor<'t>) -> Lowered<Expr> {
        let path = self.object(cursor)?;
        self.read(cursor, &path)
    }

    pub(super) fn read(&mut self, cursor: Cursor, path: &Path<'t>) -> Lowered<Expr> {
        let place = self.place(cursor, path)?;
        Ok(self.read_place(place))
    }

    fn read_place(&mut self, place: Place) -> Expr {
        let is_shared = !self.is_private(place.variable);
        self.effects.shared_reads.extend(is_shared.then_some(place.variable));
        let ty = self.entries[place.variable.0].variable.ty;
        build::load(place, ty)
    }

    /// An integer that is zero just when `cursor` is false.
    pub(super) fn truth(&mut self, cursor: Cursor<'t>) -> Lowered<Expr> {
        if is_pointer(cursor) {
            return self.is_set(cursor);
        }
        let value = match self.sign_bit(cursor.bare())? {
            Some(negative) => negative,
            None => self.value(cursor)?,
        };
        let zero = build::whole(0, value.ty);
        Ok(if value.ty.is_integer() { value } else { binary(BinaryOp::Ne, value, zero) })
    }

    fn unary(&mut self, cursor: Cursor<'t>, operand: Cursor<'t>, ty: Type) -> Lowered<Expr> {
        match cursor.unary_operator() {
            CXUnaryOperator_Deref => self.read_object(cursor),
            CXUnaryOperator_Plus | CXUnaryOperator_Extension => self.value(operand),
            CXUnaryOperator_Minus => Ok(build::unary(UnaryOp::Neg, self.value(operand)?, ty)),
            CXUnaryOperator_LNot => Ok(build::unary(UnaryOp::Not, self.truth(operand)?, Type::INT)),
            CXUnaryOperator_Not if ty.is_integer() => Ok(build::unary(UnaryOp::BitNot, self.value(operand)?, ty)),
            CXUnaryOperator_Not => self.complex_part("conj", operand, ty),
            CXUnaryOperator_Real => self.complex_part("creal", operand, ty),
            CXUnaryOperator_Imag => self.complex_part("cimag", operand, ty),
            _ => self.refuse(cursor, "this operator is not modelled"),
        }
    }

    fn binary(&mut self, cursor: Cursor<'t>, left: Cursor<'t>, right: Cursor<'t>) -> Lowered<Expr> {
        match operator(cursor.binary_operator()) {
            None => {
                self.discard(left)?;
                self.value(right)
            }
            Some(op @ (BinaryOp::And | BinaryOp::Or)) => {
                let left = self.truth(left)?;
                let (effects, right) = self.under(cursor, &left, |this| this.apart(|this| this.truth(right)))?;
                if effects.is_empty() {
                    return Ok(binary(op, left, right));
                }
                let evaluated = (effects, binary(BinaryOp::Ne, right, Expr::int(0, Type::INT)));
                let skipped = (Vec::new(), Expr::int((op == BinaryOp::Or).into(), Type::INT));
                let (then, otherwise) = if op == BinaryOp::And { (evaluated, skipped) } else { (skipped, evaluated) };
                Ok(self.choose(cursor, Type::INT, left, then, otherwise))
            }
            Some(op @ (BinaryOp::Eq | BinaryOp::Ne)) if is_pointer(left) && (is_null(left) || is_null(right)) => {
                let set = self.is_set(if is_null(left) { right } else { left })?;
                Ok(binary(op, set, Expr::int(0, Type::INT)))
            }
            Some(op) if is_pointer(left) && is_pointer(right) => {
                let [left, right] = self.positions(cursor, [left, right])?;
                Ok(binary(op, left, right))
            }
            Some(op) => Ok(binary(op, self.value(still_real(left))?, self.value(still_real(right))?)),
        }
    }

    /// `condition ? then : otherwise`, where each side comes with its side effects.
    fn choose(
        &mut self,
        cursor: Cursor,
        ty: Type,
        condition: Expr,
        then: (Vec<Node>, Expr),
        otherwise: (Vec<Node>, Expr),
    ) -> Expr {
        if then.0.is_empty() && otherwise.0.is_empty() {
            return build::select(condition, convert(then.1, ty), convert(otherwise.1, ty));
        }
        let span = self.span(cursor);
        let result = self.temporary("choice", ty, span);
        let [then, otherwise] = [then, otherwise].map(|(mut nodes, value)| {
            nodes.push(Node { span, kind: NodeKind::Assign { target: result.clone(), value: convert(value, ty) } });
            nodes
        });
        self.emit(span, NodeKind::If { condition, then, otherwise });
        build::load(result, ty)
    }

    pub(super) fn change(&self, cursor: Cursor<'t>) -> Option<Change<'t>> {
        let (op, gives_old_value) = match cursor.kind() {
            CXCursor_CompoundAssignOperator => (operator(cursor.binary_operator()), false),
            CXCursor_BinaryOperator if cursor.binary_operator() == CXBinaryOperator_Assign => (None, false),
            CXCursor_UnaryOperator => match cursor.unary_operator() {
                CXUnaryOperator_PreInc => (Some(BinaryOp::Add), false),
                CXUnaryOperator_PreDec => (Some(BinaryOp::Sub), false),
                CXUnaryOperator_PostInc => (Some(BinaryOp::Add), true),
                CXUnaryOperator_PostDec => (Some(BinaryOp::Sub), true),
                _ => return None,
            },
            _ => return None,
        };
        let operands = cursor.operands();
        Some(Change { target: *operands.first()?, op, operand: operands.get(1).copied(), gives_old_value })
    }

    fn target(&mut self, cursor: Cursor<'t>) -> Lowered<Place> {
        let path = self.object(cursor)?;
        self.place(cursor, &path)
    }

    /// Makes a change to `place`. The result is the expression's value if that is `wanted`.
    pub(super) fn apply(
        &mut self,
        cursor: Cursor<'t>,
        change: &Change<'t>,
        place: Place,
        wanted: bool,
    ) -> Lowered<Expr> {
        let (span, ty) = (self.span(cursor), self.entries[place.variable.0].variable.ty);
        let operand = match change.operand {
            Some(operand) => self.value(if change.op.is_some() { still_real(operand) } else { operand })?,
            None => Expr::int(1, Type::INT),
        };
        let name = self.entries[place.variable.0].variable.name.clone();
        let mut old = None;
        let mut new = convert(
            match change.op {
                Some(op) => {
                    let current = self.read_place(place.clone());
                    old = (wanted && change.gives_old_value).then(|| self.saved(&name, current.clone(), span));
                    binary(op, current, operand)
                }
                None => operand,
            },
            ty,
        );
        if wanted && old.is_none() && !build::is_literal(&new) {
            new = self.saved(&name, new, span);
        }
        self.assign(span, place, new.clone());
        Ok(old.unwrap_or(new))
    }

    /// Evaluates an expression for its side effects alone.
    pub(super) fn discard(&mut self, cursor: Cursor<'t>) -> Lowered<()> {
        let bare = cursor.bare();
        self.deeper(bare, |this| match (this.change(bare), bare.kind(), &bare.operands()[..]) {
            (Some(_), ..) if is_pointer(bare) => this.step_pointer(bare, false).map(drop),
            (Some(_), _, &[target, source]) if bare.ty().kind() == CXType_Record => {
                let (target, source) = (this.object(target)?, this.struct_value(source)?);
                this.copy(bare, &target, &source)
            }
            (Some(change), ..) => {
                let place = this.target(change.target)?;
                this.apply(bare, &change, place, false).map(drop)
            }
            (_, CXCursor_BinaryOperator, &[left, right]) if bare.binary_operator() == CXBinaryOperator_Comma => {
                this.discard(left)?;
                this.discard(right)
            }
            (_, CXCursor_CStyleCastExpr, &[.., inner]) => this.discard(inner),
            (_, CXCursor_UnaryOperator, &[inner]) if bare.unary_operator() == CXUnaryOperator_Extension => {
                this.discard(inner)
            }
            (_, CXCursor_ConditionalOperator, &[condition, then, otherwise]) => {
                let condition = this.truth(condition)?;
                let (then, otherwise) = this.under(bare, &condition, |this| {
                    let mut side =
                        |side| this.branch(&condition, Some(side), |this| this.nodes(|this| this.discard(side)));
                    Ok((side(then)?, side(otherwise)?))
                })?;
                this.emit(this.span(bare), NodeKind::If { condition, then, otherwise });
                Ok(())
            }
            (_, CXCursor_StmtExpr, _) => this.enclosed(bare.children()),
            (_, CXCursor_CallExpr, _) => this.discarded_call(bare),
            _ if is_pointer(bare) => this.pointer(bare).map(drop),
            _ => this.value(bare).map(drop),
        })
    }
}
