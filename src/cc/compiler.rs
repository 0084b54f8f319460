//! The compiler that Stayput stands in for.

use super::command_line::{CommandLine, Input, Language, listed};
use super::flags;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// Set for every compiler that Stayput starts.
const INSIDE: &str = "STAYPUT_INSIDE_CC";

/// The words of the environment variable `name`, split as a shell would. None if it is unset or blank.
pub fn words_of_variable(name: &str) -> Result<Option<Vec<OsString>>> {
    let value = std::env::var_os(name).unwrap_or_default();
    if Path::new(&value).is_absolute() && Path::new(&value).is_file() {
        return Ok(Some(vec![value]));
    }
    let words = split(value.as_bytes()).with_context(|| format!("{name} has an unmatched quote"))?;
    Ok((!words.is_empty()).then_some(words))
}

fn split(text: &[u8]) -> Option<Vec<OsString>> {
    Some(shlex::bytes::split(text)?.into_iter().map(OsString::from_vec).collect())
}

pub struct Compiler {
    /// The program, and then any words of its own.
    words: Vec<OsString>,
    language: Language,
    mpi: bool,
}

/// The variable that names a compiler, its usual name, and what to install if it is missing.
struct Role(&'static str, &'static str, &'static str);

const ROLES: [[Role; 2]; 2] = [
    [
        Role("STAYPUT_CC", "cc", "a C compiler (on Debian, `apt install build-essential`)"),
        Role("STAYPUT_MPICC", "mpicc", "MPI (on Debian, `apt install libopenmpi-dev openmpi-bin`)"),
    ],
    [
        Role("STAYPUT_FC", "gfortran", "a Fortran compiler (on Debian, `apt install gfortran`)"),
        Role("STAYPUT_MPIFC", "mpifort", "MPI (on Debian, `apt install gfortran libopenmpi-dev openmpi-bin`)"),
    ],
];

impl Compiler {
    /// The C compiler.
    pub fn from_environment(mpi: bool) -> Result<Compiler> {
        Compiler::for_language(Language::C, mpi)
    }

    pub fn for_language(language: Language, mpi: bool) -> Result<Compiler> {
        let Role(variable, default, _) = &ROLES[language as usize][usize::from(mpi)];
        if let Some(outer) = std::env::var_os(INSIDE) {
            bail!("`{}` leads back to Stayput: set {variable} to a real {language:?} compiler", outer.display());
        }
        let mut words = words_of_variable(variable)?.unwrap_or_else(|| vec![default.into()]);
        // It may run in another folder.
        if words[0].as_bytes().contains(&b'/') {
            words[0] = std::path::absolute(&words[0])?.into();
        }
        Ok(Compiler { words, language, mpi })
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    /// The arguments of [`Compiler::for_language`] that gave it.
    pub fn kind(&self) -> (Language, bool) {
        (self.language, self.mpi)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env(INSIDE, self.words.join(OsStr::new(" ")));
        command
    }

    /// Says what to do when [`Compiler::command`] does not start.
    pub fn cannot_start(&self, error: io::Error) -> anyhow::Error {
        let (program, Role(variable, _, package)) =
            (self.words[0].display(), &ROLES[self.language as usize][usize::from(self.mpi)]);
        match error.kind() {
            ErrorKind::NotFound => anyhow!("`{program}` is not found: install {package} or set {variable}"),
            _ => anyhow!("cannot run `{program}`: {error}"),
        }
    }

    /// What the compiler prints for `arguments`. None if it fails.
    fn ask(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Option<Vec<u8>>> {
        let output = self.command().args(arguments).stdin(Stdio::null()).output();
        let output = output.map_err(|error| self.cannot_start(error))?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// The command that an MPI wrapper runs. For any other compiler, its own words.
    fn expanded(&self) -> Result<Vec<OsString>> {
        let name = Path::new(&self.words[0]).file_name().unwrap_or_default();
        let shown = if self.mpi || name.as_bytes().starts_with(b"mpi") { self.ask(&["-show"])? } else { None };
        let shown = shown.and_then(|text| split(&text)).filter(|words| !words.is_empty());
        Ok(shown.unwrap_or_else(|| self.words.clone()))
    }

    /// `line`, after the flags that the compiler's own words or its MPI wrapper put before it, and
    /// [unwrapped](CommandLine::unwrapped).
    pub fn with_own_flags(&self, line: &CommandLine) -> Result<CommandLine> {
        let wrapper = CommandLine::parse(self.expanded()?);
        Ok(CommandLine::parse(wrapper.select(|_| true).into_iter().chain(line.words())).unwrapped())
    }

    /// The same compiler without the libraries that its MPI wrapper adds, which a relocatable link cannot take.
    pub fn without_libraries(&self) -> Result<Compiler> {
        let mut wrapper = CommandLine::parse(self.expanded()?);
        wrapper.take("-l* -L* -Wl,* -Xlinker -pthread -fopenmp* -flto*");
        Ok(Compiler { words: wrapper.words(), language: self.language, mpi: false })
    }

    /// The machine that a cross compiler builds for. None if it is this one.
    pub fn foreign_target(&self) -> Result<Option<String>> {
        let target = self.ask(&["-dumpmachine"])?.unwrap_or_default();
        let target = String::from_utf8_lossy(&target).trim().replace("arm64", "aarch64");
        Ok((!target.is_empty() && !target.starts_with(std::env::consts::ARCH)).then_some(target))
    }

    /// What tells this compiler from any other: its release, its programs, and what a `native` in `line` stands for.
    pub fn identity(&self, line: &CommandLine) -> Option<String> {
        let mut command = self.command();
        command.args(line.select(|flag| flag.is("-m*=native"))).args(["-###", "-E", "-x", "c", "/dev/null"]);
        let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stderr);
        let lines = text.lines().filter(|line| !listed(line, "COLLECT_GCC=* LIBRARY_PATH=*"));
        let words = lines.flat_map(|line| line.split(" \"")).filter(|word| !listed(word, "-f*-compilation-dir=*"));
        (output.status.success() && !text.is_empty()).then(|| Vec::from_iter(words).join("\n"))
    }

    /// The preprocessor's output for `source` under the flags of `line` and `more`. None if it fails.
    pub fn preprocess(&self, line: &CommandLine, source: &Input, more: &[&str]) -> Result<Option<Vec<u8>>> {
        let more = more.iter().map(OsString::from).collect();
        self.ask(&[flags::for_preprocessing(line), more, source.words()].concat())
    }

    /// Has the compiler look for errors in `source`. For Fortran, that also writes the files of its modules.
    pub fn check_syntax(&self, line: &CommandLine, source: &Input) -> Result<Output> {
        let checked = self.checker(line).arg("-w").args(source.words()).output();
        checked.map_err(|error| self.cannot_start(error))
    }

    /// The names in a Fortran source that are the user's own only because its `-std` lacks those intrinsics.
    pub fn withheld_intrinsics(&self, line: &CommandLine, source: &Input) -> Result<BTreeSet<String>> {
        let mut plain = line.clone();
        plain.take("-w -W* -fmax-errors=* -fdiagnostics-* -fmessage-length=*");
        let checked = self.checker(&plain).arg("-Wintrinsics-std").args(source.words()).env("LC_ALL", "C").output();
        let messages = checked.map_err(|error| self.cannot_start(error))?.stderr;
        let name = |line: &str| Some(line.split_once("The intrinsic '")?.1.split_once('\'')?.0.to_lowercase());
        Ok(String::from_utf8_lossy(&messages).lines().filter_map(name).collect())
    }

    /// Whether the compiler finds no error in `text`, under `flags` that name its language.
    pub fn accepts(&self, flags: &CommandLine, text: &str) -> Result<bool> {
        let mut command = self.command();
        command.args(flags.words()).args(["-w", "-fsyntax-only", "-"]);
        let started = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut child = started.map_err(|error| self.cannot_start(error))?;
        let is_written = child.stdin.take().is_some_and(|mut input| input.write_all(text.as_bytes()).is_ok());
        let status = child.wait()?;
        ensure!(status.code().is_some(), "`{}` was ended by a signal", self.words[0].display());
        Ok(status.success() && is_written)
    }

    fn checker(&self, line: &CommandLine) -> Command {
        let mut command = self.command();
        command.args(flags::for_source(line)).arg("-fsyntax-only");
        command
    }
}
