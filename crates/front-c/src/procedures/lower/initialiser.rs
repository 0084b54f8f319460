//! Initialisers. libclang gives them as they are written, so C's rules for designators and omitted braces are here.

use super::arithmetic::convert;
use super::function::Frame;
use super::object::Object;
use super::types::{Form, Type};
use super::{Lowered, Lowering, NOT_UNDERSTOOD};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Class, Expr, Kind, Op, Place, RealOp, Statement, VarId};

/// An aggregate that is being filled, and the number of its next element or member.
type Level<'t> = (Object<'t>, u64);

fn is_aggregate(ty: Type) -> bool {
    matches!(ty.form(), Form::Array | Form::Record)
}

/// `value`, which is that of `written` as a `ty`, or else the [`RealOp::Literal`] that it amounts to.
pub(super) fn with_literal(value: Expr, written: Cursor, ty: Type) -> Expr {
    let mut is_literal = ty.form() == Form::Real && [4, 8].contains(&ty.shape.bytes);
    value.walk(&mut |part| is_literal &= !matches!(part, Expr::Load(_)));
    let literal = is_literal.then(|| written.real()).flatten().map(|real| RealOp::Literal(real.to_bits()));
    literal.map_or(value, |op| Expr::Real { op, operands: Vec::new(), cycles: 0 })
}

impl<'t> Lowering<'t> {
    /// Adds the addresses in the initialiser of a static variable to the unit's.
    pub(super) fn initialise_static(&mut self, id: VarId, variable: Cursor<'t>) {
        let Some(initialiser) = variable.initializer() else { return };
        let tokens = self.tokens(initialiser);
        if !tokens.clone().any(|at| self.source.is_identifier(at) || self.source.word(at).starts_with('"')) {
            return;
        }
        let outer = std::mem::replace(&mut self.frame, Frame { is_static: true, ..Frame::default() });
        let lowered = self.apart(|this| this.initialise(Object::whole(id, Type::of(variable)), initialiser));
        let inner = std::mem::replace(&mut self.frame, outer);
        let is_store = |statement: &Statement| matches!(statement.kind, Kind::Store(..) | Kind::Evaluate(_));
        let stores = match lowered {
            Ok((stores, ())) if inner.locals.is_empty() && stores.iter().all(is_store) => stores,
            _ => {
                // It may hold any address that its text names, of a static variable of a block too.
                let mut addresses = self.named_in(tokens);
                addresses.extend(self.mentioned_in(initialiser));
                addresses.into_iter().chain([Expr::Address(id)]).for_each(|address| self.expose(address));
                return;
            }
        };
        for statement in stores {
            let Kind::Store(place, value) = &statement.kind else { continue };
            let mut is_address = place.class == Class::Pointer && *value != Expr::Integer(0);
            value.walk(&mut |part| is_address |= matches!(part, Expr::Address(_) | Expr::Procedure(_)));
            if is_address {
                self.pin(value);
                self.unit.initialisers.push(statement);
            }
        }
    }

    pub(super) fn initialise(&mut self, object: Object<'t>, initialiser: Cursor<'t>) -> Lowered<()> {
        if initialiser.kind() == CXCursor_InitListExpr {
            return self.deeper(|this| this.list(object, initialiser.operands()));
        }
        if object.ty.form() == Form::Array {
            if initialiser.bare().kind() != CXCursor_StringLiteral {
                return Err(NOT_UNDERSTOOD);
            }
            let string = Place::new(Expr::Constant, Class::Bytes, object.ty.shape.bytes).load();
            self.write(&object, string);
        } else {
            let value = convert(self.value(initialiser)?, Type::of(initialiser).shape, object.ty.shape);
            self.write(&object, with_literal(value, initialiser, object.ty));
        }
        Ok(())
    }

    /// Initialises `object` from the `items` between a pair of braces.
    fn list(&mut self, object: Object<'t>, items: Vec<Cursor<'t>>) -> Lowered<()> {
        match items[..] {
            [only] if only.kind() != CXCursor_InitListExpr && self.fits(&object, only) && !self.is_designated(only) => {
                return self.initialise(object, only);
            }
            _ if !is_aggregate(object.ty) => {
                let values = self.values(&items)?;
                self.write(&object, if items.is_empty() { 0.into() } else { Expr::real(values, 0) });
                return Ok(());
            }
            _ => {}
        }
        let (stores, filled) = self.apart(|this| this.items(&object, items))?;
        if filled != Some(object.ty.shape.bytes) || object.ty.is_variable_length() {
            if object.ty.is_variable_length() {
                let arguments = vec![object.address, 0.into(), self.size(object.ty)];
                self.emit(Kind::Call { callee: Expr::Procedure("memset".into()), arguments, result: None, site: None });
            } else {
                self.write(&object, 0.into());
            }
        }
        self.out.extend(stores);
        Ok(())
    }

    /// Gives the number of bytes that are filled, unless some may be so twice.
    fn items(&mut self, object: &Object<'t>, items: Vec<Cursor<'t>>) -> Lowered<Option<u64>> {
        let (mut levels, mut filled) = (vec![(object.clone(), 0)], Some(0));
        for mut item in items {
            if self.is_designated(item) {
                (levels, filled) = (vec![(object.clone(), 0)], None);
                item = self.designate(&mut levels, item)?;
            }
            // Compilers drop an item for which there is no room.
            while let Some(part) = self.next_part(&mut levels) {
                if item.kind() == CXCursor_InitListExpr || self.fits(&part, item) {
                    filled = filled.filter(|_| part.bit_field_bytes.is_none()).map(|bytes| bytes + part.ty.shape.bytes);
                    self.initialise(part, item)?;
                    break;
                }
                if part.ty.shape.bytes == 0 && part.ty.raw.kind() != CXType_IncompleteArray {
                    return Err(NOT_UNDERSTOOD);
                }
                levels.push((part, 0));
            }
        }
        Ok(filled)
    }

    /// Whether an expression initialises all of `object`, and not just its first part.
    fn fits(&self, object: &Object<'t>, item: Cursor<'t>) -> bool {
        match object.ty.form() {
            Form::Array => {
                item.bare().kind() == CXCursor_StringLiteral
                    && object.ty.target().is_some_and(|ty| ty.shape.is_integer())
            }
            Form::Record => item.ty() == object.ty.raw,
            _ => true,
        }
    }

    fn is_designated(&self, item: Cursor) -> bool {
        item.kind() == CXCursor_UnexposedExpr && item.ty().kind() == CXType_Void
    }

    /// Moves to the part that the designators of `item` name, and gives its initialiser.
    fn designate(&mut self, levels: &mut Vec<Level<'t>>, item: Cursor<'t>) -> Lowered<Cursor<'t>> {
        let mut designators = item.children();
        let initialiser = designators.pop().ok_or(NOT_UNDERSTOOD)?;
        for (k, designator) in designators.into_iter().enumerate() {
            if k > 0 {
                let part = self.next_part(levels).ok_or(NOT_UNDERSTOOD)?;
                levels.push((part, 0));
            }
            let path = if designator.is_expression() {
                // In a range, `[1 ... 3]`, something else follows the first number.
                let is_single = self.source.word(self.tokens(designator).end) == "]";
                designator.integer().filter(|_| is_single).map(|index| vec![index as usize])
            } else {
                let record = levels.last().ok_or(NOT_UNDERSTOOD)?.0.ty;
                designator.referenced().and_then(|field| self.path_to(record, field))
            };
            for (k, number) in path.ok_or(NOT_UNDERSTOOD)?.into_iter().enumerate() {
                if k > 0 {
                    let part = self.next_part(levels).ok_or(NOT_UNDERSTOOD)?;
                    levels.push((part, 0));
                }
                levels.last_mut().ok_or(NOT_UNDERSTOOD)?.1 = number as u64;
            }
        }
        Ok(initialiser)
    }

    /// The next element or member, in the innermost aggregate that has one left.
    fn next_part(&mut self, levels: &mut Vec<Level<'t>>) -> Option<Object<'t>> {
        loop {
            let (aggregate, next) = levels.last_mut()?;
            if aggregate.ty.form() == Form::Array {
                if aggregate.ty.raw.length().is_none_or(|length| *next < length) {
                    let ty = aggregate.ty.target()?;
                    let address = aggregate.address.clone().with(Op::Offset, (*next * ty.shape.bytes) as i64);
                    *next += 1;
                    return Some(Object { address, ty, ..aggregate.clone() });
                }
            } else if aggregate.ty.form() == Form::Record {
                let members = self.members(aggregate.ty);
                if let Some(number) = (*next as usize..members.len()).find(|&k| !members[k].is_padding) {
                    *next = if aggregate.ty.is_union() { members.len() } else { number + 1 } as u64;
                    return Some(aggregate.member(&members[number]));
                }
            }
            levels.pop();
        }
    }

    /// The object of a compound literal, which lives as long as its block.
    pub(super) fn compound_literal(&mut self, literal: Cursor<'t>) -> Lowered<Object<'t>> {
        let (ty, mut written) = (Type::of(literal), literal.operands());
        let list = written.pop().ok_or(NOT_UNDERSTOOD)?;
        self.save_lengths(ty, written)?;
        let id = if self.frame.is_static {
            self.anonymous_static(ty.shape.bytes)
        } else {
            let id = self.automatic(format!("literal.{}", self.frame.locals.len()), Some(ty.shape.bytes));
            self.emit(Kind::Declare(id, self.size(ty)));
            id
        };
        self.initialise(Object::whole(id, ty), list)?;
        Ok(Object::whole(id, ty))
    }
}
