//! Times the examples under gcc, Polly, Stayput and their rivals. It prints a Markdown table, and draws `speed.svg`.
//!
//! Every build but the fused one gets `-O3 -march=native -ffp-contract=off`, and Stayput's must then print gcc's
//! checksums. A time is that of the marked region, as the example measures it: the best of three, with the builds
//! taking turns so that noise hits all alike. An argument names an example, or gives it other sizes, as in
//! `matmul:2000` or `syrk:512,512`.

mod contenders;
mod plot;
#[path = "../../tests/support/mod.rs"]
mod support;

use anyhow::{Context, Result, ensure};
use contenders::{Contender, FLAGS, THREADS};
use std::cell::LazyCell;
use std::path::Path;
use support::Folder;

const EXAMPLES: [(&str, &str); 31] = [
    ("matmul", "900"),
    ("matmul-chain", "750"),
    ("lu", "1900"),
    ("cholesky", "2000"),
    ("syrk", "1500 1200"),
    ("floyd-warshall", "1200"),
    ("corcol", "1100 1000"),
    ("gemver", "10000"),
    ("doitgen", "200 200 180"),
    ("jacobi-1d", "12000000 50"),
    ("jacobi-2d", "4000 30"),
    ("heat-3d", "256 24"),
    ("fdtd-2d", "3200 3000 40"),
    ("rtm", "264 8"),
    ("hydro", "2500 16"),
    ("planck", "12000000 10"),
    ("adi", "4000 25"),
    ("adi-tridiagonal", "3000 4"),
    ("gauss-seidel", "4000 15"),
    ("smith-waterman", "22000 21500"),
    ("iir-2d", "8000 7500"),
    ("floyd-steinberg", "8000 9000"),
    ("wave-digital-filter", "10000 10000"),
    ("skewed-chain", "5500 6000"),
    ("harris", "6500 6800"),
    ("abf", "192 192 6000"),
    ("quake", "400000 25"),
    ("filter-bank", "20000000"),
    ("stap-covar", "4 160 256"),
    ("stap-amf", "4 200 400 16"),
    ("table-lookup", "400000 16000000 10"),
];
const TURNS: usize = 3;

struct Row {
    name: String,
    arguments: String,
    /// For each contender that has this example.
    results: Vec<Option<Measured>>,
    /// Of Stayput on threads: operations and predicted bytes from memory, for each second.
    rates: [Option<f64>; 2],
}

#[derive(Clone)]
struct Measured {
    seconds: f64,
    /// Whether every run printed the baseline's checksums.
    same: bool,
    /// What a library says of itself.
    library: Option<String>,
}

impl Row {
    fn speed_up(&self, contender: usize) -> Option<f64> {
        Some(self.results[0].as_ref()?.seconds / self.results[contender].as_ref()?.seconds)
    }
}

fn main() -> Result<()> {
    let mut words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    if words.is_empty() {
        words = EXAMPLES.map(|(name, _)| name.into()).into();
    }
    let cores = std::thread::available_parallelism()?.get();
    let (contenders, roofs) = (contenders::all(cores), roofs(cores)?);
    println!("Speed-up over `gcc {FLAGS}` on {cores} cores, best of {TURNS}. * marks other bits than gcc's.");
    println!("The peak is {:.1} Gflop/s, and memory gives {:.1} GB/s.\n", roofs[0] / 1e9, roofs[1] / 1e9);
    let titles: Vec<_> = contenders[1..].iter().map(|contender| contender.title).collect();
    println!("| program | arguments | {} | of peak | of bandwidth |", titles.join(" | "));
    println!("|---|---|{}", "--:|".repeat(titles.len() + 2));
    let mut rows = Vec::new();
    for word in &words {
        let (name, sizes) = word.split_once(':').unwrap_or((word, ""));
        let usual = EXAMPLES.iter().find(|example| example.0 == name);
        let usual = usual.with_context(|| format!("the examples are {}", EXAMPLES.map(|(name, _)| name).join(", ")))?.1;
        let arguments = if sizes.is_empty() { usual.into() } else { sizes.replace(',', " ") };
        let row = measure(name, arguments, &contenders).with_context(|| format!("in {name}"))?;
        let cell = |k: usize| {
            let mark = if row.results[k].as_ref().is_some_and(|result| !result.same) { "*" } else { "" };
            row.speed_up(k).map_or(" |".into(), |ratio| format!(" {ratio:.2}{mark} |"))
        };
        let shares =
            [0, 1].map(|k| row.rates[k].map_or(" |".into(), |rate| format!(" {:.0}% |", 100.0 * rate / roofs[k])));
        println!(
            "| {name} | {} |{}{}",
            row.arguments,
            (1..contenders.len()).map(cell).collect::<String>(),
            shares.concat()
        );
        rows.push(row);
    }
    let mean = |k: usize| {
        let logarithms: Option<f64> = rows.iter().map(|row| Some(row.speed_up(k)?.ln())).sum();
        logarithms.map_or(" |".into(), |sum| format!(" {:.2} |", (sum / rows.len() as f64).exp()))
    };
    println!("| geometric mean | |{} | |", (1..contenders.len()).map(mean).collect::<String>());
    if let Some(library) =
        rows.iter().flat_map(|row| row.results.iter().flatten()).find_map(|result| result.library.as_ref())
    {
        println!("\nThe library is {library}.");
    }
    let picture = Path::new(env!("CARGO_TARGET_TMPDIR")).join("speed.svg");
    plot::draw(&picture, &titles, &rows)?;
    println!("\nThe plot is {}", picture.display());
    Ok(())
}

/// The peak in operations, and the bandwidth in bytes loaded, for each second.
fn roofs(cores: usize) -> Result<[f64; 2]> {
    let (folder, source) = (Folder::new(), contenders::rival("machine.c"));
    folder.run(format!("gcc {FLAGS} -fopenmp -o roofs").split(' ').chain([&*source.to_string_lossy()])).succeeds();
    let printed = folder.shell(&format!("OMP_NUM_THREADS={cores} ./roofs")).succeeds().out;
    let (peak, bandwidth) = printed.trim().split_once(' ').context("two figures")?;
    Ok([peak.parse()?, bandwidth.parse()?])
}

fn measure(name: &str, arguments: String, contenders: &[Contender]) -> Result<Row> {
    let (folder, source) = (Folder::new(), support::repository().join(format!("examples/{name}.c")));
    let mut results = Vec::new();
    for (index, contender) in contenders.iter().enumerate() {
        let built = contender.build(&folder, &source, &index.to_string())?;
        results.push(built.then_some(Measured { seconds: f64::INFINITY, same: true, library: None }));
    }
    let mut wanted = None;
    // gcc's vectoriser may fuse complex products in spite of the flags, so its scalar code has the last word.
    let scalar = LazyCell::new(|| {
        let script = format!("gcc {FLAGS} -fno-tree-vectorize \"$0\" -o scalar -lm; ./scalar {arguments}");
        folder.run(["sh", "-ec", &script, &source.to_string_lossy()]).succeeds().out
    });
    for (index, contender) in (0..TURNS).flat_map(|_| contenders.iter().enumerate()) {
        let Some(result) = &mut results[index] else { continue };
        let unset = "-u OMP_WAIT_POLICY -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE";
        let environment = format!("{unset} OMP_NUM_THREADS={}", contender.threads);
        let done =
            folder.launch(&folder.path(index.to_string()), contender.ranks, &environment, &arguments).0.succeeds();
        let said = |word: &str| done.err.lines().find_map(|line| line.strip_prefix(word));
        result.seconds = result.seconds.min(said("seconds ").context("no time was printed")?.parse()?);
        result.library = said("library ").map(String::from);
        result.same &=
            *wanted.get_or_insert_with(|| done.out.clone()) == done.out || (contender.exact && *scalar == done.out);
        ensure!(result.same || !contender.exact, "{} gives a wrong result", contender.title);
    }
    let ours = contenders.iter().position(|contender| contender.title == THREADS).expect("Stayput takes part");
    let seconds = results[ours].as_ref().expect("it builds every example").seconds;
    let rates = amounts(&folder, &source, ours, &arguments)?.map(|amount| Some(amount? / seconds));
    Ok(Row { name: name.into(), arguments: arguments.clone(), results, rates })
}

/// The operations and the bytes from memory that `explain` gives for a run of the program.
fn amounts(folder: &Folder, source: &Path, program: usize, arguments: &str) -> Result<[Option<f64>; 2]> {
    folder.shell(&format!("STAYPUT_REPORT=run.json ./{program} {arguments}")).succeeds();
    let explained = folder.run(["stayput", "explain", "--json", "--measured", "run.json", &source.to_string_lossy()]);
    let report: serde_json::Value = serde_json::from_str(&explained.succeeds().out)?;
    let kernels = report["regions"][0]["kernels"].as_array().context("the report has no kernels")?;
    Ok(["operations", "predicted_bytes"]
        .map(|field| kernels.iter().map(|kernel| kernel["memory"][field].as_f64()).sum()))
}
