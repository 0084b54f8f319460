//! Cuts a run into statements.
//!
//! Affine loops and conditions become domains. All else stays in bodies, and neighbours that pass a short-lived
//! scalar to each other share one, so that the scalar needs no storage and causes no dependence.

pub(crate) mod accesses;
pub(crate) mod inspect;
pub(crate) mod speculate;
pub(crate) mod zeros;

use super::context::counted::Counted;
use super::context::options::{MOST_LOOPS, MOST_STATEMENTS};
use super::context::reasons;
use super::context::refusal::{Refusal, Result};
use super::context::scope::{Draft, Scope};
use super::context::state::State;
use super::delinearise::subscripts::Delinearised;
use super::simplify::Simplified;
use crate::analysis::liveness::{Exits, Variables, used_in, written_in};
use crate::analysis::loops::{is_long_loop, is_loop, is_short, runs_through};
use crate::analysis::slicing::deciding;
use crate::analysis::substitute::rename;
use crate::integers::{counter, load, scalar};
use crate::{Access, ExprKind, Home, Node, NodeKind, Span, VarId};
use accesses::Subscripts;
use isl::Dim;
use std::collections::BTreeMap;

/// Which neighbours become one statement.
#[derive(Clone, Copy, PartialEq)]
pub enum Grain {
    /// Those that share a short-lived scalar.
    Fine,
    /// All that no modelled loop separates, for when there would be too many statements.
    WholeBodies,
}

/// A run, cut into statements.
#[derive(Default)]
pub struct Cut {
    pub drafts: Vec<Draft>,
    /// For each local of the run, the number of modelled loops around its declaration.
    pub declared: BTreeMap<VarId, usize>,
    pub subscripts: Subscripts,
}

/// The statements of `run`, after which the variables in `live` may be read.
pub fn cut(state: &mut State, run: &Simplified, arrays: &Delinearised, live: &Variables, grain: Grain) -> Result<Cut> {
    let mut cutter = Cutter { state, grain, zeroed: &run.zeroed, narrow: &arrays.narrow, cut: Cut::default() };
    cutter.list(&run.nodes, &Scope::outermost()?, live)?;
    Ok(cutter.cut)
}

/// Whether `node` is an innermost loop whose subscripts follow from a scalar that each iteration hands to the next.
/// Kept in one statement with what starts that scalar, it can be sampled.
fn chases(node: &Node, live: &Variables) -> bool {
    let NodeKind::For { counter, body, .. } = &node.kind else { return false };
    let mut subscripts = Variables::new();
    node.walk_places(&mut |place, _| {
        place.subscripts.iter().for_each(|part| part.walk_places(&mut |used| subscripts.extend([used.variable])));
    });
    let mut carried = false;
    for part in deciding(body, subscripts) {
        part.walk_places(&mut |place, write| {
            carried |=
                write && place.subscripts.is_empty() && place.variable != *counter && live.contains(&place.variable);
        });
    }
    carried && !body.iter().any(|part| part.any(&is_long_loop))
}

/// A node that is not part of a statement.
enum Frame {
    Loop(Counted),
    Branch([Scope; 2]),
}

struct Cutter<'a> {
    state: &'a mut State,
    grain: Grain,
    zeroed: &'a Variables,
    narrow: &'a BTreeMap<VarId, usize>,
    cut: Cut,
}

impl Cutter<'_> {
    fn list(&mut self, nodes: &[Node], scope: &Scope, after: &Variables) -> Result<()> {
        if nodes.is_empty() || self.state.parameters.rules_out(&scope.domain)? {
            return Ok(());
        }
        let live = Exits::none().between(nodes, after);
        let mut start = 0;
        for (k, node) in nodes.iter().enumerate() {
            if self.is_zeroed(node) {
                self.straight(&nodes[start..k], &live[start..=k], scope)?;
                self.remove_declarations(&mut vec![node.clone()], scope.depth());
                let (span, loops, domain) = (node.span, scope.loops.clone(), scope.domain.clone());
                self.push(Draft { span, loops, domain, body: vec![node.clone()], accesses: Vec::new(), coarse: None })?;
                start = k + 1;
                continue;
            }
            let is_in_body =
                is_short(node) && (scope.depth() > 0 || !node.any(&is_loop)) && !node.any(&|part| self.is_zeroed(part));
            let is_chase = self.state.options.speculate && scope.depth() > 0 && chases(node, &live[k]);
            if !is_in_body
                && !is_chase
                && let Some(frame) = self.frame(node, scope)?
            {
                self.straight(&nodes[start..k], &live[start..=k], scope)?;
                self.enter(node, frame, scope, &live[k + 1])?;
                start = k + 1;
            }
        }
        self.straight(&nodes[start..], &live[start..], scope)
    }

    /// Whether `node` declares an array that begins as zeros. It is a draft of its own, which `zeros` completes.
    fn is_zeroed(&self, node: &Node) -> bool {
        matches!(node.kind, NodeKind::Declare(variable) if self.zeroed.contains(&variable))
    }

    fn frame(&mut self, node: &Node, scope: &Scope) -> Result<Option<Frame>> {
        Ok(match &node.kind {
            NodeKind::If { condition, .. } => match self.state.condition(condition, scope)? {
                Some(holds) => Some(Frame::Branch(scope.split(&holds)?)),
                None => None,
            },
            _ if runs_through(node) && scope.depth() < MOST_LOOPS => self.state.count(node, scope)?.map(Frame::Loop),
            _ => None,
        })
    }

    fn enter(&mut self, node: &Node, frame: Frame, scope: &Scope, after: &Variables) -> Result<()> {
        let counted = match frame {
            Frame::Loop(counted) => counted,
            Frame::Branch(scopes) => {
                return node
                    .lists()
                    .into_iter()
                    .zip(&scopes)
                    .try_for_each(|(list, scope)| self.list(list, scope, after));
            }
        };
        Exits::none().inside(node, after, |_, head| self.list(node.lists()[0], &counted.inside, head))?;
        let variable = counted.inside.counters[scope.depth()].0;
        if after.contains(&variable) {
            let value = counted.last_value(self.state)?.convert(self.state.variables[variable.0].ty);
            let span = node.span;
            let relation = scope.domain.identity()?.project_out(Dim::Out, 0, scope.depth())?;
            let accesses = vec![Access { variable, write: true, relation, must: true, span }];
            let body = vec![Node { span, kind: NodeKind::Assign { target: scalar(variable, span), value } }];
            let (loops, domain) = (scope.loops.clone(), scope.domain.clone());
            self.push(Draft { span, loops, domain, body, accesses, coarse: None })?;
        }
        Ok(())
    }

    /// Nodes without a modelled loop; `live` has the variables that are live before each, and after the last.
    fn straight(&mut self, nodes: &[Node], live: &[Variables], scope: &Scope) -> Result<()> {
        let mut joined = vec![false; live.len()];
        for variable in written_in(nodes).into_iter().filter(|variable| self.state.can_be_local(*variable, self.zeroed))
        {
            let dead: Vec<usize> = (0..live.len()).filter(|k| !live[*k].contains(&variable)).collect();
            dead.windows(2).for_each(|pair| joined[pair[0] + 1..pair[1]].fill(true));
        }
        if self.grain == Grain::WholeBodies && !nodes.is_empty() {
            joined[1..nodes.len()].fill(true);
        }
        let cuts: Vec<usize> = (0..live.len()).filter(|k| !joined[*k]).collect();
        for pair in cuts.windows(2) {
            let (group, before, after) = (&nodes[pair[0]..pair[1]], &live[pair[0]], &live[pair[1]]);
            if let [node @ Node { kind: NodeKind::If { .. }, .. }] = group
                && let Some(frame) = self.frame(node, scope)?
            {
                self.enter(node, frame, scope, after)?;
            } else {
                self.statement(group, scope, &(before | after))?;
            }
        }
        Ok(())
    }

    /// Makes one statement of `group`. The variables in `shared` bring a value in or take one out.
    fn statement(&mut self, group: &[Node], scope: &Scope, shared: &Variables) -> Result<()> {
        if let Some(node) = group.iter().find(|node| node.any(&|part| self.is_zeroed(part))) {
            return Err(reasons::conditional_zeros(node.span).into());
        }
        let mut body = group.to_vec();
        self.remove_declarations(&mut body, scope.depth());
        let Some(span) = enclosing(&body) else { return Ok(()) };
        let hidden_loop = body.iter().find_map(|node| reasons::hidden_loop(self.state, node, scope.depth()));
        if let (0, Some(reason)) = (scope.depth(), &hidden_loop) {
            return Err(reason.clone().into());
        }
        let private = &(&written_in(group) & &used_in(&body)) - shared;
        let mut locals = Vec::new();
        for variable in
            private.into_iter().filter(|variable| self.state.can_be_local(*variable, self.zeroed)).collect::<Vec<_>>()
        {
            let local = self.state.add_like(variable, Home::Local);
            body.iter_mut().for_each(|node| rename(node, variable, local));
            locals.push(local);
        }
        self.make_counters_local(&mut body, &mut locals);
        let (accesses, vague) =
            accesses::collect(self.state, &mut self.cut.subscripts, self.narrow, &mut body, scope, &locals)?;
        for node in &mut body {
            node.rewrite_expressions(&mut |expr| {
                if let ExprKind::Load(place) = &expr.kind
                    && let Some(value) = scope.counter(place.variable)
                {
                    *expr = self.state.expr(value, &counter).convert(expr.ty);
                }
            });
        }
        body.splice(0..0, locals.into_iter().map(|local| Node { span, kind: NodeKind::Declare(local) }));
        let (loops, domain) = (scope.loops.clone(), scope.domain.clone());
        self.push(Draft { span, loops, domain, body, accesses, coarse: hidden_loop.or(vague) })
    }

    fn push(&mut self, draft: Draft) -> Result<()> {
        self.cut.drafts.push(draft);
        if self.cut.drafts.len() > MOST_STATEMENTS { Err(Refusal::TooLarge) } else { Ok(()) }
    }

    fn remove_declarations(&mut self, nodes: &mut Vec<Node>, depth: usize) {
        nodes.retain_mut(|node| {
            node.lists_mut().into_iter().for_each(|list| self.remove_declarations(list, depth));
            match &mut node.kind {
                NodeKind::For { declares, .. } => *declares = false,
                NodeKind::Declare(variable) => {
                    let known = self.cut.declared.entry(*variable).or_insert(depth);
                    *known = depth.min(*known);
                    return false;
                }
                _ => {}
            }
            true
        });
    }

    /// A counter takes no subscript, so a loop whose counter outlives the statement counts in a local and copies it.
    fn make_counters_local(&mut self, nodes: &mut Vec<Node>, locals: &mut Vec<VarId>) {
        for k in (0..nodes.len()).rev() {
            if let NodeKind::For { counter, start, .. } = &nodes[k].kind
                && !locals.contains(counter)
            {
                let (counter, first, span) = (*counter, start.clone(), nodes[k].span);
                let local = self.state.add_like(counter, Home::Local);
                locals.push(local);
                rename(&mut nodes[k], counter, local);
                let value = load(scalar(local, span), first.ty);
                *nodes[k].expressions_mut()[0] = first;
                nodes.insert(k + 1, Node { span, kind: NodeKind::Assign { target: scalar(counter, span), value } });
            }
            nodes[k].lists_mut().into_iter().for_each(|list| self.make_counters_local(list, locals));
        }
    }
}

/// From the first of `nodes` to the last. Inlined nodes lie elsewhere in the file, and then the last one stands for
/// all.
pub fn enclosing(nodes: &[Node]) -> Option<Span> {
    let last = nodes.last()?.span;
    let in_order = nodes.windows(2).all(|pair| pair[0].span.start <= pair[1].span.start);
    Some(if in_order { Span { end: last.end, ..nodes[0].span } } else { last })
}
