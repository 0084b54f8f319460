//! The published algorithm on its own example, and all methods on its classes of graphs.

mod common;

use common::Class;
use retime::paper::{Heuristic, bypass, reduce_delays};
use retime::{Graph, Method, Objective, Shape, Tile, solve, text};

const FIGURE_1: &str = r#"digraph {
    A -> B [delay="2,0"]; B -> X [delay="1,0"]; X -> C [delay="0,2"]; A -> C [delay="3,2"]; C -> A [delay="1,2"];
}"#;

const HEURISTICS: [Heuristic; 2] = [Heuristic::ExtremeVector, Heuristic::Loop];

fn state(graph: &Graph) -> (String, String) {
    let delays = graph.delays().map(|delay| retime::show(delay)).collect::<String>().replace(' ', "");
    (delays, format!("{:.2}", Shape::of(graph).unwrap().unwrap().cost()))
}

#[test]
fn figure_1_step_by_step() {
    let expect = |graph: &Graph, delays: &str, cost: &str| assert_eq!(state(graph), (delays.into(), cost.into()));
    let (b, x, c) = (1, 2, 3);
    let original = text::read(FIGURE_1).unwrap();
    expect(&original, "(2,0)(1,0)(0,2)(3,2)(1,2)", "12.96");
    assert_eq!(bypass(&original, c), None);

    let without_x = original.retimed(&bypass(&original, x).unwrap()).unwrap();
    expect(&without_x, "(2,0)(0,0)(1,2)(3,2)(1,2)", "9.80");

    // With X gone, what is pushed through B passes through X too.
    let through_b = without_x.retimed(&bypass(&without_x, b).unwrap()).unwrap();
    let through_b = through_b.retimed(&bypass(&through_b, x).unwrap()).unwrap();
    expect(&through_b, "(0,0)(0,0)(3,2)(3,2)(1,2)", "5.66");

    let through_c = through_b.retimed(&reduce_delays(&through_b).unwrap()).unwrap();
    expect(&through_c, "(0,0)(0,0)(0,0)(0,0)(4,4)", "0.00");
    let kept_sides = Shape::of(&through_b).unwrap().unwrap().tile.normals;
    assert_eq!(format!("{:.2}", Tile::with_normals(&through_c, &kept_sides).unwrap().cost()), "4.00");
}

#[test]
fn every_method_makes_the_diagonals_of_figure_1_independent() {
    let graph = text::read(FIGURE_1).unwrap();
    let paper = HEURISTICS.map(|heuristic| Method::Paper { heuristic, budget: 10_000 });
    for method in paper.into_iter().chain([Objective::Spread, Objective::Cost].map(Method::Exact)) {
        let answer = solve(&graph, method).unwrap();
        assert_eq!((answer.after.spread, answer.after.cost(), answer.out_of_budget), (0.0, 0.0, false), "{method:?}");
    }
}

#[test]
fn the_heuristics_narrow_the_cone_and_say_when_their_budget_ran_out() {
    let (graph, _) = Class::all().next().unwrap().generate(1);
    for heuristic in HEURISTICS {
        let [starved, fed] = [50, 1_000_000].map(|budget| solve(&graph, Method::Paper { heuristic, budget }).unwrap());
        assert!(starved.out_of_budget);
        assert!(fed.after.spread < starved.after.spread - 30.0, "{heuristic:?}: {}", fed.after.spread);
    }
}

#[test]
fn the_exact_method_matches_the_hidden_retiming_in_every_class() {
    let free = Class::all().take(2).map(|class| Class { planted: false, ..class });
    for (seed, class) in (0..).zip(Class::all().chain(free)) {
        let (graph, hidden) = class.generate(seed);
        let known = Shape::of(&hidden).unwrap().unwrap();
        let answer = solve(&graph, Method::Exact(Objective::Spread)).unwrap();
        assert_eq!(Shape::of(&graph.retimed(&answer.retiming).unwrap()).unwrap().as_ref(), Some(&answer.after));
        assert!(answer.after.spread <= known.spread + 1e-9, "{class:?}");
        if class.planted {
            assert!((answer.least_spread - known.spread).abs() < 1e-9, "{class:?}");
            assert!(answer.face_tile.cost() <= answer.after.cost() + 1e-9, "{class:?}");
            assert!(answer.after.cost() <= known.cost() + 1e-9, "{class:?}");
        }
    }
}
