//! A matrix product in register tiles.

use crate::affine::Scope;
use crate::statements::uses;
use isl::{Dim, Result};
use region::{BinaryOp, Expr, ExprKind, Kernel, NodeKind, Place, Precision, Type};

/// A statement `x = x ± term` in register tiles: `x` depends on the `row` and `column` dimensions, the sum runs
/// along `summed` in its own order, and the term combines factors that each lack the row or the column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub statement: usize,
    pub row: usize,
    pub column: usize,
    pub summed: usize,
}

/// The parts of a product's assignment.
pub struct Update<'k> {
    pub target: &'k Place,
    pub value: &'k Expr,
    /// The largest parts of `value` that lack the column, and those that lack only the row.
    pub row_factors: Vec<&'k Expr>,
    pub column_factors: Vec<&'k Expr>,
}

impl Product {
    pub fn update<'k>(&self, kernel: &'k Kernel) -> Option<Update<'k>> {
        let [node] = &kernel.statements[self.statement].body[..] else { return None };
        let NodeKind::Assign { target, value } = &node.kind else { return None };
        let in_target = |counter| target.subscripts.iter().any(|subscript| uses(subscript, counter));
        let plain =
            matches!(value.ty, Type::Real(precision) | Type::Complex(precision) if precision < Precision::Extended);
        let affine = (kernel.statements[self.statement].accesses.iter())
            .all(|access| access.must || access.variable != target.variable);
        if !plain || !affine || !in_target(self.row) || !in_target(self.column) || in_target(self.summed) {
            return None;
        }
        let mut update = Update { target, value, row_factors: Vec::new(), column_factors: Vec::new() };
        let reused = |factors: &[&Expr], counter| {
            factors.iter().any(|factor| uses(factor, counter) && uses(factor, self.summed))
        };
        (self.split(value, &mut update)
            && reused(&update.row_factors, self.row)
            && reused(&update.column_factors, self.column))
        .then_some(update)
    }

    fn split<'k>(&self, expr: &'k Expr, update: &mut Update<'k>) -> bool {
        match &expr.kind {
            _ if expr.ty != update.value.ty => return false,
            ExprKind::Load(place) if place == update.target => {}
            _ if !uses(expr, self.column) => update.row_factors.push(expr),
            _ if !uses(expr, self.row) => update.column_factors.push(expr),
            ExprKind::Binary(BinaryOp::Div, ..) if matches!(expr.ty, Type::Complex(_)) => return false,
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div, a, b) => {
                return self.split(a, update) && self.split(b, update);
            }
            _ => return false,
        }
        true
    }

    /// Whether register tiles visit exactly the instances in `scope`. They need rows, columns and the sum to be
    /// intervals, the outputs to be convex, and the same sum for all outputs.
    pub(crate) fn fits(&self, scope: &Scope) -> Result<bool> {
        let domain = scope.domain(self.statement)?;
        if domain.basic_set_count()? != 1 || !domain.remove_divs()?.is_subset(&domain)? {
            return Ok(false);
        }
        let along = |free: &[usize]| {
            free.iter().try_fold(domain.clone(), |set, &d| set.project_out(Dim::SET, d, 1)?.insert_dims(Dim::SET, d, 1))
        };
        let (outputs, sums) = (along(&[self.summed])?, along(&[self.row, self.column])?);
        for line in [along(&[self.column, self.summed])?, along(&[self.row, self.summed])?] {
            if !line.remove_divs()?.is_subset(&line)? {
                return Ok(false);
            }
        }
        outputs.intersect(&sums)?.is_subset(&domain.reset_name()?)
    }
}
