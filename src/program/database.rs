//! Reads `compile_commands.json`, as CMake, Meson and Bear write it.

use crate::cc::command_line::{CommandLine, Flag, Input, expand_response_files, listed};
use crate::cc::flags;
use crate::choices::Choices;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The flags whose values are paths.
const WITH_PATH: [&str; 7] = ["-I", "-J", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// Each C or Fortran file with its flags, which hold in any folder. Of several commands for a file, the first counts.
pub fn read(path: &Path) -> Result<Vec<(PathBuf, Vec<OsString>)>> {
    let text = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let entries: Vec<Entry> = serde_json::from_slice(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text))
        .with_context(|| format!("{} is no compilation database", path.display()))?;
    let mut sources = Vec::<(PathBuf, _)>::new();
    for entry in entries {
        let folder = path.with_file_name("").join(&entry.directory);
        let input = Input { path: folder.join(&entry.file).components().collect(), language: None };
        if input.language().is_some() && sources.iter().all(|(known, _)| *known != input.path) {
            let words = entry.arguments.or_else(|| shlex::split(&entry.command?));
            let words = words
                .with_context(|| format!("{} has no readable command for {}", path.display(), entry.file.display()))?;
            let mut flags = portable_flags(words, &folder)?;
            flags.extend(input.is_fortran().then(|| words!["-I", &folder]).into_iter().flatten());
            sources.push((input.path, flags));
        }
    }
    ensure!(!sources.is_empty(), "{} lists no C or Fortran file", path.display());
    Ok(sources)
}

fn portable_flags(words: Vec<String>, folder: &Path) -> Result<Vec<OsString>> {
    let located = |word: String| match word.strip_prefix('@') {
        Some(name) => OsString::from_iter(["@".into(), folder.join(name).into_os_string()]),
        None => word.into(),
    };
    let mut line = CommandLine::parse(expand_response_files(words.into_iter().map(located).collect())?).unwrapped();
    // The compiler may have been Stayput itself.
    Choices::default().take_from(&mut line)?;
    line.take("--mpi --remarks");
    let rooted = |flag: &Flag| {
        let Some((name, path)) = WITH_PATH.iter().find_map(|name| Some((*name, flag.value(name)?))) else {
            return flag.words.clone();
        };
        // A header that is not in the folder is searched for. The build's own modules are read, and never written.
        let is_searched = listed(name, "-include -imacros") && !folder.join(path).exists();
        words![if name == "-J" { "-I" } else { name }, if is_searched { path.into() } else { folder.join(path) }]
    };
    Ok(CommandLine::parse(flags::for_source(&line)).flags().flat_map(rooted).collect())
}
