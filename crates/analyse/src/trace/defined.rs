//! The bytes that an iteration has certainly written so far. It may hold too few.

use crate::{AtomId, Poly};
use std::collections::BTreeMap;
use std::ops::Range;

/// From `first` up to `end`, as offsets from `base`. It is empty unless `first < end`.
#[derive(Clone, Debug, PartialEq)]
pub struct Section {
    pub base: AtomId,
    pub first: Poly,
    pub end: Poly,
}

/// The constants of sections, by their base and the symbolic parts of their two ends.
#[derive(Clone, Debug, Default)]
pub struct Defined(BTreeMap<(AtomId, Poly, Poly), Vec<Range<i64>>>);

impl Section {
    fn parts(&self) -> ((AtomId, Poly, Poly), Range<i64>) {
        ((self.base, self.first.symbolic(), self.end.symbolic()), self.first.constant()..self.end.constant())
    }
}

impl Defined {
    pub fn covers(&self, section: &Section) -> bool {
        let (key, bytes) = section.parts();
        self.0.get(&key).is_some_and(|all| all.iter().any(|each| each.start <= bytes.start && bytes.end <= each.end))
    }

    pub fn add(&mut self, section: &Section) {
        let (key, mut bytes) = section.parts();
        let has_constant_length = key.1 == key.2;
        let all = self.0.entry(key).or_default();
        all.retain(|each| {
            let touches = has_constant_length && each.start <= bytes.end && bytes.start <= each.end;
            if touches {
                bytes = bytes.start.min(each.start)..bytes.end.max(each.end);
            }
            !touches && *each != bytes
        });
        all.push(bytes);
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        self.0.iter().flat_map(|((base, first, end), all)| {
            all.iter().map(|bytes| Section { base: *base, first: first.plus(bytes.start), end: end.plus(bytes.end) })
        })
    }

    pub fn intersect(&mut self, other: &Defined) {
        self.0.retain(|key, all| {
            let others = other.0.get(key).into_iter().flatten();
            let shared = others.flat_map(|b| all.iter().map(move |a| a.start.max(b.start)..a.end.min(b.end)));
            *all = shared.filter(|both| key.1 != key.2 || !both.is_empty()).collect();
            all.dedup();
            !all.is_empty()
        });
    }
}
