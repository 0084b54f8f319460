//! From a source file to its kernels and its payload.

use super::payload::Payload;
use super::recipe::Recipe;
use crate::cc::command_line::{CommandLine, Input};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::cc::runner::scratch_folder;
use crate::launch::Source;
use crate::panics::guard;
use crate::pipeline::{self, Options};
use crate::translation::Translation;
use crate::{front, profile, remarks};
use anyhow::{Context, Result};
use region::{Remark, Span};
use serde_bytes::ByteBuf;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Flags that add calls which the text does not show, or that give symbols other names than the front ends do.
const HIDING: &str =
    "-fsanitize=* -p -pg -finstrument-functions* -fexternal-blas -fno-underscoring -fsecond-underscore";

pub struct Reading {
    pub translation: Translation,
    /// Of the spliced source, if there is one.
    pub payload: Option<Payload>,
    /// Where the files of the payload's modules were found.
    modules_read: Vec<PathBuf>,
}

impl Reading {
    /// Whether the compiler has yet to write the files of modules that a Fortran source defines.
    pub fn may_lack_module_files(&self) -> bool {
        self.translation.unit.is_none()
            && self.payload.as_ref().is_none_or(|payload| !payload.modules_defined.is_empty())
    }

    /// None also if a module that it uses has been written anew since.
    pub fn into_payload(self) -> Option<Payload> {
        let payload = self.payload?;
        let is_kept = |(name, bytes)| payload.recipe.modules.get(&name) == Some(&bytes);
        self.modules_read.iter().all(|path| module(path).is_ok_and(is_kept)).then_some(payload)
    }
}

/// Reads `input`, which holds `text`. It fails as [`pipeline::translate`] does.
pub fn read(
    input: &Input,
    text: Vec<u8>,
    line: &CommandLine,
    compiler: &Compiler,
    options: Options,
) -> Result<Reading> {
    let language = input.language().unwrap_or_default();
    let all_flags = compiler.with_own_flags(line)?;
    let reader = Reader { input, text: &text, line, all_flags: &all_flags, compiler };
    let is_kept = !all_flags.has(HIDING) && pipeline::obstacle(&all_flags, language, compiler)?.is_none();
    // Shared loops know no tasks.
    let prefers_sharing = options.plan.loops && !options.everywhere && !front::has_markers(language, &text);
    let original = if is_kept && prefers_sharing { Some(reader.read(None)?) } else { None };
    let editable =
        original.iter().flatten().map(|(payload, _)| payload).find(|payload| payload.recipe.why_fixed().is_none());
    let lines = editable.and_then(|payload| guard(Span::default(), || share::kernel_lines(&payload.unit)).ok());
    let hot = options
        .profile
        .zip(editable)
        .map(|(profile, payload)| profile.hot_lines(&input.path, payload))
        .transpose()?
        .flatten();
    let lines = lines.map(|lines| match &hot {
        Some(hot) => hot.for_kernels(lines),
        None => lines,
    });
    let mut translation = match lines {
        Some(lines) if lines.is_empty() => Translation::as_written(input, text.clone()),
        _ => pipeline::translate(input, text.clone(), line, compiler, options, lines.as_deref())?,
    };
    let found = match original {
        _ if !is_kept => return Ok(Reading { translation, payload: None, modules_read: Vec::new() }),
        _ if translation.is_spliced() => reader.read(Some(translation.spliced_source()))?,
        Some(original) => original,
        None => reader.read(None)?,
    };
    let (mut payload, modules_read) = match found {
        Ok(found) => found,
        Err(remark) => {
            // The first reason why a file cannot be read is enough.
            let is_news = remark.level == region::Level::Bug || translation.remarks.is_empty();
            translation.asides.extend(is_news.then_some(remark));
            return Ok(Reading { translation, payload: None, modules_read: Vec::new() });
        }
    };
    translation.asides.extend(payload.recipe.why_fixed().map(unshared));
    let spans = translation.regions.iter().map(|region| region.span);
    let spans = spans.chain(translation.remarks.iter().map(|remark| remark.span));
    let marked = spans.filter(|_| options.plan.loops).map(|span| remarks::lines(&translation.source, span));
    let included = |number: u32| {
        let file = payload.file(ir::Position { file: number, line: 0 });
        let text = (number > 0 && Path::new(file).is_file()).then(|| std::fs::read(file).ok())??;
        Some(Source { file: file.into(), source: profile::checksum(&text) })
    };
    payload.included = payload.files_with_loops().into_iter().filter_map(included).collect();
    payload.hot = hot.map(|hot| hot.all).unwrap_or_default();
    let kernels = translation.regions.iter().flat_map(|region| &region.kernels);
    let local = kernels.filter(|each| each.plan.distribution.is_none());
    payload.local_kernels = local.map(|each| remarks::lines(&translation.source, each.kernel.span)).collect();
    payload.reassociates = options.reassociate || flags::reassociates(&all_flags);
    payload.wanted = (!(options.auto && translation.unmarked && options.plan.loops)).then(|| marked.collect());
    Ok(Reading { translation, payload: Some(payload), modules_read })
}

fn unshared(why: impl std::fmt::Display) -> Remark {
    Remark::missed(Span::default(), format!("no loop of this file is shared: {why}"))
}

fn module(path: &Path) -> Result<(String, ByteBuf)> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), bytes.into()))
}

struct Reader<'a> {
    input: &'a Input,
    text: &'a [u8],
    line: &'a CommandLine,
    all_flags: &'a CommandLine,
    compiler: &'a Compiler,
}

/// A payload and the files of the modules that it uses, or why there is none.
type Found = Result<(Payload, Vec<PathBuf>), Remark>;

impl Reader<'_> {
    /// Reads the source, or a spliced copy of it.
    fn read(&self, spliced: Option<Vec<u8>>) -> Result<Found> {
        let Some(recipe) = Recipe::new(self.input, self.all_flags, self.compiler) else {
            return Ok(Err(unshared("the compiler does not say what it is")));
        };
        if self.input.is_fortran() { self.fortran(recipe, spliced) } else { self.c(recipe, spliced) }
    }

    fn payload(&self, recipe: Recipe, unit: ir::Unit, modules_defined: Vec<String>) -> Payload {
        Payload {
            recipe,
            unit,
            checksum: profile::checksum(self.text),
            included: Vec::new(),
            wanted: None,
            hot: Vec::new(),
            local_kernels: Vec::new(),
            reassociates: false,
            modules_defined,
            modules_written: Default::default(),
            kernels: None,
            symbols: Default::default(),
            notes: Vec::new(),
        }
    }

    fn c(&self, mut recipe: Recipe, spliced: Option<Vec<u8>>) -> Result<Found> {
        let Some(text) = self.preprocess(spliced)? else {
            return Ok(Err(unshared("the C compiler cannot preprocess it")));
        };
        recipe.text = text.into();
        Ok(match guard(Span::default(), || front_c::procedures(&recipe.text, &recipe.line().words())) {
            Ok(Ok((unit, anchors))) => {
                recipe.anchors = anchors;
                Ok((self.payload(recipe, unit, Vec::new()), Vec::new()))
            }
            Ok(Err(error @ front_c::Error::NoLibclang)) => return Err(error.into()),
            Ok(Err(error)) => Err(unshared(error)),
            Err(bug) => Err(bug),
        })
    }

    /// Under `-g` the output would name the current folder, and under `-g3` define every macro again.
    fn preprocess(&self, spliced: Option<Vec<u8>>) -> Result<Option<Vec<u8>>> {
        let Some(spliced) = spliced else { return self.compiler.preprocess(self.line, self.input, &["-g0"]) };
        let scratch = scratch_folder()?;
        let path = scratch.path().join(self.input.path.file_name().unwrap_or_default());
        std::fs::write(&path, spliced).context("cannot write a temporary file")?;
        let (beside, renamed) = (words!["-iquote", self.input.folder()], flags::renaming(&path, &self.input.path));
        let line = CommandLine::parse([beside, self.line.words(), vec![renamed]].concat());
        let text = self.compiler.preprocess(&line, &Input { path, language: Some("c".into()) }, &["-g0"])?;
        Ok(text.and_then(|text| with_main_file(&text, &self.input.path)))
    }

    fn fortran(&self, mut recipe: Recipe, spliced: Option<Vec<u8>>) -> Result<Found> {
        let (text, options) = match front::fortran::as_compiled(self.input, self.text, self.line, self.compiler)? {
            Ok((text, options)) => {
                (spliced.unwrap_or(text), front_fortran::Options { stack_bytes: recipe.stack_bytes(), ..options })
            }
            Err(why) => return Ok(Err(unshared(why))),
        };
        let read = guard(Span::default(), || {
            let text = front_fortran::self_contained(&text, &self.input.path.to_string_lossy(), &options)?;
            front_fortran::procedures(&text, &options).map(|procedures| (text, procedures))
        });
        let (text, procedures) = match read.and_then(|read| read.map_err(unshared)) {
            Ok(read) => read,
            Err(remark) => return Ok(Err(remark)),
        };
        recipe.text = text.into();
        recipe.modules = procedures.modules_read.iter().map(|path| module(path)).collect::<Result<_>>()?;
        recipe.fortran = Some(front_fortran::Options { folders: Vec::new(), ..options });
        Ok(Ok((self.payload(recipe, procedures.unit, procedures.modules_defined), procedures.modules_read)))
    }
}

/// The preprocessor's output, with `path` in each line marker that names the file of the first.
fn with_main_file(text: &[u8], path: &Path) -> Option<Vec<u8>> {
    fn name(line: &[u8]) -> Option<std::ops::Range<usize>> {
        let is_quote = |byte: &u8| *byte == b'"';
        line.starts_with(b"# ").then_some(line.iter().position(is_quote)? + 1..line.iter().rposition(is_quote)?)
    }
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    let old = lines().next().and_then(|line| line.get(name(line)?))?;
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![byte],
    };
    let new = Vec::from_iter(path.as_os_str().as_bytes().iter().flat_map(escape));
    let renamed = lines().map(|line| match name(line).filter(|name| line.get(name.clone()) == Some(old)) {
        Some(name) => [&line[..name.start], &new, &line[name.end..]].concat(),
        None => line.to_vec(),
    });
    Some(renamed.collect::<Vec<_>>().concat())
}
