//! The headers that a file includes.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// The files that a reading included, by their canonical paths.
#[derive(Clone, Debug, Default)]
pub struct Headers {
    pub(crate) all: BTreeSet<PathBuf>,
    /// Without system headers.
    pub(crate) users: BTreeSet<PathBuf>,
}

impl Headers {
    pub fn note(&mut self, path: PathBuf, is_system: bool) {
        let Ok(path) = path.canonicalize() else { return };
        self.users.extend((!is_system).then(|| path.clone()));
        self.all.insert(path);
    }
}
