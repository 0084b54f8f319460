//! Checks that a tree is well formed, which the other checks and the emitter take for granted.

use super::rules::ensure;
use super::violation::{Defect, Verdict};
use crate::affine::ScheduleDim;
use crate::schedule::{Schedule, Sharing};
use crate::statements::depth;
use region::{Home, Kernel, VarId};

/// What encloses a node.
#[derive(Clone)]
struct Around {
    /// Whether all ranks get here together.
    together: bool,
    stored: Vec<VarId>,
}

pub fn check(kernel: &Kernel, schedule: &Schedule, on_ranks: bool) -> Verdict {
    ensure(schedule.statements().into_iter().eq(0..kernel.statements.len()), Defect::StatementLeftOut)?;
    walk(kernel, schedule, &Around { together: on_ranks, stored: Vec::new() })
}

/// The dimension must give each instance of the statements a value.
pub fn measures(kernel: &Kernel, dim: &ScheduleDim, statements: &[usize]) -> Verdict {
    let fits = |s: &usize| dim.0.get(s).is_some_and(|function| function.counters.len() == depth(kernel, *s));
    ensure(statements.iter().all(fits), Defect::DimensionLeavesOutStatement)
}

fn walk(kernel: &Kernel, schedule: &Schedule, around: &Around) -> Verdict {
    let mut inside = around.clone();
    match schedule {
        Schedule::Loop { dim, .. } => measures(kernel, dim, &schedule.statements())?,
        Schedule::Tiles { strips, sharing, .. } => {
            ensure(!strips.is_empty(), Defect::TilesWithoutStrips)?;
            ensure(strips.iter().all(|strip| strip.size > 0), Defect::StripWithoutSize)?;
            ensure(*sharing != Sharing::Pipeline || strips.len() == 2, Defect::PipelineWithoutTwoStrips)?;
            ensure(*sharing != Sharing::InTurn || strips.len() == 1, Defect::TurnsAlongSeveralStrips)?;
            ensure(*sharing != Sharing::TimeTiles || around.together, Defect::TimeTilesWithinRank)?;
            let statements = schedule.statements();
            strips.iter().try_for_each(|strip| measures(kernel, &strip.dim, &statements))?;
        }
        Schedule::Tasks(tasks) => {
            let backwards = tasks.iter().enumerate().all(|(k, task)| task.after.iter().all(|&earlier| earlier < k));
            ensure(backwards, Defect::TaskWaitsForLater)?;
        }
        Schedule::Scratch { variable, .. } => {
            ensure(kernel.variables[variable.0].home == Home::Temporary, Defect::StorageHidesVariable)?;
            ensure(!around.stored.contains(variable), Defect::StorageTwice)?;
            inside.stored.push(*variable);
        }
        Schedule::Choice { then, otherwise, .. } => {
            ensure(then.statements() == otherwise.statements(), Defect::UnequalChoice)?
        }
        Schedule::Phase(phase) => {
            ensure(around.together, Defect::PhaseWithinRank)?;
            phase.pipeline.iter().try_for_each(|pipeline| measures(kernel, &pipeline.grain, &schedule.statements()))?;
            inside.together = false;
        }
        Schedule::Statement(_) | Schedule::Sequence(_) | Schedule::Product(_) | Schedule::Sum(_) => {}
    }
    schedule.children().into_iter().try_for_each(|child| walk(kernel, child, &inside))
}
