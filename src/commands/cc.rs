//! `stayput cc` and `stayput fc`: stand-ins for the C compiler and the Fortran compiler.

use crate::build;
use crate::cc::command_line::{CommandLine, Language, expand_response_files};
use crate::cc::compiler::words_of_variable;
use crate::cc::runner::exit_code;
use crate::choices::Choices;
use anyhow::Result;
use std::ffi::OsString;
use std::process::ExitCode;

pub const FORTRAN_EXAMPLE: &str = "Example:\n  stayput fc -O3 heat.f90 -o heat\n  make FC=\"stayput fc --mpi\"\n\n\
                                   The compiler is $STAYPUT_FC (gfortran), or with --mpi $STAYPUT_MPIFC (mpifort).";

/// Compile and link as cc does, running marked loops in parallel
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput cc -O3 heat.c -o heat -lm\n  make CC=\"stayput cc --mpi\"\n\n\
                        The compiler is $STAYPUT_CC (cc), or with --mpi $STAYPUT_MPICC (mpicc).")]
pub struct Args {
    /// Run on MPI ranks as well as threads
    #[arg(long, overrides_with = "mpi")]
    mpi: bool,
    /// Say why each loop that stays sequential does
    #[arg(long, overrides_with = "remarks")]
    remarks: bool,
    /// Print the commands without running them
    #[arg(long, overrides_with = "dry_run")]
    dry_run: bool,
    #[command(flatten)]
    choices: Choices,
    /// What you would pass to the compiler. The options above may stand anywhere among these
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args, language: Language) -> Result<ExitCode> {
    let usual = words_of_variable("STAYPUT_FLAGS")?.unwrap_or_default();
    let mut line = CommandLine::parse(expand_response_files([usual, args.arguments].concat())?);
    let choices = args.choices.take_from(&mut line)?;
    let settings = build::Settings {
        language,
        pipeline: choices.options(line.take("--mpi") || args.mpi, false),
        remarks: line.take("--remarks") || args.remarks,
        dry_run: line.take("--dry-run") || args.dry_run,
    };
    build::build(&line, settings).map(exit_code)
}
