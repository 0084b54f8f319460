//! A schedule tree as C, with a file for each kind of node.

mod extremes;
mod instances;
mod loops;
mod phases;
mod product;
mod scanned;
mod steady_state;
mod sums;
mod temporaries;
mod tiles;
mod transfers;

pub(crate) use phases::exchange;
pub(crate) use temporaries::temporary_bytes;
pub(crate) use transfers::corners;

use crate::bounds::{counter_at, shared_range};
use crate::c::{Block, Head, var};
use crate::emitter::{Emitter, Mode};
use crate::formula::test_given;
use isl::Result;
use plan::{Schedule, Scope, Sharing};

impl Emitter<'_> {
    pub fn schedule(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope) -> Result<()> {
        out.append(self.subtree(schedule, scope)?);
        Ok(())
    }

    pub fn subtree(&mut self, schedule: &Schedule, scope: &Scope) -> Result<Block> {
        self.scoped(|this, out| this.node(out, schedule, scope))
    }

    fn node(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope) -> Result<()> {
        match schedule {
            _ if self.mode != Mode::Run && !schedule.any(&|node| matches!(node, Schedule::Phase(_))) => {}
            _ if loops::is_plain(schedule) => self.loop_nest(out, schedule, scope)?,
            Schedule::Statement(_) => unreachable!("a statement is plain"),
            Schedule::Sequence(parts) => parts.iter().try_for_each(|part| self.schedule(out, part, scope))?,
            Schedule::Tasks(tasks) => self.tasks(out, schedule, tasks, scope)?,
            Schedule::Loop { vector: true, .. } if self.outlined_vector_loop(out, schedule, scope)? => {}
            Schedule::Loop { dim, body, .. } => {
                let (range, at) = (shared_range(scope, schedule, dim)?, counter_at(scope.level()).into());
                self.show(var("long", &at));
                out.comment(self.along(dim, schedule));
                out.repeat(Head::counted(&at, &range.first, &range.last), self.subtree(body, &scope.step(dim))?);
            }
            Schedule::Tiles { strips, sharing: Sharing::Serial | Sharing::TimeTiles, body } => {
                self.serial_tiles(out, schedule, strips, body, scope)?
            }
            Schedule::Tiles { strips, sharing, body } => {
                out.scope(self.shared_tiles(schedule, strips, *sharing, body, scope)?)
            }
            Schedule::Scratch { variable, body } => out.scope(self.temporary(*variable, body, scope)?),
            Schedule::Choice { condition, then, otherwise } => out.either(
                test_given(condition, &scope.context()?)?,
                self.subtree(then, &scope.given(condition)?)?,
                self.subtree(otherwise, scope)?,
            ),
            Schedule::Product(product) => self.product(out, product, scope)?,
            Schedule::Sum(statement) => self.sum(out, *statement, scope, None)?,
            Schedule::Phase(phase) => self.phase(out, phase, scope)?,
        }
        Ok(())
    }
}
