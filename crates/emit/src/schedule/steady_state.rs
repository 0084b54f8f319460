//! Interleaved rows, in the stretch where all of them are under way.
//!
//! There the loop over the rows has a constant length, so it is unrolled and needs no bounds.

use crate::bounds::{counter_at, in_turn, single_instance, strip_ends};
use crate::c::{Block, Head, Pragma, Stmt, address, advance, and, call, eq, le, long, name, prefix, select};
use crate::emitter::Emitter;
use isl::{Dim, Result, Set};
use plan::{Range, Schedule, ScheduleDim, Scope};

/// What [`Emitter::steady_rows`] writes around the ordinary loop along the front.
pub(crate) struct Steady {
    /// Before the loop: declares `steady` and `steady_last`.
    pub bounds: Block,
    /// At the start of its body.
    pub stretch: Block,
}

impl Emitter<'_> {
    /// For a loop along `front` whose `body` is a short loop over the rows of the innermost strip.
    pub fn steady_rows(&mut self, front: &ScheduleDim, body: &Schedule, scope: &Scope) -> Result<Option<Steady>> {
        let (Schedule::Loop { dim: rows, vector: false, body: point }, Some((strip, count))) = (body, self.short_strip)
        else {
            return Ok(None);
        };
        let (level, inside) = (scope.level(), scope.step(front).step(rows));
        if strip + 1 != level || scope.strip_level(rows) != Some(strip) || point.has_loops() {
            return Ok(None);
        }
        let (at, row, [lo, hi], mut bounds) =
            (counter_at(level), counter_at(level + 1), strip_ends(strip), Block::new());
        let first = select(eq(&hi - &lo, count - 1), prefix("-", "STAYPUT_FAR"), "STAYPUT_FAR");
        bounds.push(Stmt::Declare(vec![long("steady", first), long("steady_last", name("STAYPUT_FAR") - 1)]));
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
                bounds.assign("steady", call!("stayput_max", "steady", &first));
                bounds.assign("steady_last", call!("stayput_min", "steady_last", &last));
            }
            present.push((statement, counters));
        }
        for Range { first, last } in edges {
            bounds.eval(call!("stayput_avoid", address("steady"), address("steady_last"), &first, &last));
        }
        let (mut each_row, mut all_rows, mut stretch) = (Block::new(), Block::new(), Block::new());
        each_row.constants([(row.into(), &lo + "row")]);
        present.iter().for_each(|(statement, counters)| each_row.scope(self.instance(*statement, counters)));
        all_rows.repeat_with(Pragma::Unroll(count.into()), Head::times("int", "row", count), each_row);
        let steps = all_rows.within(Head::new(Vec::new(), le(&at, "steady_last"), advance(&at, 1)));
        stretch.comment(format!("The steady state, in which all {count} rows are under way."));
        stretch.when(and(eq(&at, "steady"), le("steady", "steady_last")), steps);
        Ok((!present.is_empty()).then_some(Steady { bounds, stretch }))
    }
}
