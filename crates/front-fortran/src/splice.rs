//! Puts calls into the user's source, before statements that stay exactly as they are.
//!
//! ```fortran
//! block
//!   interface ... end interface
//!   call stayput_1_call(done, n, a(1, 1))
//!   if (done /= 0) go to 99999
//! end block
//! THE STATEMENTS
//! 99999 continue
//! ```
//!
//! An array is passed by its first element, which never makes gfortran copy it. A small C function, the glue, turns
//! the addresses of neighbouring elements into strides, tests the guards, and calls the kernel.

use crate::call::Call;
use crate::hpf::Handover;
use crate::source::Location;
use crate::splice_points::End;
use crate::{Form, Unit};
use region::Site;
use std::ops::Range;

/// The most characters of a statement on one line, in either form.
const WIDTH: usize = 64;

/// New statements around a run of the user's. Those before may jump to a label after all.
struct Frame<'u> {
    start: &'u Location,
    end: &'u End,
    label: u32,
    lines: [Vec<String>; 2],
}

impl Unit {
    /// Whether `site` is a run of whole statements, before which all that its call needs can be named.
    pub fn can_splice(&self, site: &Site) -> bool {
        Call::new(self, site).is_some()
    }

    /// Whether a line of fixed form holds other statements too. Its columns would move.
    pub(crate) fn splits_card(&self, start: &Location, end: &End) -> bool {
        self.form == Form::Fixed && !(start.begins_line && end.location.ends_line)
    }

    /// In the order of the file. None lies within another.
    fn frames<'u>(&'u self, sites: &'u [Site]) -> Vec<Frame<'u>> {
        let (mut labels, mut frames) = ((1..=99999).rev().filter(|label| !self.labels.contains(label)), Vec::new());
        for (call, label) in sites.iter().filter_map(|site| Call::new(self, site)).zip(&mut labels) {
            let skip = if call.end.ends_outer_loop { "cycle".into() } else { format!("go to {label}") };
            frames.push(Frame {
                start: call.start,
                end: call.end,
                label,
                lines: [call.prologue(&skip), call.epilogue()],
            });
        }
        let handovers = self.handovers.iter().filter(|each| !self.splits_card(&each.start, &each.end));
        for (Handover { start, end, records }, label) in handovers.zip(labels) {
            frames.push(Frame { start, end, label, lines: Handover::frame(records) });
        }
        frames.sort_by_key(|frame| frame.start.range.start);
        frames.dedup_by(|later, earlier| later.start.range.start < earlier.end.location.range.end);
        frames
    }

    /// The C functions that the calls for `sites` go through. They belong after the kernels.
    pub fn glue(&self, sites: &[Site]) -> String {
        sites.iter().filter_map(|site| Call::new(self, site)).map(|call| call.glue()).collect()
    }

    /// The source with a call before each site. Line markers keep gfortran's messages at their old lines.
    pub fn splice(&self, sites: &[Site], display_path: &str) -> Vec<u8> {
        let (text, lines) = (&self.lines.text, &self.lines.lines);
        let path = display_path.replace('\\', "\\\\").replace('"', "\\\"").replace(['\n', '\r'], " ");
        let marker = |line: usize, later: usize| {
            let file = lines[line].file.clone().map_or(format!("\"{path}\"").into_bytes(), |file| text[file].to_vec());
            [format!("# {} ", lines[line].number + later).as_bytes(), &file, b"\n"].concat()
        };
        let mut edits: Vec<(Range<usize>, Vec<u8>)> = vec![(0..0, format!("# 1 \"{path}\"\n").into())];
        let frames = self.frames(sites);
        for Frame { end, label, lines: [_, after], .. } in frames.iter().filter(|frame| !frame.end.ends_outer_loop) {
            let (end, landing) = (&end.location, self.statement(&label.to_string(), "continue"));
            let epilogue: String = after.iter().map(|text| self.statement("", text)).chain([landing]).collect();
            let (at, later) = if end.ends_line {
                (lines[end.last].range.end..lines.get(end.last + 1).map_or(text.len(), |next| next.range.start), 1)
            } else {
                let separator = text[end.range.end..].iter().position(|&byte| byte == b';');
                (end.range.end..end.range.end + separator.map_or(0, |k| k + 1), 0)
            };
            edits.push((at, [b"\n", epilogue.as_bytes(), &marker(end.last, later)].concat()));
        }
        for Frame { start, end, lines: [before, _], .. } in frames {
            // A label goes to the first of the new statements, unless it ends a loop.
            let keeps_label = end.ends_outer_loop && start.range == end.location.range;
            let moved = text[start.label.clone()].iter().filter(|byte| byte.is_ascii_digit() && !keeps_label);
            let moved: String = moved.map(|&b| char::from(b)).collect();
            let prologue = (!moved.is_empty()).then(|| self.statement(&moved, "continue"));
            let prologue: String =
                prologue.into_iter().chain(before.iter().map(|text| self.statement("", text))).collect();
            let (at, line) = if start.begins_line {
                (lines[start.lead].range.start, start.lead)
            } else {
                (start.range.start, start.first)
            };
            edits.push((
                at..at,
                [if start.begins_line { "" } else { "\n" }.as_bytes(), prologue.as_bytes(), &marker(line, 0)].concat(),
            ));
            if !moved.is_empty() {
                let blank = |byte: &u8| if byte.is_ascii_digit() { b' ' } else { *byte };
                edits.push((start.label.clone(), text[start.label.clone()].iter().map(blank).collect()));
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        let (mut output, mut copied) = (Vec::new(), 0);
        for (range, new) in edits {
            output.extend(&text[copied..range.start.max(copied)]);
            output.extend(new);
            copied = range.end.max(copied);
        }
        output.extend(&text[copied..]);
        output
    }

    /// The lines of one statement, broken after commas where it can be.
    fn statement(&self, label: &str, mut text: &str) -> String {
        let mut lines = if text.starts_with('!') { String::new() } else { format!("{label:<6}") };
        while text.len() > WIDTH {
            let (line, rest) = text.split_at(text[..WIDTH].rfind(", ").map_or(WIDTH, |comma| comma + 1));
            lines += &format!("{line}{}\n     &", if self.form == Form::Free { "&" } else { "" });
            text = rest;
        }
        format!("{lines}{text}\n")
    }
}
