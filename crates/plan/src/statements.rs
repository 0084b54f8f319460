//! Simple questions about a kernel's statements.

use region::{Expr, ExprKind, Kernel, VarId};

pub fn depth(kernel: &Kernel, statement: usize) -> usize {
    kernel.statements[statement].loops.len()
}

/// The number of source loops around both statements.
pub fn shared_depth(kernel: &Kernel, a: usize, b: usize) -> usize {
    let agreeing = kernel.statements[a].position.iter().zip(&kernel.statements[b].position).take_while(|(x, y)| x == y);
    agreeing.count().min(depth(kernel, a)).min(depth(kernel, b))
}

pub fn touches(kernel: &Kernel, statement: usize, variable: VarId) -> bool {
    kernel.statements[statement].accesses.iter().any(|access| access.variable == variable)
}

/// The variables that these statements access, each once.
pub fn variables(kernel: &Kernel, statements: &[usize]) -> Vec<VarId> {
    let mut all: Vec<VarId> =
        statements.iter().flat_map(|&s| &kernel.statements[s].accesses).map(|access| access.variable).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Whether each instance of the statement applies all writes into a block of targets.
pub fn applies_scatter(kernel: &Kernel, statement: usize) -> bool {
    kernel.scatter_inspectors.iter().any(|inspector| touches(kernel, statement, inspector.starts))
}

pub fn uses(expr: &Expr, counter: usize) -> bool {
    expr.any(&|part| part.kind == ExprKind::Counter(counter))
}
