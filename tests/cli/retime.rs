//! `stayput retime`, from files to what it prints and writes.

use crate::support::Folder;
use serde_json::{Value, json};

const FILTER: &str = include_str!("../../examples/filter.dot");

const NESTS: &str = "void f(int n, double a[n][n], double b[n][n]) {
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 4; j < n - 4; j++) {
            a[i][j] = b[i - 1][j + 4] + a[i - 1][j];
            b[i][j] = a[i - 1][j - 2] + b[0][j] + a[i][4];
        }
#pragma endscop
}
";

#[test]
fn retimes_dot_as_windows_saves_it_and_writes_files() {
    let folder = Folder::new();
    folder.write("in.dot", format!("\u{feff}{}", FILTER.replace('\n', "\r\n")));
    let table = folder.shell("stayput retime in.dot --dot out.dot --svg out.svg").succeeds().out;
    assert!(table.contains("162.41°") && table.contains("The spread is"), "{table}");
    assert!(folder.read("out.svg").starts_with("<svg"));
    let [first, again]: [Value; 2] = ["in.dot", "out.dot"]
        .map(|file| serde_json::from_str(&folder.run(["stayput", "retime", file, "--json"]).succeeds().out).unwrap());
    assert_eq!(again["before"], first["after"]);
    assert_eq!(again["retiming"], json!({"load": [0, 0], "blend": [0, 0], "store": [0, 0]}));
}

#[test]
fn takes_the_constant_distances_of_a_c_file_and_notes_the_rest() {
    let folder = Folder::new();
    folder.write("nest.c", NESTS);
    let done = folder.shell("stayput retime nest.c --json").succeeds();
    let answer: Value = serde_json::from_str(&done.out).unwrap();
    assert_eq!(answer["least_spread"].as_f64().map(f64::round), Some(45.0));
    assert!(answer["retiming"]["a_5"].is_array() && answer["retiming"]["b_6"].is_array(), "{answer}");
    assert!(done.err.contains("the flow of `a` from a_5 to b_6 is left out"), "{}", done.err);
    folder.shell("stayput retime nest.c --line 1").fails_saying("they start at line 3");
}

#[test]
fn refusals_name_their_cause() {
    let folder = Folder::new();
    folder.write("in.dot", FILTER).write("zero.dot", "digraph {\n a -> b -> a }").write("plain.c", "int x;");
    folder.shell("stayput retime zero.dot").fails_saying("zero.dot:2:4: the delays around a cycle sum to zero");
    folder.shell("stayput retime in.dot --dot ./in.dot").fails_saying("is the input");
    folder.shell("stayput retime in.dot --method loop --objective cost").fails_saying("needs --method exact");
    folder.shell("stayput retime plain.c").fails_saying("has no region");
    folder.shell("stayput retime missing.dot").fails_saying("cannot read missing.dot");
}
