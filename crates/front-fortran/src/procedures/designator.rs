//! Names, components, elements, sections, literals and constructors.

use super::descriptor::Handle;
use super::entities::constant_axes;
use super::types::Type;
use super::value::{Axis, Form, Reference, Value, computed, difference, is_constant, trips};
use super::{Lowered, Lowering};
use crate::scope::Role;
use crate::tree::{Argument, Term, Triplet};
use ir::{Expr, Op};

/// The most integer constants whose values are kept.
const LONGEST_TABLE: usize = 32;

impl Lowering<'_> {
    pub(super) fn value(&mut self, term: &Term) -> Lowered<Value> {
        match term {
            Term::Number(digits, kind) => self.literal(digits, kind.as_deref()),
            Term::Logical(truth) => Ok(Value::scalar(self.default_logical(), i64::from(*truth))),
            Term::Name(name) => match self.frame.bindings.iter().rfind(|binding| binding.0 == *name) {
                Some((_, value)) => Ok(value.clone()),
                None => {
                    let entity = self.entity(name)?;
                    self.anchors.guessed.remove(&entity.found.symbol.identity);
                    entity.value.clone()
                }
            },
            Term::Apply(base, arguments, _) => match &**base {
                Term::Name(name) if !self.has_subscripts(name, arguments)? => self.function(name, arguments),
                Term::Component(outer, name) => {
                    let record = self.value(outer)?;
                    if record.ty.record().is_some_and(|layout| !layout.members.contains_key(name)) {
                        let (callee, actuals) = self.bound_call(base, Some(record), arguments)?;
                        return self.invoke(&callee, actuals);
                    }
                    let rank = record.axes.len();
                    let whole = self.component(record, name)?;
                    let is_scalar = whole.axes.len() == rank;
                    self.subscripted(whole, arguments, is_scalar)
                }
                base => {
                    let whole = self.value(base)?;
                    self.subscripted(whole, arguments, matches!(base, Term::Apply(..)))
                }
            },
            Term::Component(base, name) => self.value(base).and_then(|record| self.component(record, name)),
            Term::Unary(operator, operand) => self.unary(operator, operand),
            Term::Binary(operator, left, right) => self.binary(operator, left, right),
            Term::Parentheses(inner) => {
                let value = self.value(inner)?;
                Ok(Value { axes: value.shape(), form: Form::Computed(self.element(&value)?), ty: value.ty })
            }
            Term::Complex(real, imaginary) => {
                let parts = [self.value(real)?, self.value(imaginary)?];
                let kinds =
                    parts.iter().filter_map(|part| if let Type::Real(kind) = part.ty { Some(kind) } else { None });
                let ty = Type::Complex(kinds.max().unwrap_or(self.file.options.kinds.real));
                self.elementwise(ty, &parts, |parts| computed("complex", parts, 0))
            }
            Term::List(items) => self.constructor(items),
            _ if *term == Term::STRING => Ok(Value::unknown(Type::Character(Expr::unknown()), Vec::new())),
            Term::Other(what) => Err((*what).into()),
            Term::ImpliedDo(..) | Term::Triplet(_) | Term::Star => Err("an expression that is not modelled".into()),
        }
    }

    pub(super) fn integer(&mut self, term: &Term) -> Lowered<Expr> {
        match self.value(term)? {
            value if value.axes.is_empty() && value.ty.is_numeric() => self.converted(&value, &Type::Integer(8)),
            _ => Err("something else where an integer belongs".into()),
        }
    }

    pub(super) fn condition(&mut self, term: &Term) -> Lowered<Expr> {
        let value = self.value(term)?;
        if value.axes.is_empty() { self.element(&value) } else { Err("an array where a condition belongs".into()) }
    }

    fn literal(&mut self, digits: &str, kind: Option<&Term>) -> Lowered<Value> {
        let kind = kind.map(|kind| self.constant_in(self.scope, kind)).transpose()?;
        if let Ok(value) = digits.parse::<i64>() {
            return Ok(Value::scalar(self.numeric_type("integer", kind)?, value));
        }
        if !digits.contains(['.', 'e', 'd']) || digits.contains(['\'', 'q']) {
            return Err(format!("the literal `{digits}`"));
        }
        let ty =
            self.numeric_type(if digits.contains('d') && kind.is_none() { "doubleprecision" } else { "real" }, kind)?;
        Ok(Value::scalar(ty.clone(), computed((digits, ty.kind()), Vec::new(), 0)))
    }

    /// Whether `name(arguments)` is part of a variable, and no call.
    pub(super) fn has_subscripts(&mut self, name: &str, arguments: &[Argument]) -> Lowered<bool> {
        let symbol = &self.find(name)?.symbol;
        let is_range = matches!(arguments, [Argument { term: Term::Triplet(_), .. }]);
        Ok(is_range || !symbol.shape.is_empty() || matches!(symbol.role, Role::Associated(_)))
    }

    fn component(&mut self, whole: Value, name: &str) -> Lowered<Value> {
        let (offset, field, part_type) = match (&whole.ty, name) {
            (&Type::Complex(kind), "re" | "im") => {
                let part = Value::dense(Type::Real(kind), Vec::new(), 0.into());
                (if name == "im" { part.ty.alignment() } else { 0 }, None, part)
            }
            (Type::Record(record), _) => {
                let member = record.members.get(name).ok_or("a procedure that is bound to a type")?;
                let (found, ty) = (&member.found, self.declared_type(&member.found, None)?);
                if found.symbol.is("allocatable pointer") {
                    let descriptor = whole.stored()?.address.clone().with(Op::Offset, member.offset as i64);
                    let handle = Handle { field: Some(member.offset), ..Self::handle_of(found, ty) };
                    return Ok(handle.described_at(descriptor).value());
                }
                let axes = constant_axes(self.constant_bounds(found.scope, &found.symbol.shape)?);
                (member.offset, Some(member.offset), Value::dense(ty, axes, 0.into()))
            }
            _ => return Err("a parameter of a type".into()),
        };
        let Form::Stored(outer) = &whole.form else {
            self.read(&whole)?;
            return Ok(Value::unknown(part_type.ty, [part_type.axes, whole.axes].concat()));
        };
        let reference = Reference {
            address: outer.address.clone().with(Op::Offset, offset as i64),
            field,
            aliases_all: outer.aliases_all || field.is_none(),
            is_contiguous: whole.axes.is_empty(),
            is_scattered: !whole.axes.is_empty(),
            handle: None,
        };
        // In `a(:)%x(1)`, the subscripts that follow take the first of these axes away.
        let outer_axes = whole.axes.iter().map(|axis| Axis { lower: 1.into(), ..axis.clone() });
        Ok(Value {
            ty: part_type.ty,
            axes: part_type.axes.into_iter().chain(outer_axes).collect(),
            form: Form::Stored(reference),
        })
    }

    fn subscripted(&mut self, whole: Value, subscripts: &[Argument], takes_substring: bool) -> Lowered<Value> {
        if let (Type::Character(length), [Argument { term: Term::Triplet(range), .. }]) = (&whole.ty, subscripts)
            && (whole.axes.is_empty() || takes_substring)
        {
            return self.substring(&whole, length, range);
        }
        if subscripts.len() > whole.axes.len() || subscripts.is_empty() {
            return Err("subscripts that do not fit their array".into());
        }
        let (mut offset, mut axes, mut indices) = (Expr::from(0), Vec::new(), Vec::new());
        let (mut has_gaps, mut is_full, mut is_scattered) = (false, true, false);
        for (axis, Argument { term, .. }) in whole.axes.iter().zip(subscripts) {
            let first = if let Term::Triplet(range) = term {
                let [first, last, step] = self.range(range, axis)?;
                has_gaps |= !is_full || step != Expr::Integer(1);
                let is_same = |given: &Option<Term>, a: &Expr, b: Expr| given.is_none() || (is_constant(a) && *a == b);
                is_full &=
                    is_same(&range.first, &first, axis.lower.clone()) && is_same(&range.last, &last, axis.upper());
                let is_whole = **range == Triplet::default();
                let extent = if is_whole { axis.extent.clone() } else { trips(first.clone(), last, step.clone()) };
                axes.push(Axis { stride: axis.stride.clone().with(Op::Multiply, step), ..Axis::counting(extent) });
                if range.first.is_none() {
                    continue;
                }
                first
            } else {
                let subscript = self.value(term)?;
                is_full = false;
                if subscript.axes.is_empty() {
                    self.converted(&subscript, &Type::Integer(8))?
                } else {
                    self.read(&subscript)?;
                    axes.extend(subscript.shape());
                    is_scattered = true;
                    Expr::unknown()
                }
            };
            indices.push(first.clone());
            offset = offset.with(Op::Add, axis.offset(first));
        }
        axes.extend_from_slice(&whole.axes[subscripts.len()..]);
        let form = match &whole.form {
            Form::Stored(reference) => Form::Stored(Reference {
                address: reference.address.clone().with(Op::Offset, offset),
                is_contiguous: axes.is_empty() || (reference.is_contiguous && !has_gaps && !is_scattered),
                is_scattered: !axes.is_empty() && (is_scattered || reference.is_scattered),
                handle: None,
                ..*reference
            }),
            Form::Table(entries) if axes.is_empty() && whole.axes.len() == 1 => {
                Form::Computed(entry(entries, difference(indices.remove(0), whole.axes[0].lower.clone(), 0)))
            }
            _ => Form::Computed(Expr::real(indices, 1)),
        };
        Ok(Value { ty: whole.ty, axes, form })
    }

    fn range(&mut self, range: &Triplet, axis: &Axis) -> Lowered<[Expr; 3]> {
        let mut part = |term: &Option<Term>, usual| term.as_ref().map_or(Ok(usual), |term| self.integer(term));
        Ok([part(&range.first, axis.lower.clone())?, part(&range.last, axis.upper())?, part(&range.step, 1.into())?])
    }

    fn substring(&mut self, whole: &Value, length: &Expr, range: &Triplet) -> Lowered<Value> {
        let axis = Axis { stride: 1.into(), ..Axis::counting(length.clone()) };
        let [first, last, step] = self.range(range, &axis)?;
        let length = if first == last { 1.into() } else { trips(first.clone(), last, step) };
        let form = match &whole.form {
            Form::Stored(reference) => Form::Stored(Reference {
                address: reference.address.clone().with(Op::Offset, axis.offset(first)),
                is_contiguous: whole.axes.is_empty(),
                is_scattered: !whole.axes.is_empty(),
                handle: None,
                ..*reference
            }),
            _ => Form::Computed(Expr::real(vec![self.element(whole)?, first, length.clone()], 1)),
        };
        Ok(Value { ty: Type::Character(length), axes: whole.axes.clone(), form })
    }

    fn constructor(&mut self, items: &[Term]) -> Lowered<Value> {
        let (mut ty, mut table) = (None, Some(Vec::new()));
        let extent = self.items(items, &mut ty, &mut table)?;
        let table = table.filter(|entries| (1..=LONGEST_TABLE).contains(&entries.len()));
        let form = table.map_or(Form::Computed(Expr::unknown()), |entries| Form::Table(entries.into()));
        Ok(Value { ty: ty.ok_or("an empty constructor")?, axes: vec![Axis::counting(extent)], form })
    }

    /// Does the loads of a constructor's items, and gives how many elements they have.
    fn items(&mut self, items: &[Term], ty: &mut Option<Type>, table: &mut Option<Vec<i64>>) -> Lowered<Expr> {
        let mut counts = Vec::new();
        for item in items {
            if let Term::ImpliedDo(inner, name, range) = item {
                *table = None;
                let [first, last, step] = self.range(range, &Axis::counting(0.into()))?;
                let each =
                    self.indexed(None, &[(name.clone(), (**range).clone())], |this| this.items(inner, ty, table))?;
                let each = if let Expr::Integer(_) = each { each } else { Expr::unknown() };
                counts.push(trips(first, last, step).with(Op::Multiply, each));
                continue;
            }
            let value = self.value(item)?;
            self.read(&value)?;
            match (&value.ty, &value.form, table.as_mut()) {
                (Type::Integer(_), Form::Computed(Expr::Integer(entry)), Some(table)) if value.axes.is_empty() => {
                    table.push(*entry)
                }
                _ => *table = None,
            }
            counts.push(value.count());
            ty.get_or_insert(value.ty);
        }
        // The constants come first, so that they fold.
        counts.sort_by_key(|count| !is_constant(count));
        Ok(counts.into_iter().fold(0.into(), |sum: Expr, count| sum.with(Op::Add, count)))
    }
}

/// The entry with this index, from 0.
fn entry(entries: &[i64], index: Expr) -> Expr {
    let (last, earlier) = entries.split_last().expect("a table has entries");
    let choose = |later, (k, entry): (usize, &i64)| index.clone().with(Op::Equal, k as i64).select(*entry, later);
    earlier.iter().enumerate().rfold((*last).into(), choose)
}
