//! Which parts of a body run before the team, in it, and after it.

use super::parts::Tree;
use analyse::Parts;

pub struct Stages {
    pub before: Parts,
    pub shared: Parts,
    pub after: Parts,
}

impl Stages {
    pub fn is_shared(&self, part: usize) -> bool {
        self.shared >> part & 1 == 1
    }

    /// The outermost parts of each segment of the last stage.
    pub fn last_runs(&self, tree: &Tree) -> Vec<Vec<usize>> {
        let is_after = |k: usize| self.after >> k & 1 == 1;
        tree.runs(|k| is_after(k) && !tree.nodes[k].parent.is_some_and(is_after), |_, _| true)
    }
}
