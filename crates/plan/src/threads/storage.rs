//! Gives each temporary the least storage: just around the innermost node that holds all of its values' lives.
//! A scratch array's copies lie side by side if vectors run across them.

use crate::affine::ScheduleDim;
use crate::analysis::{Direction, Edge, direction};
use crate::schedule::Schedule;
use crate::statements::{depth, touches, uses};
use isl::Result;
use region::{Home, Kernel, Place, VarId, Variable};

pub fn place(kernel: &Kernel, schedule: &mut Schedule) -> Result<()> {
    for variable in (0..kernel.variables.len()).map(VarId).filter(|v| kernel.variables[v.0].home == Home::Temporary) {
        let users: Vec<usize> = (0..kernel.statements.len()).filter(|&s| touches(kernel, s, variable)).collect();
        if !users.is_empty() {
            Temporary { kernel, variable, users, flow: Edge::flow(kernel, variable)? }.sink(schedule)?;
        }
    }
    Ok(())
}

/// Whether it is a scratch array with a copy for each iteration, of which any dimension can be the contiguous one.
fn has_free_layout(variable: &Variable) -> bool {
    variable.home == Home::Temporary && (1..variable.dimensions.len()).contains(&variable.one_copy().dimensions.len())
}

/// Whether the layout of a variable follows this statement's vectors: it is free, and no deeper statement uses it.
pub(super) fn sets_layout(kernel: &Kernel, statement: usize, variable: VarId) -> bool {
    let is_deeper = |s: usize| depth(kernel, s) > depth(kernel, statement) && touches(kernel, s, variable);
    has_free_layout(&kernel.variables[variable.0]) && !(0..kernel.statements.len()).any(is_deeper)
}

/// The dimension of a temporary along which its elements are to be neighbours within `body`, if that is not the last.
pub fn contiguous_dimension(kernel: &Kernel, variable: VarId, body: &Schedule) -> Option<usize> {
    let takes_rows = |node: &Schedule| matches!(node, Schedule::Phase(_) | Schedule::Sum(_) | Schedule::Product(_));
    if !has_free_layout(&kernel.variables[variable.0]) || body.any(&takes_rows) {
        return None;
    }
    let (mut votes, mut rest) = (vec![0; kernel.variables[variable.0].dimensions.len()], vec![body]);
    let deepest =
        body.statements().into_iter().filter(|&s| touches(kernel, s, variable)).map(|s| depth(kernel, s)).max();
    while let Some(node) = rest.pop() {
        rest.extend(node.children());
        let Schedule::Loop { dim, vector: true, .. } = node else { continue };
        for s in node.statements().into_iter().filter(|&s| Some(depth(kernel, s)) == deepest) {
            let Some(counter) = dim.of(s).innermost_counter() else { continue };
            let mut vote = |place: &Place, _| {
                let along = place.subscripts.iter().rposition(|subscript| uses(subscript, counter));
                along.into_iter().filter(|_| place.variable == variable).for_each(|d| votes[d] += 1);
            };
            kernel.statements[s].body.iter().for_each(|node| node.walk_places(&mut vote));
        }
    }
    (0..votes.len()).max_by_key(|&d| votes[d]).filter(|&d| d + 1 < votes.len())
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
