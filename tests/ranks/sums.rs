//! Floating sums keep their bits on ranks, and move no array.

use crate::support::{Folder, repository};
use crate::{BOTH, Mpi, OPEN_MPI, SYNCHRONOUS, build};
use stayput::launch::Report;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The plain build, and one for each of [`BOTH`].
static PROGRAMS: LazyLock<(PathBuf, [PathBuf; 2])> = LazyLock::new(|| {
    let source = repository().join("tests/ranks/sums.c");
    let emitted = build("stayput emit --mpi", &source, "emitted-sums.c");
    let for_ranks = |mpi: &Mpi| {
        let compiler = format!("mpicc.{} -O0 -fopenmp -ffp-contract=off {SYNCHRONOUS}", mpi.name);
        build(&compiler, &emitted, &format!("kinds-of-sums-{}", mpi.name))
    };
    (build("cc -O1 -ffp-contract=off", &source, "kinds-of-sums-plain"), BOTH.map(for_ranks))
});

#[track_caller]
fn run(mpi: &Mpi, ranks: u32, prelude: &str, arguments: &str) -> Report {
    let program = &PROGRAMS.1[usize::from(mpi.name != OPEN_MPI.name)];
    let (done, report) = mpi.launch(program, ranks, prelude, arguments);
    assert_eq!(done.succeeds().out, Folder::new().launch(&PROGRAMS.0, 1, "", arguments).0.out);
    assert!(report.regions.iter().all(|entry| entry.parallel_calls == entry.calls), "{report:?}");
    report
}

#[test]
fn a_sum_moves_a_few_words_for_each_rank() {
    const PASSES: u64 = 4;
    for (ranks, size) in [(2, 202), (4, 402), (9, 402)] {
        let report = run(&OPEN_MPI, ranks, "", &format!("{size} {PASSES}"));
        let inside = report.regions.iter().map(|entry| entry.bytes.inside).sum::<u64>() / PASSES;
        assert!(inside <= 2 * u64::from(ranks - 1) * 140, "{inside} bytes on {ranks} ranks");
    }
}

#[test]
fn any_tree_gives_the_bits_when_every_send_is_synchronous() {
    for (mpi, ranks) in BOTH.into_iter().zip([7, 5]) {
        run(mpi, ranks, "export OMP_NUM_THREADS=2", "311 3");
        run(mpi, ranks, "export STAYPUT_PIECE=64", "6 3");
    }
}

#[test]
fn regrouping_gives_one_answer_on_any_threads_and_ranks() {
    let source = repository().join("tests/ranks/regrouped.c");
    let emitted = build("stayput emit --mpi --reassociate", &source, "emitted-regrouped.c");
    let program = build("mpicc.openmpi -O0 -fopenmp -ffp-contract=off", &emitted, "kinds-regrouped");
    let answer = |ranks, prelude| {
        let (done, report) = OPEN_MPI.launch(&program, ranks, prelude, "211");
        assert!(ranks == 1 || report.regions.iter().all(|entry| entry.parallel_calls == 1), "{report:?}");
        done.succeeds().out
    };
    let alone = answer(1, "unset STAYPUT_FORCE");
    for (ranks, prelude) in [(1, "export OMP_NUM_THREADS=3 STAYPUT_TILE=5"), (2, "export OMP_NUM_THREADS=2"), (6, "")] {
        assert_eq!(answer(ranks, prelude), alone, "{ranks} ranks, {prelude}");
    }
    let plain =
        Folder::new().launch(&build("cc -ffp-contract=off", &source, "kinds-regrouped-plain"), 1, "", "211").0.out;
    assert!(plain.lines().next() == alone.lines().next() && plain != alone, "{plain}{alone}");
}

#[test]
fn terms_that_would_dwarf_the_arrays_stay_on_rank_0() {
    let folder = Folder::new();
    folder.write(
        "series.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint main(int argc, char **argv) {\nint n = atoi(argv[argc - 1]);\n\
         double sum = 0;\n#pragma scop\nfor (int k = 1; k <= n; k++) sum += 1.0 / k;\n#pragma endscop\n\
         printf(\"%.6f\\n\", sum);\n}\n",
    );
    let emitted = build("stayput emit --mpi", &folder.path("series.c"), "emitted-series.c");
    let program = build("mpicc.openmpi -O0 -fopenmp", &emitted, "kinds-series");
    for (terms, sum, ranks) in [("1000000", "14.392727\n", 2), ("10000000", "16.695311\n", 1)] {
        let (done, report) = OPEN_MPI.launch(&program, 2, "", terms);
        assert_eq!((done.succeeds().out.as_str(), report.regions[0].ranks), (sum, ranks));
    }
}
