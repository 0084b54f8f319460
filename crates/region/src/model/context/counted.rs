//! The iterations of a `for` loop, as a set.
//!
//! A loop runs from its start up to the first value that fails its condition, whatever the form of that condition.

use super::parameters::{Holds, LARGEST};
use super::quasi_affine::{Atom, QuasiAffine};
use super::reader::Reader;
use super::refusal::{Refusal, Result};
use super::scope::Scope;
use super::state::State;
use crate::analysis::liveness::written_in;
use crate::integers::{constant, limits, never_wraps};
use crate::{BinaryOp, Expr, Node, NodeKind, VarId};
use isl::{Dim, Map, Set};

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
            endless.loops.push(state.add_loop(state.name(*counter).into(), node.span));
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
fn without_end(scope: &Scope, counter: VarId, start: &QuasiAffine, step: i128) -> Result<Scope> {
    let dimension = QuasiAffine::from(Atom::Dimension(scope.depth()));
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
