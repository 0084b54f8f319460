//! Nodes as C in explicit vectors, with a lane for each of several neighbouring iterations.
//!
//! What is the same in all lanes stays scalar, inner loops included. A condition that differs between lanes becomes a
//! mask. The lanes outside it compute on zeros and touch no memory,
//! so no flag is raised and no element is touched that the source leaves alone.

use super::body::{Frame, Variables, dependents, mentions};
use super::branches::Side;
use crate::code::Code;
use crate::statement::{Printer, bare, is_unrolled, type_name};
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

pub(super) struct Vectors<'v> {
    pub frame: &'v Frame,
    /// For the first lane, and for what is the same in all.
    pub scalar: Printer<'v>,
    /// For the lane called `lane`.
    pub by_lane: Printer<'v>,
    pub counter: VarId,
    pub varying: Variables,
    /// The locals that are no counters.
    assigned: Variables,
    /// Of a lane of the widest type.
    pub bytes: usize,
    /// The name of the lanes that take part, unless all do.
    pub mask: Option<String>,
    /// What all lanes have evaluated by now, and would again with the same flags.
    pub certain: Vec<Expr>,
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
            _ => fits &= node.counter().is_some_and(|own| !varying.contains(&own)),
        });
        node.walk_expressions(&mut |expr| fits &= expr.ty.bytes() <= 8 && !matches!(expr.ty, Type::Complex(_)));
    }
    fits.then(|| types.iter().map(|ty| ty.bytes()).fold(4, usize::max))
}

impl<'v> Vectors<'v> {
    /// Writes the iterations from that of `counter` on.
    pub fn write(
        out: &mut Code,
        frame: &'v Frame,
        model: &Printer<'v>,
        nodes: &[Node],
        (counter, bytes): (VarId, usize),
        needs: &'v mut Needs,
    ) {
        let (scalar, mut by_lane, varying) =
            (frame.printer(model), frame.printer(model), dependents(frame, nodes, counter));
        by_lane.names.insert(counter, format!("({} + lane)", scalar.name(counter)));
        by_lane.vectors = &varying - &Variables::from([counter]);
        let (mask, certain, mut assigned) = (None, Vec::new(), frame.locals(nodes));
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
            certain,
            is_fenced: false,
            may_be_idle: false,
            needs,
            named: 0,
        };
        for local in frame.locals(nodes) {
            let declaration = match vectors.varying.contains(&local) {
                true => {
                    format!("{} {} = {{0}};", vectors.ty(frame.variable(local).ty), vectors.scalar.declarator(local))
                }
                false => vectors.scalar.declaration(local),
            };
            out.line(declaration);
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

    /// That type, and the type of integers of its size: two arguments of a macro.
    pub fn types(&mut self, ty: Type) -> String {
        format!("{}, {}", self.ty(ty), self.ty(Type::Int { bits: 8 * ty.bytes() as u8, signed: true }))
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

    /// Declares a variable with this value, and gives its name.
    pub fn named(&mut self, out: &mut Code, ty: &str, value: String) -> String {
        self.named += 1;
        out.line(format!("{ty} t{} = {};", self.named, bare(value)));
        format!("t{}", self.named)
    }

    pub fn list(&mut self, out: &mut Code, nodes: &[Node]) {
        let known = self.certain.len();
        nodes.iter().for_each(|node| self.node(out, node));
        self.certain.truncate(known);
    }

    fn node(&mut self, out: &mut Code, node: &Node) {
        match &node.kind {
            NodeKind::Assign { target, .. }
                if self.frame.is_local(target.variable) && !self.varying.contains(&target.variable) =>
            {
                self.scalar.nodes(out, std::slice::from_ref(node));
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
                self.scalar.open_loop(out, node);
                self.list(out, node.lists()[0]);
                out.close();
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
                self.certain
                    .push(Expr { ty: self.frame.variable(place.variable).ty, kind: ExprKind::Load(place.clone()) });
            }
        }
    }

    pub fn is_strided(&self, place: &Place) -> bool {
        !self.frame.is_local(place.variable) && !matches!(self.step(place).as_deref(), Some("0" | "1"))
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

    /// C for the elements from one lane's to the next one's, if they lie evenly.
    pub fn step(&self, place: &Place) -> Option<String> {
        let mut terms = Vec::new();
        for (d, subscript) in place.subscripts.iter().enumerate() {
            match (self.growth(subscript)?, self.scalar.fixed_stride(place.variable, d)) {
                (0, _) => {}
                _ if self.frame.is_local(place.variable) || self.scalar.single.contains(&place.variable) => {
                    return None;
                }
                (growth, Some(stride)) => terms.push((growth * stride).to_string()),
                (growth, None) => terms.push(format!("{growth} * {}", self.scalar.stride(place.variable, d))),
            }
        }
        Some(match &terms[..] {
            [] => "0".into(),
            [number] if number.parse::<u32>().is_ok() => number.clone(),
            _ => format!("({})", terms.join(" + ")),
        })
    }

    /// Counts an access to memory.
    fn count_access(&mut self, place: &Place, is_whole: bool) {
        self.needs.defeats_compilers |=
            self.frame.variable(place.variable).record.is_some() || self.step(place).is_some_and(|step| step == "2");
        self.count(1, if is_whole { 1 } else { self.lanes() });
    }

    /// A vector of `value` for each lane that takes part.
    pub fn by_lane(&mut self, ty: Type, value: String) -> String {
        let value = self.mask.as_ref().map_or_else(|| value.clone(), |mask| format!("{mask}[lane] ? {value} : 0"));
        let ty = self.ty(ty);
        format!("STAYPUT_BY_LANE({}, {ty}, {value})", self.bytes)
    }

    /// With zeros in the lanes that take no part, if its arithmetic could raise a flag.
    pub fn masked(&mut self, ty: Type, vector: String) -> String {
        match self.mask.clone() {
            Some(mask) if !ty.is_integer() => format!("STAYPUT_KEEP({}, {mask}, {vector})", self.types(ty)),
            _ => vector,
        }
    }

    pub fn load(&mut self, expr: &Expr, place: &Place) -> String {
        let (bytes, ty, element) = (self.bytes, self.ty(expr.ty), self.scalar.place(place));
        let Some(step) = self.step(place).filter(|_| place.variable != self.counter) else {
            self.count_access(place, false);
            return self.by_lane(expr.ty, self.by_lane.expr(expr));
        };
        if self.frame.is_local(place.variable) {
            return self.masked(expr.ty, element);
        }
        self.count_access(place, matches!(step.as_str(), "1" | "2"));
        match self.mask.clone().filter(|_| !self.certain.contains(expr) && !self.exists(place, None)) {
            Some(mask) => {
                let widest = if expr.ty.bytes() == bytes { "_WIDEST" } else { "" };
                format!("STAYPUT_LOAD_SOME{widest}({bytes}, {ty}, &{element}, {step}, {mask})")
            }
            None => self.masked(expr.ty, format!("STAYPUT_LOAD({bytes}, {ty}, &{element}, {step})")),
        }
    }

    /// Assigns to the lanes of a vector that take part.
    pub fn set(&mut self, out: &mut Code, name: &str, ty: Type, vector: String) {
        out.line(match self.mask.clone() {
            Some(mask) => format!("{name} = STAYPUT_BLEND({}, {mask}, {vector}, {name});", self.types(ty)),
            None => format!("{name} = {};", bare(vector)),
        });
    }

    fn store(&mut self, out: &mut Code, target: &Place, element_type: Type, vector: String) {
        let (bytes, ty, element) = (self.bytes, self.ty(element_type), self.scalar.place(target));
        let step = self.step(target);
        if step.is_some() && self.frame.is_local(target.variable) {
            return self.set(out, &element, element_type, vector);
        }
        let vector = self.named(out, &format!("const {ty}"), vector);
        self.count_access(target, step.as_deref() == Some("1") && self.mask.is_none());
        out.line(match (step, &self.mask) {
            (Some(step), None) => format!("STAYPUT_STORE({bytes}, {ty}, &{element}, {step}, {vector});"),
            (Some(step), Some(mask)) => {
                format!("STAYPUT_STORE_SOME({bytes}, {ty}, &{element}, {step}, {mask}, {vector});")
            }
            (None, mask) => {
                let test = mask.as_ref().map_or(String::new(), |mask| format!("if ({mask}[lane]) "));
                format!("STAYPUT_FOR_LANES({bytes}, {test}{} = {vector}[lane]; 0);", self.by_lane.place(target))
            }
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
