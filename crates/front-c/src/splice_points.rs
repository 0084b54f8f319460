//! What lowering notes for splicing: where calls can go, and how they pass each variable.

use crate::text::Lines;
use region::{KernelPlaces, Type};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// The variable for the result of a call that a kernel takes the place of, within an expression.
pub const RESULT: &str = "stayput_result";

/// How to pass one variable, beyond what its spelling says.
#[derive(Clone, Debug, Default)]
pub struct Passing {
    pub address: Option<String>,

    /// A `register` keyword that must go before its address is taken.
    pub register: Option<Range<usize>>,
    /// What must hold, in order, before it is spelled.
    pub probes: Vec<Probe>,
}

/// A test of whether a load through a pointer can be made. It is needless if the source is certain to follow that.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub pointer: String,
    pub test: String,
}

/// What splicing must know about one region.
#[derive(Clone, Debug, Default)]
pub struct SplicePoints {
    /// One for each variable.
    pub passing: Vec<Passing>,
    /// For the statement that starts at each offset, the number of its list.
    pub starts: HashMap<usize, usize>,
    /// The number of a list, and an offset at which one of its statements ends.
    pub ends: HashSet<(usize, usize)>,
    /// From each declaration, or each assignment to a pointer that the tree leaves out, to the last mention that needs
    /// it.
    pub lifetimes: Vec<Range<usize>>,
    pub places: KernelPlaces,
    /// By the start and the end of each of those calls, the type of its result.
    pub results: HashMap<(usize, usize), Type>,
}

/// What splicing must know about the file.
#[derive(Clone, Debug, Default)]
pub struct FileSplices {
    pub regions: Vec<SplicePoints>,
    pub markers: Vec<Range<usize>>,
    pub lines: Lines,
    pub line_shifts: Vec<(usize, i64)>,
}
