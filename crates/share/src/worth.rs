//! Predicts whether a loop has enough work for threads, or enough data for ranks.

use crate::Verdict;
use crate::candidate::Candidate;
use crate::constants::address;
use crate::scopes::repeats;
use crate::shape::{FEW_PASSES, Shape};
use analyse::{Access, AtomId, LoopId, Poly, Trace};
use ir::Loop;

/// In cycles: the least work of a loop of constant size, and of each pass of a single loop that runs once.
const LEAST_WORK: f64 = 1.2e4;
const LEAST_PASS_RUN_ONCE: f64 = 12.0;
/// Of a loop of constant size that only ranks would share.
const LEAST_PASSES_ON_RANKS: f64 = 32.0;

/// How often a statement may run, in ascending order.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Use {
    Never,
    /// Only within loops that are themselves within shared ones.
    Inside,
    /// Only within shared loops.
    Shared,
    Once,
    Often,
}

pub fn is_long(the_loop: &Loop) -> bool {
    repeats(the_loop) > FEW_PASSES as f64
}

pub fn is_not_worth_it(trace: &Trace, usage: Use, is_buried: bool) -> Option<Verdict> {
    let (loops, depth) = (trace.live_loops(), trace.depth());
    let all: f64 = loops.iter().map(|id| trace.cycles(*id)).sum();
    if loops.iter().all(|id| trace.constant_passes(*id).is_some()) && all < LEAST_WORK {
        Some(Verdict::Small)
    } else if !trace.is_long(Trace::ROOT) {
        Some(if depth > 0 { Verdict::Sequential("it has too few iterations".into()) } else { Verdict::Small })
    } else if usage == Use::Inside || (usage == Use::Shared && depth < 2) {
        Some(Verdict::Inside)
    } else {
        let is_cold = (usage == Use::Once || is_buried)
            && depth < 2
            && all / trace.passes(Trace::ROOT) < LEAST_PASS_RUN_ONCE * if is_buried { 2.0 } else { 1.0 };
        is_cold.then_some(Verdict::Small)
    }
}

/// The variable that a loop counts up to, if callers only ever give it a few small values, and how many.
fn short_bound(candidate: &Candidate, id: LoopId) -> Option<(AtomId, usize)> {
    let trace = candidate.trace;
    let [first, last, _] = trace.nests[id.0].bounds.as_ref()?;
    let mut atoms = Vec::from_iter(trace.plain(last).atoms());
    let bound = atoms.pop().filter(|_| atoms.is_empty() && first.as_constant().is_some())?;
    let variable = candidate.clause(trace.accesses.iter().find(|access| access.value == Some(bound))?.base)?;
    let values = candidate.whole.constants.integers(candidate.procedure, &address(variable), None)?;
    let is_plain = (&trace.plain(last) - &(first + &bound.into())).as_constant().is_some_and(|more| more <= 0);
    (is_plain && values.last() <= Some(&FEW_PASSES)).then_some((bound, values.len()))
}

/// Whether a light nest writes only a few lines of a grid, as many as each caller asks for. Beside a sweep over that
/// grid it takes no time, and a solver has one for each field and each edge.
pub fn fills_halo(candidate: &Candidate) -> bool {
    let trace = candidate.trace;
    let innermost = LoopId(trace.nests.len() - 1);
    if innermost > LoopId(1) || trace.nests[innermost.0].cycles >= LEAST_PASS_RUN_ONCE {
        return false;
    }
    let Some((depth, 2..)) = short_bound(candidate, innermost) else { return false };
    // With a record of that many elements for each point, it would write all of its array.
    let is_row = |stride: Poly| stride.as_constant().is_none() && stride.atoms().all(|atom| atom != depth);
    let crosses_rows = |access: &Access| {
        let counters = trace.nests.iter().filter_map(|nest| nest.counter);
        counters.map(|counter| trace.plain(&access.offset).coefficient(counter)).any(is_row)
    };
    let is_element = |own: &&Access| own.is_write && !own.is_summary && own.offset.as_constant().is_none();
    innermost == Trace::ROOT || trace.accesses.iter().filter(is_element).all(crosses_rows)
}

pub fn may_cross_ranks(trace: &Trace, usage: Option<Use>) -> bool {
    usage.is_none_or(|usage| usage > Use::Shared)
        && trace.is_long(Trace::ROOT)
        && (trace.constant_passes(Trace::ROOT).is_none() || trace.passes(Trace::ROOT) >= LEAST_PASSES_ON_RANKS)
}

pub fn is_mostly_kernels(trace: &Trace) -> bool {
    let (loops, is_in_kernel) = (trace.live_loops(), |id: &LoopId| trace.nests[id.0].is_in_kernel);
    let is_deep =
        |id: &LoopId| trace.around(*id).iter().filter(|id| is_in_kernel(id) && trace.is_long(**id)).count() > 1;
    let signed = |id: &LoopId| if is_in_kernel(id) { trace.cycles(*id) } else { -trace.cycles(*id) };
    loops.iter().any(is_deep) && loops.iter().map(signed).sum::<f64>() > 0.0
}
