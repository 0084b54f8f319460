//! The physical lines of the text to compile, and where the user sees each of them.

use region::Span;
use std::ops::Range;

/// A line marker may skip this many lines and still get its blank lines in the view.
const LONGEST_GAP: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Line {
    /// Without its end of line.
    pub range: Range<usize>,
    /// Where it begins in the view. `None` for a line from an `#include`.
    pub shown: Option<usize>,
    /// The number that the compiler gives it.
    pub number: usize,
    /// The quoted file name of the last line marker before it.
    pub file: Option<Range<usize>>,
}

#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub text: Vec<u8>,
    pub lines: Vec<Line>,
    /// What spans refer to. For preprocessed text, that is the main file's lines at their old line numbers.
    pub view: Vec<u8>,
    view_starts: Vec<usize>,
}

/// `# 12 "name" 1`.
struct Marker {
    number: usize,
    file: Range<usize>,
    depth_change: isize,
}

fn marker(line: &[u8]) -> Option<Marker> {
    let rest = line.strip_prefix(b"#")?;
    let (open, close) = (line.iter().position(|&b| b == b'"')?, line.iter().rposition(|&b| b == b'"')?);
    let number = std::str::from_utf8(&rest[..open - 1]).ok()?.trim().parse().ok()?;
    let depth_change = match line[close + 1..].trim_ascii_start().first() {
        Some(b'1') => 1,
        Some(b'2') => -1,
        _ => 0,
    };
    Some(Marker { number, file: open..close + 1, depth_change })
}

impl Lines {
    pub fn new(text: &[u8], preprocessed: bool) -> Lines {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut all = Lines { text: text.to_vec(), ..Lines::default() };
        let (mut start, mut number, mut file, mut depth) = (0, 1usize, None, 0);
        for whole in text.split_inclusive(|&byte| byte == b'\n') {
            let length = whole.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
            let marker = marker(whole);
            let is_shown = !preprocessed || (marker.is_none() && depth == 0 && length > 0);
            if is_shown {
                let missing = if preprocessed { number.saturating_sub(all.view_starts.len() + 1) } else { 0 };
                (0..missing.min(LONGEST_GAP)).for_each(|_| all.show(b"\n"));
            }
            let shown = is_shown.then_some(all.view.len());
            all.lines.push(Line { range: start..start + length, shown, number, file: file.clone() });
            if is_shown {
                all.show(whole);
            }
            number = number.saturating_add(1);
            if let Some(marker) = marker {
                (number, file) = (marker.number, Some(start + marker.file.start..start + marker.file.end));
                depth = (depth + marker.depth_change).max(0);
            }
            start += whole.len();
        }
        all
    }

    fn show(&mut self, line: &[u8]) {
        self.view_starts.push(self.view.len());
        self.view.extend(line);
    }

    /// Of some bytes of the view.
    pub fn span(&self, Range { start, end }: Range<usize>) -> Span {
        let line = self.view_starts.partition_point(|&first| first <= start);
        let column = start - line.checked_sub(1).map_or(0, |k| self.view_starts[k]) + 1;
        Span { start, end: end.max(start), line: line as u32, column: column as u32 }
    }
}
