//! The statements that say where variables are stored: `COMMON`, `EQUIVALENCE`, `DATA`, `SAVE` and their kin.

use super::File;
use crate::source::{Text, is_name_byte, keyword};
use crate::tree::ScopeId;
use std::ops::Range;

/// The lists of a statement such as `a, b /x/ c`, each with what stands between the slashes before it.
fn lists(text: &Text, mut at: usize) -> Vec<(&str, Range<usize>)> {
    let (mut lists, mut name) = (Vec::new(), "");
    for pair in text.outermost(at..text.len(), b'/').chunks_exact(2) {
        lists.push((name, at..pair[0]));
        (name, at) = (text.string[pair[0] + 1..pair[1]].trim(), pair[1] + 1);
    }
    lists.push((name, at..text.len()));
    lists
}

/// The variables of a list, also within implied loops, but not their subscripts.
fn variables(text: &Text, Range { start: mut at, end }: Range<usize>) -> Vec<String> {
    let mut names = Vec::new();
    while at < end {
        let Some(after) = text.after_name(at) else {
            at = text.skip(at, is_name_byte).max(at + 1);
            continue;
        };
        if text.after(after, "=").is_none() && !text.string[..at].trim_end().ends_with('%') {
            names.push(text.string[at..after].trim().to_owned());
        }
        at = text.after_group(after).unwrap_or(after);
    }
    names
}

impl File<'_> {
    pub(super) fn read_storage(&mut self) {
        for (row, text) in std::mem::take(&mut self.rows.storage) {
            if let (Some(scope), Some(found)) = (self.scopes.around(row), keyword(&text, 0)) {
                self.storage_statement(scope, &text, found.words, found.end);
            }
        }
    }

    fn storage_statement(&mut self, id: ScopeId, text: &Text, words: &str, end: usize) {
        if words == "bind" {
            return self.bind_statement(id, text, text.after_group(end).unwrap_or(end));
        }
        let scope = &mut self.scopes[id];
        for (name, range) in lists(text, end) {
            let names = variables(text, range.clone());
            match words {
                _ if names.is_empty() => {}
                "common" => scope.blocks.entry(name.into()).or_default().members.extend(names),
                "namelist" => scope.groups.entry(name.into()).or_default().extend(names),
                "data" => scope.initialised.extend(names),
                "save" => scope.saved.extend(names),
                "entry" => scope.entries.push((names[0].clone(), text.names().len())),
                _ => {
                    let mut at = range.start;
                    while let Some(close) = text.after_group(at) {
                        scope.equivalences.push(text.string[text.skip_blanks(at) + 1..close - 1].into());
                        at = text.after(close, ",").unwrap_or(close);
                    }
                }
            }
        }
    }

    fn bind_statement(&mut self, id: ScopeId, text: &Text, at: usize) {
        for (k, (block, range)) in lists(text, at).into_iter().enumerate() {
            if k > 0 {
                self.scopes[id].blocks.entry(block.into()).or_default().label = Some(self.binding_label(text, block));
            }
            for name in variables(text, range) {
                self.scopes.declare(id, &name).label = Some(self.binding_label(text, &name));
            }
        }
    }

    /// The linker's name for `name`, in a statement with `BIND(C)`. It is empty unless it is a plain literal.
    pub(super) fn binding_label(&self, text: &Text, name: &str) -> String {
        let Some(at) = (0..text.len()).find_map(|at| text.after(at, "bind(c,name=")) else { return name.into() };
        let quote = text.skip_blanks(at);
        let literal = text.after(at, "'0')").and_then(|_| self.lines.view.get(text.origin(quote..quote + 1).start..));
        let label = literal.and_then(|literal| {
            let (quote, rest) = literal.split_first()?;
            Some(rest.split(|byte| byte == quote).next()?.trim_ascii())
        });
        let label = label.filter(|label| label.iter().all(|&byte| is_name_byte(byte)));
        String::from_utf8_lossy(label.unwrap_or_default()).into()
    }
}
