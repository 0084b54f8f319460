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

#[test]
fn digests_are_exact_for_all_numbers_of_a_tiny_format() {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime");
    let files = ["stayput.h", "sums/digests.c"].map(|name| std::fs::read_to_string(runtime.join(name)).unwrap());
    let text = files.concat().replace("#include \"stayput.h\"", "") + include_str!("tiny_format.c");
    assert!(Command::new(compile("cc -O2", "tiny", &text)).status().unwrap().success());
}
