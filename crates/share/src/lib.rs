//! Which loops threads share, and the inspectors that prove it on entry.
//!
//! Only the privatisation of scalars and the stages of a split loop are proved here. For the rest, `distance` and `scratch` *predict* whether iterations
//! are independent, to choose a loop in each nest. The proof is made at run time, where sizes and addresses are
//! numbers: `inspector` writes the loop's accesses as tables, and the runtime evaluates those over ranges. A wrong
//! prediction therefore costs speed, and never a bit.
//!
//! | module | decides |
//! |---|---|
//! | `choose` | The loops to try, outermost first, and the variables that become thread-private |
//! | `worth` | Which of those have enough work, for how often they run |
//! | `judge` | For one loop, what each thing that it writes is: shared, scratch or a reduction |
//! | `colours` | Which sweeps take one colour of a chessboard |
//! | `deferral` | The sums and selections that threads only note, to be done in order |
//! | `split` | Which statements of a loop run in order, so that the rest can be shared |
//! | `migration` | Which sequential loops go to the ranks that hold their arrays |
//! | `diagnosis` | All the obstacles of one loop, and the calls that lead to them |
//! | `outlining` | Which loops move to a procedure of their own, and how that gets their variables |
//! | `scopes` | How loops nest, and a guess at their work |
//! | `fetches` | The statements for which arrays that live on ranks come back |
//! | `kernels` | The nests that are better left to the polyhedral planner |

mod candidate;
mod choose;
mod colours;
mod constants;
mod deferral;
mod diagnosis;
mod distance;
mod fetches;
mod inspector;
mod judge;
mod kernels;
mod migration;
mod outlining;
mod scopes;
mod scratch;
mod shape;
mod split;
mod wavefront;
mod whole;
mod worth;

pub use analyse::{Cause, Outside, Place};
pub use choose::plan;
pub use diagnosis::{Blame, Diagnosis, diagnose};
pub use kernels::kernel_lines;
pub use scopes::{Estimate, Form, Scope, estimate, scopes};

use std::ops::RangeInclusive;

/// Ranks get all static variables of up to this many bytes before each call. The longest descriptor of Fortran's is one.
pub const SMALL_STATIC_BYTES: u64 = 512;

/// One unit of the program.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub unit: &'a ir::Unit,
    pub wanted: Wanted<'a>,
    /// The lines of its own file in which a profile has found much of the time.
    pub hot: &'a [RangeInclusive<u32>],
    /// The lines of its kernels that have no plan for ranks.
    pub local_kernels: &'a [RangeInclusive<u32>],
    /// Its text can be edited and compiled again.
    pub is_editable: bool,
    /// Its flags let the compiler round as it likes.
    pub is_loose: bool,
    /// It is C, and its compiler makes copies of a function for the constants that callers in the same unit pass.
    pub clones: bool,
    /// Its compiler knows procedures within procedures.
    pub nests_procedures: bool,
    /// The user lets its floating sums be regrouped.
    pub reassociates: bool,
    /// A checksum of its source, for the run's report.
    pub checksum: &'a str,
}

/// The loops that the user asks to have shared.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    All,
    /// Those within these lines of the unit's own file.
    Lines(&'a [RangeInclusive<u32>]),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Make each loop run both ways and compare.
    pub check: bool,
    /// Kernels may run on ranks, which they cannot from within a shared loop.
    pub ranks: bool,
    /// Why shared loops cannot run on those ranks, if the link knows of a reason.
    pub off_ranks: Option<&'a str>,
    /// Where the built program writes a profile.
    pub record: Option<&'a str>,
    /// Makes the names of inspectors unique among the libraries of a process.
    pub salt: u64,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// For each member. The edits of all must be made, or those of none.
    pub edits: Vec<ir::Edits>,
    /// C that needs the runtime's headers before it. It is empty if no loop is shared.
    pub inspectors: String,
    /// Ranks can share some loop, so the arrays may live there.
    pub is_resident: bool,
    /// Some loop that ranks can share may print or stop.
    pub prints_on_ranks: bool,
    /// One for each wanted loop of the user's text that was looked at, in the order of members and lines.
    pub findings: Vec<Finding>,
    /// One for each line, in the same order.
    pub fetches: Vec<Fetch>,
}

/// A statement that rank 0 runs, and that may touch an array which loops on ranks write.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetch {
    pub member: usize,
    pub position: ir::Position,
    /// As one of those loops calls it.
    pub array: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub member: usize,
    pub procedure: String,
    pub position: ir::Position,
    /// The name of its counter, if it has one.
    pub counter: Option<String>,
    pub has_directive: bool,
    pub verdict: Verdict,
    /// It is not shared, but ranks run its passes in turn, where their elements lie.
    pub migrates: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// With the names of the arrays that each thread has a copy of, and of the reductions. In a program for ranks,
    /// also whether those share it, or why not. If it is split, `in_order` has where each stretch of other statements begins.
    Shared {
        wavefront: bool,
        in_order: Vec<ir::Position>,
        scratch: Vec<String>,
        reductions: Vec<String>,
        ranks: Option<Result<(), String>>,
    },
    /// A loop around it is shared, here or in every caller.
    Inside,
    /// Threads would not pay.
    Small,
    /// With the reason, which completes "this loop is not shared: …".
    Sequential(String),
}
