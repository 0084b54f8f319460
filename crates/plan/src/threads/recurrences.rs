//! Fuses independent recurrences in pairs. Each step of one waits for the step before it, and the other's fills that wait.

use super::vectors::may_interleave;
use crate::affine::{ScheduleDim, fixed_volume};
use crate::analysis::{Direction, Nest};
use crate::statements::depth;
use isl::{Dim, Result};

/// With fewer, a pair would take a task away from two threads.
const FEWEST: usize = 4;
/// An inner loop with more passes might be tiled, or make a pipeline.
const LONGEST_INNER_LOOP: i64 = 16;

/// Whether a group is one recurrence outside all other loops, with only short ones within it, and no call of the
/// library that would keep the processor busy.
fn is_recurrence(nest: &Nest, group: &[usize]) -> Result<bool> {
    let (kernel, part) = (nest.kernel(), nest.part(group));
    let is_outermost = |&s: &usize| depth(kernel, s) > 0 && nest.scope.remaining_depth(s) == depth(kernel, s);
    if !group.iter().all(is_outermost) || !part.sums().is_empty() || !may_interleave(kernel, group) {
        return Ok(false);
    }
    for &s in group.iter().filter(|&&s| depth(kernel, s) > 1) {
        let inner = kernel.statements[s].domain.project_out(Dim::SET, 0, 1)?;
        if fixed_volume(&inner).is_none_or(|passes| passes > LONGEST_INNER_LOOP) {
            return Ok(false);
        }
    }
    Ok(part.direction(&ScheduleDim::counter(kernel, group, 0))? == Direction::Forward)
}

/// `groups`, still in a legal order, and for each whether it is now a pair.
pub(super) fn in_pairs(nest: &Nest, groups: Vec<Vec<usize>>) -> Result<Vec<(Vec<usize>, bool)>> {
    let mut recurrences = Vec::new();
    for (k, group) in groups.iter().enumerate() {
        recurrences.extend(is_recurrence(nest, group)?.then_some(k));
    }
    let mut all = Vec::from_iter(groups.into_iter().map(|group| (group, false)));
    let up_to_last = recurrences.last().map_or(&[][..], |&last| &all[..=last]);
    let is_awaited = |&k: &usize| {
        let leads_on = |to: &usize| up_to_last[k + 1..].iter().any(|(group, _)| group.contains(to));
        nest.edges.iter().any(|edge| up_to_last[k].0.contains(&edge.from) && leads_on(&edge.to))
    };
    if recurrences.len() >= FEWEST && !recurrences.iter().any(is_awaited) {
        for pair in recurrences.chunks_exact(2) {
            all[pair[1]] = ([std::mem::take(&mut all[pair[0]].0), all[pair[1]].0.clone()].concat(), true);
        }
    }
    all.retain(|(group, _)| !group.is_empty());
    Ok(all)
}
