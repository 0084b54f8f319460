//! Chooses paths, exponents and weights for a partition argument.

use super::route::{Kind, Route};
use super::view::{View, reaching, restrict};
use super::{Search, exponents};
use crate::certificate::{Argument, Extent, Partition, Path, Text};
use crate::notation::{ambiguous, beyond_first, linear, swap, union_maps};
use crate::subspace::{Subspace, demands, unit};
use count::{Rational, rational};
use isl::{Dim, Result, Set, UnionMap};
use num_traits::{One, Signed, ToPrimitive};

const MOST_CLASSES: usize = 5;
const MOST_PATHS_IN_A_CLASS: usize = 3;
/// Of the choices of classes that are built in full.
const MOST_CHOICES: usize = 2;
/// A path must exist at this share of a view's points.
pub(super) const LEAST_COVER: f64 = 0.6;
/// Where paths meet, this share of the points may go so that they need not share a weight.
const MOST_SACRIFICED: f64 = 0.15;

/// A route, with the points from which it keeps different projections apart.
struct Checked {
    stops: Vec<UnionMap>,
    walks: UnionMap,
    points: Set,
    /// The projections that one value may serve.
    sharers: i64,
}

/// The paths with one kernel.
struct Class {
    kernel: Subspace,
    projection: Vec<Vec<i64>>,
    paths: Vec<Checked>,
}

#[derive(Clone)]
struct Choice<'a> {
    classes: Vec<(&'a Class, Rational)>,
    extents: Vec<Extent>,
    /// The logarithm of the points that a segment can compute, to the base of the fast memory.
    cost: Rational,
}

/// `points` without those whose walks reach a value that several `labels` lead to.
pub(super) fn unambiguous(points: &Set, walks: &UnionMap, labels: &UnionMap) -> Result<Set> {
    points.subtract(&reaching(points, walks, &ambiguous(labels)?)?)?.coalesce()
}

impl Search<'_> {
    pub(super) fn partitions(&self, view: &View, routes: &[Route]) -> Result<Vec<Argument>> {
        let classes = self.classes(view, routes.iter())?;
        let mut choices = choose(view.depth, &classes, &[]);
        let small = self.small_axes(view)?;
        let mut long = Vec::new();
        if !small.is_empty() {
            // A path along short axes alone ends nearly as often as it begins.
            let short =
                Subspace::span(view.depth, &small.iter().map(|(axis, _)| unit(view.depth, *axis)).collect::<Vec<_>>());
            long = self.classes(view, routes.iter().filter(|route| short.sum(&route.kernel()) != short))?;
        }
        let known = |choice: &Choice| {
            choices.iter().any(|other| choice.extents.is_empty() && other.kernels().eq(choice.kernels()))
        };
        let narrow: Vec<_> = choose(view.depth, &long, &small).into_iter().filter(|choice| !known(choice)).collect();
        choices.extend(narrow);
        let mut found = Vec::new();
        for choice in &choices {
            let plain = self.build(view, choice, None)?;
            let crowded = plain.paths.iter().any(|path| !path.weight.is_one());
            found.push(Argument::Partition(plain));
            let pairs = (0..view.depth).flat_map(|first| (0..first).map(move |second| [first, second]));
            for axes in pairs.filter(|_| crowded && choice.extents.is_empty() && view.sharers == 1) {
                found.extend(self.mirrored(view, choice, axes)?.map(Argument::Partition));
            }
        }
        Ok(found)
    }

    /// Routes that point in new directions come first, and broadcasts before chains, since they share fewer values.
    fn classes<'r>(&self, view: &View, routes: impl Iterator<Item = &'r Route>) -> Result<Vec<Class>> {
        let mut routes: Vec<_> = routes.map(|route| (route, route.kernel())).collect();
        routes.retain(|(_, kernel)| kernel.dimension() < view.depth);
        routes.sort_by_key(|(route, kernel)| {
            (route.stops.len(), kernel.dimension(), matches!(route.kind, Kind::Chain(_)))
        });
        let (mut classes, mut spanned): (Vec<Class>, _) = (Vec::new(), Subspace::span(view.depth, &[]));
        for widening in [true, false] {
            for (route, kernel) in &routes {
                let (wider, known) = (spanned.sum(kernel), classes.iter().any(|class| class.kernel == *kernel));
                let useful = if widening {
                    wider != spanned
                } else {
                    matches!(route.kind, Kind::Broadcast(_)) || kernel.dimension() > 1
                };
                let Some(projection) = kernel.orthogonal().integer_basis() else { continue };
                if known || !useful || classes.len() == MOST_CLASSES {
                    continue;
                }
                let alike = routes
                    .iter()
                    .filter(|(other, same)| same == kernel && (other.stops.len() == 1 || std::ptr::eq(*other, *route)));
                let checked = alike.take(MOST_PATHS_IN_A_CLASS).map(|(route, _)| self.check(view, route, &projection));
                let paths: Vec<_> = checked.filter_map(Result::transpose).collect::<Result<_>>()?;
                if !paths.is_empty() {
                    classes.push(Class { kernel: kernel.clone(), projection, paths });
                    spanned = wider;
                }
            }
        }
        Ok(classes)
    }

    fn check(&self, view: &View, route: &Route, projection: &[Vec<i64>]) -> Result<Option<Checked>> {
        let complete = route.stops[route.stops.len() - 1].domain()?.extract(&view.points.space()?)?;
        let complete = view.points.subtract(&view.points.subtract(&complete)?)?.coalesce()?;
        let walks = union_maps(&route.stops)?.intersect_domain(&complete.to_union()?)?;
        let mut labels = walks.reverse()?.apply_range(&linear(&complete, projection)?)?;
        for sharers in 1..=view.sharers {
            if sharers > 1 {
                labels = beyond_first(&labels)?;
            }
            let points = unambiguous(&complete, &walks, &labels)?;
            if self.sample.size(&points)? >= LEAST_COVER * view.size {
                return Ok(Some(Checked { stops: route.stops.clone(), walks, points, sharers }));
            }
        }
        Ok(None)
    }

    /// The axes that are shorter than the fast memory, each with its logarithm to that base.
    fn small_axes(&self, view: &View) -> Result<Vec<(usize, Rational)>> {
        const STEPS: i64 = 16;
        let mut small = Vec::new();
        for axis in 0..view.depth {
            let extent = self.focus.total_size(&linear(&view.points, &[unit(view.depth, axis)])?.range()?)?;
            let logarithm = extent.max(1.0).log(self.fast_words);
            if logarithm < 0.5 {
                small.push((axis, rational((logarithm * STEPS as f64) as i64 + 1) / rational(STEPS)));
            }
        }
        Ok(small)
    }

    fn build(&self, view: &View, choice: &Choice, within: Option<&Set>) -> Result<Partition> {
        let share = |(class, exponent): &(&Class, Rational)| exponent / rational(class.paths.len() as i64);
        let chosen =
            choice.classes.iter().flat_map(|entry| entry.0.paths.iter().map(move |path| (entry.0, path, share(entry))));
        let chosen: Vec<_> = chosen.collect();
        let start = within.unwrap_or(&view.points).clone();
        let mut points =
            chosen.iter().try_fold(start, |points, (_, path, _)| points.intersect(&path.points)?.coalesce())?;
        let groups = self.separate(&mut points, &chosen.iter().map(|(_, path, _)| &path.walks).collect::<Vec<_>>())?;
        let mut paths = Vec::new();
        for (index, (class, path, exponent)) in chosen.iter().enumerate() {
            let fellows = chosen.iter().zip(&groups).filter(|(_, group)| **group == groups[index]);
            paths.push(Path {
                stops: path.stops.iter().map(|stop| restrict(stop, &points)).collect::<Result<_>>()?,
                projection: class.projection.clone(),
                exponent: Text(exponent.clone()),
                weight: Text(
                    exponent / fellows.map(|((_, _, exponent), _)| exponent).sum::<Rational>() / rational(path.sharers),
                ),
                reserve: Text(Rational::default()),
                partner: index,
            });
        }
        Ok(Partition { domain: view.domain(&points)?, paths, extents: choice.extents.clone(), mirror: None })
    }

    /// Removes a few `points` where that keeps two paths apart. Returns a group for each path; groups never meet.
    fn separate(&self, points: &mut Set, walks: &[&UnionMap]) -> Result<Vec<usize>> {
        let mut groups: Vec<_> = (0..walks.len()).collect();
        let affordable = MOST_SACRIFICED * self.sample.size(points)?;
        for (first, second) in (0..walks.len()).flat_map(|first| (0..first).map(move |second| (first, second))) {
            let (kept, joined) = (groups[first], groups[second]);
            if kept == joined {
                continue;
            }
            let all = points.to_union()?;
            let shared = all.apply(walks[first])?.intersect(&all.apply(walks[second])?)?;
            if shared.is_empty()? {
                continue;
            }
            let (one, other) = (reaching(points, walks[first], &shared)?, reaching(points, walks[second], &shared)?);
            let (one_size, other_size) = (self.sample.size(&one)?, self.sample.size(&other)?);
            if one_size.min(other_size) <= affordable {
                *points = points.subtract(if one_size < other_size { &one } else { &other })?.coalesce()?;
            } else {
                groups.iter_mut().filter(|group| **group == joined).for_each(|group| *group = kept);
            }
        }
        Ok(groups)
    }

    /// The argument on the larger side of the mirror, if its paths pair up.
    fn mirrored(&self, view: &View, choice: &Choice, axes: [usize; 2]) -> Result<Option<Partition>> {
        let kernels: Vec<_> = choice.kernels().collect();
        if !kernels.iter().all(|kernel| kernels.contains(&&kernel.swapped(axes))) {
            return Ok(None);
        }
        let coordinate = |axis| isl::PwAff::variable(&view.points.space()?, Dim::SET, axis);
        let side =
            |low: usize, high: usize| coordinate(axes[low])?.lt_set(&coordinate(axes[high])?)?.intersect(&view.points);
        let (one, other) = (side(0, 1)?, side(1, 0)?);
        let half = if self.sample.size(&one)? < self.sample.size(&other)? { other } else { one };
        let mut partition = self.build(view, choice, Some(&half))?;
        let (points, paths) = (&*partition.domain.points, &partition.paths);
        let reflect = swap(points, axes)?;
        let kernel = |path: &Path| Subspace::kernel(view.depth, &path.projection);
        let labels = |path: &Path, image: &UnionMap| crate::theorem::walks(&path.stops)?.reverse()?.apply_range(image);
        let mut partners = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let of_path = labels(path, &linear(points, &path.projection)?)?;
            let image = reflect.to_union()?.apply_range(&linear(&reflect.range()?, &path.projection)?)?;
            let mut partner = (kernel(path).swapped(axes) == kernel(path)).then_some(index);
            for (other_index, other) in paths.iter().enumerate() {
                if partner.is_none() && kernel(other) == kernel(path).swapped(axes) {
                    let theirs = labels(other, &image)?;
                    let fits =
                        !of_path.intersect(&theirs)?.is_empty()? && ambiguous(&of_path.union(&theirs)?)?.is_empty()?;
                    partner = (fits && !other.weight.is_one()).then_some(other_index);
                }
            }
            let Some(partner) = partner else { return Ok(None) };
            partners.push(partner);
        }
        partition.paths.iter_mut().zip(partners).for_each(|(path, partner)| path.partner = partner);
        Ok(Some(Partition { mirror: Some(axes), ..partition }))
    }
}

/// The subsets of `classes` that limit a segment most tightly, with their exponents.
fn choose<'a>(ambient: usize, classes: &'a [Class], small: &[(usize, Rational)]) -> Vec<Choice<'a>> {
    let subset =
        |mask: u32| classes.iter().enumerate().filter(move |(index, _)| mask >> index & 1 == 1).map(|(_, class)| class);
    let mut masks: Vec<u32> = (1..1 << classes.len()).filter(|mask: &u32| mask.count_ones() > 1).collect();
    masks.sort_by_key(|mask| std::cmp::Reverse(mask.count_ones()));
    let (mut choices, mut solved) = (Vec::new(), Vec::<u32>::new());
    for mask in masks {
        // Fewer paths never allow smaller exponents, but one path fewer may well share fewer values.
        if solved.iter().any(|larger| mask & !larger == 0 && larger.count_ones() > mask.count_ones() + 1) {
            continue;
        }
        if let Some(choice) = solve(ambient, &subset(mask).collect::<Vec<_>>(), small) {
            solved.push(mask);
            choices.push(choice);
        }
    }
    choices.sort_by_key(|choice| (choice.cost.clone(), choice.crowding()));
    choices.dedup_by(|one, other| one.kernels().eq(other.kernels()));
    let least = choices.first().map(|choice| choice.cost.clone());
    choices.into_iter().take(MOST_CHOICES).filter(|choice| Some(&choice.cost) == least.as_ref()).collect()
}

fn solve<'a>(ambient: usize, classes: &[&'a Class], small: &[(usize, Rational)]) -> Option<Choice<'a>> {
    let axes = small.iter().map(|(axis, _)| Subspace::kernel(ambient, &[unit(ambient, *axis)]));
    let kernels: Vec<_> = classes.iter().map(|class| class.kernel.clone()).chain(axes).collect();
    let costs: Vec<_> =
        classes.iter().map(|_| Rational::one()).chain(small.iter().map(|(_, cost)| cost.clone())).collect();
    let exponents = exponents::least(&demands(ambient, &kernels)?, &costs)?;
    let cost = exponents.iter().zip(&costs).map(|(exponent, cost)| exponent * cost).sum();
    let (of_classes, of_axes) = exponents.split_at(classes.len());
    let used = classes.iter().copied().zip(of_classes.iter().cloned()).filter(|(_, exponent)| exponent.is_positive());
    let extents = small.iter().zip(of_axes).filter(|(_, exponent)| exponent.is_positive());
    let extents =
        extents.map(|((axis, _), exponent)| Extent { axis: *axis, exponent: Text(exponent.clone()) }).collect();
    (of_classes.iter().sum::<Rational>() > Rational::one()).then(|| Choice { classes: used.collect(), extents, cost })
}

impl Choice<'_> {
    fn kernels(&self) -> impl Iterator<Item = &Subspace> {
        self.classes.iter().map(|(class, _)| &class.kernel)
    }

    /// Ranks choices by the constant that they would have if no paths met. Lower is better.
    fn crowding(&self) -> i64 {
        let term = |(class, exponent): &(&Class, Rational)| {
            let exponent = exponent.to_f64().unwrap_or(1.0);
            exponent * (exponent / class.paths.len() as f64).ln()
        };
        (self.classes.iter().map(term).sum::<f64>() * 1e6) as i64
    }
}
