//! The command line, as a user or a build system drives it.

mod arithmetic;
mod bad_input;
mod bound;
mod cache;
mod cc;
mod emit;
mod explain;
mod fortran;
mod hot;
mod install;
mod launch;
mod link;
mod modules;
mod plans;
mod projects;
mod reading;
mod retime;
mod schedule;
mod several;
#[path = "../support/mod.rs"]
mod support;
mod toolchains;
mod tutorial;

use support::Folder;

/// In C89, so that any `-std` takes it. The region begins on line 5.
const SCALE: &str = r#"#include "scale.h"
void NAME(int n, double *to, const double *from)
{
    int i;
#pragma scop
    for (i = 0; i < n; i++)
        to[i] = FACTOR * from[i] + i;
#pragma endscop
}
"#;

const HEADER: &str = "#ifndef FACTOR\n#define FACTOR 2\n#endif\n#ifndef NAME\n#define NAME scale\n#endif\n\
                      void NAME(int n, double *to, const double *from);\n";

const MAIN: &str = r#"#include <stdio.h>
#include "scale.h"
static double a[1000], b[1000];
int main(void)
{
    a[999] = 3;
    scale(1000, b, a);
    printf("%g\n", b[999]);
    return 0;
}
"#;

/// What [`MAIN`] prints.
const ANSWER: &str = "1005\n";

/// A folder with `scale.c`, `scale.h`, `main.c`, and the whole program as `whole.c`.
fn project() -> Folder {
    let folder = Folder::new();
    folder
        .write("scale.c", SCALE)
        .write("scale.h", HEADER)
        .write("main.c", MAIN)
        .write("whole.c", [SCALE, MAIN].concat());
    folder
}

#[track_caller]
fn assert_parallel(folder: &Folder, program: &str, ranks: u32, wanted: &str) {
    let threads = if ranks == 1 { 2 } else { 1 };
    let (done, report) =
        folder.launch(&folder.path(program), ranks, &format!("STAYPUT_FORCE=1 OMP_NUM_THREADS={threads}"), "");
    assert_eq!(done.succeeds().out, wanted);
    assert!(report.ran_in_parallel(), "{report:?}");
    assert_eq!(report.regions.iter().any(|entry| entry.messages > 0), ranks > 1, "{report:?}");
}

#[test]
fn every_help_has_an_example() {
    let folder = Folder::new();
    let overview = folder.shell("stayput --help").succeeds().out;
    let commands = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands.filter(|name| *name != "help").collect();
    assert!(commands.contains(&"cc"), "{overview}");
    for name in commands {
        let help = folder.run(["stayput", name, "--help"]).succeeds().out;
        assert!(help.contains("Example"), "{help}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = project();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = std::process::Command::new(support::STAYPUT);
    let output = command.args(["cc", "--dry-run", "-c"]).arg(folder.path("scale.c")).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
