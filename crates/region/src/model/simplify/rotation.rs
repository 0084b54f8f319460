//! Loops that swap or rotate buffers, unrolled until every buffer is back in its place.
//!
//! Before: `for (t = 0; t < steps; t++) { u[new] = f(u[old]); swap(old, new); }`
//! After:  `for (k = 0; 2 * k < steps; k++) { u[new] = f(u[old]); if (2 * k + 1 < steps) u[old] = f(u[new]); }`,
//!         and then `old` and `new` get their last values.
//!
//! A buffer is picked by a pointer or an integer. The period of integers such as `(cur + 1) % 3` is found by trying
//! small values, and it is then assumed of the real ones.

use super::steps::Trips;
use crate::analysis::liveness::{Exits, Variables, declared_in, used_in, written_in};
use crate::analysis::loops::{is_loop, is_short};
use crate::analysis::probes::when;
use crate::analysis::substitute::{Known, substitute};
use crate::integers::{apply, constant, index, load, scalar, select};
use crate::model::context::refusal::Result;
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Type, VarId};
use num_integer::Integer;
use std::collections::{BTreeMap, BTreeSet};

const LONGEST_PERIOD: usize = 6;

/// The most buffers that take values from each other, and the number of small values that are tried for each.
const MOST_BUFFERS: usize = 4;

/// The most operations in the next value of a buffer.
const LARGEST_STEP: usize = 24;

/// Buffers that take values from each other.
pub struct Cycle {
    pub rotating: Vec<VarId>,
    /// Their values after an iteration, in those before it.
    next: Known,
    period: usize,
    /// The likeliest values for `rotating`.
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
    let next: Known = carried.iter().filter_map(|buffer| Some((*buffer, values.remove(buffer)??))).collect();
    let mut groups: Vec<Variables> = Vec::new();
    for (buffer, value) in &next {
        let mut group = reads(value);
        group.insert(*buffer);
        let joined: Vec<Variables> = groups.extract_if(.., |other| !other.is_disjoint(&group)).collect();
        groups.push(group.into_iter().chain(joined.into_iter().flatten()).collect());
    }
    let cycle = |group: Variables| {
        let next = group.iter().map(|buffer| Some((*buffer, next.get(buffer)?.clone()))).collect::<Option<Known>>()?;
        Cycle::new(group.into_iter().collect(), next)
    };
    groups.into_iter().filter(|group| group.len() <= MOST_BUFFERS).filter_map(cycle).collect()
}

impl Cycle {
    /// Of the values that come back, those are likeliest that take longest, differ most, and are smallest.
    fn new(rotating: Vec<VarId>, next: Known) -> Option<Cycle> {
        let mut cycle = Cycle { rotating, next, period: 0, samples: Vec::new() };
        let (count, mut orbits) = (cycle.rotating.len() as u32, BTreeMap::<_, BTreeSet<Vec<i128>>>::new());
        for number in 0..MOST_BUFFERS.pow(count) {
            let first: Vec<i128> = (0..count).map(|k| (number / MOST_BUFFERS.pow(k) % MOST_BUFFERS) as i128).collect();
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
        let known = self.next.iter().zip(values).map(|((buffer, next), value)| (*buffer, Expr::int(*value, next.ty)));
        self.after(&known.collect()).values().map(constant).collect()
    }

    /// The values of the buffers one iteration after `values`.
    fn after(&self, values: &Known) -> Known {
        let advanced = |(buffer, next): (&VarId, &Expr)| {
            let mut value = next.clone();
            substitute(&mut value, values);
            (*buffer, constant(&value).map_or(value, |number| Expr::int(number, next.ty)))
        };
        self.next.iter().map(advanced).collect()
    }

    /// The values of the buffers in each iteration of a period, if they can be taken to come back after it.
    fn phases(&self, state: &mut State, rotations: &mut Rotations, known: &Known) -> Result<Option<Vec<Known>>> {
        let first =
            self.rotating.iter().map(|buffer| Some((*buffer, known.get(buffer)?.clone()))).collect::<Option<Known>>();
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
        let is_plain = sources.iter().collect::<BTreeSet<_>>().len() == self.rotating.len();
        let are_pointers = self.rotating.iter().any(|buffer| state.memory.pointer(*buffer).is_some());
        if !changed.is_empty() && (are_pointers || !is_plain) {
            return Ok(None);
        }
        changed.into_iter().try_for_each(|(a, b)| state.assume(apply(BinaryOp::Eq, a, b)))?;
        if is_plain && !are_pointers {
            let sample = |values: &Vec<i128>| {
                let values = values.iter().zip(first.values()).map(|(value, first)| Expr::int(*value, first.ty));
                sources.iter().copied().zip(values).collect()
            };
            rotations.samples.push(self.samples.iter().map(sample).collect());
        }
        Ok(Some(phases))
    }
}

/// The replacement for `node`, if it is a counted loop with cycles. `known` has the values before it.
pub fn unroll(state: &mut State, rotations: &mut Rotations, node: &Node, known: &Known) -> Result<Option<Vec<Node>>> {
    let cycles = cycles(state, node);
    let period = cycles.iter().fold(1, |period, cycle| cycle.period.lcm(&period));
    let NodeKind::For { counter, body, .. } = &node.kind else { return Ok(None) };
    if !(2..=LONGEST_PERIOD).contains(&period) {
        return Ok(None);
    }
    let Some(trips) = Trips::of(state, node)? else { return Ok(None) };
    let mut rotating: BTreeMap<VarId, Vec<Expr>> = BTreeMap::new();
    for cycle in &cycles {
        let Some(phases) = cycle.phases(state, rotations, known)? else { return Ok(None) };
        rotating.extend(
            cycle.rotating.iter().map(|buffer| (*buffer, phases.iter().map(|phase| phase[buffer].clone()).collect())),
        );
    }

    let (span, period) = (node.span, period as i128);
    let assign = |buffer: &VarId, value| Node { span, kind: NodeKind::Assign { target: scalar(*buffer, span), value } };
    let round = state.add_scalar(state.name(*counter).into(), Type::INDEX, Home::Local);
    let number = |phase| {
        let first = apply(BinaryOp::Mul, index(period), load(scalar(round, span), Type::INDEX));
        apply(BinaryOp::Add, first, index(phase))
    };
    let runs = |phase| apply(BinaryOp::Lt, number(phase), trips.bound.clone());
    let iteration = |phase: i128| {
        let begin =
            rotating.iter().map(|(buffer, values)| assign(buffer, values[phase as usize % values.len()].clone()));
        begin.chain([trips.set_counter(&number(phase))]).chain(body.iter().cloned()).collect::<Vec<_>>()
    };
    rotations.copies.extend((1..period).map(runs));
    let later = (1..period).map(|phase| when(runs(phase), iteration(phase), Vec::new(), span));
    let body = iteration(0).into_iter().chain(later).collect();
    let rounds =
        NodeKind::For { counter: round, declares: true, start: index(0), condition: runs(0), step: index(1), body };

    let last_values = rotating.iter().map(|(buffer, values)| {
        // As a difference, because a parameter for the quotient stays tied to the number of trips.
        let period = index(values.len() as i128);
        let whole = apply(BinaryOp::Mul, period.clone(), apply(BinaryOp::Div, trips.bound.clone(), period));
        let rest = apply(BinaryOp::Sub, trips.bound.clone(), whole);
        let phase = |other, (phase, value): (usize, &Expr)| {
            let test = apply(BinaryOp::Eq, rest.clone(), index(phase as i128));
            rotations.endings.push(test.clone());
            match constant(&test) {
                Some(0) => other,
                Some(_) => value.clone(),
                None => select(test, value.clone(), other),
            }
        };
        assign(buffer, values.iter().enumerate().skip(1).fold(values[0].clone(), phase))
    });
    Ok(Some(trips.around(Node { span, kind: rounds }).into_iter().chain(last_values).collect()))
}

/// What unrolling has left for later passes to know.
#[derive(Default)]
pub struct Rotations {
    /// The conditions on the later copies of the bodies.
    pub copies: Vec<Expr>,
    /// The tests of which copy ran last.
    pub endings: Vec<Expr>,
    /// For each cycle of integers.
    pub samples: Vec<Samples>,
}
