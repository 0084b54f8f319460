//! Picks the faces of a tile from candidates: independent normals with the least `Π crossing / |det|`.
//!
//! A face that nothing crosses makes the cost zero, so as many of those as possible come first. Faces are exchanged one
//! at a time while that helps. In the plane every candidate serves as a start, so the choice is the best.

use crate::vector::{cofactors, length, to_real, unit};
use crate::{Int, Vector};
use num_bigint::BigInt;
use num_traits::Zero;

const STARTS_BEYOND_THE_PLANE: usize = 3;

/// A normal that is not zero, and how much crosses its face.
pub(crate) type Candidate = (Vector, Int);

#[derive(Clone, Copy)]
struct Score {
    /// Places that no candidate fills yet, and then faces that something crosses.
    counts: (usize, usize),
    log_ratio: f64,
}

impl Score {
    fn beats(self, other: Self) -> bool {
        (self.counts, self.log_ratio + 1e-9) < (other.counts, other.log_ratio)
    }
}

/// The chosen normals. `None` if the candidates do not span the space.
pub(crate) fn cheapest(dimensions: usize, mut candidates: Vec<Candidate>) -> Option<Vec<Vector>> {
    // Ties go to short normals, and then to those along which iterations run forwards.
    candidates.sort_by(|(a, _), (b, _)| length(a).total_cmp(&length(b)).then(b.cmp(a)));
    let starts = if dimensions == 2 { candidates.len() } else { STARTS_BEYOND_THE_PLANE };
    let bases = candidates.iter().take(starts).filter_map(|first| Basis::around(first).improved(&candidates));
    let (score, basis) = bases.reduce(|best, next| if next.0.beats(best.0) { next } else { best })?;
    let mut normals = basis.normals;
    normals.sort_by(|a, b| b.cmp(a));
    (score.counts.0 == 0).then_some(normals)
}

struct Basis {
    normals: Vec<Vector>,
    /// `None` where a unit vector holds the place.
    crossings: Vec<Option<Int>>,
}

impl Basis {
    /// The candidate in the last place, so that it is the last to be exchanged.
    fn around((normal, crossing): &Candidate) -> Self {
        let taken = normal.iter().position(|&x| x != 0);
        let others = (0..normal.len()).filter(|&axis| Some(axis) != taken);
        let (normals, crossings) =
            others.map(|axis| (unit(normal.len(), axis), None)).chain([(normal.clone(), Some(*crossing))]).unzip();
        Self { normals, crossings }
    }

    fn improved(mut self, candidates: &[Candidate]) -> Option<(Score, Self)> {
        let mut best: Option<Score> = None;
        loop {
            let mut changed = false;
            for place in 0..self.normals.len() {
                let cofactors = cofactors(&self.normals, place);
                for (normal, crossing) in candidates {
                    let determinant: BigInt = cofactors.iter().zip(normal).map(|(cofactor, x)| cofactor * x).sum();
                    if determinant.is_zero() {
                        continue;
                    }
                    let score = self.score_with(place, *crossing, to_real(&determinant));
                    if best.is_none_or(|best| score.beats(best)) {
                        (self.normals[place], self.crossings[place]) = (normal.clone(), Some(*crossing));
                        (best, changed) = (Some(score), true);
                    }
                }
            }
            if !changed {
                return best.map(|score| (score, self));
            }
        }
    }

    fn score_with(&self, place: usize, crossing: Int, determinant: f64) -> Score {
        let mut score = Score { counts: (0, 0), log_ratio: -determinant.abs().ln() };
        for (index, &held) in self.crossings.iter().enumerate() {
            match if index == place { Some(crossing) } else { held } {
                None => score.counts.0 += 1,
                Some(0) => {}
                Some(crossing) => {
                    score.counts.1 += 1;
                    score.log_ratio += (crossing as f64).ln();
                }
            }
        }
        score
    }
}
