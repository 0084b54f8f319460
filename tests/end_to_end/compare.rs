//! Holds Stayput's builds of a program against the plain compiler's.

use crate::labels::Labels;
use crate::support::{Folder, language};
use stayput::cc::command_line::Language;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Each way of running: its name, its ranks, and its environment. Small tiles make small sizes cross many edges.
const WAYS: [(&str, u32, &str); 5] = [
    ("threads, unforced", 1, "OMP_NUM_THREADS=2"),
    ("2 threads", 1, "STAYPUT_FORCE=1 OMP_NUM_THREADS=2"),
    ("3 threads with tiles of 4", 1, "STAYPUT_FORCE=1 OMP_NUM_THREADS=3 STAYPUT_TILE=4"),
    ("4 ranks", 4, "STAYPUT_FORCE=1 OMP_NUM_THREADS=1"),
    ("3 ranks of 2 threads with tiles of 4", 3, "STAYPUT_FORCE=1 OMP_NUM_THREADS=2 STAYPUT_TILE=4"),
];

/// Whether work was shared in every forced run without `mpirun`, and in every run under it.
#[derive(Clone, Copy)]
pub struct Parallel {
    pub threads: bool,
    pub ranks: bool,
}

#[derive(Debug)]
pub struct Fault {
    /// The same for two programs that fail alike.
    pub kind: String,
    pub detail: String,
}

/// All that a run leaves behind, except its standard error, where programs print their times.
#[derive(Debug, PartialEq)]
struct Behaviour {
    code: Option<i32>,
    out: String,
    files: BTreeMap<String, Vec<u8>>,
}

/// For programs that state no flags of their own.
const FLAGS: &str = "-O2 -ffp-contract=off";

/// The command of the plain compiler, which Stayput uses too, or of MPI's wrapper around it.
fn compiler(is_fortran: bool, ranks: bool) -> String {
    let (name, default, wrapper) = if is_fortran { ("FC", "gfortran", "mpifort") } else { ("CC", "cc", "mpicc") };
    let plain = std::env::var(format!("STAYPUT_{name}")).unwrap_or(default.into());
    if ranks { format!("OMPI_{name}={plain} MPICH_{name}={plain} {wrapper}") } else { plain }
}

/// `$STAYPUT_TEST_FLAGS`, such as `-fsanitize=address`, go to every build.
fn with_test_flags(command: &str) -> String {
    format!("{command} {}", std::env::var("STAYPUT_TEST_FLAGS").unwrap_or_default())
}

fn build(folder: &Folder, command: &str, inputs: &[&Path], name: &str) -> Result<PathBuf, Fault> {
    let inputs = inputs.iter().map(|input| input.to_str().unwrap());
    let done = folder.run(with_test_flags(command).split_whitespace().chain(inputs).chain(["-o", name, "-lm"]));
    if done.code != Some(0) || done.err.contains("bug in Stayput") {
        return Err(Fault { kind: format!("`{command}` fails or admits a bug"), detail: done.err });
    }
    Ok(folder.path(name))
}

/// Linking through Stayput would compile the runtime anew for each program, which takes a third of the time.
/// Later runs find the object by its text and its command.
fn runtime(ranks: bool) -> &'static Path {
    static OBJECTS: [OnceLock<PathBuf>; 2] = [const { OnceLock::new() }; 2];
    OBJECTS[usize::from(ranks)].get_or_init(|| {
        let command = format!("{} {FLAGS} -std=gnu11 -fopenmp -c", compiler(false, ranks));
        let (folder, text) = (Folder::new(), emit::runtime(ranks));
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((with_test_flags(&command), &text));
        let object = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("runtime-{key:016x}.o"));
        if !object.exists() {
            let fresh = object.with_extension(std::process::id().to_string());
            let source = folder.write("runtime.c", text).path("runtime.c");
            std::fs::rename(build(&folder, &command, &[&source], fresh.to_str().unwrap()).unwrap(), &object).unwrap();
        }
        object
    })
}

/// Also gives the run's messages, and how many regions shared their work.
fn observe(program: &Path, ranks: u32, environment: &str) -> (Behaviour, String, usize) {
    let folder = Folder::new();
    let (done, report) = folder.launch(program, ranks, environment, "");
    let files = folder.names().into_iter().map(|name| (name.clone(), std::fs::read(folder.path(name)).unwrap()));
    let shared: BTreeSet<u32> = report.regions.iter().filter(|r| r.parallel_calls > 0).map(|r| r.line).collect();
    (Behaviour { code: done.code, out: done.out, files: files.collect() }, done.err, shared.len())
}

/// Without `ranks`, the program is built and run for threads alone.
pub fn compare(source: &Path, ranks: bool) -> Result<Parallel, Fault> {
    let (folder, labels) = (Folder::new(), Labels::of(source));
    let is_fortran = language(source) == Some(Language::Fortran);
    // gfortran's vectors call other mathematical functions, and fuse complex products whatever the flags say.
    let (stayput, scalar) = if is_fortran { ("stayput fc", "-fno-tree-vectorize") } else { ("stayput cc", "") };
    let flags = labels.flags.as_deref().unwrap_or(FLAGS);
    let (scalar, native) = if labels.flags.is_some() { ("", "") } else { (scalar, "-march=native") };
    let plain = format!("{} {flags} {scalar}", compiler(is_fortran, false));
    let (wanted, ..) = observe(&build(&folder, &plain, &[source], "plain")?, 1, "");
    if wanted.out.is_empty() || wanted.code.is_none() {
        return Err(Fault { kind: "the plain build crashes or prints nothing".into(), detail: String::new() });
    }
    let (option, linker) = (if ranks { "--mpi" } else { "" }, compiler(is_fortran, ranks));
    let object = build(&folder, &format!("{stayput} {option} {flags} {native} -c"), &[source], "built.o")?;
    let program = build(&folder, &format!("{linker} {flags} -fopenmp"), &[&object, runtime(ranks)], "built")?;
    let mut parallel = Parallel { threads: true, ranks };
    for (name, count, environment) in WAYS.into_iter().filter(|&(_, count, _)| ranks || count == 1) {
        let (found, messages, shared) = observe(&program, count, environment);
        if found != wanted {
            let detail = format!("{}\n{messages}", difference(&wanted, &found));
            return Err(Fault { kind: format!("wrong on {name}"), detail });
        }
        let was_parallel = if count == 1 { &mut parallel.threads } else { &mut parallel.ranks };
        *was_parallel &= shared >= labels.regions_to_share || !environment.contains("STAYPUT_FORCE");
    }
    Ok(parallel)
}

fn difference(wanted: &Behaviour, found: &Behaviour) -> String {
    match wanted.out.lines().zip(found.out.lines()).find(|(wanted, found)| wanted != found) {
        Some((wanted, found)) => format!("wanted: {wanted}\nfound:  {found}"),
        None if wanted.code != found.code => format!("exit code {:?}, not {:?}", found.code, wanted.code),
        None => "the length of the output or a written file differs".into(),
    }
}
