//! The main file as it is written: its lines, live tokens, pragmas and uses of macros.

use crate::clang::{Cursor, File, Token};
use crate::macros::Macros;
use clang_sys::CXCursor_MacroExpansion;
use region::Span;
use std::ops::Range;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Where each line begins.
#[derive(Clone, Debug, Default)]
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(source: &[u8]) -> Lines {
        let first = if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        let ends_line = |at: &usize| source[*at] == b'\n' || source[*at] == b'\r' && source.get(at + 1) != Some(&b'\n');
        Lines(std::iter::once(first).chain((0..source.len()).filter(ends_line).map(|at| at + 1)).collect())
    }

    pub fn span(&self, Range { start, end }: Range<usize>) -> Span {
        let line = self.0.partition_point(|&begin| begin <= start).max(1);
        let column = start.saturating_sub(self.0[line - 1]) + 1;
        Span { start, end: end.max(start), line: line as u32, column: column as u32 }
    }
}

/// A file's tokens without comments: those of the program, and those of each directive, `#` included.
pub fn split_directives(file: File) -> (Vec<Token>, Vec<Vec<Token>>) {
    let source = file.contents();
    let (mut code, mut directives) = (Vec::new(), Vec::<Vec<Token>>::new());
    let (mut previous_end, mut fresh_line, mut in_directive) = (0, true, false);
    for token in file.tokens() {
        if breaks_line(source.get(previous_end..token.start).unwrap_or_default()) {
            (fresh_line, in_directive) = (true, false);
        }
        previous_end = token.end;
        if token.comment {
            continue;
        }
        if std::mem::take(&mut fresh_line) && matches!(token.text.as_str(), "#" | "%:") {
            in_directive = true;
            directives.push(Vec::new());
        }
        directives.last_mut().filter(|_| in_directive).unwrap_or(&mut code).push(token);
    }
    (code, directives)
}

/// Whether white space holds the end of a line that no backslash continues.
fn breaks_line(space: &[u8]) -> bool {
    let count = |byte| space.iter().filter(|&&other| other == byte).count();
    count(b'\n').max(count(b'\r')) > count(b'\\')
}

/// A `#pragma`, a `_Pragma`, or the use of a macro that may expand to one.
pub struct Pragma {
    pub range: Range<usize>,
    pub words: Vec<String>,
    /// Whether it changes what the code under it means, as OpenMP's do.
    pub directs: bool,
}

impl Pragma {
    pub fn is_marker(&self) -> bool {
        self.words.first().is_some_and(|word| word == "scop" || word == "endscop")
    }
}

pub struct Text<'t> {
    pub file: File<'t>,
    pub lines: Lines,
    pub macros: Macros,
    /// Without directives, comments, and branches of `#if` that were not taken.
    tokens: Vec<Token>,
    /// The outermost uses of macros.
    expansions: Vec<Range<usize>>,
    pub pragmas: Vec<Pragma>,
    pub includes: Vec<Range<usize>>,
    /// From each of these offsets on, `#line` has shifted `__LINE__` by this much.
    pub line_shifts: Vec<(usize, i64)>,
}

impl<'t> Text<'t> {
    pub fn new(file: File<'t>, top_level: &[Cursor<'t>], are_directives_live: bool) -> Text<'t> {
        let mut skipped = file.skipped();
        skipped.sort_by_key(|range| range.start);
        let live = |token: &Token| range_at(&skipped, token.start).is_none();
        let (mut tokens, directives) = split_directives(file);
        tokens.retain(live);
        let mut text = Text {
            file,
            lines: Lines::new(file.contents()),
            macros: Macros::new(top_level, are_directives_live),
            tokens,
            expansions: outermost_expansions(top_level),
            pragmas: Vec::new(),
            includes: Vec::new(),
            line_shifts: Vec::new(),
        };
        directives.iter().filter(|directive| live(&directive[0])).for_each(|directive| text.note_directive(directive));
        text.note_pragma_operators();
        text.pragmas.sort_by_key(|pragma| pragma.range.start);
        text
    }

    fn note_directive(&mut self, directive: &[Token]) {
        let [hash, name, rest @ ..] = directive else { return };
        let range = hash.start..rest.last().unwrap_or(name).end;
        if name.text == "pragma" {
            let words: Vec<_> = rest.iter().map(|token| token.text.clone()).collect();
            let directs = words.first().is_some_and(|word| self.macros.line_directs(word));
            self.pragmas.push(Pragma { range, directs, words });
        } else if name.text.starts_with("include") {
            self.includes.push(range);
        } else if (name.text == "line" || name.text.parse::<u32>().is_ok())
            && let Some(next) = self.next_token(range.end).map(|token| token.start)
        {
            let shift = i64::from(self.file.at(next).presumed().1) - i64::from(self.lines.span(next..next).line);
            self.line_shifts.push((range.end, shift));
        }
    }

    fn note_pragma_operators(&mut self) {
        let mut found = Vec::new();
        for token in self.tokens.iter().filter(|token| self.macros.pragmas.contains(&token.text)) {
            let mut range = self.expansion_at(token.start).unwrap_or(token.start..token.end);
            // The record of an expansion may end before the arguments of what it expands to.
            if self.tokens_in(range.clone()).len() == 1 && self.macros.pragma_text(&token.text).is_none() {
                range.end = self.past_arguments(range.end);
            }
            let tokens = self.tokens_in(range.clone());
            let text = match tokens {
                [operator, _, text, _] if operator.text == "_Pragma" => Some(&*text.text),
                [name] => self.macros.pragma_text(&name.text),
                _ => None,
            };
            let text = text.and_then(|literal| literal.split('"').nth(1)).unwrap_or_default();
            let words = text.split([' ', '\t', '(']).filter(|word| !word.is_empty()).map(String::from).collect();
            found.push(Pragma { range, words, directs: self.macros.any_directing_pragma(tokens) });
        }
        self.pragmas.extend(found);
    }

    /// The first token that begins at `offset` or later.
    pub fn next_token(&self, offset: usize) -> Option<&Token> {
        self.tokens.get(self.tokens.partition_point(|token| token.start < offset))
    }

    /// The tokens that begin in `range`.
    pub fn tokens_in(&self, range: Range<usize>) -> &[Token] {
        let index = |offset| self.tokens.partition_point(|token| token.start < offset);
        self.tokens.get(index(range.start)..index(range.end)).unwrap_or_default()
    }

    /// The pragmas that begin in `range`, markers aside.
    pub fn pragmas_in(&self, range: Range<usize>) -> impl Iterator<Item = &Pragma> {
        let first = self.pragmas.partition_point(|pragma| pragma.range.start < range.start);
        self.pragmas[first..].iter().take_while(move |pragma| pragma.range.start < range.end).filter(|p| !p.is_marker())
    }

    pub fn expansion_at(&self, offset: usize) -> Option<Range<usize>> {
        range_at(&self.expansions, offset)
    }

    /// Whether `literal` may be a `__LINE__` within a use of a macro that takes several lines. Compilers disagree on
    /// those.
    pub fn is_unsure_line(&self, literal: Cursor) -> bool {
        let start = literal.start();
        let Some(expansion) = self.expansion_at(start.offset()).filter(|_| self.file.holds(start)) else {
            return false;
        };
        self.lines.span(expansion.clone()).line != self.lines.span(expansion.end..expansion.end).line
            && self.tokens_in(expansion).iter().any(|token| self.macros.numbering.contains(&token.text))
    }

    /// The text that `cursor` comes from, with whole uses of macros, if it is in the main file.
    pub fn reach(&self, cursor: Cursor) -> Option<Range<usize>> {
        let (start, end) = (cursor.start(), cursor.end());
        if !self.file.holds(start) || !self.file.holds(end) {
            return None;
        }
        if end.written_in_main_file() {
            return Some(start.offset()..end.offset());
        }
        // An extent that ends in a macro's argument is cut short.
        Some(start.offset()..self.past_arguments(self.expansion_at(end.offset())?.end))
    }

    /// A macro may expand to the name of another, whose arguments follow it.
    fn past_arguments(&self, mut end: usize) -> usize {
        let mut depth = 0;
        for token in self.tokens_in(end..usize::MAX) {
            if depth == 0 && token.text != "(" {
                break;
            }
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            end = token.end;
        }
        end
    }
}

/// The one of the sorted, disjoint `ranges` that holds `offset`.
fn range_at(ranges: &[Range<usize>], offset: usize) -> Option<Range<usize>> {
    ranges.get(ranges.partition_point(|range| range.end <= offset)).filter(|range| range.contains(&offset)).cloned()
}

fn outermost_expansions(top_level: &[Cursor]) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> = top_level
        .iter()
        .filter(|cursor| cursor.kind() == CXCursor_MacroExpansion && cursor.start().written_in_main_file())
        .map(|cursor| cursor.start().offset()..cursor.end().offset())
        .collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|inner, outer| {
        let nested = inner.start < outer.end;
        if nested {
            outer.end = outer.end.max(inner.end);
        }
        nested
    });
    ranges
}
