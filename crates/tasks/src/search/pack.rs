//! A processor for every task such that all data fits, with no regard for time. It is the last resort when every
//! heuristic runs out of memory.
//!
//! Backtracking settles small cases either way. Larger ones are annealed, which can find a fit but never rule one out.

use std::cmp::Reverse;

use rand::Rng;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;

use super::{Fuel, Random, exponential};
use crate::graph::{DataId, Graph, TaskId};
use crate::memory::{Holdings, MemoryError, Shortage};
use crate::schedule::Machine;

/// How much more a byte above the limit costs than one below it.
const OVERFLOW_PENALTY: u128 = 2;

pub(super) fn place(
    graph: &Graph,
    machine: &Machine,
    random: &mut Random,
    fuel: &mut Fuel,
) -> Result<Vec<usize>, MemoryError> {
    let mut order: Vec<TaskId> = graph.tasks().collect();
    order.sort_by_cached_key(|&task| (!graph.is_pinned(task), Reverse(graph.footprint([task]))));
    match backtrack(graph, machine, &order, &mut fuel.take(fuel.left() / 8)) {
        Err(error) if !error.is_proved() => Packing::new(graph, machine, &order).anneal(random, fuel).ok_or(error),
        settled => settled,
    }
}

/// Tries each task first where it adds the fewest bytes. The first descent is completed whatever the fuel.
fn backtrack(graph: &Graph, machine: &Machine, order: &[TaskId], fuel: &mut Fuel) -> Result<Vec<usize>, MemoryError> {
    let mut holdings = Holdings::new(graph, machine);
    let mut homes = vec![0; graph.len()];
    // For each placed task: how many of its choices have been tried, and how many processors were open before it.
    let mut trail: Vec<(usize, usize)> = Vec::new();
    let (mut tried, mut open, mut deepest) = (0, 0, 0);
    while let Some(&task) = order.get(trail.len()) {
        deepest = deepest.max(trail.len());
        let reachable = machine.processors.min(open + 1);
        fuel.spend(20 + 2 * reachable * holdings.cost_of(task));
        if let Some(&processor) = choices(&holdings, task, reachable).get(tried) {
            holdings.add(task, processor);
            homes[task] = processor;
            trail.push((tried + 1, open));
            (tried, open) = (0, open.max(processor + 1));
            continue;
        }
        let failure = |cause| Err(MemoryError::new(graph, machine, order[deepest], cause));
        let Some(previous) = trail.pop() else { return failure(Shortage::EveryPlacement) };
        if fuel.is_spent() {
            return failure(Shortage::NoFitFound);
        }
        (tried, open) = previous;
        holdings.remove(order[trail.len()], homes[order[trail.len()]]);
    }
    Ok(homes)
}

/// The processors worth trying for `task`, best first. One that already holds all of its data cannot be bettered.
fn choices(holdings: &Holdings, task: TaskId, reachable: usize) -> Vec<usize> {
    let admitting = (0..reachable).filter(|&processor| holdings.admits(task, processor));
    let mut ranked: Vec<_> = admitting.map(|processor| (holdings.growth(task, processor), processor)).collect();
    ranked.sort_unstable();
    if ranked.first().is_some_and(|&(growth, _)| growth == 0) {
        ranked.truncate(1);
    }
    ranked.into_iter().map(|(_, processor)| processor).collect()
}

/// A placement that may exceed the limit. Its cost is all bytes held, plus a penalty on the excess.
struct Packing<'g> {
    graph: &'g Graph,
    processors: usize,
    limit: u128,
    holdings: Holdings<'g>,
    homes: Vec<usize>,
    users: FxHashMap<DataId, Vec<TaskId>>,
    steps: usize,
}

impl<'g> Packing<'g> {
    fn new(graph: &'g Graph, machine: &Machine, order: &[TaskId]) -> Self {
        let mut packing = Self {
            graph,
            processors: machine.processors,
            limit: machine.memory.map_or(u128::MAX, u128::from),
            holdings: Holdings::new(graph, machine),
            homes: vec![0; graph.len()],
            users: FxHashMap::default(),
            steps: 0,
        };
        for &task in order {
            graph.data(task).iter().for_each(|&data| packing.users.entry(data).or_default().push(task));
            packing.put_cheaply(task, None);
        }
        packing
    }

    fn cost_of(&self, bytes: u128) -> u128 {
        bytes + OVERFLOW_PENALTY * bytes.saturating_sub(self.limit)
    }

    fn loads(&self) -> impl Iterator<Item = u128> {
        (0..self.processors).map(|processor| self.holdings.bytes(processor))
    }

    fn cost(&self) -> u128 {
        self.loads().map(|bytes| self.cost_of(bytes)).sum()
    }

    fn put(&mut self, task: TaskId, processor: usize) {
        self.holdings.add(task, processor);
        self.homes[task] = processor;
    }

    /// Puts `task` where the cost grows least, and of those on the emptiest processor. A pin overrules `avoid`.
    fn put_cheaply(&mut self, task: TaskId, avoid: Option<usize>) {
        let allowed = (0..self.processors).filter(|&processor| Some(processor) != avoid && !self.graph.is_pinned(task));
        let cheapest = allowed.min_by_key(|&processor| {
            let bytes = self.holdings.bytes(processor);
            (self.cost_of(bytes + self.holdings.growth(task, processor)) - self.cost_of(bytes), bytes)
        });
        self.put(task, cheapest.unwrap_or(0));
        self.steps += (self.processors + 10) * self.holdings.cost_of(task);
    }

    /// Cools and reheats until everything fits or the fuel is spent.
    fn anneal(mut self, random: &mut Random, fuel: &mut Fuel) -> Option<Vec<usize>> {
        let typical_size = self.graph.footprint(self.graph.tasks()) as f64 / self.users.len() as f64;
        let mut heat = 1.0;
        while self.loads().any(|bytes| bytes > self.limit) {
            if fuel.is_spent() {
                return None;
            }
            self.attempt((heat * typical_size * exponential(random)) as u128, random);
            fuel.spend(std::mem::take(&mut self.steps));
            heat = if heat < 0.02 { 1.0 } else { heat * (1.0 - 0.03 / self.graph.len() as f64) };
        }
        Some(self.homes)
    }

    /// Moves one task, or all that keep one of its pieces of data on its processor, since only that frees the piece.
    /// The move is undone if the cost grows by more than `allowance`.
    fn attempt(&mut self, allowance: u128, random: &mut Random) {
        let task = random.random_range(0..self.graph.len());
        let (home, before) = (self.homes[task], self.cost());
        let piece = self.graph.data(task).choose(random).filter(|_| random.random());
        let users = piece.map_or(std::slice::from_ref(&task), |piece| &self.users[piece]);
        let evicted: Vec<TaskId> = users.iter().copied().filter(|&user| self.homes[user] == home).collect();
        self.steps += 60 + users.len() + 6 * self.processors;
        evicted.iter().for_each(|&task| self.holdings.remove(task, home));
        evicted.iter().for_each(|&task| self.put_cheaply(task, Some(home)));
        if self.cost() > before + allowance {
            for task in evicted {
                self.holdings.remove(task, self.homes[task]);
                self.put(task, home);
            }
        }
    }
}
