//! The statements that rows only stand for, read from their own text, and the labels and construct names in a text.

use super::File;
use crate::scope::is_listed;
use crate::source::{Keyword, Text, is_assignment, keyword};
use crate::tree::{Argument, Term};
use std::ops::Range;

/// The statements whose list of controls may hold labels.
const TRANSFERS: &str = "read write open close inquire rewind backspace flush wait";

#[derive(Clone, Debug)]
pub enum Simple {
    Allocate(Vec<Argument>),
    Deallocate(Vec<Argument>),
    Nullify(Vec<Argument>),
    /// `pointer => target`.
    Point(Term, Term),
    /// `WRITE`, `PRINT` or `FLUSH`: its controls from the unit on, and its items.
    Output(Vec<Argument>, Vec<Term>),
    Stop(Vec<Argument>),
    ComputedGoTo(Term, Vec<u32>),
}

/// Where the statement proper begins: after the name of a construct, and after the test of a logical `IF`.
pub fn action_at(text: &Text) -> usize {
    let at = name_at_start(text).and_then(|name| text.after(name.end, ":")).unwrap_or(0);
    let action = text.after(at, "if").and_then(|end| text.after_group(end)).filter(|_| !is_assignment(text, at));
    let is_block = |end: usize| text.after(end, "then").is_some_and(|end| text.ends_at(end));
    text.skip_blanks(action.filter(|&end| !is_block(end)).unwrap_or(at))
}

/// The keyword of the statement proper, unless that is an assignment.
pub fn keyword_of(text: &Text) -> Option<Keyword> {
    let at = action_at(text);
    (!is_assignment(text, at)).then(|| keyword(text, at))?
}

fn name_at_start(text: &Text) -> Option<Range<usize>> {
    let end = text.after_name(0)?;
    text.after(end, ":").filter(|&colon| text.after(colon, ":").is_none()).map(|_| text.skip_blanks(0)..end)
}

/// The name of the construct that this statement opens, divides, closes or leaves.
pub fn construct_name(text: &Text) -> Option<Range<usize>> {
    name_at_start(text).or_else(|| {
        let found = keyword_of(text)?;
        let first = found.words.split(' ').next()?;
        (is_listed("end else case exit cycle class rank", first) || found.words == "type is(").then_some(())?;
        let group = text.after_group(found.end - usize::from(found.words.ends_with('(')));
        let start = group.map_or(found.end, |end| text.after(end, "then").filter(|_| first == "else").unwrap_or(end));
        Some(text.skip_blanks(start)..text.after_name(start).filter(|&end| text.ends_at(end))?)
    })
}

/// The labels that this statement may jump to, and where each stands. That of a `DO` and those of formats are none.
pub fn label_references(text: &Text) -> Vec<(u32, Range<usize>)> {
    let at = action_at(text);
    let listed = |range: Range<usize>| {
        let commas = text.outermost(range.clone(), b',');
        [range.start].into_iter().chain(commas.into_iter().map(|comma| comma + 1)).collect::<Vec<_>>()
    };
    let inside = |open: usize| text.after_group(open).map(|close| listed(text.skip_blanks(open) + 1..close - 1));
    let marked = |open: usize, marks: &[&str]| {
        let after_mark = |at: usize| marks.iter().find_map(|mark| text.after(at, mark));
        inside(open).into_iter().flatten().filter_map(after_mark).collect()
    };
    let starts = match keyword(text, at).map(|found| (found.words, found.end)) {
        _ if is_assignment(text, at) => Vec::new(),
        None => listed(at..text.len()),
        Some(("go to", end)) => {
            let list = text.after_name(end).map_or(end, |end| text.after(end, ",").unwrap_or(end));
            inside(list).unwrap_or(vec![end])
        }
        Some(("assign", end)) => vec![end],
        Some(("call", end)) => marked(text.after_name(end).unwrap_or(end), &["*", "&"]),
        Some((words, end)) if is_listed(TRANSFERS, words) || words == "end file" => {
            marked(end, &["err=", "end=", "eor="])
        }
        Some(_) => Vec::new(),
    };
    let label = |start: usize| {
        let range = text.skip_blanks(start)..text.skip(text.skip_blanks(start), |byte| byte.is_ascii_digit());
        Some((text.string.get(range.clone())?.parse().ok()?, range))
    };
    starts.into_iter().filter_map(label).collect()
}

impl File<'_> {
    /// The text of a row's statement, before anything stood for it.
    pub fn original(&self, row: usize) -> &Text {
        &self.source.statements[self.rows.rows[row].statement].text
    }

    /// The statement of `row`, or the action of its logical `IF`.
    pub fn simple(&self, row: usize) -> Option<Simple> {
        let text = self.original(row);
        let at = action_at(text);
        let one = |text: &str| Some(self.parse_arguments(text)?.pop()?.term);
        if is_assignment(text, at) {
            let (pointer, target) = text.string[at..].split_once("=>")?;
            return Some(Simple::Point(one(pointer)?, one(target)?));
        }
        let found = keyword(text, at)?;
        let (rest, close) = (text.string[found.end..].trim(), text.after_group(found.end));
        let group = || self.parse_arguments(&text.string[text.skip_blanks(found.end) + 1..close? - 1]);
        let after = |end: usize| text.string[end..].trim().trim_start_matches(',');
        let items = |list: &str| match list {
            "" => Some(Vec::new()),
            // The parser would take a first item such as `class` for a type.
            list => one(&format!("[0,{list}]")).map(|list| vec![list]),
        };
        Some(match found.words {
            "allocate" => Simple::Allocate(group()?),
            "deallocate" => Simple::Deallocate(group()?),
            "nullify" => Simple::Nullify(group()?),
            "flush" if close.is_none() => Simple::Output(self.parse_arguments(rest)?, Vec::new()),
            "write" | "flush" => Simple::Output(group()?, items(after(close?))?),
            "print" => {
                let comma = text.outermost(found.end..text.len(), b',').first().copied().unwrap_or(text.len());
                Simple::Output(
                    self.parse_arguments(&format!("*,{}", &text.string[found.end..comma]))?,
                    items(after(comma))?,
                )
            }
            "stop" | "error stop" => Simple::Stop(self.parse_arguments(rest)?),
            "go to" => {
                let labels = label_references(text).into_iter().map(|pair| pair.0);
                Simple::ComputedGoTo(one(after(close?))?, labels.collect())
            }
            _ => return None,
        })
    }
}
