//! A unit as text, for dumps and tests. `r8[…]` is a real of 8 bytes at an address, and a scalar variable is its name.

use crate::{Class, Effect, Expr, Kind, Method, Op, Place, RealOp, Statement, Unit};
use std::fmt::{Display, Formatter, Result};

impl Display for Unit {
    fn fmt(&self, out: &mut Formatter) -> Result {
        self.write_list(out, &self.initialisers, 0)?;
        for procedure in &self.procedures {
            let parameters: Vec<_> = procedure.parameters.iter().map(|place| self.place(place)).collect();
            let result = procedure.result.as_ref().map_or(String::new(), |place| format!(" -> {}", self.place(place)));
            writeln!(out, "procedure {}({}){result}", procedure.symbol, parameters.join(", "))?;
            self.write_list(out, &procedure.body, 1)?;
        }
        Ok(())
    }
}

impl Unit {
    fn write_list(&self, out: &mut Formatter, list: &[Statement], depth: usize) -> Result {
        for statement in list {
            let indent = "  ".repeat(depth);
            writeln!(out, "{indent}{}", self.head(statement))?;
            for (k, inner) in statement.lists().into_iter().enumerate().filter(|(_, inner)| !inner.is_empty()) {
                if k > 0 {
                    writeln!(out, "{indent}else")?;
                }
                self.write_list(out, inner, depth + 1)?;
            }
        }
        Ok(())
    }

    fn head(&self, statement: &Statement) -> String {
        match &statement.kind {
            Kind::Store(place, value) => format!("{} = {}", self.place(place), self.expr(value)),
            Kind::Evaluate(value) => format!("evaluate {}", self.expr(value)),
            Kind::Declare(id, bytes) => format!("declare {} of {}", self[*id].name, self.expr(bytes)),
            Kind::If(condition, ..) => format!("if {}", self.expr(condition)),
            Kind::Loop(the_loop) => the_loop.counted.as_ref().map_or("loop".into(), |counted| {
                let [first, last, step] = [&counted.first, &counted.last, &counted.step].map(|part| self.expr(part));
                format!("for {} = {first} to {last} by {step}", self.place(&counted.counter))
            }),
            Kind::Call { callee, arguments, result, .. } => {
                let result = result.as_ref().map_or(String::new(), |place| format!("{} = ", self.place(place)));
                format!("{result}call {}({})", self.expr(callee), self.exprs(arguments))
            }
            Kind::Effect(Effect::Print, _) => "print".into(),
            Kind::Effect(Effect::Draw, _) => "draw".into(),
            Kind::Effect(Effect::Stop, _) => "stop".into(),
            Kind::Effect(Effect::Unknown { what, handed, .. }, _) => format!("unknown({}): {what}", self.exprs(handed)),
            Kind::Label(label) => format!("L{}:", label.0),
            Kind::Goto(label) => format!("goto L{}", label.0),
            Kind::Return => "return".into(),
            Kind::Kernel(_) => "kernel".into(),
            Kind::Update(update, _) => if let Method::Sum { .. } = update.method { "sum" } else { "selection" }.into(),
        }
    }

    fn place(&self, place: &Place) -> String {
        let class = match place.class {
            Class::Signed => 'i',
            Class::Unsigned => 'u',
            Class::Real => 'r',
            Class::Complex => 'c',
            Class::Pointer => 'p',
            Class::Bytes => 'b',
        };
        match &place.address {
            Expr::Address(id) if self[*id].bytes == Some(place.bytes) => self[*id].name.clone(),
            Expr::Binary(Op::Offset, base, offset) => {
                format!("{class}{}[{} + {}]", place.bytes, self.expr(base), self.expr(offset))
            }
            address => format!("{class}{}[{}]", place.bytes, self.expr(address)),
        }
    }

    fn exprs(&self, all: &[Expr]) -> String {
        all.iter().map(|each| self.expr(each)).collect::<Vec<_>>().join(", ")
    }

    fn expr(&self, expr: &Expr) -> String {
        match expr {
            Expr::Integer(value) => value.to_string(),
            Expr::Address(id) => format!("&{}", self[*id].name),
            Expr::Procedure(symbol) => symbol.clone(),
            Expr::Constant => "constant".into(),
            Expr::Load(place) => self.place(place),
            Expr::Binary(op, a, b) => format!("({} {} {})", self.expr(a), sign(*op), self.expr(b)),
            Expr::Wrap { value, bits, signed } => {
                format!("{}{bits}({})", if *signed { "int" } else { "uint" }, self.expr(value))
            }
            Expr::Select(condition, a, b) => {
                format!("({} ? {} : {})", self.expr(condition), self.expr(a), self.expr(b))
            }
            Expr::Within(value, ..) => self.expr(value),
            Expr::Real { op, operands, .. } => {
                let name = match op {
                    RealOp::Minimum => "fmin",
                    RealOp::Maximum => "fmax",
                    RealOp::Less => "less",
                    RealOp::Power => "power",
                    RealOp::Literal(_) | RealOp::Other(_) => "real",
                };
                format!("{name}({})", self.exprs(operands))
            }
            Expr::Escape(pointer) => format!("escape({})", self.expr(pointer)),
        }
    }
}

fn sign(op: Op) -> &'static str {
    match op {
        Op::Offset | Op::Add => "+",
        Op::Subtract => "-",
        Op::Multiply => "*",
        Op::Divide => "/",
        Op::Remainder => "%",
        Op::Minimum => "min",
        Op::Maximum => "max",
        Op::ShiftLeft => "<<",
        Op::ShiftRight => ">>",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::Less => "<",
        Op::Equal => "==",
    }
}
