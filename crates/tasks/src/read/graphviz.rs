//! The two dialects of DOT. In one, `Weight` is a node's time and an edge's delay. In SimGrid's, `size` is a node's
//! operations and an edge's bytes, which both ends hold, and the nodes `root` and `end` need no size. An edge of size -1
//! carries no data.
//!
//! In either, `Memory=800` gives a task data of its own, and `Data="a=800 b=64"` data that is shared by name.

use rustc_hash::FxHashMap;

use super::{Draft, Format, Rates, ReadError, TaskFile, amount, quoted};
use crate::graph::{DataId, TaskId};

pub(super) fn parse(text: &str, rates: &Rates) -> Result<TaskFile, ReadError> {
    let source = dot::parse(text).map_err(|error| at(error.position, error.message))?;
    if !source.directed {
        return Err(at(source.position, "a task graph is directed: write `digraph` and `->`"));
    }
    let some_node_has = |name| source.nodes.iter().any(|node| node.attributes.find_ignoring_case(name).is_some());
    let sized = !some_node_has("Weight") && some_node_has("size");
    let (format, key) = if sized { (Format::SizeDot, "size") } else { (Format::WeightDot, "Weight") };

    let mut draft = Draft::new();
    let mut shared = FxHashMap::default();
    for node in &source.nodes {
        let owner = || format!("task {}", quoted(&node.name));
        let weight = number(&node.attributes, key, owner)?
            .or((sized && matches!(node.name.as_str(), "root" | "end")).then_some(0.0))
            .ok_or_else(|| at(node.position, format!("{} has no {key}: declare it with [{key}=…]", owner())))?;
        let task = draft.task(&node.name, if sized { weight / rates.speed } else { weight })?;
        if let Some(bytes) = number(&node.attributes, "Memory", owner)? {
            draft.share(bytes, &[task]);
        }
        if let Some(list) = node.attributes.find_ignoring_case("Data") {
            touch_shared(&mut draft, &mut shared, task, &list.value)
                .map_err(|fault| at(list.position, format!("in the Data of {}, {fault}", owner())))?;
        }
    }
    for edge in &source.edges {
        let owner =
            || format!("edge {} -> {}", quoted(&source.nodes[edge.from].name), quoted(&source.nodes[edge.to].name));
        if sized
            && edge
                .attributes
                .find_ignoring_case(key)
                .is_some_and(|attribute| attribute.value.trim().parse() == Ok(-1.0))
        {
            draft.edge(edge.from, edge.to, 0.0, edge.position)?;
            continue;
        }
        let weight = number(&edge.attributes, key, owner)?.ok_or_else(|| {
            at(edge.position, format!("{} has no {key}: give it one, or put `edge [{key}=0]` before it", owner()))
        })?;
        draft.edge(edge.from, edge.to, if sized { rates.transfer(weight) } else { weight }, edge.position)?;
        if sized {
            draft.share(weight, &[edge.from, edge.to]);
        }
    }
    draft.finish(format, |position| position.line as usize)
}

fn at(position: dot::Position, message: impl ToString) -> ReadError {
    ReadError::at(position.line as usize, message)
}

fn number(attributes: &dot::Attributes, key: &str, owner: impl Fn() -> String) -> Result<Option<f64>, ReadError> {
    let Some(found) = attributes.find_ignoring_case(key) else { return Ok(None) };
    amount(&found.value).map(Some).map_err(|fault| at(found.position, format!("the {key} of {} {fault}", owner())))
}

fn touch_shared<'t>(
    draft: &mut Draft<dot::Position>,
    shared: &mut FxHashMap<&'t str, (DataId, f64)>,
    task: TaskId,
    list: &'t str,
) -> Result<(), String> {
    for item in list.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty()) {
        let (name, size) = item.split_once('=').ok_or_else(|| format!("{} is not NAME=BYTES", quoted(item)))?;
        let bytes = amount(size).map_err(|fault| format!("the size of {} {fault}", quoted(name)))?;
        let (data, known) = *shared.entry(name).or_insert_with(|| (draft.builder.data(bytes.ceil() as u64), bytes));
        if known != bytes {
            return Err(format!("{} has {bytes} bytes, but {known} elsewhere", quoted(name)));
        }
        draft.builder.touch(task, data);
    }
    Ok(())
}
