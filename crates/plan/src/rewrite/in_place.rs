//! Accumulates a product in the element that it ends up in, so that its terms can be tiled like any array's.
//!
//! Before: `s = a[i][j]; for k { s -= a[i][k] * a[j][k] } a[i][j] = s / d`.
//! After: `for k { a[i][j] -= a[i][k] * a[j][k] } a[i][j] /= d`.
//! The same goes for a factor that is stored anyway, like the multiplier of an elimination.

use super::pass::{Pass, Rewrite};
use crate::affine::Scope;
use crate::analysis::{Nest, find_product};
use crate::statements::{shared_depth, touches};
use isl::{Dim, Map, Result, UnionMap, UnionSet};
use region::integers::counter;
use region::{Access, Expr, ExprKind, Home, Kernel, NodeKind, Place, Statement, VarId};

pub const REWRITE: Rewrite =
    Rewrite { name: "in-place", needs: "a product that is summed in a temporary", run: rewrite };

fn rewrite(kernel: &Kernel, pass: &mut Pass) -> Result<Option<Kernel>> {
    let whole = Nest::whole(Scope::new(kernel, 0))?;
    let tangled = whole.components().into_iter().filter(|cycle| find_product(&whole.part(cycle)).is_some());
    let mut sums: Vec<VarId> =
        tangled.flatten().filter_map(|s| Some(assignment(&kernel.statements[s])?.0.variable)).collect();
    sums.retain(|sum| kernel.variables[sum.0].home == Home::Temporary);
    sums.sort_unstable();
    sums.dedup();
    let mut better: Option<Kernel> = None;
    for sum in sums {
        better = moved(better.as_ref().unwrap_or(kernel), sum, pass)?.or(better);
    }
    better.map(without_idle_copies).transpose()
}

fn assignment(statement: &Statement) -> Option<(&Place, &Expr)> {
    let [node] = &statement.body[..] else { return None };
    let NodeKind::Assign { target, value } = &node.kind else { return None };
    Some((target, value))
}

/// Whether the statement only copies `variable` somewhere.
fn copies(statement: &Statement, variable: VarId) -> bool {
    assignment(statement)
        .is_some_and(|(_, value)| matches!(&value.kind, ExprKind::Load(read) if read.variable == variable))
}

/// The kernel with `sum` kept in the element that its last outermost user writes, if every read still sees the same
/// write.
fn moved(kernel: &Kernel, sum: VarId, pass: &mut Pass) -> Result<Option<Kernel>> {
    let users: Vec<usize> = (0..kernel.statements.len()).filter(|&s| touches(kernel, s, sum)).collect();
    let Some(&last) = users.iter().rev().min_by_key(|&&s| kernel.statements[s].loops.len()) else { return Ok(None) };
    let end = &kernel.statements[last];
    let (Some((target, _)), Some(write)) = (assignment(end), end.accesses.iter().find(|access| access.write)) else {
        return pass.decline(end.span, "the last use of the sum is no plain assignment");
    };
    let (scalar, home, depth) = (&kernel.variables[sum.0], &kernel.variables[target.variable.0], end.loops.len());
    let private: Vec<Expr> = (0..depth).map(counter).collect();
    let mut fits = home.home == Home::Program && home.ty == scalar.ty && write.must && write.relation.is_injective()?;
    for &s in &users {
        let user = &kernel.statements[s];
        fits &= assignment(user).is_some()
            && shared_depth(kernel, s, last) == depth
            && user.accesses.iter().all(|access| access.must || access.variable != sum);
        user.body[0].walk_places(&mut |place, _| fits &= place.variable != sum || place.subscripts == private);
    }
    if !fits {
        return pass.decline(end.span, "the sum does not end up in an element of its own, of the same type");
    }
    let element = write.relation.set_name(Dim::In, &format!("V{}", sum.0))?;
    let mut statements = kernel.statements.clone();
    for &s in &users {
        let user = &mut statements[s];
        let others: Vec<Map> = (user.accesses.iter().filter(|access| access.variable == target.variable))
            .filter(|access| !access.write)
            .map(|access| access.relation.clone())
            .collect();
        for access in user.accesses.iter_mut().filter(|access| access.variable == sum) {
            let relation = access.relation.apply_range(&element)?;
            if !relation.domain()?.is_equal(&access.relation.domain()?)? {
                return pass.decline(end.span, "the sum is not always stored");
            }
            // Dataflow between instances cannot tell two reads of one element apart.
            for other in others.iter().filter(|_| !access.write) {
                if !other.intersect(&relation)?.is_empty()? {
                    return pass.decline(end.span, "the element is read while it would hold the sum");
                }
            }
            *access = Access { variable: target.variable, relation, ..access.clone() };
        }
        user.reduction = None;
        user.body[0].rewrite_places(&mut |place, _| {
            if place.variable == sum {
                *place = Place { span: place.span, ..target.clone() };
            }
        });
    }
    let after = kernel.rebuilt(kernel.variables.clone(), statements)?;
    let copy = if copies(end, sum) { end.domain.to_union()? } else { UnionSet::empty()? };
    let flow = |kernel: &Kernel| {
        let mut both = kernel.dataflow.flow.iter().filter(|flow| [sum, target.variable].contains(&flow.0));
        let flow = both.try_fold(UnionMap::empty()?, |all, flow| all.union(&flow.1))?;
        // A value is the same before and after it is copied.
        let copied = flow.intersect_domain(&copy)?;
        flow.subtract(&copied)?.union(&flow.apply_range(&copied)?)
    };
    let same = |a: &UnionMap, b: &UnionMap| {
        a.intersect_params(&kernel.assumptions)?.is_equal(&b.intersect_params(&kernel.assumptions)?)
    };
    let kept = after.statements.len() == kernel.statements.len()
        && same(&flow(kernel)?, &flow(&after)?)?
        && same(&kernel.dataflow.live_out, &after.dataflow.live_out)?;
    if kept { Ok(Some(after)) } else { pass.decline(end.span, "some read would see another write") }
}

fn without_idle_copies(kernel: Kernel) -> Result<Kernel> {
    let is_idle = |statement: &Statement| {
        assignment(statement)
            .is_some_and(|(target, value)| matches!(&value.kind, ExprKind::Load(read) if read == target))
    };
    let busy = kernel.statements.iter().filter(|statement| !is_idle(statement));
    kernel.rebuilt(kernel.variables.clone(), busy.cloned().collect())
}
