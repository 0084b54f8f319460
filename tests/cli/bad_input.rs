//! Each mistake gets a message that names its cause, and costs no file.

use crate::{ANSWER, SCALE, project};

#[test]
fn a_c_error_gets_the_compilers_own_message_and_status() {
    let folder = project();
    // The second is an error to gcc alone, and only under this flag.
    for (good, bad) in [("from[i] + i", "from[i] + nothing"), ("int i;", "int i, unused;")] {
        folder.write("scale.c", SCALE.replace(good, bad));
        let before = folder.names();
        for arguments in ["-c scale.c", "main.c scale.c"] {
            let run = |compiler| folder.shell(&format!("{compiler} -Werror=unused-variable {arguments}"));
            let (wanted, found) = (run("cc").fails_saying("scale.c:"), run("stayput cc"));
            assert_eq!((found.code, found.err), (wanted.code, wanted.err));
            assert_eq!(folder.names(), before);
        }
    }
}

#[test]
fn warnings_come_once_and_name_the_original() {
    let folder = project();
    let said = folder
        .write("scale.c", SCALE.replace("int i;", "int i, unused;"))
        .shell("stayput cc -Wall -c scale.c")
        .succeeds()
        .err;
    assert!(said.contains("\nscale.c:4:12: warning") && said.matches("warning:").count() == 1, "{said}");
}

#[test]
fn a_failed_link_leaves_no_program() {
    let folder = project();
    folder.shell("stayput cc scale.c -o program").fails_saying("main");
    assert!(!folder.path("program").exists());
}

#[test]
fn misplaced_markers_are_errors_with_their_line() {
    let folder = project();
    for (good, bad, place) in [
        ("#pragma endscop", "", "scale.c:5:"),
        ("#pragma scop", "", "scale.c:8:"),
        ("#pragma scop", "#pragma scop\n#pragma scop", "scale.c:6:"),
    ] {
        let done =
            folder.write("scale.c", SCALE.replace(good, bad)).shell("stayput cc -c scale.c").fails_saying("error:");
        assert!(done.err.starts_with(place), "{}", done.err);
        assert!(!folder.path("scale.o").exists());
    }
}

#[test]
fn missing_tools_get_one_sentence() {
    let folder = project();
    for (script, advice) in [
        ("STAYPUT_MPICC=no-such-mpicc stayput cc --mpi whole.c", "libopenmpi-dev"),
        ("STAYPUT_CC=no-such-cc stayput cc main.c", "STAYPUT_CC"),
        ("STAYPUT_MPICC=mpicc.missing stayput run whole.c --ranks 2", "openmpi-bin"),
        ("STAYPUT_CC='stayput cc' stayput cc -c scale.c", "leads back to Stayput"),
        ("STAYPUT_CC=\"cc '\" stayput cc -c scale.c", "unmatched quote"),
        ("echo @loop >loop; stayput cc @loop", "name itself"),
        ("stayput run missing.c", "cannot read missing.c"),
        ("stayput emit . -o out.c", "cannot read ."),
        ("stayput emit whole.c -o missing/out.c", "cannot write missing/out.c"),
    ] {
        assert_eq!(folder.shell(script).fails_saying(advice).err.lines().count(), 1, "{script}");
    }
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = project();
    folder.shell("ln -s scale.c link.c").succeeds();
    for script in
        ["stayput cc -c scale.c -o ./scale.c", "stayput cc scale.c main.c -o scale.c", "stayput emit scale.c -o link.c"]
    {
        folder.shell(script).fails_saying("would overwrite");
        assert_eq!(folder.read("scale.c"), SCALE);
    }
    // Before any compiler has looked at the source.
    folder.write("broken.c", "int (").write("broken.f90", "end end");
    for arguments in ["broken.c -o broken.c", "broken.f90 -o broken.c", "main.c broken.c -o broken.c"] {
        folder.shell(&format!("stayput emit {arguments}")).fails_saying("would overwrite");
    }
}

#[test]
fn bytes_that_are_not_c_end_in_the_compilers_message() {
    let folder = project();
    folder.write("noise.c", b"\xff\xfe#pragma scop\n\0\x01{{(\"\n#pragma endscop\n");
    for script in ["stayput cc -c noise.c", "stayput emit noise.c -o out.c", "stayput run noise.c"] {
        assert!(!folder.shell(script).fails_saying("noise.c:").err.contains("Stayput"), "{script}");
    }
}

#[test]
fn c_that_only_gcc_takes_stays_as_written() {
    let folder = project();
    folder.write("scale.c", SCALE.replace("int i;", "int i; int nested(void) { return 1; } (void)nested;"));
    let done = folder.shell("STAYPUT_CC=gcc stayput cc -Wall -Werror main.c scale.c; ./a.out").succeeds();
    assert_eq!(done.out, ANSWER);
    assert!(done.err.starts_with("scale.c: remark:") && done.err.lines().count() == 1, "{}", done.err);
}

#[test]
fn refused_kernels_cost_speed_and_not_the_build() {
    let folder = project();
    folder.write("picky", "case \"$*\" in *kernels.c*) echo refused >&2; exit 1;; esac; exec cc \"$@\"");
    let done = folder.shell("export STAYPUT_CC='sh picky'; stayput cc -c whole.c; cc whole.o; ./a.out").succeeds();
    assert_eq!(done.out, ANSWER);
    assert!(done.err.contains("bug in Stayput:\nrefused"), "{}", done.err);
}
