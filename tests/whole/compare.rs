//! Builds the files of a folder one by one, with the plain compiler and with Stayput, and runs both programs.

use crate::support::{Done, Folder, language};
use stayput::cc::command_line::Language;
use stayput::launch::Report;
use std::path::Path;

/// gfortran's vectors call other mathematical functions, whose last bits differ.
const FORTRAN_FLAGS: &str = "-fno-tree-vectorize";

/// Each way of running, by its name and its environment. The report is that of the last.
const WAYS: [(&str, &str); 2] = [("unforced", "OMP_NUM_THREADS=2"), ("forced", "STAYPUT_FORCE=1 OMP_NUM_THREADS=3")];

pub struct Fault {
    pub message: String,
    /// The first line of the plain program's output that is missing or different.
    pub line: Option<String>,
}

/// Builds `program` in the subfolder `into`. `commands` are those for C and for Fortran.
fn build(folder: &Folder, into: &str, commands: [String; 2], ranks: bool) -> Result<(), Fault> {
    let flags = format!("-O2 -ffp-contract=off {}", std::env::var("STAYPUT_TEST_FLAGS").unwrap_or_default());
    let [c, fortran] = [format!("{} {flags}", commands[0]), format!("{} {flags} {FORTRAN_FLAGS}", commands[1])];
    let (mut script, mut linker) = (format!("mkdir {into}; cd {into}\n"), &c);
    for name in folder.names() {
        match language(Path::new(&name)) {
            Some(Language::Fortran) => (script, linker) = (format!("{script}{fortran} -c ../{name}\n"), &fortran),
            Some(_) => script += &format!("{c} -c ../{name}\n"),
            None => {}
        }
    }
    script += &format!("{linker} *.o -o program -lm\n");
    if ranks {
        script += &format!("{linker} --mpi *.o -o spread -lm");
    }
    let done = folder.shell(&script);
    if done.code != Some(0) || done.err.contains("bug in Stayput") {
        return Err(Fault { message: format!("the {into} build fails or admits a bug:\n{}", done.err), line: None });
    }
    Ok(())
}

fn difference(way: &str, wanted: &Done, found: &Done) -> Option<Fault> {
    let mut lines = found.out.lines();
    let line = wanted.out.lines().map(|line| (line, lines.next())).find(|(ours, theirs)| Some(*ours) != *theirs);
    let message =
        format!("{way}: {line:?}, status {:?} for {:?}, and on stderr:\n{}", found.code, wanted.code, found.err);
    let is_same = (wanted.code, &wanted.out, &wanted.err) == (found.code, &found.out, &found.err);
    (!is_same).then(|| Fault { message, line: line.map(|(ours, _)| ours.into()) })
}

/// A launcher adds its own words when a program fails, and passes on lines that a pipe would have lost.
fn difference_on_ranks(wanted: &Done, found: Done) -> Option<Fault> {
    let has_failed_alike = wanted.code != Some(0) && found.code != Some(0) && found.out.starts_with(&wanted.out);
    difference("on ranks", wanted, &found).filter(|_| !(has_failed_alike && found.err.contains(&wanted.err)))
}

/// Gives the reports of the forced runs, on threads and then, if asked, on `ranks`.
pub fn compare(folder: &Folder, ranks: bool) -> Result<Vec<Report>, Fault> {
    let plain = |name: &str, default: &str| std::env::var(name).unwrap_or(default.into());
    build(folder, "plain", [plain("STAYPUT_CC", "cc"), plain("STAYPUT_FC", "gfortran")], false)?;
    let (wanted, _) = folder.launch(&folder.path("plain/program"), 1, "", "");
    if wanted.out.is_empty() && wanted.err.is_empty() {
        return Err(Fault { message: "the plain build prints nothing".into(), line: None });
    }
    build(folder, "shared", ["stayput cc --auto".into(), "stayput fc --auto".into()], ranks)?;
    let mut last = Report::default();
    for (way, environment) in WAYS {
        let (found, report) = folder.launch(&folder.path("shared/program"), 1, environment, "");
        difference(way, &wanted, &found).map_or(Ok(()), Err)?;
        last = report;
    }
    if !ranks {
        return Ok(vec![last]);
    }
    // Only from four ranks on do orders and sums pass through a worker, and only ranks of one thread add in place.
    let (ranks, threads) = if wanted.out.len() % 2 == 0 { (3, 2) } else { (5, 1) };
    let environment = format!("STAYPUT_FORCE=1 OMP_NUM_THREADS={threads}");
    let (found, on_ranks) = folder.launch(&folder.path("shared/spread"), ranks, &environment, "");
    difference_on_ranks(&wanted, found).map_or(Ok(vec![last, on_ranks]), Err)
}
