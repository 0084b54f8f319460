//! What a new user meets: the package, the man pages, the completions, `doctor`, and the terminal's manners.

use crate::support::{Folder, STAYPUT, repository};
use crate::{ANSWER, assert_parallel, project};

#[test]
fn the_debian_package_does_the_main_job_away_from_the_checkout() {
    let (folder, script) = (project(), repository().join("scripts/build-deb.sh"));
    folder.run(["DPKG_DEB_COMPRESSOR_TYPE=none", "sh", script.to_str().unwrap(), STAYPUT, ".", "19"]).succeeds();
    let depends = folder.shell("dpkg-deb -x stayput_*.deb root; dpkg-deb -f stayput_*.deb Depends").succeeds().out;
    assert!(depends.contains("libisl") && depends.contains("libclang1-19"), "{depends}");
    folder.shell("root/usr/bin/stayput-mpicc whole.c -o whole").succeeds_silently();
    assert_parallel(&folder, "whole", 2, ANSWER);

    let page = |name: &str| folder.shell(&format!("zcat root/usr/share/man/man1/{name}.1.gz")).succeeds().out;
    assert!(page("stayput").contains("Exit status") && page("stayput-explain").contains("measured"));
    let complete = ". root/usr/share/bash-completion/completions/stayput; COMP_WORDS=(stayput explain --ht); \
                    COMP_CWORD=2; _stayput stayput --ht explain; echo $COMPREPLY";
    assert_eq!(folder.run(["bash", "-c", complete]).succeeds().out, "--html\n");
}

#[test]
fn the_demo_prints_the_same_digits_three_times() {
    let script = repository().join("examples/demo.sh");
    let done = Folder::new().run(["sh", script.to_str().unwrap(), STAYPUT, "200 40"]).succeeds();
    assert_eq!(done.out.matches("step 40: probe").count(), 3, "{}", done.out);
}

#[test]
fn doctor_passes_here_and_says_what_to_install_elsewhere() {
    let folder = Folder::new();
    let healthy = folder.shell("stayput doctor").succeeds().out;
    assert!(healthy.lines().count() == 8 && healthy.lines().all(|line| line.starts_with("ok ")), "{healthy}");

    let done = folder.shell("STAYPUT_MPICC=./absent STAYPUT_FC=./absent stayput doctor");
    assert_eq!(done.code, Some(1));
    for words in ["ok      C on threads", "apt install libopenmpi-dev", "apt install gfortran", "skipped Fortran on"] {
        assert!(done.out.contains(words), "{}", done.out);
    }
    assert!(folder.names().is_empty());
}

#[test]
fn progress_and_colour_are_for_terminals() {
    let folder = project();
    let on_terminal = |command: &str| folder.run(["TERM=xterm", "script", "-qec", command, "/dev/null"]).out;
    assert!(on_terminal("stayput bound whole.c").contains("proving bounds"));
    assert_eq!(folder.shell("stayput bound whole.c").succeeds().err, "");

    let remarks = "stayput cc -c scale.c -fwrapv --remarks";
    assert!(on_terminal(&format!("NO_COLOR= {remarks}")).contains('\x1b'));
    let plain = on_terminal(&format!("NO_COLOR=1 {remarks}"));
    assert!(plain.contains("remark") && !plain.contains('\x1b'), "{plain}");
}

#[test]
fn exit_codes_are_as_documented() {
    let folder = project();
    let commands = ["explain whole.c", "explain absent.c", "explain whole.c --no-such-option"];
    assert_eq!(commands.map(|words| folder.shell(&format!("stayput {words}")).code), [0, 1, 2].map(Some));
}
