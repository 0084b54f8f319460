//! The link sees the whole program.

use crate::assert_parallel;
use crate::support::{Folder, clang};

/// Only one who knows `wave` can share the loop on line 6.
const SWEEP: &str = "double wave(double);
/* A comment that no program may hold. */
void sweep(int n, double *a)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        a[i] = wave(a[i] + i);
}
";

const WAVE: &str = "double wave(double x) { for (int k = 0; k < 50; k++) x = x / 2 + 1; return x; }\n";

const MAIN: &str = r#"#include <stdio.h>
void sweep(int, double *);
static double a[100000];
int main(void)
{
    sweep(100000, a);
    printf("%.3f\n", a[99999]);
    return 0;
}
"#;

pub const ANSWER: &str = "2.000\n";

/// The same with modules. Threads need their own `work`, which `through` passes on.
const FORTRAN: [(&str, &str); 4] = [
    ("store.f90", "module store\n  real(8) :: work(40)\nend module\n"),
    ("through.f90", "module through\n  use store\n  integer, parameter :: n = 100000\nend module\n"),
    (
        "smooth.f90",
        "subroutine smooth(x)
  use through
  real(8) :: x
  do k = 1, 40
    work(k) = x + k
  end do
  do k = 1, 40
    x = (x + work(41 - k)) / 2
  end do
end subroutine
",
    ),
    (
        "top.f90",
        "program top
  use through
  real(8) :: a(n) = 1
  do i = 1, n
    call smooth(a(i))
  end do
  print '(f5.3)', a(n)
end program
",
    ),
];

pub const FORTRAN_ANSWER: &str = "3.000\n";

pub fn program() -> Folder {
    let folder = Folder::new();
    folder.write("sweep.c", SWEEP).write("wave.c", WAVE).write("main.c", MAIN);
    FORTRAN.iter().fold(&folder, |folder, (name, text)| folder.write(name, text));
    folder
}

fn compiled(flags: &str) -> Folder {
    let folder = program();
    folder.shell(&format!("stayput cc --auto -O2 {flags} -c main.c sweep.c wave.c")).succeeds_silently();
    folder
}

#[track_caller]
fn assert_shared(folder: &Folder, script: &str) {
    folder.shell(&format!("rm -f a.out; {script}")).succeeds_silently();
    assert_parallel(folder, "a.out", 1, ANSWER);
}

/// Gives what the link says.
#[track_caller]
fn assert_sequential(folder: &Folder, script: &str) -> String {
    let said = folder.shell(&format!("rm -f a.out; {script}")).succeeds().err;
    let (done, report) = folder.launch(&folder.path("a.out"), 1, "STAYPUT_FORCE=1 OMP_NUM_THREADS=2", "");
    assert_eq!((done.out.as_str(), report.ran_in_parallel()), (ANSWER, false), "{script}");
    assert!(!said.contains("warning"), "{said}");
    said
}

#[test]
fn objects_hold_source_and_programs_do_not() {
    let folder = compiled("");
    assert_shared(&folder, "cksum *.o >before; stayput cc main.o sweep.o wave.o; cksum *.o | cmp - before");
    folder
        .shell("cc main.o sweep.o wave.o -o plain; stayput cc --auto -fPIC -shared sweep.c wave.c -o x.so")
        .succeeds();
    for (file, has_payload) in [("sweep.o", true), ("a.out", false), ("plain", false), ("x.so", false)] {
        assert_eq!(folder.read(file).contains(".stayput\0"), has_payload, "{file}");
    }
}

#[test]
fn long_bodies_are_compiled_once_and_need_no_executable_stack() {
    let (folder, programs) = (Folder::new(), crate::support::repository().join("tests/whole/programs"));
    for (command, name, marker, count) in
        [("cc", "outlined-bodies.c", "stayput_loop_body", 3), ("fc", "outlined-loops.f90", "body_of_stayput", 4)]
    {
        folder.write(name, std::fs::read(programs.join(name)).unwrap());
        let script = format!("stayput {command} --auto -w {name} -lm; nm a.out; readelf -lW a.out");
        let shown = folder.shell(&script).succeeds().out;
        assert!(shown.matches(marker).count() >= count && !shown.contains("RWE"), "{shown}");
    }
}

#[test]
fn the_link_needs_no_source_and_may_run_in_another_folder() {
    let folder = compiled("");
    assert_shared(&folder, "rm *.c; mkdir away; cd away; stayput cc ../main.o ../sweep.o ../wave.o -o ../a.out");
}

#[test]
fn sources_may_stand_beside_objects() {
    let folder = compiled("");
    assert_shared(&folder, "stayput cc --auto -O2 main.c sweep.c wave.c");
    assert_shared(&folder, "stayput cc --auto -O2 -MD main.o sweep.c wave.o -o a.out; grep -q sweep.c a*.d");
    assert_shared(&folder, "ar rc libwave.a wave.o; stayput cc --auto -O2 main.c sweep.c -L. -lwave");
}

#[test]
fn archives_are_found_however_they_are_named() {
    let folder = compiled("");
    let script = "mkdir lib; ar rc lib/libboth.a sweep.o wave.o; ar rcT libthin.a sweep.o wave.o; cp lib/libboth.a kept
                  ar rc libsweep.a sweep.o; ar rc libwave.a wave.o; echo lib/libboth.a >words";
    folder.shell(script).succeeds_silently();
    for libraries in [
        "lib/libboth.a",
        "-Llib -lboth",
        "-Llib -l:libboth.a -fuse-ld=gold",
        "libthin.a",
        "-L. -lthin -fuse-ld=gold",
        "-Wl,-L.,--start-group,-lwave,libsweep.a,--end-group",
        "-Wl,--whole-archive,@words,--no-whole-archive",
        "@words",
    ] {
        assert_shared(&folder, &format!("stayput cc main.o {libraries}; cmp kept lib/libboth.a"));
    }
}

#[test]
fn only_the_members_that_are_linked_count() {
    let folder = compiled("");
    folder.write("counting/wave.c", "int calls; double wave(double x) { return ++calls > 99999 ? 2 : x; }\n");
    let script =
        "(cd counting; stayput cc --auto -c wave.c); ar q libcounting.a counting/wave.o wave.o; ar rc libpure.a wave.o";
    folder.shell(script).succeeds();
    assert_sequential(&folder, "stayput cc main.o sweep.o libcounting.a libpure.a");
    assert_sequential(&folder, "stayput cc main.o sweep.o counting/wave.o libpure.a");
    assert_shared(&folder, "stayput cc main.o sweep.o libpure.a libcounting.a");
}

#[test]
fn relocatable_links_keep_their_payloads() {
    let folder = compiled("");
    assert_shared(&folder, "ld -r sweep.o wave.o -o both.o; stayput cc main.o both.o");
    assert_shared(&folder, "stayput cc --auto -r -nostdlib sweep.c wave.o -o both.o; stayput cc main.o both.o");
    let said = assert_sequential(
        &folder,
        "cc -c main.c; ld -r main.o sweep.o wave.o -o all.o; stayput cc --auto --remarks all.o",
    );
    assert!(said.contains("all.o: it was stripped, edited or joined with other code"), "{said}");
}

#[test]
fn a_shared_library_shares_only_what_nothing_can_replace() {
    let folder = compiled("-fPIC");
    let link = "stayput cc -shared sweep.o wave.o -o libx.so; stayput cc main.o ./libx.so";
    assert_sequential(&folder, link);
    assert_shared(&folder, &format!("stayput cc --auto -O2 -fPIC -fvisibility=hidden -c wave.c; {link}"));
}

#[test]
fn an_object_that_cannot_be_trusted_is_unseen_and_still_links() {
    let folder = compiled("");
    let mut damaged = std::fs::read(folder.path("wave.o")).unwrap();
    let release = damaged.windows(9).position(|bytes| bytes == b"stayput 0").unwrap();
    damaged[release + 60] ^= 1;
    folder.write("damaged.o", damaged);
    let by_clang = format!("STAYPUT_CC={} stayput cc --auto -c wave.c -o other.o", clang().expect("install clang"));
    for (script, why) in [
        ("cp damaged.o other.o", "is damaged"),
        ("objcopy -R .stayput wave.o other.o", "holds no source"),
        ("objcopy --weaken wave.o other.o", "edited"),
        ("stayput cc --auto -fwrapv -c wave.c -o other.o", "holds no source"),
        (&by_clang, "another compiler"),
    ] {
        let said = assert_sequential(&folder, &format!("{script}; stayput cc --remarks main.o sweep.o other.o"));
        assert!(said.lines().any(|line| line.contains("other.o") && line.contains(why)), "{said}");
    }
}

#[test]
fn a_wrapped_symbol_is_not_its_definition() {
    let folder = compiled("");
    folder.write("wrap.c", "int calls; double __wrap_wave(double x) { return ++calls > 99999 ? 2 : x; }\n");
    assert_sequential(&folder, "stayput cc main.o sweep.o wave.o wrap.c -Wl,--wrap=wave");
}

#[test]
fn a_program_may_have_a_wrapper_of_malloc_itself() {
    let folder = compiled("");
    folder.write("own.c", "void *__wrap_malloc(unsigned long bytes) { __builtin_trap(); }\n");
    assert_shared(&folder, "stayput cc --auto -c own.c; stayput cc main.o sweep.o wave.o own.o");
}

#[test]
fn a_dormant_directive_that_is_not_followed_gets_its_reason() {
    let said = assert_sequential(&compiled(""), "cc -c wave.c; stayput cc main.o sweep.o wave.o");
    assert!(said.starts_with("sweep.c:6: remark: loop `i` is not shared") && said.lines().count() == 1, "{said}");
}

#[test]
fn a_product_under_a_dormant_directive_is_one_kernel() {
    let program = "#include <stdio.h>\nenum { N = 200 };\ndouble a[N][N], b[N][N], c[N][N];\nint main(int argc, char **argv) {\n\
                   a[3][1] = b[1][5] = argc;\n#pragma omp parallel for \\\n    schedule(static)\n\nfor (int i = 0; i < N; i++)\n\
                   for (int j = 0; j < N; j++)\nfor (int k = 0; k < N; k++)\nc[i][j] += a[i][k] * b[k][j];\n\
                   printf(\"%g\\n\", c[3][5]);\n}\n";
    let folder = Folder::new();
    folder.write("product.c", program).shell("stayput cc --auto --remarks -O2 product.c").succeeds_silently();
    let (done, report) = folder.launch(&folder.path("a.out"), 1, "STAYPUT_FORCE=1 OMP_NUM_THREADS=2", "");
    assert_eq!((done.out.as_str(), report.regions.iter().map(|region| region.calls).sum()), ("1\n", 1));
}

#[test]
fn a_marked_loop_is_called_sequential_only_if_it_is() {
    let folder = compiled("");
    folder.write("sweep.c", SWEEP.replace("omp parallel for", "scop").replace("+ i);", "+ i);\n#pragma endscop"));
    assert_shared(&folder, "stayput cc -c sweep.c; stayput cc main.o sweep.o wave.o");
    assert_shared(&folder, "stayput cc main.o sweep.c wave.o");
    let said = assert_sequential(&folder, "cc -c wave.c; stayput cc main.o sweep.o wave.o");
    assert!(said.starts_with("sweep.c:5: remark: this region stays as written"), "{said}");
}

#[test]
fn a_failed_rebuild_costs_only_the_sharing() {
    let folder = program();
    folder.write("picky", "#!/bin/sh\ncase \"$*\" in *rebuilt.o*) echo refused >&2; exit 1;; esac\nexec cc \"$@\"\n");
    let script =
        "chmod +x picky; STAYPUT_CACHE=off STAYPUT_CC=./picky stayput cc --auto main.c sweep.c wave.c; ./a.out";
    let done = folder.shell(script).succeeds();
    assert_eq!(done.out, ANSWER);
    assert!(done.err.contains("sweep.c: warning:") && done.err.contains("bug in Stayput:\nrefused"), "{}", done.err);
}

#[test]
fn warnings_and_errors_are_the_compilers_own() {
    let folder = program();
    for (more, flags) in
        [("int f(void) { int x; return x; }", "-Wall -Wno-unknown-pragmas"), ("char *p = 1;", ""), ("!", "")]
    {
        folder.write("sweep.c", [SWEEP, more, "\n"].concat());
        let build = |compiler| folder.shell(&format!("{compiler} -O2 {flags} main.c sweep.c wave.c"));
        let [wanted, found] = ["cc", "stayput cc --auto"].map(build);
        assert!(wanted.err.contains("sweep.c:9"));
        assert_eq!((found.code, found.err), (wanted.code, wanted.err));
    }
}

#[test]
#[ignore = "slow"]
fn builds_repeat_and_debugging_information_names_the_users_files() {
    let folder = compiled("-g");
    let script = "cp sweep.o first.o; stayput cc --auto -O2 -g -c sweep.c; cmp sweep.o first.o
                  stayput cc -g main.o sweep.o wave.o; STAYPUT_CACHE=off stayput cc -g main.o sweep.o wave.o -o b.out
                  cmp a.out b.out";
    assert_shared(&folder, script);
    let place = folder.shell("addr2line -e a.out $(nm a.out | sed -n 's/ T sweep$//p')").succeeds().out;
    assert!(place.starts_with(&format!("{}:", folder.path("sweep.c").display())), "{place}");
    assert!(!folder.read("a.out").contains("/stayput-"));
}

#[test]
fn a_dry_run_shows_the_rebuild_and_writes_nothing() {
    let folder = compiled("");
    let before = folder.names();
    let commands = folder.shell("STAYPUT_CACHE=cache stayput cc --dry-run main.o sweep.o wave.o").succeeds().out;
    assert!(commands.lines().any(|line| line.contains("-fopenmp") && line.contains("sweep.c")), "{commands}");
    assert_eq!(folder.names(), before);
}

#[test]
fn a_program_that_gains_nothing_gets_no_runtime() {
    let folder = Folder::new();
    folder.write("idle.c", "int main(void) { return 0; }\n");
    folder
        .shell("stayput cc --auto -g0 -c idle.c; stayput cc idle.o -L.; cc idle.c -o plain; cmp a.out plain")
        .succeeds_silently();
    folder.write("idle.c", "int main(int n, char **v) { while (n > 1) n /= 2; return n - 1; }\n");
    folder
        .shell("stayput cc --auto idle.c; ./a.out; ! (nm a.out; ldd a.out) | grep -i 'stayput_\\|omp[._]'")
        .succeeds_silently();
}

#[test]
fn modules_are_compiled_again_in_their_order() {
    let folder = program();
    let sources = "store.f90 through.f90 smooth.f90 top.f90";
    for script in [
        format!("stayput fc --auto -O2 {sources}"),
        format!("stayput fc --auto -O2 -c {sources}; cksum *.mod >before; stayput fc top.o smooth.o through.o store.o"),
        format!("gfortran -O2 -fsyntax-only {sources}; cksum *.mod | cmp - before; rm *.mod *.f90; stayput fc *.o"),
    ] {
        folder.shell(&script).succeeds_silently();
        assert_parallel(&folder, "a.out", 1, FORTRAN_ANSWER);
    }
}

#[test]
fn fortran_may_call_c() {
    let folder = compiled("");
    let source = "program mixed
  interface
    real(8) function wave(x) bind(c)
      real(8), value :: x
    end function
  end interface
  real(8) :: a(100000)
  do i = 1, 100000
    a(i) = wave(1d0 * i)
  end do
  print '(f5.3)', a(100000)
end program
";
    folder.write("mixed.f90", source);
    assert_shared(&folder, "stayput fc --auto -O2 -c mixed.f90; stayput fc mixed.o wave.o");
    assert_shared(&folder, "stayput fc --auto -O2 mixed.f90 wave.c");
}

#[test]
fn a_program_that_holds_its_flags_is_the_same_in_each_build() {
    let folder = Folder::new();
    let text = "use iso_fortran_env\nreal(8) a(99999)\ndo i = 1, 99999\na(i) = sin(1d0 * i)\nend do\n\
                print *, a(7), compiler_options()\nend\n";
    folder.write("flags.f90", text);
    let script =
        "for name in one other; do STAYPUT_FLAGS=--auto stayput fc -O1 flags.f90 -o $name; echo '!' >>flags.f90; done";
    folder.shell(script).succeeds_silently();
    let [one, other] = ["./one", "./other"].map(|name| folder.run([name]).succeeds().out);
    assert!(one.contains("-fopenmp") && one == other, "{one}{other}");
}

#[test]
fn clang_takes_a_split_loop() {
    let (folder, source) = (Folder::new(), crate::support::repository().join("tests/whole/programs/split-within.c"));
    folder.write("split.c", std::fs::read(source).unwrap());
    let script = "$STAYPUT_CC -ffp-contract=off split.c -lm -o plain; stayput cc --auto split.c -lm";
    folder.shell(&format!("export STAYPUT_CC={}; {script}", clang().expect("install clang"))).succeeds_silently();
    assert_parallel(&folder, "a.out", 1, &folder.run(["./plain"]).succeeds().out);
}
