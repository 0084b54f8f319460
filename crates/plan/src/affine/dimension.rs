//! A schedule dimension: what a loop, a strip of tiles or an axis of the grid of ranks counts along.

use super::function::{Affine, coordinates};
use crate::statements::depth;
use isl::{Map, Result};
use region::Kernel;
use std::collections::BTreeMap;

/// One coordinate for each of several statements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScheduleDim(pub BTreeMap<usize, Affine>);

impl ScheduleDim {
    /// The same dimension of every statement.
    pub fn counter(kernel: &Kernel, statements: &[usize], dimension: usize) -> ScheduleDim {
        ScheduleDim(statements.iter().map(|&s| (s, Affine::counter(depth(kernel, s), dimension))).collect())
    }

    pub fn of(&self, statement: usize) -> &Affine {
        &self.0[&statement]
    }

    pub fn map(&self, kernel: &Kernel, statement: usize) -> Result<Map> {
        coordinates(kernel, statement, std::slice::from_ref(self.of(statement)))
    }

    /// Over the statements that both dimensions cover.
    pub fn plus(&self, factor: i64, other: &ScheduleDim) -> ScheduleDim {
        ScheduleDim(
            self.0.iter().filter_map(|(s, function)| Some((*s, function.plus(factor, other.0.get(s)?)))).collect(),
        )
    }

    pub fn reversed(&self) -> ScheduleDim {
        self.plus(-2, self)
    }
}

impl ScheduleDim {
    pub(crate) fn shifted(&self, by: i64) -> ScheduleDim {
        ScheduleDim(
            self.0
                .iter()
                .map(|(s, function)| (*s, Affine { constant: function.constant + by, ..function.clone() }))
                .collect(),
        )
    }

    pub(crate) fn only(&self, statements: &[usize]) -> ScheduleDim {
        ScheduleDim(statements.iter().map(|&s| (s, self.of(s).clone())).collect())
    }
}

/// Whether the dimension mixes several counters of some statement.
pub fn is_skewed(dim: &ScheduleDim) -> bool {
    dim.0.values().any(|function| function.counters.iter().filter(|&&c| c != 0).count() > 1)
}
