//! Which text belongs to which statement.
//!
//! A statement can be replaced only if some run of the file's bytes expands to it and to nothing else. Macros break
//! that: one use can hold several statements, or the heads of two loops. So each statement is held against the
//! positions of its neighbours, and those that share a macro are taken together.

use crate::clang::Cursor;
use crate::text::Text;
use clang_sys::*;
use std::ops::Range;

/// One statement, or several neighbours that share a macro.
#[derive(Clone)]
pub struct Item<'t> {
    pub statements: Vec<Cursor<'t>>,
    /// With its `;`, and with the hints before a loop, such as `#pragma GCC unroll`.
    pub range: Range<usize>,
    /// The text between its neighbours.
    pub room: Range<usize>,
    /// Whether `range` expands to these statements and nothing else.
    pub exact: bool,
}

/// A statement without the node that clang wraps round it for a pragma. One with an attribute keeps it.
pub fn unwrapped(statement: Cursor) -> Cursor {
    match statement.kind() {
        CXCursor_UnexposedStmt if !matches!(statement.first_token().as_deref(), Some("__attribute__" | "[")) => {
            statement.children().pop().map_or(statement, unwrapped)
        }
        _ => statement,
    }
}

pub fn is_label(statement: Cursor) -> bool {
    matches!(statement.kind(), CXCursor_LabelStmt | CXCursor_CaseStmt | CXCursor_DefaultStmt)
}

pub fn is_loop(statement: Cursor) -> bool {
    matches!(statement.kind(), CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_DoStmt)
}

pub fn has_loop(statement: Cursor) -> bool {
    is_loop(statement) || substatements(statement).into_iter().any(has_loop)
}

/// Which of the `count` children of a statement other than a block are its bodies.
fn bodies(statement: Cursor, count: usize) -> Range<usize> {
    match statement.kind() {
        CXCursor_IfStmt => 1..count,
        CXCursor_DoStmt => 0..count.min(1),
        CXCursor_ForStmt | CXCursor_WhileStmt | CXCursor_SwitchStmt => count.saturating_sub(1)..count,
        _ if is_label(statement) => count.saturating_sub(1)..count,
        _ => 0..0,
    }
}

/// The statements directly within `statement`.
pub fn substatements(statement: Cursor) -> Vec<Cursor> {
    let children = statement.children();
    let range =
        if statement.kind() == CXCursor_CompoundStmt { 0..children.len() } else { bodies(statement, children.len()) };
    children.get(range).unwrap_or_default().iter().copied().map(unwrapped).collect()
}

/// Whether a `;` follows the extent that clang gives.
fn awaits_semicolon(statement: Cursor) -> bool {
    match statement.kind() {
        CXCursor_CompoundStmt | CXCursor_NullStmt | CXCursor_DeclStmt => false,
        CXCursor_DoStmt => true,
        _ => substatements(statement).pop().is_none_or(awaits_semicolon),
    }
}

impl<'t> Text<'t> {
    /// The lists of statements directly within `item`: one for a block or a loop, and two for `if` with `else`.
    pub fn lists(&self, item: &Item<'t>) -> Vec<Vec<Item<'t>>> {
        let mut lists = Vec::new();
        for (k, &statement) in item.statements.iter().enumerate() {
            let next = item.statements.get(k + 1).and_then(|&next| self.reach(next));
            let limit = next.map_or(item.room.end, |next| next.start);
            match statement.kind() {
                CXCursor_CompoundStmt => lists.push(self.block(statement)),
                _ => lists.extend(self.branches(statement, limit).into_iter().map(|branch| vec![branch])),
            }
        }
        lists
    }

    /// Like [`Text::lists`], but a body in braces gives the statements between them.
    pub fn opened_lists(&self, item: &Item<'t>) -> Vec<Vec<Item<'t>>> {
        let is_block = |item: &Item| matches!(item.statements[..], [only] if only.kind() == CXCursor_CompoundStmt);
        let open = |list: Vec<Item<'t>>| match &list[..] {
            [body] if !is_block(item) && is_block(body) && self.directing_pragma(body).is_none() => {
                self.block(body.statements[0])
            }
            _ => list,
        };
        self.lists(item).into_iter().map(open).collect()
    }

    /// The pragma of OpenMP or its like that stands before `item`.
    pub fn directing_pragma(&self, item: &Item) -> Option<&crate::text::Pragma> {
        let start = item.statements.first()?.start().offset();
        self.pragmas_in(item.room.start..start + 1).find(|pragma| pragma.directs)
    }

    /// The offset just past the token or the use of a macro at `offset`.
    fn past(&self, offset: usize) -> usize {
        self.expansion_at(offset).map_or(offset + 1, |expansion| expansion.end)
    }

    pub fn block(&self, block: Cursor<'t>) -> Vec<Item<'t>> {
        let Some(whole) = self.reach(block) else { return Vec::new() };
        let last = whole.end.saturating_sub(1);
        let closing = self.expansion_at(last).map_or(last, |expansion| expansion.start);
        let mut groups: Vec<(Vec<Cursor>, Range<usize>)> = Vec::new();
        for statement in substatements(block) {
            let Some(reach) = self.reach(statement) else { continue };
            match groups.last_mut() {
                Some((group, range)) if reach.start < range.end => {
                    group.push(statement);
                    range.end = range.end.max(reach.end);
                }
                _ => groups.push((vec![statement], reach)),
            }
        }
        let limits: Vec<_> = groups.iter().skip(1).map(|(_, range)| range.start).chain([closing]).collect();
        let mut from = self.past(whole.start);
        let mut items = Vec::new();
        for ((statements, reach), limit) in groups.into_iter().zip(limits) {
            let item = self.item(statements, reach, from..limit);
            from = item.range.end;
            items.push(item);
        }
        items
    }

    fn branches(&self, statement: Cursor<'t>, limit: usize) -> Vec<Item<'t>> {
        let children: Vec<_> = statement.children().into_iter().map(unwrapped).collect();
        let bodies = bodies(statement, children.len());
        if bodies.is_empty() {
            return Vec::new();
        }
        let Some(reaches) = children.iter().map(|&child| self.reach(child)).collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let mut items: Vec<_> = bodies
            .map(|k| {
                let from = if k == 0 { self.past(statement.start().offset()) } else { reaches[k - 1].end };
                let until = reaches.get(k + 1).map_or(limit, |next| next.start);
                self.item(vec![children[k]], reaches[k].clone(), from..until)
            })
            .collect();
        if let [then, otherwise] = &mut items[..] {
            let written =
                self.tokens_in(then.range.end..otherwise.range.start).iter().any(|token| token.text == "else");
            then.exact &= written;
            otherwise.exact &= written;
        }
        items
    }

    fn item(&self, statements: Vec<Cursor<'t>>, mut range: Range<usize>, room: Range<usize>) -> Item<'t> {
        let mut exact = room.start <= range.start && range.end <= room.end;
        exact &= !self.next_token(range.start).is_some_and(|token| self.macros.closing.contains(&token.text));
        if statements.last().is_some_and(|&last| awaits_semicolon(last)) {
            match self.tokens_in(range.end..room.end).first() {
                Some(token) if token.text == ";" => range.end = token.end,
                next => {
                    exact &= self.expansion_at(range.end.saturating_sub(1)).is_some()
                        && next.is_none_or(|token| token.text == "else" || token.text == "while");
                }
            }
        }
        if statements.first().is_some_and(|&first| is_loop(first))
            && let Some(hint) = self.pragmas_in(room.start..range.start).next()
        {
            range.start = hint.range.start;
        }
        Item { statements, range, room, exact }
    }
}
