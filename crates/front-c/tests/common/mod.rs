#![allow(dead_code)] // each test file uses a part

pub mod print;
pub mod replay;

use front_c::{Error, Unit};
use replay::{Grain, Replay};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

pub fn parse_with(source: impl AsRef<[u8]>, flags: &[&str]) -> Result<Unit, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.c");
    std::fs::write(&path, source).unwrap();
    front_c::parse(&path, &flags.iter().map(OsString::from).collect::<Vec<_>>())
}

/// Reads `statements` as a region of a function that has these parameters and follows `before`.
pub fn region(before: &str, parameters: &str, statements: &str) -> region::Region {
    let source = format!("{before}\nvoid f({parameters}) {{\n#pragma scop\n{statements}\n#pragma endscop\n}}\n");
    parse_with(source, &[]).unwrap().regions.remove(0)
}

/// Parses a file as the driver does, against the macros of `compiler`.
pub fn parse_for(compiler: &str, path: &Path, flags: &[&str]) -> Unit {
    let mut unit = front_c::parse(path, &flags.iter().map(OsString::from).collect::<Vec<_>>()).unwrap();
    if unit.compiler_dependent {
        unit.check_compiler(&Command::new(compiler).args(flags).args(["-dM", "-E"]).arg(path).output().unwrap().stdout);
    }
    unit
}

/// gcc, and clang if it is installed.
pub fn compilers() -> Vec<&'static str> {
    let clang =
        ["clang-19", "clang-18", "clang"].into_iter().find(|name| Command::new(name).arg("--version").output().is_ok());
    ["gcc"].into_iter().chain(clang).collect()
}

/// The messages from compiling `source`, and the status and the output of running it.
fn build_and_run(
    compiler: &str,
    flags: &[&str],
    source: &Path,
    objects: &[&Path],
    folder: &Path,
) -> (String, Option<i32>, String) {
    let program = folder.join("program");
    let mut command = Command::new(compiler);
    command.args(["-Wall", "-Wextra", "-pedantic", "-Wno-unknown-pragmas", "-ffp-contract=off"]).args(flags);
    let built = command.arg(source).args(objects).arg("-lm").arg("-o").arg(&program).output().unwrap();
    let messages = String::from_utf8_lossy(&built.stderr);
    assert!(built.status.success(), "{messages}");
    let ran = Command::new(program).current_dir(folder).output().unwrap();
    (messages.into_owned(), ran.status.code(), String::from_utf8_lossy(&ran.stdout).into_owned())
}

/// Asserts that the program does the same with its trees in place of its statements, and gains no warning.
pub fn assert_same(compiler: &str, path: &Path, flags: &[&str], grains: &[Grain]) -> Unit {
    let unit = parse_for(compiler, path, flags);
    let folder = tempfile::tempdir().unwrap();
    let [spliced, calls, object] = ["spliced.c", "calls.c", "calls.o"].map(|name| folder.path().join(name));
    let (warnings, status, output) = build_and_run(compiler, flags, path, &[], folder.path());
    assert!(!output.is_empty(), "{path:?} prints nothing");
    let flags = &[flags, &["-iquote", path.parent().unwrap().to_str().unwrap()]].concat();
    for &grain in grains {
        let replay = Replay::new(&unit, grain);

        std::fs::write(&spliced, unit.splice(&replay.sites, path.to_str().unwrap())).unwrap();
        std::fs::write(&calls, &replay.code).unwrap();
        let compiled =
            Command::new(compiler).args(["-w", "-ffp-contract=off", "-c"]).arg(&calls).arg("-o").arg(&object).status();
        assert!(compiled.unwrap().success());
        let after = build_and_run(compiler, flags, &spliced, &[&object], folder.path());
        assert_eq!((status, &output), (after.1, &after.2), "{path:?}, {grain:?}, {compiler}");
        let count = |messages: &str| messages.matches("warning:").count();
        assert!(count(&after.0) <= count(&warnings), "{compiler} {flags:?}, {grain:?}: {}", after.0);
    }
    unit
}
