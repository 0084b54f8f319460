//! The tests that all checks are made of.

use super::violation::{Defect, Dependence, Verdict, Violation};
use crate::affine::ScheduleDim;
use crate::analysis::Edge;
use isl::Map;
use region::Kernel;

pub fn ensure(holds: bool, otherwise: Defect) -> Verdict {
    if holds { Ok(()) } else { Err(Violation::Malformed(otherwise)) }
}

pub fn none_of(pairs: &Map, violation: fn(Dependence) -> Violation) -> Verdict {
    if pairs.is_empty()? { Ok(()) } else { Err(violation(Dependence::among(pairs)?)) }
}

pub fn forward(kernel: &Kernel, edges: &[Edge], dim: &ScheduleDim, violation: fn(Dependence) -> Violation) -> Verdict {
    edges.iter().try_for_each(|edge| none_of(&edge.backward(kernel, dim)?, violation))
}

pub fn level(kernel: &Kernel, edges: &[Edge], dim: &ScheduleDim, violation: fn(Dependence) -> Violation) -> Verdict {
    forward(kernel, edges, dim, violation)?;
    forward(kernel, edges, &dim.reversed(), violation)
}
