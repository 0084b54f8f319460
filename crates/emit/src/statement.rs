//! Variables, expressions and statement bodies as C. Every operation keeps its type and its place in the tree.
//!
//! A variable is called by the user's name and its number, as in `u_3`, which nothing else in generated code ends in.

use crate::code::{Code, list};
use crate::fusing::Fused;
use crate::irregular::offset;
use crate::stores::as_choice;
use plan::{Irregular, Way};
use region::{
    BinaryOp, Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Precision, Stride, Type, UnaryOp, VarId, trip_count,
};
use std::collections::{BTreeMap, BTreeSet};

/// A loop is unrolled if it has at most so many iterations, and so many with the unrolled loops within it.
const LONGEST_UNROLLED: i128 = 16;
const MOST_COPIES: i128 = 80;

pub(crate) fn type_name(ty: Type) -> String {
    match ty {
        Type::Bool => "_Bool".into(),
        Type::Int { bits, signed } => {
            let base = match bits {
                8 if signed => "signed char",
                8 => "char",
                16 => "short",
                32 => "int",
                64 => "long",
                _ => "__int128",
            };
            if signed { base.into() } else { format!("unsigned {base}") }
        }
        Type::Real(Precision::Single) => "float".into(),
        Type::Real(Precision::Double) => "double".into(),
        Type::Real(Precision::Extended) => "long double".into(),
        Type::Complex(precision) => format!("{} _Complex", type_name(Type::Real(precision))),
    }
}

pub(crate) fn identifier(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(3).collect();
    let name = words.join("_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("v{name}") }
}

/// What a slice does when it touches an array.
#[derive(Clone)]
pub(crate) enum Mark {
    /// The call lacks its last argument, the subscript in this dimension.
    Row {
        call: String,
        dimension: usize,
    },
    Element {
        marks: String,
    },
}

#[derive(Clone)]
pub(crate) struct Printer<'k> {
    pub kernel: &'k Kernel,
    /// The variables that have names of generated code's own.
    pub names: BTreeMap<VarId, String>,
    /// The variables that statements reach through pointers.
    pub stored: Vec<VarId>,
    /// Temporaries that hold one value at a time.
    pub single: BTreeSet<VarId>,
    /// Temporaries that have a value for each `lane` of a vector.
    pub in_lanes: BTreeSet<VarId>,
    /// Locals that are explicit vectors, of which a `lane` is meant.
    pub vectors: BTreeSet<VarId>,
    pub fuses: bool,
    /// See [`Kernel::interleaves_stores`].
    pub guards_products: bool,
    /// The variables whose elements may be stored to where the source would not.
    pub rewritable: BTreeSet<VarId>,
    /// While the inspection is written: for some arrays, the test of whether the kernel may write `bytes`.
    pub watched: BTreeMap<VarId, String>,
    /// The statement whose counters are in scope.
    pub statement: usize,
    /// Empty outside the code for ranks.
    pub irregular: Irregular,
    /// Empty outside a [`Slice`](region::Slice), which runs on the program's own arrays.
    pub marks: BTreeMap<VarId, Mark>,
}

impl Printer<'_> {
    pub(crate) fn name(&self, variable: VarId) -> String {
        let own = || format!("{}_{}", identifier(&self.kernel.variables[variable.0].name), variable.0);
        self.names.get(&variable).cloned().unwrap_or_else(own)
    }

    pub(crate) fn counter(&self, dimension: usize) -> String {
        format!("{}_c{dimension}", identifier(&self.kernel.statements[self.statement].loops[dimension].counter))
    }

    pub(crate) fn is_table(&self, variable: VarId) -> bool {
        self.kernel.variables[variable.0].dimensions.iter().any(|dimension| dimension.stride == Stride::Pointers)
    }

    /// A stored variable's last stride, if it is the same in every rank's memory.
    pub(crate) fn fixed_stride(&self, variable: VarId, dimension: usize) -> Option<i128> {
        let own = &self.kernel.variables[variable.0];
        match &own.dimensions[dimension].stride {
            _ if dimension + 1 < own.dimensions.len() => None,
            _ if own.home == Home::Temporary || self.is_table(variable) => Some(1),
            Stride::Elements(Expr { kind: ExprKind::Int(stride @ 1..), .. }) => Some(*stride),
            _ => None,
        }
    }

    pub(crate) fn stride(&self, variable: VarId, dimension: usize) -> String {
        match &self.kernel.variables[variable.0].dimensions[dimension].stride {
            Stride::Elements(stride) if !self.stored.contains(&variable) => self.expr(stride),
            _ => self
                .fixed_stride(variable, dimension)
                .map_or(format!("{}_s{dimension}", self.name(variable)), |stride| stride.to_string()),
        }
    }

    /// The element at these subscripts, each of which can stand beside `*`.
    pub(crate) fn element(&self, variable: VarId, subscripts: &[String]) -> String {
        let name = self.name(variable);
        if subscripts.is_empty() && !self.stored.contains(&variable) {
            return name;
        }
        if subscripts.is_empty() || self.single.contains(&variable) {
            return format!("{name}[0]");
        }
        let term = |(d, subscript): (usize, &String)| match self.stride(variable, d).as_str() {
            "1" | "1L" => subscript.clone(),
            stride => format!("{subscript} * {stride}"),
        };
        format!("{name}[{}]", subscripts.iter().enumerate().map(term).collect::<Vec<_>>().join(" + "))
    }

    fn subscripts(&self, place: &Place) -> Vec<String> {
        place.subscripts.iter().map(|subscript| self.expr(&subscript.clone().convert(Type::INDEX))).collect()
    }

    pub(crate) fn place(&self, place: &Place) -> String {
        if self.in_lanes.contains(&place.variable) {
            return format!("{}_lanes[lane]", self.name(place.variable));
        }
        let lane = if self.vectors.contains(&place.variable) { "[lane]" } else { "" };
        self.element(place.variable, &self.subscripts(place)) + lane
    }

    /// The variable's number among the irregular arrays, and its way.
    pub(crate) fn irregular_slot(&self, variable: VarId) -> Option<(usize, Way)> {
        self.irregular.0.iter().enumerate().find(|each| each.1.0 == variable).map(|(k, each)| (k, each.1))
    }

    fn load(&self, place: &Place) -> String {
        let gets = self.irregular.gets(self.kernel, self.statement, place.variable);
        match self.irregular_slot(place.variable) {
            Some((k, _)) if gets == Some(Way::Direct) && self.marks.is_empty() => {
                let ty = type_name(self.kernel.variables[place.variable.0].ty);
                format!(
                    "STAYPUT_GET({ty}, {k}, {})",
                    offset(&format!("irregular->globals[{k}]"), &self.subscripts(place))
                )
            }
            _ if let Some(test) = self.watched.get(&place.variable) => {
                format!("STAYPUT_UNWRITTEN({}, {test})", self.place(place))
            }
            _ => self.place(place),
        }
    }

    /// What stands for an assignment in a slice, unless it is to a local.
    fn mark(&self, node: &Node) -> Option<String> {
        let NodeKind::Assign { target, .. } = &node.kind else { return None };
        let subscripts = self.subscripts(target);
        Some(match self.marks.get(&target.variable)? {
            Mark::Row { call, dimension } => format!("{call}{});", subscripts[*dimension]),
            Mark::Element { marks } => format!("stayput_mark_element(&{marks}, {});", offset(marks, &subscripts)),
        })
    }

    /// In parentheses unless it is a single term.
    pub(crate) fn expr(&self, expr: &Expr) -> String {
        let (part, ty) = (|part: &Expr| self.expr(part), type_name(expr.ty));
        // C widens what is narrower than an int, so such a result is narrowed again.
        let typed = |text: String| if expr.ty.bytes() < 4 { format!("(({ty})({text}))") } else { format!("({text})") };
        match &expr.kind {
            _ if let Some(fused) = Fused::of(expr).filter(|_| self.fuses) => fused.call("STAYPUT_FMA", part),
            ExprKind::Int(value) => integer(*value, expr.ty),
            ExprKind::Real(digits) => real(digits, expr.ty),
            ExprKind::Infinity => format!("(({ty})INFINITY)"),
            ExprKind::NotANumber => format!("(({ty})NAN)"),
            ExprKind::Complex(real, imaginary) => format!("__builtin_complex({}, {})", part(real), part(imaginary)),
            ExprKind::Load(place) => self.load(place),
            ExprKind::Counter(dimension) => self.counter(*dimension),
            ExprKind::Unary(UnaryOp::Neg, a) => typed(format!("-{}", part(a))),
            ExprKind::Unary(UnaryOp::Not, a) => typed(format!("!{}", part(a))),
            ExprKind::Unary(UnaryOp::BitNot, a) => typed(format!("~{}", part(a))),
            ExprKind::Binary(BinaryOp::Mul, a, b) if self.guards_products && matches!(expr.ty, Type::Real(_)) => {
                format!("STAYPUT_ROUNDED({} * {})", part(a), part(b))
            }
            ExprKind::Binary(op, a, b) => typed(format!("{} {} {}", part(a), op.symbol(), part(b))),
            ExprKind::Select(condition, a, b) => format!("({} ? {} : {})", part(condition), part(a), part(b)),
            ExprKind::Convert(a) => format!("(({ty}){})", part(a)),
            ExprKind::Call(name, arguments) => {
                format!("{}({})", function_name(name), list(arguments.iter().map(|argument| bare(part(argument)))))
            }
        }
    }

    pub(crate) fn nodes(&self, out: &mut Code, nodes: &[Node]) {
        nodes.iter().for_each(|node| self.node(out, node));
    }

    fn block(&self, out: &mut Code, head: String, nodes: &[Node]) {
        out.open(head);
        self.nodes(out, nodes);
        out.close();
    }

    fn node(&self, out: &mut Code, node: &Node) {
        let whole = |expr: &Expr| bare(self.expr(expr));
        if let Some(mark) = self.mark(node) {
            return out.line(mark);
        }
        match &node.kind {
            NodeKind::Declare(variable) => out.line(self.declaration(*variable)),
            NodeKind::Assign { target, value } => out.line(format!("{} = {};", self.place(target), whole(value))),
            NodeKind::For { body, .. } => {
                self.open_loop(out, node);
                self.nodes(out, body);
                out.close();
            }
            NodeKind::While { condition, body } => self.block(out, format!("while ({})", whole(condition)), body),
            // A branch around a store keeps a loop from being vectorised, or makes it use slow masked stores.
            NodeKind::If { .. }
                if let Some((condition, target, value)) = as_choice(node)
                    && self.rewritable.contains(&target.variable)
                    && self.marks.is_empty() =>
            {
                let place = self.place(target);
                out.line(format!("{place} = {} ? {} : {place};", self.expr(condition), self.expr(value)));
            }
            NodeKind::If { condition, then, otherwise } => {
                out.open(format!("if ({})", whole(condition)));
                self.nodes(out, then);
                if !otherwise.is_empty() {
                    out.otherwise();
                    self.nodes(out, otherwise);
                }
                out.close();
            }
            NodeKind::Break => out.line("break;"),
            NodeKind::Continue => out.line("continue;"),
            NodeKind::Block(nodes) => self.block(out, String::new(), nodes),
            NodeKind::Pieces(nodes) => self.nodes(out, nodes),
            NodeKind::Opaque { .. } => unreachable!("a kernel holds no opaque node"),
        }
    }

    pub(crate) fn declaration(&self, variable: VarId) -> String {
        let (own, name) = (&self.kernel.variables[variable.0], self.name(variable));
        let ty = type_name(own.ty);
        match (&own.home, own.dimensions.first()) {
            (Home::Table(values), None) => format!("static const {ty} {name} = {};", self.expr(&values[0])),
            (Home::Table(values), Some(_)) => {
                format!("static const {ty} {name}[] = {{{}}};", list(values.iter().map(|value| bare(self.expr(value)))))
            }
            _ => format!("{ty} {};", self.declarator(variable)),
        }
    }

    /// A local's name, and its length if it is an array.
    pub(crate) fn declarator(&self, variable: VarId) -> String {
        let length = self.kernel.variables[variable.0].dimensions.first().map(|first| {
            let extent = first.extent.as_ref().expect("a local array has an extent");
            format!("[{} * {}]", self.expr(extent), self.stride(variable, 0))
        });
        self.name(variable) + &length.unwrap_or_default()
    }

    /// Writes the head of a `for` loop.
    pub(crate) fn open_loop(&self, out: &mut Code, node: &Node) {
        let NodeKind::For { counter, declares, start, condition, step, .. } = &node.kind else {
            unreachable!("only a loop has a head")
        };
        let whole = |expr: &Expr| bare(self.expr(expr));
        let (name, ty) = (self.element(*counter, &[]), type_name(self.kernel.variables[counter.0].ty));
        let declared = if *declares { format!("{ty} ") } else { String::new() };
        let advance = match step.kind {
            ExprKind::Int(step @ -0x7fff_ffff..=0x7fff_ffff) => format!("{name} += {step}"),
            _ => format!("{name} += {}", whole(step)),
        };
        if is_unrolled(node) {
            out.line(format!("#pragma GCC unroll {LONGEST_UNROLLED}"));
        }
        out.open(format!("for ({declared}{name} = {}; {}; {advance})", whole(start), whole(condition)));
    }
}

/// Whether the C compiler is asked to unroll a loop whole.
pub(crate) fn is_unrolled(node: &Node) -> bool {
    copies(node).is_some() && node.lists()[0].last().is_none_or(|last| last.kind != NodeKind::Break)
}

/// The copies of the innermost body in `node` once its loops are unrolled. None if a loop in it stays one.
pub(crate) fn copies(node: &Node) -> Option<i128> {
    let inner = node.lists().into_iter().flatten().try_fold(1, |most, inner| Some(copies(inner)?.max(most)))?;
    let own = if node.counter().is_some() { trip_count(node).filter(|count| *count <= LONGEST_UNROLLED)? } else { 1 };
    Some(own * inner).filter(|all| *all <= MOST_COPIES)
}

/// The C function for a call.
pub(crate) fn function_name(name: &str) -> String {
    let own = if matches!(name, "fmax" | "fmin" | "fmaxf" | "fminf") { "stayput_" } else { "" };
    format!("{own}{name}")
}

/// Without the parentheses around the whole, if there are any.
pub(crate) fn bare(text: String) -> String {
    let mut depth = 0;
    let first_closed = text.bytes().position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    });
    if text.starts_with('(') && first_closed == Some(text.len() - 1) { text[1..text.len() - 1].into() } else { text }
}

fn integer(value: i128, ty: Type) -> String {
    let suffix = match ty {
        Type::Int { bits: 32, signed: true } => "",
        Type::Int { bits: 32, signed: false } => "u",
        Type::Int { bits: 64, signed: true } => "L",
        Type::Int { bits: 64, signed: false } => "uL",
        Type::Int { bits: 128, .. } => {
            return format!(
                "(({})((unsigned __int128){}uL << 64 | {}uL))",
                type_name(ty),
                (value >> 64) as u64,
                value as u64
            );
        }
        _ => return format!("(({}){value})", type_name(ty)),
    };
    match value {
        0.. => format!("{value}{suffix}"),
        // The most negative number is no literal with a minus before it.
        _ if -value == 1 << (8 * ty.bytes() - 1) => format!("({}{suffix} - 1)", value + 1),
        _ => format!("({value}{suffix})"),
    }
}

fn real(digits: &str, ty: Type) -> String {
    let point = if digits.bytes().all(|byte| byte.is_ascii_digit()) { ".0" } else { "" };
    match ty {
        Type::Real(Precision::Single) => format!("{digits}{point}f"),
        Type::Real(Precision::Extended) => format!("{digits}{point}L"),
        _ => format!("{digits}{point}"),
    }
}
