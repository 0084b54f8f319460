//! Dataflow analysis.

use crate::{Result, UnionMap};

object! {
    AccessInfo: isl_union_access_info_copy, isl_union_access_info_free
}
object! {
    /// Which source accesses reach which sink accesses.
    Flow: isl_union_flow_copy, isl_union_flow_free
}

methods!(Flow {
    /// Source instance to sink instance.
    dependences = isl_union_flow_get_may_dependence(keep) -> UnionMap;
    /// Source instance to the pair of sink instance and element.
    dependences_by_element = isl_union_flow_get_full_may_dependence(keep) -> UnionMap;
    /// The sink accesses that no certain source precedes.
    without_source = isl_union_flow_get_may_no_source(keep) -> UnionMap;
});

impl Flow {
    /// For each of the `sinks`, finds the last of the `certain` sources before it in `order`, and all
    /// `possible` sources between the two.
    pub fn compute(sinks: &UnionMap, certain: &UnionMap, possible: &UnionMap, order: &UnionMap) -> Result<Flow> {
        let info = call!(isl_union_access_info_from_sink(take sinks: &UnionMap) -> AccessInfo)?;
        let info = call!(isl_union_access_info_set_must_source(take info: &AccessInfo, take certain: &UnionMap) -> AccessInfo)?;
        let info = call!(isl_union_access_info_set_may_source(take info: &AccessInfo, take possible: &UnionMap) -> AccessInfo)?;
        let info =
            call!(isl_union_access_info_set_schedule_map(take info: &AccessInfo, take order: &UnionMap) -> AccessInfo)?;
        call!(isl_union_access_info_compute_flow(take info: &AccessInfo) -> Flow)
    }
}
