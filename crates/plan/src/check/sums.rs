//! Checks what the runtime takes for granted when it adds a list of terms, alone, on threads or on ranks.
//!
//! That the runtime's digests give the bits of adding one by one is not checked here.

use super::rules::{ensure, forward, level};
use super::shape;
use super::violation::{Defect, Verdict, Violation};
use crate::affine::ScheduleDim;
use crate::analysis::{Edge, Nest, is_one_list};
use crate::schedule::{Chain, Phase, Schedule};

/// The instances add to one total, and nobody else needs their terms, which the runtime moves about.
pub fn one_list(statement: usize, nest: &Nest) -> Verdict {
    ensure(is_one_list(&nest.scope, statement)?, Defect::SumIsNotOneList)?;
    let kernel = nest.kernel();
    let buffers = kernel.statements[statement].sum.iter().flat_map(|sum| [sum.terms].into_iter().chain(sum.taken));
    for buffer in buffers {
        ensure(Edge::flow(kernel, buffer)?.iter().all(|edge| edge.to == statement), Defect::TermsReadElsewhere)?;
    }
    Ok(())
}

/// Only the additions that wait for their turn depend on an earlier piece.
pub fn turns(body: &Schedule, dim: &ScheduleDim, nest: &Nest) -> Verdict {
    let sums = body.sums_in_turn();
    let (waiting, others): (Vec<Edge>, Vec<Edge>) =
        nest.edges.iter().cloned().partition(|edge| edge.from == edge.to && sums.contains(&edge.from));
    forward(nest.kernel(), &waiting, dim, Violation::Reordered)?;
    level(nest.kernel(), &others, dim, Violation::Race)
}

/// The total passes the ranks in the order of their numbers, or in its reverse.
pub fn chain(phase: &Phase, chain: Chain, nest: &Nest) -> Verdict {
    let is_plain = phase.pipeline.is_none() && !phase.edges_first && phase.computes == phase.owns;
    ensure(is_plain && matches!(phase.body, Schedule::Sum(_)), Defect::ChainDoesMore)?;
    for k in 0..nest.scope.axes() {
        let dim = phase.owns.lower_axis(k);
        shape::measures(nest.kernel(), &dim, &nest.statements)?;
        match (k == chain.axis, chain.backward) {
            (true, false) => forward(nest.kernel(), &nest.edges, &dim, Violation::Reordered)?,
            (true, true) => forward(nest.kernel(), &nest.edges, &dim.reversed(), Violation::Reordered)?,
            (false, _) => level(nest.kernel(), &nest.edges, &dim, Violation::Reordered)?,
        }
    }
    Ok(())
}
