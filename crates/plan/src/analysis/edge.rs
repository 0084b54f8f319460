//! The dependences between two statements, and which way they point along a schedule dimension.

use crate::affine::{ScheduleDim, Scope};
use isl::{Dim, Map, Result, UnionMap};
use region::{Kernel, VarId, names};

/// The dependences from the instances of one statement to those of another, or of itself.
#[derive(Clone, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub relation: Map,
}

impl Edge {
    /// In a fixed order, whatever isl's hash tables do.
    pub fn split(dependences: &UnionMap) -> Result<Vec<Edge>> {
        let mut edges = Vec::new();
        for relation in dependences.maps()? {
            if !relation.is_empty()? {
                edges.push(Edge {
                    from: names::statement(&relation.name(Dim::In)?)?,
                    to: names::statement(&relation.name(Dim::Out)?)?,
                    relation,
                });
            }
        }
        edges.sort_by_key(|edge| (edge.from, edge.to));
        Ok(edges)
    }

    /// The flow of values through one variable.
    pub fn flow(kernel: &Kernel, variable: VarId) -> Result<Vec<Edge>> {
        kernel.dataflow.flow.iter().find(|flow| flow.0 == variable).map_or(Ok(Vec::new()), |flow| Edge::split(&flow.1))
    }

    /// The pairs whose source is further along the dimension than their sink.
    pub fn backward(&self, kernel: &Kernel, dim: &ScheduleDim) -> Result<Map> {
        self.relation.intersect(&dim.map(kernel, self.from)?.lex_gt(&dim.map(kernel, self.to)?)?)
    }

    /// The pairs whose sink is further along the dimension than their source.
    pub fn forward(&self, kernel: &Kernel, dim: &ScheduleDim) -> Result<Map> {
        self.relation.intersect(&dim.map(kernel, self.from)?.lex_lt(&dim.map(kernel, self.to)?)?)
    }

    pub fn direction(&self, kernel: &Kernel, dim: &ScheduleDim) -> Result<Direction> {
        Ok(if !self.backward(kernel, dim)?.is_empty()? {
            Direction::Back
        } else if self.forward(kernel, dim)?.is_empty()? {
            Direction::Level
        } else {
            Direction::Forward
        })
    }

    /// The pairs that lie at one value of the dimension, if there are any.
    pub fn level(&self, kernel: &Kernel, dim: &ScheduleDim) -> Result<Option<Edge>> {
        let together = dim.map(kernel, self.from)?.apply_range(&dim.map(kernel, self.to)?.reverse()?)?;
        self.narrowed(self.relation.intersect(&together)?)
    }

    /// The pairs that lie within the scope, if there are any.
    pub fn within(&self, scope: &Scope) -> Result<Option<Edge>> {
        self.narrowed(
            self.relation.intersect_domain(&scope.domain(self.from)?)?.intersect_range(&scope.domain(self.to)?)?,
        )
    }

    pub fn narrowed(&self, relation: Map) -> Result<Option<Edge>> {
        Ok((!relation.is_empty()?).then_some(Edge { relation, ..*self }))
    }
}

/// Which way dependences point along a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    /// None crosses it.
    Level,
    Forward,
    /// At least one points back.
    Back,
}

pub fn direction(kernel: &Kernel, edges: &[Edge], dim: &ScheduleDim) -> Result<Direction> {
    let mut worst = Direction::Level;
    for edge in edges {
        worst = worst.max(edge.direction(kernel, dim)?);
        if worst == Direction::Back {
            break;
        }
    }
    Ok(worst)
}
