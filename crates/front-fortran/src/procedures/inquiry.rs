//! The intrinsic functions that ask about an object or a type, and do not read its value.

use super::entities::constant_axes;
use super::intrinsics::arranged;
use super::types::Type;
use super::value::{Axis, Form, Value, computed};
use super::{Lowered, Lowering};
use crate::scope::{Symbol, is_listed};
use crate::tree::{Argument, Term, TypeSpec};
use ir::{Expr, Op};

/// Each kind with its decimal precision and range.
const INTEGERS: [(i64, i64, i64); 5] = [(1, 0, 2), (2, 0, 4), (4, 0, 9), (8, 0, 18), (16, 0, 38)];
const REALS: [(i64, i64, i64); 4] = [(4, 6, 37), (8, 15, 307), (10, 18, 4931), (16, 33, 4931)];
const OF_TYPES: &str = "kind huge tiny epsilon bit_size digits precision range radix minexponent maxexponent len \
    storage_size sizeof new_line";

impl Lowering<'_> {
    /// Nothing if `name` is no such function.
    pub(super) fn inquiry(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Option<Value>> {
        let first = || arguments.first().map(|first| &first.term).ok_or("an inquiry without an argument");
        let truth = |this: &Self, pointer: Expr| Value::scalar(this.default_logical(), pointer.negated().negated());
        Ok(Some(match name {
            "size" | "lbound" | "ubound" | "shape" => self.bounds(name, arguments)?,
            "present" => {
                let argument = self.entity(first()?.last_name().unwrap_or_default())?;
                argument
                    .value
                    .as_ref()
                    .err()
                    .filter(|_| argument.found.symbol.is("value"))
                    .cloned()
                    .map_or(Ok(()), Err)?;
                truth(self, argument.argument.clone().ok_or("PRESENT of what is no dummy")?)
            }
            "allocated" | "associated" => {
                let addresses =
                    arguments.iter().map(|argument| Ok(self.value(&argument.term)?.stored()?.address.clone()));
                match &addresses.collect::<Lowered<Vec<_>>>()?[..] {
                    [data] => truth(self, data.clone()),
                    both => Value::scalar(self.default_logical(), Expr::real(both.to_vec(), 1)),
                }
            }
            "selected_int_kind" | "selected_real_kind" => {
                let is_real = name == "selected_real_kind";
                let [precision, range] = arranged(arguments, if is_real { ["p", "r"] } else { ["r", ""] })?;
                let wanted = if is_real { [precision, range] } else { [None, precision] };
                let [precision, range] =
                    wanted.map(|term| term.map_or(Ok(0), |term| self.constant_in(self.scope, term)));
                let (kinds, precision, range) = (if is_real { &REALS[..] } else { &INTEGERS }, precision?, range?);
                let exists = |kind| kind != 10 || cfg!(target_arch = "x86_64");
                let kind = kinds.iter().find(|model| exists(model.0) && model.1 >= precision && model.2 >= range);
                Value::scalar(self.default_integer(), kind.ok_or("a kind that does not exist")?.0)
            }
            "storage_size" | "sizeof"
                if self.object(first()?)?.ty.record().is_some() && self.may_be_polymorphic(first()?) =>
            {
                return Err("the size of a polymorphic object".into());
            }
            _ if is_listed(OF_TYPES, name) => {
                let kind = arguments.get(1).map(|kind| self.constant_in(self.scope, &kind.term)).transpose()?;
                let object = self.object(first()?)?;
                self.of_type(name, &object, self.numeric_type("integer", kind)?)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn may_be_polymorphic(&mut self, term: &Term) -> bool {
        let Term::Name(name) = term else { return false };
        let is_plain = |symbol: &Symbol| matches!(symbol.ty, Some(TypeSpec::Derived(_, false)));
        !self.find(name).is_ok_and(|found| is_plain(&found.symbol))
    }

    /// What an inquiry is about. In a constant it may be a variable that is not declared yet.
    fn object(&mut self, term: &Term) -> Lowered<Value> {
        // gfortran need not evaluate it.
        self.when(Expr::unknown(), |this| this.value(term)).or_else(|why| {
            let Term::Name(name) = term else { return Err(why) };
            let found = self.find(name).ok().filter(|_| self.frame.wants_constant).ok_or(why)?;
            let unknown =
                vec![Axis { lower: Expr::unknown(), ..Axis::counting(Expr::unknown()) }; found.symbol.shape.len()];
            let axes = self.constant_bounds(found.scope, &found.symbol.shape).map_or(unknown, constant_axes);
            Ok(Value::unknown(self.outward_type(&found)?, axes))
        })
    }

    fn of_type(&mut self, name: &str, object: &Value, integer: Type) -> Lowered<Value> {
        let ty = &object.ty;
        let value = match (name, ty) {
            ("kind", _) => i64::from(ty.kind().ok_or("KIND of a record")?).into(),
            ("huge", Type::Integer(kind)) => return Ok(Value::scalar(ty.clone(), i64::MAX >> (64 - 8 * kind))),
            ("huge" | "tiny" | "epsilon", _) => {
                return Ok(Value::scalar(ty.clone(), computed((name, ty.kind()), Vec::new(), 0)));
            }
            ("new_line", _) => return Ok(Value::unknown(Type::Character(1.into()), Vec::new())),
            ("bit_size", _) => return Ok(Value::scalar(ty.clone(), ty.bytes().with(Op::Multiply, 8))),
            ("sizeof", _) => return Ok(Value::scalar(Type::Integer(8), ty.bytes().with(Op::Multiply, object.count()))),
            ("storage_size", _) => ty.bytes().with(Op::Multiply, 8),
            ("len", _) => ty.bytes(),
            ("precision" | "range", _) => {
                let kinds = if let Type::Integer(_) = ty { &INTEGERS[..] } else { &REALS };
                let model =
                    kinds.iter().find(|model| Some(model.0) == ty.kind().map(i64::from)).ok_or("an unknown kind")?;
                if name == "range" { model.2 } else { model.1 }.into()
            }
            _ => computed((name, ty.spelling()), Vec::new(), 0),
        };
        Ok(Value::scalar(integer, value))
    }

    fn bounds(&mut self, name: &str, arguments: &[Argument]) -> Lowered<Value> {
        let keywords = if name == "shape" { ["source", "kind", ""] } else { ["array", "dim", "kind"] };
        let [array, second, third] = arranged(arguments, keywords)?;
        let (dimension, kind) = if name == "shape" { (None, second) } else { (second, third) };
        let kind = kind.map(|kind| self.constant_in(self.scope, kind)).transpose()?;
        let (ty, array) =
            (self.numeric_type("integer", kind)?, self.object(array.ok_or("an inquiry without an array")?)?);
        let bound = |axis: &Axis| match name {
            "lbound" if axis.lower == Expr::Integer(1) || axis.extent == Expr::unknown() => axis.lower.clone(),
            "lbound" => axis.extent.clone().select(axis.lower.clone(), 1),
            "ubound" if axis.lower != Expr::Integer(1) => axis.extent.clone().select(axis.upper(), 0),
            _ => axis.extent.clone(),
        };
        let mut all: Vec<Expr> = array.axes.iter().map(bound).collect();
        Ok(match dimension.map(|dimension| self.integer(dimension)).transpose()? {
            Some(Expr::Integer(k)) if (1..=all.len() as i64).contains(&k) => {
                Value::scalar(ty, all.swap_remove(k as usize - 1))
            }
            Some(k) => Value::scalar(ty, Expr::real([all, vec![k]].concat(), 1)),
            None if name == "size" => Value::scalar(ty, array.count()),
            None => Value {
                ty,
                axes: vec![Axis::counting((all.len() as i64).into())],
                form: Form::Computed(Expr::real(all, 0)),
            },
        })
    }
}
