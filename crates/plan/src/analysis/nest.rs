//! A part of a kernel that is still to be scheduled.

use super::edge::{Direction, Edge, direction};
use crate::affine::{ScheduleDim, Scope, fixed_volume};
use crate::statements::{depth, shared_depth, touches, variables};
use isl::Result;
use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use region::{Home, Kernel};

/// Statements within a scope, and the dependences among them that the enclosing loops do not yet keep.
#[derive(Clone)]
pub struct Nest<'k> {
    pub scope: Scope<'k>,
    /// In source order.
    pub statements: Vec<usize>,
    pub edges: Vec<Edge>,
}

impl<'k> Nest<'k> {
    pub fn whole(scope: Scope<'k>) -> Result<Nest<'k>> {
        let kernel = scope.kernel;
        Ok(Nest {
            scope,
            statements: (0..kernel.statements.len()).collect(),
            edges: Edge::split(&kernel.dataflow.all)?,
        })
    }

    pub fn kernel(&self) -> &'k Kernel {
        self.scope.kernel
    }

    pub fn part(&self, statements: &[usize]) -> Nest<'k> {
        let mut statements = statements.to_vec();
        statements.sort_unstable();
        let edges = self
            .edges
            .iter()
            .filter(|edge| statements.contains(&edge.from) && statements.contains(&edge.to))
            .cloned()
            .collect();
        Nest { scope: self.scope.clone(), statements, edges }
    }

    /// Within one iteration of a loop along `dim`.
    pub fn step(&self, dim: &ScheduleDim) -> Result<Nest<'k>> {
        let edges =
            self.edges.iter().filter_map(|edge| edge.level(self.kernel(), dim).transpose()).collect::<Result<_>>()?;
        Ok(Nest { scope: self.scope.step(dim), statements: self.statements.clone(), edges })
    }

    /// Within one strip along `dim`, where any dependence may remain.
    pub fn strip(&self, dim: &ScheduleDim) -> Nest<'k> {
        Nest { scope: self.scope.strip(dim), ..self.clone() }
    }

    pub fn direction(&self, dim: &ScheduleDim) -> Result<Direction> {
        direction(self.kernel(), &self.edges, dim)
    }

    /// How many loops the deepest statement still needs.
    pub fn remaining_depth(&self) -> usize {
        self.statements.iter().map(|&s| self.scope.remaining_depth(s)).max().unwrap_or(0)
    }

    /// The statements that need the most loops.
    pub fn deepest(&self) -> Vec<usize> {
        let remaining_depth = self.remaining_depth();
        self.statements.iter().copied().filter(|&s| self.scope.remaining_depth(s) == remaining_depth).collect()
    }

    pub fn varies(&self, dim: &ScheduleDim) -> bool {
        self.statements.iter().any(|&s| self.scope.varies(s, dim.of(s)))
    }

    /// Whether the dimension has too few values for threads or vectors whatever the sizes, as one over components has.
    pub fn is_short(&self, dim: &ScheduleDim) -> Result<bool> {
        const SHORT: i64 = 8;
        let (kernel, mut holds) = (self.kernel(), true);
        for s in self.deepest().into_iter().filter(|s| dim.0.contains_key(s)) {
            let values = kernel.statements[s].domain.apply(&dim.map(kernel, s)?)?;
            holds &= fixed_volume(&values).is_some_and(|count| count <= SHORT);
        }
        Ok(holds)
    }

    /// The loops of the source around all the statements, outermost first.
    pub fn source_loops(&self) -> Vec<ScheduleDim> {
        let shared =
            self.statements.iter().map(|&s| shared_depth(self.kernel(), self.statements[0], s)).min().unwrap_or(0);
        (0..shared).map(|d| ScheduleDim::counter(self.kernel(), &self.statements, d)).collect()
    }

    /// Those of them that the scope leaves open.
    pub fn shared_loops(&self) -> Vec<ScheduleDim> {
        self.source_loops().into_iter().filter(|dim| self.varies(dim)).collect()
    }

    /// The cycles of dependences and the statements on none, in an order that keeps all dependences and
    /// is otherwise that of the source.
    pub fn components(&self) -> Vec<Vec<usize>> {
        let node = |s: usize| NodeIndex::new(self.statements.binary_search(&s).expect("edges stay within their nest"));
        let mut graph = DiGraph::<usize, ()>::new();
        self.statements.iter().for_each(|&s| _ = graph.add_node(s));
        graph.extend_with_edges(self.edges.iter().map(|edge| (node(edge.from), node(edge.to))));
        let mut left: Vec<Vec<usize>> =
            tarjan_scc(&graph).iter().map(|cycle| cycle.iter().map(|&n| graph[n]).collect()).collect();
        left.iter_mut().for_each(|component| component.sort_unstable());
        left.sort();
        let (mut ordered, mut placed) = (Vec::new(), vec![false; self.statements.len()]);
        while !left.is_empty() {
            let ready = |component: &Vec<usize>| {
                let mut sources = component.iter().flat_map(|&s| graph.neighbors_directed(node(s), petgraph::Incoming));
                sources.all(|source| placed[source.index()] || component.contains(&graph[source]))
            };
            let next = left.remove(left.iter().position(ready).expect("components form no cycle"));
            next.iter().for_each(|&s| placed[node(s).index()] = true);
            ordered.push(next);
        }
        ordered
    }

    /// [`Nest::components`], joined where they pass a temporary on within a shared loop: apart, they would
    /// need room for its values from all iterations at once.
    pub fn clusters(&self) -> Vec<Vec<usize>> {
        let mut clusters: Vec<Vec<usize>> = Vec::new();
        for component in self.components() {
            let tied =
                |cluster: &Vec<usize>| cluster.iter().any(|&a| component.iter().any(|&b| self.share_temporary(a, b)));
            let first = clusters.iter().position(tied).unwrap_or(clusters.len());
            let joined = [clusters[first..].concat(), component.clone()].concat();
            if first < clusters.len() && !self.part(&joined).shared_loops().is_empty() {
                clusters.truncate(first);
                clusters.push(joined);
            } else {
                clusters.push(component);
            }
        }
        clusters
    }

    fn share_temporary(&self, a: usize, b: usize) -> bool {
        let kernel = self.kernel();
        variables(kernel, &[a])
            .into_iter()
            .any(|v| kernel.variables[v.0].home == Home::Temporary && touches(kernel, b, v))
    }
}

/// The statements of each outermost loop of the source, with the single statements before it.
pub fn source_nests(nest: &Nest) -> Vec<Vec<usize>> {
    let (kernel, mut nests) = (nest.kernel(), Vec::<Vec<usize>>::new());
    let outside = nest.statements.iter().map(|&s| depth(kernel, s) - nest.scope.remaining_depth(s)).min().unwrap_or(0);
    for &s in &nest.statements {
        match nests.last_mut() {
            Some(last)
                if last.last().is_some_and(|&before| {
                    nest.scope.remaining_depth(before) == 0 || shared_depth(kernel, before, s) > outside
                }) =>
            {
                last.push(s);
            }
            _ => nests.push(vec![s]),
        }
    }
    nests
}
