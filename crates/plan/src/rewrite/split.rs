//! Cuts a loop in three around a pivot, the one iteration that all of its dependences start or end in.
//!
//! Before: `for j { d[j] = f(d[j], d[k]) }`.
//! After: `for j < k { … }  d[k] = f(d[k], d[k]);  for j > k { … }`, where both loops are parallel.

use super::loops::substitute;
use super::pass::{Pass, Rewrite};
use crate::affine::Scope;
use crate::analysis::{Edge, Nest};
use isl::{Dim, Map, Result, Set};
use region::integers::counter;
use region::{Kernel, Statement};

/// Each cut triples the statements in the loop.
const MOST_IN_LOOP: usize = 3;

const MOST_CUTS: usize = 4;

pub const REWRITE: Rewrite =
    Rewrite { name: "split", needs: "a loop whose dependences all pass through one iteration", run: rewrite };

fn rewrite(kernel: &Kernel, _: &mut Pass) -> Result<Option<Kernel>> {
    let mut better: Option<Kernel> = None;
    for _ in 0..MOST_CUTS {
        let Some(next) = cut_once(better.as_ref().unwrap_or(kernel))? else { break };
        better = Some(next);
    }
    Ok(better)
}

/// Inner loops come first, since the outer cut then copies them.
fn cut_once(kernel: &Kernel) -> Result<Option<Kernel>> {
    let whole = Nest::whole(Scope::new(kernel, 0))?;
    for level in (1..whole.remaining_depth()).rev() {
        let deep: Vec<usize> =
            whole.statements.iter().copied().filter(|&s| kernel.statements[s].loops.len() > level).collect();
        let path = |s: usize| &kernel.statements[s].position[..=level];
        let may_cut = |inside: &&[usize]| {
            inside.len() <= MOST_IN_LOOP && inside.iter().all(|&s| kernel.statements[s].sum.is_none())
        };
        for inside in deep.chunk_by(|&a, &b| path(a) == path(b)).filter(may_cut) {
            if let Some(pivot) = pivot(&whole.part(inside).edges, level)? {
                return cut(kernel, inside, level, pivot).map(Some);
            }
        }
    }
    Ok(None)
}

/// The outer dimension that one end of every dependence carried by loop `level` equals in that loop.
fn pivot(edges: &[Edge], level: usize) -> Result<Option<usize>> {
    let mut carried: Vec<Map> = Vec::new();
    for edge in edges {
        let within = (0..level).try_fold(edge.relation.clone(), |pairs, d| pairs.equate(Dim::In, d, Dim::Out, d))?;
        let crossing = within.subtract(&within.equate(Dim::In, level, Dim::Out, level)?)?;
        carried.extend((!crossing.is_empty()?).then_some(crossing));
    }
    for outer in (0..level).filter(|_| !carried.is_empty()) {
        let mut all = true;
        for pairs in &carried {
            let at_pivot = |end: Dim| pairs.equate(end, level, end, outer);
            all = all && pairs.is_subset(&at_pivot(Dim::In)?.union(&at_pivot(Dim::Out)?)?)?;
        }
        if all {
            return Ok(Some(outer));
        }
    }
    Ok(None)
}

fn cut(kernel: &Kernel, inside: &[usize], level: usize, pivot: usize) -> Result<Kernel> {
    // Room for the statements of the pivot's iteration, which move out of the loop.
    let room = inside.iter().map(|&s| kernel.statements[s].position[level + 1]).max().unwrap_or(0) + 3;
    let mut statements = Vec::new();
    for (s, statement) in kernel.statements.iter().enumerate() {
        let mut whole = statement.clone();
        if let Some(place) = whole.position.get_mut(level) {
            *place *= room;
        }
        if !inside.contains(&s) {
            statements.push(whole);
            continue;
        }
        let counters: Vec<String> = (0..whole.loops.len()).map(|d| format!("i{d}")).collect();
        let part = |relation: &str| -> Result<Statement> {
            let side: Set = format!("{{ S{s}[{}] : i{level} {relation} i{pivot} }}", counters.join(", ")).parse()?;
            Ok(Statement { domain: whole.domain.intersect(&side)?, reduction: None, ..whole.clone() })
        };
        let (before, mut at, mut after) = (part("<")?, part("=")?, part(">")?);
        after.position[level] += room - 1;
        for access in &mut at.accesses {
            access.relation = access.relation.intersect_domain(&at.domain)?.project_out(Dim::In, level, 1)?;
        }
        at.domain = at.domain.project_out(Dim::SET, level, 1)?;
        at.loops.remove(level);
        let within = at.position.remove(level + 1);
        at.position[level] += 1 + within;
        substitute(&mut at.body, &|d| counter(if d == level { pivot } else { d - usize::from(d > level) }));
        statements.extend([before, at, after]);
    }
    kernel.rebuilt(kernel.variables.clone(), statements)
}
