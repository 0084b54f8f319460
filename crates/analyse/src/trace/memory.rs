//! Loads and stores.

use super::defined::Section;
use super::state::Contents;
use super::{Access, Context, Deferrable, Outcome, Run, Trace};
use crate::{Atom, AtomId, Poly, Residence};
use ir::{Class, Expr, Op, Place};
use std::ops::Range;
use std::rc::Rc;

/// The pointer, the offset from it and the length of an access.
#[derive(Clone)]
pub struct Span {
    base: AtomId,
    offset: Poly,
    bytes: Poly,
}

impl Span {
    fn constant(&self) -> Option<(i64, i64)> {
        let first = self.offset.as_constant()?;
        Some((first, first.checked_add(self.bytes.as_constant()?)?))
    }
}

fn is_followed(class: Class) -> bool {
    matches!(class, Class::Signed | Class::Unsigned | Class::Pointer)
}

impl Run<'_> {
    /// `place` gives the address and the kind of data. Its length is `bytes`.
    pub(super) fn span(&mut self, place: &Place, bytes: Poly) -> Outcome<Span> {
        let address = self.evaluate(&place.address)?;
        let (base, offset) = match self.trace.atoms.split(&address).filter(|(base, _)| self.has_only_pointers(*base)) {
            Some(parts) => parts,
            None => {
                let pointer = self.unknown_pointer(self.tracer.pointers.of(self.unit(), &place.address));
                (pointer.as_atom().expect("it is new"), 0.into())
            }
        };
        if let Atom::Address(object) = self.trace.atoms[base]
            && self.tracer.program[object].residence == Residence::ThreadLocal
        {
            return self.refuse(format!("each thread has its own `{}`", self.tracer.program[object].name));
        }
        Ok(Span { base, offset, bytes })
    }

    pub(super) fn load(&mut self, place: &Place) -> Outcome<Poly> {
        let span = self.span(place, (place.bytes as i64).into())?;
        let (mut address, mut is_known) = (&span.offset + &span.base.into(), is_followed(place.class));
        let mut recorded = self.record(&span, place, false);
        if let Some(bytes) = span.constant()
            && let Some(&spot) = self.state().overlapping(span.base, Some(bytes)).first()
        {
            let contents = self.state().cells[&spot].clone();
            if (spot.1, contents.bytes, contents.class) == (bytes.0, place.bytes, place.class) && is_known {
                return Ok(contents.value);
            }
            is_known &=
                contents.class == Class::Bytes && spot.1 <= bytes.0 && bytes.1 <= spot.1 + contents.bytes as i64;
            address = contents.value.plus(bytes.0 - spot.1);
        }
        let origin = (self.frame().number, std::ptr::from_ref(place));
        let source = self.trace.atoms.split(&address).filter(|_| is_known && !self.lessons.unstable.contains(&origin));
        let targets = (place.class == Class::Pointer).then(|| self.tracer.pointers.loaded(self.unit(), place));
        let Some((base, offset)) = source.clone().filter(|_| !self.trace.atoms.is_unknown(&address)) else {
            let Some(targets) = targets else { return Ok(self.unknown()) };
            let pointer = self.unknown_pointer(targets);
            if let (Some(row), Some((table, _))) = (pointer.as_atom(), source)
                && table == span.base
                && self.trace.atoms.is_invariant(&table.into())
            {
                self.trace.rows.insert(row, address);
                self.trace.accesses[recorded].iter_mut().for_each(|access| access.value = Some(row));
            }
            return Ok(pointer);
        };
        let field = place.field.filter(|_| !place.aliases_all);
        let atom = self.trace.atoms.intern(Atom::Load { address, class: place.class, bytes: place.bytes, field });
        if let Some(targets) = targets {
            // The pointer at hand says more than the procedure's parameter, which stands for all callers.
            let loaded = self.tracer.pointers.load(&self.trace.targets(base), field);
            let is_direct = base == span.base && self.frame().number == 0;
            self.trace.targets.entry(atom).or_insert(if is_direct { targets } else { loaded });
        }
        if (base, &offset) != (span.base, &span.offset) {
            recorded = self.record(&Span { base, offset, bytes: span.bytes }, place, false);
        }
        self.trace.accesses[recorded].iter_mut().for_each(|access| access.value = Some(atom));
        Ok(atom.into())
    }

    pub(super) fn assign(&mut self, place: &Place, value: &Expr) -> Outcome {
        let value = self.argument(place, value)?;
        self.store(place, value)
    }

    /// The cells that storing `value` in `place` makes, by their offsets in it.
    pub(super) fn argument(&mut self, place: &Place, value: &Expr) -> Outcome<Vec<(i64, Contents)>> {
        match value {
            Expr::Load(source) if place.class == Class::Bytes && source.bytes == place.bytes => self.copy(source),
            _ => {
                let evaluated = self.evaluate(value)?;
                let is_lost = place.class == Class::Pointer
                    && evaluated != 0.into()
                    && self.trace.atoms.split(&evaluated).is_none();
                let stand_in =
                    if is_lost { self.unknown_pointer(self.tracer.pointers.of(self.unit(), value)) } else { evaluated };
                Ok(Run::cell(place, stand_in))
            }
        }
    }

    pub(super) fn cell(place: &Place, value: Poly) -> Vec<(i64, Contents)> {
        Vec::from_iter(
            is_followed(place.class).then_some((0, Contents { bytes: place.bytes, class: place.class, value })),
        )
    }

    fn copy(&mut self, source: &Place) -> Outcome<Vec<(i64, Contents)>> {
        let span = self.span(source, (source.bytes as i64).into())?;
        self.record(&span, source, false);
        let (state, bytes) = (self.state.as_ref().expect("it is reached"), span.constant());
        let spots = bytes.map_or(Vec::new(), |bytes| state.overlapping(span.base, Some(bytes)));
        let address = &span.offset + &span.base.into();
        Ok(match bytes {
            Some((first, end)) if !spots.is_empty() => {
                let cells = spots.iter().map(|spot| (spot.1 - first, state.cells[spot].clone()));
                cells.filter(|(at, contents)| *at >= 0 && at + contents.bytes as i64 <= end - first).collect()
            }
            _ if self.trace.atoms.is_unknown(&address) => Vec::new(),
            _ => vec![(0, Contents { bytes: source.bytes, class: Class::Bytes, value: address })],
        })
    }

    pub(super) fn store(&mut self, place: &Place, cells: Vec<(i64, Contents)>) -> Outcome {
        let span = self.span(place, (place.bytes as i64).into())?;
        self.write(&span, place)?;
        let is_choice = matches!(self.trace.atoms[span.base], Atom::Select(..));
        let is_fixed = self.is_own(span.base) || (self.trace.atoms.is_invariant(&span.base.into()) && !is_choice);
        for (at, contents) in cells {
            if contents.class == Class::Pointer {
                self.note_stored_address(Some(span.base), &contents.value);
            }
            if let Some((first, _)) = span.constant().filter(|_| is_fixed) {
                self.state().cells.insert((span.base, first + at), contents);
            }
        }
        Ok(())
    }

    pub(super) fn write(&mut self, span: &Span, place: &Place) -> Outcome {
        let alternatives = self.alternatives(span.base);
        let is_lost = alternatives.iter().any(|(base, _)| matches!(self.trace.atoms[*base], Atom::Unknown { .. }));
        if is_lost && !self.is_target(place) {
            return self.refuse(format!("it writes through `{}`, which cannot be followed", self.name(&place.address)));
        }
        self.record(span, place, true);
        for (base, _) in alternatives {
            self.state().forget(base, span.constant().filter(|_| base == span.base));
        }
        if !self.is_own(span.base) {
            let section = self.section(span.base, &span.offset, &span.bytes);
            self.state().defined.add(&section);
        }
        Ok(())
    }

    /// Without the declared bounds of subscripts, which would hide how those move.
    fn section(&self, base: AtomId, offset: &Poly, bytes: &Poly) -> Section {
        let unbounded = |first: Poly, atom: AtomId| match &self.trace.atoms[atom] {
            Atom::Within(value, ..) if let Some(stride) = first.coefficient(atom).as_constant() => {
                &first + &(value - &atom.into()).times(stride)
            }
            _ => first,
        };
        let first = offset.atoms().fold(offset.clone(), unbounded);
        Section { base, end: &first + bytes, first }
    }

    /// False for a choice of which one side is a number, but for null.
    fn has_only_pointers(&self, base: AtomId) -> bool {
        let Atom::Select(_, then, otherwise) = &self.trace.atoms[base] else { return true };
        let is_pointer =
            |side: &Poly| self.trace.atoms.split(side).is_some_and(|(inner, _)| self.has_only_pointers(inner));
        [then, otherwise]
            .into_iter()
            .all(|side| side.as_constant().is_some_and(|number| number.unsigned_abs() < 4096) || is_pointer(side))
    }

    /// The pointers that `base` is a choice of, each with its offset and its conditions.
    fn alternatives(&self, base: AtomId) -> Vec<(AtomId, (Poly, Vec<Context>))> {
        let Atom::Select(condition, then, otherwise) = &self.trace.atoms[base] else {
            return vec![(base, Default::default())];
        };
        let choices = [(then, true), (otherwise, false)].into_iter();
        let choices = choices.filter_map(|(choice, holds)| Some((self.trace.atoms.split(choice)?, holds)));
        let nested = choices.flat_map(|((inner, offset), holds)| {
            self.alternatives(inner).into_iter().map(move |(base, (more, mut conditions))| {
                conditions.insert(0, self.literal(condition, holds));
                (base, (&offset + &more, conditions))
            })
        });
        nested.collect()
    }

    pub(super) fn note_stored_address(&mut self, holder: Option<AtomId>, address: &Poly) {
        // What a record or an array holds may be copied on in ways that are not followed.
        let is_scalar = |atom: &AtomId| match self.trace.atoms[*atom] {
            Atom::Address(object) | Atom::Local(Some(object), _) => self.tracer.program[object].bytes == Some(8),
            _ => false,
        };
        let holder = holder.filter(is_scalar);
        if let Some((base, _)) =
            self.trace.atoms.split(address).filter(|_| !holder.is_some_and(|atom| self.is_own(atom)))
        {
            let is_shared =
                |base: &AtomId| !matches!(self.trace.atoms[*base], Atom::Local(Some(_), _) | Atom::Constant);
            let bases = self.alternatives(base).into_iter().map(|(base, _)| base).filter(is_shared);
            let bases = Vec::from_iter(bases.map(|base| (holder, base)));
            self.trace.stored_addresses.extend(bases);
        }
    }

    /// Gives the numbers of the accesses that it adds.
    pub(super) fn record(&mut self, span: &Span, place: &Place, is_write: bool) -> Range<usize> {
        if !matches!(place.address, Expr::Address(_)) {
            self.spend(0.4 * span.bytes.as_constant().map_or(64.0, |bytes| (bytes as f64 / 8.0).max(1.0)));
        }
        self.note_loose_arithmetic(place.class == Class::Complex);
        let (before, update) = (self.trace.accesses.len(), self.part_of_update(place, is_write));
        for (base, (offset, conditions)) in self.alternatives(span.base) {
            if self.is_own(base) {
                self.trace.local_updates.extend(update.as_deref().map(Deferrable::key));
                continue;
            }
            // Its store has another atom for the same pointer.
            if update.is_some() && !is_write && matches!(self.trace.atoms[base], Atom::Unknown { .. }) {
                continue;
            }
            let mut path = self.state().path.clone();
            if !conditions.is_empty() {
                Rc::make_mut(&mut path).extend(conditions);
            }
            let offset = &span.offset + &offset;
            let is_covered = self.is_covered(self.section(base, &offset, &span.bytes));
            self.trace.accesses.push(Access {
                base,
                offset,
                bytes: span.bytes.clone(),
                is_write,
                class: place.class,
                aliases_all: place.aliases_all,
                path,
                is_covered,
                is_summary: false,
                value: None,
                reducer: self.reduction.and_then(|update| update.part(place)),
                update: update.clone(),
                name: self.name(&place.address).into(),
                place: self.place,
                part: self.part,
                origin: (self.frame().number, place),
            });
        }
        before..self.trace.accesses.len()
    }

    /// Notes that both branches of an `if`, or the passes of a loop, have written `section`.
    pub(super) fn sum_up(&mut self, section: Section) {
        let path = self.state().path.clone();
        let written = self.trace.accesses.iter().rfind(|access| access.base == section.base && access.is_write);
        let is_anywhere = self.trace.atoms.varies_with(&section.first, Trace::ROOT);
        if let Some(written) = written.filter(|_| section.first.symbolic() == section.end.symbolic() && !is_anywhere) {
            let (bytes, offset) = (&section.end - &section.first, section.first);
            let summary = Access { offset, bytes, path, is_covered: false, is_summary: true, ..written.clone() };
            self.trace.accesses.push(summary);
        }
    }

    /// Tries the section itself, and then its hull over more and more of the loops around it.
    fn is_covered(&self, mut section: Section) -> bool {
        let defined = &self.state.as_ref().expect("it is reached").defined;
        // Whatever its subscripts, an access stays within its variable.
        if let Atom::Address(object) = self.trace.atoms[section.base]
            && let Some(bytes) = self.tracer.program[object].bytes
            && defined.covers(&Section { base: section.base, first: 0.into(), end: (bytes as i64).into() })
        {
            return true;
        }
        for id in self.open_loops.iter().rev() {
            if defined.covers(&section) {
                return true;
            }
            match self.hull(&section, *id) {
                Some(hull) => section = hull,
                None => return false,
            }
        }
        false
    }

    /// The last member that an address is loaded from, or else the variable that it begins with.
    pub(super) fn name<'n>(&'n self, mut address: &'n Expr) -> &'n str {
        loop {
            address = match address {
                Expr::Address(id) => return &self.tracer.program.units[self.unit()][*id].name,
                Expr::Binary(Op::Offset, base, _) | Expr::Select(_, base, _) => base,
                Expr::Load(place) if let Some(name) = &place.pointer_name => return name,
                Expr::Load(place) => &place.address,
                _ => return "a pointer",
            }
        }
    }
}
