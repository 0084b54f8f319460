//! What an argument proves, once its side conditions hold.
//!
//! **Segments.** Suppose that `K` values let at most `U(K) = c K^σ` points of a domain `D` be computed. Cut a run
//! into segments of `T` events: reloads of the argument's values, and first appearances of the walks' ends `X`. A
//! segment has `S + T` values at hand, so `reloads >= T |D| / U(S + T) - T - |X|`.
//!
//! **Cuts.** If `w` values exist and are still needed at some moment, `w - S` of them are loaded later.
//!
//! **Ranks.** The same segments count each rank's receipts. A rank's whole run is also one segment, so computing
//! `|D| / P` points takes `U⁻¹(|D| / P)` values, of which it owns `|X| / P` on average.
//!
//! **Halos.** No layer of a rank is larger than its `K` values, so its `V` points of a stencil read at least
//! `V + g V / K^(1/d)` values, and each of the `W` values that are read has one home. With `a = |X| / P`, the mean
//! receipts `R` then satisfy `R >= g V / (R + a)^(1/d) - (W - |D|) / P`. The tangent at `R = 0` turns that into
//! `R >= H - H² / (d a) - (W - |D|) / P`, where `H = g V / a^(1/d)`.

use crate::certificate::{Argument, Domain, Layers, Neighbour, Partition, Path, Quantity, Text};
use crate::formula::{Formula, Term};
use crate::notation::{self, linear, prefix, union_maps, union_sets};
use crate::subspace::{Subspace, unit};
use count::{Condition, Count, Polynomial, Rational, Values, rational};
use isl::{Dim, Error, Result, UnionMap, UnionSet};
use num_traits::{One, Zero};

/// The symbols for the words of fast memory, the number of ranks, and the words of one rank.
pub(crate) const FAST_WORDS: &str = "S";
pub(crate) const RANKS: &str = "P";
pub(crate) const RANK_WORDS: &str = "M";

/// From each point to all the values on its walk.
pub(crate) fn walks(stops: &[Text<UnionMap>]) -> Result<UnionMap> {
    union_maps(stops.iter().map(|stop| &stop.0))
}

impl Domain {
    /// How many values one coordinate takes.
    fn extent(&self, axis: usize) -> Result<Count> {
        count::union_points(&linear(&self.points, &[unit(self.points.dim(Dim::SET)?, axis)])?.range()?.coalesce()?)
    }
}

impl Path {
    /// Counts whose product is at least the number of points with one projection.
    pub(crate) fn fibre(&self, domain: &Domain) -> Result<Vec<Count>> {
        let kernel = Subspace::kernel(domain.points.dim(Dim::SET)?, &self.projection);
        kernel.pivots().into_iter().map(|axis| domain.extent(axis)).collect()
    }

    /// The values where walks do not go on.
    fn ends(&self, domain: &Domain) -> Result<UnionSet> {
        let Some((last, inner)) = self.stops.split_last() else { return UnionSet::empty() };
        let image = linear(&domain.points, &self.projection)?;
        let passed = walks(inner)?.union(&domain.place)?;
        let onward = image.apply_range(&image.reverse()?.apply_range(&passed)?)?;
        last.subtract(&onward)?.range()
    }
}

impl Partition {
    /// `c` and `σ`, apart from the extents. The product of the projections is largest when each has `s K / (σ β)` points.
    fn capacity(&self) -> (Term, Rational) {
        let sigma: Rational = self.paths.iter().map(|path| &*path.exponent).sum();
        let mut constant = Term::number(&sigma).pow(&-&sigma);
        for (index, path) in self.paths.iter().enumerate() {
            // A path that is its own mirror image serves two projected points with each value.
            let served = rational(if self.mirror.is_some() && path.partner == index { 2 } else { 1 });
            constant = constant.times(&Term::number(&(&*path.exponent * served / &*path.weight)).pow(&path.exponent));
        }
        let copies = rational(if self.mirror.is_some() { 2 } else { 1 });
        (constant.times(&Term::number(&copies.recip())), sigma)
    }
}

impl Layers {
    /// `c` and `σ`. The layers up to the `r`th need `p_r` values and all their growths, so `Σ p_r <= ∫ (K - x)^(1/d) / g`.
    fn capacity(&self) -> (Term, Rational) {
        let sigma = Rational::one() + self.flatness();
        (self.growth().times(&Term::number(&sigma)).pow(&rational(-1)), sigma)
    }
}

impl Argument {
    /// From each of its points to the values whose loads it charges for.
    pub(crate) fn charges(&self) -> Result<UnionMap> {
        match self {
            Argument::Partition(partition) => {
                union_maps(partition.paths.iter().flat_map(|path| &path.stops).map(|stop| &stop.0))
            }
            Argument::Layers(layers) => walks(&Vec::from_iter(layers.neighbours.iter().flat_map(Neighbour::stops))),
            Argument::Wavefront(wavefront) => walks(&wavefront.stops),
            Argument::Phases(phases) => Ok(phases.values.0.clone()),
        }
    }

    /// The values whose loads it charges for: its may-spill set.
    pub(crate) fn may_spill(&self) -> Result<UnionSet> {
        self.charges()?.range()?.coalesce()
    }

    pub(crate) fn measure(&self, inputs: &UnionSet) -> Result<Measures> {
        let size = |set: &UnionSet| count::union_points(&set.coalesce()?);
        let segments = |domain: &Domain, (constant, sigma), extents, reserves, ends: UnionSet, sharing| {
            let (points, computed_ends) = (count::points(&domain.points)?, size(&ends.subtract(inputs)?)?);
            let constant = Box::new(constant);
            Ok(Measures::Segments {
                constant,
                sigma,
                extents,
                reserves,
                points,
                ends: size(&ends)?,
                computed_ends,
                sharing,
            })
        };
        match self {
            Argument::Partition(partition) => {
                let Partition { domain, paths, extents, .. } = partition;
                let extents = extents.iter().map(|extent| Ok((domain.extent(extent.axis)?, extent.exponent.0.clone())));
                let reserving = paths.iter().filter(|path| !path.reserve.is_zero());
                let reserves = reserving.map(|path| Ok((path.reserve.0.clone(), path.fibre(domain)?)));
                let ends = union_sets(paths.iter().map(|path| path.ends(domain)))?;
                segments(
                    domain,
                    partition.capacity(),
                    extents.collect::<Result<_>>()?,
                    reserves.collect::<Result<_>>()?,
                    ends,
                    Sharing::Whole,
                )
            }
            Argument::Layers(layers) => {
                let read = union_maps(layers.neighbours.iter().map(Neighbour::end))?.range()?.coalesce()?;
                let ends = read.subtract(&layers.domain.place.range()?)?;
                let side = |(axis, width)| Ok((layers.domain.extent(axis)?, width));
                let sharing = match layers.widths().filter(|_| layers.bisection) {
                    Some(widths) => {
                        Sharing::Bisection(widths.into_iter().enumerate().map(side).collect::<Result<_>>()?)
                    }
                    None if layers.halo => Sharing::Halo(size(&read)?),
                    None => Sharing::Whole,
                };
                segments(&layers.domain, layers.capacity(), Vec::new(), Vec::new(), ends, sharing)
            }
            Argument::Wavefront(wavefront) => Ok(Measures::Cuts {
                values: count::points(&wavefront.points)?,
                cuts: size(&prefix(&wavefront.points, wavefront.depth)?.range()?)?,
                inputs: Count::default(),
            }),
            Argument::Phases(phases) => Ok(Measures::Cuts {
                values: size(&union_sets(phases.values.maps()?.iter().map(|map| map.wrap()?.to_union()))?)?,
                cuts: size(&phases.values.domain()?)?,
                inputs: size(&self.may_spill()?.intersect(inputs)?)?,
            }),
        }
    }
}

/// All that the formula of an argument depends on.
#[derive(Clone)]
pub(crate) enum Measures {
    Segments {
        constant: Box<Term>,
        sigma: Rational,
        extents: Vec<(Count, Rational)>,
        /// Shares of weight, each with the factors of its path's longest fibre.
        reserves: Vec<(Rational, Vec<Count>)>,
        points: Count,
        ends: Count,
        computed_ends: Count,
        sharing: Sharing,
    },
    /// `values` is summed over all the cuts. The first loads of `inputs` are counted elsewhere.
    Cuts { values: Count, cuts: Count, inputs: Count },
}

/// What ranks with even shares are charged for.
#[derive(Clone)]
pub(crate) enum Sharing {
    /// Each one's whole run as a segment.
    Whole,
    /// With all the values that the stencil reads.
    Halo(Count),
    /// With each side of the box, and the width of a cut across it.
    Bisection(Vec<(Count, usize)>),
}

/// Picks a piece of a count.
pub(crate) type Pick<'a> = &'a mut dyn FnMut(&Count) -> Result<Polynomial>;

impl Measures {
    /// `c` of `U(K) = c K^σ`, and `σ`.
    pub fn capacity(&self, pick: Pick) -> Result<Option<(Term, Rational)>> {
        let Measures::Segments { constant, sigma, extents, .. } = self else { return Ok(None) };
        let with = |all: Term, (extent, power): &(Count, Rational)| Ok(all.times(&Term::of(&pick(extent)?).pow(power)));
        Ok(Some((extents.iter().try_fold(Term::clone(constant), with)?, sigma.clone())))
    }

    /// Terms whose sum the argument adds to `quantity`, if that is positive.
    pub fn terms(&self, quantity: Quantity, pick: Pick) -> Result<Vec<Term>> {
        let capacity = self.capacity(pick)?;
        let per_rank = Term::symbol(RANKS).pow(&rational(-1));
        let (points, ends, computed_ends, reserves, sharing, (constant, sigma)) = match (self, capacity) {
            (Measures::Segments { points, ends, computed_ends, reserves, sharing, .. }, Some(capacity)) => {
                (points, ends, computed_ends, reserves, sharing, capacity)
            }
            (Measures::Cuts { values, cuts, inputs }, _) if quantity == Quantity::Loads => {
                let resident = Term::symbol(FAST_WORDS).times(&Term::of(&pick(cuts)?));
                return Ok(vec![Term::of(&(&pick(values)? - &pick(inputs)?)), resident.negated()]);
            }
            _ => return Ok(Vec::new()),
        };
        let points = pick(points)?;
        if points.is_zero() {
            return Ok(Vec::new());
        }
        let work = Term::of(&points).times(&constant.pow(&rational(-1)));
        let segments = |words: &str| {
            let multiple = segment_length(&sigma);
            let events = Term::symbol(words).times(&Term::number(&multiple));
            let at_hand = Term::symbol(words).times(&Term::number(&(multiple + Rational::one())));
            (work.times(&events).times(&at_hand.pow(&-&sigma)), events.negated())
        };
        if let (Quantity::ReceivedBalanced, Sharing::Bisection(sides)) = (quantity, sharing) {
            let mut length = Polynomial::default();
            for (side, width) in sides {
                length = &length + &pick(side)?.scale(&rational(*width as i64).recip());
            }
            let cut =
                Term::of(&points.scale(&rational(2))).times(&Term::of(&length).pow(&rational(-1))).times(&per_rank);
            return Ok(vec![cut.clone(), cut.times(&per_rank).negated()]);
        }
        if let (Quantity::ReceivedBalanced, Sharing::Halo(read)) = (quantity, sharing) {
            let (flatness, owned) = (&sigma - Rational::one(), Term::of(&pick(ends)?).times(&per_rank));
            // `c` is `1 / (g σ)`.
            let halo = work.times(&per_rank).times(&Term::number(&sigma.recip())).times(&owned.pow(&-&flatness));
            let curvature = halo.times(&halo).times(&owned.pow(&rational(-1))).times(&Term::number(&flatness));
            let border = Term::of(&(&pick(read)? - &points)).times(&per_rank);
            return Ok(vec![halo, curvature.negated(), border.negated()]);
        }
        Ok(match quantity {
            Quantity::Loads => {
                let (gain, last) = segments(FAST_WORDS);
                vec![gain, last, Term::of(&pick(ends)?).negated()]
            }
            Quantity::ReceivedLimited => {
                let (gain, last) = segments(RANK_WORDS);
                vec![gain.times(&per_rank), last, Term::of(&pick(computed_ends)?).times(&per_rank).negated()]
            }
            Quantity::ReceivedBalanced => {
                let mut terms = vec![work.times(&per_rank).pow(&sigma.recip())];
                for (reserve, fibre) in reserves {
                    let whole = Term::of(&points).times(&per_rank).times(&Term::number(reserve));
                    let divide =
                        |term: Term, extent: &Count| Ok(term.times(&Term::of(&pick(extent)?).pow(&rational(-1))));
                    terms.push(fibre.iter().try_fold(whole, divide)?);
                }
                terms.push(Term::of(&pick(ends)?).times(&per_rank).negated());
                terms
            }
        })
    }
}

/// `T / S`. The best is `1 / (σ - 1)`, and a whole number keeps `T` whole.
pub(crate) fn segment_length(sigma: &Rational) -> Rational {
    let excess = sigma - Rational::one();
    if excess.is_zero() { Rational::one() } else { excess.recip().round().max(Rational::one()) }
}

/// The bound that arguments with disjoint may-spill sets give together, in the piece around `sizes`.
pub(crate) fn conclude(quantity: Quantity, inputs: &Count, parts: &[Measures], sizes: &Values) -> Result<Formula> {
    let mut conditions: Vec<Condition> = Vec::new();
    let mut pick = |count: &Count| {
        let piece = count.piece_at(sizes)?;
        conditions.extend(piece.conditions);
        Ok(piece.value)
    };
    let inputs = if quantity == Quantity::Loads { pick(inputs)? } else { Polynomial::default() };
    let parts = parts.iter().map(|part| part.terms(quantity, &mut pick)).collect::<Result<Vec<_>>>()?;
    let contradiction = || Error::Invalid(format!("no sizes meet {}", notation::join(&conditions, " and ")));
    Ok(Formula::new(inputs, parts, count::simplify(&conditions)?.ok_or_else(contradiction)?))
}
