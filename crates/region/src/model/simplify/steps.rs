//! Loops that are counted only once they are rewritten.
//!
//! Before: `for (i = a; i < b; i += s) body`, with a step that is known only at run time.
//! After:  `for (k = 0; k < trips; k++) { i = a + s * k; body }  i = a + s * trips`, assuming `s > 0`.
//!
//! The number of trips becomes a parameter, and `s` a stride of the arrays that `i` subscripts.

use crate::analysis::liveness::written_in;
use crate::analysis::loops::{bound_of, is_loop, runs_through};
use crate::integers::{apply, bits, constant, index, limits, load, never_wraps, range, scalar, select, within, wrap};
use crate::model::context::parameters::LARGEST;
use crate::model::context::quasi_affine::{Atom, QuasiAffine};
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Span, Type, VarId};

/// The number of iterations of a loop whose head is invariant.
pub struct Trips {
    /// Of type [`Type::INDEX`]. It is the number of iterations where there are any, and otherwise not positive.
    pub bound: Expr,
    counter: VarId,
    declares: bool,
    start: Expr,
    step: Expr,
    span: Span,
}

impl Trips {
    pub fn of(state: &mut State, node: &Node) -> isl::Result<Option<Trips>> {
        let NodeKind::For { counter, declares, start, condition, step, body } = &node.kind else { return Ok(None) };
        let Some((op, bound)) = bound_of(condition, *counter) else { return Ok(None) };
        let (ty, fixed) = (state.variables[counter.0].ty, constant(step));
        let (sign, inclusive) = match op {
            BinaryOp::Lt | BinaryOp::Le => (1, op == BinaryOp::Le),
            BinaryOp::Gt | BinaryOp::Ge => (-1, op == BinaryOp::Ge),
            BinaryOp::Ne if matches!(fixed, Some(1 | -1)) => (fixed.unwrap_or(1), false),
            _ => return Ok(None),
        };
        // Under the limits on parameters, a 64-bit counter cannot wrap on its way up.
        let exact = never_wraps(ty)
            || (sign > 0 && ty == Type::Int { bits: 64, signed: false })
            || (fixed == Some(sign) && !inclusive && bound.ty == ty);
        let compared_as_itself = bound.ty.is_integer() && within(limits(ty), limits(bound.ty));
        let invariant = [start, bound, step].iter().all(|expr| state.is_invariant(expr));
        let advances = fixed.is_none_or(|step| step * sign > 0);
        if !(exact && compared_as_itself && invariant && advances && runs_through(node))
            || written_in(body).contains(counter)
        {
            return Ok(None);
        }
        for wide in [start, bound].into_iter().filter(|expr| !within(range(expr), (-LARGEST, LARGEST))) {
            state.parameters.intern(wide, &state.variables);
        }
        if fixed.is_none() {
            let stride = QuasiAffine::from(Atom::Parameter(state.parameters.intern(step, &state.variables)));
            state.parameters.restrict(&stride.times(sign).is(BinaryOp::Gt, 0).set(0)?.params()?)?;
        }

        let [first, bound] = [start, bound].map(|expr| expr.clone().convert(Type::INDEX));
        let reaches = if sign > 0 { BinaryOp::Le } else { BinaryOp::Ge };
        if op == BinaryOp::Ne {
            state.assume(apply(reaches, first.clone(), bound.clone()))?;
        }
        let bound = if fixed == Some(sign) {
            let [low, high] = if sign > 0 { [first, bound] } else { [bound, first] };
            let distance = if constant(&low) == Some(0) { high } else { apply(BinaryOp::Sub, high, low) };
            if inclusive { apply(BinaryOp::Add, distance, index(1)) } else { distance }
        } else {
            let last = if inclusive { bound } else { apply(BinaryOp::Sub, bound, index(sign)) };
            let further = apply(BinaryOp::Div, apply(BinaryOp::Sub, last.clone(), first.clone()), step.clone());
            select(apply(reaches, first, last), apply(BinaryOp::Add, further, index(1)), index(0))
        };
        let (counter, declares, start, step) = (*counter, *declares, start.clone(), step.clone());
        Ok(Some(Trips { bound, counter, declares, start, step, span: node.span }))
    }

    /// Gives the counter its value after so many iterations.
    pub fn set_counter(&self, trips: &Expr) -> Node {
        let ty = if constant(&self.step).is_some() { Type::INDEX } else { self.start.ty };
        let [first, step, trips] = [&self.start, &self.step, trips].map(|expr| expr.clone().convert(ty));
        let value = apply(BinaryOp::Add, first, apply(BinaryOp::Mul, step, trips)).convert(self.start.ty);
        Node { span: self.span, kind: NodeKind::Assign { target: scalar(self.counter, self.span), value } }
    }

    /// `replacement` for the loop, between the declaration of the counter and its last value.
    pub fn around(&self, replacement: Node) -> Vec<Node> {
        let declaration = self.declares.then_some(Node { span: self.span, kind: NodeKind::Declare(self.counter) });
        declaration.into_iter().chain([replacement, self.set_counter(&self.count())]).collect()
    }

    /// The number of iterations, also where there are none.
    pub fn count(&self) -> Expr {
        select(apply(BinaryOp::Gt, self.bound.clone(), index(0)), self.bound.clone(), index(0))
    }
}

/// The replacement for `node`, if it is a loop whose step is known only at run time and whose head is invariant.
pub fn count_iterations(state: &mut State, node: &Node) -> isl::Result<Option<Vec<Node>>> {
    let NodeKind::For { counter, step, body, .. } = &node.kind else { return Ok(None) };
    if constant(step).is_some() {
        return Ok(None);
    }
    let Some(trips) = Trips::of(state, node)? else { return Ok(None) };
    let (trip, ty) = (state.add_like(*counter, Home::Local), trips.start.ty);
    let current = load(scalar(trip, node.span), ty);
    let counted = NodeKind::For {
        counter: trip,
        declares: true,
        start: Expr::int(0, ty),
        condition: apply(BinaryOp::Lt, current.clone().convert(Type::INDEX), trips.bound.clone()),
        step: index(1),
        body: [trips.set_counter(&current)].into_iter().chain(body.iter().cloned()).collect(),
    };
    Ok(Some(trips.around(Node { span: node.span, kind: counted })))
}

/// The constant that `value` adds to the scalar `variable`, in that scalar's type.
fn offset(value: &Expr, variable: VarId) -> Option<i128> {
    let is_variable = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.variable == variable);
    match &value.kind {
        ExprKind::Binary(BinaryOp::Add, a, b) if is_variable(a) => constant(b),
        ExprKind::Binary(BinaryOp::Sub, a, b) if is_variable(a) => Some(-constant(b)?),
        _ => None,
    }
}

/// Turns `while (i < n) { body; i++; }` into a `for`.
pub fn find_counter(node: &mut Node) {
    fn continues(node: &Node) -> bool {
        node.kind == NodeKind::Continue || !is_loop(node) && node.lists().into_iter().flatten().any(continues)
    }
    if let NodeKind::While { condition, body } = &mut node.kind
        && let Some(Node { kind: NodeKind::Assign { target, value }, .. }) = body.last()
        && let Some(step) = offset(value, target.variable).filter(|step| step.abs() < LARGEST)
        && target.subscripts.is_empty()
        && bound_of(condition, target.variable).is_some()
        && !body.iter().any(continues)
    {
        let (counter, start, condition) = (target.variable, load(target.clone(), value.ty), condition.clone());
        body.pop();
        let body = std::mem::take(body);
        node.kind = NodeKind::For { counter, declares: false, start, condition, step: index(step), body };
    }
}

/// The replacement for a loop whose condition tests the value before its step, as `for (i = n; i-- > 0;)` does. It
/// counts in that value, so that an unsigned counter wraps only once the loop is over.
pub fn count_tested_value(state: &mut State, node: &Node) -> Option<Vec<Node>> {
    let NodeKind::For { counter, declares, start, condition, step, body } = &node.kind else { return None };
    let (span, ty, back) = (node.span, start.ty, -constant(step).filter(|step| step.abs() == 1)?);
    let (mut tests, mut reads) = (0, 0);
    condition.walk(&mut |part| tests += usize::from(offset(part, *counter) == Some(back)));
    condition.walk_places(&mut |place| reads += usize::from(place.variable == *counter));
    if tests == 0 || tests != reads || bits(ty) < 32 || written_in(body).contains(counter) {
        return None;
    }
    let one = Expr::int(1, ty);
    let forth = if back > 0 { BinaryOp::Sub } else { BinaryOp::Add };
    let start = match &start.kind {
        ExprKind::Binary(op, first, amount) if *op == forth && **amount == one => (**first).clone(),
        _ => Expr::int(wrap(constant(start)? + back, ty), ty),
    };
    let tested = state.add_like(*counter, Home::Local);
    let current = load(scalar(tested, span), ty);
    let mut condition = condition.clone();
    condition.rewrite(&mut |part| {
        if offset(part, *counter).is_some() {
            *part = current.clone();
        }
    });
    if condition == current {
        condition = apply(BinaryOp::Ne, condition, Expr::int(0, ty));
    }
    let at = |kind| Node { span, kind };
    let set = at(NodeKind::Assign { target: scalar(*counter, span), value: apply(forth, current, one) });
    let body = [set.clone()].into_iter().chain(body.iter().cloned()).collect();
    let counted = at(NodeKind::For { counter: tested, declares: false, start, condition, step: step.clone(), body });
    let declarations = [tested].into_iter().chain(declares.then_some(*counter));
    Some(declarations.map(|variable| at(NodeKind::Declare(variable))).chain([counted, set]).collect())
}
