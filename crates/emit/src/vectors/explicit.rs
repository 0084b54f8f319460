//! Nodes as C in explicit vectors, with a lane for each of several neighbouring iterations.
//!
//! What is the same in all lanes stays scalar, inner loops included. A condition that differs between lanes becomes a
//! mask. The lanes outside it compute on zeros and touch no memory,
//! so no flag is raised and no element is touched that the source leaves alone.

use super::body::{Frame, Variables, dependents, mentions};
use crate::c::{self, Block, address, apply, call, exprs, item, list, select, sum, var};
use crate::source::{Translator, is_unrolled, type_name};
use region::integers::constant;
use region::{BinaryOp, Expr, ExprKind, Node, NodeKind, Place, Precision, Type, UnaryOp, VarId};
use std::collections::BTreeSet;

/// What some nodes need of the function around them, and what they cost.
#[derive(Default)]
pub(super) struct Needs {
    /// The names of the types of elements.
    pub types: BTreeSet<String>,
    /// Whether they hold something that keeps C compilers from making vectors themselves.
    pub defeats_compilers: bool,
    /// Instructions for one vector of iterations, and for the same iterations one by one.
    pub in_vectors: usize,
    pub one_by_one: usize,
}

/// One side of a branch.
#[derive(Clone, Copy)]
pub(super) enum Side<'s> {
    Nodes(&'s [Node]),
    /// The name of a vector, and the value that it gets.
    Value(&'s c::Expr, &'s Expr),
}

pub(super) struct Vectors<'v> {
    pub frame: &'v Frame,
    /// For the first lane, and for what is the same in all.
    pub scalar: Translator<'v>,
    /// For the lane called `lane`.
    pub by_lane: Translator<'v>,
    pub counter: VarId,
    pub varying: Variables,
    /// The locals that are no counters.
    assigned: Variables,
    /// Of a lane of the widest type.
    pub bytes: usize,
    /// The name of the lanes that take part, unless all do.
    pub mask: Option<c::Expr>,
    /// What all lanes have evaluated by now, and would again with the same flags.
    pub loaded: Vec<Expr>,
    /// Whether a condition on counters has a part in the mask.
    pub is_fenced: bool,
    /// Whether no lane may take part.
    pub may_be_idle: bool,
    pub needs: &'v mut Needs,
    named: usize,
}

/// The bytes of the widest value that differs between lanes. None if the nodes cannot run in vectors.
pub(super) fn widest(frame: &Frame, nodes: &[Node], counter: VarId) -> Option<usize> {
    fn look(expr: &Expr, varying: &Variables, counter: VarId, types: &mut Vec<Type>) {
        // Arithmetic on the counter alone is seldom more than a test or a conversion, and may be split.
        let is_data = |part: &Expr| match &part.kind {
            ExprKind::Load(place) => place.variable != counter && mentions(part, varying),
            _ => !part.ty.is_integer(),
        };
        if mentions(expr, varying) {
            types.extend((expr.any(&is_data) || expr.ty.bytes() > 8).then_some(expr.ty));
            if !matches!(expr.kind, ExprKind::Load(_)) {
                expr.operands().into_iter().for_each(|operand| look(operand, varying, counter, types));
            }
        }
    }
    let (varying, mut types, mut fits) = (dependents(frame, nodes, counter), Vec::new(), true);
    for node in nodes {
        node.walk(&mut |node| match &node.kind {
            NodeKind::Assign { target, value } => {
                types.extend(
                    (varying.contains(&target.variable) || !frame.is_local(target.variable)).then_some(value.ty),
                );
                look(value, &varying, counter, &mut types);
            }
            NodeKind::If { condition, .. } => look(condition, &varying, counter, &mut types),
            _ => fits &= node.counter().is_some_and(|inner| !varying.contains(&inner)),
        });
        node.walk_expressions(&mut |expr| fits &= expr.ty.bytes() <= 8 && !matches!(expr.ty, Type::Complex(_)));
    }
    fits.then(|| types.iter().map(|ty| ty.bytes()).fold(4, usize::max))
}

impl<'v> Vectors<'v> {
    /// Writes the iterations from that of `counter` on.
    pub fn write(
        out: &mut Block,
        frame: &'v Frame,
        model: &Translator<'v>,
        nodes: &[Node],
        (counter, bytes): (VarId, usize),
        needs: &'v mut Needs,
    ) {
        let (scalar, mut by_lane, varying) =
            (frame.translator(model), frame.translator(model), dependents(frame, nodes, counter));
        by_lane.generated.insert(counter, &scalar.name(counter) + "lane");
        by_lane.vectors = &varying - &Variables::from([counter]);
        let (mask, loaded, mut assigned) = (None, Vec::new(), frame.locals(nodes));
        nodes.iter().for_each(|node| node.walk(&mut |node| assigned.retain(|local| node.counter() != Some(*local))));
        let mut vectors = Vectors {
            frame,
            scalar,
            by_lane,
            counter,
            varying,
            assigned,
            bytes,
            mask,
            loaded,
            is_fenced: false,
            may_be_idle: false,
            needs,
            named: 0,
        };
        for local in frame.locals(nodes) {
            let scalar = vectors.scalar.declaration(local);
            out.declare(match vectors.varying.contains(&local) {
                true => c::Variable { ty: vectors.ty(frame.variable(local).ty), ..scalar }.init(list([0])),
                false => scalar,
            });
        }
        vectors.list(out, nodes);
    }

    pub fn varies(&self, expr: &Expr) -> bool {
        mentions(expr, &self.varying)
    }

    /// The name of the type of vectors of `ty`.
    pub fn ty(&mut self, ty: Type) -> String {
        let element = type_name(if ty == Type::Bool { Type::Int { bits: 8, signed: false } } else { ty });
        self.needs.types.insert(element.clone());
        vector_type(&element)
    }

    /// A call of a macro that works on bits. It first gets that type, and the type of integers of its size.
    pub fn on_bits(&mut self, name: &str, ty: Type, arguments: Vec<c::Expr>) -> c::Expr {
        apply(name, self.types(ty).into_iter().chain(arguments))
    }

    pub fn types(&mut self, ty: Type) -> Vec<c::Expr> {
        exprs![self.ty(ty), self.ty(Type::Int { bits: 8 * ty.bytes() as u8, signed: true })]
    }

    /// Counts an operation that takes `each` instructions for one iteration, and `all` for a vector.
    pub fn count(&mut self, each: usize, all: usize) {
        self.needs.one_by_one += each * self.lanes();
        self.needs.in_vectors += all;
    }

    /// As many as the common processors have.
    pub fn lanes(&self) -> usize {
        32 / self.bytes
    }

    pub fn fresh_name(&mut self) -> c::Name {
        self.named += 1;
        format!("t{}", self.named).into()
    }

    /// Declares a constant with this value, and gives its name.
    pub fn named(&mut self, out: &mut Block, ty: &str, value: c::Expr) -> c::Expr {
        let name = self.fresh_name();
        out.declare(var(ty, &name).constant().init(value));
        name.into()
    }

    pub fn list(&mut self, out: &mut Block, nodes: &[Node]) {
        let known = self.loaded.len();
        nodes.iter().for_each(|node| self.node(out, node));
        self.loaded.truncate(known);
    }

    fn node(&mut self, out: &mut Block, node: &Node) {
        match &node.kind {
            NodeKind::Assign { target, .. }
                if self.frame.is_local(target.variable) && !self.varying.contains(&target.variable) =>
            {
                out.append(self.scalar.nodes(std::slice::from_ref(node)));
            }
            NodeKind::Assign { target, value } => {
                let vector = self.value(out, value);
                self.learn(value);
                self.store(out, target, value.ty, vector);
            }
            NodeKind::If { condition, then, otherwise } => {
                self.branch(out, condition, [then, otherwise].map(|side| Side::Nodes(side)));
            }
            _ => {
                self.needs.defeats_compilers |= !is_unrolled(node);
                let mut body = Block::new();
                self.list(&mut body, node.lists()[0]);
                out.push(self.scalar.for_loop(node, body));
            }
        }
    }

    /// Notes the elements that evaluating `expr` has shown to exist.
    pub fn learn(&mut self, expr: &Expr) {
        let mut found = Vec::new();
        expr.walk_unconditional_places(&mut |place| found.push(place));
        for place in found.into_iter().filter(|_| self.mask.is_none()) {
            if self.step(place).is_some()
                && !place.subscripts.iter().any(|subscript| mentions(subscript, &self.assigned))
            {
                self.loaded
                    .push(Expr { ty: self.frame.variable(place.variable).ty, kind: ExprKind::Load(place.clone()) });
            }
        }
    }

    pub fn is_strided(&self, place: &Place) -> bool {
        !self.frame.is_local(place.variable) && !matches!(self.fixed_step(place), Some(0 | 1))
    }

    /// By how much an integer grows from lane to lane, if that is a constant.
    fn growth(&self, expr: &Expr) -> Option<i128> {
        match &expr.kind {
            _ if !self.varies(expr) => Some(0),
            _ if expr.ty != Type::INDEX => None,
            ExprKind::Load(place) => (place.variable == self.counter).then_some(1),
            ExprKind::Unary(UnaryOp::Neg, a) => Some(-self.growth(a)?),
            ExprKind::Binary(BinaryOp::Add, a, b) => Some(self.growth(a)? + self.growth(b)?),
            ExprKind::Binary(BinaryOp::Sub, a, b) => Some(self.growth(a)? - self.growth(b)?),
            ExprKind::Binary(BinaryOp::Mul, a, b) => constant(a)?.checked_mul(self.growth(b)?),
            _ => None,
        }
    }

    /// The elements from one lane's to the next one's, if they lie evenly.
    pub fn step(&self, place: &Place) -> Option<c::Expr> {
        let mut terms = Vec::new();
        for (d, subscript) in place.subscripts.iter().enumerate() {
            match (self.growth(subscript)?, self.scalar.fixed_stride(place.variable, d)) {
                (0, _) => {}
                _ if self.frame.is_local(place.variable) || self.scalar.single.contains(&place.variable) => {
                    return None;
                }
                (growth, Some(stride)) => terms.push((growth * stride).into()),
                (growth, None) => terms.push(c::Expr::from(growth) * self.scalar.stride(place.variable, d)),
            }
        }
        Some(sum(terms))
    }

    fn fixed_step(&self, place: &Place) -> Option<i128> {
        self.step(place)?.as_int()
    }

    /// Counts an access to memory.
    fn count_access(&mut self, place: &Place, is_whole: bool) {
        self.needs.defeats_compilers |=
            self.frame.variable(place.variable).record.is_some() || self.fixed_step(place) == Some(2);
        self.count(1, if is_whole { 1 } else { self.lanes() });
    }

    /// A vector of `value` for each lane that takes part.
    pub fn by_lane(&mut self, ty: Type, value: c::Expr) -> c::Expr {
        let value = self.mask.iter().fold(value, |value, mask| select(item(mask, "lane"), value, 0));
        call!("STAYPUT_BY_LANE", self.bytes, self.ty(ty), value)
    }

    /// With zeros in the lanes that take no part, if its arithmetic could raise a flag.
    pub fn masked(&mut self, ty: Type, vector: c::Expr) -> c::Expr {
        match self.mask.clone() {
            Some(mask) if !ty.is_integer() => self.on_bits("STAYPUT_KEEP", ty, vec![mask, vector]),
            _ => vector,
        }
    }

    pub fn load(&mut self, expr: &Expr, place: &Place) -> c::Expr {
        let (bytes, ty, element) = (self.bytes, self.ty(expr.ty), self.scalar.place(place));
        let Some(step) = self.step(place).filter(|_| place.variable != self.counter) else {
            self.count_access(place, false);
            return self.by_lane(expr.ty, self.by_lane.expr(expr));
        };
        if self.frame.is_local(place.variable) {
            return self.masked(expr.ty, element);
        }
        self.count_access(place, matches!(step.as_int(), Some(1 | 2)));
        match self.mask.clone().filter(|_| !self.loaded.contains(expr) && !self.exists(place, None)) {
            Some(mask) => {
                let load = if expr.ty.bytes() == bytes { "STAYPUT_LOAD_SOME_WIDEST" } else { "STAYPUT_LOAD_SOME" };
                call!(load, bytes, ty, address(element), step, mask)
            }
            None => self.masked(expr.ty, call!("STAYPUT_LOAD", bytes, ty, address(element), step)),
        }
    }

    /// Assigns to the lanes of a vector that take part.
    pub fn set(&mut self, out: &mut Block, target: &c::Expr, ty: Type, vector: c::Expr) {
        match self.mask.clone() {
            Some(mask) => out.assign(target, self.on_bits("STAYPUT_BLEND", ty, exprs![mask, vector, target])),
            None => out.assign(target, vector),
        }
    }

    fn store(&mut self, out: &mut Block, target: &Place, element_type: Type, vector: c::Expr) {
        let (bytes, ty, element) = (self.bytes, self.ty(element_type), self.scalar.place(target));
        let step = self.step(target);
        if step.is_some() && self.frame.is_local(target.variable) {
            return self.set(out, &element, element_type, vector);
        }
        let vector = self.named(out, &ty, vector);
        self.count_access(target, self.fixed_step(target) == Some(1) && self.mask.is_none());
        out.eval(match (step, &self.mask) {
            (Some(step), None) => call!("STAYPUT_STORE", bytes, ty, address(element), step, vector),
            (Some(step), Some(mask)) => call!("STAYPUT_STORE_SOME", bytes, ty, address(element), step, mask, vector),
            (None, None) => call!("STAYPUT_SCATTER", bytes, self.by_lane.place(target), vector),
            (None, Some(mask)) => call!("STAYPUT_SCATTER_SOME", bytes, self.by_lane.place(target), mask, vector),
        });
    }
}

pub(super) fn vector_type(element: &str) -> String {
    format!("v_{}", element.replace(' ', "_"))
}

/// Whether vectors of it would be half of the smallest register, if the target has no larger ones. gcc 12 computes on
/// the other half too, and so raises flags.
pub(super) fn has_half_vectors(needs: &Needs, bytes: usize) -> bool {
    bytes == 8 && needs.types.contains(&type_name(Type::Real(Precision::Single)))
}
