//! Expressions and nodes as text for people. It looks like C, but hides conversions.

use super::expr::{BinaryOp, Expr, ExprKind, Place, UnaryOp};
use super::node::{Node, NodeKind};
use super::variable::Variable;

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
        let whole = unconverted(&self.subscripts[d]);
        let (rest, added) = match &whole.kind {
            ExprKind::Binary(BinaryOp::Add, rest, last) if let Some(last) = literal(last) => (&**rest, last),
            ExprKind::Binary(BinaryOp::Sub, rest, last) if let Some(last) = literal(last) => {
                (&**rest, last.saturating_neg())
            }
            _ => (whole, 0),
        };
        match (literal(rest), rest.text_within(SUM, variables), added.saturating_add(first)) {
            (Some(number), _, added) => number.saturating_add(added).to_string(),
            (_, rest, 0) => rest,
            (_, rest, added) => format!("{rest} {} {}", if added < 0 { '-' } else { '+' }, added.unsigned_abs()),
        }
    }
}

fn unconverted(expr: &Expr) -> &Expr {
    if let ExprKind::Convert(operand) = &expr.kind { unconverted(operand) } else { expr }
}

/// The value of an integer that is written as a number.
fn literal(expr: &Expr) -> Option<i64> {
    match &unconverted(expr).kind {
        ExprKind::Int(value) => i64::try_from(*value).ok(),
        ExprKind::Unary(UnaryOp::Neg, operand) => literal(operand)?.checked_neg(),
        _ => None,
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
        let head = self.head(variables);
        match &self.kind {
            NodeKind::If { then, otherwise, .. } if !otherwise.is_empty() => {
                format!("{head} {{ {}}} else {{ {}}}", list(then), list(otherwise))
            }
            NodeKind::For { body, .. } | NodeKind::While { body, .. } | NodeKind::If { then: body, .. } => {
                format!("{head} {{ {}}}", list(body))
            }
            NodeKind::Block(body) | NodeKind::Pieces(body) => format!("{{ {}}}", list(body)),
            _ => head,
        }
    }

    /// Its text without the nodes within it.
    fn head(&self, variables: &[Variable]) -> String {
        match &self.kind {
            NodeKind::Declare(variable) => format!("local {};", variables[variable.0].name),
            NodeKind::Assign { target, value } => format!("{} = {};", target.text(variables), value.text(variables)),
            NodeKind::For { counter, start, condition, step, .. } => {
                let name = &variables[counter.0].name;
                let [start, condition, step] = [start, condition, step].map(|expr| expr.text(variables));
                format!("for ({name} = {start}; {condition}; {name} += {step})")
            }
            NodeKind::While { condition, .. } => format!("while ({})", condition.text(variables)),
            NodeKind::If { condition, .. } => format!("if ({})", condition.text(variables)),
            NodeKind::Break => "break;".into(),
            NodeKind::Continue => "continue;".into(),
            NodeKind::Block(_) | NodeKind::Pieces(_) => String::new(),
            NodeKind::Opaque { .. } => "...;".into(),
        }
    }
}

/// Appends `nodes` with a line for each statement, indented by `depth` steps.
pub fn listing(out: &mut String, nodes: &[Node], variables: &[Variable], depth: usize) {
    let indent = "  ".repeat(depth);
    for node in nodes {
        if matches!(node.kind, NodeKind::Block(_) | NodeKind::Pieces(_)) {
            listing(out, node.lists()[0], variables, depth);
            continue;
        }
        *out += &format!("{indent}{}\n", node.head(variables));
        for (k, list) in node.lists().into_iter().enumerate().filter(|(_, list)| !list.is_empty()) {
            if k > 0 && matches!(node.kind, NodeKind::If { .. }) {
                *out += &format!("{indent}else\n");
            }
            listing(out, list, variables, depth + 1);
        }
    }
}
