//! Whole procedures, as far as their effects go. It knows nothing of C, Fortran or isl.
//!
//! All data is memory with byte addresses, laid out as the user's compiler does it. Integers and pointers are exact,
//! since they decide which bytes are touched. Of floating arithmetic only the operands, a cost, and the few operators
//! that reductions use are kept: machine code is never made from this form, but from the user's own text.
//!
//! A front end may err in one direction only. It may show a load that never happens. It must show every load that does,
//! and every store exactly where it happens: a store that may or may not happen stands under an
//! [`Expr::unknown`] condition. What it cannot show is an [`Effect::Unknown`].
//!
//! ```text
//! void scale(int n, double *a) { for (int i = 0; i < n; i++) a[i] *= 2; }
//!
//! procedure scale(n, a)
//!   for i = 0 to (n - 1) by 1
//!     r8[a + (i * 8)] = real(r8[a + (i * 8)])
//! ```

mod edits;
mod expr;
mod ids;
mod print;
mod statement;
mod update;

pub use edits::{
    Constant, Edits, Entry, Handed, Input, Lane, MARK_MASK, MARK_SHIFT, Outlined, Passing, Private, Reducer, Reduction,
    Scratch, Segment, SharedLoop, Split,
};
pub use expr::{Class, Expr, Op, Place, RealOp};
pub use ids::{Position, SiteId, VarId};
pub use statement::{Counted, Cut, Effect, Kind, Label, Loop, Site, Statement};
pub use update::{MOST_TERMS, Method, Update};

use serde::{Deserialize, Serialize};
use std::ops::Index;

/// One translation unit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// Those of all its procedures, and the static ones that it defines or uses.
    pub variables: Vec<Variable>,
    /// All that it defines. One that the front end cannot read has a body of one [`Effect::Unknown`], which is handed
    /// all that its text might name.
    pub procedures: Vec<Procedure>,
    /// The stores that put addresses into static variables before the program starts.
    pub initialisers: Vec<Statement>,
    /// The names of the user's files, for [`Position::file`]. The first is the unit's own.
    pub files: Vec<String>,
    /// It has a destructor, or other code that runs when the process ends.
    pub has_exit_handler: bool,
    /// It has statements in assembly language.
    pub has_assembly: bool,
    /// It has a string with `%m`, for which `printf` reads `errno`.
    pub prints_errno: bool,
    /// It is compiled with live OpenMP or OpenACC directives.
    pub has_threads: bool,
    /// Of two zeros, its [`RealOp::Minimum`] and [`RealOp::Maximum`] give the last operand, at least unoptimised.
    pub extremes_take_last: bool,
    /// Its code may read the descriptors of dummy arguments, where variables stand for those here.
    pub has_descriptors: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// As the user knows it. For a pointer that stands for a dummy argument or an allocatable array, that array's.
    pub name: String,
    /// None if only the run decides: then it has an [`Kind::Declare`], or is defined in another unit.
    pub bytes: Option<u64>,
    pub storage: Storage,
    /// For a pointer of Fortran's whose target a thread can have a copy of, with the same layout: the bytes of that
    /// copy. See [`Private::Target`].
    pub target_bytes: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Storage {
    /// Each call has its own, also when threads call at once. Parameters and temporaries are such.
    Automatic,
    /// One for the whole process. A variable that a host procedure shares with those inside it counts as such, and so
    /// does a local array that the compiler may keep in static memory.
    Static(Symbol),
    /// The user has given each thread its own.
    ThreadLocal,
}

/// Where a static variable lies. Variables overlap if their symbols and bytes do, as in `COMMON` and `EQUIVALENCE`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    /// The linker's. With [`Linkage::Internal`], any name that is unique in the unit.
    pub name: String,
    pub offset: u64,
    pub linkage: Linkage,
    /// The front end can add a function that gives its address: [`Edits::exports`].
    pub can_export: bool,
    /// The front end can give each thread its own copy of the whole symbol: [`Edits::thread_private`].
    pub can_be_thread_private: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Internal,
    /// Other units can name it, but no shared library exports it.
    Hidden,
    External,
    /// Another definition may take its place. That holds for C's inline definitions too.
    Weak,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Procedure {
    /// As the user knows it.
    pub name: String,
    /// As [`Symbol::name`].
    pub symbol: String,
    pub linkage: Linkage,
    /// Code that is not shown calls it: it is `main`, a constructor, or has an alias.
    pub is_entry: bool,
    /// A call stores its arguments in these. Further arguments are ignored.
    pub parameters: Vec<Place>,
    /// What the caller gets when the body ends or returns.
    pub result: Option<Place>,
    /// Its automatic variables, the parameters and the result among them.
    pub locals: Vec<VarId>,
    pub body: Vec<Statement>,
    pub position: Position,
}

impl Unit {
    pub fn add(&mut self, variable: Variable) -> VarId {
        self.variables.push(variable);
        VarId(self.variables.len() as u32 - 1)
    }
}

impl Index<VarId> for Unit {
    type Output = Variable;

    fn index(&self, id: VarId) -> &Variable {
        &self.variables[id.0 as usize]
    }
}
