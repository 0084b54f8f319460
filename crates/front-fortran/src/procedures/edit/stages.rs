//! The stages of a split loop. The first two are copies that leave out the statements of the others.

use super::shared_loop::Sharing;
use super::spelling::inquiring;
use super::writer::{Alterations, Piece};
use super::{lines, stale};
use crate::Error;
use ir::{Handed, Private, Segment, Split};
use std::ops::Range;

impl Sharing<'_> {
    /// The rows of a segment, and whether it is only the action of a logical `IF`.
    fn rows(&self, segment: &Segment) -> Result<(Range<usize>, bool), Error> {
        let [first, last] = [segment.first, segment.last].map(|cut| self.cuts.get(cut as usize).ok_or_else(stale));
        let (first, is_inline) = first?;
        Ok((first.start..last?.0.end, *is_inline))
    }

    /// Sets the variable for the address of a row, to that of the iteration with this counter.
    fn finding_row(&mut self, counter: &str) -> Vec<String> {
        let (row, wide) = (self.new_variable("integer(8)", "row", ""), self.new_variable("integer(8)", "pass", ""));
        vec![format!("{wide} = {counter}"), format!("{row} = stayput_loop_row({}_loop, {wide})", self.prefix)]
    }

    /// What makes the copy of the first stage or of the shared one, beside its bounds.
    pub(super) fn stage(&mut self, split: &Split, is_shared: bool, counter: &str) -> Result<Alterations, Error> {
        let (mut copy, row) = (Alterations::default(), format!("{}_row", self.prefix));
        copy.inserted.insert(self.anchor.rows.start + 1, self.finding_row(counter));
        for segment in &split.shared {
            let handing = self.handing(&segment.handed, &row, is_shared)?;
            copy.inserted.entry(self.rows(segment)?.0.start).or_default().extend(handing);
        }
        for segment in if is_shared { &split.before } else { &split.shared } {
            copy.skipped.extend(self.rows(segment)?.0);
        }
        for (k, segment) in split.after.iter().enumerate().filter(|_| is_shared) {
            let noted = self.new_variable("integer(8)", "noted", "");
            let mut noting = vec![format!("{noted} = stayput_loop_note({k}_4, {}_4)", segment.bytes())];
            noting.extend(self.handing(&segment.handed, &noted, false)?);
            match self.rows(segment)? {
                (rows, true) => _ = copy.instead.insert(rows.start, (noting, true)),
                (rows, false) => {
                    copy.inserted.entry(rows.start).or_default().extend(noting);
                    copy.skipped.extend(rows);
                }
            }
        }
        Ok(copy)
    }

    /// Runs the segments that the team has noted.
    pub(super) fn last_stage(&mut self, split: &Split) -> Result<Vec<Piece>, Error> {
        let (prefix, mut pieces) = (self.prefix.clone(), Vec::new());
        let (row, bounds) = (format!("{prefix}_row"), format!("{prefix}_bounds"));
        pieces
            .push(lines([self.finding_row(&format!("{bounds}(1)")), self.handing(&split.kept, &row, false)?].concat()));
        let (next, noted) = (format!("{bounds}(4)"), self.new_variable("integer(8)", "noted", ""));
        pieces.push(lines([
            format!("do while (stayput_loop_recall({prefix}_loop, {bounds}) /= 0)\ndo while ({next} < {bounds}(5))"),
            inquiring("", &format!("call stayput_loop_move(loc({bounds}(6)), {next}, 8_8)")),
            format!("{noted} = {next} + 8\nselect case ({bounds}(6))"),
        ]));
        for (k, segment) in split.after.iter().enumerate() {
            let (rows, is_action) = self.rows(segment)?;
            pieces.push(lines(
                [
                    vec![format!("case ({k})\n{next} = {noted} + {}", segment.bytes())],
                    self.handing(&segment.handed, &noted, true)?,
                ]
                .concat(),
            ));
            pieces.push(Piece::Copy(rows, Alterations { is_action, ..Alterations::default() }));
        }
        pieces.push(lines(["end select", "end do", "end do"]));
        pieces.push(lines(self.handing(&split.kept, &row, true)?));
        Ok(pieces)
    }

    /// Copies variables to the memory at `address`, or `takes` them from there. A scalar goes through a copy, so that the
    /// variable itself can stay in a register.
    fn handing(&mut self, all: &[Handed], address: &str, takes: bool) -> Result<Vec<String>, Error> {
        let mut lines = Vec::new();
        for handed in all {
            let spelling = self.spelling(handed.variable)?;
            let (name, value) = (&spelling.name, spelling.entity.value.as_ref().map_err(|_| stale())?);
            let moving = |name: &str| {
                let (own, slot) = (format!("loc({name})"), format!("{address} + {}", handed.offset));
                let (to, from) = if takes { (own, slot) } else { (slot, own) };
                inquiring(name, &format!("call stayput_loop_move({to}, {from}, {}_8)", handed.bytes))
            };
            if !value.axes.is_empty() || !value.ty.is_numeric() {
                lines.push(moving(name));
                continue;
            }
            let ty = self.scalar(Private::Variable(handed.variable))?.1;
            let copy = self.new_variable(&ty, &format!("handed{}", handed.variable.0), "");
            lines.extend(if takes {
                [moving(&copy), format!("{name} = {copy}")]
            } else {
                [format!("{copy} = {name}"), moving(&copy)]
            });
        }
        Ok(lines)
    }
}
