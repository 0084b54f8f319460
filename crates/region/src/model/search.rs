//! Finds the runs of neighbouring nodes that become kernels.
//!
//! A run that is refused is cut at the node to blame, and a single node that is refused is searched for runs within.

use super::context::options::Options;
use super::context::refusal::Refusal;
use super::context::{reasons, refusal};
use super::expand::Needed;
use super::{edges, passes};
use crate::analysis::liveness;
use crate::analysis::liveness::{Exits, Variables, leaves_loop, used_in};
use crate::analysis::loops::is_loop;
use crate::dump::Dump;
use crate::{Expr, ExprKind, Heap, Kernel, KernelPlaces, Node, NodeKind, Region, Remark, VarId};
use std::ops::Range;

/// The steps of isl that one kernel may take.
const BUDGET: u64 = 2_500_000;

/// Each time that a budget is spent the next is a quarter of it, down to this, so no region spends it many times.
const LEAST_BUDGET: u64 = BUDGET / 16;

/// The kernels of `region` in source order, and a remark for each piece that stays as written.
///
/// A kernel has at most 100 statements of the source inside at most 10 loops, and its analysis has a fixed budget.
/// Past these limits it is split. In a kernel's variables, `observed` says whether anything reads them after it.
pub fn kernels(region: &Region) -> (Vec<Kernel>, Vec<Remark>) {
    kernels_with(region, Options::default())
}

/// Like [`kernels`].
pub fn kernels_with(region: &Region, options: Options) -> (Vec<Kernel>, Vec<Remark>) {
    kernels_among(region, options, &KernelPlaces::default(), &Dump::default())
}

/// Like [`kernels_with`]. A kernel may also be one of the calls among `places`.
pub fn kernels_among(
    region: &Region,
    options: Options,
    places: &KernelPlaces,
    dump: &Dump,
) -> (Vec<Kernel>, Vec<Remark>) {
    let anywhere = liveness::at_exits(region);
    let at_end = anywhere.borrow().clone();
    let mut uses = vec![0; region.variables.len()];
    region.body.iter().for_each(|node| node.walk_variables(&mut |variable, _| uses[variable.0] += 1));
    let mut search = Search {
        region,
        options,
        places,
        dump,
        budget: BUDGET,
        uses,
        loops: 0,
        kernels: Vec::new(),
        remarks: Vec::new(),
    };
    search.list(&region.body, &at_end, Exits::with_jumps(&anywhere));
    (search.kernels, search.remarks)
}

struct Search<'a> {
    region: &'a Region,
    options: Options,
    places: &'a KernelPlaces,
    dump: &'a Dump,
    budget: u64,
    /// How often the region mentions each variable.
    uses: Vec<usize>,
    /// The loops around that stay as written.
    loops: usize,
    kernels: Vec<Kernel>,
    remarks: Vec<Remark>,
}

/// Neighbouring nodes, with what is live before each and after the last.
struct List<'a> {
    nodes: &'a [Node],
    live: Vec<Variables>,
    exits: Exits<'a>,
}

fn is_opaque(node: &Node) -> bool {
    matches!(node.kind, NodeKind::Opaque { .. })
}

impl Search<'_> {
    fn list(&mut self, nodes: &[Node], after: &Variables, exits: Exits) {
        let list = List { nodes, live: exits.between(nodes, after), exits };
        let mut start = 0;
        for (k, node) in nodes.iter().enumerate() {
            if self.holds_opaque(node) || leaves_loop(node) || !self.places.allows(node.span) {
                self.run(&list, start..k);
                self.explain_opaque(node);
                self.look_inside(&list, k);
                start = k + 1;
            }
        }
        self.run(&list, start..nodes.len());
    }

    /// Whether `node` holds an opaque one. What a test for null guards does not count: it may never run.
    fn holds_opaque(&self, node: &Node) -> bool {
        let is_pointer = |part: &Expr| match &part.kind {
            ExprKind::Load(place) => self.region.memory.pointer(place.variable).is_some(),
            _ => false,
        };
        let tests_pointer = matches!(&node.kind, NodeKind::If { condition, .. } if condition.any(&is_pointer));
        let is_guarded = |list: &Vec<Node>| tests_pointer && !list.iter().any(|node| node.any(&is_loop));
        is_opaque(node)
            || node.lists().into_iter().filter(|list| !is_guarded(list)).flatten().any(|node| self.holds_opaque(node))
    }

    fn explain_opaque(&mut self, node: &Node) {
        let mut reasons = Vec::new();
        node.walk(&mut |node| {
            if let NodeKind::Opaque { reason, .. } = &node.kind {
                reasons.push((**reason).clone());
            }
        });
        match (&node.kind, reasons.into_iter().next()) {
            (NodeKind::Opaque { .. } | NodeKind::Pieces(_), Some(reason)) => self.remark(reason),
            (_, Some(reason)) if is_loop(node) => {
                self.remark(reasons::holds_opaque(node, &self.region.variables, reason.span));
            }
            _ => {}
        }
    }

    fn remark(&mut self, remark: Remark) {
        if self.remarks.iter().all(|known| known.span != remark.span) {
            self.remarks.push(remark);
        }
    }

    fn look_inside(&mut self, list: &List, k: usize) {
        let node = &list.nodes[k];
        if matches!(node.kind, NodeKind::Pieces(_)) {
            self.calls_within(list, k);
        } else {
            self.loops += usize::from(is_loop(node));
            list.exits.inside(node, &list.live[k + 1], |exits, after| {
                node.lists().into_iter().for_each(|nodes| self.list(nodes, after, exits));
            });
            self.loops -= usize::from(is_loop(node));
        }
    }

    /// In a node that has no statements with text of their own, finds the kernels that are calls.
    fn calls_within(&mut self, list: &List, k: usize) {
        let (node, places) = (&list.nodes[k], self.places);
        if !node.lists().into_iter().flatten().any(|part| part.any(&|part| places.is_call(part))) {
            return;
        }
        list.exits.inside(node, &list.live[k + 1], |exits, after| {
            for nodes in node.lists() {
                let inner = List { nodes, live: exits.between(nodes, after), exits };
                for (k, part) in nodes.iter().enumerate() {
                    match places.is_call(part) && !self.holds_opaque(part) && places.allows(part.span) {
                        true => self.run(&inner, k..k + 1),
                        false => self.calls_within(&inner, k),
                    }
                }
            }
        });
    }

    /// Finds the kernels in some nodes that hold nothing opaque.
    fn run(&mut self, list: &List, range: Range<usize>) {
        if !list.nodes[range.clone()].iter().any(|node| node.any(&is_loop)) {
            return;
        }
        // An array that is created in a kernel need never be whole.
        let creates = |node: &Node| match node.kind {
            NodeKind::Declare(variable) => !self.region.variables[variable.0].is_small(),
            _ => Heap::is_step(node),
        };
        let mut essential = range.clone().filter(|k| list.nodes[*k].any(&|node| is_loop(node) || creates(node)));
        let Some(start) = essential.next() else { return };
        let end = essential.next_back().unwrap_or(start) + 1;
        if let Some(k) = (start..end).rfind(|k| self.declares_for_later(list, *k, end)) {
            self.run(list, start..k);
            if list.nodes[k].any(&|node| self.places.is_call(node)) {
                self.calls_within(list, k);
            } else if list.nodes[k].any(&is_loop) {
                self.remark(reasons::declares(&list.nodes[k]));
            } else if list.nodes[k].any(&Heap::is_step) {
                self.remark(reasons::memory_lives_on(list.nodes[k].span));
            }
            return self.run(list, k + 1..end);
        }
        // The head of a statement may have nodes of its own. No call can replace those, or the rest without them.
        if let Some(k) = [start, end - 1].into_iter().find(|&k| list.nodes[k].span.start == list.nodes[k].span.end) {
            self.run(list, start..k);
            self.look_inside(list, k);
            return self.run(list, k + 1..end);
        }
        let wider = edges::widened(&list.nodes[range.clone()], start - range.start..end - range.start);
        let wider = range.start + wider.start..range.start + wider.end;
        if self.loops > 0
            && wider != (start..end)
            && let Ok(Some(kernel)) = self.kernel(&list.nodes[wider.clone()], &list.live[wider.end])
        {
            return self.kernels.push(kernel);
        }
        let (nodes, variables) = (&list.nodes[start..end], &self.region.variables);
        let refusal = match self.kernel(nodes, &list.live[end]) {
            Ok(kernel) => return self.kernels.extend(kernel),
            Err(refusal) => refusal,
        };
        if matches!(refusal, Refusal::OverBudget) {
            self.budget = LEAST_BUDGET.max(self.budget / 4);
        }
        if let [node] = nodes {
            self.remark(match refusal {
                Refusal::Because(remark) | Refusal::Unbounded(remark) => *remark,
                Refusal::TooLarge | Refusal::OverBudget => reasons::too_large(node, variables),
                Refusal::Isl(_) | Refusal::NotAffine => reasons::fault(node, variables, &refusal.to_string()),
            });
            return self.look_inside(list, start);
        }
        let blamed = match refusal {
            Refusal::Because(remark) | Refusal::Unbounded(remark) => {
                nodes.iter().position(|node| node.any(&|part| part.span == remark.span))
            }
            _ => None,
        };
        let cut = start + blamed.unwrap_or(nodes.len() / 2).max(1);
        self.run(list, start..cut);
        self.run(list, cut..end);
    }

    /// Speculation is the last resort, and covers one node only, because it is costly to undo.
    fn kernel(&self, nodes: &[Node], live: &Variables) -> refusal::Result<Option<Kernel>> {
        let attempt = |options| {
            let needed = self.needed(nodes, live);
            isl::with_budget(self.budget, || passes::kernel(self.region, nodes, needed, options, self.dump))
        };
        match attempt(Options { speculate: false, ..self.options }) {
            Err(Refusal::Unbounded(remark)) if self.options.speculate && nodes.len() == 1 => {
                attempt(Options { inspect: false, ..self.options }).map_err(|_| Refusal::Unbounded(remark))
            }
            other => other,
        }
    }

    /// Whether node `k` declares a name that might be used from node `end` on. A kernel is wrapped in braces.
    fn declares_for_later(&self, list: &List, k: usize, end: usize) -> bool {
        fn declarations(node: &Node) -> Vec<VarId> {
            match &node.kind {
                NodeKind::Declare(variable) => vec![*variable],
                NodeKind::Pieces(nodes) => nodes.iter().flat_map(declarations).collect(),
                _ => Vec::new(),
            }
        }
        let later = &list.nodes[end..];
        declarations(&list.nodes[k]).iter().any(|id| {
            let (used, variable) = (used_in(later), &self.region.variables[id.0]);
            let targets = self.region.memory.pointer(*id).map_or(&[][..], |pointer| &pointer.targets);
            let unseen_code_follows =
                std::ptr::eq(list.nodes, &*self.region.body) || later.iter().any(|node| node.any(&is_opaque));
            targets.iter().chain([id]).any(|id| used.contains(id))
                || (variable.spelling.is_some() && variable.observed && unseen_code_follows)
        })
    }

    fn needed(&self, nodes: &[Node], live: &Variables) -> Needed {
        let variables = &self.region.variables;
        let mut elsewhere = self.uses.clone();
        nodes.iter().for_each(|node| node.walk_variables(&mut |variable, _| elsewhere[variable.0] -= 1));
        let mut live = live.clone();
        live.extend((0..variables.len()).map(VarId).filter(|id| variables[id.0].may_alias));
        let is_private = |id: &VarId| elsewhere[id.0] == 0 && !variables[id.0].observed && !variables[id.0].may_alias;
        let mut on_reentry: Variables = live.iter().copied().filter(is_private).collect();
        // To use a target is to read its pointer.
        for pointer in &self.region.memory.pointers {
            on_reentry.remove(&pointer.address);
            live.extend(pointer.targets.iter().any(|target| self.uses[target.0] > 0).then_some(pointer.address));
        }
        for (_, chooser) in &self.region.memory.chosen {
            on_reentry.remove(chooser);
            live.insert(*chooser);
        }
        Needed { on_reentry, live }
    }
}
