//! How much arithmetic a kernel does.

use super::{Code, assignments};
use count::{Count, Polynomial};
use isl::Result;

/// Both sides of a test of data count, and the body of a loop that is not affine counts once.
pub(crate) fn operations(kernel: &Code) -> Result<Count> {
    let mut working = assignments::of(kernel)?.into_iter().filter(|assignment| assignment.operations > 0);
    working.try_fold(Count::default(), |total, assignment| {
        Ok(total + count::sum(&assignment.domain, &Polynomial::from(assignment.operations as i64))?)
    })
}
