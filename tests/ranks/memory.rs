//! A call for which some rank lacks the memory runs on rank 0, and the calls around it run on ranks.

use crate::support::{Folder, repository};
use crate::{BOTH, Mpi, OPEN_MPI, SYNCHRONOUS, build};
use std::path::PathBuf;
use std::sync::LazyLock;

/// The plain build, and one for each of [`BOTH`].
static PROGRAMS: LazyLock<(PathBuf, [PathBuf; 2])> = LazyLock::new(|| {
    let source = repository().join("tests/ranks/memory.c");
    let emitted = build("stayput emit --mpi", &source, "emitted-memory.c");
    let for_ranks = |mpi: &Mpi| {
        let compiler = format!("mpicc.{} -O0 -fopenmp -ffp-contract=off {SYNCHRONOUS}", mpi.name);
        build(&compiler, &emitted, &format!("kinds-of-memory-{}", mpi.name))
    };
    (build("cc -O1 -ffp-contract=off", &source, "kinds-of-memory-plain"), BOTH.map(for_ranks))
});

/// How many calls two ranks shared, and how many there were. Each rank has one thread.
#[track_caller]
fn shared(mpi: &Mpi, arguments: &str) -> (u64, u64) {
    let program = &PROGRAMS.1[usize::from(mpi.name != OPEN_MPI.name)];
    let (done, report) = mpi.launch(program, 2, "echo $$ > pid$rank", arguments);
    assert_eq!(done.succeeds().out, Folder::new().launch(&PROGRAMS.0, 1, "", arguments).0.out);
    let entry = report.regions.into_iter().find(|entry| entry.calls > 0).unwrap();
    (entry.parallel_calls, entry.calls)
}

#[test]
fn a_worker_has_no_room_for_its_arrays() {
    for mpi in BOTH {
        assert_eq!(shared(mpi, "arrays 1 30"), (2, 3));
    }
    assert_eq!(shared(&OPEN_MPI, "arrays 1 70"), (3, 3));
}

#[test]
fn a_worker_has_no_room_for_its_temporaries() {
    assert_eq!(shared(&OPEN_MPI, "temporaries 1 30"), (2, 3));
}

#[test]
fn temporaries_that_rank_0_cannot_hold_alone_are_shared() {
    // They take 72 MB, and each rank has half.
    assert_eq!(shared(&OPEN_MPI, "temporaries 0 65"), (3, 3));
}

#[test]
fn a_rank_has_no_room_for_messages() {
    for rank in [0, 1] {
        assert_eq!(shared(&OPEN_MPI, &format!("arrays {rank} 0")), (0, 3));
    }
}

#[test]
fn rank_0_has_no_room_to_inspect_subscripts() {
    assert_eq!(shared(&OPEN_MPI, "gather 0 0"), (0, 1));
}
