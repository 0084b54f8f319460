//! Checks that a tree is well formed, which the other checks and the emitter take for granted.

use super::{Verdict, ensure};
use crate::axis::{ScheduleDim, depth};
use crate::order::{Schedule, Sharing};
use region::{Home, Kernel, VarId};

/// What encloses a node.
#[derive(Clone)]
struct Around {
    /// Whether all ranks get here together.
    together: bool,
    stored: Vec<VarId>,
}

pub(super) fn check(kernel: &Kernel, schedule: &Schedule, on_ranks: bool) -> Verdict {
    ensure(schedule.statements().into_iter().eq(0..kernel.statements.len()), "a statement is left out")?;
    walk(kernel, schedule, &Around { together: on_ranks, stored: Vec::new() })
}

/// The dimension must give each instance of the statements a value.
pub(super) fn measures(kernel: &Kernel, dim: &ScheduleDim, statements: &[usize]) -> Verdict {
    let fits = |s: &usize| dim.0.get(s).is_some_and(|function| function.counters.len() == depth(kernel, *s));
    ensure(statements.iter().all(fits), "an axis leaves out a statement")
}

fn walk(kernel: &Kernel, schedule: &Schedule, around: &Around) -> Verdict {
    let mut inside = around.clone();
    match schedule {
        Schedule::Loop { dim, .. } => measures(kernel, dim, &schedule.statements())?,
        Schedule::Tiles { strips, sharing, .. } => {
            ensure(!strips.is_empty(), "tiles have no strips")?;
            ensure(strips.iter().all(|strip| strip.size > 0), "a strip has no size")?;
            ensure(*sharing != Sharing::Pipeline || strips.len() == 2, "a pipeline of threads needs two strips")?;
            ensure(*sharing != Sharing::InTurn || strips.len() == 1, "threads take turns along several strips")?;
            ensure(*sharing != Sharing::TimeTiles || around.together, "one rank has epochs of its own")?;
            let statements = schedule.statements();
            strips.iter().try_for_each(|strip| measures(kernel, &strip.dim, &statements))?;
        }
        Schedule::Tasks(tasks) => {
            let backwards = tasks.iter().enumerate().all(|(k, task)| task.after.iter().all(|&earlier| earlier < k));
            ensure(backwards, "a task waits for a later one")?;
        }
        Schedule::Scratch { variable, .. } => {
            ensure(kernel.variables[variable.0].home == Home::Temporary, "scratch storage hides a program's variable")?;
            ensure(!around.stored.contains(variable), "a temporary has storage twice")?;
            inside.stored.push(*variable);
        }
        Schedule::Choice { then, otherwise, .. } => {
            ensure(then.statements() == otherwise.statements(), "the two sides of a choice differ in their statements")?
        }
        Schedule::Phase(phase) => {
            ensure(around.together, "one rank has a phase of its own")?;
            phase.pipeline.iter().try_for_each(|pipeline| measures(kernel, &pipeline.grain, &schedule.statements()))?;
            inside.together = false;
        }
        Schedule::Statement(_) | Schedule::Sequence(_) | Schedule::Product(_) | Schedule::Sum(_) => {}
    }
    schedule.children().into_iter().try_for_each(|child| walk(kernel, child, &inside))
}
