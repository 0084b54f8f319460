//! What the command retimes, from either kind of file.

use retime::Graph;

/// A graph and where it came from.
pub(super) struct Input {
    pub(super) graph: Graph,
    pub(super) dot: Option<dot::Graph>,
    /// What the reader should know about how the graph was read.
    pub(super) notes: Vec<String>,
}
