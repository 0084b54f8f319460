//! Where calls can be added between the kernels of a loop, and which opaque statements only print scalars.

use super::Lowering;
use crate::Form;
use crate::scope::Role;
use crate::source::{Action, Class, Location};
use crate::splice_points::{End, Origin};
use crate::syntax::File;
use crate::tree::{Kind, ScopeId, Statement, Term};
use region::{Node, NodeKind, VarId};

/// The intrinsic functions that an output statement may call.
const HARMLESS: &str = "abs dabs dble dsqrt float int log log10 max min mod nint real sqrt";

/// Whether new lines can go before and after a statement.
fn stands_alone(file: &File, end: &End) -> bool {
    let Location { begins_line, ends_line, .. } = end.location;
    !end.ends_outer_loop && (file.options.form == Form::Free || begins_line && ends_line)
}

/// The `if (...)` of a statement that has its action on the same row, unless that would need a string.
fn logical_if(file: &File, statement: &Statement) -> Option<String> {
    let Kind::If { then, .. } = &statement.kind else { return None };
    let text = &file.rows.rows[statement.rows.start].text;
    let test = &text.string[..text.after_group(text.after(0, "if")?)?];
    (matches!(&then[..], [only] if only.is_inline) && !test.contains('\'')).then(|| test.trim().into())
}

/// The labelled statements just after a loop that it jumps to, if a call can go before each.
fn landings(file: &File, scope: ScopeId, statement: &Statement) -> Option<Vec<Location>> {
    let rows = &file.rows.rows;
    let jumps = Vec::from_iter(rows[statement.rows.clone()].iter().flat_map(|row| &row.jumps));
    let mut found = Vec::new();
    for k in (statement.rows.end..rows.len()).take_while(|&k| rows[k].text.string.trim() == "continue") {
        if matches!(&rows[k].action, Action::Landing(label) if jumps.contains(&label)) {
            let ends_construct = rows[k + 1].class == Class::Structure && rows[k + 1].text.after(0, "end").is_some();
            let is_free = !ends_construct && !file.is_governed(scope, k + 1);
            found.push(End::of(file, k + 1).filter(|end| is_free && stands_alone(file, end))?.location);
        }
    }
    Some(found)
}

impl Lowering<'_> {
    pub(super) fn note_openings(&mut self, statement: &Statement, node: &Node) {
        let (file, rows) = (self.file, &statement.rows);
        if file.is_governed(self.site, rows.start) {
            return;
        }
        if matches!((&node.kind, &statement.kind), (NodeKind::Opaque { .. }, Kind::Action(Action::Other(_))))
            && let Some(variables) = self.printed(rows.start)
        {
            self.splice_points.insertion_points.outputs.push((node.clone(), variables));
        }
        let is_alone = |row| End::of(file, row).is_some_and(|end| stands_alone(file, &end));
        if node.span.start < node.span.end && is_alone(rows.start) {
            self.splice_points.insertion_points.before.push(node.span);
            if let (NodeKind::If { then, .. }, Some(test)) = (&node.kind, logical_if(file, statement)) {
                self.splice_points.insertion_points.before.extend(then.iter().map(|inner| inner.span));
                self.splice_points.tests.insert(node.span.start, test);
            }
            if matches!(statement.kind, Kind::Do { .. })
                && is_alone(rows.end - 1)
                && let Some(landings) = landings(file, self.site, statement)
            {
                self.splice_points.insertion_points.after.push(node.span);
                self.splice_points.landings.insert(node.span.start, landings);
            }
        }
    }

    /// The variables that a row reads, if it only prints numbers.
    fn printed(&mut self, row: usize) -> Option<Vec<VarId>> {
        let (row, mut variables) = (&self.file.rows.rows[row], Vec::new());
        for (name, is_applied) in row.printed.as_ref().filter(|_| row.jumps.is_empty())? {
            let symbol = self.file.scopes.find(self.scope, name).ok()?.symbol;
            if *is_applied {
                HARMLESS.split(' ').find(|known| known == name && symbol.is("undeclared intrinsic"))?;
            } else {
                let is_scalar = matches!(symbol.role, Role::Variable) && symbol.shape.is_empty();
                let name = is_scalar.then(|| Term::Name(name.clone()))?;
                let (value, _) = self.capture(|this| this.scalar(&name)).ok().filter(|(_, nodes)| nodes.is_empty())?;
                value.0.walk_places(&mut |place| variables.push(place.variable));
            }
        }
        Some(variables)
    }

    /// A call is made only under the conditions of all that it passes.
    pub(super) fn note_addressable(&mut self) {
        let is_free = |k: &usize| {
            let passing = &self.splice_points.passing[*k];
            passing.conditions.is_empty() && passing.origin == Origin::Plain && self.variables[*k].spelling.is_some()
        };
        self.splice_points.insertion_points.addressable =
            (0..self.variables.len()).filter(is_free).map(VarId).collect();
    }
}
