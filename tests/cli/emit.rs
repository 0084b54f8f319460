//! `stayput emit` writes a file that builds alone, by the command in its head comment.

use crate::support::Folder;
use crate::{ANSWER, HEADER, MAIN, SCALE, assert_parallel, project};

/// Emits `whole.c`, and builds it as `out` in another folder.
fn carry(folder: &Folder, options: &str) -> Folder {
    folder.shell(&format!("stayput emit whole.c {options} -o out.c")).succeeds_silently();
    let (cluster, text) = (Folder::new(), folder.read("out.c"));
    let command = text.lines().find_map(|line| line.strip_prefix(" *     ")).unwrap();
    cluster.write("out.c", &text).shell(command).succeeds_silently();
    cluster
}

#[test]
#[ignore = "slow"]
fn headers_and_macros_travel_with_it() {
    assert_parallel(&carry(&project(), ""), "out", 1, ANSWER);
    assert_parallel(&carry(&project(), "--mpi -D FACTOR=4"), "out", 3, "1011\n");
}

#[test]
fn two_emitted_files_link_together() {
    let folder = project();
    let script = "stayput emit scale.c -o one.c; stayput emit main.c -o other.c; cc -fopenmp one.c other.c -lm";
    folder.shell(script).succeeds_silently();
    assert_parallel(&folder, "a.out", 1, ANSWER);
}

#[test]
#[ignore = "slow"]
fn the_users_names_clash_with_nothing() {
    let folder = project();
    let names = "#define _POSIX_C_SOURCE 199309L\n#define count 3\n#define size(x) x\n#define rank\nint div, clock, link, single, weak, sp_copy;\n\
                 typedef float uint, key_t; struct tm { int a; }; enum { random, barrier, SP_CHUNK };\n";
    folder.write("whole.c", [names, SCALE, MAIN].concat());
    assert_parallel(&carry(&folder, ""), "out", 1, ANSWER);
    assert_parallel(&carry(&folder, "--mpi"), "out", 2, ANSWER);
}

#[test]
fn lines_keep_their_numbers_and_openmp_stays_dormant() {
    let folder = project();
    folder.write("scale.h", format!("#pragma once\n#include \"scale.h\"\nstruct once {{ int a; }};\n{HEADER}"));
    let probe = "\n#ifdef _OPENMP\n#include \"scale.h\"\n puts(\"defined\");\n#endif\n#pragma omp parallel\n\
                 printf(\"%s:%d\\n\", __FILE__, __LINE__); return 0;";
    folder.write("whole.c", [SCALE, &MAIN.replace("return 0;", probe)].concat());
    assert_parallel(&carry(&folder, ""), "out", 1, "1005\nwhole.c:24\n");
}

#[test]
fn plain_char_has_the_sign_of_the_machine_that_builds_it() {
    let folder = Folder::new();
    let program = "#include <stdio.h>\nchar pixel[999];\nint out[999];\nint main(void) {\npixel[7] = (char)200;\n#pragma scop\n\
                   for (int i = 0; i < 999; i++) out[i] = pixel[i] * 2 + '\\377';\n#pragma endscop\nprintf(\"%d\\n\", out[7]);\n}\n";
    folder.write("pixels.c", program).shell("stayput emit pixels.c -o out.c").succeeds_silently();
    for (sign, answer) in [("signed", "-113\n"), ("unsigned", "655\n")] {
        folder.shell(&format!("cc -f{sign}-char -fopenmp out.c -o out -lm")).succeeds_silently();
        assert_parallel(&folder, "out", 1, answer);
    }
}
