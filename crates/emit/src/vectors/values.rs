//! Expressions in explicit vectors. Under a mask, the other lanes of a floating value are zeros.

use super::branches::Side;
use super::explicit::Vectors;
use crate::code::{Code, list};
use crate::statement::{function_name, type_name};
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

impl Vectors<'_> {
    /// C for the vector of `expr`. What it needs first is written to `out`.
    pub fn value(&mut self, out: &mut Code, expr: &Expr) -> String {
        let ty = self.ty(expr.ty);
        if self.is_scalar(expr) {
            return self.masked(expr.ty, format!("STAYPUT_SPLAT({}, {ty}, {})", self.bytes, self.scalar.expr(expr)));
        }
        if is_test(expr) {
            return format!("__builtin_convertvector(-{}, {ty})", self.truth(out, expr));
        }
        self.needs.defeats_compilers |= self.mask.is_some() && !self.is_quiet(expr, None);
        let vector = match &expr.kind {
            ExprKind::Load(place) => return self.load(expr, place),
            ExprKind::Select(condition, a, b) => return self.choice(out, condition, [a, b]),
            ExprKind::Call(name, arguments) => return self.call(out, expr.ty, name, arguments),
            ExprKind::Unary(op, a) => {
                format!("({}{})", if *op == UnaryOp::Neg { "-" } else { "~" }, self.value(out, a))
            }
            ExprKind::Convert(a) if converts_whole(a.ty, expr.ty) => {
                let mut operand = self.value(out, a);
                if let (Some(mask), true) = (self.mask.clone(), a.ty.is_integer() && !expr.ty.is_integer()) {
                    operand = format!("STAYPUT_KEEP({}, {mask}, {operand})", self.types(a.ty));
                }
                format!("__builtin_convertvector({operand}, {ty})")
            }
            ExprKind::Convert(a) => {
                return self.each_lane(out, expr.ty, &[a], &|x| format!("({}){}", type_name(expr.ty), x[0]));
            }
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

    fn operands(&mut self, out: &mut Code, operands: &[&Expr]) -> Vec<String> {
        let each = |operand: &&Expr| {
            let (ty, vector) = (self.ty(operand.ty), self.value(out, operand));
            self.named(out, &format!("const {ty}"), vector)
        };
        operands.iter().map(each).collect()
    }

    /// An operation that vectors lack, on one lane of its operands at a time.
    fn each_lane(
        &mut self,
        out: &mut Code,
        ty: Type,
        operands: &[&Expr],
        text: &dyn Fn(&[String]) -> String,
    ) -> String {
        let lanes: Vec<String> = self.operands(out, operands).iter().map(|name| format!("{name}[lane]")).collect();
        self.count(1, (2 + operands.len()) * self.lanes());
        self.by_lane(ty, text(&lanes))
    }

    fn binary(&mut self, out: &mut Code, op: BinaryOp, ty: Type, [a, b]: [&Expr; 2]) -> String {
        let (symbol, divides) = (op.symbol(), matches!(op, BinaryOp::Div | BinaryOp::Rem));
        if ty.is_integer() && (divides || matches!(op, BinaryOp::Shl | BinaryOp::Shr)) {
            let Some(number) = constant(b).filter(|number| *number > 0) else {
                return self.each_lane(out, ty, &[a, b], &|x| format!("{} {symbol} {}", x[0], x[1]));
            };
            self.count(2, 4);
            return format!(
                "({} {symbol} ({}){})",
                self.value(out, a),
                type_name(ty),
                self.scalar.expr(&Expr::int(number, b.ty))
            );
        }
        let left = self.value(out, a);
        let outer = self.mask.take_if(|_| divides && is_positive(b));
        let mut right = self.value(out, b);
        if let (Some(mask), true) = (self.mask.clone(), divides) {
            let vector = self.ty(ty);
            let one = format!("STAYPUT_SPLAT({}, {vector}, 1)", self.bytes);
            right = format!("STAYPUT_BLEND({}, {mask}, {right}, {one})", self.types(ty));
        }
        self.mask = self.mask.take().or(outer);
        let cost = if divides { DIVISION } else { 1 };
        self.count(cost, cost);
        format!("({left} {symbol} {right})")
    }

    fn call(&mut self, out: &mut Code, ty: Type, name: &str, arguments: &[Expr]) -> String {
        let (bytes, vector, arguments) = (self.bytes, self.ty(ty), Vec::from_iter(arguments));
        let is_single = ty == Type::Real(Precision::Single);
        match name.strip_suffix('f').filter(|_| is_single).unwrap_or(name) {
            "fabs" => {
                let (x, types) = (self.value(out, arguments[0]), self.types(ty));
                self.count(1, 1);
                format!("STAYPUT_MAGNITUDES({types}, {x})")
            }
            own if let Some((_, mode)) = ROUNDINGS.iter().find(|known| known.0 == own) => {
                let x = self.operands(out, &arguments).concat();
                self.needs.defeats_compilers = true;
                self.count(1, 1);
                format!("STAYPUT_WHOLES({bytes}, {vector}, {name}, {}, {mode}, {x})", if is_single { "s" } else { "d" })
            }
            own @ ("fmax" | "fmin") => {
                let (both, types) = (list(self.operands(out, &arguments)), self.types(ty));
                self.needs.defeats_compilers = true;
                self.count(3, 9);
                format!("STAYPUT_EXTREMES({bytes}, {types}, {name}, {}, {both})", if own == "fmax" { ">" } else { "<" })
            }
            own @ ("sqrt" | "stayput_sqrt") => {
                let (x, spelling) = (self.operands(out, &arguments).concat(), if is_single { "f, s" } else { ", d" });
                let roots = self.named(
                    out,
                    &format!("const {vector}"),
                    format!("STAYPUT_ROOTS({bytes}, {vector}, {spelling}, {x})"),
                );
                if own != "sqrt" {
                    out.line(format!("STAYPUT_NOTE_ROOTS({x}, {roots});"));
                }
                self.count(DIVISION, DIVISION);
                roots
            }
            _ => self.each_lane(out, ty, &arguments, &|x| format!("{}({})", function_name(name), list(x))),
        }
    }

    fn choice(&mut self, out: &mut Code, condition: &Expr, sides: [&Expr; 2]) -> String {
        self.needs.defeats_compilers |= sides.iter().any(|side| self.loads_anew(side, condition));
        let ty = sides[0].ty;
        if self.varies(condition) && sides.iter().all(|side| self.is_quiet(side, Some(condition))) {
            let holds = self.truth(out, condition);
            let holds = self.named(out, "const v_mask", holds);
            let [a, b] = sides.map(|side| self.value(out, side));
            self.count(1, 2);
            return format!("STAYPUT_BLEND({}, {holds}, {a}, {b})", self.types(ty));
        }
        let vector = self.ty(ty);
        let chosen = self.named(out, &vector, "{0}".into());
        self.branch(out, condition, sides.map(|side| Side::Value(&chosen, side)));
        chosen
    }

    /// C for the mask of where `expr` is not zero. It may have lanes that take no part.
    pub fn truth(&mut self, out: &mut Code, expr: &Expr) -> String {
        let tested = |part: &Expr| part.clone().convert(Type::Bool).convert(Type::INT);
        let compared = match &expr.kind {
            _ if self.is_scalar(expr) => {
                return format!("STAYPUT_SPLAT({}, v_mask, {} ? -1 : 0)", self.bytes, self.scalar.expr(expr));
            }
            ExprKind::Unary(UnaryOp::Not, a) => return format!("(~{})", self.truth(out, a)),
            ExprKind::Convert(a) if expr.ty == Type::Bool || (is_test(a) && expr.ty.is_integer()) => {
                return self.truth(out, a);
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if self.is_quiet(&tested(b), Some(a)) => {
                self.needs.defeats_compilers |= self.loads_anew(b, a);
                let (a, b) = (self.truth(out, a), self.truth(out, b));
                return format!("({a} {} {b})", if *op == BinaryOp::And { "&" } else { "|" });
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (b, settled) = (tested(b), Expr::int((*op == BinaryOp::Or).into(), Type::INT));
                format!(
                    "{} != 0",
                    self.choice(out, a, if *op == BinaryOp::And { [&b, &settled] } else { [&settled, &b] })
                )
            }
            ExprKind::Binary(op, a, b) if is_comparison(*op) => {
                format!("{} {} {}", self.value(out, a), op.symbol(), self.value(out, b))
            }
            _ => format!("{} != 0", self.value(out, expr)),
        };
        self.count(1, 1);
        format!("__builtin_convertvector({compared}, v_mask)")
    }
}
