//! Writes a planned kernel as C11 with OpenMP, and holds the C runtime. It does not know why a plan was chosen.
//!
//! Kernels form a translation unit of their own, so the user's macros, names and compiler flags never meet them.
//!
//! ```
//! let unit = front_c::parse("../../examples/matmul.c".as_ref(), &[])?;
//! let kernel = region::kernels(&unit.regions[0]).0.remove(0);
//! let plan = plan::plan(&kernel, &Default::default(), &Default::default()).plan.ok_or("no plan")?;
//! let options = emit::Options { name: "product".into(), ..Default::default() };
//! let function = emit::kernel(&kernel, &plan, &options).map_err(|remark| remark.message)?;
//! assert!(emit::unit(&[function]).contains("#pragma omp parallel"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod amalgamation;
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

pub use statics::{Observers, Static, StaticKind};
pub use stay::{Footprints, Stay};

use amalgamation::amalgamate;
use plan::cost::Sizes;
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

/// A translation unit of kernels.
pub fn unit(functions: &[Function]) -> String {
    let headers = amalgamate(&["include/irregular.h", "include/kernels.h", "include/errors.h", "include/vectors.h"]);
    functions.iter().fold(headers, |unit, function| unit + "\n" + &function.text)
}

/// A translation unit of the inspectors of shared loops.
pub fn inspectors(text: &str) -> String {
    amalgamate(&["include/shared_loops.h"]) + "\n" + text
}

/// A translation unit that lists the static variables of a program with the [`resident_runtime`].
pub fn statics(all: &[Static], observers: &Observers) -> String {
    inspectors(&statics::table(all, observers))
}

/// The folders of the runtime that kernels call, that shared loops call, and that start ranks.
const FOR_KERNELS: &[&str] = &["threads/", "arrays/", "sums/", "kernels/"];
const FOR_SHARED_LOOPS: &[&str] = &["loops/", "sampler/"];
const FOR_RANKS: &[&str] = &["job/"];

/// The runtime as one translation unit.
pub fn runtime(mpi: bool) -> String {
    amalgamate(&[FOR_KERNELS, FOR_SHARED_LOOPS, if mpi { FOR_RANKS } else { &[] }].concat())
}

/// The runtime of an executable whose shared loops run on ranks.
pub fn resident_runtime() -> String {
    "#define _GNU_SOURCE\n".to_owned()
        + &amalgamate(&[FOR_KERNELS, FOR_SHARED_LOOPS, FOR_RANKS, &["resident/"]].concat())
}

/// All that a program without kernels and shared loops needs for its report. It does without OpenMP.
pub fn sampler() -> String {
    amalgamate(&["sampler/"])
}

/// The part of the runtime that kernels need.
pub fn kernel_runtime(mpi: bool) -> String {
    amalgamate(&[FOR_KERNELS, if mpi { FOR_RANKS } else { &[] }].concat())
}

/// An MPI program that measures the machine, and prints a file for `$STAYPUT_MACHINE`.
pub fn calibration() -> String {
    amalgamate(&[FOR_KERNELS, FOR_RANKS, &["tools/calibration.c"]].concat())
}

/// A program without MPI that prints the traffic of the plan on as many ranks as its argument says, as two lines of
/// JSON: forced, and unforced.
pub fn rehearsal(kernel: &Kernel, plan: &Plan, sizes: &Sizes) -> isl::Result<String> {
    let mut writer = Writer::new(kernel, "rehearsed");
    isl::with_budget(BUDGET, || writer.rehearsal(plan, sizes))?;
    let tool = ["tools/dry_run.c", "include/row_counting.h", "include/kernels.h", "include/irregular.h"];
    Ok(amalgamate(&[FOR_KERNELS, &tool].concat()) + "\n" + writer.functions.text())
}
