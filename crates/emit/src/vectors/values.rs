//! Expressions in explicit vectors. Under a mask, the other lanes of a floating value are zeros.

use super::explicit::Vectors;
use crate::code::{Code, list};
use crate::statement::{function_name, type_name};
use region::integers::{constant, is_comparison};
use region::{BinaryOp, Expr, ExprKind, Precision, Type, UnaryOp};

/// The instructions that could run in the time of a division or a square root.
const DIVISION: usize = 10;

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
        if !self.varies(expr) {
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
        let (left, mut right) = (self.value(out, a), self.value(out, b));
        if let (Some(mask), true) = (self.mask.clone(), divides) {
            let vector = self.ty(ty);
            let one = format!("STAYPUT_SPLAT({}, {vector}, 1)", self.bytes);
            right = format!("STAYPUT_BLEND({}, {mask}, {right}, {one})", self.types(ty));
        }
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

    /// Whether evaluating it where the source would not can be told by nothing. `after` has just been evaluated.
    fn is_quiet(&self, expr: &Expr, after: Option<&Expr>) -> bool {
        let parts = || expr.operands().into_iter().all(|operand| self.is_quiet(operand, after));
        match &expr.kind {
            _ if self.certain.contains(expr) || after.is_some_and(|known| evaluates(known, expr)) => true,
            ExprKind::Load(place) => {
                let is_element = |subscript: &Expr| constant(subscript).is_none();
                let is_stored = self.scalar.stored.contains(&place.variable);
                !is_stored && !place.subscripts.iter().any(is_element)
            }
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shl | BinaryOp::Shr, ..) => false,
            ExprKind::Call(name, _) => matches!(name.as_str(), "fabs" | "fabsf") && parts(),
            ExprKind::Convert(a) if constant(a).is_some_and(|number| number.abs() < 1 << 24) => true,
            ExprKind::Binary(_, a, _) | ExprKind::Convert(a) => a.ty.is_integer() && expr.ty.is_integer() && parts(),
            ExprKind::Unary(UnaryOp::Not, a) | ExprKind::Select(a, ..) => a.ty.is_integer() && parts(),
            _ => parts(),
        }
    }

    fn choice(&mut self, out: &mut Code, condition: &Expr, sides: [&Expr; 2]) -> String {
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
        let is_dear = sides.iter().any(|side| self.has_strided_load(side));
        self.branch(out, condition, [true; 2], is_dear, &mut |this, out, k| {
            let side = this.value(out, sides[k]);
            this.set(out, &chosen, ty, side);
        });
        chosen
    }

    /// C for the mask of where `expr` is not zero. It may have lanes that take no part.
    pub fn truth(&mut self, out: &mut Code, expr: &Expr) -> String {
        let tested = |part: &Expr| part.clone().convert(Type::Bool).convert(Type::INT);
        let compared = match &expr.kind {
            _ if !self.varies(expr) => {
                return format!("STAYPUT_SPLAT({}, v_mask, {} ? -1 : 0)", self.bytes, self.scalar.expr(expr));
            }
            ExprKind::Unary(UnaryOp::Not, a) => return format!("(~{})", self.truth(out, a)),
            ExprKind::Convert(a) if expr.ty == Type::Bool || (is_test(a) && expr.ty.is_integer()) => {
                return self.truth(out, a);
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if self.is_quiet(&tested(b), None) => {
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

/// Whether evaluating `whole` always evaluates `part`.
fn evaluates(whole: &Expr, part: &Expr) -> bool {
    whole == part || whole.certain_operands().into_iter().any(|operand| evaluates(operand, part))
}
