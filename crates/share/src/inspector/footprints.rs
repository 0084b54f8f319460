//! The sections of all that a loop touches. From them the runtime finds what each rank needs, and what it leaves.

use super::Tables;
use super::sections::{Kind, Kinds};
use crate::SMALL_STATIC_BYTES;
use crate::candidate::Refusal;
use crate::deferral::Purpose;
use crate::shape::Shape;
use analyse::{Access, Atom, Poly, Residence};
use std::collections::BTreeSet;

impl Tables<'_> {
    /// Ranks get the stack and the small static variables before each call, so those need no section to be read.
    fn is_always_sent(&self, access: &Access) -> bool {
        let whole = self.candidate.whole;
        let Some(object) = self.candidate.object(access.base).filter(|_| !access.is_write) else { return false };
        match &whole.program[object].residence {
            Residence::Automatic => whole.program[object].bytes.is_some(),
            Residence::Static { unit: Some(unit), symbol, .. } => {
                whole.members[*unit].is_editable && whole.bytes(&(Some(*unit), symbol.clone())) <= SMALL_STATIC_BYTES
            }
            _ => false,
        }
    }

    fn needs_section(&self, access: &Access) -> bool {
        let is_copied = self.sharing.scratch.iter().any(|own| own.base == access.base);
        !(access.is_summary || (access.path.is_empty() && !access.is_write))
            && !(is_copied || self.sharing.deferral.holds(access) || self.is_always_sent(access))
            && self.trace.atoms[access.base] != Atom::Constant
    }

    fn footprint_of(&self, access: &Access) -> Result<Kind, Refusal> {
        let is_known = |poly: &Poly| self.trace.is_bounded(poly, true) && self.nodes.can_reach_all(poly);
        if !is_known(&access.base.into()) {
            return Err(Refusal::at(format!("no test on entry can tell where `{}` lies", access.name), access.place));
        }
        Ok(self.kind(access, self.loops_to_spell_out(access, is_known(&access.offset)), BTreeSet::new()))
    }

    /// Or why ranks cannot share the loop.
    pub(super) fn footprints(&self) -> Result<Kinds, Refusal> {
        let (whole, trace) = (self.candidate.whole, self.trace);
        if self.sharing.wavefront {
            return Err(Refusal::new("it is a wavefront"));
        } else if let Some((.., place)) = trace.rare_paths.first() {
            return Err(Refusal::at("it may print or stop", *place));
        } else if self.sharing.deferral.has(Purpose::Log) {
            return Err(Refusal::new("it adds to elements that depend on data, or to a sum in a callee"));
        } else if let Some(id) = trace.callees.iter().find(|id| !whole.members[id.unit].is_editable) {
            let name = &whole.program.procedure(*id).name;
            return Err(Refusal::new(&format!("it calls `{name}`, whose file cannot be compiled again")));
        }
        let mut kinds = Kinds::default();
        for access in trace.accesses.iter().filter(|own| self.needs_section(own)) {
            kinds.add(self.footprint_of(access)?, access);
        }
        Ok(kinds)
    }

    pub(super) fn add_footprints(&mut self, kinds: &Kinds) {
        self.add_trees(kinds, |tables, kind| super::Section {
            base: tables.nodes.atom(kind.base),
            is_write: kind.is_write,
            moves: tables.moves(kind),
            ..Default::default()
        });
    }
}
