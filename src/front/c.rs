//! Reads C through libclang, in the real compiler's dialect, and holds what that saw against what the compiler sees.

use super::error::SourceError;
use super::unit::unread;
use super::{Arithmetic, Front, Unit};
use crate::cc::command_line::{CommandLine, Input};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::panics::guard;
use anyhow::{Result, bail};
use front_c::Preprocessed;
use region::{Remark, Span};

pub fn read(input: &Input, line: &CommandLine, compiler: &Compiler, auto: bool) -> Result<Result<Unit, Remark>> {
    let Some(output) = compiler.preprocess(line, input, &["-dD"])? else {
        return unread("the C compiler cannot preprocess it");
    };
    let (path, seen) = (&input.path, Preprocessed::new(&output));
    let all_flags = compiler.with_own_flags(line)?;
    let mut reading = CommandLine::parse(flags::for_reading(&all_flags));
    reading.take("-D* -U* -std=* -ansi");
    let flags = [reading.words(), seen.flags()].concat();
    let mut unit = match guard(Span::default(), || front_c::parse_with(path, &flags, auto)) {
        Ok(Ok(unit)) => unit,
        Ok(Err(front_c::Error::Marker { span, message })) => bail!(SourceError::new(path, span, &message)),
        Ok(Err(error @ front_c::Error::Rejected(_))) => return unread(error),
        Ok(Err(error)) => bail!(error),
        Err(bug) => return Ok(Err(bug)),
    };
    if unit.compiler_dependent {
        let Some(definitions) = compiler.preprocess(line, input, &["-dM"])? else {
            return unread("the C compiler cannot preprocess it");
        };
        if let Err(bug) = guard(Span::default(), || unit.check_compiler(&definitions)) {
            return Ok(Err(bug));
        }
    }
    unit.check_preprocessed(&seen);
    unit.pass_folded_calls();
    let (regions, remarks, source) = (unit.regions.clone(), unit.remarks.clone(), unit.source.clone());
    let (calls_mpi, arithmetic) = (unit.calls_mpi, Arithmetic::under(&all_flags));
    Ok(Ok(Unit { regions, remarks, source, calls_mpi, unmarked: auto, arithmetic, front: Front::C(unit.into()) }))
}
