//! All that is needed to compile a unit again, in any folder and with none of the user's files.

use crate::cc::command_line::{CommandLine, Flag, Input, Language, listed};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::front;
use crate::panics::catch;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Flags that have done their work once the text is self-contained, and those for messages.
const SPENT: &str = "-I* -J* -D* -U* -A* -i* -nostdinc -undef -trigraphs -P -C -CC -H -Q -v -time -w -pedantic* -R* \
    -fintrinsic-modules-path* -finput-charset=* -fpch-* -fdiagnostics-* -fanalyzer* -fopt-info* -dump*";

/// Flags under which only the object as it was first compiled will do.
const BINDING: &str = "-B* --gcc-* -fwhole-program";

/// The bytes of the files of Fortran's modules, by name.
pub type Modules = BTreeMap<String, ByteBuf>;

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    /// The source, as the user named it.
    pub path: OsString,
    /// The current folder, as debugging information has it.
    pub folder: Option<OsString>,
    /// It includes nothing.
    pub text: ByteBuf,
    /// None for C.
    pub fortran: Option<front_fortran::Options>,
    pub modules: Modules,
    /// Of C.
    pub anchors: front_c::Anchors,
    flags: Vec<OsString>,
    /// The [kind](Compiler::kind) of its compiler.
    pub kind: (Language, bool),
    /// Its [identity](Compiler::identity). The link never runs a command that an object names.
    pub compiler: String,
}

impl Recipe {
    /// One that still lacks its text. `line` has the compiler's own flags too.
    pub fn new(input: &Input, line: &CommandLine, compiler: &Compiler) -> Option<Recipe> {
        let words = match input.is_fortran() {
            true => front::fortran::flags_for_copy(input, line),
            false => flags::for_spliced_source(line),
        };
        let is_warning = |name: &str| listed(name, "-W*") && !listed(name, "-Wa,*");
        let is_own_map = |flag: &Flag| flag.words.first() == hiding_of_folder().as_ref();
        Some(Recipe {
            path: input.path.clone().into(),
            folder: line.has("-g*").then(|| debugging_folder(line)).flatten(),
            text: ByteBuf::new(),
            fortran: None,
            modules: Modules::new(),
            anchors: Default::default(),
            flags: CommandLine::parse(words)
                .select(|flag| !flag.is(SPENT) && !is_warning(&flag.name()) && !is_own_map(flag)),
            kind: compiler.kind(),
            compiler: compiler.identity(line)?,
        })
    }

    fn language(&self) -> Language {
        if self.fortran.is_some() { Language::Fortran } else { Language::C }
    }

    pub fn is_gcc(&self) -> bool {
        self.compiler.contains("gcc version")
    }

    /// See [`share::Member::clones`].
    pub fn clones(&self) -> bool {
        let line = self.line();
        let is_highest = line.last("-O*").is_some_and(|level| level == "-O3");
        self.fortran.is_none() && self.is_gcc() && is_highest && !line.has("-fno-ipa-cp* -fPIC -fpic")
    }

    pub fn line(&self) -> CommandLine {
        CommandLine::parse(self.flags.clone())
    }

    /// Why its loops cannot be shared, although its effects are known.
    pub fn why_fixed(&self) -> Option<String> {
        let line = self.line();
        let is_foreign =
            line.select(|_| true) != self.flags || self.flags.iter().any(|word| word.as_bytes().starts_with(b"@"));
        if let Some(flag) = line.last(BINDING).or_else(|| flags::unmodelled(&line, self.language())) {
            Some(format!("it cannot be compiled again under `{flag}`"))
        } else if self.fortran.as_ref().is_some_and(|options| options.openmp) && !self.is_on("-fopenmp", "-fno-openmp")
        {
            Some("only some of its directives are live, and `-fopenmp` would wake the rest".into())
        } else if is_foreign {
            Some("its flags are not those that Stayput keeps".into())
        } else {
            let text = String::from_utf8_lossy(if self.fortran.is_some() { &[] } else { &self.text });
            (text.contains(".incbin") || text.contains(".include ")).then(|| "its assembly code reads a file".into())
        }
    }

    /// The text with `edits` made. The files of [`Recipe::modules`] must be in `folder`.
    pub fn edited(&self, edits: &ir::Edits, folder: &Path) -> Result<Vec<u8>, String> {
        catch(|| match &self.fortran {
            Some(options) => {
                let options = front_fortran::Options { folders: vec![folder.into()], ..options.clone() };
                front_fortran::edit(&self.text, &options, edits).map_err(|error| error.to_string())
            }
            None => front_c::edit(&self.text, &self.flags, &self.anchors, edits).map_err(|error| error.to_string()),
        })?
    }

    /// The flags for its text, up to the name of the file.
    pub fn flags(&self, edits: Option<&ir::Edits>) -> Vec<OsString> {
        let mut words = self.flags.clone();
        if let Some(edits) = edits {
            words.extend(flags::for_openmp_library(&self.line()));
            // Within a team gcc forgets that dummies and `restrict` pointers are apart, and must test it to use vectors.
            if self.is_gcc() && !edits.loops.is_empty() {
                words.push("--param=vect-max-version-for-alias-checks=256".into());
            }
            words.extend(self.fortran.iter().flat_map(|options| self.for_edited_fortran(options)));
        }
        [words, words!["-w", "-c", "-x", if self.fortran.is_some() { "f95" } else { "cpp-output" }]].concat()
    }

    /// `-fopenmp` alone would move large local arrays from static memory to the stack.
    fn for_edited_fortran(&self, options: &front_fortran::Options) -> Vec<OsString> {
        let is_limited = options.stack_bytes != u64::MAX && !self.is_on("-fno-automatic", "-fautomatic");
        let limit = is_limited.then(|| format!("-fmax-stack-var-size={}", options.stack_bytes));
        let is_strict = self.line().last("-std=*").is_some_and(|standard| listed(&standard, "-std=f*"));
        limit.into_iter().chain(is_strict.then(|| "-std=gnu".into())).map(OsString::from).collect()
    }

    /// The size above which gfortran keeps a local variable in static memory.
    pub fn stack_bytes(&self) -> u64 {
        let given = self.line().last("-fmax-stack-var-size=*").and_then(|flag| flag.split_once('=')?.1.parse().ok());
        let release =
            self.compiler.lines().find_map(|line| line.strip_prefix("gcc version ")?.split('.').next()?.parse().ok());
        match given {
            _ if self.is_on("-frecursive", "-fno-recursive") => u64::MAX,
            Some(bytes) => bytes,
            None if self.is_on("-fopenmp", "-fno-openmp") => u64::MAX,
            None if release.is_some_and(|release: u32| release < 10) => 32768,
            None => 65536,
        }
    }

    fn is_on(&self, on: &str, off: &str) -> bool {
        self.line().last(&format!("{on} {off}")).is_some_and(|flag| flag == on)
    }
}

/// As compilers spell it.
fn current_folder() -> Option<OsString> {
    let is_current =
        |path: &OsString| Path::new(path).is_absolute() && same_file::is_same_file(path, ".").unwrap_or(false);
    std::env::var_os("PWD").filter(is_current).or_else(|| Some(std::env::current_dir().ok()?.into()))
}

fn hiding_of_folder() -> Option<OsString> {
    Some(OsString::from_iter(["-fdebug-prefix-map=".into(), current_folder()?, "=.".into()]))
}

/// A run's report finds its loops by line tables, which change no code. Without `-g` they do not name the current folder.
pub fn with_line_tables(line: &CommandLine) -> CommandLine {
    let is_wanted = !line.has(flags::DEBUGGING) && !line.has(flags::SIDE_FILES) && !line.has(flags::PROFILING);
    let more = [Some(flags::LINE_TABLES.into()), hiding_of_folder()].into_iter().flatten().filter(|_| is_wanted);
    CommandLine::parse(more.chain(line.words()))
}

/// The current folder, after the last of the user's prefix maps that fits it.
fn debugging_folder(line: &CommandLine) -> Option<OsString> {
    let folder = current_folder()?;
    let maps = line.flags().filter_map(|flag| flag.value("-ffile-prefix-map=").or(flag.value("-fdebug-prefix-map=")));
    let mapped = maps.filter_map(|map| {
        let (from, to) = map.as_bytes().split_at(map.as_bytes().iter().rposition(|&byte| byte == b'=')?);
        Some(OsStr::from_bytes(&[&to[1..], folder.as_bytes().strip_prefix(from)?].concat()).to_owned())
    });
    mapped.last().or(Some(folder))
}
