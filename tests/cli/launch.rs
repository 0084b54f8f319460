//! `stayput run` and `stayput check`.

use crate::support::{Folder, repository};
use crate::{ANSWER, MAIN, SCALE, project};

#[test]
fn run_shows_the_bytes_that_moved() {
    let done = project().shell("STAYPUT_FORCE=1 stayput run whole.c --ranks 2 --threads 1").succeeds();
    assert_eq!(done.out, ANSWER);
    let row: Vec<_> = done.err.lines().last().unwrap().split_whitespace().collect();
    assert_eq!(row[..3], ["whole.c:5", "1", "1"]);
    // Half of each array of 1000 doubles goes to the second rank and comes back.
    for bytes in [row[5], row[7]] {
        assert!((3900..4500).contains(&bytes.parse::<u32>().unwrap()), "{}", done.err);
    }
}

#[test]
fn run_passes_on_arguments_input_and_status() {
    let folder = project();
    let main = MAIN
        .replace("main(void)", "main(int argc, char **argv)")
        .replace("return 0;", "puts(argv[1]); return argc + getchar();");
    let done =
        folder.write("whole.c", [SCALE, &main].concat()).shell("echo A | stayput run whole.c -DFACTOR=4 -- '--a b'");
    assert_eq!((done.code, done.out.as_str()), (Some(2 + 65), "1011\n--a b\n"));
}

#[test]
fn check_counts_the_calls_that_it_compared() {
    for (options, ranks) in [("", ""), ("--ranks 3", ", on 3 ranks")] {
        let done = project().shell(&format!("stayput check whole.c {options}")).succeeds();
        assert_eq!(done.out, ANSWER);
        assert_eq!(done.err, format!("whole.c:5: the same bits in every call compared (1 of 1){ranks}\n"));
    }
}

#[test]
fn check_names_the_first_element_that_differs() {
    let folder = project();
    // A compiler that changes the user's code, and not the kernel.
    folder.write("faulty", "case \"$*\" in *user.o*) exec cc -DFACTOR=5 \"$@\";; esac; exec cc \"$@\"");
    let done = folder.shell("STAYPUT_CC='sh faulty' stayput check whole.c").fails_saying("to[999]");
    assert!(done.err.contains("whole.c:5: differs"), "{}", done.err);
}

#[test]
fn check_compares_a_kernel_that_guesses() {
    let program = repository().join("examples/table-lookup.c");
    let done = Folder::new().shell(&format!("stayput check {}", program.display())).succeeds();
    assert!(done.err.ends_with("the same bits in every call compared (1 of 1)\n"), "{}", done.err);
}

#[test]
fn a_global_array_may_be_read_only_where_it_is_not_written() {
    let program = "#include <stdio.h>\n#include <sys/mman.h>\nenum { N = 1 << 13 };\nint main(void) {\n\
                   double *a = mmap(0, 16 * N, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n\
                   a[7] = 3, mprotect(a, 8 * N, PROT_READ);\n#pragma scop\nfor (int i = 0; i < N; i++) a[N + i] = 2 * a[i];\n\
                   #pragma endscop\nprintf(\"%g\\n\", a[N + 7]);\n}\n";
    let command = "STAYPUT_FORCE=1 stayput run halves.c --ranks 2 --layout global";
    assert_eq!(Folder::new().write("halves.c", program).shell(command).succeeds().out, "6\n");
}
