//! Checks that a schedule keeps every dependence, and that nothing which may run at the same time conflicts.

use super::rules::{ensure, forward, level, none_of};
use super::violation::{Defect, Verdict, Violation};
use super::{shape, sums};
use crate::affine::ScheduleDim;
use crate::analysis::Nest;
use crate::schedule::{Product, Schedule, Sharing};

/// `nest` holds the dependences whose two ends can both be within one run of `schedule`.
pub fn walk(schedule: &Schedule, nest: &Nest) -> Verdict {
    let (kernel, edges) = (nest.kernel(), &nest.edges[..]);
    match schedule {
        Schedule::Statement(_) => Ok(()),
        Schedule::Sum(statement) => sums::one_list(*statement, nest),
        Schedule::Sequence(_) => parts(schedule, nest, &|_, _| true),
        Schedule::Tasks(tasks) => parts(schedule, nest, &|earlier, later| tasks[later].after.contains(&earlier)),
        Schedule::Loop { dim, vector, body } => {
            forward(kernel, edges, dim, Violation::Reordered)?;
            if *vector {
                level(kernel, edges, dim, Violation::Race)?;
            }
            walk(body, &nest.step(dim)?)
        }
        Schedule::Tiles { strips, sharing, body } => {
            for strip in strips {
                match sharing {
                    Sharing::Parallel => level(kernel, edges, &strip.dim, Violation::Race)?,
                    Sharing::Pipeline => forward(kernel, edges, &strip.dim, Violation::Race)?,
                    Sharing::InTurn => sums::turns(body, &strip.dim, nest)?,
                    Sharing::Serial | Sharing::TimeTiles => forward(kernel, edges, &strip.dim, Violation::Reordered)?,
                }
            }
            walk(body, &strips.iter().fold(nest.clone(), |nest, strip| nest.strip(&strip.dim)))
        }
        Schedule::Scratch { body, .. } => walk(body, nest),
        Schedule::Choice { condition, then, otherwise } => {
            let scope = nest.scope.given(condition)?;
            let edges = edges.iter().filter_map(|edge| edge.within(&scope).transpose()).collect::<Result<_, _>>()?;
            let chosen = Nest { scope, edges, statements: nest.statements.clone() };
            walk(then, &chosen)?;
            walk(otherwise, nest)
        }
        Schedule::Product(product) => registers(product, nest),
        Schedule::Phase(phase) => {
            if let Some(pipeline) = &phase.pipeline {
                forward(kernel, edges, &pipeline.grain, Violation::Reordered)?;
                // One way along each axis: so no rank waits for itself, and no arrival overwrites a value in use.
                for dim in (0..nest.scope.axes()).map(|k| phase.owns.lower_axis(k)) {
                    shape::measures(kernel, &dim, &nest.statements)?;
                    forward(kernel, edges, &dim, Violation::Race)
                        .or_else(|_| forward(kernel, edges, &dim.reversed(), Violation::Race))?;
                }
                if pipeline.answers_early {
                    let is_plain = pipeline.crossed == [0] && phase.computes == phase.owns;
                    ensure(is_plain, Defect::EarlyAnswerWithoutEdge)?;
                    forward(kernel, edges, &phase.owns.lower_axis(0), Violation::Reordered)?;
                }
            }
            phase.chain.iter().try_for_each(|chain| sums::chain(phase, *chain, nest))?;
            if phase.edges_first {
                ensure(phase.pipeline.is_none() && phase.computes == phase.owns, Defect::EdgesFirstWithoutEdges)?;
                (0..nest.scope.axes())
                    .try_for_each(|k| level(kernel, edges, &phase.owns.lower_axis(k), Violation::Reordered))?;
            }
            walk(&phase.body, &Nest { scope: phase.inside(&nest.scope), ..nest.clone() })
        }
    }
}

/// Dependences between the children of `schedule` must lead to a later one that `waits` for the earlier.
fn parts(schedule: &Schedule, nest: &Nest, waits: &dyn Fn(usize, usize) -> bool) -> Verdict {
    let members: Vec<Vec<usize>> = schedule.children().into_iter().map(Schedule::statements).collect();
    ensure(members.iter().map(Vec::len).sum::<usize>() == nest.statements.len(), Defect::StatementRunsTwice)?;
    let position = |s: usize| members.iter().position(|members| members.contains(&s)).unwrap_or(0);
    for edge in &nest.edges {
        let (from, to) = (position(edge.from), position(edge.to));
        if from > to {
            none_of(&edge.relation, Violation::Reordered)?;
        } else if from < to && !waits(from, to) {
            none_of(&edge.relation, Violation::Race)?;
        }
    }
    schedule.children().into_iter().zip(&members).try_for_each(|(part, members)| walk(part, &nest.part(members)))
}

/// Register tiles read their factors ahead, and keep each output in a register along its sum.
fn registers(product: &Product, nest: &Nest) -> Verdict {
    let kernel = nest.kernel();
    ensure(
        product.update(kernel).is_some() && nest.scope.remaining_depth(product.statement) == 3,
        Defect::NotAProduct,
    )?;
    ensure(product.fits(&nest.scope)?, Defect::RegisterTilesMisfit)?;
    for dimension in [product.row, product.column] {
        level(kernel, &nest.edges, &ScheduleDim::counter(kernel, &nest.statements, dimension), Violation::Race)?;
    }
    let accesses = &kernel.statements[product.statement].accesses;
    let domain = nest.scope.domain(product.statement)?;
    for write in accesses.iter().filter(|access| access.write) {
        for read in accesses.iter().filter(|read| read.variable == write.variable) {
            if !read.relation.is_equal(&write.relation)? {
                let conflicts = write
                    .relation
                    .intersect_domain(&domain)?
                    .apply_range(&read.relation.intersect_domain(&domain)?.reverse()?)?;
                none_of(&conflicts, Violation::Reordered)?;
            }
        }
    }
    Ok(())
}
