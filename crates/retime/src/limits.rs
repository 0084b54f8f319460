//! The largest graph that is accepted.

use crate::Int;

pub const MAX_DIMENSIONS: usize = 8;

pub const MAX_NODES: usize = 100_000;

pub const MAX_EDGES: usize = 2_000_000;

/// The greatest magnitude of a component of a delay.
pub const MAX_DELAY: Int = 1_000_000;
