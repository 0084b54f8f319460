//! Rewrites a run so that its bounds and subscripts speak only of counters and invariants.
//!
//! Before: `for t { int cur = t % 2; if (t < 2) continue; a[cur] = ...; }`
//! After:  `for t { if (t < 2) {} else a[t % 2] = ...; }`

mod induction;
mod pointers;
mod position;
mod rotation;
mod steps;
pub(crate) mod time_levels;
pub(crate) mod unroll;

use super::context::reasons;
use super::context::refusal::Result;
use super::context::state::State;
use crate::analysis::liveness::{Exits, Variables, remove_dead, used_in, written_in};
use crate::analysis::loops::{bound_of, is_loop};
use crate::analysis::probes::when;
use crate::analysis::substitute::{Known, substitute};
use crate::integers::{load, scalar, select};
use crate::{Expr, ExprKind, Heap, Home, Node, NodeKind, Place, VarId, Variable};
use pointers::{Blocks, Depth, assume_allocated, decided};
use rotation::Rotations;

/// The most operations in a value that is copied to its uses.
const LARGEST_VALUE: usize = 120;

pub struct Simplified {
    pub nodes: Vec<Node>,
    /// The local arrays that begin as zeros.
    pub zeroed: Variables,
    pub rotations: Rotations,
}

/// `nodes` without blocks, pointers, integer temporaries and dead assignments. `live` is what may be read afterwards.
pub fn simplify(state: &mut State, nodes: &[Node], live: &Variables) -> Result<Simplified> {
    let (mut nodes, span) = (flatten(nodes.to_vec()), nodes[0].span);
    let positions = position::keep_keys(state, &mut nodes);
    state.written = written_in(&nodes);
    let mut known = Known::new();
    let blocks = Blocks::new(state);
    let (rotating, counters) = need_first_values(state, &nodes, &blocks.moving);
    for variable in &(&rotating | &counters) | &positions {
        let scalar_variable = state.variables[variable.0].clone();
        if scalar_variable.home == Home::Program {
            let (ty, first) =
                (scalar_variable.ty, state.add_alias(variable, Variable { may_alias: false, ..scalar_variable }));
            known.insert(variable, load(scalar(first, span), ty));
        }
    }
    let (rotations, depth) = Default::default();
    let mut substitution = Substitution { state, counters: Vec::new(), rotating, rotations, blocks, depth };
    let mut nodes = substitution.list(nodes, &mut known)?;
    let Substitution { blocks, rotations, .. } = substitution;
    nodes.extend(blocks.dangling(&known).into_iter().map(|pointer| Node { span, kind: NodeKind::Declare(pointer) }));
    while remove_dead(&mut nodes, live, Exits::none()) {}
    let zeroed = blocks.finish(state, &nodes)?;
    state.written = written_in(&nodes);
    Ok(Simplified { nodes, zeroed, rotations })
}

/// The scalars that `nodes` change, and whose values on entry may have to be parameters: those that pick buffers, and
/// the counters and running indices of loops that go on from where they are.
fn need_first_values(state: &State, nodes: &[Node], moving: &Variables) -> (Variables, Variables) {
    let (mut rotating, mut counters) = (moving.clone(), Variables::new());
    for node in nodes {
        node.walk(&mut |node| {
            rotating.extend(rotation::cycles(state, node).into_iter().flat_map(|cycle| cycle.rotating));
            counters.extend(induction::stepped(state, node));
            if let NodeKind::For { counter, start, .. } = &node.kind {
                start.walk_places(&mut |place| counters.extend((place.variable == *counter).then_some(*counter)));
            }
        });
    }
    (rotating, counters)
}

fn flatten(nodes: Vec<Node>) -> Vec<Node> {
    let mut flat = Vec::new();
    for mut node in nodes {
        node.lists_mut().into_iter().for_each(|list| *list = flatten(std::mem::take(list)));
        steps::find_counter(&mut node);
        match &mut node.kind {
            NodeKind::Block(body) | NodeKind::Pieces(body) => {
                flat.append(body);
                continue;
            }
            NodeKind::For { body, .. } => remove_continues(body),
            _ => {}
        }
        flat.push(node);
    }
    flat
}

/// Moves what follows a branch that ends in `continue` to the other branch. `nodes` end an iteration.
fn remove_continues(nodes: &mut Vec<Node>) {
    let continues = |list: &Vec<Node>| list.last().is_some_and(|node| node.kind == NodeKind::Continue);
    let skips = |node: &Node| matches!(node.kind, NodeKind::If { .. }) && node.lists().into_iter().any(continues);
    if let Some(k) = nodes.iter().position(skips) {
        let rest = nodes.split_off(k + 1);
        if let Some(other) = nodes[k].lists_mut().into_iter().find(|list| !continues(list)) {
            other.extend(rest);
        }
    }
    match nodes.last_mut() {
        Some(Node { kind: NodeKind::Continue, .. }) => drop(nodes.pop()),
        Some(Node { kind: NodeKind::If { then, otherwise, .. }, .. }) => {
            remove_continues(then);
            remove_continues(otherwise);
        }
        _ => {}
    }
}

struct Substitution<'a> {
    state: &'a mut State,
    /// The counters of the loops around, where only the loop's head changes them.
    counters: Vec<VarId>,
    /// The pointers and integers that pick buffers.
    rotating: Variables,
    rotations: Rotations,
    blocks: Blocks,
    depth: Depth,
}

impl Substitution<'_> {
    fn list(&mut self, nodes: Vec<Node>, known: &mut Known) -> Result<Vec<Node>> {
        let mut done = Vec::new();
        for node in nodes {
            match self.open_choice(&node, known) {
                Some(test) => {
                    let mut either = when(test, vec![node.clone()], vec![node.clone()], node.span);
                    self.rest(&mut either, known)?;
                    done.push(either);
                }
                None => done.extend(self.node(node, known)?),
            }
        }
        Ok(done)
    }

    fn node(&mut self, mut node: Node, known: &mut Known) -> Result<Vec<Node>> {
        if let Some(counted) = steps::count_tested_value(self.state, &node) {
            self.state.written.extend(written_in(&counted));
            return self.list(counted, known);
        }
        let first_values: Known = match is_loop(&node) {
            true => self.rotating.iter().filter_map(|buffer| Some((*buffer, known.get(buffer)?.clone()))).collect(),
            false => Known::new(),
        };
        let value = |variable: VarId| Some((variable, known.get(&variable)?.clone()));
        let running: Known = induction::stepped(self.state, &node).into_iter().filter_map(value).collect();
        self.head(&mut node, known)?;
        if Heap::is_step(&node) {
            return self.blocks.step(self.state, &node, self.depth, known);
        }
        if self.has_static_head(&node)
            && let Some(copies) = unroll::unrolled(self.state, &node)
        {
            self.state.written.extend(written_in(&copies));
            return self.list(copies, known);
        }
        let replacement = match &mut node.kind {
            NodeKind::If { condition, then, otherwise } => {
                assume_allocated(self.state, condition, [then, otherwise])?;
                decided(condition).map(|holds| std::mem::take(if holds { then } else { otherwise }))
            }
            _ if first_values.is_empty() => steps::count_iterations(self.state, &node)?,
            _ => match rotation::unroll(self.state, &mut self.rotations, &node, &first_values)? {
                None => steps::count_iterations(self.state, &node)?,
                unrolled => unrolled,
            },
        };
        let replacement = match &node.kind {
            NodeKind::For { start, .. } if replacement.is_none() && !running.is_empty() && self.is_static(start) => {
                induction::solve(self.state, &node, &running, known)?
            }
            _ => replacement,
        };
        match replacement {
            Some(nodes) => self.list(nodes, known),
            None => self.rest(&mut node, known).map(|()| vec![node]),
        }
    }

    /// Whether it is a loop within another, between bounds that it cannot change.
    fn has_static_head(&self, node: &Node) -> bool {
        let NodeKind::For { counter, start, condition, .. } = &node.kind else { return false };
        let is_static = |(_, bound)| self.is_static(start) && self.is_static(bound);
        self.depth.loops > 0 && bound_of(condition, *counter).is_some_and(is_static)
    }

    /// The test that decides which buffers `node` works on, if there is one. Each side gets a copy of the node.
    fn open_choice(&self, node: &Node, known: &Known) -> Option<Expr> {
        let choice = |buffer: &VarId| match &known.get(buffer)?.kind {
            ExprKind::Select(test, ..) => Some((*buffer, (**test).clone())),
            _ => None,
        };
        let open: Vec<(VarId, Expr)> = self.rotating.iter().filter_map(choice).collect();
        if open.is_empty() {
            return None;
        }
        let used = used_in(std::slice::from_ref(node));
        let matters = |(buffer, test): &(VarId, Expr)| match self.state.memory.pointer(*buffer) {
            Some(pointer) if pointer.targets.iter().any(|target| used.contains(target)) => true,
            Some(_) => used.contains(buffer) && node.any(&is_loop),
            None => used.contains(buffer) && node.any(&is_loop) && self.rotations.endings.contains(test),
        };
        open.into_iter().find(matters).map(|(_, test)| test)
    }

    /// Substitutes in the expressions of `node` itself.
    fn head(&mut self, node: &mut Node, known: &mut Known) -> Result<()> {
        let mut lost = None;
        let mut follow = |place: &mut Place, blocks: &mut Blocks, known: &Known| {
            lost = lost.or((!blocks.resolve(self.state, place, known)).then_some(place.variable));
        };
        let mut evaluate = |expr: &mut Expr, known: &Known| {
            if !self.blocks.moving.is_empty() {
                expr.rewrite(&mut |part| {
                    if let ExprKind::Load(place) = &mut part.kind {
                        follow(place, &mut self.blocks, known);
                    }
                });
            }
            substitute(expr, known);
            expr.rewrite(&mut |part| unroll::look_up(&self.state.variables, part));
            self.blocks.settle(expr);
        };
        if let NodeKind::For { start, .. } = &mut node.kind {
            evaluate(start, known);
        }
        if is_loop(node) {
            forget(known, std::slice::from_ref(node));
        }
        let first = usize::from(matches!(node.kind, NodeKind::For { .. }));
        node.expressions_mut().into_iter().skip(first).for_each(|expr| evaluate(expr, known));
        if let NodeKind::Assign { target, .. } = &mut node.kind {
            follow(target, &mut self.blocks, known);
        }
        lost.map_or(Ok(()), |array| Err(reasons::lost_pointer(self.state.name(array), node.span).into()))
    }

    /// Substitutes in the body of a loop.
    fn body(&mut self, body: &mut Vec<Node>, known: &Known) -> Result<()> {
        self.depth.loops += 1;
        *body = self.list(std::mem::take(body), &mut known.clone())?;
        self.depth.loops -= 1;
        Ok(())
    }

    /// Substitutes in the branch that runs where the truth of `test` is `holds`.
    fn branch(&mut self, nodes: &mut Vec<Node>, test: &Expr, holds: bool, known: &mut Known) -> Result<()> {
        for (_, value) in known.iter_mut().filter(|(variable, _)| self.rotating.contains(variable)) {
            value.rewrite(&mut |part| match &part.kind {
                ExprKind::Select(condition, a, b) if **condition == *test => {
                    *part = (**if holds { a } else { b }).clone()
                }
                _ => {}
            });
        }
        self.depth.branches += 1;
        *nodes = self.list(std::mem::take(nodes), known)?;
        self.depth.branches -= 1;
        Ok(())
    }

    /// Substitutes in the lists of `node`, and learns from it.
    fn rest(&mut self, node: &mut Node, known: &mut Known) -> Result<()> {
        match &mut node.kind {
            NodeKind::Declare(variable) => drop(known.remove(variable)),
            NodeKind::Assign { target, value } => {
                known.remove(&target.variable);
                if target.subscripts.is_empty() && self.is_static(value) {
                    known.insert(target.variable, value.clone());
                }
            }
            NodeKind::For { counter, body, .. } => {
                let outer = self.counters.len();
                self.counters.extend((!written_in(body).contains(counter)).then_some(*counter));
                self.body(body, known)?;
                self.counters.truncate(outer);
            }
            NodeKind::While { body, .. } => self.body(body, known)?,
            NodeKind::If { condition, then, otherwise } => {
                let (mut taken, mut skipped) = (known.clone(), std::mem::take(known));
                self.branch(then, condition, true, &mut taken)?;
                self.branch(otherwise, condition, false, &mut skipped)?;
                for (variable, a) in taken {
                    let Some(b) = skipped.remove(&variable) else { continue };
                    let either = if a == b { a } else { select(condition.clone(), a, b) };
                    known.extend(self.is_static(&either).then_some((variable, either)));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether `value` is cheap, and the same wherever it is evaluated within the loops around.
    fn is_static(&self, value: &Expr) -> bool {
        let mut size = 0;
        value.walk(&mut |_| size += 1);
        let changes = |part: &Expr| {
            matches!(&part.kind, ExprKind::Load(place)
                if !self.state.is_fixed(place.variable) && !self.counters.contains(&place.variable)
                    && !self.blocks.holds(place.variable))
        };
        let is_copy = !value.any(&|part| {
            !matches!(part.kind, ExprKind::Load(_) | ExprKind::Convert(_) | ExprKind::Int(_) | ExprKind::Real(_))
        });
        let is_number = !value.any(&|part| Heap::of(part).is_some());
        is_number
            && size <= LARGEST_VALUE
            && !value.any(&changes)
            && (is_copy || !value.any(&|part| !part.ty.is_integer()))
    }
}

fn forget(known: &mut Known, nodes: &[Node]) {
    let written = written_in(nodes);
    known.retain(|variable, _| !written.contains(variable));
}
