//! The loops inside a tile, down to single statement instances.
//!
//! Outer loops run over a hull of their statements' values. The innermost bounds are always exact, which takes no
//! more than sorting a statement's constraints. Domains with strides or holes go to isl instead.

use crate::code::{Code, formula};
use crate::errors::gathering;
use crate::stores::is_box;
use crate::writer::Writer;
use isl::{Result, Set};
use plan::{Range, Schedule, ScheduleDim, Scope, holds, is_convex};
use region::{Expr, ExprKind};

/// Whether the order is only loops and sequences of statements, with no loop inside a vector loop.
pub(crate) fn is_plain(schedule: &Schedule) -> bool {
    !schedule.any(&|node| match node {
        Schedule::Loop { vector, body, .. } => *vector && body.has_loops(),
        _ => !matches!(node, Schedule::Statement(_) | Schedule::Sequence(_)),
    })
}

impl Writer<'_> {
    pub(crate) fn instances(&mut self, out: &mut Code, schedule: &Schedule, scope: &Scope) -> Result<()> {
        let mut body = Code::default();
        self.loops(&mut body, schedule, scope, &"{ : }".parse()?)?;
        self.outline(out, "loops", &gathering(body));
        Ok(())
    }

    /// `known` holds in every iteration of the loops around, so inner bounds need not test it again.
    fn loops(&mut self, out: &mut Code, schedule: &Schedule, scope: &Scope, known: &Set) -> Result<()> {
        let at = format!("at{}", scope.level());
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
                steady.iter().for_each(|steady| out.line(steady.bounds.text()));
                out.open(format!(
                    "for (long {at} = {}, last = {}; {at} <= last; {at}++)",
                    formula(&first),
                    formula(&last)
                ));
                steady.iter().for_each(|steady| out.line(steady.stretch.text()));
                self.loops(out, body, &inside, &known)?;
                out.close();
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
                self.innermost(out, &at, *vector, &parts);
                Ok(())
            }
            _ => {
                let statement = schedule.statements()[0];
                let Some((counters, runs)) = single_instance(scope, statement)? else {
                    return self.scan(out, schedule, scope);
                };
                self.instance(out, &format!("if ({})", formula(&holds(&runs)?)), statement, &counters);
                Ok(())
            }
        }
    }

    /// One loop around statements that each have their own range.
    fn innermost(&mut self, out: &mut Code, at: &str, vector: bool, parts: &[(usize, Vec<String>, Range)]) {
        let mut ranges: Vec<&Range> = Vec::new();
        out.open("");
        for (_, _, range) in parts {
            if !ranges.contains(&range) {
                out.line(format!(
                    "const long first{0} = {1}, last{0} = {2};",
                    ranges.len(),
                    formula(&range.first),
                    formula(&range.last)
                ));
                ranges.push(range);
            }
        }
        let hull = |end: &str, op: &str| {
            (1..ranges.len()).fold(format!("{end}0"), |hull, k| format!("stayput_{op}({hull}, {end}{k})"))
        };
        if vector && !self.complex {
            let lane = parts.iter().filter_map(|part| plan::cost::wide_lane(self.kernel, part.0)).max();
            let width = lane.map_or(String::new(), |bytes| format!(" simdlen(STAYPUT_VECTOR_BYTES / {bytes})"));
            out.line(format!("#pragma omp simd{width}"));
        }
        let first = match parts {
            [(statement, counters, _)] if !vector && self.in_lanes(out, at, *statement, counters) => "rest".into(),
            _ => hull("first", "min"),
        };
        out.open(format!("for (long {at} = {first}; {at} <= {}; {at}++)", hull("last", "max")));
        for (statement, counters, range) in parts {
            let guard = ranges.iter().position(|known| *known == range).filter(|_| ranges.len() > 1);
            self.instance(
                out,
                &guard.map_or(String::new(), |k| format!("if (first{k} <= {at} && {at} <= last{k})")),
                *statement,
                counters,
            );
        }
        out.close();
        out.close();
    }

    /// A block that runs the instance with these counters.
    pub(crate) fn instance(&mut self, out: &mut Code, head: &str, statement: usize, counters: &[String]) {
        self.printer.statement = statement;
        let own = &self.kernel.statements[statement];
        let used = |d: &usize| {
            let mut used = false;
            let mut look = |expr: &Expr| used |= expr.any(&|part| part.kind == ExprKind::Counter(*d));
            own.body.iter().for_each(|node| node.walk_expressions(&mut look));
            used
        };
        out.open(head);
        out.line(format!("/* line {} */", own.span.line));
        let named: Vec<String> = (0..counters.len())
            .filter(used)
            .map(|d| format!("{} = {}", self.printer.counter(d), counters[d]))
            .collect();
        if !named.is_empty() {
            out.line(format!("const long {};", named.join(", ")));
        }
        self.noting_errors(out, statement, counters);
        out.close();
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

/// The values of the parameter `at` in a convex set, wherever `known` holds.
pub(crate) fn exact_range(values: &Set, at: &str, known: &Set) -> Result<Range> {
    let simpler = values.gist(known)?;
    Range::of_parameter(if is_convex(&simpler)? { &simpler } else { values }, at)
}

/// The statements of an order without loops, as they run.
pub(crate) fn in_turn(schedule: &Schedule) -> Vec<usize> {
    if let Schedule::Statement(statement) = schedule {
        vec![*statement]
    } else {
        schedule.children().into_iter().flat_map(in_turn).collect()
    }
}

/// The counters of the one instance that the scope leaves, and the convex set of parameters for which it exists.
pub(crate) fn single_instance(scope: &Scope, statement: usize) -> Result<Option<(Vec<String>, Set)>> {
    let runs = scope.domain(statement)?.params()?;
    Ok(if is_convex(&runs)? { counters(scope, statement)?.map(|counters| (counters, runs)) } else { None })
}

fn counters(scope: &Scope, statement: usize) -> Result<Option<Vec<String>>> {
    Ok(scope.counters(statement)?.map(|counters| counters.iter().map(formula).collect()))
}

/// Whether a statement skips values of the axis. isl then finds the stride.
pub(crate) fn has_gaps(dim: &ScheduleDim, statements: &[usize], scope: &Scope) -> Result<bool> {
    statements.iter().try_fold(false, |found, &statement| {
        Ok(found || !is_box(&scope.domain(statement)?.apply(&dim.map(scope.kernel, statement)?)?)?)
    })
}
