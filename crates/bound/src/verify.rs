//! Checks a certificate, without any of the code that searches for one.
//!
//! Each side condition is an inclusion between integer sets, decided for all sizes at once. The formula is then
//! worked out again from the counts of those sets. The graph itself is taken on trust, or compared with a kernel's.

use crate::certificate::{Argument, Certificate, Claim, Domain, Layers, Partition, Phases, Quantity, Stops, Wavefront};
use crate::formula::Style;
use crate::notation::{beyond_first, earlier, is_function, linear, prefix, swap, translation};
use crate::subspace::{Subspace, demands, dot, unit};
use crate::theorem::{FAST_WORDS, RANK_WORDS, RANKS, conclude, walks};
use count::{Rational, rational};
use isl::{Dim, Set, UnionMap, UnionSet};
use num_traits::{One, Signed, Zero};

/// Limits that keep the arithmetic of a check small.
const LARGEST_NUMBER: i64 = 1_000_000;
const LARGEST_EXPONENT: i64 = 4;
const MOST_PATHS: usize = 64;

/// Why a certificate is not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("it is not true that {0}")]
    Untrue(&'static str),
    #[error("it claims {claimed}, but its arguments give {proved}")]
    Formula { claimed: String, proved: String },
    #[error(transparent)]
    Undecided(#[from] isl::Error),
}

type Checked = Result<(), Flaw>;

fn require(holds: bool, what: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(Flaw::Untrue(what)) }
}

impl Certificate {
    /// Succeeds if every claim follows from the graph. Call it on a certificate that has just been read: see
    /// [`write`](crate::certificate::write).
    pub fn verify(&self) -> Checked {
        let state = |formula: &str, conditions: &[String]| format!("{formula} where [{}]", conditions.join(", "));
        for (claim, (formula, conditions)) in self.claims.iter().zip(self.prove()?) {
            let (claimed, proved) = (state(&claim.formula, &claim.conditions), state(&formula, &conditions));
            if claimed != proved {
                return Err(Flaw::Formula { claimed, proved });
            }
        }
        Ok(())
    }

    /// The formula and the conditions that the arguments of each claim give.
    pub(crate) fn prove(&self) -> Result<Vec<(String, Vec<String>)>, Flaw> {
        require(!self.claims.is_empty(), "the certificate claims something")?;
        let reserved = [FAST_WORDS, RANKS, RANK_WORDS].iter().any(|name| self.sizes.contains_key(*name));
        require(!reserved, "the parameters have names other than S, P and M")?;
        let checker = Checker { edges: &self.edges, inputs: &self.inputs };
        require(self.edges.domain()?.intersect(&self.inputs)?.is_empty()?, "inputs have no operands")?;
        self.claims.iter().map(|claim| checker.claim(claim, self)).collect()
    }
}

pub(crate) struct Checker<'a> {
    pub edges: &'a UnionMap,
    pub inputs: &'a UnionSet,
}

fn is_vector(vector: &[i64], ambient: usize) -> bool {
    vector.len() == ambient && vector.iter().all(|entry| (-LARGEST_NUMBER..=LARGEST_NUMBER).contains(entry))
}

fn is_modest(number: &Rational) -> bool {
    number.is_positive() && *number <= rational(LARGEST_EXPONENT) && *number.denom() <= LARGEST_NUMBER.into()
}

fn is_function_on(relation: &UnionMap, points: &Set) -> isl::Result<bool> {
    Ok(relation.domain()?.is_equal(&points.to_union()?)? && is_function(relation)?)
}

impl Checker<'_> {
    fn claim(&self, claim: &Claim, certificate: &Certificate) -> Result<(String, Vec<String>), Flaw> {
        let (mut charged, mut parts) = (UnionSet::empty()?, Vec::new());
        for argument in &claim.arguments {
            self.argument(argument)?;
            let of_cuts = matches!(argument, Argument::Wavefront(_) | Argument::Phases(_));
            require(claim.quantity == Quantity::Loads || !of_cuts, "wavefronts and phases bound only loads")?;
            let spills = argument.may_spill()?;
            require(spills.intersect(&charged)?.is_empty()?, "the may-spill sets are disjoint")?;
            charged = charged.union(&spills)?;
            parts.push(argument.measure(self.inputs)?);
        }
        let formula = conclude(claim.quantity, &count::union_points(self.inputs)?, &parts, &certificate.sizes)?;
        let conditions = formula.conditions.iter().map(|condition| Style::Text.condition(condition)).collect();
        Ok((Style::Text.formula(&formula), conditions))
    }

    pub fn argument(&self, argument: &Argument) -> Checked {
        match argument {
            Argument::Partition(partition) => self.partition(partition),
            Argument::Layers(layers) => self.layers(layers),
            Argument::Wavefront(wavefront) => self.wavefront(wavefront),
            Argument::Phases(phases) => self.phases(phases),
        }
    }

    fn domain(&self, domain: &Domain) -> Checked {
        let distinct = is_function_on(&domain.place, &domain.points)? && is_function(&domain.place.reverse()?)?;
        require(distinct, "each point has one value of its own")
    }

    fn walk(&self, points: &Set, start: &UnionMap, stops: &Stops) -> Checked {
        require(!stops.is_empty(), "a walk takes a step")?;
        let mut before = start;
        for stop in stops {
            require(is_function_on(stop, points)?, "each point has one walk")?;
            require(stop.is_subset(&before.apply_range(self.edges)?)?, "each step of a walk is an edge")?;
            before = stop;
        }
        Ok(())
    }

    fn partition(&self, partition: &Partition) -> Checked {
        let Partition { domain, paths, extents, mirror } = partition;
        let (points, ambient) = (&*domain.points, domain.points.dim(Dim::SET)?);
        self.domain(domain)?;
        let well_formed = paths.iter().all(|path| {
            let rows = path.projection.iter().all(|row| is_vector(row, ambient));
            let reserve = path.reserve.is_zero() || is_modest(&path.reserve);
            rows && reserve && is_modest(&path.exponent) && is_modest(&path.weight) && path.partner < paths.len()
        }) && extents.iter().all(|extent| extent.axis < ambient && is_modest(&extent.exponent))
            && mirror.iter().flatten().all(|&axis| axis < ambient && extents.is_empty())
            && (1..=MOST_PATHS).contains(&paths.len())
            && extents.len() <= ambient;
        require(well_formed, "the numbers of a partition are within their ranges")?;
        let mut kernels: Vec<_> = paths.iter().map(|path| Subspace::kernel(ambient, &path.projection)).collect();
        let mut occupied = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            self.walk(points, &domain.place, &path.stops)?;
            let mut labels = walks(&path.stops)?.reverse()?.apply_range(&linear(points, &path.projection)?)?;
            if let Some(axes) = *mirror {
                require(
                    kernels[index].swapped(axes) == kernels[path.partner],
                    "the mirror turns a path into its partner",
                )?;
                if path.partner != index {
                    let reflect = swap(points, axes)?;
                    let image = reflect.to_union()?.apply_range(&linear(&reflect.range()?, &path.projection)?)?;
                    labels = labels.union(&walks(&paths[path.partner].stops)?.reverse()?.apply_range(&image)?)?;
                }
            }
            let alone = is_function(&labels)?;
            let in_pairs = || Ok::<_, Flaw>(mirror.is_none() && is_function(&beyond_first(&labels)?)?);
            require(alone || in_pairs()?, "walks from points with different projections never meet, or only in pairs")?;
            occupied.push((labels.domain()?, rational(if alone { 1 } else { 2 })));
        }
        for (taken, _) in &occupied {
            let mut total = Rational::default();
            for ((other, sharers), path) in occupied.iter().zip(paths) {
                if !taken.intersect(other)?.is_empty()? {
                    total += (&*path.weight + &*path.reserve) * sharers;
                }
            }
            require(total <= Rational::one(), "the weights of paths that meet add up to one at most")?;
        }
        if let Some(axes) = *mirror {
            require(swap(points, axes)?.range()?.is_disjoint(points)?, "the mirror image lies outside the domain")?;
        }
        kernels.extend(extents.iter().map(|extent| Subspace::kernel(ambient, &[unit(ambient, extent.axis)])));
        let exponents = paths.iter().map(|path| &*path.exponent).chain(extents.iter().map(|extent| &*extent.exponent));
        let met = demands(ambient, &kernels).is_some_and(|demands| {
            demands.iter().all(|demand| {
                let terms =
                    exponents.clone().zip(&demand.images).map(|(exponent, &image)| exponent * rational(image as i64));
                terms.sum::<Rational>() >= rational(demand.dimension as i64)
            })
        });
        require(met, "the exponents meet the Brascamp-Lieb conditions")
    }

    fn layers(&self, layers: &Layers) -> Checked {
        let Layers { domain, level, neighbours, lines, halo: _, bisection } = layers;
        let ambient = domain.points.dim(Dim::SET)?;
        self.domain(domain)?;
        let mut coordinates = domain.place.reverse()?;
        for neighbour in neighbours {
            let below = is_vector(&neighbour.offset, ambient) && is_vector(level, ambient);
            require(below && dot(level, &neighbour.offset) == -1, "each neighbour is in the layer below")?;
            self.walk(&domain.points, &domain.place, &neighbour.stops())?;
            let moved = translation(&domain.points, &neighbour.offset)?.to_union()?;
            coordinates = coordinates.union(&walks(&neighbour.stops())?.reverse()?.apply_range(&moved)?)?;
        }
        require(is_function(&coordinates)?, "each value of a stencil has one place")?;
        let mut directions = Subspace::span(ambient, &[]);
        for line in lines {
            let offsets: Vec<_> = line.iter().filter_map(|&index| Some(&neighbours.get(index)?.offset)).collect();
            let distinct = offsets.iter().collect::<std::collections::BTreeSet<_>>().len() == line.len();
            let step = |pair: &[&Vec<i64>]| pair[0].iter().zip(pair[1]).map(|(from, to)| to - from).collect();
            let direction = Subspace::span(ambient, &offsets.windows(2).map(step).collect::<Vec<_>>());
            require(distinct && direction.dimension() == 1, "the neighbours of a line are distinct and on a line")?;
            directions = directions.sum(&direction);
        }
        require(!lines.is_empty() && directions.dimension() == lines.len(), "the lines have independent directions")?;
        require(!bisection || layers.can_be_bisected()?, "a stencil that is bisected fills a box and ties it together")
    }

    /// By induction on the time between the two values of a pair.
    fn ancestors(&self, ancestors: &UnionMap) -> Checked {
        let rest = ancestors.subtract(self.edges)?.subtract(&ancestors.apply_range(self.edges)?)?;
        let shorter = || rest.is_subset(&self.edges.apply_range(ancestors)?);
        require(rest.is_empty()? || shorter()?, "each ancestor is reached along edges")
    }

    fn wavefront(&self, wavefront: &Wavefront) -> Checked {
        let Wavefront { points, depth, stops, ancestors } = wavefront;
        require(*depth <= points.dim(Dim::SET)?, "a wavefront's loops exist")?;
        self.walk(points, &points.to_union()?.identity()?, stops)?;
        self.ancestors(ancestors)?;
        let all = walks(stops)?;
        require(is_function(&all.reverse()?)?, "the walks of a wavefront are disjoint")?;
        require(all.range()?.intersect(self.inputs)?.is_empty()?, "a wavefront holds only computed values")?;
        let cut = prefix(points, *depth)?;
        let needed = cut.apply_range(&cut.reverse()?)?.apply_range(&stops[stops.len() - 1])?;
        require(needed.is_subset(ancestors)?, "each point of a wavefront needs the ends of all its walks")
    }

    fn phases(&self, phases: &Phases) -> Checked {
        let Phases { barriers, members, values, ancestors } = phases;
        let (points, place) = (&*barriers.points, &*barriers.place);
        let ambient = points.dim(Dim::SET)?;
        require(ambient > 0, "phases have a loop")?;
        self.domain(barriers)?;
        self.ancestors(ancestors)?;
        let back: Vec<_> = unit(ambient, ambient - 1).iter().map(|entry| -entry).collect();
        let before = translation(points, &back)?.intersect_range(points)?;
        let (start, needed) = (before.to_union()?.apply_range(place)?, place.apply_range(ancestors)?);
        require(start.is_subset(&needed)?, "each barrier needs the one before")?;
        let firsts = prefix(&points.subtract(&before.domain()?)?, ambient - 1)?;
        require(is_function(&firsts.reverse()?)?, "a series of phases has no gap")?;
        let until = needed.union(place)?;
        let inside = members.is_subset(&until)? && members.domain()?.is_subset(&start.domain()?)?;
        let after_start = members.reverse()?.apply_range(&start)?.is_subset(ancestors)?;
        require(inside && after_start, "the members of a phase run between its barriers")?;
        require(values.is_subset(&members.apply_range(self.edges)?)?, "the values of a phase are read in it")?;
        let (series, old) = (prefix(points, ambient - 1)?, earlier(points)?.apply_range(&until)?);
        let computed = values.subtract(&values.intersect_range(self.inputs)?)?;
        require(computed.is_subset(&old)?, "the values of a phase exist when it begins")?;
        require(is_function(&values.reverse()?.apply_range(&series)?)?, "each value belongs to one series of phases")
    }
}
