//! The call that takes a kernel's place in the user's source.

use crate::{Span, VarId};

/// What the user's code passes when it calls a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The value of a scalar, in its own type.
    Value(VarId),
    /// The address of a scalar, or of an array's first element or table of pointers, as a `const volatile void *`.
    Address(VarId),
}

/// A run of neighbouring statements to be replaced by a call.
#[derive(Clone, Debug)]
pub struct Site {
    /// The number of its region in the file.
    pub region: usize,
    pub span: Span,
    /// Returns an `int`: zero if the original statements must run instead.
    pub function: String,
    pub arguments: Vec<Argument>,
    /// A function without arguments or result, called after the original statements when they run.
    pub afterwards: Option<String>,
    pub gate: Option<Gate>,
}

/// A function of some sizes, which returns zero if the call would do so for lack of work.
///
/// To evaluate its arguments, a call may have to follow a pointer that the statements would not, and that is neither
/// null nor valid. It then asks the system first, which is too slow for the calls that this function turns away.
#[derive(Clone, Debug)]
pub struct Gate {
    pub function: String,
    pub arguments: Vec<Argument>,
}
