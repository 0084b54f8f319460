//! Holds a floating sum against the plain loop for each kind of data, and prints the speed-ups as a Markdown table.
//!
//! A time is the best of five runs, with the builds taking turns.

#[path = "../../tests/support/mod.rs"]
mod support;

use anyhow::{Result, ensure};
use support::Folder;

const TURNS: usize = 5;

fn main() -> Result<()> {
    let (cores, folder) = (std::thread::available_parallelism()?.get(), Folder::new());
    folder.write("terms.c", include_str!("terms.c"));
    for (compiler, name) in [("gcc", "plain"), ("stayput cc --auto", "ours")] {
        folder.shell(&format!("{compiler} -O3 -march=native -ffp-contract=off terms.c -o {name} -lm")).succeeds();
    }
    println!("| data | on 1 thread | on {cores} threads |\n|---|--:|--:|");
    for kind in 0.. {
        let (mut best, mut result) = ([f64::INFINITY; 3], String::new());
        for _ in 0..TURNS {
            for (best, (name, threads)) in best.iter_mut().zip([("plain", 1), ("ours", 1), ("ours", cores)]) {
                let done = folder.shell(&format!("env -u OMP_WAIT_POLICY OMP_NUM_THREADS={threads} ./{name} {kind}"));
                ensure!(done.code == Some(0), "{name} failed: {}", done.err);
                let Some((sum, seconds)) = done.out.trim().rsplit_once(" | ") else { return Ok(()) };
                ensure!(result.is_empty() || result == sum, "{result} became {sum}");
                (*best, result) = (best.min(seconds.parse()?), sum.into());
            }
        }
        let name = result.split(" | ").next().unwrap_or_default();
        println!("| {name} | {:.2} | {:.2} |", best[0] / best[1], best[0] / best[2]);
    }
    Ok(())
}
