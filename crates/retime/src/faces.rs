//! Tile faces that are shifted per node, each by itself.
//!
//! For a normal `h`, the least total crossing `f(h) = Σ (h·d + c(u) − c(v))` over offsets `c` that keep every term
//! non-negative is the dual of a minimum-cost flow `x`. That flow suits every other normal too, so with
//! `g = Σ (1 − x)·d` it proves `f(h') ≥ h'·g` for all `h'`, with equality at `h`.
//!
//! The faces are chosen by cutting planes: pick the best under these lower bounds, solve their flows, and repeat until
//! the pick is already solved. For the narrowest cone the candidates are the rays of the legal normals. For the least
//! cost they are the corners of `{h legal : every h·g ≤ 1}`, because `|det|` is greatest at corners.

use crate::basis::{Candidate, cheapest};
use crate::checked::{Inverse, dot};
use crate::cone::Cone;
use crate::cycles::Cycles;
use crate::network::minimise;
use crate::vector::{is_zero, negated, primitive, unit};
use crate::{Error, Graph, Int, Retiming, Tile, Vector};
use std::collections::BTreeMap;

const ROUNDS: usize = 100;
const RAYS: usize = 1000;

/// A tile face that lies, for node `v`, where `normal·i − offsets[v]` is constant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Face {
    pub normal: Vector,
    /// An edge crosses the face by `normal·delay + offsets[from] − offsets[to]`, which is never negative.
    pub offsets: Vec<Int>,
    /// The sum of that over all edges.
    pub crossing: Int,
}

pub(crate) struct Choice {
    /// The faces for the objective.
    pub best: Vec<Face>,
    /// The faces for [`Objective::Spread`].
    pub narrowest: Vec<Face>,
    /// Faces whose offsets are always those of a whole-vector retiming.
    pub unimodular: Vec<Face>,
    /// The vectors `g` that bound the crossing of any face from below.
    pub gradients: Vec<Vector>,
    pub finished: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// The narrowest cone, and the least cost in it. Where the cycles do not span the space there may be no narrowest
    /// cone, so cost decides.
    Spread,
    /// The least cost in any cone.
    Cost,
}

pub(crate) fn choose(graph: &Graph, cycles: &Cycles, objective: Objective) -> Result<Choice, Error> {
    let legal = cycles.normals.clone();
    let mut search = Search { graph, legal, solved: BTreeMap::new(), gradients: vec![], finished: true };
    let normals = cycles.unimodular_normals(graph)?;
    normals.iter().try_for_each(|normal| search.solve(normal))?;
    let unimodular = search.faces(&normals);
    let spans_space = cycles.normals.rank() == graph.dimensions();
    let narrowest = search.best(if spans_space { Objective::Spread } else { Objective::Cost });
    let best = if spans_space && objective == Objective::Cost { search.best(objective) } else { narrowest.clone() };
    Ok(Choice { best, narrowest, unimodular, gradients: search.gradients, finished: search.finished })
}

/// The best offsets for a normal and the gradient that proves them so, or the sum of a cycle that forbids the normal.
pub(crate) fn solve(graph: &Graph, normal: &[Int]) -> Result<Result<(Face, Vector), Vector>, Error> {
    let arcs = graph.arcs_across(normal)?;
    let axes = 0..graph.dimensions();
    let optimum = match minimise(&arcs, &graph.imbalances()) {
        Ok(optimum) => optimum,
        Err(cycle) => {
            return Ok(Err(axes.map(|axis| cycle.iter().map(|&edge| graph.edges()[edge].delay[axis]).sum()).collect()));
        }
    };
    let terms = || graph.delays().zip(&optimum.flow);
    let gradient = axes.map(|axis| terms().map(|(delay, &flow)| Int::from(1 - flow) * delay[axis]).sum()).collect();
    let potential = &optimum.potential;
    let offsets = potential.iter().zip(graph.anchors()).map(|(at, anchor)| at - potential[anchor]).collect();
    let crossing = arcs.iter().map(|arc| arc.slack(potential)).sum();
    Ok(Ok((Face { normal: normal.to_vec(), offsets, crossing }, gradient)))
}

/// A lower bound on what crosses a face with this normal.
pub(crate) fn least_crossing(gradients: &[Vector], normal: &[Int]) -> Result<Int, Error> {
    gradients.iter().try_fold(0, |bound, gradient| Ok(dot(normal, gradient)?.max(bound)))
}

pub(crate) fn normals(faces: &[Face]) -> Vec<Vector> {
    faces.iter().map(|face| face.normal.clone()).collect()
}

pub(crate) fn tile(faces: &[Face]) -> Tile {
    Tile { normals: normals(faces), crossings: faces.iter().map(|face| face.crossing).collect() }
}

/// The faces of a retimed graph's tile, as faces of the original graph.
pub(crate) fn under(retiming: &Retiming, tile: &Tile) -> Result<Vec<Face>, Error> {
    let face = |(normal, &crossing): (&Vector, &Int)| {
        let offsets = retiming.iter().map(|shift| dot(normal, shift)).collect::<Result<_, _>>()?;
        Ok(Face { normal: normal.clone(), offsets, crossing })
    };
    tile.normals.iter().zip(&tile.crossings).map(face).collect()
}

/// The retiming that shifts the faces as their offsets do, rounded down where it is not whole.
pub(crate) fn rounded_retiming(faces: &[Face]) -> Result<Retiming, Error> {
    let inverse = Inverse::of(&normals(faces))?;
    let offsets_of = |node: usize| faces.iter().map(|face| face.offsets[node]).collect::<Vector>();
    (0..faces[0].offsets.len()).map(|node| inverse.times(&offsets_of(node))).collect()
}

struct Search<'a> {
    graph: &'a Graph,
    legal: Cone,
    solved: BTreeMap<Vector, Face>,
    gradients: Vec<Vector>,
    finished: bool,
}

impl Search<'_> {
    fn solve(&mut self, normal: &Vector) -> Result<(), Error> {
        if self.solved.contains_key(normal) {
            return Ok(());
        }
        match solve(self.graph, normal)? {
            Ok((face, gradient)) => {
                self.solved.insert(normal.clone(), face);
                self.gradients.push(gradient);
                Ok(())
            }
            Err(sum) => self.legal.add(primitive(&sum)),
        }
    }

    fn faces(&self, normals: &[Vector]) -> Vec<Face> {
        normals.iter().map(|normal| self.solved[normal].clone()).collect()
    }

    /// If the cutting planes pass a limit on size, the best of the faces solved so far stand in.
    fn best(&mut self, objective: Objective) -> Vec<Face> {
        let normals = self.converge(objective).ok().flatten().unwrap_or_else(|| {
            self.finished = false;
            let solved = self.solved.values().map(|face| (face.normal.clone(), face.crossing));
            cheapest(self.graph.dimensions(), solved.collect()).expect("the unimodular faces span the space")
        });
        self.faces(&normals)
    }

    fn converge(&mut self, objective: Objective) -> Result<Option<Vec<Vector>>, Error> {
        let dimensions = self.graph.dimensions();
        let mut corners = Corners::new(dimensions)?;
        for _ in 0..ROUNDS {
            let normals: Vec<Vector> = match objective {
                Objective::Spread if self.legal.ray_count() <= RAYS => self.legal.generators().collect(),
                Objective::Cost if corners.catch_up(self.legal.bounds(), &self.gradients)? => corners.normals(),
                _ => return Ok(None),
            };
            let bounded = |normal: Vector| least_crossing(&self.gradients, &normal).map(|bound| (normal, bound));
            let candidates: Vec<Candidate> = normals.into_iter().map(bounded).collect::<Result<_, _>>()?;
            let Some(pick) = cheapest(dimensions, candidates) else { return Ok(None) };
            if pick.iter().all(|normal| self.solved.contains_key(normal)) {
                return Ok(Some(pick));
            }
            pick.iter().try_for_each(|normal| self.solve(normal))?;
        }
        Ok(None)
    }
}

/// The cone of `(h, z)` with `h` legal and `z` at least every bound on its crossing.
struct Corners {
    cone: Cone,
    sums_added: usize,
    gradients_added: usize,
}

impl Corners {
    fn new(dimensions: usize) -> Result<Self, Error> {
        let cone = Cone::new(dimensions + 1, [unit(dimensions + 1, dimensions)])?;
        Ok(Self { cone, sums_added: 0, gradients_added: 0 })
    }

    /// Adds the bounds that are new. False if the cone grows too large.
    fn catch_up(&mut self, sums: &[Vector], gradients: &[Vector]) -> Result<bool, Error> {
        let legal = sums[self.sums_added..].iter().map(|sum| [&sum[..], &[0]].concat());
        let above = gradients[self.gradients_added..].iter().map(|gradient| [negated(gradient), vec![1]].concat());
        (self.sums_added, self.gradients_added) = (sums.len(), gradients.len());
        for bound in legal.chain(above) {
            self.cone.add(bound)?;
            if self.cone.ray_count() > RAYS {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn normals(&self) -> Vec<Vector> {
        let normals = self.cone.generators().map(|corner| primitive(&corner[..corner.len() - 1]));
        normals.filter(|normal| !is_zero(normal)).collect()
    }
}
