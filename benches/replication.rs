//! The experiment of Tavarageri and others: every array global, on 8 ranks, with room for 2 and for 4 copies of all.
//!
//! It prints a Markdown table. Ranks are forced and share this machine's cores, so only the counts say much.

#[path = "../tests/support/mod.rs"]
mod support;

use anyhow::{Context, Result, ensure};
use stayput::launch::{Entry, GlobalArray};
use support::Folder;

const EXAMPLES: [(&str, &str); 8] = [
    ("corcol", "501 451"),
    ("gemver", "2501"),
    ("doitgen", "101 103 101"),
    ("planck", "200001 31"),
    ("hydro", "401 21"),
    ("rtm", "111 7"),
    ("stap-amf", "4 101 103 7"),
    ("stap-covar", "2 101 103"),
];
const RANKS: u32 = 8;
/// The energy of a byte on the network, in floating-point operations.
const FLOPS_PER_BYTE: f64 = 5.0;

fn main() -> Result<()> {
    println!("| program | arrays | local reads | remote reads | MB inside | MB in all | time | energy, Gflop |");
    println!("|---|---|{}", "--:|".repeat(6));
    for (name, arguments) in EXAMPLES {
        let (folder, source) = (Folder::new(), support::repository().join(format!("examples/{name}.c")));
        for (built, compiler) in
            [("plain", "cc"), ("exact", "stayput cc --mpi"), ("global", "stayput cc --mpi --layout global")]
        {
            let command = format!("{compiler} -O2 -ffp-contract=off -o {built}");
            folder.run(command.split(' ').chain([&*source.to_string_lossy(), "-lm"])).succeeds();
        }
        let wanted = folder.launch(&folder.path("plain"), 1, "", arguments).0.out;
        let run = |built: &str, settings: &str| -> Result<Entry> {
            let settings = format!("STAYPUT_FORCE=1 OMP_NUM_THREADS=1 {settings}");
            let (done, report) = folder.launch(&folder.path(built), RANKS, &settings, arguments);
            ensure!(done.succeeds().out == wanted, "{name} gives a wrong result with {settings}");
            report.regions.into_iter().next().context("no kernel ran")
        };
        let none = run("global", "STAYPUT_REPLICATE=none")?;
        let (copy, other) =
            (sum(&none, |array| array.held_bytes), none.arrays.first().map_or(0, |array| array.other_bytes));
        print_row(name, "none", &none, &none);
        for (copies, rule) in [(2, "greedy"), (2, "best"), (4, "greedy"), (4, "best")] {
            let entry = run("global", &format!("STAYPUT_REPLICATE={rule} STAYPUT_MEMORY={}", other + copies * copy))?;
            print_row("", &format!("{rule}, {copies} copies"), &entry, &none);
            ensure!(rule == "greedy" || moved(&entry) <= moved(&none), "the best copies move more than none");
        }
        let exact = run("exact", "")?;
        print_row("", "exact messages", &exact, &none);
        ensure!(moved(&exact) <= moved(&none), "exact messages move more than gets and puts");
    }
    Ok(())
}

fn sum(entry: &Entry, figure: impl Fn(&GlobalArray) -> u64) -> u64 {
    entry.arrays.iter().map(figure).sum()
}

fn moved(entry: &Entry) -> u64 {
    entry.bytes.entry + entry.bytes.inside + entry.bytes.exit
}

/// The time is a ratio to that of `none`.
fn print_row(name: &str, arrays: &str, entry: &Entry, none: &Entry) {
    let remote = sum(entry, |array| array.remote_reads);
    let reads = [sum(entry, |array| array.reads) - remote, remote];
    let [local, remote] = reads.map(|count| if entry.arrays.is_empty() { String::new() } else { count.to_string() });
    let [inside, all] = [entry.bytes.inside, moved(entry)].map(|bytes| bytes as f64 / 1e6);
    let (time, energy) = (entry.seconds / none.seconds, all * FLOPS_PER_BYTE / 1e3);
    println!("| {name} | {arrays} | {local} | {remote} | {inside:.2} | {all:.2} | {time:.2} | {energy:.3} |");
}
