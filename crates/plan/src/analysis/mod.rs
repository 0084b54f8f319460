//! What the planner and the checker ask of the dependences of a kernel.

mod delays;
mod edge;
mod nest;
mod places;
mod products;
mod sums;
mod values;

pub use delays::{Delays, STEEPEST, retimed, skew};
pub use edge::{Direction, Edge, direction};
pub use nest::{Nest, source_nests};
pub use places::longest;
pub use products::find_product;
pub use sums::is_one_list;
pub use values::{Values, by_statement};
