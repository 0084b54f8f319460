//! The steps of a build: read and translate the sources, then give each its object, or go on to the link.

mod linking;
mod spliced;
mod symbols;

use crate::cc::command_line::{CommandLine, Flag, Goal, Input, Item, Language};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::cc::runner::Runner;
use crate::link::{self, Payload, Reading};
use crate::output::{self, refuse_overwriting};
use crate::remarks::{self, Note};
use crate::{findings, front, pipeline};
use anyhow::Result;
use spliced::{Compiled, Units};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Mutex, MutexGuard};

/// The markers mean nothing to the C compiler, so it must not warn of them in a file that stays as written.
pub const IGNORE_MARKERS: &str = "-Wno-unknown-pragmas";

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings<'a> {
    /// Whose compiler runs. Each source is still read in its own language.
    pub language: Language,
    pub pipeline: pipeline::Options<'a>,
    /// Show every remark.
    pub remarks: bool,
    pub dry_run: bool,
}

/// An input that the compiler compiles.
pub struct Source<'a> {
    pub input: &'a Input,
    /// Its place among the items of the command line.
    pub position: usize,
    /// It has markers of C's.
    pub marked: bool,
    pub units: Option<Units>,
    /// They wait until it compiles, since a file with errors gets the compiler's messages alone.
    pub notes: Vec<Note>,
    payload: Mutex<Option<Payload>>,
}

/// Objects, or the status of the compiler that has already said what is wrong.
pub type Objects = Result<Vec<PathBuf>, ExitStatus>;

pub struct Build<'a> {
    pub line: &'a CommandLine,
    pub settings: Settings<'a>,
    pub runner: Runner<'a>,
    pub sources: Vec<Source<'a>>,
}

/// Does what the compiler would do for `line`, and returns the compiler's status.
pub fn build(line: &CommandLine, settings: Settings) -> Result<ExitStatus> {
    let compiler = Compiler::for_language(settings.language, settings.pipeline.ranks)?;
    line.inputs().try_for_each(|input| refuse_overwriting(&input.path, line.output()))?;
    let makes_code =
        matches!(line.goal(), Goal::Objects | Goal::Link) && line.inputs().any(|input| input.language().is_some());
    let is_described = settings.pipeline.auto && makes_code && !compiler.with_own_flags(line)?.has(flags::DEBUGGING);
    let line = &if is_described { link::with_line_tables(line) } else { line.clone() };
    let (sources, calls_mpi) = read_sources(line, &compiler, settings)?;
    let build = Build { line, settings, runner: Runner::new(&compiler, settings.dry_run)?, sources };
    match line.goal() {
        Goal::Objects if build.is_translated() => build.objects(),
        Goal::Link if settings.pipeline.ranks || build.is_translated() || build.may_link_translated() => {
            // Side files are named after the user's own command, whose link may fail for want of the runtime.
            if line.has(flags::SIDE_FILES) && !build.sources.is_empty() {
                build.runner.capture(&line.words())?;
            }
            if line.has("-r") { build.link_partly() } else { build.link(settings.pipeline.ranks && !calls_mpi) }
        }
        _ => {
            let status = build.as_written(|_| true)?;
            build.sources.iter().filter(|_| status.success()).for_each(|source| remarks::show(&source.notes, &[]));
            Ok(status)
        }
    }
}

/// Also says whether any of them is known to call MPI.
fn read_sources<'a>(line: &'a CommandLine, compiler: &Compiler, settings: Settings) -> Result<(Vec<Source<'a>>, bool)> {
    let (goal, mut found) = (line.goal(), Vec::new());
    // Sources that may define modules, whose files are not written yet.
    let mut unchecked = Vec::new();
    let check =
        |inputs: &mut Vec<&Input>| inputs.drain(..).try_for_each(|input| compiler.check_syntax(line, input).map(drop));
    for (position, item) in line.items.iter().enumerate() {
        let Item::Input(input) = item else { continue };
        let text = text_of(input);
        let marked = text.as_ref().is_some_and(|(language, text)| front::has_markers(*language, text));
        let wanted = text.filter(|_| (marked || settings.pipeline.auto) && goal != Goal::NoCode);
        if input.is_fortran() && wanted.is_some() {
            check(&mut unchecked)?;
        }
        let reading = wanted.map(|(_, text)| link::read(input, text, line, compiler, settings.pipeline)).transpose()?;
        if input.is_fortran() && reading.as_ref().is_none_or(Reading::may_lack_module_files) {
            unchecked.push(input);
        }
        found.extend(input.is_source().then_some((input, position, marked && !input.is_fortran(), reading)));
    }
    if goal == Goal::Link && found.iter().flat_map(|source| &source.3).any(|reading| reading.payload.is_some()) {
        check(&mut unchecked)?;
    }
    let calls_mpi = found.iter().flat_map(|source| &source.3).any(|reading| reading.translation.calls_mpi());
    let sources = found.into_iter().map(|(input, position, marked, reading)| {
        let translation = reading.as_ref().map(|reading| &reading.translation);
        let units = translation
            .filter(|translation| translation.is_spliced())
            .map(|translation| Units { user: translation.spliced_source(), kernels: translation.kernels() });
        let notes = translation.map_or(Vec::new(), |translation| remarks::notes(translation, settings.remarks));
        Source { input, position, marked, units, notes, payload: reading.and_then(Reading::into_payload).into() }
    });
    Ok((sources.collect(), calls_mpi))
}

/// Pipes are left unread, since the compiler must still find their text.
fn text_of(input: &Input) -> Option<(Language, Vec<u8>)> {
    let language = input.language().filter(|_| input.path.is_file())?;
    Some((language, std::fs::read(&input.path).ok()?))
}

impl Source<'_> {
    fn payload(&self) -> MutexGuard<'_, Option<Payload>> {
        self.payload.lock().expect("nothing panics under this lock")
    }

    /// Whether it is neither C nor Fortran. Assembly, for one, leaves most flags unused.
    pub fn is_foreign(&self) -> bool {
        self.input.language().is_none()
    }

    pub fn has_payload(&self) -> bool {
        self.payload().is_some()
    }

    /// To be called once the compiler has seen the source.
    pub fn take_payload(&self, line: &CommandLine) -> Option<Payload> {
        let mut payload = self.payload().take()?;
        payload.note_modules(line);
        Some(payload)
    }
}

impl Build<'_> {
    /// Side by side, unless a Fortran source may need the modules of another.
    pub fn each<T: Sync, R: Send>(&self, tasks: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
        if self.sources.iter().filter(|source| source.input.is_fortran()).count() > 1 {
            return tasks.iter().map(work).collect();
        }
        self.runner.each(tasks, work)
    }

    fn is_translated(&self) -> bool {
        self.sources.iter().any(|source| source.units.is_some() || source.has_payload())
    }

    /// Any object or library may hold kernels or payloads. Profiled builds never do, and keep their one command,
    /// which the profile's files are named after.
    fn may_link_translated(&self) -> bool {
        let libraries = self.line.flags().any(|flag| flag.is("-l* -Wl,* -Xlinker") && !flag.is("-lm -lpthread"));
        let prebuilt = libraries || self.line.inputs().any(|input| !input.is_source());
        let profiled = self.line.has(flags::PROFILING) && !self.sources.is_empty();
        prebuilt && !profiled && !self.line.has("-nostdlib -nodefaultlibs")
    }

    /// Runs the user's own command, for the sources that `keep` accepts.
    pub fn as_written(&self, keep: impl Fn(&Source) -> bool) -> Result<ExitStatus> {
        let mut items = self.line.items.clone();
        for source in self.sources.iter().rev().filter(|source| !keep(source)) {
            items.remove(source.position);
        }
        let last_warning = items.iter().rposition(|item| matches!(item, Item::Flag(flag) if flag.is("-W*")));
        if self.sources.iter().any(|source| source.marked && keep(source)) {
            items.insert(last_warning.map_or(0, |last| last + 1), Item::Flag(Flag { words: words![IGNORE_MARKERS] }));
        }
        if !self.sources.iter().all(&keep) && self.sources.iter().any(|source| source.is_foreign() && keep(source)) {
            items.push(Item::Flag(Flag { words: words![flags::IGNORE_UNUSED] }));
        }
        self.runner.run(&CommandLine { items }.words())
    }

    /// Compiles `source` with its kernels. If it has none, or that fails, `plain` compiles it as written.
    pub fn compile(&self, source: &Source, plain: impl FnOnce() -> Result<Objects>) -> Result<Objects> {
        let Some(units) = &source.units else { return plain() };
        let path = source.input.path.display();
        let why = match spliced::compile(&self.runner, self.line, source.input, units, &source.position.to_string())? {
            Compiled::Objects(objects) => return Ok(Ok(objects)),
            Compiled::OtherHeaders => format!(
                "{path}: remark: this file stays as written: a header beside it has the name of another that it \
                 includes through -I; rename one"
            ),
            Compiled::Refused(messages) => format!(
                "{path}: warning: this file stays as written, because the compiler refused the generated code. \
                 Unless it lacks OpenMP, this is a bug in Stayput:\n{}",
                messages.trim_end()
            ),
        };
        // The payload is that of the spliced source.
        *source.payload() = None;
        Ok(plain()?.inspect(|_| output::diagnostic(why)))
    }

    /// `-c`: each source gets one object.
    fn objects(&self) -> Result<ExitStatus> {
        let statuses = self.each(&self.sources, |source| {
            let name = Path::new(source.input.path.file_name().unwrap_or_default()).with_extension("o");
            let plain = || Ok(objects_if(self.as_written(|other| other.position == source.position)?, Vec::new()));
            self.object(source, self.line.output().unwrap_or(&name), plain)
        })?;
        Ok(statuses.into_iter().find(|status| !status.success()).unwrap_or_default())
    }

    /// Makes the object `path`, with the kernels and the payload of `source` inside. `plain` makes it without either.
    pub fn object(&self, source: &Source, path: &Path, plain: impl FnOnce() -> Result<Objects>) -> Result<ExitStatus> {
        let objects = match self.compile(source, plain)? {
            Ok(objects) => objects,
            Err(status) => return Ok(status),
        };
        let kernels = objects.get(1).map(|kernels| self.runner.read(kernels)).transpose()?;
        if kernels.is_some() {
            let (joiner, objects) =
                (self.runner.compiler().without_libraries()?, objects.into_iter().map(OsString::from));
            let words = [flags::for_joining(self.line), objects.collect(), words!["-o", path]].concat();
            let status = self.runner.with(&joiner)?.run(&words)?;
            if !status.success() {
                return Ok(status);
            }
        }
        let Some(payload) = source.take_payload(self.line) else {
            remarks::show(&source.notes, &[]);
            return Ok(ExitStatus::default());
        };
        let notes = findings::show_before_link(&source.notes, &payload, self.settings.remarks);
        if let Err(why) = (Payload { kernels, notes, ..payload }).embed(&self.runner, path)? {
            let name = source.input.path.display();
            output::diagnostic(format_args!("{name}: warning: the link will share no loop of this file: {why}"));
        }
        Ok(ExitStatus::default())
    }
}

pub fn objects_if(status: ExitStatus, objects: Vec<PathBuf>) -> Objects {
    if status.success() { Ok(objects) } else { Err(status) }
}
