//! What becomes of a plan that fails its check, or runs out of budget.

use crate::*;
use region::{Level, Remark};

fn is_our_bug(remark: &Remark, words: &str) -> bool {
    let blames_us = remark.level == Level::Bug && remark.message.contains("this is a bug in Stayput");
    blames_us && remark.note.as_ref().is_some_and(|note| note.contains(words))
}

/// The planner trusts the source's order to keep all dependences, so one that points back misleads it.
#[test]
fn a_failed_plan_leaves_the_original_code_and_a_warning() {
    let mut kernel = kernel("for (int i = 0; i < n; i++) { y[i] = x[i]; z[i] = y[i]; }");
    let all = &mut kernel.dataflow.all;
    *all = all.union(&all.reverse().unwrap()).unwrap();
    let outcome = plan::plan(&kernel, &Options::default(), &Dump::default());
    assert!(outcome.plan.is_none());
    assert!(
        matches!(&outcome.remarks[..], [only] if is_our_bug(only, "it reverses the dependence S1[")),
        "{:?}",
        outcome.remarks
    );
}

#[test]
fn a_spent_budget_leaves_the_original_code_and_is_no_bug() {
    let outcome = plan::plan(&kernel(JACOBI), &Options { budget: 10, ..Options::default() }, &Dump::default());
    assert!(outcome.plan.is_none());
    let [only] = &outcome.remarks[..] else { panic!("{:?}", outcome.remarks) };
    assert!(only.level != Level::Bug && only.message.contains("analysis budget"), "{only:?}");
}

#[test]
fn a_check_that_cannot_finish_does_not_pass() {
    let Sound { kernel, plan } = Sound::new(JACOBI, Options::default());
    assert_eq!(isl::with_budget(10, || plan::check(&kernel, &plan)), Err(Violation::Undecided(isl::Error::Budget)));
}
