//! Programs of several files, built with `--auto` and by the plain compiler, must behave alike.
//!
//! Each file or folder in `programs` is a test. The first line of one of its files says what else is expected:
//! `expect: parallel`, or just `expect: same`. A statement whose line ends in `! shared` or `// shared` must run in parallel,
//! and one that ends in `on ranks` on several ranks. A program without such a line is built for ranks only under
//! `--include-ignored`.
//!
//! The others are random, in C and in Fortran: `$STAYPUT_RANDOM_PROGRAMS` of each, from the seed `$STAYPUT_RANDOM_SEED` on.
//! A program holds `$STAYPUT_RANDOM_CASES` independent hot loops. A loop that fails is saved as a program of its own.
//! One seed in `$STAYPUT_RANDOM_GAP` is built for ranks.

mod arrays;
mod c;
mod case;
mod compare;
mod fortran;
mod program;
mod steps;
#[path = "../support/mod.rs"]
mod support;

use case::Case;
use compare::compare;
use libtest_mimic::{Arguments, Failed, Trial};
use program::{HOT, Program};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;
use support::Folder;

const RANDOM_PROGRAMS: u64 = 2;
const RANDOM_GAP: u64 = 2;
const CASES: u64 = 20;

/// Leaving every loop as written would pass each comparison, so one in this many must run in parallel.
const AT_LEAST_ONE_IN: usize = 8;

/// By language and way of running, the hot loops that ran in parallel, and all that were compared.
static TALLY: Mutex<BTreeMap<String, (usize, usize)>> = Mutex::new(BTreeMap::new());

type Language = (&'static str, fn(&[Case]) -> Program);

fn main() -> ExitCode {
    let first = setting("STAYPUT_RANDOM_SEED", 0);
    let (arguments, mut trials) = (Arguments::from_args(), Vec::new());
    for seed in first..first + setting("STAYPUT_RANDOM_PROGRAMS", RANDOM_PROGRAMS) {
        for language in [("c", c::program), ("fortran", fortran::program)] as [Language; 2] {
            trials.push(Trial::test(format!("random::{}::{seed}", language.0), move || test_random(language, seed)));
        }
    }
    for path in entries(&support::repository().join("tests/whole/programs")) {
        trials.push(Trial::test(format!("programs::{}", path.file_stem().unwrap().display()), move || {
            test_stored(&path, arguments.include_ignored)
        }));
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    let mut are_enough = true;
    for (language, (parallel, all)) in TALLY.lock().unwrap().iter() {
        println!("{language}: {parallel} of {all} random loops ran in parallel");
        are_enough &= *all < 2 * CASES as usize || parallel * AT_LEAST_ONE_IN >= *all;
    }
    if are_enough { conclusion.exit_code() } else { ExitCode::FAILURE }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "nothing in {}", folder.display());
    paths.sort();
    paths
}

fn test_stored(path: &Path, ranks: bool) -> Result<(), Failed> {
    let (folder, mut first_lines, mut marked) = (Folder::new(), String::new(), Vec::new());
    for file in if path.is_dir() { entries(path) } else { vec![path.into()] } {
        let text = std::fs::read(&file)?;
        first_lines.extend(String::from_utf8_lossy(&text).lines().next());
        let name = file.file_name().unwrap().to_str().unwrap();
        for (line, number) in String::from_utf8_lossy(&text).lines().zip(1..) {
            let mark = line.rsplit_once("! ").or(line.rsplit_once("// ")).map(|(_, mark)| mark);
            marked.extend(
                mark.filter(|own| ["shared", "on ranks"].contains(own))
                    .map(|own| (name.to_owned(), number, own != "shared")),
            );
        }
        folder.write(name, text);
    }
    let is_parallel = first_lines.contains("expect: parallel");
    if !is_parallel && !first_lines.contains("expect: same") {
        return Err("a first line must say `expect: parallel` or `expect: same`".into());
    }
    let reports = compare(&folder, ranks || marked.iter().any(|mark| mark.2)).map_err(|fault| fault.message)?;
    marked.retain(|(name, line, needs_ranks)| {
        let mut shared = reports[usize::from(*needs_ranks)].regions.iter().filter(|own| own.parallel_calls > 0);
        !shared.any(|entry| entry.file.ends_with(name) && entry.line == *line && (entry.ranks > 1) == *needs_ranks)
    });
    if !marked.is_empty() {
        return Err(format!("these stayed sequential: {marked:?}").into());
    }
    if is_parallel && !reports[0].ran_in_parallel() { Err("stayed sequential".into()) } else { Ok(()) }
}

fn written(program: &Program) -> Folder {
    let folder = Folder::new();
    program.files.iter().for_each(|(name, text)| _ = folder.write(name, text));
    folder
}

fn test_random((language, write): Language, seed: u64) -> Result<(), Failed> {
    let count = setting("STAYPUT_RANDOM_CASES", CASES);
    // A program that aborts writes no report, so only a few may.
    let case = |k| Case::new(seed * count + k, k + 1 == count && seed % 4 == 3);
    let cases: Vec<_> = (0..count).map(case).collect();
    let mut program = write(&cases);
    let ranks = seed.is_multiple_of(setting("STAYPUT_RANDOM_GAP", RANDOM_GAP));
    let fault = match compare(&written(&program), ranks) {
        Ok(reports) => {
            for (report, (way, least_ranks)) in reports.iter().zip([("threads", 1), ("ranks", 2)]) {
                let shared = report.regions.iter().filter(|entry| entry.parallel_calls > 0 && entry.file.contains(HOT));
                let lines: Vec<_> = shared.filter(|entry| entry.ranks >= least_ranks).map(|entry| entry.line).collect();
                let mut tally = TALLY.lock()?;
                let (parallel, all) = tally.entry(format!("{language} on {way}")).or_default();
                *parallel += program.hot_lines.iter().filter(|own| lines.iter().any(|line| own.contains(line))).count();
                *all += cases.len();
            }
            return Ok(());
        }
        Err(fault) => fault,
    };
    let is_blamed =
        |case: &&Case| fault.line.as_ref().is_some_and(|line| line.starts_with(&format!("case {}:", case.seed)));
    let alone = cases.iter().find(is_blamed).map(|case| write(std::slice::from_ref(case)));
    program = alone.filter(|alone| compare(&written(alone), ranks).is_err()).unwrap_or(program);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("whole-{language}-{seed}"));
    std::fs::create_dir_all(&path)?;
    for (name, text) in &program.files {
        std::fs::write(path.join(name), text)?;
    }
    Err(format!("{}\nIt is saved in {}.", fault.message, path.display()).into())
}
