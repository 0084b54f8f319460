//! Finds out from its objects and libraries whether a program calls MPI itself.

use crate::cc::command_line::{CommandLine, listed};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Whether any of `files`, or a library that `line` takes from a `-L` folder, needs a function of MPI.
pub fn calls_mpi(line: &CommandLine, files: &[PathBuf]) -> Result<bool> {
    let files = files.iter().cloned().chain(libraries(line));
    let (shared, others): (Vec<_>, Vec<_>) = files.partition(|file| is_shared(file));
    let shared = shared.chunks(1).filter(|file| !holds_runtime(&file[0])).map(|file| ("-D", file));
    let mut all = others.chunks(256).map(|files| ("-u", files)).chain(shared);
    all.try_fold(false, |found, (which, files)| Ok(found || needs_mpi(&symbols(which, files)?)))
}

/// A shared library of Stayput's needs MPI for the runtime in it, whose note outlasts version scripts and `strip`.
fn holds_runtime(library: &Path) -> bool {
    const MARK: &[u8] = b"Stayput's ranks\0";
    std::fs::read(library).is_ok_and(|bytes| bytes.windows(MARK.len()).any(|window| window == MARK))
}

fn is_shared(file: &Path) -> bool {
    file.file_name().unwrap_or_default().to_string_lossy().split('.').skip(1).any(|ending| ending == "so")
}

fn libraries(line: &CommandLine) -> Vec<PathBuf> {
    let folders: Vec<&Path> = line.flags().filter_map(|flag| flag.value("-L")).map(Path::new).collect();
    let find = |name| {
        let files = [".so", ".a"].map(|ending| OsString::from_iter(["lib".as_ref(), name, ending.as_ref()]));
        folders.iter().flat_map(|folder| files.iter().map(|file| folder.join(file))).find(|path| path.is_file())
    };
    line.flags().filter_map(|flag| flag.value("-l")).filter_map(find).collect()
}

/// Lines of a name and a kind. Files that `nm` cannot read are left to the linker.
fn symbols(which: &str, files: &[PathBuf]) -> Result<String> {
    let output = Command::new("nm").args(["-P", which, "--"]).args(files).output();
    let output =
        output.context("cannot run `nm`, which tells whether the program calls MPI itself: install binutils")?;
    // It names each file that it cannot read, and nothing if it fails as a whole.
    let complaints = String::from_utf8_lossy(&output.stderr);
    let blames_a_file = files.iter().any(|file| complaints.contains(&*file.to_string_lossy()));
    ensure!(output.status.success() || blames_a_file, "`nm` failed with {}: {}", output.status, complaints.trim_end());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn needs_mpi(symbols: &str) -> bool {
    symbols.lines().any(|line| listed(line, "MPI_* mpi_*") && line.split(' ').nth(1) == Some("U"))
}
