//! What can be wrong with a plan, and the witness that shows it.

use isl::{Dim, Map, Set};
use region::{VarId, names};
use std::fmt;
use std::fmt::{Display, Formatter};

/// What is wrong with a plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    /// The sink would run before the source.
    #[error("it reverses the dependence {0}")]
    Reordered(Dependence),
    /// Both ends might run at the same time.
    #[error("it races on the dependence {0}")]
    Race(Dependence),
    /// The source's value would not be in the memory that the sink reads.
    #[error("it reads a stale value: {0}")]
    StaleRead(Dependence),
    /// A rank needs the element, and no message brings it.
    #[error("it reads a stale value: nobody sends {0}")]
    NotSent(Element),
    /// A message would replace the element with a value that may be older.
    #[error("it sends what may be out of date: {0}")]
    Overwrite(Element),
    #[error(transparent)]
    Malformed(Defect),
    /// The check could not be finished, so the plan cannot be used.
    #[error(transparent)]
    Undecided(#[from] isl::Error),
}

/// What is wrong with the tree itself, whatever the sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Defect {
    #[error("a statement is left out")]
    StatementLeftOut,
    #[error("a statement runs twice")]
    StatementRunsTwice,
    #[error("a schedule dimension leaves out a statement")]
    DimensionLeavesOutStatement,
    #[error("tiles have no strips")]
    TilesWithoutStrips,
    #[error("a strip has no size")]
    StripWithoutSize,
    #[error("a pipeline of threads needs two strips")]
    PipelineWithoutTwoStrips,
    #[error("threads take turns along several strips")]
    TurnsAlongSeveralStrips,
    #[error("a task waits for a later one")]
    TaskWaitsForLater,
    #[error("the two sides of a choice differ in their statements")]
    UnequalChoice,
    #[error("register tiles hold a statement that is no product")]
    NotAProduct,
    #[error("register tiles would not cover a product exactly")]
    RegisterTilesMisfit,
    #[error("a temporary has no storage")]
    NoStorage,
    #[error("a temporary has storage twice")]
    StorageTwice,
    #[error("scratch storage hides a program's variable")]
    StorageHidesVariable,
    #[error("a sum is not one list of terms")]
    SumIsNotOneList,
    #[error("a sum uses up what others read")]
    TermsReadElsewhere,
    #[error("a chain of ranks does more than add")]
    ChainDoesMore,
    #[error("the grid has no axes")]
    EmptyGrid,
    #[error("a statement runs outside any phase")]
    OutsidePhases,
    #[error("one rank has a phase of its own")]
    PhaseWithinRank,
    #[error("one rank has time tiles that are meant for all")]
    TimeTilesWithinRank,
    #[error("an instance has no owner, or two")]
    OwnersDoNotTile,
    #[error("a rank does not compute all that it owns")]
    OwnedButNotComputed,
    #[error("a rank computes outside its storage")]
    ComputedOutsideStorage,
    #[error("a pipeline repeats work")]
    PipelineRepeatsWork,
    #[error("a pipeline answers early without a lower edge")]
    EarlyAnswerWithoutEdge,
    #[error("edges go first in a phase without any")]
    EdgesFirstWithoutEdges,
    #[error("a rank passes on what it was never given")]
    ForwardsWhatItLacks,
    #[error("boxes are distributed cyclically outside a single pipeline")]
    CyclicOutsidePipeline,
    #[error("cyclic boxes reach into each other")]
    CyclicBoxesOverlap,
    #[error("cyclic boxes cannot pass on the values of a phase")]
    CyclicPhaseCannotSend,
    #[error("an array of unknown length is copied whole")]
    UnknownLengthCopied,
    #[error("a temporary is global")]
    GlobalTemporary,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub statement: usize,
    pub counters: Vec<i64>,
}

impl Display for Instance {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "S{}{:?}", self.statement, self.counters)
    }
}

/// Two instances of which the source must come first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub source: Instance,
    pub sink: Instance,
    /// The sizes, and the corners of tiles and boxes, for which it occurs.
    pub parameters: Vec<(String, i64)>,
}

impl Dependence {
    /// One of `pairs`, which must have some.
    pub(super) fn among(pairs: &Map) -> isl::Result<Dependence> {
        let Point { parameters, coordinates } = Point::of(&pairs.wrap()?)?;
        let (source, sink) = coordinates.split_at(pairs.dim(Dim::In)?);
        let instance = |side: Dim, counters: &[i64]| {
            isl::Result::Ok(Instance { statement: names::statement(&pairs.name(side)?)?, counters: counters.to_vec() })
        };
        Ok(Dependence { source: instance(Dim::In, source)?, sink: instance(Dim::Out, sink)?, parameters })
    }
}

impl Display for Dependence {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} -> {}", self.source, self.sink)?;
        write_parameters(out, &self.parameters)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub variable: VarId,
    pub subscripts: Vec<i64>,
    /// The sizes, and the corners of the sender's and the receiver's boxes.
    pub parameters: Vec<(String, i64)>,
}

impl Element {
    /// One of `elements`, which must have some.
    pub(super) fn among(variable: VarId, elements: &Set) -> isl::Result<Element> {
        let Point { parameters, coordinates } = Point::of(elements)?;
        Ok(Element { variable, subscripts: coordinates, parameters })
    }
}

impl Display for Element {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "V{}{:?}", self.variable.0, self.subscripts)?;
        write_parameters(out, &self.parameters)
    }
}

/// One point of a set that is not empty.
struct Point {
    parameters: Vec<(String, i64)>,
    coordinates: Vec<i64>,
}

impl Point {
    fn of(set: &Set) -> isl::Result<Point> {
        let (point, count) = (set.sample()?.to_set()?.flatten()?, set.dim(Dim::Param)?);
        let all = point.move_dims(Dim::SET, 0, Dim::Param, 0, count)?;
        let value = |d: usize| all.dim_min_val(d)?.to_i64();
        let parameter = |k: usize| Ok((point.dim_name(Dim::Param, k)?, value(k)?));
        Ok(Point {
            parameters: (0..count).map(parameter).collect::<isl::Result<_>>()?,
            coordinates: (count..all.dim(Dim::SET)?).map(value).collect::<isl::Result<_>>()?,
        })
    }
}

fn write_parameters(out: &mut Formatter<'_>, parameters: &[(String, i64)]) -> fmt::Result {
    parameters.iter().try_for_each(|(name, value)| write!(out, ", {name} = {value}"))
}

pub type Verdict<T = ()> = Result<T, Violation>;
