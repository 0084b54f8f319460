//! Gives each temporary the least storage: just around the innermost node that holds all of its values' lives.

use crate::axis::Axis;
use crate::graph::{Direction, Edge, direction, touches};
use crate::order::Order;
use isl::Result;
use region::{Home, Kernel, VarId};

pub(crate) fn place(kernel: &Kernel, order: &mut Order) -> Result<()> {
    for variable in (0..kernel.variables.len()).map(VarId).filter(|v| kernel.variables[v.0].home == Home::Temporary) {
        let users: Vec<usize> = (0..kernel.statements.len()).filter(|&s| touches(kernel, s, variable)).collect();
        if !users.is_empty() {
            Temporary { kernel, variable, users, flow: Edge::flow(kernel, variable)? }.sink(order)?;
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
    fn stays_within<'a>(&self, axes: impl IntoIterator<Item = &'a Axis>) -> Result<bool> {
        for axis in axes {
            if direction(self.kernel, &self.flow, axis)? != Direction::Level {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_small(&self) -> bool {
        self.kernel.variables[self.variable.0].one_copy().is_small()
    }

    fn sink(&self, order: &mut Order) -> Result<()> {
        let passes = match &*order {
            Order::Statement(_) | Order::Product(_) | Order::Sum(_) | Order::Choice { .. } => false,
            // Around inner loops, it can stay in registers.
            Order::Loop { vector: true, body, .. } if !body.has_loops() || !self.is_small() => false,
            Order::Sequence(_) | Order::Tasks(_) | Order::Scratch { .. } => true,
            Order::Loop { axis, .. } => self.stays_within([axis])?,
            Order::Tiles { strips, .. } => self.stays_within(strips.iter().map(|strip| &strip.axis))?,
            Order::Phase(phase) => {
                !phase.moves(self.variable)
                    && self.stays_within(phase.pipeline.iter().map(|pipeline| &pipeline.grain))?
            }
        };
        let holds_all = |child: &&mut Order| {
            let below = child.statements();
            self.users.iter().all(|s| below.contains(s))
        };
        if passes && let Some(child) = order.children_mut().into_iter().find(holds_all) {
            return self.sink(child);
        }
        let body = Box::new(std::mem::replace(order, Order::Sequence(Vec::new())));
        *order = Order::Scratch { variable: self.variable, body };
        Ok(())
    }
}
