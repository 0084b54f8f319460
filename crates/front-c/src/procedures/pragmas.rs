//! What a unit's pragmas mean, under its flags.

use super::dialect::Dialect;
use super::tokens::{Directive, Source};
use crate::Error;
use crate::error::refuse;
use std::collections::HashSet;
use std::ops::Range;

#[derive(Default)]
pub struct Pragmas {
    /// The bytes of the OpenMP and OpenACC directives that the compiler ignores.
    pub dormant: Vec<Range<usize>>,
    /// The token after each of those that it obeys, in order.
    live: Vec<usize>,
    /// Some of those may start threads.
    pub has_threads: bool,
    pub thread_private: HashSet<String>,
    /// The token from which on functions may be compiled with other options than the unit's.
    pub options_change: Option<usize>,
}

impl Directive {
    fn begins(&self) -> (&str, &str) {
        let word = |k: usize| self.words.get(k).map_or("", String::as_str);
        (word(0), word(1))
    }

    fn has(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    /// Whether it changes layouts or symbols in a way that libclang follows.
    pub fn is_for_libclang(&self) -> bool {
        matches!(self.begins(), ("pack", _) | ("GCC", "visibility"))
    }

    /// Whether it says that the next loop is parallel.
    pub fn says_parallel(&self) -> bool {
        match self.begins().0 {
            "omp" => self.has(&["for", "loop", "taskloop", "distribute"]),
            "acc" => self.has(&["loop", "kernels"]) && !self.has(&["seq"]),
            _ => false,
        }
    }

    /// Whether it advises the optimiser on the next loop, and so must stay in front of it.
    pub fn is_hint(&self) -> bool {
        matches!(
            self.begins(),
            ("GCC", "unroll" | "nounroll" | "ivdep" | "novector")
                | ("clang", "loop")
                | ("unroll" | "nounroll" | "unroll_and_jam" | "nounroll_and_jam", _)
        )
    }
}

impl Pragmas {
    pub fn new(source: &Source, dialect: &Dialect) -> Result<Pragmas, Error> {
        let mut pragmas = Pragmas::default();
        for directive in &source.directives {
            let is_users = !source.files[directive.line.file].is_system;
            match directive.begins() {
                (name @ ("weak" | "redefine_extname" | "scalar_storage_order" | "ms_struct" | "options"), _)
                | ("clang", name @ ("attribute" | "section"))
                    if is_users || name != "attribute" =>
                {
                    return refuse(format!("`#pragma {name}`"));
                }
                ("GCC", "optimize" | "target") | ("clang", "optimize") if is_users => {
                    pragmas.options_change.get_or_insert(directive.next);
                }
                ("omp", "threadprivate") if dialect.openmp => {
                    pragmas.thread_private.extend(directive.words[2..].iter().cloned());
                    pragmas.obey(directive, true);
                }
                ("omp", second) if dialect.openmp => pragmas.obey(directive, is_users && second != "simd"),
                ("acc", _) if dialect.openacc => pragmas.obey(directive, true),
                ("omp", second) if dialect.openmp_simd && directive.has(&["simd", "loop", "scan", "declare"]) => {
                    if !matches!(second, "simd" | "scan" | "declare" | "ordered") {
                        return refuse("a directive of which `-fopenmp-simd` obeys only a part");
                    }
                    pragmas.obey(directive, false);
                }
                ("omp" | "acc", _) => pragmas.dormant.push(directive.bytes.clone()),
                _ => {}
            }
        }
        Ok(pragmas)
    }

    fn obey(&mut self, directive: &Directive, may_start_threads: bool) {
        self.live.push(directive.next);
        self.has_threads |= may_start_threads;
    }

    /// Whether a live directive stands before one of `tokens`.
    pub fn are_live_in(&self, tokens: Range<usize>) -> bool {
        self.live.get(self.live.partition_point(|&next| next < tokens.start)).is_some_and(|&next| next < tokens.end)
    }
}
