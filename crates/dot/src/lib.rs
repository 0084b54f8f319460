//! Reads the Graphviz DOT language into a flat list of nodes and edges, and quotes names for writing it.
//!
//! Chains, subgraphs and default attributes are resolved as Graphviz resolves them. What an attribute means is up to
//! the caller, who gets the position of every node, edge and value to use in its own messages.
//!
//! ```
//! let graph = dot::parse("digraph { edge [delay=1]; a -> {b c} }")?;
//! assert_eq!(graph.nodes[graph.edges[1].to].name, "c");
//! assert_eq!(graph.edges[1].attributes.get("delay"), Some("1"));
//! # Ok::<(), dot::Error>(())
//! ```

mod attributes;
mod error;
mod lexer;
mod parser;
mod quote;

pub use attributes::{Attribute, Attributes, MAX_ATTRIBUTES};
pub use error::{Error, Position};
pub use parser::parse;
pub use quote::{quote, quoted};

/// The longest text that is read.
pub const MAX_BYTES: usize = 128 << 20;
/// The most nodes in a graph.
pub const MAX_NODES: usize = 1_000_000;
/// The most edges in a graph, after `{a b} -> {c d}` is multiplied out.
pub const MAX_EDGES: usize = 4_000_000;
/// The deepest nesting of subgraphs.
pub const MAX_DEPTH: usize = 64;

/// The text of a file: UTF-8, unless it holds a graph that declares `charset=latin1`.
pub fn decode(bytes: Vec<u8>) -> Result<String, std::string::FromUtf8Error> {
    const NAMES: [&str; 7] = ["latin1", "latin-1", "l1", "iso-8859-1", "iso_8859-1", "iso8859-1", "iso-ir-100"];
    let is_declared = |text: &String| {
        let charset = parse(text).ok().and_then(|graph| graph.attributes.get("charset").map(str::to_lowercase));
        charset.is_some_and(|name| NAMES.contains(&name.as_str()))
    };
    let latin = (!bytes.is_ascii()).then(|| bytes.iter().map(|&byte| char::from(byte)).collect());
    latin.filter(is_declared).map_or_else(|| String::from_utf8(bytes), Ok)
}

/// A graph with its subgraphs flattened. Nodes and edges are in the order of their first mention.
#[derive(Clone, Debug)]
pub struct Graph {
    pub name: Option<String>,
    /// `digraph` rather than `graph`.
    pub directed: bool,
    /// Those of the outermost graph only.
    pub attributes: Attributes,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// Where the text of the graph starts.
    pub position: Position,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: String,
    pub attributes: Attributes,
    /// Its first mention.
    pub position: Position,
}

#[derive(Clone, Debug)]
pub struct Edge {
    /// An index into [`Graph::nodes`].
    pub from: usize,
    /// An index into [`Graph::nodes`].
    pub to: usize,
    pub attributes: Attributes,
    /// Its arrow.
    pub position: Position,
}
