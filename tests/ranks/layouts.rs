//! Layouts that are chosen on each call, broadcasts, and the trees and blocks that ranks form.

use crate::support::{Folder, repository};
use crate::{ALL, MPICH, OPEN_MPI, SYNCHRONOUS, build, plain};
use stayput::launch::Entry;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The report's entry for the first kernel of `layouts.c` that ran, once the output has proved right.
#[track_caller]
fn checked(ranks: u32, prelude: &str, arguments: &str) -> Entry {
    static PROGRAMS: LazyLock<[PathBuf; 2]> = LazyLock::new(|| {
        let source = repository().join("tests/ranks/layouts.c");
        let emitted = build("stayput emit --mpi", &source, "emitted-layouts.c");
        let compiler = format!("mpicc.openmpi -O0 -fopenmp -ffp-contract=off {SYNCHRONOUS}");
        [build("cc -ffp-contract=off", &source, "layouts-plain"), build(&compiler, &emitted, "layouts")]
    });
    let (done, report) = OPEN_MPI.launch(&PROGRAMS[1], ranks, prelude, arguments);
    assert_eq!(done.succeeds().out, Folder::new().launch(&PROGRAMS[0], 1, "", arguments).0.out);
    report.regions.into_iter().find(|entry| entry.calls > 0).unwrap()
}

#[test]
fn the_network_decides_between_pipelines_and_transposition() {
    let inside = |byte_seconds: &str| {
        let prelude = format!(
            "printf 'version = 1\\nrank_start_seconds = 1e-9\\nlatency_seconds = 1e-9\\n\
             network_byte_seconds = {byte_seconds}' > machine$rank; export STAYPUT_MACHINE=machine$rank; unset STAYPUT_FORCE"
        );
        let entry = checked(3, &prelude, "sweeps 150");
        assert_eq!(entry.ranks, 3);
        entry.bytes.inside
    };
    // Two thirds of the array move between two sweeps.  In a pipeline, only the rows at the cuts do.
    assert_eq!(inside("1e-13"), 79 * 150 * 100 * 8);
    assert!(inside("2e-10") < 40 * 10 * 150 * 8);
}

#[test]
fn a_product_between_other_statements_has_three_axes() {
    // On 2 x 2 x 2 ranks each element's total crosses once. Without terms there is no third axis to cut.
    assert_eq!(checked(8, "export STAYPUT_GRAIN=40", "product,empty 40").bytes.inside, 40 * 40 * 8);
}

#[test]
fn panels_are_passed_on_along_rows_and_columns() {
    // With one box for each rank, and with several. Tiles of 2 also give the tree of commands three levels.
    for prelude in ["export STAYPUT_PIECE=200", "export STAYPUT_TILE=2"] {
        assert_eq!(checked(9, prelude, "cholesky 31").ranks, 9);
        assert_eq!(OPEN_MPI.checked(9, prelude, "lu 31 1").ranks, 9);
    }
}

#[test]
fn machines_take_blocks_of_the_grid() {
    let machines = "export MPIR_CVAR_NUM_CLIQUES=2 MPIR_CVAR_CLIQUES_BY_BLOCK=1 STAYPUT_TILE=3";
    let arguments = format!("{ALL} 25 2");
    assert_eq!(MPICH.run(8, machines, &arguments).0.succeeds().out, plain(&arguments));
}
