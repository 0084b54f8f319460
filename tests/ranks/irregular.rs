//! Inspected and global arrays.

use crate::support::{Folder, repository};
use crate::{BOTH, Mpi, OPEN_MPI, build};
use stayput::launch::Entry;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The plain build of a source, and one for each MPI library.
struct Program([PathBuf; 3]);

static IRREGULAR: LazyLock<Program> = LazyLock::new(|| Program::new("tests/ranks/irregular.c", ""));
static LOOKUP: LazyLock<Program> = LazyLock::new(|| Program::new("examples/table-lookup.c", ""));

impl Program {
    fn new(source: &str, flags: &str) -> Program {
        let source = repository().join(source);
        let name = format!("kinds-{}", source.file_stem().unwrap().display());
        let emitted = build(&format!("stayput emit --mpi {flags}"), &source, &format!("emitted-{name}.c"));
        let compile = |compiler: &str, source: &Path| {
            build(&format!("{compiler} -O0 -fopenmp -ffp-contract=off"), source, &format!("{name}-{compiler}"))
        };
        Program([compile("cc", &source), compile("mpicc.openmpi", &emitted), compile("mpicc.mpich", &emitted)])
    }

    fn built(&self, mpi: &Mpi) -> &Path {
        &self.0[if mpi.name == "openmpi" { 1 } else { 2 }]
    }

    /// The report's entry for the only kernel that ran, once the output has proved right.
    #[track_caller]
    fn run(&self, mpi: &Mpi, ranks: u32, settings: &str, arguments: &str) -> Entry {
        let (done, report) = mpi.launch(self.built(mpi), ranks, &format!("export STAYPUT_TILE= {settings}"), arguments);
        assert_eq!(done.succeeds().out, Folder::new().launch(&self.0[0], 1, "", arguments).0.out);
        let entry = report.regions.into_iter().find(|entry| entry.calls > 0).unwrap();
        assert_eq!(entry.ranks, ranks);
        entry
    }
}

fn moved(entry: &Entry) -> u64 {
    entry.bytes.entry + entry.bytes.inside + entry.bytes.exit
}

fn factors(entry: &Entry) -> Vec<(&str, u64)> {
    entry.arrays.iter().map(|array| (array.name.as_str(), array.factor)).collect()
}

#[test]
fn more_memory_never_moves_more() {
    // The table has 8,000 bytes.
    for mpi in BOTH {
        let limits = [3_000, 5_000, 10_000];
        let runs = limits.map(|limit| LOOKUP.run(mpi, 4, &format!("STAYPUT_MEMORY={limit}"), "60 1000 9"));
        assert_eq!(runs.each_ref().map(|run| factors(run)[0]), [("table", 1), ("table", 2), ("table", 4)]);
        assert!(runs.is_sorted_by(|less, more| moved(less) > moved(more)), "{runs:?}");
        for (run, limit) in runs.iter().zip(limits) {
            assert!(run.arrays.iter().map(|array| array.held_bytes).sum::<u64>() + run.arrays[0].other_bytes <= limit);
        }
    }
}

#[test]
fn copies_are_made_only_where_they_save_traffic() {
    let [best, none] =
        ["best", "none"].map(|rule| LOOKUP.run(&OPEN_MPI, 5, &format!("STAYPUT_REPLICATE={rule}"), "2000 20000 25"));
    assert_eq!(
        (factors(&best), factors(&none)),
        (vec![("table", 5), ("weight", 5)], vec![("table", 1), ("weight", 1)])
    );
    assert!(2 * moved(&best) < moved(&none), "{best:?} {none:?}");
    let (predicted, saved) =
        (best.arrays[0].saved_bytes as f64, (none.arrays[0].moved_bytes - best.arrays[0].moved_bytes) as f64);
    assert!((predicted / saved - 1.0).abs() < 0.1, "{predicted} {saved}");
    assert_eq!(factors(&LOOKUP.run(&OPEN_MPI, 4, "", "50 400000 2")), [("table", 1), ("weight", 1)]);
}

#[test]
fn the_optimum_beats_the_greedy_rule_when_arrays_compete() {
    // There is room for a whole copy of one of the two.
    let run = |rule| IRREGULAR.run(&OPEN_MPI, 4, &format!("STAYPUT_MEMORY=90000 STAYPUT_REPLICATE={rule}"), "compete");
    let [best, greedy] = ["best", "greedy"].map(run);
    assert_eq!((factors(&best), factors(&greedy)), (vec![("rare", 1), ("hot", 4)], vec![("rare", 4), ("hot", 1)]));
    assert!(2 * moved(&best) < moved(&greedy), "{best:?} {greedy:?}");
}

#[test]
fn rank_0_serves_what_the_sample_did_not_see() {
    for (mpi, settings) in BOTH.into_iter().zip(["OMP_NUM_THREADS=2", "STAYPUT_MEMORY=20000"]) {
        let table = IRREGULAR.run(mpi, 3, settings, "drift").arrays.remove(0);
        assert!(table.bytes == 16 && table.remote_reads > 0, "{table:?}");
    }
}

#[test]
fn a_subscript_that_reaches_an_output_undoes_the_call() {
    for mpi in BOTH {
        assert_eq!(IRREGULAR.run(mpi, 3, "", "astray").calls, 1);
    }
}

#[test]
fn each_call_inspects_again_and_sends_just_what_is_read() {
    // In four of five steps each of four ranks gets one element, and three in the second call.
    for mpi in BOTH {
        assert_eq!(IRREGULAR.run(mpi, 4, "", "gather").bytes.inside, 4 * 4 * (1 + 3) * 8);
    }
}

#[test]
fn a_limit_below_one_copy_names_the_array() {
    let fails = |settings: &str, words| {
        let done = OPEN_MPI.launch(LOOKUP.built(&OPEN_MPI), 4, &format!("export {settings}"), "1000 10000 2").0;
        assert_eq!(done.fails_saying(words).out, "");
    };
    fails("STAYPUT_MEMORY=10k", "for its block of one copy of `table`");
    fails("STAYPUT_REPLICATE=all", "STAYPUT_REPLICATE is \"all\", but must be none, greedy or best");
}

#[test]
#[ignore = "slow"]
fn every_array_can_be_global() {
    let program = Program::new("examples/adi.c", "--layout global");
    for (mpi, rule) in BOTH.into_iter().zip(["greedy", "best"]) {
        let run = program.run(mpi, 3, &format!("STAYPUT_REPLICATE={rule}"), "40 3");
        assert!(run.arrays.len() > 1 && run.arrays.iter().any(|array| array.writes > 0), "{run:?}");
    }
}
