//! Reading and writing delay graphs, the unusual ones, and the errors.

use retime::{Answer, Method, Objective, solve, svg, text};

fn answer(body: &str) -> Result<Answer, String> {
    let source = dot::parse(&format!("digraph {{\n{body}\n}}")).map_err(|error| error.to_string())?;
    let graph = text::from_dot(&source).map_err(|error| error.to_string())?;
    solve(&graph, Method::Exact(Objective::Spread)).map_err(|error| text::locate(&source, &error).to_string())
}

#[test]
fn a_delay_may_be_spelled_in_many_ways() {
    for delay in ["1,-2", "(1, -2)", "[1,-2]", " 1 -2 ", "(+1, −2)"] {
        let graph = text::read(&format!("digraph {{ a -> b; edge [Delay=\"{delay}\"]; b -> a }}")).unwrap();
        assert_eq!(graph.delays().collect::<Vec<_>>(), [&[0, 0], &[1, -2]], "{delay}");
    }
}

#[test]
fn errors_show_the_edge_or_the_cycles() {
    let ring: String = (0..20).map(|node| format!("{node} -> {};", (node + 1) % 20)).collect();
    for (body, expected) in [
        ("a -> b [delay=\"1.5,2\"]", "2:15: the delay \"1.5,2\" is not a list of whole numbers"),
        ("a -> b [delay=\"1,,2\"]", "2:15: the delay \"1,,2\" is not"),
        ("a -> b [delay=\"()\"]", "2:15: the delay \"()\" is not"),
        (
            "a -> b [delay=\"1,2\"]\nb -> é [delay=3]",
            "3:3: the delay (3) of b -> é does not have the graph's 2 dimensions, which the delay on line 2 sets",
        ),
        ("a -> b [delay=\"1,1000001\"]", "2:3: the delay of a -> b is too large"),
        (&format!("a -> b [delay=-{}]", "9".repeat(60)), "2:3: the delay of a -> b is too large"),
        ("a -> b [delay=\"1,1,1,1,1,1,1,1,1\"]", "2:15: a delay graph has 1 to 8 dimensions, not 9"),
        ("a -> b [delay=\"1,2\"]; b -> a [delay=\"-1,-2\"]", "itself:\n  a -> b -> a sums to (0, 0)"),
        (&ring, "10 -> 11 -> (8 more) -> 0 sums to (0, 0)"),
        (
            "a -> a [delay=\"0,1\"]; c -> c [delay=\"1,0\"]; b -> b [delay=\"0,-2\"]",
            "no open half-plane:\n  a -> a sums to (0, 1)\n  b -> b sums to (0, -2)",
        ),
    ] {
        let message = answer(body).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
    assert!(text::read("graph { a -- b }").unwrap_err().message.contains("directed"));
}

#[test]
fn empty_acyclic_disconnected_and_flat_graphs_are_ordinary() {
    for (body, spread, cost) in [
        ("", 0.0, 0.0),
        ("a; b", 0.0, 0.0),
        (r#"a -> b [delay="1,5"]; b -> c [delay="-1,-5"]"#, 0.0, 0.0),
        (r#"a -> b [delay="1,0"]; a -> b [delay="0,1"]"#, 0.0, 0.0),
        (r#"a -> b [delay="1,5"]; b -> a [delay="3,1"]"#, 0.0, 0.0),
        (r#"a -> b [delay="3,5"]; b -> a [delay="1,-5"]; c -> c [delay="0,1"]"#, 90.0, 4.0),
        (r#"a -> a [delay="-1,0"]; a -> a [delay="0,-1"]"#, 90.0, 2.0),
    ] {
        let after = answer(body).unwrap().after;
        assert!((after.spread - spread).abs() < 1e-9 && (after.cost() - cost).abs() < 1e-9, "{body}: {after:?}");
    }
}

#[test]
fn the_best_tile_is_as_long_as_the_delays_across_it() {
    let tile = answer(r#"a -> a [delay="4,0,0"]; a -> a [delay="0,2,0"]; a -> a [delay="0,0,1"]"#).unwrap().after.tile;
    assert!((tile.cost() - 6.0).abs() < 1e-9);
    let sides: Vec<String> = tile.sides().unwrap().iter().map(|side| format!("{side:.1?}")).collect();
    assert_eq!(sides, ["[2.0, 0.0, 0.0]", "[0.0, 1.0, 0.0]", "[0.0, 0.0, 0.5]"]);
}

#[test]
fn the_written_graph_reads_back_with_its_other_attributes() {
    let source = dot::parse(
        r#"digraph "my filter" { rankdir=LR; "<a \"1\">" -> "node" [delay="1,4", label=<<b>x</b>>];
           "node" -> "<a \"1\">" [delay="1,-2"]; "node" -> "node" [delay="1,0"]; alone [shape=box] }"#,
    );
    let source = source.unwrap();
    let graph = text::from_dot(&source).unwrap();
    let answer = solve(&graph, Method::Exact(Objective::Spread)).unwrap();
    let retimed = graph.retimed(&answer.retiming).unwrap();
    let written = text::write(&retimed, &answer.retiming, Some(&source));
    assert_ne!(retimed, graph);
    assert_eq!(text::read(&written).unwrap(), retimed);
    assert!(
        ["\"my filter\"", "rankdir=\"LR\"", "label=<<b>x</b>>", "shape=\"box\""]
            .iter()
            .all(|kept| written.contains(kept))
    );
    let picture = svg::draw(&graph, &retimed, &answer);
    assert!(picture.contains("After: spread 45.00°") && picture.matches("class=\"cone\"").count() == 2);
}

#[test]
fn a_cheaper_but_wider_cone_is_not_taken_for_the_least_spread() {
    let stencil = ["1,0,0", "-1,0,0", "0,1,0", "0,-1,0", "0,0,1", "0,0,-1", "0,0,0"];
    let reads: String = stencil.iter().map(|delay| format!("old -> new [delay=\"1,{delay}\"];")).collect();
    let after = answer(&format!("{reads} new -> old")).unwrap().after;
    assert!((after.spread - 90.0).abs() < 1e-9, "{after:?}");
}
