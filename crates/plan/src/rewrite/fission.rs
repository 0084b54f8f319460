//! Parts a reduction from a sweep in place, so that each gets vectors.
//!
//! Before: `for j { r = f(u[j]); u[j] += r; if (fabs(r) > worst) worst = fabs(r); }`.
//! After:  `for j { r = f(u[j]); u[j] += r; x[j] = fabs(r); }  for j { if (x[j] > worst) worst = x[j]; }`.
//!
//! A maximum in vectors may have to take a row again, which only the second loop allows.

use isl::Result;
use region::integers::{counter, load};
use region::{Access, Dimension, Expr, ExprKind, Home, Node, NodeKind, Place, Statement, VarId, Variable};

fn reads(expr: &Expr, test: &dyn Fn(VarId) -> bool) -> bool {
    expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if test(place.variable)))
}

/// The largest parts of `expr` that are always evaluated, and that read no partial result.
fn candidates<'e>(expr: &'e Expr, partials: &[VarId], found: &mut Vec<&'e Expr>) {
    if reads(expr, &|variable| partials.contains(&variable)) {
        expr.unconditional_operands().into_iter().for_each(|operand| candidates(operand, partials, found));
    } else if reads(expr, &|_| true) && !found.contains(&expr) {
        found.push(expr);
    }
}

/// The statement as a sweep and the update of `partials` after it, or as it is.
pub fn fission(whole: Statement, partials: &[VarId], variables: &mut Vec<Variable>) -> Result<Vec<Statement>> {
    let is_partial = |variable: VarId| partials.contains(&variable);
    let is_read = |variable: VarId| whole.accesses.iter().any(|access| access.variable == variable && !access.write);
    let is_in_place =
        whole.accesses.iter().any(|access| access.write && !is_partial(access.variable) && is_read(access.variable));
    let picks = |node: &Node| {
        let mut found = false;
        node.walk_variables(&mut |variable, _| found |= is_partial(variable));
        found
    };
    let (Some(first), Some(last)) = (whole.body.iter().position(picks), whole.body.iter().rposition(picks)) else {
        return Ok(vec![whole]);
    };
    let (mut picking, mut offered, depth) = (whole.body[first..=last].to_vec(), Vec::new(), whole.loops.len());
    whole.body[first].expressions().into_iter().for_each(|expr| candidates(expr, partials, &mut offered));
    let (known, mut offers) = (variables.len(), Vec::new());
    for value in offered {
        let name = format!("{}_offer", variables[partials[0].0].name);
        variables.push(Variable {
            dimensions: vec![Dimension::of_copies(); depth],
            ..Variable::hidden(name, value.ty, Home::Temporary)
        });
        let target = Place {
            variable: VarId(variables.len() - 1),
            subscripts: (0..depth).map(counter).collect(),
            span: whole.span,
        };
        let mut replace = |part: &mut Expr| {
            if part == value {
                *part = load(target.clone(), value.ty);
            }
        };
        picking.iter_mut().for_each(|node| node.rewrite_expressions(&mut replace));
        offers.push(Node { span: whole.span, kind: NodeKind::Assign { target, value: value.clone() } });
    }
    let mut is_closed = true;
    picking.iter().for_each(|node| {
        node.walk_variables(&mut |variable, write| is_closed &= is_partial(variable) || (variable.0 >= known && !write))
    });
    if !is_in_place || !is_closed {
        variables.truncate(known);
        return Ok(vec![whole]);
    }
    let each = whole.domain.reset_name()?.identity()?;
    let buffers = |write: bool| {
        let (relation, span) = (&each, whole.span);
        (known..variables.len()).map(move |k| Access {
            variable: VarId(k),
            write,
            relation: relation.clone(),
            must: true,
            span,
        })
    };
    let (kept, others): (Vec<Access>, Vec<Access>) =
        whole.accesses.iter().cloned().partition(|access| is_partial(access.variable));
    let body = [&whole.body[..first], &offers, &whole.body[last + 1..]].concat();
    let sweep = Statement { body, accesses: others.into_iter().chain(buffers(true)).collect(), ..whole.clone() };
    let mut update =
        Statement { body: picking, accesses: kept.into_iter().chain(buffers(false)).collect(), ..whole.clone() };
    update.position[depth] += 1;
    Ok(vec![sweep, update])
}
