//! Statements whose effect a shared loop can put off, and have later in the source's order.

use crate::{Class, Place, SiteId};
use serde::{Deserialize, Serialize};

/// The front end can write the statement so that it only notes its operands in [`crate::Lane`]s.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Update {
    pub site: SiteId,
    /// As the statement's stores have them. A sum has one.
    pub targets: Vec<Place>,
    pub method: Method,
    /// It can be among [`crate::Edits::deferrable`].
    pub can_be_called: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Method {
    /// It loads its target once, and adds so many terms to it, or subtracts them. Each has two `parts` if it is complex,
    /// and those have `bytes`: 8 for integers.
    Sum { terms: u32, parts: u32, bytes: u64 },
    /// The first target keeps its value or takes a new one, by a comparison of the two, and the others follow it. All are
    /// scalar variables. The new values do not depend on them, and computing those has no effect.
    Selection { is_greatest: bool },
}

/// The most terms of one statement.
pub const MOST_TERMS: usize = 8;

impl Method {
    /// What an entry of the log adds to the address of a `target`'s part, to say how its term is added.
    pub fn tag(self, target: &Place) -> i64 {
        let Method::Sum { bytes, .. } = self else { return 0 };
        let kind = match target.class {
            Class::Real | Class::Complex if target.part_bytes() == 8 => 0,
            Class::Real | Class::Complex => bytes / 4,
            _ => 3 + u64::from(target.bytes.ilog2()),
        };
        (kind << 56) as i64
    }
}

impl Place {
    /// Its bytes, or half of them if it is complex.
    pub fn part_bytes(&self) -> u64 {
        if self.class == Class::Complex { self.bytes / 2 } else { self.bytes }
    }
}
