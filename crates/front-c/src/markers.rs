//! Pairs the markers, and finds the statements between each pair.

use crate::Error;
use crate::clang::{Cursor, Token};
use crate::layout::{Item, is_label};
use crate::text::{Pragma, Text};
use clang_sys::CXCursor_FunctionDecl;
use std::ops::Range;

/// An opening marker and its closing one.
pub struct Pair {
    pub open: Range<usize>,
    pub close: Range<usize>,
}

/// The statements of one region.
pub struct Marked<'t> {
    pub function: Cursor<'t>,
    pub range: Range<usize>,
    pub items: Vec<Item<'t>>,
    /// The statements that it lies within, outermost first.
    pub around: Vec<Item<'t>>,
}

/// Whether `source` may hold a marker. Needs no libclang.
pub fn has_markers(source: &[u8]) -> bool {
    let words = || source.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words().any(|word| word == b"scop" || word == b"endscop")
        && words().any(|word| word == b"pragma" || word == b"_Pragma")
}

fn error(text: &Text, marker: &Range<usize>, message: impl Into<String>) -> Error {
    Error::Marker { span: text.lines.span(marker.clone()), message: message.into() }
}

fn line(text: &Text, marker: &Range<usize>) -> u32 {
    text.lines.span(marker.clone()).line
}

pub fn pairs(text: &Text) -> Result<Vec<Pair>, Error> {
    let mut pairs = Vec::new();
    let mut open: Option<&Range<usize>> = None;
    for Pragma { range, words, .. } in text.pragmas.iter().filter(|pragma| pragma.is_marker()) {
        match (words[0] == "scop", open.take()) {
            (true, None) => open = Some(range),
            (false, Some(open)) => pairs.push(Pair { open: open.clone(), close: range.clone() }),
            (false, None) => return Err(error(text, range, "`#pragma endscop` has no `#pragma scop` before it")),
            (true, Some(outer)) => {
                let message = format!("`#pragma scop` is nested in the region that line {} opens", line(text, outer));
                return Err(error(text, range, message));
            }
        }
    }
    open.map_or(Ok(pairs), |open| Err(error(text, open, "`#pragma scop` has no `#pragma endscop` after it")))
}

pub fn locate<'t>(text: &Text<'t>, top_level: &[Cursor<'t>], pair: &Pair) -> Result<Marked<'t>, Error> {
    let (function, body) = top_level
        .iter()
        .filter(|cursor| cursor.kind() == CXCursor_FunctionDecl && text.file.holds(cursor.location()))
        .filter_map(|&function| Some((function, function.body()?)))
        .find(|&(_, body)| text.reach(body).is_some_and(|reach| reach.contains(&pair.open.start)))
        .ok_or_else(|| error(text, &pair.open, "`#pragma scop` is not inside a function"))?;
    let mut marked = Marked { function, range: pair.open.start..pair.close.end, items: Vec::new(), around: Vec::new() };
    let tokens = text.tokens_in(pair.open.end..pair.close.start);
    let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return Ok(marked) };
    let begins_before = |item: &Item| item.statements[0].start().offset() < first.start;
    let mut candidates = text.block(body);
    while let Some(outer) = candidates.iter().find(|item| begins_before(item) && item.range.end >= last.end).cloned() {
        candidates = text
            .lists(&outer)
            .into_iter()
            .find(|list| list.last().is_some_and(|item| item.range.end > first.start))
            .unwrap_or_default();
        marked.around.push(outer);
    }
    for mut item in candidates.into_iter().filter(|item| item.range.end > first.start) {
        while begins_before(&item)
            && matches!(item.statements[..], [only] if is_label(only))
            && let Some(labelled) = text.lists(&item).into_iter().flatten().next()
        {
            item = labelled;
        }
        if item.statements[0].start().offset() < last.end {
            marked.items.push(item);
        }
    }
    let covered = |offset| {
        let item = marked.items.get(marked.items.partition_point(|item| item.range.end <= offset));
        item.is_some_and(|item| item.range.contains(&offset)) || text.expansion_at(offset).is_some()
    };
    // Other tokens may lie between statements, such as those of an attribute.
    let is_structural = |token: &Token| marked.items.is_empty() || matches!(&*token.text, "{" | "}" | "else" | "while");
    if marked.items.iter().any(|item| begins_before(item) || item.range.end > last.end)
        || tokens.iter().any(|token| is_structural(token) && !covered(token.start))
    {
        let message = format!(
            "`#pragma endscop` and the `#pragma scop` on line {} do not enclose whole statements of the same block",
            line(text, &pair.open)
        );
        return Err(error(text, &pair.close, message));
    }
    Ok(marked)
}
