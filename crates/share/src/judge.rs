//! Sorts what one loop writes into shared arrays, scratch and reductions, or says why it stays sequential.

use crate::candidate::{Candidate, depends_on_data};
use crate::colours;
use crate::deferral::Deferral;
use crate::distance::{Distance, distance};
use crate::scratch::{Copy, Scratch};
use crate::shape::Shape;
use crate::wavefront::Strips;
use analyse::{Access, Atom, AtomId, Cause, Context, LoopId, Obstacle, Targets, Trace};
use ir::{Class, Op, Private};
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// If each iteration prints, it must do this many times as much before that as after it.
const WORK_BEFORE_OUTPUT: f64 = 20.0;

/// How a loop is expected to be shared.
#[derive(Clone, Debug, Default)]
pub struct Sharing {
    pub wavefront: bool,
    /// No dependence is expected to cross the inner loop of that, so threads need not wait for each other.
    pub has_free_strips: bool,
    /// It goes through a table of blocks, which may be few, and each has loops of its own to share.
    pub has_blocks: bool,
    /// The bases that iterations write different parts of.
    pub shared: BTreeSet<AtomId>,
    pub scratch: Vec<Scratch>,
    pub read_only: Vec<Private>,
    pub deferral: Deferral,
    /// If all this is said of one stage alone: the stages, and where those in order stand.
    pub split: Option<ir::Split>,
    pub in_order: Vec<ir::Position>,
    /// The most that its team notes in a cycle.
    pub noted_bytes: f64,
    /// It is not shared after all: ranks run its passes in turn.
    pub migrates: bool,
}

/// Whether each iteration is known to write the same elements before it reads any.
fn is_filled(accesses: &[&Access]) -> bool {
    accesses.iter().any(|access| access.is_summary)
        && accesses.iter().all(|access| access.is_write || access.is_covered)
}

impl Candidate<'_> {
    /// There is at least one obstacle.
    pub fn judge(&self) -> Result<Sharing, Vec<Obstacle>> {
        if !self.has_fixed_bounds(Trace::ROOT) {
            return Err(vec![
                Obstacle::new("its number of iterations is not known when it begins").of(Cause::Uncounted),
            ]);
        }
        if self.site.is_search {
            return Err(vec![Obstacle::new("it ends at the first element that it finds").of(Cause::Uncounted)]);
        }
        let mut obstacles =
            Vec::from_iter([self.judge_rare_paths(), self.judge_exponents()].into_iter().filter_map(Result::err));
        let (all, mut sharing) = (self.by_base(), Sharing::default());
        // The bases whose iterations depend on each other.
        let mut carried = Vec::new();
        for (&base, accesses) in &all {
            let is_thread_private = self.object(base).is_some_and(|object| self.whole.is_thread_private(object));
            let mut writes = accesses.iter().filter(|access| access.is_write && !access.is_summary).peekable();
            if writes.peek().is_none() && !is_thread_private {
                sharing.read_only.extend(self.read_only(base, accesses));
            } else if is_thread_private || !writes.all(|write| self.moves(write)) {
                match self.privatise(base, accesses) {
                    Ok(scratch) if !matches!(self.trace.atoms[base], Atom::Unknown { .. }) => {
                        sharing.scratch.push(scratch)
                    }
                    Ok(_) => carried.push((base, Obstacle::new("it writes through a pointer that cannot be followed"))),
                    Err(obstacle) => carried.push((base, obstacle)),
                }
            } else if let Err(obstacle) =
                self.judge_shared(base, Trace::ROOT, &mut |distance| distance == Distance::None)
            {
                match self.privatise(base, accesses) {
                    Ok(scratch) if !scratch.is_live || is_filled(accesses) => sharing.scratch.push(scratch),
                    _ => {
                        carried.push((base, obstacle));
                        sharing.shared.insert(base);
                    }
                }
            } else {
                sharing.shared.insert(base);
            }
        }
        let is_shared = |(base, _): &(AtomId, Obstacle)| sharing.shared.contains(base);
        let may_lean = !carried.is_empty() && carried.iter().all(is_shared);
        let wavefront = may_lean.then(|| self.wavefront(&sharing.shared, &sharing.scratch)).flatten();
        (sharing.wavefront, sharing.has_free_strips) = (wavefront.is_some(), wavefront == Some(Strips::Free));
        if !sharing.wavefront {
            obstacles.extend(self.put_off(carried, &all, &mut sharing).err().unwrap_or_default());
        }
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        let is_reduced = !sharing.deferral.lanes.is_empty() || sharing.scratch.iter().any(Scratch::is_reduced);
        if sharing.shared.is_empty() && !is_reduced && self.trace.parts.is_empty() {
            return Err(vec![Obstacle::new("all its iterations write the same elements")]);
        }
        let is_block = |base: &AtomId| !self.trace.atoms.is_invariant(&(*base).into()) && !self.is_row(all[base][0]);
        sharing.has_blocks = sharing.shared.iter().any(is_block) && self.trace.depth() > 2;
        self.judge_addresses(&mut sharing).map_err(|obstacle| vec![obstacle])?;
        Ok(sharing)
    }

    /// Whether an access is to a row of a nest of three loops, as `u[k][j][i]` is, and the loop also reads other planes than
    /// it writes. Its counter then runs along an axis of a grid, and not over a few fields.
    fn is_row(&self, access: &Access) -> bool {
        let plane = |access: &Access| match &self.trace.levels(access).1[..] {
            [plane, _, _] => Some(self.trace.plain(plane)),
            _ => None,
        };
        let Some(own) = plane(access).filter(|_| self.trace.depth() == 3) else { return false };
        let mut others = self.trace.accesses.iter().filter_map(plane);
        others.any(|other| other != own && self.trace.is_tied(&other, Trace::ROOT))
    }

    /// Defers the updates through the bases that `carried` lists, or gives the obstacles that are left.
    fn put_off(
        &self,
        mut carried: Vec<(AtomId, Obstacle)>,
        all: &BTreeMap<AtomId, Vec<&Access>>,
        sharing: &mut Sharing,
    ) -> Result<(), Vec<Obstacle>> {
        let is_selection =
            |scratch: &Scratch| scratch.reduction.is_some_and(|reduction| reduction.class == Class::Real);
        for scratch in sharing
            .scratch
            .iter_mut()
            .filter(|scratch| is_selection(scratch) && self.runs_in_vectors(&all[&scratch.base]))
        {
            *scratch = self.deferred_scalar(scratch.base, &all[&scratch.base]).unwrap_or(scratch.clone());
        }
        carried.sort_by_key(|(base, _)| sharing.shared.contains(base));
        let (mut bases, mut obstacles) = (BTreeSet::new(), Vec::new());
        for (base, obstacle) in carried {
            if let Some(scalar) = self.deferred_scalar(base, &all[&base]) {
                sharing.scratch.push(scalar);
                continue;
            }
            let kin =
                all.iter().filter(|(_, accesses)| self.trace.family(accesses[0]) == self.trace.family(all[&base][0]));
            let is_thread_private = self.object(base).is_some_and(|object| self.whole.is_thread_private(object));
            if is_thread_private
                || self.the_loop.is_implied
                || !self.can_defer(&Vec::from_iter(kin.clone().flat_map(|(_, accesses)| accesses).copied()))
            {
                obstacles.push(obstacle);
            }
            bases.extend(kin.map(|(base, _)| *base));
        }
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        sharing.shared.retain(|base| !bases.contains(base));
        sharing.scratch.retain(|scratch| !bases.contains(&scratch.base));
        // What follows a selection may look like scratch that nothing reads, or like a flag.
        let sites = |scratch: &Scratch| {
            Vec::from_iter(all[&scratch.base].iter().filter_map(|access| Some(access.update.as_ref()?.key())))
        };
        let taken = BTreeSet::from_iter(sharing.scratch.iter().filter(|scratch| scratch.is_deferred).flat_map(sites));
        for scratch in
            sharing.scratch.iter_mut().filter(|scratch| sites(scratch).iter().any(|site| taken.contains(site)))
        {
            *scratch = self.deferred_scalar(scratch.base, &all[&scratch.base]).unwrap_or(scratch.clone());
        }
        let scalars = Vec::from_iter(sharing.scratch.iter().filter(|scratch| scratch.is_deferred));
        sharing.deferral = self.defer(&scalars, bases).map_err(|obstacle| vec![obstacle])?;
        Ok(())
    }

    pub(crate) fn has_fixed_bounds(&self, id: LoopId) -> bool {
        let (atoms, nest) = (&self.trace.atoms, &self.trace.nests[id.0]);
        // A step of C's is a choice of itself, if it has the right sign, and of something unknown.
        let step = |step: &analyse::Poly| match step.as_atom().map(|atom| &atoms[atom]) {
            Some(Atom::Select(_, chosen, _)) => atoms.is_invariant(chosen),
            _ => atoms.is_invariant(step),
        };
        nest.exits.is_empty()
            && nest
                .bounds
                .iter()
                .any(|bounds| atoms.is_invariant(&bounds[0]) && atoms.is_invariant(&bounds[1]) && step(&bounds[2]))
    }

    /// A thread's code is a procedure of its own, in which the compiler cannot find what was set before the loop. That
    /// also holds for the callees that it may inline.
    pub(crate) fn judge_exponents(&self) -> Result<(), Obstacle> {
        let atoms = &self.trace.atoms;
        let may_be_found = |value| atoms.is_unknown(value) || !atoms.varies_with(value, Trace::ROOT);
        match self
            .trace
            .exponents
            .iter()
            .find(|(value, place)| place.unit == self.procedure.unit && may_be_found(value))
        {
            Some((_, place)) => Err(Obstacle::at("threads might multiply out a power in another order", *place)),
            None => Ok(()),
        }
    }

    fn judge_rare_paths(&self) -> Result<(), Obstacle> {
        if let Some(place) = self.trace.stop.filter(|_| self.whole.outlives_exit()) {
            return Err(Obstacle::at("it may stop the program, whose handlers could then see later iterations", place)
                .of(Cause::Stop));
        }
        if let Some((place, first_after)) = self.trace.output {
            let (before, after): (Vec<_>, _) = self.trace.live_loops().into_iter().partition(|id| id.0 < first_after);
            let cycles = |loops: Vec<LoopId>| loops.into_iter().map(|id| self.trace.cycles(id)).sum::<f64>();
            if cycles(before) < WORK_BEFORE_OUTPUT * (cycles(after) + self.trace.passes(Trace::ROOT)) {
                return Err(Obstacle::at("it prints", place).of(Cause::Output));
            }
        }
        // Each thread and rank has an `errno` of its own.
        if let Some((.., place)) = self.trace.rare_paths.first().filter(|_| self.whole.prints_errno()) {
            return Err(Obstacle::at("it may print or stop, and the program prints `errno` with `%m`", *place));
        }
        let holds_streams = self.whole.has_odd_streams();
        match self.trace.rare_paths.iter().find(|(unit, ..)| holds_streams || !self.whole.members[*unit].is_editable) {
            Some((.., place)) => {
                Err(Obstacle::at("it may print or stop, where it cannot be made to wait for its turn", *place))
            }
            None => Ok(()),
        }
    }

    /// Whether each iteration may be expected to write elsewhere, or only one to write at all.
    pub(crate) fn moves(&self, write: &Access) -> bool {
        self.is_tied(write, Trace::ROOT) || self.is_at_edge(write)
    }

    pub(crate) fn is_tied(&self, write: &Access, id: LoopId) -> bool {
        self.trace.is_tied(&write.offset, id) || self.trace.is_tied(&write.base.into(), id)
    }

    /// As under `if (j == 1)`. Integers are left out, since the trace follows those at fixed addresses.
    fn is_at_edge(&self, write: &Access) -> bool {
        let picks_one = |context: &Context| match context {
            Context::If(condition, holds) => match condition.as_atom().map(|atom| &self.trace.atoms[atom]) {
                Some(Atom::Binary(Op::Equal, a, b)) => *holds && self.is_counter_and_fixed(&(a - b)),
                _ => !holds && self.is_counter_and_fixed(condition),
            },
            Context::Loop(_) => false,
        };
        let is_scalar = self
            .object(write.base)
            .is_some_and(|object| self.whole.program[object].bytes.is_some_and(|bytes| bytes <= 16));
        matches!(write.class, Class::Real | Class::Complex) && !is_scalar && write.path.iter().any(picks_one)
    }

    fn is_counter_and_fixed(&self, value: &analyse::Poly) -> bool {
        let counter = self.trace.nests[0].counter;
        value.atoms().any(|atom| Some(atom) == counter)
            && self.trace.atoms.is_invariant(&value.keeping(|atom| Some(atom) != counter))
    }

    /// Gives `accepts` the distance in loop `id` between each write through `base` and each access that may meet it.
    pub(crate) fn judge_shared(
        &self,
        base: AtomId,
        id: LoopId,
        accepts: &mut dyn FnMut(Distance) -> bool,
    ) -> Result<(), Obstacle> {
        self.each_pair(base, id, &mut |write, other| {
            let found = distance(self.trace, write, other, id);
            let is_other_colour = matches!(found, Distance::Passes(1 | -1))
                && self.whole.is_for_ranks
                && colours::is_coloured(self.trace, write);
            if is_other_colour || accepts(found) {
                return Ok(());
            }
            let verb = if other.is_write { "write" } else { "use" };
            Err(Obstacle::at(
                format!("one iteration may {verb} an element of `{}` that another writes", other.name),
                other.place,
            )
            .of(Cause::Dependence))
        })
    }

    /// Of the pairs that loop `id` takes to different rows of a table, one stands for all with the same two rows.
    pub(crate) fn each_pair(
        &self,
        base: AtomId,
        id: LoopId,
        each: &mut dyn FnMut(&Access, &Access) -> Result<(), Obstacle>,
    ) -> Result<(), Obstacle> {
        let mut distinct = HashSet::new();
        let all = self.trace.accesses.iter().filter(|access| !access.is_summary && !access.path.is_empty());
        let family = |access: &Access| self.trace.family(access);
        let its_family =
            family(self.trace.accesses.iter().find(|access| access.base == base).expect("a base has an access"));
        let is_kin = |access: &&Access| access.base == base || (its_family.1 > 1 && family(access) == its_family);
        let kin = Vec::from_iter(
            all.filter(is_kin)
                .filter(|access| distinct.insert((access.base, access.is_write, &access.offset, &access.bytes))),
        );
        let mut kinds = BTreeMap::new();
        let kind_of = Vec::from_iter(kin.iter().map(|access| {
            let count = kinds.len();
            *kinds
                .entry((access.base, access.offset.symbolic(), access.bytes.clone(), access.is_write))
                .or_insert(count)
        }));
        let (mut seen, mut rows) = (HashSet::new(), HashSet::new());
        for (write, write_kind) in kin.iter().zip(&kind_of).filter(|(access, _)| access.is_write && access.base == base)
        {
            if !self.trace.is_bounded(&(&write.offset + &write.base.into()), true) {
                return Err(depends_on_data(write));
            }
            if !self.is_tied(write, Trace::ROOT) {
                continue;
            }
            let picks_row = self.trace.levels(write).1.iter().rev().skip(1).any(|level| self.trace.is_tied(level, id));
            for (other, other_kind) in kin.iter().zip(&kind_of) {
                if picks_row && rows.contains(&other.base) {
                    continue;
                }
                let is_new = seen.insert((
                    write_kind,
                    other_kind,
                    other.offset.constant().wrapping_sub(write.offset.constant()),
                ));
                if is_new && !self.trace.never_meet(write, other) {
                    each(write, other)?;
                    rows.extend(picks_row.then_some(other.base));
                }
            }
        }
        Ok(())
    }

    /// A small scalar that only the loop's own text names. The compiler keeps a copy in a register.
    pub(crate) fn read_only(&self, base: AtomId, accesses: &[&Access]) -> Option<Private> {
        let private = self.clause(base)?;
        let bytes = self.length(private).filter(|bytes| *bytes <= 16)?;
        let is_whole = |access: &&Access| access.offset == 0.into() && access.bytes.as_constant() == Some(bytes as i64);
        // OpenMP would also copy what an allocatable of Fortran's holds.
        let is_deep = self.unit().has_descriptors && accesses.iter().any(|access| access.class == Class::Pointer);
        (accesses.iter().all(is_whole) && !is_deep && !self.is_stored(base)).then_some(private)
    }

    /// See [`ir::SharedLoop::apart`].
    pub fn apart(&self, sharing: &Sharing) -> Vec<ir::VarId> {
        let (trace, all) = (self.trace, self.by_base());
        let is_written = |base: &AtomId| all[base].iter().any(|access| access.is_write);
        let meet = |a: &AtomId, b: &AtomId| {
            (is_written(a) || is_written(b)) && self.whole.pointers.may_alias(&trace.targets(*a), &trace.targets(*b))
        };
        let pointer = |base: &AtomId| match self.clause(*base)? {
            Private::Target(id) if sharing.read_only.contains(&Private::Variable(id)) => {
                (!self.is_stored(*base) && all.keys().all(|other| other == base || !meet(base, other))).then_some(id)
            }
            _ => None,
        };
        all.keys().filter(|_| !self.unit().has_descriptors).filter_map(pointer).collect()
    }

    fn is_stored(&self, base: AtomId) -> bool {
        self.trace.stored_addresses.iter().any(|(_, address)| *address == base)
    }

    /// The address of a thread's copy must not outlive the loop, nor be followed where it is not known to be one.
    pub(crate) fn judge_addresses(&self, sharing: &mut Sharing) -> Result<(), Obstacle> {
        let (trace, scratch) = (self.trace, |base: AtomId| sharing.scratch.iter().find(|scratch| scratch.base == base));
        let named = trace.named_here.keys().chain(&trace.named_by_callees);
        let thread_private =
            named.filter(|object| self.whole.is_thread_private(**object)).map(|object| Targets::object(*object));
        let copied =
            Vec::from_iter(sharing.scratch.iter().map(|scratch| trace.targets(scratch.base)).chain(thread_private));
        let is_private = |base: AtomId| match trace.atoms[base] {
            Atom::Address(object) if self.whole.is_thread_private(object) => true,
            Atom::Local(..) => true,
            Atom::Unknown { .. } => {
                copied.iter().any(|targets| self.whole.pointers.may_alias(targets, &trace.targets(base)))
            }
            _ => scratch(base).is_some(),
        };
        let is_lost = |base: &AtomId| matches!(trace.atoms[*base], Atom::Unknown { .. });
        let kept = trace
            .stored_addresses
            .iter()
            .filter(|(holder, _)| holder.and_then(scratch).is_none_or(|entry| entry.is_live));
        let mut bases =
            kept.clone().map(|(_, base)| *base).chain(trace.accesses.iter().map(|access| access.base).filter(is_lost));
        if bases.any(is_private) {
            return Err(Obstacle::new("it keeps the address of memory that each thread would have its own of"));
        }
        // A pointer whose target is copied is itself in a clause.
        let is_taken = |id| sharing.scratch.iter().any(|scratch| scratch.copy == Copy::Clause(Private::Target(id)));
        let may_keep_any = kept.clone().any(|(_, base)| is_lost(base));
        let read_only =
            sharing.read_only.iter().filter(|private| !matches!(private, Private::Variable(id) if is_taken(*id)));
        sharing.read_only = read_only.copied().filter(|_| !may_keep_any).collect();
        Ok(())
    }
}
