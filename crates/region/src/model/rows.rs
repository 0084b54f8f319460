//! Loops over the whole of a flat array whose other loops go by rows.
//!
//! Before: `for (k = 0; k < n * m; k++) a[k] = 0;`, beside `a[i * m + j]`.
//! After:  `for (r = 0; r < n; r++) for (c = 0; c < m; c++) a[r * m + c] = 0;`, assuming `m >= 0`.
//!
//! As one loop it would make the first row seem to run over all others.

use super::flat::{divide, row_strides};
use super::integers::{apply, constant, index, load, never_wraps, range, scalar, select, within};
use super::linear::{Atom, Linear};
use super::liveness::{Exits, Variables, written_in};
use super::loops::{bound_of, runs_through};
use super::polynomial::Polynomial;
use super::simplify::{Known, remove_dead, substitute};
use super::state::{Result, State};
use crate::{BinaryOp, Expr, Home, Node, NodeKind, Precision, Type, VarId};
use std::collections::BTreeMap;

type Strides = BTreeMap<VarId, Vec<Polynomial>>;

/// `live` is what may be read after `nodes`.
pub fn split_loops(state: &mut State, nodes: &mut Vec<Node>, live: &Variables, constants: bool) -> Result<()> {
    let strides = row_strides(state, nodes, constants);
    if !strides.is_empty() && split_in(state, nodes, &strides)? {
        while remove_dead(nodes, live, Exits::none()) {}
        state.written = written_in(nodes);
    }
    Ok(())
}

fn split_in(state: &mut State, nodes: &mut Vec<Node>, strides: &Strides) -> Result<bool> {
    let mut changed = false;
    for k in (0..nodes.len()).rev() {
        for list in nodes[k].lists_mut() {
            changed |= split_in(state, list, strides)?;
        }
        if let Some(nest) = split(state, &nodes[k], strides)? {
            nodes.splice(k..=k, nest);
            changed = true;
        }
    }
    Ok(changed)
}

fn split(state: &mut State, node: &Node, strides: &Strides) -> Result<Option<Vec<Node>>> {
    let NodeKind::For { counter, declares, start, condition, step, body } = &node.kind else { return Ok(None) };
    // The lengths are assumed not to be negative, so `!=` means `<`.
    let bound = &match bound_of(condition, *counter) {
        Some((BinaryOp::Lt | BinaryOp::Ne, bound)) => bound.clone(),
        Some((BinaryOp::Le, last)) if never_wraps(last.ty) => apply(BinaryOp::Add, last.clone(), Expr::int(1, last.ty)),
        _ => return Ok(None),
    };
    let (span, ty) = (node.span, start.ty);
    let (own, mut rows) = (Polynomial::of(&load(scalar(*counter, span), ty), 64), None);
    node.walk_places(&mut |place, _| {
        let last = place.subscripts.last().and_then(|last| Polynomial::of(last, 64));
        if last.zip(own.as_ref()).is_some_and(|(last, own)| last.equals(own)) {
            rows = rows.or(strides.get(&place.variable));
        }
    });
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
    let whole = end.plus(-1, &first);
    let one = Polynomial::term(1, Vec::new());
    let sizes: Vec<&Polynomial> = [&whole].into_iter().chain(rows).chain([&one]).collect();
    let exactly = |pair: &[&Polynomial]| divide(pair[0], pair[1]).filter(|(_, rest)| rest.0.is_empty());
    let lengths = sizes.windows(2).map(|pair| Some(exactly(pair)?.0.expr())).collect::<Option<Vec<Expr>>>();
    let Some(lengths) = lengths else { return Ok(None) };

    for length in lengths.iter().filter(|length| constant(length).is_none_or(|length| length < 0)) {
        let value = Linear::from(Atom::Parameter(state.parameters.intern(length, &state.variables)));
        state.parameters.restrict(&value.is(BinaryOp::Ge, 0).set(0)?.params()?)?;
    }
    // A bound that is wide or unsigned may have wrapped.
    if first.0.is_empty() && !within(range(bound), (i32::MIN.into(), i32::MAX.into())) {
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
