//! Preprocessed text as tokens, each with its line in the user's files.
//!
//! libclang does not say where the `;` of a loop's head or an attribute is, and asking it for tokens is slow. Without
//! macros, a few rules find them. Each character of an operator is a token of its own here.

use crate::Error;
use crate::error::refuse;
use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Token {
    pub start: usize,
    pub end: usize,
    pub line: Line,
    /// For a bracket, the other of its pair. Any other token is its own.
    pub partner: usize,
}

#[derive(Clone, Copy)]
pub struct Line {
    /// In [`Source::files`].
    pub file: usize,
    pub number: u32,
}

pub struct File<'s> {
    /// As line markers have it, in quotes.
    pub spelling: &'s [u8],
    pub is_system: bool,
}

/// A line that begins with `#`.
pub struct Directive {
    pub bytes: Range<usize>,
    pub line: Line,
    /// The token after it.
    pub next: usize,
    /// For a pragma, the identifiers and numbers that follow `#pragma`.
    pub words: Vec<String>,
}

pub struct Source<'s> {
    pub text: &'s [u8],
    pub tokens: Vec<Token>,
    pub directives: Vec<Directive>,
    /// The first is the unit's own.
    pub files: Vec<File<'s>>,
}

pub fn is_word_part(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

pub fn words(text: &[u8]) -> impl Iterator<Item = String> {
    text.split(|&byte| !is_word_part(byte))
        .filter(|word| !word.is_empty())
        .map(|word| String::from_utf8_lossy(word).into())
}

/// The length of the string or character constant that `text` begins with.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] && text[at] != b'\n' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

fn token_length(text: &[u8]) -> Result<usize, Error> {
    let length = |goes_on: &dyn Fn(usize) -> bool| (1..text.len()).find(|&at| !goes_on(at)).unwrap_or(text.len());
    Ok(match text {
        [b'"' | b'\'', ..] => quoted_length(text),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => length(&|at| match text[at] {
            b'+' | b'-' => b"eEpP".contains(&text[at - 1]),
            byte => is_word_part(byte) || byte == b'.' || byte == b'\'',
        }),
        [b'<', b'%' | b':', ..] => return refuse("a digraph"),
        [first, ..] if is_word_part(*first) => {
            let end = length(&|at| is_word_part(text[at]));
            if text[end - 1] == b'R' && text.get(end) == Some(&b'"') {
                return refuse("a raw string");
            }
            end
        }
        _ => 1,
    })
}

impl<'s> Source<'s> {
    pub fn new(text: &'s [u8]) -> Result<Source<'s>, Error> {
        let mut source = Source { text, tokens: Vec::new(), directives: Vec::new(), files: Vec::new() };
        let (mut at, mut line) = (0, Line { file: 0, number: 1 });
        let (mut open, mut files) = (Vec::new(), HashMap::new());
        if text.windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n') {
            return refuse("a line that ends in a carriage return alone");
        }
        while at < text.len() {
            let rest = &text[at..];
            let line_length = || rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
            at += match rest {
                [b'\n', ..] => {
                    line.number = line.number.wrapping_add(1);
                    1
                }
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0, ..] => 1,
                [b'/', b'/', ..] => line_length(),
                [b'/', b'*', inside @ ..] => {
                    let length = inside.windows(2).position(|pair| pair == b"*/").map_or(rest.len(), |end| end + 4);
                    let lines = rest[..length].iter().filter(|&&byte| byte == b'\n').count();
                    line.number = line.number.wrapping_add(lines as u32);
                    length
                }
                [b'#', ..] => {
                    line = source.directive(at..at + line_length(), line, &mut files);
                    line_length()
                }
                _ => {
                    let length = token_length(rest)?;
                    source.token(at..at + length, line, &mut open)?;
                    length
                }
            };
        }
        if source.files.is_empty() {
            source.files.push(File { spelling: b"\"<stdin>\"", is_system: false });
        }
        if open.is_empty() { Ok(source) } else { refuse("a bracket that is not closed") }
    }

    fn token(&mut self, Range { start, end }: Range<usize>, line: Line, open: &mut Vec<usize>) -> Result<(), Error> {
        let number = self.tokens.len();
        self.tokens.push(Token { start, end, line, partner: number });
        match self.text[start] {
            b'(' | b'[' | b'{' => open.push(number),
            b')' | b']' | b'}' => {
                let Some(opening) = open.pop() else { return refuse("a bracket that is not opened") };
                (self.tokens[number].partner, self.tokens[opening].partner) = (opening, number);
            }
            _ => {}
        }
        Ok(())
    }

    /// Notes a directive, and gives the line that it counts as.
    fn directive(&mut self, bytes: Range<usize>, line: Line, files: &mut HashMap<&'s [u8], usize>) -> Line {
        let text = &self.text[bytes.clone()];
        let quote = text.iter().position(|&byte| byte == b'"').unwrap_or(text.len());
        let mut head = words(&text[..quote]).skip_while(|word| word == "line");
        let first = head.next().unwrap_or_default();
        let pragma = if first == "pragma" { head.collect() } else { Vec::new() };
        self.directives.push(Directive { bytes, line, next: self.tokens.len(), words: pragma });
        let Ok(number) = first.parse::<u32>() else { return line };
        let mut file = line.file;
        if quote < text.len() {
            let (spelling, flags) = text[quote..].split_at(quoted_length(&text[quote..]));
            file = *files.entry(spelling).or_insert(self.files.len());
            if file == self.files.len() {
                // gcc also puts a 3 before each use of a system header's macro. A 1 says that a file is entered.
                self.files.push(File { spelling, is_system: flags.starts_with(b" 1 3") });
            }
        }
        Line { file, number: number.wrapping_sub(1) }
    }

    /// gcc writes `α` in an identifier as `\U000003b1`, and libclang names it `α`. This gives the text with libclang's
    /// names, if they differ.
    pub fn with_plain_names(&self) -> Option<Vec<u8>> {
        let mut text = None;
        for at in (0..self.tokens.len()).filter(|&at| self.is_identifier(at) && self.word(at).contains('\\')) {
            let mut pieces = self.word(at).split('\\');
            let mut name = pieces.next()?.to_owned();
            for piece in pieces {
                let (code, rest) = piece.split_at_checked(if piece.starts_with('U') { 9 } else { 5 })?;
                name.push(char::from_u32(u32::from_str_radix(code.get(1..)?, 16).ok()?)?);
                name += rest;
            }
            let token = &mut text.get_or_insert_with(|| self.text.to_vec())[self.bytes(at..at + 1)];
            blank(token);
            token[..name.len()].copy_from_slice(name.as_bytes());
        }
        text
    }

    /// The text of a token, or nothing past the end.
    pub fn word(&self, token: usize) -> &'s str {
        let bytes = self.tokens.get(token).map_or(&[][..], |token| &self.text[token.start..token.end]);
        std::str::from_utf8(bytes).unwrap_or("\"\"")
    }

    pub fn words(&self, tokens: Range<usize>) -> impl Iterator<Item = &'s str> {
        tokens.map(|token| self.word(token))
    }

    pub fn is_identifier(&self, token: usize) -> bool {
        self.word(token).bytes().next().is_some_and(|first| is_word_part(first) && !first.is_ascii_digit())
    }

    pub fn is_system(&self, token: usize) -> bool {
        self.files[self.tokens[token].line.file].is_system
    }

    /// The first token that ends after `offset`.
    pub fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.end <= offset)
    }

    /// The token after this one, or after all that it opens.
    pub fn skip(&self, token: usize) -> usize {
        self.tokens.get(token).map_or(token, |found| found.partner.max(token)) + 1
    }

    /// Those of `tokens` that are in no brackets within them, and the brackets that open.
    pub fn outermost(&self, tokens: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(tokens.start), |&token| Some(self.skip(token)))
            .take_while(move |&at| at < tokens.end)
    }

    /// The first `;` from `token` on, outside brackets.
    pub fn semicolon(&self, token: usize) -> Option<usize> {
        self.outermost(token..self.tokens.len()).find(|&at| self.word(at) == ";")
    }

    pub fn bytes(&self, tokens: Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end
    }

    /// The directives between `token` and the one before it.
    pub fn directives_before(&self, token: usize) -> &[Directive] {
        let rest = &self.directives[self.directives.partition_point(|directive| directive.next < token)..];
        &rest[..rest.partition_point(|directive| directive.next == token)]
    }

    pub fn is_attribute(&self, token: usize) -> bool {
        matches!(self.word(token), "__attribute__" | "__attribute")
    }

    pub fn is_asm(&self, token: usize) -> bool {
        matches!(self.word(token), "asm" | "__asm" | "__asm__")
    }

    /// The names of the attributes among `tokens`, without the underscores around them.
    pub fn attributes(&self, tokens: Range<usize>) -> impl Iterator<Item = &'s str> {
        let list = |at: usize| match self.word(at) {
            "[" if self.word(at + 1) == "[" => Some(at + 1),
            _ => (self.is_attribute(at) && self.word(at + 2) == "(").then_some(at + 2),
        };
        let names = tokens.filter_map(list).flat_map(|open| self.outermost(open + 1..self.tokens[open].partner));
        names.map(|name| self.word(name).trim_matches('_'))
    }

    /// The text that makes what follows it count as `line`.
    pub fn marker(&self, line: Line) -> Vec<u8> {
        let File { spelling, is_system } = self.files[line.file];
        [format!("\n# {} ", line.number).as_bytes(), spelling, if is_system { b" 3\n" } else { b"\n" }].concat()
    }
}

impl File<'_> {
    pub fn name(&self) -> String {
        let (mut name, mut rest) = (Vec::new(), self.spelling.get(1..self.spelling.len() - 1).unwrap_or_default());
        loop {
            let (byte, after) = match rest {
                [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', after @ ..] => {
                    ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), after)
                }
                [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
                [] => return String::from_utf8_lossy(&name).into(),
            };
            name.push(byte);
            rest = after;
        }
    }
}

/// Puts spaces in the place of all but the ends of lines.
pub fn blank(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}
