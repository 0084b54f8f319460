//! The sections in which iterations may meet.
//!
//! Writes form *groups*, one for each pointer or table of pointers. An access is tested against each group that the
//! points-to analysis does not keep it from, and is left out if there is none.

use super::nodes::Node;
use super::steps::{Leaf, Pace, Turn};
use super::{Section, Tables};
use crate::colours;
use crate::shape::{Shape, loops_of};
use analyse::{Access, Atom, AtomId, Cause, Context, LoopId, Obstacle, Poly, Residence, Targets, Trace, Uses};
use ir::{Class, Expr, Op};
use std::collections::{BTreeMap, BTreeSet};

/// The bits of `stayput_section::meets`.
const MOST_GROUPS: usize = 64;
/// Sections that are no further apart than this many bytes become one.
const WIDEST_GAP: i64 = 64;
/// Stands for the address of a variable that nothing else reaches.
const LONE_ADDRESS: i64 = 1 << 52;

/// A first pointer, and the levels of pointers after it.
type Family = (AtomId, usize);

struct Group<'g> {
    family: Family,
    writes: Vec<&'g Access>,
    targets: Vec<Targets>,
    is_scratch: bool,
    /// Its writes are put off, so nothing else may touch what they do.
    is_deferred: bool,
    is_start: bool,
    /// Given when some other pointer may reach it, or it is shared.
    number: Option<usize>,
}

/// What accesses must have in common to become one section.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Kind {
    /// The loops that are taken pass by pass.
    each: BTreeMap<LoopId, Pace>,
    path: Vec<Turn>,
    pub base: AtomId,
    symbolic: [Poly; 2],
    pub is_write: bool,
    is_stable: bool,
    meets: BTreeSet<usize>,
}

/// For each kind, the constant parts of its accesses' first bytes and ends.
#[derive(Default)]
pub(super) struct Kinds(BTreeMap<Kind, Vec<(i64, i64)>>);

impl Kinds {
    /// With so many bytes more on either side.
    pub fn add(&mut self, kind: Kind, access: &Access, margin: i64) {
        let (first, bytes) = (access.offset.constant().saturating_sub(margin), access.bytes.constant());
        self.0.entry(kind).or_default().push((first, first.saturating_add(bytes).saturating_add(2 * margin)));
    }
}

impl<'t> Tables<'t> {
    pub(super) fn is_start(&self, base: AtomId) -> bool {
        self.trace.atoms.is_invariant(&base.into()) && self.trace.targets(base).is_start()
    }

    fn groups(&self) -> Vec<Group<'t>> {
        let mut all = BTreeMap::<Family, Group>::new();
        let (mut bases, mut seen) = (BTreeSet::new(), BTreeSet::new());
        for write in self.trace.accesses.iter().filter(|access| {
            access.is_write
                && seen.insert((access.base, &access.offset, &access.bytes, access.class, access.aliases_all))
        }) {
            let (family, is_scratch) = (self.trace.family(write), !self.sharing.shared.contains(&write.base));
            let (writes, targets, is_start) = (Vec::new(), Vec::new(), self.is_start(write.base));
            let is_deferred = self.sharing.deferral.holds(write);
            let is_scratch = is_scratch && !is_deferred;
            let new = Group { family, writes, targets, is_scratch, is_deferred, is_start, number: None };
            let group = all.entry(family).or_insert(new);
            group.writes.push(write);
            group.targets.extend(bases.insert(write.base).then(|| self.trace.targets(write.base)));
        }
        all.into_values().collect()
    }

    /// Whether `access`, which goes through another pointer, may touch what a group writes.
    fn may_reach(&self, access: &Access, group: &Group) -> bool {
        let is_number = |class| matches!(class, Class::Real | Class::Complex);
        let differs = |write: &&Access| {
            let has_other_class = is_number(write.class) != is_number(access.class)
                || (write.class == Class::Pointer) != (access.class == Class::Pointer);
            has_other_class && !write.aliases_all && !access.aliases_all
        };
        let is_disjoint = || {
            group.family.1 == 1
                && (self.is_local_beside_parameter(access.base, group.family.0)
                    || self.is_local_beside_parameter(group.family.0, access.base))
        };
        // Only where no address or no end can be had, since punning between files works in practice.
        let is_by_type = || {
            group.writes.iter().all(differs)
                && !(self.can_place(access) && group.writes.iter().all(|access| self.can_place(access)))
        };
        let targets = self.trace.targets(access.base);
        group.targets.iter().any(|known| self.candidate.whole.pointers.may_alias(known, &targets))
            && !is_disjoint()
            && !is_by_type()
    }

    fn can_place(&self, access: &Access) -> bool {
        self.trace.atoms.is_invariant(&access.base.into())
            && self.nodes.can_reach_all(&access.base.into())
            && self.trace.is_bounded(&access.offset, false)
    }

    /// A caller cannot have passed the address of a variable that did not exist yet.
    fn is_local_beside_parameter(&self, local: AtomId, pointer: AtomId) -> bool {
        let (candidate, program) = (self.candidate, self.candidate.whole.program);
        let is_local = candidate.object(local).is_some_and(|object| program[object].residence == Residence::Automatic);
        let Atom::Load { address, .. } = &self.trace.atoms[pointer] else { return false };
        let Some(holder) = address.as_atom().and_then(|atom| candidate.object(atom)).filter(|_| is_local) else {
            return false;
        };
        let is_holder =
            |expr: &Expr| matches!(expr, Expr::Address(id) if program.home(candidate.procedure.unit, *id).0 == holder);
        let procedure = program.procedure(candidate.procedure);
        procedure.parameters.iter().any(|place| is_holder(&place.address))
            && Uses::of(&procedure.body, &is_holder) == Uses::default()
    }

    /// The loads that addresses and conditions of the trace rest on.
    fn relied_on(&self) -> BTreeSet<AtomId> {
        let contexts =
            self.trace.accesses.iter().flat_map(|access| access.path.iter()).chain(
                self.trace.exclusions.iter().chain(self.trace.nests.iter().flat_map(|nest| &nest.exits)).flatten(),
            );
        let conditions = BTreeSet::from_iter(
            contexts.filter_map(|context| if let Context::If(condition, _) = context { Some(condition) } else { None }),
        );
        let bases = Vec::from_iter(self.trace.accesses.iter().map(|access| Poly::from(access.base)));
        let addresses = self.trace.accesses.iter().flat_map(|access| [&access.offset, &access.bytes]).chain(&bases);
        let bounds = self.trace.nests.iter().flat_map(|nest| nest.bounds.iter().flatten());
        let growths = self.trace.inductions.iter().map(|induction| &induction.growth);
        self.trace.needs(addresses.chain(bounds).chain(conditions).chain(growths))
    }

    /// The loops that must be taken pass by pass for the loads in an access to be at one address.
    pub(super) fn loops_to_spell_out(&self, access: &Access, needs_offset: bool) -> BTreeMap<LoopId, Pace> {
        let atoms = &self.trace.atoms;
        let parts = [Poly::from(access.base), if needs_offset { &access.offset + &access.bytes } else { 0.into() }];
        let is_opaque = |atom: &AtomId| match &atoms[*atom] {
            Atom::Load { address, .. } => !atoms.is_unknown(address),
            Atom::Binary(..) if self.is_coloured && colours::is_parity(self.trace, *atom) => false,
            Atom::Binary(Op::Remainder | Op::Xor | Op::Or, ..) => {
                access.is_write && self.trace.is_tied(&(*atom).into(), Trace::ROOT)
            }
            _ => false,
        };
        let opaque = Vec::from_iter(self.trace.needs(&parts).into_iter().filter(is_opaque).map(Poly::from));
        let needed = self.trace.needs(&opaque).into_iter().flat_map(|atom| atoms.loops(atom));
        let needed =
            BTreeSet::from_iter(needed.copied().filter(|id| loops_of(&access.path).any(|around| around == *id)));
        let is_dense = |id: &LoopId| {
            let mut varying = opaque.iter().filter(|part| atoms.varies_with(part, *id)).filter_map(Poly::as_atom);
            varying.all(|atom| atoms.loops(atom).last() == Some(id) && self.trace.dense_stride(atom).is_some())
        };
        // The rows of a sparse matrix follow each other, so one scan serves a whole chunk.
        let is_one_scan = !access.is_write && needed.iter().all(is_dense);
        let can_scan = |id: LoopId| is_one_scan || (needed.last() == Some(&id) && is_dense(&id));
        let paces = needed.iter().map(|id| (*id, if can_scan(*id) { Pace::EachIfFine } else { Pace::Each }));
        // A range forgets that a block's length depends on its start.
        let counters = || {
            access.offset.atoms().filter_map(|atom| if let Atom::Counter(id) = atoms[atom] { Some(id) } else { None })
        };
        let bounds = || counters().flat_map(|id| self.trace.nests[id.0].bounds.iter().flatten());
        let is_start = |id: &LoopId| {
            !self.shared_loops().contains(id)
                && bounds().any(|bound| atoms.varies_with(bound, *id) && !atoms.is_unknown(bound))
        };
        let coloured = colours::loops_of_colour(self.trace, access).into_iter().filter(|_| self.is_coloured);
        counters().filter(is_start).chain(coloured).map(|id| (id, Pace::EachIfFine)).chain(paces).collect()
    }

    /// None if it meets no group.
    fn kind_of(
        &self,
        access: &Access,
        groups: &[Group],
        relied_on: &BTreeSet<AtomId>,
        others: &BTreeSet<usize>,
    ) -> Result<Option<Kind>, Obstacle> {
        let family = self.trace.family(access);
        // Rows may overlap in any way, so offsets only tell fields apart from a pointer that does not change.
        let is_other_field =
            |group: &Group| family.1 == 1 && group.writes.iter().all(|write| self.trace.never_meet(write, access));
        let number =
            groups.iter().position(|group| group.family == family && (access.is_write || !is_other_field(group)));
        let meets = BTreeSet::from_iter(others.iter().copied().chain(number));
        if meets.is_empty() {
            return Ok(None);
        }
        let needs_ends = number.is_some() || !self.is_start(access.base) || others.iter().any(|k| !groups[*k].is_start);
        let needs_offset = number.is_some() || (needs_ends && !self.trace.is_bounded(&access.offset, false));
        let is_known = |poly: &Poly| self.trace.is_bounded(poly, true) && self.nodes.can_reach_all(poly);
        let is_whole_object = self
            .candidate
            .object(access.base)
            .is_some_and(|object| self.candidate.whole.program[object].bytes.is_some());
        let has_base =
            is_known(&access.base.into()) || (others.is_empty() && self.candidate.object(access.base).is_some());
        if !has_base || (needs_ends && !(is_known(&access.offset) || (is_whole_object && number.is_none()))) {
            let written = &groups[*meets.first().expect("it is not empty")].writes[0].name;
            let why = match number {
                Some(_) => format!("which elements of `{}` it uses depends on data", access.name),
                None => format!("`{}` may point into `{written}`, and no test on entry can tell", access.name),
            };
            return Err(Obstacle::at(why, access.place).of(Cause::Subscripts));
        }
        let each = self.loops_to_spell_out(access, needs_offset && !(is_whole_object && number.is_none()));
        Ok(Some(Kind { is_stable: self.is_stable(access, relied_on), ..self.kind(access, each, meets) }))
    }

    /// Whether not even its own iteration may write what it reads.
    fn is_stable(&self, access: &Access, relied_on: &BTreeSet<AtomId>) -> bool {
        self.candidate.clause(access.base).is_some_and(|private| self.sharing.read_only.contains(&private))
            || self.sharing.deferral.is_in_order(access)
            || access.value.is_some_and(|atom| relied_on.contains(&atom))
    }

    /// Whether it needs a test even if all passes run in order.
    fn matters_in_order(&self, group: &Group, relied_on: &BTreeSet<AtomId>) -> bool {
        let is_copied = |access: &Access| self.sharing.scratch.iter().any(|scratch| scratch.base == access.base);
        let mut watched = self.trace.accesses.iter().filter(|own| is_copied(own) || self.is_stable(own, relied_on));
        group.is_scratch || watched.any(|own| self.trace.family(own) == group.family || self.may_reach(own, group))
    }

    /// For a deferred write, which has a section only to keep the `rivals` of its group away.
    fn kind_of_update(
        &self,
        access: &Access,
        rivals: &BTreeSet<bool>,
        meets: BTreeSet<usize>,
    ) -> Result<Kind, Obstacle> {
        let needs_ends = !self.is_start(access.base) || rivals.contains(&false);
        let is_known = |poly: &Poly| self.trace.is_bounded(poly, true) && self.nodes.can_reach_all(poly);
        let is_whole_object = self
            .candidate
            .object(access.base)
            .is_some_and(|object| self.candidate.whole.program[object].bytes.is_some());
        let has_base = is_known(self.trace.rows.get(&access.base).unwrap_or(&access.base.into()));
        if !has_base || (needs_ends && !is_whole_object && !is_known(&access.offset)) {
            let why = format!("no test on entry can tell that it only adds to the elements of `{}`", access.name);
            return Err(Obstacle::at(why, access.place).of(Cause::Subscripts));
        }
        let each = self.loops_to_spell_out(access, needs_ends && !is_whole_object);
        Ok(Kind { is_stable: true, ..self.kind(access, each, meets) })
    }

    pub(super) fn kind(&self, access: &Access, each: BTreeMap<LoopId, Pace>, meets: BTreeSet<usize>) -> Kind {
        let spell_out = |turn| {
            let Turn::Loop(id, pace) = turn else { return turn };
            Turn::Loop(id, each.get(&id).copied().unwrap_or(pace))
        };
        let path = self.simplified(self.within(&access.path)).into_iter().map(spell_out).collect();
        let (symbolic, is_write) = ([access.offset.symbolic(), access.bytes.symbolic()], access.is_write);
        Kind { each, path, base: access.base, symbolic, is_write, is_stable: false, meets }
    }

    /// The bytes by which a section moves with each shared counter, if nothing else about it depends on them.
    /// With colours, the rest may repeat every two passes.
    pub(super) fn moves(&mut self, kind: &Kind) -> Option<[Node; 2]> {
        let (trace, shared) = (self.trace, self.shared_loops());
        let counters = Vec::from_iter(shared.iter().filter_map(|id| trace.nests[id.0].counter));
        let strides =
            [0, 1].map(|k| counters.get(k).map_or(0.into(), |counter| kind.symbolic[0].coefficient(*counter)));
        let (rest, base) = (kind.symbolic[0].keeping(|atom| !counters.contains(&atom)), kind.base.into());
        let around = kind.path.iter().flat_map(|turn| match turn {
            Turn::If(condition, _) => vec![condition],
            Turn::Loop(id, _) => trace.nests[id.0].bounds.iter().flatten().collect(),
            Turn::Maybe => Vec::new(),
        });
        let repeats = |atom| self.is_coloured && colours::is_parity(trace, atom);
        let needs = trace.needs_up_to([&rest, &base, &kind.symbolic[1]].into_iter().chain(around), &repeats);
        let leaves_early = kind.each.keys().any(|id| !trace.nests[id.0].exits.is_empty());
        let is_uniform = !counters.iter().any(|counter| needs.contains(counter)) && !leaves_early;
        (is_uniform && strides.iter().all(|stride| trace.atoms.is_invariant(stride)))
            .then(|| strides.map(|stride| self.nodes.poly(&stride)))
    }

    /// Gives, for each scratch array that another pointer may reach, the section that keeps them apart.
    pub(super) fn add_dependences(&mut self) -> Result<BTreeMap<AtomId, usize>, Obstacle> {
        let (mut groups, relied_on) = (self.groups(), self.relied_on());
        groups.retain(|group| !self.sharing.migrates || self.matters_in_order(group, &relied_on));
        let mut kinds = Kinds::default();
        let mut reached = BTreeMap::new();
        let mut guards = BTreeMap::<AtomId, BTreeSet<usize>>::new();
        // For each group: whether each access that may reach it goes through the start of an object.
        let (mut rivals, mut updates) = (BTreeMap::<usize, BTreeSet<bool>>::new(), Vec::new());
        for access in self
            .trace
            .accesses
            .iter()
            .filter(|access| !access.is_summary && (access.is_write || !access.path.is_empty()))
        {
            let key = (access.base, access.class, access.aliases_all, self.can_place(access));
            let others: &BTreeSet<usize> = reached.entry(key).or_insert_with(|| {
                let family = self.trace.family(access);
                (0..groups.len())
                    .filter(|k| groups[*k].family != family && self.may_reach(access, &groups[*k]))
                    .collect()
            });
            let deferral = &self.sharing.deferral;
            if deferral.holds(access) {
                // Entries of the log keep their order among themselves. Any other write is held against this one.
                let has_terms = |k: &usize| groups[*k].is_deferred && !deferral.is_logged(access);
                let (meets, number) = (
                    others.iter().copied().filter(has_terms),
                    groups.iter().position(|group| group.family == self.trace.family(access)),
                );
                for k in meets.clone() {
                    rivals.entry(k).or_default().insert(self.is_start(access.base));
                }
                updates.extend(
                    number.filter(|_| access.is_write).map(|number| (access, number, BTreeSet::from_iter(meets))),
                );
                continue;
            }
            others.iter().for_each(|k| _ = rivals.entry(*k).or_default().insert(self.is_start(access.base)));
            if self.sharing.scratch.iter().any(|scratch| scratch.base == access.base) {
                guards.entry(access.base).or_default().extend(others);
            } else if let Some(kind) = self.kind_of(access, &groups, &relied_on, others)? {
                kinds.add(kind, access, 0);
            }
        }
        for (access, number, meets) in
            updates.into_iter().filter(|(_, number, meets)| rivals.contains_key(number) || !meets.is_empty())
        {
            let kind = self.kind_of_update(access, rivals.get(&number).unwrap_or(&BTreeSet::new()), meets)?;
            kinds.add(kind, access, 0);
        }
        let tested =
            BTreeSet::from_iter(kinds.0.keys().flat_map(|kind| &kind.meets).chain(guards.values().flatten()).copied());
        if tested.len() > MOST_GROUPS {
            return Err(Obstacle::new("it writes too many arrays that may overlap"));
        }
        tested.iter().enumerate().for_each(|(number, k)| groups[*k].number = Some(number));
        let crossed = |k: usize| {
            kinds.0.keys().any(|kind| kind.meets.contains(&k) && kind.base != groups[k].family.0)
                || guards.values().any(|guarded| guarded.contains(&k))
        };
        let is_lone = |kind: &Kind| kind.meets.iter().all(|k| groups[*k].family.0 == kind.base && !crossed(*k));
        let lone = BTreeSet::from_iter(
            groups
                .iter()
                .filter(|group| !group.is_deferred)
                .map(|group| group.family.0)
                .filter(|base| kinds.0.keys().filter(|kind| kind.base == *base).all(is_lone)),
        );
        let bits = |meets: &BTreeSet<usize>| {
            meets.iter().filter_map(|k| groups[*k].number).fold(0, |bits, number| bits | 1 << number)
        };
        self.add_trees(&kinds, |tables, kind| {
            let group = groups
                .iter()
                .find(|group| group.writes.iter().any(|write| write.base == kind.base))
                .and_then(|group| group.number);
            let base = match tables.candidate.object(kind.base) {
                Some(_)
                    if lone.contains(&kind.base)
                        && !(tables.is_checked && tables.nodes.can_reach_all(&kind.base.into())) =>
                {
                    tables.nodes.constant(LONE_ADDRESS)
                }
                _ if let Some(address) = tables.trace.rows.get(&kind.base) => tables.nodes.row(address),
                _ => tables.nodes.atom(kind.base),
            };
            Section {
                base,
                // Without a number, nothing is held against its group.
                is_write: kind.is_write && group.is_some(),
                is_stable: kind.is_stable,
                is_start: tables.is_start(kind.base),
                group: group.unwrap_or(0),
                moves: tables.moves(kind),
                meets: bits(&kind.meets),
                ..Section::default()
            }
        });
        let mut numbers = BTreeMap::new();
        for (base, meets) in guards {
            let group =
                groups.iter().find(|group| group.family.0 == base && group.is_scratch).and_then(|group| group.number);
            if group.is_some() || !meets.is_empty() {
                let (is_write, is_start) = (group.is_some(), self.is_start(base));
                self.sections.push(Section {
                    is_write,
                    is_start,
                    group: group.unwrap_or(0),
                    meets: bits(&meets),
                    ..Section::default()
                });
                numbers.insert(base, self.sections.len() - 1);
            }
        }
        Ok(numbers)
    }

    /// Adds the sections of `kinds`, with a tree for those that take the same loops pass by pass. `common` gives all of a
    /// section but its offset, its length and its terms.
    pub(super) fn add_trees(&mut self, kinds: &Kinds, common: impl Fn(&mut Self, &Kind) -> Section) {
        let mut trees = BTreeMap::<_, Vec<_>>::new();
        for (kind, spans) in &kinds.0 {
            let common = common(self, kind);
            let gap = if common.is_write { 0 } else { WIDEST_GAP };
            for (first, end) in merged(spans.clone(), if kind.symbolic[1] == 0.into() { gap } else { i64::MIN }) {
                let varies = |atom| self.trace.atoms.loops(atom).iter().any(|id| !kind.each.contains_key(id));
                let (offset, bytes) = (kind.symbolic[0].plus(first), kind.symbolic[1].plus(end - first));
                let is_known = !self.trace.atoms.is_unknown(&offset);
                let (offset, choices) = if is_known { self.nodes.take_choices(&offset) } else { (offset, Vec::new()) };
                let Section { offset, bytes, mut terms, .. } = self.section(kind.base, &offset, &bytes, &varies);
                terms.extend(choices);
                self.sections.push(Section { offset, bytes, terms, ..common.clone() });
                trees.entry(&kind.each).or_default().push((kind.path.clone(), Leaf::Section(self.sections.len() - 1)));
            }
        }
        for (each, leaves) in trees {
            let around = each.get(&Trace::ROOT).copied().unwrap_or_default();
            self.trees.push(self.steps.add(&mut self.nodes, &leaves, around));
        }
    }

    /// The offset, the length and the terms of a section. What `varies` becomes a term, with the rest as its stride.
    pub(super) fn section(
        &mut self,
        base: AtomId,
        offset: &Poly,
        bytes: &Poly,
        varies: &dyn Fn(AtomId) -> bool,
    ) -> Section {
        let length = self.candidate.object(base).and_then(|object| self.candidate.whole.program[object].bytes);
        let size = self.nodes.poly(bytes);
        if let Some(length) =
            length.filter(|_| self.trace.atoms.is_unknown(offset) && !self.trace.is_bounded(offset, true))
        {
            let anywhere = self.nodes.poly(offset);
            let offset = self.nodes.within(anywhere, 0, length as i64 - bytes.as_constant().unwrap_or(1));
            return Section { offset, bytes: size, ..Section::default() };
        }
        let mut strides = BTreeMap::<Vec<AtomId>, Vec<_>>::new();
        for (factors, coefficient) in offset.terms() {
            let (varying, fixed) = factors.iter().partition(|atom| varies(**atom));
            strides.entry(varying).or_default().push((fixed, coefficient));
        }
        let fixed = Poly::from_iter(strides.remove(&Vec::new()).unwrap_or_default()).plus(offset.constant());
        let term = |(varying, stride)| {
            [Poly::from_iter(stride), Poly::from_iter([(varying, 1)])].map(|part| self.nodes.poly(&part))
        };
        let terms = strides.into_iter().map(term).collect();
        Section { offset: self.nodes.poly(&fixed), bytes: size, terms, ..Section::default() }
    }
}

/// Joins the spans that are no more than `gap` apart.
pub(super) fn merged(mut spans: Vec<(i64, i64)>, gap: i64) -> Vec<(i64, i64)> {
    spans.sort_unstable();
    spans.dedup();
    spans.dedup_by(|next, last| {
        let joins = next.0.saturating_sub(last.1) <= gap;
        last.1 = if joins { last.1.max(next.1) } else { last.1 };
        joins
    });
    spans
}
