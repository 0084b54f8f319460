//! Checks certificates point by point at small sizes. The final formula is seldom more than the inputs there, so this
//! tests the inequality behind it: no set of points is larger than its witnesses allow.

use crate::programs::{self, Program, saved, sizes};
use crate::trace::Trace;
use bound::certificate::{Argument, Certificate, Domain, Layers, Partition, Phases, Wavefront};
use bound::{Graph, Options};
use count::Values;
use isl::{Dim, Set, UnionMap, UnionSet};
use num_traits::ToPrimitive;
use rand::{Rng, SeedableRng};
use std::collections::{BTreeMap, BTreeSet, HashMap};

type Point = Vec<i64>;
type Verdict<T = ()> = Result<T, &'static str>;

fn require(holds: bool, what: &'static str) -> Verdict {
    holds.then_some(()).ok_or(what)
}

/// A program at fixed sizes, with the trace's vertex for each value of the graph.
pub struct Instance {
    trace: Trace,
    parameters: Set,
    vertices: HashMap<(String, Point), usize>,
}

impl Instance {
    pub fn new(program: &Program, sizes: &Values) -> Instance {
        let kernel = &program.kernels[0];
        let graph = Graph::of(kernel).unwrap();
        let trace = Trace::record(&program.region, sizes, &|line| graph.nodes.iter().all(|node| node.line != line));
        let fixed = program.proof(&Options { sizes: sizes.clone(), budget: 1, ..Options::default() }).certificate.sizes;
        let names = Vec::from_iter(fixed.keys().cloned()).join(", ");
        let values = fixed.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(" and ");
        let parameters = format!("[{names}] -> {{ : {values} }}").parse().unwrap();
        let vertices = trace
            .inputs
            .iter()
            .map(|((variable, element), &vertex)| ((format!("V{variable}"), element.clone()), vertex));
        let mut instance = Instance { vertices: vertices.collect(), trace, parameters };
        for node in &graph.nodes {
            let runs: Vec<_> = (0..instance.trace.vertices.len())
                .filter(|&vertex| instance.trace.vertices[vertex].line == node.line)
                .collect();
            // An assignment under a test of data may be in the graph without operands.
            let points = instance.points(&node.domain);
            assert!(points.len() == runs.len() || node.operands.is_empty(), "line {}", node.line);
            instance.vertices.extend(points.into_iter().map(|point| (node.domain.name().unwrap(), point)).zip(runs));
        }
        instance
    }

    /// In lexicographic order.
    fn points(&self, set: &Set) -> Vec<Point> {
        let fixed = set.intersect_params(&self.parameters).unwrap();
        let fixed = fixed.project_out(Dim::Param, 0, fixed.dim(Dim::Param).unwrap()).unwrap();
        let axes = 0..set.dim(Dim::SET).unwrap();
        let read = |point: &isl::Point| {
            axes.clone().map(|axis| point.coordinate(Dim::SET, axis).unwrap().to_i64().unwrap()).collect()
        };
        fixed.points().unwrap().iter().map(read).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn values(&self, sets: &UnionSet) -> BTreeSet<usize> {
        let of =
            |set: Set| self.points(&set).into_iter().map(move |point| self.vertices[&(set.name().unwrap(), point)]);
        sets.sets().unwrap().into_iter().flat_map(of).collect()
    }

    fn pairs(&self, relation: &UnionMap) -> Vec<((String, Point), usize)> {
        let mut pairs = Vec::new();
        for map in relation.maps().unwrap() {
            for mut point in self.points(&map.wrap().unwrap().flatten().unwrap()) {
                let image = point.split_off(map.dim(Dim::In).unwrap());
                pairs.push(((map.name(Dim::In).unwrap(), point), self.vertices[&(map.name(Dim::Out).unwrap(), image)]));
            }
        }
        pairs
    }

    fn function(&self, relation: &UnionMap) -> BTreeMap<Point, usize> {
        self.pairs(relation).into_iter().map(|((_, point), vertex)| (point, vertex)).collect()
    }

    fn is_edge(&self, from: usize, to: usize) -> bool {
        self.trace.vertices[from].operands.contains(&to)
    }

    /// Returns the number of points that its arguments have at these sizes.
    pub fn check(&self, certificate: &Certificate) -> Verdict<usize> {
        let edges = self.pairs(&certificate.edges);
        require(edges.iter().all(|(from, to)| self.is_edge(self.vertices[from], *to)), "an edge is invented")?;
        require(
            self.values(&certificate.inputs).iter().all(|&vertex| self.trace.vertices[vertex].line == 0),
            "an input is invented",
        )?;
        let mut points = 0;
        for claim in &certificate.claims {
            let mut charged = BTreeSet::new();
            for argument in &claim.arguments {
                let own = match argument {
                    Argument::Partition(partition) => self.partition(partition),
                    Argument::Layers(layers) => self.layers(layers),
                    Argument::Wavefront(wavefront) => self.wavefront(wavefront),
                    Argument::Phases(phases) => self.phases(phases),
                }?;
                require(own.is_disjoint(&charged), "a value is charged twice")?;
                points += own.len();
                charged.extend(own);
            }
        }
        Ok(points)
    }

    /// For each point, its vertex and then those of its walk.
    fn walks<'a>(
        &self,
        start: &BTreeMap<Point, usize>,
        stops: impl IntoIterator<Item = &'a UnionMap>,
    ) -> Verdict<BTreeMap<Point, Vec<usize>>> {
        let stops: Vec<_> = stops.into_iter().map(|stop| self.function(stop)).collect();
        let walk = |(point, &vertex): (&Point, &usize)| {
            (point.clone(), [vertex].into_iter().chain(stops.iter().map(|stop| stop[point])).collect())
        };
        let walks: BTreeMap<Point, Vec<usize>> = start.iter().map(walk).collect();
        require(
            walks.values().all(|walk| walk.windows(2).all(|step| self.is_edge(step[0], step[1]))),
            "a walk leaves the graph",
        )?;
        Ok(walks)
    }

    /// Tries all subsets of a small domain, and otherwise boxes with and without holes.
    fn subsets(&self, domain: &Domain, fits: &dyn Fn(&[&Point]) -> bool) -> Verdict {
        let points = self.points(&domain.points);
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(7);
        let mut subset = |index: usize| -> Vec<&Point> {
            if points.len() <= 10 {
                return points
                    .iter()
                    .enumerate()
                    .filter(|(bit, _)| index >> bit & 1 == 1)
                    .map(|(_, point)| point)
                    .collect();
            }
            let corners = [(); 4].map(|()| &points[random.random_range(0..points.len())]);
            let corners = &corners[..2 + index % 3];
            let within = |point: &Point, axis: usize| {
                corners.iter().any(|low| low[axis] <= point[axis])
                    && corners.iter().any(|high| point[axis] <= high[axis])
            };
            let boxed = points.iter().filter(|point| (0..point.len()).all(|axis| within(point, axis)));
            boxed.filter(|_| index.is_multiple_of(2) || random.random_bool(0.8)).collect()
        };
        let tries = if points.len() <= 10 { 1 << points.len() } else { 100 };
        require(
            fits(&Vec::from_iter(&points)) && (0..tries).all(|index| fits(&subset(index))),
            "a set of points has too few witnesses",
        )
    }

    fn partition(&self, partition: &Partition) -> Verdict<BTreeSet<usize>> {
        let place = self.function(&partition.domain.place);
        let walks = partition.paths.iter().map(|path| self.walks(&place, path.stops.iter().map(|stop| &stop.0)));
        let walks = walks.collect::<Verdict<Vec<_>>>()?;
        let sigma: f64 = partition.paths.iter().map(|path| path.exponent.to_f64().unwrap()).sum();
        let mut constant = sigma.powf(-sigma) / if partition.mirror.is_some() { 2.0 } else { 1.0 };
        for (index, path) in partition.paths.iter().enumerate() {
            let (exponent, weight) =
                (path.exponent.to_f64().unwrap(), (&*path.weight + &*path.reserve).to_f64().unwrap());
            let doubled = if partition.mirror.is_some() && path.partner == index { 2.0 } else { 1.0 };
            constant *= (doubled * exponent / weight).powf(exponent);
        }
        for extent in &partition.extents {
            let values: BTreeSet<_> = place.keys().map(|point| point[extent.axis]).collect();
            constant *= (values.len() as f64).powf(extent.exponent.to_f64().unwrap());
        }
        // The fewest witnesses come when a segment computes the inner stops of its walks too.
        self.subsets(&partition.domain, &|subset| {
            let mut witnesses = BTreeSet::new();
            for (path, walks) in partition.paths.iter().zip(&walks) {
                let image = |point: &Point| {
                    Vec::from_iter(
                        path.projection.iter().map(|row| row.iter().zip(point).map(|(a, b)| a * b).sum::<i64>()),
                    )
                };
                let passed = subset.iter().flat_map(|&point| {
                    walks[point][..path.stops.len()].iter().map(move |&vertex| (vertex, image(point)))
                });
                let passed: BTreeSet<_> = passed.collect();
                let ends = subset.iter().map(|&point| (walks[point][path.stops.len()], image(point)));
                witnesses.extend(ends.filter(|end| !passed.contains(end)).map(|(vertex, _)| vertex));
            }
            subset.is_empty() || subset.len() as f64 <= constant * (witnesses.len() as f64).powf(sigma) + 1e-9
        })?;
        Ok(walks.iter().flat_map(BTreeMap::values).flat_map(|walk| walk[1..].to_vec()).collect())
    }

    fn layers(&self, layers: &Layers) -> Verdict<BTreeSet<usize>> {
        let place = self.function(&layers.domain.place);
        let reads = layers
            .neighbours
            .iter()
            .map(|neighbour| self.walks(&place, neighbour.stops().iter().map(|stop| &stop.0)))
            .collect::<Verdict<Vec<_>>>()?;
        let (growth, sigma) = (layers.least_reads(1) - 1.0, 1.0 + 1.0 / layers.lines.len() as f64);
        self.subsets(&layers.domain, &|subset| {
            let mut witnesses: BTreeSet<_> =
                subset.iter().flat_map(|&point| reads.iter().map(move |read| *read[point].last().unwrap())).collect();
            for &point in subset {
                witnesses.remove(&place[point]);
            }
            subset.len() as f64 <= (witnesses.len() as f64).powf(sigma) / (growth * sigma) + 1e-9
        })?;
        Ok(reads.iter().flat_map(BTreeMap::values).flat_map(|walk| walk[1..].to_vec()).collect())
    }

    fn wavefront(&self, wavefront: &Wavefront) -> Verdict<BTreeSet<usize>> {
        let start = self.function(&wavefront.points.to_union().unwrap().identity().unwrap());
        let walks = self.walks(&start, wavefront.stops.iter().map(|stop| &stop.0))?;
        for (point, walk) in &walks {
            let ancestors = self.trace.ancestors(walk[0]);
            let mut fellows = walks.iter().filter(|(other, _)| other[..wavefront.depth] == point[..wavefront.depth]);
            require(fellows.all(|(_, walk)| ancestors.contains(walk.last().unwrap())), "a wavefront can be overtaken")?;
        }
        let held: BTreeSet<_> = walks.values().flat_map(|walk| walk[1..].to_vec()).collect();
        require(held.len() == walks.len() * wavefront.stops.len(), "two walks of a wavefront meet")?;
        Ok(held)
    }

    fn phases(&self, phases: &Phases) -> Verdict<BTreeSet<usize>> {
        let (readers, mut series) = (self.trace.readers(), BTreeMap::new());
        let barriers = self.function(&phases.barriers.place);
        for ((_, mut point), value) in self.pairs(&phases.values) {
            let end = barriers[&point];
            *point.last_mut().unwrap() -= 1;
            let (start, before_end) = (barriers[&point], self.trace.ancestors(end));
            let inside = |&reader: &usize| {
                (reader == end || before_end.contains(&reader)) && self.trace.ancestors(reader).contains(&start)
            };
            require(readers[value].iter().any(inside), "a value need not be read in its phase")?;
            let old =
                self.trace.vertices[value].line == 0 || value == start || self.trace.ancestors(start).contains(&value);
            require(old, "a value can be computed in its phase")?;
            point.pop();
            require(*series.entry(value).or_insert(point.clone()) == point, "a value is in two series")?;
        }
        Ok(series.into_keys().collect())
    }
}

#[test]
fn certificates_hold_point_by_point() {
    let mut kinds = BTreeSet::new();
    for body in programs::ALL {
        let program = Program::new(body);
        let narrow = Options { sizes: sizes(100_000, 100_000, 9), ..Options::default() };
        let certificate = saved(&program.proof(&narrow).certificate);
        let check = |sizes: Values| {
            Instance::new(&program, &sizes).check(&certificate).unwrap_or_else(|why| panic!("{why}: {body}"))
        };
        assert!([sizes(2, 3, 1), sizes(2, 5, 2), sizes(3, 7, 2)].map(check).iter().sum::<usize>() > 0, "{body}");
        kinds.extend(certificate.claims.iter().flat_map(|claim| &claim.arguments).map(|argument| match argument {
            Argument::Partition(partition) if partition.mirror.is_some() => "mirror",
            Argument::Partition(partition) if !partition.extents.is_empty() => "extent",
            Argument::Partition(_) => "partition",
            Argument::Layers(_) => "layers",
            Argument::Wavefront(_) => "wavefront",
            Argument::Phases(_) => "phases",
        }));
    }
    assert_eq!(Vec::from_iter(kinds), ["extent", "layers", "mirror", "partition", "phases", "wavefront"]);
}
