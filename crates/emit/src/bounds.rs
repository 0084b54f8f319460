//! The ranges of loops, and the instances that they leave.

use crate::c::{Expr, Name};
use isl::{Dim, Result, Set};
use plan::{Range, Schedule, ScheduleDim, Scope, is_convex};

/// What the plan's sets call the counter of the loop at this level.
pub(crate) fn counter_at(level: usize) -> String {
    format!("at{level}")
}

/// What they call the ends of the strip at this level.
pub(crate) fn strip_ends(level: usize) -> [Name; 2] {
    ["lo", "hi"].map(|end| format!("{end}{level}").into())
}

/// The values of a dimension. Around phases, all ranks go through the same ones.
pub(crate) fn shared_range(scope: &Scope, schedule: &Schedule, dim: &ScheduleDim) -> Result<Range> {
    let together = schedule.any(&|node| matches!(node, Schedule::Phase(_)));
    (if together { scope.everywhere() } else { scope.clone() }).range(&schedule.statements(), dim)
}

/// The values of the parameter `at` in a convex set, wherever `known` holds.
pub(crate) fn exact_range(values: &Set, at: &str, known: &Set) -> Result<Range> {
    let simpler = values.gist(known)?;
    Range::of_parameter(if is_convex(&simpler)? { &simpler } else { values }, at)
}

/// The statements of a schedule without loops, as they run.
pub(crate) fn in_turn(schedule: &Schedule) -> Vec<usize> {
    if let Schedule::Statement(statement) = schedule {
        vec![*statement]
    } else {
        schedule.children().into_iter().flat_map(in_turn).collect()
    }
}

/// The counters of the one instance that the scope leaves, and the convex set of parameters for which it exists.
pub(crate) fn single_instance(scope: &Scope, statement: usize) -> Result<Option<(Vec<Expr>, Set)>> {
    let runs = scope.domain(statement)?.params()?;
    Ok(if is_convex(&runs)? { counters(scope, statement)?.map(|counters| (counters, runs)) } else { None })
}

pub(crate) fn counters(scope: &Scope, statement: usize) -> Result<Option<Vec<Expr>>> {
    Ok(scope.counters(statement)?.map(|counters| counters.iter().map(Expr::from).collect()))
}

/// Whether a statement skips values of the dimension. isl then finds the stride.
pub(crate) fn has_gaps(dim: &ScheduleDim, statements: &[usize], scope: &Scope) -> Result<bool> {
    statements.iter().try_fold(false, |found, &statement| {
        Ok(found || !is_box(&scope.domain(statement)?.apply(&dim.map(scope.kernel, statement)?)?)?)
    })
}

pub(crate) fn is_box(set: &Set) -> Result<bool> {
    let (set, count) = (set.reset_name()?, set.dim(Dim::SET)?);
    let mut around = set.space()?.universe()?;
    for d in 0..count {
        let side = set.project_out(Dim::SET, d + 1, count - d - 1)?.project_out(Dim::SET, 0, d)?;
        let between = |op| side.apply(&format!("{{ [a] -> [b] : b {op} a }}").parse()?);
        let side = between("<=")?.intersect(&between(">=")?)?;
        around = around.intersect(&side.insert_dims(Dim::SET, 0, d)?.add_dims(Dim::SET, count - d - 1)?)?;
    }
    around.is_subset(&set)
}
