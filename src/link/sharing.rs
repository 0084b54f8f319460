//! Plans a program's shared loops, and makes the files that a link with them needs.

use super::line::LinkLine;
use super::program::{Part, Program};
use super::rebuild::{Changes, Failure, Rebuilder, Rebuilt};
use super::{Compilers, archive, residence};
use crate::cc::cache::Cache;
use crate::cc::command_line::CommandLine;
use crate::cc::runner::Runner;
use crate::cc::{flags, generated};
use crate::panics::catch;
use anyhow::Result;
use share::{Fetch, Finding, Plan};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Shared {
    /// The link with new files in it, but without the runtime. None if no loop is shared.
    pub line: Option<CommandLine>,
    /// The files that it no longer has.
    pub replaced: Vec<PathBuf>,
    /// It needs the runtime for arrays that live on ranks.
    pub is_resident: bool,
    pub findings: Vec<Finding>,
    pub fetches: Vec<Fetch>,
    /// About faults of Stayput's own.
    pub warnings: Vec<String>,
}

pub struct Linker<'a> {
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub compilers: &'a Compilers,
    /// It has no sources.
    pub line: &'a CommandLine,
    pub program: &'a Program,
}

#[derive(Default)]
struct Replacements {
    /// Pairs of a file and the one that takes its place.
    files: Vec<(PathBuf, PathBuf)>,
    /// Those in the new files, if the plan is resident.
    statics: Vec<emit::Static>,
    observers: emit::Observers,
}

fn warning(path: &Path, why: &str) -> String {
    format!("{}: warning: no loop of it is shared, because of a bug in Stayput:\n{}", path.display(), why.trim_end())
}

impl Linker<'_> {
    /// If there is anything to compile, `meanwhile` runs beside that. It is told whether the plan is resident.
    pub fn share(&self, options: share::Options, meanwhile: &(dyn Fn(bool) -> Result<()> + Sync)) -> Result<Shared> {
        let (Program { units, parts, outside, .. }, mut warnings) = (self.program, Vec::new());
        let is_whole = |part: &Part| {
            part.is_replaceable && units[part.units.clone()].iter().all(|unit| unit.recipe.why_fixed().is_none())
        };
        let mut editable = Vec::from_iter(parts.iter().flat_map(|part| vec![is_whole(part); part.units.len()]));
        let off_ranks = residence::obstacle(&self.runner.compiler().with_own_flags(self.line)?, self.program);
        let options = share::Options { salt: self.salt(), off_ranks: off_ranks.as_deref(), ..options };
        let fault = loop {
            if units.is_empty() {
                return Ok(Shared::default());
            }
            let members = Vec::from_iter(units.iter().zip(&editable).map(|(unit, &editable)| unit.member(editable)));
            let plan = match catch(|| share::plan(&members, outside, options)) {
                Ok(plan) if plan.edits.iter().all(ir::Edits::is_empty) => {
                    return Ok(Shared { findings: plan.findings, warnings, ..Shared::default() });
                }
                Ok(plan) if plan.edits.iter().zip(&editable).all(|(edits, &may)| may || edits.is_empty()) => plan,
                Ok(_) => break "the plan edits a file that cannot be compiled again".into(),
                Err(bug) => break bug,
            };
            let changes = Changes::new(&Vec::from_iter(units), &plan.edits);
            let mut blamed =
                Vec::from_iter((0..units.len()).filter(|&k| !editable[k]).filter_map(|k| changes.cause(k)));
            if blamed.is_empty() {
                let (text, line) = (emit::inspectors(&plan.inspectors), self.line_for_inspectors());
                let inspectors = || generated::compile(self.runner, self.cache, &line, "inspectors.c", &text);
                let made = || self.runner.both(|| self.replacements(&plan, &changes, &editable), inspectors);
                match self.runner.both(made, || meanwhile(plan.is_resident))?.0 {
                    (_, Err(compiled)) => break String::from_utf8_lossy(&compiled.stderr).into_owned(),
                    (Ok(Replacements { files, statics, observers }), Ok(inspectors)) => {
                        let (mut words, is_resident) =
                            (LinkLine::new(self.line)?.replacing(&files).words(), plan.is_resident);
                        if is_resident {
                            let text = emit::statics(&statics, &observers);
                            match generated::compile(self.runner, self.cache, &line, "statics.c", &text)? {
                                Ok(table) => words.extend(
                                    residence::LINK_FLAGS.map(OsString::from).into_iter().chain([table.into()]),
                                ),
                                Err(compiled) => break String::from_utf8_lossy(&compiled.stderr).into_owned(),
                            }
                        }
                        let line = Some(CommandLine::parse(words.into_iter().chain([inspectors.into()])));
                        let replaced = files.into_iter().map(|(old, _)| old).collect();
                        return Ok(Shared {
                            line,
                            replaced,
                            is_resident,
                            findings: plan.findings,
                            fetches: plan.fetches,
                            warnings,
                        });
                    }
                    (Err(failures), _) => {
                        warnings.extend(failures.iter().map(|(k, why)| warning(units[*k].recipe.path.as_ref(), why)));
                        blamed.extend(failures.into_iter().map(|(k, _)| k));
                    }
                }
            }
            for part in parts.iter().filter(|part| blamed.iter().any(|k| part.units.contains(k))) {
                editable[part.units.clone()].fill(false);
            }
        };
        warnings.push(self.warning(&fault));
        Ok(Shared { warnings, ..Shared::default() })
    }

    /// That a fault costs the whole program its shared loops.
    pub fn warning(&self, why: &str) -> String {
        warning(self.line.output().unwrap_or("a.out".as_ref()), why)
    }

    /// They name the program's variables, which may be too large for the usual code model.
    fn line_for_inspectors(&self) -> CommandLine {
        let model = self
            .program
            .units
            .iter()
            .filter_map(|unit| unit.recipe.line().last("-mcmodel=medium -mcmodel=large"))
            .min();
        CommandLine::parse(model.map(OsString::from).into_iter().chain(self.line.words()))
    }

    /// It differs between libraries, but not between builds of one.
    fn salt(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.program
            .units
            .iter()
            .for_each(|unit| (&unit.recipe.text, &unit.recipe.modules, unit.recipe.flags(None)).hash(&mut hasher));
        self.line.output().and_then(Path::file_name).filter(|_| self.program.outside.is_interposable).hash(&mut hasher);
        hasher.finish()
    }

    fn replacements(
        &self,
        plan: &Plan,
        changes: &Changes,
        editable: &[bool],
    ) -> Result<Result<Replacements, Vec<Failure>>> {
        let Linker { runner, cache, compilers, program, .. } = *self;
        let is_changed =
            |k: usize| (plan.is_resident && editable[k]) || !plan.edits[k].is_empty() || changes.cause(k).is_some();
        let parts = Vec::from_iter(program.parts.iter().filter(|part| part.units.clone().any(is_changed)));
        let rebuilder = Rebuilder { runner, cache, compilers, units: &program.units, edits: &plan.edits };
        let rebuilt = match rebuilder.all(parts.iter().flat_map(|part| part.units.clone()).collect(), changes)? {
            Ok(rebuilt) => rebuilt,
            Err(failures) => return Ok(Err(failures)),
        };
        // A new folder, since an earlier plan may have failed half way.
        let folder = tempfile::tempdir_in(runner.folder())?.keep();
        let redirected = plan.is_resident.then(|| residence::redirected(program, plan.prints_on_ranks));
        let objects = runner.each(&parts, |part| self.join(part, &rebuilt, &folder, redirected.as_deref()))?;
        let (mut new, mut archives) = (Replacements::default(), BTreeMap::<_, (usize, BTreeMap<_, _>)>::new());
        if let Some(redirected) = &redirected {
            new.observers =
                residence::observers(program, rebuilt.values().map(|unit| &unit.object[..]).collect(), redirected);
        }
        for (part, object) in parts.iter().zip(objects) {
            let (object, statics) = match object {
                Ok(joined) => joined,
                Err(why) => return Ok(Err(vec![(part.units.start, why)])),
            };
            new.statics.extend(statics);
            match part.member {
                None => new.files.push((part.file.clone(), object)),
                Some(number) => {
                    archives.entry(&part.file).or_insert((part.units.start, BTreeMap::new())).1.insert(number, object);
                }
            }
        }
        for (path, (unit, objects)) in archives {
            match archive::copy(runner, path, &objects, &folder.join(format!("archive-{unit}")))? {
                Ok(copy) => new.files.push((path.clone(), copy)),
                Err(why) => return Ok(Err(vec![(unit, why)])),
            }
        }
        Ok(Ok(new))
    }

    /// One object for all the units of `part` and their kernels. If calls are `redirected`, also the units' static variables.
    fn join(
        &self,
        part: &Part,
        rebuilt: &BTreeMap<usize, Rebuilt>,
        folder: &Path,
        redirected: Option<&[&str]>,
    ) -> Result<Result<(PathBuf, Vec<emit::Static>), String>> {
        let (mut objects, mut statics) = (Vec::new(), Vec::new());
        for k in part.units.clone() {
            let object = self.runner.write(folder.join(format!("{k}.o")), &rebuilt[&k].object)?;
            if let Some(redirected) = redirected {
                match residence::prepare(self.runner, &object, &rebuilt[&k].object, k, redirected)? {
                    Ok(found) => statics.extend(found),
                    Err(why) => return Ok(Err(why)),
                }
            }
            objects.push(object);
            if let Some(kernels) = &self.program.units[k].kernels {
                objects.push(self.runner.write(folder.join(format!("{k}-kernels.o")), kernels)?);
            }
        }
        if let [object] = &objects[..] {
            return Ok(Ok((object.clone(), statics)));
        }
        let (joiner, joined) = (self.runner.compiler().without_libraries()?, objects[0].with_extension("joined.o"));
        let objects = objects.into_iter().map(OsString::from).collect();
        let done = self
            .runner
            .with(&joiner)?
            .capture(&[flags::for_joining(self.line), objects, words!["-o", &joined]].concat())?;
        Ok(if done.status.success() {
            Ok((joined, statics))
        } else {
            Err(String::from_utf8_lossy(&done.stderr).into_owned())
        })
    }
}
