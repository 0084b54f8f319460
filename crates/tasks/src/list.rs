//! List scheduling with insertion: take the tasks in some order, and give each the earliest opening on any processor.
//!
//! With falling bottom levels for the order this is HEFT (Topcuoglu, Hariri and Wu, 2002) on identical processors.

use std::cmp::Reverse;

use crate::graph::{Direction, Graph, TaskId, Time};
use crate::memory::Holdings;
use crate::schedule::{Machine, Schedule, Slot, ready_time};
use crate::timeline::{Opening, Timeline};

/// How to choose among processors on which a task starts at the same time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tie {
    LowestNumber,
    /// Leaves the long gaps for later tasks.
    LeastIdle,
}

/// How the list scheduler runs. Its schedules run forward in time whatever the direction of the pass.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'g> {
    pub graph: &'g Graph,
    pub machine: &'g Machine,
    pub direction: Direction,
    pub tie: Tie,
}

pub(crate) fn heft(graph: &Graph, machine: &Machine) -> Result<Schedule, TaskId> {
    let pass = Pass { graph, machine, direction: Direction::Forward, tie: Tie::LowestNumber };
    pass.run(&pass.by_level(|delay| delay))
}

impl Pass<'_> {
    /// The tasks by falling bottom level, where an edge counts as `cost(delay)`.
    pub fn by_level(&self, cost: impl Fn(Time) -> Time) -> Vec<TaskId> {
        let levels = self.graph.levels(self.direction, cost);
        self.graph.order_by(self.direction, |task| Reverse(levels[task]))
    }

    /// Puts each task where it starts first, or fails with the task for which no processor has room.
    pub fn run(&self, order: &[TaskId]) -> Result<Schedule, TaskId> {
        let mut board = Board::new(*self, Holdings::new(self.graph, self.machine));
        for &task in order {
            let choice = board.earliest(task, board.admitting(task)).ok_or(task)?;
            board.place(task, choice);
        }
        Ok(board.finish())
    }

    /// Like [`run`](Self::run), for a machine with a memory limit. Left alone, early tasks copy their data to every
    /// processor and leave no room for late ones. So `ration` is released in step with the data seen so far, and a
    /// task that fits in no processor's share goes where it adds the least.
    pub fn run_rationed(&self, order: &[TaskId], ration: u64) -> Result<Schedule, TaskId> {
        let per_byte_seen = ration as f64 / self.graph.footprint(self.graph.tasks()) as f64;
        let mut seen = Holdings::new(self.graph, self.machine);
        let mut board = Board::new(*self, Holdings::new(self.graph, self.machine));
        for &task in order {
            seen.add(task, 0);
            let share = (per_byte_seen * seen.bytes(0) as f64) as u128;
            let weigh =
                |processor| (board.holdings.growth(task, processor), board.holdings.bytes(processor), processor);
            let weighed: Vec<_> = board.admitting(task).map(weigh).collect();
            // Low numbers may overdraw a little, or processors with equal holdings would all fall due at once.
            let within = weighed.iter().filter(|&&(growth, bytes, processor)| {
                growth == 0 || bytes + growth * (processor as u128 + 1) / self.machine.processors as u128 <= share
            });
            let choice = board
                .earliest(task, within.map(|&(_, _, processor)| processor))
                .or_else(|| board.earliest(task, weighed.iter().min().map(|&(_, _, processor)| processor)))
                .ok_or(task)?;
            board.place(task, choice);
        }
        Ok(board.finish())
    }

    /// Schedules the tasks of `previous` again, asking for each whether it `may_move` to another processor. A task
    /// keeps its room in memory until its turn comes, so this cannot fail.
    pub fn rerun(&self, order: &[TaskId], previous: &Schedule, mut may_move: impl FnMut() -> bool) -> Schedule {
        let home = |task: TaskId| previous.slots[task].processor;
        let mut board = Board::new(*self, Holdings::filled(self.graph, self.machine, home));
        if self.machine.memory.is_some() {
            board.open = previous.processors_used();
        }
        for &task in order {
            board.holdings.remove(task, home(task));
            let moved = if may_move() { board.earliest(task, board.admitting(task)) } else { None };
            let choice = moved.unwrap_or_else(|| (home(task), board.opening(task, home(task))));
            board.place(task, choice);
        }
        board.finish()
    }
}

/// A schedule in the making.
struct Board<'g> {
    pass: Pass<'g>,
    holdings: Holdings<'g>,
    timelines: Vec<Timeline>,
    slots: Vec<Slot>,
    /// The processors from this number on are empty, and so alike.
    open: usize,
}

impl<'g> Board<'g> {
    fn new(pass: Pass<'g>, holdings: Holdings<'g>) -> Self {
        let Pass { graph, machine, .. } = pass;
        let (timelines, slots) = (vec![Timeline::new(); machine.processors], vec![Slot::default(); graph.len()]);
        Self { pass, holdings, timelines, slots, open: usize::from(graph.has_pins()) }
    }

    /// The processors in use and one more, as far as they may take `task`.
    fn admitting(&self, task: TaskId) -> impl Iterator<Item = usize> {
        (0..self.timelines.len().min(self.open + 1)).filter(move |&processor| self.holdings.admits(task, processor))
    }

    fn ready(&self, task: TaskId, processor: usize) -> Time {
        ready_time(self.pass.graph, self.pass.direction, &self.slots, task, processor)
    }

    fn opening(&self, task: TaskId, processor: usize) -> Opening {
        self.timelines[processor].opening(self.ready(task, processor), self.pass.graph.time(task))
    }

    fn earliest(&self, task: TaskId, processors: impl IntoIterator<Item = usize>) -> Option<(usize, Opening)> {
        let Pass { graph, direction, tie, .. } = self.pass;
        // Only the processor that sends the last message can have the inputs sooner than the rest.
        let messages = graph.inputs(direction, task).iter().map(|link| (self.slots[link.task], link.delay));
        let last = messages.map(|(input, delay)| (input.finish + delay, input.processor)).max();
        let (arrival, sender) = last.unwrap_or_default();
        let openings = processors.into_iter().map(|processor| {
            let ready = if processor == sender { self.ready(task, sender) } else { arrival };
            (processor, self.timelines[processor].opening(ready, graph.time(task)))
        });
        let idle_since = |opening: &Opening| if tie == Tie::LeastIdle { opening.idle_since } else { 0 };
        openings.min_by_key(|(_, opening)| (opening.start, Reverse(idle_since(opening))))
    }

    fn place(&mut self, task: TaskId, (processor, opening): (usize, Opening)) {
        let length = self.pass.graph.time(task);
        self.timelines[processor].occupy(opening, length);
        self.holdings.add(task, processor);
        self.slots[task] = Slot { processor, start: opening.start, finish: opening.start + length };
        self.open = self.open.max(processor + 1);
    }

    fn finish(self) -> Schedule {
        let schedule = Schedule { slots: self.slots };
        if self.pass.direction == Direction::Backward { schedule.mirrored() } else { schedule }
    }
}
