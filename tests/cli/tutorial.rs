//! Follows `docs/tutorial.md`. A block whose fence names a file is saved. In a `console` block, each command must
//! succeed and print the lines below it in that order, where `…` stands for any text.

use crate::support::Folder;

/// Lets a plain `mpirun` of Open MPI start on any one machine.
const MPI: &str = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
                   OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMP_NUM_THREADS=2; exec 2>&1";

fn fits(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((head, tail)) => line.strip_prefix(head).is_some_and(|rest| {
            (0..=rest.len()).any(|skipped| rest.get(skipped..).is_some_and(|rest| fits(tail, rest)))
        }),
    }
}

fn words(line: &str) -> String {
    Vec::from_iter(line.split_whitespace()).join(" ")
}

#[test]
fn every_command_prints_what_the_tutorial_shows() {
    let (folder, mut commands) = (Folder::new(), 0);
    for block in include_str!("../../docs/tutorial.md").split("```").skip(1).step_by(2) {
        let (fence, body) = block.split_once('\n').unwrap();
        if let Some((_, name)) = fence.split_once(' ') {
            folder.write(name, body);
            continue;
        }
        assert_eq!(fence, "console");
        for step in format!("\n{body}").split("\n$ ").skip(1) {
            let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
            let printed = folder.shell(&format!("{MPI}; {command}")).succeeds().out;
            let mut lines = printed.lines().map(words);
            for wanted in shown.lines().map(words).filter(|line| line != "…") {
                assert!(lines.any(|line| fits(&wanted, &line)), "`{command}` lacks `{wanted}`:\n{printed}");
            }
            commands += 1;
        }
    }
    assert!(commands >= 10, "only {commands} commands ran");
}
