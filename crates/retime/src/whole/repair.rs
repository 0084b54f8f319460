//! Local search for a retiming with every delay in a given cone, by Morris's breakout method.
//!
//! A *constraint* is one edge on one face. Each step takes a violated constraint, and makes the move of either end of
//! its edge that lowers the weighted violation most. Where no move helps, that constraint's weight rises instead, until
//! mending it is worth breaking its neighbours.

use super::lines::slacks;
use super::moves::moves;
use crate::checked::{combine, dot};
use crate::network::Lists;
use crate::vector::{length, negated};
use crate::{Graph, Int, Retiming, Vector};
use rand::Rng;

const NOT_VIOLATED: usize = usize::MAX;
/// Slacks and effects beyond this are left to the exact methods. It keeps every sum here inside 64 bits.
const LARGEST: Int = 1 << 36;
/// A trial for a lower cost is given up after this many steps, or with more violations than this.
const TRIAL_STEPS: usize = 40;
const TRIAL_VIOLATIONS: usize = 10;
/// The trials end when each move of each node has had about this many without gain.
const IDLE_SWEEPS: usize = 4;

#[derive(Clone, Copy)]
enum Step {
    Moved(usize, usize),
    Weighted(usize),
}

/// What the moves do to one face.
struct Effects {
    exact: Vec<i64>,
    /// The same for scoring, where rounding does no harm.
    rounded: Vec<f32>,
    /// No move violates a constraint with this much slack.
    largest: i64,
    /// The penalty for each unit of violation, beyond the 1 for being violated at all.
    steepness: f32,
}

pub(super) struct Repair<'a> {
    graph: &'a Graph,
    incidence: &'a Lists<(usize, i8)>,
    retiming: Retiming,
    /// Each is next to its opposite, so `step ^ 1` takes `step` back.
    moves: Vec<Vector>,
    /// Room for a score for each move.
    changes: Vec<f32>,
    faces: Vec<Effects>,
    /// These three are indexed by constraint, which is `edge · faces + face`.
    slack: Vec<i64>,
    weight: Vec<f32>,
    place_in_violated: Vec<usize>,
    violated: Vec<usize>,
}

impl<'a> Repair<'a> {
    /// `None` if the numbers are too large. The normals must be legal.
    pub fn new(
        graph: &'a Graph,
        incidence: &'a Lists<(usize, i8)>,
        normals: &[Vector],
        start: &Retiming,
    ) -> Option<Self> {
        let small = |x: Int| (x.abs() <= LARGEST).then_some(x as i64);
        let moves: Vec<Vector> = moves(normals).ok()?.into_iter().flat_map(|step| [negated(&step), step]).collect();
        let constraints = graph.edges().len() * normals.len();
        let (mut faces, mut slack) = (vec![], vec![0; constraints]);
        for (face, normal) in normals.iter().enumerate() {
            let exact: Vec<i64> = moves.iter().map(|step| small(dot(normal, step).ok()?)).collect::<Option<_>>()?;
            let rounded = exact.iter().map(|&effect| effect as f32).collect();
            faces.push(Effects {
                largest: *exact.iter().max()?,
                exact,
                rounded,
                steepness: 1.0 / length(normal) as f32,
            });
            for (edge, arc) in slacks(graph, normal, start).ok()?.iter().enumerate() {
                slack[edge * normals.len() + face] = small(arc.length)?;
            }
        }
        let (weight, place_in_violated) = (vec![1.0; constraints], vec![NOT_VIOLATED; constraints]);
        let (retiming, changes) = (start.clone(), vec![0.0; moves.len()]);
        let mut repair = Self {
            graph,
            incidence,
            retiming,
            moves,
            changes,
            faces,
            slack,
            weight,
            place_in_violated,
            violated: vec![],
        };
        (0..constraints).for_each(|constraint| repair.classify(constraint));
        Some(repair)
    }

    /// Gives up after `patience` steps in which the violations reach no new low, or when `work` edges have been looked at.
    pub fn run(mut self, patience: usize, work: &mut usize, random: &mut impl Rng) -> Option<Retiming> {
        *work = work.saturating_sub(4 * self.slack.len());
        let (mut fewest, mut idle) = (usize::MAX, 0);
        while !self.violated.is_empty() {
            (fewest, idle) = if self.violated.len() < fewest { (self.violated.len(), 0) } else { (fewest, idle + 1) };
            if *work == 0 || idle > patience {
                return None;
            }
            self.step(None, work, random)?;
        }
        Some(self.retiming)
    }

    /// Lowers the cost of a retiming that violates nothing. Each trial forces one move and repairs around it, and is
    /// taken back unless that succeeds at no higher cost. So neighbours can move in different directions at once.
    pub fn descend(mut self, mut work: usize, random: &mut impl Rng) -> Option<Retiming> {
        let (imbalances, nodes) = (self.graph.imbalances(), self.graph.nodes());
        let mut prices = vec![0.0; self.moves.len()];
        for (face, effects) in self.faces.iter().enumerate() {
            let crossing: f64 = self.slack.iter().skip(face).step_by(self.faces.len()).map(|&slack| slack as f64).sum();
            prices
                .iter_mut()
                .zip(&effects.exact)
                .for_each(|(price, &effect)| *price += effect as f64 / crossing.max(1e-9));
        }
        let mut idle = 0;
        while work > 0 && idle < IDLE_SWEEPS * nodes * self.moves.len() {
            let (node, step) = (pick(nodes, random), pick(self.moves.len(), random));
            (work, idle) = (work.saturating_sub(1 + self.incidence.of(node).len()), idle + 1);
            if imbalances[node] as f64 * prices[step] > 0.0 {
                continue;
            }
            self.apply(node, step)?;
            let (mut moved, mut weighted) = (vec![(node, step)], vec![]);
            while (1..=TRIAL_VIOLATIONS).contains(&self.violated.len()) && moved.len() + weighted.len() < TRIAL_STEPS {
                match self.step(Some(node), &mut work, random)? {
                    Step::Moved(node, step) => moved.push((node, step)),
                    Step::Weighted(constraint) => weighted.push(constraint),
                }
            }
            weighted.into_iter().for_each(|constraint| self.weight[constraint] = 1.0);
            let change: f64 = moved.iter().map(|&(node, step)| imbalances[node] as f64 * prices[step]).sum();
            if !self.violated.is_empty() || change > 1e-12 {
                moved.into_iter().try_for_each(|(node, step)| self.apply(node, step ^ 1))?;
            } else if change < -1e-12 {
                idle = 0;
            }
        }
        Some(self.retiming)
    }

    /// Deals with one violated constraint, without moving the `pinned` node.
    fn step(&mut self, pinned: Option<usize>, work: &mut usize, random: &mut impl Rng) -> Option<Step> {
        let constraint = self.violated[pick(self.violated.len(), random)];
        let edge = &self.graph.edges()[constraint / self.faces.len()];
        let mut changes = std::mem::take(&mut self.changes);
        let (mut lowest, mut best) = (-1e-3, Step::Weighted(constraint));
        for node in [edge.from, edge.to].into_iter().filter(|&node| Some(node) != pinned) {
            *work = work.saturating_sub(1 + self.incidence.of(node).len());
            self.score_moves(node, &mut changes);
            for (step, &change) in changes.iter().enumerate() {
                if change < lowest {
                    (lowest, best) = (change, Step::Moved(node, step));
                }
            }
        }
        self.changes = changes;
        match best {
            Step::Moved(node, step) => self.apply(node, step)?,
            Step::Weighted(_) => self.weight[constraint] += 1.0 + 0.1 * self.weight[constraint].min(1e4),
        }
        Some(best)
    }

    /// How each move of the node would change the weighted violation.
    fn score_moves(&self, node: usize, changes: &mut [f32]) {
        changes.fill(0.0);
        for &(edge, sign) in self.incidence.of(node) {
            for (face, effects) in self.faces.iter().enumerate() {
                let constraint = edge * self.faces.len() + face;
                if self.slack[constraint] >= effects.largest {
                    continue;
                }
                let (slack, weight, sign) = (self.slack[constraint] as f32, self.weight[constraint], f32::from(sign));
                let penalty = |slack: f32| if slack < 0.0 { weight * (1.0 - slack * effects.steepness) } else { 0.0 };
                let now = penalty(slack);
                for (change, effect) in changes.iter_mut().zip(&effects.rounded) {
                    *change += penalty(slack + sign * effect) - now;
                }
            }
        }
    }

    fn apply(&mut self, node: usize, step: usize) -> Option<()> {
        self.retiming[node] = combine(1, &self.retiming[node], 1, &self.moves[step]).ok()?;
        for &(edge, sign) in self.incidence.of(node) {
            for face in 0..self.faces.len() {
                let constraint = edge * self.faces.len() + face;
                let change = i64::from(sign) * self.faces[face].exact[step];
                self.slack[constraint] = self.slack[constraint].checked_add(change)?;
                self.classify(constraint);
            }
        }
        Some(())
    }

    fn classify(&mut self, constraint: usize) {
        let place = self.place_in_violated[constraint];
        if self.slack[constraint] < 0 && place == NOT_VIOLATED {
            self.place_in_violated[constraint] = self.violated.len();
            self.violated.push(constraint);
        } else if self.slack[constraint] >= 0 && place != NOT_VIOLATED {
            self.violated.swap_remove(place);
            if let Some(&moved) = self.violated.get(place) {
                self.place_in_violated[moved] = place;
            }
            self.place_in_violated[constraint] = NOT_VIOLATED;
        }
    }
}

fn pick(count: usize, random: &mut impl Rng) -> usize {
    random.random_range(0..count)
}
