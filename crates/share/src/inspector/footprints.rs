//! The sections of all that a loop touches. From them the runtime finds what each rank needs, and what it leaves.

use super::Tables;
use super::sections::{Kind, Kinds};
use super::steps::Pace;
use crate::SMALL_STATIC_BYTES;
use crate::deferral::Purpose;
use crate::shape::Shape;
use analyse::{Access, Atom, Obstacle, Poly, Residence};
use ir::Class;
use std::collections::BTreeSet;

/// In bytes, of an array of fifteen dimensions.
const LONGEST_DESCRIPTOR: i64 = 400;

/// Workers would not know what these have set.
const PRINTING_MODES: &str = "setlocale uselocale register_printf_specifier register_printf_function";

/// Of each real or integer that an update adds to.
fn part_bytes(access: &Access) -> i64 {
    access.update.as_ref().map_or(1, |source| source.update.targets[0].part_bytes() as i64)
}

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

    /// Each rank has its own, which stands for rank 0's.
    fn is_standard_stream(&self, access: &Access) -> bool {
        let residence =
            self.candidate.object(access.base).map(|object| &self.candidate.whole.program[object].residence);
        !access.is_write
            && matches!(residence, Some(Residence::Static { unit: None, symbol, .. }) if symbol == "stdout" || symbol == "stderr")
    }

    fn needs_section(&self, access: &Access) -> bool {
        let is_copied = self.sharing.scratch.iter().any(|scratch| scratch.base == access.base);
        // Only the copy of an array statement looks at its bounds again.
        let is_in_head = access.path.is_empty() && !access.is_write && !self.candidate.the_loop.is_implied;
        let is_elsewhere = is_copied
            || self.sharing.deferral.holds(access)
            || self.is_always_sent(access)
            || self.is_standard_stream(access);
        !(access.is_summary || is_in_head || is_elsewhere || self.trace.atoms[access.base] == Atom::Constant)
    }

    fn footprint_of(&self, access: &Access) -> Result<Kind, Obstacle> {
        let is_known = |poly: &Poly| self.trace.is_bounded(poly, true) && self.nodes.can_reach_all(poly);
        if !is_known(&access.base.into()) {
            return Err(Obstacle::at(format!("no test on entry can tell where `{}` lies", access.name), access.place));
        }
        // A base must be one address. Of a subscript, the least and the greatest value may do.
        let for_base = self.loops_to_spell_out(access, false);
        let for_offset = self.loops_to_spell_out(access, is_known(&access.offset)).into_keys();
        let each = for_offset.map(|id| (id, Pace::EachIfFine)).chain(for_base).collect();
        Ok(self.kind(access, each, BTreeSet::new()))
    }

    /// The sections of the updates that go to the log, if the inspector can find them all.
    pub(super) fn scatters(&self) -> Option<Kinds> {
        let (trace, deferral, mut kinds) = (self.trace, &self.sharing.deferral, Kinds::default());
        if !deferral.has(Purpose::Log) || !trace.rare_paths.is_empty() {
            return None;
        }
        let stores = trace.accesses.iter().filter(|access| access.is_write && !access.is_summary);
        for access in stores.filter(|access| deferral.holds(access) && deferral.is_logged(access)) {
            let is_known = trace.is_bounded(&access.offset, true) && self.nodes.can_reach_all(&access.offset);
            let has_length = |object| self.candidate.whole.program[object].bytes.is_some();
            // The runtime sees to the rest of the address.
            let is_aligned = access.offset.constant() % part_bytes(access) == 0;
            if !is_aligned || (!is_known && !self.candidate.object(access.base).is_some_and(has_length)) {
                return None;
            }
            kinds.add(self.footprint_of(access).ok()?, access, 0);
        }
        Some(kinds)
    }

    /// The bytes of the widest number that its log adds to.
    pub(super) fn widest_sum(&self) -> usize {
        let deferral = &self.sharing.deferral;
        let logged = self.trace.accesses.iter().filter(|access| deferral.holds(access) && deferral.is_logged(access));
        logged.map(part_bytes).max().unwrap_or(1) as usize
    }

    /// Whether an update that is done at once has the same arithmetic as one that goes through the log.
    pub(super) fn can_add_in_place(&self) -> bool {
        let logs = self.sharing.deferral.lanes.iter().filter(|lane| lane.purpose == Purpose::Log);
        let mut updates = logs.flat_map(|lane| &lane.sources).map(|(source, _)| &source.update);
        updates.all(|update| update.targets[0].class != Class::Complex)
            && !self.candidate.whole.members.iter().any(|member| member.is_loose)
    }

    /// Or why ranks cannot share the loop.
    pub(super) fn footprints(&self, has_scatters: bool) -> Result<Kinds, Obstacle> {
        let (whole, trace) = (self.candidate.whole, self.trace);
        if self.sharing.wavefront && !self.sharing.deferral.lanes.is_empty() {
            return Err(Obstacle::new("it is a wavefront with sums"));
        } else if let Some((.., place)) = trace.rare_paths.first().filter(|_| whole.program.may_call(PRINTING_MODES)) {
            return Err(Obstacle::at("it may print or stop, and the program changes how numbers are printed", *place));
        } else if let Some((.., place)) = trace.rare_paths.first().filter(|_| self.sharing.deferral.has(Purpose::Log)) {
            return Err(Obstacle::at("it is a scatter that may print or stop", *place));
        } else if let Some((.., place)) =
            trace.rare_paths.first().filter(|_| trace.nests.iter().any(|nest| nest.bounds.is_none()))
        {
            // Output waits for all ranks, and passes that the source never comes to need not end.
            return Err(Obstacle::at("it may print or stop, and holds a loop without a counter", *place));
        } else if self.sharing.deferral.has(Purpose::Log) && !has_scatters {
            return Err(Obstacle::new("no test on entry can tell which elements it adds to"));
        } else if let Some(id) = trace.callees.iter().find(|id| !whole.members[id.unit].is_editable) {
            let name = &whole.program.procedure(*id).name;
            return Err(Obstacle::new(&format!("it calls `{name}`, whose file cannot be compiled again")));
        }
        let mut kinds = Kinds::default();
        for access in trace.accesses.iter().filter(|access| self.needs_section(access)) {
            // Of a descriptor, compiled code may read other words than those that decide an address.
            let is_word = matches!(access.class, Class::Pointer | Class::Signed) && access.bytes == 8.into();
            let has_margin = is_word && !access.is_write && whole.program.units[access.place.unit].has_descriptors;
            kinds.add(self.footprint_of(access)?, access, if has_margin { LONGEST_DESCRIPTOR } else { 0 });
        }
        Ok(kinds)
    }

    pub(super) fn add_footprints(&mut self, kinds: &Kinds) {
        self.add_trees(kinds, |tables, kind| super::Section {
            base: tables.nodes.atom(kind.base),
            is_write: kind.is_write,
            // Fortran has no pointer to outside its object.
            is_start: tables.is_start(kind.base) || tables.candidate.unit().has_descriptors,
            moves: tables.moves(kind),
            ..Default::default()
        });
    }
}
