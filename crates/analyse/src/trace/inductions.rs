//! The variables that each iteration of the traced loop steps by the same amount, as in `a[k++]` or `*p++`.
//!
//! A first round finds the integers and pointers that one iteration hands to the next. The next round follows those
//! from their values before the loop, as it does those of any inner loop.

use super::{Access, Induction, Lessons, Outcome, Run, Trace};
use crate::{Atom, Program};
use ir::Place;
use std::collections::BTreeSet;

impl Lessons {
    /// Says whether the next round will follow other variables than `trace` did.
    pub(super) fn learn_inductions(&mut self, program: &Program, unit: usize, trace: &Trace) -> bool {
        if let Some(places) = &mut self.stepped {
            let (before, is_it) = (places.len(), |place: &Place, induction: &Induction| {
                matches!(place.address, ir::Expr::Address(id)
                    if trace.atoms[induction.base] == Atom::Address(program.home(unit, id).0))
            });
            places.retain(|place| trace.inductions.iter().any(|induction| is_it(place, induction)));
            return places.len() < before;
        }
        let written = BTreeSet::from_iter(trace.accesses.iter().filter(|own| own.is_write).map(|own| own.base));
        let variable = |read: &Access| {
            let Atom::Address(object) = trace.atoms[read.base] else { return None };
            let (id, bytes) = (*trace.named_here.get(&object)?.first()?, program[object].bytes?);
            let is_whole = read.offset == 0.into() && read.bytes == (bytes as i64).into();
            (is_whole && program.home(unit, id).1 == 0 && written.contains(&read.base))
                .then(|| Place::variable(id, read.class, bytes))
        };
        let used = trace.accesses.iter().filter(|read| !read.is_write && read.reducer.is_none());
        let used = BTreeSet::from_iter(used.map(|read| read.base));
        let is_used = |read: &&Access| read.value.is_some() && used.contains(&read.base) && !read.path.is_empty();
        let mut places = Vec::<Place>::new();
        for place in trace.accesses.iter().filter(is_used).filter_map(variable) {
            places.extend(places.iter().all(|known| known.address != place.address).then_some(place));
        }
        !self.stepped.insert(places).is_empty()
    }
}

impl Run<'_> {
    /// Gives each variable that may be stepped its value before the loop.
    pub(super) fn follow_stepped(&mut self) -> Outcome {
        for place in self.lessons.stepped.clone().unwrap_or_default() {
            let (accesses, value) = (self.trace.accesses.len(), self.load(&place)?);
            self.trace.accesses.truncate(accesses);
            let ir::Expr::Address(id) = place.address else { continue };
            let spot = self.address_of(id);
            self.state().cells.extend(Run::cell(&place, value).into_iter().map(|(_, cell)| (spot, cell)));
        }
        Ok(())
    }
}
