//! Sharpens the bound for ranks where the domain is far from a cube. A stencil with few layers is charged for its
//! halos, and one on few ranks for its bisection. A partition follows Al Daas, Ballard, Grigori, Kumar and Rouse.
//!
//! A rank's projection is never smaller than its points divided by the longest fibre. Where that is more than the
//! projection's best size, part of the path's weight is better spent on this floor. The parts are Lagrange multipliers.

use crate::certificate::{Argument, Layers, Partition, Text};
use crate::search::combine::Candidate;
use crate::theorem::{Measures, RANKS};
use count::{Count, Values, rational};
use isl::{Result, UnionSet};
use num_traits::ToPrimitive;

/// Shares of a weight are multiples of one over this.
const STEPS: i64 = 1000;

/// Other forms of `candidate`, which may give more at the sizes `at`.
pub(crate) fn variants(candidate: &Candidate, at: &Values, inputs: &UnionSet) -> Result<Vec<Candidate>> {
    match &candidate.argument {
        Argument::Layers(layers) => {
            let bisected = layers.can_be_bisected()?.then(|| Layers { bisection: true, ..layers.clone() });
            let forms = [Layers { halo: true, ..layers.clone() }].into_iter().chain(bisected);
            forms.map(|form| Candidate::new(Argument::Layers(form), inputs)).collect()
        }
        _ => reserve(candidate, at, inputs).map(Vec::from_iter),
    }
}

/// `candidate` with its weights divided as is best at the sizes `at`, if that changes any.
fn reserve(candidate: &Candidate, at: &Values, inputs: &UnionSet) -> Result<Option<Candidate>> {
    let (Argument::Partition(partition), Measures::Segments { points, .. }) =
        (&candidate.argument, &candidate.measures)
    else {
        return Ok(None);
    };
    let Partition { domain, paths, extents, mirror } = partition;
    let logarithm = |count: &Count| count.evaluate(at).and_then(|value| value.to_f64()).unwrap_or(0.0).ln();
    let share = logarithm(points) - (at[RANKS] as f64).ln();
    if !share.is_finite() || mirror.is_some() || !extents.is_empty() {
        return Ok(None);
    }
    // In logarithms: each path's exponent, its size at the level zero, and its floor.
    let mut shapes = Vec::new();
    for path in paths {
        let [exponent, weight] = [&path.exponent, &path.weight].map(|number| number.to_f64().unwrap_or(1.0));
        shapes.push((
            exponent,
            (exponent / weight).ln(),
            share - path.fibre(domain)?.iter().map(logarithm).sum::<f64>(),
        ));
    }
    let (mut low, mut high) = (-200.0, 200.0);
    for _ in 0..60 {
        let level = (low + high) / 2.0;
        let product: f64 = shapes.iter().map(|(exponent, size, floor)| exponent * floor.max(size + level)).sum();
        if product > share + 1e-9 { high = level } else { low = level }
    }
    let mut divided = partition.clone();
    for (path, (_, size, floor)) in divided.paths.iter_mut().zip(shapes) {
        let kept = (((size + low - floor).exp() * STEPS as f64).round() as i64).clamp(1, STEPS);
        let kept = &*path.weight * rational(kept) / rational(STEPS);
        (path.reserve, path.weight) = (Text(&*path.weight - &kept), Text(kept));
    }
    let changed = divided.paths.iter().zip(paths).any(|(new, old)| new.weight != old.weight);
    changed.then(|| Candidate::new(Argument::Partition(divided), inputs)).transpose()
}
