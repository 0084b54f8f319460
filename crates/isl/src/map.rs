//! Relations between integer tuples.

use crate::{BasicMap, BasicSet, Dim, Map, Result, Set, Space, UnionMap, UnionSet};

methods!(BasicMap {
    to_map = isl_map_from_basic_map(take) -> Map;
    dim = isl_basic_map_dim(keep, plain kind: Dim) -> usize;
    wrap = isl_basic_map_wrap(take) -> BasicSet;
});

methods!(Map {
    space = isl_map_get_space(keep) -> Space;
    dim = isl_map_dim(keep, plain kind: Dim) -> usize;
    name = isl_map_get_tuple_name(keep, plain kind: Dim) -> String;
    set_name = isl_map_set_tuple_name(take, plain kind: Dim, plain name: &str) -> Map;
    reset_name = isl_map_reset_tuple_id(take, plain kind: Dim) -> Map;
    to_union = isl_union_map_from_map(take) -> UnionMap;
    is_empty = isl_map_is_empty(keep) -> bool;
    is_equal = isl_map_is_equal(keep, keep other: &Map) -> bool;
    plain_is_equal = isl_map_plain_is_equal(keep, keep other: &Map) -> bool;
    align_params = isl_map_align_params(take, take model: &Space) -> Map;
    is_subset = isl_map_is_subset(keep, keep other: &Map) -> bool;
    is_single_valued = isl_map_is_single_valued(keep) -> bool;
    plain_is_single_valued = isl_map_plain_is_single_valued(keep) -> bool;
    is_injective = isl_map_is_injective(keep) -> bool;
    involves_dims = isl_map_involves_dims(keep, plain kind: Dim, plain first: usize, plain count: usize) -> bool;
    domain = isl_map_domain(take) -> Set;
    range = isl_map_range(take) -> Set;
    params = isl_map_params(take) -> Set;
    deltas = isl_map_deltas(take) -> Set;
    wrap = isl_map_wrap(take) -> Set;
    uncurry = isl_map_uncurry(take) -> Map;
    reverse = isl_map_reverse(take) -> Map;
    intersect = isl_map_intersect(take, take other: &Map) -> Map;
    intersect_domain = isl_map_intersect_domain(take, take set: &Set) -> Map;
    intersect_range = isl_map_intersect_range(take, take set: &Set) -> Map;
    intersect_params = isl_map_intersect_params(take, take params: &Set) -> Map;
    union = isl_map_union(take, take other: &Map) -> Map;
    subtract = isl_map_subtract(take, take other: &Map) -> Map;
    apply_domain = isl_map_apply_domain(take, take other: &Map) -> Map;
    apply_range = isl_map_apply_range(take, take other: &Map) -> Map;
    flat_range_product = isl_map_flat_range_product(take, take other: &Map) -> Map;
    /// The pairs of this map's domain and `other`'s whose images are in lexicographic order.
    lex_lt = isl_map_lex_lt_map(take, take other: &Map) -> Map;
    lex_gt = isl_map_lex_gt_map(take, take other: &Map) -> Map;
    detect_equalities = isl_map_detect_equalities(take) -> Map;
    remove_divs = isl_map_remove_divs(take) -> Map;
    affine_hull = isl_map_affine_hull(take) -> BasicMap;
    gist_params = isl_map_gist_params(take, take context: &Set) -> Map;
    lexmin = isl_map_lexmin(take) -> Map;
    lexmax = isl_map_lexmax(take) -> Map;
    add_dims = isl_map_add_dims(take, plain kind: Dim, plain count: usize) -> Map;
    insert_dims = isl_map_insert_dims(take, plain kind: Dim, plain first: usize, plain count: usize) -> Map;
    project_out = isl_map_project_out(take, plain kind: Dim, plain first: usize, plain count: usize) -> Map;
    fix = isl_map_fix_si(take, plain kind: Dim, plain position: usize, plain value: i32) -> Map;
    equate = isl_map_equate(take, plain kind: Dim, plain position: usize, plain other_kind: Dim, plain other: usize) -> Map;
});
foreach!(Map { basic_maps = isl_map_foreach_basic_map -> BasicMap });

methods!(UnionMap {
    is_empty = isl_union_map_is_empty(keep) -> bool;
    is_equal = isl_union_map_is_equal(keep, keep other: &UnionMap) -> bool;
    is_subset = isl_union_map_is_subset(keep, keep other: &UnionMap) -> bool;
    domain = isl_union_map_domain(take) -> UnionSet;
    range = isl_union_map_range(take) -> UnionSet;
    reverse = isl_union_map_reverse(take) -> UnionMap;
    union = isl_union_map_union(take, take other: &UnionMap) -> UnionMap;
    intersect = isl_union_map_intersect(take, take other: &UnionMap) -> UnionMap;
    intersect_domain = isl_union_map_intersect_domain(take, take set: &UnionSet) -> UnionMap;
    intersect_range = isl_union_map_intersect_range(take, take set: &UnionSet) -> UnionMap;
    intersect_params = isl_union_map_intersect_params(take, take params: &Set) -> UnionMap;
    subtract = isl_union_map_subtract(take, take other: &UnionMap) -> UnionMap;
    apply_domain = isl_union_map_apply_domain(take, take other: &UnionMap) -> UnionMap;
    apply_range = isl_union_map_apply_range(take, take other: &UnionMap) -> UnionMap;
    gist_params = isl_union_map_gist_params(take, take context: &Set) -> UnionMap;
});
foreach!(UnionMap { maps = isl_union_map_foreach_map -> Map });

impl UnionMap {
    pub fn empty() -> Result<UnionMap> {
        call!(isl_union_map_empty_ctx(context _unused: ()) -> UnionMap)
    }
}
