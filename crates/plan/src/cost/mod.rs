//! The one cost model: amounts of work and traffic as formulas in the sizes.
//!
//! An amount is a sum of weighted boxes. Rust evaluates it for `explain`, and the emitter prints it for the
//! choices that the runtime makes on each call. Boxes overestimate triangles, which is good enough to choose by.

mod buffers;
mod machine;
mod memory;
mod ranks;
mod sizes;
mod work;

pub use crate::schedule::{Amount, Term};
pub use buffers::{Buffer, buffers};
pub use machine::{MACHINE, Machine};
pub use memory::loaded_bytes;
pub use ranks::DistributionCost;
pub use sizes::Sizes;
pub(crate) use work::instance_cycles;
pub use work::{INSPECTION_CYCLES, MACHINE_INTENSITY, wide_lane, work};
