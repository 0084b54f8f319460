//! The types of a plan. Nothing here makes a decision or checks one.

mod amount;
mod distribution;
mod irregular;
mod product;
mod relays;
mod tree;

pub use amount::{Amount, Term};
pub use distribution::{AlignmentTarget, Delivery, Distribution, Plan};
pub use irregular::{Irregular, Way, has_access, is_speculative};
pub use product::{Product, Update};
pub use tree::{Between, Chain, Phase, Pipeline, Schedule, Sharing, Strip, Task, Transfer, outside};
