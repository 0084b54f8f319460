//! Other build systems, and newer compilers and libraries, on a whole program. `make test-all` installs them.

use crate::assert_parallel;
use crate::link::{ANSWER, FORTRAN_ANSWER, program};
use crate::support::{Folder, clang};
use std::path::Path;

const C: &str = "main.c sweep.c wave.c";
const FORTRAN: &str = "store.f90 through.f90 top.f90 smooth.f90";

const CMAKE: &str = "cmake_minimum_required(VERSION 3.19)
project(both C Fortran)
add_library(parts STATIC sweep.c wave.c)
add_executable(c main.c)
target_link_libraries(c parts m)
add_executable(fortran smooth.f90 top.f90 through.f90 store.f90)
";

const MESON: &str = "project('both', 'c', 'fortran')
parts = static_library('parts', 'sweep.c', 'wave.c')
executable('c', 'main.c', link_with: parts, link_args: '-lm')
executable('fortran', 'smooth.f90', 'top.f90', 'through.f90', 'store.f90')
";

const CONFIGURE: &str = "AC_INIT([c], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_RANLIB
AC_CHECK_LIB([m], [sqrt])
AC_OUTPUT([Makefile])
";

const AUTOMAKE: &str = "bin_PROGRAMS = c
c_SOURCES = main.c
c_LDADD = libparts.a
noinst_LIBRARIES = libparts.a
libparts_a_SOURCES = sweep.c wave.c
";

const ONE_WORD: &str = "export CC=stayput-cc FC=stayput-fc STAYPUT_FLAGS=--auto";

fn assert_both_parallel(folder: &Folder) {
    assert_parallel(folder, "build/c", 1, ANSWER);
    assert_parallel(folder, "build/fortran", 1, FORTRAN_ANSWER);
}

#[test]
fn compilers_of_one_word_take_options_from_the_environment() {
    let folder = program();
    let script =
        format!("{ONE_WORD}; mkdir build; $(which $CC) {C} -lm -o build/c; $(which $FC) {FORTRAN} -o build/fortran");
    folder.shell(&script).succeeds();
    assert_both_parallel(&folder);
    let shown = folder.shell("stayput-mpifc --dry-run -c store.f90").succeeds().out;
    assert!(shown.starts_with("mpifort "), "{shown}");
}

#[test]
#[ignore = "needs Ninja"]
fn cmake_with_ninja() {
    let folder = program();
    let script = format!("{ONE_WORD}; cmake -G Ninja -S . -B build -DCMAKE_BUILD_TYPE=Release; ninja -C build");
    folder.write("CMakeLists.txt", CMAKE).shell(&script).succeeds();
    assert_both_parallel(&folder);
}

#[test]
#[ignore = "needs Meson"]
fn meson() {
    let folder = program();
    folder
        .write("meson.build", MESON)
        .shell(&format!("{ONE_WORD}; meson setup --buildtype release build; ninja -C build"))
        .succeeds();
    assert_both_parallel(&folder);
}

#[test]
#[ignore = "needs autotools"]
fn autotools() {
    let folder = program();
    folder.write("configure.ac", CONFIGURE).write("Makefile.am", AUTOMAKE);
    folder.shell(&format!("{ONE_WORD}; autoreconf -i; ./configure; make")).succeeds();
    assert_parallel(&folder, "c", 1, ANSWER);
}

#[test]
#[ignore = "needs ccache"]
fn ccache_around_stayput_or_within_it() {
    for compiler in ["ccache stayput-cc --auto", "env STAYPUT_CC='ccache gcc' stayput-cc --auto"] {
        let folder = program();
        let build = format!("rm -f *.o; for f in {C}; do {compiler} -O2 -c $f; done; {compiler} *.o -lm -o c");
        let script = format!("export CCACHE_DIR=$PWD/cache; {build}; {build}; ccache --print-stats | grep _cache_hit");
        let hits = folder.shell(&script).succeeds().out;
        assert!(hits.lines().any(|line| !line.ends_with("\t0")), "{compiler}: {hits}");
        assert_parallel(&folder, "c", 1, ANSWER);
    }
}

#[test]
#[ignore = "needs Python"]
fn an_extension_that_python_loads() {
    let folder = Folder::new();
    folder.write(
        "roots.c",
        "#include <math.h>\nvoid roots(int n, double *a) { for (int i = 0; i < n; i++) a[i] = sqrt(i); }\n",
    );
    let python = "import ctypes, os; a = (ctypes.c_double * 99999)(); ctypes.CDLL('./roots.so').roots(len(a), a); \
                  print(a[4], a[90000], len(os.listdir('/proc/self/task')))";
    folder.shell("stayput-cc --auto -O2 -shared -fPIC roots.c -lm -o roots.so").succeeds_silently();
    let done = folder.run(["STAYPUT_FORCE=1", "OMP_NUM_THREADS=3", "python3", "-c", python]).succeeds();
    assert_eq!(done.out, "2.0 300.0 3\n");
}

#[test]
#[ignore = "slow"]
fn clang_links_a_whole_program() {
    let folder = program();
    let script =
        format!("export STAYPUT_CC={}; stayput-cc --auto -O2 -c {C}; stayput-cc *.o -lm -o c", clang().unwrap());
    folder.shell(&script).succeeds();
    assert_parallel(&folder, "c", 1, ANSWER);
}

#[test]
#[ignore = "needs the tools of scripts/install-newest-tools.sh"]
fn gcc_15_with_open_mpi_5_and_a_newer_isl() {
    let (folder, newest) = (program(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("newest"));
    let tools = format!(
        "mkdir -p isl; ln -sf '{0}'/lib/libisl.so.* isl; export PATH='{0}/bin':$PATH LD_LIBRARY_PATH=$PWD/isl STAYPUT_FORCE=1",
        newest.display()
    );
    let run = |command: &str| folder.shell(&format!("{tools}; {command}")).succeeds();
    let versions = run("cc -dumpversion; gfortran -dumpversion; mpirun --version; ldd $(which stayput)").out;
    assert!(
        versions.starts_with("15") && versions.contains("Open MPI) 5.") && versions.contains("/isl/libisl"),
        "{versions}"
    );
    run("stayput doctor");
    for (files, answer) in [(C, ANSWER), (FORTRAN, FORTRAN_ANSWER)] {
        assert_eq!(run(&format!("STAYPUT_REPORT=run.json stayput run --auto --ranks 3 {files}")).out, answer);
        assert!(
            stayput::launch::Report::read(&folder.path("run.json"))
                .unwrap()
                .regions
                .iter()
                .any(|entry| entry.ranks == 3)
        );
    }
    let example = crate::support::repository().join("examples/table-lookup.c");
    let checked = run(&format!("stayput check '{}' --ranks 2", example.display()));
    assert!((checked.out + &checked.err).contains("the same bits"));
}
