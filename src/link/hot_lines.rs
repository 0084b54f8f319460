//! The lines of a file in which a profile has found much of the time.

use super::Payload;
use super::scopes::describe;
use crate::launch::Source;
use crate::profile::Profile;
use anyhow::Result;
use report::hot::{Kind, Row};
use std::ops::RangeInclusive;
use std::path::Path;

/// The least part of a run that makes a loop hot.
const LEAST_HOT: f64 = 0.01;

/// The loops of one file that took much of a run.
pub struct HotLines {
    pub all: Vec<RangeInclusive<u32>>,
    sequential: Vec<RangeInclusive<u32>>,
}

impl HotLines {
    /// The hot ones among the lines that promise a kernel, and those that nothing else has made parallel.
    pub fn for_kernels(&self, mut promising: Vec<RangeInclusive<u32>>) -> Vec<RangeInclusive<u32>> {
        let meet = |a: &RangeInclusive<u32>, b: &RangeInclusive<u32>| a.start() <= b.end() && b.start() <= a.end();
        promising.retain(|range| self.all.iter().any(|hot| meet(range, hot)));
        [promising, self.sequential.clone()].concat()
    }
}

impl Profile {
    /// None if the run was not sampled, or did not have this file.
    pub fn hot_lines(&self, file: &Path, payload: &Payload) -> Result<Option<HotLines>> {
        let names = |path: &Path| {
            Vec::from_iter(path.iter().rev().map(ToOwned::to_owned).take_while(|name| name != "." && name != ".."))
        };
        let is_own = |recorded: &Source| {
            recorded.source == payload.checksum
                || names(recorded.file.as_ref()).iter().zip(names(file)).all(|(a, b)| *a == b)
        };
        let Some(hot) = self.report.hot().filter(|hot| !hot.rows.is_empty() && self.report.sources.iter().any(is_own))
        else {
            return Ok(None);
        };
        self.confirm_sources(&Vec::from_iter(payload.sources()))?;
        let nesting = describe(&[payload], &[]);
        let lines = |row: &Row| {
            let is_row = |scope: &&share::Scope| scope.place.position == ir::Position { file: 0, line: row.scope.line };
            let last = nesting.iter().map(|entry| &entry.0).filter(is_row).map(|scope| scope.last_line).max()?;
            (row.scope.source == payload.checksum && row.scope.is_loop() && row.share >= LEAST_HOT)
                .then_some(row.scope.line..=last)
        };
        let sequential = hot.rows.iter().filter(|row| row.scope.kind == Kind::Sequential).filter_map(lines).collect();
        Ok(Some(HotLines { all: hot.rows.iter().filter_map(lines).collect(), sequential }))
    }
}
