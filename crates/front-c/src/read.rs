//! From a path to its [`Unit`].

use crate::clang::Translation;
use crate::error::Error;
use crate::reliance::Reliance;
use crate::stack::with_large_stack;
use crate::text::Text;
use crate::usage::Usage;
use crate::{Unit, flags, lower, markers, unmarked};
use region::Remark;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Reads the regions of the file at `path`, given the user's preprocessor and language flags.
pub fn parse(path: &Path, flags: &[OsString]) -> Result<Unit, Error> {
    parse_with(path, flags, false)
}

/// Like [`parse`]. With `auto`, a file without markers gets regions around its loops.
pub fn parse_with(path: &Path, flags: &[OsString], auto: bool) -> Result<Unit, Error> {
    let mut unit = read(path, flags, auto, &[])?;
    (unit.reliance.path, unit.reliance.flags, unit.reliance.auto) = (path.into(), flags.into(), auto);
    Ok(unit)
}

/// Like [`parse_with`], with other text in place of some files.
pub(crate) fn read(
    path: &Path,
    flags: &[OsString],
    auto: bool,
    replaced: &[(PathBuf, Vec<u8>)],
) -> Result<Unit, Error> {
    let path =
        if path.as_os_str().as_encoded_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path.into() };
    let switches = ["-fopenmp", "-fopenacc", "-D_OPENMP", "-D_OPENACC"];
    let obeys = |flag: &OsString| switches.iter().any(|on| flag.to_string_lossy().starts_with(on));
    let are_directives_live = flags.iter().any(obeys);
    let work = || {
        let mut flags = flags::for_libclang(flags);
        let mut translation = Translation::parse(&path, &flags, replaced);
        // Without the flags for a processor that libclang does not know, `check_compiler` settles their macros.
        if translation.is_err() && flags.extract_if(.., |flag| flags::is_for_processor(flag)).count() > 0 {
            translation = Translation::parse(&path, &flags, replaced);
        }
        if matches!(&translation, Err(Error::Rejected(why)) if why.ends_with("file not found")) {
            flags.extend(flags::gcc_headers().into_iter().flatten());
            translation = Translation::parse(&path, &flags, replaced);
        }
        lower_file(&translation?, auto, are_directives_live)
    };
    with_large_stack(work)
}

fn lower_file(translation: &Translation, auto: bool, are_directives_live: bool) -> Result<Unit, Error> {
    let (files, top_level) = (translation.user_files(), translation.top_level());
    let &main = files.first().ok_or_else(|| Error::Rejected("it is a system header".into()))?;
    let text = Text::new(main, &top_level, are_directives_live);
    let pairs = markers::pairs(&text)?;
    let usage = Usage::new(&text, &top_level);
    let mut unit = Unit { source: main.contents().to_vec(), calls_mpi: usage.calls_mpi, ..Unit::default() };
    let mut found = if auto && pairs.is_empty() { unmarked::regions(&text, &top_level) } else { Vec::new() };
    for pair in pairs {
        found.push(markers::locate(&text, &top_level, &pair)?);
        unit.splices.markers.extend([pair.open, pair.close]);
    }
    for marked in found {
        let span = text.lines.span(marked.range.clone());
        if text.includes.iter().any(|include| marked.range.contains(&include.start)) {
            unit.remarks.push(Remark::missed(span, "this region stays as written, because it has an `#include`"));
        } else {
            let (region, splice_points) = lower::region(&text, &usage, &marked);
            unit.regions.push(region);
            unit.splices.regions.push(splice_points);
        }
    }
    translation.headers().for_each(|file| unit.headers.note(file.path(), file.is_system_header()));
    unit.reliance = Reliance::new(&files, &top_level);
    unit.compiler_dependent = unit.reliance.matters();
    unit.macro_names = text.macros.definitions.into_keys().collect();
    unit.file_scope_names = usage.file_scope_names;
    unit.splices.lines = text.lines;
    unit.splices.line_shifts = text.line_shifts;
    Ok(unit)
}
