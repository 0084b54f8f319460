//! Owned, checked bindings to [isl](https://libisl.sourceforge.io), the integer set library.
//!
//! Each thread has one isl context, so objects are not `Send`. Methods borrow their arguments and return
//! a [`Result`]: any operation fails once the budget of [`with_budget`] is spent. Sets and maps print and
//! parse in isl's notation, and parameters of the same name are the same parameter.
//!
//! ```
//! let evens: isl::Set = "{ [i] : 0 < 2i < 5 }".parse()?;
//! assert!(evens.is_equal(&"{ [i] : 1 <= i <= 2 }".parse()?)?);
//! # Ok::<(), isl::Error>(())
//! ```

#[macro_use]
mod binding;
mod affine;
mod ast;
mod coalesce;
mod context;
mod flow;
mod map;
mod matrix;
mod objects;
mod schedule;
mod set;
mod value;

pub use ast::{Ast, Formula, Op};
pub use context::{Error, Result, with_budget};
pub use flow::Flow;
pub use objects::{
    Aff, BasicMap, BasicSet, Constraint, Dim, Map, MultiAff, Point, PwAff, PwMultiAff, Set, Space, UnionMap, UnionSet,
};
pub use schedule::outer_band;
pub use value::Val;
