//! Which loops move to a procedure of their own, and how that gets their variables.
//!
//! Within a team, gfortran forgets that dummy arrays are apart, and a procedure's arguments tell it again. In both
//! languages, a long body that serves as the original too is compiled once instead of twice. It then runs when the
//! inspector has declined, so nothing here may rest on what that proves, or on the paths that it rules out.

use crate::candidate::Candidate;
use crate::judge::Sharing;
use crate::scratch::Copy;
use crate::shape::{FEW_PASSES, Shape};
use analyse::{Access, Callee, LEAST_FUNCTION_CYCLES, LoopId, ObjectId, Residence, Routine, Trace, Uses};
use analyse::{each_expression, each_statement};
use ir::{Class, Expr, Kind, Outlined, Passing, Private, RealOp, VarId};
use std::collections::BTreeSet;

/// A call with a dozen arguments takes about a twentieth of this many cycles.
const LEAST_CYCLES_OF_A_CALL: f64 = 200.0;
/// The most bytes that a compiler may keep in registers. Behind a reference, such scratch would cost its loop the vectors.
const LONGEST_VALUE: u64 = 128;
/// The most bytes of scratch that the procedure has on its stack.
const LONGEST_LOCAL: u64 = 4096;

impl Candidate<'_> {
    /// `may_replace` unless the original has to stay for other reasons.
    pub fn outlined(&self, sharing: &Sharing, may_replace: bool) -> Option<Outlined> {
        let is_plain = !(sharing.wavefront || sharing.migrates || self.the_loop.is_implied)
            && sharing.split.is_none()
            && sharing.deferral.lanes.is_empty()
            && self.site.is_reentrant
            && !self.has_kernel();
        let replaces_original = may_replace && self.hides_its_calls() && !self.may_fold_unseen();
        let gains = replaces_original || self.unit().has_descriptors;
        (is_plain && gains && self.whole.members[self.procedure.unit].nests_procedures).then(|| {
            let named = self.site.addresses.union(&self.site.values).chain(&self.site.privatisable);
            let is_certain = self.is_trace_certain();
            let passing = named.filter_map(|id| Some((*id, self.passing(sharing, *id, is_certain)?))).collect();
            Outlined { passing, stays_apart: is_certain, replaces_original }
        })
    }

    /// Whether the trace holds without the inspector: it leaves out no path, and no store can reach a value that it takes
    /// to be the same when it is loaded again.
    fn is_trace_certain(&self) -> bool {
        let trace = self.trace;
        let bases =
            |test: fn(&&Access) -> bool| BTreeSet::from_iter(trace.accesses.iter().filter(test).map(|own| own.base));
        let (written, relied_on) = (bases(|own| own.is_write), bases(|own| own.value.is_some()));
        let may_change = |read| {
            written.iter().any(|write| self.whole.pointers.may_alias(&trace.targets(*write), &trace.targets(read)))
        };
        let is_followed =
            |base| self.clause(base).is_some_and(|own| matches!(own, Private::Variable(_)) && self.is_scalar(own));
        let is_own =
            |base| is_followed(base) && self.object(base).is_some_and(|own| !self.whole.pointers.is_captured(own));
        trace.exclusions.is_empty() && relied_on.into_iter().all(|read| is_own(read) || !may_change(read))
    }

    /// Whether a path that the trace leaves out may have a power or a function, which the compiler folds otherwise
    /// without the constants around the loop. It may inline any callee of the same unit.
    fn may_fold_unseen(&self) -> bool {
        let (program, unit) = (self.whole.program, self.procedure.unit);
        let (mut rest, mut seen, mut found) = (vec![&self.the_loop.body], BTreeSet::new(), false);
        while let Some(list) = rest.pop().filter(|_| !self.trace.exclusions.is_empty()) {
            each_statement(list, &mut |statement| {
                each_expression(statement, &mut |expr| match expr {
                    Expr::Real { op, cycles, .. } => found |= *op == RealOp::Power || *cycles >= LEAST_FUNCTION_CYCLES,
                    Expr::Procedure(symbol) => match program.callee(unit, symbol) {
                        Callee::Defined(id) if id.unit == unit && seen.insert(id) => {
                            rest.push(&program.procedure(id).body)
                        }
                        Callee::Library(Routine::Pure(cycles)) => found |= cycles >= LEAST_FUNCTION_CYCLES,
                        _ => {}
                    },
                    _ => {}
                });
            });
        }
        found
    }

    /// Its call names variables in ways that no statement shows.
    fn has_kernel(&self) -> bool {
        let mut found = false;
        each_statement(&self.the_loop.body, &mut |inner| found |= matches!(inner.kind, Kind::Kernel(_)));
        found
    }

    /// Whether the original would be as quick through calls, even if its loops are short. C evaluates a head in each
    /// pass, and so makes a call in each. No compiler could then interchange the loop with those within it.
    fn hides_its_calls(&self) -> bool {
        let trace = self.trace;
        let calls_in_each_pass = self.the_loop.counted.as_ref().is_some_and(|counted| counted.direction.is_some());
        let passes = |id: LoopId| trace.constant_passes(id).unwrap_or(FEW_PASSES) as f64;
        let cycles = |id: LoopId| {
            let around = trace.around(id).into_iter().skip(calls_in_each_pass.into());
            around.map(passes).product::<f64>() * trace.nests[id.0].cycles
        };
        let may_interchange = || {
            let mut deep = trace.accesses.iter().filter(|access| trace.long_loops(access).len() > 1);
            deep.any(|access| access.class == Class::Real && trace.walks_along(access, Trace::ROOT))
        };
        trace.live_loops().into_iter().map(cycles).sum::<f64>() >= LEAST_CYCLES_OF_A_CALL
            && !(calls_in_each_pass && (may_interchange() || self.may_change_counter()))
    }

    fn uses(&self, id: VarId) -> Uses {
        Uses::of(&self.the_loop.body, &|expr| *expr == Expr::Address(id))
    }

    /// Even on a path that the trace leaves out.
    fn may_change_counter(&self) -> bool {
        let counter = self.the_loop.counted.as_ref().map(|counted| &counted.counter.address);
        Uses::of(&self.the_loop.body, &|expr| Some(expr) == counter) != Uses::default()
    }

    fn has_one_name(&self, id: VarId, object: ObjectId, is_certain: bool) -> bool {
        let (trace, described) = (self.trace, &self.whole.program[object]);
        let is_only_named_here = described.residence == Residence::Automatic
            || (self.whole.program.procedure(self.procedure).is_entry && described.users.len() == 1)
            || (is_certain && !trace.named_by_callees.contains(&object));
        is_only_named_here
            && trace.named_here.get(&object).is_none_or(|names| names.iter().all(|name| *name == id))
            && !self.whole.pointers.is_captured(object)
    }

    fn passing(&self, sharing: &Sharing, id: VarId, is_certain: bool) -> Option<Passing> {
        let (object, _) = self.whole.program.home(self.procedure.unit, id);
        if !self.has_one_name(id, object, is_certain) {
            return None;
        }
        let private = Private::Variable(id);
        let fits = |limit: u64| self.unit()[id].bytes.is_some_and(|bytes| bytes <= limit);
        let Some(scratch) = sharing.scratch.iter().find(|scratch| scratch.copy == Copy::Clause(private)) else {
            let is_written =
                self.trace.accesses.iter().any(|own| own.is_write && self.object(own.base) == Some(object));
            let is_kept = self.uses(id) == Uses::default() || (is_certain && !is_written && !self.lets_out(object));
            return Some(if is_kept && fits(LONGEST_VALUE) { Passing::Value } else { Passing::Reference });
        };
        let is_set_first =
            (is_certain && !scratch.is_exposed) || !self.whole.liveness.is_live_before_body(self.the_loop, object);
        if is_set_first && !scratch.is_live && !scratch.is_reduced() && fits(LONGEST_LOCAL) {
            Some(Passing::Local)
        } else if self.is_scalar(private) {
            Some(Passing::ValueResult)
        } else {
            (!fits(LONGEST_VALUE)).then_some(Passing::Reference)
        }
    }

    /// Whether the loop stores or compares its address.
    fn lets_out(&self, object: ObjectId) -> bool {
        self.trace.stored_addresses.iter().any(|(_, base)| self.object(*base) == Some(object))
    }
}
