//! Integers that advance by the same amount in every iteration, such as a running index or a stepped pointer.
//!
//! Before: `for i { for j { a[p] = ...; p++; } }`.
//! After:  `for i { p = p0 + m * i; for j { a[p] = ...; p++; } }  p = p0 + m * n`, assuming `m >= 0`.
//!
//! The inner loop then gets the same treatment, and the steps themselves turn out to be dead.

use super::steps::Trips;
use crate::analysis::liveness::{Variables, written_in};
use crate::analysis::loops::runs_through;
use crate::analysis::polynomial::{Monomial, Polynomial};
use crate::analysis::substitute::{Known, substitute};
use crate::integers::{apply, bits, constant, index, limits, load, never_wraps, scalar, within, wrap};
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Node, NodeKind, Precision, Type, VarId};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// The integers that the body of `node` steps and also uses. Those that it only steps are sums.
pub fn stepped(state: &State, node: &Node) -> Variables {
    let NodeKind::For { body, .. } = &node.kind else { return Variables::new() };
    let (mut found, mut uses) = (Variables::new(), BTreeMap::<VarId, i64>::new());
    for part in body {
        part.walk_places(&mut |place, write| *uses.entry(place.variable).or_default() += if write { -1 } else { 1 });
    }
    // `++p` as a value reads `p` once, into a copy.
    let mut copied = Variables::new();
    node.walk(&mut |part| {
        if let NodeKind::Assign { target, value: Expr { kind: ExprKind::Load(_), .. } } = &part.kind {
            copied.insert(target.variable);
        }
    });
    for variable in written_in(body) {
        let integer = &state.variables[variable.0];
        let is_used = uses.get(&variable).is_some_and(|reads| *reads > 0) || copied.contains(&variable);
        if is_used
            && integer.dimensions.is_empty()
            && bits(integer.ty) >= 32
            && state.memory.pointer(variable).is_none()
        {
            let mut walk =
                Walk { ty: integer.ty, amount: &|_| Some(Polynomial::default()), trips: &mut |_| Some(index(1)) };
            found.extend(walk.advance(body, variable).map(|_| variable));
        }
    }
    found
}

/// Follows one integer through a list of nodes.
struct Walk<'a> {
    ty: Type,
    /// What is added, if it is invariant.
    amount: &'a dyn Fn(&Expr) -> Option<Polynomial>,
    /// The iterations of an inner loop, if they are.
    trips: &'a mut dyn FnMut(&Node) -> Option<Expr>,
}

impl Walk<'_> {
    /// What `nodes` add to `variable`, if that is always the same.
    fn advance(&mut self, nodes: &[Node], variable: VarId) -> Option<Polynomial> {
        // How far each scalar is ahead of the variable's first value.
        let mut ahead = BTreeMap::from([(variable, Polynomial::default())]);
        for node in nodes {
            let written = written_in(std::slice::from_ref(node));
            let before = ahead.get(&variable)?.clone();
            let new = match &node.kind {
                NodeKind::Assign { target, value } if target.subscripts.is_empty() && value.ty == self.ty => {
                    self.offset(value, &ahead).map(|offset| (target.variable, offset))
                }
                _ if !written.contains(&variable) => None,
                NodeKind::If { then, otherwise, .. } => {
                    let [a, b] = [self.advance(then, variable)?, self.advance(otherwise, variable)?];
                    a.equals(&b).then(|| (variable, before.plus(1, &a)))
                }
                NodeKind::For { counter, body, .. } if *counter != variable && runs_through(node) => {
                    let each = self.advance(body, variable)?;
                    let all = each.times(&Polynomial::of(&(self.trips)(node)?, 64)?);
                    all.is_modest().then(|| (variable, before.plus(1, &all)))
                }
                _ => None,
            };
            ahead.retain(|scalar, _| !written.contains(scalar));
            ahead.extend(new);
        }
        ahead.remove(&variable).filter(Polynomial::is_modest)
    }

    fn offset(&self, value: &Expr, ahead: &BTreeMap<VarId, Polynomial>) -> Option<Polynomial> {
        let moved = |from: &Expr, sign, by: &Expr| Some(self.offset(from, ahead)?.plus(sign, &(self.amount)(by)?));
        match &value.kind {
            ExprKind::Load(place) => ahead.get(&place.variable).cloned(),
            ExprKind::Binary(BinaryOp::Add, a, b) => moved(a, 1, b).or_else(|| moved(b, 1, a)),
            ExprKind::Binary(BinaryOp::Sub, a, b) => moved(a, -1, b),
            _ => None,
        }
    }
}

/// What `body` adds to `variable`, in invariants.
fn advance(state: &mut State, body: &[Node], variable: VarId) -> isl::Result<Option<Polynomial>> {
    let ty = state.variables[variable.0].ty;
    let state = RefCell::new(state);
    // What lies behind a pointer that moves is not the same variable throughout.
    let moves = |expr: &Expr| {
        expr.any(&|part| matches!(&part.kind, ExprKind::Load(at) if state.borrow().memory.owner(at.variable).is_some()))
    };
    let amount = |by: &Expr| Polynomial::of(by, 64).filter(|_| state.borrow().is_invariant(by) && !moves(by));
    let mut failure = Ok(());
    let mut trips = |inner: &Node| {
        let is_steady = !inner.expressions().into_iter().any(moves);
        let found = if is_steady { iterations(&mut state.borrow_mut(), inner) } else { Ok(None) };
        found.map_err(|error| failure = Err(error)).ok()?
    };
    let each = Walk { ty, amount: &amount, trips: &mut trips }.advance(body, variable);
    failure.map(|()| each)
}

/// How often a loop with an invariant head runs. It is assumed not to end before it begins.
fn iterations(state: &mut State, node: &Node) -> isl::Result<Option<Expr>> {
    let Some(Trips { bound, .. }) = Trips::of(state, node)? else { return Ok(None) };
    if let Some(count) = constant(&bound) {
        return Ok(Some(index(count.max(0))));
    }
    state.assume(apply(BinaryOp::Ge, bound.clone(), index(0)))?;
    Ok(Some(bound))
}

/// The polynomial in the arithmetic of `ty`, which later passes see through as they do the user's own.
fn in_type(polynomial: &Polynomial, ty: Type) -> Expr {
    let term = |(coefficient, monomial): &(i128, Monomial)| {
        let first = (*coefficient != 1 || monomial.is_empty()).then(|| Expr::int(wrap(*coefficient, ty), ty));
        let factors = first.into_iter().chain(monomial.iter().map(|factor| factor.clone().convert(ty)));
        factors.reduce(|a, b| apply(BinaryOp::Mul, a, b))
    };
    polynomial.0.iter().filter_map(term).reduce(|a, b| apply(BinaryOp::Add, a, b)).unwrap_or(Expr::int(0, ty))
}

/// The iterations before the current one, as a `ty`.
fn iterations_done(current: &Expr, start: &Expr, step: i128, ty: Type) -> Expr {
    let is_exact = within(limits(start.ty), limits(ty)) && (step.abs() == 1 || never_wraps(ty));
    let wide = if is_exact { ty } else { Type::INDEX };
    let [low, high] = if step > 0 { [start, current] } else { [current, start] }.map(|end| end.clone().convert(wide));
    let distance = if constant(&low) == Some(0) { high } else { apply(BinaryOp::Sub, high, low) };
    (if step.abs() == 1 { distance } else { apply(BinaryOp::Div, distance, Expr::int(step.abs(), wide)) }).convert(ty)
}

/// The replacement for `node`, if it is a loop that steps integers whose `first` values are known. Its start must be
/// the same when evaluated within it, and `known` has the values that hold throughout it.
pub fn solve(state: &mut State, node: &Node, first: &Known, known: &Known) -> isl::Result<Option<Vec<Node>>> {
    let NodeKind::For { counter, start, step, body, .. } = &node.kind else { return Ok(None) };
    let Some(step) = constant(step).filter(|step| (1..=i32::MAX.into()).contains(&step.abs())) else { return Ok(None) };
    if !runs_through(node) || written_in(body).contains(counter) {
        return Ok(None);
    }
    let mut body = body.clone();
    for node in &mut body {
        node.walk_mut(&mut |node| node.expressions_mut().into_iter().for_each(|expr| substitute(expr, known)));
    }
    let mut advances = Vec::new();
    for (&variable, value) in first {
        advances.extend(advance(state, &body, variable)?.map(|each| (variable, value, each)));
    }
    let trips = if advances.is_empty() { None } else { Trips::of(state, node)? };
    if trips.is_none() && !never_wraps(start.ty) {
        return Ok(None);
    }
    let (span, mut solved, mut afterwards) = (node.span, node.clone(), Vec::new());
    for (variable, value, each) in advances {
        let (ty, is_unit) = (value.ty, matches!(each.as_constant(), Some(-1..=1)));
        if ty == Type::INT && !is_unit {
            // The integer may cross zero, so the distance that it covers need not fit its type.
            let Some(trips) = &trips else { continue };
            let real = |factor: Expr| factor.convert(Type::Real(Precision::Double));
            let distance = apply(BinaryOp::Mul, real(each.expr()), real(trips.bound.clone()));
            state.assume(apply(
                BinaryOp::Lt,
                apply(BinaryOp::Mul, distance.clone(), distance),
                real(index(1 << 62)),
            ))?;
        }
        let after = |done: Expr| {
            let distance =
                if each.as_constant() == Some(1) { done } else { apply(BinaryOp::Mul, in_type(&each, ty), done) };
            let value = apply(BinaryOp::Add, value.clone(), distance);
            Node { span, kind: NodeKind::Assign { target: scalar(variable, span), value } }
        };
        let current = load(scalar(*counter, span), start.ty);
        solved.lists_mut()[0].insert(0, after(iterations_done(&current, start, step, ty)));
        afterwards.extend(trips.iter().map(|trips| after(trips.count().convert(ty))));
    }
    Ok((solved != *node).then(|| [solved].into_iter().chain(afterwards).collect()))
}
