//! DOT as people write it and as Graphviz saves it.

use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

/// The edges as `from>to:d`, where `d` is the attribute of that name.
fn edges(text: &str) -> String {
    let graph = dot::parse(text).unwrap();
    let show = |edge: &dot::Edge| {
        let (from, to) = (&graph.nodes[edge.from].name, &graph.nodes[edge.to].name);
        format!("{from}>{to}:{}", edge.attributes.get("d").unwrap_or("-"))
    };
    graph.edges.iter().map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn resolves_edges_as_graphviz_does() {
    for (text, expected) in [
        ("digraph{}", ""),
        ("\u{feff}DiGraph G {\r\n a->b [d=1] // x\r\n # y\r b/* z */->é;; }", "a>b:1 b>é:-"),
        ("digraph { a -> b -> c [x=1; d=-.5][y=2,] }", "a>b:-.5 b>c:-.5"),
        ("digraph { {a b a} -> subgraph s {c; {d}} }", "a>c:- a>d:- b>c:- b>d:-"),
        ("digraph { a, b:p:n -> 1 }", "a>1:- b>1:-"),
        ("digraph { a->b; edge [d=1]; b->c; {edge [d=2]; c->d} d->e; e->f [d=\"\"] }", "a>b:- b>c:1 c>d:2 d>e:1 e>f:-"),
        ("digraph { subgraph s {edge [d=2]; a} subgraph s {b->c} x -> subgraph s {} }", "b>c:2 x>a:- x>b:- x>c:-"),
        ("strict digraph { a->b [d=1]; a->b [d=2]; b->a }", "a>b:2 b>a:-"),
        ("digraph { a->b [key=k]; a->b [key=k, d=2]; a->b }", "a>b:2 a>b:-"),
        ("digraph { \"a \\\"q\\\"\" -> \"no\" + \"de\" [d=\"1,\\\r\n2\"] }", "a \"q\">node:1,2"),
        ("graph { a -- b [d=<<b>x</b>>] }", "a>b:<b>x</b>"),
    ] {
        assert_eq!(edges(text), expected, "{text}");
    }
}

#[test]
fn nodes_keep_the_defaults_and_position_of_their_first_mention() {
    let graph = dot::parse("digraph g { n=2; é; node [W=1]\n b; é [x=y]; c [W=3] {n=4} }").unwrap();
    let weights: Vec<_> = graph.nodes.iter().map(|node| node.attributes.get("W")).collect();
    assert_eq!(weights, [None, Some("1"), Some("3")]);
    assert_eq!(graph.nodes[0].attributes.get("x"), Some("y"));
    assert_eq!(graph.nodes[1].position.to_string(), "2:2");
    assert_eq!(graph.nodes[2].attributes.find_ignoring_case("w").unwrap().position.to_string(), "2:19");
    assert_eq!((graph.name.as_deref(), graph.attributes.get("n")), (Some("g"), Some("2")));
}

#[test]
fn errors_name_the_place_and_the_cause() {
    let side: String = (0..2001).map(|node| format!("{node} ")).collect();
    let attributes: String = (0..200).map(|index| format!("a{index}=1 ")).collect();
    for (text, expected) in [
        ("", "1:1: expected `digraph`, found the end of the file"),
        ("digraph {\r\n é -> ;}", "2:7: expected a node or a subgraph, found `;`"),
        ("digraph { a -- b }", "1:13: expected `->` in a `digraph`"),
        ("digraph { a -> b [d=1,2] }", "1:24: expected `=` after `2` (a value with commas"),
        ("digraph { a -> b [d=“1”] }", "1:21: unexpected `“`"),
        ("digraph { 2a }", "1:11: `2a` is neither a name nor a number"),
        ("digraph { \"a }", "1:11: this string is never closed"),
        ("digraph { /* a }", "1:11: this comment is never closed"),
        ("digraph { a", "1:9: this `{` is never closed"),
        ("digraph {} digraph {}", "1:12: expected nothing after"),
        (&format!("digraph {}", "{".repeat(100_000)), "nest more than 64 deep"),
        (&format!("digraph {{ {{{side}}} -> {{{side}}} }}"), "more than 4000000 edges"),
        (&format!("digraph {{ a [{attributes}] }}"), "more than 128 attributes"),
    ] {
        let message = dot::parse(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn quoted_text_reads_back_as_one_name() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let pieces = ["a", "é", "1", "node", "\"", "\\", " ", "\n", "-", "->", "}", "“", "\u{a0}"];
    for _ in 0..5000 {
        let name: String = (0..random.random_range(0..5)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        let graph = dot::parse(&format!("digraph {{ {} }}", dot::quote(&name))).unwrap();
        assert_eq!(graph.nodes.len(), 1, "{name:?}");
        let read = &graph.nodes[0].name;
        assert_eq!(read.replace('\\', ""), name.replace('\\', ""));
        assert_eq!(dot::quote(read), dot::quote(&name));
    }
}

#[test]
fn mutated_files_give_a_graph_or_a_position_inside_the_text() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let sample =
        "strict digraph g {\n node [w=1.5]; a:p -> {b \"c\\\"\" + \"é\"} -> d [x=<<i>>] /* c */\n k=-1 // e\n}";
    let alphabet: Vec<char> = sample.chars().chain(['\0', '\r', '\u{feff}']).collect();
    let mut read = 0;
    for _ in 0..20_000 {
        let mut text: Vec<char> = sample.chars().collect();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..text.len());
            let new = alphabet.choose(&mut random).copied().filter(|_| random.random());
            text.splice(at..at + random.random_range(0..2), new);
        }
        match dot::parse(&text.iter().collect::<String>()) {
            Ok(graph) => read += usize::from(!graph.nodes.is_empty()),
            Err(error) => assert!(error.position.line <= 7 && error.position.column as usize <= text.len() + 1),
        }
    }
    assert!((2000..18_000).contains(&read), "{read} were read");
}
