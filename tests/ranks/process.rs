//! Signals, children, endings, limits, libraries and launchers: a program lives as it does under the plain compiler.

use crate::support::{Done, Folder, repository};
use crate::{BOTH, MPICH, Mpi, OPEN_MPI, build};
use stayput::launch::Report;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

const FLAGS: &str = "-O1 -fopenmp -ffp-contract=off -w -Wl,--no-as-needed -lm";
const THREADS: &str = "OMP_NUM_THREADS=3 STAYPUT_FORCE=1";

fn built(compiler: &str, name: &str) -> PathBuf {
    build(&format!("{compiler} {FLAGS}"), &repository().join("tests/ranks/process.c"), &format!("process-{name}"))
}

/// With more thread-local storage than a default stack holds.
static THREADED: LazyLock<PathBuf> = LazyLock::new(|| built("stayput cc -DBALLAST=10000000", "threaded"));

fn spread(mpi: &Mpi) -> &'static Path {
    static PROGRAMS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
    let compiler = format!("STAYPUT_MPICC=mpicc.{} stayput cc --mpi -DBALLAST=1", mpi.name);
    PROGRAMS[usize::from(mpi.name == MPICH.name)].get_or_init(|| built(&compiler, mpi.name))
}

#[track_caller]
fn assert_as_plain(done: &Done, case: &str) {
    static PLAIN: LazyLock<PathBuf> = LazyLock::new(|| built("cc -DBALLAST=1", "plain"));
    let wanted = Folder::new().launch(&PLAIN, 1, "", case).0;
    assert_eq!((done.code, &done.out), (wanted.code, &wanted.out), "{case}: {}", done.err);
}

#[track_caller]
fn on_threads(environment: &str, case: &str) -> Report {
    let (done, report) = Folder::new().launch(&THREADED, 1, environment, case);
    assert_as_plain(&done, case);
    report
}

#[track_caller]
fn on_ranks(mpi: &Mpi, prelude: &str, case: &str) -> Report {
    let (done, report) = mpi.launch(spread(mpi), 2, prelude, case);
    assert_as_plain(&done, case);
    report
}

#[test]
fn threads_take_no_signal_and_outlive_no_jump_or_fork() {
    for case in ["start", "sigwait", "warning", "jumps", "handled-trap", "fork", "jobs"] {
        assert!(on_threads(THREADS, case).ran_in_parallel(), "{case}");
    }
}

#[test]
fn a_trap_ends_the_program_from_any_thread_or_rank() {
    on_threads(THREADS, "trap");
    let (done, _) = OPEN_MPI.launch(spread(&OPEN_MPI), 2, "", "trap");
    assert_eq!((done.code, done.out.as_str()), (Some(128 + 8), ""), "{}", done.err);
}

#[test]
fn without_memory_or_threads_the_source_runs() {
    on_threads(THREADS, "no-room-for-rows");
    on_threads(THREADS, "no-room-for-temporary");
    assert!(!on_threads("OMP_NUM_THREADS=16 STAYPUT_FORCE=1", "no-threads").ran_in_parallel());
    assert!(!on_threads(&format!("{THREADS} OMP_STACKSIZE=900000G"), "none").ran_in_parallel());
}

#[test]
fn ranks_leave_signals_to_the_program() {
    for (mpi, case) in BOTH.into_iter().flat_map(|mpi| ["start", "warning", "jumps"].map(|case| (mpi, case))) {
        assert!(on_ranks(mpi, "echo $$ > pid$rank", case).ran_in_parallel(), "{case}");
    }
    ["sigwait", "broken-pipe", "handled-trap"].into_iter().for_each(|case| _ = on_ranks(&OPEN_MPI, "", case));
}

#[test]
fn rank_0_may_end_in_any_way_and_start_other_programs() {
    for mpi in BOTH {
        ["_exit", "exec", "child"].into_iter().for_each(|case| _ = on_ranks(mpi, "", case));
    }
    ["exec-with-variables", "failed-exec", "fork"].into_iter().for_each(|case| _ = on_ranks(&OPEN_MPI, "", case));
}

#[test]
fn every_kind_of_exec_ends_the_other_ranks() {
    ["execvpe", "fexecve", "execveat", "search"].into_iter().for_each(|case| _ = on_ranks(&OPEN_MPI, "", case));
}

#[test]
fn ranks_with_unlike_libm_share_only_kernels_without_it() {
    let ranks = |prelude| {
        let called = on_ranks(&OPEN_MPI, prelude, "waves").regions.into_iter().filter(|entry| entry.calls > 0);
        called.map(|entry| entry.ranks).collect::<Vec<_>>()
    };
    assert_eq!(ranks(""), [2, 2]);
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        assert_eq!(ranks("[ $rank = 0 ] || export GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2,-FMA"), [2, 1]);
    }
}

#[test]
fn slurms_tasks_run_the_program_once() {
    for mpi in BOTH {
        let task = |tasks, number| {
            let step = format!(
                "UCX_TLS=self,sm SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS={tasks} SLURM_PROCID={number}"
            );
            Folder::new().launch(spread(mpi), 1, &step, "child").0
        };
        let (alone, first) = (task(1, 0), task(2, 0));
        assert_as_plain(&alone, "child");
        assert_as_plain(&first, "child");
        assert_eq!((alone.err.as_str(), first.err.matches("--mpi=pmix").count()), ("", 1));
        task(2, 1).succeeds_silently();
    }
}

#[test]
fn what_starts_in_a_shell_of_srun_is_no_task() {
    let step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 SLURM_PTY_PORT=1";
    for mpi in BOTH {
        let folder = Folder::new();
        let shell = format!("UCX_TLS=self,sm {step} script -qec \"'{}' none >out\" /dev/null", spread(mpi).display());
        let done = folder.shell(&shell);
        assert_eq!(done.out, "");
        assert_as_plain(&Done { out: folder.read("out"), ..done }, "none");
    }
}

const LIBRARY: &str = "void fill(int n, double *a) {
#pragma scop
    for (int i = 0; i < n; i++) a[i] = 1.0 / (i + 1);
#pragma endscop
}";

#[test]
fn a_library_with_kernels_can_be_unloaded() {
    let host = r#"#include <dlfcn.h>
        #include <stdio.h>
        #include <unistd.h>
        static double a[1000];
        int main(void) {
            for (int round = 0; round < 3; round++) {
                void *library = dlopen("./libfill.so", RTLD_NOW);
                ((void (*)(int, double *))dlsym(library, "fill"))(1000, a);
                dlclose(library), usleep(20000);
                printf("%g %d\n", a[999], !dlopen("./libfill.so", RTLD_NOW | RTLD_NOLOAD));
            }
        }"#;
    let done = Folder::new().write("fill.c", LIBRARY).write("host.c", host).shell(&format!(
        "stayput cc -fPIC -shared fill.c -o libfill.so; cc host.c -o host; OMP_WAIT_POLICY=active {THREADS} ./host"
    ));
    assert_eq!(done.succeeds().out, "0.001 1\n".repeat(3));
}

#[test]
fn an_unloaded_library_leaves_no_buffers_with_the_workers() {
    let library = "void fold(int n, int m, double *a) {
        #pragma scop
            for (int i = 0; i < n; i++) {
                double t[m];
                for (int k = 0; k < m; k++) t[k] = a[i] * k;
                for (int k = 0; k < m; k++) a[i] += t[m - 1 - k];
            }
        #pragma endscop
        }";
    let host = r#"#include <dlfcn.h>
        #include <malloc.h>
        #include <stdio.h>
        static double a[12];
        int main(void) {
            long before;
            for (int round = 0; round < 10; round++) {
                void *library = dlopen("./libfold.so", RTLD_NOW);
                ((void (*)(int, int, double *))dlsym(library, "fold"))(12, 50000, a);
                dlclose(library);
                long used = mallinfo2().uordblks + mallinfo2().hblkhd;
                before = round ? before : used;
                if (used > before + 200000) return printf("%ld more bytes\n", used - before);
            }
        }"#;
    let folder = Folder::new();
    folder.write("fold.c", library).write("host.c", host);
    folder.shell("stayput cc -fPIC -shared fold.c -o libfold.so; cc host.c -o host").succeeds_silently();
    let (done, report) = folder.launch(&folder.path("host"), 1, THREADS, "");
    done.succeeds_silently();
    assert!(report.ran_in_parallel());
}

#[test]
#[ignore = "slow"]
fn the_executable_starts_the_job_however_its_library_was_linked() {
    let main = r#"#include <stdio.h>
        void fill(int n, double *a);
        static double a[1000], b[1000];
        int main(void) {
            fill(1000, a);
        #pragma scop
            for (int i = 0; i < 1000; i++) b[i] = 2 * a[i];
        #pragma endscop
            printf("%g\n", b[999]);
        }"#;
    let folder = Folder::new();
    folder.write("fill.c", LIBRARY).write("main.c", main).write("names", "{ global: fill; local: *; };");
    folder.shell("stayput cc --mpi -fPIC -c fill.c main.c").succeeds_silently();
    for flag in ["", "-Wl,-Bsymbolic-functions", "-Wl,--version-script=names"] {
        let links = format!(
            "stayput cc --mpi -shared fill.o {flag} -o libfill.so
             stayput cc --mpi main.o -L. -lfill -Wl,-rpath,$PWD -o main"
        );
        folder.shell(&links).succeeds_silently();
        let (done, report) = folder.launch(&folder.path("main"), 2, "STAYPUT_FORCE=1", "");
        assert_eq!(done.succeeds().out, "0.002\n");
        assert!(report.regions.iter().any(|entry| entry.file == "main.c" && entry.ranks == 2), "{flag}");
    }
}
