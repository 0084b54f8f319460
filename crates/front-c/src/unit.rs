//! One file, with its regions and what splicing needs.

use crate::headers::Headers;
use crate::reliance::Reliance;
use crate::splice_points::FileSplices;
use region::{Region, Remark};
use std::collections::BTreeSet;

/// One C file, read.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub regions: Vec<Region>,
    /// Why a marked region is missing from `regions`. Findings about one statement are in its opaque node.
    pub remarks: Vec<Remark>,
    pub calls_mpi: bool,
    /// The bytes that spans refer to.
    pub source: Vec<u8>,
    /// Whether the user's files have an `#if` or use a macro that is not their own. If so, call
    /// [`Unit::check_compiler`].
    pub compiler_dependent: bool,
    pub(crate) macro_names: BTreeSet<String>,
    pub(crate) file_scope_names: BTreeSet<String>,
    pub(crate) splices: FileSplices,
    pub(crate) reliance: Reliance,
    pub(crate) headers: Headers,
}

impl Unit {
    /// The macros that the user's own files and flags define.
    pub fn macro_names(&self) -> BTreeSet<String> {
        self.macro_names.clone()
    }

    /// The identifiers and tags that the user's own files declare at file scope.
    pub fn file_scope_names(&self) -> BTreeSet<String> {
        self.file_scope_names.clone()
    }

    /// Leaves every region as written.
    pub(crate) fn give_up(&mut self, why: &str) {
        self.splices.regions.clear();
        let message = format!("this region stays as written, because {why}");
        self.remarks.extend(self.regions.drain(..).map(|region| Remark::missed(region.span, &message)));
    }
}
