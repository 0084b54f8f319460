//! Programs on ranks, under Open MPI and under MPICH: their messages, their settings and their faults.

mod faults;
mod irregular;
mod layouts;
mod memory;
mod messages;
mod process;
mod resident;
mod settings;
mod stand_ins;
mod sums;
#[path = "../support/mod.rs"]
mod support;

use stayput::launch::{Mpirun, Report};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};
use support::{Done, Folder};

/// The first argument of `kinds.c` that runs every kernel.
const ALL: &str = "lu,product,sweeps,halos,relax,edges";

/// Each send waits for its receiver, as the standard allows any send to.
const SYNCHRONOUS: &str = "-DMPI_Isend=MPI_Issend -DMPI_Send=MPI_Ssend";

struct Mpi {
    /// The ending of its commands' names on Debian.
    name: &'static str,
    program: OnceLock<PathBuf>,
    resident: OnceLock<PathBuf>,
}

static OPEN_MPI: Mpi = Mpi { name: "openmpi", program: OnceLock::new(), resident: OnceLock::new() };
static MPICH: Mpi = Mpi { name: "mpich", program: OnceLock::new(), resident: OnceLock::new() };
static BOTH: [&Mpi; 2] = [&OPEN_MPI, &MPICH];

fn kinds() -> PathBuf {
    support::repository().join("tests/ranks/kinds.c")
}

/// Runs a compiler on `source`, and gives the file that it writes.
fn build(compiler: &str, source: &Path, name: &str) -> PathBuf {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let words = compiler.split_whitespace().chain([source.to_str().unwrap(), "-o", built.to_str().unwrap()]);
    Folder::new().run(words.chain((!name.ends_with(".c")).then_some("-lm"))).succeeds_silently();
    built
}

/// What the plain build prints.
fn plain(arguments: &str) -> String {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| build("cc -O1 -ffp-contract=off", &kinds(), "kinds-plain"));
    Folder::new().launch(&PROGRAM, 1, "", arguments).0.out
}

impl Mpi {
    /// `kinds.c`, with synchronous sends.
    fn program(&self) -> &Path {
        static SOURCE: LazyLock<PathBuf> = LazyLock::new(|| build("stayput emit --mpi", &kinds(), "emitted-kinds.c"));
        let compiler = format!("mpicc.{} -O0 -fopenmp -ffp-contract=off {SYNCHRONOUS}", self.name);
        self.program.get_or_init(|| build(&compiler, &SOURCE, &format!("kinds-{}", self.name)))
    }

    /// Runs `program` on one thread in each rank. Each rank's shell first runs `prelude`, with its number in `$rank`.
    fn launch(&self, program: &Path, ranks: u32, prelude: &str, arguments: &str) -> (Done, Report) {
        let folder = Folder::new();
        let mpirun = Mpirun::on_this_machine(format!("mpirun.{}", self.name).into()).unwrap();
        let mut command = mpirun.command(ranks, "sh".as_ref());
        let script = format!(
            "rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}
             export UCX_TLS=self,sm OMP_NUM_THREADS=1 STAYPUT_FORCE=1 STAYPUT_REPORT=report.json
             {prelude}
             exec \"$0\" {arguments}"
        );
        command.args(["-c", &script]).arg(program);
        let done = folder.run([command.get_program()].into_iter().chain(command.get_args()));
        (done, Report::read(&folder.path("report.json")).unwrap())
    }

    fn run(&self, ranks: u32, prelude: &str, arguments: &str) -> (Done, Report) {
        self.launch(self.program(), ranks, prelude, arguments)
    }

    /// The report's entry for the only kernel that ran, once the output has proved right.
    #[track_caller]
    fn checked(&self, ranks: u32, prelude: &str, arguments: &str) -> stayput::launch::Entry {
        let (done, report) = self.run(ranks, prelude, arguments);
        assert_eq!(done.succeeds().out, plain(arguments));
        report.regions.into_iter().find(|entry| entry.calls > 0).unwrap()
    }
}
