//! `stayput schedule` as a user runs it. The methods and the formats have their own tests in `crates/tasks`.

use crate::support::{self, Folder};

fn with_harris() -> Folder {
    let folder = Folder::new();
    folder.write("harris.dot", include_str!("../../crates/tasks/tests/graphs/harris.dot"));
    folder
}

#[test]
fn prints_json_and_writes_the_graph_and_the_chart() {
    let folder = with_harris();
    let done = folder.shell("stayput schedule harris.dot --processors 2 --json --dot out.dot --svg out.svg").succeeds();
    let json: serde_json::Value = done.out.parse().unwrap();
    assert_eq!((&json["makespan"], &json["lower_bound"]), (&293.into(), &293.into()));
    assert_eq!(json["tasks"]["Coarsity"]["start"], 259);
    assert!(folder.read("out.svg").contains("Coarsity: 259 to 293"));
    assert!(folder.shell("stayput schedule out.dot -p 2 --method bdsc").succeeds().out.starts_with("makespan 317,"));
}

#[test]
fn says_when_an_option_is_not_in_force() {
    let done = with_harris().shell("stayput schedule harris.dot -p 2 --method dsc --memory 4G --speed 5").succeeds();
    for note in ["dsc has no processor bound and uses 3", "--memory has no effect", "--speed has no effect"] {
        assert!(done.err.contains(note), "{}", done.err);
    }
}

#[test]
fn failures_name_their_cause() {
    let folder = Folder::new();
    folder.write("bad.dot", "digraph {\n a [Weight=-1] }").write("big.dot", "digraph { a [Weight=1 Memory=1025] }");
    folder.shell("stayput schedule bad.dot -p 2").fails_saying("bad.dot:2: the Weight of task `a` is negative");
    folder.shell("stayput schedule big.dot -p 2 --memory 1K").fails_saying("(proved): task `a` alone needs 1025");
    folder.shell("stayput schedule big.dot -p 0").fails_saying("--processors");
    folder.shell("stayput schedule absent.dot -p 2").fails_saying("cannot read absent.dot");
}

/// Two recurrences, of which the second is the longer, and a loop that reads half of each.
const FORK: &str = r#"#include <stdio.h>
#include <stdlib.h>
static void fork_join(int n, int m, double *a, float *b, double *c) {
#pragma scop
    for (int i = 1; i < 2 * n; i++)
        a[i] += a[i - 1] / 3;
    for (int i = 1; i < m; i++)
        b[i] += b[i - 1] / 3;
    for (int i = 1; i <= n; i++)
        c[i] = a[i] + b[1];
#pragma endscop
}
int main(int argc, char **argv) {
    int n = atoi(argv[1]), m = atoi(argv[argc - 1]);
    double *a = calloc(2 * n, 8), *c = calloc(n + 1, 8);
    float *b = calloc(m, 4);
    a[0] = b[0] = 9;
    fork_join(2, 2, a, b, c);
    fork_join(n, m, a, b, c);
    fork_join(3, 3, a, b, c);
    printf("%g\n", c[1]);
}
"#;

fn json(folder: &Folder, command: &str) -> serde_json::Value {
    folder.shell(command).succeeds().out.parse().unwrap()
}

#[test]
fn a_region_has_polynomials_for_times_edges_and_data() {
    let folder = Folder::new();
    folder.write("fork.c", FORK);
    let found = json(&folder, "stayput schedule fork.c -p 2 --param n=1e6 --param m=3e6 --json");
    let (tasks, edges) = (&found["source"]["tasks"], &found["source"]["edges"]);
    assert_eq!([0, 1, 2].map(|k| tasks[k]["name"].as_str().unwrap()), ["a_5", "b_7", "c_9"]);
    assert_eq!([0, 1, 2].map(|k| tasks[k]["data"]["formula"].as_str().unwrap()), ["16*n", "4*m", "16*n + 4"]);
    assert_eq!([0, 1].map(|k| edges[k]["bytes"]["formula"].as_str().unwrap()), ["8*n", "4"]);
    assert_eq!(tasks[2]["cycles"]["formula"], "1.2*n");
    assert_ne!(found["tasks"]["a_5"]["processor"], found["tasks"]["b_7"]["processor"]);

    // What two tasks share counts once: `a`, `b` and `c` hold 16n + 4m + 8n bytes.
    let alone = json(&folder, "stayput schedule fork.c -p 1 --param n=100 --param m=1000 --json");
    assert_eq!(alone["bytes_held"][0], 6400);
    folder.shell("stayput schedule fork.c -p 2 --param n=100 --param m=1000 --memory 3999").fails_saying("`b_7`");
    folder.shell("stayput schedule fork.c -p 2 --param k=1").fails_saying("the sizes are `m`, `n`");
    folder.shell("stayput schedule fork.c -p 2 --line 3").fails_saying("no modelled loop that starts at that line");
    folder.shell("stayput schedule fork.c -p 2 --svg fork.c").fails_saying("would overwrite");
    with_harris().shell("stayput schedule harris.dot -p 2 --param n=1").fails_saying("are for a C or Fortran file");
}

#[test]
fn the_body_of_a_lone_loop_is_the_sequence() {
    let path = support::repository().join("examples/jacobi-2d.c");
    let done = Folder::new().run(["stayput", "schedule", path.to_str().unwrap(), "-p", "2"]).succeeds();
    assert!(done.out.starts_with("One iteration of the loop `t` at line 9"), "{}", done.out);
    assert!(done.out.contains("v_10 -> u_14  8*n^2 - 32*n + 32"), "{}", done.out);
    assert!(done.err.contains("(assumed)"), "{}", done.err);
}

#[test]
fn a_profile_holds_the_heaviest_call_and_fits_only_its_source() {
    let folder = Folder::new();
    folder.write("fork.c", FORK).write("other.c", FORK.replace("/ 3", "/ 4"));
    folder.shell("stayput cc fork.c --profile-generate -o fork && ./fork 700 50").succeeds();
    let schedule = |file: &str, profile: &str| format!("stayput schedule {file} -p 2 --json --profile-use {profile}");
    let sizes = |file: &str| json(&folder, &schedule(file, "stayput-profile.json"))["source"]["sizes"].to_string();
    let wanted = r#"[{"assumed":false,"name":"m","value":50},{"assumed":false,"name":"n","value":700}]"#;
    let same =
        |found: String| found.parse::<serde_json::Value>().unwrap() == wanted.parse::<serde_json::Value>().unwrap();
    assert!(same(sizes("fork.c")));
    folder.write("windows.c", format!("\u{feff}{}", FORK.replace('\n', "\r\n")));
    assert!(same(sizes("windows.c")));

    // The plan follows the profile: the longer task starts first.
    let first_task = |options: &str| {
        let found = json(&folder, &format!("stayput explain fork.c --json {options}"));
        found["regions"][0]["kernels"][0]["threads"][0]["inside"][0].to_string()
    };
    assert!(first_task("--profile-use stayput-profile.json").contains("line 6"));
    folder.shell("STAYPUT_REPORT=long.json ./fork 50 700").succeeds();
    assert!(first_task("--profile-use long.json").contains("line 8"));

    folder.shell("stayput cc -c other.c --profile-use long.json").fails_saying("it records fork.c, and not other.c");
    folder.write("later.json", folder.read("long.json").replace("\"version\": 1", "\"version\": 2"));
    folder.shell(&schedule("fork.c", "later.json")).fails_saying("has version 2");
    folder.shell(&schedule("fork.c", "fork.c")).fails_saying("is no profile");
    folder.shell(&(schedule("fork.c", "long.json") + " -Dm=rows")).fails_saying("under other macros or headers");
    // A profile of the first model names none, and may lack sizes that kernels have gained since.
    folder.write("first.json", folder.read("long.json").replace("\"model\": 2, ", ""));
    folder.shell(&(schedule("fork.c", "first.json") + " -Dm=rows")).succeeds();
    folder.shell("cp other.c fork.c; stayput cc -c --profile-use=long.json fork.c").fails_saying("another version");
    assert!(!folder.path("fork.o").exists());
}

#[test]
fn the_report_says_which_rank_ran_each_task() {
    let (folder, source) = (Folder::new(), support::repository().join("examples/filter-bank.c"));
    folder.run(["stayput", "cc", "--mpi", source.to_str().unwrap(), "-o", "bank", "-lm"]).succeeds();
    let (done, report) = folder.launch(&folder.path("bank"), 4, "STAYPUT_FORCE=1 OMP_NUM_THREADS=1", "");
    done.succeeds();
    let filters = &report.regions[0].tasks[..4];
    let ranks: std::collections::BTreeSet<_> = filters.iter().flat_map(|task| &task.ranks).collect();
    assert!(ranks.len() >= 3 && filters.iter().all(|task| task.ranks.len() == 1), "{report:?}");
    assert!(report.table().contains("task gain_"), "{}", report.table());
}
