//! The user's flags, as far as they change what a file means.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;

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
