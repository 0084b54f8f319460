//! Proves how little data any execution of a loop nest could move, as a formula in its sizes.
//!
//! The method is IOLB's (Olivry, Langou, Pouchet, Sadayappan and Rastello, PLDI 2020), with mirror symmetry, layer
//! growth, phases, small dimensions, and bounds for ranks. A kernel becomes a [`Graph`] of values. A search finds
//! arguments about that graph, a verifier checks each, and their formulas are added up.
//!
//! Every bound may be too low, and never too high.
//!
//! # Use
//!
//! [`kernel`] bounds one run of a kernel, and [`region`] adds up those of a region. Whatever [`Options`] leaves out
//! stays a symbol, and then a [`Bound`] that depends on it has a formula and no value.
//!
//! ```no_run
//! # fn show(kernel: &region::Kernel) -> isl::Result<()> {
//! let sizes = [("n".to_string(), 4096)].into();
//! let options = bound::Options { sizes, fast_words: Some(131_072), ranks: Some(64), ..Default::default() };
//! let found = bound::kernel(kernel, &options)?;
//! for bound in [&found.loads, &found.received] {
//!     let bytes = bound.value.map(|words| words * found.word_bytes as f64);
//!     println!("{}, about {}, here {bytes:?} bytes, if {}", bound.text.formula, bound.text.leading, bound.assumes);
//! }
//! let highest_intensity = found.operations.value.zip(found.loads.value).map(|(work, words)| work / words);
//! # Ok(())
//! # }
//! ```

mod bisection;
pub mod certificate;
mod derive;
mod file;
mod formula;
mod graph;
mod growth;
mod notation;
mod report;
mod search;
mod sizes;
mod source;
mod steps;
mod subspace;
mod symbols;
mod theorem;
mod total;
mod values;
mod verify;

pub use graph::{Graph, Node};
pub use report::{Bound, KernelBounds, Options, Written, kernel};
pub use total::{RegionBounds, region, size_names};
pub use values::{parameter_formulas, parameter_values};
pub use verify::Flaw;
