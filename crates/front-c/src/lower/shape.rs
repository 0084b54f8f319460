//! The layout of objects: C's types, with the lengths of their arrays as expressions.

use super::build::{self, index};
use super::{Lowered, Lowering};
use crate::clang::{CType, Cursor};
use clang_sys::*;
use region::{Expr, Type};

#[derive(Clone, PartialEq)]
pub enum Shape<'t> {
    Number(Type),
    /// The length is missing from `a[]`.
    Array(Box<Shape<'t>>, Option<Expr>),
    Pointer(Box<Shape<'t>>),
    Struct(CType<'t>),
    Void,
    /// Cannot be modelled: the text ends a sentence that begins with the object's name.
    Other(String),
}

impl<'t> Shape<'t> {
    /// `length` gives the length of the variable-length array that lies so many subscripts down.
    pub fn of(ty: CType<'t>, length: &mut dyn FnMut(usize, CType<'t>) -> Option<Expr>) -> Shape<'t> {
        Shape::at_level(ty, 0, length)
    }

    fn at_level(ty: CType<'t>, level: usize, length: &mut dyn FnMut(usize, CType<'t>) -> Option<Expr>) -> Shape<'t> {
        if ty.is_volatile() {
            return Shape::Other("is volatile".into());
        }
        if let Some(target) = ty.target() {
            let inner = Box::new(Shape::at_level(target, level + 1, length));
            return match ty.kind() {
                CXType_Pointer => Shape::Pointer(inner),
                CXType_VariableArray => Shape::Array(inner, length(level, ty)),
                _ => Shape::Array(inner, ty.length().map(index)),
            };
        }
        match (ty.number(), ty.kind()) {
            (Some(number), _) => Shape::Number(number),
            (_, CXType_Void) => Shape::Void,
            (_, CXType_Atomic) => Shape::Other("is atomic".into()),
            (_, CXType_Record) if ty.declaration().kind() == CXCursor_StructDecl => Shape::Struct(ty),
            (_, CXType_Record) => Shape::Other("is a union".into()),
            _ => Shape::Other(format!("has the type `{}`", ty.name())),
        }
    }

    pub fn of_field(field: Cursor<'t>) -> Shape<'t> {
        if field.is_bit_field() {
            Shape::Other("is a bit-field".into())
        } else {
            Shape::of(field.ty(), &mut |_, _| None)
        }
    }

    /// A parameter declared as an array is a pointer, and its first bound is no guarantee.
    pub fn adjusted(self, declaration: Cursor) -> Shape<'t> {
        match self {
            Shape::Array(element, _) if declaration.kind() == CXCursor_ParmDecl => Shape::Pointer(element),
            other => other,
        }
    }

    /// What is left without all the array levels.
    pub fn innermost(&self) -> &Shape<'t> {
        if let Shape::Array(element, _) = self { element.innermost() } else { self }
    }

    /// Its size as a number of `unit`s, if that is a whole number.
    pub fn size_in(&self, unit: Type) -> Option<Expr> {
        let whole = |bytes: u64| bytes.is_multiple_of(unit.bytes() as u64).then(|| index(bytes / unit.bytes() as u64));
        match self {
            Shape::Number(ty) => whole(ty.bytes() as u64),
            Shape::Struct(ty) => whole(ty.bytes()?),
            Shape::Array(element, length) => Some(build::times(length.clone()?, element.size_in(unit)?)),
            _ => None,
        }
    }
}

/// The bound written for each level of `ty`, given the expressions within its declarator, which come in reverse.
/// There are none if a typedef or `typeof` makes the match uncertain.
fn written_bounds<'t>(ty: CType<'t>, mut expressions: Vec<Cursor<'t>>) -> Vec<Option<Cursor<'t>>> {
    let mut bounds = Vec::new();
    for level in std::iter::successors(Some(ty), |ty| ty.target()) {
        let bound = matches!(level.kind(), CXType_ConstantArray | CXType_VariableArray).then(|| expressions.pop());
        bounds.push(bound.flatten());
    }
    // The first bound may come from an initializer, and `typeof` brings an expression that is no bound.
    let levels = std::iter::successors(Some(ty), |ty| ty.target());
    let agrees = levels.zip(&bounds).all(|(level, bound)| {
        bound.is_none_or(|bound| {
            bound.ty().number().is_some_and(Type::is_integer)
                && level.length().is_none_or(|length| bound.integer() == Some(length.into()))
        })
    });
    if agrees && expressions.is_empty() { bounds } else { Vec::new() }
}

impl<'t> Lowering<'_, 't> {
    /// The bounds written in a declaration or a cast.
    pub(super) fn bounds(&self, holder: Cursor<'t>) -> Vec<Option<Cursor<'t>>> {
        let mut expressions = holder.operands();
        if holder.is_expression() || holder.initializer().is_some() {
            expressions.pop();
        }
        written_bounds(holder.ty(), expressions)
    }

    /// The shape of a declaration or a cast that is evaluated here, so that its bounds have their present values.
    pub(super) fn fresh_shape(&mut self, holder: Cursor<'t>) -> Lowered<Shape<'t>> {
        let bounds = self.bounds(holder);
        let mut known = true;
        let shape = Shape::of(holder.ty(), &mut |level, _| {
            let length = bounds.get(level).copied().flatten().and_then(|bound| self.peek(bound));
            let length = length.map(|mut length| {
                build::substitute(&mut length, &|variable| self.origins.get(&variable).cloned());
                build::convert(length, Type::INDEX)
            });
            let unused = level == 0 && holder.kind() == CXCursor_ParmDecl;
            known &= length.as_ref().is_some_and(|length| unused || is_total(length) && !self.is_given_up(holder));
            if let Some(length) = length.as_ref().filter(|_| !unused) {
                self.note_length(holder, length);
            }
            length
        });
        if !known {
            let name = if holder.is_expression() { "this cast".into() } else { format!("`{}`", holder.name()) };
            return self.refuse(holder, format!("the array bounds of {name} are not the same throughout the region"));
        }
        Ok(shape.adjusted(holder))
    }

    /// The shape of a variable that exists already. A bound whose variables may have changed since is asked of
    /// `sizeof`.
    pub(super) fn existing_shape(&mut self, variable: Cursor<'t>) -> Shape<'t> {
        let bounds = self.bounds(variable);
        let name = variable.name();
        let shape = Shape::of(variable.ty(), &mut |level, ty| {
            if level == 0 && variable.kind() == CXCursor_ParmDecl {
                return None;
            }
            let since = variable.start().offset()..usize::MAX;
            let written = bounds.get(level).copied().flatten().and_then(|bound| self.peek(bound));
            let unchanged = written.filter(|length| {
                is_total(length) && !build::reads(length, &|read| !self.is_unchanged(read, since.clone()))
            });
            unchanged
                .map(|length| build::convert(length, Type::INDEX))
                .or_else(|| self.measured(variable, &name, level, ty))
        });
        shape.adjusted(variable)
    }

    fn measured(&mut self, variable: Cursor<'t>, name: &str, level: usize, ty: CType) -> Option<Expr> {
        // `sizeof` evaluates an operand of variable length, so that must not read a table of pointers.
        let between = std::iter::successors(variable.ty().target(), |ty| ty.target());
        if between.take(level).any(|ty| !ty.is_array()) {
            return None;
        }
        let array = format!("{name}{}", "[0]".repeat(level));
        let quotient = format!("(long)sizeof {array} / (long)sizeof {array}[0]");
        let varies = std::iter::successors(ty.target(), |ty| ty.target()).any(|ty| ty.kind() == CXType_VariableArray);
        let spelling = match varies {
            true => format!("(sizeof {array}[0] ? {quotient} : 0)"),
            false => format!("({quotient})"),
        };
        Some(self.synthetic(format!("length of {array}"), spelling, Vec::new(), Type::INDEX))
    }
}

/// Whether it is integer arithmetic that cannot trap.
fn is_total(length: &Expr) -> bool {
    use region::{BinaryOp, ExprKind};
    !length.any(&|part| match &part.kind {
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => build::constant(divisor).is_none_or(|d| d <= 0),
        ExprKind::Call(..) => true,
        _ => !part.ty.is_integer(),
    })
}
