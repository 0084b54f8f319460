//! The pointers that may reach the same bytes from different stages.

use super::parts::{parts_of, writers_of};
use super::stages::Stages;
use crate::candidate::Candidate;
use analyse::{AtomId, ObjectId, Parts};
use ir::Class;
use std::collections::{BTreeMap, BTreeSet};

/// A base that the loop writes, and another that may reach the same bytes.
pub struct Alias {
    pub bases: [AtomId; 2],
    /// For each of them: the parts that touch it, if any writes it.
    changed: [Parts; 2],
    pub writers: Parts,
    /// The parts that touch the second.
    pub others: Parts,
    /// The second has integers or pointers, which would change behind the trace's back.
    misleads: bool,
    /// One is a variable that the loop declares, which no inspector sees.
    pub involves_own: bool,
}

impl Alias {
    pub fn matters(&self, stages: &Stages) -> bool {
        let is_within = |stage: Parts| (self.writers | self.others) & !stage == 0;
        !is_within(stages.shared) && (self.misleads || !(is_within(stages.before) || is_within(stages.after)))
    }

    /// The inspector can only keep whole bases apart.
    pub fn can_be_inspected(&self, stages: &Stages) -> bool {
        self.changed.iter().all(|parts| parts & stages.shared == 0 || parts & !stages.shared == 0)
    }
}

pub fn aliases(candidate: &Candidate, is_declared: impl Fn(ObjectId) -> bool) -> Vec<Alias> {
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
