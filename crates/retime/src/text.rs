//! Delay graphs as DOT: `u -> v [delay="1,-2"]`. An edge without a delay has the zero vector.

use crate::{Edge, Error, Graph, Int, Retiming, Vector};
use dot::{Attribute, Attributes, quote, quoted};
use std::num::IntErrorKind;

/// The dimensions of a graph that has no delay at all.
const DEFAULT_DIMENSIONS: usize = 2;

/// Reads a delay graph from DOT text.
pub fn read(text: &str) -> Result<Graph, dot::Error> {
    from_dot(&dot::parse(text)?)
}

/// The delay graph of a DOT graph, with its nodes and edges in the same order.
pub fn from_dot(source: &dot::Graph) -> Result<Graph, dot::Error> {
    if !source.directed {
        return Err(dot::Error::new(source.position, "a delay graph is directed: write `digraph` and `->`"));
    }
    let first = source.edges.iter().find_map(delay_of);
    let dimensions = first.map_or(Ok(DEFAULT_DIMENSIONS), |first| vector(first).map(|delay| delay.len()))?;
    if let Some(first) = first.filter(|_| dimensions > crate::MAX_DIMENSIONS) {
        return Err(dot::Error::new(first.position, Error::Dimensions(dimensions).to_string()));
    }
    let edge = |edge: &dot::Edge| {
        let delay = delay_of(edge).map_or(Ok(vec![0; dimensions]), vector)?;
        Ok(Edge { from: edge.from, to: edge.to, delay })
    };
    let edges = source.edges.iter().map(edge).collect::<Result<_, dot::Error>>()?;
    let names = source.nodes.iter().map(|node| node.name.clone()).collect();
    Graph::new(dimensions, names, edges).map_err(|error| {
        let mut located = locate(source, &error);
        if let (Error::MixedDimensions { .. }, Some(first)) = (error, first) {
            located.message += &format!(", which the delay on line {} sets", first.position.line);
        }
        located
    })
}

/// An error about the delay graph of `source`, at the place of the edge to blame.
pub fn locate(source: &dot::Graph, error: &Error) -> dot::Error {
    let edge = error.edge().and_then(|edge| source.edges.get(edge));
    dot::Error::new(edge.map_or(source.position, |edge| edge.position), error.to_string())
}

/// Whether the graph has edges but no `delay` attribute, which suggests that its delays go by another name.
pub fn lacks_delays(source: &dot::Graph) -> bool {
    !source.edges.is_empty() && source.edges.iter().all(|edge| delay_of(edge).is_none())
}

fn delay_of(edge: &dot::Edge) -> Option<&Attribute> {
    edge.attributes.find_ignoring_case("delay")
}

/// Reads `1,-2`, `(1, -2)`, `[1, -2]` or `1 -2`.
fn vector(attribute: &Attribute) -> Result<Vector, dot::Error> {
    let text = attribute.value.trim().replace('−', "-");
    let bracketed =
        [('(', ')'), ('[', ']')].iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let inner = bracketed.unwrap_or(&text).trim();
    let parts: Vec<&str> =
        if inner.contains(',') { inner.split(',').collect() } else { inner.split_whitespace().collect() };
    let component = |part: &&str| match part.trim().parse::<Int>() {
        Ok(number) => Some(number),
        // The graph refuses this as too large, and names the edge.
        Err(error) if matches!(error.kind(), IntErrorKind::PosOverflow | IntErrorKind::NegOverflow) => Some(Int::MAX),
        Err(_) => None,
    };
    parts.iter().map(component).collect::<Option<Vector>>().filter(|vector| !vector.is_empty()).ok_or_else(|| {
        let shown: String = text.chars().take(40).collect();
        dot::Error::new(
            attribute.position,
            format!("the delay {shown:?} is not a list of whole numbers, such as \"1,-2\""),
        )
    })
}

/// Writes a retimed graph, with each node's shift as its attribute `retiming`.
///
/// If the graph was read from `source`, its other attributes are kept. Subgraphs are not.
pub fn write(retimed: &Graph, retiming: &Retiming, source: Option<&dot::Graph>) -> String {
    let name =
        source.and_then(|source| source.name.as_deref()).map_or(String::new(), |name| format!("{} ", quote(name)));
    let mut out = format!("digraph {name}{{\n");
    for attribute in source.iter().flat_map(|source| source.attributes.iter()) {
        out += &format!("  {};\n", assignment(attribute));
    }
    for (index, (name, shift)) in retimed.names().iter().zip(retiming).enumerate() {
        let others = source.and_then(|source| source.nodes.get(index)).map(|node| &node.attributes);
        out += &format!("  {} {};\n", quote(name), attribute_list("retiming", shift, others));
    }
    for (index, edge) in retimed.edges().iter().enumerate() {
        let others = source.and_then(|source| source.edges.get(index)).map(|edge| &edge.attributes);
        let [from, to] = [edge.from, edge.to].map(|node| quote(&retimed.names()[node]));
        out += &format!("  {from} -> {to} {};\n", attribute_list("delay", &edge.delay, others));
    }
    out + "}\n"
}

fn assignment(attribute: &Attribute) -> String {
    let value = if attribute.html { format!("<{}>", attribute.value) } else { quoted(&attribute.value) };
    format!("{}={value}", quote(&attribute.name))
}

fn attribute_list(name: &str, vector: &[Int], others: Option<&Attributes>) -> String {
    let value = vector.iter().map(Int::to_string).collect::<Vec<_>>().join(",");
    let others = others.into_iter().flat_map(Attributes::iter).filter(|other| !other.name.eq_ignore_ascii_case(name));
    format!("[{name}=\"{value}\"{}]", others.map(|other| format!(", {}", assignment(other))).collect::<String>())
}
