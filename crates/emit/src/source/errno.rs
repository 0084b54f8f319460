//! The `errno` of C's mathematical functions. Kernels are compiled as if these set none, so each instance looks itself.
//!
//! `y[i] = log(x[i]);` becomes `y[i] = log(x[i]); STAYPUT_NOTE_ERRNO(0, i, 0);`, where the numbers are the instance's
//! position in the source's order. The library sets `errno`, but for `sqrt`, which is an instruction. That gets a
//! branch, as it does from the plain compiler, unless it can stay in vectors: see [`Errors::Roots`].

use crate::c::{Block, Name};
use region::{BinaryOp, Expr, ExprKind, Kernel, Node, NodeKind};

/// These never set `errno`, and every library gives the same bits for them. Each comes also with `f` and `l`.
const EXACT: &str = "abs labs llabs fabs ceil floor trunc round rint nearbyint lrint llrint lround llround copysign \
    fmax fmin fma creal cimag conj cproj";

fn is_one_of(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| name.strip_prefix(known).is_some_and(|ending| matches!(ending, "" | "f" | "l")))
}

fn calls(nodes: &[Node], test: &dyn Fn(&str) -> bool) -> bool {
    let mut found = false;
    let mut look = |expr: &Expr| found |= expr.any(&|part| matches!(&part.kind, ExprKind::Call(name, _) if test(name)));
    nodes.iter().for_each(|node| node.walk_expressions(&mut look));
    found
}

fn is_root(name: &str) -> bool {
    is_one_of("sqrt stayput_sqrt", name)
}

/// Whether a kernel calls the library for more than exact functions and square roots.
pub(crate) fn calls_libm(kernel: &Kernel) -> bool {
    kernel.statements.iter().any(|statement| calls(&statement.body, &|name| !is_one_of(EXACT, name) && !is_root(name)))
}

pub(crate) fn may_set_errno(nodes: &[Node]) -> bool {
    calls(nodes, &|name| !is_one_of(EXACT, name))
}

/// Whether only its first operand is always evaluated.
pub(crate) fn is_conditional(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
}

#[derive(PartialEq)]
pub(crate) enum Errors {
    /// Fortran's intrinsics set none.
    None,
    /// All errors are `EDOM`, so their order does not matter. A loop gathers them in a variable, as a reduction.
    Roots,
    Ordered,
}

impl Errors {
    pub(crate) fn of(kernel: &Kernel) -> Errors {
        if kernel.variables.iter().any(|variable| !variable.firsts.is_empty()) {
            Errors::None
        } else if calls_libm(kernel) {
            Errors::Ordered
        } else {
            Errors::Roots
        }
    }
}

/// The kernel with square roots that set `errno`.
pub(crate) fn with_checked_roots(kernel: &Kernel) -> Kernel {
    let mut checked = kernel.clone();
    let mut rename = |expr: &mut Expr| match &mut expr.kind {
        ExprKind::Call(name, _) if is_one_of("sqrt", name) => name.insert_str(0, "stayput_"),
        _ => {}
    };
    if Errors::of(kernel) != Errors::None {
        checked
            .statements
            .iter_mut()
            .flat_map(|statement| &mut statement.body)
            .for_each(|node| node.rewrite_expressions(&mut rename));
    }
    checked
}

/// Leaves out roots under a condition: vectors would take them in every lane, and raise flags that the source does not.
fn gather_roots(expr: &mut Expr) {
    if let ExprKind::Call(name, _) = &mut expr.kind
        && matches!(name.as_str(), "stayput_sqrt" | "stayput_sqrtf")
    {
        name.make_ascii_uppercase();
    }
    let always = if is_conditional(expr) { 1 } else { usize::MAX };
    expr.operands_mut().into_iter().take(always).for_each(gather_roots);
}

pub(crate) fn gather_roots_in(nodes: &mut [Node]) {
    for node in nodes {
        node.expressions_mut().into_iter().for_each(gather_roots);
        if !matches!(node.kind, NodeKind::If { .. }) {
            node.lists_mut().into_iter().for_each(|inner| gather_roots_in(inner));
        }
        if node.any(&|inner| matches!(inner.kind, NodeKind::Break | NodeKind::Continue)) {
            return;
        }
    }
}

/// The body of a function, with the variables in which its loops gather.
pub(crate) fn gathering(body: Block) -> Block {
    let (names, mut out) = (body.names(), Block::new());
    if !["STAYPUT_SQRT", "STAYPUT_SQRTF"].iter().any(|root| names.contains(&Name::from(*root))) {
        return body;
    }
    out.eval("STAYPUT_BEGIN_ROOTS");
    out.append(body);
    out.eval("STAYPUT_END_ROOTS");
    out
}
