//! The whole program, and what its loops do to memory. It knows nothing of source languages or of threads.
//!
//! | pass | gives | may err towards |
//! |---|---|---|
//! | [`Program`] | One name for each variable and procedure of all units | unseen callees |
//! | [`Pointers`] | What each pointer may point at, and whether always at the start | more targets |
//! | [`Liveness`] | Which variables may be read after a loop | live |
//! | [`Constants`] | The scalars that only ever get one value | no value |
//! | [`Surroundings`] | What may be written between two runs of a loop, and read outside it | more accesses |
//! | [`Trace`] | A loop with its calls inlined and its integers propagated: each access, with its address as a polynomial | more reads, and fewer certain writes |
//!
//! [`dump`] shows what each has found.

mod allocators;
mod constants;
mod dump;
mod library;
mod liveness;
mod obstacle;
mod outside;
mod pointers;
mod program;
mod surroundings;
mod symbolic;
mod targets;
mod trace;

pub use constants::Constants;
pub use dump::dump;
pub use library::Routine;
pub use liveness::Liveness;
pub use obstacle::{Cause, Obstacle};
pub use outside::Outside;
pub use pointers::Pointers;
pub use program::{
    Callee, Object, ObjectId, Place, ProcedureId, Program, Residence, Uses, each_expression, each_statement,
};
pub use surroundings::Surroundings;
pub use symbolic::{Atom, AtomId, Atoms, LoopId, Poly};
pub use targets::Targets;
pub use trace::{
    Access, Context, Deferrable, Induction, LEAST_FUNCTION_CYCLES, Nest, Part, Parts, Path, Survey, Trace, Tracer,
};
