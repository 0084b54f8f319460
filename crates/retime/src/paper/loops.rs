//! The loop heuristic: take the cycles by the angle of their sums, worst first, and spread each sum over the cycle's
//! edges. Delay moves through a node only while the outermost edge at that node gets no worse.

use super::work::Work;
use crate::plane::{Point, Sector, plus, turn};

/// The most edges, over all cycles, that are kept in memory.
const STORED_EDGES: usize = 4_000_000;
/// How many passes over the cycles may leave the spread as it is.
const IDLE_PASSES: usize = 3;

pub(super) fn run(work: &mut Work) {
    // Half the budget is for listing cycles, and half for spreading them.
    let reserved = work.budget / 2;
    work.budget -= reserved;
    let (cycles, listed_all) = short_cycles(work);
    work.budget += reserved;
    let sum = |cycle: &[usize]| cycle.iter().fold([0, 0], |sum, &edge| plus(sum, 1, work.delays[edge]));
    let mut cycles: Vec<(Point, Vec<usize>)> = cycles.into_iter().map(|cycle| (sum(&cycle), cycle)).collect();
    let least = Sector::around(cycles.iter().map(|(sum, _)| *sum)).expect("sums of delays stay in their half-plane");
    let middle = Middle::of(least);
    cycles.sort_by(|a, b| deviation(middle, b.0).total_cmp(&deviation(middle, a.0)));
    let (mut sector, mut idle) = (work.sector(), 0);
    while idle < IDLE_PASSES && work.budget > 0 {
        for (sum, cycle) in &cycles {
            cycle.iter().for_each(|&edge| even_out(work, edge, *sum, cycle.len(), middle, sector));
        }
        let narrowed = work.sector();
        (sector, idle) = (narrowed, if narrowed == sector { idle + 1 } else { 0 });
    }
    if !listed_all {
        work.budget = 0;
    }
}

/// The unit vector that halves the cone of the cycles.
#[derive(Clone, Copy)]
struct Middle([f64; 2]);

impl Middle {
    fn of(sector: Sector) -> Self {
        let angle = (turn([1, 0], sector.low) + sector.degrees() / 2.0).to_radians();
        Self([angle.cos(), angle.sin()])
    }
}

/// One minus the cosine of the angle between a delay and the middle, which orders delays as the angle does.
fn deviation(Middle([along_x, along_y]): Middle, delay: Point) -> f64 {
    // Delays fit in 64 bits, and convert much faster from there.
    let [x, y] = delay.map(|part| part as i64 as f64);
    if delay == [0, 0] { 0.0 } else { 1.0 - (x * along_x + y * along_y) / (x * x + y * y).sqrt() }
}

/// Moves the edge's delay a step towards its even share of the cycle's sum, through the node that it enters.
fn even_out(work: &mut Work, edge: usize, sum: Point, edges: usize, middle: Middle, limit: Sector) {
    let ends = &work.graph.edges()[edge];
    if work.budget == 0 || ends.from == ends.to {
        return;
    }
    let excess = plus([0, 0], edges as crate::Int, work.delays[edge]);
    let [x, y] =
        plus(excess, -1, sum).map(|part| if 2 * part.unsigned_abs() > edges as u128 { part.signum() } else { 0 });
    work.spend(1);
    for step in [[x, y], [0, y], [x, 0]].into_iter().filter(|&step| step != [0, 0]) {
        work.spend(work.incidence.of(ends.to).len());
        let worst = |step| work.after_push(ends.to, step).map(|delay| deviation(middle, delay)).fold(0.0, f64::max);
        if work.after_push(ends.to, step).all(|delay| limit.holds(delay)) && worst(step) <= worst([0, 0]) {
            return work.push(ends.to, step);
        }
    }
}

/// The simple cycles as lists of edges, shortest first, and whether these are all.
fn short_cycles(work: &mut Work) -> (Vec<Vec<usize>>, bool) {
    let edges = work.graph.edges();
    let self_loops = (0..edges.len()).filter(|&edge| edges[edge].from == edges[edge].to);
    let cycles = self_loops.map(|edge| vec![edge]).collect();
    let mut listing = Listing { on_path: vec![false; work.graph.nodes()], cycles, stored: 0 };
    for length in 2.. {
        let mut longer_paths = false;
        for start in 0..work.graph.nodes() {
            match listing.add_cycles(work, start, length) {
                Some(found) => longer_paths |= found,
                None => return (listing.cycles, false),
            }
        }
        if !longer_paths {
            break;
        }
    }
    (listing.cycles, true)
}

struct Listing {
    on_path: Vec<bool>,
    cycles: Vec<Vec<usize>>,
    stored: usize,
}

impl Listing {
    /// Adds the cycles of this length whose lowest node is `start`. Says whether longer ones may exist, or gives `None`
    /// if the budget runs out.
    fn add_cycles(&mut self, work: &mut Work, start: usize, length: usize) -> Option<bool> {
        let (mut path, mut stack, mut longer_paths) = (vec![], vec![(start, 0)], false);
        while let Some((node, tried)) = stack.last_mut() {
            work.spend(1);
            if work.budget == 0 || self.stored > STORED_EDGES {
                return None;
            }
            let Some(&(edge, sign)) = work.incidence.of(*node).get(*tried) else {
                self.on_path[*node] = false;
                stack.pop();
                path.pop();
                continue;
            };
            *tried += 1;
            let to = work.graph.edges()[edge].to;
            if sign < 0 || to < start || self.on_path[to] {
                continue;
            }
            match (to == start, path.len() + 1 == length) {
                (true, true) => {
                    self.cycles.push([&path[..], &[edge]].concat());
                    self.stored += length;
                }
                (true, false) => {}
                (false, true) => longer_paths = true,
                (false, false) => {
                    self.on_path[to] = true;
                    path.push(edge);
                    stack.push((to, 0));
                }
            }
        }
        Some(longer_paths)
    }
}
