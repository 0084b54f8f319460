//! The two examples of Khaldi, Jouvelot and Ancourt's slides on xDSC, with weights derived from the slides' tables.
//! Tasks are numbered from 1, as there.

use super::*;
use crate::GraphBuilder;

fn graph(times: &[Time], edges: &[(usize, usize, Time)]) -> Graph {
    let mut builder = GraphBuilder::new();
    for (task, &time) in times.iter().enumerate() {
        builder.task(format!("τ{}", task + 1), time);
    }
    edges.iter().for_each(|&(from, to, delay)| builder.edge(from - 1, to - 1, delay));
    builder.build().unwrap()
}

fn example_a() -> Graph {
    graph(&[1, 3, 2, 2], &[(1, 2, 1), (4, 2, 2), (4, 3, 1)])
}

fn example_b() -> Graph {
    graph(&[1, 5, 2, 3, 2, 2], &[(1, 2, 1), (1, 3, 1), (2, 4, 1), (2, 5, 1), (3, 6, 9), (4, 6, 1), (5, 6, 1)])
}

/// Each step's task, bottom level, cluster and start.
fn steps(graph: &Graph, processors: usize, rules: Rules) -> Vec<(usize, Time, usize, Time)> {
    let mut state = Clustering::new(graph, &Machine::new(processors), rules);
    let next = || {
        let task = state.step().unwrap()?;
        Some((task + 1, state.bottom_levels[task], state.slots[task].processor, state.slots[task].start))
    };
    std::iter::from_fn(next).collect()
}

fn clusters(graph: &Graph, processors: usize, rules: Rules) -> (Vec<Vec<usize>>, Time) {
    let schedule = cluster(graph, &Machine::new(processors), rules).unwrap();
    let from_one = |cluster: Vec<TaskId>| cluster.iter().map(|task| task + 1).collect();
    (schedule.clusters(graph).into_iter().map(from_one).collect(), schedule.makespan())
}

#[test]
fn example_a_without_the_warranty_follows_the_slide() {
    let rules = Rules { warranty: false, ..Rules::DSC };
    assert_eq!(steps(&example_a(), 4, rules), [(4, 7, 0, 0), (3, 2, 0, 2), (1, 5, 1, 0), (2, 3, 1, 4)]);
    assert_eq!(clusters(&example_a(), 4, rules), (vec![vec![4, 3], vec![1, 2]], 7));
}

#[test]
fn the_warranty_keeps_a_cluster_for_the_dominant_sequence() {
    assert_eq!(clusters(&example_a(), 4, Rules::DSC), (vec![vec![4, 2], vec![3], vec![1]], 5));
    assert_eq!(clusters(&example_a(), 2, Rules::BDSC), (vec![vec![4, 1, 2], vec![3]], 6));
}

#[test]
fn example_b_reuses_an_idle_slot() {
    let expected = [(1, 15, 0, 0), (3, 13, 0, 1), (2, 12, 1, 2), (4, 6, 1, 7), (5, 5, 0, 8), (6, 2, 0, 11)];
    assert_eq!(steps(&example_b(), 6, Rules::BDSC), expected);
    assert_eq!(clusters(&example_b(), 6, Rules::BDSC), (vec![vec![1, 3, 5, 6], vec![2, 4]], 13));
    assert_eq!(clusters(&example_b(), 6, Rules::DSC), (vec![vec![1, 3, 6], vec![2, 4], vec![5]], 13));
}

#[test]
fn the_examples_have_shorter_optima() {
    for (graph, optimum) in [(example_a(), 5), (example_b(), 12)] {
        let outcome = crate::schedule(&graph, &Machine::new(2), &crate::Options::default()).unwrap();
        assert_eq!((outcome.makespan(), outcome.lower_bound), (optimum, optimum));
    }
}

#[test]
fn multiple_zeroing_pulls_only_the_senders_that_pay() {
    let join = graph(&[2, 2, 2, 2, 1], &[(1, 5, 10), (2, 5, 9), (3, 5, 8), (4, 5, 3)]);
    let schedule = cluster(&join, &Machine::new(5), Rules::DSC).unwrap();
    assert_eq!((&schedule.clusters(&join)[0][..], schedule.makespan()), (&[0, 1, 2, 4][..], 7));
}
