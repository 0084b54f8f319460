//! What can be told from a tree alone, without integer sets.

pub(crate) mod accumulate;
pub(crate) mod liveness;
pub(crate) mod loops;
pub(crate) mod polynomial;
pub(crate) mod probes;
pub(crate) mod slicing;
pub(crate) mod substitute;
