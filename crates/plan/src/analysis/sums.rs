//! The additions of floating sums within a nest, and whether they can wait until its other statements have run.

use super::edge::Direction;
use super::nest::Nest;
use crate::affine::{Affine, ScheduleDim, Scope, is_convex};
use crate::statements::depth;
use isl::Result;

/// Whether the instances in scope add to one element, and come in rows without gaps.
pub fn is_one_list(scope: &Scope, statement: usize) -> Result<bool> {
    let Some(sum) = &scope.kernel.statements[statement].sum else { return Ok(false) };
    let is_open = |d: usize| scope.varies(statement, &Affine::counter(depth(scope.kernel, statement), d));
    Ok(!(0..sum.total.fixed_from()).any(is_open) && is_convex(&scope.domain(statement)?)?)
}

/// A nest whose outermost open loop can run without its `sums`, which then follow.
pub(crate) struct SplitSums<'k> {
    pub outer: ScheduleDim,
    pub rest: Nest<'k>,
    pub sums: Vec<usize>,
}

impl<'k> Nest<'k> {
    /// The statements that add up terms in a loop that is still open.
    pub(crate) fn sums(&self) -> Vec<usize> {
        let adds = |s: &usize| self.kernel().statements[*s].sum.is_some() && self.scope.remaining_depth(*s) > 0;
        self.statements.iter().copied().filter(adds).collect()
    }

    /// None along a time loop, whose terms would all have to be kept, and where the loop itself uses a sum.
    pub(crate) fn split_sums(&self) -> Result<Option<SplitSums<'k>>> {
        let mut sums = self.sums();
        let Some(outer) = self.shared_loops().into_iter().find(|_| !sums.is_empty()) else { return Ok(None) };
        sums.retain(|&s| {
            self.kernel().statements[s].sum.as_ref().map(|sum| sum.along) <= outer.of(s).innermost_counter()
        });
        for &s in &sums {
            if !is_one_list(&self.scope, s)? || self.edges.iter().any(|edge| edge.from == s && edge.to != s) {
                return Ok(None);
            }
        }
        let rest = self.part(&Vec::from_iter(self.statements.iter().copied().filter(|s| !sums.contains(s))));
        Ok((!sums.is_empty()).then_some(SplitSums { outer, rest, sums }))
    }
}

impl SplitSums<'_> {
    /// Whether nothing but the sums ties the iterations of the loop together.
    pub(crate) fn is_parallel(&self) -> Result<bool> {
        Ok(self.rest.direction(&self.outer)? == Direction::Level)
    }
}
