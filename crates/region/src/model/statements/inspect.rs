//! An inspector that finds at run time how far the indirect subscripts of an array without a known length reach.
//!
//! For `for r { for (k = p[r]; k < p[r + 1]; k++) y[r] += x[c[k]]; }` the inspection is the same loops around
//! `low = min(low, c[k]); high = max(high, c[k])`. It is the kernel with all that the subscripts do not need cut away,
//! so it exists only if they need no array that the kernel writes.

use crate::analysis::liveness::{Exits, Variables, leaves_loop, remove_dead, used_in, written_in};
use crate::analysis::loops::is_loop;
use crate::analysis::probes::when;
use crate::analysis::slicing::{deciding, probed};
use crate::analysis::substitute::rename;
use crate::integers::{apply, index, load, scalar};
use crate::model::context::parameters::LARGEST;
use crate::model::context::quasi_affine::{Atom, QuasiAffine};
use crate::model::context::refusal::{Refusal, Result};
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Remark, Span, Type, VarId};

/// One dimension of one array, and the variables for its least and greatest subscript.
struct Inspected {
    array: VarId,
    dimension: usize,
    places: Vec<Span>,
    ends: [VarId; 2],
    /// What to say if it cannot be inspected after all.
    reason: Remark,
}

/// The subscripts whose ranges the inspector must find.
#[derive(Default)]
pub struct Inspections(Vec<Inspected>);

impl Inspections {
    /// The parameters between which subscript `dimension` of `place` stays.
    pub fn add(&mut self, state: &mut State, place: &Place, dimension: usize, reason: &Remark) -> [QuasiAffine; 2] {
        let array = place.variable;
        let known = self.0.iter().position(|each| (each.array, each.dimension) == (array, dimension));
        let k = known.unwrap_or_else(|| {
            let ends = ["first", "last"]
                .map(|end| state.add_scalar(format!("{}_{end}", state.name(array)), Type::INDEX, Home::Local));
            self.0.push(Inspected { array, dimension, places: Vec::new(), ends, reason: reason.clone() });
            self.0.len() - 1
        });
        self.0[k].places.push(place.span);
        let values = self.0[k].ends.map(|end| load(scalar(end, place.span), Type::INDEX));
        values.map(|value| Atom::Parameter(state.parameters.intern(&value, &state.variables)).into())
    }
}

/// The nodes that set the ends of all that was inspected in `nodes`. `copies` holds the conditions on the later copies
/// of unrolled bodies.
pub fn inspection(state: &mut State, inspections: &Inspections, nodes: &[Node], copies: &[Expr]) -> Result<Vec<Node>> {
    let Some(reason) = inspections.0.first().map(|first| first.reason.clone()) else { return Ok(Vec::new()) };
    let at = |kind| Node { span: reason.span, kind };
    let ends: Variables = inspections.0.iter().flat_map(|each| each.ends).collect();
    let Some(whole) = probed(nodes, &|place| probes_of(inspections, place), &|target| target.subscripts.is_empty())
    else {
        return Err(Refusal::Unbounded(reason.into()));
    };
    let mut slice = deciding(&whole, ends.clone());
    while remove_dead(&mut slice, &ends, Exits::none()) {}
    cut_repetitions(copies, &mut slice, &ends, &ends, Exits::none());
    let is_costly = |part: &Expr| match &part.kind {
        ExprKind::Load(place) => !place.subscripts.is_empty() && state.written.contains(&place.variable),
        kind => matches!(kind, ExprKind::Call(..)),
    };
    if slice.iter().any(|node| node.any(&|node| node.expressions().iter().any(|expr| expr.any(&is_costly)))) {
        return Err(Refusal::Unbounded(reason.into()));
    }

    let (mut start, mut finish) = (Vec::new(), Vec::new());
    let entering = Exits::none().between(&slice, &ends).swap_remove(0);
    for variable in &used_in(&slice) & &state.written {
        let local = state.add_like(variable, Home::Local);
        slice.iter_mut().for_each(|node| rename(node, variable, local));
        start.push(at(NodeKind::Declare(local)));
        let known = &state.variables[variable.0];
        if entering.contains(&variable) && known.home == Home::Program {
            let value = load(scalar(variable, reason.span), known.ty);
            start.push(at(NodeKind::Assign { target: scalar(local, reason.span), value }));
        }
    }
    for Inspected { ends: [low, high], .. } in &inspections.0 {
        let set = |end: &VarId, value| at(NodeKind::Assign { target: scalar(*end, reason.span), value: index(value) });
        start.extend([
            at(NodeKind::Declare(*low)),
            at(NodeKind::Declare(*high)),
            set(low, LARGEST),
            set(high, -LARGEST),
        ]);
        let [first, last] = [low, high].map(|end| load(scalar(*end, reason.span), Type::INDEX));
        finish.push(when(apply(BinaryOp::Gt, first, last), vec![set(low, 0), set(high, -1)], Vec::new(), reason.span));
    }
    Ok([start, slice, finish].concat())
}

fn probes_of(inspections: &Inspections, place: &Place) -> Vec<Node> {
    let (span, mut nodes) = (place.span, Vec::new());
    for each in inspections.0.iter().filter(|each| each.array == place.variable && each.places.contains(&span)) {
        let value = place.subscripts[each.dimension].clone().convert(Type::INDEX);
        for (end, beyond) in each.ends.into_iter().zip([BinaryOp::Lt, BinaryOp::Gt]) {
            let condition = apply(beyond, value.clone(), load(scalar(end, span), Type::INDEX));
            let extend = Node { span, kind: NodeKind::Assign { target: scalar(end, span), value: value.clone() } };
            nodes.push(when(condition, vec![extend], Vec::new(), span));
        }
    }
    nodes
}

/// Leaves a loop after one iteration if all its iterations are alike, as those of a time loop are.
fn cut_repetitions(copies: &[Expr], nodes: &mut [Node], ends: &Variables, after: &Variables, exits: Exits) {
    let live = exits.between(nodes, after);
    for (node, after) in nodes.iter_mut().zip(&live[1..]) {
        let (original, span) = (node.clone(), node.span);
        let written = &written_in(std::slice::from_ref(node)) - ends;
        for list in node.lists_mut() {
            exits.inside(&original, after, |exits, after| cut_repetitions(copies, list, ends, after, exits));
            // A later round of an unrolled loop can only leave out some of the copies.
            let opened = |node: &Node| match &node.kind {
                NodeKind::If { then, condition, .. } if copies.contains(condition) => {
                    when(Expr::int(1, Type::INT), then.clone(), Vec::new(), span)
                }
                _ => node.clone(),
            };
            let opened: Vec<Node> = list.iter().map(opened).collect();
            let carried = || &Exits::none().between(&opened, &Variables::new())[0] | after;
            if is_loop(&original) && !list.iter().any(leaves_loop) && written.is_disjoint(&carried()) {
                list.push(Node { span, kind: NodeKind::Break });
            }
        }
    }
}
