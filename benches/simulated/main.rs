//! Runs the examples on a cluster that SimGrid simulates, and prints Markdown tables.
//!
//! Each rank really computes, one after the other, and is charged the processor time that it took. Messages take
//! what the simulated network says. Every run must print the plain compiler's checksums. Arguments name the parts to
//! run, `scale`, `layouts`, `grain`, `tasks` and [`whole`]; without any, all run. `scale` also draws
//! `docs/ranks-simulated.svg`.

#[path = "../../tests/support/mod.rs"]
mod support;
mod whole;

use anyhow::{Result, ensure};
use plotters::prelude::*;
use stayput::launch::{Entry, Report};
use support::Folder;

const FLAGS: &str = "-O3 -march=native -ffp-contract=off";
const BYTES_PER_SECOND: f64 = 12.5e9;
const LATENCIES: [f64; 2] = [1e-6, 1e-4];

const SCALED: [(&str, &str); 4] =
    [("jacobi-2d", "8192 16"), ("adi", "8192 16"), ("gauss-seidel", "8192 16"), ("matmul", "2048")];
const RANKS: [u32; 6] = [1, 4, 16, 64, 256, 1024];

const SWEPT: (&str, &str) = ("adi-tridiagonal", "2000 30");
const ELIMINATED: (&str, &str) = ("lu", "6000");

const PIPELINED: [(&str, &str); 2] = [("adi-tridiagonal", "2048 10"), ("gauss-seidel", "2048 30")];
const GRAINS: [u32; 8] = [8, 16, 32, 64, 128, 256, 512, 1024];
const PIPELINE_RANKS: u32 = 16;
const TURNS: usize = 5;

const TASKED: [(&str, &str); 2] = [("harris", "2000 2000"), ("abf", "192 192 6000")];
const TASK_RANKS: [u32; 5] = [1, 2, 4, 8, 16];

/// An example, built for the simulator.
struct Program {
    folder: Folder,
    arguments: &'static str,
    checksums: String,
}

impl Program {
    fn new((name, arguments): (&str, &'static str), options: &str) -> Program {
        let folder = Folder::new();
        let script = format!(
            "stayput emit --mpi {options} \"$0\" -o emitted.c
             smpicc {FLAGS} -fopenmp -fno-math-errno -DSMPI_NO_OVERRIDE_MALLOC -Dmain=stayput_main emitted.c -o simulated
             cc {FLAGS} \"$0\" -o plain -lm
             ./plain {arguments}"
        );
        let source = support::repository().join(format!("examples/{name}.c"));
        let checksums = folder.run(["sh", "-ec", &script, &source.to_string_lossy()]).succeeds().out;
        Program { folder, arguments, checksums }
    }

    /// Each machine has one core, and its own link to a switch that is never the bottleneck.
    fn run(&self, ranks: u32, latency: f64, environment: &str) -> Result<Entry> {
        let platform = format!(
            "<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n\
             <platform version='4.1'><cluster id='cluster' prefix='' suffix='' radical='1-{ranks}' speed='1Gf' \
             bw='{BYTES_PER_SECOND}Bps' lat='{}s' sharing_policy='SPLITDUPLEX'/></platform>\n",
            latency / 2.0
        );
        let script = format!(
            "{environment} OMP_NUM_THREADS=1 STAYPUT_REPORT=report.json smpirun -np {ranks} -platform platform.xml \
             --cfg=smpi/host-speed:1Gf --cfg=network/model:CM02 --cfg=network/crosstraffic:0 --cfg=smpi/test:0 \
             --cfg=smpi/cpu-threshold:0 --cfg=smpi/wtime:0 ./simulated {}",
            self.arguments
        );
        let done = self.folder.write("platform.xml", platform).shell(&script).succeeds();
        ensure!(done.out == self.checksums, "wrong result on {ranks} ranks with `{environment}`");
        Ok(Report::read(&self.folder.path("report.json"))?.regions.remove(0))
    }
}

/// The seconds between entry and exit.
fn inside(entry: &Entry) -> f64 {
    entry.seconds - entry.entry_seconds - entry.exit_seconds
}

fn main() -> Result<()> {
    let only: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let parts = [
        ("scale", scale as fn() -> Result<()>),
        ("layouts", layouts),
        ("grain", grain),
        ("tasks", tasks),
        ("whole", whole::compare),
    ];
    let names = parts.map(|part| part.0);
    ensure!(only.iter().all(|part| names.contains(&part.as_str())), "the parts are {}", names.join(", "));
    parts
        .into_iter()
        .filter(|part| only.is_empty() || only.iter().any(|own| own == part.0))
        .try_for_each(|part| part.1())
}

fn scale() -> Result<()> {
    plot(&unforced(&SCALED.map(|example| (example, "")), &RANKS)?)
}

fn layouts() -> Result<()> {
    unforced(&[(SWEPT, ""), (SWEPT, "--no-pipeline")], &[4, 16, 64])?;
    unforced(&[(ELIMINATED, "")], &[1, 16, 64]).map(drop)
}

/// Prints a row for each example and its options. The runtime is told the network's figures.
fn unforced(examples: &[((&str, &'static str), &str)], counts: &[u32]) -> Result<Vec<Vec<Entry>>> {
    println!("Simulated milliseconds: entry + **inside** + exit.\n");
    let titles = Vec::from_iter(counts.iter().map(u32::to_string)).join(" | ");
    println!("| program | {titles} |\n|---|{}", "--:|".repeat(counts.len()));
    let machine = format!(
        "version = 1\nrank_start_seconds = {0}\nlatency_seconds = {0}\nnetwork_byte_seconds = {1}\n",
        LATENCIES[0],
        1.0 / BYTES_PER_SECOND
    );
    let mut all = Vec::new();
    for &(example, options) in examples {
        let program = Program::new(example, options);
        program.folder.write("machine.txt", &machine);
        let runs = counts.iter().map(|&ranks| program.run(ranks, LATENCIES[0], "STAYPUT_MACHINE=machine.txt"));
        let runs: Vec<Entry> = runs.collect::<Result<_>>()?;
        let cell = |(entry, &ranks): (&Entry, &u32)| {
            let [before, inside, after] = [entry.entry_seconds, inside(entry), entry.exit_seconds].map(|s| s * 1e3);
            let used = if entry.ranks < ranks { format!(" (on {})", entry.ranks) } else { String::new() };
            match entry.ranks {
                1 => format!("**{inside:.0}**{used}"),
                _ => format!("{before:.0} + **{inside:.1}** + {after:.0}{used}"),
            }
        };
        println!(
            "| {} {} {options} | {} |",
            example.0,
            example.1,
            runs.iter().zip(counts).map(cell).collect::<Vec<_>>().join(" | ")
        );
        all.push(runs);
    }
    println!();
    Ok(all)
}

fn plot(all: &[Vec<Entry>]) -> Result<()> {
    let path = support::repository().join("docs/ranks-simulated.svg");
    let page = SVGBackend::new(&path, (960, 600)).into_drawing_area();
    page.fill(&WHITE)?;
    let page = page.titled("Simulated with SimGrid: the milliseconds of one call", ("sans-serif", 22))?;
    type Line = (&'static str, RGBColor, fn(&Entry) -> f64);
    let lines: [Line; 3] = [
        ("inside", RGBColor(0, 114, 178), inside),
        ("entry", RGBColor(213, 94, 0), |entry| entry.entry_seconds),
        ("exit", RGBColor(0, 158, 115), |entry| entry.exit_seconds),
    ];
    let panels = page.split_evenly((2, 3));
    for (k, ((name, arguments), runs)) in SCALED.iter().zip(all).enumerate() {
        let mut chart = ChartBuilder::on(&panels[k])
            .caption(format!("{name} {arguments}"), ("sans-serif", 17))
            .margin(12)
            .x_label_area_size(36)
            .y_label_area_size(44)
            .build_cartesian_2d(0..RANKS.len() - 1, (1.0..1e4).log_scale())?;
        let ranks = |place: &usize| RANKS[*place].to_string();
        let mut mesh = chart.configure_mesh();
        // `max_light_lines(0)` never returns on an axis of integers.
        mesh.light_line_style(TRANSPARENT)
            .x_desc("simulated ranks")
            .x_label_formatter(&ranks)
            .y_label_formatter(&f64::to_string)
            .draw()?;
        let ideal = RANKS.iter().map(|&ranks| 1e3 * runs[0].seconds / f64::from(ranks));
        chart.draw_series(DashedLineSeries::new(ideal.enumerate().collect::<Vec<_>>(), 4, 4, BLACK.mix(0.5).into()))?;
        for (_, colour, seconds) in lines {
            let points = runs.iter().map(|entry| 1e3 * seconds(entry)).enumerate().filter(|point| point.1 > 0.0);
            chart.draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?;
        }
    }
    let legend = lines.iter().map(|line| (line.0, line.1)).chain([("dashed: one rank's time / ranks", BLACK)]);
    for (row, (name, colour)) in (0..).zip(legend) {
        panels[all.len()].draw_text(name, &("sans-serif", 18).into_font().color(&colour), (50, 70 + 28 * row))?;
    }
    Ok(page.present()?)
}

/// Forced runs exchange in every time step. The runtime is not told the latency.
fn grain() -> Result<()> {
    println!("Simulated milliseconds inside, on {PIPELINE_RANKS} ranks, best of {TURNS}.\n");
    let grains = GRAINS.map(|grain| grain.to_string()).join(" | ");
    println!("| program | latency | {grains} | adaptive | its last grain | over the best |");
    println!("|---|{}", "--:|".repeat(GRAINS.len() + 4));
    for example in PIPELINED {
        let program = Program::new(example, "");
        let mut ways = Vec::from(GRAINS.map(|grain| format!("STAYPUT_GRAIN={grain}")));
        ways.push(String::new());
        for latency in LATENCIES {
            let mut best = vec![(f64::INFINITY, 0); ways.len()];
            for (k, setting) in (0..TURNS).flat_map(|_| ways.iter().enumerate()) {
                let entry = program.run(PIPELINE_RANKS, latency, &format!("STAYPUT_FORCE=1 {setting}"))?;
                if 1e3 * inside(&entry) < best[k].0 {
                    best[k] = (1e3 * inside(&entry), entry.grain);
                }
            }
            let (fixed, (adaptive, last)) = (&best[..GRAINS.len()], best[GRAINS.len()]);
            let least = fixed.iter().map(|own| own.0).fold(f64::INFINITY, f64::min);
            let cells: String = fixed.iter().map(|own| format!(" {:.1} |", own.0)).collect();

            let (name, microseconds, ratio) = (example.0, latency * 1e6, adaptive / least);
            println!("| {name} | {microseconds:.0} µs |{cells} {adaptive:.1} | {last} | {ratio:.2} | ");
        }
    }
    Ok(())
}

/// Runs are forced, since an unforced one may stay on rank 0 whatever the layout.
fn tasks() -> Result<()> {
    println!("Simulated milliseconds of one call (and **inside**), best of {TURNS}.\n");
    let titles = TASK_RANKS.map(|ranks| ranks.to_string()).join(" | ");
    println!("| program | `--parallel` | {titles} |\n|---|---|{}", "--:|".repeat(TASK_RANKS.len()));
    for example in TASKED {
        for what in ["tasks", "loops", "both"] {
            let program = Program::new(example, &format!("--parallel {what}"));
            let cell = |ranks: u32| {
                let runs = (0..TURNS).map(|_| program.run(ranks, LATENCIES[0], "STAYPUT_FORCE=1"));
                let runs: Vec<Entry> = runs.collect::<Result<_>>()?;
                let best = runs.iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).expect("there are turns");
                let used = if best.ranks < ranks { format!(", on {}", best.ranks) } else { String::new() };
                Ok(format!(" {:.0} (**{:.0}**){used} |", 1e3 * best.seconds, 1e3 * inside(best)))
            };
            let cells: String = TASK_RANKS.into_iter().map(cell).collect::<Result<_>>()?;
            println!("| {} {} | {what} |{cells}", example.0, example.1);
        }
    }
    Ok(())
}
