//! Whole programs beside MPI written by hand, with the same work for each rank.
//!
//! Their arrays live on the ranks, which must then be processes with the same addresses. SimGrid's are not, so these run
//! on the cluster of `cluster.c`.

use crate::support::{Folder, repository};
use crate::{BYTES_PER_SECOND, FLAGS, LATENCIES};
use anyhow::{Context, Result, ensure};

/// Each with its other source, and the cells of one rank.
const PROGRAMS: [(&str, &str, u32); 2] =
    [("plate", "examples/plate/field.c", 500_000), ("gradients", "benches/simulated/programs/linear.c", 20_000)];
const RANKS: [u32; 3] = [4, 64, 1024];
const STEPS: u32 = 100;

/// In simulated seconds.
struct Run {
    step: f64,
    /// From the program's first mark to its end.
    whole: f64,
    output: String,
}

fn simulate(folder: &Folder, program: &str, ranks: u32, arguments: &str) -> Result<Run> {
    let settings = format!("PMI_SIZE={ranks} OMP_NUM_THREADS=1 STAYPUT_MACHINE=machine.txt LD_PRELOAD=./cluster.so");
    let done = folder.shell(&format!("{settings} ./{program} {arguments}")).succeeds();
    let times = Vec::from_iter(done.err.lines().filter_map(|line| line.split_once(' ')?.1.parse::<f64>().ok()));
    let [start, half, last, end] = times[..].try_into().with_context(|| format!("odd marks: {}", done.err))?;
    Ok(Run { step: (last - half) / f64::from(STEPS / 2), whole: end - start, output: done.out })
}

/// Code by hand adds in another order.
fn is_close(found: &str, wanted: &str) -> bool {
    let pairs = found.lines().zip(wanted.lines()).map(|(a, b)| a.parse::<f64>().ok().zip(b.parse::<f64>().ok()));
    found.lines().count() == wanted.lines().count()
        && pairs.into_iter().all(|pair| pair.is_some_and(|(a, b)| (a - b).abs() <= 1e-4 * b.abs()))
}

pub fn compare() -> Result<()> {
    let (folder, latency) = (Folder::new(), LATENCIES[0]);
    let byte = 1.0 / BYTES_PER_SECOND;
    folder.write("machine.txt", format!("version = 1\nlatency_seconds = {latency}\nnetwork_byte_seconds = {byte}\n"));
    println!("Simulated, for {STEPS} steps.\n");
    println!("| program | ranks | µs of a step | by hand | speed | ms in all | by hand | speed |");
    println!("|---|{}", "--:|".repeat(7));
    for (name, other, cells) in PROGRAMS {
        let script = format!(
            r#"here=$0/benches/simulated; set -- {FLAGS} -I"$here/programs" -I"$0/examples/plate" "$0/{other}"
               cc -O2 -shared -fPIC $(pkg-config --cflags mpich) -DLATENCY={latency} -DBYTES_PER_SECOND={BYTES_PER_SECOND} \
                   "$here/cluster.c" -o cluster.so -lm
               cc "$@" "$here/programs/{name}.c" -o plain
               STAYPUT_MPICC=mpicc.mpich stayput cc --auto --mpi "$@" "$here/programs/{name}.c" -o ours
               mpicc.mpich "$@" "$here/rivals/{name}.c" -o by-hand"#
        );
        folder.run(["sh", "-ec", &script, &repository().to_string_lossy()]).succeeds();
        for ranks in RANKS {
            let arguments = format!("{} {STEPS}", (ranks * cells).isqrt());
            let wanted = folder.shell(&format!("./plain {arguments}")).succeeds().out;
            let ours = simulate(&folder, "ours", ranks, &arguments)?;
            let hand = simulate(&folder, "by-hand", ranks, &arguments)?;
            ensure!(ours.output == wanted && is_close(&hand.output, &wanted), "{name} is wrong on {ranks} ranks");
            let columns = |a: f64, b: f64| format!("{a:.0} | {b:.0} | {:.2}", b / a);
            let (step, whole) =
                (columns(1e6 * ours.step, 1e6 * hand.step), columns(1e3 * ours.whole, 1e3 * hand.whole));
            println!("| {name} | {ranks} | {step} | {whole} |");
        }
    }
    println!();
    Ok(())
}
