//! The evidence for a kernel's bounds, as it is saved: the data-flow graph, and the arguments made about it.
//!
//! Every map leads backwards, from a value to what it needs. Sets and maps are text in isl's notation.

pub use crate::file::{FileError, read, write};
use count::{Rational, Values};
use isl::{Set, UnionMap, UnionSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

/// Of the format. It changes whenever the meaning of a field does.
pub const VERSION: u32 = 1;

/// A value that is saved as the text that it prints and parses.
#[derive(Clone, Debug, PartialEq)]
pub struct Text<T>(pub T);

impl<T> std::ops::Deref for Text<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Display> Serialize for Text<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Text).map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    /// Where the kernel begins.
    pub line: u32,
    /// What the source calls each parameter.
    pub parameters: BTreeMap<String, String>,
    /// Counts are piecewise. The formulas are those of the piece with these values of the parameters.
    pub sizes: Values,
    pub inputs: Text<UnionSet>,
    pub edges: Text<UnionMap>,
    pub claims: Vec<Claim>,
}

/// A lower bound that is the sum of what its arguments give. No two of those charge for the same value.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub quantity: Quantity,
    pub formula: String,
    pub conditions: Vec<String>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    /// Words loaded into a fast memory of `S` words.
    Loads,
    /// Words received by the busiest of `P` ranks, which share each argument's domain evenly. Each input starts on one.
    ReceivedBalanced,
    /// Words received by the busiest of `P` ranks, which each hold at most `M` words.
    ReceivedLimited,
}

impl Display for Quantity {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Quantity::Loads => "loads",
            Quantity::ReceivedBalanced => "words received with even shares of the work",
            Quantity::ReceivedLimited => "words received with limited memory",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    Partition(Partition),
    Layers(Layers),
    Wavefront(Wavefront),
    Phases(Phases),
}

/// Some computed values, with coordinates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Domain {
    pub points: Text<Set>,
    /// The value at each point.
    pub place: Text<UnionMap>,
}

/// Functions on a domain. Each gives an operand of the value that the one before gives, beginning at the point itself.
pub type Stops = Vec<Text<UnionMap>>;

/// Few values let only few points be computed, because each projection of those points needs values of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    pub domain: Domain,
    pub paths: Vec<Path>,
    /// Projections onto single axes, which are limited by the domain's extent and cost no value.
    pub extents: Vec<Extent>,
    /// Two axes whose exchange takes the domain to points outside it.
    pub mirror: Option<[usize; 2]>,
}

/// A walk from each point. If it ends at a point with the same projection, or within that point's walk, it goes on
/// from there.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Path {
    pub stops: Stops,
    /// The rows of a linear map. Walks from points with different images never meet, or they meet in pairs and the
    /// path's shares count twice.
    pub projection: Vec<Vec<i64>>,
    pub exponent: Text<Rational>,
    /// Its share of each value that it has in common with other paths.
    pub weight: Text<Rational>,
    /// A further share, which pays for the least size that the projection of a rank's points can have.
    pub reserve: Text<Rational>,
    /// The path that the mirror turns this one into. Without a mirror, itself.
    pub partner: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extent {
    pub axis: usize,
    pub exponent: Text<Rational>,
}

/// Each layer of a stencil reads more values than it makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layers {
    pub domain: Domain,
    /// A linear form that numbers the layers. It takes every offset to -1.
    pub level: Vec<i64>,
    pub neighbours: Vec<Neighbour>,
    /// Indices of neighbours that lie on a line, for each of some independent directions.
    pub lines: Vec<Vec<usize>>,
    /// Whether ranks with even shares are charged for the rims of their layers, which is more if layers are few.
    pub halo: bool,
    /// Whether they are instead charged for cutting the domain, which is more if ranks are few. It must be a box.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bisection: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Neighbour {
    pub offset: Vec<i64>,
    pub operand: Text<UnionMap>,
    /// The rest of the walk, if other assignments lie between the layers. All its values have the operand's place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub onward: Stops,
}

impl Neighbour {
    pub fn stops(&self) -> Stops {
        [std::slice::from_ref(&self.operand), &self.onward].concat()
    }

    pub(crate) fn end(&self) -> &UnionMap {
        self.onward.last().unwrap_or(&self.operand)
    }
}

/// Disjoint walks that are all under way at once, in each iteration of some outer loops.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wavefront {
    /// Where the walks begin.
    pub points: Text<Set>,
    /// The points with the same first `depth` coordinates all need the ends of all their walks.
    pub depth: usize,
    pub stops: Stops,
    /// Pairs of a value and one that it needs, directly or not.
    pub ancestors: Text<UnionMap>,
}

/// Groups of operations that must run one after another, and each read old values.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phases {
    /// Its last coordinate counts the barriers of a series, and the others name the series.
    /// A phase runs from the barrier before to the one that names it.
    pub barriers: Domain,
    /// From a barrier to operations that must run in its phase.
    pub members: Text<UnionMap>,
    /// From a barrier to values that those read, and that exist when the phase begins.
    pub values: Text<UnionMap>,
    pub ancestors: Text<UnionMap>,
}
