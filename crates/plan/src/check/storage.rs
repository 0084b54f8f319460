//! Checks that a temporary's storage outlives its values.

use super::rules::{ensure, level};
use super::violation::{Defect, Verdict, Violation};
use crate::affine::ScheduleDim;
use crate::analysis::Edge;
use crate::schedule::Schedule;
use crate::statements::touches;
use region::{Kernel, VarId};

/// On the way down to a temporary's storage, no loop or tile may separate the two ends of its flow.
pub fn check(kernel: &Kernel, schedule: &Schedule, variable: VarId, flow: &[Edge]) -> Verdict {
    let users = |schedule: &Schedule| schedule.statements().into_iter().any(|s| touches(kernel, s, variable));
    let dims: Vec<&ScheduleDim> = match schedule {
        _ if !users(schedule) => return Ok(()),
        Schedule::Scratch { variable: stored, .. } if *stored == variable => return Ok(()),
        Schedule::Loop { dim, .. } => vec![dim],
        Schedule::Tiles { strips, .. } => strips.iter().map(|strip| &strip.dim).collect(),
        Schedule::Phase(phase) if !phase.moves(variable) => {
            phase.pipeline.iter().map(|pipeline| &pipeline.grain).collect()
        }
        _ => Vec::new(),
    };
    let below: Vec<&Schedule> = schedule.children().into_iter().filter(|child| users(child)).collect();
    let moved = matches!(schedule, Schedule::Phase(phase) if phase.moves(variable));
    ensure(below.len() == 1 && !moved, Defect::NoStorage)?;
    dims.into_iter().try_for_each(|dim| level(kernel, flow, dim, Violation::StaleRead))?;
    check(kernel, below[0], variable, flow)
}
