//! Loops that stay as written, and through which the arrays of their kernels can remain on the ranks.
//!
//! Between two calls of kernels, such a loop may compute with scalars, test them, print them and swap pointers. Before
//! a statement that might use an array, and after the loop, an inserted call brings the arrays back to rank 0. A loop
//! in which that would happen in every pass has no residency.

use crate::analysis::loops::is_loop;
use crate::{Heap, Home, InsertionPoints, Label, Node, NodeKind, Region, Remark, Span, VarId};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Residency {
    /// Of the loop.
    pub span: Span,
    /// The spans of the kernels that leave their results on the ranks.
    pub kernels: Vec<Span>,
    /// The statements and other kernels before which the arrays must be back.
    pub returns: Vec<Span>,
    pub watches: Vec<Watch>,
}

/// A scalar that the loop uses between its kernels, and that might lie within an array.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Watch {
    pub variable: VarId,
    pub written: bool,
}

/// Where a call is added to the user's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Before a statement, or before the call of a kernel.
    Before,
    /// Wherever a loop ends.
    After,
    /// Before the source runs in the place of a kernel.
    Instead,
}

/// A call of a function without arguments or result.
#[derive(Clone, Debug)]
pub struct Insertion {
    pub span: Span,
    pub moment: Moment,
    pub function: String,
}

/// The span of a kernel, and why its results must go back after each call if they must.
pub type ResidentKernel = (Span, Option<String>);

/// The outermost residencies of a region, and a remark for each loop around kernels that has none.
pub fn residencies(
    region: &Region,
    kernels: &[ResidentKernel],
    insertion_points: &InsertionPoints,
) -> (Vec<Residency>, Vec<Remark>) {
    let mut search = Search { region, kernels, insertion_points, residencies: Vec::new(), remarks: Vec::new() };
    region.body.iter().for_each(|node| search.node(node));
    (search.residencies, search.remarks)
}

struct Search<'a> {
    region: &'a Region,
    kernels: &'a [ResidentKernel],
    insertion_points: &'a InsertionPoints,
    residencies: Vec<Residency>,
    remarks: Vec<Remark>,
}

fn holds(outer: Span, inner: Span) -> bool {
    outer.start <= inner.start && inner.start < inner.end && inner.end <= outer.end
}

impl<'a> Search<'a> {
    fn kernel_of(&self, node: &Node) -> Option<&'a ResidentKernel> {
        self.kernels.iter().find(|(span, _)| holds(*span, node.span))
    }

    fn node(&mut self, node: &Node) {
        let has_kernels = self.kernels.iter().any(|(span, _)| holds(node.span, *span));
        let is_part = node.span.start == node.span.end;
        if self.kernel_of(node).is_some() || !(has_kernels || is_part) || matches!(node.kind, NodeKind::Pieces(_)) {
            return;
        }
        // A loop whose bounds need variables of their own lies in a block with those.
        let is_framed = matches!(&node.kind, NodeKind::Block(parts)
            if parts.iter().any(|part| is_loop(part) && part.span.start == part.span.end));
        let mut rest = Vec::from_iter(node.lists().into_iter().flatten());
        if has_kernels && (is_loop(node) || is_framed) && self.insertion_points.after.contains(&node.span) {
            let mut pass = Pass::new(self, node);
            match pass.node(node, false) {
                Err(obstacle) => self.remarks.push(obstacle.remark(node.span)),
                Ok(()) if pass.found.kernels.is_empty() => {}
                Ok(()) => {
                    let Found { kernels, returns, excluded, watched } = pass.found;
                    let watches = watched.into_iter().map(|(variable, written)| Watch { variable, written }).collect();
                    self.residencies.push(Residency { span: node.span, kernels, returns, watches });
                    rest = excluded;
                }
            }
        }
        rest.into_iter().for_each(|inner| self.node(inner));
    }
}

/// A statement before which the arrays must be back.
struct Obstacle {
    span: Span,
    why: String,
}

impl Obstacle {
    fn remark(self, around: Span) -> Remark {
        let (line, why) = (self.span.line, &self.why);
        Remark {
            labels: vec![Label { span: self.span, text: "needs the arrays on rank 0".into() }],
            help: Some("without markers, `--auto` keeps arrays on the ranks around such statements".into()),
            ..Remark::missed(around, format!("arrays go back to rank 0 in every pass, for line {line}: {why}"))
        }
    }
}

#[derive(Clone, Default)]
struct Found<'n> {
    kernels: Vec<Span>,
    returns: Vec<Span>,
    /// The nodes of those returns that are no kernels. They may have residencies of their own.
    excluded: Vec<&'n Node>,
    watched: BTreeMap<VarId, bool>,
}

/// One loop, gone through.
struct Pass<'s, 'n> {
    search: &'s Search<'s>,
    /// By its kernels, and by any of its statements.
    used: BTreeSet<VarId>,
    written: BTreeSet<VarId>,
    found: Found<'n>,
}

impl<'s, 'n> Pass<'s, 'n> {
    fn new(search: &'s Search<'s>, whole: &Node) -> Pass<'s, 'n> {
        let (mut used, mut written) = (BTreeSet::new(), BTreeSet::new());
        whole.walk_variables(&mut |variable, write| written.extend(write.then_some(variable)));
        whole.walk(&mut |node| {
            if search.kernel_of(node).is_some() {
                node.walk_variables(&mut |variable, _| used.extend([variable]));
            }
        });
        Pass { search, used, written, found: Found::default() }
    }

    /// `seldom` is set under a condition, where a return need not happen in every pass.
    fn statement(&mut self, node: &'n Node, seldom: bool) -> Result<(), Obstacle> {
        let before = self.found.clone();
        let kernel = self.search.kernel_of(node);
        let Err(obstacle) = (match kernel {
            Some((span, None)) => {
                self.found.kernels.extend((!self.found.kernels.contains(span)).then_some(*span));
                Ok(())
            }
            Some((span, Some(why))) => Err(Obstacle { span: *span, why: why.clone() }),
            None => self.node(node, seldom),
        }) else {
            return Ok(());
        };
        if !seldom || !(kernel.is_some() || self.search.insertion_points.before.contains(&node.span)) {
            return Err(obstacle);
        }
        let span = kernel.map_or(node.span, |kernel| kernel.0);
        self.found = before;
        self.found.returns.extend((!self.found.returns.contains(&span)).then_some(span));
        self.found.excluded.extend(kernel.is_none().then_some(node));
        Ok(())
    }

    /// Whether it is an array that a kernel might use.
    fn is_shared_array(&self, variable: VarId) -> bool {
        let array = &self.search.region.variables[variable.0];
        !array.dimensions.is_empty()
            && !matches!(array.home, Home::Table(_))
            && (array.may_alias || self.used.contains(&variable))
    }

    fn node(&mut self, node: &'n Node, seldom: bool) -> Result<(), Obstacle> {
        match &node.kind {
            NodeKind::Pieces(_) => self.piece(node, node.span),
            kind => {
                self.head(node, node.span)?;
                let seldom = seldom || matches!(kind, NodeKind::If { .. });
                node.lists().into_iter().flatten().try_for_each(|inner| self.statement(inner, seldom))
            }
        }
    }

    /// A part of the statement at `span`.
    fn piece(&mut self, node: &'n Node, span: Span) -> Result<(), Obstacle> {
        if self.search.kernel_of(node).is_some() && self.search.insertion_points.is_call(node) {
            return self.statement(node, false);
        }
        self.head(node, span)?;
        node.lists().into_iter().flatten().try_for_each(|part| self.piece(part, span))
    }

    /// What `node` does itself, without the nodes within it.
    fn head(&mut self, node: &Node, span: Span) -> Result<(), Obstacle> {
        let mut variables = Vec::new();
        node.expressions().into_iter().for_each(|expr| expr.walk_places(&mut |place| variables.push(place.variable)));
        match &node.kind {
            _ if Heap::is_step(node) => return Err(Obstacle { span, why: "it allocates or frees memory".into() }),
            NodeKind::Assign { target, .. } => variables.push(target.variable),
            NodeKind::Declare(variable) | NodeKind::For { counter: variable, .. } => variables.push(*variable),
            NodeKind::Opaque { .. } => {
                match self.search.insertion_points.outputs.iter().find(|(output, _)| output == node) {
                    Some((_, used)) => variables.extend(used),
                    None => return Err(Obstacle { span, why: "it is not modelled".into() }),
                }
            }
            _ => {}
        }
        let name = |variable: VarId| &self.search.region.variables[variable.0].name;
        match variables.into_iter().find(|variable| !self.admit(*variable)) {
            Some(variable) => Err(Obstacle { span, why: format!("it uses `{}` outside any kernel", name(variable)) }),
            None => Ok(()),
        }
    }

    /// Whether rank 0 can use a variable while arrays are out, if need be under watch.
    fn admit(&mut self, variable: VarId) -> bool {
        let Search { region, insertion_points, .. } = self.search;
        let declared = &region.variables[variable.0];
        if !declared.dimensions.is_empty() {
            return !self.is_shared_array(variable);
        }
        if !declared.may_alias || declared.home != Home::Program || region.memory.pointer(variable).is_some() {
            return true;
        }
        let moves = region.memory.owner(variable).is_some_and(|(pointer, _)| self.written.contains(&pointer.address));
        let can_watch = !moves && insertion_points.addressable.contains(&variable);
        self.found.watched.extend(can_watch.then(|| (variable, self.written.contains(&variable))));
        can_watch
    }
}
