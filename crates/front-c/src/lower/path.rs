//! Follows an expression from a variable to the object that it designates.
//!
//! A pointer is the path to its target, so `a[i] + k`, `&a[i][k]` and a parameter that received either are the same
//! thing, and adding to one moves its last subscript.

use super::build::{self, constant, index};
use super::shape::Shape;
use super::{Binding, Lowered, Lowering};
use crate::clang::Cursor;
use clang_sys::*;
use region::{Expr, Type, UnaryOp, VarId};

#[derive(Clone)]
pub struct Element<'t> {
    /// Whether it is reached by reading a pointer, and is not part of an array object.
    pub indirect: bool,
    /// Missing from `*p` and `p->`.
    pub subscript: Option<Expr>,
    pub extent: Option<Expr>,
    pub shape: Shape<'t>,
    /// Whether a cast or a parameter has given it another shape than the declared one.
    pub reshaped: bool,
    /// In place of `subscript`: a variable that the call evaluates, and its name. See [`super::chosen`].
    pub chooser: Option<(VarId, String)>,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "most steps are elements")]
pub enum Step<'t> {
    Field(String),
    Element(Element<'t>),
}

#[derive(Clone)]
pub struct Path<'t> {
    /// An index into [`Lowering::roots`].
    pub root: usize,
    pub steps: Vec<Step<'t>>,
    /// Of the object reached.
    pub shape: Shape<'t>,
}

impl<'t> Path<'t> {
    pub fn last_element(&mut self) -> Option<&mut Element<'t>> {
        match self.steps.last_mut()? {
            Step::Element(element) => Some(element),
            Step::Field(_) => None,
        }
    }

    pub fn field(mut self, field: Cursor<'t>) -> Path<'t> {
        self.steps.push(Step::Field(field.name()));
        self.shape = Shape::of_field(field);
        self
    }

    /// The first element of this array, or the target of this pointer.
    pub fn target(mut self) -> Option<Path<'t>> {
        let element = match self.shape {
            Shape::Array(shape, length) => {
                // A last field declared with one element often has more.
                let open_ended = matches!(self.steps.last(), Some(Step::Field(_)));
                let extent = length.filter(|length| !open_ended || constant(length) > Some(1));
                Element {
                    indirect: false,
                    subscript: Some(index(0)),
                    extent,
                    shape: *shape,
                    reshaped: false,
                    chooser: None,
                }
            }
            Shape::Pointer(shape) => {
                Element { indirect: true, subscript: None, extent: None, shape: *shape, reshaped: false, chooser: None }
            }
            _ => return None,
        };
        self.shape = element.shape.clone();
        self.steps.push(Step::Element(element));
        Some(self)
    }

    /// The object `offset` places further on. Only an element has neighbours.
    pub fn moved(mut self, offset: Expr) -> Option<Path<'t>> {
        let offset = build::convert(offset, Type::INDEX);
        match self.last_element() {
            Some(Element { subscript, .. }) => {
                *subscript = Some(build::plus(subscript.take().unwrap_or(index(0)), offset))
            }
            None if constant(&offset) == Some(0) => {}
            None => return None,
        }
        Some(self)
    }

    /// Programs do walk a pointer from one row into the next, so it promises no extent.
    pub fn loosened(mut self) -> Path<'t> {
        let is_inner = self.steps.len() > 1;
        if let Some(element) = self.last_element().filter(|_| is_inner) {
            element.extent = None;
        }
        self
    }

    /// The same address, as a pointer to `shape`.
    fn reshaped(mut self, shape: Shape<'t>) -> Option<Path<'t>> {
        let Shape::Number(number) = *shape.innermost() else { return None };
        let after_subscript =
            self.steps.iter().skip_while(|step| !matches!(step, Step::Element(e) if e.subscript.is_some()));
        if after_subscript.clone().any(|step| matches!(step, Step::Field(_))) {
            return None;
        }
        let same_numbers = *self.shape.innermost() == Shape::Number(number);
        let alone = after_subscript.count() == 0;
        let last = self.last_element()?;
        let mut view = Element {
            indirect: false,
            subscript: Some(index(0)),
            extent: None,
            shape: shape.clone(),
            reshaped: true,
            chooser: None,
        };
        if last.subscript.as_ref().is_none_or(|subscript| constant(subscript) == Some(0)) && (same_numbers || alone) {
            view.indirect = last.indirect;
            *last = view;
        } else if same_numbers {
            last.extent = None;
            self.steps.push(Step::Element(view));
        } else {
            return None;
        }
        self.shape = shape;
        Some(self)
    }

    /// `&a[0][0]` is how a matrix is passed as one flat array.
    fn flattened(mut self) -> Path<'t> {
        let is_first = |element: &Element| element.subscript.as_ref().and_then(constant) == Some(0);
        while let [.., Step::Element(outer), Step::Element(inner)] = &mut self.steps[..]
            && is_first(outer)
            && is_first(inner)
            && !inner.indirect
            && matches!(inner.shape, Shape::Number(_))
        {
            *outer = Element { indirect: outer.indirect, extent: None, reshaped: true, ..inner.clone() };
            self.steps.pop();
        }
        self
    }
}

pub fn is_pointer(expression: Cursor) -> bool {
    expression.ty().target().is_some()
}

impl<'t> Lowering<'_, 't> {
    /// The object that an lvalue designates.
    pub(super) fn object(&mut self, cursor: Cursor<'t>) -> Lowered<Path<'t>> {
        self.deeper(cursor, |this| match (cursor.kind(), &cursor.operands()[..]) {
            (CXCursor_ParenExpr, &[inner]) => this.object(inner),
            (CXCursor_DeclRefExpr, _) => this.named_object(cursor),
            (CXCursor_ArraySubscriptExpr, &[a, b]) => this.offset_pointer(cursor, a, b, false),
            (CXCursor_UnaryOperator, &[pointer]) if cursor.unary_operator() == CXUnaryOperator_Deref => {
                this.pointer(pointer)
            }
            (CXCursor_MemberRefExpr, &[base]) => {
                let path = if is_pointer(base) { this.pointer(base)? } else { this.struct_value(base)? };
                this.member(cursor, path)
            }
            (CXCursor_StringLiteral, _) => this.refuse(cursor, "a string is used here"),
            (CXCursor_CompoundLiteralExpr, _) => this.compound_literal(cursor),
            _ => this.refuse(cursor, "this expression does not name a variable or a part of one"),
        })
    }

    fn named_object(&mut self, mention: Cursor<'t>) -> Lowered<Path<'t>> {
        match self.binding(mention)? {
            Binding::Object(path) => Ok(path),
            Binding::Value(value) => Ok(self.temporary_object(&mention.name(), value, self.span(mention))),
            Binding::Pointer(_) => self.refuse(mention, format!("the pointer `{}` is changed", mention.name())),
        }
    }

    fn member(&mut self, cursor: Cursor<'t>, path: Path<'t>) -> Lowered<Path<'t>> {
        let Shape::Struct(ty) = path.shape else { return self.unusable(cursor, &path) };
        let wanted = cursor.referenced().map(Cursor::key);
        let Some((field, offset)) = ty.fields().into_iter().find(|(field, _)| Some(field.key()) == wanted) else {
            return self.refuse(cursor, format!("`{}` is a member of an anonymous struct or union", cursor.name()));
        };
        let needed = field.ty().alignment().unwrap_or(1);
        if !field.is_bit_field() && (!offset.is_multiple_of(needed) || ty.alignment() < Some(needed)) {
            return self.refuse(cursor, format!("`{}` is a field of a packed struct", field.name()));
        }
        Ok(path.field(field))
    }

    /// The target of a pointer.
    pub(super) fn pointer(&mut self, cursor: Cursor<'t>) -> Lowered<Path<'t>> {
        let bare = cursor.bare();
        self.deeper(bare, |this| match (bare.kind(), &bare.operands()[..]) {
            _ if !is_pointer(bare) => this.refuse(bare, "a number is used as a pointer"),
            (CXCursor_CStyleCastExpr, &[.., operand]) => {
                let path = this.pointer(operand)?;
                let shape = this.fresh_shape(bare)?;
                this.converted_pointer(bare, path, shape)
            }
            (CXCursor_BinaryOperator, &[a, b]) if bare.binary_operator() == CXBinaryOperator_Add => {
                Ok(this.offset_pointer(bare, a, b, false)?.loosened())
            }
            (CXCursor_BinaryOperator, &[a, b]) if bare.binary_operator() == CXBinaryOperator_Sub => {
                Ok(this.offset_pointer(bare, a, b, true)?.loosened())
            }
            (CXCursor_UnaryOperator, &[operand]) if bare.unary_operator() == CXUnaryOperator_AddrOf => {
                let path = this.object(operand)?.loosened();
                Ok(if this.roots[path.root].is_created() { path } else { path.flattened() })
            }
            (CXCursor_UnaryOperator, _) if bare.unary_operator() == CXUnaryOperator_Deref => this.stored_pointer(bare),
            (CXCursor_BinaryOperator, &[target, value]) if bare.binary_operator() == CXBinaryOperator_Assign => {
                let source = this.pointer(value)?;
                this.store_pointer(target, Some(source))?;
                this.pointer(target)
            }
            (CXCursor_UnaryOperator | CXCursor_CompoundAssignOperator | CXCursor_BinaryOperator, _) => {
                this.step_pointer(bare, true)
            }
            (CXCursor_CallExpr, _) => this.returned_pointer(bare),
            (CXCursor_ConditionalOperator, &[condition, a, b]) => this.chosen_pointer(bare, condition, [a, b]),
            (CXCursor_DeclRefExpr, _) => match this.binding(bare)? {
                Binding::Pointer(path) => Ok(path),
                _ => this.stored_pointer(bare),
            },
            _ => this.stored_pointer(bare),
        })
    }

    fn stored_pointer(&mut self, cursor: Cursor<'t>) -> Lowered<Path<'t>> {
        let path = self.object(cursor)?;
        path.clone().target().map_or_else(|| self.unusable(cursor, &path), Ok)
    }

    /// `a + b`, `a - b` or `a[b]`, where either may be the pointer.
    fn offset_pointer(&mut self, whole: Cursor<'t>, a: Cursor<'t>, b: Cursor<'t>, back: bool) -> Lowered<Path<'t>> {
        let (pointer, offset) = if is_pointer(a) { (a, b) } else { (b, a) };
        let path = self.pointer(pointer)?;
        let offset = build::convert(self.value(offset)?, Type::INDEX);
        let offset = if back { build::unary(UnaryOp::Neg, offset, Type::INDEX) } else { offset };
        let counts_bytes = pointer.ty().target().is_some_and(|target| target.kind() == CXType_Void);
        match path.moved(offset).filter(|_| !counts_bytes) {
            Some(path) => Ok(path),
            None => self.refuse(whole, "this pointer arithmetic does not stay within an array"),
        }
    }

    /// The last subscripts of two pointers into one row, by which they are compared or subtracted.
    pub(super) fn positions(&mut self, whole: Cursor<'t>, pointers: [Cursor<'t>; 2]) -> Lowered<[Expr; 2]> {
        let mut paths = [self.pointer(pointers[0])?, self.pointer(pointers[1])?];
        let same = |(a, b): (&Step, &Step)| match (a, b) {
            (Step::Field(a), Step::Field(b)) => a == b,
            (Step::Element(a), Step::Element(b)) => {
                let subscript = |element: &Element| element.subscript.clone().unwrap_or(index(0));
                a.indirect == b.indirect && a.shape == b.shape && subscript(a) == subscript(b)
            }
            _ => false,
        };
        let is_plain = paths.iter().all(|path| self.pointer_at(path).is_none() && path.shape != Shape::Void)
            && pointers.iter().all(|pointer| pointer.ty().target().is_some_and(|to| to.kind() != CXType_Void));
        let last = paths.each_mut().map(|path| Some(path.last_element()?.subscript.take().unwrap_or(index(0))));
        let [a, b] = &paths;
        let together = a.root == b.root && a.steps.len() == b.steps.len() && a.steps.iter().zip(&b.steps).all(same);
        match last {
            [Some(first), Some(second)] if is_plain && together => Ok([first, second]),
            _ => self.refuse(whole, "these pointers are not known to point into the same array"),
        }
    }

    /// Converts a pointer to the pointer type `to`.
    pub(super) fn converted_pointer(&self, cursor: Cursor, mut path: Path<'t>, to: Shape<'t>) -> Lowered<Path<'t>> {
        if let (Shape::Void, Shape::Pointer(shape), Some(_)) = (&path.shape, &to, self.pointer_at(&path)) {
            path.shape = (**shape).clone();
            path.last_element().into_iter().for_each(|last| last.shape = (**shape).clone());
        }
        let shape = match to {
            Shape::Pointer(shape) if *shape == path.shape || *shape == Shape::Void => return Ok(path),
            Shape::Pointer(shape) => Some(*shape),
            _ => None,
        };
        let name = self.name_of(&path);
        match shape.filter(|_| !self.roots[path.root].is_created()).and_then(|shape| path.reshaped(shape)) {
            Some(path) => Ok(path),
            None => self.refuse(cursor, format!("`{name}` is used through a pointer of another type")),
        }
    }

    /// `p++`, `p -= k` and their like, for a pointer that is replaced by an array and an offset.
    pub(super) fn step_pointer(&mut self, cursor: Cursor<'t>, wanted: bool) -> Lowered<Path<'t>> {
        let Some(change) = self.change(cursor) else { return self.refuse(cursor, "this pointer cannot be followed") };
        let pointer = change.target.bare();
        let binding = (pointer.kind() == CXCursor_DeclRefExpr).then(|| self.binding(pointer)).transpose()?;
        if let Some(Binding::Pointer(mut path)) = binding
            && change.op.is_some()
            && let Some(Element { subscript: Some(subscript), .. }) = path.last_element()
            && let region::ExprKind::Load(offset) = subscript.kind.clone()
        {
            *subscript = self.apply(cursor, &change, offset, wanted)?;
            return Ok(path);
        }
        self.refuse(cursor, format!("the pointer `{}` is changed", self.quote(pointer)))
    }

    /// Refuses to use an object as what it is not.
    pub(super) fn unusable<T>(&self, cursor: Cursor, path: &Path) -> Lowered<T> {
        let reason = match &path.shape {
            Shape::Other(reason) => reason,
            Shape::Pointer(_) | Shape::Array(..) => "is used as a pointer's value",
            _ => "is not used as a number",
        };
        self.refuse(cursor, format!("`{}` {reason}", self.name_of(path)))
    }

    /// The source text of a short expression, for a remark.
    pub(super) fn quote(&self, cursor: Cursor) -> String {
        if cursor.kind() == CXCursor_DeclRefExpr {
            return cursor.name();
        }
        cursor
            .tokens_until(cursor.end())
            .iter()
            .filter(|t| t.start < cursor.end().offset())
            .map(|t| t.text.as_str())
            .collect()
    }
}
