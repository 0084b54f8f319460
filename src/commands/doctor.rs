//! `stayput doctor`: tries each tool that Stayput needs on a tiny real job, and says what to install.

use crate::cc::command_line::Language;
use crate::cc::compiler::Compiler;
use crate::cc::runner::{quoted, scratch_folder};
use crate::launch::{Mpirun, Report};
use crate::output;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

/// A launcher that is set up wrongly may wait for ever.
const PATIENCE: Duration = Duration::from_secs(120);
/// What both jobs print.
const ANSWER: &str = "999000";
const JOBS: [(&str, &str); 3] = [
    ("job.c", include_str!("doctor/job.c")),
    ("job.f90", include_str!("doctor/job.f90")),
    ("threads.c", "#include <omp.h>\nint main(void) { return omp_get_max_threads() < 1; }\n"),
];

/// Check the compilers, OpenMP, libclang and MPI with a tiny real job
#[derive(clap::Args)]
#[command(after_help = "Example:\n  stayput doctor\n  STAYPUT_MPICC=mpicc.mpich stayput doctor")]
pub struct Args {}

/// A title, the titles of the checks that it rests on, and a trial that says what it used.
type Check = (&'static str, &'static [&'static str], fn(&Path) -> Result<String>);

const CHECKS: [Check; 8] = [
    ("C compiler", &[], |folder| plain(folder, Language::C)),
    ("OpenMP", &["C compiler"], openmp),
    ("libclang", &[], libclang),
    ("C on threads", &["OpenMP", "libclang"], |folder| parallel(folder, Language::C, false)),
    ("C on ranks", &["C on threads"], |folder| parallel(folder, Language::C, true)),
    ("Fortran compiler", &[], |folder| plain(folder, Language::Fortran)),
    ("Fortran on threads", &["Fortran compiler", "OpenMP"], |folder| parallel(folder, Language::Fortran, false)),
    ("Fortran on ranks", &["Fortran on threads"], |folder| parallel(folder, Language::Fortran, true)),
];

pub fn run(_: Args) -> Result<ExitCode> {
    let (folder, mut working) = (scratch_folder()?, Vec::new());
    JOBS.iter().try_for_each(|(name, text)| output::file(&folder.path().join(name), text.as_bytes()))?;
    for (title, needs, trial) in CHECKS {
        let (verdict, detail) = match needs.iter().find(|need| !working.contains(*need)) {
            Some(need) => ("skipped", format!("it needs: {need}")),
            None => trial(folder.path()).map_or_else(|error| ("FAILED", format!("{error:#}")), |used| ("ok", used)),
        };
        working.extend((verdict == "ok").then_some(title));
        output::line(format_args!("{verdict:8}{title:20}{}", detail.trim().replace('\n', &format!("\n{:28}", ""))))?;
    }
    Ok(if working.len() == CHECKS.len() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn job(language: Language) -> &'static str {
    JOBS[usize::from(language == Language::Fortran)].0
}

/// The command's output. If it fails, the error is what it said.
fn finish(command: &mut Command, folder: &Path) -> Result<String> {
    let (name, [out, err]) = (command.get_program().display().to_string(), ["out", "err"].map(|log| folder.join(log)));
    command.stdin(Stdio::null()).stdout(File::create(&out)?).stderr(File::create(&err)?);
    let (mut child, started) = (command.spawn().with_context(|| format!("cannot run `{name}`"))?, Instant::now());
    while child.try_wait()?.is_none() {
        if started.elapsed() > PATIENCE {
            child.kill()?;
            bail!("`{name}` did not end within {} s", PATIENCE.as_secs());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    let read = |path| std::fs::read(path).map(|text| String::from_utf8_lossy(&text).into_owned());
    let (status, said) = (child.wait()?, read(err)?.replace("stayput: error: ", ""));
    ensure!(status.success(), "{}", if said.is_empty() { format!("`{name}` ended with {status}") } else { said });
    Ok(read(out)?)
}

/// Builds `source` without Stayput, and gives what the program prints.
fn compile_and_run(compiler: &Compiler, folder: &Path, source: &str, flags: &[&str]) -> Result<String> {
    let program = folder.join("plain");
    finish(compiler.command().args(flags).arg(folder.join(source)).arg("-o").arg(&program), folder)?;
    finish(&mut Command::new(program), folder)
}

fn plain(folder: &Path, language: Language) -> Result<String> {
    let compiler = Compiler::for_language(language, false)?;
    let version = compiler.command().arg("--version").output().map_err(|error| compiler.cannot_start(error))?;
    let printed = compile_and_run(&compiler, folder, job(language), &["-w"])?;
    ensure!(printed.trim() == ANSWER, "the job printed `{}` in place of {ANSWER}", printed.trim());
    Ok(String::from_utf8_lossy(&version.stdout).lines().next().unwrap_or_default().into())
}

fn openmp(folder: &Path) -> Result<String> {
    let compiler = Compiler::for_language(Language::C, false)?;
    compile_and_run(&compiler, folder, JOBS[2].0, &["-fopenmp"])
        .context("install this compiler's OpenMP library (for clang on Debian, `apt install libomp-dev`)")?;
    Ok(format!("{} -fopenmp", quoted(compiler.words())))
}

fn libclang(folder: &Path) -> Result<String> {
    let unit = front_c::parse(&folder.join(job(Language::C)), &[])?;
    ensure!(unit.regions.len() == 1, "it does not find the job's region");
    Ok("reads a marked region".into())
}

fn parallel(folder: &Path, language: Language, mpi: bool) -> Result<String> {
    let (program, report) = (folder.join("job"), folder.join(format!("{language:?}-{mpi}.json")));
    let mut build = Command::new(std::env::current_exe()?);
    build.arg(if language == Language::C { "cc" } else { "fc" }).args(mpi.then_some("--mpi"));
    finish(build.arg(folder.join(job(language))).arg("-o").arg(&program), folder)?;
    let mut command = if mpi { Mpirun::from_environment()?.command(2, &program) } else { Command::new(&program) };
    command
        .env("STAYPUT_REPORT", &report)
        .env("STAYPUT_FORCE", "1")
        .env("OMP_NUM_THREADS", if mpi { "1" } else { "2" });
    let printed = finish(&mut command, folder)?;
    let launcher = "set STAYPUT_MPIRUN to the launcher of the MPI library that the compiler uses";
    let hint = if mpi { launcher } else { "`stayput run --remarks` on a program of yours may say why" };
    ensure!(printed.trim() == ANSWER, "the job printed {printed:?} in place of {ANSWER}: {hint}");
    let report = Report::read(&report)?;
    let bytes: u64 = report.regions.iter().map(|entry| entry.bytes.total()).sum();
    ensure!(report.ran_in_parallel() && (bytes > 0) == mpi, "the job ran, but did not share its work: {hint}");
    let through = command.get_program().display();
    Ok(if mpi { format!("2 ranks of `{through}` exchanged {bytes} bytes") } else { "2 threads shared a loop".into() })
}
