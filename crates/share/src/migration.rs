//! Loops that cannot be shared, but can *migrate*: each rank in turn runs the passes whose elements it holds.
//!
//! That gains no speed. But on rank 0, a loop along a boundary or a histogram would fetch every page of its arrays.

use crate::candidate::Candidate;
use crate::judge::Sharing;
use crate::scratch::{Copy, Scratch};
use crate::shape::Shape;
use analyse::{Access, AtomId, Residence, Trace};
use ir::{Class, Reducer, Reduction};

/// In a deeper nest, the loops within have enough work to be shared.
const DEEPEST: usize = 2;

impl Candidate<'_> {
    /// None if it cannot migrate, or should not.
    pub fn judge_migration(&self) -> Option<Sharing> {
        let trace = self.trace;
        // Where the copy may round otherwise, it would have to run on rank 0 too.
        let is_exact = !trace.has_loose_arithmetic && !self.whole.members.iter().any(|member| member.is_loose);
        let is_plain = trace.rare_paths.is_empty() && !trace.nests.iter().any(|nest| nest.is_in_kernel);
        // An array statement loads all its elements before it stores any, which one leg after another would not.
        let is_in_order = !self.the_loop.is_implied || self.site.is_search;
        if !(is_exact && is_plain && is_in_order && self.has_fixed_bounds(Trace::ROOT) && self.walks_through_arrays()) {
            return None;
        }
        self.judge_exponents().ok()?;
        let mut sharing = Sharing { migrates: true, ..Sharing::default() };
        for (base, accesses) in self.by_base() {
            if self.object(base).is_some_and(|object| self.whole.is_thread_private(object)) {
                return None;
            } else if !accesses.iter().any(|access| access.is_write && !access.is_summary) {
                sharing.read_only.extend(self.read_only(base, &accesses));
            } else if self.is_own_scalar(base) || accesses.iter().any(|own| own.is_write && own.path.is_empty()) {
                // The copy has a counter of its own, even if that of the source is static.
                sharing.scratch.push(self.handed_on(base, &accesses)?);
            } else {
                sharing.shared.insert(base);
            }
        }
        self.judge_addresses(&mut sharing).ok().map(|()| sharing)
    }

    /// Whether most of its deepest accesses move with its counter, as those of a time loop do not.
    fn walks_through_arrays(&self) -> bool {
        let (trace, depth) = (self.trace, self.trace.depth());
        let is_deepest = |access: &&Access| {
            trace.long_loops(access).len() == depth
                && !trace.atoms.is_invariant(&(&access.offset + &access.base.into()))
        };
        let (moving, others): (Vec<_>, Vec<_>) =
            trace.accesses.iter().filter(is_deepest).partition(|access| self.is_tied(access, Trace::ROOT));
        depth <= DEEPEST && !moving.is_empty() && others.len() <= 2 * moving.len()
    }

    /// OpenMP would hand the copy its value, and not its address.
    fn is_own_scalar(&self, base: AtomId) -> bool {
        self.clause(base).is_some_and(|private| self.is_scalar(private) && self.length(private).is_some())
            || self.object(base).map(|object| &self.whole.program[object]).is_some_and(|object| {
                let is_aggregate =
                    |&(unit, id): &(usize, _)| unit == self.procedure.unit && self.site.aggregates.contains(&id);
                !matches!(object.residence, Residence::Static { .. }) && !object.variables.iter().any(is_aggregate)
            })
    }

    /// A scalar that is scratch, or whose value goes from rank to rank. An integer that is neither stepped nor reduced
    /// could decide an address.
    fn handed_on(&self, base: AtomId, accesses: &[&Access]) -> Option<Scratch> {
        if let Ok(scratch) = self.privatise(base, accesses) {
            let reduction =
                scratch.reduction.map(|own| Reduction { reducer: Reducer::Carried, takes_later: false, ..own });
            return (!matches!(scratch.copy, Copy::ThreadPrivate(_))).then_some(Scratch { reduction, ..scratch });
        }
        let private = self.clause(base)?;
        let bytes = self.length(private).filter(|bytes| [4, 8].contains(bytes))?;
        let is_real = |access: &&Access| {
            access.class == Class::Real && access.offset == 0.into() && access.bytes == (bytes as i64).into()
        };
        accesses.iter().all(is_real).then(|| Scratch {
            base,
            name: accesses[0].name.to_string(),
            copy: Copy::Clause(private),
            is_live: true,
            is_exposed: true,
            reduction: Some(Reduction {
                private,
                class: Class::Real,
                bytes,
                reducer: Reducer::Carried,
                takes_later: false,
            }),
            is_deferred: false,
        })
    }
}
