//! Random delay graphs in the classes of Sheliga, Passos and Sha, with a good retiming that is known but hidden.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use retime::{Edge, Graph, Int, Vector};
use std::collections::BTreeMap;

const CONES: [[[Int; 2]; 2]; 6] =
    [[[1, -1], [1, 1]], [[5, -4], [1, 1]], [[1, -1], [4, 3]], [[3, -2], [4, 5]], [[2, -1], [2, 3]], [[3, -4], [3, 2]]];

#[derive(Clone, Copy, Debug)]
pub struct Class {
    pub nodes: usize,
    /// `2N log₂N` edges instead of `N log₂N`.
    pub dense: bool,
    /// With a cycle through every node.
    pub long: bool,
    /// With a cycle along each side of the hidden cone, so that the hidden retiming has the least spread.
    pub planted: bool,
}

impl Class {
    /// The paper's 16.
    pub fn all() -> impl Iterator<Item = Self> {
        let kinds = [(false, false), (false, true), (true, false), (true, true)];
        let sizes = [20, 40, 60, 70].into_iter();
        sizes.flat_map(move |nodes| kinds.map(|(dense, long)| Self { nodes, dense, long, planted: true }))
    }

    /// A graph, and the same graph under the hidden retiming.
    pub fn generate(self, seed: u64) -> (Graph, Graph) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let hidden = self.inside_a_cone(&mut random);
        let mut edges = hidden.edges().to_vec();
        let mut incident = vec![vec![]; self.nodes];
        for (index, edge) in edges.iter().enumerate() {
            incident[edge.from].push((index, 1));
            incident[edge.to].push((index, -1));
        }
        // Each node moves as far as keeps the first component of every delay positive.
        let reach = (self.nodes as Int / 6).clamp(3, 40);
        for node in shuffled(self.nodes, &mut random) {
            let room = |side: Int| {
                let beside = incident[node].iter().filter(|(_, sign)| *sign == side);
                beside.map(|&(edge, _)| edges[edge].delay[0] - 1).fold(3, Int::min)
            };
            let shift = [random.random_range(-room(1)..=room(-1)), random.random_range(-reach..=reach)];
            for &(edge, sign) in &incident[node] {
                edges[edge].delay.iter_mut().zip(shift).for_each(|(x, shift)| *x += sign * shift);
            }
        }
        (Graph::new(2, hidden.names().to_vec(), edges).unwrap(), hidden)
    }

    fn inside_a_cone(self, random: &mut ChaCha8Rng) -> Graph {
        let [low, high] = *CONES.choose(random).unwrap();
        let all = (1..=6).flat_map(|x| (-9..=9).map(move |y| vec![x, y]));
        let inside: Vec<Vector> =
            all.filter(|d| low[0] * d[1] >= low[1] * d[0] && d[0] * high[1] >= d[1] * high[0]).collect();
        let ring = |nodes: &[usize]| -> Vec<_> {
            (0..nodes.len()).map(|k| (nodes[k], nodes[(k + 1) % nodes.len()])).collect()
        };
        let mut delays = BTreeMap::new();
        if self.planted {
            let nodes = shuffled(self.nodes, random);
            delays.extend(ring(&nodes[..3]).into_iter().map(|ends| (ends, low.to_vec())));
            delays.extend(ring(&nodes[3..7]).into_iter().map(|ends| (ends, high.to_vec())));
        }
        let mut forced = if self.long { ring(&shuffled(self.nodes, random)) } else { vec![] };
        let wanted = (if self.dense { 2.0 } else { 1.0 } * self.nodes as f64 * (self.nodes as f64).log2()).round();
        while !forced.is_empty() || delays.len() < wanted as usize {
            let (from, to) =
                forced.pop().unwrap_or_else(|| [(); 2].map(|()| random.random_range(0..self.nodes)).into());
            if from != to {
                delays.entry((from, to)).or_insert_with(|| inside.choose(random).unwrap().clone());
            }
        }
        let mut edges: Vec<Edge> = delays.into_iter().map(|((from, to), delay)| Edge { from, to, delay }).collect();
        edges.shuffle(random);
        Graph::new(2, (0..self.nodes).map(|node| format!("n{node}")).collect(), edges).unwrap()
    }
}

fn shuffled(count: usize, random: &mut ChaCha8Rng) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.shuffle(random);
    order
}
