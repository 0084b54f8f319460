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

use crate::candidate::Candidate;
use crate::distance::Distance;
use crate::parts::{Jump, Parts, Tree, members, parts_where};
use crate::shape::Shape;
use analyse::{Access, Atom, AtomId, ObjectId, Part, Poly, Targets, Trace, each_expression, each_statement};
use ir::{Class, Expr, Kind, Private, VarId};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

/// Of a variable that is handed on.
const MOST_BYTES: u64 = 32 << 10;

pub struct Stages {
    pub before: Parts,
    pub shared: Parts,
    pub after: Parts,
}

impl Stages {
    pub fn is_shared(&self, part: usize) -> bool {
        self.shared >> part & 1 == 1
    }

    /// The outermost parts of each segment of the last stage.
    pub fn last_runs(&self, tree: &Tree) -> Vec<Vec<usize>> {
        let is_after = |k: usize| self.after >> k & 1 == 1;
        tree.runs(|k| is_after(k) && !tree.nodes[k].parent.is_some_and(is_after), |_, _| true)
    }
}

/// A base that the loop writes, and another that may reach the same bytes.
struct Alias {
    bases: [AtomId; 2],
    /// For each of them: the parts that touch it, if any writes it.
    changed: [Parts; 2],
    writers: Parts,
    /// The parts that touch the second.
    others: Parts,
    /// The second has integers or pointers, which would change behind the trace's back.
    misleads: bool,
    /// One is a variable that the loop declares, which no inspector sees.
    involves_own: bool,
}

impl Alias {
    fn matters(&self, stages: &Stages) -> bool {
        let is_within = |stage: Parts| (self.writers | self.others) & !stage == 0;
        !is_within(stages.shared) && (self.misleads || !(is_within(stages.before) || is_within(stages.after)))
    }

    /// The inspector can only keep whole bases apart.
    fn can_be_inspected(&self, stages: &Stages) -> bool {
        self.changed.iter().all(|parts| parts & stages.shared == 0 || parts & !stages.shared == 0)
    }
}

fn aliases(candidate: &Candidate, is_declared: impl Fn(ObjectId) -> bool) -> Vec<Alias> {
    let (all, mut found) = (candidate.by_base(), Vec::new());
    let targets = BTreeMap::from_iter(all.keys().map(|base| (*base, candidate.trace.targets(*base))));
    for (base, accesses) in all.iter().filter(|(_, accesses)| accesses.iter().any(|access| access.is_write)) {
        let may_alias = |other: &AtomId| candidate.whole.pointers.may_alias(&targets[base], &targets[other]);
        for (other, theirs) in all.iter().filter(|(other, _)| *other != base && may_alias(other)) {
            let changed = [accesses, theirs].map(|own| if writers_of(own) == 0 { 0 } else { parts_of(own) });
            let misleads = theirs.iter().any(|access| !matches!(access.class, Class::Real | Class::Complex));
            let (writers, others) = (writers_of(accesses), parts_of(theirs));
            let involves_own = [base, other].iter().any(|base| candidate.object(**base).is_some_and(&is_declared));
            found.push(Alias { bases: [*base, *other], changed, writers, others, misleads, involves_own });
        }
    }
    found
}

/// The bases that an inspector must find apart for these stages to hold, if it can.
pub fn doubted(candidate: &Candidate, stages: &Stages) -> Option<BTreeSet<AtomId>> {
    let all = Vec::from_iter(aliases(candidate, |_| false).into_iter().filter(|alias| alias.matters(stages)));
    all.iter().all(|alias| alias.can_be_inspected(stages)).then(|| all.iter().flat_map(|alias| alias.bases).collect())
}

/// A variable that the body declares.
#[derive(Clone, Copy, Default)]
struct Declared {
    part: usize,
    /// The parts that name it.
    mentions: Parts,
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
    holds_pointers: bool,
}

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

fn parts_of<'a>(accesses: impl IntoIterator<Item = &'a &'a Access>) -> Parts {
    accesses.into_iter().filter_map(|access| access.part).fold(0, |all, part| all | 1 << part)
}

fn writers_of(accesses: &[&Access]) -> Parts {
    parts_of(accesses.iter().filter(|access| access.is_write))
}

impl<'d> Dependences<'d> {
    /// The candidate's trace is in the parts of `tree`.
    pub fn new(candidate: &Candidate, tree: &'d Tree) -> Dependences<'d> {
        let (trace, all, count) = (candidate.trace, candidate.by_base(), tree.nodes.len());
        let (variables, temporaries, pinned) = Default::default();
        let (jumps, declared) = (tree.jumps(candidate.the_loop), candidate.declared(tree));
        let aliases = aliases(candidate, |object| declared.contains_key(&object));
        let (later, carried) = (Vec::from_iter((0..count).map(|k| tree.within(1 << k))), vec![0; count]);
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
        members(self.after(parts)).filter(|k| self.later[*k] & parts != 0).fold(0, |all, k| all | 1 << k)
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
        let segment = |run: &Vec<usize>| tree.within(run.iter().fold(0, |all, k| all | 1 << k));
        let segments = Vec::from_iter(stages.last_runs(tree).iter().map(segment));
        let cuts_segment = |parts: Parts| segments.iter().any(|segment| cuts(parts, *segment));
        // All from the first of some parts to the last, so that they come to lie in one segment.
        let span = |parts: Parts| {
            let [first, last] =
                [members(parts).next(), members(parts).next_back()].map(|k| tree.outermost(k.unwrap_or(0)));
            tree.within((first..=last).fold(0, |all, k| all | 1 << k))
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
    fn declared(&self, tree: &Tree) -> BTreeMap<ObjectId, Declared> {
        let (mut found, home) = (BTreeMap::new(), |id| self.whole.program.home(self.procedure.unit, id).0);
        each_statement(&self.the_loop.body, &mut |statement| {
            let Some(&part) = tree.owners.get(&std::ptr::from_ref(statement)) else { return };
            if let Kind::Declare(id, _) = statement.kind {
                found.insert(home(id), Declared { part, mentions: 0 });
            }
            each_expression(statement, &mut |expr| {
                if let Expr::Address(id) = expr {
                    found.entry(home(*id)).and_modify(|declared| declared.mentions |= 1 << part);
                }
            });
        });
        found
    }

    /// The writers and readers of the variables that the loop sets from nothing that varies, as its own stores show or else the whole parts do.
    fn foldable(&self, all: &BTreeMap<AtomId, Vec<&Access>>) -> Vec<[Parts; 2]> {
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
                value.walk(&mut |own| match own {
                    Expr::Load(place) => holds &= home(&place.address).is_some_and(is_known),
                    _ => holds &= *own != Expr::unknown(),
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
                let readers = |base: &AtomId| parts_of(all[base].iter().filter(|access| !access.is_write));
                let bases = written.iter().filter(|(object, _)| found.contains(*object)).map(|(_, base)| base);
                return bases.map(|base| [writers_of(&all[base]), readers(base)]).collect();
            }
            found = more;
        }
    }

    /// What `base` points at, if the loop's own text can copy it, and no pointer in it may lead to anything `private`.
    fn variable(&self, base: AtomId, accesses: &[&Access], private: &[Targets]) -> Option<Variable> {
        let (object, pointers) = (self.object(base)?, self.whole.pointers);
        let is_it = |id: &VarId| self.whole.program.home(self.procedure.unit, *id).0 == object;
        let id = match self.clause(base) {
            Some(Private::Variable(id)) => id,
            _ => self.site.declared.iter().copied().find(is_it)?,
        };
        let contents = pointers.load(&Targets::object(object), None);
        let holds_pointers = !contents.is_empty() || accesses.iter().any(|access| access.class == Class::Pointer);
        let is_local = self.trace.allocates
            || self.unit().has_descriptors
            || private.iter().any(|own| pointers.may_alias(own, &contents));
        let bytes = self.unit()[id].bytes.filter(|bytes| (1..=MOST_BYTES).contains(bytes))?;
        let variable = Variable { id, object, bytes, writers: 0, users: 0, is_transient: true, holds_pointers };
        (!(pointers.is_captured(object) || (holds_pointers && is_local))).then_some(variable)
    }
}
