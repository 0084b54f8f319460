//! `x ** y`, multiplication by multiplication as gfortran does it.

use super::build::{binary, bits, call, common, constant, convert, is_constant, negated, select, whole, with};
use super::{Lowered, Lowering};
use region::{BinaryOp, Expr, Type};

impl Lowering<'_> {
    pub(super) fn power(&mut self, base: Expr, exponent: Expr) -> Lowered<Expr> {
        let ty = common(base.ty, exponent.ty);
        let library = |base: Expr, exponent: Expr| {
            call(
                if matches!(ty, Type::Complex(_)) { "cpow" } else { "pow" },
                vec![base.convert(ty), exponent.convert(ty)],
                ty,
            )
        };
        if !exponent.ty.is_integer() || (!ty.is_integer() && is_constant(&base) && is_constant(&exponent)) {
            return Ok(library(base, exponent));
        }
        let (base, is_narrow) = (convert(base, ty), exponent.ty.bytes() <= 4);
        match (ty, constant(&exponent)) {
            (Type::Int { .. }, Some(count @ 0..)) => Ok(self.repeated(None, base, count)),
            (Type::Int { .. }, _) => self.integer_power(base, exponent),
            (_, Some(count @ 0..=2)) => Ok(self.repeated(None, base, count)),
            (Type::Real(_), Some(-1)) => Ok(binary(BinaryOp::Div, whole(1, ty), base)),
            // Optimised code takes the shortest chain of products, and other code calls a function that squares.
            (Type::Real(_), Some(count)) if is_narrow && !self.file.options.is_optimised => {
                let product = self.repeated(None, base, count.abs());
                Ok(if count < 0 { binary(BinaryOp::Div, whole(1, ty), product) } else { product })
            }
            (Type::Real(_), _) if is_narrow => Ok(call("__builtin_powi", vec![base, convert(exponent, Type::INT)], ty)),
            (Type::Complex(_), Some(count @ 3..)) => Ok(self.repeated(Some(whole(1, ty)), base, count)),
            _ => Err("this kind of power is not modelled".into()),
        }
    }

    /// `start × base ** count`, by squaring from the lowest bit up.
    fn repeated(&mut self, mut start: Option<Expr>, mut base: Expr, mut count: i128) -> Expr {
        let ty = base.ty;
        while count > 0 {
            base = self.shared(base);
            if count % 2 == 1 {
                start = Some(start.map_or(base.clone(), |product| binary(BinaryOp::Mul, product, base.clone())));
            }
            count /= 2;
            base = binary(BinaryOp::Mul, base.clone(), base);
        }
        start.unwrap_or(whole(1, ty))
    }

    fn integer_power(&mut self, base: Expr, exponent: Expr) -> Lowered<Expr> {
        let (one, exponent) = (whole(1, base.ty), self.shared(exponent));
        let is_odd = with(BinaryOp::Ne, &with(BinaryOp::BitAnd, &exponent, 1), 0);
        match constant(&base) {
            Some(-1) => Ok(select(is_odd, negated(one.clone()), one)),
            Some(2) => {
                let fits = binary(
                    BinaryOp::And,
                    with(BinaryOp::Ge, &exponent, 0),
                    with(BinaryOp::Lt, &exponent, bits(base.ty)),
                );
                Ok(select(fits, binary(BinaryOp::Shl, one, exponent), whole(0, base.ty)))
            }
            _ => {
                let unsigned = Type::Int { bits: 64, signed: false };
                let (base, rest) = (self.shared(base), self.local("exponent", exponent.clone()));
                let (result, square) =
                    (self.local("power", whole(1, unsigned)), self.local("square", base.clone().convert(unsigned)));
                let body = self.nodes(|this| {
                    let is_odd = with(BinaryOp::Ne, &with(BinaryOp::BitAnd, &rest, 1), 0);
                    this.when(is_odd, |this| {
                        this.store(&result, binary(BinaryOp::Mul, result.clone(), square.clone()))
                    })?;
                    this.store(&square, binary(BinaryOp::Mul, square.clone(), square.clone()))?;
                    this.store(&rest, with(BinaryOp::Div, &rest, 2))
                })?;
                self.emit(region::NodeKind::While { condition: with(BinaryOp::Ne, &rest, 0), body });
                let is_unit = binary(BinaryOp::Or, with(BinaryOp::Eq, &base, 1), with(BinaryOp::Eq, &base, -1));
                let is_whole = binary(BinaryOp::Or, with(BinaryOp::Ge, &exponent, 0), is_unit);
                Ok(select(is_whole, result.convert(base.ty), whole(0, base.ty)))
            }
        }
    }
}
