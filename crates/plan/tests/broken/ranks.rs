//! Faults in how ranks share a kernel.

use crate::*;
use isl::Set;
use plan::{Distribution, LocalIterations, Phase, Sharing, Transfer};

fn sound(body: &str) -> Sound {
    Sound::new(body, Options { ranks: true, ..Options::default() })
}

fn distribution(plan: &mut Plan) -> &mut Distribution {
    plan.distribution.as_mut().unwrap()
}

/// The first phase.
fn phase(plan: &mut Plan) -> &mut Phase {
    node!(&mut distribution(plan).schedule, Schedule::Phase(phase) => phase)
}

fn during(plan: &mut Plan) -> &mut Vec<Transfer> {
    &mut phase(plan).pipeline.as_mut().unwrap().transfers
}

/// The elements of the transfer's variable in a set such as `[i] : i = 5`.
fn elements(transfer: &Transfer, set: &str) -> Set {
    format!("{{ V{}{set} }}", transfer.variable.0).parse().unwrap()
}

fn take(transfer: &mut Transfer, set: &str) {
    transfer.elements = transfer.elements.subtract(&elements(transfer, set)).unwrap();
}

fn add(transfer: &mut Transfer, set: &str) {
    transfer.elements = transfer.elements.union(&elements(transfer, set)).unwrap();
}

#[test]
fn one_element_too_few_or_too_many_between_phases() {
    for sound in [sound(MIRROR), sound(JACOBI)] {
        sound.fails(STALE, |plan| phase(plan).transfers.clear());
        sound.fails(STALE, |plan| take(&mut phase(plan).transfers[0], "[5]"));
        sound.fails(OVERWRITE, |plan| add(&mut phase(plan).transfers[0], "[5]"));
    }
}

#[test]
fn one_element_too_few_or_too_many_in_a_pipeline() {
    let sound = sound(WAVEFRONT);
    let is_lost = |violation: &Violation| matches!(violation, Violation::NotSent(lost) if lost.subscripts == [5, 7]);
    sound.fails(is_lost, |plan| take(&mut during(plan)[0], "[5, 7]"));
    sound.fails(OVERWRITE, |plan| add(&mut during(plan)[0], "[5, 7]"));
    sound.fails(STALE, |plan| {
        let late = std::mem::take(during(plan));
        phase(plan).transfers = late;
    });
    sound.fails(STALE, |plan| phase(plan).pipeline = None);
}

#[test]
fn a_pipeline_whose_ranks_do_not_agree_on_strips() {
    sound(WAVEFRONT).fails(STALE, |plan| phase(plan).pipeline.as_mut().unwrap().crossed.clear());
}

#[test]
fn neighbours_that_are_left_out_of_an_exchange() {
    sound(JACOBI).fails(STALE, |plan| phase(plan).distances = vec![Some(0)]);
    sound(MIRROR).fails(STALE, |plan| phase(plan).distances = vec![Some(1000)]);
}

#[test]
fn edges_first_where_a_phase_has_an_order() {
    sound(WAVEFRONT).fails(malformed(Defect::EdgesFirstWithoutEdges), |plan| phase(plan).edges_first = true);
}

#[test]
fn an_early_answer_from_the_edge_that_comes_last() {
    let mut in_place = sound(&format!("for (int t = 0; t < m; t++) {WAVEFRONT}"));
    assert!(phase(&mut in_place.plan).pipeline.as_ref().unwrap().answers_early);
    let answer = |plan: &mut Plan| phase(plan).pipeline.as_mut().unwrap().answers_early = true;
    sound("for (int i = n - 2; i >= 0; i--) for (int j = 0; j < n; j++) a[i][j] += a[i + 1][j];")
        .fails(REORDERED, answer);
    sound(WAVEFRONT).fails(malformed(Defect::EarlyAnswerWithoutEdge), answer);
}

#[test]
fn values_lost_on_entry_or_exit() {
    let sound = sound(MIRROR);
    sound.fails(STALE, |plan| take(&mut distribution(plan).entry[0].transfer, "[5]"));
    sound.fails(STALE, |plan| take(&mut distribution(plan).exit[0], "[5]"));
    sound.fails(STALE, |plan| distribution(plan).exit.truncate(1));
    sound.fails(OVERWRITE, |plan| add(&mut distribution(plan).exit[0], "[5]"));
}

#[test]
fn a_delivery_passed_on_by_a_rank_that_lacks_it() {
    let sound = sound(PRODUCT);
    assert!(
        sound
            .plan
            .distribution
            .iter()
            .flat_map(|distribution| &distribution.entry)
            .any(|delivery| !delivery.shared.is_empty())
    );
    sound.fails(malformed(Defect::ForwardsWhatItLacks), |plan| distribution(plan).entry[0].shared = vec![0, 1, 2]);
}

#[test]
fn phases_in_the_wrong_order() {
    sound(MIRROR)
        .fails(REORDERED, |plan| node!(&mut distribution(plan).schedule, Schedule::Sequence(parts) => parts.reverse()));
}

#[test]
fn a_race_within_a_rank() {
    sound(WAVEFRONT).fails(
        RACE,
        |plan| node!(&mut phase(plan).body, Schedule::Tiles { sharing, .. } => *sharing = Sharing::Parallel),
    );
}

#[test]
fn a_pipeline_that_runs_backwards_or_both_ways() {
    sound(WAVEFRONT).fails(REORDERED, |plan| {
        let grain = &mut phase(plan).pipeline.as_mut().unwrap().grain;
        *grain = grain.reversed();
    });
    let sound = sound(WAVEFRONT);
    let across = sound.counter(0).plus(-1, &sound.counter(1));
    sound.fails(RACE, |plan| phase(plan).owns = LocalIterations::home(&vec![across; distribution(plan).grid.len()]));
}

#[test]
fn halos_that_are_too_shallow() {
    let sound = sound(JACOBI);
    sound.fails(STALE, |plan| phase(plan).computes = phase(plan).owns.clone());
    sound.fails(malformed(Defect::ComputedOutsideStorage), |plan| {
        distribution(plan)
            .reach
            .0
            .values_mut()
            .flatten()
            .for_each(|bound| bound.function.constant += i64::from(bound.upper));
        let needed = sound.plan.distribution.clone().unwrap();
        distribution(plan).entry = needed.entry;
    });
}

#[test]
fn instances_with_no_owner_or_two() {
    let sound = sound(MIRROR);
    for shift in [-1, 1] {
        sound.fails(malformed(Defect::OwnersDoNotTile), |plan| {
            phase(plan).owns.0.get_mut(&0).unwrap()[0].function.constant += shift
        });
    }
    sound.fails(malformed(Defect::OwnersDoNotTile), |plan| phase(plan).owns.0.clear());
    sound.fails(malformed(Defect::OwnedButNotComputed), |plan| {
        phase(plan).computes.0.get_mut(&0).unwrap()[0].function.constant -= 1
    });
}

#[test]
fn work_outside_phases_and_phases_within_a_rank() {
    let sound = sound(MIRROR);
    sound.fails(malformed(Defect::OutsidePhases), |plan| distribution(plan).schedule = plan.local.clone());
    sound.fails(malformed(Defect::PhaseWithinRank), |plan| plan.local = distribution(plan).schedule.clone());
    sound.fails(malformed(Defect::PhaseWithinRank), |plan| {
        phase(plan).body = Schedule::Phase(Box::new(phase(plan).clone()))
    });
}

#[test]
fn boxes_distributed_cyclically_where_they_cannot_take_turns() {
    assert!(sound(ELIMINATION).plan.distribution.unwrap().cyclic);
    sound(JACOBI).fails(malformed(Defect::CyclicOutsidePipeline), |plan| distribution(plan).cyclic = true);
    let upwards = "for (int i = n - 2; i >= 0; i--) for (int j = 1; j < n; j++) a[i][j] = a[i + 1][j] + a[i][j - 1];";
    sound(upwards).fails(REORDERED, |plan| distribution(plan).cyclic = true);
}

#[test]
fn values_relayed_by_ranks_that_do_not_read_them() {
    assert!(sound(ELIMINATION).plan.distribution.unwrap().relays);
    let skipping = ELIMINATION.replace("i = k + 1", "i = 2 * k + 1");
    for body in [&skipping, JACOBI] {
        sound(body).fails(malformed(Defect::ForwardsWhatItLacks), |plan| distribution(plan).relays = true);
    }
}

#[test]
fn a_message_lost_from_the_alternative() {
    let sweeps = "for (int t = 0; t < m; t++) {
        for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) a[i][j] -= a[i][j - 1];
        for (int j = 0; j < n; j++) {
            for (int i = 1; i < n; i++) a[i][j] -= a[i - 1][j];
            for (int i = n - 2; i >= 0; i--) a[i][j] += a[i + 1][j];
        }
    }";
    sound(sweeps).fails(STALE, |plan| {
        node!(&mut plan.alternative.as_mut().unwrap().schedule, Schedule::Phase(phase) => phase).transfers.clear()
    });
}
