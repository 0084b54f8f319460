//! The C runtime compiles without a warning, and passes the tests in `runtime/tests`.

use std::path::{Path, PathBuf};
use std::process::Command;

const STRICT: &str = "-fopenmp -Wall -Wextra -Werror";
const RUNTIME: &str = "runtime";

fn compile(command: &str, name: &str, text: &str) -> PathBuf {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("runtime-{name}.c"));
    let built = source.with_extension("out");
    std::fs::write(&source, text).unwrap();
    let mut words = command.split(' ').chain(STRICT.split(' '));
    let done = Command::new(words.next().unwrap()).arg(&source).args(words).arg("-o").arg(&built).output().unwrap();
    assert!(done.status.success(), "{command}\n{}", String::from_utf8_lossy(&done.stderr));
    built
}

/// Asserts that an object shows none of the names that are internal to the runtime.
fn assert_hides_its_names(object: &Path) {
    let listed = Command::new("nm").args(["--extern-only", "--defined-only"]).arg(object).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    let names: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next_back()).collect();
    assert!(names.contains(&"stayput_run"), "{listed}");
    assert_eq!(names.iter().find(|name| name.starts_with("sp_")), None);
}

/// Lower layers first. A file includes headers of its own folder and of earlier ones.
const LAYERS: &str = "include core threads arrays sums policy kernels sampler loops grid mpi irregular distributed \
                      job resident tools";

fn files_of(folder: &str) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(Path::new(RUNTIME).join(folder)).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn folders_are_layers() {
    let layers: Vec<_> = LAYERS.split(' ').collect();
    assert_eq!(files_of("").filter(|path| path.is_dir() && !path.ends_with("tests")).count(), layers.len());
    for (level, folder) in layers.iter().enumerate() {
        for path in files_of(folder) {
            for line in std::fs::read_to_string(&path).unwrap().lines() {
                let included = line.strip_prefix("#include \"").and_then(|rest| rest.split_once('/'));
                assert!(included.is_none_or(|(folder, _)| layers[..=level].contains(&folder)), "{path:?}: {line}");
            }
        }
    }
}

#[test]
fn each_file_compiles_by_itself() {
    let sources = LAYERS.split(' ').flat_map(files_of).filter(|path| path.extension().is_some_and(|end| end == "c"));
    let mut compiler = Command::new("mpicc");
    let done = compiler.args(STRICT.split(' ')).args(["-fsyntax-only", "-I", RUNTIME]).args(sources).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

#[test]
fn it_compiles_for_threads() {
    assert_hides_its_names(&compile("cc -c -O2 -std=c11 -pedantic", "threads", &emit::runtime(false)));
    compile("cc -c", "sampler", &emit::sampler());
}

#[test]
fn it_compiles_for_both_mpi_libraries() {
    compile("mpicc.openmpi -c -O2", "openmpi", &emit::runtime(true));
    compile("mpicc.mpich -c -std=c11 -pedantic", "mpich", &emit::runtime(true));
    assert_hides_its_names(&compile("mpicc.openmpi -c -O2", "resident-openmpi", &emit::resident_runtime()));
    compile("mpicc.mpich -c -std=c11 -pedantic", "resident-mpich", &emit::resident_runtime());
    compile("mpicc.mpich -c", "calibration", &emit::calibration());
}

/// Each file holds one function, named after it. It is built with just the files of the runtime that it includes.
#[test]
fn its_own_tests_pass() {
    let paths = Vec::from_iter(files_of("tests"));
    assert!(!paths.is_empty());
    for path in paths {
        let (name, test) = (path.file_stem().unwrap().display(), std::fs::read_to_string(&path).unwrap());
        let (included, rest): (Vec<_>, Vec<_>) = test.lines().partition(|line| line.starts_with("#include \""));
        let roots =
            Vec::from_iter(included.iter().filter_map(|line| line.split('"').nth(1)).chain(["core/settings.h"]));
        let main = format!("int main(void) {{ sp_read_settings(), test_{name}(); }}");
        let text = [emit::amalgamate(&roots), rest.join("\n"), main].join("\n");
        let program =
            compile("mpicc -g -fsanitize=undefined -fno-sanitize-recover -lm", &format!("test-{name}"), &text);
        let done = Command::new(program).env_clear().output().unwrap();
        assert!(done.status.success(), "{name}: {}", String::from_utf8_lossy(&done.stderr));
    }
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
#[ignore = "slow"]
fn a_broken_directory_is_found_out() {
    let mutations = [
        (
            "sp_assign(&sp_directory, bytes, sp_only(rank).value);",
            "sp_raise(&sp_directory, bytes, sp_only(rank).value);",
        ),
        ("rank == above + (above == (int)holders.owner)", "rank >= above"),
        ("if (!run.value)\n            SP_APPEND(sp_unguarded", "if (!rank)\n            SP_APPEND(sp_unguarded"),
        ("fits = sp_has_excerpt(&sp_directory, &recording->before.at[k]);", "fits = 1;"),
        ("sp_paste(&sp_directory, &recording->after.at[k]);", "continue;"),
        ("SP_APPEND(sp_unguarded, recording->unguarded.at[k]);", "continue;"),
        ("? SP_READABLE : SP_CLOSED);", "? SP_READABLE : SP_READABLE);"),
    ];
    for (k, (old, new)) in mutations.into_iter().enumerate() {
        assert!(!directory_holds(&format!("mutant-{k}"), old, new), "{new}");
    }
}

#[test]
fn digests_are_exact_for_all_numbers_of_a_tiny_format() {
    assert!(
        Command::new(compile(&format!("cc -O2 -I{RUNTIME}"), "tiny", include_str!("tiny_format.c")))
            .status()
            .unwrap()
            .success()
    );
}
