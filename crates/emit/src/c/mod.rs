//! A syntax tree for the C that kernels need, and its one printer. It knows nothing of plans.
//!
//! The tree has no parentheses, no layout and no final names. [`tidy`] makes it shorter, [`name`] gives the user's
//! variables names that clash with nothing, [`print`] adds the parentheses, and [`layout`] breaks the lines.

mod expr;
mod layout;
mod name;
mod print;
mod stmt;
mod tidy;

pub(crate) use expr::*;
pub(crate) use name::{Name, identifier};
pub(crate) use stmt::*;
