//! Simulated annealing on a topological order of the tasks and a processor for each.
//!
//! Every schedule without needless waiting has this form, so unlike list scheduling it can reach those in which a
//! task starts late to spare a message. Most moves leave the makespan as it is, so the search is steered by
//! *lateness*: by how much the tasks, with their tails, overrun a deadline just below the best makespan so far.
//! Lateness only grows along the order, so a bad move is dropped after a few tasks.

use rand::Rng;

use super::{Fuel, Problem, Random, exponential};
use crate::graph::{Direction, TaskId, Time};
use crate::memory::Holdings;
use crate::schedule::{Schedule, Slot, ready_time};

/// The temperature falls by a fifth from each stage to the next.
const STAGES: u64 = 16;

/// Anneals from `start` until the fuel is spent, and returns a schedule that is no longer.
pub(super) fn improve(problem: &Problem, start: Schedule, random: &mut Random, fuel: &mut Fuel) -> Schedule {
    let mut walk = Walk::new(problem, start);
    let mut temperature = problem.typical_time as f64 * [0.25, 0.5, 1.0, 2.0][random.random_range(0..4)];
    for stages_left in (1..=STAGES).rev() {
        let mut stage = fuel.take(fuel.left() / stages_left);
        while !stage.is_spent() && walk.best.makespan > problem.lower_bound {
            walk.attempt((temperature * exponential(random)) as Time, random);
            stage.spend(std::mem::take(&mut walk.steps));
        }
        temperature *= 0.8;
    }
    Schedule { slots: walk.best.slots }
}

struct Best {
    slots: Vec<Slot>,
    makespan: Time,
}

struct Walk<'p> {
    problem: &'p Problem<'p>,
    holdings: Holdings<'p>,
    order: Vec<TaskId>,
    positions: Vec<usize>,
    slots: Vec<Slot>,
    /// The lateness of the tasks before each position, and last of all tasks.
    lateness: Vec<Time>,
    /// The tasks that the move under trial sends to another processor, and where.
    moves: Vec<(TaskId, usize)>,
    /// The slots under trial. Between moves they equal `slots`.
    trial: Vec<Slot>,
    ends: Vec<Time>,
    best: Best,
    steps: usize,
}

impl<'p> Walk<'p> {
    fn new(problem: &'p Problem<'p>, start: Schedule) -> Self {
        let Problem { graph, machine, .. } = problem;
        let order = start.order(graph);
        let start = Schedule::from_order(graph, &order, |task| start.slots[task].processor);
        let holdings = Holdings::filled(graph, machine, |task| start.slots[task].processor);
        let mut walk = Self {
            problem,
            holdings,
            order,
            positions: vec![0; graph.len()],
            slots: start.slots.clone(),
            lateness: vec![0; graph.len() + 1],
            moves: Vec::new(),
            trial: start.slots.clone(),
            ends: vec![0; machine.processors],
            best: Best { makespan: start.makespan(), slots: start.slots },
            steps: 0,
        };
        walk.settle(0);
        walk
    }

    /// Tries one random move, and keeps it unless lateness grows by more than `allowance`.
    fn attempt(&mut self, allowance: Time, random: &mut Random) {
        self.steps += 50;
        self.moves.clear();
        let task = random.random_range(0..self.order.len());
        let from = self.positions[task];
        let to = self.propose(task, random);
        if from == to && self.moves.is_empty() || !self.reserve_memory() {
            return;
        }
        let first = self.moves.iter().map(|&(moved, _)| self.positions[moved]).fold(from.min(to), usize::min);
        shift(&mut self.order, from, to);
        self.moves.iter().for_each(|&(moved, processor)| self.trial[moved].processor = processor);
        if self.retime(first, self.lateness[self.order.len()].saturating_add(allowance)) {
            self.slots.copy_from_slice(&self.trial);
            self.settle(first);
        } else {
            shift(&mut self.order, to, from);
            self.trial.copy_from_slice(&self.slots);
            self.release_memory(self.moves.len());
        }
    }

    /// Fills `moves`, and returns the new position of `task`.
    fn propose(&mut self, task: TaskId, random: &mut Random) -> usize {
        let (home, position) = (self.slots[task].processor, self.positions[task]);
        let kind = random.random_range(0..10);
        if kind < 1 {
            return self.any_position(task, random);
        }
        let target = self.destination(task, random);
        if target == home {
            return self.any_position(task, random);
        }
        self.moves.push((task, target));
        match kind {
            1..4 => return self.any_position(task, random),
            4..7 => {
                // Trade places with a task of the target processor.
                let (tasks, offset) = (self.order.len(), random.random_range(0..self.order.len()));
                let offset = if random.random() { offset } else { position.saturating_sub(offset % 4) };
                let mut others = self.order[offset..].iter().chain(&self.order[..offset]);
                let other = others.find(|&&other| self.slots[other].processor == target);
                self.moves.extend(other.map(|&other| (other, home)));
                self.steps += tasks / 2;
                if let Some(&other) = other
                    && random.random()
                {
                    let (earliest, latest) = self.window(task);
                    return self.positions[other].clamp(earliest, latest);
                }
            }
            7..9 => self.bring_neighbours(home, target, random),
            _ => {
                // The two processors trade everything from here on, or up to here.
                let part = if random.random() { &self.order[position + 1..] } else { &self.order[..position] };
                let traded = part.iter().map(|&other| (other, self.slots[other].processor));
                let traded = traded.filter(|&(_, processor)| processor == home || processor == target);
                self.moves.extend(traded.map(|(other, processor)| (other, home + target - processor)));
                self.steps += 2 * part.len();
            }
        }
        position
    }

    /// The processor of a neighbour, of any task, or any processor.
    fn destination(&self, task: TaskId, random: &mut Random) -> usize {
        let graph = self.problem.graph;
        let (inputs, outputs) = (graph.predecessors(task), graph.successors(task));
        let degree = inputs.len() + outputs.len();
        if degree > 0 && random.random() {
            let pick = random.random_range(0..degree);
            let neighbour = inputs.get(pick).unwrap_or_else(|| &outputs[pick - inputs.len()]).task;
            if self.slots[neighbour].processor != self.slots[task].processor {
                return self.slots[neighbour].processor;
            }
        }
        random.random_range(0..self.ends.len())
    }

    /// Extends the move along edges within `home`, so that a group leaves without paying for its own edges.
    fn bring_neighbours(&mut self, home: usize, target: usize, random: &mut Random) {
        const LARGEST_GROUP: usize = 12;
        let graph = self.problem.graph;
        let size = random.random_range(2..=LARGEST_GROUP);
        let direction = if random.random() { Direction::Forward } else { Direction::Backward };
        let mut next = 0;
        while let Some(&(member, _)) = self.moves.get(next) {
            let other_side = if next == 0 { &[] } else { graph.inputs(direction.reversed(), member) };
            for link in graph.inputs(direction, member).iter().chain(other_side) {
                self.steps += 4;
                if self.moves.len() == size {
                    return;
                }
                if self.slots[link.task].processor == home && !self.moves.contains(&(link.task, target)) {
                    self.moves.push((link.task, target));
                }
            }
            next += 1;
        }
    }

    /// The first and last position at which `task` keeps the order topological.
    fn window(&self, task: TaskId) -> (usize, usize) {
        let graph = self.problem.graph;
        let earliest = graph.predecessors(task).iter().map(|link| self.positions[link.task] + 1).max();
        let limit = graph.successors(task).iter().map(|link| self.positions[link.task]).min();
        (earliest.unwrap_or(0), limit.unwrap_or(self.order.len()) - 1)
    }

    fn any_position(&self, task: TaskId, random: &mut Random) -> usize {
        let (earliest, latest) = self.window(task);
        random.random_range(earliest..=latest)
    }

    /// Moves the data of `moves`, if all of it fits.
    fn reserve_memory(&mut self) -> bool {
        for &(task, _) in &self.moves {
            self.holdings.remove(task, self.slots[task].processor);
            self.steps += 1 + 6 * self.holdings.cost_of(task);
        }
        for (done, &(task, processor)) in self.moves.iter().enumerate() {
            if !self.holdings.admits(task, processor) {
                self.release_memory(done);
                return false;
            }
            self.holdings.add(task, processor);
        }
        true
    }

    /// Undoes a reservation that reached the first `done` moves.
    fn release_memory(&mut self, done: usize) {
        self.moves[..done].iter().for_each(|&(task, processor)| self.holdings.remove(task, processor));
        self.moves.iter().for_each(|&(task, _)| self.holdings.add(task, self.slots[task].processor));
    }

    fn lateness_of(&self, task: TaskId, finish: Time) -> Time {
        (finish + self.problem.margins.tails[task] + self.problem.grain).saturating_sub(self.best.makespan)
    }

    /// Times the trial from position `first` on, and says whether its lateness stays within `limit`.
    fn retime(&mut self, first: usize, limit: Time) -> bool {
        let graph = self.problem.graph;
        self.ends.fill(0);
        self.order[..first].iter().for_each(|&task| self.ends[self.trial[task].processor] = self.trial[task].finish);
        self.steps += first + (self.order.len() + self.ends.len()) / 2;
        let mut lateness = self.lateness[first];
        for &task in &self.order[first..] {
            let processor = self.trial[task].processor;
            let start = ready_time(graph, Direction::Forward, &self.trial, task, processor).max(self.ends[processor]);
            let finish = start + graph.time(task);
            self.trial[task] = Slot { processor, start, finish };
            self.ends[processor] = finish;
            self.steps += 5 + graph.predecessors(task).len();
            lateness = lateness.saturating_add(self.lateness_of(task, finish));
            if lateness > limit {
                return false;
            }
        }
        true
    }

    /// Brings positions and lateness up to date from position `first` on, and notes a new best.
    fn settle(&mut self, first: usize) {
        for position in first..self.order.len() {
            let task = self.order[position];
            self.positions[task] = position;
            let of_task = self.lateness_of(task, self.slots[task].finish);
            self.lateness[position + 1] = self.lateness[position].saturating_add(of_task);
        }
        self.steps += 2 * (self.order.len() - first);
        let makespan = || self.slots.iter().map(|slot| slot.finish).max().unwrap_or(0);
        if self.lateness[self.order.len()] == 0 && makespan() < self.best.makespan {
            self.best = Best { slots: self.slots.clone(), makespan: makespan() };
            self.settle(0);
        }
    }
}

/// Moves the element at `from` to `to`, and keeps the order of the rest.
fn shift(order: &mut [TaskId], from: usize, to: usize) {
    if from < to {
        order[from..=to].rotate_left(1);
    } else {
        order[to..=from].rotate_right(1);
    }
}
