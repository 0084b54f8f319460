//! An update that a shared loop could put off.

use super::Path;
use ir::{SiteId, Update};

/// One [`Update`], in one call.
#[derive(Debug)]
pub struct Deferrable {
    pub unit: usize,
    pub update: Update,
    /// What leads to the statement.
    pub path: Path,
    /// The procedure that holds it, unless it is in the traced loop's own text.
    pub callee: Option<crate::ProcedureId>,
}

impl Deferrable {
    pub fn key(&self) -> (usize, SiteId) {
        (self.unit, self.update.site)
    }
}
