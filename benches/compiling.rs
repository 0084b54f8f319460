//! What Stayput adds to the time of a build, as Markdown tables: over whole folders, and as a region grows.
//!
//! Arguments name the folders of C programs; without any, they are `examples` and `tests/programs`.

#[path = "../tests/support/mod.rs"]
mod support;

use anyhow::Result;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::path::{Path, PathBuf};
use std::time::Instant;
use support::Folder;

const STATEMENTS: [usize; 4] = [60, 150, 300, 600];
const ARRAYS: usize = 8;
/// Each with its title. `emit` is Stayput's own work; `cc` adds the C compiler's on the generated code.
const COMMANDS: [(&str, &str); 5] = [
    ("gcc", "gcc -O3 -c"),
    ("emit", "stayput emit"),
    ("emit --mpi", "stayput emit --mpi"),
    ("cc", "stayput cc -O3 -c"),
    ("cc --mpi", "stayput cc --mpi -O3 -c"),
];

fn main() -> Result<()> {
    let mut folders: Vec<PathBuf> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with("--"))
        .map(std::fs::canonicalize)
        .collect::<Result<_, _>>()?;
    if folders.is_empty() {
        folders = ["examples", "tests/programs"].map(|folder| support::repository().join(folder)).into();
    }
    let mut all = Vec::new();
    for folder in folders {
        for entry in std::fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "c") {
                all.push((seconds(&path), path));
            }
        }
    }
    println!("Seconds over {} programs.\n\n| command | median | worst | in |\n|---|--:|--:|---|", all.len());
    for (k, (title, _)) in COMMANDS.iter().enumerate() {
        all.sort_by(|a, b| a.0[k].total_cmp(&b.0[k]));
        let (median, worst) = (&all[all.len() / 2], &all[all.len() - 1]);
        let name = worst.1.file_name().unwrap_or_default().display();
        println!("| `{title}` | {:.2} | {:.2} | {name} |", median.0[k], worst.0[k]);
    }
    let titles = COMMANDS.map(|command| format!("`{}`", command.0)).join(" | ");
    println!("\n| statements | {titles} |\n|--:|{}", "--:|".repeat(COMMANDS.len()));
    for count in STATEMENTS {
        let folder = Folder::new();
        let cells =
            seconds(&folder.write("sweeps.c", sweeps(count)).path("sweeps.c")).map(|taken| format!("{taken:.1}"));
        println!("| {count} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn seconds(source: &Path) -> [f64; COMMANDS.len()] {
    COMMANDS.map(|(_, command)| {
        let (folder, start) = (Folder::new(), Instant::now());
        folder.run(command.split(' ').chain([&*source.to_string_lossy(), "-o", "out"])).succeeds();
        start.elapsed().as_secs_f64()
    })
}

/// A time loop around stencil sweeps, each of which couples three arrays.
fn sweeps(count: usize) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let sweep = |k: usize| {
        let [first, second] = [0, 1].map(|_| {
            let [down, right] = [0, 1].map(|_| random.random_range(-1..=1));
            format!("a{}[i + {down}][j + {right}]", (k + random.random_range(1..ARRAYS)) % ARRAYS)
        });
        let loops = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)";
        format!("{loops} a{}[i][j] += 0.1 * ({first} - {second});\n", k % ARRAYS)
    };
    let arrays: String = (0..ARRAYS).map(|k| format!(", double a{k}[n][n]")).collect();
    let body: String = (0..count).map(sweep).collect();
    format!(
        "void f(int n, int steps{arrays}) {{\n#pragma scop\nfor (int t = 0; t < steps; t++) {{\n{body}}}\n#pragma endscop\n}}\n"
    )
}
