//! The loops and conditions around a point of an iteration.

use crate::{LoopId, Poly};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Context {
    /// The value is not zero, or it is.
    If(Poly, bool),
    Loop(LoopId),
}

/// What leads to a statement, outermost first. It begins with the traced loop.
pub type Path = Rc<Vec<Context>>;
