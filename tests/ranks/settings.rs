//! The variables and the file that steer a built program.

use crate::support::{Done, Folder};
use crate::{MPICH, OPEN_MPI, plain};

fn alone(folder: &Folder, environment: &str) -> Done {
    folder.launch(OPEN_MPI.program(), 1, environment, "halos 9 1").0
}

#[test]
fn a_bad_value_is_named() {
    let settings =
        "FORCE=yes TILE=0 GRAIN=-4 GRAIN=99999999999999999999 DEPTH=1.5 PIECE=8 MEMORY=4X MEMORY=nan MACHINE=.";
    for setting in settings.split(' ').map(|setting| format!("STAYPUT_{setting}")) {
        let done = alone(&Folder::new(), &setting).fails_saying(setting.split('=').next().unwrap());
        assert_eq!(done.out, "");
    }
}

#[test]
fn a_bad_machine_file_is_named_with_its_line() {
    let cases = [
        ("", "lacks the line `version = 1`"),
        ("version = 2", "has version 2"),
        ("version = 1\r\nlatency = 1", "machine:2: there is no figure `latency`"),
        ("version = 1\n\ncycle_seconds = 0", "machine:3: `cycle_seconds` must be"),
        ("version = 1\ncycle_seconds = 0,5", "machine:2: expected a line such as"),
        ("version = 1\ncache_bytes = 1\ncache_bytes = 2", "machine:3: this figure is given twice"),
        ("v\0e\0r\0", "is not UTF-8 text"),
    ];
    for (text, complaint) in cases {
        alone(Folder::new().write("machine", text), "STAYPUT_MACHINE=machine").fails_saying(complaint);
    }
}

#[test]
fn the_machines_figures_decide_whether_ranks_pay() {
    let ranks = |figures: &str| {
        let text = format!("\u{feff}# by hand\r\nversion = 1\r\nrank_start_seconds = 1e-9\r\n{figures}");
        let prelude = format!("printf '{text}' > machine$rank; export STAYPUT_FORCE=0 STAYPUT_MACHINE=machine$rank");
        OPEN_MPI.checked(2, &prelude, "halos 100 50").ranks
    };
    assert_eq!(ranks("latency_seconds = 1e-8\r\nnetwork_byte_seconds = 1e-12"), 2);
    assert_eq!(ranks("latency_seconds = 1 # a satellite"), 1);
}

#[test]
#[ignore = "slow"]
fn calibrate_writes_a_file_that_programs_read() {
    let folder = Folder::new();
    folder.shell("UCX_TLS=self,sm STAYPUT_MPICC=mpicc.mpich stayput calibrate -o 'my machine'").succeeds();
    let text = folder.read("my machine");
    assert_eq!(text.lines().filter(|line| line.contains(" = ")).count(), 8, "{text}");
    assert_eq!(folder.names(), ["my machine"]);
    let done = folder.run(["STAYPUT_MACHINE=my machine", MPICH.program().to_str().unwrap(), "halos", "9", "1"]);
    assert_eq!(done.succeeds().out, plain("halos 9 1"));
}

#[test]
fn memory_limits_what_a_worker_holds() {
    // On a grid of 2 by 2, a worker holds half of each factor and a quarter of the product: 16,000 bytes.
    let (done, report) = OPEN_MPI.run(4, "export STAYPUT_MEMORY=15999", "product 40 1");
    assert!(done.err.contains("runs on rank 0 alone: no grid of 4 ranks fits STAYPUT_MEMORY"), "{}", done.err);
    assert_eq!((done.out, report.ran_in_parallel()), (plain("product 40 1"), false));
    assert_eq!(OPEN_MPI.checked(4, "export STAYPUT_MEMORY=16000", "product 40 1").ranks, 4);
}
