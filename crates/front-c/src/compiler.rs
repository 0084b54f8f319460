//! Guards against the user's compiler reading a file otherwise than libclang does.
//!
//! The two predefine different macros, so they can take different branches of an `#if`. libclang cannot simply be given
//! the other's macros, because system headers would then use features that it lacks. Instead, each macro that differs
//! is renamed in the user's own files, to an alias of the same length that has the real compiler's definition, and the
//! file is read again. Whatever that cannot settle leaves the regions as written.

use crate::Unit;
use crate::read::read;
use crate::reliance::{Reliance, UserFile, is_identifier_part};
use std::collections::{BTreeSet, HashMap};

fn alias(name: &str) -> String {
    format!("${}", &name[1..])
}

impl Unit {
    /// Takes the output of `cc FLAGS -dM -E FILE` from the compiler that will build the file. If that compiler
    /// reads the regions otherwise than libclang did, they are read again its way, or dropped with a remark.
    pub fn check_compiler(&mut self, definitions: &[u8]) {
        let text = String::from_utf8_lossy(definitions);
        let lines = text.lines().filter_map(|line| line.strip_prefix("#define "));
        let real: HashMap<_, _> =
            lines.map(|line| line.split_at(line.find([' ', '(']).unwrap_or(line.len()))).collect();
        let reliance = std::mem::take(&mut self.reliance);
        let differing = reliance.differing(&real);
        let culprit = if differing.is_empty() {
            reliance.disagreement(&real).cloned()
        } else if let Some(mut again) = reliance.reread(&differing, &real) {
            again.macro_names.retain(|name| !differing.iter().any(|real| alias(real) == *name));
            *self = Unit { source: std::mem::take(&mut self.source), ..again };
            self.reliance.disagreement(&real).cloned()
        } else {
            reliance.reserved().find(|name| differing.contains(name.as_str())).cloned()
        };
        self.compiler_dependent = false;
        if let Some(name) = culprit {
            self.give_up(&format!("`{name}` may mean something else to the C compiler than to libclang"));
        }
    }
}

impl Reliance {
    /// Reads the file again, with the real compiler's meaning for `names`.
    fn reread(&self, names: &BTreeSet<&str>, real: &HashMap<&str, &str>) -> Option<Unit> {
        let renamed = |definition: &str| -> String {
            let words = definition.split_inclusive(|c| !is_identifier_part(c));
            words
                .map(|word| {
                    if names.contains(word.trim_end_matches(|c| !is_identifier_part(c))) {
                        alias(word)
                    } else {
                        word.into()
                    }
                })
                .collect()
        };
        let mut flags = self.flags.clone();
        for (name, definition) in names.iter().filter_map(|name| Some((name, real.get(name)?))) {
            let (parameters, body) = definition.split_once(' ').unwrap_or((definition, ""));
            flags.push(format!("-D{}{parameters}={}", alias(name), renamed(body)).into());
        }
        let mut replaced = Vec::new();
        for UserFile { path, contents, reserved } in &self.files {
            let mut contents = contents.clone();
            for token in reserved.iter().filter(|token| names.contains(&*token.text) && !self.is_own(&token.text)) {
                *contents.get_mut(token.start)? = b'$';
            }
            replaced.push((path.clone(), contents));
        }
        let unit = read(&self.path, &flags, self.auto, &replaced).ok()?;
        // A header that only the real compiler includes has not been renamed in.
        let known = |file: &&UserFile| self.files.iter().any(|seen| seen.path == file.path);
        let fresh = unit.reliance.files.iter().filter(|file| !known(file)).flat_map(|file| &file.reserved);
        let differing = unit.reliance.differing(real);
        let settled = fresh.into_iter().all(|token| !differing.contains(&*token.text));
        settled.then_some(unit)
    }
}
