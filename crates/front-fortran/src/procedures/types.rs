//! Types, and how gfortran lays them out: as C would, each component at the next multiple of its alignment.

use super::descriptor::descriptor_bytes;
use super::value::size;
use super::{Lowered, Lowering};
use crate::scope::{Found, Role, Symbol};
use crate::tree::{ScopeId, Term, Triplet, TypeSpec};
use ir::{Class, Expr, Op, Place};
use std::collections::HashMap;
use std::rc::Rc;

/// By the scope of their components. One that is being laid out is a refusal.
pub type Layouts = HashMap<ScopeId, Lowered<Rc<Record>>>;

/// The numbers are kinds.
#[derive(Clone, Debug)]
pub enum Type {
    Integer(u8),
    Logical(u8),
    Real(u8),
    Complex(u8),
    /// With its length.
    Character(Expr),
    Record(Rc<Record>),
}

#[derive(Debug, Default)]
pub struct Record {
    pub name: String,
    pub scope: ScopeId,
    pub bytes: u64,
    pub alignment: u64,
    /// Those that it inherits too.
    pub members: HashMap<String, Member>,
    /// These hold for its components at any depth. Allocatable components count as pointers too.
    pub has_pointers: bool,
    pub has_allocatables: bool,
    pub has_defaults: bool,
    /// It or a part of it has assignment bound to its type.
    pub has_assignment: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub offset: u64,
    pub found: Rc<Found>,
}

impl Type {
    pub fn bytes(&self) -> Expr {
        match self {
            Type::Character(length) => length.clone(),
            Type::Record(record) => (record.bytes as i64).into(),
            Type::Complex(_) => (2 * self.alignment() as i64).into(),
            _ => (self.alignment() as i64).into(),
        }
    }

    pub fn alignment(&self) -> u64 {
        match *self {
            Type::Real(10) | Type::Complex(10) => 16,
            Type::Integer(kind) | Type::Logical(kind) | Type::Real(kind) | Type::Complex(kind) => kind.into(),
            Type::Character(_) => 1,
            Type::Record(ref record) => record.alignment,
        }
    }

    /// One value at `address`.
    pub fn place(&self, address: Expr) -> Lowered<Place> {
        let class = match self {
            Type::Integer(_) | Type::Logical(_) => Class::Signed,
            Type::Real(_) => Class::Real,
            Type::Complex(_) => Class::Complex,
            Type::Character(_) | Type::Record(_) => Class::Bytes,
        };
        Ok(Place::new(address, class, size(&self.bytes()).ok_or("a string whose length is no constant")?))
    }

    pub fn record(&self) -> Option<&Record> {
        if let Type::Record(record) = self { Some(record) } else { None }
    }

    pub fn has_pointers(&self) -> bool {
        self.record().is_some_and(|record| record.has_pointers)
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Type::Integer(_) | Type::Real(_) | Type::Complex(_))
    }

    pub fn kind(&self) -> Option<u8> {
        match *self {
            Type::Integer(kind) | Type::Logical(kind) | Type::Real(kind) | Type::Complex(kind) => Some(kind),
            Type::Character(_) => Some(1),
            Type::Record(_) => None,
        }
    }

    /// In Fortran, without any length. Two types are the same if this is.
    pub fn spelling(&self) -> String {
        match self {
            Type::Integer(kind) => format!("integer({kind})"),
            Type::Logical(kind) => format!("logical({kind})"),
            Type::Real(kind) => format!("real({kind})"),
            Type::Complex(kind) => format!("complex({kind})"),
            Type::Character(_) => "character".into(),
            Type::Record(record) => format!("type({})", record.name),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn default_integer(&self) -> Type {
        Type::Integer(self.file.options.kinds.integer)
    }

    pub(super) fn default_logical(&self) -> Type {
        Type::Logical(self.file.options.kinds.integer)
    }

    /// The type with this keyword and kind, or with its default kind.
    pub(super) fn numeric_type(&self, base: &str, kind: Option<i64>) -> Lowered<Type> {
        let kinds = self.file.options.kinds;
        let (make, usual): (fn(u8) -> Type, u8) = match base {
            "integer" => (Type::Integer, kinds.integer),
            "byte" => (Type::Integer, 1),
            "logical" => (Type::Logical, kinds.integer),
            "real" => (Type::Real, kinds.real),
            "doubleprecision" => (Type::Real, kinds.double),
            "complex" => (Type::Complex, kinds.real),
            "doublecomplex" => (Type::Complex, kinds.double),
            _ => return Err("a type that is not modelled".into()),
        };
        let kind = kind.unwrap_or(usual.into());
        match make(kind as u8) {
            ty @ (Type::Integer(_) | Type::Logical(_)) if [1, 2, 4, 8].contains(&kind) => Ok(ty),
            ty @ (Type::Real(_) | Type::Complex(_)) if [4, 8, 10, 16].contains(&kind) => Ok(ty),
            _ => Err(format!("numbers of kind {kind}")),
        }
    }

    pub(super) fn is_character(&self, found: &Found) -> bool {
        matches!(self.scopes.type_of(found).1, TypeSpec::Intrinsic(base, _) if base == "character")
    }

    /// The type of a symbol, as far as another procedure knows it: a length that is no constant is unknown.
    pub(super) fn outward_type(&mut self, found: &Found) -> Lowered<Type> {
        match self.scopes.type_of(found) {
            (scope, TypeSpec::Intrinsic(base, Some(length))) if base == "character" => {
                let length = self.constant_in(scope, &length);
                Ok(Type::Character(length.map_or(Expr::unknown(), |length| length.max(0).into())))
            }
            (scope, spec) => self.specified(scope, &spec, None),
        }
    }

    /// `assumed` is the length that `*` stands for.
    pub(super) fn declared_type(&mut self, found: &Found, assumed: Option<Expr>) -> Lowered<Type> {
        let (scope, spec) = self.scopes.type_of(found);
        self.specified(scope, &spec, assumed)
    }

    pub(super) fn specified(&mut self, scope: ScopeId, spec: &TypeSpec, assumed: Option<Expr>) -> Lowered<Type> {
        match spec {
            TypeSpec::Intrinsic(base, length) if base == "character" => Ok(Type::Character(match length {
                None => 1.into(),
                Some(Term::Star) => assumed.ok_or("a string of assumed length")?,
                Some(Term::Triplet(_)) => return Err("a string of deferred length".into()),
                Some(length) => self.within(scope, |this| this.integer(length))?.with(Op::Maximum, 0),
            })),
            TypeSpec::Intrinsic(base, kind) => {
                let kind = kind.as_ref().map(|kind| self.constant_in(scope, kind)).transpose()?;
                self.numeric_type(base, kind)
            }
            TypeSpec::Derived(name, false) => {
                let members = self.scopes.members(scope, name).map_err(|_| "a type that is not known")?;
                self.record(members).map(Type::Record)
            }
            TypeSpec::Derived(_, true) => Err("a polymorphic object".into()),
            TypeSpec::Other => Err("a type that is not modelled".into()),
        }
    }

    pub(super) fn record(&mut self, members: ScopeId) -> Lowered<Rc<Record>> {
        if !self.layouts.contains_key(&members) {
            self.layouts.insert(members, Err("a type that holds itself".into()));
            let record = self.lay_out(members).map(Rc::new);
            self.layouts.insert(members, record);
        }
        self.layouts[&members].clone()
    }

    fn lay_out(&mut self, id: ScopeId) -> Lowered<Record> {
        let scope = &self.scopes[id];
        if scope.is("final") || scope.unread.is_some() || scope.symbols.len() != scope.order.len() {
            return Err(format!("the type `{}`, which is finalised or cannot be read", scope.name));
        }
        let mut record = Record {
            name: scope.name.clone(),
            scope: id,
            alignment: 1,
            has_assignment: scope.generics.contains_key("operator(=)"),
            ..Record::default()
        };
        let mut components: Vec<_> = scope.order.iter().map(|name| scope.symbols[name].clone()).collect();
        if let Some(parent) = &scope.extends {
            let ty = TypeSpec::Derived(parent.clone(), false);
            record.members =
                self.specified(id, &ty, None)?.record().map(|parent| parent.members.clone()).unwrap_or_default();
            if !scope.is("extension") {
                components.insert(0, Symbol { name: parent.clone(), ty: Some(ty), ..Default::default() });
            }
        }
        for symbol in components {
            let found = Rc::new(Found { scope: id, symbol });
            let (bytes, alignment) = self.component_bytes(&found, &mut record)?;
            let offset = record.bytes.next_multiple_of(alignment);
            (record.bytes, record.alignment) = (offset + bytes, record.alignment.max(alignment));
            record.members.insert(found.symbol.name.clone(), Member { offset, found });
        }
        record.bytes = record.bytes.next_multiple_of(record.alignment);
        Ok(record)
    }

    /// As [`Lowering::fixed_bytes`]. It notes in `record` what the component brings into that.
    fn component_bytes(&mut self, found: &Found, record: &mut Record) -> Lowered<(u64, u64)> {
        let symbol = &found.symbol;
        let has_target = symbol.is("pointer") && symbol.value.as_ref().is_some_and(|value| *value != Term::NULL);
        if has_target || symbol.is("kind len codimension") || !matches!(symbol.role, Role::Variable) {
            return Err(format!("the component `{}`, which is not modelled", symbol.name));
        }
        record.has_pointers |= symbol.is("pointer allocatable");
        record.has_allocatables |= symbol.is("allocatable");
        record.has_defaults |= symbol.value.is_some() || symbol.is("allocatable");
        // A type may point at itself, or hold an allocatable one of itself.
        let is_recursive = matches!(&symbol.ty, Some(TypeSpec::Derived(name, false))
            if symbol.is("pointer") || self.scopes.members(found.scope, name) == Ok(found.scope));
        if is_recursive {
            return Ok((descriptor_bytes(symbol.shape.len()), 8));
        }
        if let Some(inner) = self.declared_type(found, None)?.record() {
            record.has_pointers |= inner.has_pointers;
            record.has_allocatables |= inner.has_allocatables;
            record.has_defaults |= inner.has_defaults;
            record.has_assignment |= inner.has_assignment;
        }
        self.fixed_bytes(found)
    }

    /// The size and the alignment of a variable or a component, which must be constants.
    pub(super) fn fixed_bytes(&mut self, found: &Found) -> Lowered<(u64, u64)> {
        let (ty, symbol) = (self.declared_type(found, None)?, &found.symbol);
        if symbol.is("pointer allocatable") {
            return Ok((descriptor_bytes(symbol.shape.len()), 8));
        }
        let bounds = self.constant_bounds(found.scope, &symbol.shape)?;
        let bytes = bounds.into_iter().fold(ty.bytes(), |bytes, (_, extent)| bytes.with(Op::Multiply, extent));
        Ok((size(&bytes).ok_or("a size that is no constant")?, ty.alignment()))
    }

    /// The lower bound and the extent of each dimension.
    pub(super) fn constant_bounds(&mut self, scope: ScopeId, shape: &[Triplet]) -> Lowered<Vec<(i64, i64)>> {
        let dimension = |bounds: &Triplet| {
            let lower = bounds.first.as_ref().map_or(Ok(1), |first| self.constant_in(scope, first))?;
            let upper = self.constant_in(scope, bounds.last.as_ref().ok_or("an array without bounds")?)?;
            Ok((lower, upper.saturating_sub(lower).saturating_add(1).max(0)))
        };
        shape.iter().map(dimension).collect()
    }

    /// It names no variable unless that is already declared, so it may be tried on the bounds of any procedure.
    pub(super) fn constant_in(&mut self, scope: ScopeId, term: &Term) -> Lowered<i64> {
        let outer = std::mem::replace(&mut self.frame.wants_constant, true);
        let (value, _) = self.capture(|this| this.within(scope, |this| this.integer(term)));
        self.frame.wants_constant = outer;
        if let Expr::Integer(value) = value? { Ok(value) } else { Err("a kind or a bound that is no constant".into()) }
    }
}
