//! A trace that says which part of a body does what, for a loop that may be split.

use super::{Access, Context, Lessons, Outcome, Run, Trace, Tracer};
use crate::{Cause, ProcedureId};
use ir::{Class, Statement};
use std::collections::HashMap;

const PRINTING_CYCLES: f64 = 600.0;
const DRAWING_CYCLES: f64 = 15.0;

impl Tracer<'_> {
    /// `owners` has the part of each statement. Printing and drawing are no obstacles, but only marked. With `lists_declared`, the trace has
    /// the accesses to the variables that the loop declares, and is only good for comparing the parts.
    pub fn trace_in_parts(
        &self,
        procedure: ProcedureId,
        statement: &Statement,
        owners: &HashMap<*const Statement, usize>,
        lists_declared: bool,
    ) -> Outcome<Trace> {
        self.trace_with(
            &mut Lessons { owners: owners.clone(), lists_declared, ..Lessons::default() },
            procedure,
            statement,
        )
    }
}

impl Access {
    /// A store of all `bytes` of the same variable, which each iteration makes.
    pub fn whole_write(&self, bytes: u64) -> Access {
        let (offset, bytes, path) = (0.into(), (bytes as i64).into(), vec![Context::Loop(Trace::ROOT)].into());
        let class = if self.bytes == bytes { self.class } else { Class::Bytes };
        let write = Access { offset, bytes, path, class, is_write: true, is_covered: false, ..self.clone() };
        Access { value: None, reducer: None, update: None, ..write }
    }
}

impl Run<'_> {
    /// Gives the part that it was in.
    pub(super) fn enter_part(&mut self, statement: &Statement) -> Option<usize> {
        let outer = self.part;
        let part = self.lessons.owners.get(&std::ptr::from_ref(statement)).copied();
        if let Some(part) = part.filter(|part| outer != Some(*part)) {
            let is_conditional = self.state().path.iter().any(|context| matches!(context, Context::If(..)));
            let own = &mut self.trace.parts[part];
            (own.innermost, own.is_conditional, self.part) =
                (self.open_loops.last().copied(), is_conditional, Some(part));
        }
        outer
    }

    pub(super) fn note_loose_arithmetic(&mut self, is_loose: bool) {
        self.trace.has_loose_arithmetic |= is_loose;
        self.part.iter().for_each(|part| self.trace.parts[*part].has_loose_arithmetic |= is_loose);
    }

    pub(super) fn print_in(&mut self, part: usize) -> Outcome {
        // Output under a condition is taken to be rare.
        let is_certain = self.state().path.iter().all(|context| matches!(context, Context::Loop(_)));
        self.spend(if is_certain { PRINTING_CYCLES } else { 0.0 });
        self.trace.parts[part].prints = true;
        Ok(())
    }

    /// `what` completes "this loop is not shared: …".
    pub(super) fn draw(&mut self, what: String) -> Outcome {
        // With these the state lies in the program's memory.
        match self.part.filter(|_| !self.tracer.program.may_call("initstate setstate")) {
            Some(part) => self.trace.parts[part].draws = true,
            None => return self.obstruct(what, Cause::State),
        }
        self.spend(DRAWING_CYCLES);
        Ok(())
    }
}
