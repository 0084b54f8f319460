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
//! Unlike the rest of this crate, this is a proof and no prediction: the inspector sees only the shared stage. A statement
//! is in no later stage than those that depend on it. A variable is exempt from the dependences that only come from
//! using it again, since each iteration hands on its own value.

use crate::candidate::Candidate;
use crate::distance::Distance;
use crate::shape::Shape;
use analyse::{Access, Atom, AtomId, ObjectId, Part, Poly, Targets, Trace, each_expression, each_statement};
use ir::{Class, Expr, Kind, Private, Stage, VarId};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// A bit for each part of the body.
pub type Parts = u128;

/// Of a variable that is handed on.
const MOST_BYTES: u64 = 256;

pub fn members(parts: Parts) -> impl Iterator<Item = usize> {
    (0..Parts::BITS as usize).filter(move |k| parts >> k & 1 == 1)
}

pub fn parts_where<T>(all: &[T], test: impl Fn(&T) -> bool) -> Parts {
    (0..all.len()).filter(|k| test(&all[*k])).fold(0, |parts, k| parts | 1 << k)
}

/// One whose value a stage may hand to later ones.
pub struct Variable {
    pub id: VarId,
    pub object: ObjectId,
    pub bytes: u64,
    pub writers: Parts,
    /// The parts that need its value.
    pub users: Parts,
    /// It has a value only within an iteration, so each stage may write it in turn. Otherwise only one does.
    pub is_transient: bool,
}

#[derive(Default)]
pub struct Dependences {
    /// For each part, those that must be in no earlier stage.
    later: Vec<Parts>,
    /// For each part, those that it meets in other iterations.
    carried: Vec<Parts>,
    pub variables: Vec<Variable>,
    /// What no part takes from another, and nothing reads after the loop.
    pub temporaries: HashSet<ObjectId>,
    /// The variables whose values a compiler may know, and use to round a function otherwise.
    foldable: HashSet<ObjectId>,
    /// The parts that may change an integer or a pointer behind the trace's back. Only an inspector can rule that out.
    misleading: Parts,
}

fn parts_of<'a>(accesses: impl IntoIterator<Item = &'a &'a Access>) -> Parts {
    accesses.into_iter().filter_map(|access| access.part).fold(0, |all, part| all | 1 << part)
}

fn writers_of(accesses: &[&Access]) -> Parts {
    parts_of(accesses.iter().filter(|access| access.is_write))
}

impl Dependences {
    /// The candidate's trace is in parts, which are these ranges of its body.
    pub fn new(candidate: &Candidate, parts: &[Range<usize>]) -> Dependences {
        let (trace, all) = (candidate.trace, candidate.by_base());
        let later = Vec::from_iter((0..parts.len()).map(|k| 1 << k));
        let mut this = Dependences { later, carried: vec![0; parts.len()], ..Dependences::default() };
        let having = |test: fn(&Part) -> bool| parts_where(&trace.parts, test);
        this.keep_in_order(having(|part| part.prints));
        this.keep_in_order(having(|part| part.draws));
        if candidate.whole.may_read_errno() {
            this.join(having(|part| part.may_set_errno));
        }
        let targets = BTreeMap::from_iter(all.keys().map(|base| (*base, trace.targets(*base))));
        let mut aliased = HashSet::new();
        for (base, accesses) in all.iter().filter(|(_, accesses)| accesses.iter().any(|access| access.is_write)) {
            let may_alias = |other: &AtomId| candidate.whole.pointers.may_alias(&targets[base], &targets[other]);
            for (other, theirs) in all.iter().filter(|(other, _)| *other != base && may_alias(other)) {
                aliased.extend([*base, *other]);
                this.join(writers_of(accesses) | parts_of(theirs));
                if theirs.iter().any(|access| !matches!(access.class, Class::Real | Class::Complex)) {
                    this.misleading |= writers_of(accesses);
                }
            }
        }
        if trace.has_loose_arithmetic {
            this.foldable = candidate.foldable(&all);
        }
        let mentions = candidate.mentions_of_declared(parts);
        for (&base, accesses) in all.iter().filter(|(_, accesses)| writers_of(accesses) != 0) {
            let is_declared = candidate.object(base).is_some_and(|object| mentions.contains_key(&object));
            this.add(candidate, base, accesses, is_declared, aliased.contains(&base));
        }
        // Its address would be another in each stage.
        for (object, parts) in mentions {
            let is_handed = this.variables.iter().any(|variable| variable.object == object);
            if !is_handed && (candidate.whole.pointers.is_captured(object) || !this.temporaries.contains(&object)) {
                this.join(parts);
            }
        }
        for k in 0..parts.len() {
            let beyond = this.later[k];
            this.later.iter_mut().filter(|later| **later >> k & 1 == 1).for_each(|later| *later |= beyond);
        }
        this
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

    fn add(&mut self, candidate: &Candidate, base: AtomId, accesses: &[&Access], is_declared: bool, is_aliased: bool) {
        let (writers, readers) = (writers_of(accesses), parts_of(accesses.iter().filter(|access| !access.is_write)));
        let mut writes = accesses.iter().filter(|access| access.is_write && !access.is_summary);
        let (stays, moves) =
            (!writes.clone().any(|write| candidate.moves(write)), writes.all(|write| candidate.moves(write)));
        let scratch = candidate.privatise(base, accesses).ok();
        let is_dead = is_declared || scratch.as_ref().is_some_and(|scratch| !scratch.is_live && !scratch.is_reduced());
        if let Some(object) = candidate.object(base).filter(|_| stays && is_dead && !is_aliased && is_local(accesses)) {
            self.temporaries.insert(object);
        } else if let Some((id, object, bytes)) = candidate
            .can_hand_on(base, accesses)
            .filter(|own| (stays || is_declared) && !is_aliased && !self.foldable.contains(&own.1))
        {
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
                self.order(1 << k, if is_dead { users >> k << k } else { writers | readers });
            }
            self.variables.push(Variable { id, object, bytes, writers, users, is_transient: is_dead });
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
                        self.order(ours, if greatest > 0 || (is_met_at_once && own < other) { others } else { 0 });
                        self.order(others, if least < 0 || (is_met_at_once && other < own) { ours } else { 0 });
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
        members(self.after(parts)).filter(|k| self.later[*k] & parts != 0).fold(0, |all, k| all | 1 << k)
    }

    /// Shares as much as it can, the heaviest parts first. None if that is all or nothing.
    pub fn stages(&self, cycles: &[f64]) -> Option<Vec<Stage>> {
        let mut heaviest = Vec::from_iter(0..cycles.len());
        heaviest.sort_by(|a, b| cycles[*b].total_cmp(&cycles[*a]));
        let shared = heaviest.into_iter().fold(0, |shared, k| {
            let more = self.closed(shared | 1 << k);
            if members(more).all(|k| self.carried[k] & more == 0) { more } else { shared }
        });
        let stage = |k: usize| match (shared >> k & 1, self.after(shared) >> k & 1) {
            (1, _) => Stage::Shared,
            (_, 1) => Stage::After,
            _ => Stage::Before,
        };
        let is_split = shared != 0 && shared.count_ones() < cycles.len() as u32;
        (is_split && self.misleading & !shared == 0).then(|| (0..cycles.len()).map(stage).collect())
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

/// The bytes of an access that moves by a constant with the counter.
struct Stripe {
    /// What does not change in the loop, but for a constant.
    origin: Poly,
    /// For each step of one in the loop's direction.
    stride: i128,
    bytes: Range<i128>,
}

impl Stripe {
    fn new(trace: &Trace, access: &Access) -> Option<Stripe> {
        let (counter, step) = (trace.nests[0].counter?, trace.nests[0].bounds.as_ref()?[2].as_constant()?);
        let unbounded = |offset: Poly, atom: AtomId| match (&trace.atoms[atom], offset.coefficient(atom).as_constant())
        {
            (Atom::Within(value, ..), Some(stride)) if trace.is_bounded(value, false) => {
                &offset + &(value - &atom.into()).times(stride)
            }
            _ => offset,
        };
        let offset = access.offset.atoms().fold(access.offset.clone(), unbounded);
        let stride = offset.coefficient(counter).as_constant().filter(|stride| *stride != 0 && step != 0)?;
        let origin = offset.keeping(|atom| trace.atoms.is_invariant(&atom.into())).symbolic();
        let rest = &(&offset - &origin) - &Poly::from(counter).times(stride);
        let (0, first, last) = trace.residues(&rest, u64::MAX) else { return None };
        let bytes = first..last + i128::from(access.bytes.as_constant()?);
        let stride = i128::from(stride) * i128::from(step.signum());
        trace.atoms.is_invariant(&access.base.into()).then_some(Stripe { origin, stride, bytes })
    }

    /// The fewest and the most steps of one after which the other may touch these bytes.
    fn distances(&self, other: &Stripe) -> Option<(i128, i128)> {
        let least = (self.bytes.start - other.bytes.end).div_euclid(self.stride.abs()) + 1;
        let greatest = (self.bytes.end - other.bytes.start - 1).div_euclid(self.stride.abs());
        let is_alike = (&self.origin, self.stride) == (&other.origin, other.stride);
        is_alike.then_some(if self.stride > 0 { (least, greatest) } else { (-greatest, -least) })
    }
}

impl Candidate<'_> {
    /// For each variable that the body declares, the parts that name it otherwise.
    fn mentions_of_declared(&self, parts: &[Range<usize>]) -> BTreeMap<ObjectId, Parts> {
        let (mut found, home) = (BTreeMap::new(), |id| self.whole.program.home(self.procedure.unit, id).0);
        each_statement(&self.the_loop.body, &mut |statement| {
            found.extend(if let Kind::Declare(id, _) = statement.kind { Some((home(id), 0)) } else { None })
        });
        for (k, part) in parts.iter().enumerate() {
            let mut note = |expr: &Expr| {
                if let Expr::Address(id) = expr {
                    found.entry(home(*id)).and_modify(|parts| *parts |= 1 << k);
                }
            };
            each_statement(&self.the_loop.body[part.clone()], &mut |statement| each_expression(statement, &mut note));
        }
        found
    }

    /// The variables that the loop sets from nothing that varies, as its own stores show or else the whole parts do.
    fn foldable(&self, all: &BTreeMap<AtomId, Vec<&Access>>) -> HashSet<ObjectId> {
        let home = |address: &Expr| match address {
            Expr::Address(id) => Some(self.whole.program.home(self.procedure.unit, *id).0),
            _ => None,
        };
        let mut stores = BTreeMap::<_, Vec<_>>::new();
        each_statement(&self.the_loop.body, &mut |statement| {
            let object = statement.target().and_then(|place| home(&place.address));
            object.into_iter().for_each(|object| stores.entry(object).or_default().push(&statement.kind));
        });
        let is_written = |base: &AtomId| all[base].iter().any(|access| access.is_write);
        let written = BTreeMap::from_iter(
            all.keys().filter(|base| is_written(base)).filter_map(|base| Some((self.object(*base)?, base))),
        );
        let mut found = HashSet::new();
        loop {
            let is_known = |object: ObjectId| found.contains(&object) || !written.contains_key(&object);
            let is_constant = |kind: &&Kind| {
                let (Kind::Store(_, value), mut holds) = (kind, true) else { return false };
                value.walk(&mut |own| {
                    holds &= !matches!(own, Expr::Load(place) if !home(&place.address).is_some_and(is_known))
                });
                holds
            };
            let reads = self.trace.accesses.iter().filter(|access| !access.is_write && access.part.is_some());
            let varies =
                |read: &&Access| self.object(read.base).map_or(is_written(&read.base), |object| !is_known(object));
            let varying =
                parts_of(&Vec::from_iter(reads.filter(varies))) | parts_where(&self.trace.parts, |part| part.draws);
            let more = written.iter().filter(|(object, base)| {
                writers_of(&all[base]) & varying == 0
                    || stores.get(object).is_some_and(|own| own.iter().all(is_constant))
            });
            let more =
                HashSet::from_iter(more.filter(|(_, base)| writers_of(&all[base]) != 0).map(|(object, _)| *object));
            if more == found {
                return found;
            }
            found = more;
        }
    }

    /// If its bytes mean the same on any thread, and the loop's own text can copy them.
    fn can_hand_on(&self, base: AtomId, accesses: &[&Access]) -> Option<(VarId, ObjectId, u64)> {
        let (object, pointers) = (self.object(base)?, self.whole.pointers);
        let is_it = |id: &VarId| self.whole.program.home(self.procedure.unit, *id).0 == object;
        let id = match self.clause(base) {
            Some(Private::Variable(id)) => id,
            _ => self.site.declared.iter().copied().find(is_it)?,
        };
        let has_pointers = accesses.iter().any(|access| access.class == Class::Pointer)
            || !pointers.load(&Targets::object(object), None).is_empty();
        let bytes = self.unit()[id].bytes.filter(|bytes| (1..=MOST_BYTES).contains(bytes))?;
        (!has_pointers && !pointers.is_captured(object)).then_some((id, object, bytes))
    }
}
