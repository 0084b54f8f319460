//! Types, literals, named constants and array constructors.
//!
//! A real constant stays an expression. The C compiler folds it with the same exact arithmetic as gfortran.

use super::build::{self, constant, convert, index, is_constant};
use super::linear::{product, sum, trips};
use super::value::{Axis, LARGEST_TABLE, Sort, Value, dense};
use super::{Lowered, Lowering};
use crate::scope::Found;
use crate::tree::{ScopeId, Term, Triplet, TypeSpec};
use region::{Expr, ExprKind, Home, NodeKind, Precision, Type};

/// The most elements of a constructor that are not constants, and the most operations in a constant.
const LONGEST_LIST: usize = 64;
const LARGEST_CONSTANT: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declared {
    Number(Sort),
    /// The scope of its components.
    Record(ScopeId),
}

pub fn kind_of(ty: Type) -> i128 {
    match build::part_type(ty) {
        Type::Real(Precision::Extended) => 10,
        part => part.bytes() as i128,
    }
}

impl Lowering<'_> {
    /// The type with this keyword and kind, or with its default kind.
    pub(super) fn sort(&self, base: &str, kind: Option<i128>) -> Lowered<Sort> {
        let kinds = self.file.options.kinds;
        let kind = kind.unwrap_or(i128::from(match base {
            "integer" | "logical" => kinds.integer,
            "doubleprecision" | "doublecomplex" => kinds.double,
            "byte" => 1,
            _ => kinds.real,
        }));
        let precision = match kind {
            4 => Some(Precision::Single),
            8 => Some(Precision::Double),
            10 if cfg!(target_arch = "x86_64") => Some(Precision::Extended),
            _ => None,
        };
        let ty = match base {
            "integer" | "logical" | "byte" => {
                [1, 2, 4, 8].contains(&kind).then(|| Type::Int { bits: 8 * kind as u8, signed: true })
            }
            "real" | "doubleprecision" => precision.map(Type::Real),
            "complex" | "doublecomplex" => precision.map(Type::Complex),
            _ => return Err(format!("the type {} is not modelled", base.to_uppercase())),
        };
        Ok(Sort {
            ty: ty.ok_or_else(|| format!("numbers of kind {kind} are not modelled"))?,
            logical: base == "logical",
        })
    }

    /// The default integer with this value.
    pub(super) fn default_integer(&self, value: Expr) -> Lowered<Value> {
        Ok(Value::number(convert(value, self.sort("integer", None)?.ty)))
    }

    pub(super) fn constant(&mut self, term: &Term) -> Lowered<i128> {
        constant(&self.integer(term)?).ok_or_else(|| "a kind or a dimension is no plain constant".into())
    }

    pub(super) fn specified(&mut self, scope: ScopeId, spec: &TypeSpec) -> Lowered<Declared> {
        match spec {
            TypeSpec::Intrinsic(base, kind) => {
                let kind = kind.as_ref().filter(|_| base != "character");
                let kind = kind.map(|kind| self.within(scope, Vec::new(), |this| this.constant(kind))).transpose()?;
                self.sort(base, kind).map(Declared::Number)
            }
            TypeSpec::Derived(name, _) => self.file.scopes.members(scope, name).map(Declared::Record),
            TypeSpec::Other => Err("it has a type that is not modelled".into()),
        }
    }

    pub(super) fn declared(&mut self, found: &Found) -> Lowered<Declared> {
        let (scope, spec) = self.file.scopes.type_of(found);
        if matches!(spec, TypeSpec::Derived(_, true)) && !found.symbol.shape.is_empty() {
            return Err(format!("`{}` is a polymorphic array", found.symbol.name));
        }
        self.specified(scope, &spec)
    }

    pub(super) fn declared_number(&mut self, found: &Found) -> Lowered<Sort> {
        match self.declared(found)? {
            Declared::Number(sort) => Ok(sort),
            Declared::Record(_) => Err(format!("`{}` is of a derived type", found.symbol.name)),
        }
    }

    pub(super) fn literal(&mut self, digits: &str, kind: Option<&Term>) -> Lowered<Expr> {
        let kind = kind.map(|kind| self.constant(kind)).transpose()?;
        if let Ok(value) = digits.parse::<u64>() {
            return Ok(Expr::int(value.into(), self.sort("integer", kind)?.ty));
        }
        let is_exact =
            digits.starts_with("0x") && digits.bytes().all(|b| b.is_ascii_hexdigit() || b"x.p-".contains(&b));
        let base = if digits.contains('d') && !is_exact { "doubleprecision" } else { "real" };
        let (ty, text) = (self.sort(base, kind)?.ty, if is_exact { digits.into() } else { digits.replace('d', "e") });
        // gfortran rounds a subnormal literal in a way of its own.
        let least = if ty == Type::Real(Precision::Single) { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        if !is_exact && !text.parse::<f64>().is_ok_and(|value| value == 0.0 || (least..=f64::MAX).contains(&value)) {
            return Err(format!("the literal `{digits}` is not modelled"));
        }
        Ok(Expr { ty, kind: ExprKind::Real(text) })
    }

    pub(super) fn parameter(&mut self, found: &Found) -> Lowered<Value> {
        let symbol = &found.symbol;
        if let Some(known) = self.constants.get(&symbol.identity) {
            return Ok(known.clone());
        }
        let sort = self.declared_number(found)?;
        let value = self.within(found.scope, Vec::new(), |this| {
            let value = this.value(symbol.value.as_ref().ok_or("a constant has no value")?)?;
            let entries: Vec<_> = value.entries(this)?.into_iter().map(|entry| convert(entry, sort.ty)).collect();
            if !entries.iter().all(|entry| is_constant(entry) && build::size(entry) <= LARGEST_CONSTANT) {
                return Err(format!("the value of `{}` is not modelled", symbol.name));
            }
            let axis = |bounds: &Triplet| {
                let first = bounds.first.as_ref().map_or(Ok(1), |first| this.constant(first))?;
                let count = match &bounds.last {
                    Some(Term::Star) | None => entries.len() as i128,
                    Some(last) => this.constant(last)? - first + 1,
                };
                Ok(Axis { first: index(first), count: index(count) })
            };
            let axes = symbol.shape.iter().map(axis).collect::<Lowered<Vec<_>>>()?;
            let whole = match &entries[..] {
                [only] if value.rank() == 0 => {
                    let only = only.clone();
                    Value::new(sort, axes, move |_, _| Ok(only.clone())).settled(this, true)?
                }
                _ => Value::table(entries, sort, axes),
            };
            Ok(Value { is_whole: true, ..whole })
        })?;
        self.constants.insert(symbol.identity.clone(), value.clone());
        Ok(value)
    }

    pub(super) fn constructor(&mut self, items: &[Term]) -> Lowered<Value> {
        if let [Term::ImpliedDo(inner, name, triplet)] = items
            && let [item] = &inner[..]
            && let Some(value) = self.progression(item, name, triplet)?
        {
            return Ok(value);
        }
        let (mut entries, mut sort) = (Vec::new(), None);
        self.list_entries(items, &mut entries, &mut sort)?;
        let (sort, axes) =
            (sort.ok_or("it has an empty constructor")?, vec![Axis::counting(index(entries.len() as i128))]);
        if entries.iter().all(is_constant) {
            return Ok(Value::table(entries, sort, axes));
        }
        if entries.len() > LONGEST_LIST {
            return Err("it has a long array constructor".into());
        }
        let list = self.temporary("list", sort, &axes);
        for (k, entry) in entries.into_iter().enumerate() {
            let target = list.at(self, &[index(k as i128)])?;
            self.store(&target, entry)?;
        }
        Ok(Value { is_whole: false, ..list })
    }

    /// A new local array.
    pub(super) fn temporary(&mut self, name: &str, sort: Sort, axes: &[Axis]) -> Value {
        let variable = self.add(name, sort, dense(axes), Home::Local);
        self.emit(NodeKind::Declare(variable));
        Value::variable(build::place(variable, self.span), sort, axes.to_vec())
    }

    fn list_entries(&mut self, items: &[Term], entries: &mut Vec<Expr>, sort: &mut Option<Sort>) -> Lowered<()> {
        for item in items {
            if let Term::ImpliedDo(inner, name, triplet) = item {
                let (ty, [first, last, step]) = (self.index_type(name)?, self.progress(triplet)?);
                for k in 0..constant(&trips(&first, &last, &step)).ok_or("an implied DO has no constant bounds")? {
                    let value = Value::number(convert(sum(&first, &product(&step, &index(k))), ty));
                    let indices = [self.indices.clone(), vec![(name.clone(), value)]].concat();
                    self.spend()?;
                    self.within(self.scope, indices, |this| this.list_entries(inner, entries, sort))?;
                }
                continue;
            }
            let value = self.value(item)?;
            let ty = sort.get_or_insert(value.sort).ty;
            entries.extend(value.entries(self)?.into_iter().map(|entry| convert(entry, ty)));
            if entries.len() as i128 > LARGEST_TABLE {
                return Err("it has a large constant array".into());
            }
        }
        Ok(())
    }

    /// `[(item, name = triplet)]` for a scalar item.
    fn progression(&mut self, item: &Term, name: &str, triplet: &Triplet) -> Lowered<Option<Value>> {
        if matches!(item, Term::ImpliedDo(..)) {
            return Ok(None);
        }
        let (ty, [first, last, step]) = (self.index_type(name)?, self.progress(triplet)?);
        let axes = vec![Axis::counting(trips(&first, &last, &step))];
        let (scope, outer, name, item) = (self.scope, self.indices.clone(), name.to_owned(), item.clone());
        let entry = move |this: &mut Lowering, position: &Expr| {
            let value = Value::number(convert(sum(&first, &product(&step, position)), ty));
            this.within(scope, [outer.clone(), vec![(name.clone(), value)]].concat(), |this| this.value(&item))
        };
        let sample = self.capture(|this| entry(this, &index(0)))?.0;
        if sample.rank() > 0 {
            return Ok(None);
        }
        let value = Value::new(sample.sort, axes, move |this, at| entry(this, &at[0])?.at(this, &[]));
        value.settled(self, sample.is_constant).map(Some)
    }
}
