//! Loops that swap or rotate buffers, unrolled until every buffer is back in its role.
//!
//! Before: `for (t = 0; t < steps; t++) { u[new] = f(u[old]); swap(old, new); }`
//! After:  `for (k = 0; 2 * k < steps; k++) { u[new] = f(u[old]); if (2 * k + 1 < steps) u[old] = f(u[new]); }`,
//!         and then `old` and `new` get their last values.
//!
//! Roles are pointers or integers. The period of integers such as `(cur + 1) % 3` is found by trying small values, and
//! it is then assumed of the real ones.

use super::integers::{apply, constant, index, load, scalar, select};
use super::linear::{Atom, Linear};
use super::liveness::{Exits, Variables, declared_in, used_in, written_in};
use super::loops::{is_loop, is_short};
use super::probes::when;
use super::simplify::{Known, substitute};
use super::state::{Result, State};
use super::steps::Trips;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Type, VarId};
use num_integer::Integer;
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_PERIOD: usize = 6;
/// The most roles that take values from each other, and the number of small values that are tried for each.
const MOST_ROLES: usize = 4;
/// The most operations in the next value of a role.
const LARGEST_STEP: usize = 24;

/// Roles that take values from each other.
pub struct Cycle {
    pub roles: Vec<VarId>,
    /// Their values after an iteration, in those before it.
    next: Known,
    period: usize,
    /// The likeliest values for `roles`.
    samples: Vec<Vec<i128>>,
}

/// The likeliest values of the scalars that a cycle started from.
pub type Samples = Vec<Known>;

/// The values of scalars in those at the top of an iteration; `None` where that is not known.
type Values = BTreeMap<VarId, Option<Expr>>;

fn follow(nodes: &[Node], values: &mut Values) {
    let evaluate = |expr: &Expr, values: &Values| {
        let (mut result, mut size, mut known) = (expr.clone(), 0, true);
        result.rewrite(&mut |part| match &part.kind {
            ExprKind::Load(place) => match values.get(&place.variable) {
                Some(Some(value)) => *part = value.clone(),
                other => known &= other.is_none() && place.subscripts.is_empty(),
            },
            kind => known &= part.ty.is_integer() && !matches!(kind, ExprKind::Call(..)),
        });
        result.walk(&mut |_| size += 1);
        (known && size <= LARGEST_STEP).then_some(result)
    };
    for node in nodes {
        match &node.kind {
            NodeKind::Assign { target, value } if target.subscripts.is_empty() => {
                values.insert(target.variable, evaluate(value, values));
            }
            NodeKind::If { condition, then, otherwise } => {
                let (test, mut skipped) = (evaluate(condition, values), values.clone());
                follow(then, values);
                follow(otherwise, &mut skipped);
                for variable in written_in(std::slice::from_ref(node)) {
                    let sides = [values.remove(&variable), skipped.remove(&variable)];
                    let Some(ty) = sides.iter().flatten().flatten().next().map(|side| side.ty) else {
                        values.insert(variable, None);
                        continue;
                    };
                    let [a, b] = sides.map(|side| side.unwrap_or(Some(load(scalar(variable, node.span), ty))));
                    let either = if a == b { a } else { (|| Some(select(test.clone()?, a?, b?)))() };
                    values.insert(variable, either);
                }
            }
            _ => values.extend(written_in(std::slice::from_ref(node)).into_iter().map(|variable| (variable, None))),
        }
    }
}

fn reads(expr: &Expr) -> Variables {
    let mut found = Variables::new();
    expr.walk_places(&mut |place| found.extend([place.variable]));
    found
}

/// The variables whose values an iteration takes over from the one before.
fn carried(state: &State, body: &[Node]) -> Variables {
    let (mut live, written) = (Variables::new(), written_in(body));
    for node in body.iter().rev() {
        let before = Exits::none().before(node, live);
        let owners = used_in(std::slice::from_ref(node)).into_iter().filter_map(|used| state.memory.owner(used));
        let local = declared_in(std::slice::from_ref(node));
        live = before
            .into_iter()
            .chain(owners.map(|(pointer, _)| pointer.address).filter(|p| !local.contains(p)))
            .collect();
    }
    &live & &written
}

/// The cycles of `node`, if it is a loop around long ones.
pub fn cycles(state: &State, node: &Node) -> Vec<Cycle> {
    let NodeKind::For { body, .. } = &node.kind else { return Vec::new() };
    if !body.iter().any(|node| node.any(&is_loop) && !is_short(node)) {
        return Vec::new();
    }
    let (carried, mut values) = (carried(state, body), Values::new());
    follow(body, &mut values);
    let next: Known = carried.iter().filter_map(|role| Some((*role, values.remove(role)??))).collect();
    let mut groups: Vec<Variables> = Vec::new();
    for (role, value) in &next {
        let mut group = reads(value);
        group.insert(*role);
        let joined: Vec<Variables> = groups.extract_if(.., |other| !other.is_disjoint(&group)).collect();
        groups.push(group.into_iter().chain(joined.into_iter().flatten()).collect());
    }
    let cycle = |group: Variables| {
        let next = group.iter().map(|role| Some((*role, next.get(role)?.clone()))).collect::<Option<Known>>()?;
        Cycle::new(group.into_iter().collect(), next)
    };
    groups.into_iter().filter(|group| group.len() <= MOST_ROLES).filter_map(cycle).collect()
}

impl Cycle {
    /// Of the values that come back, those are likeliest that take longest, differ most, and are smallest.
    fn new(roles: Vec<VarId>, next: Known) -> Option<Cycle> {
        let mut cycle = Cycle { roles, next, period: 0, samples: Vec::new() };
        let (count, mut orbits) = (cycle.roles.len() as u32, BTreeMap::<_, BTreeSet<Vec<i128>>>::new());
        for number in 0..MOST_ROLES.pow(count) {
            let first: Vec<i128> = (0..count).map(|k| (number / MOST_ROLES.pow(k) % MOST_ROLES) as i128).collect();
            let later = std::iter::successors(Some(first.clone()), |values| cycle.step(values));
            let mut orbit: Vec<Vec<i128>> = later.skip(1).take(LONGEST_PERIOD).collect();
            let Some(last) = orbit.iter().position(|values| *values == first) else { continue };
            orbit.truncate(last + 1);
            let largest = orbit.iter().flatten().map(|value| value.abs()).max();
            let rank = (orbit.len(), first.iter().collect::<BTreeSet<_>>().len(), std::cmp::Reverse(largest));
            orbits.entry(rank).or_default().extend(orbit);
        }
        let ((period, ..), samples) = orbits.pop_last()?;
        (cycle.period, cycle.samples) = (period, samples.into_iter().collect());
        (period > 1).then_some(cycle)
    }

    fn step(&self, values: &[i128]) -> Option<Vec<i128>> {
        let known = self.next.iter().zip(values).map(|((role, next), value)| (*role, Expr::int(*value, next.ty)));
        self.after(&known.collect()).values().map(constant).collect()
    }

    /// The values of the roles one iteration after `values`.
    fn after(&self, values: &Known) -> Known {
        let advanced = |(role, next): (&VarId, &Expr)| {
            let mut value = next.clone();
            substitute(&mut value, values);
            (*role, constant(&value).map_or(value, |number| Expr::int(number, next.ty)))
        };
        self.next.iter().map(advanced).collect()
    }

    /// The values of the roles in each iteration of a period, if they can be taken to come back after it.
    fn phases(&self, state: &mut State, known: &Known) -> Result<Option<Vec<Known>>> {
        let first = self.roles.iter().map(|role| Some((*role, known.get(role)?.clone()))).collect::<Option<Known>>();
        let Some(first) = first else { return Ok(None) };
        let later = std::iter::successors(Some(first.clone()), |values| Some(self.after(values)));
        let mut phases: Vec<Known> = later.take(self.period + 1).collect();
        let changed: Vec<_> = first.values().cloned().zip(phases.remove(self.period).into_values()).collect();
        let changed: Vec<_> =
            changed.into_iter().filter(|(a, b)| a != b && constant(a).is_none_or(|a| Some(a) != constant(b))).collect();
        let sources = first.values().filter_map(|value| match &value.kind {
            ExprKind::Load(place) if state.is_fixed(place.variable) => Some(place.variable),
            _ => None,
        });
        let sources: Vec<VarId> = sources.collect();
        let is_plain = sources.iter().collect::<BTreeSet<_>>().len() == self.roles.len();
        let are_pointers = self.roles.iter().any(|role| state.memory.pointer(*role).is_some());
        if !changed.is_empty() && (are_pointers || !is_plain) {
            return Ok(None);
        }
        changed.into_iter().try_for_each(|(a, b)| state.assume(apply(BinaryOp::Eq, a, b)))?;
        if is_plain && !are_pointers {
            let sample = |values: &Vec<i128>| {
                let values = values.iter().zip(first.values()).map(|(value, first)| Expr::int(*value, first.ty));
                sources.iter().copied().zip(values).collect()
            };
            state.samples.push(self.samples.iter().map(sample).collect());
        }
        Ok(Some(phases))
    }
}

impl State {
    /// Assumes an invariant comparison, which the analysis need not understand.
    pub fn assume(&mut self, test: Expr) -> isl::Result<()> {
        let truth = Linear::from(Atom::Parameter(self.parameters.intern(&test, &self.variables)));
        self.parameters.restrict(&truth.is(BinaryOp::Eq, 1).set(0)?.params()?)
    }
}

/// The replacement for `node`, if it is a counted loop with cycles. `known` has the values before it.
pub fn unroll(state: &mut State, node: &Node, known: &Known) -> Result<Option<Vec<Node>>> {
    let cycles = cycles(state, node);
    let period = cycles.iter().fold(1, |period, cycle| cycle.period.lcm(&period));
    let NodeKind::For { counter, body, .. } = &node.kind else { return Ok(None) };
    if !(2..=LONGEST_PERIOD).contains(&period) {
        return Ok(None);
    }
    let Some(trips) = Trips::of(state, node)? else { return Ok(None) };
    let mut roles: BTreeMap<VarId, Vec<Expr>> = BTreeMap::new();
    for cycle in &cycles {
        let Some(phases) = cycle.phases(state, known)? else { return Ok(None) };
        roles.extend(cycle.roles.iter().map(|role| (*role, phases.iter().map(|phase| phase[role].clone()).collect())));
    }

    let (span, period) = (node.span, period as i128);
    let assign = |role: &VarId, value| Node { span, kind: NodeKind::Assign { target: scalar(*role, span), value } };
    let round = state.add_scalar(state.name(*counter).into(), Type::INDEX, Home::Local);
    let number = |phase| {
        let first = apply(BinaryOp::Mul, index(period), load(scalar(round, span), Type::INDEX));
        apply(BinaryOp::Add, first, index(phase))
    };
    let runs = |phase| apply(BinaryOp::Lt, number(phase), trips.bound.clone());
    let iteration = |phase: i128| {
        let begin = roles.iter().map(|(role, values)| assign(role, values[phase as usize % values.len()].clone()));
        begin.chain([trips.set_counter(&number(phase))]).chain(body.iter().cloned()).collect::<Vec<_>>()
    };
    state.copies.extend((1..period).map(runs));
    let later = (1..period).map(|phase| when(runs(phase), iteration(phase), Vec::new(), span));
    let body = iteration(0).into_iter().chain(later).collect();
    let rounds =
        NodeKind::For { counter: round, declares: true, start: index(0), condition: runs(0), step: index(1), body };

    let last_values = roles.iter().map(|(role, values)| {
        // As a difference, because a parameter for the quotient stays tied to the number of trips.
        let period = index(values.len() as i128);
        let whole = apply(BinaryOp::Mul, period.clone(), apply(BinaryOp::Div, trips.bound.clone(), period));
        let rest = apply(BinaryOp::Sub, trips.bound.clone(), whole);
        let phase = |other, (phase, value): (usize, &Expr)| {
            let test = apply(BinaryOp::Eq, rest.clone(), index(phase as i128));
            state.endings.push(test.clone());
            match constant(&test) {
                Some(0) => other,
                Some(_) => value.clone(),
                None => select(test, value.clone(), other),
            }
        };
        assign(role, values.iter().enumerate().skip(1).fold(values[0].clone(), phase))
    });
    Ok(Some(trips.around(Node { span, kind: rounds }).into_iter().chain(last_values).collect()))
}
