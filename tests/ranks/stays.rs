//! The arrays of a loop that stays as written remain on the ranks.

use crate::support::{Folder, repository};
use crate::{BOTH, Mpi, OPEN_MPI, SYNCHRONOUS, build};
use stayput::launch::Report;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The plain build, and one for each of [`BOTH`].
static PROGRAMS: LazyLock<(PathBuf, [PathBuf; 2])> = LazyLock::new(|| {
    let source = repository().join("tests/ranks/stays.c");
    let emitted = build("stayput emit --mpi", &source, "emitted-stays.c");
    let for_ranks = |mpi: &Mpi| {
        let compiler = format!("mpicc.{} -O0 -fopenmp -ffp-contract=off {SYNCHRONOUS}", mpi.name);
        build(&compiler, &emitted, &format!("kinds-of-stays-{}", mpi.name))
    };
    (build("cc -O1 -ffp-contract=off", &source, "kinds-of-stays-plain"), BOTH.map(for_ranks))
});

#[track_caller]
fn run(mpi: &Mpi, ranks: u32, prelude: &str, arguments: &str) -> Report {
    let program = &PROGRAMS.1[usize::from(mpi.name != OPEN_MPI.name)];
    let (done, report) = mpi.launch(program, ranks, prelude, arguments);
    assert_eq!(done.succeeds().out, Folder::new().launch(&PROGRAMS.0, 1, "", arguments).0.out);
    report
}

fn bytes(report: &Report) -> [u64; 3] {
    let each = report.regions.iter().map(|entry| [entry.bytes.entry, entry.bytes.inside, entry.bytes.exit]);
    each.fold([0; 3], |all, own| std::array::from_fn(|k| all[k] + own[k]))
}

#[test]
fn a_further_pass_moves_its_halos_and_no_array() {
    let [few, many] = ["202 5 99", "202 15 99"].map(|arguments| bytes(&run(&OPEN_MPI, 2, "", arguments)));
    let [entry, inside, exit] = std::array::from_fn(|k| (many[k] - few[k]) / 10);
    // A row of 200 numbers each way and the largest change so far. The rest is two commands and their answers.
    assert_eq!(inside, 2 * 200 * 8 + 8);
    assert!(entry + exit < 800, "{entry} and {exit} bytes");
}

#[test]
fn a_statement_that_reads_an_array_brings_the_arrays_back() {
    let [never, twice] = ["100 9 99", "100 9 4"].map(|arguments| bytes(&run(&OPEN_MPI, 2, "", arguments))[2]);
    // Each return holds a worker's half of both arrays.
    assert!((twice - never).abs_diff(2 * 100 * 100 * 8) < 8000, "{never} and {twice} bytes");
}

#[test]
fn nothing_hangs_when_every_send_is_synchronous() {
    for (mpi, ranks) in BOTH.into_iter().zip([6, 4]) {
        let report = run(mpi, ranks, "export STAYPUT_PIECE=64", "23 7 3");
        assert!(report.regions.iter().all(|entry| entry.parallel_calls == 7), "{report:?}");
    }
}

#[test]
fn ranks_without_a_box_still_answer() {
    let report = run(&OPEN_MPI, 7, "", "4 5 2");
    assert!(report.regions.iter().any(|entry| entry.ranks < 7), "{report:?}");
}

#[test]
fn a_loop_too_small_to_pay_stays_on_rank_0() {
    let report = run(&OPEN_MPI, 2, "unset STAYPUT_FORCE", "30 200 999");
    assert_eq!(bytes(&report), [0; 3]);
}

#[test]
fn arrays_go_out_once_enough_passes_have_shown_that_it_pays() {
    // Here the trip takes as long as some tens of passes, and messages take no time.
    let machine = "printf 'version = 1\\nrank_start_seconds = 1e-3\\nlatency_seconds = 1e-12' > machine$rank";
    let prelude = format!("unset STAYPUT_FORCE; {machine}; export STAYPUT_MACHINE=machine$rank");
    let [short, long] = ["200 3 999", "200 150 999"].map(|arguments| run(&OPEN_MPI, 2, &prelude, arguments));
    assert_eq!(bytes(&short), [0; 3]);
    // Whether they then stay out is up to the clock.
    assert!(bytes(&long)[0] > 0 && long.regions.iter().all(|entry| entry.parallel_calls < 147), "{long:?}");
}
