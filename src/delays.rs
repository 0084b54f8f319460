//! The delay graph of a loop nest in a source file: a node for each of its innermost statements, and an edge for each
//! constant distance of a flow dependence between them. What does not fit that model is left out, with a note.

use anyhow::Result;
use isl::{Dim, Map, Set};
use region::{Kernel, Statement};
use retime::{Edge, Graph, Method, Objective, Vector};
use std::collections::BTreeSet;

/// A dependence with a longer range of distances than this in one dimension does not count as constant.
const RANGE: i64 = 32;
/// Nor does one with more distances than this.
const DISTANCES: usize = 256;

pub fn depth(kernel: &Kernel) -> usize {
    kernel.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0)
}

/// The delays before and after retiming as SVG, if some are not zero and there are statements to shift.
pub fn picture(kernel: &Kernel) -> Option<String> {
    let (graph, _) = graph_of(kernel).ok()?;
    let has_delays = graph.delays().flatten().any(|&delay| delay != 0);
    let is_worthwhile = has_delays && graph.dimensions() > 1 && graph.names().len() > 1;
    let answer = is_worthwhile.then(|| retime::solve(&graph, Method::Exact(Objective::Spread)))?.ok()?;
    Some(retime::svg::draw(&graph, &graph.retimed(&answer.retiming).ok()?, &answer))
}

/// The graph and the notes.
pub fn graph_of(kernel: &Kernel) -> Result<(Graph, Vec<String>)> {
    let (depth, names) = (depth(kernel), names(kernel));
    let (inner, outer): (Vec<usize>, Vec<usize>) =
        (0..names.len()).partition(|&statement| kernel.statements[statement].loops.len() == depth);
    let mut notes: Vec<String> = outer
        .iter()
        .map(|&statement| format!("{} is left out: it is in fewer than {depth} loops", names[statement]))
        .collect();
    let (mut edges, mut varying) = (BTreeSet::new(), BTreeSet::new());
    for (variable, flow) in &kernel.dataflow.flow {
        for map in flow.maps()? {
            let node = |end| region::names::statement(&map.name(end)?).map(|s| inner.binary_search(&s).ok());
            let (Some(from), Some(to)) = (node(Dim::In)?, node(Dim::Out)?) else { continue };
            for piece in map.basic_maps()? {
                match distances(&piece.to_map()?)? {
                    Some(delays) => edges.extend(delays.into_iter().map(|delay| (from, to, variable.0, delay))),
                    None => _ = varying.insert((inner[from], inner[to], variable.0)),
                }
            }
        }
    }
    notes.extend(varying.into_iter().map(|(from, to, variable)| {
        let (from, to, variable) = (&names[from], &names[to], &kernel.variables[variable].name);
        format!("the flow of `{variable}` from {from} to {to} is left out where its distance is not constant")
    }));
    let edges = edges.into_iter().map(|(from, to, _, delay)| Edge { from, to, delay }).collect();
    let graph = Graph::new(depth, inner.iter().map(|&statement| names[statement].clone()).collect(), edges)?;
    Ok((graph, notes))
}

/// A name for each statement from what it writes and its line, such as `a_12`, or `a_12_2` for the second such.
fn names(kernel: &Kernel) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let name = |statement: &Statement| {
        let written = statement.accesses.iter().find(|access| access.write);
        let stem = written.map_or("line", |access| &kernel.variables[access.variable.0].name);
        let first = format!("{stem}_{}", statement.span.line);
        let (mut name, mut count) = (first.clone(), 1);
        while !taken.insert(name.clone()) {
            count += 1;
            name = format!("{first}_{count}");
        }
        name
    };
    kernel.statements.iter().map(name).collect()
}

/// The distances of a dependence, if they are a few constants.
fn distances(dependence: &Map) -> isl::Result<Option<Vec<Vector>>> {
    let deltas = dependence.reset_name(Dim::In)?.reset_name(Dim::Out)?.deltas()?;
    let deltas = deltas.project_out(Dim::Param, 0, deltas.dim(Dim::Param)?)?;
    let mut slices: Vec<(Vector, Set)> = if deltas.is_empty()? { vec![] } else { vec![(vec![], deltas.clone())] };
    for axis in 0..deltas.dim(Dim::SET)? {
        for (prefix, slice) in std::mem::take(&mut slices) {
            let ends = [slice.dim_min_val(axis)?, slice.dim_max_val(axis)?];
            let [Some(least), Some(greatest)] = ends.map(|end| i32::try_from(end.to_i64().ok()?).ok()) else {
                return Ok(None);
            };
            if i64::from(greatest) - i64::from(least) > RANGE || slices.len() > DISTANCES {
                return Ok(None);
            }
            for distance in least..=greatest {
                let fixed = slice.fix(Dim::SET, axis, distance)?;
                if !fixed.is_empty()? {
                    slices.push(([&prefix[..], &[distance.into()]].concat(), fixed));
                }
            }
        }
    }
    Ok(Some(slices.into_iter().map(|(distance, _)| distance).collect()))
}
