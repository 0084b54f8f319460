//! Small maps in isl's notation, and unions of many things.

use isl::{Dim, Map, Result, Set, UnionMap, UnionSet};

/// `x0, x1, x2` for the letter `x` and a length of three.
pub(crate) fn tuple(letter: char, length: usize) -> String {
    join((0..length).map(|axis| format!("{letter}{axis}")), ", ")
}

pub(crate) fn join<T: ToString>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The map from each point `x0, x1, …` of the space of `set` to these expressions.
pub(crate) fn function(set: &Set, range_name: &str, outputs: impl IntoIterator<Item = String>) -> Result<Map> {
    let inputs = tuple('x', set.dim(Dim::SET)?);
    format!("{{ {}[{inputs}] -> {range_name}[{}] }}", set.name()?, join(outputs, ", ")).parse()
}

/// The linear map with these rows, on `set`.
pub(crate) fn linear(set: &Set, rows: &[Vec<i64>]) -> Result<UnionMap> {
    let term = |(axis, coefficient): (usize, &i64)| format!("{coefficient} * x{axis}");
    let rows = rows.iter().map(|row| join(row.iter().enumerate().map(term), " + "));
    function(set, "", rows)?.intersect_domain(set)?.to_union()
}

/// Adds `offset` to each point of `set`.
pub(crate) fn translation(set: &Set, offset: &[i64]) -> Result<Map> {
    let moved = offset.iter().enumerate().map(|(axis, step)| format!("x{axis} + ({step})"));
    function(set, &set.name()?, moved)?.intersect_domain(set)
}

/// Exchanges two coordinates of each point of `set`.
pub(crate) fn swap(set: &Set, [first, second]: [usize; 2]) -> Result<Map> {
    let mut axes: Vec<usize> = (0..set.dim(Dim::SET)?).collect();
    axes.swap(first, second);
    function(set, &set.name()?, axes.iter().map(|axis| format!("x{axis}")))?.intersect_domain(set)
}

/// From each point of `set` to its first `length` coordinates.
pub(crate) fn prefix(set: &Set, length: usize) -> Result<UnionMap> {
    function(set, "", (0..length).map(|axis| format!("x{axis}")))?.intersect_domain(set)?.to_union()
}

/// From each point of `set` to those that differ only in having a lower last coordinate.
pub(crate) fn earlier(set: &Set) -> Result<UnionMap> {
    let (series, itself) = (prefix(set, set.dim(Dim::SET)?.saturating_sub(1))?, set.identity()?);
    itself.lex_gt(&itself)?.to_union()?.intersect(&series.apply_range(&series.reverse()?)?)
}

pub(crate) fn union_maps<'a>(maps: impl IntoIterator<Item = &'a UnionMap>) -> Result<UnionMap> {
    maps.into_iter().try_fold(UnionMap::empty()?, |all, map| all.union(map))
}

pub(crate) fn union_sets(sets: impl IntoIterator<Item = Result<UnionSet>>) -> Result<UnionSet> {
    sets.into_iter().try_fold(UnionSet::empty()?, |all, set| all.union(&set?))
}

pub(crate) fn is_function(relation: &UnionMap) -> Result<bool> {
    let pairs = relation.reverse()?.apply_range(relation)?;
    pairs.is_subset(&relation.range()?.identity()?)
}

/// `relation` without the least image of each point in each space.
pub(crate) fn beyond_first(relation: &UnionMap) -> Result<UnionMap> {
    let rest = |all: UnionMap, map: &Map| match map.is_single_valued()? {
        true => Ok(all),
        false => all.union(&map.subtract(&map.lexmin()?)?.to_union()?),
    };
    relation.maps()?.iter().try_fold(UnionMap::empty()?, rest)
}

/// The points that `relation` leads to several points of one space.
pub(crate) fn ambiguous(relation: &UnionMap) -> Result<UnionSet> {
    beyond_first(relation)?.domain()
}
