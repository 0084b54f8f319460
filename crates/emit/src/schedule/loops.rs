//! The loops inside a tile, down to single statement instances.
//!
//! Outer loops run over a hull of their statements' values. The innermost bounds are always exact, which takes no
//! more than sorting a statement's constraints. Domains with strides or holes go to isl instead.

use crate::bounds::{counter_at, counters, exact_range, has_gaps, in_turn, single_instance};
use crate::c::{Block, Expr, Head, Name, Pragma, and, le, name};
use crate::describe;
use crate::emitter::{Emitter, Role};
use crate::formula::{max, min};
use crate::source::errno::gathering;
use isl::{Result, Set};
use plan::{Range, Schedule, ScheduleDim, Scope, holds, is_convex};

/// Whether the schedule is only loops and sequences of statements, with no loop inside a vector loop.
pub(crate) fn is_plain(schedule: &Schedule) -> bool {
    !schedule.any(&|node| match node {
        Schedule::Loop { vector, body, .. } => *vector && body.has_loops(),
        _ => !matches!(node, Schedule::Statement(_) | Schedule::Sequence(_)),
    })
}

impl Emitter<'_> {
    /// A plain schedule, as a function of its own.
    pub fn loop_nest(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope) -> Result<()> {
        let mut body = Block::new();
        self.loops(&mut body, schedule, scope, &"{ : }".parse()?)?;
        let summary = format!("Runs {} within the given bounds.", describe::lines(self.kernel, &schedule.statements()));
        out.eval(self.outline(Role::computing("loops", summary), gathering(body)));
        Ok(())
    }

    /// The comment on a loop.
    pub fn along(&self, dim: &ScheduleDim, schedule: &Schedule) -> String {
        format!("Along {}.", describe::dimension(self.kernel, dim, &schedule.statements()))
    }

    /// `known` holds in every iteration of the loops around, so inner bounds need not test it again.
    fn loops(&mut self, out: &mut Block, schedule: &Schedule, scope: &Scope, known: &Set) -> Result<()> {
        let at = counter_at(scope.level());
        match schedule {
            Schedule::Sequence(parts) => parts.iter().try_for_each(|part| self.loops(out, part, scope, known)),
            Schedule::Loop { dim, body, .. } if body.has_loops() => {
                let (inside, steady) = (scope.step(dim), self.steady_rows(dim, body, scope)?);
                // A steady stretch may leave the counter past its last value.
                let values = if steady.is_some() { None } else { common_values(&inside, &schedule.statements())? };
                let (Range { first, last }, known) = match values {
                    Some(values) => (exact_range(&values, &at, known)?, values),
                    None => (scope.range(&schedule.statements(), dim)?, known.clone()),
                };
                let (bounds, mut inner) = steady.map(|steady| (steady.bounds, steady.stretch)).unwrap_or_default();
                self.loops(&mut inner, body, &inside, &known)?;
                out.append(bounds);
                out.comment(self.along(dim, schedule));
                out.repeat(Head::counted(&at.into(), &first, &last), inner);
                Ok(())
            }
            Schedule::Loop { vector: true, .. } if self.vector_loop(out, schedule, scope, known)? => Ok(()),
            Schedule::Loop { dim, vector, body } => {
                let (inside, mut parts) = (scope.step(dim), Vec::new());
                for statement in in_turn(body) {
                    let Some(counters) = counters(&inside, statement)? else { return self.scan(out, schedule, scope) };
                    let runs = inside.domain(statement)?.params()?;
                    let range = match is_convex(&runs)? {
                        true => exact_range(&runs, &at, known)?,
                        false
                            if runs.basic_set_count()? > 2
                                || runs.intersect(known)?.is_empty()?
                                || has_gaps(dim, &[statement], scope)? =>
                        {
                            return self.scan(out, schedule, scope);
                        }
                        false => {
                            Range::ends(&scope.domain(statement)?.apply(&dim.map(self.kernel, statement)?)?, known)?
                        }
                    };
                    parts.push((statement, counters, range));
                }
                out.comment(self.along(dim, schedule));
                out.scope(self.innermost(&at.into(), *vector, &parts));
                Ok(())
            }
            _ => {
                let statement = schedule.statements()[0];
                let Some((counters, runs)) = single_instance(scope, statement)? else {
                    return self.scan(out, schedule, scope);
                };
                out.when(&holds(&runs)?, self.instance(statement, &counters));
                Ok(())
            }
        }
    }

    /// One loop around statements that each have their own range.
    fn innermost(&mut self, at: &Name, vector: bool, parts: &[(usize, Vec<Expr>, Range)]) -> Block {
        let (mut out, mut ranges) = (Block::new(), Vec::<&Range>::new());
        let end = |end: &str, k: usize| Name::from(format!("{end}{k}"));
        for (_, _, range) in parts {
            if !ranges.contains(&range) {
                let k = ranges.len();
                out.constants([(end("first", k), (&range.first).into()), (end("last", k), (&range.last).into())]);
                ranges.push(range);
            }
        }
        let ends = |which: &str| Vec::from_iter((0..ranges.len()).map(|k| name(end(which, k))));
        let lane = parts.iter().filter_map(|part| plan::cost::wide_lane(self.kernel, part.0)).max();
        let simd =
            (vector && !self.complex).then(|| Pragma::Simd(lane.map(|bytes| name("STAYPUT_VECTOR_BYTES") / bytes)));
        let first = match parts {
            [(statement, counters, _)] if !vector && self.in_lanes(&mut out, at, *statement, counters) => "rest".into(),
            _ => min(ends("first")),
        };
        let mut body = Block::new();
        for (statement, counters, range) in parts {
            let guard = ranges.iter().position(|known| *known == range).filter(|_| ranges.len() > 1);
            let guard = guard.map(|k| and(le(end("first", k), at), le(at, end("last", k))));
            body.guarded(guard, self.instance(*statement, counters));
        }
        out.repeat_with(simd, Head::stepping(at, first, max(ends("last")), 1), body);
        out
    }
}

/// The parameters for which any of these statements has an instance, if there are some and they are convex.
fn common_values(scope: &Scope, statements: &[usize]) -> Result<Option<Set>> {
    let mut all: Set = "{ : false }".parse()?;
    for &statement in statements {
        all = all.union(&scope.domain(statement)?.params()?)?.coalesce()?;
        if !is_convex(&all)? {
            return Ok(None);
        }
    }
    Ok((!all.is_empty()?).then_some(all))
}
