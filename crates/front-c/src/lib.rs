//! The C front end: marked source to [`Region`]s, and calls back into that source.
//!
//! libclang parses the file. `markers` and `layout` find the statements of each region and their exact text, `usage`
//! finds what the rest of the file does with their variables, and `lower` builds the trees. Nothing here knows
//! whether a subscript is affine.
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! assert_eq!(unit.regions[0].function, "matmul");
//! assert!(unit.regions[0].variables.iter().any(|variable| variable.dimensions.len() == 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![allow(non_upper_case_globals)] // libclang's constants, as patterns

mod clang;
mod compiler;
mod extensions;
mod flags;
mod folding;
mod layout;
mod lower;
mod macros;
mod markers;
mod preprocessed;
mod procedures;
mod splice;
mod text;
mod unmarked;
mod usage;

pub use markers::has_markers;
pub use preprocessed::Preprocessed;
pub use procedures::{edit, procedures};
pub use region::Site;

use clang::Translation;
use region::{Region, Remark, Span};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use text::Text;
use usage::Usage;

/// Enough for the deepest nesting that lowering accepts, in a debug build.
const STACK_BYTES: usize = 256 << 20;

/// Why a file gave no [`Unit`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "libclang 17 or later is needed to read C: install it, on Debian with `apt install libclang1-19 libclang-common-19-dev`"
    )]
    NoLibclang,
    /// Markers that are unmatched, nested, or not in the same block.
    #[error("{message}")]
    Marker { span: Span, message: String },
    /// libclang could not compile the file. The real C compiler has the last word on it.
    #[error("libclang could not compile this file: {0}")]
    Rejected(String),
}

/// One C file, read.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub regions: Vec<Region>,
    /// Why a marked region is missing from `regions`. Findings about one statement are in its opaque node.
    pub remarks: Vec<Remark>,
    pub calls_mpi: bool,
    /// The bytes that spans refer to.
    pub source: Vec<u8>,
    /// Whether the user's files have an `#if` or use a macro that is not their own. If so, call
    /// [`Unit::check_compiler`].
    pub compiler_dependent: bool,
    macro_names: BTreeSet<String>,
    file_scope_names: BTreeSet<String>,
    sheet: splice::Sheet,
    reliance: compiler::Reliance,
    headers: preprocessed::Headers,
}

impl Unit {
    /// The macros that the user's own files and flags define.
    pub fn macro_names(&self) -> BTreeSet<String> {
        self.macro_names.clone()
    }

    /// The identifiers and tags that the user's own files declare at file scope.
    pub fn file_scope_names(&self) -> BTreeSet<String> {
        self.file_scope_names.clone()
    }

    /// Leaves every region as written.
    fn give_up(&mut self, why: &str) {
        self.sheet.regions.clear();
        let message = format!("this region stays as written, because {why}");
        self.remarks.extend(self.regions.drain(..).map(|region| Remark::missed(region.span, &message)));
    }
}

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
fn read(path: &Path, flags: &[OsString], auto: bool, replaced: &[(PathBuf, Vec<u8>)]) -> Result<Unit, Error> {
    let path =
        if path.as_os_str().as_encoded_bytes().starts_with(b"-") { Path::new(".").join(path) } else { path.into() };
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
        lower_file(&translation?, auto)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::Rejected(error.to_string()))?;
        thread.join().unwrap_or_else(|_| Err(Error::Rejected("reading it met a bug in Stayput".into())))
    })
}

fn lower_file(translation: &Translation, auto: bool) -> Result<Unit, Error> {
    let (files, top_level) = (translation.user_files(), translation.top_level());
    let &main = files.first().ok_or_else(|| Error::Rejected("it is a system header".into()))?;
    let text = Text::new(main, &top_level);
    let pairs = markers::pairs(&text)?;
    let usage = Usage::new(&text, &top_level);
    let mut unit = Unit { source: main.contents().to_vec(), calls_mpi: usage.calls_mpi, ..Unit::default() };
    let mut found = if auto && pairs.is_empty() { unmarked::regions(&text, &top_level) } else { Vec::new() };
    for pair in pairs {
        found.push(markers::locate(&text, &top_level, &pair)?);
        unit.sheet.markers.extend([pair.open, pair.close]);
    }
    for marked in found {
        let span = text.lines.span(marked.range.clone());
        if text.includes.iter().any(|include| marked.range.contains(&include.start)) {
            unit.remarks.push(Remark::missed(span, "this region stays as written, because it has an `#include`"));
        } else {
            let (region, seams) = lower::region(&text, &usage, &marked);
            unit.regions.push(region);
            unit.sheet.regions.push(seams);
        }
    }
    translation.headers().for_each(|file| unit.headers.note(file.path(), file.is_system_header()));
    unit.reliance = compiler::Reliance::new(&files, &top_level);
    unit.compiler_dependent = unit.reliance.matters();
    unit.macro_names = text.macros.definitions.into_keys().collect();
    unit.file_scope_names = usage.file_scope_names;
    unit.sheet.lines = text.lines;
    unit.sheet.line_shifts = text.line_shifts;
    Ok(unit)
}
