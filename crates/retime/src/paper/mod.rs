//! The algorithm of Sheliga, Passos and Sha, "Reducing Inter Iteration Dependency Delays in Multiprocessor Systems for
//! Large Graphs", rebuilt from its description: graph simplification, angle modification by one of two heuristics, and
//! delay reduction.
//!
//! Both heuristics take exponential time, so they count the edges that they look at and stop at a budget.

mod extreme;
mod loops;
mod reduce;
mod work;

use crate::cycles::Cycles;
use crate::network::Lists;
use crate::plane::{Point, Sector, plus, point};
use crate::{Edge, Error, Graph, Objective, Retiming, faces};
use work::Work;

pub const DEFAULT_BUDGET: u64 = 5_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heuristic {
    /// Pulls the outermost delay inwards by borrowing from its neighbours.
    ExtremeVector,
    /// Spreads the sum of each cycle over its edges, the outermost cycles first.
    Loop,
}

/// Graph simplification, for one node: if it has one edge in and one edge out, the retiming that moves all their delay
/// to the second. The first is then zero, so the graph measures as if the node were gone.
pub fn bypass(graph: &Graph, node: usize) -> Option<Retiming> {
    let incidence = graph.incidence();
    let (entering, _) = passing_edges(graph, &incidence, node).filter(|_| !has_self_loop(graph)[node])?;
    let mut retiming = graph.identity();
    retiming[node].clone_from(&graph.edges()[entering].delay);
    Some(retiming)
}

/// Delay reduction: pushes delay through nodes whose in-degree and out-degree differ, wherever that shrinks the sum of
/// all delays and keeps each in the cone that they have now. `None` unless they lie in an open half of a plane.
pub fn reduce_delays(graph: &Graph) -> Option<Retiming> {
    let mut work = Work::new(graph, DEFAULT_BUDGET)?;
    reduce::run(&mut work);
    Some(work.retiming())
}

/// The whole algorithm. The flag is false if the budget ran out.
pub(crate) fn run(
    graph: &Graph,
    cycles: &Cycles,
    heuristic: Heuristic,
    budget: u64,
) -> Result<(Retiming, bool), Error> {
    if graph.dimensions() != 2 {
        return Err(Error::NotAPlane(graph.dimensions()));
    }
    // The algorithm needs outermost delays to start from. If there are none, any legal retiming provides them.
    let start = match Sector::around(graph.delays().map(|delay| point(delay))) {
        Some(_) => graph.identity(),
        None => faces::rounded_retiming(&faces::choose(graph, cycles, Objective::Spread)?.unimodular)?,
    };
    let legal = graph.retimed(&start)?;
    let (simplified, removed) = simplify(&legal);
    let mut work = Work::new(&simplified, budget).expect("sums of delays stay in their half-plane");
    match heuristic {
        Heuristic::ExtremeVector => extreme::run(&mut work),
        Heuristic::Loop => loops::run(&mut work),
    }
    let finished = work.budget > 0;
    work.budget = budget;
    reduce::run(&mut work);
    for &Removed { node, source, delay } in &removed {
        work.shifts[node] = plus(work.shifts[source], 1, delay);
    }
    let total = work.shifts.iter().zip(&start).map(|(&shift, start)| plus(shift, 1, point(start)).to_vec());
    Ok((graph.anchored(&total.collect())?, finished && work.budget > 0))
}

/// A node that only passes on what `source` made `delay` earlier.
struct Removed {
    node: usize,
    source: usize,
    delay: Point,
}

fn has_self_loop(graph: &Graph) -> Vec<bool> {
    let mut looped = vec![false; graph.nodes()];
    graph.edges().iter().for_each(|edge| looped[edge.from] |= edge.from == edge.to);
    looped
}

/// The edge into a node and the edge out of it, if it has just those, apart from self-loops.
fn passing_edges(graph: &Graph, incidence: &Lists<(usize, i8)>, node: usize) -> Option<(usize, usize)> {
    match *(node < graph.nodes()).then(|| incidence.of(node))? {
        [(entering, -1), (leaving, 1)] | [(leaving, 1), (entering, -1)] => Some((entering, leaving)),
        _ => None,
    }
}

/// Replaces each chain of nodes that only pass a value on by one edge. A ring of such nodes keeps its first.
fn simplify(graph: &Graph) -> (Graph, Vec<Removed>) {
    let (incidence, looped) = (graph.incidence(), has_self_loop(graph));
    let onward = |node| passing_edges(graph, &incidence, node).filter(|_| !looped[node]).map(|(_, leaving)| leaving);
    let (mut edges, mut removed, mut used) = (vec![], vec![], vec![false; graph.edges().len()]);
    let from_kept = (0..used.len()).filter(|&edge| onward(graph.edges()[edge].from).is_none());
    for first in from_kept.chain(0..used.len()) {
        if std::mem::replace(&mut used[first], true) {
            continue;
        }
        let Edge { from, mut to, ref delay } = graph.edges()[first];
        let mut delay = point(delay);
        while let Some(next) = onward(to).filter(|&next| !used[next]) {
            used[next] = true;
            removed.push(Removed { node: to, source: from, delay });
            (to, delay) = (graph.edges()[next].to, plus(delay, 1, point(&graph.edges()[next].delay)));
        }
        edges.push(Edge { from, to, delay: delay.to_vec() });
    }
    (graph.with_edges(edges), removed)
}
