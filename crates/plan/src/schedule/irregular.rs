//! How ranks reach the arrays whose subscripts only the run knows.

use region::{Kernel, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// Its rows along this dimension.
    Inspected(usize),
    /// Global. Statements that do not write it get each element as they need it; the others have messages.
    Direct,
    /// Global. Before each phase a rank gets all that it will read.
    Staged,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Irregular(pub Vec<(VarId, Way)>);

impl Irregular {
    pub fn way(&self, variable: VarId) -> Option<Way> {
        self.0.iter().find(|each| each.0 == variable).map(|each| each.1)
    }

    /// How the statement's reads of a global array reach it. None if they come in messages.
    pub fn gets(&self, kernel: &Kernel, statement: usize, variable: VarId) -> Option<Way> {
        self.way(variable).filter(|way| match way {
            Way::Inspected(_) => false,
            Way::Direct => !has_access(kernel, statement, variable, true),
            Way::Staged => true,
        })
    }

    /// Whether every array without a known length is reached without a copy of all of it.
    pub(crate) fn covers_speculation(&self, kernel: &Kernel) -> bool {
        kernel
            .speculation
            .iter()
            .flat_map(|speculation| &speculation.lengths)
            .all(|each| self.way(each.0) == Some(Way::Direct))
    }
}

pub fn has_access(kernel: &Kernel, statement: usize, variable: VarId, write: bool) -> bool {
    kernel.statements[statement].accesses.iter().any(|access| access.variable == variable && access.write == write)
}

pub fn is_speculative(kernel: &Kernel, variable: VarId) -> bool {
    kernel.speculation.iter().flat_map(|speculation| &speculation.lengths).any(|each| each.0 == variable)
}
