//! Expressions that designate memory, and the loads and stores of them.

use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, NOT_UNDERSTOOD, operands};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Class, Effect, Expr, Kind, Op, Place, VarId};
use std::rc::Rc;

#[derive(Clone)]
pub struct Object<'t> {
    pub address: Expr,
    pub ty: Type<'t>,
    /// It is reached through a union or a cast, so that its type says nothing of what it overlaps.
    pub is_punned: bool,
    pub field: Option<u64>,
    pub member: Option<Cursor<'t>>,
    /// It ends a record, so as an array it may be longer than its type says.
    pub is_trailing: bool,
    /// A store to a bit-field may rewrite all the bit-fields next to it. They have this many bytes, from `address` on.
    pub bit_field_bytes: Option<u64>,
}

pub struct Member<'t> {
    cursor: Cursor<'t>,
    pub ty: Type<'t>,
    offset: u64,
    bit_field_bytes: Option<u64>,
    is_last: bool,
    in_union: bool,
    /// It is a bit-field without a name.
    pub is_padding: bool,
}

impl<'t> Object<'t> {
    pub fn at(address: Expr, ty: Type<'t>) -> Object<'t> {
        Object { address, ty, is_punned: false, field: None, member: None, is_trailing: false, bit_field_bytes: None }
    }

    pub fn whole(id: VarId, ty: Type<'t>) -> Object<'t> {
        Object::at(Expr::Address(id), ty)
    }

    pub fn member(&self, member: &Member<'t>) -> Object<'t> {
        Object {
            address: self.address.clone().with(Op::Offset, member.offset as i64),
            ty: member.ty,
            is_punned: self.is_punned || member.in_union,
            field: Some(member.offset),
            member: Some(member.cursor),
            is_trailing: member.is_last || member.in_union,
            bit_field_bytes: member.bit_field_bytes,
        }
    }
}

/// Whether `pointer` is cast from a pointer to another type.
fn is_punning(pointer: Cursor) -> bool {
    let cast = pointer.bare();
    let target = |cursor| Type::of(cursor).target().map(|ty| ty.shape);
    let from = (cast.kind() == CXCursor_CStyleCastExpr).then(|| cast.operands().pop().and_then(target)).flatten();
    from.is_some_and(|from| from.form != Form::Void && Some(from) != target(cast))
}

impl<'t> Lowering<'t> {
    /// The object that `expression` designates, or one that holds its value. Unless it `is_accessed`, it may lie just
    /// past the end of an array.
    pub(super) fn object(&mut self, expression: Cursor<'t>, is_accessed: bool) -> Lowered<Object<'t>> {
        self.deeper(|this| this.designated(expression, is_accessed))
    }

    fn designated(&mut self, expression: Cursor<'t>, is_accessed: bool) -> Lowered<Object<'t>> {
        let ty = Type::of(expression);
        match expression.kind() {
            CXCursor_DeclRefExpr => {
                let declaration = expression.referenced().ok_or(NOT_UNDERSTOOD)?;
                Ok(Object::at(self.address_of(declaration)?, ty))
            }
            CXCursor_StringLiteral => {
                let text = expression.name();
                let conversions =
                    text.split('%').skip(1).map(|rest| rest.trim_start_matches(|c| "-#.0123456789".contains(c)));
                self.unit.prints_errno |= conversions.into_iter().any(|rest| rest.starts_with('m'));
                Ok(Object::at(Expr::Constant, ty))
            }
            CXCursor_CompoundLiteralExpr => self.compound_literal(expression),
            CXCursor_ArraySubscriptExpr => self.element(expression, ty, is_accessed),
            CXCursor_MemberRefExpr => self.member(expression, ty, is_accessed),
            CXCursor_UnaryOperator if expression.unary_operator() == CXUnaryOperator_Deref => {
                let [pointer] = operands(expression)?;
                Ok(Object { ty, ..self.pointee(pointer, is_accessed)? })
            }
            CXCursor_UnaryOperator
                if let part @ (CXUnaryOperator_Real | CXUnaryOperator_Imag) = expression.unary_operator() =>
            {
                let [number] = operands(expression)?;
                let whole = self.object(number, is_accessed)?;
                let offset = if part == CXUnaryOperator_Imag { ty.shape.bytes } else { 0 };
                if offset + ty.shape.bytes > whole.ty.shape.bytes {
                    return Err(NOT_UNDERSTOOD);
                }
                Ok(Object { is_punned: true, ..Object::at(whole.address.with(Op::Offset, offset as i64), ty) })
            }
            _ if let Some(inner) = self.stands_for(expression) => self.object(inner, is_accessed),
            // Such as `__func__`, to which libclang gives the type of an array.
            _ if ty.raw.is_array() => Ok(Object::at(self.value(expression)?, Type::new(ty.raw))),
            CXCursor_GenericSelectionExpr => Err(NOT_UNDERSTOOD),
            _ => {
                let value = self.value(expression)?;
                let place = self.temporary(ty.shape);
                self.emit(Kind::Store(place.clone(), value));
                if let Expr::Address(id) = place.address {
                    self.frame.sheltered.remove(&id);
                }
                Ok(Object::at(place.address, ty))
            }
        }
    }

    /// The address of a variable or a function.
    pub(super) fn address_of(&mut self, declaration: Cursor<'t>) -> Lowered<Expr> {
        if declaration.kind() == CXCursor_FunctionDecl {
            return Ok(Expr::Procedure(self.function_symbol(&declaration.name())));
        }
        let id = match self.variables.get(&declaration.key()) {
            Some(&id) => id,
            None if declaration.is_variable() && declaration.has_linkage() => self.linked_variable(declaration),
            None => return Err(NOT_UNDERSTOOD),
        };
        self.variables.insert(declaration.key(), id);
        self.frame.mentions.push((id, self.main_token(declaration)));
        Ok(Expr::Address(id))
    }

    /// The array that `pointer` is the start of, or else what it points at.
    fn pointee(&mut self, pointer: Cursor<'t>, is_accessed: bool) -> Lowered<Object<'t>> {
        let array = pointer.bare();
        if Type::of(array).form() == Form::Array {
            return self.object(array, is_accessed);
        }
        let ty = Type::of(pointer);
        Ok(Object { is_punned: is_punning(pointer), ..Object::at(self.value(pointer)?, ty) })
    }

    fn element(&mut self, expression: Cursor<'t>, ty: Type<'t>, is_accessed: bool) -> Lowered<Object<'t>> {
        let [mut base, mut index] = operands(expression)?;
        if Type::of(base).shape.is_integer() {
            (base, index) = (index, base);
        }
        let is_vector = Type::of(base).form() == Form::Opaque;
        let (first, whole) = self
            .apart(|this| if is_vector { this.object(base, is_accessed) } else { this.pointee(base, is_accessed) })?;
        let (second, mut subscript) = self.apart(|this| this.value(index))?;
        self.unsequenced(vec![(first, &whole.address), (second, &subscript)]);
        if whole.ty.form() == Form::Array
            && !whole.is_trailing
            && let Some(length) = self.length(whole.ty).filter(|length| !matches!(length, Expr::Integer(..=1)))
        {
            subscript = subscript.within(0, length.with(Op::Subtract, i64::from(is_accessed)));
        }
        let size = if is_vector { self.size(ty) } else { self.stride(whole.ty) };
        let address = whole.address.with(Op::Offset, subscript.with(Op::Multiply, size));
        Ok(Object {
            is_punned: whole.is_punned || is_vector,
            field: whole.field,
            member: whole.member,
            ..Object::at(address, ty)
        })
    }

    /// The bytes between the elements that a pointer or an array reaches.
    pub(super) fn stride(&self, pointer: Type) -> Expr {
        pointer.target().map_or(1.into(), |target| self.size(target))
    }

    fn member(&mut self, expression: Cursor<'t>, ty: Type<'t>, is_accessed: bool) -> Lowered<Object<'t>> {
        let [mut base] = operands(expression)?;
        // libclang shows the step to an anonymous member at some times, and hides it at others.
        while base.kind() == CXCursor_MemberRefExpr && self.is_anonymous(base) {
            [base] = operands(base)?;
        }
        let outer = Type::of(base);
        let mut object = match outer.target() {
            Some(record) => Object { ty: record, ..self.pointee(base, is_accessed)? },
            None => self.object(base, is_accessed)?,
        };
        let field = expression.referenced().ok_or(NOT_UNDERSTOOD)?;
        for number in self.path_to(object.ty, field).ok_or(NOT_UNDERSTOOD)? {
            object = object.member(&self.members(object.ty)[number]);
        }
        Ok(Object { ty, ..object })
    }

    fn is_anonymous(&self, member: Cursor) -> bool {
        member.ty().kind() == CXType_Record && member.ty().declaration().is_anonymous_member()
    }

    /// The numbers of the members that lead to `field`: anonymous ones, and then its own.
    pub(super) fn path_to(&mut self, record: Type<'t>, field: Cursor<'t>) -> Option<Vec<usize>> {
        let (members, key) = (self.members(record), field.key());
        if let Some(number) = members.iter().position(|member| member.cursor.key() == key) {
            return Some(vec![number]);
        }
        members.iter().enumerate().find_map(|(number, member)| {
            let path = self.is_anonymous(member.cursor).then(|| self.path_to(member.ty, field))??;
            Some([vec![number], path].concat())
        })
    }

    pub(super) fn members(&mut self, record: Type<'t>) -> Rc<[Member<'t>]> {
        let members = self.records.entry(record.raw.identity()).or_insert_with(|| {
            let (fields, in_union) = (record.raw.fields(), record.is_union());
            let has_bits = |field: Cursor| field.bit_width().is_some_and(|width| width > 0);
            let end = |field: Cursor| (field.bit_offset().unwrap_or(0) + field.bit_width().unwrap_or(0)).div_ceil(8);
            let mut members = Vec::new();
            for run in fields.chunk_by(|a, b| has_bits(a.0) && has_bits(b.0)) {
                let offset = run[0].1;
                let bit_field_bytes =
                    run.iter().filter(|field| field.0.is_bit_field()).map(|field| end(field.0) - offset).max();
                for &(cursor, _) in run {
                    let (ty, is_last) = (Type::of(cursor), members.len() + 1 == fields.len());
                    let is_padding = cursor.is_bit_field() && cursor.name().is_empty();
                    members.push(Member { cursor, ty, offset, bit_field_bytes, is_last, in_union, is_padding });
                }
            }
            members.into()
        });
        members.clone()
    }

    pub(super) fn place(&self, object: &Object) -> Place {
        let Shape { form, bytes } = object.ty.shape;
        let (class, bytes) =
            object.bit_field_bytes.map_or((object.ty.shape.class(), bytes), |run_bytes| (Class::Bytes, run_bytes));
        // A complex number may also be read as an array of two reals.
        let by_type = matches!(class, Class::Bytes | Class::Complex) || (bytes == 1 && form != Form::Bool);
        let aliases_all = by_type || object.is_punned || !self.strict_aliasing;
        let pointer_name = object.member.filter(|_| class == Class::Pointer).map(|field| field.name().into());
        Place { address: object.address.clone(), bytes, class, aliases_all, field: object.field, pointer_name }
    }

    fn note_volatile(&mut self, object: &Object) {
        if object.ty.is_volatile() && !self.frame.is_static {
            let (what, handed) = ("a volatile or atomic access".into(), vec![object.address.clone()]);
            self.emit(Kind::Effect(Effect::Unknown { what, handed, escapes: false }, None));
        }
    }

    /// The value of an object. That of an array or a function is its address.
    pub(super) fn read(&mut self, object: &Object) -> Expr {
        if matches!(object.ty.form(), Form::Array | Form::Function | Form::Void) {
            return object.address.clone();
        }
        self.note_volatile(object);
        let value = self.place(object).load();
        if object.bit_field_bytes.is_some() { Expr::real(vec![value], 1) } else { value }
    }

    pub(super) fn write(&mut self, object: &Object, value: Expr) {
        let place = self.place(object);
        let value = match object.bit_field_bytes {
            Some(_) => Expr::real(vec![place.clone().load(), value], 2),
            None => value,
        };
        self.emit(Kind::Store(place, value));
        self.note_volatile(object);
    }
}
