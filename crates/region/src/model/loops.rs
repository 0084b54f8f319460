//! The iterations of a `for` loop, as a set.
//!
//! A loop runs from its start up to the first value that fails its condition, whatever the form of that condition.

use super::integers::{constant, limits, mirrored, never_wraps};
use super::linear::{Atom, Linear};
use super::liveness::{leaves_loop, written_in};
use super::parameters::{Holds, LARGEST};
use super::polynomial::Polynomial;
use super::reader::Reader;
use super::state::{Refusal, Result, Scope, State};
use crate::{BinaryOp, Expr, ExprKind, Loop, Node, NodeKind, VarId};
use isl::{Dim, Map, Set};

/// Loops of at most this many iterations each, and this many together, stay inside a statement.
const SHORT_LOOP: i128 = 8;
const SHORT_NEST: i128 = 32;

/// A loop whose iterations are known.
pub struct Counted {
    pub inside: Scope,
    /// For each run of the loop, the iteration that fails the condition.
    failing: Set,
}

impl Counted {
    /// From the instances of a set `inside` to the outer dimensions and the value of the counter.
    fn to_counter(&self) -> Result<Map> {
        let depth = self.inside.depth();
        let value = self.inside.counters[depth - 1].1.function(depth)?.to_map()?;
        let outer = self.inside.domain.space()?.universe()?.identity()?.project_out(Dim::Out, depth - 1, 1)?;
        Ok(outer.flat_range_product(&value)?)
    }

    /// The value that the loop leaves in its counter, in the dimensions around it.
    pub fn last_value(&self, state: &State) -> Result<Expr> {
        let outer = self.inside.depth() - 1;
        let each_run = self.failing.identity()?.project_out(Dim::In, outer, 1)?;
        let graph = each_run.lexmin()?.range()?.apply(&self.to_counter()?)?;
        state.parameters.solve(&graph, outer)?.pop().ok_or(Refusal::NotAffine)
    }

    /// The same iterations, with the counter itself as the last dimension.
    pub fn by_counter(&self) -> Result<Scope> {
        let mut scope = Scope { domain: self.inside.domain.apply(&self.to_counter()?)?, ..self.inside.clone() };
        let last = scope.depth() - 1;
        scope.counters[last].1 = Atom::Dimension(last).into();
        Ok(scope)
    }
}

impl State {
    /// The iterations of `node` if it is a loop with an affine head. A `break` may cut them short.
    pub fn count(&mut self, node: &Node, scope: &Scope) -> Result<Option<Counted>> {
        let NodeKind::For { counter, start, condition, step, body, .. } = &node.kind else { return Ok(None) };
        let Some(step) = constant(step).filter(|step| (1..LARGEST).contains(&step.abs())) else { return Ok(None) };
        if written_in(body).contains(counter) {
            return Ok(None);
        }
        self.attempt(|state| {
            let start = state.read(scope, |reader| reader.value(start))?.ok_or(Refusal::NotAffine)?;
            let mut endless = without_end(scope, *counter, &start, step)?;
            state.loop_count += 1;
            endless.loops.push((state.loop_count, Loop { counter: state.name(*counter).into(), span: node.span }));
            state.end(endless, condition, scope)
        })
    }

    /// Cuts the last dimension of `endless` off at the first failure of `condition`.
    fn end(&mut self, endless: Scope, condition: &Expr, outside: &Scope) -> Result<Counted> {
        let last = outside.depth();
        let (counter, value) = &endless.counters[last];
        let ty = self.variables[counter.0].ty;
        let mut reader = Reader::new(self, &endless);
        let holds = reader.test(condition)?.set(last + 1)?;
        if !never_wraps(ty) {
            reader.confine(value, limits(ty), Holds::Sometimes)?;
        }
        let (passing, failing) = (endless.domain.intersect(&holds)?, endless.domain.subtract(&holds)?);
        let outer: String = (0..last).map(|d| format!("i{d}, ")).collect();
        let later: Map = format!("{{ [{outer}x] -> [{outer}y] : y > x }}").parse()?;
        let too_late = failing.apply(&later)?;
        let never_ends = outside.domain.subtract(&failing.project_out(Dim::SET, last, 1)?)?;
        let domain = match too_late.is_disjoint(&passing)? && never_ends.is_empty()? {
            true => passing,
            false => passing.intersect(&failing.apply(&later.reverse()?)?)?.subtract(&too_late)?,
        };
        reader.finish(&endless.domain.subtract(&too_late)?.subtract(&never_ends.add_dims(Dim::SET, 1)?)?)?;
        if !self.parameters.exclude(&never_ends, &outside.domain, Holds::Sometimes)? {
            return Err(Refusal::NotAffine);
        }
        Ok(Counted { inside: Scope { domain: domain.coalesce()?.remove_redundancies()?, ..endless }, failing })
    }
}

/// The scope inside a loop that has a start but no condition.
fn without_end(scope: &Scope, counter: VarId, start: &Linear, step: i128) -> Result<Scope> {
    let dimension = Linear::from(Atom::Dimension(scope.depth()));
    let (value, first) = match step {
        1 | -1 => (dimension.times(step), start.times(step)),
        _ => (start.clone().plus(step, &dimension), 0.into()),
    };
    let mut inside = scope.clone();
    inside.counters.push((counter, value));
    let begun = dimension.is(BinaryOp::Ge, first).set(inside.depth())?;
    inside.domain = scope.domain.add_dims(Dim::SET, 1)?.intersect(&begun)?;
    Ok(inside)
}

pub fn is_loop(node: &Node) -> bool {
    matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. })
}

/// Whether `node` is a `for` loop whose body always runs to its end.
pub fn runs_through(node: &Node) -> bool {
    matches!(&node.kind, NodeKind::For { body, .. } if !body.iter().any(leaves_loop))
}

/// Whether all loops in `node` are too short to be worth a dimension.
pub fn is_short(node: &Node) -> bool {
    iterations(node).is_some_and(|count| count <= SHORT_NEST)
}

/// The iterations of the largest nest in `node`, if all its loops are short.
fn iterations(node: &Node) -> Option<i128> {
    let outer = if is_loop(node) { trip_count(node).filter(|count| *count <= SHORT_LOOP)? } else { 1 };
    let inner = node.lists().into_iter().flatten().try_fold(1, |most, node| Some(iterations(node)?.max(most)))?;
    Some(outer.saturating_mul(inner))
}

/// The iterations of a loop, if they are a constant. It is good for choosing, and for nothing else.
pub fn trip_count(node: &Node) -> Option<i128> {
    let NodeKind::For { counter, start, step, .. } = &node.kind else { return None };
    let (op, bound) = bound_of(node.expressions()[1], *counter)?;
    let distance = Polynomial::of(bound, 32)?.plus(-1, &Polynomial::of(start, 32)?).as_constant()?;
    let step = constant(step)?;
    let reach = distance * step.signum() + i128::from(matches!(op, BinaryOp::Le | BinaryOp::Ge));
    (reach + step.abs() - 1).checked_div(step.abs()).filter(|_| reach >= 0)
}

/// `condition` as `counter op bound`.
pub fn bound_of(condition: &Expr, counter: VarId) -> Option<(BinaryOp, &Expr)> {
    fn is_counter(expr: &Expr, counter: VarId) -> bool {
        match &expr.kind {
            ExprKind::Convert(operand) => is_counter(operand, counter),
            kind => matches!(kind, ExprKind::Load(place) if place.variable == counter),
        }
    }
    match &condition.kind {
        ExprKind::Binary(op, a, b) if is_counter(a, counter) => Some((*op, b)),
        ExprKind::Binary(op, a, b) if is_counter(b, counter) => Some((mirrored(*op), a)),
        _ => None,
    }
}
