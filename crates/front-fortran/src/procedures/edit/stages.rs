//! The copies of a split loop, one for each stage. Each leaves out the statements of the others.

use super::shared_loop::Sharing;
use super::spelling::inquiring;
use super::stale;
use super::writer::Alterations;
use crate::Error;
use ir::{Handed, Private, Split, Stage};

impl Sharing<'_> {
    /// What makes a stage's copy of the loop, beside its bounds.
    pub(super) fn stage(&mut self, split: &Split, stage: Stage, counter: &str) -> Result<Alterations, Error> {
        let (anchor, mut alterations) = (self.anchor, Alterations::default());
        let (row, wide) = (self.new_variable("integer(8)", "row", ""), self.new_variable("integer(8)", "pass", ""));
        let start = |cut: usize| anchor.cuts.get(cut).copied().unwrap_or(anchor.rows.end - 1);
        let finding =
            [format!("{wide} = {counter}"), format!("{row} = stayput_loop_row({}_loop, {wide})", self.prefix)];
        alterations.inserted.insert(start(0), finding.into());
        for (k, segment) in split.segments.iter().enumerate() {
            for handed in segment.handed_in(stage) {
                let lines = self.handing(handed, &row, segment.stage == stage)?;
                alterations.inserted.entry(start(segment.cut)).or_default().extend(lines);
            }
            let end = start(split.segments.get(k + 1).map_or(anchor.cuts.len(), |next| next.cut));
            alterations.skipped.extend((start(segment.cut)..end).filter(|_| segment.stage != stage));
        }
        Ok(alterations)
    }

    /// A scalar goes through a copy, so that the variable itself can stay in a register.
    fn handing(&mut self, handed: &Handed, row: &str, takes: bool) -> Result<Vec<String>, Error> {
        let spelling = self.spelling(handed.variable)?;
        let (name, value) = (&spelling.name, spelling.entity.value.as_ref().map_err(|_| stale())?);
        let moving = |name: &str| {
            let (own, slot) = (format!("loc({name})"), format!("{row} + {}", handed.offset));
            let (to, from) = if takes { (own, slot) } else { (slot, own) };
            inquiring(name, &format!("call stayput_loop_move({to}, {from}, {}_8)", handed.bytes))
        };
        if !value.axes.is_empty() || !value.ty.is_numeric() {
            return Ok(vec![moving(name)]);
        }
        let ty = self.scalar(Private::Variable(handed.variable))?.1;
        let copy = self.new_variable(&ty, &format!("handed{}", handed.variable.0), "");
        Ok(if takes {
            vec![moving(&copy), format!("{name} = {copy}")]
        } else {
            vec![format!("{copy} = {name}"), moving(&copy)]
        })
    }
}
