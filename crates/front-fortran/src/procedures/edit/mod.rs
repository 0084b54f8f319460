//! Writes [`ir::Edits`] into a text.
//!
//! The runtime's interfaces and the variables of the shared loops go among each procedure's declarations. A `BLOCK`
//! around the copy would not do, since gfortran makes an undeclared name local to the block that first uses it.

mod exports;
mod lanes;
mod outlined;
mod sections;
mod shared_loop;
mod spelling;
mod stages;
mod writer;

use super::Lowering;
use crate::bare_call::bare_call;
use crate::scope::{Role, ScopeKind, Scopes};
use crate::source::{Lines, Source};
use crate::syntax::File;
use crate::tree::ScopeId;
use crate::{Error, Form, Options};
use ir::{Edits, Storage, VarId};
use std::collections::{BTreeMap, BTreeSet};
use writer::{Additions, Piece, Writer};

/// The text that [`super::self_contained`] gave, with `edits` for the unit that [`super::procedures`] made of it.
/// Modules are only sought in the folders of `options`, which must otherwise be the same. Their files must be those
/// that were read then, and not those of edited modules.
///
/// The result is for `-nocpp -fopenmp`, with a limited [`Options::stack_bytes`] as `-fmax-stack-var-size` unless locals
/// are static anyway. It needs `-std=gnu` or `-std=legacy`; the [`Options::withheld_intrinsics`] that it calls are
/// declared external for that. Directives stay if [`Options::openmp`] is set, and are blanked out otherwise. Once a
/// module's variable is thread-private, all units that name it must be compiled against the module's new file.
pub fn edit(text: &[u8], options: &Options, edits: &Edits) -> Result<Vec<u8>, Error> {
    let lines = Lines::new(text, false);
    let file = File::parse_into(Scopes::moved(), &lines, Source::new(&lines, options)?, options)?;
    let lowering = Lowering::of(&file);
    let (additions, declarations, declared) = Default::default();
    let mut editor = Editor { lowering: &lowering, edits, additions, declarations, declared };
    editor.keep_withheld_intrinsics();
    editor.make_thread_private();
    for id in &edits.turns {
        let &(row, is_inline) = lowering.anchors.turns.get(id).ok_or_else(stale)?;
        let turns = if is_inline { &mut editor.additions.inside } else { &mut editor.additions.turns };
        turns.insert(row, bare_call("stayput_turn"));
    }
    edits.deferrable.iter().try_for_each(|(site, number)| editor.make_deferrable(*site, *number))?;
    edits.loops.iter().try_for_each(|shared| editor.share(shared))?;
    edits.exports.iter().try_for_each(|(name, id)| editor.export(name, *id))?;
    for (scope, lines) in editor.declarations {
        editor.additions.declarations.entry(file.scopes[scope].executable).or_default().extend(lines);
    }
    let mut text = without_directives(&lines, options);
    for anchor in edits.loops.iter().filter_map(|shared| lowering.anchors.loops.get(&shared.site)) {
        let procedure = file.scopes.procedure(anchor.scope);
        let head = file.original(file.scopes[procedure].rows.start);
        lowering.word_pure(procedure).into_iter().flatten().for_each(|at| text[head.origin(at..at + 1)].fill(b' '));
    }
    Ok(Writer::new(&file, &text, &editor.additions).whole())
}

fn stale() -> Error {
    Error::Rejected("the edits are for another text".into())
}

/// The text with a blank for the `$` of each dormant directive and conditional line.
fn without_directives(lines: &Lines, options: &Options) -> Vec<u8> {
    let mut text = lines.text.clone();
    for line in &lines.lines {
        let bytes = &mut text[line.range.clone()];
        let (at, marks) = match options.form {
            Form::Free => (bytes.len() - bytes.trim_ascii_start().len(), &b"!"[..]),
            Form::Fixed => (0, &b"!cC*"[..]),
        };
        if let [mark, dollar @ b'$', rest @ ..] = &mut bytes[at..]
            && marks.contains(mark)
        {
            let is_directive = rest.first().is_some_and(u8::is_ascii_alphabetic);
            if !if is_directive { options.openmp } else { options.conditional_lines } {
                *dollar = b' ';
            }
        }
    }
    text
}

struct Editor<'e> {
    lowering: &'e Lowering<'e>,
    edits: &'e Edits,
    additions: Additions,
    declarations: BTreeMap<ScopeId, Vec<String>>,
    declared: BTreeSet<(ScopeId, String)>,
}

impl Editor<'_> {
    /// Adds the statements of a declaration, unless the scope already has them.
    fn declare(&mut self, scope: ScopeId, lines: String) {
        let known = self.declarations.entry(scope).or_default();
        known.extend(self.declared.insert((scope, lines.clone())).then_some(lines));
    }

    fn is_thread_private(&self, id: VarId) -> bool {
        let Storage::Static(symbol) = &self.lowering.unit[id].storage else { return false };
        self.edits.thread_private.contains(&symbol.name)
    }

    fn make_thread_private(&mut self) {
        let Lowering { anchors, scopes, .. } = self.lowering;
        for (id, scope, name) in &anchors.blocks {
            if self.is_thread_private(*id) {
                self.declare(*scope, format!("!$omp threadprivate(/{name}/)"));
            }
        }
        for (id, found) in anchors.declarations.iter().filter(|(_, found)| !scopes[found.scope].rows.is_empty()) {
            if self.is_thread_private(*id) {
                let save =
                    if self.lowering.is_saved(found) { String::new() } else { format!("save {}\n", found.symbol.name) };
                self.declare(found.scope, format!("{save}!$omp threadprivate({})", found.symbol.name));
            }
        }
    }

    /// Keeps the user's procedures from becoming intrinsics that the user's standard lacks.
    fn keep_withheld_intrinsics(&mut self) {
        let Lowering { file, scopes, .. } = self.lowering;
        let is_procedure =
            |id: &ScopeId| matches!(scopes[*id].kind, ScopeKind::Program | ScopeKind::Subroutine | ScopeKind::Function);
        for id in scopes.ids().filter(is_procedure) {
            let names: BTreeSet<_> = scopes[id].mentioned.intersection(&file.options.withheld_intrinsics).collect();
            for found in names.into_iter().filter_map(|name| scopes.find(id, name).ok()) {
                let (symbol, name) = (&found.symbol, &found.symbol.name);
                let is_called = |row: usize| {
                    let text = file.original(row).string.replace(' ', "");
                    let is_applied = text.contains(&format!("{name}(")) || text.ends_with(&format!("call{name}"));
                    is_applied && file.rows.rows[row].names.contains(name)
                };
                let is_plain = matches!(symbol.role, Role::Variable)
                    && symbol.shape.is_empty()
                    && !self.lowering.is_character(&found);
                let mut rows = scopes[id].executable..scopes[id].contains;
                if is_plain && !symbol.is("external dummy result parameter") && rows.any(is_called) {
                    self.declare(if symbol.is("undeclared") { id } else { found.scope }, format!("external {name}"));
                }
            }
        }
    }
}

fn lines(statements: impl IntoIterator<Item = impl Into<String>>) -> Piece {
    Piece::Lines(statements.into_iter().map(Into::into).collect())
}
