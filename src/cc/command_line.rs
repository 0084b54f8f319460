//! Reads a compiler's arguments, far enough to tell inputs from flags and to know what is to be made.

use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Flags of gcc and clang whose value may be the next word.
const TAKES_VALUE: &str = "-o -x -I -D -U -L -l -B -A -F -T -u -e -z -MF -MT -MQ -MJ -include -imacros -include-pch \
    -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -ivfsoverlay \
    -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target -arch -rpath -framework -specs -wrapper -aux-info \
    -dumpbase -dumpbase-ext -dumpdir --param --sysroot --config --serialize-diagnostics --parallel --layout \
    --profile-use --dump-after -J -fintrinsic-modules-path";

/// Long names of flags, and the usual ones. A value is joined to a usual name that ends in `=`, and else is a word.
const LONG_WITH_VALUE: &str = "--output:-o --language:-x --define-macro:-D --undefine-macro:-U --include:-include \
    --imacros:-imacros --include-directory:-I --include-directory-after:-idirafter --include-prefix:-iprefix \
    --include-with-prefix:-iwithprefix --include-with-prefix-after:-iwithprefix --library-directory:-L --prefix:-B \
    --include-with-prefix-before:-iwithprefixbefore --assert:-A --for-linker:-Xlinker --for-assembler:-Xassembler \
    --force-link:-u --entry:-e --std:-std= --specs:-specs= --dumpbase:-dumpbase --dumpdir:-dumpdir";

/// The same for those that take no value, or one after `=`.
const LONG_ALONE: &str = "--compile:-c --assemble:-S --preprocess:-E --ansi:-ansi --optimize:-O --debug:-g \
    --all-warnings:-Wall --extra-warnings:-Wextra --no-warnings:-w --pedantic:-pedantic --verbose:-v --pipe:-pipe \
    --pedantic-errors:-pedantic-errors --trigraphs:-trigraphs --no-standard-includes:-nostdinc --shared:-shared \
    --static:-static --save-temps:-save-temps --dependencies:-M --user-dependencies:-MM --write-dependencies:-MD \
    --write-user-dependencies:-MMD --no-standard-libraries:-nostdlib --include-barrier:-I-";

/// Endings that the compiler compiles, with those of Fortran. It hands every other file to the linker.
const SOURCE_ENDINGS: &str = "c i h s S sx cc cp cpp cxx c++ C CPP ii m mm";
const FORTRAN_ENDINGS: &str = "f for ftn fpp F FOR FTN FPP f90 F90 f95 F95 f03 F03 f08 F08";

/// gcc's own limit, which ends a response file that names itself.
const MOST_RESPONSE_FILES: usize = 2000;

/// Whether `word` is in a list of words with spaces between them. A `*` stands for any text.
pub fn listed(word: &str, list: &str) -> bool {
    fn fits(word: &str, pattern: &str) -> bool {
        let Some((start, rest)) = pattern.split_once('*') else { return word == pattern };
        word.strip_prefix(start)
            .is_some_and(|word| (0..=word.len()).filter_map(|k| word.get(k..)).any(|end| fits(end, rest)))
    }
    list.split_whitespace().any(|entry| fits(word, entry))
}

/// A flag, with its value if that is a word of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub words: Vec<OsString>,
}

impl Flag {
    /// The first word.
    pub fn name(&self) -> String {
        self.words[0].to_string_lossy().into_owned()
    }

    pub fn is(&self, list: &str) -> bool {
        listed(&self.name(), list)
    }

    /// The `X` of `-L X` or `-LX`, for the prefix `-L`.
    pub fn value(&self, prefix: &str) -> Option<&OsStr> {
        let rest = self.words[0].as_bytes().strip_prefix(prefix.as_bytes())?;
        match self.words.get(1) {
            Some(value) => rest.is_empty().then_some(value.as_os_str()),
            None => (!rest.is_empty()).then(|| OsStr::from_bytes(rest)),
        }
    }

    /// The flag that begins with `word`, under its usual name. It takes its value from `rest`.
    fn read(word: OsString, rest: &mut impl Iterator<Item = OsString>) -> Flag {
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let (name, value) = (parts.next().unwrap_or_default(), parts.next());
        let usual = |table: &'static str| {
            table
                .split_whitespace()
                .filter_map(|pair| pair.split_once(':'))
                .find(|pair| name == pair.0)
                .map(|pair| pair.1)
        };
        let joined = |name: &str, value: &OsStr| vec![OsString::from_iter([name.as_ref(), value])];
        let words = if let Some(usual) = usual(LONG_WITH_VALUE) {
            match value.map(OsString::from).or_else(|| rest.next()) {
                Some(value) if usual.ends_with('=') => joined(usual, &value),
                Some(value) => words![usual, value],
                None => words![&word],
            }
        } else if let Some(usual) = usual(LONG_ALONE).filter(|usual| value.is_none() || listed(usual, "-O -g")) {
            joined(usual, value.unwrap_or_default())
        } else {
            let value = listed(&word.to_string_lossy(), TAKES_VALUE).then(|| rest.next()).flatten();
            [word.clone()].into_iter().chain(value).collect()
        };
        Flag { words }
    }

    fn lacks_value(&self) -> bool {
        let is_long = LONG_WITH_VALUE.split_whitespace().any(|pair| pair.split(':').next() == Some(&self.name()));
        self.words.len() == 1 && (is_long || self.is(TAKES_VALUE))
    }

    /// The words that a `-Wp,` or an `-Xpreprocessor` hands on.
    fn for_preprocessor(&self) -> Option<Vec<OsString>> {
        let list = |list: &OsStr| {
            list.as_bytes().split(|&byte| byte == b',').map(|word| OsStr::from_bytes(word).into()).collect()
        };
        self.value("-Wp,").map(list).or_else(|| Some(vec![self.value("-Xpreprocessor")?.into()]))
    }

    /// A `-Wp,` for each flag in a `-Wp,` list, so that they can be told apart. Any other flag is itself.
    fn split(self) -> Vec<Flag> {
        let Some(words) = self.for_preprocessor().filter(|_| self.is("-Wp,*")) else { return vec![self] };
        let flag = |words: &[OsString]| OsString::from_iter(["-Wp,".into(), words.join(OsStr::new(","))]);
        let groups = words.chunk_by(|_, next| !next.as_bytes().starts_with(b"-"));
        groups.map(|words| Flag { words: vec![flag(words)] }).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub path: PathBuf,
    /// The value of the `-x` in force.
    pub language: Option<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Language {
    #[default]
    C,
    Fortran,
}

impl Input {
    pub fn ending(&self) -> String {
        self.path.extension().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    /// None if Stayput has no front end for it.
    pub fn language(&self) -> Option<Language> {
        let (name, fortran) = match &self.language {
            Some(name) => (name.to_string_lossy().into_owned(), "f77* f95*"),
            None => (self.ending(), FORTRAN_ENDINGS),
        };
        if name == "c" { Some(Language::C) } else { listed(&name, fortran).then_some(Language::Fortran) }
    }

    pub fn is_fortran(&self) -> bool {
        self.language() == Some(Language::Fortran)
    }

    pub fn is_source(&self) -> bool {
        self.language.is_some() || self.is_fortran() || listed(&self.ending(), SOURCE_ENDINGS)
    }

    /// The words that name this input and its language, as the last of a command.
    pub fn words(&self) -> Vec<OsString> {
        let language = self.language.iter().flat_map(|language| ["-x".into(), language.clone()]);
        language.chain([self.path.clone().into()]).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Flag(Flag),
    Input(Input),
    /// A `-x`. It is also noted in the inputs that follow.
    Language(Flag),
    Output(Flag),
}

impl Item {
    pub fn words(&self) -> Vec<OsString> {
        match self {
            Item::Flag(flag) | Item::Language(flag) | Item::Output(flag) => flag.words.clone(),
            Item::Input(input) => vec![input.path.clone().into()],
        }
    }
}

/// Where the compiler is asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// No code is made: preprocessing, a question such as `--version`, or a command that the compiler will refuse.
    NoCode,
    Assembly,
    Objects,
    Link,
}

#[derive(Clone, Debug, Default)]
pub struct CommandLine {
    /// In the user's order, which matters to the linker.
    pub items: Vec<Item>,
}

impl CommandLine {
    /// Takes words whose response files are already expanded.
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> CommandLine {
        let (mut words, mut items, mut language) = (words.into_iter(), Vec::new(), None);
        while let Some(word) = words.next() {
            if !word.as_bytes().starts_with(b"-") || word == "-" {
                items.push(Item::Input(Input { path: word.into(), language: language.clone() }));
                continue;
            }
            let flag = Flag::read(word, &mut words);
            if let Some(name) = flag.value("-x") {
                language = (name != "none").then(|| name.to_owned());
                items.push(Item::Language(flag));
            } else if flag.value("-o").is_some() {
                items.push(Item::Output(flag));
            } else {
                items.extend(flag.split().into_iter().map(Item::Flag));
            }
        }
        CommandLine { items }
    }

    /// With the flags that are handed on to the preprocessor as flags of their own. They take effect last.
    pub fn unwrapped(&self) -> CommandLine {
        let handed = CommandLine::parse(self.flags().filter_map(Flag::for_preprocessor).flatten());
        let mut line = self.clone();
        line.take("-Wp,* -Xpreprocessor");
        line.items.extend(handed.flags().cloned().map(Item::Flag));
        line
    }

    /// All but `-o` and `-x`.
    pub fn flags(&self) -> impl Iterator<Item = &Flag> {
        self.items.iter().filter_map(|item| if let Item::Flag(flag) = item { Some(flag) } else { None })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.items.iter().filter_map(|item| if let Item::Input(input) = item { Some(input) } else { None })
    }

    pub fn output(&self) -> Option<&Path> {
        self.items.iter().rev().find_map(|item| match item {
            Item::Output(flag) => flag.value("-o").map(Path::new),
            _ => None,
        })
    }

    pub fn has(&self, list: &str) -> bool {
        self.flags().any(|flag| flag.is(list))
    }

    /// The name of the last flag in `list`, which is the one that counts.
    pub fn last(&self, list: &str) -> Option<String> {
        self.flags().filter(|flag| flag.is(list)).last().map(Flag::name)
    }

    /// The words of the flags that `keep` accepts.
    pub fn select(&self, keep: impl Fn(&Flag) -> bool) -> Vec<OsString> {
        self.flags().filter(|flag| keep(flag)).flat_map(|flag| flag.words.clone()).collect()
    }

    /// Removes the flags in `list`, and says whether there was one.
    pub fn take(&mut self, list: &str) -> bool {
        let found = self.has(list);
        self.items.retain(|item| !matches!(item, Item::Flag(flag) if flag.is(list)));
        found
    }

    pub fn words(&self) -> Vec<OsString> {
        self.items.iter().flat_map(Item::words).collect()
    }

    pub fn goal(&self) -> Goal {
        let no_code = self.has("-E -M -MM -fsyntax-only --analyze -### --version --help=* -dumpversion -dumpmachine")
            || self.has("-dumpfullversion -dumpspecs -print-* --print-* -show* --show*");
        let value_missing = self.flags().any(Flag::lacks_value);
        let only_headers = self.inputs().all(|input| match &input.language {
            Some(language) => language.as_bytes().ends_with(b"-header"),
            None => input.path.extension().is_some_and(|ending| ending == "h"),
        });
        let has_inputs = self.inputs().next().is_some();
        let links_libraries_only = !has_inputs && self.output().is_some() && self.has("-l* -Wl,*");
        let shared_output = self.output().is_some() && self.inputs().filter(|input| input.is_source()).count() > 1;
        if no_code || value_missing || (only_headers && !links_libraries_only) || (shared_output && self.has("-c -S")) {
            Goal::NoCode
        } else if self.has("-S") {
            Goal::Assembly
        } else if self.has("-c") {
            Goal::Objects
        } else {
            Goal::Link
        }
    }
}

/// Replaces each `@FILE` by the words in that file. As in gcc, one that cannot be read stays as it is.
pub fn expand_response_files(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let mut pending: Vec<OsString> = words.into_iter().rev().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        match path.and_then(|path| std::fs::read(path).ok()) {
            Some(text) => {
                files += 1;
                ensure!(files <= MOST_RESPONSE_FILES, "too many response files: does {} name itself?", word.display());
                pending.extend(split_response_file(&text).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    Ok(expanded)
}

/// gcc's rules differ from a shell's: there are no comments, and a backslash escapes even inside single quotes.
fn split_response_file(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).iter().copied();
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

/// The text of a response file that holds `words`.
pub fn response_file(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
pub fn parse_words(text: &str) -> CommandLine {
    CommandLine::parse(text.split_whitespace().map(OsString::from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_flags_are_not_inputs() {
        let line = parse_words("-include x.c -MF d.c -o out.c a.c -x c b.txt -xnone c.o -Xlinker -c -l m");
        let inputs: Vec<_> =
            line.inputs().map(|input| (input.path.to_str().unwrap(), input.language() == Some(Language::C))).collect();
        assert_eq!(inputs, [("a.c", true), ("b.txt", true), ("c.o", false)]);
        assert_eq!(line.output(), Some(Path::new("out.c")));
        assert_eq!(line.goal(), Goal::Link);
    }

    #[test]
    fn a_flag_has_one_name() {
        let long =
            "--std c11 --define-macro=A=1 --include-directory x --optimize=2 --compile --output=a.o -Wp,-MD,d,-DB";
        let usual = parse_words("-std=c11 -D A=1 -I x -O2 -c -o a.o -Wp,-MD,d -Wp,-DB");
        assert_eq!(parse_words(long).items, usual.items);
        assert_eq!(parse_words("a.c --std").goal(), Goal::NoCode);
    }

    #[test]
    fn the_preprocessors_own_flags_come_last() {
        let line = parse_words("-Wp,-DA=1,-I,x -Xpreprocessor -U -Xpreprocessor B -DA=2 a.c");
        assert_eq!(line.unwrapped().items, parse_words("-DA=2 a.c -DA=1 -I x -U B").items);
    }

    #[test]
    fn the_earliest_stop_is_the_goal() {
        for (words, goal) in [
            ("", Goal::NoCode),
            ("-v", Goal::NoCode),
            ("-c -E a.c", Goal::NoCode),
            ("-MM a.c", Goal::NoCode),
            ("a.h -o a.gch", Goal::NoCode),
            ("-c a.c -o", Goal::NoCode),
            ("-c a.c b.c -o a.o", Goal::NoCode),
            ("-c -S a.c", Goal::Assembly),
            ("-MD -c a.c -oa.o", Goal::Objects),
            ("-v a.c b.c -o a", Goal::Link),
            ("-L. -lmain -o a", Goal::Link),
        ] {
            assert_eq!(parse_words(words).goal(), goal, "{words}");
        }
    }

    #[test]
    fn response_files_follow_gcc() {
        let words = split_response_file(b"\xef\xbb\xbf-DA=#1\r\n'b c'\t\"d\\\"e\" f\\ g '' 'h\\'i'");
        assert_eq!(words, ["-DA=#1", "b c", "d\"e", "f g", "", "h'i"]);
        assert_eq!(split_response_file(&response_file(&words)), words);
    }
}
