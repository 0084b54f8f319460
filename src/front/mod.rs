//! The two front ends behind one face: reading a file's regions, and putting calls into it.

mod c;
mod error;
pub mod fortran;
mod unit;

pub use error::SourceError;
pub use unit::{Arithmetic, Front, Unit};

use crate::cc::command_line::{CommandLine, Input, Language};
use crate::cc::compiler::Compiler;
use anyhow::Result;
use region::Remark;

/// Whether `text` may ask for a translation.
pub fn has_markers(language: Language, text: &[u8]) -> bool {
    match language {
        Language::C => front_c::has_markers(text),
        Language::Fortran => front_fortran::has_markers(text),
    }
}

/// The regions of `input`, which holds `text`, as `compiler` reads it under the flags of `line`; or why it stays as
/// written. It fails only for what the user must mend: misplaced markers, malformed directives, or a missing tool.
pub fn read(
    input: &Input,
    text: &[u8],
    line: &CommandLine,
    compiler: &Compiler,
    auto: bool,
) -> Result<Result<Unit, Remark>> {
    match input.language() {
        Some(Language::Fortran) => fortran::read(input, text, line, compiler, auto),
        _ => c::read(input, line, compiler, auto && !front_c::has_markers(text)),
    }
}
