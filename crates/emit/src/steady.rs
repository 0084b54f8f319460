//! Interleaved rows, in the stretch where all of them are under way.
//!
//! There the loop over the rows has a constant length, so it is unrolled and needs no bounds.

use crate::code::{Code, formula};
use crate::loops::{in_turn, single_instance};
use crate::writer::Writer;
use isl::{Dim, Result, Set};
use plan::{Range, Schedule, ScheduleDim, Scope};

/// What [`Writer::steady_rows`] writes around the ordinary loop along the front.
pub(crate) struct Steady {
    /// Before the loop: declares `steady` and `steady_last`.
    pub bounds: Code,
    /// At the start of its body.
    pub stretch: Code,
}

impl Writer<'_> {
    /// For a loop along `front` whose `body` is a short loop over the rows of the innermost strip.
    pub(crate) fn steady_rows(
        &mut self,
        front: &ScheduleDim,
        body: &Schedule,
        scope: &Scope,
    ) -> Result<Option<Steady>> {
        let (Schedule::Loop { dim: rows, vector: false, body: point }, Some((strip, count))) = (body, self.short_strip)
        else {
            return Ok(None);
        };
        let (level, inside) = (scope.level(), scope.step(front).step(rows));
        if strip + 1 != level || scope.strip_level(rows) != Some(strip) || point.has_loops() {
            return Ok(None);
        }
        let (at, row, mut bounds) = (format!("at{level}"), format!("at{}", level + 1), Code::default());
        bounds.line(format!(
            "long steady = hi{strip} - lo{strip} == {} ? -STAYPUT_FAR : STAYPUT_FAR, steady_last = STAYPUT_FAR - 1;",
            count - 1
        ));
        let (mut present, mut edges) = (Vec::new(), Vec::new());
        for statement in in_turn(point) {
            let found = if scope.remaining_depth(statement) == 2 { single_instance(&inside, statement)? } else { None };
            let Some((counters, runs)) = found else {
                edges.push(scope.range(&[statement], front)?);
                continue;
            };
            // The instances are convex, so all rows are under way where the first and the last are.
            for end in ["lo", "hi"] {
                let fixed: Set = format!("[{row}, {end}{strip}] -> {{ : {row} = {end}{strip} }}").parse()?;
                let along = runs.intersect(&fixed)?.align_params(&fixed.space()?)?.project_out(Dim::Param, 0, 1)?;
                let Range { first, last } = Range::of_parameter(&along, &at)?;
                bounds.line(format!("steady = stayput_max(steady, {});", formula(&first)));
                bounds.line(format!("steady_last = stayput_min(steady_last, {});", formula(&last)));
            }
            present.push((statement, counters));
        }
        for Range { first, last } in edges {
            bounds.line(format!("stayput_avoid(&steady, &steady_last, {}, {});", formula(&first), formula(&last)));
        }
        let mut stretch = Code::default();
        stretch.open(format!("if ({at} == steady && steady <= steady_last)"));
        stretch.open(format!("for (; {at} <= steady_last; {at}++)"));
        stretch.line(format!("#pragma GCC unroll {count}"));
        stretch.open(format!("for (int row = 0; row < {count}; row++)"));
        stretch.line(format!("const long {row} = lo{strip} + row;"));
        present.iter().for_each(|(statement, counters)| self.instance(&mut stretch, "", *statement, counters));
        stretch.close();
        stretch.close();
        stretch.close();
        Ok((!present.is_empty()).then_some(Steady { bounds, stretch }))
    }
}
