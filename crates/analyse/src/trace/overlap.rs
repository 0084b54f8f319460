//! Whether two accesses through one pointer can meet, whatever the counters are.

use super::{Access, Origin, Trace};
use crate::{Atom, AtomId, Poly};
use std::collections::{BTreeMap, HashSet};

impl Trace {
    /// The least and the greatest value of an atom, if they are constants.
    pub fn constant_range(&self, atom: AtomId) -> Option<(i64, i64)> {
        let (a, b) = match &self.atoms[atom] {
            Atom::Counter(id) => self.nests[id.0].bounds.as_ref().map(|[first, last, _]| (first, last))?,
            Atom::Within(_, a, b) | Atom::Select(_, a, b) => (a, b),
            _ => return None,
        };
        let (a, b) = (a.as_constant()?, b.as_constant()?);
        Some((a.min(b), a.max(b)))
    }

    /// An offset as a multiple of the first number, plus something from the second to the third. Terms of constant
    /// range go to the latter if their coefficient is less than `below`.
    pub fn residues(&self, offset: &Poly, below: u64) -> (u64, i128, i128) {
        let (mut modulus, mut least, mut greatest) = (0, offset.constant().into(), offset.constant().into());
        for (factors, coefficient) in offset.terms() {
            match factors {
                [atom]
                    if coefficient.unsigned_abs() < below
                        && let Some((a, b)) = self.constant_range(*atom) =>
                {
                    let ends = [a, b].map(|end| i128::from(end) * i128::from(coefficient));
                    (least, greatest) = (least + ends[0].min(ends[1]), greatest + ends[0].max(ends[1]));
                }
                _ => modulus = num_integer::gcd(modulus, coefficient.unsigned_abs()),
            }
        }
        (modulus, least, greatest)
    }

    /// As different fields of one array of records never do. Both have the same base.
    pub fn never_meet(&self, a: &Access, b: &Access) -> bool {
        let (Some(a_bytes), Some(b_bytes)) = (a.bytes.as_constant(), b.bytes.as_constant()) else { return false };
        let coefficients = a.offset.terms().chain(b.offset.terms()).map(|(_, coefficient)| coefficient.unsigned_abs());
        coefficients.chain([u64::MAX]).any(|below| {
            let [(a_modulus, a_first, a_last), (b_modulus, b_first, b_last)] =
                [a, b].map(|access| self.residues(&access.offset, below));
            let (a_length, b_length) = (a_last - a_first + i128::from(a_bytes), b_last - b_first + i128::from(b_bytes));
            match i128::from(num_integer::gcd(a_modulus, b_modulus)) {
                0 => a_first + a_length <= b_first || b_first + b_length <= a_first,
                modulus => (a_length..=modulus - b_length).contains(&(b_first - a_first).rem_euclid(modulus)),
            }
        })
    }

    /// The loads that were taken to give the value from before the loop, which a store may change.
    pub(super) fn unstable_loads(&self) -> Vec<Origin> {
        let (mut writes, mut seen) = (BTreeMap::<AtomId, Vec<&Access>>::new(), HashSet::new());
        for write in self
            .accesses
            .iter()
            .filter(|access| access.is_write && seen.insert((access.base, &access.offset, &access.bytes)))
        {
            writes.entry(write.base).or_default().push(write);
        }
        let is_written =
            |read: &&Access| writes.get(&read.base).into_iter().flatten().any(|access| !self.never_meet(read, access));
        self.accesses.iter().filter(|read| read.value.is_some()).filter(is_written).map(|read| read.origin).collect()
    }
}
