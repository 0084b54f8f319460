//! One file, with its regions and what splicing needs.

use crate::hpf;
use crate::options::Form;
use crate::source::Lines;
use crate::splice_points::SplicePoints;
use region::{Region, Remark};
use std::collections::BTreeSet;

/// One Fortran file, read.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// In the order of the file.
    pub regions: Vec<Region>,
    /// No marker or directive asks for any of them.
    pub is_unmarked: bool,
    /// Ignored directives, and why a marked region is missing from `regions`.
    pub remarks: Vec<Remark>,
    pub calls_mpi: bool,
    pub(crate) lines: Lines,
    pub(crate) form: Form,
    pub(crate) labels: BTreeSet<u32>,
    pub(crate) splice_points: Vec<SplicePoints>,
    pub(crate) handovers: Vec<hpf::Handover>,
}

impl Unit {
    /// The bytes that spans refer to.
    pub fn source(&self) -> &[u8] {
        &self.lines.view
    }

    /// Whether the source must be spliced even without kernels, to tell the runtime the layouts of arrays.
    pub fn hands_over_layouts(&self) -> bool {
        !self.handovers.is_empty()
    }

    /// For a build in which no ranks share its kernels.
    pub fn forget_layouts(&mut self) {
        self.handovers.clear();
        self.splice_points
            .iter_mut()
            .flat_map(|splice_points| &mut splice_points.passing)
            .for_each(|passing| passing.records.clear());
    }
}
