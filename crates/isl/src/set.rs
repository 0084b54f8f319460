//! Sets of integer tuples.

use crate::{Aff, BasicSet, Constraint, Dim, Map, Point, PwAff, Result, Set, Space, UnionMap, UnionSet, Val};

methods!(Point { coordinate = isl_point_get_coordinate_val(keep, plain kind: Dim, plain position: usize) -> Val; });
foreach!(Set {
    /// The elements of a bounded set without parameters.
    points = isl_set_foreach_point -> Point
});

methods!(Space {
    dim = isl_space_dim(keep, plain kind: Dim) -> usize;
    universe = isl_set_universe(take) -> Set;
    empty = isl_set_empty(take) -> Set;
    empty_map = isl_map_empty(take) -> Map;
    params = isl_space_params(take) -> Space;
});

methods!(Constraint {
    is_equality = isl_constraint_is_equality(keep) -> bool;
    aff = isl_constraint_get_aff(keep) -> Aff;
    coefficient = isl_constraint_get_coefficient_val(keep, plain kind: Dim, plain position: usize) -> Val;
    constant = isl_constraint_get_constant_val(keep) -> Val;
});

methods!(BasicSet {
    to_set = isl_set_from_basic_set(take) -> Set;
    dim = isl_basic_set_dim(keep, plain kind: Dim) -> usize;
    dim_name = isl_basic_set_get_dim_name(keep, plain kind: Dim, plain position: usize) -> String;
    remove_divs = isl_basic_set_remove_divs(take) -> BasicSet;
    remove_redundancies = isl_basic_set_remove_redundancies(take) -> BasicSet;
});
foreach!(BasicSet { constraints = isl_basic_set_foreach_constraint -> Constraint });

methods!(Set {
    space = isl_set_get_space(keep) -> Space;
    dim = isl_set_dim(keep, plain kind: Dim) -> usize;
    dim_name = isl_set_get_dim_name(keep, plain kind: Dim, plain position: usize) -> String;
    set_dim_name = isl_set_set_dim_name(take, plain kind: Dim, plain position: usize, plain name: &str) -> Set;
    name = isl_set_get_tuple_name(keep) -> String;
    set_name = isl_set_set_tuple_name(take, plain name: &str) -> Set;
    reset_name = isl_set_reset_tuple_id(take) -> Set;
    to_union = isl_union_set_from_set(take) -> UnionSet;
    is_empty = isl_set_is_empty(keep) -> bool;
    is_equal = isl_set_is_equal(keep, keep other: &Set) -> bool;
    is_subset = isl_set_is_subset(keep, keep other: &Set) -> bool;
    is_disjoint = isl_set_is_disjoint(keep, keep other: &Set) -> bool;
    is_bounded = isl_set_is_bounded(keep) -> bool;
    is_singleton = isl_set_is_singleton(keep) -> bool;
    plain_is_universe = isl_set_plain_is_universe(keep) -> bool;
    involves_dims = isl_set_involves_dims(keep, plain kind: Dim, plain first: usize, plain count: usize) -> bool;
    basic_set_count = isl_set_n_basic_set(keep) -> usize;
    intersect = isl_set_intersect(take, take other: &Set) -> Set;
    intersect_params = isl_set_intersect_params(take, take params: &Set) -> Set;
    union = isl_set_union(take, take other: &Set) -> Set;
    subtract = isl_set_subtract(take, take other: &Set) -> Set;
    complement = isl_set_complement(take) -> Set;
    apply = isl_set_apply(take, take map: &Map) -> Set;
    params = isl_set_params(take) -> Set;
    from_params = isl_set_from_params(take) -> Set;
    gist = isl_set_gist(take, take context: &Set) -> Set;
    gist_params = isl_set_gist_params(take, take context: &Set) -> Set;
    detect_equalities = isl_set_detect_equalities(take) -> Set;
    remove_redundancies = isl_set_remove_redundancies(take) -> Set;
    /// A superset without existentially quantified variables.
    remove_divs = isl_set_remove_divs(take) -> Set;
    compute_divs = isl_set_compute_divs(take) -> Set;
    make_disjoint = isl_set_make_disjoint(take) -> Set;
    simple_hull = isl_set_simple_hull(take) -> BasicSet;
    affine_hull = isl_set_affine_hull(take) -> BasicSet;
    lexmin = isl_set_lexmin(take) -> Set;
    lexmax = isl_set_lexmax(take) -> Set;
    sample = isl_set_sample(take) -> BasicSet;
    dim_min = isl_set_dim_min(take, plain position: usize) -> PwAff;
    dim_max = isl_set_dim_max(take, plain position: usize) -> PwAff;
    /// The least value of a dimension over all values of the parameters.
    dim_min_val = isl_set_dim_min_val(take, plain position: usize) -> Val;
    /// The greatest value of a dimension over all values of the parameters.
    dim_max_val = isl_set_dim_max_val(take, plain position: usize) -> Val;
    add_dims = isl_set_add_dims(take, plain kind: Dim, plain count: usize) -> Set;
    insert_dims = isl_set_insert_dims(take, plain kind: Dim, plain first: usize, plain count: usize) -> Set;
    project_out = isl_set_project_out(take, plain kind: Dim, plain first: usize, plain count: usize) -> Set;
    eliminate = isl_set_eliminate(take, plain kind: Dim, plain first: usize, plain count: usize) -> Set;
    drop_constraints_involving = isl_set_drop_constraints_involving_dims(take, plain kind: Dim, plain first: usize, plain count: usize) -> Set;
    move_dims = isl_set_move_dims(take, plain to: Dim, plain at: usize, plain from: Dim, plain first: usize, plain count: usize) -> Set;
    fix = isl_set_fix_si(take, plain kind: Dim, plain position: usize, plain value: i32) -> Set;
    align_params = isl_set_align_params(take, take model: &Space) -> Set;
    flatten = isl_set_flatten(take) -> Set;
    identity = isl_set_identity(take) -> Map;
    unwrap = isl_set_unwrap(take) -> Map;
    /// The map from every element of this set to every element of `range`.
    to_all = isl_map_from_domain_and_range(take, take range: &Set) -> Map;
});
foreach!(Set { basic_sets = isl_set_foreach_basic_set -> BasicSet });

methods!(UnionSet {
    is_empty = isl_union_set_is_empty(keep) -> bool;
    is_equal = isl_union_set_is_equal(keep, keep other: &UnionSet) -> bool;
    is_subset = isl_union_set_is_subset(keep, keep other: &UnionSet) -> bool;
    union = isl_union_set_union(take, take other: &UnionSet) -> UnionSet;
    intersect = isl_union_set_intersect(take, take other: &UnionSet) -> UnionSet;
    intersect_params = isl_union_set_intersect_params(take, take params: &Set) -> UnionSet;
    subtract = isl_union_set_subtract(take, take other: &UnionSet) -> UnionSet;
    apply = isl_union_set_apply(take, take map: &UnionMap) -> UnionSet;
    params = isl_union_set_params(take) -> Set;
    identity = isl_union_set_identity(take) -> UnionMap;
    extract = isl_union_set_extract_set(keep, take space: &Space) -> Set;
});
foreach!(UnionSet { sets = isl_union_set_foreach_set -> Set });

impl UnionSet {
    pub fn empty() -> Result<UnionSet> {
        call!(isl_union_set_empty_ctx(context _unused: ()) -> UnionSet)
    }
}
