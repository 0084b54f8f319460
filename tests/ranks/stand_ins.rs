//! Marked kernels in a loop that stays as written give way to shared loops, whose arrays remain on the ranks.

use crate::support::{Folder, repository};
use crate::{BOTH, Mpi, OPEN_MPI, SYNCHRONOUS, build};
use stayput::launch::Report;
use std::path::PathBuf;
use std::sync::LazyLock;

/// The plain build, and one for each of [`BOTH`].
static PROGRAMS: LazyLock<(PathBuf, [PathBuf; 2])> = LazyLock::new(|| {
    let (source, flags) = (repository().join("tests/ranks/converge.c"), "-O1 -ffp-contract=off");
    let for_ranks = |mpi: &Mpi| {
        let (folder, name) = (Folder::new(), mpi.name);
        let program = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("converge-{name}"));
        let script =
            format!("STAYPUT_MPICC='mpicc.{name} {SYNCHRONOUS}' stayput cc --mpi {flags} \"$0\" -o \"$1\" -lm");
        folder.run(["sh", "-ec", &script, source.to_str().unwrap(), program.to_str().unwrap()]).succeeds_silently();
        program
    };
    (build(&format!("cc {flags}"), &source, "converge-plain"), BOTH.map(for_ranks))
});

#[track_caller]
fn run(mpi: &Mpi, ranks: u32, prelude: &str, arguments: &str) -> Report {
    let program = &PROGRAMS.1[usize::from(mpi.name != OPEN_MPI.name)];
    let (done, report) = mpi.launch(program, ranks, prelude, arguments);
    assert_eq!(done.succeeds().out, Folder::new().launch(&PROGRAMS.0, 1, "", arguments).0.out);
    report
}

fn bytes(report: &Report) -> u64 {
    report.regions.iter().map(|entry| entry.bytes.entry + entry.bytes.inside + entry.bytes.exit).sum()
}

/// Those of the kernel at this line, and those of its stand-in.
fn parallel_calls(report: &Report, line: u32) -> Vec<u64> {
    report.regions.iter().filter(|entry| entry.kernel_line == line).map(|entry| entry.parallel_calls).collect()
}

const SMOOTH: u32 = 9;
const COMPARE: u32 = 14;

#[test]
fn a_further_pass_moves_its_halos_and_no_array() {
    let [few, many] = ["202 5 99", "202 15 99"].map(|arguments| bytes(&run(&OPEN_MPI, 2, "", arguments)));
    let (halos, each_pass) = (2 * 200 * 8, (many - few) / 10);
    assert!((halos..halos + 800).contains(&each_pass), "{each_pass}");
}

#[test]
fn a_statement_that_reads_an_array_fetches_only_that() {
    let [never, twice] = ["300 9 99", "300 9 4"].map(|arguments| bytes(&run(&OPEN_MPI, 2, "", arguments)));
    assert!((twice - never).abs_diff(300 * 300 * 8) < 20000, "{never} and {twice} bytes");
}

#[test]
fn nothing_hangs_when_every_send_is_synchronous() {
    for (mpi, ranks) in BOTH.into_iter().zip([6, 4]) {
        assert_eq!(parallel_calls(&run(mpi, ranks, "", "23 7 3"), SMOOTH), [1, 6]);
    }
}

#[test]
fn a_kernel_that_may_round_otherwise_gives_way_whatever_the_ranks() {
    for ranks in [1, 2] {
        let report = run(&OPEN_MPI, ranks, "export OMP_NUM_THREADS=2", "100 4 99");
        assert_eq!(parallel_calls(&report, COMPARE), [0, 4], "{ranks} ranks");
    }
}

#[test]
fn a_loop_too_small_to_pay_stays_on_rank_0() {
    assert_eq!(bytes(&run(&OPEN_MPI, 2, "unset STAYPUT_FORCE", "30 200 999")), 0);
}

#[test]
fn arrays_go_out_once_enough_passes_have_shown_that_it_pays() {
    let machine = "printf 'version = 1\\nrank_start_seconds = 1\\nlatency_seconds = 1e-12' > machine$rank";
    let prelude = format!("unset STAYPUT_FORCE; {machine}; export STAYPUT_MACHINE=machine$rank");
    let report = run(&OPEN_MPI, 2, &prelude, "200 300 999");
    // Whether they then stay out is up to the clock.
    assert!(matches!(parallel_calls(&report, SMOOTH)[..], [0, 1..300]), "{report:?}");
}

#[test]
fn a_kernel_that_is_too_hard_to_plan_for_ranks_gives_way_when_forced() {
    let folder = Folder::new();
    folder.write(
        "stream.c",
        "#include <stdio.h>
         #include <stdlib.h>
         static const int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
         static void stream(int nx, int ny, int steps, const char *wall, double *f, double *g) {
         #pragma scop
             for (int t = 0; t < steps; t++) {
                 for (int y = 0; y < ny; y++)
                     for (int x = 0; x < nx; x++) {
                         int cell = y * nx + x;
                         if (wall[cell]) continue;
                         for (int q = 0; q < 9; q++) {
                             int from = (y - cy[q] + ny) % ny * nx + (x - cx[q] + nx) % nx;
                             g[cell * 9 + q] = wall[from] ? f[cell * 9 + 8 - q] + 1 : f[from * 9 + q] / 3;
                         }
                     }
                 double *old = f;
                 f = g, g = old;
             }
         #pragma endscop
         }
         int main(int argc, char **argv) {
             int n = atoi(argv[1]);
             double *f = calloc(9 * n * n, sizeof *f), *g = calloc(9 * n * n, sizeof *g), total = 0;
             char *wall = calloc(n * n, 1);
             for (int k = 0; k < n * n; k++) wall[k] = k % 17 == 3;
             stream(n, n, 200, wall, f, g);
             for (int k = 0; k < 9 * n * n; k++) total += f[k] * (k % 7);
             printf(\"%a\\n\", total);
         }",
    );
    let script = "STAYPUT_MPICC=mpicc.openmpi stayput cc --mpi -O1 stream.c -o spread; cc -O1 stream.c; ./a.out 90";
    let wanted = folder.shell(script).succeeds().out;
    let (done, report) = OPEN_MPI.launch(&folder.path("spread"), 3, "", "90");
    assert_eq!(done.succeeds().out, wanted);
    assert_eq!((parallel_calls(&report, 6), parallel_calls(&report, 7)), (vec![0], vec![200]));
}
