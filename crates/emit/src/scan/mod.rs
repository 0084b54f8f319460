//! Loops over the points of integer sets.

mod ast;
mod elements;
mod slices;

pub(crate) use ast::{Visitor, write_schedule};
pub(crate) use elements::{Run, counted_runs, runs};
pub(crate) use slices::Slices;
