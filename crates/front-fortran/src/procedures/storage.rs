//! Which variables are static, under which symbols, and whether each thread can have its own.

use super::value::Value;
use super::{Lowered, Lowering};
use crate::scope::{self, Found, Role, ScopeKind, module_symbol, type_key};
use crate::source::Sentinel;
use crate::tree::{ScopeId, Term};
use ir::{Expr, Kind, Linkage, Storage, Symbol, VarId, Variable};

impl Lowering<'_> {
    /// Declares what other units may share with a scope, whether or not a statement of this unit names it.
    pub(super) fn declare_statics(&mut self, id: ScopeId) {
        let scope = &self.scopes[id];
        (self.scope, self.row) = (id, scope.rows.start);
        self.escape_bound_procedures(id);
        if !scope.blocks.is_empty() {
            self.lay_out_overlays(id);
        }
        if scope.kind == ScopeKind::Module {
            let is_variable = |symbol: &&scope::Symbol| {
                let is_type = scope.symbols.contains_key(&type_key(&symbol.name));
                matches!(symbol.role, Role::Variable | Role::Unknown(_)) && !symbol.is("parameter external") && !is_type
            };
            let variables = scope.symbols.values().filter(is_variable).map(|symbol| &symbol.name);
            for name in variables.chain(&scope.kept).chain(&scope.shared) {
                // Its users know it from the module file, and must learn that it cannot be edited here.
                if self.entity(name).is_err() {
                    let symbol = scope::Symbol { name: name.clone(), ..self.found_in(id, name).symbol };
                    self.allot_unmodelled(&Found { scope: id, symbol });
                }
            }
            self.initialise_pointers(id);
        }
    }

    /// Adds the stores of declarations such as `real, pointer :: p => x`.
    pub(super) fn initialise_pointers(&mut self, id: ScopeId) {
        for symbol in self.scopes[id].symbols.values().filter(|symbol| symbol.is("pointer")) {
            let Some(target) = symbol.value.as_ref().filter(|value| **value != Term::NULL) else { continue };
            let (result, list) = self.capture(|this| this.point(&Term::Name(symbol.name.clone()), target));
            let is_plain = |statement: &ir::Statement| matches!(statement.kind, Kind::Store(..) | Kind::Declare(..));
            if result.is_ok() && list.iter().all(is_plain) {
                self.unit.initialisers.extend(list);
            }
        }
    }

    /// Whether a statement of its scope gives it `SAVE`.
    pub(super) fn is_saved(&self, found: &Found) -> bool {
        let (scope, symbol) = (&self.scopes[found.scope], &found.symbol);
        matches!(scope.kind, ScopeKind::Module | ScopeKind::Program)
            || scope.saves_all
            || scope.saved.contains(&symbol.name)
            || symbol.is("save")
            || symbol.value.is_some()
    }

    /// For a variable of this many bytes that is no dummy. One whose size only the run knows never is.
    pub(super) fn is_static(&self, found: &Found, bytes: Option<u64>) -> bool {
        let (options, procedure) = (self.file.options, &self.scopes[self.scopes.procedure(found.scope)]);
        let is_hidden = |bytes| (options.static_locals || bytes > options.stack_bytes) && !procedure.is("recursive");
        let is_initialised = self.scopes[found.scope].initialised.contains(&found.symbol.name);
        let is_kept = |bytes| self.is_saved(found) || is_initialised || is_hidden(bytes);
        !found.symbol.is("result") && bytes.is_some_and(is_kept)
    }

    /// Whether each of the threads that may run this procedure at once would have its own of a variable that is added.
    pub(super) fn is_reentrant(&self) -> bool {
        let added = Found { scope: self.scopes.procedure(self.scope), symbol: scope::Symbol::default() };
        self.scopes[added.scope].kind == ScopeKind::Program || !self.is_static(&added, Some(16))
    }

    /// Whether a namelist or a statement function reaches it under another name.
    pub(super) fn is_grouped(&self, found: &Found) -> bool {
        let scopes = self.scopes.chain(self.scope).chain([found.scope]);
        scopes.flat_map(|id| self.scopes[id].groups.values()).any(|names| names.contains(&found.symbol.name))
    }

    pub(super) fn is_thread_private(&self, found: &Found) -> bool {
        let scope = &self.scopes[found.scope];
        let holds = |word: &str| scope.blocks.get(word).is_some_and(|block| block.members.contains(&found.symbol.name));
        let mut lists = self.file.source.directives.iter().filter(|directive| directive.sentinel == Sentinel::Parallel);
        found.symbol.is("threadprivate")
            || lists.any(|directive| {
                let list = directive.text.strip_prefix("threadprivate").unwrap_or_default();
                list.split(|c| "(/, )".contains(c)).any(|word| word == found.symbol.name || holds(word))
            })
    }

    /// Moves a variable of a procedure to static memory, under a name of this unit's own.
    pub(super) fn make_static(&mut self, id: VarId, scope: ScopeId) {
        let (owner, variable) = (&self.scopes[self.scopes.procedure(scope)], &mut self.unit.variables[id.0 as usize]);
        if variable.storage == Storage::Automatic {
            let name = format!("{}.{}.{}", owner.name, variable.name, id.0);
            let symbol =
                Symbol { name, offset: 0, linkage: Linkage::Internal, can_export: false, can_be_thread_private: false };
            variable.storage = Storage::Static(symbol);
        }
    }

    /// The memory of a variable that is no dummy, and is neither in `COMMON` nor in `EQUIVALENCE`.
    pub(super) fn allot(&mut self, found: &Found, bytes: Option<u64>) -> VarId {
        let (scope, symbol) = (&self.scopes[found.scope], &found.symbol);
        let can_be_copied = !symbol.is("target volatile") && !self.is_grouped(found) && !self.unit.has_threads;
        if scope.kind != ScopeKind::Module {
            let id = self.automatic(&symbol.name, bytes);
            if self.is_static(found, bytes) {
                self.make_static(id, found.scope);
                // `-finit-real` and its kin treat a variable otherwise once it has `SAVE`.
                let can_be_saved = self.is_saved(found) || !self.file.options.static_locals;
                let is_plain = scope.kind != ScopeKind::Block && !scope.is("pure elemental");
                if can_be_copied && can_be_saved && is_plain && !self.has_defaults(found) {
                    self.allow_thread_private(id, found);
                }
            }
            return id;
        }
        let is_here = !scope.rows.is_empty();
        let has_submodules =
            || self.scopes.ids().any(|id| self.scopes[id].host == Some(found.scope) && self.scopes[id].is("module"));
        let is_hidden = is_here && symbol.label.is_none() && scope.hides(&symbol.name) && !has_submodules();
        let labelled = Symbol {
            name: symbol.label.clone().unwrap_or_else(|| module_symbol(&scope.symbol, &symbol.name)),
            offset: 0,
            linkage: if is_hidden { Linkage::Internal } else { Linkage::External },
            can_export: is_hidden && symbol.name != "loc",
            can_be_thread_private: can_be_copied && !is_here,
        };
        let id = self.unit.add(Variable {
            name: symbol.name.clone(),
            bytes,
            storage: Storage::Static(labelled),
            target_bytes: None,
        });
        self.anchors.declarations.insert(id, found.clone());
        if can_be_copied && is_here && symbol.label.is_none() {
            self.allow_thread_private(id, found);
        }
        id
    }

    pub(super) fn allot_unmodelled(&mut self, found: &Found) -> VarId {
        let is_named = self.scopes[found.scope].kind == ScopeKind::Module && found.symbol.label.as_deref() != Some("");
        let id = if is_named { self.allot(found, None) } else { self.automatic(&found.symbol.name, None) };
        self.make_static(id, found.scope);
        if let Storage::Static(symbol) = &mut self.unit.variables[id.0 as usize].storage {
            (symbol.can_export, symbol.can_be_thread_private) = (false, false);
        }
        id
    }

    fn has_defaults(&mut self, found: &Found) -> bool {
        self.outward_type(found).is_ok_and(|ty| ty.record().is_some_and(|record| record.has_defaults))
    }

    fn allow_thread_private(&mut self, id: VarId, found: &Found) {
        if let Storage::Static(symbol) = &mut self.unit.variables[id.0 as usize].storage {
            symbol.can_be_thread_private = true;
            self.anchors.declarations.insert(id, found.clone());
        }
    }

    /// Once all statements are lowered.
    pub(super) fn withdraw_guesses(&mut self) {
        for (id, found) in &self.anchors.declarations {
            if let Storage::Static(symbol) = &mut self.unit.variables[id.0 as usize].storage {
                let is_local = self.scopes[found.scope].kind != ScopeKind::Module;
                symbol.can_be_thread_private &= !(is_local && self.anchors.guessed.contains(&found.symbol.identity));
            }
        }
    }

    /// Gives a record that is not saved its default values, some of which may be missing.
    pub(super) fn initialise(&mut self, value: &Value) -> Lowered<()> {
        if value.ty.record().is_some_and(|record| record.has_defaults) {
            let place = self.place(value)?;
            self.for_each(&value.axes, |this| this.perhaps(Kind::Store(place, Expr::unknown())));
        }
        Ok(())
    }
}
