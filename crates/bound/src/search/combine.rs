//! Picks arguments that charge for different values, so that their bounds add up.

use super::view::{reaching, restrict};
use crate::certificate::{Argument, Domain, Quantity, Stops, Text};
use crate::formula::clamped_sum;
use crate::theorem::Measures;
use count::Values;
use isl::{Result, Set, UnionSet};

/// An argument that adds less than this share would only lengthen the formula.
const LEAST_SHARE: f64 = 0.005;
const MOST_PARTS: usize = 40;

#[derive(Clone)]
pub(crate) struct Candidate {
    pub argument: Argument,
    pub measures: Measures,
}

impl Candidate {
    pub fn new(argument: Argument, inputs: &UnionSet) -> Result<Candidate> {
        Ok(Candidate { measures: argument.measure(inputs)?, argument })
    }

    fn gain(&self, quantity: Quantity, at: &Values) -> Result<f64> {
        let terms = self.measures.terms(quantity, &mut |count| Ok(count.formula_at(at).unwrap_or_default()))?;
        Ok(clamped_sum(&terms, at).unwrap_or(0.0))
    }
}

fn restrict_all(stops: &mut Stops, points: &Set) -> Result<()> {
    stops.iter_mut().try_for_each(|stop| restrict(stop, points).map(|smaller| *stop = smaller))
}

/// What is left of `argument` if it may not charge for the `taken` values. Every side condition survives this.
fn avoiding(mut argument: Argument, taken: &UnionSet) -> Result<Argument> {
    let charges = argument.charges()?;
    let remaining = |points: &Set| points.subtract(&reaching(points, &charges, taken)?)?.coalesce();
    let shrink = |domain: &mut Domain| {
        domain.points = Text(remaining(&domain.points)?);
        restrict(&domain.place, &domain.points).map(|place| domain.place = place)
    };
    match &mut argument {
        Argument::Partition(partition) => {
            shrink(&mut partition.domain)?;
            partition.paths.iter_mut().try_for_each(|path| restrict_all(&mut path.stops, &partition.domain.points))?;
        }
        Argument::Layers(layers) => {
            shrink(&mut layers.domain)?;
            for neighbour in &mut layers.neighbours {
                neighbour.operand = restrict(&neighbour.operand, &layers.domain.points)?;
                restrict_all(&mut neighbour.onward, &layers.domain.points)?;
            }
            layers.bisection = layers.bisection && layers.can_be_bisected()?;
        }
        Argument::Wavefront(wavefront) => {
            wavefront.points = Text(remaining(&wavefront.points)?);
            restrict_all(&mut wavefront.stops, &wavefront.points)?;
        }
        Argument::Phases(phases) => phases.values = Text(charges.subtract(&charges.intersect_range(taken)?)?),
    }
    Ok(argument)
}

/// Adds to `chosen`, greedily: first what gains most at the first of the `samples`, and then at the next.
/// `base` is the bound at each sample without any argument.
pub(crate) fn choose(
    candidates: &[Candidate],
    quantity: Quantity,
    samples: &[(&Values, f64)],
    inputs: &UnionSet,
    chosen: &mut Vec<Candidate>,
) -> Result<()> {
    let (mut open, mut taken) = (candidates.to_vec(), UnionSet::empty()?);
    for &(at, base) in samples {
        while chosen.len() < MOST_PARTS {
            let total = base + chosen.iter().map(|part| part.gain(quantity, at)).sum::<Result<f64>>()?;
            let gains = open.iter().map(|candidate| candidate.gain(quantity, at)).collect::<Result<Vec<_>>>()?;
            let worthwhile = (0..open.len()).rev().filter(|&index| gains[index] > LEAST_SHARE * total);
            let Some(best) = worthwhile.max_by(|&one, &other| gains[one].total_cmp(&gains[other])) else { break };
            let candidate = open.remove(best);
            let spills = candidate.argument.may_spill()?;
            if spills.intersect(&taken)?.is_empty()? {
                taken = taken.union(&spills)?;
                chosen.push(candidate);
            } else {
                open.push(Candidate::new(avoiding(candidate.argument, &taken)?, inputs)?);
            }
        }
    }
    Ok(())
}
