//! Reads Fortran as gfortran would under the user's flags, once gfortran has found no error in it.

use super::error::SourceError;
use super::unit::unread;
use super::{Arithmetic, Front, Unit};
use crate::cc::cache::Cache;
use crate::cc::command_line::{CommandLine, Flag, Input, listed};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::panics::guard;
use anyhow::{Result, bail};
use front_fortran::{Error, Form, Kinds, Options};
use region::{Remark, Span};
use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Standards that have no `BLOCK`, which calls need.
const OLD_STANDARDS: &str = "-std=f95 -std=f2003";

pub fn read(
    input: &Input,
    text: &[u8],
    line: &CommandLine,
    compiler: &Compiler,
    auto: bool,
) -> Result<Result<Unit, Remark>> {
    let checked = compiler.check_syntax(line, input)?;
    if !checked.status.success() {
        return unread("the compiler finds errors in it");
    }
    let (text, options) = match as_compiled(input, text, line, compiler)? {
        Ok((text, options)) => (text, Options { auto, ..options }),
        Err(why) => return unread(why),
    };
    let unit = match guard(Span::default(), || front_fortran::parse(&text, &options)) {
        Ok(Ok(unit)) => unit,
        Ok(Err(Error::Directive { span, message })) => bail!(SourceError::new(&input.path, span, &message)),
        Ok(Err(error @ Error::Rejected(_))) => return unread(error),
        Err(bug) => return Ok(Err(bug)),
    };
    let (regions, remarks, source) = (unit.regions.clone(), unit.remarks.clone(), unit.source().to_vec());
    let (calls_mpi, unmarked) = (unit.calls_mpi, unit.is_unmarked);
    let arithmetic = Arithmetic::under(&compiler.with_own_flags(line)?);
    Ok(Ok(Unit { regions, remarks, source, calls_mpi, unmarked, arithmetic, front: Front::Fortran(unit.into()) }))
}

/// `text` as gfortran's parser gets it, and how that reads it; or why no calls can be put into it.
pub fn as_compiled(
    input: &Input,
    text: &[u8],
    line: &CommandLine,
    compiler: &Compiler,
) -> Result<Result<(Vec<u8>, Options), &'static str>> {
    let all_flags = compiler.with_own_flags(line)?;
    let mut options = options(input, &all_flags);
    if !ask_dialect(&mut options, &all_flags, compiler)? {
        return Ok(Err("the compiler has other kinds or another line length than its flags say"));
    }
    if all_flags.last("-std=*").is_some_and(|standard| listed(&standard, "-std=f*")) {
        options.withheld_intrinsics = compiler.withheld_intrinsics(line, input)?;
    }
    if is_old(&all_flags) && !options.withheld_intrinsics.is_empty() {
        return Ok(Err("it has a name that is an intrinsic of Fortran 2008, which calls are written in"));
    }
    if !needs_preprocessing(input, &all_flags) {
        return Ok(Ok((text.to_vec(), options)));
    }
    let output = compiler.preprocess(line, input, &[])?.ok_or("it cannot be preprocessed");
    Ok(output.map(|text| (text, Options { is_preprocessed: true, ..options })))
}

/// Settles what differs between releases of gfortran, by programs whose `END` only one reading finds. False if the
/// compiler's dialect is still another, as behind a wrapper with flags of its own.
fn ask_dialect(options: &mut Options, line: &CommandLine, compiler: &Compiler) -> Result<bool> {
    let form = if options.form == Form::Fixed { "-ffixed-form" } else { "-ffree-form" };
    let selected = line.select(|flag| flag.is("-std=* -f*-line-length-* -fopen* -fno-open* -f*default-*"));
    let flags = CommandLine::parse(selected.into_iter().chain([form, "-x", "f95"].map(OsString::from)));
    let (cache, identity) = (Cache::from_environment()?, compiler.identity(&flags));
    let finds_end = |before: &str| -> Result<bool> {
        let (key, text) =
            (identity.as_ref().map(|own| (own, flags.words(), before)), format!("      program p\n{before}end\n"));
        let Ok(answer) = cache.get_or_make(key, || compiler.accepts(&flags, &text).map(Ok::<_, Infallible>))?;
        Ok(answer)
    };
    options.conditional_lines = options.openmp && finds_end("!$    ")?;
    if options.columns == Options::new(options.form).columns && finds_end(&" ".repeat(options.columns))? {
        if options.form == Form::Fixed {
            return Ok(false);
        }
        options.columns = usize::MAX;
    }
    let Kinds { integer, real, double } = options.kinds;
    let test = |(k, (literal, kind))| format!("      integer(4 + 99 * (kind({literal}) - {kind})) i{k}\n");
    let tests: String = [("0", integer), ("0.0", real), ("0d0", double)].into_iter().enumerate().map(test).collect();
    finds_end(&(tests + "      "))
}

/// Where gfortran first looks for included files: beside the source, or the one that it was preprocessed from.
fn home(input: &Input, line: &CommandLine) -> PathBuf {
    let original = || {
        let text = std::fs::read(&input.path).ok()?;
        let marker = text.strip_prefix(b"# ")?.split(|&byte| byte == b'\n').next()?;
        let path = OsStr::from_bytes(marker.split(|&byte| byte == b'"').nth(1)?).into();
        Some(Input { path, language: None })
    };
    line.has("-fpreprocessed").then(original).flatten().as_ref().unwrap_or(input).folder().into()
}

/// The flags for compiling a spliced copy of `input`, in place of those of `line`. The copy is preprocessed already.
pub fn flags_for_copy(input: &Input, line: &CommandLine) -> Vec<OsString> {
    let mut copy = CommandLine::parse(flags::for_spliced_source(line));
    copy.take("-cpp -fpreprocessed");
    let form = if form(input, line) == Form::Fixed { "-ffixed-form" } else { "-ffree-form" };
    let fixed = [Some("-nocpp"), Some(form), is_old(line).then_some("-std=f2008")];
    let beside = OsString::from_iter(["-I".as_ref(), home(input, line).as_os_str()]);
    [beside].into_iter().chain(copy.words()).chain(fixed.into_iter().flatten().map(OsString::from)).collect()
}

fn is_old(line: &CommandLine) -> bool {
    line.last("-std=*").is_some_and(|standard| listed(&standard, OLD_STANDARDS))
}

fn is_on(line: &CommandLine, name: &str) -> bool {
    line.last(&format!("-f{name} -fno-{name}")).is_some_and(|flag| !flag.starts_with("-fno-"))
}

pub fn form(input: &Input, line: &CommandLine) -> Form {
    let is_f77 = input.language.as_ref().is_some_and(|language| language.as_encoded_bytes().starts_with(b"f77"));
    let usual = is_f77 || listed(&input.ending().to_lowercase(), "f for ftn fpp");
    if line.last("-ffixed-form -ffree-form").map_or(usual, |flag| flag == "-ffixed-form") {
        Form::Fixed
    } else {
        Form::Free
    }
}

fn needs_preprocessing(input: &Input, line: &CommandLine) -> bool {
    let usual = match &input.language {
        Some(language) => language.as_encoded_bytes().ends_with(b"-cpp-input"),
        None => listed(&input.ending(), "F* fpp"),
    };
    line.last("-cpp -nocpp").map_or(usual, |flag| flag == "-cpp") && !line.has("-fpreprocessed")
}

fn options(input: &Input, line: &CommandLine) -> Options {
    let usual = Options::new(form(input, line));
    let prefix = if usual.form == Form::Fixed { "-ffixed-line-length-" } else { "-ffree-line-length-" };
    let length =
        line.last(&format!("{prefix}*")).map(|flag| flag[prefix.len()..].parse().ok().filter(|length| *length > 0));
    let values = |prefix| line.flags().filter_map(move |flag: &Flag| flag.value(prefix)).map(PathBuf::from);
    let eight_if = |name, otherwise| if is_on(line, name) { 8 } else { otherwise };
    let double = eight_if("default-double-8", if is_on(line, "default-real-8") { 16 } else { 8 });
    Options {
        columns: length.map_or(usual.columns, |length| length.unwrap_or(usize::MAX)),
        is_preprocessed: line.has("-fpreprocessed"),
        folders: [home(input, line)].into_iter().chain(values("-I")).chain(values("-J")).collect(),
        kinds: Kinds { integer: eight_if("default-integer-8", 4), real: eight_if("default-real-8", 4), double },
        openmp: ["openmp", "openmp-simd", "openacc"].iter().any(|name| is_on(line, name)),
        is_optimised: line.last("-O*").is_some_and(|level| !listed(&level, "-O0 -Og -Os -Oz")),
        propagates_constants: line.last("-O*").is_some_and(|level| level != "-O0"),
        static_locals: line.has("-fno-automatic -finit-*"),
        ..usual
    }
}
