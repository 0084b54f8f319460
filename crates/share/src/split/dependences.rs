//! Loop distribution: puts each statement of a body that carries a dependence before the team, in it, or after it.
//!
//! ```text
//! for (i = 0; i < n; i++) {          stage     in the row
//!     double r = drand48();          before
//!     y = slow(r, t);                shared    r, t
//!     mean = 0.9 * mean + y;         after     y
//!     t += dt;                       before
//! }
//! ```
//!
//! Unlike the rest of this crate, this is a proof and no prediction: the inspector only tests that pointers differ. A statement
//! is in no later stage than those that depend on it. A variable is exempt from the dependences that only come from
//! using it again, since each iteration hands on its own value.

use super::aliases::{Alias, aliases};
use super::parts::{Jump, Tree, members, parts_of, parts_where, set_of, writers_of};
use super::stages::Stages;
use super::stripes::Stripe;
use super::variables::{Declared, Variable};
use crate::candidate::Candidate;
use crate::distance::Distance;
use analyse::{Access, AtomId, ObjectId, Part, Parts, Targets, Trace};
use std::collections::{BTreeMap, HashSet};

pub struct Dependences<'d> {
    tree: &'d Tree<'d>,
    jumps: Vec<Jump>,
    declared: BTreeMap<ObjectId, Declared>,
    /// For each part, those that must be in no earlier stage.
    later: Vec<Parts>,
    /// For each part, those that it meets in other iterations.
    carried: Vec<Parts>,
    pub variables: Vec<Variable>,
    /// What no part takes from another, and nothing reads after the loop.
    pub temporaries: HashSet<ObjectId>,
    /// The writers and the readers of each variable whose value a compiler may know.
    foldable: Vec<[Parts; 2]>,
    /// The parts that may round otherwise for such knowledge.
    loose: Parts,
    /// The parts that cannot leave the shared stage.
    pinned: Parts,
    aliases: Vec<Alias>,
}

impl<'d> Dependences<'d> {
    /// The candidate's trace is in the parts of `tree`.
    pub fn new(candidate: &Candidate, tree: &'d Tree) -> Dependences<'d> {
        let (trace, all, count) = (candidate.trace, candidate.by_base(), tree.nodes.len());
        let (variables, temporaries, pinned) = Default::default();
        let (jumps, declared) = (tree.jumps(candidate.the_loop), candidate.declared(tree));
        let aliases = aliases(candidate, |object| declared.contains_key(&object));
        let (later, carried) = (Vec::from_iter((0..count).map(|k| tree.within([k]))), vec![0; count]);
        let having = |test: fn(&Part) -> bool| parts_where(&trace.parts, test);
        let loose = having(|part| part.has_loose_arithmetic);
        let foldable = if loose == 0 { Vec::new() } else { candidate.foldable(&all) };
        let mut this = Dependences {
            tree,
            jumps,
            declared,
            later,
            carried,
            variables,
            temporaries,
            foldable,
            loose,
            pinned,
            aliases,
        };
        for span in Vec::from_iter(this.jumps.iter().filter(|jump| jump.is_backward).map(|jump| jump.span)) {
            this.join(span);
        }
        this.keep_in_order(having(|part| part.prints));
        this.keep_in_order(having(|part| part.draws));
        if candidate.whole.may_read_errno() {
            this.join(having(|part| part.may_set_errno));
        }
        let aliased = HashSet::<_>::from_iter(this.aliases.iter().flat_map(|alias| alias.bases));
        // Each thread has its own of these, and so has each stage.
        let is_private = |base: &&AtomId| {
            candidate
                .object(**base)
                .is_some_and(|own| this.declared.contains_key(&own) || candidate.whole.is_thread_private(own))
                || (writers_of(&all[base]) != 0 && candidate.privatise(**base, &all[base]).is_ok())
        };
        let private = all.keys().filter(is_private).map(|base| trace.targets(*base));
        let private = Vec::from_iter(private.chain(this.declared.keys().copied().map(Targets::object)));
        for (&base, accesses) in all.iter().filter(|(_, accesses)| accesses.iter().any(|access| access.is_write)) {
            let variable = candidate.variable(base, accesses, &private).filter(|_| !aliased.contains(&base));
            this.add(candidate, base, accesses, variable, aliased.contains(&base));
        }
        // Its address would be another in each stage.
        for (object, Declared { mentions, .. }) in this.declared.clone() {
            let is_handed = this.variables.iter().any(|variable| variable.object == object);
            if !is_handed && (candidate.whole.pointers.is_captured(object) || !this.temporaries.contains(&object)) {
                this.join(mentions);
            }
        }
        this
    }

    pub fn declarer(&self, object: ObjectId) -> Option<usize> {
        self.declared.get(&object).map(|declared| declared.part)
    }

    fn order(&mut self, earlier: Parts, later: Parts) {
        members(earlier).for_each(|k| self.later[k] |= later);
    }

    fn join(&mut self, parts: Parts) {
        self.order(parts, parts);
    }

    fn carry(&mut self, parts: Parts) {
        members(parts).for_each(|k| self.carried[k] |= parts);
    }

    fn keep_in_order(&mut self, parts: Parts) {
        self.join(parts);
        self.carry(parts);
    }

    /// `variable` is what `base` points at, if that can be handed on.
    fn add(
        &mut self,
        candidate: &Candidate,
        base: AtomId,
        accesses: &[&Access],
        variable: Option<Variable>,
        is_aliased: bool,
    ) {
        let (writers, readers) = (writers_of(accesses), parts_of(accesses.iter().filter(|access| !access.is_write)));
        // Only the head of the loop writes its counter.
        if writers == 0 {
            match variable {
                Some(counter) => self.variables.push(Variable { users: readers, ..counter }),
                None => self.pinned |= readers,
            }
            return;
        }
        let mut writes = accesses.iter().filter(|access| access.is_write && !access.is_summary);
        let (stays, moves) =
            (!writes.clone().any(|write| candidate.moves(write)), writes.all(|write| candidate.moves(write)));
        let (object, scratch) = (candidate.object(base), candidate.privatise(base, accesses).ok());
        let is_declared = object.is_some_and(|object| self.declared.contains_key(&object));
        let is_dead = is_declared || scratch.as_ref().is_some_and(|scratch| !scratch.is_live && !scratch.is_reduced());
        if let Some(object) = object.filter(|_| stays && is_dead && !is_aliased && is_local(accesses)) {
            self.temporaries.insert(object);
        } else if let Some(variable) = variable.filter(|_| stays || is_declared) {
            let is_exposed = !is_declared && accesses.iter().any(|access| !access.is_write && !access.is_covered);
            let is_deferred = || candidate.deferred_scalar(base, accesses).is_some();
            match scratch {
                Some(scratch) if is_exposed || scratch.is_reduced() => return self.join(writers | readers),
                None if !is_declared && is_deferred() => return self.join(writers | readers),
                None if !is_declared => self.carry(writers),
                _ => {}
            }
            let users = if is_dead { writers | readers } else { readers };
            for k in members(writers) {
                self.order(1 << k, if is_dead { users & self.tree.later(k) } else { writers | readers });
            }
            self.variables.push(Variable { writers, users, is_transient: is_dead, ..variable });
        } else {
            let is_apart = || candidate.judge_shared(base, Trace::ROOT, &mut |found| found == Distance::None).is_ok();
            let is_free = is_declared || scratch.is_some() || (moves && is_apart());
            self.add_pairs(candidate.trace, accesses, is_free, is_declared);
        }
    }

    /// With `is_free`, no dependence is expected to cross iterations.
    fn add_pairs(&mut self, trace: &Trace, accesses: &[&Access], is_free: bool, is_declared: bool) {
        let mut seen = HashSet::new();
        let distinct = accesses.iter().filter(|own| seen.insert((own.part, own.is_write, &own.offset, &own.bytes)));
        let distinct = Vec::from_iter(distinct.filter_map(|own| Some((own.part?, *own, Stripe::new(trace, own)))));
        for (own, write, stripe) in distinct.iter().filter(|(_, access, _)| access.is_write) {
            for (other, access, theirs) in &distinct {
                let (ours, others) = (1 << own, 1 << other);
                match stripe.as_ref().zip(theirs.as_ref()).and_then(|(a, b)| a.distances(b)).filter(|_| !is_declared) {
                    Some((least, greatest)) if least <= greatest => {
                        let is_met_at_once = least <= 0 && 0 <= greatest;
                        self.order(
                            ours,
                            if greatest > 0 || (is_met_at_once && self.tree.later(*own) & others != 0) {
                                others
                            } else {
                                0
                            },
                        );
                        self.order(
                            others,
                            if least < 0 || (is_met_at_once && self.tree.later(*other) & ours != 0) { ours } else { 0 },
                        );
                        if (least, greatest) != (0, 0) {
                            self.carried[*own] |= others;
                            self.carried[*other] |= ours;
                        }
                    }
                    Some(_) => {}
                    None if trace.atoms.is_invariant(&write.base.into()) && trace.never_meet(write, access) => {}
                    None if is_free => self.join(ours | others),
                    None => self.keep_in_order(ours | others),
                }
            }
        }
    }

    fn after(&self, parts: Parts) -> Parts {
        members(parts).fold(0, |all, k| all | self.later[k])
    }

    /// With all that must be both no earlier and no later than some of `parts`.
    fn closed(&self, parts: Parts) -> Parts {
        set_of(members(self.after(parts)).filter(|k| self.later[*k] & parts != 0))
    }

    /// Shares as much as it can, the heaviest parts first. None if that is all or nothing.
    pub fn stages(&mut self, cycles: &[f64]) -> Option<Stages> {
        let mut heaviest = Vec::from_iter(0..cycles.len());
        heaviest.sort_by(|a, b| cycles[*b].total_cmp(&cycles[*a]));
        let all = parts_where(cycles, |_| true);
        for _ in cycles {
            for k in 0..cycles.len() {
                let beyond = self.later[k];
                self.later.iter_mut().filter(|later| **later >> k & 1 == 1).for_each(|later| *later |= beyond);
            }
            let shared = heaviest.iter().fold(0, |shared, k| {
                let more = self.closed(shared | 1 << k);
                if members(more).all(|k| self.carried[k] & more == 0) { more } else { shared }
            });
            let stages = Stages { before: all & !self.after(shared), shared, after: self.after(shared) & !shared };
            match self.inseparable(&stages) {
                _ if shared == 0 || shared == all => return None,
                Some(parts) => self.join(parts),
                None if self.aliases.iter().any(|alias| alias.involves_own && alias.matters(&stages)) => return None,
                None => return (self.pinned & !shared == 0).then_some(stages),
            }
        }
        None
    }

    /// Some parts that these stages would part, and that no copy of the text could.
    fn inseparable(&self, stages: &Stages) -> Option<Parts> {
        let tree = self.tree;
        let cuts = |parts: Parts, by: Parts| parts & by != 0 && parts & !by != 0;
        let segments = Vec::from_iter(stages.last_runs(tree).into_iter().map(|run| tree.within(run)));
        let cuts_segment = |parts: Parts| segments.iter().any(|segment| cuts(parts, *segment));
        // All from the first of some parts to the last, so that they come to lie in one segment.
        let span = |parts: Parts| {
            let [first, last] =
                [members(parts).next(), members(parts).next_back()].map(|k| tree.outermost(k.unwrap_or(0)));
            tree.within(first..=last)
        };
        let statements = (0..tree.nodes.len()).map(|k| span(1 << k)).filter(|own| cuts(*own, stages.before));
        let jumps = self.jumps.iter().filter(|Jump { ends, span, .. }| {
            let is_in = |segment: Parts, end: Option<usize>| end.is_some_and(|part| segment >> part & 1 == 1);
            cuts(*span, stages.before) || segments.iter().any(|own| is_in(*own, ends[0]) != is_in(*own, ends[1]))
        });
        // Each run of a segment of the last stage enters the scopes around it anew.
        let declared = self.declared.iter().filter_map(|(object, &Declared { part, mentions })| {
            let variable = self.variables.iter().find(|variable| variable.object == *object);
            let is_written_last =
                variable.map_or(!self.temporaries.contains(object), |own| own.writers & stages.after != 0);
            let bound = if stages.after >> part & 1 == 1 { mentions | 1 << part } else { mentions & stages.after };
            ((is_written_last || stages.after >> part & 1 == 1) && cuts_segment(bound)).then(|| span(bound))
        });
        let variables = self.variables.iter().filter_map(|&Variable { writers, users, holds_pointers, .. }| {
            let is_repeated = members(writers & stages.after)
                .any(|k| tree.nodes[k].repeater.is_some_and(|head| stages.is_shared(head)));
            // A note would undo what an earlier run of the last stage has written.
            let is_undone = cuts(writers, stages.after) && (is_repeated || cuts_segment(users & stages.after));
            // The team's compiler may have been told that no such pointer meets its arrays.
            let is_smuggled = holds_pointers && writers & stages.before != 0 && users & !stages.before != 0;
            if is_undone { Some(writers) } else { is_smuggled.then_some(writers | users) }
        });
        let aliases = self
            .aliases
            .iter()
            .filter(|alias| alias.involves_own || !alias.can_be_inspected(stages))
            .map(|own| own.writers | own.others);
        let aliases = aliases.filter(|parts| cuts(*parts, stages.shared) || cuts(*parts, stages.before));
        let folded = self.foldable.iter().filter(|[writers, readers]| {
            let loses = |stage: Parts| writers & !stage != 0 && readers & stage != 0 && self.loose & stage != 0;
            [stages.before, stages.shared, stages.after].into_iter().any(loses)
        });
        let values = variables.chain(folded.map(|[writers, readers]| writers | readers));
        statements.chain(jumps.map(|jump| jump.span)).chain(declared).chain(values).chain(aliases).next()
    }
}

/// Whether each read follows a write of the same bytes in its own part.
fn is_local(accesses: &[&Access]) -> bool {
    accesses.iter().enumerate().filter(|(_, access)| !access.is_write).all(|(k, read)| {
        let mut earlier = accesses[..k].iter().rev().take_while(|other| other.part == read.part);
        let is_same = |write: &&Access| (&write.offset, &write.bytes) == (&read.offset, &read.bytes);
        read.is_covered
            && read.offset.as_constant().is_some()
            && earlier.any(|write| write.is_write && is_same(write) && read.path.starts_with(&write.path))
    })
}
