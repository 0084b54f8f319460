//! Looks for arguments in a graph.
//!
//! Nothing here is trusted. Sample sizes steer it, what it finds holds for all sizes, and the verifier has the last word.

pub(crate) mod combine;
mod cuts;
mod exponents;
mod layers;
mod partition;
mod reach;
mod route;
mod state;
mod sweeps;
pub(crate) mod uneven;
mod view;

use crate::certificate::Argument;
use crate::graph::Graph;
use crate::sizes::Sample;
use combine::Candidate;
use count::Values;
use isl::Result;
pub(crate) use state::Search;
use std::cell::OnceCell;
use view::Layout;

/// A node with less than this share of the largest one's points is not worth an argument.
const LEAST_SHARE: f64 = 1e-3;

/// One piece of the search, with a budget of its own.
pub(crate) enum Task {
    Segments { nodes: Vec<usize>, layout: Layout },
    Wavefronts(usize),
    Phases { node: usize, depth: usize },
}

impl<'a> Search<'a> {
    pub fn new(graph: &'a Graph, large: &Values, focus: &Values, fast_words: i64) -> Result<Search<'a>> {
        let sample = Sample::new(large)?;
        Ok(Search {
            graph,
            edges: graph.edges()?,
            sizes: graph.nodes.iter().map(|node| sample.size(&node.domain)).collect::<Result<_>>()?,
            sample,
            focus: Sample::new(focus)?,
            fast_words: fast_words.max(2) as f64,
            steps: graph.nodes.iter().map(|_| OnceCell::new()).collect(),
        })
    }

    /// The most promising come first.
    pub fn tasks(&self) -> Result<Vec<Task>> {
        let nodes = &self.graph.nodes;
        let focused: Vec<_> = nodes.iter().map(|node| self.focus.size(&node.domain)).collect::<Result<_>>()?;
        let matters = |sizes: &[f64], node: usize| sizes.iter().all(|other| sizes[node] > LEAST_SHARE * other);
        let mut heavy: Vec<_> = (0..nodes.len()).filter(|&node| nodes[node].depth() > 1).collect();
        heavy.retain(|&node| self.sizes[node] > 0.0 && (matters(&self.sizes, node) || matters(&focused, node)));
        heavy.sort_by(|&one, &other| focused[other].total_cmp(&focused[one]));
        let mut tasks = Vec::new();
        for &node in &heavy {
            tasks.extend(self.merges(node)?.into_iter().map(|(nodes, layout)| Task::Segments { nodes, layout }));
            tasks.push(Task::Segments { nodes: vec![node], layout: Layout::Free });
        }
        tasks.extend(heavy.iter().map(|&node| Task::Wavefronts(node)));
        for (node, barrier) in nodes.iter().enumerate() {
            let encloses = |depth: &usize| {
                heavy.iter().any(|&other| nodes[other].depth() > *depth && nodes[other].shares_loops(barrier, *depth))
            };
            let depths = barrier.depth().saturating_sub(2).max(1)..=barrier.depth();
            tasks.extend(depths.filter(encloses).map(|depth| Task::Phases { node, depth }));
        }
        Ok(tasks)
    }

    /// Adds to `found` as it goes, so that a spent budget loses little.
    pub fn run(&self, task: &Task, found: &mut Vec<Candidate>) -> Result<()> {
        let mut add = |arguments: Vec<Argument>| {
            arguments
                .into_iter()
                .try_for_each(|argument| Candidate::new(argument, &self.graph.inputs).map(|new| found.push(new)))
        };
        match task {
            Task::Segments { nodes, layout } => {
                let view = self.view(nodes, *layout)?;
                let routes = self.routes(&view)?;
                let neighbours = layers::neighbours(&routes);
                for level in layers::levels(view.depth, &neighbours) {
                    add(Vec::from_iter(self.layers(&view, &neighbours, level)?))?;
                }
                add(self.partitions(&view, &routes)?)
            }
            Task::Wavefronts(node) => {
                let view = self.view(&[*node], Layout::AsWritten)?;
                let routes = self.routes(&view)?;
                (1..view.depth).try_for_each(|depth| add(Vec::from_iter(self.wavefront(&view, &routes, depth)?)))
            }
            Task::Phases { node, depth } => add(Vec::from_iter(self.phases(*node, *depth)?)),
        }
    }
}
