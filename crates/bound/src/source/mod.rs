//! From a kernel to its data-flow graph.

mod affine;
mod assignments;
mod code;
mod colours;
mod operations;

use crate::graph::{Graph, Node};
use crate::notation::{function, is_function, union_maps};
use assignments::Assignment;
pub(crate) use code::Code;
use isl::{Dim, Flow, Map, Result, UnionMap, UnionSet};
pub(crate) use operations::operations;
use region::{Home, VarId};

impl Graph {
    /// Assignment `k` is called `Sk`, and the inputs in variable `k` are `Vk`.
    ///
    /// A copy makes no new value. An assignment to a statement's own scalar that only one assignment reads is a
    /// part of that one, as if both were one expression.
    pub fn of(kernel: &region::Kernel) -> Result<Graph> {
        Graph::of_code(&kernel.into())
    }

    pub(crate) fn of_code(kernel: &Code) -> Result<Graph> {
        let mut assignments = assignments::of(kernel)?;
        colours::straighten(&mut assignments)?;
        let mut graph = connect(kernel, &assignments)?;
        let makes_values = assignments.iter().filter(|assignment| assignment.write.is_some());
        let names: Vec<_> = graph.nodes.iter().map(|node| node.domain.name()).collect::<Result<_>>()?;
        let named: Vec<_> = names.iter().zip(makes_values).collect();
        for (name, _) in named.iter().filter(|(_, assignment)| assignment.copy) {
            graph.inline(name, false)?;
        }
        graph.direct = graph.edges()?;
        let private = |(variable, _): &(VarId, Map)| {
            let variable = &kernel.variables[variable.0];
            variable.home == Home::Local && variable.dimensions.is_empty()
        };
        for (name, _) in named.iter().filter(|(_, assignment)| assignment.write.as_ref().is_some_and(private)) {
            graph.inline(name, true)?;
        }
        graph.nodes.retain(|node| node.domain.is_empty() != Ok(true));
        Ok(graph)
    }

    /// Makes the readers of a node read its operands instead, unless it reads itself.
    fn inline(&mut self, name: &str, only_for_one_reader: bool) -> Result<()> {
        let Some(index) = self.find(name) else { return Ok(()) };
        let values = self.nodes[index].domain.to_union()?;
        let reads = |node: &Node| union_maps(&node.operands)?.intersect_range(&values);
        if !reads(&self.nodes[index])?.is_empty()? {
            return Ok(());
        }
        if only_for_one_reader && !is_function(&self.edges()?.intersect_range(&values)?.reverse()?)? {
            return Ok(());
        }
        let inlined = self.nodes.remove(index);
        for node in &mut self.nodes {
            for operand in std::mem::take(&mut node.operands) {
                let through = operand.intersect_range(&values)?;
                if through.is_empty()? {
                    node.operands.push(operand);
                    continue;
                }
                let mut rest = operand.subtract(&through)?;
                for inner in &inlined.operands {
                    node.operands.push(through.apply_range(inner)?.union(&rest)?.coalesce()?);
                    rest = UnionMap::empty()?;
                }
                node.operands.extend((!rest.is_empty()?).then_some(rest));
            }
        }
        Ok(())
    }
}

/// Finds the last writer for each read. A write that is not exact counts as one, and then gives no edge.
fn connect(kernel: &Code, assignments: &[Assignment]) -> Result<Graph> {
    let named = |index: usize, map: &Map| map.set_name(Dim::In, &format!("S{index}"))?.to_union();
    let depth = assignments.iter().map(|assignment| assignment.counters.len()).max().unwrap_or(0);
    let mut times = Vec::new();
    let mut writes = vec![(UnionMap::empty()?, UnionMap::empty()?); kernel.variables.len()];
    let mut hidden = UnionSet::empty()?;
    for (index, assignment) in assignments.iter().enumerate() {
        times.push(named(index, &time(assignment, depth)?)?);
        let Some((variable, elements)) = &assignment.write else { continue };
        let (elements, (all, order)) = (named(index, elements)?, &mut writes[variable.0]);
        (*all, *order) = (all.union(&elements)?, order.union(&times[index])?);
        if !assignment.exact {
            hidden = hidden.union(&elements.domain()?)?;
        }
    }
    let mut graph = Graph { nodes: Vec::new(), inputs: UnionSet::empty()?, direct: UnionMap::empty()? };
    for (index, assignment) in assignments.iter().enumerate() {
        let mut operands = Vec::new();
        for (variable, elements) in &assignment.reads {
            let (all, order) = &writes[variable.0];
            let flow = Flow::compute(&named(index, elements)?, all, &UnionMap::empty()?, &order.union(&times[index])?)?;
            let sources = flow.dependences()?.reverse()?;
            let mut operand = sources.subtract(&sources.intersect_range(&hidden)?)?;
            if kernel.variables[variable.0].home == Home::Program {
                let first = flow.without_source()?;
                graph.inputs = graph.inputs.union(&first.range()?)?.coalesce()?;
                operand = operand.union(&first)?;
            }
            operands.push(operand.coalesce()?);
        }
        if let Some((variable, _)) = &assignment.write {
            graph.nodes.push(Node {
                line: assignment.line,
                target: kernel.variables[variable.0].name.clone(),
                counters: assignment.counters.clone(),
                position: assignment.position.clone(),
                domain: assignment.domain.set_name(&format!("S{index}"))?,
                operands,
            });
        }
    }
    Ok(graph)
}

/// When each instance runs, in a nest of `depth` loops.
fn time(assignment: &Assignment, depth: usize) -> Result<Map> {
    let coordinate = |slot: usize| match (slot % 2, assignment.position.get(slot / 2)) {
        (0, Some(position)) => position.to_string(),
        (1, _) if slot / 2 < assignment.counters.len() => format!("x{}", slot / 2),
        _ => "0".into(),
    };
    function(&assignment.domain, "", (0..=2 * depth).map(coordinate))
}
