//! What the driver asks for a kernel, and what it gets.

use crate::c;
use region::{Argument, Gate};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Of the C function: an identifier of at most 47 bytes that is unique in the whole program.
    pub name: String,
    /// Where the region is, for the run's report.
    pub file: String,
    pub line: u32,
    /// A checksum of that file.
    pub source: String,
    /// Where the program writes that report, even if it is not asked to.
    pub profile: Option<String>,
    /// Run the kernel and then the original code, and compare their results.
    pub check: bool,
    /// The original code may give other bits, so the clock must not choose between the two.
    pub rounds_otherwise: bool,
    /// Use fused multiply-adds.
    pub fuses: bool,
}

/// `int name(arguments)`, which returns zero if the caller must run the original code.
#[derive(Clone, Debug)]
pub struct Function {
    pub arguments: Vec<Argument>,
    /// A function without arguments, to be called after the original code.
    pub afterwards: Option<String>,
    pub gate: Option<Gate>,
    /// It, and all that it calls.
    pub(crate) file: c::File,
}

impl Function {
    /// Its C, which needs the headers of a [`unit`](crate::unit).
    pub fn text(&self) -> String {
        self.file.to_string()
    }
}
