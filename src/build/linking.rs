//! The steps of a link: compile its sources, gather the program, share its loops, and add the runtime if it is needed.

use super::{Build, IGNORE_MARKERS, Objects, Source, objects_if, spliced, symbols};
use crate::cc::cache::Cache;
use crate::cc::command_line::{CommandLine, Item};
use crate::cc::{flags, generated};
use crate::link::{self, Compilers, Linker, Program, Shared};
use crate::{findings, output, pipeline, remarks};
use anyhow::Result;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::LazyLock;

/// Returns from the function with the status of a compiler that failed.
macro_rules! or_status {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(status) => return Ok(status),
        }
    };
}

impl Build<'_> {
    /// `-r`: the payloads go on to a later link.
    pub fn link_partly(&self) -> Result<ExitStatus> {
        let objects = self.each(&self.sources, |source| {
            let object = self.object_for(source);
            let status = self.object(source, &object, || self.compile_for_link(source, true))?;
            Ok(objects_if(status, vec![object]))
        })?;
        let objects = or_status!(objects.into_iter().collect::<Result<Vec<_>, _>>());
        self.runner.run(&self.with_objects(&objects).words())
    }

    /// Every source is compiled before the link, whose `-fopenmp` would wake the user's own OpenMP pragmas.
    pub fn link(&self, mut ranks: bool) -> Result<ExitStatus> {
        let may_wait = self.may_wait()?;
        let waits = |source: &Source| may_wait && source.units.is_none() && source.has_payload();
        let waiting = Vec::from_iter(self.sources.iter().filter(|source| waits(source)));
        let objects = self.each(&self.sources, |source| match waits(source) {
            true => Ok(Ok(vec![self.object_for(source)])),
            false => self.compile(source, || self.compile_for_link(source, true)),
        })?;
        let objects = or_status!(objects.into_iter().collect::<Result<Vec<_>, _>>());
        let line = self.with_objects(&objects);
        if ranks && symbols::calls_mpi(self.line, &Vec::from_iter(line.inputs().map(|input| input.path.clone())))? {
            output::diagnostic(format_args!("stayput: remark: {}", pipeline::CALLS_MPI));
            ranks = false;
        }

        let cache = if self.runner.is_dry() { Cache::default() } else { Cache::from_environment()? };
        let runtimes = [false, true].map(|is_resident| {
            let (cache, line) = (&cache, &line);
            LazyLock::new(move || match is_resident {
                true => generated::compile(&self.runner, cache, line, "resident.c", &emit::resident_runtime()),
                false => generated::compile(&self.runner, cache, line, "runtime.c", &emit::runtime(ranks)),
            })
        });
        let (compilers, known) = (Compilers::default(), self.payloads(&objects));
        let program = Program::gather(&self.runner, &line, known, &compilers)?;
        let linker =
            Linker { runner: &self.runner, cache: &cache, compilers: &compilers, line: &line, program: &program };
        let prepare_runtime = |is_resident: bool| {
            LazyLock::force(&runtimes[usize::from(is_resident)]);
            Ok(())
        };
        let mut shared =
            linker.share(share::Options { ranks, ..self.settings.pipeline.sharing() }, &prepare_runtime)?;

        let needs_runtime = ranks || program.needs_runtime;
        let with_runtime = |line: &CommandLine, is_resident: bool| match &*runtimes[usize::from(is_resident)] {
            Ok(Ok(object)) => {
                let openmp = Vec::from_iter(flags::for_openmp_library(line));
                let wrapping = if ranks { Vec::new() } else { link::wrapping_flags(&program, line) };
                Ok(Ok([line.words(), words![object], wrapping, openmp, words!["-lm"]].concat()))
            }
            Ok(Err(compiled)) => Ok(Err(report_runtime(compiled))),
            Err(error) => Err(anyhow::anyhow!("{error:#}")),
        };
        let may_be_sampled =
            program.has_unmarked_loops() && !line.has("-shared -nostdlib -nodefaultlibs -nostartfiles");
        let is_sampled = may_be_sampled && program.why_unsampled().is_none();
        // The linker's own options may name another file.
        let path = line.output().unwrap_or("a.out".as_ref());
        let stamp = || path.metadata().and_then(|metadata| metadata.modified()).ok();
        let before = stamp();
        let status = 'linked: {
            if shared.line.is_none() && !needs_runtime && !is_sampled && waiting.len() == self.sources.len() {
                break 'linked self.as_written(|_| true)?;
            }
            let is_replaced = |source: &Source| shared.replaced.contains(&self.object_for(source));
            // Some warnings come only from the optimiser.
            let asks_for_warnings = self.line.flags().any(|flag| flag.is("-W* -fanalyzer") && !flag.is("-Wno-* -W*,*"));
            let is_skipped = |source: &Source| is_replaced(source) && !asks_for_warnings;
            or_status!(self.all(&waiting, |source| match is_skipped(source) {
                true => self.check_for_link(source),
                false => self.compile_for_link(source, true),
            })?);
            if let Some(edited) = &shared.line {
                let linked = self.runner.capture_messages(&or_status!(with_runtime(edited, shared.is_resident)?))?;
                if linked.status.success() {
                    output::forward(&linked);
                    break 'linked linked.status;
                }
                let skipped = Vec::from_iter(waiting.iter().copied().filter(|source| is_skipped(source)));
                or_status!(self.all(&skipped, |source| self.compile_for_link(source, false))?);
                let warnings = vec![linker.warning(&String::from_utf8_lossy(&linked.stderr))];
                shared = Shared { warnings, ..Shared::default() };
            }
            if needs_runtime {
                break 'linked self.runner.run(&or_status!(with_runtime(&line, false)?))?;
            }
            let sampler = || generated::compile(&self.runner, &cache, &line, "sampler.c", &emit::sampler());
            let sampler = is_sampled.then(sampler).transpose()?.and_then(Result::ok);
            self.runner.run(&Vec::from_iter(line.words().into_iter().chain(sampler.map(OsString::from))))?
        };
        if status.success() && is_sampled && (line.output().is_some() || stamp() != before) {
            let units = Vec::from_iter(&program.units);
            let failed = link::embed(&self.runner, path, &units, &shared.findings)?.err();
            let warning =
                |why| format!("{}: warning: its reports will not say where the time goes: {why}", path.display());
            shared.warnings.extend(failed.map(warning));
        }
        if status.success() {
            self.show_remarks(&program, &shared);
        }
        Ok(status)
    }

    /// Whether a source need not be compiled until the plan says how. The link must be known without its object, and
    /// the files of all modules must have been written.
    fn may_wait(&self) -> Result<bool> {
        Ok(!self.settings.pipeline.ranks
            && self.sources.iter().all(|source| source.has_payload() || !source.input.is_fortran())
            && link::names_all_inputs(&self.runner.compiler().with_own_flags(self.line)?))
    }

    /// Those of the sources, by their objects. An object of kernels has none.
    fn payloads(&self, objects: &[Vec<PathBuf>]) -> BTreeMap<PathBuf, Option<link::Payload>> {
        let mut payloads = BTreeMap::new();
        for (source, objects) in self.sources.iter().zip(objects) {
            if let Some(payload) = source.take_payload(self.line) {
                payloads.insert(objects[0].clone(), Some(payload));
                payloads.extend(objects[1..].iter().map(|kernels| (kernels.clone(), None)));
            }
        }
        payloads
    }

    fn show_remarks(&self, program: &Program, shared: &Shared) {
        let all = self.settings.remarks;
        for source in &self.sources {
            let is_own = |unit: &link::Payload| unit.recipe.path == source.input.path;
            let member = program.units.iter().position(is_own);
            let lines = member.map(|member| program.units[member].shared_lines(member, &shared.findings));
            remarks::show(&source.notes, &lines.unwrap_or_default());
        }
        for (member, unit) in program.units.iter().enumerate().filter(|(_, unit)| !unit.notes.is_empty()) {
            remarks::show(&unit.notes, &unit.shared_lines(member, &shared.findings));
        }
        if all && (self.settings.pipeline.auto || !program.units.is_empty()) {
            program
                .remarks
                .iter()
                .chain(&program.why_unsampled().filter(|_| program.has_unmarked_loops()))
                .for_each(|remark| output::diagnostic(format_args!("stayput: remark: {remark}")));
        }
        findings::show_findings(&Vec::from_iter(&program.units), &shared.findings, all);
        findings::show_fetches(&program.units, if all { &shared.fetches } else { &[] });
        shared.warnings.iter().for_each(output::diagnostic);
    }

    fn all(
        &self,
        sources: &[&Source],
        work: impl Fn(&Source) -> Result<Objects> + Sync,
    ) -> Result<Result<(), ExitStatus>> {
        Ok(self.each(sources, |source| work(source))?.into_iter().try_for_each(|objects| objects.map(drop)))
    }

    fn object_for(&self, source: &Source) -> PathBuf {
        self.runner.folder().join(format!("{}.o", source.position))
    }

    /// The user's command, with each source's objects in its place.
    fn with_objects(&self, objects: &[Vec<PathBuf>]) -> CommandLine {
        let (mut objects, mut words) = (objects.iter(), Vec::new());
        for item in &self.line.items {
            match item {
                Item::Input(input) if input.is_source() => {
                    words.extend(objects.next().into_iter().flatten().map(OsString::from));
                }
                Item::Language(_) => {}
                Item::Flag(flag) if flag.is(flags::DEPENDENCIES) => {}
                _ => words.extend(item.words()),
            }
        }
        // The flags for compiling are idle now, which clang would warn of.
        words.extend((!self.sources.is_empty()).then(|| flags::IGNORE_UNUSED.into()));
        CommandLine::parse(words)
    }

    /// Gives the user the messages, the modules and the dependency file of a source whose own object is not needed.
    fn check_for_link(&self, source: &Source) -> Result<Objects> {
        let checked = self.runner.capture_messages(&spliced::syntax_command(self.line, source.input))?;
        output::forward(&checked);
        Ok(objects_if(checked.status, Vec::new()))
    }

    fn compile_for_link(&self, source: &Source, shows_warnings: bool) -> Result<Objects> {
        let object = self.object_for(source);
        let mut words = flags::for_source(self.line);
        words.extend(source.marked.then(|| IGNORE_MARKERS.into()));
        words.extend(source.is_foreign().then(|| flags::IGNORE_UNUSED.into()));
        words.extend((!shows_warnings).then(|| "-w".into()));
        let compiled =
            self.runner.capture_messages(&[words, words!["-c", "-o", &object], source.input.words()].concat())?;
        output::forward(&compiled);
        let mut status = compiled.status;
        if status.success() && self.line.has(flags::DEPENDENCIES) && source.input.path.is_file() {
            status = self.runner.run(&spliced::dependency_command(self.line, source.input))?;
        }
        Ok(objects_if(status, vec![object]))
    }
}

fn report_runtime(compiled: &std::process::Output) -> ExitStatus {
    if compiled.status.code().is_some() {
        output::forward(compiled);
        output::diagnostic("stayput: error: the runtime does not compile with this compiler and these flags");
    }
    compiled.status
}
