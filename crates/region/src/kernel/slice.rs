//! Code cut down to what decides its subscripts, which can run ahead of the rest without side effects.

use super::types::{Kernel, Slice, Statement};
use crate::analysis::liveness::{Variables, written_in};
use crate::analysis::loops::is_loop;
use crate::analysis::slicing::{deciding, probed};
use crate::integers::{constant, index};
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Type, VarId};
use std::collections::BTreeMap;

impl Statement {
    /// The first dimension in which the statement picks elements of `array` by data.
    pub fn indirect_dimension(&self, array: VarId) -> Option<usize> {
        if self.accesses.iter().all(|access| access.variable != array || access.must) {
            return None;
        }
        let mut data: Variables = self.accesses.iter().map(|access| access.variable).collect();
        let is_data = |data: &Variables, expr: &Expr| {
            expr.any(&|part| match &part.kind {
                ExprKind::Load(place) => !place.subscripts.is_empty() || data.contains(&place.variable),
                ExprKind::Binary(BinaryOp::Rem | BinaryOp::BitAnd, _, by) => constant(by).is_none(),
                _ => false,
            })
        };
        let mut first = Vec::new();
        for node in &self.body {
            node.walk(&mut |node| match &node.kind {
                NodeKind::Assign { target, .. } => data.extend([target.variable]),
                NodeKind::For { counter, .. } if node.expressions().iter().any(|expr| is_data(&data, expr)) => {
                    data.extend([*counter]);
                }
                _ => {}
            });
            node.walk_places(&mut |place, _| {
                let indirect = place.subscripts.iter().position(|subscript| is_data(&data, subscript));
                first.extend(indirect.filter(|_| place.variable == array));
            });
        }
        first.into_iter().min()
    }
}

impl Kernel {
    /// A slice that decides only the subscript in the given dimension of each watched array. Each row is touched at
    /// least once, but not as often as by the statement.
    pub fn slice_of_rows(&self, statement: usize, watched: &BTreeMap<VarId, usize>) -> Option<Slice> {
        let mut slice = self.slice(statement, &Vec::from_iter(watched.keys().copied()))?;
        for node in &mut slice.body {
            node.walk_mut(&mut |node| {
                let NodeKind::Assign { target, .. } = &mut node.kind else { return };
                let Some(&kept) = watched.get(&target.variable) else { return };
                let others = target.subscripts.iter_mut().enumerate().filter(|&(d, _)| d != kept);
                others.for_each(|(_, subscript)| *subscript = index(0));
            });
        }
        Some(self.without_repeats(slice))
    }

    /// Ends a loop after one iteration if the others would touch the same elements again.
    fn without_repeats(&self, mut slice: Slice) -> Slice {
        // A counter that only its own loop tests is set anew before each use.
        let mut telling = Variables::new();
        for node in &slice.body {
            node.walk(&mut |node| {
                for (k, expr) in node.expressions().into_iter().enumerate() {
                    let is_own = |read| matches!(node.kind, NodeKind::For { counter, .. } if counter == read && k > 0);
                    expr.walk_places(&mut |place| telling.extend(Some(place.variable).filter(|&read| !is_own(read))));
                }
            });
        }
        telling.retain(|variable| self.variables[variable.0].home == Home::Local);
        for node in &mut slice.body {
            node.walk_mut(&mut |node| {
                let repeats = written_in(std::slice::from_ref(node)).is_disjoint(&telling);
                if let NodeKind::For { counter, body, .. } = &mut node.kind
                    && repeats
                    && self.variables[counter.0].home == Home::Local
                    && !written_in(body).contains(counter)
                {
                    body.push(Node { span: node.span, kind: NodeKind::Break });
                }
            });
        }
        slice
    }

    /// None if the slice would need what the same instance has written, or cannot mark the head of a loop.
    pub fn slice(&self, statement: usize, watched: &[VarId]) -> Option<Slice> {
        let source = &self.statements[statement];
        let is_local = |variable: VarId| self.variables[variable.0].home == Home::Local;
        let touch = |place: &Place| {
            let kind = NodeKind::Assign { target: place.clone(), value: Expr::int(0, Type::INT) };
            Vec::from_iter(watched.contains(&place.variable).then_some(Node { span: place.span, kind }))
        };
        let whole = probed(&source.body, &touch, &|target| is_local(target.variable))?;
        let failed = self.speculation.as_ref().map(|speculation| speculation.failed);
        let slice = deciding(&whole, watched.iter().copied().chain(failed).collect());
        let mut reads = loaded_in(&slice);
        reads.retain(|variable| source.accesses.iter().any(|access| access.variable == *variable));
        if !reads.is_disjoint(&reread(&source.body, &mut Variables::new())) {
            return None;
        }
        let locals = written_in(&slice).into_iter().filter(|&variable| is_local(variable) && Some(variable) != failed);
        let declarations = locals.map(|variable| Node { span: source.span, kind: NodeKind::Declare(variable) });
        Some(Slice { body: declarations.chain(slice).collect(), reads: reads.into_iter().collect() })
    }
}

fn loaded_in(nodes: &[Node]) -> Variables {
    let mut loaded = Variables::new();
    for node in nodes {
        node.walk_places(&mut |place, write| loaded.extend((!write).then_some(place.variable)));
    }
    loaded
}

/// The variables that `nodes` may read after they are `written`, which gains those that they write.
fn reread(nodes: &[Node], written: &mut Variables) -> Variables {
    let mut found = Variables::new();
    for node in nodes {
        let runs_once = |body: &Vec<Node>| {
            body.last().is_some_and(|last| last.kind == NodeKind::Break)
                && !body.iter().any(|node| node.any(&|part| part.kind == NodeKind::Continue))
        };
        if is_loop(node) && !node.lists().into_iter().all(runs_once) {
            written.extend(written_in(std::slice::from_ref(node)));
        }
        for expr in node.expressions() {
            expr.walk_places(&mut |place| found.extend(written.get(&place.variable)));
        }
        node.lists().into_iter().for_each(|list| found.extend(reread(list, written)));
        written.extend(written_in(std::slice::from_ref(node)));
    }
    found
}
