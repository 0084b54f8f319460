//! What each variable and named constant is, and the statements that declare it on entry.

use super::arguments::Passing;
use super::descriptor::{Handle, Split, descriptor_bytes};
use super::sites::Part;
use super::types::Type;
use super::value::{Axis, Form, Reference, Value, difference, is_constant, pack, size};
use super::{Lowered, Lowering};
use crate::scope::{Found, Role, ScopeKind};
use crate::tree::{Term, Triplet, TypeSpec};
use ir::{Class, Expr, Kind, Op, Place, Statement, VarId};
use std::rc::Rc;

#[derive(Debug)]
pub struct Entity {
    pub found: Rc<Found>,
    pub value: Lowered<Value>,
    /// The variables that stand for it, and what each of them is.
    pub parts: Vec<(VarId, Part)>,
    /// For a dummy: what is null if it is absent.
    pub argument: Option<Expr>,
}

/// An entity that is being declared.
pub struct Draft {
    pub found: Rc<Found>,
    pub parts: Vec<(VarId, Part)>,
}

impl Lowering<'_> {
    /// The variable or constant that `name` means here.
    pub(super) fn entity(&mut self, name: &str) -> Lowered<Rc<Entity>> {
        let found = self.find(name)?;
        let (identity, owner) = (&found.symbol.identity, self.scopes.procedure(found.scope));
        if !self.entities.contains_key(identity) {
            let is_local = !matches!(self.scopes[owner].kind, ScopeKind::Module) && !found.symbol.is("parameter");
            if is_local && (self.frame.wants_constant || !self.scopes.chain(self.frame.scope).any(|id| id == owner)) {
                return Err("a variable where a constant belongs".into());
            }
            if self.scopes[owner].kind == ScopeKind::Module && found.symbol.is("undeclared") {
                return Err(format!("`{name}`, which is not declared"));
            }
            self.entities.insert(identity.clone(), Err(format!("`{name}`, whose declaration needs itself")));
            let outer = std::mem::replace(&mut self.frame.wants_constant, found.symbol.is("parameter"));
            let (entity, list) = self.capture(|this| this.within(found.scope, |this| this.declare(found.clone())));
            self.frame.wants_constant = outer;
            self.frame.entry.extend(list);
            self.entities.insert(identity.clone(), Ok(entity.into()));
        }
        let entity = self.entities[identity].clone()?;
        if !entity.parts.is_empty() && !self.frame.wants_constant {
            if owner != self.frame.scope && self.scopes[owner].kind != ScopeKind::Module {
                entity.parts.iter().for_each(|(id, _)| self.make_static(*id, owner));
                self.anchors.hosted.insert(name.into(), entity.clone());
            }
            self.frame.named.push((name.into(), entity.clone()));
        }
        Ok(entity)
    }

    fn declare(&mut self, found: Rc<Found>) -> Entity {
        let mut draft = Draft { found: found.clone(), parts: Vec::new() };
        let (symbol, words) = (&found.symbol, self.receive(&mut draft));
        let value =
            match &symbol.role {
                _ if symbol.is("volatile") => Err(format!("the VOLATILE variable `{}`", symbol.name)),
                _ if self.is_thread_private(&found) => Err(format!("the THREADPRIVATE variable `{}`", symbol.name)),
                Role::Variable if symbol.is("parameter") => self.parameter(&found),
                Role::Variable
                    if !symbol.is("external codimension equivalence") && symbol.label.as_deref() != Some("") =>
                {
                    if words.is_empty() { self.variable(&mut draft) } else { self.dummy(&mut draft, &words) }
                }
                _ => Err(format!("`{}`, whose declaration is not modelled", symbol.name)),
            };
        if value.is_err() && draft.parts.is_empty() && !symbol.is("parameter external procedure interface") {
            // It is only ever handed to unknown effects, but it may hold pointers from one of those to the next.
            draft.parts.push((self.allot_unmodelled(&found), Part::Hidden));
        }
        Entity { found, value, parts: draft.parts, argument: words.first().cloned().map(Place::load) }
    }

    /// The parameters through which a dummy is passed.
    fn receive(&mut self, draft: &mut Draft) -> Vec<Place> {
        let words = self.frame.arguments.remove(&draft.found.symbol.identity).unwrap_or_default();
        draft.parts.extend(words.iter().map(|(id, part, _)| (*id, *part)));
        words.into_iter().map(|word| word.2).collect()
    }

    fn parameter(&mut self, found: &Found) -> Lowered<Value> {
        let ty = self.outward_type(found)?;
        let term = found.symbol.value.as_ref().ok_or("a constant without a value")?;
        let (value, _) = self.capture(|this| this.value(term));
        if found.symbol.shape.is_empty() {
            let known = value.and_then(|value| self.converted(&value, &ty)).ok().filter(is_constant);
            return Ok(Value::scalar(ty, known.unwrap_or_else(Expr::unknown)));
        }
        let axes = match (self.constant_bounds(found.scope, &found.symbol.shape), &value) {
            (Ok(bounds), _) => constant_axes(bounds),
            (_, Ok(value)) if found.symbol.shape.iter().all(|bounds| bounds.first.is_none()) => value.shape(),
            (Err(why), _) => return Err(why),
        };
        Ok(match value {
            Ok(Value { form: form @ Form::Table(_), .. }) if matches!(ty, Type::Integer(_)) => Value { ty, axes, form },
            _ => Value::unknown(ty, axes),
        })
    }

    /// A new variable for one number of an entity.
    pub(super) fn part(&mut self, draft: &mut Draft, part: Part) -> Place {
        let id = self.automatic(&part.name(&draft.found.symbol.name), Some(8));
        draft.parts.push((id, part));
        if self.scopes.procedure(draft.found.scope) != draft.found.scope
            || matches!(draft.found.symbol.role, Role::Associated(_))
        {
            self.emit(Kind::Declare(id, 8.into()));
        }
        Place::variable(id, if part == Part::Data { Class::Pointer } else { Class::Signed }, 8)
    }

    /// Keeps the value that `expr` has now, unless that is a constant.
    pub(super) fn kept(&mut self, draft: &mut Draft, part: Part, expr: Expr) -> Expr {
        if let Expr::Integer(_) = expr {
            return expr;
        }
        let place = self.part(draft, part);
        self.store(&place, expr);
        place.load()
    }

    fn kept_type(&mut self, draft: &mut Draft, assumed: Option<Expr>) -> Lowered<Type> {
        Ok(match self.declared_type(&draft.found.clone(), assumed.clone())? {
            Type::Character(length) if Some(&length) != assumed.as_ref() => {
                Type::Character(self.kept(draft, Part::Length, length))
            }
            ty => ty,
        })
    }

    /// The dimensions of an explicit-shape or assumed-size array, without strides.
    fn explicit_axes(&mut self, draft: &mut Draft) -> Lowered<Vec<Axis>> {
        let (found, mut axes) = (draft.found.clone(), Vec::new());
        for (k, Triplet { first, last, .. }) in found.symbol.shape.iter().enumerate() {
            let lower = first.as_ref().map_or(Ok(1.into()), |first| self.integer(first))?;
            let extent = match last.as_ref().ok_or("an array without bounds")? {
                Term::Star => None,
                last => Some(difference(self.integer(last)?, lower.clone(), 1).with(Op::Maximum, 0)),
            };
            let is_nominal = |extent: &Expr| size(extent).is_some_and(|extent| extent <= 1 || found.symbol.is("dummy"));
            let is_trusted =
                k + 1 < found.symbol.shape.len() || extent.as_ref().is_some_and(|extent| !is_nominal(extent));
            let lower = self.kept(draft, Part::Lower(k), lower);
            let extent = extent.map_or(Expr::unknown(), |extent| self.kept(draft, Part::Extent(k), extent));
            axes.push(Axis { lower, extent, stride: 0.into(), is_trusted });
        }
        Ok(axes)
    }

    pub(super) fn handle_of(found: &Found, ty: Type) -> Handle {
        let (rank, is_pointer) = (found.symbol.shape.len(), found.symbol.is("pointer"));
        let is_contiguous = !is_pointer || rank == 0 || found.symbol.is("contiguous");
        Handle { ty, rank, is_pointer, is_contiguous, split: None, descriptor: None, field: None }
    }

    fn split(&mut self, draft: &mut Draft, handle: Handle) -> Handle {
        let data = self.part(draft, Part::Data);
        let axis = |k| {
            let (lower, extent) = (self.part(draft, Part::Lower(k)), self.part(draft, Part::Extent(k)));
            (lower, extent, handle.is_pointer.then(|| self.part(draft, Part::Stride(k))))
        };
        Handle { split: Some(Split { data, axes: (0..handle.rank).map(axis).collect() }), ..handle }
    }

    fn variable(&mut self, draft: &mut Draft) -> Lowered<Value> {
        let found = draft.found.clone();
        let (overlaid, ty) = (self.overlaid(&found).transpose()?, self.kept_type(draft, None)?);
        let is_module = self.scopes[found.scope].kind == ScopeKind::Module;
        if found.symbol.is("allocatable pointer") {
            let (handle, bytes) = (Self::handle_of(&found, ty), Some(descriptor_bytes(found.symbol.shape.len())));
            if overlaid.is_some() || is_module {
                let id = overlaid.map_or_else(|| self.allot(&found, bytes), |place| place.variable);
                draft.parts.push((id, Part::Hidden));
                return Ok(self.with_target_bytes(draft, handle.described_at(Expr::Address(id)).value()));
            }
            let handle = self.split(draft, handle);
            if self.is_static(&found, Some(0)) {
                draft.parts.iter().for_each(|(id, _)| self.make_static(*id, found.scope));
            } else if !handle.is_pointer {
                self.store(&handle.data(), 0);
                self.frame.allocatables.push(handle.data());
            }
            return Ok(self.with_target_bytes(draft, handle.value()));
        }
        let mut axes = self.explicit_axes(draft)?;
        if !draft.parts.is_empty() && !has_loads(&self.out) {
            // gfortran knows it, and may make the variable static.
            draft.parts.clear();
            return Err(format!("`{}`, whose size is a constant that is not known", found.symbol.name));
        }
        let bytes = pack(&mut axes, &ty);
        let (id, offset) = overlaid
            .as_ref()
            .map_or_else(|| (self.allot(&found, size(&bytes)), 0), |overlaid| (overlaid.variable, overlaid.offset));
        let aliases_all = overlaid.is_some_and(|place| place.is_equivalenced);
        draft.parts.push((id, if aliases_all { Part::Union(offset) } else { Part::Whole }));
        let reference = Reference { aliases_all, ..Reference::at(Expr::Address(id).with(Op::Offset, offset as i64)) };
        let value = Value { ty, axes, form: Form::Stored(reference) };
        let is_inner = self.scopes[found.scope].kind == ScopeKind::Block;
        if self.unit[id].storage == ir::Storage::Automatic && (is_inner || size(&bytes).is_none()) {
            self.emit(Kind::Declare(id, bytes));
        }
        if !self.is_saved(&found) {
            self.initialise(&value)?;
        }
        Ok(value)
    }

    /// Notes that OpenMP can give each thread a copy of the data.
    fn with_target_bytes(&mut self, draft: &Draft, value: Value) -> Value {
        let symbol = &draft.found.symbol;
        let is_plain = value.ty.record().is_none_or(|record| !record.has_defaults);
        let has_end = value.axes.last().is_none_or(|axis| axis.is_trusted || size(&axis.extent).is_some_and(|n| n > 1));
        if is_plain && has_end && !symbol.is("pointer optional result") {
            // The descriptor of a module's allocatable begins with the address of its data.
            let is_described = self.scopes[draft.found.scope].kind == ScopeKind::Module && !value.axes.is_empty();
            for (id, _) in draft.parts.iter().filter(|(_, part)| *part == Part::Data || is_described) {
                self.unit.variables[id.0 as usize].target_bytes =
                    Some(value.count().with(Op::Multiply, value.ty.bytes()));
            }
        }
        value
    }

    /// A dummy, or a result that is passed like one.
    fn dummy(&mut self, draft: &mut Draft, words: &[Place]) -> Lowered<Value> {
        let found = draft.found.clone();
        let (symbol, first) = (&found.symbol, words[0].clone().load());
        let length = words.last().filter(|_| self.is_character(&found) && words.len() > 1).cloned().map(Place::load);
        if let (scope, TypeSpec::Derived(name, true)) = self.scopes.type_of(&found)
            && symbol.shape.is_empty()
            && !symbol.is("allocatable pointer value intent(out)")
        {
            // Whatever type it has begins with the one that is declared.
            return Ok(Value::dense(self.specified(scope, &TypeSpec::Derived(name, false), None)?, Vec::new(), first));
        }
        let ty = self.kept_type(draft, length)?;
        let value = match Passing::of(symbol) {
            Passing::Value if symbol.is("optional") => return Err("an optional dummy with VALUE".into()),
            Passing::Value => Value::dense(ty, Vec::new(), words[0].address.clone()),
            Passing::Descriptor => return self.described_dummy(draft, Self::handle_of(&found, ty).described_at(first)),
            Passing::Strided => {
                let mut axes = Vec::new();
                for (k, (bounds, pair)) in symbol.shape.iter().zip(words[1..].chunks_exact(2)).enumerate() {
                    let lower = bounds.first.as_ref().map_or(Ok(1.into()), |first| self.integer(first))?;
                    let (lower, [extent, stride]) =
                        (self.kept(draft, Part::Lower(k), lower), [0, 1].map(|k| pair[k].clone().load()));
                    axes.push(Axis { lower, extent, stride, is_trusted: true });
                }
                let is_contiguous = symbol.is("contiguous");
                if is_contiguous {
                    pack(&mut axes, &ty);
                }
                Value { ty, axes, form: Form::Stored(Reference { is_contiguous, ..Reference::at(first) }) }
            }
            Passing::Address => {
                let value = Value::dense(ty, self.explicit_axes(draft)?, first);
                for (k, axis) in value.axes.iter().enumerate().filter(|_| symbol.is("result")) {
                    let slot = words[1].clone().load().with(Op::Offset, 8 * k as i64);
                    self.store(&Place::new(slot, Class::Signed, 8), axis.extent.clone());
                }
                self.with_target_bytes(draft, value)
            }
        };
        if symbol.is("intent(out)") && value.ty.record().is_some_and(|record| record.has_allocatables) {
            self.unknown("a dummy whose components are freed on entry", vec![words[0].clone().load()], true);
        } else if symbol.is("intent(out) result") {
            self.initialise(&value)?;
        }
        Ok(value)
    }

    fn described_dummy(&mut self, draft: &mut Draft, passed: Handle) -> Lowered<Value> {
        let found = draft.found.clone();
        // A pointer may be changed under another name, and an absent descriptor cannot be read.
        if found.symbol.is("optional") || (passed.is_pointer && !found.symbol.is("intent(in) result")) {
            if found.symbol.is("intent(out)") && !passed.is_pointer {
                self.when(passed.descriptor.clone().unwrap_or(0.into()), |this| this.release(&passed))?;
            }
            return Ok(passed.value());
        }
        let handle = self.split(draft, passed.clone());
        if found.symbol.is("result") {
            self.set_data(&handle, 0.into());
            return Ok(handle.value());
        }
        self.copy_handle(passed, &Handle { descriptor: None, ..handle.clone() });
        if found.symbol.is("intent(out)") {
            self.release(&handle)?;
        }
        Ok(self.with_target_bytes(draft, handle.value()))
    }
}

fn has_loads(statements: &[Statement]) -> bool {
    let mut found = false;
    for statement in statements {
        statement.walk(&mut |inner| {
            found |= matches!(inner.kind, Kind::Call { .. });
            inner
                .operands()
                .iter()
                .for_each(|operand| operand.walk(&mut |part| found |= matches!(part, Expr::Load(_))));
        });
    }
    found
}

pub fn constant_axes(bounds: Vec<(i64, i64)>) -> Vec<Axis> {
    let rank = bounds.len();
    let axis = |(k, (lower, extent)): (usize, (i64, i64))| Axis {
        lower: lower.into(),
        is_trusted: k + 1 < rank || extent > 1,
        ..Axis::counting(extent.into())
    };
    bounds.into_iter().enumerate().map(axis).collect()
}
