//! Unrolls short loops whose counters keep subscripts from being plain.
//!
//! Before: `for (q = 0; q < 3; q++) s += a[i + offset[q]];` with a constant table, or `for (k = i - 1; k <= i + 1; k++)`.
//! After:  `s += a[i - 1]; s += a[i]; s += a[i + 1];`, in a loop of one iteration, which keeps them in one statement.
//!
//! A loop over the colours of a sweep becomes a sweep for each, and those can then be shifted against each other.

use crate::analysis::liveness::written_in;
use crate::analysis::loops::{bound_of, is_long_loop, is_loop, is_short, runs_through, trip_count};
use crate::integers::{apply, constant, index, limits, load, never_wraps, scalar, within};
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Stride, Type, VarId, Variable};

/// A cube has 27.
const MOST_NEIGHBOURS: i128 = 32;

const MOST_COLOURS: i128 = 4;

/// Puts its value in the place of an element of a constant table of integers.
pub fn look_up(variables: &[Variable], expr: &mut Expr) {
    let value = || {
        let ExprKind::Load(place) = &expr.kind else { return None };
        let Variable { home: Home::Table(values), dimensions, .. } = &variables[place.variable.0] else { return None };
        let offset = place.subscripts.iter().zip(dimensions).map(|(subscript, dimension)| match &dimension.stride {
            Stride::Elements(stride) => constant(subscript)?.checked_mul(constant(stride)?),
            Stride::Pointers => None,
        });
        constant(values.get(usize::try_from(offset.sum::<Option<i128>>()?).ok()?)?)
    };
    if let Some(value) = value().filter(|_| expr.ty.is_integer()) {
        *expr = Expr::int(value, expr.ty);
    }
}

/// The values of the counter of a short loop whose head has only constants.
pub fn counter_values(node: &Node) -> Option<Vec<i128>> {
    let NodeKind::For { start, condition, step, .. } = &node.kind else { return None };
    let (mut values, mut next) = (Vec::new(), constant(start)?);
    while values.len() as i128 <= MOST_NEIGHBOURS && within((next, next), limits(start.ty)) {
        let mut test = condition.clone();
        test.rewrite(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(place) if Some(place.variable) == node.counter()) {
                *expr = Expr::int(next, expr.ty);
            }
        });
        if constant(&test)? == 0 {
            return Some(values);
        }
        values.push(next);
        next += constant(step)?;
    }
    None
}

/// The iterations of a loop around a point, if its head has only small signed sums that no conversion changes.
fn trips_around(node: &Node) -> Option<i128> {
    let NodeKind::For { counter, condition, step, .. } = &node.kind else { return None };
    let ends = match bound_of(condition, *counter)?.0 {
        BinaryOp::Lt | BinaryOp::Le => constant(step)? > 0,
        BinaryOp::Gt | BinaryOp::Ge => constant(step)? < 0,
        _ => false,
    };
    let may_wrap = |part: &Expr| match &part.kind {
        ExprKind::Convert(inner) if inner.ty.bytes() > part.ty.bytes() => true,
        ExprKind::Int(value) if value.abs() > MOST_NEIGHBOURS => true,
        ExprKind::Binary(BinaryOp::Mul | BinaryOp::Shl, a, b) if constant(a).is_some() == constant(b).is_some() => true,
        _ => !never_wraps(part.ty),
    };
    trip_count(node).filter(|_| ends && !node.expressions().iter().any(|expr| expr.any(&may_wrap)))
}

/// The replacement for `node`, if it is such a loop. Its body must not change the values in its head.
pub fn unrolled(state: &mut State, node: &Node) -> Option<Vec<Node>> {
    let NodeKind::For { counter, declares, start, step, body, .. } = &node.kind else { return None };
    let count = if constant(start).is_some() { counter_values(node)?.len() as i128 } else { trips_around(node)? };
    let (step, span) = (constant(step).filter(|_| count > 0)?, node.span);
    let is_sweep = body.iter().any(|inner| inner.any(&is_long_loop));
    let has_colours =
        |inner: &Node| trip_count(inner).is_some_and(|trips| trips <= MOST_COLOURS) && is_long_loop(inner);
    let is_wanted = match constant(start) {
        _ if is_sweep => {
            count <= MOST_COLOURS
                && picks(node, *counter, &is_parity)
                && !body.iter().any(|inner| inner.any(&has_colours))
        }
        Some(_) => {
            picks(node, *counter, &|part| is_offset(state, part))
                && (is_short(node) || !body.iter().any(|inner| inner.any(&is_loop)))
        }
        None => is_short(node),
    };
    if !(is_wanted && runs_through(node)) || written_in(body).contains(counter) {
        return None;
    }
    let at = |kind| Node { span, kind };
    let set = |k: i128| {
        let value = match constant(start) {
            Some(first) => Expr::int(first + k * step, start.ty),
            None => apply(BinaryOp::Add, start.clone(), Expr::int(k * step, start.ty)),
        };
        at(NodeKind::Assign { target: scalar(*counter, span), value })
    };
    let mut copies: Vec<Node> = (0..count).flat_map(|k| [set(k)].into_iter().chain(body.iter().cloned())).collect();
    if !is_sweep {
        let once = state.add_scalar("once".into(), Type::INDEX, Home::Local);
        let condition = apply(BinaryOp::Lt, load(scalar(once, span), Type::INDEX), index(1));
        copies = vec![at(NodeKind::For {
            counter: once,
            declares: true,
            start: index(0),
            condition,
            step: index(1),
            body: copies,
        })];
    }
    Some(declares.then(|| at(NodeKind::Declare(*counter))).into_iter().chain(copies).chain([set(count)]).collect())
}

/// Whether `counter` is in a part of the loop for which `test` holds.
fn picks(node: &Node, counter: VarId, test: &dyn Fn(&Expr) -> bool) -> bool {
    let is_counter = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.variable == counter);
    let is_picked = |part: &Expr| test(part) && part.any(&is_counter);
    node.any(&|inner| inner.expressions().iter().any(|expr| expr.any(&is_picked)))
}

fn is_offset(state: &State, expr: &Expr) -> bool {
    let is_table = |variable: VarId| matches!(state.variables[variable.0].home, Home::Table(_));
    expr.ty.is_integer() && matches!(&expr.kind, ExprKind::Load(place) if is_table(place.variable))
}

fn is_parity(expr: &Expr) -> bool {
    let is_remainder = |part: &Expr| matches!(&part.kind, ExprKind::Binary(BinaryOp::Rem | BinaryOp::BitAnd, _, b) if constant(b).is_some());
    expr.ty.is_integer() && expr.any(&is_remainder)
}
