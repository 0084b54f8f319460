//! The `errno` of C's mathematical functions. Kernels are compiled as if these set none, so each instance looks itself.
//!
//! `y[i] = log(x[i]);` becomes `y[i] = log(x[i]); STAYPUT_NOTE_ERRNO(0, i, 0);`, where the numbers are the instance's
//! position in the source's order. The library sets `errno`, but for `sqrt`, which is an instruction. That gets a
//! branch, as it does from the plain compiler, unless it can stay in vectors: see [`Errors::Roots`].

use crate::code::{Code, list};
use crate::writer::Writer;
use plan::{Plan, Schedule};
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
    kernel.statements.iter().any(|own| calls(&own.body, &|name| !is_one_of(EXACT, name) && !is_root(name)))
}

/// Whether it may compute what the source does not: under a condition, which vectors ignore, after a wrong guess, or
/// beyond the edge of a register tile.
pub(crate) fn speculates(kernel: &Kernel, plan: &Plan) -> bool {
    let branches = |node: &Node| {
        matches!(node.kind, NodeKind::If { .. }) || node.expressions().iter().any(|expr| expr.any(&is_conditional))
    };
    let mut schedules =
        [&plan.local].into_iter().chain(plan.distribution.iter().map(|distribution| &distribution.schedule));
    kernel.speculation.is_some()
        || kernel.statements.iter().flat_map(|own| &own.body).any(|node| node.any(&branches))
        || schedules.any(|schedule| schedule.any(&|node| matches!(node, Schedule::Product(_))))
}

/// Whether only its first operand is always evaluated.
fn is_conditional(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Select(..) | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
}

enum Errors {
    /// Fortran's intrinsics set none.
    None,
    /// All errors are `EDOM`, so their order does not matter. A loop gathers them in a variable, as a reduction.
    Roots,
    Ordered,
}

fn errors(kernel: &Kernel) -> Errors {
    if kernel.variables.iter().any(|variable| !variable.firsts.is_empty()) {
        Errors::None
    } else if calls_libm(kernel) {
        Errors::Ordered
    } else {
        Errors::Roots
    }
}

/// The kernel with square roots that set `errno`.
pub(crate) fn with_checked_roots(kernel: &Kernel) -> Kernel {
    let mut checked = kernel.clone();
    let mut rename = |expr: &mut Expr| match &mut expr.kind {
        ExprKind::Call(name, _) if is_one_of("sqrt", name) => name.insert_str(0, "stayput_"),
        _ => {}
    };
    if !matches!(errors(kernel), Errors::None) {
        checked
            .statements
            .iter_mut()
            .flat_map(|own| &mut own.body)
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
pub(crate) fn gathering(body: Code) -> Code {
    if !["STAYPUT_SQRT", "STAYPUT_SQRTF"].iter().any(|root| body.identifiers().contains(root)) {
        return body;
    }
    let mut out = Code::default();
    out.line(format!("STAYPUT_BEGIN_ROOTS;\n{}", body.text()));
    out.line("STAYPUT_END_ROOTS;");
    out
}

impl Writer<'_> {
    /// The body of a statement's instance with these counters.
    pub(crate) fn noting_errors(&self, out: &mut Code, statement: usize, counters: &[String]) {
        let (own, errors) = (&self.kernel.statements[statement], errors(self.kernel));
        let mut body = own.body.clone();
        if matches!(errors, Errors::Roots) {
            gather_roots_in(&mut body);
        }
        self.printer.nodes(out, &body);
        if matches!(errors, Errors::Ordered) && calls(&body, &|name| !is_one_of(EXACT, name)) {
            let places = own.position.iter().enumerate();
            let position =
                places.flat_map(|(d, place)| [place.to_string()].into_iter().chain(counters.get(d).cloned()));
            out.line(format!("STAYPUT_NOTE_ERRNO({});", list(position)));
        }
    }
}
