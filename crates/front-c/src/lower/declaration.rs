//! Variables that the region creates: their declarations, their initializers, and copies of whole structs.

use super::build::{self, constant, index};
use super::path::{Path, Step};
use super::shape::Shape;
use super::{Binding, Lowered, Lowering};
use crate::clang::Cursor;
use clang_sys::*;
use region::{BinaryOp, Expr, Home, NodeKind, Type};
use std::collections::VecDeque;

/// Longer arrays are cleared and copied by a loop.
const MAX_UNROLLED: i128 = 8;
/// The most elements that a constant table may have.
const MAX_TABLE: i128 = 65_536;

/// What to do with one number of an object, given its paths within each of the objects that are walked together.
type EachNumber<'f, 'a, 't> = &'f mut dyn FnMut(&mut Lowering<'a, 't>, &[Path<'t>]) -> Lowered<()>;

/// Three for each neighbour in a cube, and some to spare.
const MOST_OFFSETS: i128 = 96;

fn element<'t>(array: &Path<'t>, subscript: Expr) -> Option<Path<'t>> {
    array.clone().target()?.moved(subscript)
}

/// The field and the value of `.field = value`.
fn designated(item: Cursor) -> Option<(Cursor, Cursor)> {
    match item.children()[..] {
        [field, value] if item.ty().kind() == CXType_Void && field.kind() == CXCursor_MemberRef => {
            Some((field.referenced()?, value))
        }
        _ => None,
    }
}

/// Whether its numbers fill all of its bytes.
fn is_dense(shape: &Shape) -> bool {
    let Shape::Struct(ty) = shape.innermost() else { return true };
    let fields = ty.fields();
    fields.iter().map(|(field, _)| field.ty().bytes()).sum::<Option<u64>>() == ty.bytes()
        && fields.iter().all(|&(field, _)| is_dense(&Shape::of_field(field)))
}

impl<'a, 't> Lowering<'a, 't> {
    pub(super) fn declaration(&mut self, declaration: Cursor<'t>) -> Lowered<()> {
        let name = declaration.name();
        if declaration.kind() != CXCursor_VarDecl {
            // A type means nothing at run time, unless it has a bound to evaluate.
            return match declaration.operands().iter().all(|bound| bound.integer().is_some()) {
                true => Ok(()),
                false => self.refuse(declaration, format!("the type `{name}` has a variable length")),
            };
        }
        self.bindings.remove(&declaration.key());
        self.declared.push(declaration.key());
        if declaration.has_attribute("cleanup")
            || declaration.is_register() && self.calls.is_empty() && self.register_keyword(declaration).is_none()
        {
            return self.refuse(declaration, format!("`{name}` has a cleanup function or a register of its own"));
        }
        if (!declaration.is_automatic() || !self.calls.is_empty())
            && let Some(table) = self.table(declaration)
        {
            self.bindings.insert(declaration.key(), table);
            return Ok(());
        }
        if !declaration.is_automatic() {
            return self.refuse(declaration, format!("`{name}` keeps its value between calls, and is declared here"));
        }
        match (self.fresh_shape(declaration)?, declaration.initializer()) {
            (shape @ Shape::Pointer(_), _) => self.declare_pointer(declaration, shape),
            (shape, initializer) => {
                let path = self.create(declaration, shape)?;
                initializer
                    .map_or(Ok(()), |value| self.full_expression(value, |this| this.initialize(&path, value)))?;
                self.note_origin(declaration);
                Ok(())
            }
        }
    }

    /// Remembers the value just given to an integer that never changes, in case it becomes an array's bound.
    pub(super) fn note_origin(&mut self, declaration: Cursor<'t>) {
        if let Some(NodeKind::Assign { target, value }) = self.emitted.last().map(|node| &node.kind)
            && declaration.ty().number().is_some_and(Type::is_integer)
            && self.declaration_of(target.variable).is_some_and(|found| found.key() == declaration.key())
            && self.usage.never_changes(declaration)
            && build::count(value, |_| true) < 32
        {
            let mut value = value.clone();
            build::substitute(&mut value, &|variable| self.origins.get(&variable).cloned());
            self.origins.insert(target.variable, value);
        }
    }

    /// Declares the variables of a local object, and binds its name.
    pub(super) fn create(&mut self, declaration: Cursor<'t>, shape: Shape<'t>) -> Lowered<Path<'t>> {
        let path = self.root(Some(declaration), &declaration.name(), Home::Local, shape);
        self.declare_numbers(declaration, path.clone())?;
        self.bindings.insert(declaration.key(), Binding::Object(path.clone()));
        Ok(path)
    }

    /// Declares an object that the source does not name.
    pub(super) fn create_unnamed(&mut self, cursor: Cursor<'t>, name: &str, shape: Shape<'t>) -> Lowered<Path<'t>> {
        let path = self.root(None, name, Home::Local, shape);
        self.declare_numbers(cursor, path.clone())?;
        Ok(path)
    }

    fn declare_numbers(&mut self, cursor: Cursor<'t>, path: Path<'t>) -> Lowered<()> {
        self.deeper(cursor, |this| match &path.shape {
            Shape::Array(..) => path.target().map_or(Ok(()), |first| this.declare_numbers(cursor, first)),
            Shape::Struct(ty) => ty
                .fields()
                .into_iter()
                .try_for_each(|(field, _)| this.declare_numbers(cursor, path.clone().field(field))),
            Shape::Pointer(_) => this.refuse(cursor, format!("`{}` holds a pointer", this.name_of(&path))),
            _ => {
                let place = this.place(cursor, &path)?;
                this.emit(place.span, NodeKind::Declare(place.variable));
                Ok(())
            }
        })
    }

    /// Constant data as a value or a table, which needs no name in the region.
    pub(super) fn table(&mut self, declaration: Cursor<'t>) -> Option<Binding<'t>> {
        let definition = declaration.definition()?;
        if !(definition.ty().is_const() || self.usage.never_changes(definition)) || definition.has_attribute("weak") {
            return None;
        }
        let shape = Shape::of(definition.ty(), &mut |_, _| None);
        let Shape::Number(ty) = *shape.innermost() else { return None };
        let length = constant(&shape.size_in(ty)?).filter(|length| (1..=MAX_TABLE).contains(length))?;
        let mut values = Vec::with_capacity(length as usize);
        self.table_values(&shape, &mut VecDeque::from([definition.initializer()?]), &mut values)?;
        if let Shape::Number(_) = shape {
            return values.pop().map(Binding::Value);
        }
        let path = self.root(None, &definition.name(), Home::Table(values), shape);
        // Its variable is made now, while its extents are certain.
        let first = std::iter::successors(Some(path.clone()), |path| path.clone().target()).last()?;
        self.place(definition, &first).ok()?;
        Some(Binding::Object(path))
    }

    /// A short table of integers, whose values the model can then put into subscripts.
    pub(super) fn offsets(&mut self, declaration: Cursor<'t>) -> Option<Binding<'t>> {
        let shape = Shape::of(declaration.definition()?.ty(), &mut |_, _| None);
        let (Shape::Array(..), &Shape::Number(ty)) = (&shape, shape.innermost()) else { return None };
        constant(&shape.size_in(ty)?).filter(|length| ty.is_integer() && *length <= MOST_OFFSETS)?;
        self.table(declaration)
    }

    fn table_values(&mut self, shape: &Shape, items: &mut VecDeque<Cursor<'t>>, values: &mut Vec<Expr>) -> Option<()> {
        let mut braced =
            items.pop_front_if(|item| item.kind() == CXCursor_InitListExpr).map(|list| list.operands().into());
        let items = braced.as_mut().unwrap_or(items);
        match shape {
            Shape::Array(inner, length) => {
                (0..constant(length.as_ref()?)?).try_for_each(|_| self.table_values(inner, items, values))?
            }
            Shape::Number(ty) => values.push(match items.pop_front() {
                Some(item) => build::convert(self.peek(item).filter(build::is_literal)?, *ty),
                None => build::whole(0, *ty),
            }),
            _ => return None,
        }
        braced.is_none_or(|rest| rest.is_empty()).then_some(())
    }

    pub(super) fn initialize(&mut self, path: &Path<'t>, value: Cursor<'t>) -> Lowered<()> {
        self.fill(value, path, &mut VecDeque::from([value]), false)
    }

    /// Gives an object its values from the front of `items`. It is `cleared` if it is all zeros already.
    fn fill(
        &mut self,
        whole: Cursor<'t>,
        path: &Path<'t>,
        items: &mut VecDeque<Cursor<'t>>,
        mut cleared: bool,
    ) -> Lowered<()> {
        let Some(&next) = items.front() else { return if cleared { Ok(()) } else { self.clear(whole, path) } };
        let mut braced =
            items.pop_front_if(|item| item.kind() == CXCursor_InitListExpr).map(|list| list.operands().into());
        let is_copy = braced.is_none() && matches!(path.shape, Shape::Struct(ty) if ty == next.ty());
        let items = braced.as_mut().unwrap_or(items);
        if let (Shape::Struct(ty), true) = (&path.shape, next.kind() == CXCursor_InitListExpr)
            && let Some(named) = items.iter().map(|&item| designated(item)).collect::<Option<Vec<_>>>()
            && ty.fields().iter().filter(|each| named.iter().any(|other| other.0.key() == each.0.key())).count()
                == named.len()
        {
            return ty.fields().into_iter().try_for_each(|(field, _)| {
                let matching = named.iter().filter(|(other, _)| other.key() == field.key());
                let mut value = matching.map(|&(_, value)| value).collect();
                self.fill(whole, &path.clone().field(field), &mut value, cleared)
            });
        }
        if items.iter().take(1).any(|item| item.ty().kind() == CXType_Void) {
            return self.refuse(next, "this initializer has designators");
        }
        match &path.shape {
            Shape::Struct(_) if is_copy => {
                items.pop_front();
                let source = self.struct_value(next)?;
                self.copy(next, path, &source)?;
            }
            Shape::Struct(ty) => {
                ty.fields()
                    .into_iter()
                    .try_for_each(|(field, _)| self.fill(whole, &path.clone().field(field), items, cleared))?;
            }
            Shape::Array(_, length) => {
                let length = length.as_ref().and_then(constant).unwrap_or(i128::MAX);
                if !cleared && length > MAX_UNROLLED && length > items.len() as i128 {
                    self.clear(whole, path)?;
                    cleared = true;
                }
                for part in (0..length).filter_map(|k| element(path, index(k))) {
                    if cleared && items.is_empty() {
                        break;
                    }
                    self.fill(whole, &part, items, cleared)?;
                }
            }
            _ => {
                let place = self.place(whole, path)?;
                let value = items.pop_front().map_or(Ok(index(0)), |item| self.value(item))?;
                self.assign(self.span(next), place, value);
            }
        }
        if braced.is_some_and(|rest| !rest.is_empty()) {
            self.refuse(next, "this initializer is too long, or has designators")
        } else {
            Ok(())
        }
    }

    pub(super) fn clear(&mut self, cursor: Cursor<'t>, path: &Path<'t>) -> Lowered<()> {
        self.each_number(cursor, std::slice::from_ref(path), &mut |this, paths| {
            let place = this.place(cursor, &paths[0])?;
            let zero = build::whole(0, this.entries[place.variable.0].variable.ty);
            this.assign(place.span, place, zero);
            Ok(())
        })
    }

    /// Copies a struct number by number. Its padding would be left behind, so only a local target may have any.
    pub(super) fn copy(&mut self, cursor: Cursor<'t>, target: &Path<'t>, source: &Path<'t>) -> Lowered<()> {
        if !self.roots[target.root].is_created() && !is_dense(&target.shape) {
            return self.refuse(cursor, format!("`{}` is copied whole, and has padding", self.name_of(target)));
        }
        let (target, source) = (self.pinned(cursor, target.clone()), self.pinned(cursor, source.clone()));
        self.each_number(cursor, &[target, source], &mut |this, paths| {
            let (place, value) = (this.place(cursor, &paths[0])?, this.read(cursor, &paths[1])?);
            this.assign(place.span, place, value);
            Ok(())
        })
    }

    /// The same object, by subscripts that writing to memory cannot change.
    pub(super) fn pinned(&mut self, cursor: Cursor, mut path: Path<'t>) -> Path<'t> {
        for step in &mut path.steps {
            if let Step::Element(element) = step
                && let Some(subscript) = element.subscript.take_if(|subscript| !self.is_steady(subscript))
            {
                element.subscript = Some(self.saved("subscript", subscript, self.span(cursor)));
            }
        }
        path
    }

    /// Walks objects of one shape together.
    fn each_number(&mut self, cursor: Cursor<'t>, paths: &[Path<'t>], each: EachNumber<'_, 'a, 't>) -> Lowered<()> {
        let at = |subscript: Expr| paths.iter().filter_map(|path| element(path, subscript.clone())).collect::<Vec<_>>();
        match &paths[0].shape {
            Shape::Struct(ty) => ty.fields().into_iter().try_for_each(|(field, _)| {
                let fields: Vec<_> = paths.iter().map(|path| path.clone().field(field)).collect();
                self.each_number(cursor, &fields, each)
            }),
            Shape::Array(_, Some(length)) => {
                if let Some(length) = constant(length).filter(|&length| length <= MAX_UNROLLED) {
                    return (0..length).try_for_each(|k| self.each_number(cursor, &at(index(k)), each));
                }
                self.each_subscript(cursor, length.clone(), |this, k| this.each_number(cursor, &at(k), each))
            }
            _ => each(self, paths),
        }
    }

    /// Emits a loop from zero up to `length`, around the nodes that `body` emits for its counter.
    pub(super) fn each_subscript(
        &mut self,
        cursor: Cursor<'t>,
        length: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Lowered<()>,
    ) -> Lowered<()> {
        let span = self.span(cursor);
        let (_, counter) = self.apart(|this| Ok(this.temporary("element", Type::INDEX, span)))?;
        let subscript = build::load(counter.clone(), Type::INDEX);
        let body = self.nodes(|this| body(this, subscript.clone()))?;
        let (counter, condition) = (counter.variable, build::binary(BinaryOp::Lt, subscript, length));
        self.emit(span, NodeKind::For { counter, declares: true, start: index(0), condition, step: index(1), body });
        Ok(())
    }

    /// The object that holds the value of an expression whose type is a struct.
    pub(super) fn struct_value(&mut self, cursor: Cursor<'t>) -> Lowered<Path<'t>> {
        let bare = cursor.bare();
        if bare.kind() == CXCursor_CallExpr { self.returned_struct(bare) } else { self.object(bare) }
    }

    pub(super) fn compound_literal(&mut self, cursor: Cursor<'t>) -> Lowered<Path<'t>> {
        let path = self.create_unnamed(cursor, "literal", Shape::of(cursor.ty(), &mut |_, _| None))?;
        cursor.operands().pop().map_or(Ok(()), |list| self.initialize(&path, list))?;
        Ok(path)
    }
}
