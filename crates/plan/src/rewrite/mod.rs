//! Changes to a kernel's statements that keep its results and remove dependences that no order could keep cheaply.

mod array_reductions;
mod fission;
mod in_place;
mod loops;
mod pass;
mod privatise;
mod scatter;
mod split;
mod sums;

use crate::options::Options;
use pass::{Pass, Rewrite};
use region::{Dump, Kernel};

/// The rewrites, in the order in which they run.
const REWRITES: &[Rewrite] = &[
    in_place::REWRITE,
    array_reductions::REWRITE,
    scatter::REWRITE,
    sums::REWRITE,
    privatise::REWRITE,
    split::REWRITE,
];

/// Their names, in that order.
pub fn rewrites() -> impl Iterator<Item = &'static str> {
    REWRITES.iter().map(|rewrite| rewrite.name)
}

/// The kernel to plan in place of `kernel`. A rewrite that fails or runs out of budget is left out.
pub fn prepare(mut kernel: Kernel, options: &Options, dump: &Dump) -> Kernel {
    for rewrite in REWRITES {
        let mut pass = Pass { options, reasons: Vec::new() };
        let result = isl::with_budget(options.budget / 10, || (rewrite.run)(&kernel, &mut pass));
        pass.reasons.iter().for_each(|(span, why)| dump.declined(rewrite.name, *span, why));
        match result {
            Ok(Some(better)) => {
                kernel = better;
                dump.after(rewrite.name, kernel.span, || kernel.clone());
            }
            Ok(None) if pass.reasons.is_empty() => {
                dump.declined(rewrite.name, kernel.span, format_args!("it needs {}", rewrite.needs));
            }
            Ok(None) => {}
            Err(error) => dump.declined(rewrite.name, kernel.span, error),
        }
    }
    kernel
}
