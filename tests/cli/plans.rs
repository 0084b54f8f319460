//! `--dump-after`, and the plans of the examples. `UPDATE_SNAPSHOTS=1` writes those in `tests/plans` again.

use crate::project;
use crate::support::repository;
use stayput::{dump, pipeline};
use std::path::Path;

fn plans(example: &Path) -> String {
    let dump = dump::of(&[dump::Passes::parse("threads,ranks").unwrap()]);
    for region in front_c::parse(example, &[]).unwrap().regions {
        for kernel in region::kernels_with(&region, pipeline::modelling(false)).0 {
            pipeline::plan_kernel(kernel, &plan::Options { ranks: true, ..Default::default() }, &dump);
        }
    }
    dump.to_string()
}

#[test]
fn the_examples_keep_their_plans() {
    let examples = std::fs::read_dir(repository().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let examples = Vec::from_iter(examples.filter(|path| path.extension().is_some_and(|ending| ending == "c")));
    let (folder, mut changed) = (repository().join("tests/plans"), String::new());
    for example in &examples {
        let (snapshot, found) = (folder.join(example.file_name().unwrap()).with_extension("txt"), plans(example));
        assert!(found.contains("after threads"), "{} has no plan:\n{found}", example.display());
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(&snapshot, &found).unwrap();
        }
        if std::fs::read_to_string(&snapshot).ok().as_ref() != Some(&found) {
            changed += &format!("{} would now be:\n{found}\n", snapshot.display());
        }
    }
    assert!(changed.is_empty(), "{changed}If that is meant, run this test with UPDATE_SNAPSHOTS=1.");
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), examples.len(), "a snapshot has no example");
}

#[test]
fn a_dump_has_the_passes_that_are_named_and_changes_no_code() {
    let folder = project();
    folder.shell("stayput emit --mpi scale.c -o out.c").succeeds_silently();
    let plain = folder.read("out.c");
    let all = folder.shell("stayput emit --mpi scale.c -o out.c --dump-after all").succeeds().err;
    assert!(folder.read("out.c") == plain);
    for pass in region::PASSES.into_iter().chain(plan::rewrites()).chain(["threads", "ranks", "messages"]) {
        assert!(all.contains(&format!("after {pass}\n")) || all.contains(&format!("{pass} declines: ")), "{all}");
    }
    let some = folder.shell("stayput cc -c scale.c --dump-after source,sums").succeeds().err;
    let wanted = "==== scale.c\n== line 6, after source\n  for (i = 0; i < n; i += 1)\n    to[i] = 2 * from[i] + i;\n\
                  == line 6, sums declines: it needs a floating sum\n";
    assert_eq!(some, wanted);
    folder.shell("stayput cc -c scale.c --dump-after=tiles").fails_saying("there is no pass `tiles`, only all, source");
}

#[test]
fn a_dump_says_why_each_stage_declines() {
    let folder = project();
    for (body, why) in [
        ("for (int i = 0; i < n; i++) a[(int)a[i]] = 0;", "statements declines: it is not known which elements of `a`"),
        ("for (int i = 0; i < 9; i++) *s += a[i];", "sums declines: it is short"),
        ("for (int i = 1; i < n; i++) a[i] *= a[i - 1];", "threads declines: loop `i` stays sequential; line 3: "),
    ] {
        folder
            .write("f.c", format!("void f(int n, double *a, double *s) {{\n#pragma scop\n{body}\n#pragma endscop\n}}"));
        let dump = folder.shell("stayput emit f.c -o out.c --dump-after all").succeeds().err;
        assert!(dump.contains(why), "{dump}");
    }
}

#[test]
fn the_architecture_shows_a_real_dump() {
    let blocks = Vec::from_iter(include_str!("../../ARCHITECTURE.md").split("```").skip(1).step_by(2));
    let folder = project();
    folder.write("smooth.c", blocks.iter().find_map(|block| block.strip_prefix("c\n")).unwrap());
    let dump = folder.shell("stayput emit --mpi smooth.c -o out.c --dump-after all").succeeds().err;
    let shown = Vec::from_iter(blocks.iter().filter_map(|block| block.strip_prefix("text\n==")));
    assert!(shown.len() > 1 && shown.iter().all(|block| dump.contains(block)), "{dump}");
}
