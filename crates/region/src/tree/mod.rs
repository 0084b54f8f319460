//! A region as the user wrote it: typed statements and expressions, and the variables that they use.

mod expr;
pub mod integers;
mod kernel_places;
mod memory;
mod node;
mod region;
mod remark;
mod text;
mod variable;
mod walk;

pub use expr::{BinaryOp, Expr, ExprKind, Place, Precision, Type, UnaryOp, VarId};
pub use kernel_places::KernelPlaces;
pub use memory::{Format, Heap, Layout, Memory, Pointer};
pub use node::{Node, NodeKind};
pub use region::Region;
pub use remark::{Label, Level, Remark, Span};
pub use text::listing;
pub use variable::{Dimension, Home, Stride, Variable};
