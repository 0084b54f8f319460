//! The places in the text that `edit` can change, and what can be spelled at each.

use super::Lowering;
use super::array_sites::Sections;
use super::entities::Entity;
use super::reduction_sites::Reduction;
use super::types::Type;
use super::updates::UpdateAnchor;
use crate::scope::{Found, Role, ScopeKind, is_listed};
use crate::tree::ScopeId;
use ir::{Expr, Kind, Site, SiteId, Statement, VarId};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

/// The intrinsics through which variables are spelled. A variable with such a name cannot be their argument.
pub const INQUIRIES: &str = "loc size lbound len allocated associated present";

/// What a variable of the IR is to its entity. The numbers of dimensions begin at 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Whole,
    /// The memory of an `EQUIVALENCE`, in which the entity has this offset.
    Union(u64),
    /// The address of its first element.
    Data,
    Lower(usize),
    Extent(usize),
    Stride(usize),
    Length,
    /// Fortran cannot spell it.
    Hidden,
}

impl Part {
    pub fn name(self, entity: &str) -> String {
        match self {
            Part::Lower(k) => format!("{entity}.lower{}", k + 1),
            Part::Extent(k) => format!("{entity}.extent{}", k + 1),
            Part::Stride(k) => format!("{entity}.stride{}", k + 1),
            Part::Length => format!("{entity}.length"),
            _ => entity.into(),
        }
    }
}

/// How a site names a variable.
#[derive(Clone)]
pub struct Spelling {
    pub name: String,
    pub entity: Rc<Entity>,
    pub part: Part,
}

pub struct Head {
    /// Where its bounds stand in the text of its statement.
    pub bounds: Range<usize>,
    /// None for `DO CONCURRENT` and `FORALL`, whose index is its own.
    pub counter: Option<String>,
    pub ty: Type,
}

/// How the copy is made to run one chunk.
pub enum Copying {
    /// By other bounds. It keeps its step, if that is this constant.
    Loop(Head, Option<i64>),
    Sections(Sections),
    Reduction(Box<Reduction>),
}

pub struct LoopAnchor {
    pub scope: ScopeId,
    pub rows: Range<usize>,
    pub copying: Copying,
    /// The loop that ends its body.
    pub inner: Option<SiteId>,
    pub spellings: BTreeMap<VarId, Spelling>,
    /// The variables through which the counters of the loops within it are found.
    pub counters: BTreeSet<VarId>,
}

#[derive(Default)]
pub struct Anchors {
    sites: u32,
    pub loops: HashMap<SiteId, LoopAnchor>,
    pub updates: HashMap<SiteId, UpdateAnchor>,
    /// By [`ir::Cut::id`]: the rows, and whether it is only the action of the logical `IF` there.
    pub cuts: Vec<(Range<usize>, bool)>,
    /// As [`super::procedure::Frame::turn`].
    pub turns: HashMap<SiteId, (usize, bool)>,
    /// The variable of a whole `COMMON` block, a scope that declares it, and its name.
    pub blocks: Vec<(VarId, ScopeId, String)>,
    /// Of the variables of modules, and of others that can be thread-private.
    pub declarations: BTreeMap<VarId, Found>,
    /// The identities of dummy procedures, and of words that only refused statements have, which may be keywords or
    /// functions. No edit names them.
    pub guessed: HashSet<String>,
    /// The variables of the latest host that the procedures inside it name.
    pub hosted: BTreeMap<String, Rc<Entity>>,
}

impl Anchors {
    pub fn next(&mut self) -> SiteId {
        self.sites += 1;
        SiteId(self.sites - 1)
    }
}

impl Lowering<'_> {
    /// The site of a call or an effect of this statement.
    pub(super) fn turn(&mut self) -> Option<SiteId> {
        let (place, id) = (self.frame.turn?, self.anchors.next());
        self.anchors.turns.insert(id, place);
        Some(id)
    }

    /// Its sets are filled by [`Lowering::complete_site`].
    pub(super) fn site(&mut self, anchor: LoopAnchor) -> Site {
        let (id, last_line) = (self.anchors.next(), self.positions[anchor.rows.end - 1].line);
        let (ends_in_loop, is_reentrant) = (anchor.inner.is_some(), self.is_reentrant());
        self.anchors.loops.insert(id, anchor);
        let (values, addresses, privatisable, privatisable_targets, aggregates, declared) = Default::default();
        Site {
            id,
            last_line,
            values,
            addresses,
            privatisable,
            privatisable_targets,
            aggregates,
            ends_in_loop,
            can_be_split: false,
            declared,
            is_reentrant,
            is_search: false,
        }
    }

    /// The spellings of what has been looked up since `named` had this length, and is in reach here.
    pub(super) fn spellings_since(&mut self, length: usize) -> BTreeMap<VarId, Spelling> {
        let (mut named, mut seen) = (self.frame.named.split_off(length), HashSet::new());
        named.retain(|(name, entity)| seen.insert((name.clone(), Rc::as_ptr(entity))));
        let spellings = self.spellings(&named);
        self.frame.named.extend(named);
        spellings
    }

    fn spellings(&mut self, named: &[(String, Rc<Entity>)]) -> BTreeMap<VarId, Spelling> {
        let mut all = BTreeMap::new();
        for (name, entity) in named.iter().filter(|(name, entity)| entity.value.is_ok() && !name.starts_with('#')) {
            if self.find(name).is_ok_and(|found| found.symbol.identity == entity.found.symbol.identity) {
                let spelling = |part| Spelling { name: name.clone(), entity: entity.clone(), part };
                all.extend(entity.parts.iter().map(|&(id, part)| (id, spelling(part))));
            }
        }
        all
    }

    /// Fills the sets of a loop's site, once all that the procedures of its host name is known.
    pub(super) fn complete_site(&mut self, statement: &mut Statement) {
        let Kind::Loop(the_loop) = &mut statement.kind else { return };
        let Some(site) = &mut the_loop.site else { return };
        let Some(mut anchor) = self.anchors.loops.remove(&site.id) else { return };
        self.scope = anchor.scope;
        let is_certain =
            |this: &Self, spelling: &Spelling| !this.anchors.guessed.contains(&spelling.entity.found.symbol.identity);
        anchor.spellings.retain(|_, spelling| is_certain(self, spelling));
        let has_clauses = matches!(anchor.copying, Copying::Loop(..));
        for (id, spelling) in anchor
            .spellings
            .iter()
            .filter(|(_, spelling)| has_clauses && self.can_be_private(&spelling.name, &spelling.entity))
        {
            site.privatisable.extend((spelling.part == Part::Whole).then_some(id));
            site.privatisable_targets.extend(self.unit[*id].target_bytes.as_ref().map(|_| id));
            let is_number =
                spelling.entity.value.as_ref().is_ok_and(|value| value.axes.is_empty() && value.ty.record().is_none());
            site.aggregates.extend((!is_number).then_some(id));
        }
        let mut has_calls = false;
        let is_call =
            |kind: &Kind| matches!(kind, Kind::Call { callee, .. } if *callee != Expr::Procedure("free".into()));
        for inner in the_loop.body.iter().filter(|_| !self.anchors.hosted.is_empty()) {
            inner.walk(&mut |inner| has_calls |= is_call(&inner.kind));
        }
        if has_calls {
            let hosted: Vec<_> = self.anchors.hosted.clone().into_iter().collect();
            let hosted = self.spellings(&hosted);
            anchor.spellings.extend(hosted.into_iter().filter(|(_, spelling)| is_certain(self, spelling)));
        }
        for (&id, Spelling { name, entity, part }) in &anchor.spellings {
            let Ok(value) = &entity.value else { continue };
            let is_number = value.axes.is_empty() && matches!(value.ty, Type::Integer(_) | Type::Logical(_));
            site.values.extend((*part == Part::Whole && is_number).then_some(id));
            match part {
                Part::Hidden => {}
                _ if hides_own_inquiry(name, entity, *part) => {}
                Part::Whole | Part::Union(_) => _ = site.addresses.insert(id),
                _ => _ = site.values.insert(id),
            }
        }
        self.anchors.loops.insert(site.id, anchor);
    }

    /// Whether a clause may name it here, after which no other name would reach the original.
    pub(super) fn can_be_private(&self, name: &str, Entity { found, value, parts, .. }: &Entity) -> bool {
        let selects = |role: &Role| matches!(role, Role::Associated(selector) if selector.mentions(name));
        let constructs = self.scopes.chain(self.scope).filter(|id| self.scopes[*id].kind == ScopeKind::Associate);
        let is_selected =
            constructs.flat_map(|id| self.scopes[id].symbols.values()).any(|symbol| selects(&symbol.role));
        let is_plain = value.as_ref().is_ok_and(|value| value.ty.record().is_none_or(|record| !record.has_defaults));
        let is_overlaid = parts.iter().any(|(_, part)| matches!(part, Part::Union(_)));
        let has_one_name = !is_selected && !is_overlaid && !self.is_grouped(found);
        let is_variable = matches!(found.symbol.role, Role::Variable) && !found.symbol.is("pointer protected");
        is_plain && has_one_name && is_variable && name != "loc"
    }
}

/// Whether spelling `part` takes the intrinsic that the variable is named after.
fn hides_own_inquiry(name: &str, entity: &Entity, part: Part) -> bool {
    let symbol = &entity.found.symbol;
    let needs_only_address = matches!(part, Part::Whole | Part::Union(_) | Part::Data)
        && symbol.shape.is_empty()
        && !symbol.is("optional allocatable pointer");
    is_listed(if needs_only_address { "loc" } else { INQUIRIES }, name)
}
