//! The intrinsics that ask about a type or a shape.

use super::build::{self, binary, bits, convert, index, select, with};
use super::constants::kind_of;
use super::designator::Entity;
use super::intrinsics::{arrange, required};
use super::value::{Axis, Sort, Value};
use super::{Lowered, Lowering};
use crate::scope::Role;
use crate::tree::{Argument, Term};
use region::{BinaryOp, Expr};

/// Each kind of real with its decimal digits and its range, and each kind of integer with its range.
const REALS: [(i128, i128, i128); 4] = [(4, 6, 37), (8, 15, 307), (10, 18, 4931), (16, 33, 4931)];
const INTEGERS: [(i128, i128); 5] = [(1, 2), (2, 4), (4, 9), (8, 18), (16, 38)];

impl Lowering<'_> {
    pub(super) fn inquire(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Option<Value>> {
        let number = match name {
            "size" | "lbound" | "ubound" => return self.shape(name, arguments).map(Some),
            "present" => return self.present(arguments).map(Some),
            "huge" | "tiny" | "epsilon" => {
                let ty = self.sort_of(arguments)?.ty;
                return Ok(build::model_number(name, ty).map(Value::number));
            }
            "kind" => kind_of(self.sort_of(arguments)?.ty),
            "bit_size" => {
                let ty = self.sort_of(arguments)?.ty;
                return Ok(Some(Value::number(Expr::int(bits(ty), ty))));
            }
            "precision" | "range" => {
                let ty = self.sort_of(arguments)?.ty;
                let real = REALS.iter().find(|real| real.0 == kind_of(ty) && !ty.is_integer());
                let Some((_, digits, range)) = real else { return Ok(None) };
                if name == "range" { *range } else { *digits }
            }
            "selected_real_kind" => {
                let [digits, range] =
                    arrange(arguments, ["p", "r"])?.map(|term| term.map_or(Ok(0), |term| self.constant(term)));
                let (digits, range) = (digits?, range?);
                REALS.iter().find(|real| real.1 >= digits && real.2 >= range).ok_or("it asks for no kind")?.0
            }
            "selected_int_kind" => {
                let range = self.constant(required(arrange(arguments, ["r"])?[0])?)?;
                INTEGERS.iter().find(|integer| integer.1 >= range).ok_or("it asks for no kind")?.0
            }
            _ => return Ok(None),
        };
        self.default_integer(index(number)).map(Some)
    }

    /// The type of the only argument, which need not be a variable that the region can name.
    fn sort_of(&mut self, arguments: &[Argument]) -> Lowered<Sort> {
        let term = required(arguments.first().map(|argument| &argument.term))?;
        if let Term::Name(name) = term
            && self.indices.iter().all(|index| index.0 != *name)
            && let found = self.file.scopes.find(self.scope, name)?
            && matches!(found.symbol.role, Role::Variable)
        {
            return self.declared_number(&found);
        }
        self.probe(|this| Ok(this.value(term)?.sort))
    }

    fn present(&mut self, arguments: &[Argument]) -> Lowered<Value> {
        let found = self.file.scopes.find(self.scope, arguments.first().map_or("", |argument| &argument.text))?;
        let frame = self.frames.iter().rfind(|frame| frame.scope == found.scope);
        let bound = frame.and_then(|frame| frame.entities.get(&found.symbol.name));
        let is_present = bound.ok_or("it asks whether an argument is present")?.is_some();
        Ok(Value::scalar(build::truth(is_present), true))
    }

    fn shape(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Value> {
        let [array, dim, kind] = arrange(arguments, ["array", "dim", "kind"])?;
        let kind = kind.map(|kind| self.constant(kind)).transpose()?;
        let (entity, ty) = (self.entity(required(array)?)?, self.sort("integer", kind)?.ty);
        let is_whole = match &entity {
            Entity::Value(value) => value.is_whole,
            Entity::Record(..) if matches!(array, Some(Term::Name(_))) || name == "size" => true,
            Entity::Record(..) => return Err("it asks for the bounds of a part of a derived type".into()),
        };
        let axes = entity.axes();
        let result = match (name, dim) {
            ("size", None) => {
                let extents: Vec<Expr> = axes.iter().map(|axis| self.extent(axis)).collect();
                extents
                    .into_iter()
                    .reduce(|a, b| binary(BinaryOp::Mul, a, b))
                    .ok_or("it asks for the size of a scalar")?
            }
            (_, None) => return Err(format!("{} has no DIM", name.to_uppercase())),
            (_, Some(dim)) => {
                let axis = &axes[self.dimension(dim, axes.len())?];
                match name {
                    "lbound" if !is_whole => index(1),
                    "lbound" => self.unless_empty(axis, axis.first.clone(), 1),
                    "ubound" if is_whole && build::constant(&axis.first) != Some(1) => {
                        self.unless_empty(axis, axis.last(), 0)
                    }
                    _ => self.extent(axis),
                }
            }
        };
        Ok(Value::number(convert(result, ty)))
    }

    /// The bounds of an empty axis are 1 and 0, whatever was declared.
    fn unless_empty(&mut self, axis: &Axis, bound: Expr, otherwise: i128) -> Expr {
        let has_elements = with(BinaryOp::Gt, &axis.count, 0);
        let is_same = build::constant(&bound) == Some(otherwise);
        if is_same || self.assume(has_elements.clone()) { bound } else { select(has_elements, bound, index(otherwise)) }
    }

    /// The index of the axis that a `DIM` argument names.
    pub(super) fn dimension(&mut self, dim: &Term, rank: usize) -> Lowered<usize> {
        let axis = usize::try_from(self.constant(dim)? - 1).ok();
        axis.filter(|axis| *axis < rank).ok_or_else(|| "DIM is no dimension of its array".into())
    }
}
