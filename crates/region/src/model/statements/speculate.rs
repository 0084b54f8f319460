//! Speculation: reads whose subscripts cannot be known before the kernel runs, from arrays without a known length.
//!
//! Before: `k = f(x[i]); x[i] = table[k];`
//! After:  `while (1) { if (failed) break; k = f(x[i]); if (k < 0 || k >= length) { failed = 1; break; } ...; break; }`
//!
//! An instance that gives up leaves stale values behind. So whatever could trap or hang on them tests `failed` first.

use crate::analysis::loops::is_loop;
use crate::analysis::probes::{probes, when};
use crate::integers::{apply, constant, load, not, scalar};
use crate::model::context::quasi_affine::{Atom, QuasiAffine};
use crate::model::context::state::State;
use crate::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Span, Speculation, Statement, Type, VarId};
use std::collections::BTreeMap;

/// For each array of unknown length, the scalar for that length and the places that rely on it.
#[derive(Default)]
pub struct Speculated(BTreeMap<VarId, (VarId, Vec<Span>)>);

impl Speculated {
    pub fn contains(&self, array: VarId) -> bool {
        self.0.contains_key(&array)
    }

    /// The ends between which the first subscript of `place` is taken to stay.
    pub fn add(&mut self, state: &mut State, place: &Place) -> [QuasiAffine; 2] {
        let array = place.variable;
        if !self.contains(array) {
            let length = state.add_scalar(format!("{}_length", state.name(array)), Type::INDEX, Home::Program);
            self.0.insert(array, (length, Vec::new()));
        }
        let (length, places) = self.0.get_mut(&array).expect("it has just been added");
        places.push(place.span);
        let length = load(scalar(*length, place.span), Type::INDEX);
        let length = QuasiAffine::from(Atom::Parameter(state.parameters.intern(&length, &state.variables)));
        [0.into(), length.plus(-1, &1.into())]
    }
}

/// Makes `statements` test the speculated subscripts.
pub fn guard(state: &mut State, speculated: &Speculated, statements: &mut [Statement]) -> Option<Speculation> {
    if speculated.0.is_empty() {
        return None;
    }
    let failed = state.add_scalar("failed".into(), Type::INT, Home::Local);
    for statement in statements {
        let guard = Guard { state, speculated, failed, span: statement.span };
        guard.instance(&mut statement.body);
        statement.reduction.iter_mut().for_each(|reduction| guard.instance(&mut reduction.update));
    }
    Some(Speculation { lengths: speculated.0.iter().map(|(array, (length, _))| (*array, *length)).collect(), failed })
}

struct Guard<'a> {
    state: &'a State,
    speculated: &'a Speculated,
    failed: VarId,
    span: Span,
}

impl Guard<'_> {
    fn at(&self, kind: NodeKind) -> Node {
        Node { span: self.span, kind }
    }

    fn leave_if(&self, condition: Expr) -> Node {
        when(condition, vec![self.at(NodeKind::Break)], Vec::new(), self.span)
    }

    fn leave_if_failed(&self) -> Node {
        self.leave_if(load(scalar(self.failed, self.span), Type::INT))
    }

    fn instance(&self, body: &mut Vec<Node>) {
        if body.iter().any(|node| self.is_fragile(node)) {
            let rest = body.split_off(body.iter().take_while(|node| matches!(node.kind, NodeKind::Declare(_))).count());
            let once = [vec![self.leave_if_failed()], self.list(rest), vec![self.at(NodeKind::Break)]].concat();
            body.push(self.at(NodeKind::While { condition: Expr::int(1, Type::INT), body: once }));
        }
    }

    /// Whether a wrong value could do more to `node` than give another wrong value.
    fn is_fragile(&self, node: &Node) -> bool {
        let is_data = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if !self.state.is_fixed(place.variable));
        let mut fragile = node.any(&is_loop);
        node.walk_places(&mut |place, _| {
            fragile |= !self.probe(place).is_empty() || place.subscripts.iter().any(|part| part.any(&is_data));
        });
        node.walk_expressions(&mut |expr| {
            fragile |= matches!(&expr.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor)
                if expr.ty.is_integer() && constant(divisor).is_none());
        });
        fragile
    }

    fn probe(&self, place: &Place) -> Vec<Node> {
        let speculated = self.speculated.0.get(&place.variable).filter(|(_, places)| places.contains(&place.span));
        let Some((length, _)) = speculated else { return Vec::new() };
        let [subscript, length] = [place.subscripts[0].clone(), load(scalar(*length, self.span), Type::INDEX)]
            .map(|value| value.convert(Type::Int { bits: 64, signed: false }));
        let fail = NodeKind::Assign { target: scalar(self.failed, self.span), value: Expr::int(1, Type::INT) };
        let then = vec![self.at(fail), self.at(NodeKind::Break)];
        vec![when(apply(BinaryOp::Ge, subscript, length), then, Vec::new(), self.span)]
    }

    fn list(&self, nodes: Vec<Node>) -> Vec<Node> {
        let (before, mut done) = (|expr: &Expr| probes(expr, self.span, &|place| self.probe(place)), Vec::new());
        for mut node in nodes {
            node.lists_mut().into_iter().for_each(|list| *list = self.list(std::mem::take(list)));
            match &node.kind {
                NodeKind::For { start, .. } => done.extend(before(start)),
                NodeKind::While { .. } => {}
                _ => done.extend(node.expressions().into_iter().flat_map(before)),
            }
            if let NodeKind::For { condition, body, .. } | NodeKind::While { condition, body } = &mut node.kind
                && let mut first = before(condition)
                && !first.is_empty()
            {
                first.push(self.leave_if(not(std::mem::replace(condition, Expr::int(1, Type::INT)))));
                body.splice(0..0, first);
            }
            let fails =
                |part: &Node| matches!(&part.kind, NodeKind::Assign { target, .. } if target.variable == self.failed);
            let passes_on = is_loop(&node) && node.any(&fails);
            done.push(node);
            done.extend(passes_on.then(|| self.leave_if_failed()));
        }
        done
    }
}
