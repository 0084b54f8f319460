//! Splits DOT text into tokens with positions.

use crate::{Error, Position};
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keyword {
    Strict,
    Graph,
    Digraph,
    Subgraph,
    Node,
    Edge,
}

impl Keyword {
    const ALL: [Self; 6] = [Self::Strict, Self::Graph, Self::Digraph, Self::Subgraph, Self::Node, Self::Edge];

    pub(crate) fn of(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|keyword| keyword.spelling().eq_ignore_ascii_case(word))
    }

    fn spelling(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Graph => "graph",
            Self::Digraph => "digraph",
            Self::Subgraph => "subgraph",
            Self::Node => "node",
            Self::Edge => "edge",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Token<'a> {
    /// A name, a number or a quoted string.
    Id(Cow<'a, str>),
    Html(Cow<'a, str>),
    Keyword(Keyword),
    Arrow {
        directed: bool,
    },
    Symbol(char),
    End,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Id(text) | Self::Html(text) => {
                write!(out, "`{}`", text.chars().take(40).collect::<String>().escape_debug())
            }
            Self::Keyword(keyword) => write!(out, "the keyword `{}`", keyword.spelling()),
            Self::Arrow { directed: true } => write!(out, "`->`"),
            Self::Arrow { directed: false } => write!(out, "`--`"),
            Self::Symbol(symbol) => write!(out, "`{symbol}`"),
            Self::End => write!(out, "the end of the file"),
        }
    }
}

const BYTE_ORDER_MARK: char = '\u{feff}';

fn is_space(c: char) -> bool {
    c.is_whitespace() || c == BYTE_ORDER_MARK
}

/// Graphviz takes everything past ASCII for a letter. Spaces and typographic quotes are kept out here, because as
/// letters they would silently change a name.
pub(crate) fn is_letter(c: char) -> bool {
    c.is_ascii_alphabetic() || c == '_' || !(c.is_ascii() || is_space(c) || matches!(c, '“' | '”' | '„'))
}

pub(crate) struct Lexer<'a> {
    rest: &'a str,
    position: Position,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { rest: text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text), position: Position { line: 1, column: 1 } }
    }

    pub(crate) fn next_token(&mut self) -> Result<(Token<'a>, Position), Error> {
        self.skip_blanks()?;
        let start = self.position;
        let token = match self.rest.chars().next() {
            None => Token::End,
            Some('"') => Token::Id(self.joined_strings()?.into()),
            Some('<') => Token::Html(self.html()?.into()),
            Some('-') if self.eat("->") => Token::Arrow { directed: true },
            Some('-') if self.eat("--") => Token::Arrow { directed: false },
            Some('-' | '.' | '0'..='9') => Token::Id(self.number()?.into()),
            Some(symbol @ ('{' | '}' | '[' | ']' | ';' | ',' | '=' | ':')) => {
                self.advance();
                Token::Symbol(symbol)
            }
            Some(c) if is_letter(c) => {
                let word = self.take_while(|c| is_letter(c) || c.is_ascii_digit());
                Keyword::of(word).map_or(Token::Id(word.into()), Token::Keyword)
            }
            Some(c) => {
                let shown = if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
                return Err(Error::new(
                    start,
                    format!("unexpected `{shown}`; put such text in straight double quotes"),
                ));
            }
        };
        Ok((token, start))
    }

    /// Takes one character. Every kind of line break comes back as `\n`.
    fn advance(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = self.rest.strip_prefix("\r\n").unwrap_or(&self.rest[c.len_utf8()..]);
        if matches!(c, '\n' | '\r') {
            self.position = Position { line: self.position.line + 1, column: 1 };
            return Some('\n');
        }
        self.position.column += 1;
        Some(c)
    }

    /// Takes `prefix`, which is ASCII on one line, if it comes next.
    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        self.position.column += prefix.len() as u32;
        true
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let from = self.rest;
        while self.rest.starts_with(&wanted) {
            self.advance();
        }
        &from[..from.len() - self.rest.len()]
    }

    fn skip_blanks(&mut self) -> Result<(), Error> {
        loop {
            self.take_while(is_space);
            let start = self.position;
            if self.eat("//") || self.eat("#") {
                self.take_while(|c| !matches!(c, '\n' | '\r'));
            } else if self.eat("/*") {
                while !self.eat("*/") {
                    self.advance().ok_or_else(|| Error::new(start, "this comment is never closed"))?;
                }
            } else {
                return Ok(());
            }
        }
    }

    /// Graphviz reads `2a` as two names, which is never what was meant, so that is an error here.
    fn number(&mut self) -> Result<&'a str, Error> {
        let (start, from) = (self.position, self.rest);
        self.eat("-");
        let digits = self.take_while(|c| is_letter(c) || c.is_ascii_digit() || c == '.');
        let text = &from[..from.len() - self.rest.len()];
        let points = digits.matches('.').count();
        if points > 1 || points == digits.len() || !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
            let token = Token::Id(text.into());
            return Err(Error::new(start, format!("{token} is neither a name nor a number; put it in double quotes")));
        }
        Ok(text)
    }

    /// Reads `"a" + "b"` as `ab`.
    fn joined_strings(&mut self) -> Result<String, Error> {
        let mut text = String::new();
        loop {
            self.string(&mut text)?;
            self.skip_blanks()?;
            if !self.eat("+") {
                return Ok(text);
            }
            self.skip_blanks()?;
        }
    }

    fn string(&mut self, text: &mut String) -> Result<(), Error> {
        let start = self.position;
        if !self.eat("\"") {
            return Err(Error::new(start, "expected a quoted string after `+`"));
        }
        let mut next = || self.advance().ok_or_else(|| Error::new(start, "this string is never closed"));
        loop {
            match next()? {
                '"' => return Ok(()),
                '\\' => match next()? {
                    '"' => text.push('"'),
                    '\n' => {}
                    other => text.extend(['\\', other]),
                },
                other => text.push(other),
            }
        }
    }

    fn html(&mut self) -> Result<String, Error> {
        let start = self.position;
        self.advance();
        let (mut text, mut depth) = (String::new(), 0);
        loop {
            let c = self.advance().ok_or_else(|| Error::new(start, "this `<` is never closed"))?;
            match c {
                '>' if depth == 0 => return Ok(text),
                '>' => depth -= 1,
                '<' => depth += 1,
                _ => {}
            }
            text.push(c);
        }
    }
}
