//! Forks the state at a branch, and joins it where paths meet.

use super::state::State;
use super::{Context, Run};
use crate::{Atom, Poly};
use ir::{Class, Op};

impl Run<'_> {
    /// That `condition` holds or does not, without the negations around it.
    pub(super) fn literal(&self, condition: &Poly, holds: bool) -> Context {
        match condition.as_atom().map(|atom| &self.trace.atoms[atom]) {
            Some(Atom::Binary(Op::Equal, inner, zero)) if zero.as_constant() == Some(0) => self.literal(inner, !holds),
            _ => Context::If(condition.clone(), holds),
        }
    }

    /// Not zero if all these conditions hold.
    fn truth(&mut self, conditions: &[Context]) -> Poly {
        conditions.iter().rev().fold(1.into(), |rest, context| match context {
            Context::If(condition, true) => self.trace.atoms.select(condition, rest, 0.into()),
            Context::If(condition, false) => self.trace.atoms.select(condition, 0.into(), rest),
            Context::Loop(_) => self.unknown(),
        })
    }

    /// Makes the current state that of either itself or `other`. `waiting` are further states that will join later.
    pub(super) fn join(&mut self, other: State, waiting: &[State]) {
        let Some(mut ours) = self.state.take() else { return self.state = Some(other) };
        let shared = ours.path.iter().zip(other.path.iter()).take_while(|(a, b)| a == b).count();
        let fork = match (ours.path.get(shared), other.path.get(shared)) {
            (Some(Context::If(a, holds)), Some(Context::If(b, _))) if a == b => Some((a.clone(), *holds)),
            _ => None,
        };
        let (condition, holds) = fork.clone().unwrap_or_else(|| (self.unknown(), true));
        let choose = |run: &mut Self, a: Poly, b: Poly| {
            let (then, otherwise) = if holds { (a, b) } else { (b, a) };
            run.trace.atoms.select(&condition, then, otherwise)
        };
        ours.cells.retain(|spot, contents| match other.cells.get(spot) {
            Some(theirs) if theirs == contents => true,
            Some(theirs)
                if (theirs.class, theirs.bytes) == (contents.class, contents.bytes)
                    && contents.class != Class::Bytes =>
            {
                contents.value = choose(self, contents.value.clone(), theirs.value.clone());
                true
            }
            _ => false,
        });
        let mut appended = self.appended_on_one(&ours, &other, choose);
        appended.extend(self.appended_on_one(&other, &ours, |run, theirs, own| choose(run, own, theirs)));
        ours.defined.intersect(&other.defined);
        appended.iter().for_each(|section| ours.defined.add(section));
        let mut path = ours.path[..shared].to_vec();
        let mut elsewhere = self.jumps.iter().map(|jump| &jump.state).chain(waiting);
        if elsewhere.any(|state| state.path.starts_with(&path)) {
            let rests = fork.map(|_| [&ours, &other].map(|state| self.truth(&state.path[shared + 1..])));
            let either = rests.map_or(condition.clone(), |[a, b]| choose(self, a, b));
            path.extend(either.as_constant().is_none().then(|| self.literal(&either, true)));
        }
        self.state = Some(State { path: path.into(), ..ours });
    }
}
