//! Gives each temporary the least storage: just around the innermost node that holds all of its values' lives.

use crate::affine::ScheduleDim;
use crate::analysis::{Direction, Edge, direction};
use crate::schedule::Schedule;
use crate::statements::touches;
use isl::Result;
use region::{Home, Kernel, VarId};

pub fn place(kernel: &Kernel, schedule: &mut Schedule) -> Result<()> {
    for variable in (0..kernel.variables.len()).map(VarId).filter(|v| kernel.variables[v.0].home == Home::Temporary) {
        let users: Vec<usize> = (0..kernel.statements.len()).filter(|&s| touches(kernel, s, variable)).collect();
        if !users.is_empty() {
            Temporary { kernel, variable, users, flow: Edge::flow(kernel, variable)? }.sink(schedule)?;
        }
    }
    Ok(())
}

struct Temporary<'a> {
    kernel: &'a Kernel,
    variable: VarId,
    users: Vec<usize>,
    flow: Vec<Edge>,
}

impl Temporary<'_> {
    fn lives_within<'a>(&self, axes: impl IntoIterator<Item = &'a ScheduleDim>) -> Result<bool> {
        for dim in axes {
            if direction(self.kernel, &self.flow, dim)? != Direction::Level {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_small(&self) -> bool {
        self.kernel.variables[self.variable.0].one_copy().is_small()
    }

    fn sink(&self, schedule: &mut Schedule) -> Result<()> {
        let passes = match &*schedule {
            Schedule::Statement(_) | Schedule::Product(_) | Schedule::Sum(_) | Schedule::Choice { .. } => false,
            // Around inner loops, it can stay in registers.
            Schedule::Loop { vector: true, body, .. } if !body.has_loops() || !self.is_small() => false,
            Schedule::Sequence(_) | Schedule::Tasks(_) | Schedule::Scratch { .. } => true,
            Schedule::Loop { dim, .. } => self.lives_within([dim])?,
            Schedule::Tiles { strips, .. } => self.lives_within(strips.iter().map(|strip| &strip.dim))?,
            Schedule::Phase(phase) => {
                !phase.moves(self.variable)
                    && self.lives_within(phase.pipeline.iter().map(|pipeline| &pipeline.grain))?
            }
        };
        let holds_all = |child: &&mut Schedule| {
            let below = child.statements();
            self.users.iter().all(|s| below.contains(s))
        };
        if passes && let Some(child) = schedule.children_mut().into_iter().find(holds_all) {
            return self.sink(child);
        }
        let body = Box::new(std::mem::replace(schedule, Schedule::Sequence(Vec::new())));
        *schedule = Schedule::Scratch { variable: self.variable, body };
        Ok(())
    }
}
