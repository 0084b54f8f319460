//! `stayput bound` as a user runs it. The soundness of the bounds has its own tests in `crates/bound`.

use crate::support::Folder;
use serde_json::{Value, json};

fn with_region(folder: &Folder, name: &str, body: &str) {
    let head = "int puts(const char *);\nvoid f(int n, int S, double A[n][n], double *x, double *y, int *at) {";
    folder.write(name, format!("{head}\n#pragma scop\n{body}\n#pragma endscop\n}}\n"));
}

fn with_examples() -> Folder {
    let folder = Folder::new();
    folder.write("common.h", include_str!("../../examples/common.h"));
    folder
        .write("matmul.c", include_str!("../../examples/matmul.c"))
        .write("lu.c", include_str!("../../examples/lu.c"));
    folder
}

/// The first region, and the remarks.
fn bound(folder: &Folder, words: &str) -> (Value, String) {
    let done = folder.shell(&format!("stayput bound --json {words}")).succeeds();
    (done.out.parse::<Value>().unwrap()["regions"][0].take(), done.err)
}

#[test]
fn sizes_give_values() {
    let (region, remarks) = bound(&with_examples(), "matmul.c --param n=4096 --fast-words 4096 --ranks 64");
    let square = 4096.0 * 4096.0;
    assert_eq!(region["loads"]["value"], 2.0 * square * 64.0 - 2.0 * 4096.0);
    assert_eq!(region["received"]["value"], square * 9.0 / 64.0);
    assert_eq!(region["kernels"][0]["operations"]["value"], 2.0 * square * 4096.0);
    assert!(region["received"]["assumes"].as_str().unwrap().contains("each input starts on one rank"));
    assert_eq!(remarks, "");
}

#[test]
fn without_sizes_there_are_formulas_in_three_notations() {
    let folder = with_examples();
    let (region, _) = bound(&folder, "matmul.c");
    assert_eq!(region["loads"]["leading"], "2*n**3/sqrt(Symbol('S'))");
    assert_eq!((&region["loads"]["value"], &region["received"]["value"]), (&Value::Null, &Value::Null));
    let text = folder.shell("stayput bound matmul.c").succeeds().out;
    assert!(text.contains("loads >= 3*n^2 + max(0, 2*n^3/sqrt(S) - 2*S - 3*n^2)"), "{text}");
    assert!(text.contains("For a number, add --param n=… --fast-words …"), "{text}");
    let latex = folder.shell("stayput bound matmul.c --latex").succeeds().out;
    assert!(latex.contains(r"\frac{2 \cdot n^{3}}{\sqrt{S}}"), "{latex}");
}

#[test]
fn steps_name_the_arrays_and_the_counters() {
    let text = with_examples().shell("stayput bound matmul.c --steps").succeeds().out;
    assert!(text.contains("Each (i, k) needs its own value of the input `A`: exponent 1/2, weight 1."), "{text}");
    assert!(text.contains("Cut the run into segments of 2*S loads."), "{text}");
}

#[test]
fn a_certificate_verifies_alone_and_against_its_own_program_only() {
    let folder = with_examples();
    folder.shell("stayput bound lu.c --param n=3 --ranks 2 --certificate proof.json").succeeds();
    assert!(folder.shell("stayput bound --verify proof.json").succeeds().out.contains("the proof holds"));
    folder.shell("stayput bound lu.c --verify proof.json").succeeds();
    folder.shell("stayput bound matmul.c --verify proof.json").fails_saying("about other code");
}

#[test]
fn a_changed_certificate_is_refused() {
    let folder = with_examples();
    folder.shell("stayput bound matmul.c --certificate proof.json").succeeds();
    let proof: Value = folder.read("proof.json").parse().unwrap();
    let cases = [
        ("/version", json!(99), "version 99"),
        ("/kernels", json!([]), "claims nothing"),
        ("/kernels/0/edges", json!("{ S0["), "no certificate"),
        ("/kernels/0/edges", json!("{ }"), "each step of a walk is an edge"),
        ("/kernels/0/claims/0/formula", json!("p0^4"), "it claims p0^4"),
        ("/kernels/0/claims/0/arguments/0/partition/paths/0/exponent", json!("1/3"), "Brascamp-Lieb"),
        ("/kernels/0/claims/0/arguments/0/partition/paths/0/weight", json!("1/0"), "no certificate"),
    ];
    for (pointer, value, words) in cases {
        let mut wrong = proof.clone();
        *wrong.pointer_mut(pointer).unwrap() = value;
        folder.write("wrong.json", wrong.to_string()).shell("stayput bound --verify wrong.json").fails_saying(words);
    }
    folder.shell("stayput bound --verify matmul.c").fails_saying("no certificate");
    folder.shell("stayput bound --verify absent.json").fails_saying("cannot read absent.json");
}

#[test]
fn what_is_not_affine_is_left_out_and_the_rest_is_bounded() {
    let folder = Folder::new();
    let body = "puts(\"start\");\nfor (int t = 0; t < n; t++) for (int i = 0; i < n; i++) x[i] *= y[t];";
    with_region(&folder, "prints.c", body);
    let (region, remarks) = bound(&folder, "prints.c");
    assert_eq!(region["loads"]["text"]["leading"], "n^2/S");
    assert!(remarks.contains("prints.c:4: remark: left out of the bound") && remarks.contains("puts"), "{remarks}");
    with_region(&folder, "gathers.c", "for (int i = 0; i < n; i++) y[i] += x[at[i]];");
    let (region, remarks) = bound(&folder, "gathers.c --param n=50");
    assert_eq!(region["loads"]["value"], 100.0);
    assert!(remarks.contains("left out of the bound"), "{remarks}");
}

#[test]
fn a_size_keeps_a_name_that_the_machine_would_use() {
    let folder = Folder::new();
    with_region(&folder, "named.c", "for (int t = 0; t < S; t++) for (int i = 0; i < n; i++) x[i] *= y[t];");
    let (region, _) = bound(&folder, "named.c --param S=1000 --param n=1000 --fast-words 10");
    assert_eq!((&region["loads"]["text"]["leading"], &region["loads"]["value"]), (&json!("S*n/S_"), &json!(99990.0)));
}

#[test]
fn a_spent_budget_gives_the_best_so_far() {
    let folder = with_examples();
    let (region, remarks) = bound(&folder, "matmul.c --param n=100 --budget 10");
    assert_eq!((&region["loads"]["value"], &region["complete"]), (&json!(30000.0), &json!(false)));
    assert!(remarks.contains("cut short"), "{remarks}");
}

#[test]
fn ranks_too_small_for_the_inputs_get_a_remark() {
    let (_, remarks) = bound(&with_examples(), "matmul.c --param n=100 --ranks 2 --rank-words 1000");
    assert!(remarks.contains("cannot hold the 30000 inputs"), "{remarks}");
}

#[test]
fn bad_options_name_their_cause() {
    let folder = with_examples();
    folder.write("plain.c", "int x;\n").write("broken.c", "#pragma scop\nint f( {\n#pragma endscop\n");
    for (words, cause) in [
        ("matmul.c --param size=4", "`size`, which is no size; the sizes are `n`"),
        ("matmul.c --param n", "NAME=VALUE"),
        ("matmul.c --param n=1.5", "whole number"),
        ("matmul.c --param n=1 --param n=2", "two values"),
        ("matmul.c --fast-words 0", "1 or more"),
        ("matmul.c --rank-words 9", "--ranks"),
        ("matmul.c --certificate matmul.c", "matmul.c"),
        ("plain.c", "no region"),
        ("broken.c", "error"),
        ("absent.c", "cannot read absent.c"),
    ] {
        folder.shell(&format!("stayput bound {words}")).fails_saying(cause);
    }
}
