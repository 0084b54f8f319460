//! The user's macros, and what their text can do to the statements around their uses.

use crate::clang::{Cursor, Token};
use clang_sys::CXCursor_MacroDefinition;
use std::collections::{BTreeMap, BTreeSet};

/// Macros that come from the command line, but not from the user.
const ADDED_FLAGS: [&str; 4] = ["__malloc__", "_REENTRANT", "__GCC_HAVE_DWARF2_CFI_ASM", "_OPENMP"];

/// The macros that the user's own files and flags define.
#[derive(Default)]
pub struct Macros {
    /// The tokens after the name, for each definition in turn.
    pub definitions: BTreeMap<String, Vec<Vec<String>>>,
    /// Those that may expand to a pragma.
    pub pragmas: BTreeSet<String>,
    /// Those that mention OpenMP or its like.
    pub directing: BTreeSet<String>,
    /// Those that may begin by finishing something, like `) {`.
    pub closing: BTreeSet<String>,
    /// Those that may expand to `__LINE__`.
    pub numbering: BTreeSet<String>,
    /// The compiler obeys OpenMP or OpenACC.
    are_directives_live: bool,
}

/// Whether a pragma that begins with this token changes what the code under it means.
fn directs(token: &str) -> bool {
    matches!(token.split('"').nth(1).unwrap_or(token).split_whitespace().next(), Some("omp" | "acc" | "STDC"))
}

fn closes(body: &[String]) -> bool {
    let mut depth = 0;
    let unopened = body.iter().any(|token| {
        depth += i32::from(token == "(") - i32::from(token == ")");
        depth < 0
    });
    unopened || body.first().is_some_and(|token| token == ";" || token == ":")
}

impl Macros {
    pub fn new(top_level: &[Cursor], are_directives_live: bool) -> Macros {
        let mut macros = Macros { are_directives_live, ..Macros::default() };
        for definition in top_level.iter().filter(|cursor| cursor.kind() == CXCursor_MacroDefinition) {
            let location = definition.location();
            let file = location.presumed().0;
            if file == "<command line>" && !ADDED_FLAGS.contains(&&*definition.name())
                || !(location.in_system_header() || file.starts_with('<'))
            {
                let body = definition.macro_tokens().into_iter().skip(1).map(|token| token.text).collect();
                macros.definitions.entry(definition.name()).or_default().push(body);
            }
        }
        macros.pragmas = macros.reaching(|body| body.iter().any(|token| token == "_Pragma"));
        macros.pragmas.insert("_Pragma".into());
        macros.directing = macros.reaching(|body| body.iter().any(|token| directs(token)));
        macros.closing = macros.reaching(closes);
        macros.numbering = macros.reaching(|body| body.iter().any(|token| token == "__LINE__"));
        macros.numbering.insert("__LINE__".into());
        macros
    }

    /// The macros whose text passes `test`, and those that use them.
    fn reaching(&self, test: impl Fn(&[String]) -> bool) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        loop {
            let before = found.len();
            for (name, bodies) in &self.definitions {
                if bodies.iter().any(|body| test(body) || body.iter().any(|token| found.contains(token))) {
                    found.insert(name.clone());
                }
            }
            if found.len() == before {
                return found;
            }
        }
    }

    /// The literal of the one `_Pragma` that the macro `name` always stands for.
    pub fn pragma_text(&self, name: &str) -> Option<&str> {
        match &self.definitions.get(name)?[..] {
            [body] if body.len() == 4 && body[0] == "_Pragma" => Some(&body[2]),
            _ => None,
        }
    }

    /// Whether a `#pragma` line with this first word changes what the code under it means. A dormant one is a comment,
    /// and `stayput emit` drops it. It cannot drop a `_Pragma`, so those always count.
    pub fn line_directs(&self, word: &str) -> bool {
        directs(word) && (self.are_directives_live || word == "STDC")
    }

    /// Whether `tokens` may hold a pragma of OpenMP or its like.
    pub fn any_directing_pragma(&self, tokens: &[Token]) -> bool {
        let has_operator = tokens.iter().any(|token| self.pragmas.contains(&token.text));
        tokens.windows(2).any(|pair| pair[0].text == "pragma" && self.line_directs(&pair[1].text))
            || (has_operator && tokens.iter().any(|token| directs(&token.text) || self.directing.contains(&token.text)))
    }
}
