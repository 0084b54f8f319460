//! Shows remarks on the terminal: by default one line for a region that gained nothing, and on request all.

use crate::output;
use crate::translation::{TranslatedRegion, Translation};
use annotate_snippets::{AnnotationKind, Group, Level as Severity, Renderer, Snippet};
use region::{Level, Remark, Span};
use serde::{Deserialize, Serialize};
use std::ops::{Range, RangeInclusive};

const OUR_BUG: &str = "this is a bug in Stayput: it cost speed, but changed no result";

/// A remark as it is printed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    /// A shared loop that reaches into these lines makes it untrue.
    pub(crate) lines: Option<RangeInclusive<u32>>,
    text: String,
}

/// What the user should know of `translation`. Stayput's own bugs are always among it.
pub fn notes(translation: &Translation, all: bool) -> Vec<Note> {
    let (path, source) = (&translation.path, &translation.source);
    let in_full = |remark: &&Remark| all || remark.level == Level::Bug;
    let full = |remark: &Remark| {
        let is_about_code = remark.level != Level::Bug && remark.span.line > 0;
        Note { lines: is_about_code.then_some(remark.span.line..=remark.span.line), text: render(path, source, remark) }
    };
    let brief = |span: Span, message: &str| Note {
        lines: (span.line > 0).then(|| lines(source, span)),
        text: one_line(path, span, message),
    };
    let mut notes = Vec::new();
    for remark in &translation.remarks {
        if in_full(&remark) {
            notes.push(full(remark));
        } else if !translation.unmarked || remark.level == Level::Notice {
            notes.push(brief(remark.span, &remark.message));
        }
    }
    notes.extend(translation.asides.iter().filter(in_full).map(full));
    for region in &translation.regions {
        let before = notes.len();
        notes.extend(region.remarks.iter().filter(in_full).map(full));
        if region.kernels.is_empty() && notes.len() == before && !translation.unmarked {
            notes.push(brief(region.span, &gained_nothing(region)));
        }
    }
    notes
}

/// The lines of `source` that `span` reaches into.
pub fn lines(source: &[u8], span: Span) -> RangeInclusive<u32> {
    let breaks = source.iter().take(span.end).skip(span.start).filter(|&&byte| byte == b'\n');
    span.line..=span.line + breaks.count() as u32
}

impl Note {
    pub(crate) fn holds(&self, shared: &[RangeInclusive<u32>]) -> bool {
        let meets = |noted: &RangeInclusive<u32>| {
            shared.iter().any(|lines| lines.start() <= noted.end() && noted.start() <= lines.end())
        };
        !self.lines.as_ref().is_some_and(meets)
    }
}

/// Prints those that hold, given the lines that threads share.
pub fn show(notes: &[Note], shared: &[RangeInclusive<u32>]) {
    notes.iter().filter(|note| note.holds(shared)).for_each(|note| output::diagnostic(&note.text));
}

pub(crate) fn one_line(path: &str, span: Span, message: &str) -> String {
    let line = if span.line == 0 { String::new() } else { format!(":{}", span.line) };
    format!("{path}{line}: remark: {}", message.lines().next().unwrap_or_default())
}

fn gained_nothing(region: &TranslatedRegion) -> String {
    let why = match region.remarks.first() {
        Some(remark) if remark.span == region.span => remark.message.clone(),
        Some(remark) => format!("{} (line {}; --remarks says more)", remark.message, remark.span.line),
        None => "it holds no loop to share out".into(),
    };
    format!("this region stays as written: {why}")
}

/// `remark` with the source lines that it points at.
pub fn render(path: &str, source: &[u8], remark: &Remark) -> String {
    let severity = match remark.level {
        Level::Missed | Level::Notice => Severity::NOTE.with_name("remark"),
        Level::Bug => Severity::WARNING,
    };
    let mut group = Group::with_title(severity.primary_title(&remark.message));
    let text = String::from_utf8_lossy(source);
    if remark.span.line == 0 {
        group = group.element(annotate_snippets::Origin::path(path));
    } else {
        let mut snippet = Snippet::source(&*text).path(path).fold(true);
        if remark.labels.iter().all(|label| label.span != remark.span) {
            snippet = snippet.annotation(AnnotationKind::Primary.span(first_line(source, &text, remark.span)));
        }
        for label in &remark.labels {
            let kind = if label.span == remark.span { AnnotationKind::Primary } else { AnnotationKind::Context };
            snippet = snippet.annotation(kind.span(first_line(source, &text, label.span)).label(&label.text));
        }
        group = group.element(snippet);
    }
    let notes = remark
        .note
        .as_deref()
        .into_iter()
        .chain((remark.level == Level::Bug && remark.help.is_none()).then_some(OUR_BUG));
    let group = group
        .elements(notes.map(|note| Severity::NOTE.message(note)))
        .elements(remark.help.iter().map(|help| Severity::HELP.message(help)));
    if output::has_colour() { Renderer::styled() } else { Renderer::plain() }.render(&[group])
}

/// Where the first line of `span` is in `text`, which is `source` with what is not UTF-8 replaced.
fn first_line(source: &[u8], text: &str, span: Span) -> Range<usize> {
    let offset =
        |byte: usize| text.floor_char_boundary(String::from_utf8_lossy(&source[..byte.min(source.len())]).len());
    let (start, end) = (offset(span.start), offset(span.end.max(span.start)));
    start..text[start..end].find(['\r', '\n']).map_or(end, |length| start + length)
}

#[cfg(test)]
mod tests {
    use super::*;
    use region::Label;

    #[test]
    fn labels_stay_under_their_words_after_latin_1() {
        let source = b"/* \xe9t\xe9 */\r\nfor (i = 1; i < n; i++)\r\n  a[i] = a[i-1];\r\n";
        let span = |start, end, line| Span { start, end, line, column: 1 };
        let mut remark = Remark::missed(span(11, 52, 2), "loop `i` stays sequential");
        remark.labels.push(Label { span: span(45, 51, 3), text: "reads it".into() });
        let text = render("scan.c", source, &remark);
        assert!(text.contains("3 |   a[i] = a[i-1];\n  |          ------ reads it"), "{text}");
    }
}
