//! A kernel in polyhedral form, and what can be asked of one.

mod rounding;
mod site;
mod slice;
mod terms;
mod text;
mod types;

pub use site::{Argument, Gate, Site};
pub use terms::Term;
pub use types::{
    Access, Dataflow, Kernel, Loop, Parameter, Reduction, Scatter, ScatterInspector, Slice, Speculation, Statement, Sum,
};
