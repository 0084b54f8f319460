//! Unrolls short loops whose counters keep subscripts from being plain.
//!
//! Before: `for (q = 0; q < 3; q++) s += a[i + offset[q]];` with a constant table, or `for (k = i - 1; k <= i + 1; k++)`.
//! After:  `s += a[i - 1]; s += a[i]; s += a[i + 1];`, in a loop of one iteration, which keeps them in one statement.
//!
//! A loop over the colours of a sweep becomes a sweep for each, and those can then be shifted against each other.

use super::integers::{apply, constant, index, load, never_wraps, scalar};
use super::is_long_loop;
use super::liveness::written_in;
use super::loops::{bound_of, is_loop, is_short, runs_through, trip_count};
use super::state::State;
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

/// The replacement for `node`, if it is such a loop. Its body must not change the values in its head.
pub fn unrolled(state: &mut State, node: &Node) -> Option<Vec<Node>> {
    let NodeKind::For { counter, declares, start, condition, step, body } = &node.kind else { return None };
    let ((op, bound), step, span) = (bound_of(condition, *counter)?, constant(step)?, node.span);
    let ends = match op {
        BinaryOp::Lt | BinaryOp::Le => step > 0,
        BinaryOp::Gt | BinaryOp::Ge => step < 0,
        _ => false,
    };
    let wraps = |expr: &Expr| {
        expr.any(&|part| !never_wraps(part.ty))
            && constant(expr).is_none_or(|own| !(0..=MOST_NEIGHBOURS).contains(&own) || step < 0)
    };
    let is_exact = ends && !wraps(start) && !wraps(bound);
    let count = trip_count(node).filter(|count| is_exact && (1..=MOST_NEIGHBOURS).contains(count))?;
    let is_sweep = body.iter().any(|inner| inner.any(&is_long_loop));
    let is_wanted = match constant(start) {
        _ if is_sweep => count <= MOST_COLOURS && picks(node, *counter, &is_parity),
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
