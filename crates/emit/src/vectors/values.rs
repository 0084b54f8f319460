//! Expressions in explicit vectors. Under a mask, the other lanes of a floating value are zeros.

use super::explicit::{Side, Vectors};
use crate::c::{self, Block, apply, binary, call, cast, exprs, item, list, ne, prefix, select, token, var};
use crate::source::{function_name, type_name};
use region::integers::{constant, is_comparison};
use region::{BinaryOp, Expr, ExprKind, Precision, Type, UnaryOp};

/// The instructions that could run in the time of a division or a square root.
const DIVISION: usize = 10;

/// The functions that round to a whole number, and their modes in x86's instruction.
const ROUNDINGS: [(&str, u8); 5] = [("floor", 9), ("ceil", 10), ("trunc", 11), ("rint", 4), ("nearbyint", 12)];

/// Whether it is a constant by which a zero can be divided.
fn is_positive(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Real(digits) => digits.parse::<f32>().is_ok_and(f32::is_normal),
        ExprKind::Convert(a) => constant(a).is_some_and(|number| (1..1 << 24).contains(&number)),
        _ => false,
    }
}

fn is_test(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Binary(op, ..) => is_comparison(*op) || matches!(op, BinaryOp::And | BinaryOp::Or),
        ExprKind::Convert(_) => expr.ty == Type::Bool,
        kind => matches!(kind, ExprKind::Unary(UnaryOp::Not, _)),
    }
}

/// Whether one instruction converts a vector. Compilers' sequences for the others raise flags of their own.
fn converts_whole(from: Type, to: Type) -> bool {
    let is_plain = |ty: Type| !ty.is_integer() || ty == Type::INT;
    (from.is_integer() && to.is_integer()) || (is_plain(from) && is_plain(to))
}

/// A vector of the same values in another type.
fn converted(vector: c::Expr, ty: &str) -> c::Expr {
    call!("__builtin_convertvector", vector, ty)
}

impl Vectors<'_> {
    /// The vector of `expr`. What it needs first is written to `out`.
    pub fn value(&mut self, out: &mut Block, expr: &Expr) -> c::Expr {
        let ty = self.ty(expr.ty);
        if self.is_scalar(expr) {
            return self.masked(expr.ty, call!("STAYPUT_SPLAT", self.bytes, ty, self.scalar.expr(expr)));
        }
        if is_test(expr) {
            return converted(prefix("-", self.truth(out, expr)), &ty);
        }
        self.needs.defeats_compilers |= self.mask.is_some() && !self.is_quiet(expr, None);
        let vector = match &expr.kind {
            ExprKind::Load(place) => return self.load(expr, place),
            ExprKind::Select(condition, a, b) => return self.choice(out, condition, [a, b]),
            ExprKind::Call(name, arguments) => return self.call(out, expr.ty, name, arguments),
            ExprKind::Unary(op, a) => prefix(if *op == UnaryOp::Neg { "-" } else { "~" }, self.value(out, a)),
            ExprKind::Convert(a) if converts_whole(a.ty, expr.ty) => {
                let mut operand = self.value(out, a);
                if let (Some(mask), true) = (self.mask.clone(), a.ty.is_integer() && !expr.ty.is_integer()) {
                    operand = self.on_bits("STAYPUT_KEEP", a.ty, vec![mask, operand]);
                }
                converted(operand, &ty)
            }
            ExprKind::Convert(a) => return self.each_lane(out, expr.ty, &[a], &|x| cast(type_name(expr.ty), &x[0])),
            ExprKind::Binary(op, a, b) => return self.binary(out, *op, expr.ty, [a, b]),
            _ => unreachable!("a constant is the same in all lanes"),
        };
        self.count(1, 1);
        vector
    }

    /// Whether it is computed once for all lanes. That takes a lane that needs it, unless it is quiet.
    fn is_scalar(&self, expr: &Expr) -> bool {
        !self.varies(expr) && (!self.may_be_idle || self.is_quiet(expr, None))
    }

    fn operands(&mut self, out: &mut Block, operands: &[&Expr]) -> Vec<c::Expr> {
        let each = |operand: &&Expr| {
            let (ty, vector) = (self.ty(operand.ty), self.value(out, operand));
            self.named(out, &ty, vector)
        };
        operands.iter().map(each).collect()
    }

    /// An operation that vectors lack, on one lane of its operands at a time.
    fn each_lane(
        &mut self,
        out: &mut Block,
        ty: Type,
        operands: &[&Expr],
        operation: &dyn Fn(Vec<c::Expr>) -> c::Expr,
    ) -> c::Expr {
        let lanes = self.operands(out, operands).iter().map(|vector| item(vector, "lane")).collect();
        self.count(1, (2 + operands.len()) * self.lanes());
        self.by_lane(ty, operation(lanes))
    }

    fn binary(&mut self, out: &mut Block, op: BinaryOp, ty: Type, [a, b]: [&Expr; 2]) -> c::Expr {
        let divides = matches!(op, BinaryOp::Div | BinaryOp::Rem);
        if ty.is_integer() && (divides || matches!(op, BinaryOp::Shl | BinaryOp::Shr)) {
            let Some(number) = constant(b).filter(|number| *number > 0) else {
                return self.each_lane(out, ty, &[a, b], &|x| binary(op, &x[0], &x[1]));
            };
            self.count(2, 4);
            return binary(op, self.value(out, a), cast(type_name(ty), self.scalar.expr(&Expr::int(number, b.ty))));
        }
        let left = self.value(out, a);
        let outer = self.mask.take_if(|_| divides && is_positive(b));
        let mut right = self.value(out, b);
        if let (Some(mask), true) = (self.mask.clone(), divides) {
            let one = call!("STAYPUT_SPLAT", self.bytes, self.ty(ty), 1);
            right = self.on_bits("STAYPUT_BLEND", ty, vec![mask, right, one]);
        }
        self.mask = self.mask.take().or(outer);
        let cost = if divides { DIVISION } else { 1 };
        self.count(cost, cost);
        binary(op, left, right)
    }

    fn call(&mut self, out: &mut Block, ty: Type, name: &str, arguments: &[Expr]) -> c::Expr {
        let (bytes, vector, arguments) = (self.bytes, self.ty(ty), Vec::from_iter(arguments));
        let is_single = ty == Type::Real(Precision::Single);
        // The endings of the C library's function and of the instruction.
        let [suffix, kind] = if is_single { ["f", "s"] } else { ["", "d"] }.map(token);
        match name.strip_suffix('f').filter(|_| is_single).unwrap_or(name) {
            "fabs" => {
                let x = self.value(out, arguments[0]);
                self.count(1, 1);
                self.on_bits("STAYPUT_MAGNITUDES", ty, vec![x])
            }
            function if let Some((_, mode)) = ROUNDINGS.iter().find(|known| known.0 == function) => {
                let x = self.operands(out, &arguments).remove(0);
                self.needs.defeats_compilers = true;
                self.count(1, 1);
                call!("STAYPUT_WHOLES", bytes, vector, name, kind, *mode, x)
            }
            function @ ("fmax" | "fmin") => {
                let (both, beats) = (self.operands(out, &arguments), token(if function == "fmax" { ">" } else { "<" }));
                self.needs.defeats_compilers = true;
                self.count(3, 9);
                apply("STAYPUT_EXTREMES", [exprs![bytes], self.types(ty), exprs![name, beats], both].concat())
            }
            function @ ("sqrt" | "stayput_sqrt") => {
                let x = self.operands(out, &arguments).remove(0);
                let roots = self.named(out, &vector, call!("STAYPUT_ROOTS", bytes, &vector, suffix, kind, &x));
                if function != "sqrt" {
                    out.eval(call!("STAYPUT_NOTE_ROOTS", x, &roots));
                }
                self.count(DIVISION, DIVISION);
                roots
            }
            _ => self.each_lane(out, ty, &arguments, &|x| apply(function_name(name), x)),
        }
    }

    fn choice(&mut self, out: &mut Block, condition: &Expr, sides: [&Expr; 2]) -> c::Expr {
        self.needs.defeats_compilers |= sides.iter().any(|side| self.loads_anew(side, condition));
        let ty = sides[0].ty;
        if self.varies(condition) && sides.iter().all(|side| self.is_quiet(side, Some(condition))) {
            let holds = self.truth(out, condition);
            let holds = self.named(out, "v_mask", holds);
            let [a, b] = sides.map(|side| self.value(out, side));
            self.count(1, 2);
            return self.on_bits("STAYPUT_BLEND", ty, vec![holds, a, b]);
        }
        let name = self.fresh_name();
        out.declare(var(self.ty(ty), &name).init(list([0])));
        let chosen = name.into();
        self.branch(out, condition, sides.map(|side| Side::Value(&chosen, side)));
        chosen
    }

    /// The mask of where `expr` is not zero. It may have lanes that take no part.
    pub fn truth(&mut self, out: &mut Block, expr: &Expr) -> c::Expr {
        let tested = |part: &Expr| part.clone().convert(Type::Bool).convert(Type::INT);
        let compared = match &expr.kind {
            _ if self.is_scalar(expr) => {
                return call!("STAYPUT_SPLAT", self.bytes, "v_mask", select(self.scalar.expr(expr), -1, 0));
            }
            ExprKind::Unary(UnaryOp::Not, a) => return prefix("~", self.truth(out, a)),
            ExprKind::Convert(a) if expr.ty == Type::Bool || (is_test(a) && expr.ty.is_integer()) => {
                return self.truth(out, a);
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if self.is_quiet(&tested(b), Some(a)) => {
                self.needs.defeats_compilers |= self.loads_anew(b, a);
                let (a, b) = (self.truth(out, a), self.truth(out, b));
                return if *op == BinaryOp::And { a & b } else { a | b };
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (b, settled) = (tested(b), Expr::int((*op == BinaryOp::Or).into(), Type::INT));
                ne(self.choice(out, a, if *op == BinaryOp::And { [&b, &settled] } else { [&settled, &b] }), 0)
            }
            ExprKind::Binary(op, a, b) if is_comparison(*op) => binary(*op, self.value(out, a), self.value(out, b)),
            _ => ne(self.value(out, expr), 0),
        };
        self.count(1, 1);
        converted(compared, "v_mask")
    }
}
