//! Reductions: how a statement that only accumulates can run in chunks.
//!
//! The nodes that touch a total are run symbolically, which sees through temporaries and inlined calls. Each such
//! site is then replaced by the same update of a partial result.
//!
//! A chunk notes whether it `found` anything, so that ties, signed zeros and positions come out as in the source.
//! `total = total > x ? total : x` takes a NaN and then forgets all before it, so a chunk also notes that.

use crate::analysis::accumulate::{Choice, Method, Update, is_total, mentions, ring_type};
use crate::analysis::liveness::{Exits, Variables, used_in};
use crate::analysis::loops::is_loop;
use crate::integers::{apply, counter, limits, load, not, scalar, select};
use crate::model::context::scope::Draft;
use crate::model::context::state::State;
use crate::{
    BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Reduction, Span, Statement, Type, UnaryOp, VarId, Variable,
};
use std::collections::BTreeMap;

/// The most operations in a symbolic value.
const LARGEST_VALUE: usize = 2000;

pub fn reduction(state: &mut State, draft: &Draft) -> Option<Reduction> {
    let mut totals = totals(state, draft);
    // A recurrence that is private to a loop does not stand in the way of a total that outlives that loop.
    loop {
        let depth = |state: &State, total: &VarId| state.variables[total.0].dimensions.len();
        let deepest = totals.iter().map(|total| depth(state, total)).max()?;
        if let Some(reduction) = privatised(state, draft, totals.clone()) {
            return Some(reduction);
        }
        totals.retain(|total| depth(state, total) < deepest);
    }
}

impl Statement {
    /// The [`Statement::reduction`] of a body that has been rewritten, with its partial results added to `variables`.
    pub fn exact_reduction(&self, variables: &mut Vec<Variable>) -> Option<Reduction> {
        let mut state = State::new(variables.clone(), Default::default(), Default::default()).ok()?;
        let Statement { span, loops, domain, body, accesses, .. } = self.clone();
        let draft =
            Draft { span, loops: loops.into_iter().enumerate().collect(), domain, body, accesses, coarse: None };
        let found = reduction(&mut state, &draft)?;
        *variables = state.variables;
        Some(found)
    }
}

fn privatised(state: &mut State, draft: &Draft, totals: Vec<VarId>) -> Option<Reduction> {
    let known = state.variables.len();
    let mut privatiser = Privatiser { state, span: draft.span, totals, groups: Vec::new(), start: Vec::new() };
    let Some(update) = privatiser.list(&draft.body, &Variables::new(), Exits::none()) else {
        state.variables.truncate(known);
        return None;
    };
    let is_stored = |total| draft.accesses.iter().any(|access| access.variable == total && access.write && access.must);
    let combine = privatiser.groups.iter().map(|group| privatiser.combine(group, is_stored(group.totals[0]))).collect();
    let partials = (known..privatiser.state.variables.len()).map(VarId).collect();
    let rounds = |group: &Group| matches!(group.method, Method::Ring(_)) && !group.partials[0].ty.is_integer();
    let rounds_otherwise = privatiser.groups.iter().any(rounds);
    Some(Reduction { totals: privatiser.totals, partials, start: privatiser.start, update, combine, rounds_otherwise })
}

/// The scalars whose values pass from one instance to the next.
fn totals(state: &State, draft: &Draft) -> Vec<VarId> {
    let mut totals: Variables = draft.accesses.iter().map(|access| access.variable).collect();
    totals.retain(|variable| draft.touches(*variable, true) && draft.touches(*variable, false));
    for node in &draft.body {
        node.walk_places(&mut |place, _| {
            let count = place.subscripts.len();
            let private = state.variables[place.variable.0].home == Home::Temporary
                && place.subscripts.iter().cloned().eq((0..count).map(counter));
            if count >= draft.loops.len() || !(count == 0 || private) {
                totals.remove(&place.variable);
            }
        });
    }
    totals.into_iter().collect()
}

/// Totals that change together: the first by `method`, and the others, such as its position, along with it.
#[derive(Clone)]
struct Group {
    method: Method,
    totals: Vec<VarId>,
    partials: Vec<Expr>,
    found: Option<Expr>,
    saw_nan: Option<Expr>,
}

type Values = BTreeMap<VarId, Expr>;

struct Privatiser<'a> {
    state: &'a mut State,
    span: Span,
    totals: Vec<VarId>,
    groups: Vec<Group>,
    start: Vec<Node>,
}

/// The comparison of a [`Method::Best`].
fn beats(op: BinaryOp, unless: bool, x: &Expr, best: &Expr) -> Expr {
    let ty = if x.ty.is_integer() && x.ty.bytes() < Type::INT.bytes() { Type::INT } else { x.ty };
    let test = apply(op, x.clone().convert(ty), best.clone().convert(ty));
    if unless { not(test) } else { test }
}

fn call(name: &str, ty: Type, swapped: bool, total: &Expr, x: &Expr) -> Expr {
    let arguments = if swapped { [x, total] } else { [total, x] }.map(|argument| argument.clone().convert(ty));
    Expr { ty, kind: ExprKind::Call(name.into(), arguments.into()) }.convert(total.ty)
}

/// The partial result of a chunk without instances.
fn identity(method: &Method, ty: Type) -> Expr {
    let infinity = Expr { ty, kind: ExprKind::Infinity };
    match (method, ty.is_integer()) {
        (Method::Ring(BinaryOp::Mul), true) => Expr::int(1, ty),
        (Method::Ring(BinaryOp::Mul), false) => Expr::int(1, Type::INT).convert(ty),
        (Method::Ring(_), false) => {
            Expr { ty, kind: ExprKind::Unary(UnaryOp::Neg, Box::new(Expr::int(0, Type::INT).convert(ty))) }
        }
        (Method::Ring(BinaryOp::BitAnd) | Method::Best { op: BinaryOp::Lt | BinaryOp::Le, .. }, true) => {
            Expr::int(limits(ty).1, ty)
        }
        (Method::Best { .. }, true) => Expr::int(limits(ty).0, ty),
        (Method::Best { op: BinaryOp::Lt | BinaryOp::Le, .. }, false) => infinity,
        (Method::Best { .. }, false) => Expr { ty, kind: ExprKind::Unary(UnaryOp::Neg, Box::new(infinity)) },
        _ => Expr::int(0, Type::INT).convert(ty),
    }
}

impl Privatiser<'_> {
    fn ty(&self, variable: VarId) -> Type {
        self.state.variables[variable.0].ty
    }

    fn total(&self, variable: VarId) -> Expr {
        let subscripts = (0..self.state.variables[variable.0].dimensions.len()).map(counter).collect();
        load(Place { variable, subscripts, span: self.span }, self.ty(variable))
    }

    fn assign(&self, target: &Expr, value: Expr) -> Node {
        let ExprKind::Load(place) = &target.kind else { unreachable!("totals and partials are loads") };
        Node { span: self.span, kind: NodeKind::Assign { target: place.clone(), value: value.convert(target.ty) } }
    }

    fn when(&self, condition: Expr, then: Vec<Node>) -> Node {
        Node { span: self.span, kind: NodeKind::If { condition, then, otherwise: Vec::new() } }
    }

    /// `nodes` with partial results in place of the totals.
    fn list(&mut self, nodes: &[Node], after: &Variables, exits: Exits) -> Option<Vec<Node>> {
        let live = exits.between(nodes, after);
        let (mut done, mut k) = (Vec::new(), 0);
        while let Some(node) = nodes.get(k) {
            k += 1;
            let head_is_free = !node.expressions().iter().any(|expr| mentions(expr, &self.totals));
            if !used_in(std::slice::from_ref(node)).iter().any(|variable| self.totals.contains(variable)) {
                done.push(node.clone());
            } else if head_is_free && !node.lists().is_empty() {
                let mut copy = node.clone();
                for list in copy.lists_mut() {
                    *list = exits.inside(node, &live[k], |exits, after| self.list(list, after, exits))?;
                }
                done.push(copy);
            } else {
                let mut values = Values::new();
                self.run(node, &mut values)?;
                while values.keys().any(|variable| !self.totals.contains(variable) && live[k].contains(variable)) {
                    self.run(nodes.get(k)?, &mut values)?;
                    k += 1;
                }
                values.retain(|variable, value| self.totals.contains(variable) && !is_total(value, *variable));
                done.extend(self.site(values)?);
            }
        }
        Some(done)
    }

    /// Follows assignments to totals and local scalars, in terms of the values before the site.
    fn run(&self, node: &Node, values: &mut Values) -> Option<()> {
        let evaluate = |expr: &Expr, values: &Values| {
            let (mut result, mut size) = (expr.clone(), 0);
            result.rewrite(&mut |part| {
                if let ExprKind::Load(place) = &part.kind
                    && let Some(value) = values.get(&place.variable)
                {
                    *part = value.clone();
                }
            });
            result.walk(&mut |_| size += 1);
            (size <= LARGEST_VALUE).then_some(result)
        };
        match &node.kind {
            NodeKind::Assign { target, value } => {
                let is_local =
                    target.subscripts.is_empty() && self.state.variables[target.variable.0].home == Home::Local;
                (is_local || self.totals.contains(&target.variable)).then_some(())?;
                values.insert(target.variable, evaluate(value, values)?);
            }
            NodeKind::If { condition, then, otherwise } if !node.any(&is_loop) => {
                let (test, mut taken, mut skipped) = (evaluate(condition, values)?, values.clone(), values.clone());
                then.iter().try_for_each(|node| self.run(node, &mut taken))?;
                otherwise.iter().try_for_each(|node| self.run(node, &mut skipped))?;
                for variable in taken.keys().chain(skipped.keys()) {
                    let [a, b] =
                        [&taken, &skipped].map(|side| side.get(variable).cloned().unwrap_or(self.total(*variable)));
                    values.insert(*variable, if a == b { a } else { select(test.clone(), a, b) });
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// The updates of partial results for these new values of totals.
    fn site(&mut self, values: Values) -> Option<Vec<Node>> {
        let (totals, mut nodes, mut choices) = (self.totals.clone(), Vec::new(), Vec::new());
        for (total, value) in values {
            let update =
                Update { total, ty: self.ty(total), totals: &totals, reassociate: self.state.options.reassociate };
            let mut op = None;
            if update.ring(&value, &Expr::int(0, ring_type(update.ty)), &mut op).is_some() {
                let group = self.group(Method::Ring(op?), vec![total])?;
                nodes.push(self.assign(&group.partials[0], update.ring(&value, &group.partials[0], &mut op)?));
            } else if let Some((method, x)) = update.function(&value) {
                let group = self.group(method, vec![total])?;
                nodes.extend(self.update(&group, vec![x]));
            } else if update.is_free(&value) {
                let group = self.group(Method::Last, vec![total])?;
                nodes.extend(self.update(&group, vec![value]));
            } else {
                choices.push((update.choice(&value)?, update));
            }
        }
        while !choices.is_empty() {
            let (k, (method, x, guard)) = choices.iter().enumerate().find_map(|(k, (choice, update))| {
                let last = || (Method::Last, choice.new.clone(), Some(choice.taken()));
                Some((k, update.best(choice).or_else(|| update.is_free(&choice.test).then(last))?))
            })?;
            let (key, update) = choices.remove(k);
            let follows = |other: &Choice| (&other.test, other.unless) == (&key.test, key.unless);
            let along =
                choices.extract_if(.., |(other, _)| follows(other)).map(|(other, update)| (update.total, other.new));
            let (members, new) = [(update.total, x)].into_iter().chain(along).unzip();
            let group = self.group(method, members)?;
            let updates = self.update(&group, new);
            nodes.extend(guard.map_or_else(|| updates.clone(), |guard| vec![self.when(guard, updates.clone())]));
        }
        Some(nodes)
    }

    /// The group of exactly these totals, unless another site treats one of them differently.
    fn group(&mut self, method: Method, totals: Vec<VarId>) -> Option<Group> {
        if let Some(known) = self.groups.iter().find(|known| known.totals.iter().any(|total| totals.contains(total))) {
            return (known.method == method && known.totals == totals).then(|| known.clone());
        }
        let key = totals[0];
        let (needs_found, needs_nan) = match method {
            Method::Ring(_) => (false, false),
            Method::Best { op: BinaryOp::Lt | BinaryOp::Gt, unless: false } => (false, false),
            Method::Best { unless, .. } => (totals.len() > 1 || !self.ty(key).is_integer(), unless),
            Method::Function { .. } | Method::Last => (true, false),
        };
        let mut partials = Vec::new();
        for total in &totals {
            let ty = if matches!(method, Method::Ring(_)) { ring_type(self.ty(key)) } else { self.ty(*total) };
            partials.push(self.partial(
                *total,
                "part",
                identity(if *total == key { &method } else { &Method::Last }, ty),
            ));
        }
        let found = needs_found.then(|| self.partial(key, "found", Expr::int(0, Type::INT)));
        let saw_nan = needs_nan.then(|| self.partial(key, "nan", Expr::int(0, Type::INT)));
        self.groups.push(Group { method, totals, partials, found, saw_nan });
        self.groups.last().cloned()
    }

    fn partial(&mut self, total: VarId, suffix: &str, first: Expr) -> Expr {
        let id = self.state.add_like(total, Home::Local);
        let variable = &mut self.state.variables[id.0];
        (variable.name, variable.ty, variable.dimensions) =
            (format!("{}_{suffix}", variable.name), first.ty, Vec::new());
        let partial = load(scalar(id, self.span), first.ty);
        self.start.push(self.assign(&partial, first));
        partial
    }

    /// Offers a `new` value for each total of `group` to its partial results.
    fn update(&self, group: &Group, mut new: Vec<Expr>) -> Vec<Node> {
        let (best, x) = (&group.partials[0], new[0].clone());
        if let (Method::Function { name, ty, swapped }, Some(found)) = (&group.method, &group.found) {
            new[0] = select(found.clone(), call(name, *ty, *swapped, best, &x), x.clone());
        }
        let mut take: Vec<Node> =
            group.partials.iter().zip(new).map(|(partial, new)| self.assign(partial, new)).collect();
        take.extend(group.found.iter().map(|found| self.assign(found, Expr::int(1, Type::INT))));
        let Method::Best { op, unless } = group.method else { return take };
        let mut test = beats(op, unless, &x, best);
        if let (Some(found), Some(saw_nan)) = (&group.found, &group.saw_nan) {
            test = apply(BinaryOp::Or, not(found.clone()), test);
            let is_nan = apply(BinaryOp::Ne, best.clone(), best.clone());
            take.push(self.assign(saw_nan, apply(BinaryOp::BitOr, saw_nan.clone(), is_nan)));
        }
        vec![self.when(test, take)]
    }

    /// Unless each instance `is_stored` to the total, a chunk that adds nothing leaves it alone.
    fn combine(&self, group: &Group, is_stored: bool) -> Node {
        let (total, partial) = (self.total(group.totals[0]), &group.partials[0]);
        let mut new = group.partials.clone();
        let mut test = None;
        match &group.method {
            Method::Ring(op) => {
                new[0] = apply(*op, total.convert(partial.ty), partial.clone());
                test = (!is_stored).then(|| apply(BinaryOp::Ne, partial.clone(), identity(&group.method, partial.ty)));
            }
            Method::Function { name, ty, swapped } => new[0] = call(name, *ty, *swapped, &total, partial),
            Method::Best { op, unless } => {
                let better = [beats(*op, *unless, partial, &total)];
                test = group.saw_nan.iter().cloned().chain(better).reduce(|a, b| apply(BinaryOp::Or, a, b));
            }
            Method::Last => {}
        }
        let take = group.totals.iter().zip(new).map(|(total, new)| self.assign(&self.total(*total), new)).collect();
        match group.found.iter().cloned().chain(test).reduce(|a, b| apply(BinaryOp::And, a, b)) {
            Some(condition) => self.when(condition, take),
            None => Node { span: self.span, kind: NodeKind::Block(take) },
        }
    }
}
