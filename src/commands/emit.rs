//! `stayput emit`: the generated program as one C file, or as a Fortran file and a C file.

use super::SourceArgs;
use crate::cc::command_line::CommandLine;
use crate::choices::Choices;
use crate::{cc, output, remarks, standalone};
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Write the generated program as source that builds without Stayput
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput emit heat.c --mpi -o heat-parallel.c\n  \
                        mpicc -O3 -fopenmp heat-parallel.c -o heat -lm")]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    /// The file to write. Fortran gets two, OUT.c and OUT.f90 (or OUT.f)
    #[arg(short, long, value_name = "OUT.c")]
    output: PathBuf,
    /// Run on MPI ranks as well as threads
    #[arg(long)]
    mpi: bool,
    #[command(flatten)]
    choices: Choices,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (input, line) = (args.source.input(), CommandLine::parse(args.source.flags()?));
    let pair = input.is_fortran().then(|| standalone::fortran::paths(&input, &line, &args.output));
    for path in pair.iter().flatten().chain([&args.output]) {
        cc::refuse_overwriting(&input.path, Some(path))?;
    }
    let translation = match args.source.translate(args.mpi, args.choices.options(args.mpi, false))? {
        Ok(translation) => translation,
        Err(code) => return Ok(code),
    };
    remarks::show(&translation, args.source.remarks);
    let mpi = args.mpi && !translation.calls_mpi();
    match pair {
        Some(paths) => {
            let texts = standalone::fortran::files(&translation, &line, mpi, &paths);
            paths.iter().zip(texts).try_for_each(|(path, text)| output::file(path, &text))?;
        }
        None => output::file(&args.output, &standalone::file(&translation, &line, mpi, &args.output))?,
    }
    Ok(ExitCode::SUCCESS)
}
