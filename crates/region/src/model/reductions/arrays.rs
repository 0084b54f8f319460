//! Statements that write where data says, in the two forms whose instances need not all run in turn.

use crate::analysis::accumulate::{Update, mentions, ring_type};
use crate::integers::{apply, limits, load};
use crate::{BinaryOp, Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Scatter, Statement, Stride, Type, VarId};
use isl::{Dim, Result};

/// An integer array that a statement only accumulates in, with one operator. Any order gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ArrayReduction {
    pub array: VarId,
    pub op: BinaryOp,
    /// The type of partial results, which wraps.
    pub ty: Type,
}

impl ArrayReduction {
    pub fn identity(&self) -> Expr {
        Expr::int(
            if self.op == BinaryOp::BitAnd { limits(self.ty).1 } else { (self.op == BinaryOp::Mul).into() },
            self.ty,
        )
    }

    /// `total`, with `partial` added.
    pub fn combined(&self, total: Expr, partial: Expr) -> Expr {
        let ty = total.ty;
        apply(self.op, total.convert(self.ty), partial).convert(ty)
    }

    /// Makes `body` accumulate in `partial(place)` and not in each `place` of the array.
    pub fn redirect(&self, body: &mut [Node], total: Type, partial: &dyn Fn(&Place) -> Place) {
        let update = Update { total: self.array, ty: total, totals: &[self.array], reassociate: false };
        for node in body {
            node.walk_mut(&mut |node| match &mut node.kind {
                NodeKind::Assign { target, value } if target.variable == self.array => {
                    *target = partial(target);
                    *value = update
                        .ring(value, &load(target.clone(), self.ty), &mut None)
                        .expect("it is an array reduction");
                }
                _ => {}
            });
        }
    }
}

/// Whether `array` is read only by assignments to it, and then only at places that are `like` their target.
fn only_updates(statement: &Statement, array: VarId, like: &dyn Fn(&Place, &Place) -> bool) -> bool {
    let is_other = |node: &Node| match &node.kind {
        NodeKind::Assign { target, value } if target.variable == array => {
            let is_unlike = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.variable == array && !like(place, target));
            value.any(&is_unlike) || target.subscripts.iter().any(|subscript| mentions(subscript, &[array]))
        }
        _ => node.expressions().iter().any(|expr| mentions(expr, &[array])),
    };
    !statement.body.iter().any(|node| node.any(&is_other))
}

fn written(statement: &Statement) -> Vec<VarId> {
    let mut written: Vec<VarId> =
        statement.accesses.iter().filter(|access| access.write).map(|access| access.variable).collect();
    written.sort();
    written.dedup();
    written
}

impl Kernel {
    pub fn array_reductions(&self, statement: usize) -> Vec<ArrayReduction> {
        let source = &self.statements[statement];
        let reduction = |array: VarId| {
            let ty = self.variables[array.0].ty;
            source.indirect_dimension(array).filter(|_| only_updates(source, array, &|read, target| read == target))?;
            let (update, mut op) = (Update { total: array, ty, totals: &[array], reassociate: false }, None);
            let mut fits = true;
            for node in &source.body {
                node.walk(&mut |node| match &node.kind {
                    NodeKind::Assign { target, value } if target.variable == array => {
                        fits &= update.ring(value, &Expr::int(0, ring_type(ty)), &mut op).is_some();
                    }
                    _ => {}
                });
            }
            Some(ArrayReduction { array, op: op.filter(|_| fits)?, ty: ring_type(ty) })
        };
        written(source).into_iter().filter_map(reduction).collect()
    }

    /// The kernel with the dataflow that is left without its array reductions, if it has any.
    pub fn without_array_reductions(&self) -> Result<Option<Kernel>> {
        let (mut statements, mut any) = (self.statements.clone(), false);
        for (s, statement) in statements.iter_mut().enumerate() {
            let array_reductions = self.array_reductions(s);
            statement
                .accesses
                .retain(|access| array_reductions.iter().all(|reduction| reduction.array != access.variable));
            any |= !array_reductions.is_empty();
        }
        let bare = any.then(|| self.rebuilt(self.variables.clone(), statements)).transpose()?;
        Ok(bare.filter(|bare| bare.statements.len() == self.statements.len()))
    }

    /// Sorting the instances of a scatter by their targets costs more than running them once. So it is one only if
    /// a loop repeats it, or if the kernel has nothing else to lose.
    pub fn scatter(&self, statement: usize) -> Result<Option<Scatter>> {
        let source = &self.statements[statement];
        let (Some(last), None) = (source.loops.len().checked_sub(1), &self.speculation) else { return Ok(None) };
        let arrays = written(source);
        let is_table = |array: VarId| {
            self.variables[array.0].dimensions.iter().any(|dimension| dimension.stride == Stride::Pointers)
        };
        if (last == 0 && self.statements.len() > 1)
            || arrays.iter().all(|array| source.indirect_dimension(*array).is_none())
            || source.accesses.iter().any(|access| is_table(access.variable))
        {
            return Ok(None);
        }
        let targets: Vec<_> =
            arrays.iter().map(|&array| (array, source.indirect_dimension(array).unwrap_or(0))).collect();
        let is_cut = |&(array, d): &(VarId, usize)| {
            !self.variables[array.0].dimensions.is_empty()
                && only_updates(source, array, &|read, target| read.subscripts[d] == target.subscripts[d])
        };
        let is_fixed = |variable: &VarId| {
            self.variables[variable.0].home == Home::Program
                && self.statements.iter().all(|other| !written(other).contains(variable))
        };
        let Some(slice) = self.slice(statement, &arrays).filter(|_| targets.iter().all(is_cut)) else {
            return Ok(None);
        };
        let instances = source.domain.reset_name()?.project_out(Dim::SET, 0, last)?.coalesce()?;
        let outer = source.domain.reset_name()?.eliminate(Dim::SET, last, 1)?;
        let is_repeated =
            outer.intersect(&instances.insert_dims(Dim::SET, 0, last)?)?.is_subset(&source.domain.reset_name()?)?;
        let fits = is_repeated && slice.reads.iter().all(is_fixed) && (0..last).all(|d| !slice.uses(d));
        Ok(fits.then_some(Scatter { targets, slice, instances }))
    }
}
