//! The checker, which runs on every plan and does not trust the planner.
//!
//! It holds a plan against the kernel's dataflow, for all sizes, tile sizes and boxes at once:
//! every statement runs exactly once; no dependence is reversed; instances that may run at the same time do not
//! conflict; a temporary's storage outlives its values; every value that a rank reads was computed there or
//! sent there; and nothing else is sent, since it would overwrite a good value. It does not check the dataflow
//! itself, the rewrites before planning, nor the emitter: the end-to-end tests do.

mod messages;
mod shape;
mod sums;

use crate::axis::ScheduleDim;
use crate::graph::{Edge, Nest, touches};
use crate::order::{Product, Schedule, Sharing};
use crate::scope::Scope;
use crate::{Distribution, LocalIterations, Plan};
use isl::{Dim, Map};
use region::{Home, Kernel, VarId};

/// What is wrong with a plan, with a witness in isl's notation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Violation {
    /// The sink of a dependence would run before its source.
    Reordered(String),
    /// Both ends of a dependence might run at the same time.
    Race(String),
    /// An instance would read a value that is not in its rank's memory.
    StaleRead(String),
    /// A message would replace a value with one that may be older.
    Overwrite(String),
    /// The tree itself is wrong, for example by leaving out a statement.
    Malformed(String),
    /// The check could not be finished, so the plan cannot be used.
    Undecided(isl::Error),
}

impl std::fmt::Display for Violation {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Violation::Reordered(witness) => write!(out, "it reverses the dependence {witness}"),
            Violation::Race(witness) => write!(out, "it races on the dependence {witness}"),
            Violation::StaleRead(witness) => write!(out, "it reads a stale value: {witness}"),
            Violation::Overwrite(witness) => write!(out, "it sends what may be out of date: {witness}"),
            Violation::Malformed(what) => write!(out, "{what}"),
            Violation::Undecided(error) => write!(out, "{error}"),
        }
    }
}

impl From<isl::Error> for Violation {
    fn from(error: isl::Error) -> Violation {
        Violation::Undecided(error)
    }
}

type Verdict<T = ()> = Result<T, Violation>;

pub fn check(kernel: &Kernel, plan: &Plan) -> Verdict {
    check_local(kernel, &plan.local)?;
    plan.distribution.as_ref().map_or(Ok(()), |distribution| check_distribution(kernel, distribution))
}

pub(crate) fn check_local(kernel: &Kernel, schedule: &Schedule) -> Verdict {
    whole(kernel, schedule, 0)
}

pub(crate) fn check_distribution(kernel: &Kernel, distribution: &Distribution) -> Verdict {
    ensure(!distribution.grid.is_empty(), "the grid has no axes")?;
    distribution
        .grid
        .iter()
        .try_for_each(|dim| shape::measures(kernel, dim, &Vec::from_iter(0..kernel.statements.len())))?;
    whole(kernel, &distribution.schedule, distribution.grid.len())?;
    if distribution.cyclic {
        // Boxes that share a memory must be able to run one after the other.
        ensure(distribution.only_pipeline().is_some(), "boxes are dealt cyclically outside a single pipeline")?;
        let edges = Edge::split(&kernel.dataflow.all)?;
        distribution.grid.iter().try_for_each(|dim| forward(kernel, &edges, dim, Violation::Reordered))?;
    }
    if distribution.allows_cyclic {
        ensure(distribution.reach == LocalIterations::home(&distribution.grid), "dealt boxes reach into each other")?;
        take_turns(distribution, &distribution.schedule, &Nest::whole(Scope::new(kernel, distribution.grid.len()))?)?;
    }
    messages::check(kernel, distribution)
}

/// The boxes of a rank share its memory, and run each phase in the order of the first axis.
fn take_turns(distribution: &Distribution, schedule: &Schedule, nest: &Nest) -> Verdict {
    let inside = match schedule {
        Schedule::Phase(phase) => {
            let axes = if phase.pipeline.is_some() { &distribution.grid[..] } else { &distribution.grid[..1] };
            let grid: Vec<ScheduleDim> = distribution.grid.iter().map(|dim| dim.only(&nest.statements)).collect();
            let is_plain = phase.owns == LocalIterations::home(&grid) && phase.gets.is_empty() && phase.puts.is_empty();
            let is_near = phase.transfers.is_empty() || phase.distances.first().is_some_and(Option::is_some);
            ensure(is_plain && is_near && phase.chain.is_none(), "dealt boxes cannot pass on the values of a phase")?;
            return axes.iter().try_for_each(|dim| forward(nest.kernel(), &nest.edges, dim, Violation::Reordered));
        }
        Schedule::Loop { dim, .. } => nest.step(dim)?,
        _ => nest.clone(),
    };
    schedule
        .children()
        .into_iter()
        .try_for_each(|child| take_turns(distribution, child, &inside.part(&child.statements())))
}

fn whole(kernel: &Kernel, schedule: &Schedule, axes: usize) -> Verdict {
    let nest = Nest::whole(Scope::new(kernel, axes))?;
    shape::check(kernel, schedule, axes > 0)?;
    walk(schedule, &nest)?;
    for variable in (0..kernel.variables.len()).map(VarId).filter(|v| kernel.variables[v.0].home == Home::Temporary) {
        storage(kernel, schedule, variable, &Edge::flow(kernel, variable)?)?;
    }
    Ok(())
}

fn ensure(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(Violation::Malformed(otherwise.into())) }
}

fn none_of(pairs: &Map, violation: fn(String) -> Violation) -> Verdict {
    if pairs.is_empty()? { Ok(()) } else { Err(violation(pairs.wrap()?.sample()?.to_string())) }
}

fn forward(kernel: &Kernel, edges: &[Edge], dim: &ScheduleDim, violation: fn(String) -> Violation) -> Verdict {
    edges.iter().try_for_each(|edge| none_of(&edge.backward(kernel, dim)?, violation))
}

fn level(kernel: &Kernel, edges: &[Edge], dim: &ScheduleDim, violation: fn(String) -> Violation) -> Verdict {
    forward(kernel, edges, dim, violation)?;
    forward(kernel, edges, &dim.reversed(), violation)
}

/// `nest` holds the dependences whose two ends can both be within one run of `schedule`.
fn walk(schedule: &Schedule, nest: &Nest) -> Verdict {
    let (kernel, edges) = (nest.kernel(), &nest.edges[..]);
    match schedule {
        Schedule::Statement(_) => Ok(()),
        Schedule::Sum(statement) => sums::list(*statement, nest),
        Schedule::Sequence(_) => parts(schedule, nest, &|_, _| true),
        Schedule::Tasks(tasks) => parts(schedule, nest, &|earlier, later| tasks[later].after.contains(&earlier)),
        Schedule::Loop { dim, vector, body } => {
            forward(kernel, edges, dim, Violation::Reordered)?;
            if *vector {
                level(kernel, edges, dim, Violation::Race)?;
            }
            walk(body, &nest.step(dim)?)
        }
        Schedule::Tiles { strips, sharing, body } => {
            for strip in strips {
                match sharing {
                    Sharing::Parallel => level(kernel, edges, &strip.dim, Violation::Race)?,
                    Sharing::Pipeline => forward(kernel, edges, &strip.dim, Violation::Race)?,
                    Sharing::InTurn => sums::turns(body, &strip.dim, nest)?,
                    Sharing::Serial | Sharing::TimeTiles => forward(kernel, edges, &strip.dim, Violation::Reordered)?,
                }
            }
            walk(body, &strips.iter().fold(nest.clone(), |nest, strip| nest.strip(&strip.dim)))
        }
        Schedule::Scratch { body, .. } => walk(body, nest),
        Schedule::Choice { condition, then, otherwise } => {
            let scope = nest.scope.given(condition)?;
            let edges = edges.iter().filter_map(|edge| edge.within(&scope).transpose()).collect::<Result<_, _>>()?;
            let chosen = Nest { scope, edges, statements: nest.statements.clone() };
            walk(then, &chosen)?;
            walk(otherwise, nest)
        }
        Schedule::Product(product) => registers(product, nest),
        Schedule::Phase(phase) => {
            if let Some(pipeline) = &phase.pipeline {
                forward(kernel, edges, &pipeline.grain, Violation::Reordered)?;
                // One way along each axis: so no rank waits for itself, and no arrival overwrites a value in use.
                for dim in (0..nest.scope.axes()).map(|k| phase.owns.lower_axis(k)) {
                    shape::measures(kernel, &dim, &nest.statements)?;
                    forward(kernel, edges, &dim, Violation::Race)
                        .or_else(|_| forward(kernel, edges, &dim.reversed(), Violation::Race))?;
                }
                if pipeline.answers_early {
                    let is_plain = pipeline.crossed == [0] && phase.computes == phase.owns;
                    ensure(is_plain, "a pipeline answers early without a lower edge")?;
                    forward(kernel, edges, &phase.owns.lower_axis(0), Violation::Reordered)?;
                }
            }
            phase.chain.iter().try_for_each(|chain| sums::chain(phase, *chain, nest))?;
            if phase.edges_first {
                ensure(
                    phase.pipeline.is_none() && phase.computes == phase.owns,
                    "edges go first in a phase without any",
                )?;
                (0..nest.scope.axes())
                    .try_for_each(|k| level(kernel, edges, &phase.owns.lower_axis(k), Violation::Reordered))?;
            }
            walk(&phase.body, &Nest { scope: phase.inside(&nest.scope), ..nest.clone() })
        }
    }
}

/// Dependences between the children of `schedule` must lead to a later one that `waits` for the earlier.
fn parts(schedule: &Schedule, nest: &Nest, waits: &dyn Fn(usize, usize) -> bool) -> Verdict {
    let members: Vec<Vec<usize>> = schedule.children().into_iter().map(Schedule::statements).collect();
    ensure(members.iter().map(Vec::len).sum::<usize>() == nest.statements.len(), "a statement runs twice")?;
    let position = |s: usize| members.iter().position(|members| members.contains(&s)).unwrap_or(0);
    for edge in &nest.edges {
        let (from, to) = (position(edge.from), position(edge.to));
        if from > to {
            none_of(&edge.relation, Violation::Reordered)?;
        } else if from < to && !waits(from, to) {
            none_of(&edge.relation, Violation::Race)?;
        }
    }
    schedule.children().into_iter().zip(&members).try_for_each(|(part, members)| walk(part, &nest.part(members)))
}

/// Register tiles read their factors ahead, and keep each output in a register along its sum.
fn registers(product: &Product, nest: &Nest) -> Verdict {
    let kernel = nest.kernel();
    ensure(
        product.update(kernel).is_some() && nest.scope.remaining_depth(product.statement) == 3,
        "a product is none",
    )?;
    ensure(product.fits(&nest.scope)?, "register tiles would not cover a product exactly")?;
    for dimension in [product.row, product.column] {
        level(kernel, &nest.edges, &ScheduleDim::counter(kernel, &nest.statements, dimension), Violation::Race)?;
    }
    let accesses = &kernel.statements[product.statement].accesses;
    let domain = nest.scope.domain(product.statement)?;
    for write in accesses.iter().filter(|access| access.write) {
        for read in accesses.iter().filter(|read| read.variable == write.variable) {
            if !read.relation.is_equal(&write.relation)? {
                let conflicts = write
                    .relation
                    .intersect_domain(&domain)?
                    .apply_range(&read.relation.intersect_domain(&domain)?.reverse()?)?;
                none_of(&conflicts.reset_name(Dim::Out)?, Violation::Reordered)?;
            }
        }
    }
    Ok(())
}

/// On the way down to a temporary's storage, no loop or tile may separate the two ends of its flow.
fn storage(kernel: &Kernel, schedule: &Schedule, variable: VarId, flow: &[Edge]) -> Verdict {
    let users = |schedule: &Schedule| schedule.statements().into_iter().any(|s| touches(kernel, s, variable));
    let axes: Vec<&ScheduleDim> = match schedule {
        _ if !users(schedule) => return Ok(()),
        Schedule::Scratch { variable: stored, .. } if *stored == variable => return Ok(()),
        Schedule::Loop { dim, .. } => vec![dim],
        Schedule::Tiles { strips, .. } => strips.iter().map(|strip| &strip.dim).collect(),
        Schedule::Phase(phase) if !phase.moves(variable) => {
            phase.pipeline.iter().map(|pipeline| &pipeline.grain).collect()
        }
        _ => Vec::new(),
    };
    let below: Vec<&Schedule> = schedule.children().into_iter().filter(|child| users(child)).collect();
    let moved = matches!(schedule, Schedule::Phase(phase) if phase.moves(variable));
    ensure(below.len() == 1 && !moved, "a temporary has no storage")?;
    axes.into_iter().try_for_each(|dim| level(kernel, flow, dim, Violation::StaleRead))?;
    storage(kernel, below[0], variable, flow)
}
