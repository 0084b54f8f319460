//! Joins files of the C runtime into one translation unit, by following their `#include` lines.
//!
//! A header brings in the source file of the same name. Headers come first, each after those that it includes, so the
//! source files can follow in any order. `runtime/core/linkage.h` makes their functions `static` in such a unit.

use plan::cost::{MACHINE, Machine};
use std::collections::BTreeSet;

/// Paths within `runtime/` and texts, sorted.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runtime_files.rs"));

/// The files of the C runtime whose paths begin with one of `roots`, and all that they need.
pub fn amalgamate(roots: &[&str]) -> String {
    let mut unit = Unit::default();
    for root in roots {
        let files = FILES.iter().filter(|(path, _)| path.starts_with(root));
        assert!(files.map(|&(path, _)| unit.add(path)).count() > 0, "the runtime has no {root}");
    }
    while let Some(path) = unit.pending.pop_first() {
        unit.add(path);
    }
    let prelude = if unit.sources.is_empty() { String::new() } else { prelude() };
    prelude + &unit.headers + &unit.sources
}

#[derive(Default)]
struct Unit {
    seen: BTreeSet<&'static str>,
    /// The source files of the headers so far. They wait, since they may include a header that is not complete yet.
    pending: BTreeSet<&'static str>,
    headers: String,
    sources: String,
}

impl Unit {
    fn add(&mut self, path: &'static str) {
        if !self.seen.insert(path) {
            return;
        }
        let (_, text) = find(path).unwrap_or_else(|| panic!("the runtime has no {path}"));
        let mut rest = format!("\n/* ---- {path} ---- */\n");
        for line in text.split_inclusive('\n') {
            match line.strip_prefix("#include \"").and_then(|line| line.split_once('"')) {
                Some((header, _)) => self.add(header),
                None if line == "\n" && rest.ends_with("\n\n") => {}
                None => rest += line,
            }
        }
        match path.strip_suffix(".h") {
            Some(stem) => {
                self.headers += &rest;
                self.pending.extend(find(&format!("{stem}.c")).map(|(source, _)| source));
            }
            None => self.sources += &rest,
        }
    }
}

fn find(path: &str) -> Option<(&'static str, &'static str)> {
    FILES.iter().copied().find(|file| file.0 == path)
}

fn prelude() -> String {
    let Machine { cycle_seconds, thread_start, rank_start, latency, byte, memory_byte, cache_bytes } = MACHINE;
    format!(
        "#define SP_AMALGAMATED\n\
         #define SP_DEFAULT_MACHINE \\\n    {{.cycle_seconds = {cycle_seconds:e}, .thread_start = {thread_start:e}, \
         .rank_start = {rank_start:e}, .latency = {latency:e}, \\\n     .byte = {byte:e}, \
         .memory_byte = {memory_byte:e}, .cache_bytes = {cache_bytes:e}}}\n"
    )
}
