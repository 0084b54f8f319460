//! The types of sets, maps and functions. The methods in `set`, `map` and `affine` turn each into the others.

/// A kind of dimension. A set's own dimensions are [`Dim::SET`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    Param = 1,
    In = 2,
    Out = 3,
    Div = 4,
}

impl Dim {
    pub const SET: Dim = Dim::Out;
}

object! {
    /// The parameters, names and lengths of the tuples of a set or a map.
    Space: isl_space_copy, isl_space_free, print isl_space_to_str
}
object! {
    LocalSpace: isl_local_space_copy, isl_local_space_free
}
object! {
    /// One affine equality or inequality: its expression is zero, or not negative.
    Constraint: isl_constraint_copy, isl_constraint_free
}
object! {
    /// One element of a set.
    Point: isl_point_copy, isl_point_free
}
object! {
    /// A conjunction of constraints.
    BasicSet: isl_basic_set_copy, isl_basic_set_free, print isl_basic_set_to_str, parse isl_basic_set_read_from_str
}
object! {
    /// A union of basic sets in one space.
    Set: isl_set_copy, isl_set_free, print isl_set_to_str, parse isl_set_read_from_str
}
object! {
    /// Sets in several spaces.
    UnionSet: isl_union_set_copy, isl_union_set_free, print isl_union_set_to_str, parse isl_union_set_read_from_str
}
object! {
    /// A relation given by a conjunction of constraints.
    BasicMap: isl_basic_map_copy, isl_basic_map_free, print isl_basic_map_to_str, parse isl_basic_map_read_from_str
}
object! {
    /// A union of basic maps in one space.
    Map: isl_map_copy, isl_map_free, print isl_map_to_str, parse isl_map_read_from_str
}
object! {
    /// Maps in several spaces.
    UnionMap: isl_union_map_copy, isl_union_map_free, print isl_union_map_to_str, parse isl_union_map_read_from_str
}
object! {
    /// A quasi-affine function.
    Aff: isl_aff_copy, isl_aff_free, print isl_aff_to_str, parse isl_aff_read_from_str
}
object! {
    /// A tuple of quasi-affine functions.
    MultiAff: isl_multi_aff_copy, isl_multi_aff_free, print isl_multi_aff_to_str, parse isl_multi_aff_read_from_str
}
object! {
    /// A function that is quasi-affine on each of some disjoint sets.
    PwAff: isl_pw_aff_copy, isl_pw_aff_free, print isl_pw_aff_to_str, parse isl_pw_aff_read_from_str
}
object! {
    /// A piecewise tuple of quasi-affine functions.
    PwMultiAff: isl_pw_multi_aff_copy, isl_pw_multi_aff_free, print isl_pw_multi_aff_to_str, parse isl_pw_multi_aff_read_from_str
}
