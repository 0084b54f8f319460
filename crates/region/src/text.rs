//! Expressions, nodes and kernels as text for people. It looks like C, but hides conversions.

use crate::{BinaryOp, Expr, ExprKind, Kernel, Node, NodeKind, Place, UnaryOp, Variable};
use std::fmt::{self, Display, Formatter};

const TIGHTEST: u8 = 12;
const SUM: u8 = 9;

impl BinaryOp {
    /// How C writes it.
    pub fn symbol(self) -> &'static str {
        self.notation().0
    }

    /// How C writes it, and how tightly it binds.
    fn notation(self) -> (&'static str, u8) {
        match self {
            BinaryOp::Mul => ("*", 10),
            BinaryOp::Div => ("/", 10),
            BinaryOp::Rem => ("%", 10),
            BinaryOp::Add => ("+", 9),
            BinaryOp::Sub => ("-", 9),
            BinaryOp::Shl => ("<<", 8),
            BinaryOp::Shr => (">>", 8),
            BinaryOp::Lt => ("<", 7),
            BinaryOp::Le => ("<=", 7),
            BinaryOp::Gt => (">", 7),
            BinaryOp::Ge => (">=", 7),
            BinaryOp::Eq => ("==", 6),
            BinaryOp::Ne => ("!=", 6),
            BinaryOp::BitAnd => ("&", 5),
            BinaryOp::BitXor => ("^", 4),
            BinaryOp::BitOr => ("|", 3),
            BinaryOp::And => ("&&", 2),
            BinaryOp::Or => ("||", 1),
        }
    }
}

impl Place {
    /// In the names of `variables`.
    pub fn text(&self, variables: &[Variable]) -> String {
        let array = &variables[self.variable.0];
        let subscripts = (0..self.subscripts.len()).map(|d| self.subscript_text(d, variables));
        if array.is_columnwise() {
            return format!("{}({})", array.name, subscripts.rev().collect::<Vec<_>>().join(", "));
        }
        format!("{}{}", array.name, subscripts.map(|text| format!("[{text}]")).collect::<String>())
    }

    /// Subscript `d`, counted as the user counts.
    pub fn subscript_text(&self, d: usize, variables: &[Variable]) -> String {
        let (array, text) = (&variables[self.variable.0], self.subscripts[d].text_within(SUM, variables));
        let first = match array.firsts.get(d).filter(|_| array.is_columnwise()) {
            None | Some(Some(0)) => return self.subscripts[d].text(variables),
            Some(None) => return format!("{text} + lbound({},{})", array.name, array.firsts.len() - d),
            Some(Some(first)) => *first,
        };
        let ends_in = |sign, factor: i64| {
            let (rest, last) = text.rsplit_once(sign)?;
            Some((rest, last.parse::<i64>().ok()? * factor))
        };
        let (rest, added) = ends_in(" + ", 1).or(ends_in(" - ", -1)).unwrap_or((&text, 0));
        match (rest.parse::<i64>(), added.saturating_add(first)) {
            (Ok(number), added) => number.saturating_add(added).to_string(),
            (_, 0) => rest.into(),
            (_, added) => format!("{rest} {} {}", if added < 0 { '-' } else { '+' }, added.unsigned_abs()),
        }
    }
}

impl Expr {
    /// In the names of `variables`. Dimension `k` of a domain is `ik`.
    pub fn text(&self, variables: &[Variable]) -> String {
        self.text_within(0, variables)
    }

    fn text_within(&self, outer: u8, variables: &[Variable]) -> String {
        let part = |expr: &Expr, level| expr.text_within(level, variables);
        let (text, level) = match &self.kind {
            ExprKind::Int(value) => (value.to_string(), TIGHTEST),
            ExprKind::Real(digits) => (digits.clone(), TIGHTEST),
            ExprKind::Infinity => ("INFINITY".into(), TIGHTEST),
            ExprKind::NotANumber => ("NAN".into(), TIGHTEST),
            ExprKind::Complex(real, imaginary) => {
                (format!("CMPLX({}, {})", part(real, 0), part(imaginary, 0)), TIGHTEST)
            }
            ExprKind::Load(place) => (place.text(variables), TIGHTEST),
            ExprKind::Counter(dimension) => (format!("i{dimension}"), TIGHTEST),
            ExprKind::Convert(operand) => return part(operand, outer),
            ExprKind::Unary(op, operand) => {
                let sign = match op {
                    UnaryOp::Neg => '-',
                    UnaryOp::Not => '!',
                    UnaryOp::BitNot => '~',
                };
                (format!("{sign}{}", part(operand, TIGHTEST)), TIGHTEST - 1)
            }
            ExprKind::Binary(op, left, right) => {
                let (sign, level) = op.notation();
                (format!("{} {sign} {}", part(left, level), part(right, level + 1)), level)
            }
            ExprKind::Select(test, a, b) => (format!("{} ? {} : {}", part(test, 1), part(a, 1), part(b, 0)), 0),
            ExprKind::Call(name, arguments) => {
                let arguments: Vec<String> = arguments.iter().map(|argument| part(argument, 0)).collect();
                (format!("{name}({})", arguments.join(", ")), TIGHTEST)
            }
        };
        if level < outer { format!("({text})") } else { text }
    }
}

impl Node {
    /// On one line, in the names of `variables`.
    pub fn text(&self, variables: &[Variable]) -> String {
        let list = |nodes: &[Node]| nodes.iter().map(|node| node.text(variables) + " ").collect::<String>();
        match &self.kind {
            NodeKind::Declare(variable) => format!("local {};", variables[variable.0].name),
            NodeKind::Assign { target, value } => format!("{} = {};", target.text(variables), value.text(variables)),
            NodeKind::For { counter, start, condition, step, body, .. } => {
                let name = &variables[counter.0].name;
                let [start, condition, step] = [start, condition, step].map(|expr| expr.text(variables));
                format!("for ({name} = {start}; {condition}; {name} += {step}) {{ {}}}", list(body))
            }
            NodeKind::While { condition, body } => format!("while ({}) {{ {}}}", condition.text(variables), list(body)),
            NodeKind::If { condition, then, otherwise } => {
                let rest = if otherwise.is_empty() { String::new() } else { format!(" else {{ {}}}", list(otherwise)) };
                format!("if ({}) {{ {}}}{rest}", condition.text(variables), list(then))
            }
            NodeKind::Break => "break;".into(),
            NodeKind::Continue => "continue;".into(),
            NodeKind::Block(body) | NodeKind::Pieces(body) => format!("{{ {}}}", list(body)),
            NodeKind::Opaque { .. } => "...;".into(),
        }
    }
}

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "kernel at line {}, assuming {}", self.span.line, self.assumptions)?;
        for node in &self.inspection {
            writeln!(out, "  {}", node.text(&self.variables))?;
        }
        for (k, parameter) in self.parameters.iter().enumerate() {
            writeln!(out, "  p{k} = {}", parameter.text)?;
        }
        for statement in &self.statements {
            let counters: Vec<&str> = statement.loops.iter().map(|each| each.counter.as_str()).collect();
            writeln!(out, "  {} in ({}) at {:?}", statement.domain, counters.join(", "), statement.position)?;
            for node in &statement.body {
                writeln!(out, "      {}", node.text(&self.variables))?;
            }
            for access in &statement.accesses {
                let variable = &self.variables[access.variable.0];
                let verb = if access.write { "writes" } else { "reads" };
                let doubt = if access.must { "" } else { "perhaps " };
                writeln!(out, "    {doubt}{verb} {} ({:?}): {}", variable.name, variable.home, access.relation)?;
            }
        }
        writeln!(out, "  dependences: {}", self.dataflow.all)?;
        writeln!(out, "  live in: {}", self.dataflow.live_in)?;
        writeln!(out, "  live out: {}", self.dataflow.live_out)
    }
}
