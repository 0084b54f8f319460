//! Assignment, `WHERE` and `FORALL`, in all of which the loads come before the stores.
//!
//! Floating values are not followed, so no temporary array is needed for that:
//!
//! ```text
//! a(2:n) = a(1:n-1) + 1    for p = 0 to n - 2: evaluate real(r8[a + p * 8])
//!                          for p = 0 to n - 2: r8[a + 8 + p * 8] = real()
//! ```

use super::arguments::Actual;
use super::procedure::for_lists;
use super::types::Type;
use super::value::{Axis, Form, Reference, Value, is_constant};
use super::{Lowered, Lowering};
use crate::scope::is_listed;
use crate::tree::{self, Header, Term};
use ir::{Class, Expr, Kind, Op, Statement};

/// Which part of the user's assignments is being lowered.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Showing {
    #[default]
    All,
    /// All but the stores to their targets.
    Loads,
    /// One pass of a site's loop. Its loads may seem to follow stores that they precede, so their values are dropped.
    Pass,
}

impl Lowering<'_> {
    /// One that is a statement of its own, and so may be a sum.
    pub(super) fn whole_assignment(&mut self, left: &Term, right: &Term) -> Lowered<()> {
        match self.frame.sum.clone() {
            Some(update) => self.sum(update, left, right),
            None => self.assignment(left, right, false),
        }
    }

    pub(super) fn assignment(&mut self, left: &Term, right: &Term, is_masked: bool) -> Lowered<()> {
        let start = self.out.len();
        let mut value = self.when(if is_masked { Expr::unknown() } else { 1.into() }, |this| this.value(right))?;
        // An operand of an intrinsic operator is allocated, and has the shape of the result.
        let keeps_shape = self.out.len() == start && is_operand(left, right);
        let mut target = self.value(left)?;
        let is_usual = value.ty.is_numeric() == target.ty.is_numeric()
            && (value.ty.is_numeric() || std::mem::discriminant(&value.ty) == std::mem::discriminant(&target.ty))
            && (value.axes.is_empty() || value.axes.len() == target.axes.len());
        if !is_usual || target.ty.record().is_some() {
            (self.frame.showing == Showing::All).then_some(()).ok_or("an assignment that may be defined")?;
            if [&target, &value].iter().any(|side| side.ty.record().is_some_and(|record| record.has_assignment)) {
                return Err("an assignment that may be bound to a type".into());
            }
            let actuals = vec![Actual::of(target.clone()), Actual::of(value.clone())];
            if let Some(callee) = self.specific("operator(=)", &actuals)? {
                return self.when(if is_masked { Expr::unknown() } else { 1.into() }, |this| {
                    this.call(&callee, actuals, None)
                });
            }
            is_usual.then_some(()).ok_or("an assignment that is not modelled")?;
        }
        let handle = target.stored()?.handle.clone().filter(|handle| !handle.is_pointer && !is_masked);
        let Some(handle) = handle.filter(|handle| handle.rank == value.axes.len()) else {
            target.conform(&value);
            value.conform(&target);
            let element = self.loaded(&target, &value)?;
            return self.store_shown(&target, element, is_masked);
        };
        let element = self.loaded(&target, &value)?;
        let mut is_stale = handle.data().load().negated();
        for (axis, new) in target.axes.iter().zip(&value.axes).filter(|(axis, new)| axis.extent != new.extent) {
            is_stale = is_stale.select(1, axis.extent.clone().with(Op::Equal, new.extent.clone()).negated());
        }
        if !keeps_shape {
            self.when(is_stale, |this| {
                let axes = this.settled(&value.axes);
                this.release(&handle).and_then(|()| this.allocate(&handle, axes))
            })?;
            target = (*handle).clone().value();
        }
        self.store_shown(&target, element, false)
    }

    fn store_shown(&mut self, target: &Value, element: Expr, is_masked: bool) -> Lowered<()> {
        match self.frame.showing {
            Showing::Loads => Ok(()),
            Showing::Pass if !is_constant(&element) => {
                self.evaluate(element);
                self.store_all(target, Expr::unknown(), is_masked)
            }
            _ => self.store_all(target, element, is_masked),
        }
    }

    /// `axes` as they are now.
    pub(super) fn settled(&mut self, axes: &[Axis]) -> Vec<Axis> {
        let settle = |axis: &Axis| {
            let [lower, extent, stride] = [&axis.lower, &axis.extent, &axis.stride]
                .map(|bound| self.saved("bound", bound.clone(), Class::Signed));
            Axis { lower, extent, stride, ..*axis }
        };
        axes.iter().map(settle).collect()
    }

    pub(super) fn assign(&mut self, target: &Value, value: &Value, is_masked: bool) -> Lowered<()> {
        let element = self.loaded(target, value)?;
        self.store_all(target, element, is_masked)
    }

    /// What is to be stored in each element of `target`. If there are several, this does the loads.
    fn loaded(&mut self, target: &Value, value: &Value) -> Lowered<Expr> {
        if target
            .ty
            .record()
            .is_some_and(|record| record.has_allocatables || (record.has_pointers && !target.axes.is_empty()))
        {
            return Err("a copy of records that hold allocatables or pointers".into());
        }
        let element = self.converted(value, &target.ty)?;
        if (target.axes.is_empty() && target.bytewise().is_none()) || is_constant(&element) {
            return Ok(element);
        }
        // The target has the same shape, which is more often known.
        let is_known = value.axes.iter().all(|axis| axis.extent != Expr::unknown());
        self.for_each(if is_known { &value.axes } else { &target.axes }, |this| this.evaluate(element));
        Ok(Expr::unknown())
    }

    pub(super) fn store_all(&mut self, target: &Value, element: Expr, is_masked: bool) -> Lowered<()> {
        let mut target = target.bytewise().unwrap_or_else(|| target.clone());
        let reference = target.stored()?.clone();
        // Integers that are stored might be those that the bounds and the subscripts were loaded from.
        if matches!(target.ty, Type::Integer(_) | Type::Record(_)) && reads_elements(&target) {
            let address = self.saved("section", reference.address.clone(), Class::Pointer);
            target = Value {
                axes: self.settled(&target.axes),
                form: Form::Stored(Reference { address, ..reference }),
                ..target
            };
        }
        let store = Kind::Store(self.place(&target)?, element);
        let is_certain = !is_masked && target.axes.iter().all(|axis| axis.stride != Expr::Integer(0));
        self.for_each(&target.axes, |this| if is_certain { this.emit(store) } else { this.perhaps(store) });
        Ok(())
    }

    pub(super) fn masked(&mut self, arms: &[(Option<Term>, Vec<tree::Statement>)]) -> Lowered<()> {
        for (k, (mask, body)) in arms.iter().enumerate() {
            if let Some(mask) = mask {
                let mask = self.when(if k == 0 { 1.into() } else { Expr::unknown() }, |this| this.value(mask))?;
                self.read(&mask)?;
            }
            body.iter().try_for_each(|statement| self.parallel_statement(statement, true))?;
        }
        Ok(())
    }

    /// A statement within `WHERE` or `FORALL`.
    fn parallel_statement(&mut self, statement: &tree::Statement, is_masked: bool) -> Lowered<()> {
        (self.row, self.frame.turn) = (statement.rows.start, None);
        match &statement.kind {
            tree::Kind::Assign(left, right) => self.assignment(left, right, is_masked),
            tree::Kind::Where(arms) => {
                self.when(if is_masked { Expr::unknown() } else { 1.into() }, |this| this.masked(arms))
            }
            tree::Kind::Forall(header, body) => {
                let outer = std::mem::take(&mut self.frame.can_have_sites);
                let condition = if is_masked { Expr::unknown() } else { 1.into() };
                let result = self.when(condition, |this| this.forall(statement, header, body));
                self.frame.can_have_sites = outer;
                result
            }
            _ => Err("a statement in WHERE or FORALL that is not modelled".into()),
        }
    }

    pub(super) fn forall(&mut self, whole: &tree::Statement, header: &Header, body: &[tree::Statement]) -> Lowered<()> {
        self.frame.turn = None;
        let (named, (inner, last)) =
            (self.frame.named.len(), header.indices.split_at(header.indices.len().saturating_sub(1)));
        // The passes of several statements would have to wait for each other.
        let is_one_loop =
            !whole.is_inline && matches!(body, [statement] if matches!(statement.kind, tree::Kind::Assign(..)));
        let indexed = |this: &mut Self, body: &dyn Fn(&mut Self) -> Lowered<()>| {
            this.indexed(header.ty.as_ref(), last, |this| this.indexed(header.ty.as_ref(), inner, body))
        };
        let mask = |this: &mut Self| {
            header.mask.iter().try_for_each(|mask| this.condition(mask).map(|mask| this.evaluate(mask)))
        };
        if header.mask.is_some() && !is_one_loop {
            indexed(self, &mask)?;
        }
        let mut targets = Vec::new();
        for statement in body {
            statement.walk(&mut |inner| {
                targets.extend(if let tree::Kind::Assign(left, _) = &inner.kind { Some(left) } else { None })
            });
        }
        let bounds = header.indices.iter().flat_map(|(_, range)| [&range.first, &range.last, &range.step]).flatten();
        for target in targets {
            let name = target.last_name().unwrap_or_default();
            if bounds.clone().any(|bound| mentions(bound, name)) || subscripts_mention(target, name) {
                return Err("a FORALL that changes its own subscripts".into());
            }
        }
        for statement in body {
            let first = self.unit.variables.len();
            let pass = |this: &mut Self| {
                if is_one_loop {
                    mask(this)?;
                }
                this.parallel_statement(statement, header.mask.is_some())
            };
            let (result, mut stores) = self.capture(|this| indexed(this, &pass));
            result?;
            let is_temporary = |address: &Expr| {
                let mut base = address;
                while let Expr::Binary(Op::Offset, inner, _) = base {
                    base = inner;
                }
                matches!(base, Expr::Address(id) if id.0 as usize >= first && self.is_temporary(*id))
            };
            let mut loads = stores.clone();
            for (list, keeps_stores) in [(&mut loads, false), (&mut stores, true)] {
                for_lists(list, &mut |list| {
                    list.iter_mut().for_each(|statement| one_half(statement, keeps_stores, &is_temporary))
                });
            }
            self.out.extend(loads.iter().cloned());
            match (loads.pop().map(|statement| statement.kind), stores.last_mut().map(|statement| &mut statement.kind))
            {
                // As with any array statement that has a site, each pass shows its loads again.
                (Some(Kind::Loop(loads)), Some(Kind::Loop(the_loop))) if is_one_loop && self.frame.can_have_sites => {
                    the_loop.body.splice(..0, loads.body);
                    self.row = whole.rows.start;
                    self.last_index(whole, inner.len(), stores, named);
                }
                _ => self.out.extend(stores),
            }
        }
        Ok(())
    }

    /// Whether no name of the user's stands for it.
    fn is_temporary(&self, id: ir::VarId) -> bool {
        self.frame.named.iter().rev().all(|(_, entity)| entity.parts.iter().all(|part| part.0 != id))
    }
}

/// Leaves only the loads of a store to the user's memory, or only the store.
fn one_half(statement: &mut Statement, keeps_store: bool, is_temporary: &dyn Fn(&Expr) -> bool) {
    match &mut statement.kind {
        Kind::Store(place, _) if is_temporary(&place.address) => {}
        Kind::Store(place, value) if keeps_store && place.class != Class::Bytes && !is_constant(value) => {
            *value = Expr::unknown()
        }
        Kind::Store(_, value) if !keeps_store => statement.kind = Kind::Evaluate(value.clone()),
        _ => {}
    }
}

fn subscripts_mention(designator: &Term, name: &str) -> bool {
    match designator {
        Term::Apply(base, subscripts, _) => {
            subscripts.iter().any(|argument| mentions(&argument.term, name)) || subscripts_mention(base, name)
        }
        Term::Component(base, _) => subscripts_mention(base, name),
        _ => false,
    }
}

fn mentions(term: &Term, name: &str) -> bool {
    match term {
        Term::Triplet(range) => {
            [&range.first, &range.last, &range.step].into_iter().flatten().any(|term| mentions(term, name))
        }
        term => term.last_name() == Some(name) || term.parts().into_iter().any(|part| mentions(part, name)),
    }
}

/// Whether the variable `whole` is an operand of the operators of `term`.
fn is_operand(whole: &Term, term: &Term) -> bool {
    match term {
        Term::Binary(operator, ..) | Term::Unary(operator, _) if !is_listed("+ - * / **", operator) => false,
        Term::Binary(..) | Term::Unary(..) | Term::Parentheses(_) => {
            term.parts().into_iter().any(|part| is_operand(whole, part))
        }
        term => term == whole,
    }
}

/// Whether finding the elements of an array loads anything but whole variables.
pub fn reads_elements(array: &Value) -> bool {
    let bounds = array.axes.iter().flat_map(|axis| [&axis.extent, &axis.stride]);
    let mut found = false;
    for expr in bounds.chain(array.reference().map(|reference| &reference.address)).filter(|_| !array.axes.is_empty()) {
        expr.walk(&mut |part| found |= matches!(part, Expr::Load(place) if !matches!(place.address, Expr::Address(_))));
    }
    found
}
