//! Finds the module that a `USE` names.

use super::{ScopeKind, Scopes, intrinsic, module_file};
use crate::Options;
use crate::tree::ScopeId;
use std::path::Path;

impl Scopes {
    /// The module of this name: one further up the file, one whose file has this `ending`, or an intrinsic one.
    pub fn module(&mut self, name: &str, ending: &str, options: &Options) -> ScopeId {
        if let Some(&known) = self.modules.get(name) {
            return known;
        }
        let id = self.add(ScopeKind::Module, name, None, 0..0);
        let folders = (!self.is_moved)
            .then_some(Path::new("."))
            .into_iter()
            .chain(options.folders.iter().map(|folder| folder.as_path()));
        let path = folders.map(|folder| folder.join(format!("{name}.{ending}"))).find(|path| path.is_file());
        self.files.extend(path.clone());
        let read = match path {
            Some(path) => module_file::read(self, id, &path),
            None => intrinsic::module(self, id),
        };
        if read.is_none() {
            self[id].unread = Some("no module file that Stayput can read");
        }
        self.modules.insert(name.into(), id);
        id
    }
}
