//! From a source file to its translation: read the regions, model their kernels, plan each, and write it as C.

use crate::cc::command_line::{CommandLine, Goal, Input, Language};
use crate::cc::compiler::Compiler;
use crate::cc::flags;
use crate::dump::{self, Passes};
use crate::front::{self, Unit};
use crate::panics::guard;
use crate::profile::Profile;
use crate::translation::{TranslatedKernel, TranslatedRegion, Translation};
use anyhow::Result;
use region::{Dump, Kernel, KernelPlaces, Level, Remark, Span};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::{Range, RangeInclusive};

pub const CALLS_MPI: &str = "--mpi cannot apply, because the program calls MPI itself and so its ranks are not \
                             free to share a region's work; regions still run on threads";

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Plan for ranks as well as threads.
    pub ranks: bool,
    /// Make each kernel run both ways and compare.
    pub check: bool,
    /// Find regions without markers.
    pub auto: bool,
    /// Seek kernels even where a shared loop would do as well.
    pub everywhere: bool,
    /// Let floating-point sums be regrouped.
    pub reassociate: bool,
    pub plan: plan::Options,
    /// Where the built program writes a profile.
    pub record: Option<&'a str>,
    /// The sizes to plan for.
    pub profile: Option<&'a Profile>,
    /// The passes after which the program is printed.
    pub dump_after: &'a [Passes],
}

impl<'a> Options<'a> {
    pub fn sharing(self) -> share::Options<'a> {
        let off_ranks = self.everywhere.then_some("only `stayput cc` and `fc` can link for that");
        share::Options { check: self.check, ranks: self.ranks, off_ranks, record: self.record, salt: 0 }
    }
}

/// Translates `input`, which holds `source`, as `compiler` would read it under the flags of `line`.
/// With `lines`, kernels are sought only within those. It fails only for what the user must mend: misplaced markers, or a missing tool.
pub fn translate(
    input: &Input,
    source: Vec<u8>,
    line: &CommandLine,
    compiler: &Compiler,
    options: Options,
    lines: Option<&[RangeInclusive<u32>]>,
) -> Result<Translation> {
    let read = front::read(input, &source, line, compiler, options.auto)?;
    translate_read(input, source, read, line, compiler, options, lines)
}

/// The same, for what the front end has `read` already.
pub fn translate_read(
    input: &Input,
    source: Vec<u8>,
    read: Result<Unit, Remark>,
    line: &CommandLine,
    compiler: &Compiler,
    options: Options,
    lines: Option<&[RangeInclusive<u32>]>,
) -> Result<Translation> {
    let (path, language) = (&input.path, input.language().unwrap_or_default());
    let mut translation = Translation::as_written(input, source);
    let all_flags = compiler.with_own_flags(line)?;
    let mut unit = match read {
        Ok(unit) => unit,
        Err(remark) => return Ok(Translation { remarks: vec![remark], ..translation }),
    };
    (translation.source, translation.remarks, translation.unmarked) =
        (unit.source.clone(), unit.remarks.clone(), unit.unmarked);
    if options.ranks && unit.calls_mpi {
        translation.remarks.push(Remark { level: Level::Notice, ..Remark::missed(Span::default(), CALLS_MPI) });
    }
    let reassociate = options.reassociate || flags::reassociates(&all_flags);
    let options = Options { ranks: options.ranks && !unit.calls_mpi, auto: unit.unmarked, reassociate, ..options };
    let obstacle = obstacle(&all_flags, language, compiler)?;
    if obstacle.is_some() || !options.ranks {
        unit.forget_layouts();
    }
    let mut naming_flags = all_flags.clone();
    if language == Language::Fortran {
        // One folder may be a temporary one for modules. What the others gave is in the text and in the regions' trees.
        naming_flags.take("-I*");
    }
    let identity = (path.canonicalize().ok(), &translation.source, flags::for_reading(&naming_flags));
    let dump = dump::of(options.dump_after);
    let allowed = lines.map(|lines| bytes_of(lines, &unit.source));
    for (index, region) in unit.regions.iter().enumerate() {
        let places = KernelPlaces { calls: unit.calls_in_expressions(index).to_vec(), allowed: allowed.clone() };
        translation.regions.push(match &obstacle {
            Some(why) => TranslatedRegion::as_written(region, Remark::missed(region.span, why)),
            None => translate_region(&unit, index, &places, &translation, hash(&identity), options, &dump),
        });
    }
    dump::print(&translation.path, &dump);
    let kernels = Vec::from_iter(
        translation.regions.iter().flat_map(|region| &region.kernels).map(|translated| &translated.kernel),
    );
    if let Some(profile) = options.profile.filter(|_| !kernels.is_empty()) {
        profile.confirm(path, &translation.checksum, kernels)?;
    }
    Ok(Translation { unit: Some(unit), ..translation })
}

/// With the pragmas before each range, which belong to its first loop.
fn bytes_of(lines: &[RangeInclusive<u32>], source: &[u8]) -> Vec<Range<usize>> {
    let breaks = source.iter().enumerate().filter(|(_, byte)| **byte == b'\n').map(|(at, _)| at + 1);
    let starts = Vec::from_iter([0].into_iter().chain(breaks));
    let after = |line: u32| starts.get(line as usize).copied().unwrap_or(usize::MAX);
    let text = |line: u32| source.get(after(line.saturating_sub(1))..after(line)).unwrap_or_default().trim_ascii();
    let is_code =
        |line: &u32| text(*line).first().is_some_and(|first| *first != b'#') && !text(line - 1).ends_with(b"\\");
    lines.iter().map(|lines| after((1..*lines.start()).rfind(is_code).unwrap_or(0))..after(*lines.end())).collect()
}

/// How regions become kernels.
pub fn modelling(reassociate: bool) -> region::Options {
    region::Options { inspect: true, speculate: true, reassociate }
}

/// Why no region can be translated in this build.
pub fn obstacle(line: &CommandLine, language: Language, compiler: &Compiler) -> Result<Option<String>> {
    Ok(if let Some(flag) = flags::unmodelled(line, language) {
        Some(format!("Stayput does not model what `{flag}` changes"))
    } else if line.goal() == Goal::Assembly || line.has("-emit-llvm") {
        Some("kernels go only into object files; `stayput emit` shows them as C".into())
    } else {
        compiler.foreign_target()?.map(|target| format!("Stayput models this machine's types, not those of {target}"))
    })
}

fn translate_region(
    unit: &Unit,
    index: usize,
    places: &KernelPlaces,
    file: &Translation,
    file_identity: u64,
    options: Options,
    dump: &Dump,
) -> TranslatedRegion {
    let region = &unit.regions[index];
    let (kernels, mut remarks) =
        match guard(region.span, || region::kernels_among(region, modelling(options.reassociate), places, dump)) {
            Ok(modelled) => modelled,
            Err(bug) => return TranslatedRegion::as_written(region, bug),
        };
    remarks.retain(|remark| remark.level == Level::Bug || places.allows(remark.span));
    // The region's tree tells apart two builds of one file whose headers differ.
    let identity = hash(&(file_identity, format!("{region:?}")));
    let mut translated = Vec::new();
    for mut kernel in kernels.into_iter().filter(|kernel| !(options.auto && kernel.is_tiny())) {
        options.profile.inspect(|profile| profile.apply(&file.checksum, &mut kernel));
        let span = kernel.span;
        let name = format!("stayput_{:016x}", hash(&(identity, span.start)));
        let naming = emit::Options {
            name,
            file: file.path.clone(),
            line: region.span.line,
            source: file.checksum.clone(),
            profile: options.record.map(str::to_owned),
            check: options.check,
            fuses: unit.fuses(&kernel),
            rounds_otherwise: unit.may_round_otherwise(&kernel),
        };
        match guard(span, || translate_kernel(kernel, naming, options, dump, &mut remarks)) {
            Ok(Some(kernel)) if !unit.can_splice(&kernel.site(index)) => {
                remarks.push(Remark::missed(span, "no call can take the place of these statements"));
            }
            Ok(kernel) => translated.extend(kernel),
            Err(bug) => remarks.push(bug),
        }
    }
    TranslatedRegion { span: region.span, kernels: translated, remarks }
}

/// The kernel as the rewrites leave it, and its plan.
pub fn plan_kernel(kernel: Kernel, options: &plan::Options, dump: &Dump) -> (Kernel, plan::Outcome) {
    let kernel = plan::prepare(kernel, options, dump);
    let outcome = plan::plan(&kernel, options, dump);
    outcome.plan.iter().for_each(|plan| dump::plan(dump, &kernel, plan));
    (kernel, outcome)
}

fn translate_kernel(
    kernel: Kernel,
    naming: emit::Options,
    options: Options,
    dump: &Dump,
    remarks: &mut Vec<Remark>,
) -> Option<TranslatedKernel> {
    let (kernel, outcome) = plan_kernel(kernel, &plan::Options { ranks: options.ranks, ..options.plan }, dump);
    let naming = emit::Options { rounds_otherwise: naming.rounds_otherwise || kernel.is_reassociated, ..naming };

    remarks.extend(outcome.remarks);
    let plan = outcome.plan?;
    let function = emit::kernel(&kernel, &plan, &naming).map_err(|remark| remarks.push(remark)).ok()?;
    Some(TranslatedKernel { name: naming.name, kernel, plan, function })
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
