//! The variables of a split loop: those that its body declares, those that a stage can hand on, and those that a compiler may fold.

use super::parts::{Tree, parts_of, parts_where, writers_of};
use crate::candidate::Candidate;
use analyse::{Access, AtomId, ObjectId, Parts, Targets, each_expression, each_statement};
use ir::{Class, Expr, Kind, Private, VarId};
use std::collections::{BTreeMap, HashSet};

/// Of a variable that is handed on.
const MOST_BYTES: u64 = 32 << 10;

/// A variable that the body declares.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    pub part: usize,
    /// The parts that name it.
    pub mentions: Parts,
}

/// One whose value a stage may hand to later ones.
pub struct Variable {
    pub id: VarId,
    pub object: ObjectId,
    pub bytes: u64,
    pub writers: Parts,
    /// The parts that need its value.
    pub users: Parts,
    /// It has a value only within an iteration, so each stage may write it in turn. Otherwise only one does.
    pub is_transient: bool,
    pub holds_pointers: bool,
}

impl Candidate<'_> {
    pub fn declared(&self, tree: &Tree) -> BTreeMap<ObjectId, Declared> {
        let (mut found, home) = (BTreeMap::new(), |id| self.whole.program.home(self.procedure.unit, id).0);
        each_statement(&self.the_loop.body, &mut |statement| {
            let Some(&part) = tree.owners.get(&std::ptr::from_ref(statement)) else { return };
            if let Kind::Declare(id, _) = statement.kind {
                found.insert(home(id), Declared { part, mentions: 0 });
            }
            each_expression(statement, &mut |expr| {
                if let Expr::Address(id) = expr {
                    found.entry(home(*id)).and_modify(|declared| declared.mentions |= 1 << part);
                }
            });
        });
        found
    }

    /// The writers and readers of the variables that the loop sets from nothing that varies, as its own stores show or else the whole parts do.
    pub fn foldable(&self, all: &BTreeMap<AtomId, Vec<&Access>>) -> Vec<[Parts; 2]> {
        let home = |address: &Expr| match address {
            Expr::Address(id) => Some(self.whole.program.home(self.procedure.unit, *id).0),
            _ => None,
        };
        let mut stores = BTreeMap::<_, Vec<_>>::new();
        each_statement(&self.the_loop.body, &mut |statement| {
            let object = statement.target().and_then(|place| home(&place.address));
            object.into_iter().for_each(|object| stores.entry(object).or_default().push(&statement.kind));
        });
        let is_written = |base: &AtomId| all[base].iter().any(|access| access.is_write);
        let written = BTreeMap::from_iter(
            all.keys().filter(|base| is_written(base)).filter_map(|base| Some((self.object(*base)?, base))),
        );
        let mut found = HashSet::new();
        loop {
            let is_known = |object: ObjectId| found.contains(&object) || !written.contains_key(&object);
            let is_constant = |kind: &&Kind| {
                let (Kind::Store(_, value), mut holds) = (kind, true) else { return false };
                value.walk(&mut |own| match own {
                    Expr::Load(place) => holds &= home(&place.address).is_some_and(is_known),
                    _ => holds &= *own != Expr::unknown(),
                });
                holds
            };
            let reads = self.trace.accesses.iter().filter(|access| !access.is_write && access.part.is_some());
            let varies =
                |read: &&Access| self.object(read.base).map_or(is_written(&read.base), |object| !is_known(object));
            let varying =
                parts_of(&Vec::from_iter(reads.filter(varies))) | parts_where(&self.trace.parts, |part| part.draws);
            let more = written.iter().filter(|(object, base)| {
                writers_of(&all[base]) & varying == 0
                    || stores.get(object).is_some_and(|own| own.iter().all(is_constant))
            });
            let more =
                HashSet::from_iter(more.filter(|(_, base)| writers_of(&all[base]) != 0).map(|(object, _)| *object));
            if more == found {
                let readers = |base: &AtomId| parts_of(all[base].iter().filter(|access| !access.is_write));
                let bases = written.iter().filter(|(object, _)| found.contains(*object)).map(|(_, base)| base);
                return bases.map(|base| [writers_of(&all[base]), readers(base)]).collect();
            }
            found = more;
        }
    }

    /// What `base` points at, if the loop's own text can copy it, and no pointer in it may lead to anything `private`.
    pub fn variable(&self, base: AtomId, accesses: &[&Access], private: &[Targets]) -> Option<Variable> {
        let (object, pointers) = (self.object(base)?, self.whole.pointers);
        let is_it = |id: &VarId| self.whole.program.home(self.procedure.unit, *id).0 == object;
        let id = match self.clause(base) {
            Some(Private::Variable(id)) => id,
            _ => self.site.declared.iter().copied().find(is_it)?,
        };
        let contents = pointers.load(&Targets::object(object), None);
        let holds_pointers = !contents.is_empty() || accesses.iter().any(|access| access.class == Class::Pointer);
        let is_local = self.trace.allocates
            || self.unit().has_descriptors
            || private.iter().any(|own| pointers.may_alias(own, &contents));
        let bytes = self.unit()[id].bytes.filter(|bytes| (1..=MOST_BYTES).contains(bytes))?;
        let variable = Variable { id, object, bytes, writers: 0, users: 0, is_transient: true, holds_pointers };
        (!(pointers.is_captured(object) || (holds_pointers && is_local))).then_some(variable)
    }
}
