//! What can be settled only when the whole region is known.

use super::Lowering;
use super::build::{binary, constant, reads};
use super::linear::Linear;
use crate::markers::Marked;
use crate::splice_points::SplicePoints;
use crate::usage;
use region::{BinaryOp, Expr, ExprKind, Home, Memory, Node, Region, Stride, VarId};

impl Lowering<'_> {
    pub(super) fn finish(mut self, marked: &Marked, mut body: Vec<Node>) -> (Region, SplicePoints) {
        self.share_extents(&mut body);
        for variable in (0..self.variables.len()).map(VarId) {
            (0..self.variables[variable.0].dimensions.len())
                .for_each(|d| self.forget_lower_bound(&mut body, variable, d));
        }
        for (variable, name) in &self.private {
            let is_local = self.variables[variable.0].home == Home::Local;
            self.variables[variable.0].observed =
                self.exposed.contains(name) || (!is_local && usage::is_read_outside(self.file, marked, name));
        }
        // Calls read these, which the tree does not show.
        let mut read: Vec<VarId> = self.splice_points.frozen.iter().map(|(_, variable)| *variable).collect();
        self.splice_points
            .guards
            .iter()
            .for_each(|(_, guard)| guard.walk_places(&mut |place| read.push(place.variable)));
        read.into_iter().for_each(|variable| self.variables[variable.0].observed = true);
        self.pass_folded_calls(&mut body);
        let function = self.file.scopes[self.file.scopes.procedure(marked.scope)].name.clone();
        let memory = Memory { layouts: self.layouts, ..Memory::default() };
        (Region { function, span: marked.span, variables: self.variables, body, memory }, self.splice_points)
    }

    fn share_extents(&mut self, body: &mut [Node]) {
        let bounds = &self.bounds;
        let substitute = |expr: &mut Expr| {
            if reads(expr, &|variable| bounds.equal.contains_key(&variable)) {
                bounds.substitute(expr);
            }
        };
        body.iter_mut()
            .for_each(|node| node.walk_mut(&mut |node| node.expressions_mut().into_iter().for_each(substitute)));
        for dimension in self.variables.iter_mut().flat_map(|variable| &mut variable.dimensions) {
            dimension.extent.iter_mut().for_each(substitute);
            if let Stride::Elements(stride) = &mut dimension.stride {
                substitute(stride);
            }
        }
        self.splice_points.guards.iter_mut().for_each(|(_, guard)| substitute(guard));
        for (offset, extent) in bounds.touched.iter().filter(|(_, extent)| bounds.equal.contains_key(extent)) {
            let mut believed = bounds.equal[extent].clone();
            substitute(&mut believed);
            self.splice_points.guards.push((*offset, binary(BinaryOp::Eq, believed, self.load(*extent))));
        }
    }

    /// If every subscript of dimension `d` takes off the same unknown lower bound, none does, and the array is passed
    /// by the address that subscript 0 would have. That saves the model a parameter.
    fn forget_lower_bound(&mut self, body: &mut [Node], variable: VarId, d: usize) {
        let mut subscripts = Vec::new();
        for node in body.iter() {
            node.walk_places(&mut |place, _| {
                subscripts.extend((place.variable == variable).then(|| Linear::of(&place.subscripts[d])))
            });
        }
        let (declared, rank) = (&self.variables[variable.0], self.variables[variable.0].dimensions.len());
        let name = format!("lbound({},{})", declared.name, rank - d);
        let is_own_lower = |term: &&(i128, Expr)| {
            super::build::scalar(&term.1)
                .is_some_and(|id| self.bounds.is_lower(id) && self.variables[id.0].name == name)
        };
        let Some(lower) = subscripts.first().and_then(|first| first.terms.iter().find(is_own_lower)).cloned() else {
            return;
        };
        let is_plain = |(_, term): &(i128, Expr)| super::build::scalar(term).is_some() || constant(term).is_some();
        if lower.0 != -1
            || declared.record.is_some()
            || !subscripts.iter().all(|sum| sum.terms.contains(&lower) && sum.terms.iter().all(is_plain))
        {
            return;
        }
        let ExprKind::Load(inquiry) = &lower.1.kind else { return };
        let inquiry = self.variables[inquiry.variable.0].spelling.clone().unwrap_or_default();
        for node in body.iter_mut() {
            node.rewrite_places(&mut |place, _| {
                if place.variable == variable {
                    place.subscripts[d] = Linear::of(&place.subscripts[d]).plus(1, &lower.1).expr();
                }
            });
        }
        let declared = &mut self.variables[variable.0];
        (declared.dimensions[d].extent, declared.firsts[d]) = (None, Some(0));
        declared.spelling = declared.spelling.as_ref().map(|spelling| spelling.replace(&inquiry, "0"));
    }
}
