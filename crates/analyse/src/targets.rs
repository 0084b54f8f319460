//! Sets of what a pointer may point at.

use crate::{ObjectId, ProcedureId, Program};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Target {
    Object(ObjectId),
    /// All that the statement with this number allocates.
    Heap(usize),
    Procedure(ProcedureId),
    Constant,
}

/// What a pointer may point at.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Targets {
    pub(crate) known: BTreeSet<Target>,
    /// Also at all that has escaped, and at the memory of unseen code.
    pub(crate) is_open: bool,
    pub(crate) offset: Offset,
}

/// Where in its target a pointer points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Offset {
    /// It has no target.
    #[default]
    None,
    Bytes(i64),
    Any,
}

impl Targets {
    pub fn object(id: ObjectId) -> Targets {
        Targets::of(Target::Object(id))
    }

    pub fn unknown() -> Targets {
        Targets { known: BTreeSet::new(), is_open: true, offset: Offset::Any }
    }

    pub(crate) fn of(target: Target) -> Targets {
        Targets { known: [target].into(), is_open: false, offset: Offset::Bytes(0) }
    }

    /// Moved by so many bytes, or by any number.
    pub(crate) fn moved(self, bytes: Option<i64>) -> Targets {
        let offset = match (self.offset, bytes) {
            (Offset::None, _) => Offset::None,
            (Offset::Bytes(offset), Some(bytes)) => offset.checked_add(bytes).map_or(Offset::Any, Offset::Bytes),
            _ => Offset::Any,
        };
        Targets { offset, ..self }
    }

    /// Says whether it grew.
    pub(crate) fn add(&mut self, other: &Targets) -> bool {
        let before = (self.known.len(), self.is_open, self.offset);
        self.known.extend(&other.known);
        self.is_open |= other.is_open;
        self.offset = match (self.offset, other.offset) {
            (Offset::Bytes(a), Offset::Bytes(b)) if a != b => Offset::Any,
            (a, b) => a.max(b),
        };
        before != (self.known.len(), self.is_open, self.offset)
    }

    /// Whether they have a target in common that is known by name or by its allocation.
    pub fn surely_meets(&self, other: &Targets) -> bool {
        self.known.intersection(&other.known).any(|target| *target != Target::Constant)
    }

    /// Whether it has targets, and each is known by name or by its allocation.
    pub fn are_named(&self) -> bool {
        !self.is_open && !self.known.is_empty() && !self.known.contains(&Target::Constant)
    }

    /// Whether it points at the start of a block from `malloc`, or nowhere.
    pub fn is_block(&self) -> bool {
        self.is_start() && !self.is_open && self.known.iter().all(|target| matches!(target, Target::Heap(_)))
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty() && !self.is_open
    }

    pub fn is_start(&self) -> bool {
        self.offset == Offset::Bytes(0)
    }

    /// Completes "it points …".
    pub(crate) fn show(&self, program: &Program) -> String {
        let name = |target: &Target| match target {
            Target::Object(id) => &program[*id].name[..],
            Target::Heap(_) => "the heap",
            Target::Procedure(id) => &program.procedure(*id).name,
            Target::Constant => "constant data",
        };
        let names = Vec::from_iter(self.known.iter().map(name).chain(self.is_open.then_some("what has escaped")));
        match (names.is_empty(), !self.is_start()) {
            (true, _) => "nowhere".into(),
            (_, true) => format!("into {}", names.join(", ")),
            (_, false) => format!("at the start of {}", names.join(", ")),
        }
    }

    pub(crate) fn only_procedure(&self) -> Option<ProcedureId> {
        match (self.known.first(), self.known.len(), self.is_open) {
            (Some(Target::Procedure(id)), 1, false) => Some(*id),
            _ => None,
        }
    }
}
