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

mod analysis;
mod dump;
pub mod folding;
mod kernel;
mod model;
pub mod names;
mod tree;

pub use analysis::loops::{is_long_loop, is_loop, trip_count};
pub use dump::Dump;
pub use kernel::{
    Access, Argument, Dataflow, Gate, Kernel, Loop, Parameter, Reduction, Scatter, ScatterInspector, Site, Slice,
    Speculation, Statement, Sum, Term,
};
pub use model::{ArrayReduction, Options, PASSES, counter_values, kernels, kernels_among, kernels_with};
pub use tree::integers;
pub use tree::{
    BinaryOp, Dimension, Expr, ExprKind, Format, Heap, Home, KernelPlaces, Label, Layout, Level, Memory, Node,
    NodeKind, Place, Pointer, Precision, Region, Remark, Span, Stride, Type, UnaryOp, VarId, Variable,
};
