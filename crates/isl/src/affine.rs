//! Quasi-affine functions.

use crate::objects::LocalSpace;
use crate::{Aff, Dim, Map, MultiAff, PwAff, PwMultiAff, Result, Set, Space, Val};

methods!(Aff {
    dim = isl_aff_dim(keep, plain kind: Dim) -> usize;
    dim_name = isl_aff_get_dim_name(keep, plain kind: Dim, plain position: usize) -> String;
    coefficient = isl_aff_get_coefficient_val(keep, plain kind: Dim, plain position: usize) -> Val;
    constant = isl_aff_get_constant_val(keep) -> Val;
    to_piecewise = isl_pw_aff_from_aff(take) -> PwAff;
    to_map = isl_map_from_aff(take) -> Map;
});

methods!(MultiAff {
    at = isl_multi_aff_get_aff(keep, plain position: usize) -> Aff;
});

methods!(PwAff {
    to_map = isl_map_from_pw_aff(take) -> Map;
    domain = isl_pw_aff_domain(take) -> Set;
    is_constant = isl_pw_aff_is_cst(keep) -> bool;
    involves_dims = isl_pw_aff_involves_dims(keep, plain kind: Dim, plain first: usize, plain count: usize) -> bool;
    add = isl_pw_aff_add(take, take other: &PwAff) -> PwAff;
    sub = isl_pw_aff_sub(take, take other: &PwAff) -> PwAff;
    mul = isl_pw_aff_mul(take, take other: &PwAff) -> PwAff;
    neg = isl_pw_aff_neg(take) -> PwAff;
    min = isl_pw_aff_min(take, take other: &PwAff) -> PwAff;
    max = isl_pw_aff_max(take, take other: &PwAff) -> PwAff;
    floor = isl_pw_aff_floor(take) -> PwAff;
    scale_down = isl_pw_aff_scale_down_val(take, take divisor: &Val) -> PwAff;
    /// The quotient by a constant, rounded towards zero.
    tdiv_q = isl_pw_aff_tdiv_q(take, take divisor: &PwAff) -> PwAff;
    /// The remainder of [`PwAff::tdiv_q`].
    tdiv_r = isl_pw_aff_tdiv_r(take, take divisor: &PwAff) -> PwAff;
    union_add = isl_pw_aff_union_add(take, take other: &PwAff) -> PwAff;
    intersect_domain = isl_pw_aff_intersect_domain(take, take set: &Set) -> PwAff;
    add_dims = isl_pw_aff_add_dims(take, plain kind: Dim, plain count: usize) -> PwAff;
    gist = isl_pw_aff_gist(take, take context: &Set) -> PwAff;
    eq_set = isl_pw_aff_eq_set(take, take other: &PwAff) -> Set;
    ne_set = isl_pw_aff_ne_set(take, take other: &PwAff) -> Set;
    lt_set = isl_pw_aff_lt_set(take, take other: &PwAff) -> Set;
    le_set = isl_pw_aff_le_set(take, take other: &PwAff) -> Set;
});

methods!(PwMultiAff {
    at = isl_pw_multi_aff_get_pw_aff(keep, plain position: usize) -> PwAff;
    to_map = isl_map_from_pw_multi_aff(take) -> Map;
});

impl PwAff {
    /// The same value everywhere on `domain`.
    pub fn constant(domain: &Set, value: &Val) -> Result<PwAff> {
        call!(isl_pw_aff_val_on_domain(take domain: &Set, take value: &Val) -> PwAff)
    }

    /// One dimension or parameter of a set space, as a function on that space.
    pub fn variable(space: &Space, kind: Dim, position: usize) -> Result<PwAff> {
        let local = call!(isl_local_space_from_space(take space: &Space) -> LocalSpace)?;
        call!(isl_pw_aff_var_on_domain(take local: &LocalSpace, plain kind: Dim, plain position: usize) -> PwAff)
    }
}
