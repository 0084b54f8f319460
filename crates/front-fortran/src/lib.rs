//! The Fortran front end: marked source to [`Region`]s, and calls back into that source.
//!
//! `source` makes plain free-form rows of either source form, `syntax` reads tree-sitter's parse of those into
//! a `tree` and the symbols of `scope`, `markers` and `hpf` find the regions, and `lower` builds their trees. Nothing
//! here knows whether a subscript is affine, and nothing finds the user's mistakes: gfortran has the last word on those.
//! [`procedures`] reads whole procedures for the link instead, from the same trees and symbols.
//!
//! ```
//! use front_fortran::{Form, Options};
//!
//! let text = "subroutine halve(n, a)
//!   integer :: n
//!   real :: a(n)
//! !$pragma scop
//!   a = a / 2
//! !$pragma endscop
//! end subroutine
//! ";
//! let unit = front_fortran::parse(text.as_bytes(), &Options::new(Form::Free))?;
//! assert_eq!(unit.regions[0].function, "halve");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bare_call;
mod call;
mod error;
mod hpf;
mod lower;
mod markers;
mod options;
mod procedures;
mod scope;
mod source;
mod splice;
mod splice_points;
mod syntax;
mod tree;
mod unit;
mod usage;

pub use error::Error;
pub use markers::has_markers;
pub use options::{Form, Kinds, Options};
pub use procedures::{Procedures, edit, procedures, self_contained};
pub use unit::Unit;

use region::Span;
use source::{Lines, Source};
use syntax::File;

/// Goes before the kernels of a Fortran file: gfortran multiplies and divides complex numbers in its own way.
pub const KERNEL_PREAMBLE: &str = "#pragma GCC optimize(\"cx-fortran-rules\")\n";

/// Reads the regions of a file. It recurses as deeply as the file nests, so the caller needs a stack of 64 MB.
pub fn parse(text: &[u8], options: &Options) -> Result<Unit, Error> {
    let lines = Lines::new(text, options.is_preprocessed);
    let source = Source::new(&lines, options)?;
    let pairs = markers::pairs(&source.directives)?;
    let labels = source.statements.iter().filter_map(|statement| statement.label).collect();
    let file = File::parse(&lines, source, options)?;
    let directives = hpf::read(&file)?;
    let mut unit = Unit { remarks: directives.remarks.clone(), form: options.form, labels, ..Unit::default() };
    let mut all = Vec::new();
    for pair in &pairs {
        match markers::locate(&file, pair)? {
            Ok(marked) => all.push(marked),
            Err(remark) => unit.remarks.push(remark),
        }
    }
    let spans: Vec<Span> = pairs.iter().map(|[open, close]| Span { end: close.span.end, ..open.span }).collect();
    let has_directive = |scope| file.scopes.chain(scope).any(|id| directives.scopes.contains(&id));
    let is_wanted = |scope| (options.auto && pairs.is_empty()) || has_directive(scope);
    all.extend(markers::whole_procedures(&file, &spans, is_wanted));
    all.sort_by_key(|marked| marked.span.start);
    unit.is_unmarked = pairs.is_empty() && directives.scopes.is_empty() && unit.remarks.is_empty();
    for marked in all {
        let (region, splice_points) = lower::region(&file, &directives, &marked);
        unit.regions.push(region);
        unit.splice_points.push(splice_points);
    }
    if !directives.scopes.is_empty() {
        unit.handovers = hpf::handovers(&file, &directives);
    }
    let is_mpi_call = |pair: &[String]| pair[0] == "call" && pair[1].starts_with("mpi_");
    unit.calls_mpi = file.rows.rows.iter().any(|row| row.names.windows(2).any(is_mpi_call));
    Ok(Unit { lines, ..unit })
}
