//! Gives each chunk of a loop its own copy of the integer arrays that it accumulates in.
//!
//! Before: `for i { h[f(i)] += 1 }`.
//! After: `for c, b { p[c][b] = 0 }  for c { for i in chunk c { p[c][f(i)] += 1 } }  for c, b { h[b] += p[c][b] }`.
//! Chunks are longer than the array. If its length is known only at run time, a long one keeps the loop as it was.

use super::loops::{in_chunks, is_independent, may_leave};
use super::pass::{Pass, Rewrite};
use crate::affine::{Scope, fixed_volume};
use crate::analysis::Nest;
use crate::statements::{shared_depth, touches};
use isl::{Dim, Result, Set};
use region::integers::counter;
use region::{
    Access, ArrayReduction, BinaryOp, Dimension, Expr, ExprKind, Home, Kernel, Loop, Node, NodeKind, Place, Statement,
    Stride, Type, VarId, Variable,
};

/// The most bins: where their number is known, and where it is not.
const MOST_KNOWN_BINS: i64 = 1 << 16;

const MOST_BINS: i64 = 4096;

/// The iterations in a chunk of an innermost loop for each bin, and those in a chunk of an outer one.
const ITERATIONS_PER_BIN: i64 = 4;

const ROWS: i64 = 64;

pub const REWRITE: Rewrite = Rewrite {
    name: "array-reductions",
    needs: "integers that are accumulated at subscripts which depend on data",
    run: rewrite,
};

fn rewrite(kernel: &Kernel, pass: &mut Pass) -> Result<Option<Kernel>> {
    let mut better: Option<Kernel> = None;
    let mut s = 0;
    while s < better.as_ref().unwrap_or(kernel).statements.len() {
        match privatised(better.as_ref().unwrap_or(kernel), s, pass)? {
            Some(next) => (better, s) = (Some(next), 0),
            None => s += 1,
        }
    }
    Ok(better)
}

/// The elements that the statement may add to.
fn bins(statement: &Statement, reduction: &ArrayReduction) -> Result<Set> {
    let mut writes = statement.accesses.iter().filter(|access| access.write && access.variable == reduction.array);
    let first = writes.next().expect("an array reduction is written").relation.range()?;
    writes.try_fold(first, |all, next| all.union(&next.relation.range()?))?.reset_name()?.remove_divs()?.coalesce()
}

/// The most bins, and the parameters for which that holds.
fn few(bins: &Set) -> Result<Option<(i64, Set)>> {
    if let Some(count) = fixed_volume(bins) {
        return (count <= MOST_KNOWN_BINS).then(|| Ok((count, "{ : }".parse()?))).transpose();
    }
    if bins.dim(Dim::SET)? > 1 {
        return Ok(None);
    }
    let far = bins.apply(&format!("{{ [a] -> [b] : b >= a + {MOST_BINS} }}").parse()?)?;
    Ok(Some((MOST_BINS, far.intersect(bins)?.params()?.complement()?.coalesce()?)))
}

/// The outermost loop whose iterations meet only in the array reductions, unless that or one around it is parallel as
/// it is.
fn level(kernel: &Kernel, s: usize, array_reductions: &[ArrayReduction]) -> Result<Option<usize>> {
    let Some(bare) = kernel.without_array_reductions()? else { return Ok(None) };
    let (whole, bare) = (Nest::whole(Scope::new(kernel, 0))?, Nest::whole(Scope::new(&bare, 0))?);
    let disturbs = |other: &usize| {
        array_reductions.iter().any(|reduction| {
            touches(kernel, *other, reduction.array) && !kernel.array_reductions(*other).contains(reduction)
        })
    };
    let least = (0..kernel.statements.len()).filter(disturbs).map(|other| shared_depth(kernel, s, other)).max();
    for level in 0..kernel.statements[s].loops.len() {
        let is_alone = level >= least.unwrap_or(0);
        if is_alone && is_independent(&whole, s, level)? && !is_shared(kernel, s, array_reductions, level) {
            return Ok(None);
        }
        if is_alone && is_independent(&bare, s, level)? && may_leave(&bare, s, level)? {
            return Ok(Some(level));
        }
    }
    Ok(None)
}

/// Whether another statement in loop `level` adds to the same array.
fn is_shared(kernel: &Kernel, s: usize, array_reductions: &[ArrayReduction], level: usize) -> bool {
    (0..kernel.statements.len())
        .filter(|&other| other != s && shared_depth(kernel, s, other) > level)
        .any(|other| array_reductions.iter().any(|reduction| touches(kernel, other, reduction.array)))
}

fn privatised(kernel: &Kernel, s: usize, pass: &mut Pass) -> Result<Option<Kernel>> {
    let (statement, array_reductions) = (&kernel.statements[s], kernel.array_reductions(s));
    if array_reductions.is_empty()
        || array_reductions.iter().any(|reduction| kernel.variables[reduction.array.0].home != Home::Program)
    {
        return Ok(None);
    }
    let (mut most, mut chosen) = (0, "{ : }".parse::<Set>()?);
    for reduction in &array_reductions {
        let Some((count, holds)) = few(&bins(statement, reduction)?)? else {
            return pass.decline(statement.span, "there are too many bins");
        };
        (most, chosen) = (most.max(count), chosen.intersect(&holds)?);
    }
    if statement.domain.intersect_params(&chosen)?.intersect_params(&kernel.assumptions)?.is_empty()? {
        return pass.decline(statement.span, "there are too many bins");
    }
    let Some(level) = level(kernel, s, &array_reductions)? else {
        return pass.decline(statement.span, "copies of the bins would make no further loop parallel");
    };
    let room = 2 * array_reductions.len() + 2;
    let spaced = |other: &Statement| Statement {
        position: other.position.iter().map(|place| room * place).collect(),
        ..other.clone()
    };
    let (mut statements, mut variables): (Vec<_>, _) =
        (kernel.statements.iter().map(spaced).collect(), kernel.variables.clone());
    let place = statements[s].position[level];
    let size = if level + 1 == statement.loops.len() { ITERATIONS_PER_BIN * most.max(MOST_BINS) } else { ROWS };
    let update =
        Statement { domain: statement.domain.intersect_params(&chosen)?, reduction: None, ..statements[s].clone() };
    let mut update = in_chunks(update, level, size, place + array_reductions.len() + 1)?;
    statements[s].domain = statement.domain.intersect_params(&chosen.complement()?)?;
    for (k, reduction) in array_reductions.iter().enumerate() {
        let places = [place + 1 + k, place + array_reductions.len() + 2 + k];
        statements.extend(redirect(
            &mut update,
            reduction,
            &bins(statement, reduction)?,
            level,
            places,
            &mut variables,
        )?);
    }
    statements.push(update);
    kernel.rebuilt(variables, statements).map(Some)
}

/// Makes `update` add to partial results, and gives the statements that clear and combine these, at `places`.
fn redirect(
    update: &mut Statement,
    reduction: &ArrayReduction,
    bins: &Set,
    level: usize,
    places: [usize; 2],
    variables: &mut Vec<Variable>,
) -> Result<[Statement; 2]> {
    let (total, partial, span) = (variables[reduction.array.0].clone(), VarId(variables.len()), update.span);
    let (outer, arity) = (level + 1, total.dimensions.len());
    let bin = Dimension { extent: None, stride: Stride::Elements(Expr::int(1, Type::INDEX)) };
    variables.push(Variable {
        dimensions: [vec![Dimension::of_copies(); outer], vec![bin; arity]].concat(),
        ..Variable::hidden(format!("{}_part", total.name), reduction.ty, Home::Temporary)
    });
    let inner = update.loops.len() - outer;
    let chunk = update.domain.reset_name()?.identity()?.project_out(Dim::Out, outer, inner)?;
    for access in update.accesses.iter_mut().filter(|access| access.variable == reduction.array) {
        access.relation = chunk.flat_range_product(&access.relation.reset_name(Dim::Out)?)?;
        access.variable = partial;
    }
    reduction.redirect(&mut update.body, total.ty, &|place| Place {
        variable: partial,
        subscripts: (0..outer).map(counter).chain(place.subscripts.clone()).collect(),
        span,
    });

    let domain = chunk.range()?.remove_divs()?.coalesce()?.to_all(bins)?.wrap()?.flatten()?;
    let element =
        |variable, first: usize| Place { variable, subscripts: (first..outer + arity).map(counter).collect(), span };
    let access = |variable, first: usize, write, must| {
        Ok(Access { variable, write, relation: domain.identity()?.project_out(Dim::Out, 0, first)?, must, span })
    };
    let around = |place: usize, kind: NodeKind, accesses: Vec<Access>| Statement {
        span,
        loops: update.loops[..outer].iter().cloned().chain((0..arity).map(|_| Loop::new("bin", span))).collect(),
        position: [&update.position[..level], &[place], &vec![0; arity + 1]].concat(),
        domain: domain.clone(),
        body: vec![Node { span, kind }],
        accesses,
        reduction: None,
        sum: None,
    };
    let clear = NodeKind::Assign { target: element(partial, 0), value: reduction.identity() };
    // A bin that nothing was added to may not exist.
    let part = Expr { ty: reduction.ty, kind: ExprKind::Load(element(partial, 0)) };
    let before = Expr { ty: total.ty, kind: ExprKind::Load(element(reduction.array, outer)) };
    let add =
        NodeKind::Assign { target: element(reduction.array, outer), value: reduction.combined(before, part.clone()) };
    let condition = Expr::binary(BinaryOp::Ne, part, reduction.identity(), Type::INT);
    let combine = NodeKind::If { condition, then: vec![Node { span, kind: add }], otherwise: Vec::new() };
    let combining = [
        access(partial, 0, false, true),
        access(reduction.array, outer, false, false),
        access(reduction.array, outer, true, false),
    ];
    Ok([
        around(places[0], clear, vec![access(partial, 0, true, true)?]),
        around(places[1], combine, combining.into_iter().collect::<Result<_>>()?),
    ])
}
