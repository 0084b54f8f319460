//! Puts off the updates that iterations make to the same memory. Threads note their operands in *lanes*, and the
//! runtime does them in the source's order.
//!
//! | update | lanes |
//! |---|---|
//! | `s += x`, at one address, in the loop's own text | The terms, for digests |
//! | `f[k] += x` anywhere, or in a callee | The log: addresses and terms |
//! | `if (x > m) m = x, at = i` | The candidates, and what goes with each |

use crate::candidate::Candidate;
use crate::scratch::{Copy, Scratch};
use crate::shape::{Shape, loops_of};
use analyse::{Access, Atom, AtomId, Cause, Context, Deferrable, LoopId, Obstacle, Parts, Poly, Targets, Trace};
use ir::{Class, Entry, Method, Op, Private, SiteId};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// The runtime's `SP_LANES`.
const MOST_LANES: usize = 24;
/// The cycles that a loop must have for each entry of its log, since those are added one by one. An entry from a callee
/// costs a call, and counts as several.
const LEAST_CYCLES_FOR_AN_ENTRY: f64 = 4.0;
const ENTRIES_FOR_A_CALL: f64 = 4.0;
/// In the search for a bound on a loop's passes.
const MOST_SUBSTITUTIONS: usize = 8;

/// A lane's purpose. Each name is the end of one in C.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Terms,
    Log,
    Least,
    Greatest,
    Follower,
}

#[derive(Clone, Debug)]
pub struct Lane {
    pub written: ir::Lane,
    pub purpose: Purpose,
    /// Of the sum that its terms go to, and its address unless the user's text passes that.
    pub sum_bytes: u64,
    pub address: Option<Poly>,
    /// The statements that append to it, each with its number of entries.
    pub sources: Vec<(Rc<Deferrable>, u32)>,
}

#[derive(Clone, Debug, Default)]
pub struct Deferral {
    pub lanes: Vec<Lane>,
    /// As [`ir::SharedLoop::deferred`].
    pub lane_of: BTreeMap<SiteId, u32>,
    /// The updates in callees, by their units.
    pub called: BTreeSet<(usize, SiteId)>,
    /// The bases that updates go through, but for the variables that each thread has a clause for.
    pub bases: BTreeSet<AtomId>,
    /// In a split loop: the parts that run in order, and the bases that only they write and nothing else may reach.
    pub parts_in_order: Parts,
    pub bases_in_order: BTreeSet<AtomId>,
    pub names: BTreeSet<String>,
    /// Why its log alone would not pay. It is shared only where threads or ranks can add in place.
    pub needs_owners: Option<Obstacle>,
}

impl Deferral {
    pub fn has(&self, purpose: Purpose) -> bool {
        self.lanes.iter().any(|lane| lane.purpose == purpose)
    }

    /// Whether `access` is put off, and goes through one of [`Deferral::bases`]; or through one in order.
    pub fn holds(&self, access: &Access) -> bool {
        (access.update.is_some() && self.bases.contains(&access.base)) || self.bases_in_order.contains(&access.base)
    }

    pub fn is_in_order(&self, access: &Access) -> bool {
        access.part.is_some_and(|part| self.parts_in_order >> part & 1 == 1)
    }

    pub fn is_logged(&self, access: &Access) -> bool {
        let lane = access
            .update
            .as_ref()
            .filter(|deferrable| deferrable.callee.is_none())
            .and_then(|deferrable| self.lane_of.get(&deferrable.update.site));
        !self.is_in_order(access) && lane.is_none_or(|k| self.lanes[*k as usize].purpose == Purpose::Log)
    }

    fn log(&mut self) -> usize {
        self.lanes.iter().position(|lane| lane.purpose == Purpose::Log).unwrap_or_else(|| {
            let written = ir::Lane { entry: Entry::Addition, is_checked: true, total: None };
            self.lanes.push(Lane { written, purpose: Purpose::Log, sum_bytes: 0, address: None, sources: Vec::new() });
            self.lanes.len() - 1
        })
    }
}

/// The statements that `accesses` belong to, once for each call.
fn statements(accesses: &[&Access]) -> Vec<Rc<Deferrable>> {
    let stores = accesses.iter().filter(|access| access.is_write && !access.is_summary);
    stores.filter_map(|access| access.update.clone()).collect()
}

impl Candidate<'_> {
    /// Whether all of `accesses` that write or meet a write belong to updates that can be put off.
    pub fn can_defer(&self, accesses: &[&Access]) -> bool {
        let (trace, (updates, others)) =
            (self.trace, accesses.iter().partition::<Vec<&Access>, _>(|access| access.update.is_some()));
        let is_disjoint = |read: &&Access| {
            let is_fixed = !read.is_write && trace.atoms.is_invariant(&read.base.into());
            is_fixed && updates.iter().all(|access| access.base == read.base && trace.never_meet(access, read))
        };
        let is_editable = |deferrable: &Rc<Deferrable>| {
            let is_in_loop =
                |id| deferrable.path.contains(&Context::Loop(id)) && id != Trace::ROOT && trace.is_long(id);
            // The test of whether it is put off would slow the callee's loop for its other callers.
            let is_harmless = |id| self.whole.has_one_call(id) || !trace.live_loops().into_iter().any(is_in_loop);
            !trace.local_updates.contains(&deferrable.key())
                && deferrable.callee.is_none_or(|id| {
                    deferrable.update.can_be_called
                        && self.whole.members[deferrable.unit].is_editable
                        && is_harmless(id)
                })
        };
        !updates.is_empty() && others.iter().all(is_disjoint) && statements(&updates).iter().all(is_editable)
    }

    /// The scalar that `base` is, if only the loop's own text names it, and only in updates.
    pub fn deferred_scalar(&self, base: AtomId, accesses: &[&Access]) -> Option<Scratch> {
        let private = self.clause(base).filter(|private| self.is_scalar(*private))?;
        let all = statements(accesses);
        let is_whole = |access: &&Access| {
            access.update.is_some()
                && access.offset == 0.into()
                && access.bytes.as_constant().map(|bytes| bytes as u64) == self.length(private)
        };
        let is_alike = |deferrable: &Rc<Deferrable>| match (deferrable.update.method, all[0].update.method) {
            (Method::Sum { bytes, .. }, Method::Sum { bytes: first, .. }) => {
                bytes == first && self.has_terms(deferrable)
            }
            _ => all.len() == 1 && deferrable.callee.is_none(),
        };
        (self.can_defer(accesses) && accesses.iter().all(is_whole) && all.iter().all(is_alike)).then(|| Scratch {
            base,
            name: accesses[0].name.to_string(),
            copy: Copy::Clause(private),
            is_live: true,
            is_exposed: true,
            reduction: None,
            is_deferred: true,
        })
    }

    /// Whether a sum can have lanes of terms, if its address does not change.
    fn has_terms(&self, deferrable: &Deferrable) -> bool {
        deferrable.callee.is_none() && matches!(deferrable.update.targets[0].class, Class::Real | Class::Complex)
    }

    /// Whether a selection gains by lanes where it is a reduction too: its loop can then run in vectors.
    pub fn runs_in_vectors(&self, accesses: &[&Access]) -> bool {
        statements(accesses).iter().all(|deferrable| {
            let innermost = loops_of(&deferrable.path).last().unwrap_or(Trace::ROOT);
            let is_within = |id: &LoopId| self.trace.nests[id.0].path.contains(&Context::Loop(innermost));
            deferrable.path.last() == Some(&Context::Loop(innermost))
                && self.passes_around(deferrable).is_some()
                && !self.trace.live_loops().iter().any(is_within)
                && !self.trace.has_loose_arithmetic
        })
    }

    /// `scalars` are from [`Candidate::deferred_scalar`]. The updates through `bases` are put off too.
    pub fn defer(&self, scalars: &[&Scratch], bases: BTreeSet<AtomId>) -> Result<Deferral, Obstacle> {
        let (all, mut deferral) = (self.by_base(), Deferral { bases, ..Deferral::default() });
        let is_taken = |base: AtomId| scalars.iter().any(|scratch| scratch.base == base);
        for scalar in scalars {
            let (Copy::Clause(private), updates) = (&scalar.copy, statements(&all[&scalar.base])) else { continue };
            match updates[0].update.method {
                Method::Selection { is_greatest } => self.add_selection(&mut deferral, &updates[0], is_greatest),
                Method::Sum { .. } => self.add_terms(&mut deferral, &updates, Some(*private), None),
            }
            deferral.names.insert(scalar.name.clone());
        }
        for base in deferral.bases.clone() {
            self.add_updates(&mut deferral, &all[&base])?;
        }
        let is_put_off = |deferrable: &Deferrable| {
            deferral.called.contains(&deferrable.key())
                || (deferrable.callee.is_none() && deferral.lane_of.contains_key(&deferrable.update.site))
        };
        // One statement may have several targets, and a selection's must all be scalars of the first kind.
        let mut targets = BTreeMap::<_, BTreeSet<_>>::new();
        for access in &self.trace.accesses {
            let Some(deferrable) = access.update.as_deref().filter(|deferrable| is_put_off(deferrable)) else {
                continue;
            };
            let bases = targets.entry(deferrable.key()).or_default();
            bases.insert(access.base);
            let is_alone = deferral.is_logged(access) || bases.len() <= deferrable.update.targets.len();
            if !is_alone || !(deferral.holds(access) || (is_taken(access.base) && !deferral.is_logged(access))) {
                return Err(Obstacle::at(
                    format!("only some updates of `{}` could be put off", access.name),
                    access.place,
                ));
            }
        }
        if deferral.lanes.len() > MOST_LANES {
            return Err(Obstacle::new("it has too many sums"));
        }
        self.judge_log(&deferral).map(|needs_owners| Deferral { needs_owners, ..deferral })
    }

    fn add_selection(&self, deferral: &mut Deferral, deferrable: &Rc<Deferrable>, is_greatest: bool) {
        if deferral.lane_of.contains_key(&deferrable.update.site) {
            return;
        }
        deferral.lane_of.insert(deferrable.update.site, deferral.lanes.len() as u32);
        for (k, target) in deferrable.update.targets.iter().enumerate() {
            let (purpose, entry) = match (k, target.class) {
                (1.., class) => (Purpose::Follower, Entry::Number(class, target.bytes)),
                (_, class) => {
                    let bytes = if class == Class::Real { target.bytes } else { 8 };
                    (if is_greatest { Purpose::Greatest } else { Purpose::Least }, Entry::Number(Class::Real, bytes))
                }
            };
            let written = ir::Lane { entry, is_checked: self.passes_around(deferrable).is_none(), total: None };
            deferral.lanes.push(Lane {
                written,
                purpose,
                sum_bytes: 0,
                address: None,
                sources: vec![(deferrable.clone(), 1)],
            });
        }
    }

    /// For the statements of one sum, which lies in a scalar or at an address.
    fn add_terms(
        &self,
        deferral: &mut Deferral,
        all: &[Rc<Deferrable>],
        scalar: Option<Private>,
        address: Option<&Poly>,
    ) {
        let (first, target) = (deferral.lanes.len() as u32, &all[0].update.targets[0]);
        deferral.lane_of.extend(all.iter().map(|deferrable| (deferrable.update.site, first)));
        // An iteration that stops must first add its terms, so the runtime needs their count.
        let is_checked =
            !self.trace.rare_paths.is_empty() || all.iter().any(|deferrable| self.passes_around(deferrable).is_none());
        let sum_bytes = target.part_bytes();
        for offset in (0..target.bytes).step_by(sum_bytes as usize) {
            let (mut sources, mut term_bytes) = (Vec::new(), sum_bytes);
            for deferrable in all {
                if let Method::Sum { terms, parts, bytes } = deferrable.update.method {
                    sources.extend((offset == 0 || parts > 1).then(|| (deferrable.clone(), terms)));
                    term_bytes = bytes;
                }
            }
            let (entry, total) = (Entry::Number(Class::Real, term_bytes), scalar.map(|private| (private, offset)));
            let (written, address) =
                (ir::Lane { entry, is_checked, total }, address.map(|address| address.plus(offset as i64)));
            deferral.lanes.push(Lane { written, purpose: Purpose::Terms, sum_bytes, address, sources });
        }
    }

    /// Sums at a few fixed addresses get lanes of their own, and all others go to the log.
    fn add_updates(&self, deferral: &mut Deferral, accesses: &[&Access]) -> Result<(), Obstacle> {
        let stores = Vec::from_iter(accesses.iter().copied().filter(|access| access.is_write && !access.is_summary));
        let mut sums = BTreeMap::<Poly, Vec<&Access>>::new();
        stores.iter().for_each(|access| sums.entry(&access.offset + &access.base.into()).or_default().push(access));
        let term_bytes = |access: &Access| match access.update.as_deref().map(|deferrable| deferrable.update.method) {
            Some(Method::Sum { bytes, .. }) => Some(bytes),
            _ => None,
        };
        if let Some(other) = stores.iter().find(|access| term_bytes(access).is_none()) {
            return Err(Obstacle::at(
                format!("`{}` may carry a value from one iteration to the next", other.name),
                other.place,
            )
            .of(Cause::Carried));
        }
        let is_same = |a: &Access, b: &Access| {
            (&a.offset, &a.bytes, a.class, term_bytes(a)) == (&b.offset, &b.bytes, b.class, term_bytes(b))
        };
        let is_fixed = sums.keys().all(|address| self.trace.atoms.is_invariant(address))
            && statements(&stores).iter().all(|deferrable| self.has_terms(deferrable))
            && stores.iter().all(|a| stores.iter().all(|b| is_same(a, b) || self.trace.never_meet(a, b)));
        deferral.names.extend(stores.first().map(|access| access.name.to_string()));
        if is_fixed {
            sums.iter()
                .for_each(|(address, accesses)| self.add_terms(deferral, &statements(accesses), None, Some(address)));
            return Ok(());
        }
        let log = deferral.log();
        for deferrable in statements(&stores) {
            if deferrable.callee.is_some() {
                deferral.called.insert(deferrable.key());
            } else {
                deferral.lane_of.insert(deferrable.update.site, log as u32);
            }
            if let Method::Sum { terms, parts, .. } = deferrable.update.method {
                deferral.lanes[log].sources.push((deferrable, terms * parts));
            }
        }
        Ok(())
    }

    /// The log must pay, and must not reach the iteration's own memory, of which the trace has no accesses.
    /// Gives [`Deferral::needs_owners`].
    fn judge_log(&self, deferral: &Deferral) -> Result<Option<Obstacle>, Obstacle> {
        let Some(log) = deferral.lanes.iter().find(|lane| lane.purpose == Purpose::Log) else { return Ok(None) };
        let trace = self.trace;
        let stores = Vec::from_iter(
            trace
                .accesses
                .iter()
                .filter(|access| access.is_write && deferral.holds(access) && deferral.is_logged(access)),
        );
        let may_be_local = |access: &&&Access| {
            let is_reached =
                |object| self.whole.pointers.may_alias(&Targets::object(object), &trace.targets(access.base));
            matches!(trace.atoms[access.base], Atom::Unknown { .. })
                && (trace.allocates || trace.locals.iter().copied().any(is_reached))
        };
        if let Some(access) = stores.iter().find(may_be_local) {
            return Err(Obstacle::at(
                format!("it writes through `{}`, which cannot be followed", access.name),
                access.place,
            ));
        }
        let entries = |(deferrable, count): &(Rc<Deferrable>, u32)| {
            let after_loops = deferrable
                .path
                .iter()
                .rev()
                .take_while(|context| !matches!(context, Context::Loop(id) if trace.is_long(*id)));
            let conditions = after_loops
                .filter(|context| matches!(context, Context::If(test, _) if !trace.atoms.is_invariant(test)));
            let passes = loops_of(&deferrable.path).last().map_or(1.0, |id| trace.passes(id));
            passes * f64::from(*count) * deferrable.callee.map_or(1.0, |_| ENTRIES_FOR_A_CALL)
                / f64::from(1 << conditions.count().min(3))
        };
        let cycles = |test: &dyn Fn(LoopId) -> bool| {
            trace.live_loops().into_iter().filter(|id| test(*id)).map(|id| trace.cycles(id)).sum::<f64>()
        };
        // Then the loops within it need no log.
        let own_loop = |access: &&Access| {
            loops_of(&access.path).skip(1).find(|id| {
                trace.is_long(*id) && trace.is_tied(&access.offset, *id) && trace.is_bounded(&access.offset, false)
            })
        };
        let inner: Option<Vec<LoopId>> = stores.iter().map(own_loop).collect();
        let inside = inner.map_or(0.0, |inner| cycles(&|id| trace.around(id).iter().any(|id| inner.contains(id))));
        let all = cycles(&|_| true);
        if 2.0 * inside > all || all < LEAST_CYCLES_FOR_AN_ENTRY * log.sources.iter().map(entries).sum::<f64>() {
            let why = format!("most of its work is its updates of `{}`, which keep their order", stores[0].name);
            // An index array can keep the sums of distant iterations apart.
            let is_indexed = |store: &&Access| {
                let is_index = |atom: &AtomId| {
                    matches!(trace.atoms[*atom], Atom::Load { .. })
                        && trace.atoms.varies_with(&(*atom).into(), Trace::ROOT)
                };
                trace.needs([&store.offset]).iter().any(is_index)
            };
            let obstacle = Obstacle::at(why, stores[0].place);
            return if inside == 0.0 && stores.iter().all(is_indexed) { Ok(Some(obstacle)) } else { Err(obstacle) };
        }
        Ok(None)
    }

    /// For each loop between the shared one and a statement: a bound on the distance that its counter goes, and its step.
    pub fn passes_around(&self, deferrable: &Deferrable) -> Option<Vec<(Poly, i64)>> {
        let bound = |id: LoopId| {
            let [first, last, step] = self.trace.nests[id.0].bounds.as_ref()?;
            let step = step.as_constant().filter(|step| *step != 0)?;
            Some((self.upper_bound(&(last - first).times(step.signum()), MOST_SUBSTITUTIONS)?, step.abs()))
        };
        loops_of(&deferrable.path).skip(1).map(bound).collect()
    }

    /// One that is known when the loop begins. Inner counters go first, so that what they share with outer ones cancels.
    fn upper_bound(&self, value: &Poly, patience: usize) -> Option<Poly> {
        let atoms = &self.trace.atoms;
        let varying = value.atoms().filter(|atom| !atoms.is_invariant(&(*atom).into()));
        let is_counter = |atom: &AtomId| matches!(atoms[*atom], Atom::Counter(_));
        let Some(atom) = varying.max_by_key(|atom| (atoms.loops(*atom).last(), !is_counter(atom))) else {
            return Some(value.clone());
        };
        let factor = value.coefficient(atom).as_constant()?;
        let with =
            |bound: &Poly| self.upper_bound(&(value + &(bound - &atom.into()).times(factor)), patience.checked_sub(1)?);
        match &atoms[atom] {
            Atom::Counter(id) => {
                let [first, last, step] = self.trace.nests[id.0].bounds.as_ref()?;
                with(if (step.as_constant()? > 0) == (factor > 0) { last } else { first })
            }
            Atom::Binary(op, a, b) if *op == if factor > 0 { Op::Minimum } else { Op::Maximum } => {
                [a, b].into_iter().filter_map(with).min_by_key(|bound| bound.terms().count())
            }
            _ => None,
        }
    }
}
