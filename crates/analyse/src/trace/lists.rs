//! Lists that a loop appends to, as in `if (is_near) list[count++] = j`. All elements below the count are then written,
//! however many they are.

use super::Run;
use super::defined::Section;
use super::state::{Spot, State};
use crate::{Atom, AtomId, LoopId, Poly};
use ir::Class;

/// The writes of one pass that are followed from each to the next.
const MOST_LINKS: usize = 32;

/// Element `count` lies at `stride * count + start` from the base.
pub struct List {
    base: AtomId,
    stride: i64,
    start: Poly,
}

/// An integer that a loop carries, and the lists that it counts the elements of.
pub struct Count {
    pub spot: Spot,
    lists: Vec<List>,
}

impl List {
    fn at(&self, count: &Poly) -> Poly {
        &count.times(self.stride) + &self.start
    }

    fn is_written(&self, state: &State, from: &Poly, to: &Poly) -> bool {
        let (end, sections) = (self.at(to), Vec::from_iter(state.defined.sections()));
        let next = |at: &Poly| {
            let begun = sections.iter().filter(|section| section.base == self.base && section.first == *at);
            begun.max_by_key(|section| section.end == end).map(|section| section.end.clone())
        };
        std::iter::successors(Some(self.at(from)), next).take(MOST_LINKS).any(|at| at == end)
    }
}

impl Run<'_> {
    /// What only one of two paths may have appended, as a section that is empty on the other. `choose` gives its first
    /// value on the first path.
    pub(super) fn appended_on_one(
        &mut self,
        state: &State,
        other: &State,
        choose: impl Fn(&mut Self, Poly, Poly) -> Poly,
    ) -> Vec<Section> {
        let is_counted = |section: &Section| {
            section.first.atoms().any(|atom| matches!(self.trace.atoms[atom], Atom::Carried(..)))
                && !other.defined.covers(section)
        };
        let sections = Vec::from_iter(state.defined.sections().filter(is_counted));
        let conditional = |section: Section| {
            let length = &section.end - &section.first;
            let unit = i64::try_from(length.divisor()).unwrap_or(1).max(1);
            Section { end: &section.first + &choose(self, length.divided(unit), 0.into()).times(unit), ..section }
        };
        sections.into_iter().map(conditional).collect()
    }

    /// `end` begins the next pass of the loop, and `exits` leave it.
    pub(super) fn counts(&mut self, id: LoopId, end: &State, exits: &[&State]) -> Vec<Count> {
        let mut counts = Vec::new();
        for (k, spot) in self.trace.nests[id.0].carriers.clone().into_iter().enumerate() {
            let (count, atoms) = (self.trace.atoms.intern(Atom::Carried(id, k)), &self.trace.atoms);
            let list = |section: Section| {
                let stride = section.first.coefficient(count).as_constant().filter(|stride| *stride > 0)?;
                let start = &section.first - &Poly::from(count).times(stride);
                let is_fixed = !atoms.varies_with(&start, id) && !atoms.varies_with(&section.base.into(), id);
                is_fixed.then_some(List { base: section.base, stride, start })
            };
            let grows = |list: &List| {
                [end].iter().chain(exits).all(|state| {
                    let cell = state.cells.get(&spot).filter(|cell| cell.class == Class::Signed);
                    cell.is_some_and(|cell| list.is_written(state, &count.into(), &cell.value))
                })
            };
            let lists = Vec::from_iter(end.defined.sections().filter_map(list).filter(grows));
            counts.extend((!lists.is_empty()).then_some(Count { spot, lists }));
        }
        counts
    }

    /// Sets the counts in a state that has left their loop, which began with `entry`.
    pub(super) fn end_counts(&mut self, counts: &[Count], entry: &State, state: &mut State) {
        for Count { spot, lists } in counts {
            let mut cell = entry.cells[spot].clone();
            let last = &cell.value + &self.unknown();
            for list in lists {
                state.defined.add(&Section { base: list.base, first: list.at(&cell.value), end: list.at(&last) });
            }
            cell.value = last;
            state.cells.insert(*spot, cell);
        }
    }
}
