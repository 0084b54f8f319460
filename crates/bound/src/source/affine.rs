//! Integer expressions as affine functions, and conditions as sets, where that is exact.

use crate::notation::{join, tuple};
use isl::{Dim, PwAff, Result, Set, Val};
use region::integers::{limits, range, within};
use region::{BinaryOp, Expr, ExprKind, Parameter, Type, UnaryOp, VarId};

/// A place in a statement's body.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub parameters: &'a [Parameter],
    /// The values that those can have.
    pub context: &'a Set,
    /// Where it runs. Its parameters are those of the kernel, in their order.
    pub domain: Set,
    /// The values of the counters of the statement's own loops.
    pub counters: Vec<(VarId, PwAff)>,
}

/// The width of a type whose arithmetic never wraps in a valid program.
pub(super) fn exact_bits(ty: Type) -> Option<u8> {
    match ty {
        Type::Int { bits, signed: true } if bits >= 32 => Some(bits),
        _ => None,
    }
}

/// The values of `parameters` that their types and the `assumptions` allow.
pub(super) fn context(parameters: &[Parameter], assumptions: &Set) -> Result<Set> {
    let limit = |(index, parameter): (usize, &Parameter)| {
        let (low, high) = range(&parameter.value);
        format!("{low} <= p{index} <= {high}")
    };
    let ranges = join(parameters.iter().enumerate().map(limit), " and ");
    format!("[{}] -> {{ : {ranges} }}", tuple('p', parameters.len())).parse::<Set>()?.intersect(assumptions)
}

impl Scope<'_> {
    pub fn constant(&self, value: i64) -> Result<PwAff> {
        PwAff::constant(&self.domain.space()?.universe()?, &Val::new(value)?)
    }

    pub fn variable(&self, kind: Dim, position: usize) -> Result<PwAff> {
        PwAff::variable(&self.domain.space()?, kind, position)
    }

    pub fn affine(&self, expr: &Expr) -> Result<Option<PwAff>> {
        if !expr.ty.is_integer() || (expr.ty.bytes() > 8 && exact_bits(expr.ty).is_none()) {
            return Ok(None);
        }
        let widened = expr.clone().convert(Type::INDEX);
        if let Some(position) = self.parameters.iter().position(|parameter| parameter.value == widened) {
            let value = self.variable(Dim::Param, position)?;
            return Ok((within(limits(expr.ty), limits(Type::INDEX)) || self.fits(&value, expr.ty)?).then_some(value));
        }
        let Some(value) = self.unwrapped(expr)? else { return Ok(None) };
        let may_wrap = match &expr.kind {
            ExprKind::Convert(inner) => !within(limits(inner.ty), limits(expr.ty)),
            ExprKind::Unary(..) | ExprKind::Binary(..) => exact_bits(expr.ty).is_none(),
            _ => false,
        };
        Ok((!may_wrap || self.fits(&value, expr.ty)?).then_some(value))
    }

    /// The value of `expr` if its type had no limits.
    fn unwrapped(&self, expr: &Expr) -> Result<Option<PwAff>> {
        match &expr.kind {
            ExprKind::Int(value) => i64::try_from(*value).ok().map(|value| self.constant(value)).transpose(),
            ExprKind::Counter(axis) => self.variable(Dim::SET, *axis).map(Some),
            ExprKind::Load(place) => {
                Ok(self.counters.iter().find(|(counter, _)| *counter == place.variable).map(|(_, value)| value.clone()))
            }
            ExprKind::Convert(inner) => self.affine(inner),
            ExprKind::Unary(UnaryOp::Neg, inner) => self.affine(inner)?.map(|value| value.neg()).transpose(),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Select(test, then, otherwise) => {
                let parts = (self.condition(test)?, self.affine(then)?, self.affine(otherwise)?);
                let (Some(test), Some(then), Some(otherwise)) = parts else { return Ok(None) };
                then.intersect_domain(&test)?.union_add(&otherwise.intersect_domain(&test.complement()?)?).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Whether `value` is always one of the type `ty`.
    fn fits(&self, value: &PwAff, ty: Type) -> Result<bool> {
        let ((low, high), domain) = (limits(ty), self.domain.intersect_params(self.context)?);
        value
            .to_map()?
            .intersect_domain(&domain)?
            .range()?
            .is_subset(&format!("{{ [x] : {low} <= x <= {high} }}").parse()?)
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Result<Option<PwAff>> {
        let (Some(left), Some(right)) = (self.affine(left)?, self.affine(right)?) else { return Ok(None) };
        let divides = || Ok(right.is_constant()? && right.le_set(&self.constant(0)?)?.is_empty()?);
        Ok(Some(match op {
            BinaryOp::Add => left.add(&right)?,
            BinaryOp::Sub => left.sub(&right)?,
            BinaryOp::Mul if left.is_constant()? || right.is_constant()? => left.mul(&right)?,
            BinaryOp::Div if divides()? => left.tdiv_q(&right)?,
            BinaryOp::Rem if divides()? => left.tdiv_r(&right)?,
            _ => return Ok(None),
        }))
    }

    /// Where `expr` is true.
    pub fn condition(&self, expr: &Expr) -> Result<Option<Set>> {
        use BinaryOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.condition(inner)?.map(|set| set.complement()).transpose(),
            ExprKind::Binary(op @ (And | Or), left, right) => {
                let combine = if *op == And { Set::intersect } else { Set::union };
                self.condition(left)?
                    .zip(self.condition(right)?)
                    .map(|(left, right)| combine(&left, &right))
                    .transpose()
            }
            ExprKind::Binary(op @ (Lt | Le | Gt | Ge | Eq | Ne), left, right) => {
                let compare = |(left, right): (PwAff, PwAff)| match op {
                    Lt => left.lt_set(&right),
                    Le => left.le_set(&right),
                    Gt => right.lt_set(&left),
                    Ge => right.le_set(&left),
                    Eq => left.eq_set(&right),
                    _ => left.ne_set(&right),
                };
                self.affine(left)?.zip(self.affine(right)?).map(compare).transpose()
            }
            _ => self.affine(expr)?.map(|value| value.ne_set(&self.constant(0)?)).transpose(),
        }
    }

    /// This scope where `test` holds, and where it does not.
    pub fn split(&self, test: &Set) -> Result<[Self; 2]> {
        let within = |domain: Set| Scope { domain, ..self.clone() };
        Ok([within(self.domain.intersect(test)?), within(self.domain.subtract(test)?)])
    }

    /// One iteration of a loop.
    pub fn at(&self, counter: VarId, value: i64) -> Result<Self> {
        let mut inner = self.clone();
        inner.counters.push((counter, self.constant(value)?));
        Ok(inner)
    }

    /// The inside of a loop, with one more dimension for the number of the iteration.
    pub fn enter(&self, counter: VarId, start: &Expr, test: &Expr, step: &Expr) -> Result<Option<Self>> {
        let axis = self.domain.dim(Dim::SET)?;
        let counters = self.counters.iter().map(|(counter, value)| Ok((*counter, value.add_dims(Dim::In, 1)?)));
        let counters = counters.collect::<Result<_>>()?;
        let mut inner = Scope { domain: self.domain.add_dims(Dim::SET, 1)?, counters, ..*self };
        let ty = start.ty;
        let (Some(start), Some(step)) = (inner.affine(start)?, inner.affine(step)?) else { return Ok(None) };
        if !step.is_constant()? {
            return Ok(None);
        }
        let iteration = inner.variable(Dim::SET, axis)?;
        let value = start.add(&iteration.mul(&step)?)?;
        inner.counters.push((counter, value.clone()));
        let Some(test) = inner.condition(test)? else { return Ok(None) };
        let all = inner.domain.intersect(&inner.constant(0)?.le_set(&iteration)?)?;
        let outer = tuple('x', axis) + if axis == 0 { "" } else { ", " };
        let onwards = format!("{{ [{outer}now] -> [{outer}later] : later >= now }}").parse()?;
        inner.domain = all.subtract(&all.subtract(&test)?.apply(&onwards)?)?.coalesce()?;
        Ok((inner.domain.is_bounded()? && (exact_bits(ty).is_some() || inner.fits(&value.add(&step)?, ty)?))
            .then_some(inner))
    }
}
