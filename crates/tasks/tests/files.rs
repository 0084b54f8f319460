//! Reading and writing: the right values from good files, the cause and the line from bad ones, and no panic from any.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use tasks::read::{Rates, TaskFile, parse};
use tasks::write::Report;
use tasks::{Machine, Method, Options};

const HARRIS: &str = include_str!("graphs/harris.dot");
const SIZED: &str = include_str!("graphs/sized.dot");
const STG: &str = include_str!("graphs/diamond.stg");
const WORKFLOW: &str = include_str!("graphs/workflow.json");

fn read(text: &str) -> TaskFile {
    parse(text, &Rates::default()).unwrap()
}

/// Tasks as `name=time`, then edges as `from>to=delay`.
fn outline(TaskFile { graph, unit, .. }: &TaskFile) -> String {
    let tasks = graph.tasks().map(|task| format!("{}={}", graph.name(task), unit.number(graph.time(task))));
    let edges = graph
        .edges()
        .map(|(from, link)| format!("{}>{}={}", graph.name(from), graph.name(link.task), unit.number(link.delay)));
    tasks.chain(edges).collect::<Vec<_>>().join(" ")
}

fn with_report<T>(file: &TaskFile, show: impl Fn(&Report) -> T) -> T {
    let machine = Machine::new(2);
    let outcome = tasks::schedule(&file.graph, &machine, &Options { effort: 500_000, ..Options::default() }).unwrap();
    show(&Report { graph: &file.graph, unit: file.unit, machine, method: Method::Best, outcome: &outcome })
}

#[test]
fn decimal_weights_are_exact_and_repeated_edges_take_the_longest_delay() {
    let file = read(r#"digraph { a -> b [weight="1e-3"]; a [Weight=0.1]; b [WEIGHT=" 2.30"]; a -> b [Weight=0] }"#);
    assert_eq!(outline(&file), "a=0.1 b=2.3 a>b=0.001");
    assert!(!file.unit.rounded);
}

#[test]
fn newer_dialects_are_read() {
    let rates = Rates { speed: 1.0, bandwidth: 1.0, latency: 0.5 };
    let latin =
        dot::decode(b"digraph { charset=Latin1; \xe9 [size=1]; \xe8 [size=2]; \xe9 -> \xe8 [size=\"-1\"] }".into());
    assert_eq!(outline(&parse(&latin.unwrap(), &rates).unwrap()), "é=1 è=2 é>è=0");
    assert!(dot::decode(b"digraph { \xe9 [size=1] }".into()).is_err());
    let [old, new] = ["1.5", "1.6"].map(|version| outline(&parse(&WORKFLOW.replace("1.5", version), &rates).unwrap()));
    assert_eq!(old, new);
}

#[test]
fn sizes_become_seconds_and_data() {
    let file = parse(SIZED, &Rates { speed: 2e9, bandwidth: 1e8, latency: 0.5 }).unwrap();
    assert_eq!(outline(&file), "left=1 right=0.25 root=0 end=0 left>end=0.6 right>end=0 root>left=2.5 root>right=1.5");
    assert_eq!(file.graph.footprint([0, 2]), 310_000_000);
    let thirds = parse(SIZED, &Rates { speed: 3e9, ..Rates::default() }).unwrap();
    assert!(thirds.unit.rounded && outline(&thirds).starts_with("left=0.66666666667 "), "{}", outline(&thirds));
}

#[test]
fn dot_tasks_have_their_own_and_shared_data() {
    let graph =
        read(r#"digraph { node [Weight=1]; a [Memory=5, Data="x=100, y=20"]; b [Memory=5, Data="x=100"] }"#).graph;
    assert_eq!([graph.footprint([0]), graph.footprint([1]), graph.footprint([0, 1])], [125, 105, 130]);
}

#[test]
fn stg_files_read_alike_with_or_without_their_dummies() {
    for text in [
        STG.to_owned(),
        STG.replacen('4', "6", 1),
        STG.replace('\n', "\r"),
        STG.replace("4\n0 0 0\n1 2 1 0", "# by hand\n\n4 16\n1\t2\t0"),
        STG.replace("0 0 0\n", "").replace("5 0 1 4\n", ""),
        STG.replace("5 0 1 4\n", ""),
    ] {
        assert_eq!(outline(&read(&text)), "1=2 2=5 3=3 4=1 1>2=0 1>3=0 2>4=0 3>4=0", "{text}");
    }
}

#[test]
fn a_workflow_edge_carries_the_files_that_its_ends_share() {
    let file = read(WORKFLOW);
    assert_eq!(outline(&file), "count_2=10.004 split=0.1 count_1=12.5 split>count_2=0.25 split>count_1=5");
    assert_eq!(file.graph.footprint([0, 2]), 5_250_001_000);
}

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    for text in [HARRIS, SIZED, STG, WORKFLOW] {
        assert_eq!(outline(&read(&format!("\u{feff}{}", text.replace('\n', "\r\n")))), outline(&read(text)));
    }
}

#[test]
fn faults_are_named_with_their_line() {
    for (text, old, new, expected) in [
        (HARRIS, "=34", "=-34", "line 7: the Weight of task `Coarsity` is negative: `-34`"),
        (HARRIS, "=34", "=\"3,4\"", "line 7: the Weight of task `Coarsity` is not a number: `3,4`"),
        (HARRIS, "=34", "=NaN", "line 7: the Weight of task `Coarsity` is not a number"),
        (HARRIS, "=34", "=\"1e16\"", "line 7: the Weight of task `Coarsity` is above the limit"),
        (HARRIS, "SobelY ->", "Sobel ->", "line 12: task `Sobel` has no Weight"),
        (HARRIS, "edge [Weight=4]", "", "line 10: edge `InitHarris` -> `SobelX` has no Weight"),
        (
            HARRIS,
            "XY -> Coarsity",
            "XY -> SobelY",
            "line 15: the tasks form a cycle: SobelY -> MultiplyXY -> GaussXY -> SobelY",
        ),
        (HARRIS, "XY -> Coarsity", "XY -> GaussXY", "line 15: the tasks form a cycle: GaussXY -> GaussXY"),
        (HARRIS, "=34", "=34 Data=x", "line 7: in the Data of task `Coarsity`, `x` is not NAME=BYTES"),
        (
            HARRIS,
            "=34",
            "=34 Data=\"x=1 x=2\"",
            "line 7: in the Data of task `Coarsity`, `x` has 2 bytes, but 1 elsewhere",
        ),
        ("graph { a }", "", "", "line 1: a task graph is directed"),
        (SIZED, "root -> left", "start -> left", "line 4: task `start` has no size"),
        (STG, "3 3 1 1", "3 -3 1 1", "line 5: the time of task 3 is negative"),
        (STG, "3 3 1 1", "3 x 1 1", "line 5: the time of task 3 is not a number"),
        (STG, "3 3 1 1", "3", "line 5: task 3 has no time"),
        (STG, "3 3 1 1", "3 3 1 9", "line 5: task 3 has an unknown predecessor, 9"),
        (STG, "3 3 1 1", "3 3 2 1", "line 5: task 3 gives 2 as its number of predecessors, but lists 1"),
        (STG, "3 3 1 1", "3 3 1 4", "line 5: the tasks form a cycle: 3 -> 4 -> 3"),
        (STG, "3 3 1 1", "2 3 1 1", "line 5: task 2 already has a row, on line 4"),
        (STG, "4 1 2 2 3\n5 0 1 4\n", "", "line 1: the file announces 4 tasks, but has rows for 3"),
        (STG, "4", "2", "line 1: the file announces 2 tasks, but has rows for more"),
        (STG, "4", "4000000000", "line 1: the graph has more than 1000000 tasks"),
        (WORKFLOW, "1.5", "1.3", "line 2: the schemaVersion is `1.3`; only 1.5 and 1.6 are read"),
        (WORKFLOW, "[\"split\"]", "[\"spilt\"]", "line 6: task `count_2` has an unknown parent, `spilt`"),
        (WORKFLOW, "[\"b\",", "[\"c\",", "line 6: task `count_2` has an unknown file, `c`"),
        (WORKFLOW, "[\"count_1\",", "[\"split\",", "line 7: the tasks form a cycle: split -> split"),
        (WORKFLOW, "12.5", "-12.5", "line 19: the runtimeInSeconds of task `count_1` is negative"),
        (WORKFLOW, "12.5", "\"soon\"", "line 19: the runtimeInSeconds of task `count_1` is not a number: `soon`"),
        (WORKFLOW, "12.5", "null", "line 19: task `count_1` has no runtimeInSeconds"),
        (WORKFLOW, "\"b\", \"size", "\"a\", \"size", "line 12: file `a` is listed twice"),
        (WORKFLOW, "execution", "run", "line 23: this is not a WfCommons instance: missing field `execution`"),
        (WORKFLOW, "{", "// by hand\n{", "line 1: this is not valid JSON"),
        (" \n", "", "", "the file holds no graph"),
    ] {
        let message = parse(&text.replacen(old, new, 1), &Rates::default()).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn written_dot_reads_back_and_carries_the_schedule() {
    for text in [HARRIS, SIZED, STG, WORKFLOW] {
        let file = read(text);
        let again = read(&with_report(&file, |report| report.dot()));
        assert_eq!(outline(&again), outline(&file));
        assert_eq!(again.graph.footprint(again.graph.tasks()), file.graph.footprint(file.graph.tasks()));
    }
    assert!(
        with_report(&read(WORKFLOW), |report| report.dot()).contains("count_2 [Weight=10.004, Start=0.35, Processor=1")
    );
}

#[test]
fn json_gives_times_in_the_unit_of_the_file() {
    let json: serde_json::Value = with_report(&read(WORKFLOW), |report| report.json().unwrap()).parse().unwrap();
    assert_eq!((&json["makespan"], &json["lower_bound"]), (&12.6.into(), &12.6.into()));
    assert_eq!(json["tasks"]["count_2"], serde_json::json!({"processor": 1, "start": 0.35, "finish": 10.354}));
}

#[test]
fn names_stay_text_in_every_output() {
    let file = read("digraph { \"<b>&\\\"é\u{1b}\" [Weight=3] }");
    assert_eq!(outline(&read(&with_report(&file, |report| report.dot()))), outline(&file));
    assert!(with_report(&file, |report| report.text()).ends_with("3  <b>&\"é\u{fffd}"));
    let svg = with_report(&file, |report| report.svg());
    let image = roxmltree::Document::parse(&svg).unwrap();
    assert!(image.descendants().any(|node| node.text() == Some("<b>&\"é\u{fffd}: 0 to 3")));
}

#[test]
fn damaged_files_are_refused_or_scheduled() {
    const PIECES: [&str; 16] =
        ["", "0", "1", "7", "-", ".", "e14", "e-300", " ", "\n", "\"", "é", "#", "[", "}", "99999999999999999999"];
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(4);
    let (mut accepted, mut refused) = (0, 0);
    for text in [HARRIS, SIZED, STG, WORKFLOW].into_iter().cycle().take(12_000) {
        let mut characters: Vec<char> = text.chars().collect();
        for _ in 0..random.random_range(1..4) {
            let start = random.random_range(0..characters.len());
            let end = characters.len().min(start + random.random_range(0..4));
            characters.splice(start..end, PIECES.choose(&mut random).unwrap().chars());
        }
        let text = String::from_iter(characters);
        match parse(&text, &Rates::default()) {
            Ok(file) => {
                let (svg, json) = with_report(&file, |report| (report.svg(), report.json().unwrap()));
                assert!(
                    roxmltree::Document::parse(&svg).is_ok() && json.parse::<serde_json::Value>().is_ok(),
                    "{text}"
                );
                accepted += 1;
            }
            Err(error) => {
                assert!(
                    error.line.is_none_or(|line| (1..=text.lines().count() + 1).contains(&line)),
                    "{error}\n{text}"
                );
                refused += 1;
            }
        }
    }
    assert!(accepted > 500 && refused > 500, "{accepted} accepted, {refused} refused");
}
