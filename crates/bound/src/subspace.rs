//! Subspaces of rational vectors, and the conditions that they put on Brascamp-Lieb exponents.
//!
//! `|P| <= Π |φ_j(P)|^s_j` holds for every finite set of integer points if `dim H <= Σ s_j dim φ_j(H)` for every
//! subspace `H` (Christ, Demmel, Knight, Scanlon and Yelick). It is enough to test the whole space and what sums and
//! intersections make of the kernels (Valdimarsson).

use count::{Rational, rational};
use num_traits::{One, ToPrimitive, Zero};

/// Four kernels can generate infinitely many subspaces.
const MOST_SUBSPACES: usize = 70;

/// Held in reduced row-echelon form, so equal subspaces compare equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Subspace {
    ambient: usize,
    basis: Vec<Vec<Rational>>,
}

impl Subspace {
    /// Each of the `vectors` has `ambient` entries.
    pub fn span(ambient: usize, vectors: &[Vec<i64>]) -> Subspace {
        Subspace::reduce(ambient, vectors.iter().map(|vector| vector.iter().copied().map(rational).collect()).collect())
    }

    /// What the linear map with these `rows` sends to zero.
    pub fn kernel(ambient: usize, rows: &[Vec<i64>]) -> Subspace {
        Subspace::span(ambient, rows).orthogonal()
    }

    fn reduce(ambient: usize, mut rows: Vec<Vec<Rational>>) -> Subspace {
        let mut basis: Vec<Vec<Rational>> = Vec::new();
        for column in 0..ambient {
            let Some(found) = rows.iter().position(|row| !row[column].is_zero()) else { continue };
            let pivot = normalised(&rows.swap_remove(found), column);
            rows.iter_mut().chain(&mut basis).for_each(|row| eliminate(row, &pivot, column));
            basis.push(pivot);
        }
        Subspace { ambient, basis }
    }

    pub fn dimension(&self) -> usize {
        self.basis.len()
    }

    pub fn sum(&self, other: &Subspace) -> Subspace {
        Subspace::reduce(self.ambient, self.basis.iter().chain(&other.basis).cloned().collect())
    }

    /// Axes on which the vectors of this subspace all differ.
    pub fn pivots(&self) -> Vec<usize> {
        self.basis.iter().filter_map(|row| row.iter().position(|entry| !entry.is_zero())).collect()
    }

    pub fn orthogonal(&self) -> Subspace {
        let pivots = self.pivots();
        let solution = |free: usize| {
            let mut vector = vec![Rational::zero(); self.ambient];
            vector[free] = Rational::one();
            pivots.iter().zip(&self.basis).for_each(|(&pivot, row)| vector[pivot] = -&row[free]);
            vector
        };
        Subspace::reduce(self.ambient, (0..self.ambient).filter(|axis| !pivots.contains(axis)).map(solution).collect())
    }

    /// This with two coordinates exchanged.
    pub fn swapped(&self, [first, second]: [usize; 2]) -> Subspace {
        let mut rows = self.basis.clone();
        rows.iter_mut().for_each(|row| row.swap(first, second));
        Subspace::reduce(self.ambient, rows)
    }

    /// A basis of integer vectors, if they fit.
    pub fn integer_basis(&self) -> Option<Vec<Vec<i64>>> {
        let whole = |row: &Vec<Rational>| {
            let scale = row.iter().fold(Rational::one(), |scale, entry| &scale * (entry * &scale).denom());
            row.iter().map(|entry| (entry * &scale).to_integer().to_i64()).collect()
        };
        self.basis.iter().map(whole).collect()
    }
}

/// `row` divided by its entry in `column`.
pub(crate) fn normalised(row: &[Rational], column: usize) -> Vec<Rational> {
    row.iter().map(|entry| entry / &row[column]).collect()
}

/// Clears `column` of `row` with a multiple of `pivot`, which has a one there.
pub(crate) fn eliminate(row: &mut [Rational], pivot: &[Rational], column: usize) {
    let factor = row[column].clone();
    if !factor.is_zero() {
        row.iter_mut().zip(pivot).filter(|(_, by)| !by.is_zero()).for_each(|(entry, by)| *entry -= by * &factor);
    }
}

pub(crate) fn dot(one: &[i64], other: &[i64]) -> i64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// One vector for each axis, with a one there.
pub(crate) fn unit(ambient: usize, axis: usize) -> Vec<i64> {
    (0..ambient).map(|other| i64::from(other == axis)).collect()
}

/// `dimension <= Σ s_j images[j]`, for one subspace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Demand {
    pub dimension: usize,
    pub images: Vec<usize>,
}

/// All that exponents must satisfy for projections with these `kernels`, or `None` if it is too much to list.
pub(crate) fn demands(ambient: usize, kernels: &[Subspace]) -> Option<Vec<Demand>> {
    let mut all = vec![Subspace::kernel(ambient, &[])];
    let add = |all: &mut Vec<Subspace>, new: Subspace| {
        if !all.contains(&new) {
            all.push(new);
        }
    };
    kernels.iter().for_each(|kernel| add(&mut all, kernel.clone()));
    let mut orthogonals = Vec::new();
    while let Some(next) = all.get(orthogonals.len()).cloned() {
        let orthogonal = next.orthogonal();
        for (index, other) in orthogonals.iter().enumerate() {
            let sum = next.sum(&all[index]);
            let shared = next.dimension() + all[index].dimension() - sum.dimension();
            if 0 < shared && shared < next.dimension().min(all[index].dimension()) {
                add(&mut all, orthogonal.sum(other).orthogonal());
            }
            add(&mut all, sum);
        }
        orthogonals.push(orthogonal);
        if all.len() > MOST_SUBSPACES {
            return None;
        }
    }
    let demand = |subspace: &Subspace| Demand {
        dimension: subspace.dimension(),
        images: kernels.iter().map(|kernel| subspace.sum(kernel).dimension() - kernel.dimension()).collect(),
    };
    let mut demands: Vec<_> = all.iter().map(demand).collect();
    demands.sort();
    demands.dedup();
    Some(demands)
}
