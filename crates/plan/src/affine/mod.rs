//! Affine functions on a kernel's instances, and the sets of instances that they cut out.

mod dimension;
mod function;
mod local_iterations;
mod range;
mod scope;

pub use dimension::{ScheduleDim, is_skewed};
pub use function::{Affine, coordinates, independent};
pub use local_iterations::{Bound, LocalIterations, TIME_TILE_STEPS};
pub use range::{Range, fixed_volume, holds, is_convex};
pub use scope::Scope;
