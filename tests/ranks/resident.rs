//! Shared loops on ranks, whose arrays live there for the whole run.

use crate::support::{Folder, repository};
use crate::{BOTH, Mpi, OPEN_MPI};
use stayput::launch::Report;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const EVERYTHING: &str = "source,sums,files,full,library,heap,child,handler,environment,homes,last,destructor,copies";

/// Builds the files of `resident/` into a program, with the compiler that `command` names.
fn built(command: &str, name: &str) -> PathBuf {
    let (folder, program) = (Folder::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("resident-{name}")));
    let script = format!(
        "cc -O1 -c \"$0/unseen.c\"
         {command} -O1 -ffp-contract=off \"$0/main.c\" \"$0/plate.c\" unseen.o -o \"$1\" -lm"
    );
    let sources = repository().join("tests/ranks/resident");
    folder.run(["sh", "-ec", &script, sources.to_str().unwrap(), program.to_str().unwrap()]).succeeds_silently();
    program
}

fn wanted(arguments: &str) -> String {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| built("cc", "plain"));
    Folder::new().launch(&PROGRAM, 1, "", arguments).0.succeeds().out
}

impl Mpi {
    fn resident(&self) -> &Path {
        let command = format!("STAYPUT_MPICC=mpicc.{} stayput cc --auto --mpi", self.name);
        self.resident.get_or_init(|| built(&command, self.name))
    }

    /// Gives the report and the errors, once the output has proved right.
    #[track_caller]
    fn agrees(&self, ranks: u32, prelude: &str, arguments: &str) -> (Report, String) {
        let (done, report) = self.launch(self.resident(), ranks, prelude, arguments);
        let done = done.succeeds();
        assert_eq!(done.out, wanted(arguments), "{arguments}");
        (report, done.err)
    }
}

/// The calls of the loop at this line of `plate.c` that several ranks shared, and all its calls.
fn spread(report: &Report, line: u32) -> (u64, u64) {
    let entry = report.regions.iter().find(|own| own.file.ends_with("plate.c") && own.line == line).unwrap();
    (if entry.ranks > 1 { entry.parallel_calls } else { 0 }, entry.calls)
}

const SWEEP: u32 = 19;

#[test]
fn the_program_never_sees_a_stale_value() {
    for (mpi, ranks, more) in [(BOTH[0], 3, ""), (BOTH[1], 2, ""), (BOTH[0], 4, ",keyless")] {
        let (report, _) = mpi.agrees(ranks, "", &format!("{EVERYTHING}{more} 260 2"));
        // Only the one under a signal handler, in each pass, stays on rank 0.
        let (shared, all) = spread(&report, SWEEP);
        assert_eq!(all - shared, 2, "{}{more}", mpi.name);
    }
    OPEN_MPI.agrees(2, "export OMP_NUM_THREADS=3", &format!("{EVERYTHING} 37 2"));
    OPEN_MPI.agrees(2, "unset STAYPUT_FORCE", &format!("{EVERYTHING} 700 2"));
}

#[test]
fn a_step_moves_its_halos_and_the_elements_that_the_program_touches() {
    let bytes = |steps: u32| {
        let (report, _) = OPEN_MPI.agrees(3, "", &format!("source,sums,swap 1000 {steps}"));
        let sweep = report.regions.iter().find(|own| own.file.ends_with("plate.c") && own.line == SWEEP).unwrap();
        (report.regions.iter().map(|own| own.bytes.entry + own.bytes.exit).sum::<u64>(), sweep.step_bytes.unwrap())
    };
    let has_keys = std::fs::read_to_string("/proc/cpuinfo").unwrap().contains(" ospke");
    let (halos, probes) = (4 * 8 * 1002, if has_keys { 200 } else { 2 * 4096 });
    let (more, reported) = bytes(16);
    let each_pass = (more - bytes(8).0) / 8;
    assert!((3 * reported).abs_diff(each_pass) < each_pass / 10, "{reported} in a third of {each_pass}");
    assert!((3 * halos..3 * halos + probes + 8000).contains(&each_pass), "{each_pass}");
}

/// For each run, with so many ranks and threads: the loops that all its ranks shared in so many calls.
fn loops_on_all_ranks(source: &str, runs: [(u32, u32); 2], calls: u64) -> [usize; 2] {
    let (folder, source) = (Folder::new(), repository().join(source));
    let script = "STAYPUT_MPICC=mpicc.openmpi stayput cc --auto --mpi -O1 \"$0\" -o spread -lm
                  cc -O1 \"$0\" -lm; ./a.out";
    let wanted = folder.run(["sh", "-ec", script, source.to_str().unwrap()]).succeeds().out;
    runs.map(|(ranks, threads)| {
        let (done, report) =
            OPEN_MPI.launch(&folder.path("spread"), ranks, &format!("export OMP_NUM_THREADS={threads}"), "");
        assert_eq!(done.succeeds().out, wanted, "{ranks} ranks");
        report.regions.iter().filter(|entry| entry.ranks == ranks && entry.parallel_calls >= calls).count()
    })
}

#[test]
fn orders_answers_and_sums_take_a_tree_of_many_ranks() {
    assert_eq!(loops_on_all_ranks("tests/ranks/resident/steady.c", [(5, 2), (11, 1)], 24), [7, 7]);
}

#[test]
fn ranks_of_one_thread_add_in_place() {
    let loops = loops_on_all_ranks("tests/whole/programs/scatters-in-place.c", [(2, 1), (5, 1)], 6);
    assert!(loops.iter().all(|count| *count >= 4), "{loops:?}");
    let loops = loops_on_all_ranks("tests/whole/programs/odd-scatters.c", [(2, 1), (3, 1)], 3);
    assert!(loops.iter().all(|count| *count >= 2), "{loops:?}");
}

#[test]
fn a_periodic_sparse_product_moves_only_its_halos() {
    let folder = Folder::new();
    folder.write(
        "ring.c",
        "#include <stdio.h>
         #include <stdlib.h>
         int main(int argc, char **argv) {
             int n = 200000, *start = malloc((n + 1) * sizeof(int)), *column = malloc(2 * n * sizeof(int));
             double *x = malloc(n * sizeof *x), *y = malloc(n * sizeof *y), *old;
             for (int i = 0; i <= n; i++) start[i] = 2 * i;
             for (int i = 0; i < n; i++) column[2 * i] = (i + n - 100) % n, column[2 * i + 1] = (i + 100) % n, x[i] = i % 7;
             for (int step = atoi(argv[1]); step > 0; step--, old = x, x = y, y = old)
                 for (int i = 0; i < n; i++) {
                     double sum = 0;
                     for (int k = start[i]; k < start[i + 1] && sum < 1e300; k++) sum += x[column[k]] / 3;
                     y[i] = sum;
                 }
             printf(\"%a %a\\n\", x[0], x[n - 1]);
         }",
    );
    let script = "STAYPUT_MPICC=mpicc.openmpi stayput cc --auto --mpi -O1 ring.c -o spread; cc -O1 ring.c; ./a.out 20";
    let wanted = folder.shell(script).succeeds().out;
    let [fewer, more] = ["10", "20"].map(|steps| OPEN_MPI.launch(&folder.path("spread"), 4, "", steps));
    let bytes = |report: &Report| report.regions.iter().map(|entry| entry.bytes.entry + entry.bytes.exit).sum::<u64>();
    let (halos, each_step) = (8 * 100 * 8, (bytes(&more.1) - bytes(&fewer.1)) / 10);
    assert_eq!(more.0.succeeds().out, wanted);
    assert!((halos..halos * 3 / 2).contains(&each_step), "{each_step}");
}

/// A folder in which `plain/a.out` and `a.out` are built from a file of `resident/`.
fn built_both_ways(name: &str, [plain, ours]: [&str; 2]) -> Folder {
    let (folder, source) = (Folder::new(), repository().join("tests/ranks/resident").join(name));
    let script = format!(
        "export STAYPUT_MPICC=mpicc.openmpi STAYPUT_MPIFC=mpifort.openmpi; mkdir plain
         {plain} -O2 \"$0\" -o plain/a.out; stayput {ours} --auto --mpi -O2 \"$0\""
    );
    folder.run(["sh", "-ec", &script, source.to_str().unwrap()]).succeeds_silently();
    folder
}

#[test]
fn blocks_are_lent_downwards_and_laid_out_anew_when_their_memory_is_reused() {
    let folder = built_both_ways("blocks.c", ["cc", "cc"]);
    let (done, report) = OPEN_MPI.launch(&folder.path("a.out"), 5, "", "");
    assert_eq!(done.succeeds().out, folder.shell("plain/a.out").out);
    let last = report.regions.iter().max_by_key(|entry| entry.line).unwrap();
    assert_eq!((last.ranks, last.parallel_calls), (5, 9));
}

#[test]
fn a_loop_over_one_tile_leaves_its_sweeps_to_the_ranks() {
    let folder = built_both_ways("tiles.c", ["cc", "cc"]);
    let (done, report) = OPEN_MPI.launch(&folder.path("a.out"), 3, "", "1 12");
    assert_eq!(done.succeeds().out, folder.shell("plain/a.out 1 12").out);
    let step = report.regions.iter().filter_map(|entry| entry.step_bytes).max().unwrap();
    assert!(step < 8 * 8 * 400, "{step}");
}

#[test]
fn a_grid_moves_only_its_halos_however_its_edges_are_spelled() {
    let folder = built_both_ways("periodic.c", ["cc", "cc"]);
    for way in "%mcitdw".chars() {
        let [fewer, more] = [8, 16].map(|steps| {
            let (done, report) = OPEN_MPI.launch(&folder.path("a.out"), 4, "", &format!("{way} {steps}"));
            assert_eq!(done.succeeds().out, folder.shell(&format!("plain/a.out {way} {steps}")).out, "{way}");
            report.regions.iter().map(|entry| entry.bytes.entry + entry.bytes.inside + entry.bytes.exit).sum::<u64>()
        });
        let rows = (more - fewer) / 8 / (256 * 8);
        assert!((6..=9).contains(&rows), "{rows} rows in each step of `{way}`");
    }
}

/// The launcher adds its own words to those of a program that fails. Gives the most ranks that shared a loop.
#[track_caller]
fn ends_alike(folder: &Folder, ranks: u32, threads: u32, arguments: &str) -> u32 {
    let wanted = folder.shell(&format!("cd plain; exec ./a.out {arguments} >out"));
    let prelude = format!("export OMP_NUM_THREADS={threads}; [ $rank != 0 ] || exec >{}", folder.path("out").display());
    let prelude = format!("{prelude}; STAYPUT_REPORT=$PWD/report.json; cd {}", folder.path("").display());
    let (done, report) = OPEN_MPI.launch(&folder.path("a.out"), ranks, &prelude, arguments);
    assert_eq!(folder.read("out"), folder.read("plain/out"), "{arguments}");
    assert_eq!(folder.read("log"), folder.read("plain/log"), "{arguments}");
    assert!(done.err.starts_with(&wanted.err), "{arguments}: {}\nagainst\n{}", done.err, wanted.err);
    assert!(wanted.code.is_none_or(|code| done.code == Some(code)) && done.code != Some(124), "{arguments}: {done:?}");
    report.regions.iter().filter(|entry| entry.parallel_calls >= 4).map(|entry| entry.ranks).max().unwrap_or(0)
}

/// The digits make a cell print (1), exit (2), fail an assertion (3), divide by zero (4) or trap (5).
#[test]
fn a_loop_on_ranks_prints_in_order_and_ends_at_its_first_stop() {
    let folder = built_both_ways("checks.c", ["cc", "cc"]);
    assert_eq!(ends_alike(&folder, 5, 1, "11"), 5);
    assert_eq!(ends_alike(&folder, 3, 2, "24"), 3);
    ends_alike(&folder, 4, 1, "32");
    ends_alike(&folder, 2, 1, "42");
    ends_alike(&folder, 4, 1, "25");
    let folder = built_both_ways("checks.f90", ["gfortran", "fc"]);
    assert_eq!(ends_alike(&folder, 4, 1, ""), 4);
    assert_eq!(ends_alike(&folder, 2, 3, ""), 2);
}

/// The last rank overflows in a call that it does not answer.
#[test]
fn a_stop_tells_the_flags_that_workers_still_owe() {
    let folder = Folder::new();
    folder.write(
        "grow.f90",
        "real, allocatable :: a(:)
         allocate(a(50000))
         do i = 1, size(a); a(i) = merge(1e10, 1.0, i > 49000); end do
         do k = 1, 7
           call grow(a, size(a))
           print *, k
         end do
         if (command_argument_count() > 0) call execute_command_line('true')
         stop 'done'
         end
         subroutine grow(a, n)
         real a(n)
         do i = 1, n; a(i) = a(i) * 2e4; end do
         end",
    );
    let script =
        "STAYPUT_MPIFC=mpifort.openmpi STAYPUT_MPICC=mpicc.openmpi stayput fc --auto --mpi -O1 grow.f90 -o spread
                  gfortran -O1 grow.f90; ./a.out";
    let wanted = folder.shell(script).succeeds();
    assert!(wanted.err.contains("IEEE_OVERFLOW_FLAG"));
    for arguments in ["", "home"] {
        let (done, report) = OPEN_MPI.launch(&folder.path("spread"), 4, "", arguments);
        assert_eq!((&done.out, &done.err), (&wanted.out, &wanted.err));
        assert!(report.regions.iter().any(|entry| entry.ranks == 4 && entry.parallel_calls == 7));
    }
}

#[test]
fn rank_0_holds_no_whole_array_even_to_write_and_read_it() {
    let peak = |n: u64| OPEN_MPI.agrees(4, "", &format!("files,peak {n} 1")).1.trim().parse::<u64>().unwrap() * 1024;
    let array = 8 * 4000 * 4000;
    // It has a quarter of three arrays while it reads the file.
    assert!(peak(4000) - peak(10) < array * 3 / 4 + (16 << 20));
}

#[test]
fn a_worker_without_room_leaves_the_loops_to_rank_0() {
    let (report, _) = OPEN_MPI.agrees(2, "[ $rank = 0 ] || ulimit -d 200000", "sums 4000 1");
    assert_eq!(spread(&report, SWEEP).0, 0);
}

#[test]
fn a_fault_or_a_killed_rank_ends_the_job() {
    for mpi in BOTH {
        let crashed = mpi.launch(mpi.resident(), 2, "", "crash 100 1").0;
        assert!(crashed.code != Some(0) && (crashed.out + &crashed.err).contains("Segmentation fault"));
        let killer = "[ $rank = 0 ] || (sleep 1; kill -9 $$) &";
        let killed = mpi.launch(mpi.resident(), 2, killer, "sums 100 1000000000 >/dev/null").0;
        assert!(killed.code.is_some_and(|code| code != 124) && (killed.out + &killed.err).contains("Killed"));
    }
}

#[test]
fn untouched_pages_of_initialised_arrays_are_not_taken_for_zeros() {
    let folder = Folder::new();
    folder.write(
        "table.c",
        "#include <stdio.h>
         double a[100003] = {[0 ... 100002] = 1.5}, b[100003];
         int main(void) {
             for (int i = 0; i < 100003; i++) b[i] = a[i] / (1 + i % 3);
             int wrong = 0;
             for (int i = 0; i < 100003; i++) if (b[i] != 1.5 / (1 + i % 3)) printf(\"%d\", wrong++);
         }",
    );
    folder.shell("STAYPUT_MPICC=mpicc.openmpi stayput cc --auto --mpi -O1 -mcmodel=medium table.c").succeeds_silently();
    let (done, report) = OPEN_MPI.launch(&folder.path("a.out"), 3, "", "");
    done.succeeds_silently();
    assert_eq!(report.regions.iter().map(|own| own.ranks).max(), Some(3));
}

#[test]
fn a_program_with_its_own_allocator_keeps_its_loops_on_threads() {
    let folder = Folder::new();
    folder.write(
        "pool.c",
        "static char pool[1 << 26];
         static unsigned long used;
         void *malloc(unsigned long bytes) { return pool + (used += bytes / 16 * 16 + 16) - bytes / 16 * 16 - 16; }
         void free(void *block) {}
         double a[500000];
         int main(void) {
             for (int i = 0; i < 500000; i++)
                 for (a[i] = i; a[i] > 1;) a[i] /= 3;
             return a[1] != 1;
         }",
    );
    let said = folder.shell("stayput cc --auto --mpi --remarks -O1 pool.c").succeeds().err;
    assert!(said.contains("has a `malloc` of its own") && !said.contains("bug"), "{said}");
}

#[test]
fn explain_names_the_statements_that_fetch() {
    let folder = Folder::new();
    folder.write(
        "wave.c",
        "#include <stdio.h>
         #include <stdlib.h>
         int main(int argc, char **argv) {
             int n = atoi(argv[1]), *hits = calloc(n, sizeof *hits);
             double *u = calloc(n, sizeof *u);
             for (int step = 0; step < argc; step++) {
                 for (int i = 0; i < n; i++) u[i] = u[i] / (1 + i) + step;
                 hits[step]++;
                 printf(\"%g\\n\", u[n / 2]);
             }
             return fwrite(u, sizeof *u, n, stdout) == 0;
         }",
    );
    let said = folder.shell("stayput explain --auto --ranks 2 wave.c").succeeds().out;
    let fetching = said.lines().filter(|line| line.ends_with("fetches what it touches of `u`"));
    assert_eq!(Vec::from_iter(fetching.map(|line| line.split(':').nth(1).unwrap())), ["9", "11"], "{said}");
    assert!(said.contains("wave.c:7, in `main`: loop `i` is shared among ranks and threads"), "{said}");
}

/// Each rank has a network namespace of its own, joined to the launcher's by a bridge. All end with the test.
#[test]
#[ignore = "needs root and iproute2"]
fn arrays_stay_right_over_tcp() {
    let script = r#"
        ip link set lo up; ip link add hub type bridge; ip address add 10.9.0.1/24 dev hub; ip link set hub up
        mount -t tmpfs none /run
        for k in 0 1 2; do
            ip netns add rank$k; ip link add port$k type veth peer name wire netns rank$k
            ip link set port$k master hub up
            ip netns exec rank$k sh -ec "ip address add 10.9.0.1$k/24 dev wire; ip link set wire up; ip link set lo up"
        done
        export PMIX_MCA_ptl_tcp_if_include=hub PMIX_MCA_ptl_tcp_remote_connections=1 STAYPUT_FORCE=1 OMP_NUM_THREADS=1
        export PMIX_MCA_ptl_base_if_include=hub PMIX_MCA_ptl_base_remote_connections=1
        mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca btl self,tcp -n 3 \
            --mca btl_tcp_if_include 10.9.0.0/24 sh -c 'exec ip netns exec rank$OMPI_COMM_WORLD_RANK "$@"' sh "$0" $1
        ip netns exec rank2 cat /sys/class/net/wire/statistics/tx_bytes >&2"#;
    let (program, arguments) = (OPEN_MPI.resident().to_str().unwrap(), format!("{EVERYTHING} 260 2"));
    let done = Folder::new().run(["unshare", "--net", "--mount", "sh", "-ec", script, program, &arguments]).succeeds();
    assert_eq!(done.out, wanted(&arguments));
    assert!(done.err.lines().last().unwrap().parse::<u64>().unwrap() > 8 * 260 * 260, "{}", done.err);
}

#[test]
fn a_check_holds_the_ranks_against_the_source() {
    let sources = ["main.c", "plate.c", "unseen.c"].map(|name| repository().join("tests/ranks/resident").join(name));
    let words = "stayput check --auto --ranks 3".split(' ').chain(sources.iter().map(|own| own.to_str().unwrap()));
    let done = Folder::new().run(words.chain(["--", "source,homes", "120", "2"])).succeeds();
    assert!(
        done.err.contains(&format!("plate.c:{SWEEP}: the same bits in every call compared (5 of 5), on 3 ranks")),
        "{}",
        done.err
    );
}
