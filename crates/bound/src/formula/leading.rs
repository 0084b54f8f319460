//! The terms that matter when every size is large, and much larger than the machine's figures, which are large too.

use super::{Formula, Term, clamped_sum};
use count::{Atom, Polynomial, Rational, Values, rational};
use num_traits::{One, Signed, Zero};
use std::cmp::Ordering;
use std::collections::BTreeMap;

impl Formula {
    /// A summary, and no bound. Parts that are not positive at `large` are left out, and if that leaves
    /// nothing, the first term of each stands for it. `machine` names the symbols
    /// that are no sizes.
    pub fn leading(&self, large: &Values, machine: &[String]) -> Vec<Term> {
        let smooth = self.substitute(&|atom| unfloored(atom, large));
        let positive = smooth.parts.iter().filter(|part| clamped_sum(part, large) > Some(0.0));
        let plain = Term::of(&smooth.plain);
        let found = dominant(positive.flatten().chain([&plain]).flat_map(|term| expand(term, machine)), machine);
        let gains = smooth.parts.iter().filter_map(|part| part.first());
        if found.is_empty() { dominant(gains.flat_map(|term| expand(term, machine)), machine) } else { found }
    }
}

/// What a floor is for the sizes that leave the same remainder as those `at`.
fn unfloored(atom: &Atom, at: &Values) -> Option<Polynomial> {
    let Atom::Floor(inner) = atom else { return None };
    let here = inner.evaluate(at)?;
    Some(&inner.substitute(&|atom| unfloored(atom, at)) - &(&here - here.floor()).into())
}

fn monomials(polynomial: &Polynomial) -> Vec<Term> {
    let factor = |(atom, &power): (&Atom, &u32)| vec![Term::of(&atom.clone().into()).pow(&rational(power.into()))];
    let terms = polynomial.terms().into_iter();
    terms.flat_map(|(monomial, value)| multiply(Term::number(value), monomial.iter().map(factor))).collect()
}

fn multiply(start: Term, sums: impl Iterator<Item = Vec<Term>>) -> Vec<Term> {
    sums.fold(vec![start], |all, sum| all.iter().flat_map(|left| sum.iter().map(|right| left.times(right))).collect())
}

fn expand(term: &Term, machine: &[String]) -> Vec<Term> {
    let factor = |(base, power): (&Polynomial, &Rational)| {
        if power.is_one() {
            return monomials(base);
        }
        match dominant(monomials(base), machine).as_slice() {
            [only] if only.coefficient.is_positive() => vec![only.pow(power)],
            _ => vec![Term::of(base).pow(power)],
        }
    };
    multiply(Term { powers: BTreeMap::new(), ..term.clone() }, term.powers.iter().map(factor))
}

/// Gathers like terms, and keeps those that none outgrows. A negative one must do so in the sizes.
fn dominant(terms: impl IntoIterator<Item = Term>, machine: &[String]) -> Vec<Term> {
    let mut sums: BTreeMap<Term, Rational> = BTreeMap::new();
    for term in terms {
        *sums.entry(Term { coefficient: Rational::one(), ..term.clone() }).or_default() += term.coefficient;
    }
    let gathered = sums.into_iter().filter(|(_, sum)| !sum.is_zero());
    let gathered: Vec<_> = gathered.map(|(term, coefficient)| Term { coefficient, ..term }).collect();
    let outgrown = |term: &Term| gathered.iter().any(|other| outgrows(other, term, machine));
    let mut kept: Vec<_> = gathered.iter().filter(|term| !outgrown(term)).cloned().collect();
    kept.sort_by_key(|term| term.coefficient.is_negative());
    kept
}

fn outgrows(term: &Term, other: &Term, machine: &[String]) -> bool {
    let ratio = term.times(&Term { coefficient: Rational::one(), ..other.clone() }.pow(&rational(-1)));
    let compare = |of_machine: bool| {
        let is_machine = |base: &Polynomial| base.parameters().iter().all(|name| machine.contains(name));
        let powers: Vec<_> = ratio.powers.iter().filter(|(base, _)| is_machine(base) == of_machine).collect();
        match powers.iter().all(|(_, power)| power.is_positive()) {
            _ if powers.is_empty() => Ordering::Equal,
            true => Ordering::Greater,
            false => Ordering::Less,
        }
    };
    let tie = if term.coefficient.is_positive() { compare(true) } else { Ordering::Equal };
    compare(false).then(tie) == Ordering::Greater
}
