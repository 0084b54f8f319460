//! Gives a reduction a partial result for each iteration of its outermost loop, which then carries no dependence.
//!
//! Before: `for i { for j { m = max(m, a[i][j]) } }`.
//! After: `for i { p[i] = least }  for i { for j { p[i] = max(p[i], a[i][j]) } }  for i { m = max(m, p[i]) }`.
//! A reduction over a single loop is first cut into chunks.

use super::fission;
use super::loops::{CHUNK, in_chunks, is_one_long_sum, may_leave, within_serial_loops};
use super::pass::{Pass, Rewrite};
use crate::affine::{ScheduleDim, Scope};
use crate::analysis::Nest;
use crate::statements::{shared_depth, touches};
use isl::{Dim, Result, Set};
use region::integers::counter;
use region::{Access, Dimension, Home, Kernel, Node, Reduction, Statement, VarId};

pub const REWRITE: Rewrite = Rewrite { name: "privatise", needs: "a reduction in a scalar", run: rewrite };

fn rewrite(kernel: &Kernel, pass: &mut Pass) -> Result<Option<Kernel>> {
    let whole = Nest::whole(Scope::new(kernel, 0))?;
    let (count, mut variables, mut statements) = (kernel.statements.len(), kernel.variables.clone(), Vec::new());
    let mut is_reassociated = false;
    for (s, statement) in kernel.statements.iter().enumerate() {
        // Each statement gets places of its own before and after each of its loops.
        let position = statement.position.iter().map(|place| (4 * place + 1) * count).collect();
        let mut update = Statement { position, ..statement.clone() };
        if let Some(reduction) = &statement.reduction
            && let Some(level) = level(&whole, s, reduction, pass)?
        {
            is_reassociated |= reduction.rounds_otherwise;
            let beside = update.position[level] + s;
            update.body.clone_from(&reduction.update);
            if level + 1 == statement.loops.len() {
                update = in_chunks(update, level, CHUNK, beside + count)?;
            }
            for partial in &reduction.partials {
                variables[partial.0].dimensions = vec![Dimension::of_copies(); level + 1];
                variables[partial.0].home = Home::Temporary;
            }
            let [start, update, combine] = parts(update, reduction, level, [beside - count, beside + 2 * count])?;
            statements.extend(
                [vec![start], fission::fission(update, &reduction.partials, &mut variables)?, vec![combine]].concat(),
            );
        } else {
            statements.push(update);
        }
    }
    (statements.len() > count)
        .then(|| Ok(Kernel { is_reassociated, ..kernel.rebuilt(variables, statements)? }))
        .transpose()
}

/// The outermost long loop that the reduction has to itself, unless a loop around that is parallel already.
pub fn level(whole: &Nest, s: usize, reduction: &Reduction, pass: &mut Pass) -> Result<Option<usize>> {
    let (kernel, span) = (whole.kernel(), whole.kernel().statements[s].span);
    let (depth, shared) = (kernel.statements[s].loops.len(), |other: usize| shared_depth(kernel, s, other));
    let others = whole.statements.iter().copied().filter(|&other| other != s);
    let users = others.filter(|&other| reduction.totals.iter().any(|&total| touches(kernel, other, total)));
    let private = reduction.totals.iter().map(|total| kernel.variables[total.0].dimensions.len());
    let (mut level, alone) = (users.map(shared).chain(private).max().unwrap_or(0), whole.part(&[s]));
    while level + 2 < depth
        && alone.is_short(&ScheduleDim::counter(kernel, &[s], level))?
        && !reduction.rounds_otherwise
    {
        level += 1;
    }
    if level >= depth {
        return pass.decline(span, "other statements of its loop use the total");
    }
    if within_serial_loops(whole, s, level)?.is_none() {
        return pass.decline(span, "a loop around the reduction is parallel already");
    }
    if reduction.rounds_otherwise && !is_one_long_sum(kernel, s, level)? {
        return pass.decline(span, "it is short, or one sum for each row");
    }
    if level + 1 == depth && !may_leave(whole, s, level)? {
        return pass.decline(span, "another statement of its loop waits for it");
    }
    Ok(Some(level))
}

/// The start, the update and the combination. The first and the last get loops of their own, at `places`.
fn parts(mut update: Statement, reduction: &Reduction, level: usize, places: [usize; 2]) -> Result<[Statement; 3]> {
    let inner = update.loops.len() - level - 1;
    let groups = update.domain.reset_name()?.project_out(Dim::SET, level + 1, inner)?.remove_divs()?.coalesce()?;
    let span = update.span;
    let by_counters = |variable: VarId, domain: &Set, dimensions: usize, write: bool| {
        let all = domain.reset_name()?.identity()?;
        let relation = all.project_out(Dim::Out, dimensions, all.dim(Dim::Out)? - dimensions)?;
        Ok(Access { variable, write, relation, must: true, span })
    };
    let partials = |domain: &Set, write: bool| {
        reduction
            .partials
            .iter()
            .map(|&partial| by_counters(partial, domain, level + 1, write))
            .collect::<Result<Vec<_>>>()
    };
    let subscripted = |body: &[Node]| {
        let mut body = body.to_vec();
        for node in &mut body {
            node.rewrite_places(&mut |place, _| {
                if reduction.partials.contains(&place.variable) {
                    place.subscripts = (0..=level).map(counter).collect();
                }
            });
        }
        body
    };
    let around = |place: usize, body: &[Node], accesses: Vec<Access>| Statement {
        span,
        loops: update.loops[..=level].to_vec(),
        position: [&update.position[..level], &[place, 0]].concat(),
        domain: groups.clone(),
        body: subscripted(body),
        accesses,
        reduction: None,
        sum: None,
    };
    let start = around(places[0], &reduction.start, partials(&groups, true)?);
    let mut accesses = partials(&groups, false)?;
    for total in update.accesses.iter().filter(|access| reduction.totals.contains(&access.variable)) {
        let whole = by_counters(total.variable, &groups, total.relation.dim(Dim::Out)?, total.write)?;
        accesses.push(Access { must: total.must, ..whole });
    }
    let combine = around(places[1], &reduction.combine, accesses);
    update.accesses.retain(|access| !reduction.totals.contains(&access.variable));
    update.accesses.extend([partials(&update.domain, false)?, partials(&update.domain, true)?].concat());
    (update.body, update.reduction) = (subscripted(&update.body), None);
    Ok([start, update, combine])
}
