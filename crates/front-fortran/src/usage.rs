//! What a procedure does with a variable outside a region.

use crate::markers::Marked;
use crate::source::Action;
use crate::syntax::File;
use crate::tree::{Control, Kind, ScopeId, Statement, Term};
use std::collections::BTreeSet;
use std::ops::Range;

/// The last names of the variables and components that `statements` assign or count in.
pub fn assigned(statements: &[Statement]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for statement in statements {
        statement.walk(&mut |statement| match &statement.kind {
            Kind::Assign(target, _) => names.extend(target.last_name().map(String::from)),
            Kind::Do { control: Control::Counted(counter, _), .. } => _ = names.insert(counter.clone()),
            _ => {}
        });
    }
    names
}

/// Whether a statement outside the region might read what the region leaves in the local variable `name`.
/// It errs towards yes: every mention counts, unless an assignment or a loop has certainly set the variable since.
pub fn is_read_outside(file: &File, marked: &Marked, name: &str) -> bool {
    let (scopes, procedure) = (&file.scopes, file.scopes.procedure(marked.scope));
    let is_inner =
        |id: &ScopeId| scopes[*id].host == Some(procedure) && scopes[*id].rows.start >= scopes[procedure].contains;
    let sees_it = |id: ScopeId| scopes[id].mentioned.contains(name) && !scopes[id].symbols.contains_key(name);
    let region =
        marked.statements.first().zip(marked.statements.last()).map_or(0..0, |(a, b)| a.rows.start..b.rows.end);
    scopes.ids().filter(is_inner).any(sees_it) || Search { file, name, region }.reads(&scopes[procedure].body, false)
}

struct Search<'a> {
    file: &'a File<'a>,
    name: &'a str,
    region: Range<usize>,
}

impl Search<'_> {
    fn reads(&self, statements: &[Statement], mut is_set: bool) -> bool {
        for statement in statements {
            if self.region.contains(&statement.rows.start) && statement.rows.end <= self.region.end {
                is_set = false;
                continue;
            }
            let holds_region = statement.rows.contains(&self.region.start);
            is_set &= !holds_region && !matches!(statement.kind, Kind::Action(Action::Landing(_)));
            let rows = statement.own_rows().into_iter().flat_map(|row| &self.file.rows.rows[row].names);
            let sets = match &statement.kind {
                Kind::Assign(Term::Name(name), _) | Kind::Do { control: Control::Counted(name, _), .. } => {
                    name == self.name
                }
                _ => false,
            };
            if !is_set && rows.filter(|name| *name == self.name).count() > usize::from(sets) {
                return true;
            }
            is_set = (is_set || sets) && !holds_region;
            if statement.lists().into_iter().any(|list| self.reads(list, is_set)) {
                return true;
            }
        }
        false
    }
}
