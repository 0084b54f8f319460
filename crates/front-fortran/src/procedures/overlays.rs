//! `COMMON` and `EQUIVALENCE`, which give several variables their places in one piece of memory.
//!
//! gfortran pads a block so that each member is aligned: `COMMON /b/ i, x` with a double `x` has that at byte 8.

use super::entities::constant_axes;
use super::types::Type;
use super::value::{Value, size};
use super::{Lowered, Lowering};
use crate::scope::{Common, Found, ScopeKind, external_symbol};
use crate::tree::{Argument, ScopeId, Term, Triplet};
use ir::{Linkage, Op, Storage, Symbol, VarId, Variable};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

#[derive(Default)]
pub struct Overlays {
    laid_out: HashSet<ScopeId>,
    /// By identity.
    places: HashMap<String, Lowered<Overlaid>>,
    /// Procedures that declare a block alike share its variables.
    members: HashMap<(String, u64, u64, String), VarId>,
}

#[derive(Clone, Debug)]
pub struct Overlaid {
    pub variable: VarId,
    pub offset: u64,
    pub is_equivalenced: bool,
}

/// Variables that `EQUIVALENCE` ties together, by identity, with their offsets from a common origin.
type Segment = BTreeMap<String, (Rc<Found>, i64)>;

impl Lowering<'_> {
    /// The place of a variable, if it is in `COMMON` or `EQUIVALENCE`.
    pub(super) fn overlaid(&mut self, found: &Found) -> Option<Lowered<Overlaid>> {
        self.lay_out_overlays(found.scope);
        self.overlays.places.get(&found.symbol.identity).cloned()
    }

    pub(super) fn lay_out_overlays(&mut self, id: ScopeId) {
        // The bounds of the members need constants, which must not start this again.
        if self.overlays.laid_out.insert(id) {
            let outer = std::mem::take(&mut self.frame.wants_constant);
            self.within(id, |this| this.place_overlays());
            self.frame.wants_constant = outer;
        }
    }

    fn place_overlays(&mut self) {
        let scope = &self.scopes[self.scope];
        // A module's own `EQUIVALENCE` has a symbol that its users could not work out.
        let mut segments = match self.segments() {
            Ok(segments) if scope.kind != ScopeKind::Module || segments.is_empty() => Some(segments),
            _ => None,
        };
        for (name, block) in &scope.blocks {
            self.common_block(name, block, &mut segments);
        }
        for segment in segments.iter().flatten() {
            if let Err(why) = self.union(segment) {
                self.overlays.places.extend(segment.keys().map(|identity| (identity.clone(), Err(why.clone()))));
            }
        }
        for name in scope.shared.iter().filter(|_| segments.is_none()) {
            self.refuse_overlay(name, "an EQUIVALENCE that is not modelled");
        }
    }

    fn refuse_overlay(&mut self, name: &str, why: &str) {
        if let Ok(found) = self.find(name) {
            self.overlays.places.insert(found.symbol.identity.clone(), Err(why.into()));
        }
    }

    fn segments(&mut self) -> Lowered<Vec<Segment>> {
        let mut segments: Vec<Segment> = Vec::new();
        for list in &self.scopes[self.scope].equivalences {
            let mut new = Segment::new();
            for Argument { term, .. } in self.file.parse_arguments(list).ok_or("a list that cannot be parsed")? {
                let (found, offset) = self.equivalenced(&term)?;
                let identity = found.symbol.identity.clone();
                let known = segments.iter().position(|segment| segment.contains_key(&identity));
                let alone = Segment::from([(identity.clone(), (found, 0))]);
                let old = known.map_or(alone, |k| segments.swap_remove(k));
                let shift = -offset - old[&identity].1;
                new.extend(old.into_iter().map(|(identity, (found, at))| (identity, (found, at + shift))));
            }
            segments.push(new);
        }
        Ok(segments)
    }

    /// The variable of a member of `EQUIVALENCE`, and the member's offset in that.
    fn equivalenced(&mut self, term: &Term) -> Lowered<(Rc<Found>, i64)> {
        let found = self.find(term.last_name().ok_or("no variable")?)?;
        let (ty, bounds) = (self.declared_type(&found, None)?, self.constant_bounds(found.scope, &found.symbol.shape)?);
        let axes = Value::dense(ty.clone(), constant_axes(bounds), 0.into()).axes;
        let (mut offset, mut term) = (ir::Expr::from(0), term);
        while let Term::Apply(base, subscripts, _) = term {
            match &subscripts[..] {
                [Argument { term: Term::Triplet(range), .. }] if matches!(ty, Type::Character(_)) => {
                    let Triplet { first, .. } = &**range;
                    offset =
                        offset.with(Op::Add, first.as_ref().map_or(Ok(1), |at| self.constant_in(self.scope, at))? - 1);
                }
                _ if subscripts.len() == axes.len() => {
                    for (axis, subscript) in axes.iter().zip(subscripts) {
                        offset =
                            offset.with(Op::Add, axis.offset(self.constant_in(self.scope, &subscript.term)?.into()));
                    }
                }
                _ => return Err("too few subscripts".into()),
            }
            term = base;
        }
        Ok((found, size(&offset).ok_or("an element outside its array")? as i64))
    }

    /// Takes the segments that reach into the block out of `segments`.
    fn common_block(&mut self, name: &str, block: &Common, segments: &mut Option<Vec<Segment>>) {
        let scope = &self.scopes[self.scope];
        let is_tied = block.members.iter().any(|member| scope.shared.contains(member));
        let (mut placed, mut bytes) = (Vec::new(), 0);
        let mut result = block.members.iter().try_for_each(|member| {
            let found = self.find(member)?;
            let (size, alignment) = self.fixed_bytes(&found)?;
            let offset = u64::next_multiple_of(bytes, alignment);
            // gfortran pads for each variable that is tied to a member, whether or not the last pad has aligned it.
            if offset > bytes && scope.equivalences.iter().any(|list| list.contains(member)) {
                return Err(String::new());
            }
            bytes = offset + size;
            placed.push((found, offset));
            Ok(())
        });
        let mut tied = HashSet::new();
        for (found, offset) in placed.clone().into_iter().filter(|_| is_tied) {
            let all = segments.iter_mut().flatten();
            let Some(segment) = all.into_iter().find(|segment| segment.contains_key(&found.symbol.identity)) else {
                continue;
            };
            let origin = offset as i64 - segment[&found.symbol.identity].1;
            for (identity, (other, at)) in std::mem::take(segment) {
                let is_aligned = |(_, alignment): (u64, u64)| origin + at >= 0 && (origin + at) % alignment as i64 == 0;
                if !self.fixed_bytes(&other).is_ok_and(is_aligned) {
                    result = Err(String::new());
                }
                placed.push((other, (origin + at).max(0) as u64));
                tied.insert(identity);
            }
        }
        let label = block.label.clone().unwrap_or_else(|| external_symbol(name));
        let is_known = result.is_ok() && !label.is_empty() && (segments.is_some() || !is_tied);
        // The users of a module would define the block's symbol too, even where they never name it.
        let is_own = !matches!(scope.kind, ScopeKind::Module | ScopeKind::Block) && scope.unread.is_none();
        let is_plain = |(found, _): &(Rc<Found>, u64)| !found.symbol.is("target volatile") && !self.is_grouped(found);
        let can_be_thread_private =
            is_known && is_own && !is_tied && !name.is_empty() && !self.unit.has_threads && placed.iter().all(is_plain);
        let symbol =
            Symbol { name: label, offset: 0, linkage: Linkage::External, can_export: false, can_be_thread_private };
        let whole = self.common_variable(&format!("/{name}/"), symbol.clone(), is_known.then_some(bytes));
        self.anchors.blocks.push((whole, self.scope, name.into()));
        if !is_known {
            let why = format!("the block /{name}/, whose layout is not known");
            // Members after the first refusal have not been looked at, nor has what is tied to those.
            let others = scope.shared.iter().filter(|_| is_tied);
            block.members.iter().chain(others).for_each(|member| self.refuse_overlay(member, &why));
            return segments.iter_mut().filter(|_| is_tied).for_each(Vec::clear);
        }
        for (found, offset) in placed {
            let bytes = self.fixed_bytes(&found).ok().map(|pair| pair.0);
            let variable = self.common_variable(&found.symbol.name, Symbol { offset, ..symbol.clone() }, bytes);
            let place = Overlaid { variable, offset: 0, is_equivalenced: tied.contains(&found.symbol.identity) };
            self.overlays.places.insert(found.symbol.identity.clone(), Ok(place));
        }
    }

    fn common_variable(&mut self, name: &str, symbol: Symbol, bytes: Option<u64>) -> VarId {
        let key = (symbol.name.clone(), symbol.offset, bytes.unwrap_or(0), name.to_owned());
        let variable =
            Variable { name: name.into(), bytes, storage: Storage::Static(symbol.clone()), target_bytes: None };
        let id = *self.overlays.members.entry(key).or_insert_with(|| self.unit.add(variable));
        if let Storage::Static(known) = &mut self.unit.variables[id.0 as usize].storage {
            known.can_be_thread_private &= symbol.can_be_thread_private;
        }
        id
    }

    /// One variable for all of a segment that is not in `COMMON`.
    fn union(&mut self, segment: &Segment) -> Lowered<()> {
        let Some((first, origin)) = segment.values().min_by_key(|(_, at)| *at) else { return Ok(()) };
        let mut bytes = 0;
        for (found, at) in segment.values() {
            bytes = bytes.max((at - origin) as u64 + self.fixed_bytes(found)?.0);
        }
        let variable = self.automatic(&first.symbol.name, Some(bytes));
        if segment.values().any(|(found, _)| self.is_static(found, Some(bytes))) {
            self.make_static(variable, first.scope);
        }
        for (identity, (_, at)) in segment {
            let place = Overlaid { variable, offset: (at - origin) as u64, is_equivalenced: true };
            self.overlays.places.insert(identity.clone(), Ok(place));
        }
        Ok(())
    }
}
