//! The C runtime compiles without a warning, and passes the tests in `runtime/tests`.

use std::path::{Path, PathBuf};
use std::process::Command;

const STRICT: &str = "-fopenmp -Wall -Wextra -Werror";

fn compile(command: &str, name: &str, text: &str) -> PathBuf {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("runtime-{name}.c"));
    let built = source.with_extension("out");
    std::fs::write(&source, text).unwrap();
    let mut words = command.split(' ').chain(STRICT.split(' '));
    let done = Command::new(words.next().unwrap()).arg(&source).args(words).arg("-o").arg(&built).output().unwrap();
    assert!(done.status.success(), "{command}\n{}", String::from_utf8_lossy(&done.stderr));
    built
}

#[test]
fn it_compiles_for_threads() {
    compile("cc -c -O2 -std=c11 -pedantic", "threads", &emit::runtime(false));
}

#[test]
fn it_compiles_for_both_mpi_libraries() {
    compile("mpicc.openmpi -c -O2", "openmpi", &emit::runtime(true));
    compile("mpicc.mpich -c -std=c11 -pedantic", "mpich", &emit::runtime(true));
    compile("mpicc.openmpi -c -O2", "resident-openmpi", &emit::resident_runtime());
    compile("mpicc.mpich -c -std=c11 -pedantic", "resident-mpich", &emit::resident_runtime());
    compile("mpicc.mpich -c", "calibration", &emit::calibration());
}

/// Each file holds one function, named after it, which follows the runtime and so sees all that is private there.
#[test]
fn its_own_tests_pass() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime/tests");
    let (mut text, mut calls) = (emit::runtime(true) + "#include <assert.h>\n", String::new());
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        text += &format!("#include {path:?}\n");
        calls += &format!("sp_settings = defaults; test_{}();\n", path.file_stem().unwrap().display());
    }
    assert!(!calls.is_empty());
    text += &format!("int main(void) {{ sp_prepare(); __typeof__(sp_settings) defaults = sp_settings;\n{calls}}}\n");
    let program = compile("mpicc -g -fsanitize=undefined -fno-sanitize-recover -lm", "tests", &text);
    let done = Command::new(program).env_clear().output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

/// Whether `directory.c` beside this file passes, with `old` in the resident runtime replaced by `new`.
fn directory_holds(name: &str, old: &str, new: &str) -> bool {
    let runtime = emit::resident_runtime();
    assert!(runtime.contains(old), "{old}");
    let text = runtime.replacen(old, new, 1) + include_str!("directory.c");
    Command::new(compile("mpicc -lm", name, &text)).output().unwrap().status.success()
}

#[test]
fn every_read_of_a_resident_array_gets_the_newest_value() {
    assert!(directory_holds("directory", "", ""));
}

#[test]
fn a_broken_directory_is_found_out() {
    let mutations = [
        (
            "sp_assign(&sp_directory, bytes, sp_only(rank).value);",
            "sp_raise(&sp_directory, bytes, sp_only(rank).value);",
        ),
        ("rank == above + (above == (int)all.owner)", "rank >= above"),
        ("if (!run.value)\n            SP_APPEND(sp_unguarded", "if (!rank)\n            SP_APPEND(sp_unguarded"),
        ("? SP_READABLE : SP_CLOSED);", "? SP_READABLE : SP_READABLE);"),
    ];
    for (k, (old, new)) in mutations.into_iter().enumerate() {
        assert!(!directory_holds(&format!("mutant-{k}"), old, new), "{new}");
    }
}

#[test]
fn digests_are_exact_for_all_numbers_of_a_tiny_format() {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime");
    let files = ["stayput.h", "sums/digests.c"].map(|name| std::fs::read_to_string(runtime.join(name)).unwrap());
    let text = files.concat().replace("#include \"stayput.h\"", "") + include_str!("tiny_format.c");
    assert!(Command::new(compile("cc -O2", "tiny", &text)).status().unwrap().success());
}
