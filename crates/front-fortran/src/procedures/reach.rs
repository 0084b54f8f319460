//! The variables and procedures that a text may reach, going by its words alone. It errs towards more.

use super::Lowering;
use super::entities::Entity;
use super::sites::Part;
use crate::scope::{Found, Role, ScopeKind, external_symbol, is_intrinsic, is_intrinsic_subroutine, is_listed};
use crate::source::{Text, is_assignment, is_name_byte};
use crate::syntax::{action_at, keyword_of};
use crate::tree::ScopeId;
use ir::{Expr, Kind};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

/// The words of intrinsics and statements that may keep or change a pointer.
const KEEPERS: &str = "loc transfer move_alloc signal alarm free allocate deallocate nullify associate select";
const OPERATORS: &str = "eq ne lt le gt ge and or not eqv neqv true false";

/// The names in a statement after its keywords, each with whether brackets follow. Components are left out.
fn operands(text: &Text) -> Vec<(&str, bool)> {
    let action = action_at(text);
    let keyword_range = keyword_of(text).map_or(action..action, |found| action..found.end);
    let first_group = text.string[..action].find('(').unwrap_or(action);
    let mut names = Vec::new();
    for Range { start: mut at, end } in [first_group..keyword_range.start, keyword_range.end..text.len()] {
        while at < end {
            let after = text.skip(at, is_name_byte).min(end);
            let (name, before) = (&text.string[at..after], text.string[..at].trim_end());
            let is_operator = before.ends_with('.') && text.after(after, ".").is_some() && is_listed(OPERATORS, name);
            // Without blanks, a label or a format's number may stand right before a name.
            let name =
                if at == keyword_range.end { name.trim_start_matches(|c: char| c.is_ascii_digit()) } else { name };
            if name.starts_with(|c: char| c.is_ascii_alphabetic()) && !before.ends_with('%') && !is_operator {
                names.push((name, text.after(after, "(").is_some()));
            }
            at = after.max(at + 1);
        }
    }
    names
}

#[derive(Default)]
pub struct Reach {
    pub entities: Vec<Rc<Entity>>,
    /// By their symbols.
    pub procedures: BTreeSet<String>,
    pub escapes: bool,
    /// The names that have been followed, in their scopes.
    pub seen: BTreeSet<(ScopeId, String)>,
}

impl Lowering<'_> {
    pub(super) fn reach_row(&mut self, row: usize, reach: &mut Reach) {
        let (text, known) = (self.file.original(row), reach.entities.len());
        let (at, words) = (action_at(text), keyword_of(text).map_or("", |found| found.words));
        let callee = text.after(at, "call").filter(|_| words == "call");
        let callee = callee.and_then(|at| Some(text.string[at..text.after_name(at)?].trim()));
        for (name, is_applied) in operands(text) {
            let is_one = if Some(name) == callee { is_intrinsic_subroutine } else { is_intrinsic };
            let is_called = (is_applied || Some(name) == callee) && !self.is_array(name);
            let found = self.find(name).ok();
            if is_called
                && found.as_ref().map_or(name.starts_with("ieee_"), |found| self.means_intrinsic(found, is_one))
            {
                reach.escapes |= is_listed(KEEPERS, name);
                continue;
            }
            // A string may be a function just as well as have a substring.
            let is_substring = found.is_some_and(|found| self.is_character(&found)) && text.string.contains(':');
            reach.escapes |= is_called && !is_substring;
            reach.procedures.extend(is_called.then(|| external_symbol(name)));
            self.reach_name(name, reach);
        }
        // Without blanks, `ASSIGN 10 TO K` has its variable within a word.
        if let Some((_, name)) = text.string.split_once("to").filter(|_| words == "assign") {
            self.reach_name(name.trim(), reach);
        }
        let may_allocate = reach.entities[known..].iter().any(|entity| entity.found.symbol.is("allocatable"));
        reach.escapes |= is_listed(KEEPERS, words.split(' ').next().unwrap_or_default())
            || text.string.contains("=>")
            || (may_allocate && is_assignment(text, at));
    }

    fn is_array(&mut self, name: &str) -> bool {
        self.find(name)
            .is_ok_and(|found| !found.symbol.shape.is_empty() || matches!(found.symbol.role, Role::Associated(_)))
    }

    fn reach_name(&mut self, name: &str, reach: &mut Reach) {
        if !reach.seen.insert((self.scope, name.into())) {
            return;
        }
        let (scopes, found) = (self.scopes, self.find(name).ok());
        for member in scopes.chain(self.scope).filter_map(|id| scopes[id].groups.get(name)).flatten() {
            reach.procedures.insert(external_symbol(member));
            self.reach_name(member, reach);
        }
        let specifics = scopes.specifics(self.scope, name).unwrap_or_default().into_iter().flatten();
        let symbols: Vec<_> = specifics
            .chain(found.as_deref().cloned())
            .filter_map(|found| scopes.procedure_symbol(&found.symbol))
            .collect();
        reach.escapes |= !symbols.is_empty();
        reach.procedures.extend(symbols);
        match found {
            Some(found) if matches!(found.symbol.role, Role::Procedure(_)) => {}
            Some(found) if matches!(found.symbol.role, Role::StatementFunction(..)) => reach.escapes = true,
            Some(found) => self.reach_variable(name, &found, reach),
            None => scopes[self.scope]
                .host
                .into_iter()
                .for_each(|host| self.within(host, |this| this.reach_name(name, reach))),
        }
    }

    fn reach_variable(&mut self, name: &str, found: &Found, reach: &mut Reach) {
        let (scope, symbol) = (&self.scopes[found.scope], &found.symbol);
        if symbol.shape.is_empty() && !self.entities.contains_key(&symbol.identity) {
            self.anchors.guessed.insert(symbol.identity.clone());
        }
        let entity = self.entity(name).ok();
        let is_known = entity.as_ref().is_some_and(|entity| entity.value.is_ok());
        reach.entities.extend(entity);
        // It may stand for a selector, or be a name of the host that a statement here only gives an attribute.
        let names = match (scope.kind, &symbol.role) {
            _ if is_known => Vec::new(),
            (ScopeKind::Associate, _) => {
                operands(self.file.original(scope.rows.start)).iter().map(|word| word.0).collect()
            }
            (_, Role::Unknown(_)) => vec![name],
            _ => Vec::from_iter(symbol.is("volatile").then_some(name)),
        };
        for (name, host) in names.into_iter().flat_map(|name| Some(name).zip(scope.host)) {
            self.within(host, |this| this.reach_name(name, reach));
        }
    }

    /// Of a procedure whose names cannot be looked up.
    pub(super) fn reach_unread(&mut self, id: ScopeId) -> Reach {
        let (scope, procedures) = (&self.scopes[id], self.scopes.used_procedures(id, |_| true));
        let mut reach = Reach { procedures, escapes: true, ..Reach::default() };
        for name in &scope.mentioned {
            reach.procedures.insert(external_symbol(name));
            scope.host.into_iter().for_each(|host| self.within(host, |this| this.reach_name(name, &mut reach)));
        }
        reach
    }

    /// The addresses through which an effect has this reach, and whether they escape.
    pub(super) fn handed(&self, Reach { entities, mut procedures, escapes, .. }: Reach) -> (Vec<Expr>, bool) {
        let holds_pointers = |entity: &Rc<Entity>| match &entity.value {
            Ok(value) => value.ty.record().is_some(),
            Err(_) => {
                !entity.parts.is_empty() && (entity.found.symbol.is("pointer") || !entity.found.symbol.is("volatile"))
            }
        };
        let (escapes, mut handed) = (escapes || entities.iter().any(holds_pointers), Vec::new());
        for entity in &entities {
            let reference = entity.value.as_ref().ok().and_then(|value| value.reference());
            let is_other = |handed_over: &Expr| {
                !entity.found.symbol.is("value") && reference.is_none_or(|data| data.address != *handed_over)
            };
            handed.extend(
                entity
                    .argument
                    .clone()
                    .filter(is_other)
                    .into_iter()
                    .chain(reference.map(|reference| reference.address.clone())),
            );
            let is_changed = |part: Part| match reference {
                Some(data) => escapes && data.handle.is_some(),
                None => entity.argument.is_none() || part == Part::Whole,
            };
            handed.extend(entity.parts.iter().filter(|part| is_changed(part.1)).map(|part| Expr::Address(part.0)));
        }
        // Any operator may be a defined one.
        procedures.extend(self.scopes.used_procedures(self.scope, |name| escapes && name.starts_with("operator(")));
        handed.extend(procedures.into_iter().map(Expr::Procedure));
        (handed, escapes)
    }

    /// Shows that the procedures which a scope binds to types or to pointers may be called from anywhere.
    pub(super) fn escape_bound_procedures(&mut self, id: ScopeId) {
        let scope = &self.scopes[id];
        let transfers =
            scope.symbols.iter().filter(|(name, _)| name.starts_with("read(") || name.starts_with("write("));
        let pointers = scope.symbols.values().filter(|symbol| symbol.is("procedure"));
        let names = scope.bound.iter().chain(transfers.flat_map(|(_, generic)| &generic.specifics)).map(String::as_str);
        for name in names.chain(pointers.filter_map(|symbol| symbol.value.as_ref()?.last_name())) {
            let found = scope.host.filter(|_| scope.kind == ScopeKind::Type).unwrap_or(id);
            if let Some(symbol) =
                self.scopes.find(found, name).ok().and_then(|found| self.scopes.procedure_symbol(&found.symbol))
            {
                let ((), list) =
                    self.capture(|this| this.emit(Kind::Evaluate(Expr::Escape(Expr::Procedure(symbol).into()))));
                self.unit.initialisers.extend(list);
            }
        }
    }
}
