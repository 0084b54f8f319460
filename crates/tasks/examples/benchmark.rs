//! Prints a Markdown table of the default method beside HEFT and BDSC on generated graphs.
//!
//!     cargo run --release -p stayput-tasks --example benchmark [-- TASKS…]
//!
//! It fails if the default method is ever worse than either.

use cpu_time::ProcessTime;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::error::Error;
use std::ops::Range;
use tasks::{Graph, GraphBuilder, GraphError, Machine, Method, TaskId};

const PROCESSORS: usize = 16;

/// The predecessors of a task, given the number of tasks in the graph.
type Shape = fn(TaskId, usize, &mut ChaCha8Rng) -> Vec<TaskId>;

/// A name, the edges, and the longest delay. Tasks take 1 to 100.
const FAMILIES: [(&str, Shape, u64); 5] = [
    ("layers", layers, 100),
    ("layers, slow links", layers, 1000),
    ("wavefront", wavefront, 100),
    ("fork and join", fork_and_join, 100),
    ("reduction tree", reduction_tree, 1000),
];

fn some_of(tasks: Range<TaskId>, count: usize, random: &mut ChaCha8Rng) -> Vec<TaskId> {
    (0..if tasks.is_empty() { 0 } else { count }).map(|_| random.random_range(tasks.clone())).collect()
}

/// Each task reads three of the layer before.
fn layers(task: TaskId, tasks: usize, random: &mut ChaCha8Rng) -> Vec<TaskId> {
    let width = tasks.isqrt().min(2 * PROCESSORS);
    let layer = task - task % width;
    some_of(layer.saturating_sub(width)..layer, 3, random)
}

/// A grid in which each task reads the one to its left and the one above.
fn wavefront(task: TaskId, tasks: usize, _: &mut ChaCha8Rng) -> Vec<TaskId> {
    let width = tasks.isqrt().min(2 * PROCESSORS);
    (!task.is_multiple_of(width)).then(|| task - 1).into_iter().chain(task.checked_sub(width)).collect()
}

/// Rounds of independent tasks, with one task between each round and the next.
fn fork_and_join(task: TaskId, _: usize, _: &mut ChaCha8Rng) -> Vec<TaskId> {
    const ROUND: usize = 3 * PROCESSORS + 1;
    match task % ROUND {
        0 => (task.saturating_sub(ROUND - 1)..task).collect(),
        offset => vec![task - offset],
    }
}

/// A binary tree whose root is the last task.
fn reduction_tree(task: TaskId, tasks: usize, _: &mut ChaCha8Rng) -> Vec<TaskId> {
    let from_root = tasks - task;
    [2 * from_root, 2 * from_root + 1].into_iter().filter_map(|child| tasks.checked_sub(child)).collect()
}

fn generate(tasks: usize, shape: Shape, longest_delay: u64) -> Result<Graph, GraphError> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut builder = GraphBuilder::new();
    for task in 0..tasks {
        builder.task(task.to_string(), random.random_range(1..=100));
        for from in shape(task, tasks, &mut random) {
            builder.edge(from, task, random.random_range(1..=longest_delay));
        }
    }
    builder.build()
}

fn main() -> Result<(), Box<dyn Error>> {
    let given: Vec<usize> = std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let machine = Machine::new(PROCESSORS);
    println!("| graph | tasks | lower bound | BDSC | HEFT | default | default ÷ HEFT | HEFT, CPU s | default, CPU s |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for tasks in if given.is_empty() { vec![100, 10_000, 100_000] } else { given } {
        for (name, shape, longest_delay) in FAMILIES {
            let graph = generate(tasks, shape, longest_delay)?;
            let timed = |method: Method| {
                let clock = ProcessTime::now();
                tasks::schedule(&graph, &machine, &method.into())
                    .map(|outcome| (outcome.makespan(), outcome.lower_bound, clock.elapsed().as_secs_f64()))
            };
            let (bdsc, _, _) = timed(Method::Bdsc)?;
            let (heft, _, heft_seconds) = timed(Method::Heft)?;
            let (best, bound, seconds) = timed(Method::Best)?;
            let ratio = best as f64 / heft as f64;
            println!(
                "| {name} | {tasks} | {bound} | {bdsc} | {heft} | {best} | {ratio:.3} | {heft_seconds:.2} | {seconds:.2} |"
            );
            if best > heft.min(bdsc) {
                return Err("the default method lost to a heuristic".into());
            }
        }
    }
    Ok(())
}
