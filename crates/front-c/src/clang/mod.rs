//! The little of libclang that the front end needs, behind safe types. All `unsafe` of this crate is in this module.
//!
//! Every handle borrows the [`Translation`] that it came from, which is what makes the calls sound.
#![allow(non_upper_case_globals)]

mod cursor;
mod preprocessed;
mod types;

pub use cursor::Key;
pub use preprocessed::Complaint;

use crate::Error;
use clang_sys::*;
use std::ffi::{CStr, CString, OsString, c_int, c_uint, c_ulong};
use std::marker::PhantomData;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// A parsed file with all that it includes.
pub struct Translation {
    index: CXIndex,
    raw: CXTranslationUnit,
}

/// A token as it is written, before preprocessing.
#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub start: usize,
    pub end: usize,
    pub comment: bool,
}

/// A file that was read.
#[derive(Clone, Copy)]
pub struct File<'t> {
    raw: CXFile,
    unit: &'t Translation,
}

/// A position, perhaps within a macro's expansion.
#[derive(Clone, Copy)]
pub struct Location<'t>(CXSourceLocation, PhantomData<&'t Translation>);

#[derive(Clone, Copy)]
pub struct Cursor<'t>(CXCursor, PhantomData<&'t Translation>);

/// A type without its typedefs.
#[derive(Clone, Copy)]
pub struct CType<'t>(CXType, PhantomData<&'t Translation>);

/// `clang_sys` would search the disk for longer than most files take to compile, unless its variable names the library.
fn find() -> Option<SharedLibrary> {
    const VARIABLE: &str = "LIBCLANG_PATH";
    let mut usual = (17..40).rev().map(|release| format!("/usr/lib/llvm-{release}/lib/libclang-{release}.so.1"));
    let Some(path) = usual.find(|path| Path::new(path).is_file()).filter(|_| std::env::var_os(VARIABLE).is_none())
    else {
        return load_manually().ok();
    };
    // No C code that reads the environment is running before libclang is loaded.
    unsafe { std::env::set_var(VARIABLE, path) };
    let library = load_manually().ok();
    unsafe { std::env::remove_var(VARIABLE) };
    library
}

/// Makes libclang available to this thread. It stays loaded, since it installs signal handlers.
fn load() -> Result<(), Error> {
    static LIBRARY: OnceLock<Option<Arc<SharedLibrary>>> = OnceLock::new();
    set_library(LIBRARY.get_or_init(|| find().map(Arc::new)).clone());
    if is_loaded() && clang_getCursorBinaryOperatorKind::is_loaded() { Ok(()) } else { Err(Error::NoLibclang) }
}

fn c_string(text: &std::ffi::OsStr) -> Result<CString, Error> {
    CString::new(text.as_bytes()).map_err(|error| Error::Rejected(error.to_string()))
}

/// Takes over a string from libclang.
fn bytes(raw: CXString) -> Vec<u8> {
    unsafe {
        let text = clang_getCString(raw);
        let owned = if text.is_null() { Vec::new() } else { CStr::from_ptr(text).to_bytes().to_vec() };
        clang_disposeString(raw);
        owned
    }
}

fn string(raw: CXString) -> String {
    String::from_utf8_lossy(&bytes(raw)).into_owned()
}

impl Translation {
    /// Parses `path`, reading each of `replaced` from memory instead of from its file.
    pub fn parse(path: &Path, flags: &[OsString], replaced: &[(PathBuf, Vec<u8>)]) -> Result<Translation, Error> {
        load()?;
        let name = c_string(path.as_os_str())?;
        let flags = flags.iter().map(|flag| c_string(flag)).collect::<Result<Vec<_>, _>>()?;
        let arguments: Vec<_> = flags.iter().map(|flag| flag.as_ptr()).collect();
        let names = replaced.iter().map(|(path, _)| c_string(path.as_os_str())).collect::<Result<Vec<_>, _>>()?;
        let mut unsaved: Vec<_> = std::iter::zip(&names, replaced)
            .map(|(name, (_, text))| CXUnsavedFile {
                Filename: name.as_ptr(),
                Contents: text.as_ptr().cast(),
                Length: text.len() as c_ulong,
            })
            .collect();
        let mut unit = Translation { index: unsafe { clang_createIndex(0, 0) }, raw: std::ptr::null_mut() };
        let status = unsafe {
            clang_parseTranslationUnit2(
                unit.index,
                name.as_ptr(),
                arguments.as_ptr(),
                arguments.len() as c_int,
                unsaved.as_mut_ptr(),
                unsaved.len() as c_uint,
                CXTranslationUnit_DetailedPreprocessingRecord,
                &mut unit.raw,
            )
        };
        if status != CXError_Success || unit.raw.is_null() {
            return Err(Error::Rejected("it could not read the file with these flags".into()));
        }
        unit.first_error().map_or(Ok(unit), |message| Err(Error::Rejected(message)))
    }

    /// Flags that only gcc knows are no error.
    fn first_error(&self) -> Option<String> {
        (0..unsafe { clang_getNumDiagnostics(self.raw) }).find_map(|number| unsafe {
            let diagnostic = clang_getDiagnostic(self.raw, number);
            let serious = clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error
                && !string(clang_getDiagnosticSpelling(diagnostic)).starts_with("unknown argument");
            let text = string(clang_formatDiagnostic(diagnostic, CXDiagnostic_DisplaySourceLocation));
            clang_disposeDiagnostic(diagnostic);
            serious.then_some(text)
        })
    }

    /// The declarations and preprocessing records at file scope.
    pub fn top_level(&self) -> Vec<Cursor<'_>> {
        Cursor::new(unsafe { clang_getTranslationUnitCursor(self.raw) }).children()
    }

    /// The main file first, and then each included file, as often as it was read.
    fn files(&self) -> impl Iterator<Item = File<'_>> {
        extern "C" fn visit(file: CXFile, _: *mut CXSourceLocation, depth: c_uint, found: CXClientData) {
            unsafe { &mut *found.cast::<Vec<(c_uint, CXFile)>>() }.push((depth, file));
        }
        let mut found: Vec<(c_uint, CXFile)> = Vec::new();
        unsafe { clang_getInclusions(self.raw, visit, (&raw mut found).cast()) };
        found.sort_by_key(|(depth, _)| *depth);
        found.into_iter().map(|(_, raw)| File { raw, unit: self })
    }

    pub fn headers(&self) -> impl Iterator<Item = File<'_>> {
        self.files().skip(1)
    }

    /// The main file first, and then each included file that is not a system header, once.
    pub fn user_files(&self) -> Vec<File<'_>> {
        let mut files: Vec<File> = Vec::new();
        for file in self.files() {
            if !file.is_system_header() && !files.iter().any(|seen| seen.is(file.raw)) {
                files.push(file);
            }
        }
        files
    }
}

impl Drop for Translation {
    fn drop(&mut self) {
        unsafe {
            clang_disposeTranslationUnit(self.raw);
            clang_disposeIndex(self.index);
        }
    }
}

fn tokenize(unit: CXTranslationUnit, range: CXSourceRange) -> Vec<Token> {
    let (mut raw, mut count) = (std::ptr::null_mut(), 0);
    unsafe { clang_tokenize(unit, range, &mut raw, &mut count) };
    if raw.is_null() {
        return Vec::new();
    }
    let tokens = unsafe { std::slice::from_raw_parts(raw, count as usize) }.iter().map(|&token| unsafe {
        let Range { start, end } = offsets(clang_getTokenExtent(unit, token));
        let text = string(clang_getTokenSpelling(unit, token)).replace("\\\r\n", "").replace("\\\n", "");
        Token { text, start, end, comment: clang_getTokenKind(token) == CXToken_Comment }
    });
    let tokens = tokens.collect();
    unsafe { clang_disposeTokens(unit, raw, count) };
    tokens
}

fn offsets(range: CXSourceRange) -> Range<usize> {
    unsafe { Location::new(clang_getRangeStart(range)).offset()..Location::new(clang_getRangeEnd(range)).offset() }
}

impl<'t> File<'t> {
    fn is(self, other: CXFile) -> bool {
        unsafe { clang_File_isEqual(self.raw, other) != 0 }
    }

    pub fn is_system_header(self) -> bool {
        self.at(0).in_system_header()
    }

    pub fn path(self) -> PathBuf {
        std::ffi::OsStr::from_bytes(&bytes(unsafe { clang_getFileName(self.raw) })).into()
    }

    pub fn contents(self) -> &'t [u8] {
        let mut size = 0;
        let text = unsafe { clang_getFileContents(self.unit.raw, self.raw, &mut size) };
        if text.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(text.cast(), size) } }
    }

    pub fn at(self, offset: usize) -> Location<'t> {
        Location::new(unsafe { clang_getLocationForOffset(self.unit.raw, self.raw, offset as c_uint) })
    }

    pub fn tokens(self) -> Vec<Token> {
        tokenize(self.unit.raw, unsafe { clang_getRange(self.at(0).0, self.at(self.contents().len()).0) })
    }

    /// The branches of `#if` that were not taken.
    pub fn skipped(self) -> Vec<Range<usize>> {
        unsafe {
            let list = clang_getSkippedRanges(self.unit.raw, self.raw);
            let ranges = (0..(*list).count as usize).map(|k| offsets(*(*list).ranges.add(k))).collect();
            clang_disposeSourceRangeList(list);
            ranges
        }
    }

    /// Whether `location`, or the use of the macro that it comes from, is in this file.
    pub fn holds(self, location: Location) -> bool {
        self.is(location.expansion().0)
    }
}

impl Location<'_> {
    fn new(raw: CXSourceLocation) -> Self {
        Location(raw, PhantomData)
    }

    fn expansion(self) -> (CXFile, usize) {
        let (mut file, mut offset, none) = (std::ptr::null_mut(), 0, std::ptr::null_mut());
        unsafe { clang_getExpansionLocation(self.0, &mut file, none, none, &mut offset) };
        (file, offset as usize)
    }

    /// Within a macro's expansion, the offset at which the outermost macro is used.
    pub fn offset(self) -> usize {
        self.expansion().1
    }

    /// False within any macro's expansion.
    pub fn written_in_main_file(self) -> bool {
        unsafe { clang_Location_isFromMainFile(self.0) != 0 }
    }

    pub fn in_system_header(self) -> bool {
        unsafe { clang_Location_isInSystemHeader(self.0) != 0 }
    }

    /// The file's name and the value of `__LINE__`, as `#line` has set them.
    pub fn presumed(self) -> (String, u32) {
        let (mut name, mut line) = (CXString::default(), 0);
        unsafe { clang_getPresumedLocation(self.0, &mut name, &mut line, std::ptr::null_mut()) };
        (string(name), line)
    }
}
