//! One iteration of a vector loop as a list of nodes, whatever loops, statements and temporaries the plan has within it.

use crate::bounds::{counter_at, exact_range};
use crate::c;
use crate::source::Translator;
use crate::source::fma::Fused;
use isl::{Dim, Formula, Result, Set};
use plan::{Range, Schedule, Scope, is_convex};
use region::integers::{apply, index, load, of_formula, scalar};
use region::{BinaryOp, Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Type, VarId, Variable};
use std::collections::{BTreeMap, BTreeSet};

pub(super) type Variables = BTreeSet<VarId>;

/// A kernel with further variables: locals, and the names that are in scope in the generated code.
pub(super) struct Frame {
    pub kernel: Kernel,
    pub names: BTreeMap<VarId, c::Expr>,
    /// The counters of inner loops that pass over the whole vector loop's range, and not over a window around a point.
    pub sweeps: Variables,
    /// The arrays of which every element exists that is read under a condition on data.
    pub whole: Variables,
}

impl Frame {
    pub fn variable(&self, variable: VarId) -> &Variable {
        &self.kernel.variables[variable.0]
    }

    pub fn is_local(&self, variable: VarId) -> bool {
        self.variable(variable).home == Home::Local
    }

    pub fn add(&mut self, variable: Variable) -> VarId {
        self.kernel.variables.push(variable);
        VarId(self.kernel.variables.len() - 1)
    }

    /// The variable for a `long` of the generated code's. Only a counter of a loop within the body is at home there.
    pub fn named(&mut self, place: impl Into<c::Expr>, home: Home) -> VarId {
        let place = place.into();
        let known = self.names.iter().find(|(_, known)| **known == place).map(|(variable, _)| *variable);
        known.unwrap_or_else(|| {
            let variable = self.add(Variable::hidden("index".into(), Type::INDEX, home));
            self.names.insert(variable, place);
            variable
        })
    }

    pub fn read(&self, variable: VarId) -> Expr {
        load(scalar(variable, self.kernel.span), self.variable(variable).ty)
    }

    pub fn value(&mut self, place: impl Into<c::Expr>) -> Expr {
        let variable = self.named(place, Home::Program);
        self.read(variable)
    }

    pub fn node(&self, kind: NodeKind) -> Node {
        Node { span: self.kernel.span, kind }
    }

    pub fn assign(&self, variable: VarId, value: Expr) -> Node {
        self.node(NodeKind::Assign { target: scalar(variable, self.kernel.span), value })
    }

    pub fn counted(&self, counter: VarId, first: Expr, last: Expr, body: Vec<Node>) -> Node {
        let condition = apply(BinaryOp::Le, self.read(counter), last);
        self.node(NodeKind::For { counter, declares: false, start: first, condition, step: index(1), body })
    }

    /// The locals that `nodes` use.
    pub fn locals(&self, nodes: &[Node]) -> Variables {
        let mut all = Variables::new();
        nodes.iter().for_each(|node| node.walk_variables(&mut |variable, _| _ = all.insert(variable)));
        all.retain(|variable| self.is_local(*variable));
        all
    }

    pub fn translator<'p>(&'p self, model: &Translator<'p>) -> Translator<'p> {
        let mut translator = Translator { kernel: &self.kernel, ..model.clone() };
        translator.generated.extend(self.names.clone());
        translator
            .rewritable
            .extend((0..self.kernel.variables.len()).map(VarId).filter(|variable| self.is_local(*variable)));
        translator.fuses = false;
        translator
    }

    fn formula(&mut self, formula: &Formula) -> Result<Expr> {
        of_formula(formula, &mut |name| Some(self.value(name)))
    }
}

pub(super) fn mentions(expr: &Expr, variables: &Variables) -> bool {
    expr.any(&|part| matches!(&part.kind, ExprKind::Load(place) if variables.contains(&place.variable)))
}

/// `seed`, and the locals whose values differ with it. The counter of a loop does so only by the loop's used head.
pub(super) fn dependents(frame: &Frame, nodes: &[Node], seed: VarId) -> Variables {
    fn follow(frame: &Frame, nodes: &[Node], is_steered: bool, found: &mut Variables) {
        for node in nodes {
            let differs = node.expressions().iter().any(|expr| mentions(expr, found));
            match &node.kind {
                NodeKind::Assign { target, .. } if (differs || is_steered) && frame.is_local(target.variable) => {
                    found.insert(target.variable);
                }
                NodeKind::For { counter, .. } if differs => _ = found.insert(*counter),
                _ => {}
            }
            node.lists().into_iter().for_each(|list| follow(frame, list, is_steered || differs, found));
        }
    }
    let (mut found, mut known) = (Variables::from([seed]), 0);
    while known < found.len() {
        known = found.len();
        follow(frame, nodes, false, &mut found);
    }
    found
}

/// Whether all loops run to their ends, and no counter is used outside its loop.
pub(super) fn has_plain_loops(nodes: &[Node]) -> bool {
    fn are_plain(nodes: &[Node], closed: &Variables) -> bool {
        nodes.iter().all(|node| match &node.kind {
            NodeKind::For { counter, start, condition, step, body, .. } => {
                let (inside, mut is_assigned) = (closed - &Variables::from([*counter]), false);
                node.walk_places(&mut |place, write| is_assigned |= write && place.variable == *counter);
                let is_closed = !mentions(start, closed) && !mentions(condition, &inside) && !mentions(step, &inside);
                closed.contains(counter) && !is_assigned && is_closed && are_plain(body, &inside)
            }
            NodeKind::While { .. } | NodeKind::Break | NodeKind::Continue => false,
            NodeKind::Assign { target, .. } if closed.contains(&target.variable) => false,
            _ => {
                !node.expressions().iter().any(|expr| mentions(expr, closed))
                    && node.lists().into_iter().all(|list| are_plain(list, closed))
            }
        })
    }
    let mut counters = Variables::new();
    for node in nodes {
        node.walk(&mut |node| counters.extend(node.counter()));
    }
    are_plain(nodes, &counters)
}

fn without_declarations(nodes: Vec<Node>) -> Vec<Node> {
    let mut flat = Vec::new();
    for mut node in nodes {
        node.lists_mut().into_iter().for_each(|list| *list = without_declarations(std::mem::take(list)));
        match node.kind {
            NodeKind::Declare(_) => {}
            NodeKind::Block(inner) | NodeKind::Pieces(inner) => flat.extend(inner),
            _ => flat.push(node),
        }
    }
    flat
}

/// Turns a schedule into nodes. They declare no local.
pub(super) struct Lowering<'f> {
    pub frame: &'f mut Frame,
    /// The counters of the loops whose iterations run side by side. No inner loop's bounds may depend on them.
    pub across: Vec<String>,
    pub fuses: bool,
    /// The elements that each statement uses, and whether all its instances must read them.
    pub uses: Vec<(usize, Place, bool)>,
}

impl Lowering<'_> {
    /// None if it holds more than statements and loops. `known` holds of the parameters wherever it runs.
    pub fn iteration(&mut self, schedule: &Schedule, scope: &Scope, known: &Set) -> Result<Option<Vec<Node>>> {
        Ok(self.schedule(schedule, scope, known)?.map(without_declarations))
    }

    fn schedule(&mut self, schedule: &Schedule, scope: &Scope, known: &Set) -> Result<Option<Vec<Node>>> {
        match schedule {
            Schedule::Statement(statement) => self.statement(*statement, scope, known),
            Schedule::Sequence(parts) => {
                let parts = parts.iter().map(|part| self.schedule(part, scope, known));
                Ok(parts.collect::<Result<Option<Vec<_>>>>()?.map(|parts| parts.concat()))
            }
            Schedule::Scratch { variable, body } => self.scratch(*variable, body, scope, known),
            Schedule::Loop { dim, body, .. } => {
                let inside = scope.step(dim);
                let (counter, range, within) = self.head(&schedule.statements(), &inside, known, Home::Local)?;
                let Some(body) = self.schedule(body, &inside, &within)? else { return Ok(None) };
                let (first, last) = (self.frame.formula(&range.first)?, self.frame.formula(&range.last)?);
                self.in_registers(self.frame.counted(counter, first, last, body), &schedule.statements(), scope, known)
                    .map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The counter of the innermost loop of `inside`, bounds for it that are the same for all iterations that run side
    /// by side, and what is known within those.
    pub fn head(
        &mut self,
        statements: &[usize],
        inside: &Scope,
        known: &Set,
        home: Home,
    ) -> Result<(VarId, Range, Set)> {
        let at = counter_at(inside.level() - 1);
        let (counter, mut all, mut is_even): (_, Set, _) = (self.frame.named(&at, home), "{ : false }".parse()?, true);
        for &statement in statements {
            let runs = inside.domain(statement)?.params()?;
            is_even &= is_convex(&runs)?;
            all = all.union(&runs.remove_divs()?)?;
        }
        let hull = all.simple_hull()?.to_set()?;
        let window = self.without_lanes(&hull, Set::drop_constraints_involving)?;
        let is_window = is_even && Range::of_parameter(&window, &at).is_ok();
        self.frame.sweeps.extend((!is_window).then_some(counter));
        let values = self.without_lanes(&hull, Set::eliminate)?;
        Ok(match Range::of_parameter(&values, &at) {
            Ok(_) => (counter, exact_range(&values, &at, known)?, known.intersect(&values)?),
            Err(_) => (counter, Range::of_parameter(&self.without_lanes(&all, Set::eliminate)?, &at)?, known.clone()),
        })
    }

    fn without_lanes(&self, set: &Set, remove: fn(&Set, Dim, usize, usize) -> Result<Set>) -> Result<Set> {
        let mut rest = set.clone();
        for k in 0..set.dim(Dim::Param)? {
            if self.across.contains(&set.dim_name(Dim::Param, k)?) {
                rest = remove(&rest, Dim::Param, k, 1)?.remove_divs()?;
            }
        }
        Ok(rest)
    }

    fn statement(&mut self, statement: usize, scope: &Scope, known: &Set) -> Result<Option<Vec<Node>>> {
        let Some(counters) = scope.counters(statement)? else { return Ok(None) };
        let counters: Vec<Expr> = counters.iter().map(|counter| self.frame.formula(counter)).collect::<Result<_>>()?;
        let mut body = scope.kernel.statements[statement].body.clone();
        for node in &mut body {
            if self.fuses {
                node.walk_mut(&mut |node| node.expressions_mut().into_iter().for_each(Fused::spell_out));
            }
            node.rewrite_expressions(&mut |expr| {
                if let ExprKind::Counter(dimension) = expr.kind {
                    *expr = counters[dimension].clone();
                }
            });
            node.walk_places(&mut |place, _| self.uses.push((statement, place.clone(), false)));
            for expr in node.expressions().into_iter().filter(|_| node.counter().is_none()) {
                expr.walk_unconditional_places(&mut |place| self.uses.push((statement, place.clone(), true)));
            }
        }
        self.only_in(&scope.domain(statement)?.params()?, known, body).map(Some)
    }

    fn only_in(&mut self, runs: &Set, known: &Set, then: Vec<Node>) -> Result<Vec<Node>> {
        if known.is_subset(runs)? {
            return Ok(then);
        }
        let condition = self.frame.formula(&Formula::of_set(runs, known)?)?;
        Ok(vec![self.frame.node(NodeKind::If { condition, then, otherwise: Vec::new() })])
    }

    /// A temporary of which one small copy is in use becomes a local.
    fn scratch(&mut self, variable: VarId, body: &Schedule, scope: &Scope, known: &Set) -> Result<Option<Vec<Node>>> {
        let (one, touched) = (self.frame.variable(variable).one_copy(), scope.touched(&body.statements(), variable)?);
        let copies = self.frame.variable(variable).dimensions.len() - one.dimensions.len();
        let all = touched[1..].iter().try_fold(touched[0].clone(), |all, set| all.union(set))?;
        let is_local = one.is_small() && all.project_out(Dim::SET, copies, one.dimensions.len())?.is_singleton()?;
        let Some(mut nodes) = self.schedule(body, scope, known)?.filter(|_| is_local) else { return Ok(None) };
        let local = self.frame.add(one);
        for node in &mut nodes {
            node.rewrite_places(&mut |place, _| {
                if place.variable == variable {
                    place.variable = local;
                    place.subscripts.drain(..copies);
                }
            });
        }
        Ok(Some(nodes))
    }

    /// Keeps the elements that do not move in a loop in locals: those that it accumulates in, and those that it reads.
    fn in_registers(&mut self, node: Node, statements: &[usize], scope: &Scope, known: &Set) -> Result<Vec<Node>> {
        let (mut places, mut nodes) = (Vec::<(Place, bool)>::new(), vec![node]);
        nodes[0].walk_places(&mut |place, write| places.push((place.clone(), write)));
        let mut changing = Variables::new();
        nodes[0].walk_variables(&mut |variable, write| changing.extend(write.then_some(variable)));
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for variable in
            plan::variables(scope.kernel, statements).into_iter().filter(|variable| changing.contains(variable))
        {
            let mut uses = places.iter().map(|each| &each.0).filter(|place| place.variable == variable);
            let Some(place) = uses.next().filter(|first| uses.all(|other| other == *first)) else { continue };
            if place.subscripts.iter().any(|subscript| mentions(subscript, &changing)) {
                continue;
            }
            let Some(is_stored) = must_store(variable, statements, scope)? else { continue };
            let (local, fetch) = self.kept(&mut nodes, place);
            let store = self.frame.node(NodeKind::Assign { target: place.clone(), value: self.frame.read(local) });
            before.extend(self.only_in(&is_stored, known, vec![fetch])?);
            after.extend(self.only_in(&is_stored, known, vec![store])?);
        }
        let is_level = |place: &Place| {
            !changing.contains(&place.variable)
                && !place.subscripts.iter().any(|subscript| mentions(subscript, &changing))
        };
        let (mut uses, stored) = (self.uses.clone(), plan::variables(scope.kernel, statements));
        uses.retain(|(statement, place, _)| {
            statements.contains(statement) && stored.contains(&place.variable) && is_level(place)
        });
        while let Some((reader, place, _)) = uses.first().cloned() {
            let same = Vec::from_iter(uses.extract_if(.., |used| used.1 == place));
            if same.iter().all(|used| used.0 == reader) && same.iter().any(|used| used.2) {
                let (_, fetch) = self.kept(&mut nodes, &place);
                before.extend(self.only_in(&scope.domain(reader)?.params()?, known, vec![fetch])?);
            }
        }
        Ok([before, nodes, after].concat())
    }

    /// Puts a new local in the place of an element. Gives it, and the node that loads it.
    fn kept(&mut self, nodes: &mut [Node], element: &Place) -> (VarId, Node) {
        let Variable { name, ty, .. } = self.frame.variable(element.variable).clone();
        let local = self.frame.add(Variable::hidden(name, ty, Home::Local));
        for node in nodes {
            node.rewrite_places(&mut |place, _| {
                if place == element {
                    *place = scalar(local, place.span);
                }
            });
        }
        (local, self.frame.assign(local, load(element.clone(), ty)))
    }
}

/// The parameters for which the statements must store to the variable, unless they may touch it for others.
fn must_store(variable: VarId, statements: &[usize], scope: &Scope) -> Result<Option<Set>> {
    let (mut stored, mut touched): (Set, Set) = ("{ : false }".parse()?, "{ : false }".parse()?);
    for &statement in statements {
        for access in scope.kernel.statements[statement].accesses.iter().filter(|access| access.variable == variable) {
            let happens = access.relation.domain()?.intersect(&scope.domain(statement)?)?.params()?;
            touched = touched.union(&happens)?;
            if access.write && access.must {
                stored = stored.union(&happens)?.coalesce()?;
            }
        }
    }
    Ok(touched.is_subset(&stored)?.then_some(stored))
}
