//! Which loops move to a procedure of their own, and how that gets their variables.
//!
//! Within a team, gfortran forgets that dummy arrays are apart, and a procedure's arguments tell it again. In both
//! languages, a long body that serves as the original too is compiled once instead of twice. It then runs when the
//! inspector has declined, so nothing here may rest on what that proves, or on the paths that it rules out.

use crate::candidate::Candidate;
use crate::judge::Sharing;
use crate::scratch::Copy;
use crate::shape::{FEW_PASSES, Shape};
use analyse::{LoopId, ObjectId, Residence, Trace, Uses};
use ir::{Expr, Outlined, Passing, Private, VarId};

/// A call with a dozen arguments takes about a twentieth of this many cycles.
const LEAST_CYCLES_OF_A_CALL: f64 = 200.0;
/// The most bytes of a record that is passed by value, and of scratch that the procedure has on its stack.
const LONGEST_VALUE: u64 = 128;
const LONGEST_LOCAL: u64 = 4096;

impl Candidate<'_> {
    /// `may_replace` unless the original has to stay for other reasons.
    pub fn outlined(&self, sharing: &Sharing, may_replace: bool) -> Option<Outlined> {
        let is_plain = !(sharing.wavefront || sharing.migrates || self.the_loop.is_implied)
            && sharing.split.is_none()
            && sharing.deferral.lanes.is_empty()
            && self.site.is_reentrant
            && !self.has_kernel();
        let replaces_original = may_replace && self.hides_its_calls();
        let gains = replaces_original || self.unit().has_descriptors;
        (is_plain && gains && self.whole.members[self.procedure.unit].nests_procedures).then(|| {
            let named = self.site.addresses.union(&self.site.values).chain(&self.site.privatisable);
            let passing = named.filter_map(|id| Some((*id, self.passing(sharing, *id)?))).collect();
            Outlined { passing, stays_apart: self.trace.exclusions.is_empty(), replaces_original }
        })
    }

    /// Its call names variables in ways that no statement shows.
    fn has_kernel(&self) -> bool {
        let mut found = false;
        analyse::each_statement(&self.the_loop.body, &mut |inner| found |= matches!(inner.kind, ir::Kind::Kernel(_)));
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
            deep.any(|access| matches!(access.class, ir::Class::Real) && trace.walks_along(access, Trace::ROOT))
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

    fn has_one_name(&self, id: VarId, object: ObjectId) -> bool {
        let (trace, described) = (self.trace, &self.whole.program[object]);
        let is_only_named_here = described.residence == Residence::Automatic
            || (self.whole.program.procedure(self.procedure).is_entry && described.users.len() == 1)
            || (trace.exclusions.is_empty() && !trace.named_by_callees.contains(&object));
        is_only_named_here
            && trace.named_here.get(&object).is_none_or(|names| names.iter().all(|name| *name == id))
            && !self.whole.pointers.is_captured(object)
    }

    fn passing(&self, sharing: &Sharing, id: VarId) -> Option<Passing> {
        let (object, _) = self.whole.program.home(self.procedure.unit, id);
        if !self.has_one_name(id, object) {
            return None;
        }
        let (private, is_complete) = (Private::Variable(id), self.trace.exclusions.is_empty());
        let fits = |limit: u64| self.unit()[id].bytes.is_some_and(|bytes| bytes <= limit);
        let Some(scratch) = sharing.scratch.iter().find(|scratch| scratch.copy == Copy::Clause(private)) else {
            let is_written =
                self.trace.accesses.iter().any(|own| own.is_write && self.object(own.base) == Some(object));
            let is_kept = self.uses(id) == Uses::default() || (is_complete && !is_written && !self.lets_out(object));
            return Some(if is_kept && fits(LONGEST_VALUE) { Passing::Value } else { Passing::Reference });
        };
        let is_set_first =
            (is_complete && !scratch.is_exposed) || !self.whole.liveness.is_live_before_body(self.the_loop, object);
        Some(if is_set_first && !scratch.is_live && !scratch.is_reduced() && fits(LONGEST_LOCAL) {
            Passing::Local
        } else if self.is_scalar(private) {
            Passing::ValueResult
        } else {
            Passing::Reference
        })
    }

    /// Whether the loop stores or compares its address.
    fn lets_out(&self, object: ObjectId) -> bool {
        self.trace.stored_addresses.iter().any(|(_, base)| self.object(*base) == Some(object))
    }
}
