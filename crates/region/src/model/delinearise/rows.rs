//! Loops over the whole of a flat array whose other loops go by rows.
//!
//! Before: `for (k = 0; k < n * m; k++) a[k] = 0;`, beside `a[i * m + j]`.
//! After:  `for (r = 0; r < n; r++) for (c = 0; c < m; c++) a[r * m + c] = 0;`, assuming `m >= 0`.
//!
//! As one loop it would make the first row seem to run over all others. A bound such as `cells`, which nothing
//! relates to the rows, is assumed to be a whole number of them.

use super::subscripts::{divide, row_strides};
use crate::analysis::liveness::{Exits, Variables, remove_dead, written_in};
use crate::analysis::loops::{bound_of, runs_through};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::substitute::{Known, substitute};
use crate::integers::{apply, constant, index, load, never_wraps, range, scalar, select, within};
use crate::model::context::quasi_affine::{Atom, QuasiAffine};
use crate::model::context::refusal::Result;
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Precision, Type, VarId};
use std::collections::BTreeMap;

type Strides = BTreeMap<VarId, Vec<Polynomial>>;

/// `live` is what may be read after `nodes`.
pub fn split_loops(state: &mut State, nodes: &mut Vec<Node>, live: &Variables, constants: bool) -> Result<()> {
    let strides = row_strides(state, nodes, constants);
    let across = row_factors(nodes, &strides);
    if !strides.is_empty() && split_in(state, nodes, &strides, &across)? {
        while remove_dead(nodes, live, Exits::none()) {}
        state.written = written_in(nodes);
    }
    Ok(())
}

/// The factors of the strides, and those in the bounds of loops whose counters are only a part of a subscript.
fn row_factors(nodes: &[Node], strides: &Strides) -> Vec<Expr> {
    let mut sums = Vec::from_iter(strides.values().flatten().cloned());
    let mut note = |node: &Node| {
        let NodeKind::For { counter, condition, .. } = &node.kind else { return };
        let is_counter = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.variable == *counter);
        let is_part = |last: &Expr| last.any(&is_counter) && Polynomial::of(last, 64).is_none_or(|sum| sum.0.len() > 1);
        let mut is_across = false;
        node.walk_places(&mut |place, _| is_across |= place.subscripts.last().is_some_and(is_part));
        sums.extend(
            bound_of(condition, *counter).filter(|_| is_across).and_then(|(_, bound)| Polynomial::of(bound, 64)),
        );
    };
    nodes.iter().for_each(|node| node.walk(&mut note));
    sums.into_iter().flat_map(|sum| sum.0).flat_map(|(_, factors)| factors).collect()
}

fn split_in(state: &mut State, nodes: &mut Vec<Node>, strides: &Strides, across: &[Expr]) -> Result<bool> {
    let mut changed = false;
    for k in (0..nodes.len()).rev() {
        for list in nodes[k].lists_mut() {
            changed |= split_in(state, list, strides, across)?;
        }
        if let Some(nest) = split(state, &nodes[k], strides, across)? {
            nodes.splice(k..=k, nest);
            changed = true;
        }
    }
    Ok(changed)
}

/// `across` holds the factors that are known to measure less than a whole grid.
fn split(state: &mut State, node: &Node, strides: &Strides, across: &[Expr]) -> Result<Option<Vec<Node>>> {
    let NodeKind::For { counter, declares, start, condition, step, body } = &node.kind else { return Ok(None) };
    // The lengths are assumed not to be negative, so `!=` means `<`.
    let bound = &match bound_of(condition, *counter) {
        Some((BinaryOp::Lt | BinaryOp::Ne, bound)) => bound.clone(),
        Some((BinaryOp::Le, last)) if never_wraps(last.ty) => apply(BinaryOp::Add, last.clone(), Expr::int(1, last.ty)),
        _ => return Ok(None),
    };
    let (span, ty) = (node.span, start.ty);
    let (plain, mut grids) = (Polynomial::of(&load(scalar(*counter, span), ty), 64), Vec::new());
    node.walk_places(&mut |place, _| {
        let last = place.subscripts.last().and_then(|last| Polynomial::of(last, 64));
        if last.zip(plain.as_ref()).is_some_and(|(last, plain)| last.equals(plain)) {
            grids.extend(strides.contains_key(&place.variable).then_some(place.variable));
        }
    });
    let rows = grids.first().map(|grid| &strides[grid]);
    let is_plain = constant(step) == Some(1) && runs_through(node);
    let is_exact = (never_wraps(ty) || ty.bytes() == 8) && state.is_invariant(bound) && state.is_invariant(start);
    let (Some(rows), true) = (rows, is_plain && is_exact && !written_in(body).contains(counter)) else {
        return Ok(None);
    };
    let (Some(first), Some(end)) = (Polynomial::of(start, 64), Polynomial::of(bound, 64)) else { return Ok(None) };
    // Only a signed loop may begin at a later row: its bounds cannot have wrapped.
    let is_signed = never_wraps(ty) && never_wraps(bound.ty);
    let starts_a_row = is_signed && divide(&first, &rows[0]).is_some_and(|(_, rest)| rest.0.is_empty());
    if !first.0.is_empty() && !starts_a_row {
        return Ok(None);
    }
    let mut whole = end.plus(-1, &first);
    // A loop over several grids, or one of `memset`, is no loop over a part of the first row.
    let is_wide = grids.iter().any(|grid| *grid != grids[0]) || state.variables[counter.0].spelling.is_none();
    let is_unrelated = matches!(&whole.0[..], [(1, factors)] if factors.len() == 1 && !across.contains(&factors[0]));
    let is_guessed = is_wide && is_unrelated && first.0.is_empty() && rows[0].as_constant().is_none();
    if is_guessed {
        let count = apply(BinaryOp::Div, whole.expr(), rows[0].expr());
        whole = Polynomial::term(1, vec![count]).times(&rows[0]);
    }
    let one = Polynomial::term(1, Vec::new());
    let sizes: Vec<&Polynomial> = [&whole].into_iter().chain(rows).chain([&one]).collect();
    let exactly = |pair: &[&Polynomial]| divide(pair[0], pair[1]).filter(|(_, rest)| rest.0.is_empty());
    let lengths = sizes.windows(2).map(|pair| Some(exactly(pair)?.0.expr())).collect::<Option<Vec<Expr>>>();
    let Some(lengths) = lengths else { return Ok(None) };

    for length in lengths.iter().filter(|length| constant(length).is_none_or(|length| length < 0)) {
        let value = QuasiAffine::from(Atom::Parameter(state.parameters.intern(length, &state.variables)));
        state.parameters.restrict(&value.is(BinaryOp::Ge, 0).set(0)?.params()?)?;
    }
    // A bound that is wide or unsigned may have wrapped.
    if is_guessed || first.0.is_empty() && !within(range(bound), (i32::MIN.into(), i32::MAX.into())) {
        let product = lengths.iter().map(|length| length.clone().convert(Type::Real(Precision::Double)));
        let product = product.reduce(|a, b| apply(BinaryOp::Mul, a, b)).expect("there are at least two lengths");
        state.assume(apply(BinaryOp::Eq, bound.clone().convert(product.ty), product))?;
    }

    let name = state.name(*counter).to_owned();
    let counters: Vec<VarId> =
        lengths.iter().map(|_| state.add_scalar(name.clone(), Type::INDEX, Home::Local)).collect();
    let term = |(inner, stride): (&VarId, &&Polynomial)| {
        apply(BinaryOp::Mul, load(scalar(*inner, span), Type::INDEX), stride.expr())
    };
    let skipped = (!first.0.is_empty()).then(|| first.expr());
    let value = counters.iter().zip(&sizes[1..]).map(term).chain(skipped).reduce(|a, b| apply(BinaryOp::Add, a, b));
    let value = value.expect("there are at least two counters");
    let (known, mut nest) = (Known::from([(*counter, value.clone().convert(ty))]), body.clone());
    for node in &mut nest {
        node.walk_mut(&mut |node| node.expressions_mut().into_iter().for_each(|expr| substitute(expr, &known)));
        // The counter held its value, so widening it again gives just that.
        let widened = value.clone().convert(ty).convert(Type::INDEX);
        node.rewrite_expressions(&mut |expr| {
            if *expr == widened {
                *expr = value.clone();
            }
        });
    }
    for (counter, length) in counters.into_iter().zip(lengths).rev() {
        let condition = apply(BinaryOp::Lt, load(scalar(counter, span), Type::INDEX), length);
        let kind = NodeKind::For { counter, declares: true, start: index(0), condition, step: index(1), body: nest };
        nest = vec![Node { span, kind }];
    }
    let last = select(
        apply(BinaryOp::Gt, bound.clone(), start.clone().convert(bound.ty)),
        bound.clone().convert(ty),
        start.clone(),
    );
    nest.extend(
        (!declares).then(|| Node { span, kind: NodeKind::Assign { target: scalar(*counter, span), value: last } }),
    );
    Ok(Some(nest))
}
