//! The statements that tell the runtime a layout, for as long as one call lasts.
//!
//! ```fortran
//! call stayput_open_layouts()
//! call stayput_layout(x(1, 1), x(61, 79), x(1, 2), [integer(8) :: CYCLIC, SIZE, RANKS, BEFORE, CELLS, COUNT])
//! call eliminate(x)
//! call stayput_close_layouts()
//! ```
//!
//! The runtime finds a layout by the addresses of the elements, so it reaches any procedure that gets the array or a
//! section of it, however that is declared.

use super::{Directives, Layout};
use crate::bare_call::bare_call;
use crate::scope::{Role, ScopeKind, is_intrinsic};
use crate::source::Location;
use crate::splice_points::{End, INQUIRIES};
use crate::syntax::File;
use crate::tree::{Kind, ScopeId, Statement, Term, TypeSpec};
use std::collections::BTreeSet;

const OPEN: &str = "\
block
interface
  pure subroutine stayput_open_layouts() bind(c)
  end subroutine
  pure subroutine stayput_layout(first, last, next, cut) bind(c)
    use, intrinsic :: iso_c_binding
!GCC$ ATTRIBUTES NO_ARG_CHECK :: first, last, next
    integer(c_int), intent(in) :: first, last, next
    integer(c_int64_t), intent(in) :: cut(6)
  end subroutine
end interface
call stayput_open_layouts()";

/// A statement that hands arrays with layouts to a procedure.
#[derive(Clone, Debug)]
pub struct Handover {
    pub start: Location,
    pub end: End,
    pub records: Vec<String>,
}

impl Handover {
    /// The statements that put `records` in force, and those that end that.
    pub fn frame(records: &[String]) -> [Vec<String>; 2] {
        let opening = OPEN.lines().map(String::from).chain(records.iter().cloned()).chain(["end block".into()]);
        [opening.collect(), bare_call("stayput_close_layouts")]
    }
}

impl Layout {
    /// The statements that record it for the array that `site` calls `name`.
    pub fn records(&self, file: &File, site: ScopeId, name: &str) -> Vec<String> {
        let is_hidden = |name| file.scopes.find(site, name).is_ok_and(|found| !found.symbol.is("undeclared intrinsic"));
        let Some(found) = file.scopes.find(site, name).ok().filter(|_| !INQUIRIES.into_iter().any(is_hidden)) else {
            return Vec::new();
        };
        let element = |end: &str, next: usize| {
            let subscript = |d| format!("{end}({name}, {d}){}", if d == next { " + 1" } else { "" });
            format!("{name}({})", (1..=self.cuts.len()).map(subscript).collect::<Vec<_>>().join(", "))
        };
        let mut lines = Vec::new();
        for (d, cut) in (1..).zip(&self.cuts).filter_map(|(d, cut)| Some((d, cut.as_ref()?))) {
            let [first, last] = &cut.ends;
            let (before, cells) = (format!("lbound({name}, {d}) - ({first})"), format!("({last}) - ({first}) + 1"));
            let count = format!("ubound({name}, {d}) - lbound({name}, {d}) + 1");
            lines.push(format!(
                "call stayput_layout({}, {}, {}, [integer(8) :: {}, {}, {}, {before}, {cells}, {count}])",
                element("lbound", 0),
                element("ubound", 0),
                element("lbound", d),
                u8::from(cut.is_cyclic),
                cut.size,
                cut.ranks,
            ));
        }
        if matches!(found.symbol.ty, Some(TypeSpec::Derived(_, true) | TypeSpec::Other)) || lines.is_empty() {
            return Vec::new();
        }
        for (attribute, test) in [("pointer", "associated"), ("allocatable", "allocated"), ("optional", "present")] {
            if found.symbol.is(attribute) {
                lines = [vec![format!("if ({test}({name})) then")], lines, vec!["end if".into()]].concat();
            }
        }
        lines
    }
}

/// All calls, and assignments that call a function, with an argument that has a layout.
pub fn handovers(file: &File, directives: &Directives) -> Vec<Handover> {
    let mut search = Search { file, directives, found: Vec::new() };
    for scope in file.scopes.ids().filter(|id| file.scopes[*id].kind != ScopeKind::Module) {
        search.list(scope, &file.scopes[scope].body);
    }
    search.found
}

struct Search<'s> {
    file: &'s File<'s>,
    directives: &'s Directives,
    found: Vec<Handover>,
}

impl Search<'_> {
    fn list(&mut self, scope: ScopeId, statements: &[Statement]) {
        for statement in statements.iter().filter(|statement| !self.file.is_governed(scope, statement.rows.start)) {
            match &statement.kind {
                Kind::Where(_) | Kind::Forall(..) => {}
                Kind::Scoped(inner, lists) => lists.iter().for_each(|list| self.list(*inner, list)),
                _ if statement.rows.len() == 1 => self.found.extend(self.handover(scope, statement)),
                _ => statement.lists().into_iter().for_each(|list| self.list(scope, list)),
            }
        }
    }

    /// For a simple statement, or a logical `IF` with one.
    fn handover(&self, scope: ScopeId, statement: &Statement) -> Option<Handover> {
        let (file, row, mut names) = (self.file, statement.rows.start, BTreeSet::new());
        statement.walk(&mut |statement| match &statement.kind {
            Kind::Call(_, arguments) => {
                arguments.iter().for_each(|each| self.passed(scope, &each.term, true, &mut names))
            }
            Kind::Assign(_, value) => self.passed(scope, value, false, &mut names),
            _ => {}
        });
        let records = |name: &String| Some(self.directives.layout(file, scope, name)?.records(file, scope, name));
        let records = names.iter().filter_map(records).collect::<Vec<_>>().concat();
        let (start, end) = (file.location(row)?.clone(), End::of(file, row)?);
        // The statements after it must run.
        let leaves = !file.rows.rows[row].jumps.is_empty() || end.ends_outer_loop;
        (!records.is_empty() && !leaves && !statement.is_inline).then_some(Handover { start, end, records })
    }

    /// Adds the arrays that `term` passes to a function, or that it is if it is an argument itself.
    fn passed(&self, scope: ScopeId, term: &Term, is_argument: bool, names: &mut BTreeSet<String>) {
        let (base, arguments) =
            if let Term::Apply(base, arguments, _) = term { (&**base, &arguments[..]) } else { (term, &[][..]) };
        let Term::Name(name) = base else {
            return term.parts().into_iter().for_each(|part| self.passed(scope, part, false, names));
        };
        let Ok(found) = self.file.scopes.find(scope, name) else { return };
        if !found.symbol.shape.is_empty() {
            names.extend(is_argument.then(|| name.clone()));
        } else {
            let is_users = !is_intrinsic(name) || !matches!(found.symbol.role, Role::Variable);
            arguments.iter().for_each(|each| self.passed(scope, &each.term, is_users, names));
        }
    }
}
