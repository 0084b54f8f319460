//! The C front end: marked source to [`Region`]s, and calls back into that source.
//!
//! libclang parses the file. `markers` and `layout` find the statements of each region and their exact text, `usage`
//! finds what the rest of the file does with their variables, and `lower` builds the trees. Nothing here knows
//! whether a subscript is affine.
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! assert_eq!(unit.regions[0].function, "matmul");
//! assert!(unit.regions[0].variables.iter().any(|variable| variable.dimensions.len() == 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![allow(non_upper_case_globals)] // libclang's constants, as patterns

mod clang;
mod compiler;
mod error;
mod extensions;
mod flags;
mod folding;
mod headers;
mod layout;
mod lower;
mod macros;
mod markers;
mod preprocessed;
mod procedures;
mod read;
mod reliance;
mod splice;
mod splice_points;
mod stack;
mod text;
mod unit;
mod unmarked;
mod usage;

pub use error::Error;
pub use markers::has_markers;
pub use preprocessed::Preprocessed;
pub use procedures::{Anchors, edit, procedures};
pub use read::{parse, parse_with};
pub use region::Site;
pub use unit::Unit;
