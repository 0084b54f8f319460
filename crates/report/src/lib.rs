//! One model of what was found out about a file. It is shown as text or as a page, or serialised as JSON.
//! This crate does not know how anything was found.
//!
//! ```
//! use report::{Region, Remark, Report};
//!
//! let remark = Remark { line: 2, message: "loop `i` stays sequential".into(), ..Remark::default() };
//! let region = Region { function: "scan".into(), line: 1, remarks: vec![remark], ..Region::default() };
//! let report = Report { file: "<scan>.c".into(), regions: vec![region], ..Report::default() };
//! assert!(report.text().starts_with("<scan>.c:1: the region in `scan` stays as written"));
//! assert_eq!(report.advise()[0].line, 2);
//! assert!(report.html("", "").contains("<h1>&lt;scan&gt;.c</h1>"));
//! ```

mod advice;
mod format;
pub mod hot;
mod html;
mod loops;
mod measured;
mod text;

pub use format::bytes;
pub use loops::{Fetch, Loop, Sharing};
pub use measured::{Bytes, Measured};

use serde::{Deserialize, Serialize};

/// Of the JSON form.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub version: u32,
    pub file: String,
    /// About the file as a whole.
    pub remarks: Vec<Remark>,
    pub regions: Vec<Region>,
    /// Those that were looked at for sharing as they are written.
    pub loops: Vec<Loop>,
    /// The statements for which arrays come back from the ranks.
    pub fetches: Vec<Fetch>,
    /// What [`Report::advise`] gives.
    pub advice: Vec<Advice>,
    /// Of the whole program, if this is its only file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hot: Option<hot::Hot>,
}

/// The reports of several files.
#[derive(Serialize)]
pub struct Program<'a> {
    pub version: u32,
    pub files: &'a [Report],
    pub hot: Option<&'a hot::Hot>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Advice {
    /// Zero for the file as a whole.
    pub line: u32,
    pub change: String,
    pub because: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Region {
    pub function: String,
    pub line: u32,
    pub last_line: u32,
    /// The runs of statements that are replaced. With none and no shared loop, the region stays as written.
    pub kernels: Vec<Kernel>,
    pub has_shared_loops: bool,
    /// Why the rest stays as written.
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Remark {
    pub line: u32,
    pub message: String,
    /// The accesses to blame, and an example.
    pub details: Vec<String>,
    /// What to change.
    pub help: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Kernel {
    pub line: u32,
    pub sizes: Vec<Size>,
    /// What must hold on a call for the kernel to run in place of the source.
    pub tests: Vec<String>,
    pub loops: Vec<Verdict>,
    pub threads: Vec<Step>,
    pub memory: Memory,
    /// Absent if the kernel runs on one rank, or ranks were not asked for.
    pub ranks: Option<Ranks>,
    pub measured: Option<Measured>,
    /// Only for the page, like the next.
    #[serde(skip)]
    pub timeline: Option<Timeline>,
    /// An SVG image of the delays before and after retiming.
    #[serde(skip)]
    pub delays: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    pub caption: String,
    pub lanes: Vec<String>,
    pub bars: Vec<Bar>,
}

#[derive(Clone, Debug, Default)]
pub struct Bar {
    pub lane: usize,
    /// The bars of one group have one colour.
    pub group: usize,
    pub label: String,
    pub start: f64,
    pub end: f64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Size {
    pub name: String,
    pub value: i64,
    /// Whether the value is a guess.
    pub assumed: bool,
}

/// What became of a loop of the source.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    pub line: u32,
    pub counter: String,
    /// Empty if it stays a plain loop.
    pub uses: Vec<String>,
}

/// A level of a plan, in words.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Step {
    pub what: String,
    pub inside: Vec<Step>,
}

/// Traffic between main memory and the cache, for one call.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Memory {
    pub cache_bytes: u64,
    /// Absent if estimating it takes more than its budget.
    pub predicted_bytes: Option<f64>,
    pub bound: Option<Bound>,
    pub operations: Option<f64>,
    /// Operations for each byte loaded: in the plan, at most in any order, and what the machine needs to stay busy.
    pub intensity: Option<f64>,
    pub highest_intensity: Option<f64>,
    pub machine_intensity: f64,
}

/// A number of bytes that no order of the same operations can beat. It is above zero.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Bound {
    pub bytes: f64,
    /// The predicted bytes, divided by these.
    pub ratio: f64,
    /// False if the search was cut short, so that a higher bound may exist.
    pub complete: bool,
    /// In words.
    pub leading: String,
    pub assumes: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Ranks {
    pub count: u32,
    /// Where the instances of statements lie on the grid.
    pub cells: Vec<String>,
    pub plan: Vec<Step>,
    /// Whether ranks repeat some of each other's work, which the bound does not allow for.
    pub recomputes: bool,
    /// The arrays whose traffic depends on data, and how the figures count them.
    pub irregular: Vec<String>,
    /// With `STAYPUT_FORCE=1`, and otherwise. The second is absent if ranks would not pay.
    pub forced: Option<Traffic>,
    pub chosen: Option<Traffic>,
    /// On what the busiest rank receives.
    pub bound: Option<Bound>,
    /// Only for the page, like the next.
    #[serde(skip)]
    pub arrays: Vec<Layout>,
    #[serde(skip)]
    pub scaling: Vec<Scale>,
}

/// Which rank writes, or else reads, which part of an array.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub name: String,
    pub written: bool,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, Default)]
pub struct Part {
    pub rank: u32,
    /// The first and last subscript in each dimension.
    pub elements: Vec<[i64; 2]>,
}

/// The bytes that the busiest of some number of forced ranks receives, and their lower bound.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scale {
    pub ranks: u32,
    pub most_received: u64,
    pub bound: Option<f64>,
}

/// What one call sends on a grid of ranks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    /// The ranks along each axis.
    pub shape: Vec<u32>,
    /// Whether arrays are laid out anew between loops.
    pub redistributes: bool,
    /// The boxes that each rank gets along the first axis.
    pub rounds: u32,
    /// The time steps between two exchanges.
    pub depth: u64,
    pub messages: u64,
    pub bytes: Bytes,
    /// The bytes from each rank to each other, without entry and exit.
    pub inside: Vec<Link>,
    /// The bytes that the busiest rank receives, entry included.
    pub most_received: u64,
    /// For each rank, the first and last cell of its first box along each axis.
    pub boxes: Vec<Vec<[i64; 2]>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Link {
    pub from: u32,
    pub to: u32,
    pub bytes: u64,
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} = {}{}", self.name, self.value, if self.assumed { " (assumed)" } else { "" })
    }
}

impl Report {
    /// Without the unmarked loops that took next to none of a measured run.
    pub fn hot_part(&self, hot: &hot::Hot) -> Report {
        let is_hot = |the_loop: &Loop| {
            hot.rows
                .iter()
                .any(|row| (&row.scope.file, row.scope.line) == (&the_loop.file, the_loop.line) && row.share >= 0.01)
        };
        let regions = self.regions.iter().filter(|region| !region.kernels.is_empty() || !self.advice.is_empty());
        Report {
            loops: self.loops.iter().filter(|the_loop| is_hot(the_loop)).cloned().collect(),
            regions: regions.cloned().collect(),
            ..self.clone()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.remarks.is_empty() && self.regions.is_empty() && self.loops.is_empty()
    }
}

impl Region {
    fn stays_as_written(&self) -> bool {
        self.kernels.is_empty() && !self.has_shared_loops
    }
}

impl Memory {
    /// Whether the plan is predicted to wait for memory.
    pub fn waits(&self) -> bool {
        self.intensity.is_some_and(|intensity| intensity < self.machine_intensity)
    }
}
