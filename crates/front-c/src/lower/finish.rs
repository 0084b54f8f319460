//! What can be settled only once a whole region is lowered: which assumptions held, and each variable's flags.

use super::variable::Entry;
use super::{Lowering, build};
use crate::clang::Key;
use crate::splice_points::SplicePoints;
use crate::usage::{Mention, Scoped, Use};
use region::{Expr, ExprKind, Home, Memory, Node, NodeKind, Pointer, Region, Stride, VarId, Variable};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

fn sizes(variable: &mut Variable) -> impl Iterator<Item = &mut Expr> {
    variable.dimensions.iter_mut().flat_map(|dimension| {
        let stride = if let Stride::Elements(stride) = &mut dimension.stride { Some(stride) } else { None };
        dimension.extent.iter_mut().chain(stride)
    })
}

/// The text of the statements that stay as written, and have none within them.
fn opaque_spans(body: &[Node]) -> Vec<Range<usize>> {
    let spans = |node: &Node| match &node.kind {
        NodeKind::Opaque { inside, .. } if inside.is_empty() => {
            std::iter::once(node.span.start..node.span.end).collect()
        }
        NodeKind::Pieces(_) => Vec::new(),
        _ => node.lists().into_iter().flat_map(|list| opaque_spans(list)).collect(),
    };
    body.iter().flat_map(spans).collect()
}

fn renumber(body: &mut [Node], variables: &mut [Variable], change: &dyn Fn(&mut VarId)) {
    for node in body {
        node.rewrite_places(&mut |place, _| change(&mut place.variable));
        node.walk_mut(&mut |part| {
            if let NodeKind::Declare(id) | NodeKind::For { counter: id, .. } = &mut part.kind {
                change(id);
            }
        });
    }
    for size in variables.iter_mut().flat_map(sizes) {
        size.rewrite(&mut |part| {
            if let ExprKind::Load(place) = &mut part.kind {
                change(&mut place.variable);
            }
        });
    }
}

impl Lowering<'_, '_> {
    /// Gives up the pointers that code outside the tree uses, and the arrays whose bounds may change within it.
    pub(super) fn review(&mut self, body: &[Node]) {
        let region = &self.marked.range;
        let modelled: HashSet<Key> = self.modelled.iter().copied().collect();
        let seen_elsewhere = |pointer: &&Key| self.unseen(**pointer, &modelled).next().is_some();
        let mut found: Vec<_> = self.replaced.iter().filter(seen_elsewhere).map(|&pointer| (pointer, None)).collect();
        let written = build::written(body);
        let any_opaque = build::any_opaque(body);
        for (id, entry) in self.entries.iter().enumerate().filter(|(_, entry)| !entry.sizes.is_empty()) {
            let (id, Variable { home, dimensions, .. }) = (VarId(id), &entry.variable);
            let undisturbed = *home == Home::Program && dimensions.is_empty() && !any_opaque && !written.contains(&id);
            let named = self.declaration_of(id).is_some_and(|declaration| self.can_name(declaration));
            if !(undisturbed && named || self.is_unchanged(id, region.clone())) {
                found.extend(&entry.sizes);
            }
        }
        self.to_give_up.extend(found);
    }

    /// The declarations within the region.
    fn declarations(&self) -> impl Iterator<Item = &Scoped> {
        self.usage.scoped.values().flatten().filter(|scoped| self.marked.range.contains(&scoped.scope.start))
    }

    fn last_mention(&self, scoped: &Scoped) -> Option<usize> {
        self.usage.mentions(scoped.declaration).iter().map(|mention| mention.offset).max()
    }

    pub(super) fn finish(mut self, mut body: Vec<Node>, mut pointers: Vec<Pointer>) -> (Region, SplicePoints) {
        self.separate_bounds(&mut body, &pointers);
        let (used, stays) = (self.used(&body, &pointers), opaque_spans(&body));
        let modelled: HashSet<Key> = self.modelled.iter().copied().collect();
        let choosers = |id: &VarId| Vec::from_iter(self.entries[id.0].choosers.iter().map(|chooser| (*id, *chooser)));
        let (mut chosen, mut records) = (Vec::from_iter(used.iter().flat_map(choosers)), Vec::new());
        let mut variables = Vec::new();
        for id in &used {
            let entry = &self.entries[id.0];
            let (may_alias, observed) = self.flags(entry, &modelled, &stays);
            let record = entry.record.as_ref().map(|base| {
                let known = records.iter().position(|&other| other == (entry.root, base));
                known.unwrap_or_else(|| {
                    records.push((entry.root, base));
                    records.len() - 1
                })
            });
            variables.push(Variable { may_alias, observed, record, ..entry.variable.clone() });
            self.splice_points.passing.push(entry.passing.clone());
        }
        let change = |id: &mut VarId| id.0 = used.partition_point(|other| other < id);
        renumber(&mut body, &mut variables, &change);
        self.close_repeated_calls(&body);
        let mut walked: Vec<VarId> = used.iter().copied().filter(|id| self.walked.contains(id)).collect();
        let of_pointers =
            pointers.iter_mut().flat_map(|pointer| pointer.targets.iter_mut().chain([&mut pointer.address]));
        of_pointers
            .chain(&mut walked)
            .chain(chosen.iter_mut().flat_map(|(array, chooser)| [array, chooser]))
            .for_each(change);
        let lifetimes: Vec<_> =
            self.declarations().filter_map(|scoped| Some(scoped.scope.start..self.last_mention(scoped)?)).collect();
        self.splice_points.lifetimes.extend(lifetimes);
        let span = self.text.lines.span(self.marked.range.clone());
        (
            Region {
                function: self.marked.function.name(),
                span,
                variables,
                body,
                memory: Memory { pointers, walked, chosen, ..Memory::default() },
            },
            self.splice_points,
        )
    }

    /// The variables that the tree needs, in order. The others come from attempts that failed.
    fn used(&mut self, body: &[Node], pointers: &[Pointer]) -> Vec<VarId> {
        let mut used: BTreeSet<_> = build::touched(body).into_iter().collect();
        used.extend(pointers.iter().flat_map(|pointer| pointer.targets.iter().chain([&pointer.address])));
        for node in body {
            node.walk(&mut |part| used.extend(if let NodeKind::Declare(id) = part.kind { Some(id) } else { None }));
        }
        for id in used.clone() {
            used.extend(&self.entries[id.0].choosers);
            sizes(&mut self.entries[id.0].variable)
                .for_each(|size| size.walk_places(&mut |place| _ = used.insert(place.variable)));
        }
        used.into_iter().collect()
    }

    /// The mentions of a variable that the tree does not show.
    fn unseen(&self, variable: Key, modelled: &HashSet<Key>) -> impl Iterator<Item = &Mention> + Clone {
        let mentions = self.usage.mentions(variable).iter();
        mentions.filter(|mention| mention.kind != Use::Unevaluated && !modelled.contains(&mention.expression))
    }

    /// Whether it may share memory with another variable, and whether code that the tree does not show may read it.
    fn flags(&self, entry: &Entry, modelled: &HashSet<Key>, stays: &[Range<usize>]) -> (bool, bool) {
        let Some(root) = entry.root.map(|root| &self.roots[root]) else { return (false, false) };
        let Some(declaration) = root.declaration.filter(|_| root.visible) else { return (false, false) };
        let reshaped =
            root.variables.iter().any(|sibling| self.entries[sibling.0].reshaped && !self.entries[sibling.0].indirect);
        let special = ["cleanup", "alias", "section"].iter().any(|attribute| declaration.has_attribute(attribute));
        if entry.indirect || reshaped || special || root.pointed_to || declaration.is_external() {
            return (true, true);
        }
        let mut unseen = self.unseen(declaration.key(), modelled);
        let has_labels = self.usage.labels.iter().any(|label| self.marked.range.contains(label));
        // Even `sizeof` needs the declaration, so that cannot go into a kernel.
        let needs_name = |mention: &Mention| {
            mention.offset >= self.marked.range.end || stays.iter().any(|span| span.contains(&mention.offset))
        };
        let named = entry.variable.home == Home::Local && self.usage.mentions(declaration.key()).iter().any(needs_name);
        let observed = !declaration.is_automatic() || has_labels || named || unseen.clone().next().is_some();
        (unseen.any(|mention| mention.kind == Use::Escape), observed)
    }
}
