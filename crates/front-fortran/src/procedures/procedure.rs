//! A procedure: its parameters, what happens on entry and on return, and the procedures inside it.

use super::Lowering;
use super::arguments::{Passing, Returning};
use super::assignment::Showing;
use super::entities::Entity;
use super::loops::Construct;
use super::sites::Part;
use super::value::Value;
use crate::scope::{Found, Role, ScopeKind, Scopes, external_symbol, module_symbol};
use crate::source::Sentinel;
use crate::tree::{ScopeId, TypeSpec};
use ir::{Class, Expr, Kind, Linkage, Place, Procedure, Statement, Storage, VarId};
use std::collections::{BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

/// The state of the procedure that is being lowered.
#[derive(Default)]
pub struct Frame {
    pub scope: ScopeId,
    /// By identity: the parameters of the dummies that are not declared yet.
    pub arguments: HashMap<String, Vec<(VarId, Part, Place)>>,
    /// The statements of the latest declarations.
    pub entry: Vec<Statement>,
    /// The data that is freed on return.
    pub allocatables: Vec<Place>,
    /// The variables that are finalised on return, for all that is known.
    pub unmodelled: Vec<Rc<Entity>>,
    pub positions: Vec<VarId>,
    /// The indices of `FORALL` and its kin, and the dummies of statement functions.
    pub bindings: Vec<(String, Value)>,
    /// The variables that have been looked up, under their local names.
    pub named: Vec<(String, Rc<Entity>)>,
    pub constructs: Vec<Construct>,
    pub labels: u32,
    /// For each of the user's labels: the first and the last row that jumps to it.
    pub jumps: HashMap<u32, RangeInclusive<usize>>,
    /// The row before which `stayput_turn` would go, and whether that is inside its logical `IF`.
    pub turn: Option<(usize, bool)>,
    pub can_have_sites: bool,
    pub showing: Showing,
    /// The site of the assignment that is being lowered, if that is a sum.
    pub sum: Option<ir::Update>,
    pub calls: CallCounts,
    pub wants_constant: bool,
    /// How deeply statement functions are nested.
    pub depth: usize,
}

/// How many calls of some kinds have been lowered.
#[derive(Clone, Copy, Default)]
pub struct CallCounts {
    pub impure: usize,
    /// An impure elemental procedure counts too, since its calls have an order.
    pub not_elemental: usize,
}

pub fn is_procedure(scopes: &Scopes, id: ScopeId) -> bool {
    matches!(scopes[id].kind, ScopeKind::Program | ScopeKind::Subroutine | ScopeKind::Function)
}

/// Whether it is a procedure, and inside no other.
pub fn is_outermost(scopes: &Scopes, id: ScopeId) -> bool {
    is_procedure(scopes, id) && scopes[id].host.is_none_or(|host| scopes[host].kind == ScopeKind::Module)
}

/// Calls `each` on all lists of statements from `list` inwards.
pub fn for_lists(list: &mut Vec<Statement>, each: &mut dyn FnMut(&mut Vec<Statement>)) {
    each(list);
    for statement in list {
        match &mut statement.kind {
            Kind::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|inner| for_lists(inner, each)),
            Kind::Loop(the_loop) => for_lists(&mut the_loop.body, each),
            Kind::Kernel(body) | Kind::Update(_, body) => for_lists(body, each),
            _ => {}
        }
    }
}

impl Lowering<'_> {
    /// Adds a procedure and those inside it, which decide which of its variables are static.
    pub(super) fn host(&mut self, id: ScopeId) {
        let scopes = self.scopes;
        let later = scopes.ids().skip_while(|other| *other <= id);
        let within = later.take_while(|other| scopes[*other].rows.start < scopes[id].rows.end);
        let inner = within.filter(|other| scopes[*other].host == Some(id) && is_procedure(scopes, *other));
        let mut all: Vec<_> = [id].into_iter().chain(inner).map(|id| self.procedure(id)).collect();
        for procedure in &mut all {
            self.settle(procedure);
        }
        self.anchors.hosted.clear();
        if scopes[id].unread.is_some() {
            // Its entries may do whatever it does.
            for (name, dummies) in &scopes[id].entries {
                let symbol =
                    scopes[id].host.map_or(external_symbol(name), |host| module_symbol(&scopes[host].symbol, name));
                let entry = Procedure { name: name.clone(), symbol, ..all[0].clone() };
                all.push(self.unread_procedure(id, entry, 2 * dummies));
            }
        }
        self.unit.procedures.extend(all);
    }

    fn procedure(&mut self, id: ScopeId) -> Procedure {
        let scope = &self.scopes[id];
        self.frame = Frame { scope: id, labels: 100_000, ..Frame::default() };
        (self.scope, self.row) = (id, scope.rows.start);
        let is_internal = !is_outermost(self.scopes, id) || scope.kind == ScopeKind::Program;
        let mut procedure = Procedure {
            name: scope.name.clone(),
            symbol: if scope.symbol.is_empty() { format!(".{}", scope.name) } else { scope.symbol.clone() },
            linkage: if is_internal { Linkage::Internal } else { Linkage::External },
            is_entry: scope.kind == ScopeKind::Program || scope.symbol.is_empty(),
            parameters: Vec::new(),
            result: None,
            locals: Vec::new(),
            body: Vec::new(),
            position: self.positions[scope.rows.start],
        };
        if self.scopes.chain(id).any(|id| self.scopes[id].unread.is_some()) {
            return self.unread_procedure(id, procedure, 2 * scope.dummies.len() + 2);
        }
        let its_rows = scope.rows.start..scope.contains;
        for row in its_rows.clone() {
            for label in self.jumps_of(row) {
                let first = self.frame.jumps.get(&label).map_or(row, |rows| *rows.start());
                self.frame.jumps.insert(label, first..=row);
            }
        }
        let has_directives = self.has_directives(&its_rows);
        self.frame.can_have_sites = !has_directives && self.may_be_impure(id);
        let signature = self.signature(id);
        procedure.parameters = signature.clone();
        self.declare_scope(id);
        if has_directives || (scope.is("bind") && self.has_c_descriptors(id)) {
            let what = if has_directives { "directives of OpenMP or OpenACC" } else { "a descriptor of C's" };
            self.unknown(what, signature.into_iter().map(Place::load).collect(), true);
        }
        self.list(&scope.body);
        (self.row, self.frame.turn) = (scope.contains - 1, None);
        self.leave();
        if scope.kind == ScopeKind::Function && self.returning(id) == Returning::Value {
            let value = self.entity(&scope.result).and_then(|entity| entity.value.clone());
            procedure.result = value.and_then(|value| self.place(&value)).ok();
        }
        procedure.body = std::mem::take(&mut self.frame.entry);
        procedure.body.append(&mut self.out);
        procedure
    }

    fn has_directives(&self, rows: &Range<usize>) -> bool {
        let directives =
            self.file.source.directives.iter().filter(|directive| directive.sentinel == Sentinel::Parallel);
        directives.map(|directive| self.file.row_of(directive.before)).any(|row| rows.start < row && row <= rows.end)
    }

    pub(super) fn found_in(&self, scope: ScopeId, name: &str) -> Found {
        Found { scope, symbol: self.scopes[scope].symbols.get(name).cloned().unwrap_or_default() }
    }

    /// The parameters, in the order in which a call passes them.
    fn signature(&mut self, id: ScopeId) -> Vec<Place> {
        let (scope, mut parameters, mut lengths) = (&self.scopes[id], Vec::new(), Vec::new());
        if scope.kind == ScopeKind::Function && self.returning(id) != Returning::Value {
            let result = self.found_in(id, &scope.result);
            let is_described = self.returning(id) == Returning::Descriptor;
            parameters.push(self.word(&result, if is_described { Part::Hidden } else { Part::Data }));
            if !is_described && !result.symbol.shape.is_empty() {
                parameters.push(self.word(&result, Part::Hidden));
            }
            if self.is_character(&result) {
                parameters.push(self.word(&result, Part::Length));
            }
        }
        for name in scope.dummies.iter().filter(|name| *name != "$label") {
            let dummy = self.found_in(id, name);
            let passing = Passing::of(&dummy.symbol);
            parameters.push(match passing {
                Passing::Value => self.word(&dummy, Part::Whole),
                Passing::Descriptor => self.word(&dummy, Part::Hidden),
                Passing::Address | Passing::Strided => self.word(&dummy, Part::Data),
            });
            for k in (0..dummy.symbol.shape.len()).filter(|_| passing == Passing::Strided) {
                parameters.extend([Part::Extent(k), Part::Stride(k)].map(|part| self.word(&dummy, part)));
            }
            if self.is_character(&dummy) && !scope.is("bind") {
                lengths.push(self.word(&dummy, Part::Length));
            }
        }
        [parameters, lengths].concat()
    }

    fn word(&mut self, dummy: &Found, part: Part) -> Place {
        let class =
            if matches!(part, Part::Data | Part::Hidden | Part::Whole) { Class::Pointer } else { Class::Signed };
        let outward =
            (part == Part::Whole).then(|| self.outward_type(dummy).and_then(|ty| ty.place(0.into())).ok()).flatten();
        let (class, bytes) = outward.map_or((class, 8), |place| (place.class, place.bytes));
        let id = self.automatic(&part.name(&dummy.symbol.name), Some(bytes));
        let place = Place::variable(id, class, bytes);
        self.frame.arguments.entry(dummy.symbol.identity.clone()).or_default().push((id, part, place.clone()));
        place
    }

    /// Declares all variables for which that takes statements. The others are declared when they are first named.
    pub(super) fn declare_scope(&mut self, id: ScopeId) {
        let scope = &self.scopes[id];
        for symbol in scope.symbols.values() {
            let is_simple = match &symbol.ty {
                Some(TypeSpec::Intrinsic(base, _)) => base != "character",
                ty => ty.is_none(),
            };
            let is_local = !symbol.is("parameter external procedure") && !scope.common.contains(&symbol.name);
            let is_plain = is_simple && symbol.shape.is_empty() && !symbol.is("allocatable pointer");
            let is_variable = matches!(symbol.role, Role::Variable) && (scope.kind == ScopeKind::Block || !is_plain);
            if !(symbol.is("dummy result") || (is_local && is_variable)) {
                continue;
            }
            let Ok(entity) = self.entity(&symbol.name) else { continue };
            let Err(why) = &entity.value else { continue };
            let is_finalised = !is_simple && !self.is_character(&entity.found) && !symbol.is("pointer");
            if is_finalised && (symbol.is("intent(out)") || !(symbol.is("dummy") || self.is_saved(&entity.found))) {
                self.frame.unmodelled.push(entity.clone());
            }
            // Its bounds may call anything.
            if !symbol.shape.is_empty() || (is_finalised && symbol.is("intent(out)")) {
                self.out.append(&mut self.frame.entry);
                self.unknown_of(why, std::slice::from_ref(&entity));
            }
        }
        self.out.append(&mut self.frame.entry);
        self.initialise_pointers(id);
    }

    /// Frees and finalises the variables of all scopes but those that had these many.
    pub(super) fn clean_up(&mut self, allocatables: usize, unmodelled: usize) {
        for k in allocatables..self.frame.allocatables.len() {
            self.library_call("free", self.frame.allocatables[k].clone().load(), None);
        }
        let entities = self.frame.unmodelled[unmodelled..].to_vec();
        if !entities.is_empty() {
            self.unknown_of("a variable that may be finalised", &entities);
        }
    }

    pub(super) fn leave(&mut self) {
        self.clean_up(0, 0);
    }

    /// Once it is known which of its variables are static.
    fn settle(&mut self, procedure: &mut Procedure) {
        let is_automatic = |this: &Self, id: VarId| this.unit[id].storage == Storage::Automatic;
        for place in procedure.parameters.iter_mut().rev() {
            let Expr::Address(id) = place.address else { continue };
            if !is_automatic(self, id) {
                let passed = Place {
                    address: Expr::Address(self.automatic(&self.unit[id].name.clone(), Some(place.bytes))),
                    ..place.clone()
                };
                let kind = Kind::Store(std::mem::replace(place, passed.clone()), passed.load());
                procedure.body.insert(0, Statement::new(kind, procedure.position));
            }
        }
        for_lists(&mut procedure.body, &mut |list| {
            list.retain(|statement| !matches!(statement.kind, Kind::Declare(id, _) if !is_automatic(self, id)));
            list.iter_mut().for_each(|statement| self.complete_site(statement));
        });
        let mut named = BTreeSet::new();
        let mut note = |expr: &Expr| {
            expr.walk(&mut |part| named.extend(if let Expr::Address(id) = part { Some(*id) } else { None }))
        };
        procedure.parameters.iter().chain(&procedure.result).for_each(|place| note(&place.address));
        for statement in &procedure.body {
            statement.walk(&mut |inner| {
                inner.operands().into_iter().chain(inner.target().map(|place| &place.address)).for_each(&mut note);
                if let Kind::Declare(id, _) = inner.kind {
                    note(&Expr::Address(id));
                }
            });
        }
        procedure.locals = named.into_iter().filter(|id| is_automatic(self, *id)).collect();
    }
}
