//! Statements that only accumulate: in scalars, or in the elements of arrays.

pub(crate) mod arrays;
pub(crate) mod scalars;
