//! Gathers a program from the inputs of its link: the units that Stayput has seen, and the symbols of all the rest.

use super::line::{self, LinkLine};
use super::payload::{self, Payload};
use super::trace::Trace;
use super::{Compilers, archive, elf};
use crate::cc::command_line::CommandLine;
use crate::cc::runner::Runner;
use anyhow::Result;
use share::Outside;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// An object with payloads.
pub struct Part {
    pub file: PathBuf,
    /// Its number, if the file is an archive.
    pub member: Option<usize>,
    /// Its units among the program's. `ld -r` makes objects of several.
    pub units: Range<usize>,
    /// The command line names its file, so another can take its place.
    pub is_replaceable: bool,
}

#[derive(Default)]
pub struct Program {
    pub units: Vec<Payload>,
    pub parts: Vec<Part>,
    pub outside: Outside,
    /// Some code may call the runtime even if no loop is shared.
    pub needs_runtime: bool,
    /// What the link cannot see into, and why.
    pub remarks: Vec<String>,
}

impl Program {
    /// Whether a unit that was compiled under `--auto` has a loop.
    pub fn has_unmarked_loops(&self) -> bool {
        self.units.iter().any(|unit| unit.wanted.is_none() && !unit.files_with_loops().is_empty())
    }

    /// A sample needs a few kilobytes of stack, and takes the signal that cancels threads.
    pub fn why_unsampled(&self) -> Option<String> {
        let called = self.units.iter().flat_map(|unit| &unit.unit.procedures).flat_map(|procedure| &procedure.body);
        let is_named = |statement: &ir::Statement, name: &str| {
            let mut found = false;
            let mut note = |expr: &ir::Expr| found |= matches!(expr, ir::Expr::Procedure(symbol) if symbol == name);
            statement.walk(&mut |inner| inner.operands().into_iter().for_each(|operand| operand.walk(&mut note)));
            found
        };
        let is_called = |name: &&str| {
            self.outside.references.contains(*name) || called.clone().any(|statement| is_named(statement, name))
        };
        let name = ["makecontext", "sigaltstack", "pthread_cancel"].into_iter().find(is_called)?;
        Some(format!("its reports will not say where the time goes, since the program calls `{name}`"))
    }

    /// `line` has no sources. `known` has the payloads of the objects that stand for them, which need not exist yet, and
    /// none for the objects of their kernels.
    pub fn gather(
        runner: &Runner,
        line: &CommandLine,
        known: BTreeMap<PathBuf, Option<Payload>>,
        compilers: &Compilers,
    ) -> Result<Program> {
        let all_flags = runner.compiler().with_own_flags(line)?;
        let (words, all_words) = (LinkLine::new(line)?, LinkLine::new(&all_flags)?);
        let has_payload = |path: &PathBuf| {
            std::fs::read(path).is_ok_and(|bytes| elf::read(&bytes).is_some_and(|object| !object.payloads.is_empty()))
        };
        let trace = if line::names_all_inputs(&all_flags) {
            Some(Trace::named(line))
        } else if line.has("-flto*") && known.is_empty() && !line.inputs().any(|input| has_payload(&input.path)) {
            // To ask would compile the whole program twice, most likely for nothing.
            None
        } else {
            Trace::ask(runner, line)?
        };
        let Some(trace) = trace else {
            let remarks = vec!["no loop is shared: the linker did not list the program's files".into()];
            return Ok(Program { needs_runtime: true, remarks, ..Program::default() });
        };
        let outside = Outside {
            is_open: all_words.is_open() || trace.is_partial,
            is_interposable: all_words.makes_library(),
            ..Outside::default()
        };
        let program = Program { outside, needs_runtime: trace.is_partial, ..Program::default() };
        let is_wrapped = runner.compiler().kind().1 && runner.compiler().words().len() == 1;
        let mut gatherer =
            Gatherer { program, words: &words, is_wrapped, trace: &trace, compilers, known, has_hidden_names: false };
        gatherer.files();
        let Gatherer { mut program, has_hidden_names, .. } = gatherer;
        for part in program.parts.iter_mut().filter(|part| part.member.is_some()) {
            part.is_replaceable &= !has_hidden_names && !words.has_split_library();
        }
        if all_words.redirects_symbols() {
            let remarks = vec!["no loop is shared: the linker's options may give a symbol another meaning".into()];
            return Ok(Program { needs_runtime: program.needs_runtime, remarks, ..Program::default() });
        }
        Ok(program)
    }
}

struct Gatherer<'a> {
    program: Program,
    words: &'a LinkLine,
    /// The compiler is MPI's wrapper alone, so all that it adds to the line is what MPI needs.
    is_wrapped: bool,
    trace: &'a Trace,
    compilers: &'a Compilers,
    known: BTreeMap<PathBuf, Option<Payload>>,
    /// A linker script may name an archive once more, and then the old one would be linked beside its copy.
    has_hidden_names: bool,
}

impl Gatherer<'_> {
    fn files(&mut self) {
        let mut thin_members = Vec::new();
        for (path, taken) in &self.trace.files {
            if let Some(known) = self.known.remove(path) {
                self.program.needs_runtime |= known.is_none();
                known.into_iter().for_each(|payload| self.seen(vec![payload], path, None));
            } else if !self.is_system(path) && !path.canonicalize().is_ok_and(|path| thin_members.contains(&path)) {
                let bytes = std::fs::read(path).unwrap_or_default();
                match archive::members(path, &bytes) {
                    Some(members) => thin_members.extend(self.archive(path, &members, taken)),
                    None => self.object(&bytes, path, None),
                }
            }
        }
    }

    /// A library of the user's may have the name of one of the system's.
    fn is_system(&self, path: &Path) -> bool {
        let is_installed = || {
            path.canonicalize().is_ok_and(|path| ["/usr", "/lib", "/lib64"].iter().any(|root| path.starts_with(root)))
        };
        let has_system_name = path.file_name().is_some_and(line::is_system_name);
        (has_system_name && (!self.words.is_users(path) || is_installed()))
            || (self.is_wrapped && self.words.is_other_library(path))
    }

    /// Gives the files of the members that the trace lists by themselves.
    fn archive(&mut self, path: &Path, members: &[archive::Member], taken: &[OsString]) -> Vec<PathBuf> {
        let (mut files, mut matched) = (Vec::new(), 0);
        for (number, member) in members.iter().enumerate() {
            let file = member.file.as_ref().and_then(|file| file.canonicalize().ok());
            let is_file = |other: &OsStr| file.is_some() && Path::new(other).canonicalize().ok() == file;
            let times = taken.iter().filter(|name| *name == member.name || is_file(name)).count();
            let is_listed =
                self.trace.files.iter().any(|(other, _)| is_file(other.as_ref()) && !self.words.names_by_path(other));
            if times == 0 && !is_listed {
                continue;
            }
            matched += usize::from(times > 0);
            files.extend(file.clone().filter(|_| is_listed));
            let bytes = member.bytes().unwrap_or_default();
            // Only some of several members with one name are linked, and the trace does not say which.
            if times > 0 && times < members.iter().filter(|other| other.name == member.name).count() {
                self.unseen(elf::read(&bytes).as_ref(), path, "several of its members have one name");
            } else {
                self.object(&bytes, path, Some(number));
            }
        }
        if matched < taken.len() {
            self.unseen(None, path, "the linker takes a member that Stayput does not find");
            self.program.needs_runtime = true;
        }
        files
    }

    fn object(&mut self, bytes: &[u8], path: &Path, member: Option<usize>) {
        let Some(object) = elf::read(bytes) else {
            self.has_hidden_names |= member.is_none();
            self.program.needs_runtime = true;
            return self.unseen(None, path, "it is no ELF file");
        };
        match payload::extract(&object) {
            Ok(units) if units.iter().all(|unit| self.compilers.of(&unit.recipe).is_some()) => {
                self.note_calls(&object);
                self.seen(units, path, member);
            }
            Ok(_) => self.unseen(Some(&object), path, "another compiler made it, or one for another processor"),
            Err(why) => self.unseen(Some(&object), path, why),
        }
    }

    fn seen(&mut self, units: Vec<Payload>, path: &Path, member: Option<usize>) {
        let stem = |path: &Path| path.file_name()?.to_str()?.split('.').next().map(str::to_owned);
        let namesakes = self
            .trace
            .files
            .iter()
            .filter(|(other, _)| other.extension() != Some("o".as_ref()) && stem(other) == stem(path));
        let is_replaceable = self.words.names(path) && (member.is_none() || namesakes.count() <= 1);
        let first = self.program.units.len();
        self.program.units.extend(units);
        let units = first..self.program.units.len();
        self.program.parts.push(Part { file: path.into(), member, units, is_replaceable });
    }

    fn unseen(&mut self, object: Option<&elf::Elf>, path: &Path, why: &str) {
        let remark = format!("the link does not see into {}: {why}", path.display());
        if self.program.remarks.last() != Some(&remark) {
            self.program.remarks.push(remark);
        }
        let Some(object) = object else { return self.program.outside.is_open = true };
        self.note_calls(object);
        let is_linked = |name: &String| self.trace.files.iter().any(|(path, _)| path.ends_with(name));
        let needs_more = object.libraries.iter().any(|name| !line::is_system_name(name.as_ref()) && !is_linked(name));
        let outside = &mut self.program.outside;
        outside.is_open |= object.is_slim || needs_more;
        outside.definitions.extend(object.symbols.defined().cloned());
        // A shared library's use of its own symbol goes to the program's, if that has one.
        outside.references.extend(object.symbols.defined().chain(object.symbols.undefined()).cloned());
    }

    fn note_calls(&mut self, object: &elf::Elf) {
        self.program.needs_runtime |= object.symbols.undefined().any(|name| name.starts_with("stayput_"));
    }
}
