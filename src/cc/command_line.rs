//! Reads a compiler's arguments, far enough to tell inputs from flags and to know what is to be made.

use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Flags of gcc and clang whose value may be the next word.
const TAKES_VALUE: &str = "-o -x -I -D -U -L -l -B -A -F -T -u -e -z -MF -MT -MQ -MJ -include -imacros -include-pch \
    -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib -ivfsoverlay \
    -Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target -arch -rpath -framework -specs -wrapper -aux-info \
    -dumpbase -dumpbase-ext -dumpdir --param --sysroot --output --language --include --config --serialize-diagnostics \
    --parallel --layout --profile-use -J -fintrinsic-modules-path";

/// Endings that the compiler compiles, with those of Fortran. It hands every other file to the linker.
const SOURCE_ENDINGS: &str = "c i h s S sx cc cp cpp cxx c++ C CPP ii m mm";
const FORTRAN_ENDINGS: &str = "f for ftn fpp F FOR FTN FPP f90 F90 f95 F95 f03 F03 f08 F08";

/// gcc's own limit, which ends a response file that names itself.
const MOST_RESPONSE_FILES: usize = 2000;

/// Whether `word` is in a list of words with spaces between them. A last `*` stands for any ending.
pub fn listed(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|entry| entry.strip_suffix('*').map_or(word == entry, |start| word.starts_with(start)))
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

    fn output(&self) -> Option<&OsStr> {
        self.value("-o").or_else(|| self.value("--output=")).or_else(|| self.value("--output"))
    }

    fn language(&self) -> Option<&OsStr> {
        self.value("-x").or_else(|| self.value("--language=")).or_else(|| self.value("--language"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub path: PathBuf,
    /// The value of the `-x` in force.
    pub language: Option<OsString>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
            let mut flag = Flag { words: vec![word] };
            if flag.is(TAKES_VALUE) {
                flag.words.extend(words.next());
            }
            items.push(if let Some(name) = flag.language() {
                language = (name != "none").then(|| name.to_owned());
                Item::Language(flag)
            } else if flag.output().is_some() {
                Item::Output(flag)
            } else {
                Item::Flag(flag)
            });
        }
        CommandLine { items }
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
            Item::Output(flag) => flag.output().map(Path::new),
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
        let value_missing = self.flags().any(|flag| flag.is(TAKES_VALUE) && flag.words.len() == 1);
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
