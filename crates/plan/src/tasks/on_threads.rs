//! Lets threads run loop nests side by side.

use super::graph::{LONGEST, predecessors, without_delays};
use crate::analysis::Nest;
use crate::cost::Sizes;
use crate::schedule::{Schedule, Task};
use isl::Result;

/// `parts`, which are in a legal order. Those that keep all threads busy run alone, as early as they can, and the
/// others side by side.
pub fn side_by_side(nest: &Nest, parts: Vec<Schedule>) -> Result<Schedule> {
    let is_task = |part: &Schedule| !part.uses_threads() && nest.part(&part.statements()).remaining_depth() > 0;
    if parts.iter().filter(|part| is_task(part)).count() < 2 {
        return Ok(Schedule::sequence(parts));
    }
    let before = predecessors(nest, &parts.iter().map(Schedule::statements).collect::<Vec<_>>());
    let (mut done, mut sequence) = (vec![false; parts.len()], Vec::new());
    while done.contains(&false) {
        for tasks in [false, true] {
            let mut batch = Vec::new();
            for k in 0..parts.len() {
                let fits = is_task(&parts[k]) == tasks || (tasks && !parts[k].uses_threads());
                if !done[k] && fits && before[k].iter().all(|&earlier| done[earlier]) {
                    done[k] = true;
                    batch.push(parts[k].clone());
                }
            }
            sequence.extend(if tasks { batch_of_tasks(nest, batch)? } else { batch });
        }
    }
    Ok(Schedule::sequence(sequence))
}

/// One node for all `parts` if two loop nests among them can overlap, and otherwise the parts.
fn batch_of_tasks(nest: &Nest, parts: Vec<Schedule>) -> Result<Vec<Schedule>> {
    let groups: Vec<Vec<usize>> = parts.iter().map(Schedule::statements).collect();
    let (before, sizes) = (predecessors(nest, &groups), Sizes::plausible(nest.kernel()));
    let time = |(part, group): (&Schedule, &Vec<usize>)| match nest.part(group).remaining_depth() {
        0 => Ok(0),
        _ => Ok(sizes.cycles(nest.kernel(), part)?.min(LONGEST) as u64 + 1),
    };
    let edges = before.iter().enumerate().flat_map(|(to, sources)| sources.iter().map(move |&from| (from, to)));
    let graph = without_delays(parts.iter().zip(&groups).map(time).collect::<Result<_>>()?, edges)?;
    let levels = graph.bottom_levels();
    if levels.iter().max().is_none_or(|&longest| longest >= graph.work()) {
        return Ok(parts);
    }
    // The longest way to the end goes first, which is a legal order too.
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&k| std::cmp::Reverse(levels[k]));
    let place = |k: &usize| order.iter().position(|other| other == k).expect("the order holds every task");
    let task = |&k: &usize| Task { body: parts[k].clone(), after: before[k].iter().map(place).collect() };
    Ok(vec![Schedule::Tasks(order.iter().map(task).collect())])
}
