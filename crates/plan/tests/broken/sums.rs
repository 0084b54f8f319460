//! Faults in how the terms of a floating sum are added.

use crate::*;
use plan::{Chain, Phase, Sharing};

const DOT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) x[0] += a[i][j] * b[i][j];";
const RELAXATION: &str = "
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++) { double d = a[i - 1][j] + a[i][j - 1]; a[i][j] = d; x[0] += d; }";

fn sound(body: &str) -> Sound {
    let options = Options { ranks: true, ..Options::default() };
    let kernel = plan::prepare(kernel(body), &options, &Dump::default());
    let plan = plan::plan(&kernel, &options, &Dump::default()).plan.unwrap();
    Sound { kernel, plan }
}

fn additions(plan: &mut Plan) -> &mut Phase {
    let is_chain = |node: &Schedule| matches!(node, Schedule::Phase(phase) if phase.chain.is_some());
    node!(find(&mut plan.distribution.as_mut().unwrap().schedule, &is_chain), Schedule::Phase(phase) => phase)
}

#[test]
fn threads_that_do_not_wait_for_their_turn() {
    let sound = sound(DOT);
    sound.fails(RACE, |plan| *node!(&mut plan.local, Schedule::Tiles { sharing, .. } => sharing) = Sharing::Parallel);
    sound.fails(RACE, |plan| {
        let sum = find(&mut plan.local, &|node| matches!(node, Schedule::Sum(_)));
        *sum = Schedule::Statement(sum.statements()[0]);
    });
}

#[test]
fn turns_that_cover_the_sum_and_not_its_terms() {
    sound(RELAXATION)
        .fails(RACE, |plan| *node!(&mut plan.local, Schedule::Tiles { sharing, .. } => sharing) = Sharing::InTurn);
}

#[test]
fn a_statement_that_is_no_sum() {
    sound(DOT).fails(malformed(Defect::SumIsNotOneList), |plan| {
        let terms = find(&mut plan.local, &|node| matches!(node, Schedule::Statement(_)));
        *terms = Schedule::Sum(terms.statements()[0]);
    });
}

#[test]
fn a_total_that_passes_the_ranks_in_another_order_or_not_at_all() {
    let sound = sound(DOT);
    sound.fails(REORDERED, |plan| additions(plan).chain = Some(Chain { axis: 0, backward: true }));
    sound.fails(REORDERED, |plan| additions(plan).chain = Some(Chain { axis: 1, backward: false }));
    sound.fails(STALE, |plan| additions(plan).chain = None);
}
