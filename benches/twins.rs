//! Holds each Fortran example against its C twin, both built by Stayput, and prints the ratios as a Markdown table.
//!
//! A time is the best of five, with the twins taking turns. Bytes are all that cross between four forced ranks.

#[path = "../tests/support/mod.rs"]
mod support;

use anyhow::{Context, Result, ensure};
use support::Folder;

const TWINS: [(&str, &str); 4] =
    [("adi", "3000 20"), ("gauss-seidel", "3000 15"), ("jacobi-2d", "3000 30"), ("matmul", "1500")];
const TURNS: usize = 5;

fn main() -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    println!("Fortran over C on {cores} cores; less is better.\n");
    println!("| program | arguments | time on threads | time on 2 ranks | bytes on 4 ranks |\n|---|---|--:|--:|--:|");
    for (name, arguments) in TWINS {
        let (folder, examples) = (Folder::new(), support::repository().join("examples"));
        for (driver, source) in [("cc", format!("{name}.c")), ("fc", format!("fortran/{name}.f90"))] {
            let command = format!("stayput {driver} --mpi -O3 -march=native -ffp-contract=off -o {driver} -lm");
            folder.run(command.split(' ').chain([&*examples.join(source).to_string_lossy()])).succeeds();
        }
        let both = |ranks: u32, settings: &str| {
            let settings = format!("-u OMP_WAIT_POLICY {settings}");
            let [c, fortran] = ["cc", "fc"].map(|twin| folder.launch(&folder.path(twin), ranks, &settings, arguments));
            ensure!(c.0.code == Some(0) && c.0.out == fortran.0.out, "the twins of {name} print different results");
            Ok([c, fortran])
        };
        let mut row = format!("| {name} | {arguments} |");
        for (ranks, threads) in [(1, cores), (2, (cores / 2).max(1))] {
            let mut best = [f64::INFINITY; 2];
            for _ in 0..TURNS {
                for (best, (done, _)) in best.iter_mut().zip(both(ranks, &format!("OMP_NUM_THREADS={threads}"))?) {
                    let seconds = done.err.lines().find_map(|line| line.strip_prefix("seconds "));
                    *best = best.min(seconds.context("no time was printed")?.parse()?);
                }
            }
            row += &format!(" {:.2} |", best[1] / best[0]);
        }
        let bytes = both(4, "STAYPUT_FORCE=1 OMP_NUM_THREADS=1")?.map(|(_, report)| report.regions[0].bytes.total());
        println!("{row} {:.2} |", bytes[1] as f64 / bytes[0] as f64);
    }
    Ok(())
}
