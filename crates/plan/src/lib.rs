//! Decides how a kernel runs on threads and on ranks, and checks the decision. It writes no code.
//!
//! A [`Plan`] is a tree of loops, tiles and phases ([`Schedule`]) over affine [`ScheduleDim`] functions. Tile sizes,
//! thread counts and the boxes of ranks are parameters of that tree ([`Scope`]), so one plan serves every run.
//!
//! Each folder uses only those above it in this table.
//!
//! | folder | holds |
//! |---|---|
//! | `affine` | Functions of a statement's counters, and the instances within some loops and tiles |
//! | `schedule` | The types of a plan |
//! | `analysis` | Dependences, skews and shifts, and the recognition of sums and products |
//! | `cost` | The cost model |
//! | `rewrite` | Changes to the kernel before it is planned |
//! | `tasks`, `threads`, `ranks` | The planner |
//! | `check` | The checker. It uses nothing of the planner's. |
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! let kernel = region::kernels(&unit.regions[0]).0.remove(0);
//! let options = plan::Options { ranks: true, ..Default::default() };
//! let dump = region::Dump::default();
//! let plan = plan::plan(&plan::prepare(kernel, &options, &dump), &options, &dump).plan.ok_or("no plan")?;
//! assert!(plan.local.uses_threads() && plan.distribution.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod affine;
mod analysis;
mod check;
pub mod cost;
mod options;
mod pipeline;
mod ranks;
mod rewrite;
mod schedule;
mod statements;
mod tasks;
mod threads;

pub use affine::{
    Affine, Bound, LocalIterations, Range, ScheduleDim, Scope, TIME_TILE_STEPS, coordinates, holds, is_convex,
};
pub use options::Options;
pub use pipeline::{Outcome, RANKS, THREADS, bug, plan};

pub use check::{Defect, Dependence, Element, Instance, Violation, check};
pub use rewrite::{prepare, rewrites};
pub use schedule::{
    AlignmentTarget, Between, Chain, Delivery, Distribution, Irregular, Phase, Pipeline, Plan, Product, Schedule,
    Sharing, Strip, Task, Transfer, Update, Way,
};
pub use statements::variables;
pub use tasks::{Figure, Message, Sequence, task_processors};
pub use threads::storage::contiguous_dimension;
pub use threads::vectors::{fit_vectors, may_interleave};
