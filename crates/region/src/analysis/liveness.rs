//! Which variables may still be read, from the tree alone. It errs towards live: no write to an array kills it.

use crate::{Expr, Home, Node, NodeKind, Region, VarId};
use std::cell::RefCell;
use std::collections::BTreeSet;

pub type Variables = BTreeSet<VarId>;

/// What is live where control can jump to.
#[derive(Clone, Copy)]
pub struct Exits<'a> {
    on_break: &'a Variables,
    on_continue: &'a Variables,
    /// At any opaque node, since each might jump to any other, or out of the region. It grows as they are met.
    anywhere: Option<&'a RefCell<Variables>>,
}

static NOTHING: Variables = Variables::new();

impl<'a> Exits<'a> {
    /// For nodes without opaque ones, outside any loop.
    pub fn none() -> Exits<'a> {
        Exits { on_break: &NOTHING, on_continue: &NOTHING, anywhere: None }
    }

    pub fn with_jumps(anywhere: &'a RefCell<Variables>) -> Exits<'a> {
        Exits { anywhere: Some(anywhere), ..Exits::none() }
    }

    /// What is live before each of `nodes`, and last of all `after`.
    pub fn between(self, nodes: &[Node], after: &Variables) -> Vec<Variables> {
        let mut live = vec![after.clone(); nodes.len() + 1];
        for (k, node) in nodes.iter().enumerate().rev() {
            live[k] = self.before(node, live[k + 1].clone());
        }
        live
    }

    fn before_all(self, nodes: &[Node], after: Variables) -> Variables {
        nodes.iter().rev().fold(after, |live, node| self.before(node, live))
    }

    pub fn before(self, node: &Node, mut live: Variables) -> Variables {
        match &node.kind {
            NodeKind::Declare(variable) => {
                live.remove(variable);
            }
            NodeKind::Assign { target, .. } => {
                if target.subscripts.is_empty() {
                    live.remove(&target.variable);
                }
                add_reads(&mut live, node.expressions());
            }
            NodeKind::For { counter, start, .. } => {
                live = self.at_head(node, &live);
                live.remove(counter);
                add_reads(&mut live, [start]);
            }
            NodeKind::While { .. } => live = self.at_head(node, &live),
            NodeKind::If { condition, then, otherwise } => {
                let taken = self.before_all(then, live.clone());
                live = self.before_all(otherwise, live);
                live.extend(taken);
                add_reads(&mut live, [condition]);
            }
            NodeKind::Break => live = self.on_break.clone(),
            NodeKind::Continue => live = self.on_continue.clone(),
            NodeKind::Block(body) | NodeKind::Pieces(body) => live = self.before_all(body, live),
            NodeKind::Opaque { inside, .. } => {
                live.extend(self.on_break.iter().chain(self.on_continue));
                for list in inside {
                    live.extend(self.before_all(list, Variables::new()));
                }
                if let Some(anywhere) = self.anywhere {
                    anywhere.borrow_mut().extend(live);
                    live = anywhere.borrow().clone();
                }
            }
        }
        live
    }

    /// What is live at the end of an iteration. One pass is enough: a second could only find the same reads.
    fn at_head(self, node: &Node, after: &Variables) -> Variables {
        let mut live = after.clone();
        match &node.kind {
            NodeKind::For { counter, condition, step, .. } => {
                live.insert(*counter);
                add_reads(&mut live, [condition, step]);
            }
            _ => add_reads(&mut live, node.expressions()),
        }
        let inside = Exits { on_break: after, on_continue: &live, anywhere: self.anywhere };
        let first = inside.before_all(node.lists()[0], live.clone());
        live.extend(first);
        live
    }

    /// Calls `work` with the exits of the lists within `node`, and with what is live at their ends.
    pub fn inside<T>(self, node: &Node, after: &Variables, work: impl FnOnce(Exits, &Variables) -> T) -> T {
        match &node.kind {
            NodeKind::For { .. } | NodeKind::While { .. } => {
                let head = self.at_head(node, after);
                work(Exits { on_break: after, on_continue: &head, anywhere: self.anywhere }, &head)
            }
            NodeKind::Opaque { .. } => {
                let live = self.before(node, after.clone());
                work(Exits { on_break: &live, on_continue: &live, anywhere: self.anywhere }, &live)
            }
            _ => work(self, after),
        }
    }
}

fn add_reads<'a>(live: &mut Variables, expressions: impl IntoIterator<Item = &'a Expr>) {
    for expr in expressions {
        expr.walk_places(&mut |place| live.extend([place.variable]));
    }
}

/// What is live when the region ends or jumps: all that unseen code reads, and all that a later entry does.
pub fn at_exits(region: &Region) -> RefCell<Variables> {
    let observed = (0..region.variables.len()).map(VarId).filter(|id| region.variables[id.0].observed);
    let live = RefCell::new(observed.collect::<Variables>());
    loop {
        let known = live.borrow().clone();
        let on_entry = Exits::with_jumps(&live).before_all(&region.body, known.clone());
        live.borrow_mut().extend(on_entry.into_iter().filter(|id| region.variables[id.0].home == Home::Program));
        if live.borrow().len() == known.len() {
            return live;
        }
    }
}

/// The variables that `nodes` declare, at any depth.
pub fn declared_in(nodes: &[Node]) -> Variables {
    let mut declared = Variables::new();
    for node in nodes {
        node.walk(&mut |node| {
            if let NodeKind::Declare(variable) | NodeKind::For { counter: variable, declares: true, .. } = node.kind {
                declared.insert(variable);
            }
        });
    }
    declared
}

/// The variables that `nodes` write or declare.
pub fn written_in(nodes: &[Node]) -> Variables {
    let mut written = declared_in(nodes);
    nodes.iter().for_each(|node| node.walk_variables(&mut |variable, write| written.extend(write.then_some(variable))));
    written
}

/// The variables that `nodes` read or write.
pub fn used_in(nodes: &[Node]) -> Variables {
    let mut used = Variables::new();
    nodes.iter().for_each(|node| node.walk_variables(&mut |variable, _| used.extend([variable])));
    used
}

/// Whether `node` holds a `break` or `continue` of a loop around it.
pub fn leaves_loop(node: &Node) -> bool {
    match node.kind {
        NodeKind::Break | NodeKind::Continue => true,
        NodeKind::For { .. } | NodeKind::While { .. } => false,
        _ => node.lists().into_iter().flatten().any(leaves_loop),
    }
}

/// Removes assignments to scalars that nobody reads, and says whether there were any.
pub fn remove_dead(nodes: &mut Vec<Node>, after: &Variables, exits: Exits) -> bool {
    let (mut live, mut removed) = (after.clone(), false);
    for k in (0..nodes.len()).rev() {
        if !nodes[k].lists().is_empty() {
            removed |= exits.inside(&nodes[k].clone(), &live, |exits, after| {
                nodes[k]
                    .lists_mut()
                    .into_iter()
                    .filter_map(|list| remove_dead(list, after, exits).then_some(()))
                    .count()
                    > 0
            });
        }
        let dead = match &nodes[k].kind {
            NodeKind::Assign { target, .. } => target.subscripts.is_empty() && !live.contains(&target.variable),
            NodeKind::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).all(|node| matches!(node.kind, NodeKind::Declare(_)))
            }
            _ => false,
        };
        if dead {
            nodes.remove(k);
            removed = true;
        } else {
            live = exits.before(&nodes[k], live);
        }
    }
    removed
}
