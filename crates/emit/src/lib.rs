//! Writes a planned kernel as C11 with OpenMP, and holds the C runtime. It does not know why a plan was chosen.
//!
//! Kernels form a translation unit of their own, so the user's macros, names and compiler flags never meet them.
//!
//! | module | writes |
//! |---|---|
//! | `entry` | The function that the user's code calls, with its tests, and the kernel's descriptor |
//! | `ranks` | The functions by which the runtime distributes a kernel |
//! | `schedule`, `vectors` | The nodes of a schedule tree: tiles, loops, phases and explicit vectors |
//! | `scan`, `formula` | Loops over integer sets, and their bounds |
//! | `source` | The user's statements |
//! | `c` | The syntax tree that all of those build, as text |
//!
//! Each uses only those below it. They share the state in `emitter`.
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

mod accesses;
mod amalgamation;
mod bounds;
mod c;
mod describe;
mod emitter;
mod entry;
mod formula;
mod function;
mod ranks;
mod scan;
mod schedule;
mod source;
mod statics;
mod vectors;

pub use amalgamation::amalgamate;
pub use function::{Function, Options};
pub use statics::{Observers, Static, StaticKind};

use emitter::{BUDGET, BUDGET_FOR_THREADS, Emitter};
use plan::cost::Sizes;
use plan::{Plan, Violation};
use region::{Kernel, Remark};

/// The runtime's `STAYPUT_DIMENSIONS`.
const MOST_DIMENSIONS: usize = 8;

pub fn kernel(kernel: &Kernel, plan: &Plan, options: &Options) -> Result<Function, Remark> {
    let kernel = &source::errno::with_checked_roots(kernel);
    isl::with_budget(if plan.distribution.is_some() { BUDGET } else { BUDGET_FOR_THREADS }, || {
        let mut emitter = Emitter::new(kernel, &options.name);
        emitter.source.fuses = options.fuses;
        let failed = |error| match error {
            isl::Error::Budget => {
                Remark::missed(kernel.span, "writing these loops would take more than the analysis budget")
            }
            error => plan::bug(kernel, &Violation::Undecided(error)),
        };
        if let Some(why) = refusal(&emitter).map_err(failed)? {
            return Err(Remark::missed(kernel.span, why));
        }
        emitter.whole_kernel(plan, options).map_err(failed)
    })
}

fn refusal(emitter: &Emitter) -> isl::Result<Option<String>> {
    if !emitter.arrays.iter().any(|&variable| emitter.is_written(variable)) {
        return Ok(Some("nothing reads what these loops compute".into()));
    }
    for &variable in &emitter.source.stored {
        let array = &emitter.kernel.variables[variable.0];
        if array.dimensions.len() > MOST_DIMENSIONS {
            return Ok(Some(format!("`{}` would need more than {MOST_DIMENSIONS} dimensions", array.name)));
        }
        if emitter.is_speculated(variable) && emitter.has_may_writes(variable)? {
            return Ok(Some(format!(
                "`{}` has no known length and is written under a condition, so those writes cannot be undone",
                array.name
            )));
        }
        if emitter.source.is_table(variable) && emitter.may_not_exist(variable)? {
            return Ok(Some(format!("which rows of `{}` are used depends on data, so some may not exist", array.name)));
        }
    }
    let table = emitter.inspected().into_iter().find(|&variable| emitter.source.is_table(variable));
    Ok(table
        .or(emitter.table_that_may_steer())
        .map(|v| format!("subscripts may come from `{}`, a table of rows", emitter.kernel.variables[v.0].name)))
}

/// A translation unit of kernels.
pub fn unit(functions: &[Function]) -> String {
    let headers = amalgamate(&["include/irregular.h", "include/kernels.h", "include/errors.h", "include/vectors.h"]);
    functions.iter().fold(headers, |unit, function| unit + "\n" + &function.text())
}

/// A translation unit of the inspectors of shared loops.
pub fn inspectors(text: &str) -> String {
    amalgamate(&["include/shared_loops.h"]) + "\n" + text
}

/// A translation unit that lists the static variables of a program with the [`resident_runtime`].
pub fn statics(all: &[Static], observers: &Observers) -> String {
    inspectors(&statics::table(all, observers).to_string())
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
pub fn dry_run(kernel: &Kernel, plan: &Plan, sizes: &Sizes) -> isl::Result<String> {
    let mut emitter = Emitter::new(kernel, "stayput_predicted");
    isl::with_budget(BUDGET, || emitter.dry_run(plan, sizes))?;
    let tool = ["tools/dry_run.c", "include/row_counting.h", "include/kernels.h", "include/irregular.h"];
    Ok(amalgamate(&[FOR_KERNELS, &tool].concat()) + "\n" + &emitter.file.to_string())
}
