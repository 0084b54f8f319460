//! Reads a link's command line as the linker will, and puts new files in the places of old ones.

use crate::cc::command_line::{CommandLine, Flag, Input, Item, expand_response_files, listed};
use anyhow::Result;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The libraries that come with the compilers and with MPI, as `-l` names them.
const SYSTEM_LIBRARIES: &str = "c c_nonshared m m-2.* mvec pthread dl rt util gcc gcc_s gcc_eh atomic gfortran \
    quadmath gomp omp iomp5 clang_rt.* mpi mpi_mpifh mpi_usempi* open-rte open-pal mpich mpichfort mpifort";
const SYSTEM_FILES: &str = "crt1.o Scrt1.o rcrt1.o gcrt1.o crti.o crtn.o crtbegin*.o crtend*.o crtfastmath.o \
    crtoffload*.o ld-linux*.so* ld64.so* ld-musl*";

/// The linker's options, without their dashes, by which code that is not on the line may name any symbol.
const OPENING: &str = "E export-dynamic* dynamic-list* e entry* init* fini* R just-symbols* version-script*";
/// Those by which a symbol may mean something else than its one definition.
const REDIRECTING: &str = "wrap* defsym* allow-multiple-definition muldefs zmuldefs T* script* dT default-script* \
    remap-inputs*";

/// Whether a file has the name of one that the system provides.
pub fn is_system_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    let stem = name.strip_suffix(".a").or_else(|| name.split_once(".so").map(|(stem, _)| stem));
    listed(&name, SYSTEM_FILES)
        || stem.and_then(|stem| stem.strip_prefix("lib")).is_some_and(|stem| listed(stem, SYSTEM_LIBRARIES))
}

/// Whether the linker gets no file of the user's but the objects and sources that `line` names.
pub fn names_all_inputs(line: &CommandLine) -> bool {
    let is_system = |name: &OsStr| listed(&name.to_string_lossy(), SYSTEM_LIBRARIES);
    let searches =
        |flag: &Flag| flag.is("-L* -Wl,* -Xlinker -T* -B* -specs*") || !flag.value("-l").is_none_or(is_system);
    !line.flags().any(searches) && line.inputs().all(|input| input.is_source() || input.ending() == "o")
}

/// A link whose `-Wl,` lists and their response files are spelled out, with one `-Xlinker` for each word.
pub struct LinkLine(CommandLine);

impl LinkLine {
    pub fn new(line: &CommandLine) -> Result<LinkLine> {
        let mut items = Vec::new();
        for item in &line.items {
            let handed = if let Item::Flag(flag) = item { handed_on(flag) } else { None };
            match handed {
                Some(words) => items.extend(expand_response_files(words)?.into_iter().map(for_linker)),
                None => items.push(item.clone()),
            }
        }
        Ok(LinkLine(CommandLine { items }))
    }

    fn has_option(&self, list: &str) -> bool {
        let words = self.0.flags().filter_map(|flag| flag.value("-Xlinker").or(flag.value("-z")));
        let is_file = |word: &&OsStr| !word.as_bytes().starts_with(b"-") && Path::new(word).exists();
        words.filter(|word| !is_file(word)).any(|word| listed(word.to_string_lossy().trim_start_matches('-'), list))
    }

    pub fn makes_library(&self) -> bool {
        self.0.has("-shared") || self.has_option("shared Bshareable")
    }

    pub fn is_open(&self) -> bool {
        self.makes_library() || self.0.has("-rdynamic -e* -nostartfiles") || self.has_option(OPENING)
    }

    pub fn redirects_symbols(&self) -> bool {
        self.0.has("-T*") || self.has_option(REDIRECTING)
    }

    /// Whether it names a library in a way that [`LinkLine::names`] does not follow.
    pub fn has_split_library(&self) -> bool {
        self.has_option("l library")
    }

    /// Whether the user's words lead the linker to `file`, and not the compiler's own.
    pub fn is_users(&self, file: &Path) -> bool {
        let mut folders =
            self.0.items.iter().filter_map(word).filter_map(|word| after(&word, &["-L", "--library-path="]));
        let is_home = |folder: OsString| file.parent().is_some_and(|home| is_same(folder.as_ref(), home));
        self.names_by_path(file) || folders.any(is_home)
    }

    /// Whether `file` is a shared library that the line does not name.
    pub fn is_other_library(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = name.strip_suffix(".so").and_then(|stem| stem.strip_prefix("lib")) else { return false };
        let mut named = self.0.items.iter().filter_map(word).filter_map(|word| after(&word, &["-l", "--library="]));
        !self.has_split_library()
            && !self.names_by_path(file)
            && !named.any(|given| given == stem || *given == *format!(":{name}"))
    }

    pub fn names_by_path(&self, file: &Path) -> bool {
        self.0.items.iter().filter_map(word).any(|word| is_same(word.as_ref(), file))
    }

    pub fn names(&self, file: &Path) -> bool {
        self.0.items.iter().filter_map(word).any(|word| leads_to(&word, file))
    }

    /// The line with the second file of each pair wherever it names the first.
    pub fn replacing(&self, files: &[(PathBuf, PathBuf)]) -> CommandLine {
        let replace = |item: &Item| {
            let found = word(item).and_then(|word| files.iter().find(|(old, _)| leads_to(&word, old)));
            match (found, item) {
                (None, _) => item.clone(),
                (Some((_, new)), Item::Flag(flag)) if flag.is("-Xlinker") => for_linker(new.into()),
                (Some((_, new)), _) => Item::Input(Input { path: new.clone(), language: None }),
            }
        };
        CommandLine { items: self.0.items.iter().map(replace).collect() }
    }
}

fn for_linker(word: OsString) -> Item {
    Item::Flag(Flag { words: words!["-Xlinker", word] })
}

fn handed_on(flag: &Flag) -> Option<Vec<OsString>> {
    let split =
        |list: &OsStr| list.as_bytes().split(|&byte| byte == b',').map(|word| OsStr::from_bytes(word).into()).collect();
    flag.value("-Wl,").map(split).or_else(|| Some(words![flag.value("-Xlinker")?]))
}

/// The one word that the linker gets for a file, a library or a folder of libraries.
fn word(item: &Item) -> Option<OsString> {
    match item {
        Item::Input(input) => Some(input.path.clone().into()),
        Item::Flag(flag) if flag.is("-l* -L*") => Some(flag.words.join(OsStr::new(""))),
        Item::Flag(flag) => flag.value("-Xlinker").map(OsString::from),
        Item::Language(_) | Item::Output(_) => None,
    }
}

fn after(word: &OsStr, prefixes: &[&str]) -> Option<OsString> {
    prefixes.iter().find_map(|prefix| Some(OsStr::from_bytes(word.as_bytes().strip_prefix(prefix.as_bytes())?).into()))
}

fn is_same(one: &Path, other: &Path) -> bool {
    one == other || one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// `file` is as the linker found it, and the only one of its name in the link.
fn leads_to(word: &OsStr, file: &Path) -> bool {
    match after(word, &["-l", "--library="]) {
        Some(name) => {
            let usual = || OsString::from_iter(["lib".as_ref(), name.as_os_str(), ".a".as_ref()]);
            file.ends_with(after(&name, &[":"]).unwrap_or_else(usual))
        }
        None => is_same(word.as_ref(), file),
    }
}
