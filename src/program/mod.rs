//! The options of every command that takes a whole program: several sources, or a compilation database.

mod database;
mod source;

pub use source::SourceArgs;

use crate::cc::command_line::{CommandLine, Language};
use crate::cc::flags;
use crate::cc::runner::scratch_folder;
use crate::link::{self, Payload, Reading};
use crate::{build, pipeline};
use anyhow::{Result, anyhow};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

#[derive(clap::Args)]
pub struct ProgramArgs {
    #[command(flatten)]
    pub first: SourceArgs,
    /// The other files of the program. A compile_commands.json may stand for the first, or for any
    #[arg(value_name = "FILES")]
    more: Vec<PathBuf>,
}

/// A program that is planned, but not built.
pub struct Planned {
    /// With the flags of each, in an order in which they can be compiled.
    pub sources: Vec<SourceArgs>,
    pub readings: Vec<Reading>,
    /// Its members are the readings that have payloads.
    pub plan: share::Plan,
    pub outside: share::Outside,
}

impl Planned {
    pub fn units(&self) -> Vec<&Payload> {
        self.readings.iter().flat_map(|reading| &reading.payload).collect()
    }

    /// The number among the plan's members of the source of this number, and its payload.
    pub fn member(&self, source: usize) -> Option<(usize, &Payload)> {
        let before = self.readings[..source].iter().filter(|reading| reading.payload.is_some()).count();
        Some((before, self.readings[source].payload.as_ref()?))
    }
}

fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

impl ProgramArgs {
    pub fn is_one_file(&self) -> bool {
        self.more.is_empty() && !is_database(&self.first.file)
    }

    /// Each once, after those whose modules it uses.
    pub fn sources(&self) -> Result<Vec<SourceArgs>> {
        let mut sources = Vec::<SourceArgs>::new();
        for path in [&self.first.file].into_iter().chain(&self.more) {
            let found = if is_database(path) { database::read(path)? } else { vec![(path.clone(), Vec::new())] };
            for (path, recorded) in found {
                if !sources.iter().any(|known| same_file::is_same_file(&known.file, &path).unwrap_or(false)) {
                    sources.push(SourceArgs::with_flags(&path, &[recorded, self.first.flags()?].concat()));
                }
            }
        }
        in_module_order(sources)
    }

    /// Its plan, or the exit code of the compiler that has said what is wrong with a file.
    pub fn plan(&self, mpi: bool, options: pipeline::Options) -> Result<Result<Planned, ExitCode>> {
        let (sources, scratch, mut readings) = (self.sources()?, scratch_folder()?, Vec::new());
        for source in &sources {
            let read = source.with_compiler(mpi, scratch.path(), |line, compiler| {
                let mut reading = link::read(&source.input(), source.read()?, line, compiler, options)?;
                if source.input().is_fortran() && reading.may_lack_module_files() {
                    compiler.check_syntax(line, &source.input())?;
                }
                reading.payload.iter_mut().for_each(|payload| payload.note_modules(line));
                // As in a build, where such a file is compiled unread.
                reading.payload.take_if(|_| reading.translation.unmarked && !options.auto);
                Ok((reading.translation.unit.is_some(), reading))
            })?;
            match read {
                Ok(reading) => readings.push(reading),
                Err(code) => return Ok(Err(code)),
            }
        }
        let mut planned = Planned { sources, readings, plan: share::Plan::default(), outside: Default::default() };
        let (units, extra) = (planned.units(), CommandLine::parse(self.first.flags()?));
        let has_main = units
            .iter()
            .flat_map(|payload| &payload.unit.procedures)
            .any(|procedure| ["main", "MAIN__"].contains(&&*procedure.symbol));
        let is_whole = has_main && units.len() == planned.readings.len() && extra.inputs().next().is_none();
        let outside = share::Outside { is_open: !is_whole || !link::names_all_inputs(&extra), ..Default::default() };
        planned.plan = link::plan(&units, &outside, options.sharing())
            .map_err(|bug| anyhow!("{bug}; this is a bug in Stayput"))?;
        Ok(Ok(Planned { outside, ..planned }))
    }

    /// Builds `program` in its folder. `usual` gives the flags that go before the user's, for each language.
    pub fn build(
        &self,
        program: &Path,
        usual: impl Fn(Language) -> Vec<OsString>,
        settings: build::Settings,
    ) -> Result<ExitStatus> {
        let (sources, folder) = (self.sources()?, program.with_file_name(""));
        let run = |language, words: Vec<Vec<OsString>>| {
            build::build(
                &CommandLine::parse([usual(language), words.concat()].concat()),
                build::Settings { language, ..settings },
            )
        };
        let ending = [self.first.flags()?, words!["-o", program, "-lm"]].concat();
        if self.is_one_file() {
            let source = &sources[0];
            return run(
                source.language(),
                vec![source.module_flags(&folder)?, source.input().words(), words!["-x", "none"], ending],
            );
        }
        let (mut objects, mut libraries) = (Vec::new(), Vec::new());
        for (number, source) in sources.iter().enumerate() {
            let (line, object) =
                (CommandLine::parse(source.flags()?), program.with_added_extension(format!("{number}.o")));
            let compile = [words!["-c", "-o", &object], source.input().words()].concat();
            let status =
                run(source.language(), vec![source.module_flags(&folder)?, flags::for_source(&line), compile])?;
            if !status.success() {
                return Ok(status);
            }
            objects.push(object.into());
            libraries.extend(line.select(|flag| flag.is("-fopenmp* -fopenacc -pthread -fsanitize=*")));
        }
        let has_fortran = sources.iter().any(|source| source.input().is_fortran());
        run(if has_fortran { Language::Fortran } else { Language::C }, vec![libraries, objects, ending])
    }
}

/// The order is that of the user wherever modules allow it. It need not be right: gfortran says if a module is missing.
fn in_module_order(sources: Vec<SourceArgs>) -> Result<Vec<SourceArgs>> {
    let mut pending = Vec::new();
    for source in sources {
        let text = source.read()?;
        let (defined, used) = modules(if source.input().is_fortran() { &text } else { &[] });
        pending.push((source, defined, used));
    }
    let mut ordered = Vec::new();
    while !pending.is_empty() {
        let is_ready =
            |k: &usize| (0..pending.len()).all(|other| other == *k || pending[other].1.is_disjoint(&pending[*k].2));
        ordered.push(pending.remove((0..pending.len()).find(is_ready).unwrap_or(0)).0);
    }
    Ok(ordered)
}

/// The modules and submodules that Fortran text seems to define, and those that it uses.
fn modules(text: &[u8]) -> (BTreeSet<String>, BTreeSet<String>) {
    let (text, mut defined, mut used) =
        (String::from_utf8_lossy(text).to_lowercase(), BTreeSet::new(), BTreeSet::new());
    for statement in text.lines().flat_map(|line| line.split('!').next().unwrap_or_default().split(';')) {
        let words = statement.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        match Vec::from_iter(words)[..] {
            ["module", name] => defined.extend([name.to_owned()]),
            ["use", "non_intrinsic", name, ..] | ["use", name, ..] => used.extend([name.to_owned()]),
            ["submodule", ref parents @ .., name] => {
                defined.insert(name.to_owned());
                used.extend(parents.iter().map(|&parent| parent.to_owned()));
            }
            _ => {}
        }
    }
    (defined, used)
}
