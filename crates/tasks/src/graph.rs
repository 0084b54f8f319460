//! The task graph: tasks with running times and data, and edges with delays.
//!
//! A [`Graph`] is acyclic and within the limits by construction, so no algorithm checks either again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A duration or an instant, in whatever unit the caller counts in.
pub type Time = u64;

/// A task's position in the order in which tasks were added, from 0.
pub type TaskId = usize;

/// A piece of data that tasks may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DataId(pub(crate) usize);

/// The most tasks in a graph.
pub const MAX_TASKS: usize = 1_000_000;
/// The most edges in a graph.
pub const MAX_EDGES: usize = 4_000_000;
/// The largest sum of all times and delays. It leaves room to add a few path lengths without overflow.
pub const MAX_TOTAL_TIME: Time = 1_000_000_000_000_000_000;

/// An edge as seen from one of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// The task at the other end.
    pub task: TaskId,
    /// Paid only when the two tasks run on different processors.
    pub delay: Time,
}

/// Why tasks and edges do not make a graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    /// Each task precedes the next, and the last precedes the first.
    #[error("the tasks form a cycle: {}", show_cycle(.names))]
    Cycle { tasks: Vec<TaskId>, names: Vec<String> },
    #[error("an edge refers to task number {0}, which was never added")]
    UnknownTask(TaskId),
    #[error("the graph has more than {MAX_TASKS} tasks, which is the limit")]
    TooManyTasks,
    #[error("the graph has more than {MAX_EDGES} edges, which is the limit")]
    TooManyEdges,
    #[error("times and delays add up to more than 10^18, which is the limit; use a larger unit")]
    TooLong,
}

fn show_cycle(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut steps: Vec<String> = names.iter().take(SHOWN).map(|name| name.escape_debug().to_string()).collect();
    if names.len() > SHOWN {
        steps.push(format!("({} more)", names.len() - SHOWN));
    }
    steps.extend(steps.first().cloned());
    steps.join(" -> ")
}

/// Collects tasks, data and edges in any order.
#[derive(Clone, Debug, Default)]
pub struct GraphBuilder {
    graph: Graph,
    edges: Vec<(TaskId, TaskId, Time)>,
}

impl GraphBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a task. Its name appears only in messages and output.
    pub fn task(&mut self, name: impl Into<String>, time: Time) -> TaskId {
        self.graph.names.push(name.into());
        self.graph.times.push(time);
        self.graph.data.push(Vec::new());
        self.graph.pinned.push(false);
        self.graph.len() - 1
    }

    /// Changes the time of `task`, which must come from this builder.
    pub fn set_time(&mut self, task: TaskId, time: Time) {
        self.graph.times[task] = time;
    }

    /// Makes `to` wait for `from`, and for `delay` more on another processor. Of repeated edges the slowest counts.
    pub fn edge(&mut self, from: TaskId, to: TaskId, delay: Time) {
        self.edges.push((from, to, delay));
    }

    /// Adds a piece of data. Pieces are disjoint: give the overlap of two array regions a piece of its own.
    pub fn data(&mut self, bytes: u64) -> DataId {
        self.graph.sizes.push(bytes);
        DataId(self.graph.sizes.len() - 1)
    }

    /// Makes the processor of `task` hold `data`. Both must come from this builder.
    pub fn touch(&mut self, task: TaskId, data: DataId) {
        self.graph.data[task].push(data);
    }

    /// Keeps `task`, which must come from this builder, on processor 0, as input and output require.
    pub fn pin(&mut self, task: TaskId) {
        self.graph.pinned[task] = true;
    }

    pub fn build(self) -> Result<Graph, GraphError> {
        let Self { mut graph, mut edges } = self;
        if graph.len() > MAX_TASKS {
            return Err(GraphError::TooManyTasks);
        }
        if edges.len() > MAX_EDGES {
            return Err(GraphError::TooManyEdges);
        }
        if let Some(task) = edges.iter().map(|&(from, to, _)| from.max(to)).find(|&task| task >= graph.len()) {
            return Err(GraphError::UnknownTask(task));
        }
        edges.sort_unstable_by_key(|&(from, to, delay)| (from, to, Reverse(delay)));
        edges.dedup_by_key(|&mut (from, to, _)| (from, to));
        let durations = graph.times.iter().copied().chain(edges.iter().map(|edge| edge.2));
        if durations.fold(0, Time::saturating_add) > MAX_TOTAL_TIME {
            return Err(GraphError::TooLong);
        }
        for pieces in &mut graph.data {
            pieces.sort_unstable();
            pieces.dedup();
        }
        graph.successors = Adjacency::new(graph.len(), edges.iter().copied());
        graph.predecessors = Adjacency::new(graph.len(), edges.iter().map(|&(from, to, delay)| (to, from, delay)));
        graph.topological = graph.order_by(Direction::Forward, |task| task);
        if graph.topological.len() < graph.len() {
            return Err(graph.cycle());
        }
        Ok(graph)
    }
}

/// The links of all tasks in one array.
#[derive(Clone, Debug, Default)]
struct Adjacency {
    offsets: Vec<usize>,
    links: Vec<Link>,
}

impl Adjacency {
    fn new(tasks: usize, edges: impl Iterator<Item = (TaskId, TaskId, Time)> + Clone) -> Self {
        let mut offsets = vec![0; tasks + 1];
        edges.clone().for_each(|(owner, _, _)| offsets[owner + 1] += 1);
        (0..tasks).for_each(|task| offsets[task + 1] += offsets[task]);
        let mut links = vec![Link { task: 0, delay: 0 }; offsets[tasks]];
        let mut next = offsets.clone();
        for (owner, task, delay) in edges {
            links[next[owner]] = Link { task, delay };
            next[owner] += 1;
        }
        Self { offsets, links }
    }

    fn of(&self, task: TaskId) -> &[Link] {
        &self.links[self.offsets[task]..self.offsets[task + 1]]
    }
}

/// Which way time runs. The mirror image of a schedule of the reversed graph is a schedule of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }
}

/// A directed acyclic graph of tasks, made by a [`GraphBuilder`].
#[derive(Clone, Debug, Default)]
pub struct Graph {
    names: Vec<String>,
    times: Vec<Time>,
    data: Vec<Vec<DataId>>,
    pinned: Vec<bool>,
    sizes: Vec<u64>,
    predecessors: Adjacency,
    successors: Adjacency,
    topological: Vec<TaskId>,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    pub fn tasks(&self) -> std::ops::Range<TaskId> {
        0..self.len()
    }

    pub fn edge_count(&self) -> usize {
        self.successors.links.len()
    }

    /// Every edge as its source and its link to the target.
    pub fn edges(&self) -> impl Iterator<Item = (TaskId, Link)> + '_ {
        self.tasks().flat_map(|from| self.successors(from).iter().map(move |&link| (from, link)))
    }

    pub fn name(&self, task: TaskId) -> &str {
        &self.names[task]
    }

    pub fn time(&self, task: TaskId) -> Time {
        self.times[task]
    }

    /// The sum of all running times: the makespan on one processor.
    pub fn work(&self) -> Time {
        self.times.iter().sum()
    }

    pub fn predecessors(&self, task: TaskId) -> &[Link] {
        self.predecessors.of(task)
    }

    pub fn successors(&self, task: TaskId) -> &[Link] {
        self.successors.of(task)
    }

    pub fn data(&self, task: TaskId) -> &[DataId] {
        &self.data[task]
    }

    pub fn size(&self, data: DataId) -> u64 {
        self.sizes[data.0]
    }

    /// The bytes that `tasks` touch, with shared data counted once.
    pub fn footprint(&self, tasks: impl IntoIterator<Item = TaskId>) -> u128 {
        let mut pieces: Vec<DataId> = tasks.into_iter().flat_map(|task| self.data(task)).copied().collect();
        pieces.sort_unstable();
        pieces.dedup();
        pieces.into_iter().map(|piece| u128::from(self.size(piece))).sum()
    }

    pub fn is_pinned(&self, task: TaskId) -> bool {
        self.pinned[task]
    }

    pub(crate) fn has_pins(&self) -> bool {
        self.pinned.contains(&true)
    }

    /// All tasks, each after its predecessors, and otherwise in the order in which they were added.
    pub fn topological_order(&self) -> &[TaskId] {
        &self.topological
    }

    /// The links to the tasks that `task` waits for when time runs in `direction`.
    pub(crate) fn inputs(&self, direction: Direction, task: TaskId) -> &[Link] {
        match direction {
            Direction::Forward => self.predecessors(task),
            Direction::Backward => self.successors(task),
        }
    }

    /// All tasks, each after its inputs.
    pub(crate) fn sweep(&self, direction: Direction) -> impl Iterator<Item = TaskId> + '_ {
        self.tasks().map(move |step| match direction {
            Direction::Forward => self.topological[step],
            Direction::Backward => self.topological[self.len() - 1 - step],
        })
    }

    /// The order that always takes, of the tasks whose inputs are all taken, the one with the least key.
    pub(crate) fn order_by<K: Ord>(&self, direction: Direction, mut key: impl FnMut(TaskId) -> K) -> Vec<TaskId> {
        let mut missing: Vec<usize> = self.tasks().map(|task| self.inputs(direction, task).len()).collect();
        let mut free: BinaryHeap<_> =
            self.tasks().filter(|&task| missing[task] == 0).map(|task| Reverse((key(task), task))).collect();
        let mut order = Vec::with_capacity(self.len());
        while let Some(Reverse((_, task))) = free.pop() {
            order.push(task);
            for link in self.inputs(direction.reversed(), task) {
                missing[link.task] -= 1;
                if missing[link.task] == 0 {
                    free.push(Reverse((key(link.task), link.task)));
                }
            }
        }
        order
    }

    /// For each task, the longest path from its start to the end of the graph, with every delay paid.
    pub fn bottom_levels(&self) -> Vec<Time> {
        self.levels(Direction::Forward, |delay| delay)
    }

    /// Bottom levels when time runs in `direction` and an edge costs `cost(delay)`.
    pub(crate) fn levels(&self, direction: Direction, cost: impl Fn(Time) -> Time) -> Vec<Time> {
        let mut levels = vec![0; self.len()];
        for task in self.sweep(direction.reversed()) {
            let paths = self.inputs(direction.reversed(), task).iter().map(|link| cost(link.delay) + levels[link.task]);
            levels[task] = self.time(task) + paths.max().unwrap_or(0);
        }
        levels
    }

    /// Every task that the topological sort left out has a predecessor that it left out, so walking back must loop.
    fn cycle(&self) -> GraphError {
        let mut stuck = vec![true; self.len()];
        self.topological.iter().for_each(|&task| stuck[task] = false);
        let mut visited_at = vec![None; self.len()];
        let mut walk = Vec::new();
        let mut next = self.tasks().find(|&task| stuck[task]);
        while let Some(task) = next {
            if let Some(step) = visited_at[task] {
                walk.drain(..step);
                break;
            }
            visited_at[task] = Some(walk.len());
            walk.push(task);
            next = self.predecessors(task).iter().map(|link| link.task).find(|&task| stuck[task]);
        }
        walk.reverse();
        let first = (0..walk.len()).min_by_key(|&step| walk[step]).unwrap_or(0);
        walk.rotate_left(first);
        GraphError::Cycle { names: walk.iter().map(|&task| self.names[task].clone()).collect(), tasks: walk }
    }
}
