//! Faults in the order of work on one machine.

use crate::*;
use plan::{Sharing, Strip};

fn sound(body: &str) -> Sound {
    Sound::new(body, Options::default())
}

fn around(schedule: &mut Schedule, wrap: impl FnOnce(Schedule) -> Schedule) {
    *schedule = wrap(schedule.clone());
}

#[test]
fn nests_in_the_wrong_order() {
    sound(MIRROR).fails(REORDERED, |plan| node!(&mut plan.local, Schedule::Sequence(parts) => parts.reverse()));
}

#[test]
fn loops_and_tiles_that_run_backwards() {
    let sound = sound(WAVEFRONT);
    sound.fails(REORDERED, |plan| node!(&mut plan.local, Schedule::Loop { dim, .. } => *dim = dim.reversed()));
    sound.fails(REORDERED, |plan| {
        let strips = node!(&mut plan.local, Schedule::Tiles { strips, sharing: Sharing::Serial, .. } => strips);
        strips[0].dim = strips[0].dim.reversed();
    });
}

#[test]
fn time_tiles_without_their_skew_or_their_shift() {
    let sound = sound(JACOBI);
    for damage in
        [|function: &mut plan::Affine| function.counters[0] = 0, |function: &mut plan::Affine| function.constant = 0]
    {
        sound.fails(RACE, |plan| {
            let strips = node!(&mut plan.local, Schedule::Tiles { strips, sharing: Sharing::Pipeline, .. } => strips);
            strips[1].dim.0.values_mut().for_each(damage);
        });
    }
}

#[test]
fn a_pipeline_whose_threads_do_not_wait() {
    sound(WAVEFRONT)
        .fails(RACE, |plan| node!(&mut plan.local, Schedule::Tiles { sharing, .. } => *sharing = Sharing::Parallel));
}

/// Flow, anti- and output dependences, the last two with no value passed on.
#[test]
fn threads_and_vectors_across_each_kind_of_dependence() {
    for statement in ["a[i][j + 1] = a[i][j]", "a[i][j] = a[i][j + 1]", "{ b[i][j] = 1; b[i][j + 1] = 2; }"] {
        let sound = sound(&format!("for (int i = 0; i < n; i++) for (int j = 0; j < n - 1; j++) {statement};"));
        let (rows, along) = (sound.counter(0), sound.counter(1));
        let body = Schedule::sequence(sound.plan.local.statements().into_iter().map(Schedule::Statement).collect());
        let strip = Strip { dim: along.clone(), size: 8 };
        sound.fails(RACE, |plan| plan.local = Schedule::tiles(&[strip], Sharing::Parallel, body.clone()));
        let vector = Schedule::Loop { dim: along, vector: true, body: Box::new(body.clone()) };
        sound.fails(RACE, |plan| plan.local = Schedule::each(&rows, vector));
    }
}

#[test]
fn a_race_at_one_size_only() {
    let body = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (j == 0 || m == 77) x[i] += a[i][j];";
    let sound = sound(body);
    let strip = Strip { dim: sound.counter(1), size: 8 };
    let is_witness = |violation: &Violation| {
        let Violation::Race(plan::Dependence { source, sink, parameters }) = violation else { return false };
        let is_in_one_row = source.counters[0] == sink.counters[0] && source.counters[1] < sink.counters[1];
        is_in_one_row && parameters.contains(&("p1".into(), 77))
    };
    sound.fails(is_witness, |plan| plan.local = Schedule::tiles(&[strip], Sharing::Parallel, Schedule::Statement(0)));
}

#[test]
fn tasks_that_do_not_wait_or_wait_forever() {
    let sound = sound(
        "for (int i = 1; i < n; i++) x[i] += x[i - 1];
         for (int i = 1; i < n; i++) y[i] += y[i - 1];
         for (int i = 1; i < n; i++) z[i] += z[i - 1] * x[n - i] * y[n - i];",
    );
    sound.fails(RACE, |plan| node!(&mut plan.local, Schedule::Tasks(tasks) => tasks[2].after.truncate(1)));
    sound.fails(
        malformed(Defect::TaskWaitsForLater),
        |plan| node!(&mut plan.local, Schedule::Tasks(tasks) => tasks[0].after.push(1)),
    );
}

#[test]
fn statements_that_are_lost_or_repeated() {
    let sound = sound(MIRROR);
    sound.fails(
        malformed(Defect::StatementLeftOut),
        |plan| node!(&mut plan.local, Schedule::Sequence(parts) => parts.truncate(1)),
    );
    sound.fails(
        malformed(Defect::StatementRunsTwice),
        |plan| node!(&mut plan.local, Schedule::Sequence(parts) => parts.push(parts[1].clone())),
    );
    sound.fails(
        malformed(Defect::DimensionLeavesOutStatement),
        |plan| node!(&mut plan.local, Schedule::Loop { dim, .. } => dim.0.clear()),
    );
    sound.fails(
        malformed(Defect::StripWithoutSize),
        |plan| node!(&mut plan.local, Schedule::Tiles { strips, .. } => strips[0].size = 0),
    );
}

#[test]
fn register_tiles_along_the_wrong_loops() {
    sound(PRODUCT).fails(
        malformed(Defect::NotAProduct),
        |plan| node!(&mut plan.local, Schedule::Product(product) => std::mem::swap(&mut product.row, &mut product.summed)),
    );
}

#[test]
fn register_tiles_on_the_diagonal_of_an_elimination() {
    let sound = sound(ELIMINATION);
    let everywhere = "{ : }".parse().unwrap();
    sound.fails(
        malformed(Defect::RegisterTilesMisfit),
        |plan| node!(&mut plan.local, Schedule::Choice { condition, .. } => *condition = everywhere),
    );
    sound.fails(
        malformed(Defect::UnequalChoice),
        |plan| node!(&mut plan.local, Schedule::Choice { otherwise, .. } => **otherwise = Schedule::Sequence(Vec::new())),
    );
}

#[test]
fn register_tiles_whose_factors_change() {
    let mut schedule = sound(PRODUCT).plan.local;
    let product = *node!(&mut schedule, Schedule::Product(product) => product);
    for factors in ["a[i][k] * c[k][j]", "c[i][k] * b[k][j]"] {
        sound(&PRODUCT.replace("a[i][k] * b[k][j]", factors))
            .fails(RACE, |plan| plan.local = Schedule::Product(product));
    }
}

#[test]
fn temporaries_that_do_not_outlive_their_values() {
    let sound = sound(
        "for (int i = 0; i < n; i++) {
             double s = 0;
             for (int j = 0; j < n; j++) s = s / 2 + a[i][j];
             x[i] = s;
         }",
    );
    let (variable, rows) = (sound.variable("s"), sound.counter(0));
    let stored = |body: Schedule| Schedule::Scratch { variable, body: Box::new(body) };
    let [start, sum, end] = [0, 1, 2].map(Schedule::Statement);
    let row = |parts: [&Schedule; 3]| Schedule::each(&rows, Schedule::Sequence(parts.map(Schedule::clone).into()));
    sound.fails(malformed(Defect::NoStorage), |plan| plan.local = row([&start, &sum, &end]));
    sound.fails(malformed(Defect::NoStorage), |plan| plan.local = row([&start, &stored(sum.clone()), &end]));
    sound.fails(malformed(Defect::StorageTwice), |plan| plan.local = stored(row([&start, &stored(sum.clone()), &end])));
    // This order keeps the dependences, but ends a life with each step.
    let mut steps = rows.plus(-1, &rows);
    steps.0.iter_mut().for_each(|(s, function)| function.constant = *s as i64);
    sound.fails(STALE, |plan| plan.local = Schedule::each(&steps, stored(row([&start, &sum, &end]))));
    let variable = sound.variable("x");
    sound.fails(malformed(Defect::StorageHidesVariable), |plan| {
        around(&mut plan.local, |body| Schedule::Scratch { variable, body: Box::new(body) })
    });
}
