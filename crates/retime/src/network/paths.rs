//! A feasible potential or a negative cycle, by Bellman-Ford with Tarjan's subtree disassembly.
//!
//! When a node's potential falls, those of its descendants in the shortest-path tree are stale, so they leave the tree
//! and are not scanned. Meeting the scanning node among them reveals a negative cycle the moment it forms.

use super::{Arc, CycleArcs, leaving};
use crate::Int;
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use std::collections::VecDeque;

/// The greatest feasible potential that is nowhere positive, or a cycle of negative length.
pub(crate) fn feasible(nodes: usize, arcs: &[Arc]) -> Result<Vec<Int>, CycleArcs> {
    let negative_loops = (0..arcs.len()).filter(|&index| arcs[index].from == arcs[index].to && arcs[index].length < 0);
    if let Some(worst) = negative_loops.min_by_key(|&index| arcs[index].length) {
        return Err(vec![worst]);
    }
    let leaving = leaving(nodes, arcs);
    let mut potential = vec![0; nodes];
    let mut tree = Tree::star(nodes);
    // Callers ask again after each cycle. In the order of a sorted file, each would be barely worse than the last.
    let mut order: Vec<usize> = (0..nodes).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
    let (mut queue, mut queued) = (VecDeque::from(order), vec![true; nodes]);
    while let Some(node) = queue.pop_front() {
        queued[node] = false;
        if !tree.holds(node) {
            continue;
        }
        for &index in leaving.of(node) {
            let (to, slack) = (arcs[index].to, arcs[index].slack(&potential));
            if slack >= 0 {
                continue;
            }
            potential[to] += slack;
            tree.parent_arc[to] = index;
            tree.remove_subtree(to);
            if !tree.holds(node) {
                return Err(cycle_through(to, &tree.parent_arc, arcs));
            }
            tree.attach(to, node);
            if !std::mem::replace(&mut queued[to], true) {
                queue.push_back(to);
            }
        }
    }
    Ok(potential)
}

/// A cycle of arcs without slack. Given a feasible potential, those are exactly the cycles of length zero.
pub(crate) fn tight_cycle(arcs: &[Arc], potential: &[Int]) -> Option<CycleArcs> {
    let tight: Vec<usize> = (0..arcs.len()).filter(|&index| arcs[index].slack(potential) == 0).collect();
    let negative: Vec<Arc> = tight.iter().map(|&index| Arc { length: -1, ..arcs[index] }).collect();
    let cycle = feasible(potential.len(), &negative).err()?;
    Some(cycle.into_iter().map(|index| tight[index]).collect())
}

fn cycle_through(node: usize, parent_arc: &[usize], arcs: &[Arc]) -> CycleArcs {
    let earlier = |&index: &usize| (arcs[index].from != node).then(|| parent_arc[arcs[index].from]);
    let mut cycle: CycleArcs = std::iter::successors(Some(parent_arc[node]), earlier).collect();
    cycle.reverse();
    cycle
}

/// The shortest-path tree as a ring in preorder, through a root that follows the last node.
struct Tree {
    next: Vec<usize>,
    previous: Vec<usize>,
    /// Zero for the root, and for nodes outside the tree.
    depth: Vec<usize>,
    parent_arc: Vec<usize>,
}

impl Tree {
    fn star(nodes: usize) -> Self {
        Self {
            next: (0..=nodes).map(|node| (node + 1) % (nodes + 1)).collect(),
            previous: (0..=nodes).map(|node| (node + nodes) % (nodes + 1)).collect(),
            depth: (0..=nodes).map(|node| usize::from(node < nodes)).collect(),
            parent_arc: vec![0; nodes],
        }
    }

    fn holds(&self, node: usize) -> bool {
        self.depth[node] > 0
    }

    fn link(&mut self, first: usize, second: usize) {
        self.next[first] = second;
        self.previous[second] = first;
    }

    fn remove_subtree(&mut self, top: usize) {
        if !self.holds(top) {
            return;
        }
        let depth = std::mem::take(&mut self.depth[top]);
        let mut after = self.next[top];
        while self.depth[after] > depth {
            self.depth[after] = 0;
            after = self.next[after];
        }
        self.link(self.previous[top], after);
    }

    fn attach(&mut self, leaf: usize, parent: usize) {
        self.depth[leaf] = self.depth[parent] + 1;
        self.link(leaf, self.next[parent]);
        self.link(parent, leaf);
    }
}
