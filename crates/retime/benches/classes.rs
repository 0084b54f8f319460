//! The 16 classes of Sheliga, Passos and Sha under all three methods, as a Markdown table.
//!
//!     cargo bench -p stayput-retime --bench classes

#[path = "../tests/common/mod.rs"]
mod common;

use common::Class;
use cpu_time::ThreadTime;
use retime::paper::{DEFAULT_BUDGET, Heuristic};
use retime::{Graph, Method, Objective, Shape};

const GRAPHS_PER_CLASS: u64 = 2;

const METHODS: [Method; 3] = [
    Method::Paper { heuristic: Heuristic::ExtremeVector, budget: DEFAULT_BUDGET },
    Method::Paper { heuristic: Heuristic::Loop, budget: DEFAULT_BUDGET },
    Method::Exact(Objective::Spread),
];

fn main() {
    println!("| nodes | edges | cycles | spread | least | extreme vector | loop | exact |");
    println!("|---:|---:|---|---:|---:|---|---|---|");
    for (index, class) in (0..).zip(Class::all()) {
        let pairs = (0..GRAPHS_PER_CLASS).map(|graph| class.generate(index * GRAPHS_PER_CLASS + graph));
        let (graphs, hidden): (Vec<Graph>, Vec<Graph>) = pairs.unzip();
        let spread = |graphs: &[Graph]| mean(graphs.iter().map(|graph| Shape::of(graph).unwrap().unwrap().spread));
        println!(
            "| {} | {} | {} | {:.0}° | {:.0}° | {} |",
            class.nodes,
            graphs[0].edges().len(),
            if class.long { "long" } else { "random" },
            spread(&graphs),
            spread(&hidden),
            METHODS.map(|method| cell(&graphs, method)).join(" | ")
        );
    }
    println!(
        "\nEach cell has the mean spread above the least, the mean cost as a share of the original, and the longest \
         CPU time, over {GRAPHS_PER_CLASS} graphs. † The budget ran out on at least one."
    );
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    values.sum::<f64>() / GRAPHS_PER_CLASS as f64
}

fn cell(graphs: &[Graph], method: Method) -> String {
    let timed = |graph| {
        let start = ThreadTime::now();
        (retime::solve(graph, method).unwrap(), start.elapsed().as_secs_f64())
    };
    let (answers, seconds): (Vec<_>, Vec<f64>) = graphs.iter().map(timed).unzip();
    format!(
        "+{:.1}°, {:.0}%, {:.2} s{}",
        mean(answers.iter().map(|answer| (answer.after.spread - answer.least_spread).max(0.0))),
        mean(answers.iter().map(|answer| 100.0 * answer.after.cost() / answer.before.as_ref().unwrap().cost())),
        seconds.into_iter().fold(0.0, f64::max),
        if answers.iter().any(|answer| answer.out_of_budget) { " †" } else { "" }
    )
}
