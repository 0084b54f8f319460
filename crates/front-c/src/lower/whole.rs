//! Statements with text of their own. Each becomes one node, which is opaque if need be.

use super::build;
use super::{Lowered, Lowering};
use crate::layout::{Item, is_loop};
use crate::text::Pragma;
use clang_sys::*;
use region::{Node, NodeKind, Remark, Span};

/// The lengths of the logs that lowering keeps.
pub struct Checkpoint {
    modelled: usize,
    pointers: usize,
    declared: usize,
    followed: usize,
}

impl<'t> Lowering<'_, 't> {
    pub(super) fn list(&mut self, items: &[Item<'t>]) -> Vec<Node> {
        let (open, number) = (self.pointers.len(), items.first().map_or(0, |first| first.range.start));
        let mut nodes = Vec::new();
        // For each open pointer, the position of the statement that gives it its value.
        let mut given = Vec::new();
        for item in items {
            if item.exact {
                self.splice_points.starts.insert(item.range.start, number);
                self.splice_points.ends.insert((number, item.range.end));
            }
            nodes.push(self.whole(item));
            given.resize(self.pointers.len() - open, nodes.len() - 1);
        }
        for (&pointer, position) in self.pointers[open..].iter().zip(given) {
            // Code that stays as written could use the pointer, or move what it was taken from.
            if build::any_opaque(&nodes[position + 1..]) {
                self.to_give_up.insert((pointer, None));
            }
            let scope = nodes[position].span.start..nodes[nodes.len() - 1].span.end;
            let mentions = self.usage.mentions(pointer).iter().map(|mention| mention.offset);
            self.splice_points
                .lifetimes
                .extend(mentions.filter(|offset| scope.contains(offset)).max().map(|last| scope.start..last));
        }
        self.close_pointers(open);
        nodes
    }

    fn whole(&mut self, item: &Item<'t>) -> Node {
        let span = self.text.lines.span(item.range.clone());
        self.here = span;
        let opaque = |reason, inside| Node { span, kind: NodeKind::Opaque { reason, inside } };
        if let Some(pragma) = self.text.directing_pragma(item).or_else(|| self.outer_pragma()) {
            return opaque(self.directed(pragma), Vec::new());
        }
        if let Err(too_deep) = self.deeper(item.statements[0], |_| Ok(())) {
            return opaque(too_deep, Vec::new());
        }
        self.depth += 1;
        let lists = self.text.opened_lists(item);
        let before = self.checkpoint();
        let node = match self.modelled(item, span, &lists) {
            Ok(kind) => Node { span, kind },
            Err(reason) => {
                self.roll_back(before);
                opaque(reason, self.in_loop(false, |this| lists.iter().map(|list| this.list(list)).collect()))
            }
        };
        self.depth -= 1;
        node
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            modelled: self.modelled.len(),
            pointers: self.pointers.len(),
            declared: self.declared.len(),
            followed: self.followed.len(),
        }
    }

    /// Forgets code that was lowered in vain. What it declares belongs to the program, unless it is lowered again.
    pub(super) fn roll_back(&mut self, to: Checkpoint) {
        self.modelled.truncate(to.modelled);
        self.close_pointers(to.pointers);
        self.followed.truncate(to.followed);
        for declaration in self.declared.drain(to.declared..) {
            self.bindings.remove(&declaration);
        }
    }

    fn directed(&self, pragma: &Pragma) -> Box<Remark> {
        let name = pragma.words.first().map_or("a pragma".into(), |word| format!("`#pragma {word}`"));
        Box::new(Remark::missed(
            self.text.lines.span(pragma.range.clone()),
            format!("{name} already directs this code"),
        ))
    }

    /// A pragma outside the region that may govern loops within it, or that limits which variables a call may name.
    pub(super) fn outer_pragma(&self) -> Option<&'_ Pragma> {
        let reaches_in = |word: &String| matches!(word.trim_end_matches(')'), "collapse" | "ordered" | "tile" | "none");
        let mut pragmas = self.marked.around.iter().filter_map(|outer| self.text.directing_pragma(outer));
        pragmas.find(|pragma| pragma.words.is_empty() || pragma.words.iter().any(reaches_in))
    }

    fn modelled(&mut self, item: &Item<'t>, span: Span, lists: &[Vec<Item<'t>>]) -> Lowered<NodeKind> {
        if !item.exact {
            return Err(Box::new(Remark::missed(span, "this statement shares a macro with the code around it")));
        }
        let mut pragmas = self.text.pragmas_in(item.range.clone()).filter(|pragma| pragma.directs).peekable();
        let claimed = |pragma: &&Pragma| {
            lists.iter().flatten().any(|inner| (inner.room.start..inner.range.end).contains(&pragma.range.start))
        };
        let directed = pragmas.peek().map(|pragma| self.directed(pragma));
        if pragmas.all(|pragma| claimed(&pragma))
            && lists.iter().flatten().all(|inner| inner.exact)
            && let Some(kind) = self.structured(item, lists)?
        {
            return Ok(kind);
        }
        if let Some(reason) = directed {
            return Err(reason);
        }
        let mut nodes =
            self.nodes(|this| item.statements.iter().try_for_each(|&statement| this.statement(statement)))?;
        Ok(match &nodes[..] {
            [only]
                if matches!(
                    only.kind,
                    NodeKind::Assign { .. } | NodeKind::Declare(_) | NodeKind::Break | NodeKind::Continue
                ) =>
            {
                nodes.remove(0).kind
            }
            _ => NodeKind::Pieces(nodes),
        })
    }

    /// A block, an `if` or a loop whose own statements can each be replaced. If its head needs nodes of its own, it
    /// lies in a block with those, and none of them has any text.
    fn structured(&mut self, item: &Item<'t>, lists: &[Vec<Item<'t>>]) -> Lowered<Option<NodeKind>> {
        let (&[statement], [first, rest @ ..]) = (&item.statements[..], lists) else { return Ok(None) };
        let (before, span) = (self.checkpoint(), Span { end: self.here.start, ..self.here });
        let framed = |nodes: Vec<Node>, kind| match nodes.is_empty() {
            true => kind,
            false => NodeKind::Block(vec![Node { span, kind: NodeKind::Pieces(nodes) }, Node { span, kind }]),
        };
        if statement.kind() == CXCursor_CompoundStmt {
            return Ok(Some(NodeKind::Block(self.list(first))));
        } else if statement.kind() == CXCursor_IfStmt {
            let (effects, condition) = self.apart(|this| this.condition(statement))?;
            let (known, mentions) = (self.followed.len(), before.modelled..self.modelled.len());
            let (then, otherwise) = (self.list(first), rest.first().map_or(Vec::new(), |list| self.list(list)));
            let Some(reason) = self.objection(statement, &condition, known) else {
                return Ok(Some(framed(effects, NodeKind::If { condition, then, otherwise })));
            };
            self.modelled.drain(mentions);
            return Ok(Some(NodeKind::Opaque { reason, inside: vec![then, otherwise] }));
        } else if !is_loop(statement) {
            return Ok(None);
        }
        let mut head = self.head(statement)?;
        if self.pointers.len() == before.pointers {
            let (repeats, nodes) = (!matches!(head.kind, NodeKind::Block(_)), std::mem::take(&mut head.before));
            let body = self.in_loop(repeats, |this| this.list(first));
            head.steps =
                Vec::from_iter((!head.steps.is_empty()).then_some(Node { span, kind: NodeKind::Pieces(head.steps) }));
            return Ok(Some(framed(nodes, head.around(body))));
        }
        // As one piece it would hide its loops, which is worth it only within a loop that may be parallel.
        let hides_loops = !matches!(head.kind, NodeKind::For { .. }) && !self.in_loop && self.holds_loops(lists);
        self.roll_back(before);
        if hides_loops {
            return self.refuse(statement, "the head of this loop declares a pointer, and does not just count");
        }
        Ok(None)
    }

    fn holds_loops(&mut self, lists: &[Vec<Item<'t>>]) -> bool {
        let mut statements = lists.iter().flatten().flat_map(|item| &item.statements);
        let nodes =
            self.in_loop(true, |this| this.nodes(|this| statements.try_for_each(|&inner| this.statement(inner))));
        nodes.is_ok_and(|nodes| nodes.iter().any(|node| node.any(&build::is_loop)))
    }
}
