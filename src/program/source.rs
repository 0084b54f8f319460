//! The options of every command that takes one source file.

use crate::cc::command_line::{CommandLine, Input, Language};
use crate::cc::compiler::Compiler;
use crate::cc::runner::{exit_code, scratch_folder};
use crate::front::{self, Unit};
use crate::output;
use anyhow::{Context, Result, bail};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct SourceArgs {
    /// A C or Fortran file, with regions between `#pragma scop` and `#pragma endscop` (`!$pragma` in Fortran)
    pub file: PathBuf,
    /// Search this folder for headers and modules
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<OsString>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<OsString>,
    /// More words for the compiler, as in --flags='-std=c99 -O2'
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Say why each loop that stays sequential does
    #[arg(long)]
    pub remarks: bool,
}

impl SourceArgs {
    /// For a file that is read with these words for the compiler.
    pub fn with_flags(file: &Path, flags: &[OsString]) -> SourceArgs {
        let flags = vec![crate::cc::runner::quoted(flags)];
        SourceArgs { file: file.into(), include: Vec::new(), define: Vec::new(), flags, remarks: false }
    }

    pub fn read(&self) -> Result<Vec<u8>> {
        std::fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))
    }

    /// The file as the compiler's input. It is C unless its ending says Fortran.
    pub fn input(&self) -> Input {
        let input = Input { path: self.file.clone(), language: None };
        if input.is_fortran() { input } else { Input { language: Some("c".into()), ..input } }
    }

    /// Whether the file's ending is that of C or Fortran.
    pub fn is_source(&self) -> bool {
        Input { path: self.file.clone(), language: None }.language().is_some()
    }

    pub fn language(&self) -> Language {
        self.input().language().unwrap_or_default()
    }

    /// The markers, as this file's language spells them.
    pub fn markers(&self) -> &'static str {
        match self.language() {
            Language::C => "`#pragma scop` and `#pragma endscop`",
            Language::Fortran => "`!$pragma scop` and `!$pragma endscop`",
        }
    }

    /// The flags that make `folder` take the files of Fortran's modules. Where the user has such files, gfortran would
    /// read those in place of the new ones, so it must write over them as it always does.
    pub fn module_flags(&self, folder: &Path) -> Result<Vec<OsString>> {
        let is_module = |entry: std::fs::DirEntry| entry.path().extension().is_some_and(|ending| ending == "mod");
        let has_modules =
            |folder: &Path| std::fs::read_dir(folder).is_ok_and(|entries| entries.flatten().any(is_module));
        let is_taken = CommandLine::parse(self.flags()?).has("-J*")
            || has_modules(".".as_ref())
            || has_modules(self.input().folder());
        let flags = ["-I", "-J"].map(|flag| OsString::from_iter([flag.as_ref(), folder.as_os_str()]));
        let count = if self.input().is_fortran() { 2 - usize::from(is_taken) } else { 0 };
        Ok(flags[..count].into())
    }

    /// The file's regions, of which there must be some, or the exit code of the compiler that has said what is wrong.
    pub fn regions(&self) -> Result<Result<Unit, ExitCode>> {
        let read = self.with_compiler(false, scratch_folder()?.path(), |line, compiler| {
            front::read(&self.input(), &self.read()?, line, compiler, false).map(|unit| (unit.is_ok(), unit))
        })?;
        match read {
            Ok(Err(remark)) => bail!("{}: {}", self.file.display(), remark.message),
            Ok(Ok(unit)) if unit.regions.is_empty() => {
                bail!("{} has no region between {}", self.file.display(), self.markers())
            }
            Ok(Ok(unit)) => Ok(Ok(unit)),
            Err(code) => Ok(Err(code)),
        }
    }

    /// Runs `work`, which says whether it could read the file. If not, the compiler gets the last word.
    /// `modules` takes the files of Fortran's modules.
    pub fn with_compiler<T>(
        &self,
        mpi: bool,
        modules: &Path,
        work: impl FnOnce(&CommandLine, &Compiler) -> Result<(bool, T)>,
    ) -> Result<Result<T, ExitCode>> {
        let compiler = Compiler::for_language(self.language(), mpi)?;
        // The level decides which of C's types may overlap, and how Fortran rounds a power.
        let usual = [words!["-O2"], self.module_flags(modules)?].concat();
        let line = CommandLine::parse([usual, self.flags()?].concat());
        let (is_read, result) = work(&line, &compiler)?;
        let checked = (!is_read).then(|| compiler.check_syntax(&line, &self.input())).transpose()?;
        match checked.filter(|checked| !checked.status.success()) {
            Some(failed) => {
                output::forward(&failed);
                Ok(Err(exit_code(failed.status)))
            }
            None => Ok(Ok(result)),
        }
    }

    /// The words for the compiler, without the file.
    pub fn flags(&self) -> Result<Vec<OsString>> {
        let joined = |flag: &str, value: &OsString| OsString::from_iter([flag.as_ref(), value.as_os_str()]);
        let mut words: Vec<_> = self.include.iter().map(|folder| joined("-I", folder)).collect();
        words.extend(self.define.iter().map(|definition| joined("-D", definition)));
        for text in &self.flags {
            words.extend(shlex::split(text).context("--flags has an unmatched quote")?.into_iter().map(OsString::from));
        }
        Ok(words)
    }
}
