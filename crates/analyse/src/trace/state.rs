//! What is known at one point of an iteration, and how paths join.

use super::defined::Defined;
use super::{Context, Path};
use crate::{AtomId, Poly};
use ir::Class;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A base, and a constant offset from it.
pub type Spot = (AtomId, i64);

#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    pub bytes: u64,
    /// With [`Class::Bytes`], `value` is an address, and this holds what was there when the loop began.
    pub class: Class,
    pub value: Poly,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub path: Path,
    /// No two overlap.
    pub cells: BTreeMap<Spot, Contents>,
    pub defined: Defined,
}

impl State {
    pub fn push(&mut self, context: Context) {
        Rc::make_mut(&mut self.path).push(context);
    }

    /// The cells of `base` that reach into these bytes, or into any.
    pub fn overlapping(&self, base: AtomId, bytes: Option<(i64, i64)>) -> Vec<Spot> {
        let (first, end) = bytes.unwrap_or((i64::MIN, i64::MAX));
        let earlier = self.cells.range((base, i64::MIN)..(base, end)).rev();
        earlier
            .take_while(|((_, at), contents)| at.saturating_add(contents.bytes as i64) > first)
            .map(|(spot, _)| *spot)
            .collect()
    }

    pub fn forget(&mut self, base: AtomId, bytes: Option<(i64, i64)>) {
        self.overlapping(base, bytes).iter().for_each(|spot| _ = self.cells.remove(spot));
    }
}
