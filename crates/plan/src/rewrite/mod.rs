//! Changes to a kernel's statements that keep its results and remove dependences that no order could keep cheaply.

mod chunks;
mod in_place;
mod owners;
mod picks;
mod regroup;
mod split;
mod tally;
mod terms;

pub(crate) use chunks::chunk_size;

use crate::Options;
use region::{Expr, ExprKind, Kernel, Node, Type};

/// The kernel to plan in place of `kernel`. A rewrite that fails or runs out of budget is left out.
pub fn prepare(mut kernel: Kernel, options: &Options) -> Kernel {
    let sums = if options.loops { terms::rewrite } else { |_: &Kernel| Ok(None) };
    for rewrite in [in_place::rewrite, tally::rewrite, owners::rewrite, sums, regroup::rewrite, split::rewrite] {
        if let Ok(Some(better)) = isl::with_budget(options.budget / 10, || rewrite(&kernel)) {
            kernel = better;
        }
    }
    kernel
}

fn counter(dimension: usize) -> Expr {
    Expr { ty: Type::INDEX, kind: ExprKind::Counter(dimension) }
}

/// Puts `value(d)` in the place of each counter `d`.
fn substitute(body: &mut [Node], value: &dyn Fn(usize) -> Expr) {
    for node in body {
        node.rewrite_expressions(&mut |expr| {
            if let ExprKind::Counter(dimension) = expr.kind {
                *expr = value(dimension);
            }
        });
    }
}
