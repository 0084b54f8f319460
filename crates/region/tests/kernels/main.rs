//! Kernels of C regions, held against an interpreter.
//!
//! Each region in `cases/` follows a line `// expect: SUMMARY`. A summary has brackets for each kernel and a `!` for
//! each remark. In the brackets stand the number of loops around each statement, with `r` for a reduction; then each
//! temporary as `name:dimensions`, each flat array as `name*dimensions`, each array whose length is guessed as
//! `name?`, and `if` where something is assumed. Floating sums may be regrouped in functions named `regrouped...`.

mod machine;
mod oracle;
mod random;

use region::{Home, Kernel, Level, Region};
use std::path::{Path, PathBuf};

const SEEDS: u64 = 6;

fn summary(region: &Region, kernel: &Kernel) -> String {
    let mut words = Vec::new();
    for statement in &kernel.statements {
        words.push(format!("{}{}", statement.loops.len(), if statement.reduction.is_some() { "r" } else { "" }));
    }
    for (k, variable) in kernel.variables.iter().enumerate() {
        let dimensions = variable.dimensions.len();
        if variable.home == Home::Temporary {
            words.push(format!("{}:{dimensions}", variable.name));
        } else if region.variables.get(k).is_some_and(|old| old.dimensions.len() != dimensions) {
            words.push(format!("{}*{dimensions}", variable.name));
        }
    }
    words.extend(
        kernel
            .speculation
            .iter()
            .flat_map(|speculation| &speculation.lengths)
            .map(|each| format!("{}?", kernel.variables[each.0.0].name)),
    );
    words.extend((!kernel.assumptions.plain_is_universe().unwrap()).then(|| "if".to_string()));
    format!("[{}]", words.join(" "))
}

/// The summary of `region`, and how often its kernels ran in the comparison with its source.
fn check(region: &Region, seeds: std::ops::Range<u64>) -> (String, usize) {
    let options =
        region::Options { inspect: true, speculate: true, reassociate: region.function.starts_with("regrouped") };
    let (kernels, remarks) = region::kernels_with(region, options);
    kernels.iter().for_each(|kernel| println!("{kernel}"));
    remarks.iter().for_each(|remark| println!("line {}: {}", remark.span.line, remark.message));
    assert!(remarks.iter().all(|remark| remark.level != Level::Bug));
    let calls = seeds.map(|seed| oracle::compare(region, &kernels, seed)).sum();
    let words = kernels.iter().map(|kernel| summary(region, kernel)).chain(remarks.iter().map(|_| "!".into()));
    (words.collect::<Vec<_>>().join(" "), calls)
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

#[test]
fn cases_have_the_expected_kernels_and_the_same_effect() {
    let mut wrong = Vec::new();
    for path in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/cases")) {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("// expect:")).collect();
        let regions = front_c::parse(&path, &[]).unwrap().regions;
        assert_eq!(regions.len(), expected.len(), "{}", path.display());
        for (region, expected) in regions.iter().zip(expected) {
            println!("{}", region.function);
            let (summary, calls) = check(region, 0..SEEDS);
            if summary != expected.trim() || (calls == 0 && summary.contains('[')) {
                wrong.push(format!("{}: {summary}, run {calls} times; expected{expected}", region.function));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The one region in a function with this `body`.
fn region_of(body: &str) -> Region {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.c");
    std::fs::write(&path, format!("void f(int n, double *a, double *b) {{\n#pragma scop\n{body}\n#pragma endscop\n}}"))
        .unwrap();
    front_c::parse(&path, &[]).unwrap().regions.remove(0)
}

fn summary_of(body: &str) -> String {
    check(&region_of(body), 0..1).0
}

#[test]
fn too_many_statements_are_merged_or_split() {
    let sum = "a[i] += b[i + 1];";
    assert_eq!(summary_of(&format!("for (int i = 0; i < n; i++) {{ {} }}", sum.repeat(101))), "[1]");
    let half = format!("[{}]", ["1"; 51].join(" "));
    assert_eq!(summary_of(&format!("for (int i = 0; i < n; i++) {sum}").repeat(102)), format!("{half} {half}"));
}

#[test]
fn a_local_that_is_walked_past_its_rows_stays_in_the_program() {
    let fill = "double t[2][20], *p = &t[0][0]; for (int k = 0; k < 40; k++) p[k] = a[i + k];";
    assert_eq!(summary_of(&format!("for (int i = 0; i < n; i++) {{ {fill} b[i] = t[1][3]; }}")), "[1 0] !");
}

#[test]
fn a_pointer_into_a_local_may_reach_past_its_row() {
    let fill = "double t[2][200], *p = &t[0][0]; for (int k = 0; k < 200; k++) t[0][k] = t[1][k] = k;";
    let body = |read: &str| format!("for (int i = 0; i < n; i++) {{ {fill} b[i] = {read}[(int)a[i]]; }}");
    let depth = |read| region::kernels(&region_of(&body(read))).0[0].statements[0].loops.len();
    assert_eq!([depth("t[0]"), depth("p")], [2, 1]);
}

/// `STAYPUT_SEEDS=FIRST..END` tries other programs.
#[test]
fn random_regions_have_the_same_effect() {
    let seeds = std::env::var("STAYPUT_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").map(|(a, b)| (a.parse::<u64>().unwrap(), b.parse().unwrap())).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (path, mut modelled) = (folder.path().join("random.c"), 0);
    for seed in first..end {
        let text = random::program(seed);
        println!("seed {seed}:\n{text}");
        std::fs::write(&path, text).unwrap();
        let regions = front_c::parse(&path, &[]).unwrap().regions;
        modelled += u64::from(check(&regions[0], seed..seed + 3).1 > 0);
    }
    println!("{modelled} of {} regions ran a kernel", end - first);
    assert!(2 * modelled > end - first);
}

#[test]
#[ignore = "slow: checks the examples, or the folder that STAYPUT_PROGRAMS names"]
fn other_programs_have_the_same_effect() {
    for path in sources(Path::new(&std::env::var_os("STAYPUT_PROGRAMS").unwrap_or("../../examples".into()))) {
        for region in front_c::parse(&path, &[]).unwrap().regions {
            println!("{}", path.display());
            let (summary, calls) = check(&region, 0..SEEDS);
            println!("=> {}: {summary}, run {calls} times", path.display());
        }
    }
}
