//! Takes a kernel's statements apart into single assignments.
//!
//! A statement may hold several assignments and small loops, which another program is free to run apart. Treating
//! it as a whole would invent dependences, so bounds look at its body. A read is kept only if it certainly
//! happens, at a known element. A write that may not happen, or whose element is unknown, hides what it may touch.

use super::affine::{Scope, context};
use super::code::{Code, Nest};

use isl::{Dim, Map, Result, Set};
use region::integers::select;
use region::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, UnaryOp, VarId, counter_values};

/// The most neighbours that a loop is unrolled for.
const LARGEST_WINDOW: usize = 64;

/// Its sets and maps have no name for its instances yet.
pub(super) struct Assignment {
    pub line: u32,
    pub counters: Vec<String>,
    pub position: Vec<u64>,
    pub domain: Set,
    pub reads: Vec<(VarId, Map)>,
    /// `None` for the test of a branch or a loop.
    pub write: Option<(VarId, Map)>,
    /// Whether each instance certainly gives one known element its new value.
    pub exact: bool,
    /// Whether that value is simply the one that it reads.
    pub copy: bool,
    /// The arithmetic of one instance.
    pub operations: usize,
}

/// When code runs, within its scope.
#[derive(Clone, Copy)]
enum Runs<'a> {
    Always,
    /// Whenever this test of data says so. It is one step with the assignment to this variable, the only such one.
    If(&'a Expr, VarId),
    Unknown,
}

struct Splitter<'a> {
    kernel: &'a Code,
    written: Vec<bool>,
    counters: Vec<String>,
    position: Vec<u64>,
    assignments: Vec<Assignment>,
}

pub(super) fn of(kernel: &Code) -> Result<Vec<Assignment>> {
    let mut written = vec![false; kernel.variables.len()];
    for node in kernel.statements.iter().flat_map(|statement| &statement.body) {
        node.walk_variables(&mut |variable, write| written[variable.0] |= write);
    }
    let mut splitter =
        Splitter { kernel, written, counters: Vec::new(), position: Vec::new(), assignments: Vec::new() };
    kernel.statements.iter().try_for_each(|statement| splitter.statement(statement))?;
    Ok(splitter.assignments)
}

/// Whether the code after `node` may be skipped.
fn jumps(node: &Node) -> bool {
    match node.kind {
        NodeKind::Break | NodeKind::Continue | NodeKind::Opaque { .. } => true,
        NodeKind::For { .. } | NodeKind::While { .. } => {
            node.any(&|inner| matches!(inner.kind, NodeKind::Opaque { .. }))
        }
        _ => node.lists().into_iter().flatten().any(jumps),
    }
}

/// Of the largest nest in `node`, if all its loops have constant heads.
fn iterations(node: &Node) -> Option<usize> {
    let of_node = if node.counter().is_some() { counter_values(node)?.len() } else { 1 };
    let inner = node.lists().into_iter().flatten().try_fold(1, |most, inner| Some(iterations(inner)?.max(most)))?;
    of_node.checked_mul(inner)
}

fn is_among((variable, elements): &(VarId, Map), reads: &[(VarId, Map)]) -> bool {
    reads.iter().any(|(other, theirs)| other == variable && theirs.is_equal(elements) == Ok(true))
}

fn writes(nodes: &[Node], variable: VarId) -> bool {
    let mut found = false;
    nodes.iter().for_each(|node| node.walk_variables(&mut |other, write| found |= write && other == variable));
    found
}

/// The variable of the only assignment in `branch`, or of the only one that may change what `test` reads. After that
/// one, the test would no longer read the same values.
fn decided(branch: &Node, test: &Expr) -> Option<VarId> {
    let mut targets = Vec::new();
    branch.walk_variables(&mut |variable, write| targets.extend(write.then_some(variable)));
    if targets.len() > 1 {
        targets.retain(|target| {
            test.any(&|part| matches!(&part.kind, ExprKind::Load(place) if place.variable == *target))
        });
    }
    targets.first().copied().filter(|_| targets.len() == 1)
}

/// `if (c) x = a; else x = b;` as `x = c ? a : b`.
fn selection<'n>(test: &Expr, then: &'n Node, otherwise: &Node) -> Option<(&'n Place, Expr)> {
    match (&then.kind, &otherwise.kind) {
        (NodeKind::Assign { target, value }, NodeKind::Assign { target: same, value: other }) if target == same => {
            Some((target, select(test.clone(), value.clone(), other.clone())))
        }
        _ => None,
    }
}

impl Splitter<'_> {
    fn statement(&mut self, statement: &Nest) -> Result<()> {
        let parameters = &self.kernel.parameters;
        let all: Set = format!("[{}] -> {{ : }}", crate::notation::tuple('p', parameters.len())).parse()?;
        let domain = statement.domain.reset_name()?.align_params(&all.space()?)?;
        self.counters = statement.counters.clone();
        // The low half of each position numbers the assignments within a statement.
        self.position = statement.position.iter().map(|&position| (position as u64) << 32).collect();
        let context = &context(parameters, &self.kernel.assumptions)?;
        self.list(&statement.body, &Scope { parameters, context, domain, counters: Vec::new() }, Runs::Always)
    }

    fn list<'n>(&mut self, nodes: &'n [Node], scope: &Scope, mut runs: Runs<'n>) -> Result<()> {
        for node in nodes {
            self.node(node, scope, runs)?;
            if jumps(node) {
                runs = Runs::Unknown;
            }
        }
        Ok(())
    }

    fn node(&mut self, node: &Node, scope: &Scope, runs: Runs) -> Result<()> {
        match &node.kind {
            NodeKind::Assign { target, value } => self.assign(node, target, value, scope, runs),
            NodeKind::Block(body) | NodeKind::Pieces(body) => self.list(body, scope, runs),
            NodeKind::If { condition, then, otherwise } => {
                if let Some(test) = scope.condition(condition)? {
                    let [inside, outside] = scope.split(&test)?;
                    self.list(then, &inside, runs)?;
                    return self.list(otherwise, &outside, runs);
                }
                if let ([one], [other]) = (then.as_slice(), otherwise.as_slice())
                    && let Some((target, value)) = selection(condition, one, other)
                {
                    return self.assign(node, target, &value, scope, runs);
                }
                self.test(node, condition, scope, runs)?;
                let simple = matches!(runs, Runs::Always) && !jumps(node);
                let runs = decided(node, condition)
                    .filter(|_| simple)
                    .map_or(Runs::Unknown, |target| Runs::If(condition, target));
                [then, otherwise].into_iter().try_for_each(|branch| self.list(branch, scope, runs))
            }
            NodeKind::For { counter, start, condition, step, body, .. } => {
                let regular = !body.iter().any(jumps) && !writes(body, *counter);
                let target = Place { variable: *counter, subscripts: Vec::new(), span: node.span };
                self.test(node, start, scope, runs)?;
                self.assign(node, &target, start, scope, Runs::Unknown)?;
                if let Some(values) = self.window(node).filter(|_| regular && matches!(runs, Runs::Always)) {
                    let mut values = values.into_iter();
                    return values.try_for_each(|value| self.list(body, &scope.at(*counter, value as i64)?, runs));
                }
                match scope.enter(*counter, start, condition, step)? {
                    Some(inner) if regular && matches!(runs, Runs::Always) => {
                        self.counters.push(self.kernel.variables[counter.0].name.clone());
                        self.position.push(0);
                        self.list(body, &inner, runs)?;
                        self.counters.pop();
                        self.position.pop();
                        self.advance();
                        Ok(())
                    }
                    _ => self.list(body, scope, Runs::Unknown),
                }
            }
            NodeKind::While { condition, body } => {
                self.test(node, condition, scope, runs)?;
                self.list(body, scope, Runs::Unknown)
            }
            // Nothing that may run after opaque code is certain, so what that writes does not matter.
            NodeKind::Declare(_) | NodeKind::Break | NodeKind::Continue | NodeKind::Opaque { .. } => Ok(()),
        }
    }

    /// The values of the counter, if `node` is a short loop that gathers the neighbours of a point in local scalars.
    /// It is unrolled, so that the sum is the expression that it would be if written out.
    fn window(&self, node: &Node) -> Option<Vec<i128>> {
        let (mut gathers, mut slides) = (iterations(node)? <= LARGEST_WINDOW, false);
        let is_own = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if node.any(&|inner| inner.counter() == Some(place.variable)));
        let is_outer = |part: &Expr| matches!(part.kind, ExprKind::Counter(_));
        node.walk_places(&mut |place, write| {
            gathers &=
                !write || (place.subscripts.is_empty() && self.kernel.variables[place.variable.0].home == Home::Local);
            slides |= place.subscripts.iter().any(|subscript| subscript.any(&is_own) && subscript.any(&is_outer));
        });
        counter_values(node).filter(|_| gathers && slides)
    }

    fn test(&mut self, node: &Node, condition: &Expr, scope: &Scope, runs: Runs) -> Result<()> {
        if let Runs::Always = runs {
            let mut test = self.begin(node, scope);
            self.reads(condition, scope, &mut test.reads)?;
            self.assignments.push(Assignment { operations: operations_in(condition, scope)?, ..test });
        }
        Ok(())
    }

    fn assign(&mut self, node: &Node, target: &Place, value: &Expr, scope: &Scope, runs: Runs) -> Result<()> {
        let mut assignment = self.begin(node, scope);
        let (elements, known) = self.elements(target, scope)?;
        match runs {
            Runs::Always => {
                target
                    .subscripts
                    .iter()
                    .chain([value])
                    .try_for_each(|expr| self.reads(expr, scope, &mut assignment.reads))?;
                assignment.exact = known;
                assignment.copy =
                    known && matches!(&value.kind, ExprKind::Load(place) if self.elements(place, scope)?.1);
            }
            // `if (x < a[i]) a[i] = x` is `a[i] = min(a[i], x)`.
            Runs::If(test, variable) if variable == target.variable => {
                self.reads(test, scope, &mut assignment.reads)?;
                for (_, read) in assignment.reads.iter().filter(|(variable, _)| known && *variable == target.variable) {
                    assignment.exact |= read.is_equal(&elements)?;
                }
            }
            Runs::If(..) | Runs::Unknown => {}
        }
        let (write, operations) = (Some((target.variable, elements)), operations_in(value, scope)?);
        self.assignments.push(Assignment { write, operations, ..assignment });
        Ok(())
    }

    fn advance(&mut self) {
        if let Some(last) = self.position.last_mut() {
            *last += 1;
        }
    }

    fn begin(&mut self, node: &Node, scope: &Scope) -> Assignment {
        let (counters, position) = (self.counters.clone(), self.position.clone());
        self.advance();
        let domain = scope.domain.clone();
        Assignment {
            line: node.span.line,
            counters,
            position,
            domain,
            reads: Vec::new(),
            write: None,
            exact: false,
            copy: false,
            operations: 0,
        }
    }

    /// The elements that `place` may mean, and whether that is one for each instance.
    fn elements(&self, place: &Place, scope: &Scope) -> Result<(Map, bool)> {
        let (mut relation, mut known) = (scope.domain.to_all(&"{ [] }".parse()?)?, true);
        for subscript in &place.subscripts {
            let value = scope.affine(subscript)?;
            known &= value.is_some();
            relation = match value {
                Some(value) => relation.flat_range_product(&value.to_map()?)?,
                None => relation.add_dims(Dim::Out, 1)?,
            };
        }
        Ok((relation.set_name(Dim::Out, &format!("V{}", place.variable.0))?, known))
    }

    /// Adds the reads that every evaluation of `expr` makes.
    fn reads(&self, expr: &Expr, scope: &Scope, reads: &mut Vec<(VarId, Map)>) -> Result<()> {
        match &expr.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, first, _) => return self.reads(first, scope, reads),
            ExprKind::Select(test, then, otherwise) => {
                let Some(test) = scope.condition(test)? else {
                    let mut both = reads.clone();
                    self.reads(then, scope, &mut both)?;
                    let mut others = Vec::new();
                    self.reads(otherwise, scope, &mut others)?;
                    reads.extend(both.split_off(reads.len()).into_iter().filter(|read| is_among(read, &others)));
                    return self.reads(test, scope, reads);
                };
                let [inside, outside] = scope.split(&test)?;
                self.reads(then, &inside, reads)?;
                return self.reads(otherwise, &outside, reads);
            }
            ExprKind::Load(place) if self.is_data(place, scope) => {
                if let (elements, true) = self.elements(place, scope)? {
                    let read = (place.variable, elements);
                    reads.extend((!is_among(&read, reads)).then_some(read));
                }
            }
            _ => {}
        }
        expr.operands().into_iter().try_for_each(|operand| self.reads(operand, scope, reads))
    }

    /// Counters, tables and scalars that never change can be part of the code, so they cost no word.
    fn is_data(&self, place: &Place, scope: &Scope) -> bool {
        let constant = place.subscripts.is_empty() && !self.written[place.variable.0];
        let counter = scope.counters.iter().any(|(counter, _)| *counter == place.variable);
        !constant && !counter && !matches!(self.kernel.variables[place.variable.0].home, Home::Table(_))
    }
}

/// The operators and calls in `expr`. One that is written twice counts once. Subscripts, signs, conversions and
/// arithmetic on counters and sizes do not count.
fn operations_in(expr: &Expr, scope: &Scope) -> Result<usize> {
    let (mut found, mut pending) = (Vec::new(), vec![expr]);
    while let Some(next) = pending.pop() {
        if matches!(next.kind, ExprKind::Load(_)) || found.contains(&next) || scope.condition(next)?.is_some() {
            continue;
        }
        match next.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => {}
            ExprKind::Binary(..) | ExprKind::Call(..) | ExprKind::Unary(UnaryOp::BitNot, _) => found.push(next),
            _ => {}
        }
        pending.extend(next.operands());
    }
    Ok(found.len())
}
