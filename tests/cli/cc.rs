//! `stayput cc` does what `cc` does.

use crate::support::{Folder, clang};
use crate::{ANSWER, HEADER, MAIN, SCALE, assert_parallel, project};

#[test]
fn several_sources_build_silently_and_leave_only_the_program() {
    let folder = project();
    folder
        .shell("mkdir tmp; TMPDIR=tmp stayput cc -O2 -Wall -Wextra -Werror scale.c main.c; rmdir tmp")
        .succeeds_silently();
    assert_eq!(folder.names(), ["a.out", "main.c", "scale.c", "scale.h", "whole.c"]);
    assert_eq!(folder.read("scale.c"), SCALE);
    assert_parallel(&folder, "a.out", 1, ANSWER);
}

#[test]
fn objects_link_with_either_runtime() {
    let folder = project();
    let script = "stayput cc --mpi -c scale.c main.c; stayput cc main.o scale.o -o threads; stayput cc main.o scale.o -o ranks --mpi";
    folder.shell(script).succeeds_silently();
    assert_parallel(&folder, "threads", 1, ANSWER);
    assert_parallel(&folder, "ranks", 3, ANSWER);
}

#[test]
fn a_program_without_regions_runs_once_under_mpirun() {
    let folder = project();
    folder.shell("cc -c scale.c; stayput cc --mpi main.c scale.o").succeeds_silently();
    assert_eq!(folder.launch(&folder.path("a.out"), 3, "", "").0.succeeds().out, ANSWER);
}

#[test]
fn one_file_builds_twice_with_different_macros() {
    let folder = project();
    let both = "scale(1000, b, a); { void triple(int, double *, const double *); triple(1000, b, b); }";
    folder.write("main.c", MAIN.replace("scale(1000, b, a);", both));
    let script = "stayput cc -c scale.c -o one.o & stayput cc -c scale.c -DNAME=triple -DFACTOR=3 -o other.o; wait $!
                  stayput cc main.c one.o other.o";
    folder.shell(script).succeeds_silently();
    assert_parallel(&folder, "a.out", 1, "4014\n");
}

#[test]
fn builds_repeat_exactly_and_name_the_original() {
    let folder = project();
    folder.shell("stayput cc -g whole.c -o one; stayput cc -g whole.c -o other; cmp one other").succeeds_silently();
    let program = folder.read("one");
    assert!(program.contains("whole.c") && !program.contains("/stayput-"));
}

#[test]
fn dependency_files_are_the_plain_compilers() {
    for flags in [
        "-MD -c src/scale.c",
        "-MMD -MP -c src/scale.c -o out/x.o",
        "-MD -MF out/deps -MT a -MT b -c src/scale.c",
        "-Wp,-MMD,out/deps -c src/scale.c",
        "-MMD src/whole.c -o out/whole",
        "-MM src/scale.c >out/deps",
    ] {
        let dependencies = |compiler| {
            let folder = project();
            let show = "for file in $(find . -name '*.d' -o -name deps); do echo $file; cat $file; done";
            folder.shell(&format!("mkdir src out; mv *.c *.h src; {compiler} {flags}; {show}")).succeeds().out
        };
        let wanted = dependencies("cc");
        assert!(wanted.contains("src/scale.h"));
        assert_eq!(dependencies("stayput cc"), wanted, "{flags}");
    }
}

#[test]
fn commands_that_make_no_code_are_the_plain_compilers() {
    let folder = project();
    for arguments in [
        "--version",
        "",
        "-dumpmachine",
        "-E scale.c",
        "-S -o - main.c",
        "-c scale.c main.c -o x.o",
        "missing.c",
        "scale.c -o",
    ] {
        let [wanted, found] = ["cc", "stayput cc"].map(|compiler| folder.shell(&format!("{compiler} {arguments}")));
        assert_eq!((found.code, found.out, found.err), (wanted.code, wanted.out, wanted.err), "{arguments}");
    }
}

#[test]
fn assembly_is_the_original_code() {
    let folder = project();
    let done = folder.shell("stayput cc -S whole.c; cc whole.s; ./a.out").succeeds();
    assert_eq!(done.out, ANSWER);
    assert!(done.err.starts_with("whole.c:5: remark:"), "{}", done.err);
}

#[test]
fn strict_c89_and_link_time_optimisation() {
    let folder = project();
    let flags = "-std=c89 -pedantic -Wall -Wextra -Werror -O2 -flto";
    folder.shell(&format!("stayput cc {flags} -c scale.c; stayput cc {flags} main.c scale.o")).succeeds_silently();
    assert_parallel(&folder, "a.out", 1, ANSWER);
}

#[test]
fn clang_can_be_the_compiler() {
    let folder = project();
    let compiler =
        format!("STAYPUT_CC='{} -DFACTOR=4' stayput cc -Wall -Wextra -Werror", clang().expect("install clang"));
    folder.shell(&format!("{compiler} -c scale.c; {compiler} -MD main.c scale.o -L. -lm")).succeeds_silently();
    assert_parallel(&folder, "a.out", 1, "1011\n");
}

#[test]
fn assembly_beside_c_draws_no_warning_of_unused_flags() {
    let folder = project();
    folder.write("empty.s", ".section .note.GNU-stack, \"\", %progbits\n");
    let compiler = format!("STAYPUT_CC={} stayput cc -Werror -O2", clang().expect("install clang"));
    folder.shell(&format!("{compiler} -c empty.s scale.c; {compiler} empty.s main.c scale.o")).succeeds_silently();
    assert_parallel(&folder, "a.out", 1, ANSWER);
}

#[test]
fn paths_may_hold_spaces_and_quotes() {
    let (folder, source) = (Folder::new(), "it's \"a\" $path/é \\x.txt");
    folder.write(source, [SCALE, MAIN].concat()).write("it's \"a\" $path/scale.h", HEADER);
    folder.run(["stayput", "cc", "-x", "c", source, "-o", "a b"]).succeeds_silently();
    assert_parallel(&folder, "a b", 1, ANSWER);
    assert_eq!(folder.launch(&folder.path("a b"), 1, "", "").1.regions[0].file, source);
}

#[test]
fn response_files_nest_and_may_be_huge() {
    let folder = project();
    let many: String = (0..1500).map(|index| format!("-L/no/such/folder/{index:060}\n")).collect();
    folder.write("outer", "whole.c\r\n-o 'a b'\r\n@inner\r\n").write("inner", format!("\"-DFACTOR=(2 + 2)\"\n{many}"));
    folder.shell("stayput cc @outer").succeeds_silently();
    assert_parallel(&folder, "a b", 1, "1011\n");
}

#[test]
fn openmp_stays_dormant_unless_asked_for() {
    let folder = project();
    let probe = "#ifdef _OPENMP\n puts(\"defined\");\n#endif\n#pragma omp parallel num_threads(2)\n puts(\"once\");\n return 0;";
    folder.write("main.c", MAIN.replace("return 0;", probe)).shell("cat scale.c main.c >whole.c").succeeds();
    for sources in ["whole.c", "main.c scale.c"] {
        folder
            .shell(&format!("stayput cc {sources} -o dormant; stayput cc -fopenmp {sources} -o awake"))
            .succeeds_silently();
        assert_parallel(&folder, "dormant", 1, "1005\nonce\n");
        assert_parallel(&folder, "awake", 1, "1005\ndefined\nonce\nonce\n");
    }
}

#[test]
fn a_header_beside_the_source_shadows_nothing_new() {
    let folder = project();
    folder
        .write("scale.h", format!("#include \"library.h\"\n{HEADER}"))
        .write("library/library.h", "#include \"config.h\"\n");
    folder.write("config.h", "#define FACTOR 100\n").write("generated/config.h", "#define FACTOR 2\n");
    assert_eq!(folder.shell("stayput cc -Ilibrary -Igenerated whole.c; ./a.out").succeeds().out, ANSWER);
}

#[test]
fn flags_outside_the_model_leave_one_line() {
    let folder = project();
    let done = folder.shell("stayput cc -fwrapv -Wall -Werror whole.c; ./a.out").succeeds();
    assert_eq!(done.out, ANSWER);
    assert_eq!(
        done.err,
        "whole.c:5: remark: this region stays as written: Stayput does not model what `-fwrapv` changes\n"
    );
}

#[test]
fn a_region_that_gains_nothing_gets_one_line_and_more_on_request() {
    let folder = project();
    folder.write("scale.c", SCALE.replace("to[i] = FACTOR * from[i] + i", "to[i + 1] = to[i] * from[i] + 1"));
    let brief = folder.shell("stayput cc -c scale.c").succeeds().err;
    assert!(brief.starts_with("scale.c:5: remark:") && brief.lines().count() == 1, "{brief}");
    let full = folder.shell("stayput cc -c scale.c --remarks").succeeds().err;
    assert!(full.contains("--> scale.c:") && full.contains("for (i = 0; i < n; i++)"), "{full}");
}

#[test]
fn a_program_that_calls_mpi_keeps_its_ranks_and_gets_threads() {
    let folder = project();
    let main =
        MAIN.replace("a[999] = 3;", "MPI_Init(0, 0); a[999] = 3;").replace("return 0;", "return MPI_Finalize();");
    folder.write("main.c", format!("#include <mpi.h>\n{main}")).shell("cat scale.c main.c >whole.c").succeeds();
    for script in ["stayput cc --mpi whole.c", "stayput cc --mpi -c scale.c main.c; stayput cc --mpi scale.o main.o"] {
        let said = folder.shell(script).succeeds().err;
        assert!(said.contains("calls MPI itself") && said.lines().count() == 1, "{said}");
        assert_parallel(&folder, "a.out", 1, ANSWER);
        assert_eq!(folder.launch(&folder.path("a.out"), 2, "", "").0.succeeds().out, ANSWER.repeat(2));
    }
}

#[test]
fn a_dry_run_prints_the_commands_and_writes_nothing() {
    let folder = project();
    let before = folder.names();
    let commands = folder.shell("stayput cc --dry-run -O1 '-DTEXT=a b' -MD whole.c").succeeds().out;
    let users = commands.lines().find(|line| line.contains("user.o")).unwrap();
    assert!(users.contains("-O1 '-DTEXT=a b'") && !users.contains("-fopenmp"), "{commands}");
    assert!(commands.lines().last().unwrap().ends_with("-fopenmp -lm"), "{commands}");
    assert_eq!(folder.names(), before);
}

#[test]
fn an_unmarked_sum_is_shared_whether_or_not_it_may_be_regrouped() {
    let folder = Folder::new();
    let source = "#include <math.h>
        #include <stdio.h>
        int main(void) {
            double sum = 0;
            for (int i = 0; i < 100000; i++) sum += sqrt(i * 0.25 * i);
            printf(\"%.1f\\n\", sum);
        }";
    folder.write("sum.c", source);
    for flags in ["", "--reassociate", "-ffast-math", "-Ofast -fno-fast-math"] {
        folder.shell(&format!("stayput cc --auto {flags} sum.c -lm")).succeeds_silently();
        assert_parallel(&folder, "a.out", 1, "2499975000.0\n");
    }
}
