//! Shows remarks on the terminal: by default one line for a region that gained nothing, and on request all.

use crate::output;
use crate::pipeline::{CALLS_MPI, TranslatedRegion, Translation};
use annotate_snippets::{AnnotationKind, Group, Level as Severity, Renderer, Snippet};
use region::{Level, Remark, Span};
use std::ops::Range;
use std::path::Path;

const OUR_BUG: &str = "this is a bug in Stayput: it cost speed, but changed no result";

/// Prints what the user should know of `translation`. Stayput's own bugs are always shown.
pub fn show(translation: &Translation, all: bool) {
    let (path, source) = (&translation.path, &translation.source);
    let in_full = |remark: &Remark| all || remark.level == Level::Bug;
    let is_wanted = |remark: &&Remark| !translation.unmarked || in_full(remark) || remark.message == CALLS_MPI;
    for remark in translation.remarks.iter().filter(is_wanted) {
        let text =
            if in_full(remark) { render(path, source, remark) } else { one_line(path, remark.span, &remark.message) };
        output::diagnostic(text);
    }
    for region in &translation.regions {
        let shown: Vec<_> = region.remarks.iter().filter(|remark| in_full(remark)).collect();
        for remark in &shown {
            output::diagnostic(render(path, source, remark));
        }
        if region.kernels.is_empty() && shown.is_empty() && !translation.unmarked {
            output::diagnostic(one_line(path, region.span, &gained_nothing(region)));
        }
    }
}

fn one_line(path: &str, span: Span, message: &str) -> String {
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
        Level::Missed => Severity::NOTE.with_name("remark"),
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

/// A mistake in the user's source, in the form that editors jump to.
#[derive(Debug)]
pub struct SourceError(String);

impl SourceError {
    pub fn new(path: &Path, span: Span, message: &str) -> SourceError {
        SourceError(format!("{}:{}:{}: error: {message}", path.display(), span.line, span.column))
    }
}

impl std::fmt::Display for SourceError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for SourceError {}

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
