//! What the real compiler sees in a file, from the output of `cc FLAGS -E -dD FILE`.
//!
//! That output names the dialect, the macros of the command line and the headers. It also shows every pragma and
//! attribute, whatever macro wrote it, and those too that libclang would drop in silence.

use crate::Unit;
use crate::extensions::{unknown_attribute, unknown_pragma};
use crate::headers::Headers;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

#[derive(Debug, Default)]
pub struct Preprocessed {
    /// The compiler's own macros.
    predefined: BTreeMap<String, String>,
    /// A `-D` or a `-U` for each macro of the command line, in the order in which they take effect.
    macros: Vec<OsString>,
    headers: Headers,
    /// The first pragma or attribute that is not known to be harmless.
    unknown: Option<String>,
}

/// The name and the flags of a line marker, such as `# 1 "a.h" 1 3`.
fn line_marker(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let rest = line.strip_prefix(b"# ").filter(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    let (mut rest, mut name) = (&rest[rest.iter().position(|&byte| byte == b'"')? + 1..], Vec::new());
    loop {
        let (byte, after) = match rest {
            [] => return None,
            [b'"', flags @ ..] => return Some((name, flags)),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, after)
            }
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        name.push(byte);
        rest = after;
    }
}

impl Preprocessed {
    pub fn new(output: &[u8]) -> Preprocessed {
        let mut seen = Preprocessed::default();
        // For each open file, whether it is a system header. A later marker may say so of just a macro's text.
        let (mut open, mut file) = (Vec::new(), Vec::new());
        let (mut own_code, mut system_code) = (String::new(), String::new());
        for line in output.split(|&byte| byte == b'\n') {
            let is_system = open.last() == Some(&true);
            if let Some((name, flags)) = line_marker(line) {
                if flags.contains(&b'1') {
                    open.push(flags.contains(&b'3'));
                    seen.headers.note(OsStr::from_bytes(&name).into(), flags.contains(&b'3'));
                } else if flags.contains(&b'2') {
                    open.pop();
                }
                file = name;
            } else if let Some(pragma) = line.trim_ascii_start().strip_prefix(b"#pragma") {
                let pragma = String::from_utf8_lossy(pragma);
                seen.unknown = seen.unknown.take().or_else(|| unknown_pragma(&pragma, is_system));
            } else if line.starts_with(b"#") {
                seen.note_macro(&file, line);
            } else {
                let code = if is_system { &mut system_code } else { &mut own_code };
                code.extend([&*String::from_utf8_lossy(line), "\n"]);
            }
        }
        let attribute = || unknown_attribute(&own_code, false).or_else(|| unknown_attribute(&system_code, true));
        Preprocessed { unknown: seen.unknown.take().or_else(attribute), ..seen }
    }

    fn note_macro(&mut self, file: &[u8], directive: &[u8]) {
        let mut parts = directive.splitn(3, |&byte| byte == b' ');
        let [word, name, body] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        match (file, word) {
            (b"<built-in>", b"#define") => _ = self.predefined.insert(text(name), text(body)),
            (b"<command-line>" | b"<command line>", b"#define") => {
                self.macros.push(OsString::from_vec([b"-D", name, b"=", body].concat()));
            }
            (b"<command-line>" | b"<command line>", b"#undef") => {
                self.macros.push(OsString::from_vec([b"-U", name].concat()));
            }
            _ => {}
        }
    }

    /// The flags that give libclang the compiler's dialect, and the macros of its command line.
    pub fn flags(&self) -> Vec<OsString> {
        let has = |name: &str| self.predefined.contains_key(name);
        let number = |name: &str| self.predefined.get(name)?.trim_end_matches('L').parse::<u32>().ok();
        let year = match number("__STDC_VERSION__").unwrap_or(0) {
            ..199901 => "89",
            199901..201112 => "99",
            201112..201710 => "11",
            201710 => "17",
            // Before gcc 13, the draft of C23 had none of its keywords.
            _ if !has("__clang__") && number("__GNUC__").is_some_and(|release| release < 13) => "17",
            _ => "2x",
        };
        let standard = format!("-std={}{year}", if has("__STRICT_ANSI__") { "c" } else { "gnu" });
        let sign = if has("__CHAR_UNSIGNED__") { "-funsigned-char" } else { "-fsigned-char" };
        [standard.into(), sign.into()].into_iter().chain(self.macros.iter().cloned()).collect()
    }
}

impl Unit {
    /// Drops the regions, with a remark, if the compiler sees something in the file that libclang may not have.
    pub fn check_preprocessed(&mut self, seen: &Preprocessed) {
        let (ours, theirs) = (&self.headers, &seen.headers);
        if let Some(unknown) = &seen.unknown {
            self.give_up(&format!("Stayput does not model what `{unknown}` changes"));
        } else if let Some(path) = ours.users.difference(&theirs.all).chain(theirs.users.difference(&ours.all)).next() {
            self.give_up(&format!("only one of the C compiler and libclang includes {}", path.display()));
        }
    }
}
