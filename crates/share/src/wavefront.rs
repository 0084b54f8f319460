//! Predicts whether a loop that carries a dependence can run in tiles, together with the loop that ends its body.

use crate::candidate::{Candidate, INNER};
use crate::distance::{Distance, distance};
use crate::scratch::Scratch;
use crate::shape::Shape;
use analyse::{Access, AtomId, Context, Obstacle, Trace, Uses};
use ir::{Expr, Kind, Statement};
use std::collections::BTreeSet;

/// The pieces of the inner loop, each through all passes of the outer one.
#[derive(Clone, Copy, PartialEq)]
pub enum Strips {
    InOrder,
    Free,
}

fn is_inner(access: &Access) -> bool {
    access.path.contains(&Context::Loop(INNER))
}

impl Candidate<'_> {
    /// Each point must only need points that are no later in both loops.
    pub(crate) fn wavefront(&self, shared: &BTreeSet<AtomId>, scratch: &[Scratch]) -> Option<Strips> {
        let inner = self.trace.nests.get(INNER.0).filter(|_| self.site.ends_in_loop)?;
        let (last, before) = self.the_loop.body.split_last()?;
        let lead = Vec::from_iter(before.iter().filter(|statement| !matches!(statement.kind, Kind::Declare(..))));
        // What is copied out comes from the last chunk, and what is exposed is so for each point.
        let is_simple = |scratch: &Scratch| {
            scratch.reduction.is_none()
                && !(scratch.is_live && self.around_inner().any(|own| own.is_write && own.base == scratch.base))
        };
        let mut strips = Strips::Free;
        let mut leans_forwards = |write: &Access, other: &Access| {
            let passes = [Trace::ROOT, INNER].map(|id| match distance(self.trace, write, other, id) {
                Distance::None => Some(0),
                Distance::Passes(passes) => Some(passes),
                Distance::Any => None,
            });
            strips = if passes[1] == Some(0) { strips } else { Strips::InOrder };
            matches!(passes, [Some(outer), Some(inner)] if outer * inner >= 0).then_some(()).ok_or(Obstacle::new(""))
        };
        let holds = inner.path.len() == 1
            && (lead.is_empty() || self.can_repeat(&lead))
            && before.iter().all(|statement| !self.declares_carrier(statement, last))
            && self.has_fixed_bounds(INNER)
            && self.trace.is_long(INNER)
            && self.trace.rare_paths.is_empty()
            && !self.shows_order_by_errno()
            && inner.carried.is_empty()
            && scratch.iter().all(is_simple)
            && shared.iter().all(|base| self.each_pair(*base, INNER, &mut leans_forwards).is_ok());
        // Ranks would make a pipeline of it, and do better to share the inner loop alone.
        let is_left_to_inner = self.whole.is_for_ranks && strips == Strips::Free && !lead.is_empty();
        (holds && !is_left_to_inner).then_some(strips)
    }

    /// The accesses of the outer loop's body that lie outside the inner loop.
    fn around_inner(&self) -> impl Iterator<Item = &Access> {
        self.trace.accesses.iter().filter(|access| !access.path.is_empty() && !is_inner(access))
    }

    /// Tiles do not run in the source's order, so they cannot tell which of two kinds of error came last.
    fn shows_order_by_errno(&self) -> bool {
        self.trace.has_loose_arithmetic && self.whole.may_read_errno()
    }

    /// Whether the inspector may well refuse free strips, although the inner loop by itself could be shared.
    pub(crate) fn has_doubtful_strips(&self, shared: &BTreeSet<AtomId>, scratch: &[Scratch]) -> bool {
        let is_fixed =
            |access: &Access| is_inner(access) && shared.contains(&access.base) && !self.is_tied(access, INNER);
        scratch.iter().any(Scratch::needs_dry_run) || self.trace.accesses.iter().any(is_fixed)
    }

    /// Whether it declares a variable that may change within `inner`, other than as its counter. The trace has no
    /// accesses to such a one.
    fn declares_carrier(&self, statement: &Statement, inner: &Statement) -> bool {
        let Kind::Declare(id, _) = &statement.kind else { return false };
        let is_it = |address: &Expr| *address == Expr::Address(*id);
        let counts = usize::from(inner.target().is_some_and(|counter| is_it(&counter.address)));
        Uses::of(&self.the_loop.body, &is_it).others > 0
            || Uses::of(std::slice::from_ref(inner), &is_it).stores > counts
    }

    /// Whether the statements before the inner loop do the same when they run again for each strip: they only set
    /// variables, and the inner loop changes nothing that they touch.
    fn can_repeat(&self, lead: &[&Statement]) -> bool {
        let sets_variable = |statement: &&Statement| match &statement.kind {
            Kind::Store(place, _) => matches!(place.address, Expr::Address(_)),
            _ => false,
        };
        let trace = self.trace;
        let inner_writes = Vec::from_iter(trace.accesses.iter().filter(|access| access.is_write && is_inner(access)));
        let is_left_alone = |access: &Access| {
            let targets = trace.targets(access.base);
            inner_writes.iter().all(|write| !self.whole.pointers.may_alias(&trace.targets(write.base), &targets))
        };
        lead.iter().all(sets_variable) && self.around_inner().filter(|access| !access.is_summary).all(is_left_alone)
    }
}
