//! Loops. One pass stands for all: each integer that a pass changes begins it as an atom of its own, unless it grows
//! by the same amount in each pass and so follows from the counter.

use super::defined::Section;
use super::state::{Contents, Spot, State};
use super::{Context, Induction, Jump, Nest, Outcome, Run, Trace};
use crate::program::each_statement;
use crate::{Atom, AtomId, LoopId, Poly};
use ir::{Class, Counted, Expr, Label, Loop, Statement};
use std::collections::BTreeMap;

/// How a cell that the loop changes begins a pass.
#[derive(Clone, PartialEq)]
enum Change {
    Carried,
    /// By this much for each step of one of the counter.
    Linear(Poly),
    Lost,
}

struct Head<'h> {
    counted: Option<&'h Counted>,
    /// For a loop that is made of jumps: where they go. Reaching the end of its body leaves it.
    label: Option<Label>,
    body: &'h [Statement],
    is_implied: bool,
    /// The counter's first value, and in Fortran its last value and its step.
    evaluated: Vec<Poly>,
    /// False if the body changes the counter.
    is_regular: bool,
}

impl Run<'_> {
    pub(super) fn run_loop(&mut self, the_loop: &Loop) -> Outcome {
        let counted = the_loop.counted.as_ref();
        let parts = counted.iter().flat_map(|counted| {
            [&counted.first, &counted.last, &counted.step].into_iter().take(if counted.direction.is_some() {
                1
            } else {
                3
            })
        });
        let evaluated: Vec<Poly> = parts.map(|part| self.evaluate(part)).collect::<Outcome<_>>()?;
        if let Some(counted) = counted {
            self.store(&counted.counter, Run::cell(&counted.counter, evaluated[0].clone()))?;
        }
        self.repeat(Head {
            counted,
            label: None,
            body: &the_loop.body,
            is_implied: the_loop.is_implied,
            evaluated,
            is_regular: true,
        })
    }

    pub(super) fn cycle(&mut self, label: Label, body: &[Statement]) -> Outcome {
        let evaluated = Vec::new();
        self.repeat(Head { counted: None, label: Some(label), body, is_implied: false, evaluated, is_regular: true })
    }

    /// Runs the body of the first frame's procedure as the one pass of a loop.
    pub(super) fn whole_body(&mut self, body: &[Statement]) -> Outcome {
        self.open(LoopId(0), None, false);
        self.list(body)?;
        self.land(None)
    }

    fn open(&mut self, id: LoopId, counter: Option<AtomId>, is_implied: bool) {
        let (path, is_in_kernel) = (self.state().path.clone(), self.kernels > 0);
        self.trace.nests.push(Nest { path, counter, is_in_kernel, is_implied, part: self.part, ..Nest::default() });
        self.open_loops.push(id);
        self.state().push(Context::Loop(id));
    }

    fn repeat(&mut self, mut head: Head) -> Outcome {
        let (entry, id) = (self.state().clone(), LoopId(self.trace.nests.len()));
        let mut changes = BTreeMap::new();
        each_statement(head.body, &mut |statement| {
            if let Some(Expr::Address(variable)) = statement.target().map(|place| &place.address) {
                let spot = self.address_of(*variable);
                changes.extend(entry.cells.contains_key(&spot).then_some((spot, Change::Carried)));
            }
        });
        let trace = &self.trace;
        let lengths =
            [trace.accesses.len(), trace.exclusions.len(), trace.rare_paths.len(), trace.stored_addresses.len()];
        let (waiting, output) = (std::mem::take(&mut self.jumps), self.trace.output);
        let end = loop {
            let (was_regular, before) = (head.is_regular, changes.clone());
            let end = self.pass(&mut head, id, &entry, &mut changes)?;
            if was_regular == head.is_regular && before == changes {
                break end;
            }
            self.trace.accesses.truncate(lengths[0]);
            self.trace.exclusions.truncate(lengths[1]);
            self.trace.rare_paths.truncate(lengths[2]);
            self.trace.stored_addresses.truncate(lengths[3]);
            self.trace.nests.truncate(id.0);
            self.trace.output = output;
            self.jumps.clear();
        };
        for (spot, change) in changes.iter().filter(|_| id == Trace::ROOT && head.is_regular) {
            if let (Change::Linear(growth), Contents { class, bytes, .. }) = (change, &entry.cells[spot]) {
                let induction = Induction { base: spot.0, class: *class, bytes: *bytes, growth: growth.clone() };
                self.trace.inductions.push(induction);
            }
        }
        let exits = std::mem::replace(&mut self.jumps, waiting);
        self.leave(&head, id, entry, end, &changes, exits)
    }

    /// Runs the body once, and notes in `changes` and `head` what it did not expect. Gives the state that begins the
    /// next pass, and leaves in `self.state` the one that falls out of a cycle of jumps.
    fn pass(
        &mut self,
        head: &mut Head,
        id: LoopId,
        entry: &State,
        changes: &mut BTreeMap<Spot, Change>,
    ) -> Outcome<Option<State>> {
        let counter = head.counted.filter(|_| head.is_regular).map(|_| self.trace.atoms.intern(Atom::Counter(id)));
        self.state = Some(entry.clone());
        self.open(id, counter, head.is_implied);
        let mut carried = Vec::new();
        for (spot, change) in changes.iter() {
            let contents = &entry.cells[spot];
            let value = match (change, counter) {
                (Change::Linear(growth), Some(counter)) => {
                    &contents.value + &(growth * &(&counter.into() - &head.evaluated[0]))
                }
                _ if *change == Change::Lost || contents.class == Class::Bytes => {
                    self.state().cells.remove(spot);
                    continue;
                }
                _ => {
                    let base = self.trace.atoms.split(&contents.value).map_or(0.into(), |(base, _)| Poly::from(base));
                    let atom = self.trace.atoms.poly(Atom::Carried(id, carried.len()));
                    carried.push((*spot, base.clone(), atom.clone()));
                    &base + &atom
                }
            };
            self.state().cells.insert(*spot, Contents { value, ..contents.clone() });
        }
        let counter_spot = self.begin_count(head, id)?;
        let start = self.state().cells.clone();
        self.list(head.body)?;
        let fallen = if head.label.is_some() { self.state.take() } else { None };
        head.label.into_iter().try_for_each(|label| self.land(Some(label)))?;
        let end = std::mem::replace(&mut self.state, fallen);
        let (expected, mut linear) = (changes.clone(), Vec::new());
        let next = |spot: &Spot| end.as_ref().map_or(start.get(spot), |end| end.cells.get(spot));
        for spot in start.keys().filter(|spot| next(spot) != start.get(*spot)) {
            if Some(*spot) == counter_spot {
                head.is_regular = false;
            } else {
                changes.entry(*spot).or_insert(Change::Carried);
            }
        }
        for (spot, base, atom) in carried {
            let contents = &entry.cells[&spot];
            let next = next(&spot).filter(|next| (next.class, next.bytes) == (contents.class, contents.bytes));
            let value = next.map(|next| &next.value - &base).filter(|value| self.has_no_pointer(value));
            match value.as_ref().map(|value| value - &atom).and_then(|growth| self.growth(id, growth)) {
                Some(growth) if id == Trace::ROOT || self.is_read(&atom, id) => {
                    linear.push((spot, Change::Linear(growth)))
                }
                _ if value.is_none() && contents.class == Class::Pointer => _ = changes.insert(spot, Change::Lost),
                _ => {}
            }
            let value = value.unwrap_or_else(|| self.unknown());
            self.trace.nests[id.0].carried.push([&contents.value - &base, value]);
            self.trace.nests[id.0].carriers.push(spot);
        }
        // Growth is only known from a pass that expected all changes.
        if *changes == expected && head.is_regular == counter.is_some() {
            changes.extend(linear);
        }
        self.open_loops.pop();
        Ok(end)
    }

    fn has_no_pointer(&self, value: &Poly) -> bool {
        value.atoms().all(|atom| self.trace.atoms.split(&atom.into()).is_none())
    }

    /// Whether an access within the loop has `atom` in its address.
    fn is_read(&self, atom: &Poly, id: LoopId) -> bool {
        let inside = self.trace.accesses.iter().rev().take_while(|access| access.path.contains(&Context::Loop(id)));
        inside.into_iter().any(|access| self.trace.atoms.any(&access.offset, &mut |each| *atom == each.into()))
    }

    /// For each step of one of the counter, if the loop adds the same in each pass.
    fn growth(&self, id: LoopId, added: Poly) -> Option<Poly> {
        let step = self.trace.nests[id.0].bounds.as_ref()?[2].as_constant().filter(|step| step.abs() == 1)?;
        (!self.trace.atoms.varies_with(&added, id)).then(|| added.times(step))
    }

    /// Sets the counter and the bounds, and gives the counter's cell.
    fn begin_count(&mut self, head: &Head, id: LoopId) -> Outcome<Option<Spot>> {
        let Some(counted) = head.counted else { return Ok(None) };
        let address = self.evaluate(&counted.counter.address)?;
        let spot = self.trace.atoms.split(&address).and_then(|(base, offset)| Some((base, offset.as_constant()?)));
        let Some(spot) = spot.filter(|spot| self.state().cells.contains_key(spot)) else {
            return self.refuse("the counter of a loop within it is no plain variable");
        };
        let value = self.trace.nests[id.0].counter.map_or_else(|| self.unknown(), Poly::from);
        self.state().cells.entry(spot).and_modify(|contents| contents.value = value);
        let mut bounds = head.evaluated.clone();
        for part in [&counted.last, &counted.step].into_iter().filter(|_| counted.direction.is_some()) {
            let value = self.evaluate(part)?;
            bounds.push(if self.trace.atoms.varies_with(&value, id) { self.unknown() } else { value });
        }
        // C's loop runs while its comparison holds, whichever way the step goes. Only then do the bounds hold.
        if let Some(direction) = counted.direction.map(i64::from)
            && bounds[2].as_constant().is_none_or(|step| step.signum() != direction)
        {
            let agrees = self.trace.atoms.binary(ir::Op::Less, 0.into(), bounds[2].times(direction));
            let unknown = self.unknown();
            bounds[2] = self.trace.atoms.select(&agrees, bounds[2].clone(), unknown);
        }
        if !head.is_regular {
            bounds.fill_with(|| self.unknown());
        }
        self.trace.nests[id.0].bounds = bounds.try_into().ok();
        Ok(Some(spot))
    }

    /// Makes the state after the loop, and those of the jumps out of it.
    fn leave(
        &mut self,
        head: &Head,
        id: LoopId,
        entry: State,
        end: Option<State>,
        changes: &BTreeMap<Spot, Change>,
        mut exits: Vec<Jump>,
    ) -> Outcome {
        let (mut fallen, mut path) = (self.state.take(), entry.path.to_vec());
        let states = Vec::from_iter(exits.iter().map(|exit| &exit.state).chain(&fallen));
        let counts = end.as_ref().map_or(Vec::new(), |end| self.counts(id, end, &states));
        self.trace.nests[id.0].exits = states.iter().map(|state| state.path[path.len() + 1..].to_vec()).collect();
        let (is_whole, ends) = (self.trace.nests[id.0].exits.is_empty(), head.counted.is_some() || fallen.is_some());
        let count = exits.len();
        for (k, exit) in exits.iter_mut().enumerate() {
            let taken = (ends || k + 1 < count).then(|| self.unknown());
            let conditions = taken.iter().map(|taken| Context::If(taken.clone(), true));
            exit.state.path = Vec::from_iter(path.iter().cloned().chain(conditions)).into();
            path.extend(taken.map(|taken| Context::If(taken, false)));
        }
        for state in exits.iter_mut().map(|exit| &mut exit.state).chain(&mut fallen) {
            state.cells.retain(|_, contents| !self.trace.atoms.varies_with(&contents.value, id));
            let sections = state.defined.sections().filter(|section| !self.varies(section, id));
            let mut defined = entry.defined.clone();
            sections.for_each(|section| defined.add(&section));
            state.defined = defined;
            self.end_counts(&counts, &entry, state);
        }
        self.jumps.extend(exits);
        let Some(counted) = head.counted else {
            self.state = fallen.map(|state| State { path: path.into(), ..state });
            return Ok(());
        };
        let mut after = State { path: path.into(), ..entry.clone() };
        let bounds = self.trace.nests[id.0].bounds.clone().filter(|_| is_whole);
        let bounds = bounds.filter(|bounds| !bounds.iter().any(|bound| self.trace.atoms.varies_with(bound, id)));
        let step = bounds.as_ref().and_then(|bounds| bounds[2].as_constant()).filter(|step| step.abs() == 1);
        let passes = bounds.as_ref().zip(step).map(|([first, last, _], step)| {
            self.trace.atoms.binary(ir::Op::Maximum, (last - first).times(step).plus(1), 0.into())
        });
        let travel = passes.as_ref().zip(step).map(|(passes, step)| passes.times(step));
        for (spot, change) in changes {
            match (change, &travel) {
                (Change::Linear(growth), Some(travel)) => {
                    after
                        .cells
                        .entry(*spot)
                        .and_modify(|contents| contents.value = &contents.value + &(growth * travel));
                }
                (Change::Carried, _) if let Some(value) = self.chosen_pass(id, spot, &after) => {
                    after.cells.entry(*spot).and_modify(|contents| contents.value = value);
                }
                _ => _ = after.cells.remove(spot),
            }
        }
        self.end_counts(&counts, &entry, &mut after);
        let certainly_runs = passes.as_ref().and_then(Poly::as_constant).is_some_and(|passes| passes > 0);
        let (is_shifting, mut filled) = (!self.trace.atoms.is_invariant(&head.evaluated[0]), Vec::new());
        for section in end.iter().filter(|_| passes.is_some()).flat_map(|end| end.defined.sections()) {
            let whole =
                if self.varies(&section, id) { self.filled(&section, id) } else { certainly_runs.then_some(section) };
            filled.extend(whole.iter().filter(|section| is_shifting && !after.defined.covers(section)).cloned());
            whole.iter().for_each(|section| after.defined.add(section));
        }
        self.state = Some(after);
        // A dry run could not tell that such a loop writes the same bytes wherever its counter begins.
        filled.into_iter().filter(|_| id != Trace::ROOT).for_each(|section| self.sum_up(section));
        let last = travel.map_or_else(|| self.unknown(), |travel| &head.evaluated[0] + &travel);
        let address = self.evaluate(&counted.counter.address)?;
        if let Some((base, offset)) = self.trace.atoms.split(&address) {
            self.state().cells.entry((base, offset.constant())).and_modify(|contents| contents.value = last);
        }
        Ok(())
    }

    /// The range of an integer that a pass either leaves alone or sets to its counter, as a search does.
    fn chosen_pass(&mut self, id: LoopId, spot: &Spot, after: &State) -> Option<Poly> {
        let (nest, atoms) = (&self.trace.nests[id.0], &self.trace.atoms);
        let ([first, last, _], counter) = (nest.bounds.clone().filter(|_| nest.exits.is_empty())?, nest.counter?);
        let k = nest.carriers.iter().position(|carrier| carrier == spot)?;
        let [before, next] = nest.carried[k].clone();
        let Atom::Select(_, a, b) = &atoms[next.as_atom()?] else { return None };
        let is_kept = |candidate: &Poly| candidate.as_atom().is_some_and(|atom| atoms[atom] == Atom::Carried(id, k));
        let shift = (if is_kept(a) { b } else { Some(a).filter(|_| is_kept(b))? } - &counter.into()).as_constant()?;
        if after.cells.get(spot)?.value != before || [&first, &last].iter().any(|end| atoms.varies_with(end, id)) {
            return None;
        }
        let [least, greatest] = [ir::Op::Minimum, ir::Op::Maximum].map(|op| {
            let ends = self.trace.atoms.binary(op, first.plus(shift), last.plus(shift));
            self.trace.atoms.binary(op, before.clone(), ends)
        });
        let chosen = self.unknown();
        Some(self.trace.atoms.poly(Atom::Within(chosen, least, greatest)))
    }

    fn varies(&self, section: &Section, id: LoopId) -> bool {
        [&section.base.into(), &section.first, &section.end]
            .into_iter()
            .any(|part| self.trace.atoms.varies_with(part, id))
    }

    /// All that `section` is in the passes of a loop, if they leave no gap. It is empty if there is no pass.
    fn filled(&self, section: &Section, id: LoopId) -> Option<Section> {
        let stride = section.first.coefficient(self.trace.nests[id.0].counter?).as_constant()?;
        let is_dense = (&section.end - &section.first).as_constant() == Some(stride.abs());
        self.hull(section, id).filter(|_| is_dense)
    }

    /// From the lowest byte that `section` has in any pass of a loop to the highest.
    pub(super) fn hull(&self, section: &Section, id: LoopId) -> Option<Section> {
        if !self.varies(section, id) {
            return Some(section.clone());
        }
        let Nest { counter: Some(counter), bounds: Some([first, last, step]), .. } = &self.trace.nests[id.0] else {
            return None;
        };
        let (least, greatest) = if step.as_constant()? > 0 { (first, last) } else { (last, first) };
        let extreme = |end: &Poly, wants_least: bool| {
            let stride = end.coefficient(*counter).as_constant()?;
            let at = if (stride > 0) == wants_least { least } else { greatest };
            Some(end + &(at - &(*counter).into()).times(stride))
        };
        let hull =
            Section { base: section.base, first: extreme(&section.first, true)?, end: extreme(&section.end, false)? };
        (!self.varies(&hull, id)).then_some(hull)
    }
}
