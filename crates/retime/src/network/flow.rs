//! Minimum-cost flow without capacities, by the primal-dual method.
//!
//! Flow only ever lies on arcs without slack. Each phase pushes as much excess as it can along those arcs (push-relabel),
//! and then moves the potential by the distances from the excess that is left (Dijkstra), which opens new paths.

use super::{Arc, CycleArcs, Lists, Optimum, feasible, leaving};
use crate::Int;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// The feasible potential with the least `Σ weight(v)·p(v)`, or a negative cycle.
///
/// # Panics
/// If that sum has no lower bound. A sum of slacks, which is what every caller minimises, has one.
pub(crate) fn minimise(arcs: &[Arc], weights: &[i64]) -> Result<Optimum, CycleArcs> {
    let nodes = weights.len();
    let potential = feasible(nodes, arcs)?;
    let mut solver = Solver { arcs, potential, flow: vec![0; arcs.len()], excess: weights.to_vec() };
    let leaving = leaving(nodes, arcs);
    while solver.excess.iter().any(|&excess| excess > 0) {
        solver.open_paths(&leaving);
        solver.push_excess();
    }
    Ok(Optimum { potential: solver.potential, flow: solver.flow })
}

/// A way out of a node: along an arc, or against it by taking flow back.
#[derive(Clone, Copy, Default)]
struct Step {
    arc: usize,
    to: usize,
    along: bool,
}

const UNREACHED: usize = usize::MAX;

struct Solver<'a> {
    arcs: &'a [Arc],
    potential: Vec<Int>,
    flow: Vec<i64>,
    excess: Vec<i64>,
}

impl Solver<'_> {
    fn open_paths(&mut self, leaving: &Lists<usize>) {
        let nodes = self.excess.len();
        let used = self.arcs.iter().zip(&self.flow).filter(|(_, flow)| **flow > 0);
        let back = Lists::new(nodes, used.map(|(arc, _)| (arc.to, arc.from)));
        let mut distance: Vec<Int> = self.excess.iter().map(|&excess| if excess > 0 { 0 } else { Int::MAX }).collect();
        let mut heap: BinaryHeap<_> = (0..nodes).filter(|&v| distance[v] == 0).map(|v| Reverse((0, v))).collect();
        let mut farthest_deficit = None;
        while let Some(Reverse((reached, node))) = heap.pop() {
            if reached > distance[node] {
                continue;
            }
            if self.excess[node] < 0 {
                farthest_deficit = Some(reached);
            }
            let along = leaving.of(node).iter().map(|&arc| (self.arcs[arc].to, self.arcs[arc].slack(&self.potential)));
            for (to, slack) in along.chain(back.of(node).iter().map(|&to| (to, 0))) {
                if reached + slack < distance[to] {
                    distance[to] = reached + slack;
                    heap.push(Reverse((distance[to], to)));
                }
            }
        }
        let limit = farthest_deficit.expect("a bounded objective");
        for (potential, distance) in self.potential.iter_mut().zip(distance) {
            *potential += distance.min(limit);
        }
    }

    fn push_excess(&mut self) {
        let nodes = self.excess.len();
        let is_tight = |(_, arc): &(usize, &Arc)| arc.from != arc.to && arc.slack(&self.potential) == 0;
        let tight: Vec<_> = self.arcs.iter().enumerate().filter(is_tight).collect();
        let both_ways = tight.iter().flat_map(|&(arc, &Arc { from, to, .. })| {
            [(from, Step { arc, to, along: true }), (to, Step { arc, to: from, along: false })]
        });
        let steps = Lists::new(nodes, both_ways);
        loop {
            let (mut height, lowest_first) = self.heights(&steps);
            let mut active: VecDeque<usize> = lowest_first.into_iter().rev().filter(|&v| self.excess[v] > 0).collect();
            if active.is_empty() {
                return;
            }
            // Heights drift from the true distances, so they are measured afresh after as much work as that takes.
            let mut work = 0;
            while let Some(node) = active.pop_front().filter(|_| work <= 2 * (nodes + tight.len())) {
                work += steps.of(node).len();
                self.discharge(node, steps.of(node), &mut height, &mut active);
            }
        }
    }

    /// The number of steps from each node to a deficit, and the nodes that reach one, nearest first.
    fn heights(&self, steps: &Lists<Step>) -> (Vec<usize>, Vec<usize>) {
        let mut height: Vec<usize> = self.excess.iter().map(|&excess| if excess < 0 { 0 } else { UNREACHED }).collect();
        let mut order: Vec<usize> = (0..height.len()).filter(|&node| height[node] == 0).collect();
        let mut scanned = 0;
        while let Some(&node) = order.get(scanned) {
            scanned += 1;
            for step in steps.of(node) {
                if height[step.to] == UNREACHED && (!step.along || self.flow[step.arc] > 0) {
                    height[step.to] = height[node] + 1;
                    order.push(step.to);
                }
            }
        }
        (height, order)
    }

    /// Pushes the node's excess downhill, and raises the node if some is left.
    fn discharge(&mut self, node: usize, steps: &[Step], height: &mut [usize], active: &mut VecDeque<usize>) {
        let mut lowest = UNREACHED;
        for step in steps {
            let room = if step.along { i64::MAX } else { self.flow[step.arc] };
            if room == 0 {
                continue;
            }
            if height[step.to] >= height[node] {
                lowest = lowest.min(height[step.to]);
                continue;
            }
            let amount = room.min(self.excess[node]);
            self.flow[step.arc] += if step.along { amount } else { -amount };
            self.excess[node] -= amount;
            self.excess[step.to] += amount;
            if (1..=amount).contains(&self.excess[step.to]) {
                active.push_back(step.to);
            }
            if self.excess[node] == 0 {
                return;
            }
        }
        height[node] = lowest.saturating_add(1);
        if height[node] < height.len() {
            active.push_back(node);
        }
    }
}
