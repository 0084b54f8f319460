//! Grids that follow the layouts which the user has given to arrays.
//!
//! The plan only says which dimensions of which arrays its axes count along. Where the cuts lie is known per call.

use super::mapping;
use super::mapping::Mapping;
use crate::affine::{Affine, LocalIterations, ScheduleDim, Scope};
use crate::analysis::{Direction, Nest};
use crate::options::Options;
use crate::schedule::{AlignmentTarget, Distribution, Phase, Schedule};
use crate::statements::depth;
use isl::Result;
use region::{Access, Format, Kernel, Layout, Remark};
use std::cmp::Reverse;

/// An access to an array that has a layout.
struct Use<'k> {
    statement: usize,
    access: &'k Access,
    layout: &'k Layout,
}

/// One for each array, in the order in which they get their way: the owner computes, in the deepest statements.
fn laid_out(kernel: &Kernel) -> Vec<Use<'_>> {
    let mut all = Vec::new();
    for (statement, user) in kernel.statements.iter().enumerate() {
        for access in &user.accesses {
            let layout = kernel.layouts.iter().find(|layout| layout.variable == access.variable);
            let is_cut = |layout: &&Layout| layout.formats.as_ref().is_none_or(|all| all.iter().any(is_cut));
            all.extend(layout.filter(is_cut).map(|layout| Use { statement, access, layout }));
        }
    }
    all.sort_by_key(|each| (Reverse(depth(kernel, each.statement)), !each.access.write));
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|each| seen.insert(each.access.variable));
    all
}

fn is_cut(format: &Format) -> bool {
    *format != Format::Whole
}

fn is_cyclic(format: &Format) -> bool {
    matches!(format, Format::Cyclic(_))
}

impl Use<'_> {
    fn along(&self, kernel: &Kernel, axis: &ScheduleDim) -> Result<Option<(usize, Affine)>> {
        let processor = axis.of(self.statement);
        for dimension in 0..kernel.variables[self.access.variable.0].dimensions.len() {
            let subscript = Affine::of_output(&self.access.relation, dimension)?;
            if let Some(subscript) = subscript
                .filter(|function| function.counters == processor.counters && function.innermost_counter().is_some())
            {
                return Ok(Some((dimension, processor.plus(-1, &subscript))));
            }
        }
        Ok(None)
    }

    /// `None` if the layout is inherited.
    fn format(&self, kernel: &Kernel, axis: &ScheduleDim) -> Result<Option<Format>> {
        let along = self.along(kernel, axis)?;
        let pick = |formats: &Vec<Format>| along.and_then(|(d, _)| formats.get(d).copied()).unwrap_or(Format::Whole);
        Ok(self.layout.formats.as_ref().map(pick))
    }
}

/// Whether a call may find a cyclic layout, whose boxes are too narrow for overlapped tiles.
pub fn may_be_cyclic(kernel: &Kernel) -> bool {
    laid_out(kernel)
        .first()
        .is_some_and(|first| first.layout.formats.as_ref().is_none_or(|all| all.iter().any(is_cyclic)))
}

/// The grid of just those axes that a directive cuts, with a cyclic one first.
pub fn prescribed(kernel: &Kernel, most_axes: usize, options: &Options) -> Result<Option<Mapping>> {
    if kernel.layouts.is_empty() || !options.loops {
        return Ok(None);
    }
    let axes = &mapping::axes(kernel)?;
    let Some(first) = laid_out(kernel).into_iter().next() else { return Ok(None) };
    let (mut cut, mut across) = (Vec::new(), None);
    for axis in axes {
        match first.format(kernel, axis)? {
            Some(format) if is_cut(&format) => cut.push((!is_cyclic(&format), axis.clone())),
            _ => _ = across.get_or_insert(axis.clone()),
        }
    }
    cut.sort_by_key(|pair| pair.0);
    let grid: Vec<ScheduleDim> = cut.into_iter().take(most_axes).map(|pair| pair.1).collect();
    Ok((!grid.is_empty()).then_some(Mapping::new(grid, across)))
}

pub fn follow(kernel: &Kernel, distribution: &mut Distribution) -> Result<()> {
    for each in laid_out(kernel) {
        let along = distribution.grid.iter().map(|axis| each.along(kernel, axis)).collect::<Result<Vec<_>>>()?;
        let formats =
            distribution.grid.iter().filter_map(|axis| each.format(kernel, axis).transpose()).collect::<Result<_>>()?;
        if along.iter().any(Option::is_some) {
            distribution.alignment_targets.push(AlignmentTarget { variable: each.access.variable, along, formats });
        }
    }
    if may_be_cyclic(kernel)
        && distribution.irregular.0.is_empty()
        && distribution.reach == LocalIterations::home(&distribution.grid)
    {
        let whole = Nest::whole(Scope::new(kernel, distribution.grid.len()))?;
        distribution.allows_cyclic =
            distribution.cyclic || can_take_turns(distribution, &distribution.schedule, &whole)?;
    }
    Ok(())
}

/// Whether the boxes of one rank can run each phase one after the other, in one memory.
fn can_take_turns(distribution: &Distribution, schedule: &Schedule, nest: &Nest) -> Result<bool> {
    let inside = match schedule {
        Schedule::Phase(phase) => return phase_takes_turns(distribution, phase, nest),
        Schedule::Loop { dim, .. } => nest.step(dim)?,
        Schedule::Sequence(_) | Schedule::Scratch { .. } => nest.clone(),
        _ => return Ok(false),
    };
    let children = schedule.children().into_iter();
    children
        .into_iter()
        .try_fold(true, |all, child| Ok(all && can_take_turns(distribution, child, &inside.part(&child.statements()))?))
}

fn phase_takes_turns(distribution: &Distribution, phase: &Phase, nest: &Nest) -> Result<bool> {
    let grid: Vec<ScheduleDim> = distribution.grid.iter().map(|axis| axis.only(&nest.statements)).collect();
    // Without a distance, every box would have to ask every other.
    let is_near = phase.transfers.is_empty() || phase.distances[0].is_some();
    let mut holds =
        is_near && phase.chain.is_none() && phase.owns == LocalIterations::home(&grid) && phase.computes == phase.owns;
    for axis in &grid[..if phase.pipeline.is_some() { grid.len() } else { 1 }] {
        holds = holds && nest.direction(axis)? != Direction::Back;
    }
    Ok(holds)
}

/// Where the grid cannot do what the first array's directive says.
pub fn remark(kernel: &Kernel, distribution: &Distribution) -> Option<Remark> {
    let first = laid_out(kernel).into_iter().next()?;
    let (formats, name) = (first.layout.formats.as_ref()?, &kernel.variables[first.access.variable.0].name);
    let target = distribution.alignment_targets.first().filter(|target| target.variable == first.access.variable);
    let axis_of = |d: usize| target?.along.iter().position(|along| along.as_ref().is_some_and(|along| along.0 == d));
    let problem = formats.iter().enumerate().filter(|(_, format)| is_cut(format)).find_map(|(d, format)| {
        let dimension = formats.len() - d;
        match axis_of(d) {
            None => Some(format!("ranks cannot share these loops along its dimension {dimension}")),
            Some(axis) if is_cyclic(format) && (axis > 0 || !distribution.allows_cyclic) => {
                Some(format!("its dimension {dimension} is cut into one block for each rank, not dealt cyclically"))
            }
            Some(_) => None,
        }
    })?;
    let line = first.layout.span.line;
    Some(Remark::missed(kernel.span, format!("`{name}` does not get the layout of line {line} here: {problem}")))
}
