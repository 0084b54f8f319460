//! The macros that a file relies on, and on which of them two compilers differ.

use crate::clang::{Cursor, File, Token};
use crate::text::split_directives;
use clang_sys::CXCursor_MacroDefinition;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;

/// glibc defines these for gcc alone.
const FOR_GCC_ALONE: [&str; 3] = ["CMPLX", "CMPLXF", "CMPLXL"];

/// What the user's files ask of the preprocessor.
#[derive(Clone, Debug, Default)]
pub struct Reliance {
    pub path: PathBuf,
    pub flags: Vec<OsString>,
    pub auto: bool,
    pub(crate) files: Vec<UserFile>,
    /// The names that `#if` tests.
    pub(crate) tested: BTreeSet<String>,
    /// Each definition that is written for a name, in any branch.
    pub(crate) written: BTreeMap<String, Vec<String>>,
    pub(crate) undefined: BTreeSet<String>,
    /// The names that the program's text or a macro's body mentions.
    pub(crate) used: BTreeSet<String>,
    /// The tests such as `__has_builtin` that decide more than which macros are defined.
    pub(crate) deciding_tests: BTreeSet<String>,
    /// libclang's last definition of each name above, and of each reserved name that those use.
    pub(crate) definitions: BTreeMap<String, String>,
    /// The same for the macros of system headers that the program uses, where they [are plain](is_plain).
    pub(crate) borrowed: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub(crate) struct UserFile {
    pub(crate) path: PathBuf,
    pub(crate) contents: Vec<u8>,
    /// The mentions of names that the compiler may define.
    pub(crate) reserved: Vec<Token>,
}

pub(crate) fn is_reserved(name: &str) -> bool {
    matches!(name.as_bytes(), [b'_', b'_' | b'A'..=b'Z', ..]) || FOR_GCC_ALONE.contains(&name)
}

pub(crate) fn is_identifier_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn reserved_in(definition: &str) -> impl Iterator<Item = &str> {
    definition.split(|c| !is_identifier_part(c)).filter(|word| is_reserved(word))
}

/// Whether a definition needs nothing of one compiler's own, so that another spelling is another meaning.
pub(crate) fn is_plain(definition: &str) -> bool {
    reserved_in(definition).next().is_none()
}

/// What follows the name in a definition.
fn joined(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// A definition without what two preprocessors may print differently. An alias gives the same as its name.
fn essence(definition: &str) -> String {
    definition.replace("$MPLX", "CMPLX").replace('$', "_").split_whitespace().collect()
}

impl Reliance {
    pub fn new(files: &[File], top_level: &[Cursor]) -> Reliance {
        let macros: HashMap<_, _> = top_level
            .iter()
            .filter(|cursor| cursor.kind() == CXCursor_MacroDefinition)
            .map(|&c| (c.name(), c))
            .collect();
        let predefined =
            |name: &str| macros.get(name).is_some_and(|found| found.location().presumed().0 == "<built-in>");
        let mut reliance = Reliance::default();
        for &file in files {
            let (code, directives) = split_directives(file);
            let mut reserved = reliance.note_directives(&code, &directives);
            reliance.used.extend(code.iter().map(|token| token.text.clone()));
            reserved.extend(
                code.into_iter().filter(|token| predefined(&token.text) || FOR_GCC_ALONE.contains(&&*token.text)),
            );
            reserved.retain(|token| is_reserved(&token.text));
            reliance.files.push(UserFile { path: file.path(), contents: file.contents().to_vec(), reserved });
        }
        let mut wanted: Vec<String> =
            reliance.reserved().chain(&reliance.tested).chain(reliance.written.keys()).cloned().collect();
        while let Some(name) = wanted.pop() {
            if let Some(found) = macros.get(&name).filter(|_| !reliance.definitions.contains_key(&name)) {
                let definition = joined(found.macro_tokens().get(1..).unwrap_or_default());
                wanted.extend(reserved_in(&definition).map(String::from));
                reliance.definitions.insert(name, definition);
            }
        }
        let mut wanted = Vec::from_iter(reliance.used.iter().cloned());
        while let Some(name) = wanted.pop() {
            let Some(found) = macros.get(&name).filter(|found| found.location().in_system_header()) else { continue };
            let tokens = found.macro_tokens().split_off(1);
            let definition = joined(&tokens);
            if !is_reserved(&name) && is_plain(&definition) && reliance.borrowed.insert(name, definition).is_none() {
                wanted.extend(tokens.into_iter().map(|token| token.text));
            }
        }
        reliance
    }

    /// Gives the tokens of the conditions and the macros' bodies.
    fn note_directives(&mut self, code: &[Token], directives: &[Vec<Token>]) -> Vec<Token> {
        let mut mentions = Vec::new();
        // For each open `#if`, where it begins and the features that it tests.
        let mut open: Vec<(usize, Vec<String>)> = Vec::new();
        for directive in directives {
            let [hash, word, rest @ ..] = &directive[..] else { continue };
            match (word.text.as_str(), rest) {
                ("if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef", _) => {
                    if word.text.starts_with("if") {
                        open.push((hash.start, Vec::new()));
                    }
                    let names = rest.iter().map(|token| token.text.clone());
                    self.tested.extend(names.clone());
                    open.last_mut()
                        .into_iter()
                        .for_each(|(_, tests)| tests.extend(names.clone().filter(|n| n.starts_with("__has_"))));
                    mentions.extend_from_slice(rest);
                }
                ("endif", _) => {
                    let (start, tests) = open.pop().unwrap_or_default();
                    let next = code.get(code.partition_point(|token| token.start < start));
                    self.deciding_tests
                        .extend(tests.into_iter().filter(|_| next.is_some_and(|token| token.start < hash.start)));
                }
                ("define", [name, body @ ..]) => {
                    self.written.entry(name.text.clone()).or_default().push(essence(&joined(body)));
                    self.used.extend(body.iter().map(|token| token.text.clone()));
                    mentions.extend_from_slice(body);
                }
                ("undef", [name, ..]) => {
                    self.undefined.insert(name.text.clone());
                    self.deciding_tests.extend(open.iter().flat_map(|(_, tests)| tests.clone()));
                }
                _ => {}
            }
        }
        mentions
    }

    pub(crate) fn is_own(&self, name: &str) -> bool {
        self.written.contains_key(name) || self.undefined.contains(name)
    }

    pub(crate) fn reserved(&self) -> impl Iterator<Item = &String> {
        self.files.iter().flat_map(|file| &file.reserved).map(|token| &token.text).filter(|name| !self.is_own(name))
    }

    /// Whether another compiler could read the files otherwise.
    pub fn matters(&self) -> bool {
        !self.tested.is_empty()
            || !self.borrowed.is_empty()
            || self.reserved().any(|name| self.definitions.contains_key(name) || FOR_GCC_ALONE.contains(&&**name))
    }

    /// The reserved names that mean something else to the real compiler, with those that their definitions there use.
    pub(crate) fn differing<'a>(&'a self, real: &'a HashMap<&str, &str>) -> BTreeSet<&'a str> {
        let closure = |names: Vec<&'a str>| {
            let (mut found, mut rest) = (BTreeSet::new(), names);
            while let Some(name) = rest.pop() {
                if found.insert(name) {
                    rest.extend(
                        real.get(name).into_iter().flat_map(|body| reserved_in(body)).filter(|n| real.contains_key(n)),
                    );
                }
            }
            found
        };
        let differs = |name: &str| {
            self.definitions.get(name).map(|ours| essence(ours)) != real.get(name).map(|theirs| essence(theirs))
        };
        let names: BTreeSet<&str> = self.reserved().map(String::as_str).collect();
        closure(names.into_iter().filter(|&name| closure(vec![name]).into_iter().any(differs)).collect())
    }

    /// A macro or a test on which libclang and the real compiler still disagree, or may.
    pub(crate) fn disagreement(&self, real: &HashMap<&str, &str>) -> Option<&String> {
        let chosen = |name: &str, definition: Option<&str>| {
            let definition = essence(definition?);
            self.written[name].iter().position(|written| *written == definition)
        };
        let ours = |name: &str| self.definitions.get(name).map(String::as_str);
        let written = self.written.keys().filter(|name| {
            !self.undefined.contains(*name) && (self.used.contains(*name) || self.tested.contains(*name))
        });
        let mut differing =
            written.filter(|name| chosen(name, ours(name)) != chosen(name, real.get(name.as_str()).copied()));
        let plain =
            self.tested.iter().filter(|name| !self.is_own(name) && !is_reserved(name) && !name.starts_with('$'));
        let mut plain = plain.filter(|name| ours(name).is_some() != real.contains_key(name.as_str()));
        let differs = |(name, ours): &(&String, &String)| {
            real.get(name.as_str()).is_some_and(|theirs| is_plain(theirs) && essence(theirs) != essence(ours))
        };
        let borrowed = self.borrowed.iter().find(differs).map(|(name, _)| name);
        differing.next().or(plain.next()).or(borrowed).or(self.deciding_tests.first())
    }
}
