//! No modules import each other in a cycle, and no folders do.
//!
//! A module needs another if it names an item that is defined there, whichever re-export the name comes through.
//! Calls of methods are not seen.

use crate::support::repository;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The files of each of these folders hold the methods of one `Lowering`, which call each other as deeply as the syntax
/// nests. They count as one module.
const RECURSIVE: &str = "front-c/src/lower front-c/src/procedures/lower front-fortran/src/lower \
                         front-fortran/src/procedures";

/// From the crate's root.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// The paths that its `use` lines bring in.
    imports: Vec<Name>,
    /// Those of them that it does not pass on, and the paths in its code.
    needs: Vec<Name>,
    /// The names in its code that begin with a capital, which may be among those that it passes on.
    types: BTreeSet<String>,
}

struct Crate(BTreeMap<Name, Module>);

fn is_colon(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Punct(mark)) if mark.as_char() == ':')
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// The paths in a tree such as `a::{b, c::d}`, with which `tokens` begin.
fn paths(tokens: &[TokenTree]) -> Vec<Name> {
    match tokens.first() {
        Some(TokenTree::Ident(word)) if is_colon(tokens.get(1)) && is_colon(tokens.get(2)) => {
            paths(&tokens[3..]).into_iter().map(|rest| [vec![word.to_string()], rest].concat()).collect()
        }
        Some(TokenTree::Ident(word)) if word != "self" => vec![vec![word.to_string()]],
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let inside = Vec::from_iter(group.stream());
            let parts = inside.split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','));
            parts.filter(|part| !part.is_empty()).flat_map(paths).collect()
        }
        _ => vec![Vec::new()],
    }
}

impl Module {
    fn scan(&mut self, stream: TokenStream) {
        let (tokens, mut k) = (Vec::from_iter(stream), 0);
        while let Some(token) = tokens.get(k) {
            let (before, after) = (&tokens[k.saturating_sub(2)..k], &tokens[k + 1..]);
            match token {
                _ if is_word(token, "mod") && after.first().is_some_and(|name| is_word(name, "tests")) => k += 2,
                _ if is_word(token, "use") => {
                    self.imports.extend(paths(after));
                    if !before.iter().any(|earlier| is_word(earlier, "pub")) {
                        self.needs.extend(paths(after));
                    }
                    k += after.iter().take_while(|token| token.to_string() != ";").count();
                }
                TokenTree::Ident(word) if before.len() < 2 || !before.iter().all(|token| is_colon(Some(token))) => {
                    self.types.extend(Some(word.to_string()).filter(|word| word.starts_with(char::is_uppercase)));
                    self.needs.extend(paths(&tokens[k..]).into_iter().filter(|path| path.len() > 1));
                }
                TokenTree::Group(group) => self.scan(group.stream()),
                _ => {}
            }
            k += 1;
        }
    }
}

impl Crate {
    fn read(&mut self, folder: &Path, name: &[String]) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let inner = [name, &[stem.to_owned()]].concat();
            if ["tests", "bin", "main"].contains(&stem) {
                continue;
            }
            if path.is_dir() {
                self.read(&path, &inner);
            } else if path.extension().is_some_and(|ending| ending == "rs") {
                self.add(
                    if ["lib", "mod"].contains(&stem) { name } else { &inner },
                    &std::fs::read_to_string(&path).unwrap(),
                );
            }
        }
    }

    fn add(&mut self, name: &[String], text: &str) {
        self.0.entry(name.to_vec()).or_default().scan(text.parse().unwrap());
    }

    /// The module that defines what `path` means within `module`. None for another crate's.
    fn home(&self, module: &[String], path: &[String]) -> Option<Name> {
        let Some((first, rest)) = path.split_first() else { return Some(module.to_vec()) };
        let child = [module, std::slice::from_ref(first)].concat();
        let import = self.0.get(module)?.imports.iter().find(|import| import.last() == Some(first));
        match (first.as_str(), import) {
            ("crate", _) => self.home(&[], rest),
            ("self", _) => self.home(module, rest),
            ("super", _) => self.home(module.split_last()?.1, rest),
            _ if self.0.contains_key(&child) => self.home(&child, rest),
            (_, Some(import)) if import[0] == *first => None,
            (_, Some(import)) => {
                let is_ours = ["crate", "self", "super"].contains(&import[0].as_str());
                let is_ours = is_ours || self.0.contains_key(&[module, &import[..1]].concat());
                is_ours.then(|| self.home(module, &[import, rest].concat()))?
            }
            _ => Some(module.to_vec()),
        }
    }

    /// Pairs of files or folders, of which the first needs the second, and that lie on a cycle.
    fn cycles(&self) -> BTreeSet<(String, String)> {
        let mut edges = BTreeSet::new();
        for (name, module) in &self.0 {
            let named =
                module.imports.iter().filter(|path| path.last().is_some_and(|last| module.types.contains(last)));
            for home in
                module.needs.iter().chain(named).filter_map(|path| self.home(name, path)).filter(|home| home != name)
            {
                // Within the folder that holds both, a subfolder counts as a whole.
                let shared = name.iter().zip(&home).take_while(|(a, b)| a == b).count();
                let entry = |of: &Name| [&of[..shared], &[of.get(shared).cloned().unwrap_or("mod".into())]].concat();
                edges.insert((entry(name).join("/"), entry(&home).join("/")));
            }
        }
        loop {
            let before = edges.clone();
            edges.retain(|(from, to)| {
                before.iter().any(|edge| edge.0 == *to) && before.iter().any(|edge| edge.1 == *from)
            });
            if edges == before {
                return edges;
            }
        }
    }
}

#[test]
fn no_crate_has_a_cycle() {
    let crates = repository().join("crates");
    let members = std::fs::read_dir(&crates).unwrap().map(|entry| entry.unwrap().path().join("src"));
    for folder in members.chain([repository().join("src")]) {
        let mut all = Crate(BTreeMap::new());
        all.read(&folder, &[]);
        assert!(all.0.len() > 1);
        let is_recursive = |entry: &String| {
            let path = folder.join(entry);
            !path.is_dir() && RECURSIVE.split(' ').any(|listed| path.parent() == Some(&crates.join(listed)))
        };
        let mut cycles = all.cycles();
        cycles.retain(|(from, to)| !is_recursive(from) || !is_recursive(to));
        assert_eq!(cycles, BTreeSet::new(), "in {}", folder.display());
    }
}

#[test]
fn a_cycle_is_found_through_a_re_export_and_between_folders() {
    let cycles = |last: &str| {
        let mut all = Crate(BTreeMap::new());
        all.add(&[], "pub use b::B;");
        all.add(&["a".into()], "pub use x::X;");
        all.add(&["a".into(), "x".into()], "use crate::{B, C}; struct X(B);");
        all.add(&["a".into(), "y".into()], "pub fn f() {}");
        all.add(&["b".into()], last);
        Vec::from_iter(all.cycles())
    };
    assert_eq!(cycles("struct B;"), []);
    assert_eq!(cycles("pub use crate::a::X;"), []);
    assert_eq!(cycles("pub use crate::a::X; struct B(X);").len(), 2);
    assert_eq!(cycles("fn g() { super::a::y::f() }"), [("a".into(), "b".into()), ("b".into(), "a".into())]);
}
