//! The search for a whole-vector retiming that comes as near to the faces as it can.
//!
//! Face offsets `c` belong to a retiming only if `c(v) = H·r(v)` for integer vectors `r(v)`. Unless `|det H| = 1` that
//! is an integer program, and the narrowest cone may be out of reach. The search starts from a unimodular cone, where
//! it is exact, and then tries the cone of the faces. If that fails it tries wider ones, as narrow as it can reach.
//! Last it lowers the cost within the cone. Its work is counted and its random choices are seeded.

mod lines;
mod moves;
mod repair;
mod sectors;

use crate::checked::combine;
use crate::cycles::Cycles;
use crate::faces::{self, Choice, Face};
use crate::network::Lists;
use crate::plane::{Sector, point};
use crate::vector::{length, primitive};
use crate::{Error, Graph, Int, Objective, Retiming, Shape, Tile, Vector};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use repair::Repair;

/// How many edges the repairs may look at in all: so many, and so many more for each edge of the graph.
const REPAIR_WORK: (usize, usize) = (40_000_000, 300);
/// How many steps without progress end a repair in the cone of the faces, and in any other. A graph with fewer nodes
/// than `PATIENT_NODES` gets fewer in proportion.
const LONG_PATIENCE: usize = 30_000;
const SHORT_PATIENCE: usize = 3_000;
const PATIENT_NODES: usize = 20;
/// How often the cost is lowered within the final cone, and how many edges the local trials look at each time.
const POLISH_ROUNDS: usize = 2;
const DESCENT_WORK: usize = 3_000_000;
/// How many cones are tried for the least cost, beside that of the faces: so many, and so many over the edges.
const CHEAP_CONES: (usize, usize) = (6, 1000);

pub(crate) struct Found {
    pub retiming: Retiming,
    pub shape: Shape,
    pub finished: bool,
}

pub(crate) fn search(
    graph: &Graph,
    cycles: &Cycles,
    choice: &Choice,
    objective: Objective,
    before: Option<&Shape>,
) -> Result<Found, Error> {
    let is_plane = graph.dimensions() == 2;
    let least = Sector::around(cycles.normals.bounds().iter().filter(|_| is_plane).map(|sum| point(sum)));
    let least = least.filter(|sector| !sector.is_flat());
    let mut search = Search {
        graph,
        incidence: graph.incidence(),
        random: ChaCha8Rng::seed_from_u64(0),
        work: REPAIR_WORK.0 + REPAIR_WORK.1 * graph.edges().len(),
        spread_first: least.is_some(),
        widest: before.filter(|_| objective == Objective::Spread).map_or(180.0, |shape| shape.spread),
        best: before.map(|shape| (graph.identity(), shape.clone())),
    };
    search.offer(&faces::rounded_retiming(&choice.unimodular)?, &faces::normals(&choice.unimodular));
    if !search.try_faces(&choice.narrowest, LONG_PATIENCE) {
        match least {
            Some(least) => search.narrow(least, &choice.narrowest),
            None => search.widen(&choice.narrowest),
        }
    }
    search.polish_best(&choice.narrowest);
    if objective == Objective::Cost {
        search.spread_first = false;
        if choice.best != choice.narrowest && !search.try_faces(&choice.best, SHORT_PATIENCE) {
            search.widen(&choice.best);
        }
        if is_plane {
            search.try_cheap_cones(cycles, choice)?;
        }
        search.polish_best(&choice.best);
    }
    let (retiming, shape) = search.best.ok_or(Error::Overflow)?;
    Ok(Found { retiming, shape, finished: search.work > 0 })
}

/// A retiming whose numbers would overflow is simply not a candidate.
struct Search<'a> {
    graph: &'a Graph,
    incidence: Lists<(usize, i8)>,
    random: ChaCha8Rng,
    work: usize,
    spread_first: bool,
    /// The greatest spread that is acceptable.
    widest: f64,
    best: Option<(Retiming, Shape)>,
}

impl Search<'_> {
    /// Keeps the retiming if it is the best so far. Its delays lie in the cone of `normals`.
    fn offer(&mut self, retiming: &Retiming, normals: &[Vector]) {
        if let Some((retiming, shape)) = self.measure(retiming, normals)
            && shape.spread <= self.widest + 1e-9
            && self.best.as_ref().is_none_or(|(_, best)| self.beats(&shape, best))
        {
            self.best = Some((retiming, shape));
        }
    }

    fn measure(&self, retiming: &Retiming, normals: &[Vector]) -> Option<(Retiming, Shape)> {
        let retiming = self.graph.anchored(retiming).ok()?;
        let retimed = self.graph.retimed(&retiming).ok()?;
        let mut shape = Shape::of(&retimed).ok()??;
        if self.graph.dimensions() > 2 {
            let known = Tile::with_normals(&retimed, normals).filter(|tile| tile.cost() < shape.cost());
            shape.tile = known.unwrap_or(shape.tile);
        }
        Some((retiming, shape))
    }

    fn beats(&self, shape: &Shape, other: &Shape) -> bool {
        let total = |shape: &Shape| {
            let faces = shape.tile.crossings.iter().zip(&shape.tile.normals);
            faces.map(|(&crossing, normal)| crossing as f64 / length(normal)).sum()
        };
        let mut figures = [(shape.cost(), other.cost()), (shape.spread, other.spread), (total(shape), total(other))];
        if self.spread_first {
            figures.swap(0, 1);
        }
        figures.iter().find(|(new, old)| (new - old).abs() > 1e-12 * old).is_some_and(|(new, old)| new < old)
    }

    fn repair(&mut self, normals: &[Vector], start: &Retiming, patience: usize) -> Option<Retiming> {
        let patience = patience * self.graph.nodes().min(PATIENT_NODES) / PATIENT_NODES;
        Repair::new(self.graph, &self.incidence, normals, start)?.run(patience, &mut self.work, &mut self.random)
    }

    /// Looks for a retiming in the cone of the faces, and offers it at the least cost found. False if none is found.
    fn try_faces(&mut self, faces: &[Face], patience: usize) -> bool {
        let normals = faces::normals(faces);
        let found = lines::keeping_one_face(self.graph, faces)
            .or_else(|| self.repair(&normals, &faces::rounded_retiming(faces).ok()?, patience));
        found.inspect(|retiming| self.offer_polished(retiming, &normals, faces::tile(faces).cost())).is_some()
    }

    /// Offers the retiming after lowering its cost, unless it is already at `bound`.
    fn offer_polished(&mut self, retiming: &Retiming, normals: &[Vector], bound: f64) {
        self.offer(retiming, normals);
        if let Ok(polished) = lines::polish(self.graph, normals, retiming, bound) {
            self.offer(&polished, normals);
        }
    }

    /// Lowers the cost of the best retiming by local trials and exact moves along lines, in turn.
    fn polish_best(&mut self, faces: &[Face]) {
        let bound = faces::tile(faces).cost() * (1.0 + 1e-12);
        for _ in 0..POLISH_ROUNDS {
            let Some((retiming, shape)) = self.best.clone().filter(|(_, shape)| shape.cost() > bound) else { return };
            let normals = &shape.tile.normals;
            let repair = Repair::new(self.graph, &self.incidence, normals, &retiming);
            let lowered = repair.and_then(|repair| repair.descend(DESCENT_WORK, &mut self.random));
            self.offer_polished(&lowered.unwrap_or(retiming), normals, bound);
            if self.best.as_ref().is_some_and(|(_, now)| *now == shape) {
                return;
            }
        }
    }

    /// Tries sectors between the least one and the spread of the best retiming, until all of them have failed.
    fn narrow(&mut self, least: Sector, faces: &[Face]) {
        let Ok(rounded) = faces::rounded_retiming(faces) else { return };
        let mut failed = vec![least];
        while self.work > 0 {
            let Some((best, shape)) = self.best.clone() else { return };
            let [low, high] = [0, 1].map(|face| point(&shape.tile.normals[face]));
            let reached = Sector { low: [low[1], -low[0]], high: [-high[1], high[0]] };
            let Some(sector) = sectors::next_to_try(least, reached, &failed) else { return };
            let normals = sector.normals();
            let found = [&best, &rounded].into_iter().find_map(|start| self.repair(&normals, start, SHORT_PATIENCE));
            found.inspect(|retiming| self.offer(retiming, &normals));
            if self.best.as_ref().is_some_and(|(_, now)| now.spread == shape.spread) {
                failed.push(sector);
            }
        }
    }

    /// Tilts the faces towards each other, ever more, until a retiming fits in their cone.
    fn widen(&mut self, faces: &[Face]) {
        let Ok(rounded) = faces::rounded_retiming(faces) else { return };
        for weight in [32, 16, 8, 4, 2, 1] {
            let Ok(normals) = tilted(&faces::normals(faces), weight) else { return };
            if let Some(retiming) = self.repair(&normals, &rounded, SHORT_PATIENCE) {
                return self.offer_polished(&retiming, &normals, 0.0);
            }
        }
    }

    /// Tries cones with short normals, where whole vectors lose little, unless their lower bound rules them out.
    fn try_cheap_cones(&mut self, cycles: &Cycles, choice: &Choice) -> Result<(), Error> {
        let count = CHEAP_CONES.0 + CHEAP_CONES.1 / self.graph.edges().len().max(1);
        for (bound, normals) in sectors::cheap_cones(cycles, &choice.gradients)?.into_iter().take(count) {
            if self.best.as_ref().is_some_and(|(_, best)| best.cost() <= bound) {
                continue;
            }
            let solved = normals.iter().map(|normal| Some(faces::solve(self.graph, normal).ok()?.ok()?.0));
            if let Some(faces) = solved.collect::<Option<Vec<Face>>>() {
                self.try_faces(&faces, SHORT_PATIENCE);
            }
        }
        Ok(())
    }
}

/// Each normal `weight` times, plus all of them once, at about equal lengths. Sums of legal normals are legal.
fn tilted(normals: &[Vector], weight: Int) -> Result<Vec<Vector>, Error> {
    let longest = normals.iter().map(|normal| length(normal)).fold(0.0, f64::max);
    let scale = |normal: &Vector| (longest / length(normal)).round() as Int;
    let sum = normals.iter().try_fold(vec![0; normals.len()], |sum, normal| combine(1, &sum, scale(normal), normal))?;
    let tilt = |normal: &Vector| combine(1, &sum, scale(normal).saturating_mul(weight), normal);
    normals.iter().map(|normal| Ok(primitive(&tilt(normal)?))).collect()
}
