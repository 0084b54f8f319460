//! isl tells tuples and parameters apart only by their names. This is the one place that reads those back.

use crate::VarId;
use isl::{Error, Result};

fn number(name: &str, letter: char) -> Result<usize> {
    let digits = name.strip_prefix(letter).and_then(|digits| digits.parse().ok());
    digits.ok_or_else(|| Error::Invalid(format!("`{name}` is not of the form `{letter}0`")))
}

/// The index of the statement whose instances are the tuple `S3`.
pub fn statement(name: &str) -> Result<usize> {
    number(name, 'S')
}

/// The variable whose elements are the tuple `V3`.
pub fn variable(name: &str) -> Result<VarId> {
    number(name, 'V').map(VarId)
}

/// The index of the kernel's parameter `p3`. It is an error for any other, such as the corner of a tile.
pub fn parameter(name: &str) -> Result<usize> {
    number(name, 'p')
}
