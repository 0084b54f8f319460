//! Narrow ranges for subscripts such as `i < 0 ? i + n : i`, which wrap around a periodic grid or stop at its edge.
//!
//! A trace has that as `i + (i < 0 ? n : 0)`, whose range reaches `n` rows past the grid. Here the *subject* `i` of
//! the test moves back into both arms, and each heeds what the test says of it: `i < 0 ? min(i, -1) + n : max(i, 0)`.

use super::nodes::{Node, Nodes};
use analyse::{Atom, AtomId, Atoms, Poly};
use ir::Op;

/// Of choices within each other's arms.
const DEEPEST: usize = 3;

/// `subject < limit`, or `subject == limit`. The limit does not change in the loop.
struct Test {
    subject: Poly,
    limit: Poly,
    is_equality: bool,
    is_negated: bool,
}

impl Test {
    fn of(atoms: &Atoms, condition: &Poly) -> Option<Test> {
        let (difference, is_equality, is_negated) = match condition.as_atom().map(|atom| &atoms[atom]) {
            Some(Atom::Binary(Op::Less, a, b)) => (a - b, false, false),
            Some(Atom::Binary(Op::Equal, a, b)) => {
                return Test::of(atoms, &(a - b)).map(|test| Test { is_negated: !test.is_negated, ..test });
            }
            _ => (condition.clone(), true, true),
        };
        let fixed = difference.keeping(|atom| atoms.is_invariant(&atom.into()));
        let subject = &difference - &fixed;
        let is_positive = subject.terms().next()?.1 > 0;
        // `-i + c < 0` is the opposite of `i < c + 1`.
        let (subject, limit, is_negated) = match is_positive {
            true => (subject, fixed.times(-1), is_negated),
            false => (subject.times(-1), fixed.plus((!is_equality).into()), is_negated == is_equality),
        };
        (!atoms.is_unknown(&subject)).then_some(Test { subject, limit, is_equality, is_negated })
    }
}

/// What the tests around an arm have shown: a subject, the node for its narrower range, and their number.
#[derive(Clone, Copy)]
struct Known<'k>(&'k Poly, Node, usize);

/// The `k` of 1 and -1 for which `poly - k * stride * subject` has none of the subject's atoms, and that difference.
fn without(poly: &Poly, stride: &Poly, subject: &Poly) -> Option<(i64, Poly)> {
    let rests = [1, -1].map(|k| (k, poly - &(stride * subject).times(k)));
    rests.into_iter().find(|(_, rest)| !rest.atoms().any(|atom| subject.atoms().any(|own| own == atom)))
}

impl Nodes<'_> {
    /// Takes the choices out of a polynomial, as pairs of a stride and a value, and gives the rest.
    pub(super) fn take_choices(&mut self, poly: &Poly) -> (Poly, Vec<[Node; 2]>) {
        self.take_choices_within(poly, None)
    }

    fn take_choices_within(&mut self, poly: &Poly, known: Option<Known>) -> (Poly, Vec<[Node; 2]>) {
        let (atoms, mut rest, mut taken) = (&self.candidate.trace.atoms, poly.clone(), Vec::new());
        // Only footprints gain from it.
        if !self.candidate.whole.is_for_ranks || known.is_some_and(|Known(.., depth)| depth >= DEEPEST) {
            return (rest, taken);
        }
        // A later choice may have an earlier one in its subject.
        let mut all = Vec::from_iter(poly.atoms());
        all.sort_by_key(|atom| std::cmp::Reverse(*atom));
        for atom in all {
            let (Atom::Select(condition, ..), stride) = (&atoms[atom], rest.coefficient(atom)) else { continue };
            let is_plain = stride != 0.into() && atoms.is_invariant(&stride) && self.can_reach_all(condition);
            let Some(test) = Test::of(atoms, condition).filter(|_| is_plain) else { continue };
            rest = &rest - &(&stride * &atom.into());
            let sign;
            (sign, rest) = without(&rest, &stride, &test.subject).unwrap_or((0, rest));
            let known = known.filter(|Known(subject, ..)| **subject == test.subject);
            let key = (atom, sign, known.map(|Known(_, node, _)| node));
            let node = self.choices.get(&key).copied().unwrap_or_else(|| self.narrow_choice(atom, sign, &test, known));
            self.choices.insert(key, node);
            taken.push([self.poly(&stride), node]);
        }
        (rest, taken)
    }

    /// The choice, with `sign` times its subject added to both arms.
    fn narrow_choice(&mut self, atom: AtomId, sign: i64, test: &Test, known: Option<Known>) -> Node {
        let Atom::Select(condition, then, otherwise) = &self.candidate.trace.atoms[atom] else { unreachable!() };
        let (subject, depth) =
            known.map_or_else(|| (self.poly(&test.subject), 0), |Known(_, node, depth)| (node, depth));
        let [then, otherwise] = [(then, !test.is_negated), (otherwise, test.is_negated)].map(|(arm, holds)| {
            let limit = self.poly(&test.limit.plus(-i64::from(holds && !test.is_equality)));
            let narrowed = match (test.is_equality, holds) {
                (true, true) => limit,
                (true, false) => self.except(subject, limit),
                (false, _) => self.binary(if holds { Op::Minimum } else { Op::Maximum }, subject, limit),
            };
            self.arm(&(arm + &test.subject.times(sign)), Known(&test.subject, narrowed, depth + 1))
        });
        let condition = self.poly(condition);
        self.choice("SELECT", [condition, then, otherwise])
    }

    fn arm(&mut self, value: &Poly, known: Known) -> Node {
        // The choices within a subject stay with it, and those that test it take it in.
        let has_choice = known.0.atoms().any(|atom| matches!(self.candidate.trace.atoms[atom], Atom::Select(..)));
        let (rest, mut terms) =
            if has_choice { (value.clone(), Vec::new()) } else { self.take_choices_within(value, Some(known)) };
        let (sign, rest) = without(&rest, &1.into(), known.0).unwrap_or((0, rest));
        terms.extend((sign != 0).then(|| [self.constant(sign), known.1]));
        self.sum_of(&rest, terms)
    }
}
