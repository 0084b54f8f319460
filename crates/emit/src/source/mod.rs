//! The user's variables, expressions and statements as C. Every operation keeps its type and its place in the tree.

pub(crate) mod errno;
pub(crate) mod fma;
pub(crate) mod folding;
mod literals;

pub(crate) use literals::type_name;

use crate::c::{
    self, Block, Head, Name, Pragma, Stmt, Variable, address, advance, apply, arrow, assign, binary, call, cast, dot,
    item, list, prefix, select, sum, token, update, var,
};
use fma::Fused;
use plan::{Irregular, Way};
use region::{BinaryOp, Expr, ExprKind, Home, Kernel, Node, NodeKind, Place, Stride, Type, UnaryOp, VarId, trip_count};
use std::collections::{BTreeMap, BTreeSet};

/// A loop is unrolled if it has at most so many iterations, and so many with the unrolled loops within it.
const LONGEST_UNROLLED: i128 = 16;
const MOST_COPIES: i128 = 80;

/// What a slice does when it touches an array.
#[derive(Clone)]
pub(crate) enum Mark {
    /// A call whose last argument, after these, is the subscript in this dimension.
    Row { function: &'static str, arguments: Vec<c::Expr>, dimension: usize },
    /// The element goes into this `stayput_marks`.
    Element(c::Expr),
}

/// Knows where each of the kernel's variables is at one point of the generated code.
#[derive(Clone)]
pub(crate) struct Translator<'k> {
    pub kernel: &'k Kernel,
    /// The variables that stand for something of the generated code's.
    pub generated: BTreeMap<VarId, c::Expr>,
    /// The variables that statements reach through pointers.
    pub stored: Vec<VarId>,
    /// Temporaries that hold one value at a time.
    pub single: BTreeSet<VarId>,
    /// Temporaries whose elements are neighbours along this dimension, which changes places with the last in their box.
    pub contiguous: BTreeMap<VarId, usize>,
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
    pub watched: BTreeMap<VarId, c::Expr>,
    /// The statement whose counters are in scope.
    pub statement: usize,
    /// Empty outside the code for ranks.
    pub irregular: Irregular,
    /// Empty outside a [`Slice`](region::Slice), which runs on the program's own arrays.
    pub marks: BTreeMap<VarId, Mark>,
}

impl Translator<'_> {
    pub fn name(&self, variable: VarId) -> Name {
        match self.generated.get(&variable) {
            Some(c::Expr::Name(name)) => name.clone(),
            _ => Name::variable(&self.kernel.variables[variable.0].name, variable.0),
        }
    }

    /// The name of its address in the program's memory.
    pub fn address(&self, variable: VarId) -> Name {
        self.name(variable).suffixed("at")
    }

    pub fn type_of(&self, variable: VarId) -> String {
        type_name(self.kernel.variables[variable.0].ty)
    }

    pub fn counter(&self, dimension: usize) -> Name {
        let loops = &self.kernel.statements[self.statement].loops;
        let text = c::identifier(&loops[dimension].counter);
        Name::counter(&text, loops[..dimension].iter().filter(|outer| c::identifier(&outer.counter) == text).count())
    }

    pub fn is_table(&self, variable: VarId) -> bool {
        self.kernel.variables[variable.0].dimensions.iter().any(|dimension| dimension.stride == Stride::Pointers)
    }

    /// Where a dimension stands in the variable's `stayput_array`.
    pub fn place_in_box(&self, variable: VarId, dimension: usize) -> usize {
        let last = self.kernel.variables[variable.0].dimensions.len() - 1;
        match self.contiguous.get(&variable) {
            Some(&own) if dimension == own => last,
            Some(&own) if dimension == last => own,
            _ => dimension,
        }
    }

    /// A stored variable's last stride, if it is the same in every rank's memory.
    pub fn fixed_stride(&self, variable: VarId, dimension: usize) -> Option<i128> {
        let array = &self.kernel.variables[variable.0];
        match &array.dimensions[dimension].stride {
            _ if self.place_in_box(variable, dimension) + 1 < array.dimensions.len() => None,
            _ if array.home == Home::Temporary || self.is_table(variable) => Some(1),
            Stride::Elements(Expr { kind: ExprKind::Int(stride @ 1..), .. }) => Some(*stride),
            _ => None,
        }
    }

    /// The dimensions of a stored variable that have no fixed stride, and the names of their strides.
    pub fn named_strides(&self, variable: VarId) -> impl Iterator<Item = (usize, Name)> {
        let dimensions = 0..self.kernel.variables[variable.0].dimensions.len();
        dimensions
            .filter(move |&d| self.fixed_stride(variable, d).is_none())
            .map(move |d| (d, self.stride_name(variable, d)))
    }

    fn stride_name(&self, variable: VarId, dimension: usize) -> Name {
        self.name(variable).suffixed(&format!("stride{dimension}"))
    }

    pub fn stride(&self, variable: VarId, dimension: usize) -> c::Expr {
        match &self.kernel.variables[variable.0].dimensions[dimension].stride {
            Stride::Elements(stride) if !self.stored.contains(&variable) => self.expr(stride),
            _ => {
                self.fixed_stride(variable, dimension).map_or(self.stride_name(variable, dimension).into(), Into::into)
            }
        }
    }

    /// That of its last dimension, or one for a scalar.
    pub fn last_stride(&self, variable: VarId) -> c::Expr {
        let last = self.kernel.variables[variable.0].dimensions.len().checked_sub(1);
        last.map_or(1.into(), |d| self.stride(variable, d))
    }

    pub fn element(&self, variable: VarId, subscripts: &[c::Expr]) -> c::Expr {
        let whole = self.generated.get(&variable).cloned().unwrap_or_else(|| self.name(variable).into());
        if subscripts.is_empty() && !self.stored.contains(&variable) {
            return whole;
        }
        if self.single.contains(&variable) {
            return item(whole, 0);
        }
        let term = |(d, subscript): (usize, &c::Expr)| match self.stride(variable, d) {
            c::Expr::Int(1, _) => subscript.clone(),
            stride => subscript * stride,
        };
        item(whole, sum(subscripts.iter().enumerate().map(term)))
    }

    fn subscripts(&self, place: &Place) -> Vec<c::Expr> {
        place.subscripts.iter().map(|subscript| self.expr(&subscript.clone().convert(Type::INDEX))).collect()
    }

    pub fn place(&self, place: &Place) -> c::Expr {
        if self.in_lanes.contains(&place.variable) {
            return item(self.name(place.variable).suffixed("lanes"), "lane");
        }
        let element = self.element(place.variable, &self.subscripts(place));
        if self.vectors.contains(&place.variable) { item(element, "lane") } else { element }
    }

    /// The variable's number among the irregular arrays, and its way.
    pub fn irregular_slot(&self, variable: VarId) -> Option<(usize, Way)> {
        self.irregular.0.iter().enumerate().find(|each| each.1.0 == variable).map(|(k, each)| (k, each.1))
    }

    fn load(&self, place: &Place) -> c::Expr {
        let gets = self.irregular.gets(self.kernel, self.statement, place.variable);
        match self.irregular_slot(place.variable) {
            Some((k, _)) if gets == Some(Way::Direct) && self.marks.is_empty() => {
                call!("STAYPUT_GET", token(self.type_of(place.variable)), k, global_offset(k, &self.subscripts(place)))
            }
            _ if let Some(test) = self.watched.get(&place.variable) => {
                call!("STAYPUT_UNWRITTEN", self.place(place), test)
            }
            _ => self.place(place),
        }
    }

    /// What stands for an assignment in a slice, unless it is to a local.
    fn mark(&self, node: &Node) -> Option<c::Expr> {
        let NodeKind::Assign { target, .. } = &node.kind else { return None };
        let (mark, subscripts) = (self.marks.get(&target.variable)?, self.subscripts(target));
        Some(match mark {
            Mark::Row { function, arguments, dimension } => {
                apply(*function, arguments.iter().chain([&subscripts[*dimension]]).cloned())
            }
            Mark::Element(marks) => call!("stayput_mark_element", address(marks), offset(marks, &subscripts)),
        })
    }

    pub fn expr(&self, expr: &Expr) -> c::Expr {
        let part = |part: &Expr| self.expr(part);
        // C widens what is narrower than an int, so such a result is narrowed again.
        let typed = |value| if expr.ty.bytes() < 4 { cast(type_name(expr.ty), value) } else { value };
        match &expr.kind {
            _ if let Some(fused) = Fused::of(expr).filter(|_| self.fuses) => fused.call("STAYPUT_FMA", part),
            ExprKind::Int(value) => literals::integer(*value, expr.ty),
            ExprKind::Real(digits) => literals::real(digits, expr.ty),
            ExprKind::Infinity => cast(type_name(expr.ty), "INFINITY"),
            ExprKind::NotANumber => cast(type_name(expr.ty), "NAN"),
            ExprKind::Complex(real, imaginary) => call!("__builtin_complex", part(real), part(imaginary)),
            ExprKind::Load(place) => self.load(place),
            ExprKind::Counter(dimension) => self.counter(*dimension).into(),
            ExprKind::Unary(UnaryOp::Neg, a) => typed(prefix("-", part(a))),
            ExprKind::Unary(UnaryOp::Not, a) => typed(prefix("!", part(a))),
            ExprKind::Unary(UnaryOp::BitNot, a) => typed(prefix("~", part(a))),
            ExprKind::Binary(BinaryOp::Mul, a, b) if self.guards_products && matches!(expr.ty, Type::Real(_)) => {
                call!("STAYPUT_ROUNDED", part(a) * part(b))
            }
            ExprKind::Binary(op, a, b) => typed(binary(*op, part(a), part(b))),
            ExprKind::Select(condition, a, b) => select(part(condition), part(a), part(b)),
            ExprKind::Convert(a) => cast(type_name(expr.ty), part(a)),
            ExprKind::Call(name, arguments) => apply(function_name(name), arguments.iter().map(part)),
        }
    }

    pub fn nodes(&self, nodes: &[Node]) -> Block {
        let mut out = Block::new();
        nodes.iter().for_each(|node| self.node(&mut out, node));
        out
    }

    fn node(&self, out: &mut Block, node: &Node) {
        if let Some(mark) = self.mark(node) {
            return out.eval(mark);
        }
        match &node.kind {
            NodeKind::Declare(variable) => out.declare(self.declaration(*variable)),
            NodeKind::Assign { target, value } => out.assign(self.place(target), self.expr(value)),
            NodeKind::For { body, .. } => out.push(self.for_loop(node, self.nodes(body))),
            NodeKind::While { condition, body } => out.repeat(Head::While(self.expr(condition)), self.nodes(body)),
            // A branch around a store keeps a loop from being vectorised, or makes it use slow masked stores.
            NodeKind::If { .. }
                if let Some((condition, target, value)) = as_choice(node)
                    && self.rewritable.contains(&target.variable)
                    && self.marks.is_empty() =>
            {
                let place = self.place(target);
                out.assign(&place, select(self.expr(condition), self.expr(value), &place));
            }
            NodeKind::If { condition, then, otherwise } => {
                out.either(self.expr(condition), self.nodes(then), self.nodes(otherwise))
            }
            NodeKind::Break => out.push(Stmt::Break),
            NodeKind::Continue => out.push(Stmt::Continue),
            NodeKind::Block(nodes) => out.scope(self.nodes(nodes)),
            NodeKind::Pieces(nodes) => out.append(self.nodes(nodes)),
            NodeKind::Opaque { .. } => unreachable!("a kernel holds no opaque node"),
        }
    }

    /// Of a local, or of a table of constants.
    pub fn declaration(&self, variable: VarId) -> Variable {
        let (declared, ty, name) = (&self.kernel.variables[variable.0], self.type_of(variable), self.name(variable));
        match (&declared.home, declared.dimensions.first()) {
            (Home::Table(values), None) => var(format!("static const {ty}"), name).init(self.expr(&values[0])),
            (Home::Table(values), Some(_)) => var(format!("static const {ty}"), name)
                .unsized_array()
                .init(list(values.iter().map(|value| self.expr(value)))),
            (_, None) => var(ty, name),
            (_, Some(first)) => {
                let extent = first.extent.as_ref().expect("a local array has an extent");
                var(ty, name).sized(self.expr(extent) * self.stride(variable, 0))
            }
        }
    }

    /// The `for` loop `node`, around another body.
    pub fn for_loop(&self, node: &Node, body: Block) -> Stmt {
        let NodeKind::For { counter, declares, start, condition, step, .. } = &node.kind else {
            unreachable!("only a loop has a head")
        };
        let (place, start) = (self.element(*counter, &[]), self.expr(start));
        let step = Some(match step.kind {
            ExprKind::Int(step @ -0x7fff_ffff..=0x7fff_ffff) => advance(&place, step),
            _ => update(BinaryOp::Add, &place, self.expr(step)),
        });
        let (variables, start) = match declares {
            true => (vec![var(self.type_of(*counter), self.name(*counter)).init(start)], None),
            false => (Vec::new(), Some(assign(place, start))),
        };
        let head = Box::new(Head::For { variables, start, test: self.expr(condition), step });
        Stmt::Loop { pragma: is_unrolled(node).then_some(Pragma::Unroll(LONGEST_UNROLLED)), head, body }
    }
}

/// Whether the C compiler is asked to unroll a loop whole.
pub(crate) fn is_unrolled(node: &Node) -> bool {
    copies(node).is_some() && node.lists()[0].last().is_none_or(|last| last.kind != NodeKind::Break)
}

/// The copies of the innermost body in `node` once its loops are unrolled. None if a loop in it stays one.
pub(crate) fn copies(node: &Node) -> Option<i128> {
    let inner = node.lists().into_iter().flatten().try_fold(1, |most, inner| Some(copies(inner)?.max(most)))?;
    let trips =
        if node.counter().is_some() { trip_count(node).filter(|count| *count <= LONGEST_UNROLLED)? } else { 1 };
    Some(trips * inner).filter(|all| *all <= MOST_COPIES)
}

/// The C function for a call.
pub(crate) fn function_name(name: &str) -> String {
    let prefix = if matches!(name, "fmax" | "fmin" | "fmaxf" | "fminf") { "stayput_" } else { "" };
    format!("{prefix}{name}")
}

/// The place of an element in the program's own array, whose strides are the field `stride` of `owner`.
fn offset(owner: &c::Expr, subscripts: &[c::Expr]) -> c::Expr {
    sum(subscripts.iter().enumerate().map(|(d, subscript)| subscript * item(dot(owner, "stride"), d)))
}

/// Likewise, for the global array with this number among the irregular ones.
pub(crate) fn global_offset(slot: usize, subscripts: &[c::Expr]) -> c::Expr {
    offset(&item(arrow("irregular", "globals"), slot), subscripts)
}

/// The parts of `if (condition) target = value;`, where the condition reads the target, which therefore exists.
pub(crate) fn as_choice(node: &Node) -> Option<(&Expr, &Place, &Expr)> {
    let NodeKind::If { condition, then, otherwise } = &node.kind else { return None };
    let ([Node { kind: NodeKind::Assign { target, value }, .. }], []) = (&then[..], &otherwise[..]) else {
        return None;
    };
    let mut is_read = false;
    condition.walk_unconditional_places(&mut |place| is_read |= place == target);
    is_read.then_some((condition, target, value))
}
