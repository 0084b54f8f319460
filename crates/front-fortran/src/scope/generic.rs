//! Generic names and defined operators, to which every scope and module in reach may add procedures.

use super::{Found, Interface, Scopes, Symbol, external_symbol};
use crate::tree::ScopeId;
use std::collections::BTreeSet;

const SPELLINGS: [(&str, &str); 7] = [
    (".eq.", "=="),
    (".ne.", "/="),
    (".lt.", "<"),
    (".le.", "<="),
    (".gt.", ">"),
    (".ge.", ">="),
    ("assignment(", "operator("),
];

/// The one spelling of a name, or of a specification such as `operator(.eq.)`, among symbols.
pub fn generic_key(name: &str) -> String {
    SPELLINGS.iter().fold(name.replace(' ', ""), |key, (old, new)| key.replace(old, new))
}

impl Scopes {
    /// The procedures that `name` may stand for, in a list for each scope from the innermost on.
    pub fn specifics(&self, scope: ScopeId, name: &str) -> Result<Vec<Vec<Found>>, String> {
        let level = |id| {
            let mut all = Vec::new();
            self.add_specifics(id, name, &mut all).map(|()| all)
        };
        self.chain(scope).map(level).collect()
    }

    /// The linker's name of a symbol, if that is known to be one procedure.
    pub fn procedure_symbol(&self, symbol: &Symbol) -> Option<String> {
        match symbol.interface {
            _ if symbol.is("dummy pointer intrinsic") => None,
            Some(Interface::Body(body)) => Some(self[body].symbol.clone()),
            _ if !symbol.is("external procedure") || !symbol.specifics.is_empty() => None,
            _ => Some(symbol.label.clone().unwrap_or_else(|| external_symbol(&symbol.name))),
        }
    }

    /// The linker's names of what the `wanted` names stand for: in `scope`, in its hosts, and in all that those use.
    pub fn used_procedures(&self, scope: ScopeId, wanted: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let mut pending: Vec<_> = self.chain(scope).collect();
        let (mut seen, mut all) = (BTreeSet::new(), BTreeSet::new());
        while let Some(id) = pending.pop() {
            pending.extend(self[id].uses.iter().map(|used| used.module).filter(|module| seen.insert(*module)));
            for (_, symbol) in self[id].symbols.iter().filter(|(name, _)| wanted(name)) {
                let specifics = symbol.specifics.iter().filter_map(|name| self.find(id, name).ok());
                all.extend(specifics.filter_map(|found| self.procedure_symbol(&found.symbol)));
                all.extend(self.procedure_symbol(symbol));
            }
        }
        all
    }

    fn add_specifics(&self, id: ScopeId, name: &str, all: &mut Vec<Found>) -> Result<(), String> {
        let scope = &self[id];
        if let Some(why) = scope.unread {
            return Err(format!("`{}` has {why}", scope.name));
        }
        for specific in scope.symbols.get(name).iter().flat_map(|symbol| &symbol.specifics) {
            let found = self.find(id, specific)?;
            if all.iter().all(|other| other.symbol.identity != found.symbol.identity) {
                all.push(found);
            }
        }
        for used in &scope.uses {
            if let Some(remote) = scope.remote(used, name).filter(|remote| !self[used.module].hides(remote)) {
                self.add_specifics(used.module, remote, all)?;
            }
        }
        Ok(())
    }
}
