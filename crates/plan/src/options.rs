//! What the planner may do.

use crate::analysis::Nest;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to plan for ranks as well as threads.
    pub ranks: bool,
    /// Whether statements may be shifted against each other.
    pub retime: bool,
    /// Whether whole statements may run side by side.
    pub tasks: bool,
    /// Whether the iterations of a loop may.
    pub loops: bool,
    /// Whether all arrays are global ones, in place of exact messages.
    pub all_global: bool,
    /// Whether ranks may form pipelines. Without them, arrays are laid out anew between loops.
    pub pipelines: bool,
    /// Keep to the source's own loops: no skewing, fusion or time tiles.
    pub simple: bool,
    /// The operations of isl that each attempt at a plan may take. Past them a simpler plan is tried.
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            ranks: false,
            retime: true,
            tasks: true,
            loops: true,
            all_global: false,
            pipelines: true,
            simple: false,
            budget: 40_000_000,
        }
    }
}

impl Options {
    /// With more statements than this in one cycle, each time step is skewed so far that its tiles reuse nothing.
    const MOST_SKEWED: usize = 24;

    pub(crate) fn may_skew(&self, nest: &Nest) -> bool {
        !self.simple && nest.statements.len() <= Options::MOST_SKEWED
    }
}
