//! `stayput emit`: the generated program as one C file, or as a Fortran file and a C file, or as a folder.

use crate::cc::command_line::{CommandLine, Language, listed};
use crate::cc::compiler::Compiler;
use crate::choices::Choices;
use crate::program::{Planned, ProgramArgs};
use crate::standalone::{self, OtherChar};
use crate::translation::Translation;
use crate::{findings, front, output, pipeline, remarks};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;

/// Write the generated program as source that builds without Stayput
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput emit heat.c --mpi -o heat-parallel.c\n  \
                        mpicc -O3 -fopenmp heat-parallel.c -o heat -lm")]
pub struct Args {
    #[command(flatten)]
    source: ProgramArgs,
    /// The file to write. Fortran gets two, OUT.c and OUT.f90 (or OUT.f). Several sources, or a name that ends in /, get a
    /// folder with a script that builds it, and only a folder has shared loops
    #[arg(short, long, value_name = "OUT.c")]
    output: PathBuf,
    /// Run on MPI ranks as well as threads
    #[arg(long)]
    mpi: bool,
    #[command(flatten)]
    choices: Choices,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let names_folder = args.output.is_dir() || args.output.as_os_str().as_encoded_bytes().ends_with(b"/");
    let is_folder = names_folder || !args.source.is_one_file();
    let options = args.choices.options(args.mpi, false);
    let options = pipeline::Options { everywhere: args.mpi || !is_folder, ..options };
    let (all, line) = (args.source.first.remarks, CommandLine::parse(args.source.first.flags()?));
    let (sources, input) = (args.source.sources()?, args.source.first.input());
    let refuse =
        |path: &PathBuf| sources.iter().try_for_each(|source| output::refuse_overwriting(&source.file, Some(path)));
    refuse(&args.output)?;
    if !is_folder && input.is_fortran() {
        standalone::fortran::paths(&input, &line, &args.output).iter().try_for_each(refuse)?;
    }
    let program = match args.source.plan(args.mpi, options)? {
        Ok(program) => program,
        Err(code) => return Ok(code),
    };
    let mpi = args.mpi && !program.readings.iter().any(|reading| reading.translation.calls_mpi());
    let files = match is_folder {
        true => standalone::folder::files(&program, &line, mpi)?
            .into_iter()
            .map(|(name, text)| (args.output.join(name), text))
            .collect(),
        false => kernels_only(&args, &program, &line, mpi, options)?,
    };
    // Which files a folder gets depends on the plan.
    files.iter().try_for_each(|(path, _)| refuse(path))?;
    let findings = if is_folder { &program.plan.findings[..] } else { &[] };
    for (number, reading) in program.readings.iter().enumerate() {
        let shared = program.member(number).map(|(member, payload)| payload.shared_lines(member, findings));
        remarks::show(&remarks::notes(&reading.translation, all), &shared.unwrap_or_default());
    }
    findings::show_findings(&program.units(), findings, all);
    if is_folder {
        std::fs::create_dir_all(&args.output)
            .with_context(|| format!("cannot make the folder {}", args.output.display()))?;
    } else if (all || options.auto) && !program.plan.inspectors.is_empty() {
        output::diagnostic("stayput: remark: one file has only the kernels; `-o FOLDER/` writes the shared loops too");
    }
    files.iter().try_for_each(|(path, text)| output::file(path, text))?;
    Ok(ExitCode::SUCCESS)
}

fn kernels_only(
    args: &Args,
    program: &Planned,
    line: &CommandLine,
    mpi: bool,
    options: pipeline::Options,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let (input, translation) = (args.source.first.input(), &program.readings[0].translation);
    if !input.is_fortran() {
        let other = for_other_char(args, translation, line, options)?;
        return Ok(vec![(args.output.clone(), standalone::file(translation, other.as_ref(), line, mpi, &args.output))]);
    }
    let paths = standalone::fortran::paths(&input, line, &args.output);
    let texts = standalone::fortran::files(translation, line, mpi, &paths);
    Ok(paths.into_iter().zip(texts).collect())
}

/// The translation for a machine whose plain `char` has the other sign, if that changes what the regions of `own` mean.
fn for_other_char(
    args: &Args,
    native: &Translation,
    line: &CommandLine,
    options: pipeline::Options,
) -> Result<Option<OtherChar>> {
    let Some(unit) = native.unit.as_ref().filter(|unit| !unit.regions.is_empty()) else { return Ok(None) };
    let stated = line.unwrapped().last("-fsigned-char -funsigned-char -fno-signed-char -fno-unsigned-char");
    let is_unsigned =
        stated.map_or(std::ffi::c_char::MIN != 0, |flag| listed(&flag, "-fsigned-char -fno-unsigned-char"));
    let flag = if is_unsigned { "-funsigned-char" } else { "-fsigned-char" };
    let line = CommandLine::parse([line.words(), vec![flag.into()]].concat());
    let (input, compiler) = (args.source.first.input(), Compiler::for_language(Language::C, args.mpi)?);
    let read = front::read(&input, &native.source, &line, &compiler, options.auto)?;
    if read.as_ref().is_ok_and(|read| read.regions == unit.regions) {
        return Ok(None);
    }
    let options = pipeline::Options { dump_after: &[], ..options };
    let translation = pipeline::translate_read(&input, native.source.clone(), read, &line, &compiler, options, None)?;
    Ok(Some(OtherChar { is_unsigned, translation }))
}
