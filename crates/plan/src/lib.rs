//! Decides how a kernel runs on threads and on ranks, and checks the decision. It writes no code.
//!
//! A [`Plan`] is a tree of loops, tiles and phases ([`Schedule`]) over affine [`ScheduleDim`] functions. Tile sizes,
//! thread counts and the boxes of ranks are parameters of that tree ([`Scope`]), so one plan serves every run.
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! let kernel = region::kernels(&unit.regions[0]).0.remove(0);
//! let options = plan::Options { ranks: true, ..Default::default() };
//! let plan = plan::plan(&plan::prepare(kernel, &options), &options).plan.ok_or("no plan")?;
//! assert!(plan.local.uses_threads() && plan.spread.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axis;
mod blame;
mod check;
pub mod cost;
mod delays;
mod graph;
mod order;
mod places;
mod range;
mod ranks;
mod rewrite;
mod scope;
mod scratch;
mod sums;
mod tasks;
mod threads;

pub use axis::{Affine, ScheduleDim, coordinates};
pub use check::{Violation, check};
pub use graph::{index, variables};
pub use order::{Product, Schedule, Sharing, Strip, Task};
pub use range::{Range, holds, is_convex};
pub use ranks::{
    AlignmentTarget, Between, Bound, Chain, Delivery, Distribution, Footprint, Irregular, LocalIterations, Phase,
    Pipeline, TIME_TILE_STEPS, Transfer, Way,
};
pub use rewrite::prepare;
pub use scope::Scope;
pub use tasks::{Figure, Message, Sequence, task_processors};
pub use threads::product::Update;
pub use threads::vectors::fit_vectors;

use graph::Nest;
use region::{Kernel, Level, Remark};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Whether to plan for ranks as well as threads.
    pub ranks: bool,
    /// Whether statements may be shifted against each other.
    pub retime: bool,
    /// Whether whole statements may run side by side.
    pub tasks: bool,
    /// Whether the iterations of a loop may.
    pub loops: bool,
    /// Whether all arrays are global ones, in place of exact messages.
    pub all_global: bool,
    /// Whether ranks may form pipelines. Without them, arrays are laid out anew between loops.
    pub pipelines: bool,
    /// Keep to the source's own loops: no skewing, fusion or time tiles.
    pub simple: bool,
    /// The operations of isl that each attempt at a plan may take. Past them a simpler plan is tried.
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            ranks: false,
            retime: true,
            tasks: true,
            loops: true,
            all_global: false,
            pipelines: true,
            simple: false,
            budget: 40_000_000,
        }
    }
}

impl Options {
    /// With more statements than this in one cycle, each time step is skewed so far that its tiles reuse nothing.
    const MOST_SKEWED: usize = 24;

    fn may_skew(&self, nest: &Nest) -> bool {
        !self.simple && nest.statements.len() <= Options::MOST_SKEWED
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// How the kernel runs on one machine.
    pub local: Schedule,
    pub distribution: Option<Distribution>,
}

/// Without a plan the kernel stays as written, and the remarks say why.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub plan: Option<Plan>,
    pub remarks: Vec<Remark>,
}

pub fn plan(kernel: &Kernel, options: &Options) -> Outcome {
    let simple = Options { simple: true, ..*options };
    let mut remarks = Vec::new();
    let local = first_sound(kernel, [options, &simple], options.budget, &mut remarks, |options| {
        let mut schedule = threads::arrange(&Nest::whole(Scope::new(kernel, 0))?, options)?;
        scratch::place(kernel, &mut schedule)?;
        check::check_local(kernel, &schedule).map(|()| schedule)
    });
    let Some(local) = local else { return Outcome { plan: None, remarks } };
    if !local.uses_threads() {
        let unexplained = |_| Remark::missed(kernel.span, "no loop here can be shared among threads");
        remarks.push(isl::with_budget(options.budget, || blame::sequential(kernel)).unwrap_or_else(unexplained));
        return Outcome { plan: None, remarks };
    }
    let mut distribution = None;
    if options.ranks {
        let attempts = [(3, options), (1, options), (1, &simple)];
        let found = first_sound(kernel, attempts, options.budget, &mut remarks, |(most_axes, options)| {
            let distribution = ranks::distribute(kernel, most_axes, options)?;
            distribution
                .map(|distribution| check::check_distribution(kernel, &distribution).map(|()| distribution))
                .transpose()
        });
        if let Some(None) = found {
            remarks.push(Remark::missed(
                kernel.span,
                "this runs on rank 0 alone: no layout of its arrays lets ranks work side by side",
            ));
        }
        distribution = found.flatten();
        remarks.extend(distribution.as_ref().and_then(|distribution| ranks::dealing::remark(kernel, distribution)));
    }
    Outcome { plan: Some(Plan { local, distribution }), remarks }
}

/// The result of the first attempt that fits the budget. One that fails its check ends the search, as our bug.
fn first_sound<A, T>(
    kernel: &Kernel,
    attempts: impl IntoIterator<Item = A>,
    budget: u64,
    remarks: &mut Vec<Remark>,
    attempt: impl Fn(A) -> Result<T, Violation>,
) -> Option<T> {
    for arguments in attempts {
        match isl::with_budget(budget, || attempt(arguments)) {
            Ok(found) => return Some(found),
            Err(Violation::Undecided(isl::Error::Budget)) => {}
            Err(violation) => {
                remarks.push(bug(kernel, &violation));
                return None;
            }
        }
    }
    remarks.push(Remark::missed(kernel.span, "planning this would take more than the analysis budget"));
    None
}

/// The warning for a plan that was dropped.
pub fn bug(kernel: &Kernel, violation: &Violation) -> Remark {
    Remark {
        level: Level::Bug,
        note: Some(violation.to_string()),
        help: Some("your program is not affected, except in speed; please report this".into()),
        ..Remark::missed(
            kernel.span,
            "a plan for these loops failed its check and was dropped: this is a bug in Stayput",
        )
    }
}
