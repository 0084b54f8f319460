//! What lowering notes for splicing: where calls can go, and how they pass each variable.

use crate::source::Location;
use crate::syntax::File;
use region::{Expr, Type, VarId};
use std::collections::BTreeMap;

/// The intrinsic functions that a call may use.
pub const INQUIRIES: [&str; 7] = ["storage_size", "lbound", "ubound", "allocated", "associated", "present", "kind"];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    /// Its spelling has its type.
    #[default]
    Plain,
    /// A bound or an extent, which is spelled in 64 bits and must fit 32.
    Bound,
    /// The distance from the element that is its spelling to `next`, in elements of this type.
    Stride { next: String, element: Type },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Holds(String),
    /// This scalar or record can be read. A pointer that was never set may seem to be associated.
    Readable(String),
    /// The same of a polymorphic one, whose address cannot be had.
    Followed(String),
}

/// How to pass one variable, beyond what its spelling says.
#[derive(Clone, Debug, Default)]
pub struct Passing {
    /// What must hold before it is spelled, in order.
    pub conditions: Vec<Condition>,
    pub origin: Origin,
    pub logical: bool,
    pub is_undeclared: bool,
    /// The statements that record its layout.
    pub records: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct End {
    pub location: Location,
    /// Its label also ends a loop around it, so no statement can follow it.
    pub ends_outer_loop: bool,
}

impl End {
    /// Of the statement whose last row is `row`.
    pub fn of(file: &File, row: usize) -> Option<End> {
        let rows = &file.rows.rows;
        let ends_outer_loop = rows.get(row + 1).is_some_and(|next| next.statement == rows[row].statement);
        Some(End { location: file.location(row)?.clone(), ends_outer_loop })
    }
}

/// What splicing must know about one region.
#[derive(Clone, Debug, Default)]
pub struct SplicePoints {
    /// One for each variable.
    pub passing: Vec<Passing>,
    /// For the statement that starts at each offset: the number of its list, and the [`INQUIRIES`] that are hidden.
    pub starts: BTreeMap<usize, (usize, Location, Vec<&'static str>)>,
    /// By the number of a list, and an offset at which one of its statements ends.
    pub ends: BTreeMap<(usize, usize), End>,
    /// The offsets of statements, with what they rely on: conditions, and scalars that must not change.
    pub guards: Vec<(usize, Expr)>,
    pub frozen: Vec<(usize, VarId)>,
}
