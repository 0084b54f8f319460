//! Reads C through libclang, and holds what that saw against the real compiler's macros.

use super::{Front, Unit, unread};
use crate::cc::command_line::{CommandLine, Input};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::panics::guard;
use crate::remarks::SourceError;
use anyhow::{Result, bail};
use region::{Remark, Span};

pub fn read(input: &Input, line: &CommandLine, compiler: &Compiler, auto: bool) -> Result<Result<Unit, Remark>> {
    let (path, flags) = (&input.path, flags::for_reading(&compiler.with_own_flags(line)?));
    let mut unit = match guard(Span::default(), || front_c::parse_with(path, &flags, auto)) {
        Ok(Ok(unit)) => unit,
        Ok(Err(front_c::Error::Marker { span, message })) => bail!(SourceError::new(path, span, &message)),
        Ok(Err(error @ front_c::Error::Rejected(_))) => return unread(error),
        Ok(Err(error)) => bail!(error),
        Err(bug) => return Ok(Err(bug)),
    };
    if unit.compiler_dependent {
        let Some(definitions) = compiler.definitions(line, path)? else {
            return unread("the C compiler cannot preprocess it");
        };
        if let Err(bug) = guard(Span::default(), || unit.check_compiler(&definitions)) {
            return Ok(Err(bug));
        }
    }
    let (regions, remarks, source) = (unit.regions.clone(), unit.remarks.clone(), unit.source.clone());
    Ok(Ok(Unit { regions, remarks, source, calls_mpi: unit.calls_mpi, unmarked: auto, front: Front::C(unit.into()) }))
}
