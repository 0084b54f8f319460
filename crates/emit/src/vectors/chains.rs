//! Interleaves iterations that each follow a chain of loads, so that their misses in the cache overlap.
//!
//! Before: `k = first[i]; while (k >= 0) k = next[k]; …`
//! After:  `for r { k[r] = first[i + r] }  while (some go on) for r { if (goes_on[r]) k[r] = next[k[r]] }  for r { … }`

use super::body::{Frame, dependents, has_plain_loops, mentions};
use region::integers::{apply, constant, index};
use region::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Type, VarId, Variable, is_loop};

/// About as many misses as a core can have under way.
pub(super) const CHAINS: usize = 16;

/// The generated code's count of the chains that go on. It is zero between groups of iterations.
pub(super) const UNFINISHED: &str = "unfinished";

/// Whether a pass loads from an element that an earlier pass's load has led to.
fn follows_chain(frame: &Frame, body: &[Node]) -> bool {
    let leads_on = |node: &Node| {
        let NodeKind::Assign { target, value } = &node.kind else { return false };
        let later = dependents(frame, body, target.variable);
        frame.is_local(target.variable)
            && value.any(&|part| match &part.kind {
                ExprKind::Load(place) if !frame.is_local(place.variable) => {
                    place.subscripts.iter().any(|subscript| mentions(subscript, &later))
                }
                _ => false,
            })
    };
    body.iter().any(|node| node.any(&leads_on))
}

/// What comes before a loop, its condition, and one whole pass.
fn parts(frame: &Frame, node: &Node) -> Option<(Vec<Node>, Expr, Vec<Node>)> {
    match &node.kind {
        NodeKind::While { condition, body } => Some((Vec::new(), condition.clone(), body.clone())),
        NodeKind::For { counter, start, condition, step, body, .. } if frame.is_local(*counter) => {
            let ty = frame.variable(*counter).ty;
            let next = apply(BinaryOp::Add, frame.read(*counter), step.clone().convert(ty));
            let pass = body.iter().cloned().chain([frame.assign(*counter, next)]).collect();
            (ty.bytes() >= 4)
                .then(|| (vec![frame.assign(*counter, start.clone().convert(ty))], condition.clone(), pass))
        }
        _ => None,
    }
}

/// Whether it may leave the loop around it.
fn breaks(node: &Node) -> bool {
    node.kind == NodeKind::Break || (!is_loop(node) && node.lists().into_iter().flatten().any(breaks))
}

struct Steps<'f> {
    frame: &'f mut Frame,
    unfinished: VarId,
    nodes: Vec<Node>,
    /// The same, without the loops that run in step.
    pieces: Vec<Node>,
    has_chain: bool,
}

impl Steps<'_> {
    fn flag(&mut self, name: &str) -> VarId {
        self.frame.add(Variable::hidden(name.into(), Type::INDEX, Home::Local))
    }

    fn when(&self, flag: VarId, then: Vec<Node>) -> Node {
        self.frame.node(NodeKind::If { condition: self.frame.read(flag), then, otherwise: Vec::new() })
    }

    /// `nodes`, in which a `break` clears `flag` and so skips the rest.
    fn without_breaks(&self, nodes: &[Node], flag: VarId) -> Vec<Node> {
        let Some(at) = nodes.iter().position(breaks) else { return nodes.to_vec() };
        let mut node = nodes[at].clone();
        node.lists_mut().into_iter().for_each(|list| *list = self.without_breaks(list, flag));
        let node = if node.kind == NodeKind::Break { self.frame.assign(flag, index(0)) } else { node };
        let rest = (at + 1 < nodes.len()).then(|| self.when(flag, self.without_breaks(&nodes[at + 1..], flag)));
        nodes[..at].iter().cloned().chain([node]).chain(rest).collect()
    }

    fn push(&mut self, nodes: Vec<Node>) {
        self.pieces.extend(nodes.clone());
        self.nodes.extend(nodes);
    }

    /// Adds nodes that run while `is_open` is set.
    fn list(&mut self, nodes: &[Node], is_open: VarId) {
        for node in nodes {
            match parts(self.frame, node).filter(|parts| follows_chain(self.frame, &parts.2)) {
                // It only serves to be left, as the body of a kernel that speculates does.
                Some((first, condition, pass))
                    if constant(&condition) == Some(1)
                        && pass.last().is_some_and(|last| last.kind == NodeKind::Break) =>
                {
                    let is_inside = self.flag("is_inside");
                    self.push([first, vec![self.frame.assign(is_inside, self.frame.read(is_open))]].concat());
                    self.list(&pass, is_inside);
                }
                Some(parts) => self.chain(parts, is_open),
                None => self.push(vec![self.when(is_open, self.without_breaks(std::slice::from_ref(node), is_open))]),
            }
        }
    }

    fn chain(&mut self, (first, condition, pass): (Vec<Node>, Expr, Vec<Node>), is_open: VarId) {
        let goes_on = self.flag("goes_on");
        let (frame, unfinished) = (&*self.frame, self.unfinished);
        let test = frame.assign(goes_on, condition.convert(Type::Bool).convert(Type::INDEX));
        let count = |more: Expr| frame.assign(unfinished, apply(BinaryOp::Add, frame.read(unfinished), more));
        let start = self.when(is_open, [first, vec![test.clone()]].concat());
        let before = vec![frame.assign(goes_on, index(0)), start, count(frame.read(goes_on))];
        let mut pass = self.without_breaks(&[pass, vec![test]].concat(), goes_on);
        pass.push(count(apply(BinaryOp::Sub, frame.read(goes_on), index(1))));
        let body = vec![self.when(goes_on, pass)];
        let in_step = frame.node(NodeKind::While { condition: frame.read(unfinished), body: body.clone() });
        self.push(before);
        self.pieces.extend(body);
        self.nodes.push(in_step);
        self.has_chain = true;
    }
}

/// One iteration, in which each loop along a chain runs until all [`UNFINISHED`] ones have ended. None if it has none.
pub(super) fn in_step(frame: &mut Frame, nodes: &[Node]) -> Option<Vec<Node>> {
    if !nodes.iter().any(|node| is_loop(node) && follows_chain(frame, node.lists()[0])) {
        return None;
    }
    let are_small = frame.locals(nodes).iter().all(|local| frame.variable(*local).is_small());
    let unfinished = frame.named(UNFINISHED, Home::Program);
    let mut steps = Steps { frame, unfinished, nodes: Vec::new(), pieces: Vec::new(), has_chain: false };
    let always = steps.flag("always");
    steps.push(vec![steps.frame.assign(always, index(1))]);
    steps.list(nodes, always);
    (steps.has_chain && are_small && has_plain_loops(&steps.pieces)).then_some(steps.nodes)
}
