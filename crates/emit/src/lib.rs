//! Writes a planned kernel as C11 with OpenMP, and holds the C runtime. It does not know why a plan was chosen.
//!
//! Kernels form a translation unit of their own, so the user's macros, names and compiler flags never meet them.
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! let kernel = region::kernels(&unit.regions[0]).0.remove(0);
//! let plan = plan::plan(&kernel, &Default::default()).plan.ok_or("no plan")?;
//! let options = emit::Options { name: "product".into(), ..Default::default() };
//! let function = emit::kernel(&kernel, &plan, &options).map_err(|remark| remark.message)?;
//! assert!(emit::unit(&[function]).contains("#pragma omp parallel"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod code;
mod elements;
mod entry;
mod errors;
mod fusing;
mod guess;
mod inspection;
mod irregular;
mod lanes;
mod leads;
mod loops;
mod product;
mod ranks;
mod rows;
mod scan;
mod scratch;
mod sorting;
mod statement;
mod statics;
mod stay;
mod steady;
mod stores;
mod sums;
mod tiles;
mod vectors;
mod writer;

pub use statics::{Static, StaticKind};
pub use stay::{Footprints, Stay};

use plan::cost::{MACHINE, Machine, Sizes};
use plan::{Plan, Violation};
use region::{Argument, Gate, Kernel, Remark};
use writer::Writer;

/// The runtime's `STAYPUT_DIMENSIONS`.
const MOST_DIMENSIONS: usize = 8;
/// The operations of isl that writing one kernel may take, and one without messages.
const BUDGET: u64 = 60_000_000;
const BUDGET_FOR_THREADS: u64 = 8_000_000;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Of the C function: an identifier of at most 47 bytes that is unique in the whole program.
    pub name: String,
    /// Where the region is, for the run's report.
    pub file: String,
    pub line: u32,
    /// A checksum of that file.
    pub source: String,
    /// Where the program writes that report, even if it is not asked to.
    pub profile: Option<String>,
    /// Run the kernel and then the original code, and compare their results.
    pub check: bool,
    /// The original code may give other bits, so the clock must not choose between the two.
    pub rounds_otherwise: bool,
    /// Use fused multiply-adds.
    pub fuses: bool,
}

/// `int name(arguments)`, which returns zero if the caller must run the original code.
#[derive(Clone, Debug)]
pub struct Function {
    pub arguments: Vec<Argument>,
    /// A function without arguments, to be called after the original code.
    pub afterwards: Option<String>,
    pub gate: Option<Gate>,
    pub text: String,
}

pub fn kernel(kernel: &Kernel, plan: &Plan, options: &Options) -> Result<Function, Remark> {
    let kernel = &errors::with_checked_roots(kernel);
    isl::with_budget(if plan.distribution.is_some() { BUDGET } else { BUDGET_FOR_THREADS }, || {
        let mut writer = Writer::new(kernel, &options.name);
        writer.printer.fuses = options.fuses;
        let failed = |error| match error {
            isl::Error::Budget => {
                Remark::missed(kernel.span, "writing these loops would take more than the analysis budget")
            }
            error => plan::bug(kernel, &Violation::Undecided(error)),
        };
        if let Some(why) = refusal(&writer).map_err(failed)? {
            return Err(Remark::missed(kernel.span, why));
        }
        let gate = writer.whole_kernel(plan, options).map_err(failed)?;
        let header = if writer.complex { "#include <complex.h>\n" } else { "" };
        let afterwards = options.check.then(|| format!("{}_compare", options.name));
        let arguments = writer.arguments().into_iter().map(|argument| kernel.passed(argument)).collect();
        Ok(Function { arguments, afterwards, gate, text: format!("{header}{}", writer.functions.text()) })
    })
}

fn refusal(writer: &Writer) -> isl::Result<Option<String>> {
    if !writer.arrays.iter().any(|&variable| writer.is_written(variable)) {
        return Ok(Some("nothing reads what these loops compute".into()));
    }
    for &variable in &writer.printer.stored {
        let own = &writer.kernel.variables[variable.0];
        if own.dimensions.len() > MOST_DIMENSIONS {
            return Ok(Some(format!("`{}` would need more than {MOST_DIMENSIONS} dimensions", own.name)));
        }
        let is_guessed = writer
            .kernel
            .speculation
            .iter()
            .flat_map(|speculation| &speculation.lengths)
            .any(|each| each.0 == variable);
        if is_guessed && writer.is_doubtful(variable)? {
            return Ok(Some(format!(
                "`{}` has no known length and is written under a condition, so those writes cannot be undone",
                own.name
            )));
        }
        if writer.printer.is_table(variable) && writer.is_uncertain(variable)? {
            return Ok(Some(format!("which rows of `{}` are used depends on data, so some may not exist", own.name)));
        }
    }
    let table = writer.inspected().into_iter().find(|&variable| writer.printer.is_table(variable));
    Ok(table
        .or(writer.table_that_may_steer())
        .map(|v| format!("subscripts may come from `{}`, a table of rows", writer.kernel.variables[v.0].name)))
}

const HEADERS: [&str; 2] = [include_str!("../runtime/stayput.h"), include_str!("../runtime/irregular.h")];

const KERNEL_HEADERS: &[&str] =
    &[include_str!("../runtime/kernels.h"), include_str!("../runtime/errors.h"), include_str!("../runtime/vectors.h")];

/// A translation unit of kernels.
pub fn unit(functions: &[Function]) -> String {
    let kernels = functions.iter().map(|function| function.text.as_str());
    [&joined(&[KERNEL_HEADERS])[..]].into_iter().chain(kernels).collect::<Vec<_>>().join("\n")
}

/// A translation unit of the inspectors of shared loops.
pub fn inspectors(text: &str) -> String {
    joined(&[&[LOOPS_HEADER, text]])
}

/// A translation unit that lists the static variables of a program with the [`resident_runtime`].
pub fn statics(all: &[Static], has_late_readers: bool) -> String {
    joined(&[&[LOOPS_HEADER, &statics::table(all, has_late_readers)]])
}

const SETTINGS: &str = include_str!("../runtime/settings.c");
const MODULES: &str = include_str!("../runtime/modules.c");
const REPORT: &str = include_str!("../runtime/report.c");
const SAMPLES: &str = include_str!("../runtime/samples.c");

/// Files of the runtime. Each uses only those before it.
const THREADS: &[&str] = &[
    SETTINGS,
    include_str!("../runtime/machine.c"),
    include_str!("../runtime/limits.c"),
    MODULES,
    REPORT,
    include_str!("../runtime/environment.c"),
    include_str!("../runtime/sums/digests.c"),
    include_str!("../runtime/sums/vectors.c"),
    include_str!("../runtime/sums/sums.c"),
    include_str!("../runtime/computing.c"),
    include_str!("../runtime/signals.c"),
    include_str!("../runtime/workers.c"),
    include_str!("../runtime/parallel.c"),
    include_str!("../runtime/arrays.c"),
    include_str!("../runtime/buffers.c"),
    include_str!("../runtime/pieces.c"),
    include_str!("../runtime/shadows.c"),
    include_str!("../runtime/snapshots.c"),
    include_str!("../runtime/threads.c"),
    include_str!("../runtime/sums/terms.c"),
    include_str!("../runtime/check.c"),
    include_str!("../runtime/policy.c"),
    include_str!("../runtime/whole.c"),
    include_str!("../runtime/kernels.c"),
    include_str!("../runtime/guess.c"),
    include_str!("../runtime/marks.c"),
    include_str!("../runtime/layouts.c"),
    include_str!("../runtime/sorting.c"),
    include_str!("../runtime/stays.c"),
];
const LOOPS_HEADER: &str = include_str!("../runtime/loops/loops.h");
const SHARED_LOOPS: &[&str] = &[
    LOOPS_HEADER,
    include_str!("../runtime/loops/ranges.c"),
    include_str!("../runtime/loops/steps.c"),
    include_str!("../runtime/loops/coverage.c"),
    include_str!("../runtime/loops/writes.c"),
    include_str!("../runtime/loops/dependences.c"),
    include_str!("../runtime/loops/lanes.c"),
    include_str!("../runtime/loops/sifting.c"),
    include_str!("../runtime/loops/gathering.c"),
    include_str!("../runtime/loops/verdicts.c"),
    include_str!("../runtime/loops/chunks.c"),
    include_str!("../runtime/loops/partials.c"),
    include_str!("../runtime/loops/twins.c"),
    include_str!("../runtime/loops/loops.c"),
    SAMPLES,
];
const GRID: &[&str] = &[
    include_str!("../runtime/grid.c"),
    include_str!("../runtime/dealing.c"),
    include_str!("../runtime/choice.c"),
    include_str!("../runtime/call.c"),
    include_str!("../runtime/grain.c"),
];
const MPI: &[&str] = &[
    include_str!("../runtime/replicate.c"),
    include_str!("../runtime/inspect.c"),
    include_str!("../runtime/messages.c"),
    include_str!("../runtime/sums/ranks.c"),
    include_str!("../runtime/tuning.c"),
    include_str!("../runtime/room.c"),
    include_str!("../runtime/global.c"),
    include_str!("../runtime/pages.c"),
    include_str!("../runtime/team.c"),
    include_str!("../runtime/history.c"),
    include_str!("../runtime/kept.c"),
    include_str!("../runtime/claims.c"),
    include_str!("../runtime/outing.c"),
    include_str!("../runtime/staying.c"),
    include_str!("../runtime/launcher.c"),
    include_str!("../runtime/joining.c"),
    include_str!("../runtime/ranks.c"),
    include_str!("../runtime/endings.c"),
];
const RESIDENT: &[&str] = &[
    include_str!("../runtime/resident/maps.c"),
    include_str!("../runtime/resident/regions.c"),
    include_str!("../runtime/resident/guards.c"),
    include_str!("../runtime/resident/orders.c"),
    include_str!("../runtime/resident/directory.c"),
    include_str!("../runtime/resident/mirror.c"),
    include_str!("../runtime/resident/host.c"),
    include_str!("../runtime/resident/ledger.c"),
    include_str!("../runtime/resident/traps.c"),
    include_str!("../runtime/resident/copies.c"),
    include_str!("../runtime/resident/heap.c"),
    include_str!("../runtime/resident/footprints.c"),
    include_str!("../runtime/resident/placements.c"),
    include_str!("../runtime/resident/relay.c"),
    include_str!("../runtime/resident/tasks.c"),
    include_str!("../runtime/resident/leading.c"),
    include_str!("../runtime/resident/start.c"),
];

fn joined(files: &[&[&str]]) -> String {
    let Machine { cycle_seconds, thread_start, rank_start, latency, byte, memory_byte, cache_bytes } = MACHINE;
    let machine = format!(
        "#define SP_DEFAULT_MACHINE \\\n    {{.cycle_seconds = {cycle_seconds:e}, .thread_start = {thread_start:e}, \
         .rank_start = {rank_start:e}, .latency = {latency:e}, \\\n     .byte = {byte:e}, \
         .memory_byte = {memory_byte:e}, .cache_bytes = {cache_bytes:e}}}\n"
    );
    let text = HEADERS.into_iter().chain([machine.as_str()]).chain(files.concat()).collect::<Vec<_>>().join("\n");
    ["stayput.h", "irregular.h", "loops.h"]
        .iter()
        .fold(text, |text, name| text.replace(&format!("#include \"{name}\"\n"), ""))
}

fn runtime_with(more: &[&str], mpi: bool) -> String {
    let ranks: &[&[&str]] = if mpi { &[GRID, MPI] } else { &[] };
    joined(&[THREADS, more, &ranks.concat()])
}

/// The runtime as one translation unit.
pub fn runtime(mpi: bool) -> String {
    runtime_with(SHARED_LOOPS, mpi)
}

/// The runtime of an executable whose shared loops run on ranks.
pub fn resident_runtime() -> String {
    "#define _GNU_SOURCE\n".to_owned() + &joined(&[THREADS, SHARED_LOOPS, GRID, MPI, RESIDENT])
}

/// All that a program without kernels and shared loops needs for its report. It does without OpenMP.
pub fn sampler() -> String {
    joined(&[&[SETTINGS, MODULES, REPORT, SAMPLES]])
}

/// The part of the runtime that kernels need.
pub fn kernel_runtime(mpi: bool) -> String {
    runtime_with(&[], mpi)
}

/// An MPI program that measures the machine, and prints a file for `$STAYPUT_MACHINE`.
pub fn calibration() -> String {
    joined(&[THREADS, GRID, MPI, &[include_str!("../runtime/calibration.c")]])
}

/// A program without MPI that prints the traffic of the plan on as many ranks as its argument says, as two lines of
/// JSON: forced, and unforced.
pub fn rehearsal(kernel: &Kernel, plan: &Plan, sizes: &Sizes) -> isl::Result<String> {
    let mut writer = Writer::new(kernel, "rehearsed");
    isl::with_budget(BUDGET, || writer.rehearsal(plan, sizes))?;
    let own = [
        include_str!("../runtime/rehearsal.c"),
        include_str!("../runtime/leaps.c"),
        include_str!("../runtime/kernels.h"),
        writer.functions.text(),
    ];
    Ok(joined(&[THREADS, GRID, &own]))
}
