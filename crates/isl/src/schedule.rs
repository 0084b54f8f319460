//! isl's affine scheduler.

use crate::{Result, Set, UnionMap, UnionSet};

object! {
    Constraints: isl_schedule_constraints_copy, isl_schedule_constraints_free
}
object! {
    Schedule: isl_schedule_copy, isl_schedule_free
}
object! {
    ScheduleNode: isl_schedule_node_copy, isl_schedule_node_free
}

const BAND_NODE: usize = 0;
/// Larger skews make tiles too thin to pay, and the scheduler slow.
const LARGEST_COEFFICIENT: i32 = 16;

/// The deepest band of permutable loops that holds all of `domain` and runs every dependence forward, as a map
/// from each instance to its coordinates. `None` if the statements share no outer loop.
pub fn outer_band(domain: &UnionSet, dependences: &UnionMap, context: &Set) -> Result<Option<UnionMap>> {
    let (on, largest) = (true, LARGEST_COEFFICIENT);
    call!(isl_options_set_schedule_whole_component(context _unused: (), plain on: bool) -> usize)?;
    call!(isl_options_set_schedule_maximize_band_depth(context _unused: (), plain on: bool) -> usize)?;
    call!(isl_options_set_schedule_max_coefficient(context _unused: (), plain largest: i32) -> usize)?;
    let rules = call!(isl_schedule_constraints_on_domain(take domain: &UnionSet) -> Constraints)?;
    let rules =
        call!(isl_schedule_constraints_set_context(take rules: &Constraints, take context: &Set) -> Constraints)?;
    let rules = call!(isl_schedule_constraints_set_validity(take rules: &Constraints, take dependences: &UnionMap) -> Constraints)?;
    let rules = call!(isl_schedule_constraints_set_proximity(take rules: &Constraints, take dependences: &UnionMap) -> Constraints)?;
    let schedule = call!(isl_schedule_constraints_compute_schedule(take rules: &Constraints) -> Schedule)?;
    let root = call!(isl_schedule_get_root(keep schedule: &Schedule) -> ScheduleNode)?;
    let node = call!(isl_schedule_node_first_child(take root: &ScheduleNode) -> ScheduleNode)?;
    if call!(isl_schedule_node_get_type(keep node: &ScheduleNode) -> usize)? != BAND_NODE {
        return Ok(None);
    }
    call!(isl_schedule_node_band_get_partial_schedule_union_map(keep node: &ScheduleNode) -> UnionMap).map(Some)
}
