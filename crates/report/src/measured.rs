//! What a run counted for one kernel or loop.

use serde::{Deserialize, Serialize};

/// What a run reported, for all calls together.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Measured {
    pub ranks: u32,
    pub forced: bool,
    pub calls: u64,
    pub parallel_calls: u64,
    pub seconds: f64,
    pub messages: u64,
    pub bytes: Bytes,
    /// Of a shared loop, a mean: what the whole program moved from one of its calls on ranks to the next.
    pub step_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bytes {
    pub entry: u64,
    pub inside: u64,
    pub exit: u64,
}

impl Bytes {
    pub fn total(&self) -> u64 {
        self.entry.saturating_add(self.inside).saturating_add(self.exit)
    }
}
