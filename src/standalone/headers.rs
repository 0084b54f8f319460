//! Copies the user's own headers into their source, so that it travels as one file.
//!
//! This is not a preprocessor: a header is copied wherever an `#include "…"` names it, and the conditions around
//! it and its own guard work as before. `#line` directives keep every line at its old number.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct Inliner {
    /// Searched after the including file's own folder.
    folders: Vec<PathBuf>,
    /// Whether `#pragma omp` lines are to be left out.
    drop_openmp: bool,
    /// The headers that are being copied. One that includes itself in turn is guarded, so it is left out.
    open: Vec<PathBuf>,
    /// The headers met so far that say `#pragma once`.
    once: Vec<PathBuf>,
    text: Vec<u8>,
}

/// The texts of `files` in turn, with the headers that are beside them or in `folders`.
pub fn inline(files: &[(&Path, &[u8])], folders: Vec<PathBuf>, drop_openmp: bool) -> Vec<u8> {
    let mut inliner = Inliner { folders, drop_openmp, open: Vec::new(), once: Vec::new(), text: Vec::new() };
    for (path, text) in files.iter().filter(|(_, text)| !text.is_empty()) {
        inliner.copy(path, text);
    }
    inliner.text
}

impl Inliner {
    fn copy(&mut self, path: &Path, source: &[u8]) {
        let source = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
        let (mut number, mut name, mut shifted) = (1, string_literal(path), false);
        self.text.extend(format!("#line 1 {name}\n").bytes());
        for line in logical_lines(source) {
            let newlines = line.iter().filter(|&&byte| byte == b'\n').count();
            number += newlines;
            let (directive, rest) = directive(line).unwrap_or_default();
            let included = if directive == b"include" { self.find(path, rest) } else { None };
            if let Some((header, text)) = &included {
                self.include(header, text);
                shifted = true;
            } else if directive == b"pragma"
                && (word(rest).0 == b"once" || (self.drop_openmp && word(rest).0 == b"omp"))
            {
                self.text.extend(b"\n".repeat(newlines));
            } else {
                self.text.extend(line);
                self.text.extend((!line.ends_with(b"\n")).then_some(b'\n'));
            }
            if let (b"line", Some((given, file))) = (directive, line_directive(rest)) {
                (number, name) = (given, file.unwrap_or(name));
            }
            // A `#line` in a branch that is not taken has no effect, but the copied lines still count.
            if included.is_some() || (shifted && (directive.starts_with(b"el") || directive == b"endif")) {
                self.text.extend(format!("#line {number} {name}\n").bytes());
            }
        }
    }

    fn find(&self, includer: &Path, quoted: &[u8]) -> Option<(PathBuf, Vec<u8>)> {
        let name = OsStr::from_bytes(quoted.strip_prefix(b"\"")?.split(|&byte| byte == b'"').next()?);
        let folders = includer.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(name)).find_map(|path| std::fs::read(&path).ok().map(|text| (path, text)))
    }

    fn include(&mut self, header: &Path, text: &[u8]) {
        let identity = header.canonicalize().unwrap_or_else(|_| header.to_owned());
        if self.open.contains(&identity) {
            return;
        }
        let says_once = |line| directive(line).is_some_and(|(name, rest)| name == b"pragma" && word(rest).0 == b"once");
        let once = logical_lines(text).any(says_once);
        if once {
            let index = self.once.iter().position(|known| *known == identity).unwrap_or_else(|| {
                self.once.push(identity.clone());
                self.once.len() - 1
            });
            self.text.extend(format!("#ifndef STAYPUT_ONCE_{index}\n#define STAYPUT_ONCE_{index}\n").bytes());
        }
        self.open.push(identity);
        self.copy(header, text);
        self.open.pop();
        if once {
            self.text.extend(b"#endif\n");
        }
    }
}

/// Lines as the preprocessor sees them: a backslash or an open comment carries one on.
fn logical_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (mut end, mut closer) = (0, &b""[..]);
        while end < text.len() {
            let rest = &text[end..];
            end += match (closer, rest) {
                (_, [b'\\', b'\r', b'\n', ..]) => 3,
                (_, [b'\\', b'\n', ..]) | (b"\"" | b"'", [b'\\', _, ..]) => 2,
                (_, [b'\n', ..]) if closer != b"*/" => break,
                (b"", [b'/', second @ (b'*' | b'/'), ..]) => {
                    closer = if *second == b'*' { b"*/" } else { b"\n" };
                    2
                }
                (b"", [b'"' | b'\'', ..]) => {
                    closer = &rest[..1];
                    1
                }
                _ if !closer.is_empty() && rest.starts_with(closer) => std::mem::take(&mut closer).len(),
                _ => 1,
            };
        }
        let line;
        (line, text) = text.split_at((end + 1).min(text.len()));
        (!line.is_empty()).then_some(line)
    })
}

/// The name of the directive on `line`, and what follows it.
fn directive(line: &[u8]) -> Option<(&[u8], &[u8])> {
    line.trim_ascii_start().strip_prefix(b"#").map(word)
}

fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count());
    (word, rest.trim_ascii())
}

fn line_directive(text: &[u8]) -> Option<(usize, Option<String>)> {
    let (number, name) = word(text);
    let name = (!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned());
    Some((str::from_utf8(number).ok()?.parse().ok()?, name))
}

pub fn string_literal(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.as_os_str().as_bytes().iter().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::logical_lines;

    #[test]
    fn comments_and_backslashes_carry_a_line_on() {
        let lines = ["a /* \n#include \"x.h\"\n*/ b\n", "\"/*\\\"\" '\"' // /*\n", "#define c \\\r\n d\r\n", "e"];
        let text = lines.concat();
        assert_eq!(logical_lines(text.as_bytes()).collect::<Vec<_>>(), lines.map(str::as_bytes));
    }
}
