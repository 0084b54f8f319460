//! Writes any text as one DOT identifier.

use crate::lexer::{Keyword, is_letter};
use std::borrow::Cow;

/// The text itself if it is a plain name or whole number, and otherwise the text in quotes.
pub fn quote(text: &str) -> Cow<'_, str> {
    let is_name = text.starts_with(is_letter) && text.chars().all(|c| is_letter(c) || c.is_ascii_digit());
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_number || (is_name && Keyword::of(text).is_none()) { text.into() } else { quoted(text).into() }
}

/// The text in quotes.
///
/// DOT cannot spell an unpaired backslash before a quote, a line break or the end of a string, so it is doubled.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    let mut unpaired_backslash = false;
    for c in text.chars() {
        if unpaired_backslash && matches!(c, '"' | '\n' | '\r') {
            out.push('\\');
        }
        if c == '"' {
            out.push('\\');
        }
        out.push(c);
        unpaired_backslash = c == '\\' && !unpaired_backslash;
    }
    if unpaired_backslash {
        out.push('\\');
    }
    out + "\""
}
