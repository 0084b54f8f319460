//! The cache makes links quicker, and changes nothing else.

use crate::assert_parallel;
use crate::link::{ANSWER, program};
use crate::support::Folder;

/// Notes each command that compiles.
const COUNTING: &str =
    "#!/bin/sh\ncase \" $* \" in *' -E '*) ;; *' -c '*) echo \"$*\" >>\"$LOG\";; esac\nexec cc \"$@\"\n";

const SETTINGS: &str = "export STAYPUT_CACHE=$PWD/cache STAYPUT_CC=$PWD/counting LOG=$PWD/log";
const LINK: &str = "stayput cc main.o sweep.o wave.o";

fn compiled() -> Folder {
    let folder = program();
    folder.write("counting", COUNTING);
    compilations(&folder, "chmod +x counting; stayput cc --auto -c main.c sweep.c wave.c");
    folder
}

#[track_caller]
fn compilations(folder: &Folder, script: &str) -> usize {
    folder.shell(&format!("{SETTINGS}; : >log; {script}")).succeeds_silently();
    folder.read("log").lines().count()
}

#[test]
fn links_at_once_fill_it_and_the_next_compiles_only_what_changed() {
    let folder = compiled();
    assert!(compilations(&folder, &format!("{LINK} -o one & {LINK} -o other; wait $!")) >= 3);
    assert_eq!(compilations(&folder, &format!("{LINK}; cmp a.out one; cmp a.out other")), 0);
    compilations(&folder, &format!("sed -i 's/a.i. = /a[i] = 1 + /' sweep.c; stayput cc --auto -c sweep.c; {LINK}"));
    assert!(!folder.read("log").contains("runtime.c"));
    assert_parallel(&folder, "a.out", 1, "3.000\n");

    let damage = "for entry in cache/*/*; do printf x | dd of=$entry bs=1 seek=500 conv=notrunc 2>/dev/null; done";
    assert!(compilations(&folder, &format!("mv a.out one; {damage}; {LINK}; cmp a.out one")) >= 3);
}

#[test]
#[ignore = "slow"]
fn it_may_be_off_or_unwritable_or_small() {
    let folder = compiled();
    let elsewhere = "unset STAYPUT_CACHE; export XDG_CACHE_HOME=$PWD/home";
    compilations(&folder, &format!("{elsewhere}; STAYPUT_CACHE=off {LINK} -o one; test ! -e off -a ! -e home"));
    compilations(&folder, &format!("STAYPUT_CACHE=main.c/cache {LINK}; cmp a.out one"));
    compilations(&folder, &format!("{elsewhere}; STAYPUT_CACHE_SIZE=1K {LINK}; cmp a.out one; rmdir home/stayput/*"));
    assert_parallel(&folder, "a.out", 1, ANSWER);
    folder.shell(&format!("STAYPUT_CACHE_SIZE=much {LINK}")).fails_saying("STAYPUT_CACHE_SIZE");
}
