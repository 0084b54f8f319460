//! What names mean: scopes, their symbols, and association by use and by host.

mod generic;
mod intrinsic;
mod lists;
mod module_file;
mod modules;
mod symbol;

pub use generic::generic_key;
pub use intrinsic::{is_intrinsic, is_intrinsic_function, is_intrinsic_subroutine, is_listed};
pub use symbol::{Binding, Interface, Role, Symbol, external_symbol, module_symbol, type_key};

use crate::tree::{ScopeId, Statement, Term, TypeSpec};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut, Range};
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ScopeKind {
    #[default]
    Module,
    Program,
    Subroutine,
    Function,
    Block,
    Associate,
    /// The components of a derived type.
    Type,
    /// The dummies of a procedure whose body is elsewhere.
    Interface,
    BlockData,
}

#[derive(Clone, Debug)]
pub struct Use {
    pub module: ScopeId,
    pub only: bool,
    /// Each local name with the module's.
    pub names: Vec<(String, String)>,
}

/// A `COMMON` block, as one scope declares it.
#[derive(Clone, Debug, Default)]
pub struct Common {
    pub members: Vec<String>,
    /// As [`Symbol::label`].
    pub label: Option<String>,
}

#[derive(Debug, Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub name: String,
    pub host: Option<ScopeId>,
    pub rows: Range<usize>,
    /// The row at which its inner procedures begin.
    pub contains: usize,
    pub symbols: BTreeMap<String, Symbol>,
    pub uses: Vec<Use>,
    pub implicit: BTreeMap<u8, TypeSpec>,
    pub is_private: bool,
    /// The names whose access is stated.
    pub private: BTreeMap<String, bool>,
    /// What it has that makes all its names unknown.
    pub unread: Option<&'static str>,
    /// It has further names that begin in one of these ways, but nothing is known of them.
    pub prefixes: Vec<&'static str>,
    pub extends: Option<String>,
    pub dummies: Vec<String>,
    pub result: String,
    pub is_elemental: bool,
    pub is_pure: bool,
    pub body: Vec<Statement>,
    /// All words of its own text.
    pub mentioned: BTreeSet<String>,
    /// The names in `SAVE`, `DATA`, `NAMELIST` and statement functions.
    pub kept: BTreeSet<String>,
    /// The names in `EQUIVALENCE` and in selectors.
    pub shared: BTreeSet<String>,
    pub common: BTreeSet<String>,
    pub saves_all: bool,
    pub has_state: bool,
    /// The linker's name of a procedure, or what a module adds to its names. It is empty if it cannot be read.
    pub symbol: String,
    /// The prefixes of a procedure, and `bind`. For a type: `final`, `generic` and `extension`.
    pub attributes: BTreeSet<String>,
    /// The row that follows its declarations.
    pub executable: usize,
    /// Its names, in the order in which they are given a type.
    pub order: Vec<String>,
    /// Blank `COMMON` has an empty name.
    pub blocks: BTreeMap<String, Common>,
    /// The lists of `EQUIVALENCE`, unparsed.
    pub equivalences: Vec<String>,
    /// The variables in `SAVE`, and those in `DATA`.
    pub saved: BTreeSet<String>,
    pub initialised: BTreeSet<String>,
    /// The names that each namelist and statement function stands for.
    pub groups: BTreeMap<String, Vec<String>>,
    /// For a type: all the words of its bindings.
    pub bound: Vec<String>,
    /// Its specific bindings, without those that it inherits.
    pub bindings: BTreeMap<String, Binding>,
    /// Its generic ones likewise, by their [`generic_key`], each with the names of its specific ones.
    pub generics: BTreeMap<String, Vec<String>>,
    /// The name of each `ENTRY`, and how many dummies it has.
    pub entries: Vec<(String, usize)>,
}

impl Scope {
    /// As [`Symbol::is`].
    pub fn is(&self, attributes: &str) -> bool {
        symbol::has_any(&self.attributes, attributes)
    }

    /// The name that the module of `used` has for a local one, if that gives access to it.
    fn remote<'a>(&'a self, used: &'a Use, local: &'a str) -> Option<&'a str> {
        let mut others = self.uses.iter().filter(|other| other.module == used.module).flat_map(|other| &other.names);
        match used.names.iter().find(|pair| pair.0 == local) {
            Some((_, remote)) => Some(remote),
            None if used.only || others.any(|pair| pair.1 == local && pair.0 != local) => None,
            None => Some(local),
        }
    }

    /// Whether this module keeps a name to itself.
    pub fn hides(&self, name: &str) -> bool {
        self.private.get(name).copied().unwrap_or(self.is_private) && self.unread.is_none()
    }
}

/// A symbol, and the scope that it belongs to.
#[derive(Clone, Debug)]
pub struct Found {
    pub scope: ScopeId,
    pub symbol: Symbol,
}

#[derive(Debug, Default)]
pub struct Scopes {
    all: Vec<Scope>,
    pub modules: BTreeMap<String, ScopeId>,
    pub externals: BTreeMap<String, ScopeId>,
    /// The module files that were found.
    pub files: Vec<PathBuf>,
    /// They are not sought in the current folder.
    is_moved: bool,
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.all[id.0]
    }
}

impl IndexMut<ScopeId> for Scopes {
    fn index_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.all[id.0]
    }
}

/// A symbol, no symbol, or the reason why that is not known.
type Search = Result<Option<Found>, String>;

impl Scopes {
    /// For a text that is read again in another place, where only the given folders hold its modules.
    pub fn moved() -> Scopes {
        Scopes { is_moved: true, ..Scopes::default() }
    }

    pub fn add(&mut self, kind: ScopeKind, name: &str, host: Option<ScopeId>, rows: Range<usize>) -> ScopeId {
        self.all.push(Scope { kind, name: name.into(), host, rows, ..Scope::default() });
        ScopeId(self.all.len() - 1)
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ScopeId> + use<> {
        (0..self.all.len()).map(ScopeId)
    }

    fn new_symbol(&self, scope: ScopeId, name: &str) -> Symbol {
        let owner = if self[scope].kind == ScopeKind::Module { self[scope].name.clone() } else { scope.0.to_string() };
        Symbol { name: name.into(), identity: format!("{owner}:{name}"), ..Symbol::default() }
    }

    pub fn declare(&mut self, scope: ScopeId, name: &str) -> &mut Symbol {
        let new = self.new_symbol(scope, name);
        self[scope].symbols.entry(name.into()).or_insert(new)
    }

    /// Declares a constant of C's `int`.
    pub fn constant(&mut self, scope: ScopeId, name: &str, value: Term) {
        let symbol = self.declare(scope, name);
        symbol.attributes.insert("parameter".into());
        (symbol.ty, symbol.value) = (Some(TypeSpec::Intrinsic("integer".into(), Some(Term::integer(4)))), Some(value));
    }

    /// `scope` and the scopes around it, innermost first.
    pub fn chain(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |id| self[*id].host)
    }

    /// The program unit that a construct belongs to.
    pub fn procedure(&self, scope: ScopeId) -> ScopeId {
        self.chain(scope).find(|id| !matches!(self[*id].kind, ScopeKind::Block | ScopeKind::Associate)).unwrap_or(scope)
    }

    /// The innermost scope that can have a declaration before `row`.
    pub fn around(&self, row: usize) -> Option<ScopeId> {
        let holds = |scope: &Scope| {
            let is_headless = scope.kind == ScopeKind::Program;
            (scope.rows.start < row || (is_headless && scope.rows.start == row)) && row < scope.rows.end
        };
        self.ids().rfind(|id| holds(&self[*id]) && self[*id].kind != ScopeKind::Associate)
    }

    /// What `name` means in `scope`. A name without a declaration belongs to the outermost procedure that mentions it.
    pub fn find(&self, scope: ScopeId, name: &str) -> Result<Found, String> {
        let mut owner = self.procedure(scope);
        for id in self.chain(scope) {
            if let Some(found) = self.find_within(id, name)? {
                return Ok(found);
            }
            if self[id].kind != ScopeKind::Module && self[id].mentioned.contains(name) {
                owner = id;
            }
        }
        let mut symbol = self.new_symbol(owner, name);
        symbol.attributes.insert("undeclared".into());
        Ok(Found { scope: owner, symbol })
    }

    /// Without looking at its host.
    fn find_within(&self, id: ScopeId, name: &str) -> Search {
        let scope = &self[id];
        if let Some(why) = scope.unread {
            return Err(format!("`{name}` is unknown, because `{}` has {why}", scope.name));
        }
        if let Some(symbol) = scope.symbols.get(name) {
            return Ok(Some(Found { scope: id, symbol: symbol.clone() }));
        }
        let mut result = Ok(None);
        for used in &scope.uses {
            let (prefix, plain) = name.strip_prefix("type ").map_or(("", name), |plain| ("type ", plain));
            if let Some(remote) = scope.remote(used, plain).filter(|remote| !self[used.module].hides(remote)) {
                match self.find_within(used.module, &format!("{prefix}{remote}")) {
                    Ok(None) => {}
                    Ok(found) => return Ok(found),
                    Err(why) => result = Err(why),
                }
            }
        }
        let is_implied = scope.kind == ScopeKind::Module && (scope.kept.contains(name) || scope.shared.contains(name));
        if is_implied || scope.prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            return Err(format!("`{name}` of the module `{}` is not modelled", scope.name));
        }
        result
    }

    /// The declared type of a symbol or else its implicit one, with the scope whose names that is in.
    pub fn type_of(&self, found: &Found) -> (ScopeId, TypeSpec) {
        let letter = found.symbol.name.bytes().next().unwrap_or_default();
        let declared = found.symbol.ty.clone().map(|ty| (found.scope, ty));
        let units = self.chain(found.scope).scan(false, |was_module, id| {
            (!std::mem::replace(was_module, self[id].kind == ScopeKind::Module)).then_some(id)
        });
        let implicit = || units.filter_map(|id| Some((id, self[id].implicit.get(&letter)?.clone()))).next();
        declared.or_else(implicit).unwrap_or_else(|| (found.scope, TypeSpec::implied_by(letter)))
    }

    /// The components of the derived type that `scope` calls `name`.
    pub fn members(&self, scope: ScopeId, name: &str) -> Result<ScopeId, String> {
        match self.find(scope, &type_key(name))?.symbol.role {
            Role::Type(members) => Ok(members),
            _ => Err(format!("the type `{name}` is not known")),
        }
    }

    /// A component, which may be inherited.
    pub fn component(&self, mut members: ScopeId, name: &str) -> Result<Found, String> {
        for _ in self.ids() {
            let scope = &self[members];
            if let Some(symbol) = scope.symbols.get(name) {
                return Ok(Found { scope: members, symbol: symbol.clone() });
            }
            let Some(parent) = &scope.extends else { break };
            members = self.members(members, parent)?;
        }
        Err(format!("`{name}` is no data component"))
    }
}
