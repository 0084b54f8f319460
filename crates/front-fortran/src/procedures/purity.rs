//! Which `PURE` procedures may have sites. OpenMP allows no team in them, so `edit` takes the word away.
//!
//! That changes no symbol and no argument, and other units keep the module files that they were compiled with. So only
//! this text must not need the procedure to be pure.

use super::Lowering;
use super::procedure::is_procedure;
use crate::scope::ScopeKind;
use crate::source::Class;
use crate::syntax::{File, keyword_of};
use crate::tree::{Control, Kind, ScopeId};
use std::collections::HashSet;
use std::ops::Range;

/// The names that stand where a procedure may have to be pure: anywhere but in plain calls from impure procedures.
fn possibly_pure_uses(file: &File) -> HashSet<String> {
    let (scopes, rows) = (&file.scopes, &file.rows.rows);
    // For each row: whether impure calls may stand there, and the procedure whose own name does not count.
    let mut places = vec![(false, ""); rows.len()];
    for scope in scopes.ids().filter(|id| is_procedure(scopes, *id)).map(|id| &scopes[id]) {
        for row in scope.rows.clone() {
            places[row] = (!scope.is_pure && (scope.executable..scope.contains).contains(&row), &scope.name);
        }
        for statement in &scope.body {
            statement.walk(&mut |inner| {
                if matches!(inner.kind, Kind::Forall(..) | Kind::Do { control: Control::Concurrent(_), .. }) {
                    places[inner.rows.clone()].fill((false, ""));
                }
            });
        }
    }
    // A block's declarations may call only pure functions.
    for scope in scopes.ids().map(|id| &scopes[id]).filter(|scope| scope.kind == ScopeKind::Block) {
        let declarations =
            scope.rows.clone().filter(|row| matches!(rows[*row].class, Class::Type | Class::Specification));
        declarations.for_each(|row| places[row] = (false, ""));
    }
    let mut names = HashSet::new();
    for (k, (allows_impure, place)) in places.into_iter().enumerate() {
        let text = file.original(k);
        let words = keyword_of(text).map_or("", |found| found.words);
        if ["public", "private", "use"].contains(&words) && !text.string.contains("=>") {
            continue;
        }
        let squeezed = text.string.replace(' ', "");
        let is_passed = |name: &str| {
            ["(", ",", "=", "=>"].iter().any(|before| {
                squeezed.match_indices(&format!("{before}{name}")).any(|(at, found)| {
                    squeezed[at + found.len()..].chars().next().is_none_or(|next| ",)".contains(next))
                })
            })
        };
        let counts = |name: &&String| *name != place && (!allows_impure || is_passed(name));
        names.extend(rows[k].names.iter().filter(counts).cloned());
    }
    names
}

impl Lowering<'_> {
    /// Whether a procedure is not pure, or need not be.
    pub(super) fn may_be_impure(&self, id: ScopeId) -> bool {
        let scope = &self.scopes[id];
        let is_used_so = || self.pure_uses.get_or_init(|| possibly_pure_uses(self.file)).contains(&scope.name);
        let has_pure_host = scope.host.is_some_and(|host| self.scopes[host].is_pure);
        !scope.is_pure
            || (self.word_pure(id).is_some() && !scope.is("elemental module") && !has_pure_host && !is_used_so())
    }

    /// Where the first statement of a pure procedure says so.
    pub(super) fn word_pure(&self, id: ScopeId) -> Option<Range<usize>> {
        let (scope, text) = (&self.scopes[id], self.file.original(self.scopes[id].rows.start));
        let word = |at| Some(at..text.after(at, "pure")?);
        text.outermost(0..text.len(), b'p')
            .into_iter()
            .find_map(word)
            .filter(|_| scope.is("pure") && text.after(0, "module").is_none())
    }
}
