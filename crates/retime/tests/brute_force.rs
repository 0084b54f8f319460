//! Tiny random graphs, against listing every cycle and trying every small retiming.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use retime::paper::Heuristic;
use retime::{Answer, Edge, Error, Graph, Int, Method, Objective, Tile, Vector, solve};
use std::ops::RangeInclusive;

fn random_graph(random: &mut ChaCha8Rng, dimensions: usize, nodes: usize, edges: usize, scale: Int) -> Graph {
    let mut edge = || {
        let delay =
            (0..dimensions).map(|axis| random.random_range(if axis == 0 { -scale / 4 } else { -scale }..=scale));
        Edge { delay: delay.collect(), from: random.random_range(0..nodes), to: random.random_range(0..nodes) }
    };
    let edges = (0..edges).map(|_| edge()).collect();
    Graph::new(dimensions, (0..nodes).map(|node| format!("n{node}")).collect(), edges).unwrap()
}

/// Legal graphs of three nodes in the plane, with their answers.
fn tiny_graphs(seed: u64, count: usize, objective: Objective) -> impl Iterator<Item = (Graph, Answer)> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let graphs = (0..).map(move |index| random_graph(&mut random, 2, 3, 3 + index % 5, 4));
    graphs
        .filter_map(move |graph| solve(&graph, Method::Exact(objective)).ok().map(|answer| (graph, answer)))
        .take(count)
}

fn dot(a: &[Int], b: &[Int]) -> Int {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

fn cross(a: &[Int], b: &[Int]) -> Int {
    a[0] * b[1] - a[1] * b[0]
}

fn pairs(range: RangeInclusive<Int>) -> impl Iterator<Item = [Int; 2]> + Clone {
    range.clone().flat_map(move |x| range.clone().map(move |y| [x, y]))
}

fn cycle_sums(graph: &Graph) -> Vec<Vector> {
    let mut sums = vec![];
    let mut paths: Vec<_> = (0..graph.names().len()).map(|start| (vec![start], vec![0; graph.dimensions()])).collect();
    while let Some((path, sum)) = paths.pop() {
        for edge in graph.edges().iter().filter(|edge| Some(&edge.from) == path.last()) {
            let sum: Vector = sum.iter().zip(&edge.delay).map(|(x, y)| x + y).collect();
            if edge.to == path[0] {
                sums.push(sum);
            } else if edge.to > path[0] && !path.contains(&edge.to) {
                paths.push(([&path[..], &[edge.to]].concat(), sum));
            }
        }
    }
    sums
}

/// The spread and cost of vectors by the paper's formula, if they lie in an open half-plane.
fn measure(vectors: &[[Int; 2]]) -> Option<(f64, f64)> {
    let moving = || vectors.iter().filter(|vector| **vector != [0, 0]);
    if moving().count() == 0 {
        return Some((0.0, 0.0));
    }
    let follows = |a: &[Int], b: &[Int]| cross(a, b) > 0 || (cross(a, b) == 0 && dot(a, b) > 0);
    let a = moving().find(|a| moving().all(|other| follows(*a, other)))?;
    let b = moving().find(|b| moving().all(|other| follows(other, *b)))?;
    let s = [0, 1].map(|axis| vectors.iter().map(|vector| vector[axis]).sum());
    let cost = 2.0 * ((cross(a, &s) * cross(&s, b)) as f64 / cross(a, b).max(1) as f64).sqrt();
    Some(((cross(a, b) as f64).atan2(dot(a, b) as f64).to_degrees(), cost))
}

fn measure_retimed(graph: &Graph, shifts: [[Int; 2]; 3]) -> Option<(f64, f64)> {
    let delay = |edge: &Edge| [0, 1].map(|axis| edge.delay[axis] + shifts[edge.from][axis] - shifts[edge.to][axis]);
    measure(&graph.edges().iter().map(delay).collect::<Vec<_>>())
}

fn all_retimings(graph: &Graph) -> impl Iterator<Item = (f64, f64)> {
    pairs(-5..=5).flat_map(move |b| pairs(-5..=5).filter_map(move |c| measure_retimed(graph, [[0, 0], b, c])))
}

/// The least that crosses a face in a graph of three nodes. Some optimum has a tree of edges that cross by zero.
fn least_crossing(graph: &Graph, normal: &[Int]) -> Option<Int> {
    let lengths = graph.delays().flat_map(|delay| [dot(normal, delay), -dot(normal, delay)]);
    let lengths: Vec<Int> = lengths.chain([0]).collect();
    let trees =
        lengths.iter().flat_map(|&p| lengths.iter().flat_map(move |&q| [[0, p, q], [0, p, p + q], [0, p + q, p]]));
    trees.filter_map(|offsets| crossing(graph, normal, &offsets)).min()
}

fn crossing(graph: &Graph, normal: &[Int], offsets: &[Int]) -> Option<Int> {
    let slacks = graph.edges().iter().map(|edge| dot(normal, &edge.delay) + offsets[edge.from] - offsets[edge.to]);
    slacks.map(|slack| (slack >= 0).then_some(slack)).sum()
}

fn assert_valid(graph: &Graph, answer: &Answer) {
    let retimed = graph.retimed(&answer.retiming).unwrap();
    assert_eq!(Tile::with_normals(&retimed, &answer.after.tile.normals).as_ref(), Some(&answer.after.tile));
    assert!(answer.face_tile.cost().is_finite() && answer.faces.len() == graph.dimensions(), "{graph:?}");
    for face in &answer.faces {
        assert_eq!(crossing(graph, &face.normal, &face.offsets), Some(face.crossing), "{graph:?}");
    }
}

#[test]
fn legality_and_least_spread_agree_with_listing_the_cycles() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let (mut legal, mut illegal) = (0, 0);
    for index in 0..600 {
        let graph = random_graph(&mut random, 2, 1 + index % 6, index % 11, 4);
        let sums: Vec<[Int; 2]> = cycle_sums(&graph).iter().map(|sum| [sum[0], sum[1]]).collect();
        let expected = measure(&sums).filter(|_| !sums.contains(&[0, 0]));
        let heuristic = [Heuristic::ExtremeVector, Heuristic::Loop][index % 2];
        match (solve(&graph, Method::Paper { heuristic, budget: 20_000 }), expected) {
            (Ok(answer), Some((spread, _))) => {
                assert!((answer.least_spread - spread).abs() < 1e-9, "{graph:?}");
                assert!(answer.before.as_ref().is_none_or(|before| answer.after.spread <= before.spread + 1e-9));
                assert_valid(&graph, &answer);
                legal += 1;
            }
            (Err(Error::ZeroCycle(cycle)), None) => assert!(cycle.sum == [0, 0] && sums.contains(&[0, 0])),
            (Err(Error::OpposedCycles(cycles)), None) => {
                let shown: Vec<[Int; 2]> = cycles.iter().map(|cycle| [cycle.sum[0], cycle.sum[1]]).collect();
                assert!(shown.len() <= 3 && shown.iter().all(|sum| sums.contains(sum)) && measure(&shown).is_none());
                illegal += 1;
            }
            other => panic!("{graph:?}: {other:?}"),
        }
    }
    assert!(legal > 300 && illegal > 50, "{legal} legal, {illegal} illegal");
}

#[test]
fn no_small_retiming_is_narrower_or_as_narrow_and_cheaper() {
    let mut compared = 0;
    for (graph, answer) in tiny_graphs(2, 150, Objective::Spread) {
        assert_valid(&graph, &answer);
        let (spread, cost) = measure_retimed(&graph, [0, 1, 2].map(|v| [0, 1].map(|k| answer.retiming[v][k]))).unwrap();
        assert!((spread - answer.after.spread).abs() < 1e-9 && (cost - answer.after.cost()).abs() < 1e-9);
        assert!(answer.before.is_none_or(|before| spread <= before.spread + 1e-9), "{graph:?}");
        if answer.least_spread > 0.0 {
            for other in all_retimings(&graph) {
                let is_better = other.0 < spread - 1e-9 || (other.0 < spread + 1e-9 && other.1 < cost - 1e-9);
                assert!(!is_better, "{graph:?}: {other:?} beats {:?}", (spread, cost));
            }
            compared += 1;
        }
    }
    assert!(compared > 80, "{compared}");
}

#[test]
fn the_cheapest_faces_beat_every_pair_of_short_normals_and_every_small_retiming() {
    let mut matched = 0;
    for (graph, answer) in tiny_graphs(3, 150, Objective::Cost) {
        assert_valid(&graph, &answer);
        let cost = answer.face_tile.cost();
        for face in &answer.faces {
            assert_eq!(least_crossing(&graph, &face.normal), Some(face.crossing), "{graph:?}");
        }
        let faces: Vec<_> =
            pairs(-4..=4).filter_map(|normal| Some((normal, least_crossing(&graph, &normal)?))).collect();
        for ((g, across_g), (h, across_h)) in faces.iter().flat_map(|g| faces.iter().map(move |h| (g, h))) {
            let other = 2.0 * ((across_g * across_h) as f64 / cross(g, h) as f64).sqrt();
            assert!(cross(g, h) <= 0 || cost <= other + 1e-9, "{graph:?}: {g:?} and {h:?}");
        }
        let least = all_retimings(&graph).map(|(_, cost)| cost).fold(f64::INFINITY, f64::min);
        assert!(cost <= least + 1e-9 && cost <= answer.after.cost() + 1e-9, "{graph:?}");
        matched += usize::from(answer.after.cost() <= least + 1e-9);
    }
    assert_eq!(matched, 150);
}

#[test]
fn other_dimensions_get_legal_retimings_and_exact_offsets() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let mut solved = 0;
    for index in 0..100 {
        let graph = random_graph(&mut random, [1, 3, 3, 4, 6][index % 5], 3, index % 11, 4);
        let sums = cycle_sums(&graph);
        match solve(&graph, Method::Exact([Objective::Spread, Objective::Cost][index % 2])) {
            Ok(answer) => {
                assert_valid(&graph, &answer);
                assert!(answer.faces.iter().all(|face| least_crossing(&graph, &face.normal) == Some(face.crossing)));
                assert!(answer.before.is_none_or(|before| answer.after.cost() <= before.cost() + 1e-9));
                solved += 1;
            }
            Err(Error::ZeroCycle(cycle)) => assert!(sums.contains(&cycle.sum) && cycle.sum.iter().all(|&x| x == 0)),
            Err(Error::OpposedCycles(cycles)) => {
                assert!(cycles.iter().all(|cycle| sums.contains(&cycle.sum)));
                assert!(cycles.iter().any(|cycle| cycle.sum[0] <= 0));
            }
            Err(other) => panic!("{graph:?}: {other}"),
        }
    }
    assert!(solved > 70, "{solved}");
}

#[test]
fn the_largest_delays_give_a_valid_answer_or_say_overflow() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut solved = 0;
    for index in 0..60 {
        let dimensions = [2, 2, 3, 5, 8][index % 5];
        let graph = random_graph(&mut random, dimensions, 4, 2 + index % 7, retime::MAX_DELAY);
        match solve(&graph, Method::Exact([Objective::Spread, Objective::Cost][index % 2])) {
            Ok(answer) => {
                assert_valid(&graph, &answer);
                solved += 1;
            }
            Err(error) => {
                assert!(matches!((&error, dimensions), (Error::OpposedCycles(_), _) | (Error::Overflow, 3..)))
            }
        }
    }
    assert!(solved > 25, "{solved}");
}
