//! Assignments, `WHERE` and `FORALL`, in which all is read before anything is written.
//!
//! Each is first written as one plain nest. If that has a hazard, it becomes two: the first fills a copy of the
//! target, and the second copies that back.

use super::build::{self, binary, not};
use super::hazard::hazard;
use super::linear::{difference, trips};
use super::value::{Axis, Sort, Value};
use super::{Lowered, Lowering, variables_in};
use crate::tree::{Header, Kind, Statement, Term};
use region::{BinaryOp, Expr, ExprKind, Home, NodeKind, Place, Stride, Type, VarId};

type Arms = [(Option<Term>, Vec<Statement>)];

#[derive(Clone, Copy)]
enum Pass {
    Direct,
    Fill(VarId),
    CopyBack(VarId),
}

/// The body of a `WHERE`, with its expressions lowered.
enum Masked {
    Assign(Value, Value),
    Where(Vec<(Option<Value>, Vec<Masked>)>),
}

/// An element of a mask that is kept.
const FLAG: Sort = Sort { ty: Type::Int { bits: 8, signed: true }, logical: true };
const NOT_AN_ASSIGNMENT: &str = "it holds a statement that is not modelled there";

impl Lowering<'_> {
    /// Both sides, with the axes that they share on the left.
    fn sides(&mut self, target: &Term, value: &Term) -> Lowered<(Value, Value)> {
        let (mut target, value) = (self.value(target)?, self.value(value)?);
        if target.sort.logical != value.sort.logical || value.rank() > target.rank() || target.is_constant {
            return Err("it is no intrinsic assignment".into());
        }
        let axes = self.conform(&target.axes, &value.axes)?;
        if target.reallocates
            && !target.axes.iter().zip(&value.axes).all(|(a, b)| self.assume_equal(&a.count, &b.count))
        {
            return Err("it may allocate its target anew; assign to a section such as `a(:)`".into());
        }
        target.axes = axes;
        Ok((target, value))
    }

    pub(super) fn assignment(&mut self, target: &Term, value: &Term, mask: Option<&Value>) -> Lowered<()> {
        let (target, value) = self.sides(target, value)?;
        self.protected(&|this, pass| this.assign_all(pass, &target, &value, mask))
    }

    fn assign_all(&mut self, pass: Pass, target: &Value, value: &Value, mask: Option<&Value>) -> Lowered<()> {
        self.each_position(&target.axes, &mut |this, at| match mask {
            Some(mask) => {
                mask.at(this, at).and_then(|holds| this.when(holds, |this| this.assign(pass, target, value, at)))
            }
            None => this.assign(pass, target, value, at),
        })
    }

    fn assign(&mut self, pass: Pass, target: &Value, value: &Value, at: &[Expr]) -> Lowered<()> {
        let target = target.at(self, at)?;
        let temporary = |variable| match &target.kind {
            ExprKind::Load(place) => build::load(Place { variable, ..place.clone() }, target.ty),
            _ => target.clone(),
        };
        match pass {
            Pass::Direct => value.at(self, at).and_then(|value| self.store(&target, value)),
            Pass::Fill(variable) => value.at(self, at).and_then(|value| self.store(&temporary(variable), value)),
            Pass::CopyBack(variable) => self.store(&target, temporary(variable)),
        }
    }

    /// An array whose elements may each be read many times. One that takes a loop or a call for each is computed now.
    pub(super) fn repeatable(&mut self, value: Value) -> Lowered<Value> {
        if value.rank() == 0 || value.is_constant {
            return Ok(value);
        }
        let is_cheap = self.probe(|this| {
            let at: Vec<Expr> =
                value.axes.iter().map(|_| Expr { ty: Type::INDEX, kind: ExprKind::Counter(0) }).collect();
            let (element, nodes) = this.capture(|this| value.at(this, &at))?;
            Ok(nodes.is_empty() && !element.any(&|part| matches!(part.kind, ExprKind::Call(..))))
        })?;
        if is_cheap { Ok(value) } else { self.copied("spread", &value) }
    }

    /// A new array with the elements that `value` has now.
    pub(super) fn copied(&mut self, name: &str, value: &Value) -> Lowered<Value> {
        let kept = self.temporary(name, value.sort, &value.axes);
        self.assign_all(Pass::Direct, &kept, value, None)?;
        Ok(Value { is_whole: false, ..kept })
    }

    /// Emits the nest that `build` makes, or two of them.
    fn protected(&mut self, build: &dyn Fn(&mut Self, Pass) -> Lowered<()>) -> Lowered<()> {
        let direct = self.nodes(|this| build(this, Pass::Direct))?;
        let Some(target) = hazard(&direct) else {
            self.out.extend(direct);
            return Ok(());
        };
        let original = self.variables[target.variable.0].clone();
        let mut dimensions = original.dimensions;
        let mut stride = build::index(1);
        for dimension in dimensions.iter_mut().rev() {
            let next = binary(BinaryOp::Mul, stride.clone(), dimension.extent.clone().unwrap_or(build::index(1)));
            dimension.stride = Stride::Elements(std::mem::replace(&mut stride, next));
        }
        let temporary = self.add(&format!("new {}", original.name), Sort::number(original.ty), dimensions, Home::Local);
        self.emit(NodeKind::Declare(temporary));
        build(self, Pass::Fill(temporary))?;
        let back = self.nodes(|this| build(this, Pass::CopyBack(temporary)))?;
        if hazard(&back).is_some() {
            return Err(format!("it changes `{}`, which picks the elements that it assigns", original.name));
        }
        self.out.extend(back);
        Ok(())
    }

    pub(super) fn where_construct(&mut self, arms: &Arms) -> Lowered<()> {
        let mut axes = Vec::new();
        let (masked, first) = self.capture(|this| this.masked_arms(arms, &mut axes))?;
        let fused = self.nodes(|this| this.each_position(&axes, &mut |this, at| this.run_masked(&masked, at)))?;
        if hazard(&fused).is_some() || !variables_in(&first, false).is_disjoint(&variables_in(&fused, true)) {
            return self.where_in_steps(arms, None);
        }
        self.out.extend(first.into_iter().chain(fused));
        Ok(())
    }

    fn masked_arms(&mut self, arms: &Arms, axes: &mut Vec<Axis>) -> Lowered<Vec<(Option<Value>, Vec<Masked>)>> {
        let mut lowered = Vec::new();
        for (mask, statements) in arms {
            let mask = mask.as_ref().map(|mask| self.mask(mask)).transpose()?;
            *axes = self.conform(axes, mask.as_ref().map_or(&[], |mask| &mask.axes))?;
            let statement = |statement: &Statement| match &statement.kind {
                Kind::Assign(target, value) => {
                    let (target, value) = self.sides(target, value)?;
                    *axes = self.conform(axes, &target.axes)?;
                    Ok(Masked::Assign(target, value))
                }
                Kind::Where(inner) => self.masked_arms(inner, axes).map(Masked::Where),
                _ => Err(NOT_AN_ASSIGNMENT.into()),
            };
            lowered.push((mask, statements.iter().map(statement).collect::<Lowered<_>>()?));
        }
        Ok(lowered)
    }

    /// All of a `WHERE` for the one element at `at`.
    fn run_masked(&mut self, arms: &[(Option<Value>, Vec<Masked>)], at: &[Expr]) -> Lowered<()> {
        let Some(((mask, body), rest)) = arms.split_first() else { return Ok(()) };
        let run = |this: &mut Self| {
            body.iter().try_for_each(|statement| match statement {
                Masked::Assign(target, value) => this.assign(Pass::Direct, target, value, at),
                Masked::Where(inner) => this.run_masked(inner, at),
            })
        };
        let Some(mask) = mask else { return run(self) };
        let (condition, then) = (mask.at(self, at)?, self.nodes(run)?);
        let otherwise = self.nodes(|this| this.run_masked(rest, at))?;
        self.emit(NodeKind::If { condition, then, otherwise });
        Ok(())
    }

    /// Statement by statement, with each mask kept in an array. `pending` marks the elements that no arm has taken.
    fn where_in_steps(&mut self, arms: &Arms, mut pending: Option<Value>) -> Lowered<()> {
        let both = |this: &mut Self, pending: Option<&Value>, mask: Value| match pending {
            Some(pending) => this.elementwise(vec![pending.clone(), mask], true, |_, mut x| {
                Ok(binary(BinaryOp::And, x.remove(0), x.remove(0)))
            }),
            None => Ok(mask),
        };
        for (mask, statements) in arms {
            let mut control = pending.clone();
            if let Some(mask) = mask {
                let mask = self.mask(mask).and_then(|mask| both(self, pending.as_ref(), mask))?;
                let kept = self.temporary("mask", FLAG, &mask.axes);
                self.assign_all(Pass::Direct, &kept, &mask, None)?;
                let others = self.elementwise(vec![kept.clone()], true, |_, mut x| Ok(not(x.remove(0))))?;
                (control, pending) = (Some(kept), Some(both(self, pending.as_ref(), others)?));
            }
            for statement in statements {
                match &statement.kind {
                    Kind::Assign(target, value) => self.assignment(target, value, control.as_ref())?,
                    Kind::Where(inner) => self.where_in_steps(inner, control.clone())?,
                    _ => return Err(NOT_AN_ASSIGNMENT.into()),
                }
            }
        }
        Ok(())
    }

    /// Each statement of `body` runs for all indices of `headers` before the next begins.
    pub(super) fn forall(&mut self, headers: &[&Header], body: &[Statement]) -> Lowered<()> {
        let control = self.nodes(|this| this.each_of_headers(headers, body, &mut |_| Ok(())))?;
        let start = self.out.len();
        for statement in body {
            if !variables_in(&self.out[start..], true).is_disjoint(&variables_in(&control, false)) {
                return Err("it changes what its mask or its bounds read".into());
            }
            match &statement.kind {
                Kind::Assign(target, value) => {
                    let alone = std::slice::from_ref(statement);
                    let assign = |this: &mut Self, pass| {
                        let value = if matches!(pass, Pass::CopyBack(_)) { target } else { value };
                        let (target, value) = this.sides(target, value)?;
                        this.assign_all(pass, &target, &value, None)
                    };
                    let nest =
                        |this: &mut Self, pass| this.each_of_headers(headers, alone, &mut |this| assign(this, pass));
                    match (self.nodes(|this| this.protected(&nest)), headers) {
                        (Err(_), [header @ Header { mask: Some(mask), .. }]) if body.len() == 1 => {
                            self.with_kept_mask(header, mask, alone, &assign)?
                        }
                        (nodes, _) => self.out.extend(nodes?),
                    }
                }
                Kind::Forall(inner, body) => self.forall(&[headers, &[inner]].concat(), body)?,
                _ => return Err(NOT_AN_ASSIGNMENT.into()),
            }
        }
        Ok(())
    }

    /// A `FORALL` of one assignment, whose mask is first kept in an array, since the assignment may change it.
    fn with_kept_mask(
        &mut self,
        header: &Header,
        mask: &Term,
        body: &[Statement],
        assign: &dyn Fn(&mut Self, Pass) -> Lowered<()>,
    ) -> Lowered<()> {
        let (unmasked, mut axes) = (Header { mask: None, ..header.clone() }, Vec::new());
        for (_, triplet) in &header.indices {
            let [first, last, step] = self.progress(triplet)?;
            if build::constant(&step) != Some(1) {
                return Err("it changes what its mask reads, and has a step".into());
            }
            axes.push(Axis { count: trips(&first, &last, &step), first });
        }
        let kept = self.temporary("mask", FLAG, &axes);
        let flag = |this: &mut Self| {
            let position = |((name, _), axis): (&(String, _), &Axis)| {
                Ok(difference(&this.integer(&Term::Name(name.clone()))?, &axis.first))
            };
            let at = header.indices.iter().zip(&axes).map(position).collect::<Lowered<Vec<_>>>()?;
            kept.at(this, &at)
        };
        self.each_index(&unmasked, body, &mut |this| {
            let holds = this.condition(mask)?;
            flag(this).and_then(|flag| this.store(&flag, holds))
        })?;
        self.protected(&|this, pass| {
            this.each_index(&unmasked, body, &mut |this| {
                flag(this).and_then(|holds| this.when(holds, |this| assign(this, pass)))
            })
        })
    }

    fn each_of_headers(
        &mut self,
        headers: &[&Header],
        body: &[Statement],
        each: &mut dyn FnMut(&mut Self) -> Lowered<()>,
    ) -> Lowered<()> {
        match headers.split_first() {
            Some((outer, rest)) => self.each_index(outer, body, &mut |this| this.each_of_headers(rest, body, each)),
            None => each(self),
        }
    }
}
