//! What all stages share: variables, parameters and assumptions, and the reader of affine expressions.

pub(crate) mod counted;
pub(crate) mod options;
pub(crate) mod parameters;
pub(crate) mod quasi_affine;
mod reader;
pub(crate) mod reasons;
pub(crate) mod refusal;
pub(crate) mod scope;
pub(crate) mod state;
