//! The ways in which an example is built.

use crate::support::{self, Folder};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub const FLAGS: &str = "-O3 -march=native -ffp-contract=off";
pub const THREADS: &str = "Stayput, threads";

pub struct Contender {
    pub title: &'static str,
    compiler: String,
    libraries: String,
    /// A header with a macro for each example that it has, which takes the place of the marked region.
    rival: Option<&'static str>,
    pub ranks: u32,
    pub threads: usize,
    /// Whether it must give gcc's bits.
    pub exact: bool,
    /// Whether it fuses multiplications and additions as OpenBLAS does. It then runs only beside that.
    fuses: bool,
}

pub fn rival(name: &str) -> PathBuf {
    support::repository().join("benches/speed/rivals").join(name)
}

/// The first is the baseline. `$OPENBLAS` names the folder that OpenBLAS is installed in, if pkg-config's will not do.
pub fn all(cores: usize) -> Vec<Contender> {
    let on_threads = |title, compiler: &str, rival| {
        let (compiler, libraries) = (compiler.into(), "-lm".into());
        Contender { title, compiler, libraries, rival, ranks: 1, threads: cores, exact: true, fuses: false }
    };
    let clang = support::clang().unwrap_or("clang".into());
    let polly = format!("{clang} -mllvm -polly -mllvm -polly-parallel -fopenmp");
    let blas = match std::env::var("OPENBLAS") {
        Ok(folder) => format!("-I{folder}/include -L{folder}/lib -Wl,-rpath,{folder}/lib -lopenblas -lm"),
        Err(_) => Folder::new().shell("pkg-config --cflags --libs openblas").succeeds().out + " -lm",
    };
    vec![
        on_threads("gcc", "gcc", None),
        Contender { exact: false, ..on_threads("clang with Polly", &polly, None) },
        on_threads(THREADS, "STAYPUT_CC=gcc stayput cc", None),
        Contender { ranks: cores as u32, threads: 1, ..on_threads("Stayput, ranks", "stayput cc --mpi", None) },
        Contender { exact: false, fuses: true, ..on_threads("Stayput, fused", "STAYPUT_CC=gcc stayput cc", None) },
        Contender { exact: false, libraries: blas, ..on_threads("OpenBLAS", "gcc", Some("blas.h")) },
        on_threads("OpenMP by hand", "gcc -fopenmp", Some("openmp.h")),
        Contender { ranks: cores as u32, threads: 1, ..on_threads("MPI by hand", "mpicc", Some("ranks.h")) },
    ]
}

impl Contender {
    /// Whether it has this example.
    pub fn build(&self, folder: &Folder, example: &Path, program: &str) -> Result<bool> {
        let mut source = example.to_owned();
        if let Some(header) = self.rival.or(self.fuses.then_some("blas.h")) {
            let name = example.file_stem().context("a name")?.to_string_lossy().to_uppercase().replace('-', "_");
            let (header, text) = (std::fs::read_to_string(rival(header))?, std::fs::read_to_string(example)?);
            if !header.contains(&format!("#define {name} ")) {
                return Ok(false);
            }
            let (before, rest) = text.split_once("#pragma scop").context("no region")?;
            let after = rest.split_once("#pragma endscop").context("no region")?.1;
            if self.rival.is_some() {
                source = folder.write("rival.c", [&header, before, &name, after].concat()).path("rival.c");
            }
        }
        let include = format!("-I{}", support::repository().join("examples").display());
        let fusing = if self.fuses { " -ffp-contract=fast" } else { "" };
        let command = format!("{} {FLAGS}{fusing} -o {program}", self.compiler);
        let source = source.to_string_lossy();
        folder.run(command.split(' ').chain([&*include, &*source]).chain(self.libraries.split_whitespace())).succeeds();
        Ok(true)
    }
}
