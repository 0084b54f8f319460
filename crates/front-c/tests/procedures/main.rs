//! Whole procedures: what is read, that it is exact, and that edited text does what the original did.

mod edits;
mod interpreter;
mod reading;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// gcc, and the newest clang if there is one.
fn compilers() -> Vec<String> {
    let clangs = (17..30).rev().map(|version| format!("clang-{version}"));
    let is_installed = |name: &String| Command::new(name).arg("--version").output().is_ok();
    ["gcc".into()].into_iter().chain(clangs.filter(is_installed).take(1)).collect()
}

fn flags(line: &str) -> Vec<OsString> {
    line.split_whitespace().map(OsString::from).collect()
}

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/procedures").join(name)
}

/// The C files of a folder, of which there must be some.
fn files(folder: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let all: Vec<_> = all.filter(|path| path.extension().is_some_and(|own| own == "c")).collect();
    assert!(!all.is_empty());
    all
}

/// The output of a command that must succeed.
fn pipe(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn preprocess(compiler: &str, source: &[u8], line: &str) -> Vec<u8> {
    pipe(Command::new(compiler).args(flags(line)).args(["-w", "-E", "-x", "c", "-"]), source)
}

/// What a program prints that is made of preprocessed `text` and the C files `others`.
fn run(compiler: &str, text: &[u8], line: &str, others: &[PathBuf]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    let mut command = Command::new(compiler);
    pipe(command.args(flags(line)).args(others).args(["-w", "-x", "cpp-output", "-", "-lm", "-o"]).arg(&program), text);
    String::from_utf8(pipe(Command::new(program).env("OMP_WAIT_POLICY", "passive"), b"")).unwrap()
}

/// Integers and pointers are exact, so a program without reals shows the same numbers when its unit is interpreted.
#[test]
fn units_compute_what_their_programs_do() {
    for file in files("exact") {
        for compiler in compilers() {
            let text = preprocess(&compiler, &std::fs::read(&file).unwrap(), "");
            let shown = interpreter::run(&front_c::procedures(&text, &[]).unwrap().0);
            let printed = run(&compiler, &text, "", &[]);
            let printed: Vec<_> = printed.lines().collect();
            assert!(printed.len() > 10);
            assert_eq!(shown.iter().zip(&printed).find(|(ours, theirs)| ours != *theirs), None, "{file:?}");
            assert_eq!(shown.len(), printed.len());
        }
    }
}

/// `STAYPUT_BLESS=1` writes the snapshots anew.
#[test]
fn units_match_their_snapshots() {
    for file in files("snapshots") {
        for compiler in compilers() {
            let text = preprocess(&compiler, &std::fs::read(&file).unwrap(), "-O2");
            let printed = front_c::procedures(&text, &flags("-O2")).unwrap().0.to_string();
            if std::env::var_os("STAYPUT_BLESS").is_some() {
                std::fs::write(file.with_extension("ir"), &printed).unwrap();
            }
            assert_eq!(printed, std::fs::read_to_string(file.with_extension("ir")).unwrap(), "{file:?}, {compiler}");
        }
    }
}
