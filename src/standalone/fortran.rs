//! A generated Fortran program as two files: the user's Fortran with its calls, and the C that they lead to.

use super::{NO_CONTRACTION, build_note, comment};
use crate::cc::command_line::{CommandLine, Input};
use crate::front::fortran::form;
use crate::translation::Translation;
use front_fortran::Form;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The Fortran file and the C file. `output` names either of them.
pub fn paths(input: &Input, line: &CommandLine, output: &Path) -> [PathBuf; 2] {
    let ending = if form(input, line) == Form::Fixed { "f" } else { "f90" };
    let is_c = output.extension().is_some_and(|ending| ending == "c");
    [if is_c { output.with_extension(ending) } else { output.into() }, output.with_extension("c")]
}

/// The texts of the files at `paths`.
pub fn files(translation: &Translation, line: &CommandLine, mpi: bool, paths: &[PathBuf; 2]) -> [Vec<u8>; 2] {
    let names = paths.each_ref().map(|path| Path::new(path.file_name().unwrap_or_default()));
    let mut words: Vec<OsString> = vec![if mpi { "mpifort" } else { "gfortran" }.into()];
    words.extend(["-O3", "-fopenmp", "-fno-math-errno", "-ffp-contract=off"].map(OsString::from));
    words.extend(line.select(|flag| !flag.is("-D* -U* -O* -J* -cpp")));
    words.extend(names.map(OsString::from));
    words.extend(["-o".into(), names[0].with_extension("").into()]);
    let note = build_note(translation, words, mpi);
    let head: String = note.lines().map(|line| format!("! {line}").trim_end().to_owned() + "\n").collect();
    let c = [comment(&note), NO_CONTRACTION.into(), translation.kernels(), emit::kernel_runtime(mpi)].join("\n");
    [[head.into_bytes(), translation.spliced_source()].concat(), c.into_bytes()]
}
