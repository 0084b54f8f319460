//! Loop code without its source language.
//!
//! A front end turns each marked piece of source into a [`Region`]: a tree of [`Node`]s over typed
//! [`Expr`]essions. Its leaves, the largest runs of statements that can be modelled, become [`Kernel`]s:
//! statements with integer sets for their instances, and exact dataflow between them.
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! let (kernels, remarks) = region::kernels(&unit.regions[0]);
//! assert!(remarks.is_empty());
//! assert_eq!(kernels[0].parameters[0].text, "n");
//! assert!(kernels[0].statements.iter().any(|statement| statement.loops.len() == 3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod expr;
pub mod folding;
mod insertion_points;
mod kernel;
mod memory;
mod model;
mod remark;
mod residency;
mod rounding;
mod text;
mod tree;
mod variable;
mod walk;

pub use expr::{BinaryOp, Expr, ExprKind, Place, Precision, Type, UnaryOp};
pub use insertion_points::InsertionPoints;
pub use kernel::{
    Access, Argument, Dataflow, Gate, Kernel, Loop, Parameter, Reduction, ScatterInspector, Site, Speculation,
    Statement, Sum,
};
pub use memory::{Format, Heap, Layout, Memory, Pointer};
pub use model::{
    ArrayReduction, Options, Scatter, Slice, Term, counter_values, integers, is_long_loop, kernels, kernels_among,
    kernels_with, trip_count,
};
pub use remark::{Label, Level, Remark, Span};
pub use residency::{Insertion, Moment, Residency, ResidentKernel, Watch, residencies};
pub use tree::{Node, NodeKind, Region};
pub use variable::{Dimension, Home, Stride, VarId, Variable};
