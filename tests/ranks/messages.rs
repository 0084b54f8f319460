//! Every kind of message arrives, although each send waits for its receiver.

use crate::support::{Folder, repository};
use crate::{ALL, BOTH, OPEN_MPI, plain};

#[test]
fn nothing_hangs_when_every_send_is_synchronous() {
    // Messages of 64 bytes make every transfer a long train, as one past 2 GiB is with the usual size.
    for (mpi, settings) in BOTH.into_iter().zip(["STAYPUT_PIECE=64 STAYPUT_DEPTH=3", "STAYPUT_PIECE=4000"]) {
        let arguments = format!("{ALL} 37 4");
        let (done, report) = mpi.run(4, &format!("export STAYPUT_TILE=4 {settings}"), &arguments);
        assert_eq!(done.succeeds().out, plain(&arguments));
        assert_eq!(report.regions.iter().map(|entry| entry.ranks).collect::<Vec<_>>(), [4; 6]);
    }
}

#[test]
fn a_pipeline_answers_upstream_from_boxes_wider_and_narrower_than_its_edge() {
    for depth in [1, 3, 20] {
        let entry = OPEN_MPI.checked(3, &format!("export STAYPUT_PIECE=200 STAYPUT_DEPTH={depth}"), "relax 90 41");
        assert_eq!(entry.ranks, 3);
    }
}

#[test]
fn a_transfer_is_cut_into_pieces() {
    let [whole, cut] = ["", "export STAYPUT_PIECE=100"].map(|prelude| OPEN_MPI.checked(2, prelude, "edges 60 1"));
    assert_eq!((cut.bytes.entry, cut.bytes.inside), (whole.bytes.entry, whole.bytes.inside));
    // Twelve doubles fit into a piece.
    let pieces = (cut.bytes.entry + cut.bytes.inside + cut.bytes.exit) / 96;
    assert!(whole.messages < 10 && cut.messages.abs_diff(pieces) < 10, "{whole:?} {cut:?}");
}

#[test]
fn a_fixed_grain_is_that_of_rank_0() {
    let entry = OPEN_MPI.checked(3, "export STAYPUT_GRAIN=$((rank + 5))", "sweeps 50 2");
    assert_eq!(entry.grain, 5);
    // In each step ten strips of the sweep along the rows cross two cuts. Each worker's entry and exit take five messages.
    assert_eq!(entry.messages, 2 * 10 * 2 + 2 * 5);
}

#[test]
fn each_line_of_a_grid_has_strips_of_its_own_rows() {
    // On 2 x 4 ranks no line has over 25 rows. Strips of all 50 rows would cut those of some lines in two.
    let [exact, ample] =
        [30, 50].map(|grain| OPEN_MPI.checked(8, &format!("export STAYPUT_GRAIN={grain}"), "sweeps 50 2"));
    assert_eq!(exact.messages, ample.messages);
}

#[test]
fn the_grain_changes_while_the_program_runs() {
    // This machine's messages seem free, so the model starts from the finest grain. Measuring shows that they are not.
    let machine = "printf 'version = 1\\nlatency_seconds = 1e-15' > machine$rank; export STAYPUT_MACHINE=machine$rank";
    for mpi in BOTH {
        let entry = mpi.checked(3, machine, "sweeps 15 40");
        assert!(entry.grain > 1 && entry.messages < 40 * 2 * 15 * 2, "{entry:?}");
    }
}

#[test]
#[ignore = "slow"]
fn explain_predicts_bytes_and_messages() {
    let source = crate::kinds();
    let words = ["STAYPUT_GRAIN=7", "stayput", "explain", "--json", "--ranks=6", "--param=n=50", "--param=steps=3"];
    let told = Folder::new().run(words.into_iter().chain(source.to_str())).succeeds().out;
    let told: serde_json::Value = serde_json::from_str(&told).unwrap();
    let (_, report) = OPEN_MPI.run(6, "export STAYPUT_GRAIN=7", &format!("{ALL} 50 3"));
    assert_eq!(report.regions.len(), 6);
    for (k, entry) in report.regions.iter().enumerate() {
        let forced = &told["regions"][k]["kernels"][0]["ranks"]["forced"];
        let predicted = ["entry", "inside", "exit"].map(|part| forced["bytes"][part].as_u64().unwrap());
        assert_eq!(predicted, [entry.bytes.entry, entry.bytes.inside, entry.bytes.exit], "line {}", entry.line);
        assert_eq!(forced["messages"], entry.messages, "line {}", entry.line);
    }
}

#[test]
fn without_pipelines_arrays_are_transposed() {
    let source = repository().join("examples/adi.c");
    let folder = Folder::new();
    let run = |command: &str| {
        let words = format!("STAYPUT_FORCE=1 stayput {command} --no-pipeline --ranks 4 --threads 1");
        folder.run(words.split(' ').chain([source.to_str().unwrap(), "--", "40", "3"])).succeeds()
    };
    let done = run("run");
    assert_eq!(
        done.out,
        folder.shell(&format!("cc -ffp-contract=off '{}' -o plain; ./plain 40 3", source.display())).out
    );
    // Three quarters of the array move between two sweeps, of which there are six.
    let inside: f64 = done.err.split_whitespace().rev().nth(1).unwrap().parse().unwrap();
    assert!((0.9..=1.0).contains(&(inside / (5.0 * 0.75 * 40.0 * 40.0 * 8.0))), "{}", done.err);
}
