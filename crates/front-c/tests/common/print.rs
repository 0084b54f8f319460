//! A compact, C-like form of a region, for tests to compare.

use region::{
    BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Precision, Region, Stride, Type, UnaryOp, Variable,
};

pub fn type_name(ty: Type) -> String {
    let bits = |precision| match precision {
        Precision::Single => 32,
        Precision::Double => 64,
        Precision::Extended => 80,
    };
    match ty {
        Type::Bool => "bool".into(),
        Type::Int { bits, signed } => format!("{}{bits}", if signed { 'i' } else { 'u' }),
        Type::Real(precision) => format!("f{}", bits(precision)),
        Type::Complex(precision) => format!("c{}", bits(precision)),
    }
}

pub fn binary_symbol(op: BinaryOp) -> &'static str {
    ["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"][op as usize]
}

pub fn unary_symbol(op: UnaryOp) -> &'static str {
    ["-", "!", "~"][op as usize]
}

struct Printer<'a>(&'a Region);

impl Printer<'_> {
    fn place(&self, place: &Place) -> String {
        let subscripts: String = place.subscripts.iter().map(|k| format!("[{}]", self.bare(k))).collect();
        format!("{}{subscripts}", self.0.variables[place.variable.0].name)
    }

    /// Without outer parentheses.
    fn bare(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Binary(op, a, b) => format!("{} {} {}", self.expr(a), binary_symbol(*op), self.expr(b)),
            ExprKind::Select(c, a, b) => format!("{} ? {} : {}", self.expr(c), self.expr(a), self.expr(b)),
            ExprKind::Convert(a) if expr.ty == Type::INDEX && a.ty == Type::INT => self.bare(a),
            _ => self.expr(expr),
        }
    }

    /// Widening an `int` to an index is not shown.
    fn expr(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Int(value) => value.to_string(),
            ExprKind::Real(text) => {
                format!("{text}{}", if expr.ty == Type::Real(Precision::Single) { "f" } else { "" })
            }
            ExprKind::Infinity => "inf".into(),
            ExprKind::NotANumber => "nan".into(),
            ExprKind::Counter(k) => format!("#{k}"),
            ExprKind::Complex(a, b) => format!("<{}, {}>", self.bare(a), self.bare(b)),
            ExprKind::Load(place) => self.place(place),
            ExprKind::Unary(op, a) => format!("{}{}", unary_symbol(*op), self.expr(a)),
            ExprKind::Convert(a) if expr.ty == Type::INDEX && a.ty == Type::INT => self.expr(a),
            ExprKind::Convert(a) => format!("{}({})", type_name(expr.ty), self.bare(a)),
            ExprKind::Call(name, arguments) => {
                format!("{name}({})", arguments.iter().map(|a| self.bare(a)).collect::<Vec<_>>().join(", "))
            }
            ExprKind::Binary(..) | ExprKind::Select(..) => format!("({})", self.bare(expr)),
        }
    }

    fn list(&self, nodes: &[Node]) -> String {
        nodes.iter().map(|node| self.node(node)).collect::<Vec<_>>().join("; ")
    }

    fn node(&self, node: &Node) -> String {
        match &node.kind {
            NodeKind::Declare(id) => format!("new {}", self.0.variables[id.0].name),
            NodeKind::Assign { target, value } => format!("{} = {}", self.place(target), self.bare(value)),
            NodeKind::For { counter, declares, start, condition, step, body } => {
                let (new, name) = (if *declares { "new " } else { "" }, &self.0.variables[counter.0].name);
                let [start, condition, step] = [start, condition, step].map(|expr| self.bare(expr));
                format!("for {new}{name} = {start}, {condition}, {step} {{{}}}", self.list(body))
            }
            NodeKind::While { condition, body } => format!("while {} {{{}}}", self.bare(condition), self.list(body)),
            NodeKind::If { condition, then, otherwise } => {
                let otherwise =
                    if otherwise.is_empty() { String::new() } else { format!(" else {{{}}}", self.list(otherwise)) };
                format!("if {} {{{}}}{otherwise}", self.bare(condition), self.list(then))
            }
            NodeKind::Break => "break".into(),
            NodeKind::Continue => "continue".into(),
            NodeKind::Block(body) => format!("{{{}}}", self.list(body)),
            NodeKind::Pieces(body) => format!("pieces {{{}}}", self.list(body)),
            NodeKind::Opaque { reason, inside } => {
                let inside: String = inside.iter().map(|list| format!(" {{{}}}", self.list(list))).collect();
                format!("opaque \"{}\"{inside}", reason.message)
            }
        }
    }
}

pub fn tree(region: &Region) -> String {
    Printer(region).list(&region.body)
}

/// Such as `f64[?:n][n:1] as a, alias, observed`, with the extent and the stride of each dimension.
pub fn variable(region: &Region, variable: &Variable) -> String {
    let printer = Printer(region);
    let mut text = type_name(variable.ty);
    for dimension in &variable.dimensions {
        let extent = dimension.extent.as_ref().map_or("?".into(), |extent| printer.bare(extent));
        let stride = if let Stride::Elements(stride) = &dimension.stride { printer.bare(stride) } else { "*".into() };
        text += &format!("[{extent}:{stride}]");
    }
    text.extend(variable.spelling.iter().map(|spelling| format!(" as {spelling}")));
    match &variable.home {
        Home::Local => text += ", local",
        Home::Table(values) => {
            text += &format!(" = {}", values.iter().map(|v| printer.bare(v)).collect::<Vec<_>>().join(" "))
        }
        _ => {}
    }
    text.extend(variable.record.iter().map(|record| format!(", record {record}")));
    text + if variable.may_alias { ", alias" } else { "" } + if variable.observed { ", observed" } else { "" }
}
