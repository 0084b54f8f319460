//! Whole programs, built by Stayput and by the plain compiler, must behave alike.
//!
//! Every C or Fortran file in `tests/programs` and `examples` is a test. Its first line says what else is expected:
//! `expect: parallel` on threads and on ranks, `expect: threads` on threads at least, or just `expect: same`.
//! One parallel region is enough, unless the line adds `in every region`.
//! A build for ranks takes four times as long, so without `--include-ignored` only a line with `test: ranks` gets it,
//! and the C examples without one are left out.
//! The others are random programs: `$STAYPUT_RANDOM_PROGRAMS` of them, from the seed `$STAYPUT_RANDOM_SEED` on.
//! One seed in `$STAYPUT_RANDOM_GAP` is built for ranks.

mod compare;
mod generator;
mod idioms;
mod labels;
mod lanes;
mod program;
#[path = "../support/mod.rs"]
mod support;

use compare::{Fault, Parallel, compare};
use labels::Labels;
use libtest_mimic::{Arguments, Failed, Trial};
use program::Program;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

const RANDOM_PROGRAMS: u64 = 8;
const RANDOM_GAP: u64 = 4;

/// Builds that may be spent on making one failing program smaller.
const REDUCTION_ATTEMPTS: u64 = 30;

/// For each random program that passed: whether it was built for ranks, and where it ran in parallel.
static RANDOM_RESULTS: Mutex<Vec<(bool, Parallel)>> = Mutex::new(Vec::new());

fn main() -> ExitCode {
    let first = setting("STAYPUT_RANDOM_SEED", 0);
    let seeds = first..first + setting("STAYPUT_RANDOM_PROGRAMS", RANDOM_PROGRAMS);
    let random = seeds.map(|seed| Trial::test(format!("random::{seed}"), move || test_random(seed)));
    let files = ["tests/programs", "examples", "examples/fortran"].into_iter().flat_map(discover);
    let trials = files.flat_map(|(name, path)| {
        let (copy, is_sampled) = (path.clone(), Labels::of(&path).first_line.contains("test: ranks"));
        let on_threads = Trial::test(format!("{name}::threads"), move || test_file(&copy, false));
        let on_ranks = Trial::test(format!("{name}::ranks"), move || test_file(&path, true));
        let is_left_out = is_sampled || name.starts_with("examples::") && !name.contains("fortran");
        [on_threads.with_ignored_flag(is_left_out), on_ranks.with_ignored_flag(!is_sampled)]
    });
    let trials = random.chain(trials).collect();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    if enough_were_transformed() { conclusion.exit_code() } else { ExitCode::FAILURE }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn discover(folder: &str) -> Vec<(String, PathBuf)> {
    let paths = std::fs::read_dir(support::repository().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| support::language(path).is_some()).collect();
    assert!(!paths.is_empty(), "no programs in {folder}");
    paths.sort();
    let group = folder.trim_start_matches("tests/");
    paths.into_iter().map(|path| (format!("{group}::{}", path.file_stem().unwrap().display()), path)).collect()
}

fn test_file(path: &Path, ranks: bool) -> Result<(), Failed> {
    let labels = Labels::of(path);
    let label = labels.first_line.split_once("expect: ").unwrap_or_default().1;
    let expected = match label.split(|c: char| !c.is_alphabetic()).next() {
        Some("parallel") => Parallel { threads: true, ranks },
        Some("threads") => Parallel { threads: true, ranks: false },
        Some("same") => Parallel { threads: false, ranks: false },
        _ => return Err("the first line must say `expect: parallel`, `expect: threads` or `expect: same`".into()),
    };
    match compare(path, ranks) {
        Err(fault) => Err(format!("{}\n{}", fault.kind, fault.detail).into()),
        Ok(found) if expected.threads && !found.threads => Err("stayed sequential on threads".into()),
        Ok(found) if expected.ranks && !found.ranks => Err("stayed sequential on ranks".into()),
        Ok(_) => Ok(()),
    }
}

fn try_program(program: &Program, ranks: bool) -> Result<Parallel, Fault> {
    compare(&support::Folder::new().write("random.c", program.to_string()).path("random.c"), ranks)
}

fn test_random(seed: u64) -> Result<(), Failed> {
    let program = generator::generate(seed);
    let ranks = seed.is_multiple_of(setting("STAYPUT_RANDOM_GAP", RANDOM_GAP));
    let fault = match try_program(&program, ranks) {
        Ok(parallel) => {
            RANDOM_RESULTS.lock()?.push((ranks, parallel));
            return Ok(());
        }
        Err(fault) => fault,
    };
    let (program, Fault { kind, detail }) = reduce(program, ranks, fault);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.c"));
    std::fs::write(&path, program.to_string())?;
    Err(format!("{kind}\n{detail}\nThis is saved as {}, ready for tests/programs.", path.display()).into())
}

/// Drops statements and loops for as long as the program fails in the same way.
fn reduce(mut program: Program, ranks: bool, mut fault: Fault) -> (Program, Fault) {
    let mut index = 0;
    for _ in 0..setting("STAYPUT_RANDOM_REDUCTIONS", REDUCTION_ATTEMPTS) {
        let Some(smaller) = program.without(index) else { break };
        match try_program(&smaller, ranks) {
            Err(again) if again.kind == fault.kind => (program, fault) = (smaller, again),
            _ => index += 1,
        }
    }
    (program, fault)
}

/// Leaving every program as written would pass each comparison, so most must really run in parallel.
fn enough_were_transformed() -> bool {
    let results = RANDOM_RESULTS.lock().unwrap();
    let count = |counts: fn(&&(bool, Parallel)) -> bool| results.iter().filter(counts).count();
    let (threads, all) = (count(|result| result.1.threads), results.len());
    let (ranks, built) = (count(|result| result.1.ranks), count(|result| result.0));
    if all > 0 {
        println!(
            "Of the random programs that passed, {threads} of {all} ran in parallel on threads, and {ranks} of {built} on ranks.\n"
        );
    }
    [(threads, all), (ranks, built)]
        .iter()
        .all(|&(parallel, tried)| tried < RANDOM_PROGRAMS as usize || 2 * parallel >= tried)
}
