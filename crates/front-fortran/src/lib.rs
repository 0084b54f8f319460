//! The Fortran front end: marked source to [`Region`]s, and calls back into that source.
//!
//! `source` makes plain free-form rows of either source form, `syntax` reads tree-sitter's parse of those into
//! trees and the symbols of `scope`, `markers` and `hpf` find the regions, and `lower` builds their trees. Nothing here
//! knows whether a subscript is affine, and nothing finds the user's mistakes: gfortran has the last word on those.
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

mod call;
mod hpf;
mod lower;
mod markers;
mod procedures;
mod scope;
mod source;
mod splice;
mod syntax;
mod usage;

pub use markers::has_markers;
pub use procedures::{Procedures, edit, procedures, self_contained};

use region::{Region, Remark, Span};
use serde::{Deserialize, Serialize};
use source::{Lines, Source};
use std::collections::BTreeSet;
use std::path::PathBuf;
use syntax::File;

/// Goes before the kernels of a Fortran file: gfortran multiplies and divides complex numbers in its own way.
pub const KERNEL_PREAMBLE: &str = "#pragma GCC optimize(\"cx-fortran-rules\")\n";

/// Why a file gave no [`Unit`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Misplaced markers, or a malformed directive.
    #[error("{message}")]
    Directive { span: Span, message: String },
    /// The parser could not read the file, which may still be valid.
    #[error("{0}")]
    Rejected(String),
}

impl Error {
    fn at(span: Span, message: &str) -> Error {
        Error::Directive { span, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    #[default]
    Free,
    Fixed,
}

/// The kinds of the default integer, real and double precision.
#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub struct Kinds {
    pub integer: u8,
    pub real: u8,
    pub double: u8,
}

/// How gfortran is told to read and compile the file.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Options {
    pub form: Form,
    /// The columns of a line that count.
    pub columns: usize,
    /// The text is the preprocessor's output, with its line markers.
    pub is_preprocessed: bool,
    /// Where included files and modules are searched, in order.
    pub folders: Vec<PathBuf>,
    pub kinds: Kinds,
    /// Directives of OpenMP or OpenACC are heeded.
    pub openmp: bool,
    /// Lines that begin with `!$ ` are code.
    pub conditional_lines: bool,
    /// Names of intrinsics that the chosen standard lacks, and that are therefore the user's own.
    pub withheld_intrinsics: BTreeSet<String>,
    /// For speed, which changes how powers are multiplied out.
    pub is_optimised: bool,
    /// For speed or for size.
    pub propagates_constants: bool,
    /// Local variables are saved or initialised.
    pub static_locals: bool,
    /// Larger local variables are static. It is `-fmax-stack-var-size`, and has no limit under `-frecursive`.
    pub stack_bytes: u64,
    /// Every procedure is a region, unless the file has markers.
    pub auto: bool,
}

impl Options {
    /// What gfortran does without flags.
    pub fn new(form: Form) -> Options {
        Options {
            form,
            columns: if form == Form::Fixed { 72 } else { 132 },
            is_preprocessed: false,
            folders: Vec::new(),
            kinds: Kinds { integer: 4, real: 4, double: 8 },
            openmp: false,
            conditional_lines: false,
            withheld_intrinsics: BTreeSet::new(),
            is_optimised: false,
            propagates_constants: false,
            static_locals: false,
            stack_bytes: 65536,
            auto: false,
        }
    }
}

/// One Fortran file, read.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// In the order of the file.
    pub regions: Vec<Region>,
    /// No marker or directive asks for any of them.
    pub is_unmarked: bool,
    /// Ignored directives, and why a marked region is missing from `regions`.
    pub remarks: Vec<Remark>,
    pub calls_mpi: bool,
    lines: Lines,
    form: Form,
    labels: BTreeSet<u32>,
    seams: Vec<splice::Seams>,
    handovers: Vec<hpf::Handover>,
    insertions: Vec<region::Insertion>,
}

impl Unit {
    /// The bytes that spans refer to.
    pub fn source(&self) -> &[u8] {
        &self.lines.view
    }

    /// Whether the source must be spliced even without kernels, to tell the runtime the layouts of arrays.
    pub fn hands_over_layouts(&self) -> bool {
        !self.handovers.is_empty()
    }

    /// For a build in which no ranks share its kernels.
    pub fn forget_layouts(&mut self) {
        self.handovers.clear();
        self.seams.iter_mut().flat_map(|seams| &mut seams.passing).for_each(|passing| passing.records.clear());
    }
}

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
        let (region, seams) = lower::region(&file, &directives, &marked);
        unit.regions.push(region);
        unit.seams.push(seams);
    }
    if !directives.scopes.is_empty() {
        unit.handovers = hpf::handovers(&file, &directives);
    }
    let is_mpi_call = |pair: &[String]| pair[0] == "call" && pair[1].starts_with("mpi_");
    unit.calls_mpi = file.rows.rows.iter().any(|row| row.names.windows(2).any(is_mpi_call));
    Ok(Unit { lines, ..unit })
}
