//! Finds what holds back the hot loops of a program, in the user's own text.

use crate::link::{self, Payload};
use crate::panics::catch;
use crate::program::Planned;
use report::hot::{Declined, Hint, Hot, Kind, Obstacle, Quote, Run, Sample, Scope};
use share::{Blame, Cause, Diagnosis, Place, Verdict};
use std::path::Path;

/// As many as a reader acts on.
const MOST_LOOPS: usize = 3;
/// Of one loop, and the characters of a quoted line.
const MOST_OBSTACLES: usize = 12;
const LONGEST_QUOTE: usize = 160;

const MORE_WORK: &str = "give each call more work, or let a loop around it go through the data";
const FREE_CORES: &str = "see that each thread has a core to itself, or give each call more work";

fn remedy(cause: Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::Output => "store the values in an array, and print them after the loop",
        Cause::Stop | Cause::Exit => "set a flag to 1 instead, and act on it after the loop",
        Cause::Unseen => "compile the file that defines it with Stayput and `--auto`, and link its object",
        Cause::Indirect => "call the procedure by its name, and choose among such calls outside the loop",
        Cause::Recursion => "write the procedure with a loop, and not with a call of itself",
        Cause::State => "do that in a loop before this one, and keep the results in an array",
        Cause::Uncounted => "give the loop a counter, and bounds that do not change in it",
        Cause::Carried => "compute its values in a loop before this one, and keep them in an array",
        Cause::PartialSum => "use it only after the loop, or compute its running values in a loop before this one",
        Cause::Dependence => "if your method allows it, write to a second array and swap the two afterwards",
        Cause::Subscripts => "compute the subscripts in a loop before this one, into an integer array",
        Cause::Scratch => "make it a local variable of the loop's body, or of a procedure that this calls",
        Cause::LastValue => "set an element of an array in its place, and find the last one after the loop",
        Cause::Other => return None,
    })
}

fn quote(units: &[&Payload], Place { unit, position }: Place) -> Quote {
    let file = units[unit].file(position);
    let bytes = if Path::new(file).is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() };
    let source = String::from_utf8_lossy(&bytes);
    let line = source.trim_start_matches('\u{feff}').lines().nth((position.line as usize).wrapping_sub(1));
    Quote {
        file: file.into(),
        line: position.line,
        text: line.unwrap_or_default().trim().chars().take(LONGEST_QUOTE).collect(),
    }
}

/// Without a run, from the loops' bounds and operations. Kernels and shared loops keep all threads busy.
fn estimated(program: &Planned, nesting: &[(share::Scope, Scope)]) -> Hot {
    let mut samples = Vec::<Sample>::new();
    let mut is_parallel = Vec::new();
    for estimate in
        share::estimate(&Vec::from_iter(program.units().iter().map(|estimate| &estimate.unit)), &program.outside)
    {
        let scope = nesting[estimate.scope].1.clone();
        let is_shared = scope.kind <= Kind::Shared || estimate.parent.is_some_and(|k: usize| is_parallel[k]);
        let (seconds, call_seconds) = if is_shared { (0.0, estimate.work) } else { (estimate.work, 0.0) };
        samples.push(Sample { parent: estimate.parent, seconds, call_seconds, scope });
        is_parallel.push(is_shared);
    }
    let seconds = samples.iter().map(|sample| sample.seconds + sample.call_seconds).sum();
    Hot::new(Run { is_measured: false, has_finished: true, seconds, threads: 1, ranks: 1 }, &samples, Vec::new())
}

fn obstacles(program: &Planned, hint: &Hint, place: Place, diagnosis: Diagnosis) -> Vec<Obstacle> {
    let units = program.units();
    let of_loop = |why: &str, remedy: Option<&str>| {
        vec![Obstacle {
            at: quote(&units, place),
            why: why.into(),
            remedy: remedy.map(String::from),
            calls: Vec::new(),
        }]
    };
    let of_statement = |Blame { obstacle, calls }| Obstacle {
        at: quote(&units, obstacle.place.unwrap_or(place)),
        why: obstacle.why,
        remedy: remedy(obstacle.cause).map(String::from),
        calls: calls.into_iter().map(|call| quote(&units, call)).collect(),
    };
    let blamed = match (hint.declined, hint.scope.kind) {
        (Some(Declined::Excluded), _) => diagnosis.excluded,
        (_, Kind::Shared) => diagnosis.rare,
        _ => diagnosis.obstacles,
    };
    let finding =
        program.plan.findings.iter().find(|found| (found.member, found.position) == (place.unit, place.position));
    match (hint.declined, finding.map(|found| &found.verdict).filter(|_| hint.scope.kind > Kind::Shared)) {
        (Some(Declined::Excluded | Declined::Slower) | None, _) if !blamed.is_empty() => {
            blamed.into_iter().take(MOST_OBSTACLES).map(of_statement).collect()
        }
        (Some(why @ Declined::Unproved), _) => {
            of_loop(why.words(), Some("pass arrays that do not overlap, and let no two iterations write one element"))
        }
        (Some(why @ Declined::Slower), _) => of_loop(why.words(), Some(FREE_CORES)),
        (Some(why), _) => of_loop(why.words(), Some(MORE_WORK)),
        (_, Some(Verdict::Sequential(why))) => of_loop(why, None),
        (_, Some(Verdict::Small | Verdict::Inside)) => of_loop(
            "it was judged too light for threads",
            Some("build again with `--profile-use` and the run's report"),
        ),
        _ => Vec::new(),
    }
}

/// With its advice. Without a `measured` run, that rests on estimated work.
pub fn advised(program: &Planned, options: share::Options, measured: Option<Hot>) -> Hot {
    let units = program.units();
    let nesting = link::describe(&units, &program.plan.findings);
    let mut hot = measured.unwrap_or_else(|| estimated(program, &nesting));
    let scope_of = |ran: &Scope| {
        let name = |named: &Scope| Path::new(&named.file).file_name().map(ToOwned::to_owned);
        nesting.iter().find(|(_, described)| {
            (&described.source, described.line, described.is_loop()) == (&ran.source, ran.line, ran.is_loop())
                && name(described) == name(ran)
        })
    };
    // The build may have named the files from another folder.
    for scope in hot.rows.iter_mut().map(|row| &mut row.scope) {
        if let Some((_, described)) = scope_of(scope) {
            (scope.file, scope.function) = (described.file.clone(), described.function.clone());
            scope.counter = scope.counter.take().or(described.counter.clone());
        }
    }
    let mut hints = hot.hints();
    let places = Vec::from_iter(hints.iter().map(|hint| scope_of(&hint.scope).map(|found| found.0.place)));
    let loops = Vec::from_iter(places.iter().flatten().copied());
    let diagnose = || share::diagnose(&link::members(&units), &program.outside, options, &loops);
    let mut diagnoses = if loops.is_empty() { Vec::new() } else { catch(diagnose).unwrap_or_default() }.into_iter();
    for (hint, place) in hints.iter_mut().zip(places) {
        if let Some(place) = place {
            hint.obstacles = obstacles(program, hint, place, diagnoses.next().unwrap_or_default());
            hint.scope.file = units[place.unit].file(place.position).into();
        } else if hint.scope.kind == Kind::Unseen {
            let (at, why) =
                (Quote { text: hint.scope.function.clone(), ..Quote::default() }, "Stayput has not seen it".into());
            hint.obstacles =
                vec![Obstacle { at, why, remedy: remedy(Cause::Unseen).map(String::from), calls: Vec::new() }];
        }
    }
    hints.retain(|hint| !hint.obstacles.is_empty());
    hints.truncate(MOST_LOOPS);
    Hot { advice: hints, ..hot }
}
