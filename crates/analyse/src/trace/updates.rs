//! Marks the loads and stores that a shared loop could put off.

use super::deferrable::Deferrable;
use super::reductions::update;
use super::{Outcome, Run};
use ir::{Class, Method, Place, Statement, Update};
use std::rc::Rc;

/// The cycles that a floating addition waits for the one before it, beyond those of any other.
const LATENCY: f64 = 2.0;

impl Run<'_> {
    pub(super) fn run_update(&mut self, update: &Update, body: &[Statement]) -> Outcome {
        let (unit, path) = (self.unit(), self.state().path.clone());
        let callee = (self.frame().number > 0).then(|| self.frame().procedure);
        let deferrable = Rc::new(Deferrable { unit, update: update.clone(), path, callee });
        // A kernel would do the update itself, so no other call may put it off either.
        self.trace.local_updates.extend((self.kernels > 0).then(|| deferrable.key()));
        let outer = std::mem::replace(&mut self.update, (self.kernels == 0).then_some((deferrable, false)));
        let before = self.trace.accesses.len();
        self.list(body)?;
        self.update = outer;
        let is_fixed = |access: &super::Access| {
            access.update.is_some() && self.trace.atoms.is_invariant(&(&access.offset + &access.base.into()))
        };
        let is_floating = matches!(update.targets[0].class, Class::Real | Class::Complex);
        if is_floating && self.state.is_some() && self.trace.accesses[before..].iter().any(is_fixed) {
            self.spend(LATENCY);
        }
        Ok(())
    }

    /// Whether the update that is being run stores to `place`. A callee of that update does not count.
    pub(super) fn is_target(&self, place: &Place) -> bool {
        self.update.as_ref().is_some_and(|(deferrable, _)| {
            deferrable.callee == (self.frame().number > 0).then(|| self.frame().procedure)
                && deferrable.update.targets.contains(place)
        })
    }

    /// A second load of a sum's target belongs to a term.
    pub(super) fn part_of_update(&mut self, place: &Place, is_write: bool) -> Option<Rc<Deferrable>> {
        let is_target = self.is_target(place);
        let (deferrable, is_loaded) = self.update.as_mut().filter(|_| is_target)?;
        let is_sum = matches!(deferrable.update.method, Method::Sum { .. });
        (is_write || !is_sum || !std::mem::replace(is_loaded, true)).then(|| deferrable.clone())
    }
}

impl Run<'_> {
    pub(super) fn note_reduction(&mut self, statement: &Statement) {
        // The store of an update by `if` is a statement of its own.
        if !statement
            .target()
            .is_some_and(|place| self.reduction.is_some_and(|update| std::ptr::eq(update.store, place)))
        {
            self.reduction = update(statement, self.tracer.program.units[self.unit()].extremes_take_last);
        }
    }
}
