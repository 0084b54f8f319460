//! What a front end is asked to write into a unit's text, which is then compiled with `-fopenmp`.
//!
//! A shared loop is a copy of the user's loop, in front of the original. In C, with `k` for the place in a list:
//!
//! ```c
//! { const long stayput_inputs[] = { (long)n, (long)&a };       /* `inputs` */
//!   void *stayput_loop = INSPECTOR(stayput_inputs);
//!   if (stayput_loop) {
//!     { double v = worst; stayput_loop_start(stayput_loop, k, &v); }          /* each of `reductions` */
//! #pragma omp parallel num_threads(stayput_loop_threads(stayput_loop)) private(i, t, row, p, worst) firstprivate(n)
//!     { long stayput_bounds[6];
//!       stayput_loop_enter(stayput_loop);
//!       stayput_loop_private(k, &row);                 /* each of `scratch` that is a variable, or Fortran's target */
//!       p = stayput_loop_buffer(k);                    /* each of `scratch` that is the target of a pointer of C */
//!       while (stayput_loop_next(stayput_bounds)) {
//!         const long first = stayput_bounds[0], last = stayput_bounds[1], step = stayput_bounds[2];
//!         { double v; stayput_loop_seed(k, &v); worst = v; }
//!         for (i = first; i <= last; i += step) BODY   /* in the loop's direction; with its own step if a constant */
//!         { double v = worst; stayput_loop_partial(k, &v); }
//!       } }
//!     { double v; if (stayput_loop_result(stayput_loop, k, &v)) worst = v; }
//!     i = stayput_loop_close(stayput_loop);            /* only the call, if the loop declares its counter */
//!   } else { THE ORIGINAL   stayput_loop_ended(); /* only with `marks_end` */ } }
//! ```
//!
//! `k` is an `int`, passed by value. In a wavefront, the inner loop of the copy takes its first value, last value and
//! step from `stayput_bounds[3]` to `[5]`, and what stands before it runs again for each strip.
//! The copy has no shared loop within it, but the original may.
//! Dormant directives must stay dormant, in the whole unit.
//!
//! An [outlined](SharedLoop::outlined) loop stands in a procedure of its own, nested in the user's. The team calls that
//! for each chunk. If it replaces the original, the other branch calls it too, and the loop is compiled only once:
//!
//! ```c
//! void BODY_OF(const long *stayput_bounds, int n, double *restrict a, double *worst) { THE COPY'S LOOP }
//!   …   while (stayput_loop_next(stayput_bounds)) BODY_OF(stayput_bounds, n, a, &worst);
//!   } else { THE ORIGINAL'S HEAD { const long one[] = { i, i, 1 }; BODY_OF(one, n, a, &worst); } }
//! ```
//!
//! Fortran evaluates a loop's bounds only once, so there one call does for all passes.
//!
//! A [deferred](SharedLoop::deferred) update appends to lanes. To subtract a term is to append its negative, but a NaN
//! keeps its sign. `stayput_loop_lane(k)` gives a `stayput_buffer`, anew for each chunk:
//!
//! ```c
//! { double total = s; stayput_loop_aim(stayput_loop, k, &total);             /* if the lane has a `total` */
//!   …   if (lane->count >= lane->room) stayput_loop_spill(k);                /* if it `is_checked` */
//!       ((double *)lane->at)[lane->count++] = TERM;                          /* in place of s += TERM */
//!   …
//!   if (stayput_loop_gathered(stayput_loop, k)->count) s = total; }
//! ```
//!
//! A lane that is not checked may keep its count in a variable until the chunk ends. The lanes of a selection all go by
//! the first one's count, and after the team the statement runs on each entry that `stayput_loop_gathered` gives.
//!
//! An update for the log that is not complex is done at once where no earlier iteration can be waiting to make one:
//!
//! ```c
//! if (lane->marks && lane->marks[(long)&f[k] >> MARK_SHIFT & MARK_MASK] <= lane->limit) f[k] += TERM; else …
//! ```
//!
//! A [split](SharedLoop::split) loop has a copy for each stage, in which only that stage's segments run:
//!
//! ```c
//! while (stayput_loop_batch(stayput_loop, stayput_bounds)) {
//!   for (i = first; i <= last; i += step) { char *row = stayput_loop_row(stayput_loop, i); BEFORE }
//!   stayput_loop_fork(stayput_loop);   THE TEAM, with `row` and SHARED   stayput_loop_join(stayput_loop);
//!   while (stayput_loop_recall(stayput_loop, stayput_bounds)) FOR EACH NOTE, OF SEGMENT k: AFTER[k] }
//! i = stayput_bounds[0];
//! ```
//!
//! The team has `stayput_loop_note(k, bytes)` in the place of `AFTER[k]`, and copies the variables to what that gives.
//! In Fortran each iteration asks for its row, needed or not. That keeps the compiler from calling mathematical functions
//! in vectors where the original calls them one by one. C steps from row to row.

use crate::{Class, SiteId, VarId};
use std::collections::{BTreeMap, BTreeSet};

/// The runtime's `STAYPUT_MARK_SHIFT`, and its `STAYPUT_MARKS` less one.
pub const MARK_SHIFT: u32 = 9;
pub const MARK_MASK: u32 = (1 << 20) - 1;

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Edits {
    pub loops: Vec<SharedLoop>,
    /// The calls and effects before which `void stayput_turn(void)` is called, on just the paths that reach them.
    pub turns: BTreeSet<SiteId>,
    /// The names of the symbols of which each thread gets its own, in every scope that declares them.
    pub thread_private: BTreeSet<String>,
    /// The names of internal procedures that had one call before a loop was copied. Compilers inline such a one whatever
    /// its size, and should still do so where the language can ask for it.
    pub inlined: BTreeSet<String>,
    /// The sums that some shared loop defers from within a call, each with a number. If `stayput_loop_defers` holds for
    /// that, the statement only passes each part of each term to `stayput_loop_defer_double`, `_float` or `_long`.
    pub deferrable: BTreeMap<SiteId, u32>,
    /// Functions `void *NAME(void)` to add, each of which gives the calling thread's address of a variable.
    pub exports: BTreeMap<String, VarId>,
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct SharedLoop {
    pub site: SiteId,
    /// The name of `void *inspector(const long *inputs)`, which gives null if the original must run.
    pub inspector: String,
    pub inputs: Vec<Input>,
    /// All that each thread has a copy of: the counters, `scratch` and `reductions` too. It lists nothing that the
    /// loop's own text declares, and no temporary of the front end's.
    pub private: Vec<Private>,
    /// Those of `private` that the runtime must be told of.
    pub scratch: Vec<Scratch>,
    /// Scalars that the loop only reads, of which each thread may as well have a copy.
    pub read_only: Vec<Private>,
    /// The values that some of those should have, which a compiler may know in the original and would not in a team. The
    /// inspector is called only if they have them, and the copy tells the compiler of them. A front end may leave out any.
    pub constants: Vec<(Private, Constant)>,
    /// In C, the pointers among `read_only` whose arrays no other name reaches in the loop, unless both only read. Within a
    /// team the compiler would forget that.
    pub apart: Vec<VarId>,
    pub reductions: Vec<Reduction>,
    pub lanes: Vec<Lane>,
    /// The updates in its own text that only append to lanes, each with the first of those. A sum has one for each part,
    /// or else the log. A selection has one for each target.
    pub deferred: BTreeMap<SiteId, u32>,
    pub wavefront: bool,
    pub split: Option<Split>,
    /// Never with lanes, a wavefront or a split. A front end may ignore it.
    pub outlined: Option<Outlined>,
    /// The runtime is told when the original ends: to check it, or to tell the calls of shared loops within it from others.
    pub marks_end: bool,
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Outlined {
    /// The variables that no other name reaches while the loop runs, on any path and whatever the inspector says. If
    /// the procedure would need another as an argument, the loop is not outlined.
    pub passing: BTreeMap<VarId, Passing>,
    /// Those of [`SharedLoop::apart`] are so on any path too.
    pub stays_apart: bool,
    pub replaces_original: bool,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Passing {
    /// No value enters or leaves in it, so the procedure declares its own.
    Local,
    Value,
    /// A scalar that is copied in, and out again.
    ValueResult,
    Reference,
}

#[derive(Clone, Debug, Default, Hash, PartialEq)]
pub struct Split {
    /// Together, these two are the whole body. Where a shared one begins, the first stage copies its variables to the
    /// iteration's row, and the team copies them back.
    pub before: Vec<Segment>,
    pub shared: Vec<Segment>,
    /// These lie within shared ones, at any depth. The team only notes each with its variables, whenever it gets there.
    pub after: Vec<Segment>,
    /// The variables that must be after the last stage what they were before it. They wait in the first row and beyond.
    pub kept: Vec<Handed>,
    /// Positive.
    pub row_bytes: u64,
}

/// Neighbouring statements, by the first and the last [`crate::Cut::id`].
#[derive(Clone, Debug, Hash, PartialEq)]
pub struct Segment {
    pub first: u32,
    pub last: u32,
    pub handed: Vec<Handed>,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Handed {
    pub variable: VarId,
    /// A multiple of 8.
    pub offset: u64,
    pub bytes: u64,
}

impl Handed {
    /// Where the next one would begin.
    pub fn end(&self) -> u64 {
        (self.offset + self.bytes).next_multiple_of(8)
    }
}

impl Segment {
    /// Up to the end of its last variable.
    pub fn bytes(&self) -> u64 {
        self.handed.last().map_or(0, Handed::end)
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Constant {
    Integer(i64),
    /// The bits of a finite `double` that is not zero, and that the variable's type can hold.
    Real(u64),
}

/// A buffer of each thread's.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Lane {
    pub entry: Entry,
    /// Otherwise it has room for all that a chunk can append.
    pub is_checked: bool,
    /// The scalar that its terms are added to, and the offset of their part in that.
    pub total: Option<(Private, u64)>,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    /// Of this class and these bytes.
    Number(Class, u64),
    /// Of the log: an address plus its [tag](crate::Method::tag) in 8 bytes, and a term at the start of 8 more.
    Addition,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// Of a variable that is one integer or pointer.
    Value(VarId),
    Address(VarId),
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Private {
    Variable(VarId),
    /// What this pointer points at. In Fortran that is a dummy argument or an allocatable array, which OpenMP copies,
    /// and it has [`crate::Variable::target_bytes`]. In C the pointer is private, and is set to a buffer.
    Target(VarId),
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Scratch {
    pub private: Private,
    /// The `k` of its call.
    pub number: u32,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Reduction {
    /// A scalar. It is a target only in Fortran.
    pub private: Private,
    pub class: Class,
    pub bytes: u64,
    pub reducer: Reducer,
    /// Of two zeros, it ends with that of the later iteration.
    pub takes_later: bool,
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Reducer {
    /// Of integers.
    Sum,
    /// By `if (x < least) least = x`, which never takes a NaN and never leaves one.
    Least,
    Greatest,
    /// By `fmin` or `MIN`.
    Minimum,
    Maximum,
    /// Every store is of the same constant.
    Flag,
    /// Each pass adds the same to an integer or a pointer, so a chunk's seed is the value that it has there.
    Induction,
    /// In a loop whose chunks run one after another, each begins with what the last has left.
    Carried,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        *self == Edits::default()
    }
}
