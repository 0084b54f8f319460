//! Compiles a source that has kernels, as two objects: the user's code with the user's flags, and the kernels.
//!
//! The user's code is compiled from a copy in the scratch folder, with the original's folder searched first for
//! quoted includes. That folder is then searched for the headers' own includes too, which could find another file
//! than the plain build does, so the headers of the two are compared.
//!
//! A copy of Fortran is preprocessed already. It compiles in silence, after the original has drawn the warnings.

use crate::cc::command_line::{CommandLine, Input};
use crate::cc::flags::{self, renaming};
use crate::cc::runner::Runner;
use crate::{front, output};
use anyhow::Result;
use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;

/// The two translation units that replace a source.
pub struct Units {
    pub user: Vec<u8>,
    pub kernels: String,
}

pub enum Compiled {
    Objects(Vec<PathBuf>),
    /// The copy includes other headers than the original.
    OtherHeaders,
    /// The compiler's messages. They are Stayput's fault only if the original compiles.
    Refused(String),
}

/// Builds `units` in the subfolder `folder` of the scratch folder, and writes the dependency file of `source`.
pub fn compile(runner: &Runner, line: &CommandLine, source: &Input, units: &Units, folder: &str) -> Result<Compiled> {
    let name = source.path.file_name().unwrap_or_default();
    let copy = runner.write(Path::new(folder).join("source").join(name), &units.user)?;
    let kernels = runner.write(Path::new(folder).join("kernels.c"), &units.kernels)?;
    let objects = [kernels.with_file_name("user.o"), kernels.with_extension("o")];

    let renamed = words![renaming(&copy, &source.path)];
    let for_kernels = words![renaming(&kernels, "stayput/".as_ref()), &kernels, "-o", &objects[1]];
    // Each step is commands that must run in turn. The user sees the messages of the first command of the second.
    let mut steps = vec![vec![[flags::for_kernels(line), for_kernels].concat()]];
    if source.is_fortran() {
        let flags = front::fortran::flags_for_copy(source, line);
        let compile = [flags, renamed, words!["-w", "-x", "f95", &copy, "-c", "-o", &objects[0]]].concat();
        steps.push(vec![syntax_command(line, source), compile]);
    } else {
        let (beside, copy) = (words!["-iquote", source.folder()], words!["-x", "c", &copy]);
        let compile = [flags::for_spliced_source(line), renamed, copy.clone(), words!["-c", "-o", &objects[0]]];
        steps.push(vec![[beside.clone(), compile.concat()].concat()]);
        let listing = [flags::for_preprocessing(line), words!["-H"]].concat();
        steps.push(vec![[beside, listing.clone(), copy].concat()]);
        steps.push(vec![[listing, source.words()].concat()]);
        steps.extend(line.has(flags::DEPENDENCIES).then(|| vec![dependency_command(line, source)]));
    }
    let run = |command: &Vec<OsString>| {
        if *command == steps[1][0] { runner.capture_messages(command) } else { runner.capture(command) }
    };
    let outputs = runner.each(&steps, |step| step.iter().map(run).collect::<Result<Vec<_>>>())?.concat();
    if let Some(failed) = outputs.iter().find(|output| !output.status.success()) {
        return Ok(Compiled::Refused(String::from_utf8_lossy(&failed.stderr).into_owned()));
    }
    if !source.is_fortran() && headers(&outputs[2]) != headers(&outputs[3]) {
        return Ok(Compiled::OtherHeaders);
    }
    output::forward(&outputs[1]);
    Ok(Compiled::Objects(objects.into()))
}

/// A command that makes no code, but writes the very dependency file that `line` would write for `source`.
pub fn dependency_command(line: &CommandLine, source: &Input) -> Vec<OsString> {
    [words!["-w"], syntax_command(line, source)].concat()
}

/// The same, with the compiler's warnings.
pub fn syntax_command(line: &CommandLine, source: &Input) -> Vec<OsString> {
    let asked = line.select(|flag| flag.is(flags::DEPENDENCIES) || flag.is("-c"));
    let output = line.output().map(|output| words!["-o", output]).unwrap_or_default();
    [flags::for_source(line), asked, output, words!["-fsyntax-only"], source.words()].concat()
}

/// The files that `-H` listed, each once: whether a guarded one is opened again depends on how its path is spelled.
fn headers(output: &Output) -> Vec<Option<PathBuf>> {
    let lines = output.stderr.split(|&byte| byte == b'\n');
    let paths = lines.filter_map(|line| {
        let depth = line.iter().take_while(|&&byte| byte == b'.').count();
        line[depth..].strip_prefix(b" ").filter(|_| depth > 0)
    });
    let mut seen = HashSet::new();
    let files = paths.map(|path| Path::new(OsStr::from_bytes(path)).canonicalize().ok());
    files.filter(|file| seen.insert(file.clone())).collect()
}
