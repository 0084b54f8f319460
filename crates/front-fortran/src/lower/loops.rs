//! `DO` in its forms, and the loops over indices and array elements.

use super::build::{self, binary, constant, convert, extreme, index, not, reads, truth};
use super::linear::{Linear, difference, product, sum, trips};
use super::value::{Axis, Sort, Value};
use super::{Lowered, Lowering, variables_in};
use crate::tree::{Control, Header, Kind, Statement, Term, Triplet};
use region::{BinaryOp, Expr, Home, Node, NodeKind, Type, VarId};

type Each<'e, 'a> = &'e mut dyn FnMut(&mut Lowering<'a>) -> Lowered<()>;
type EachPosition<'e, 'a> = &'e mut dyn FnMut(&mut Lowering<'a>, &[Expr]) -> Lowered<()>;

/// The names of counters over the axes of an array, for remarks.
const COUNTERS: [&str; 3] = ["row", "column", "plane"];

impl<'a> Lowering<'a> {
    /// The first value, the last, and the step.
    pub(super) fn progress(&mut self, triplet: &Triplet) -> Lowered<[Expr; 3]> {
        let mut part = |term: &Option<Term>| term.as_ref().map_or(Ok(index(1)), |term| self.integer(term));
        Ok([part(&triplet.first)?, part(&triplet.last)?, part(&triplet.step)?])
    }

    /// An index has the type that its name has outside.
    pub(super) fn index_type(&mut self, name: &str) -> Lowered<Type> {
        let sort = self.declared_number(&self.file.scopes.find(self.scope, name)?)?;
        if sort.is_integer() { Ok(sort.ty) } else { Err(format!("the index `{name}` is no integer")) }
    }

    fn counter(&mut self, name: &str, ty: Type) -> VarId {
        self.add(name, Sort::number(ty), Vec::new(), Home::Local)
    }

    /// A loop with a constant step.
    fn emit_loop(&mut self, counter: VarId, declares: bool, [first, last]: [Expr; 2], step: i128, body: Vec<Node>) {
        let current = self.load(counter);
        let start = convert(first, current.ty);
        let condition = binary(if step > 0 { BinaryOp::Le } else { BinaryOp::Ge }, current, last);
        self.emit(NodeKind::For { counter, declares, start, condition, step: index(step), body });
    }

    /// Emits loops that run `each` for every position of an array, in the order of its elements.
    pub(super) fn each_position(&mut self, axes: &[Axis], each: EachPosition<'_, 'a>) -> Lowered<()> {
        let Some((outer, inner)) = axes.split_last() else { return each(self, &[]) };
        let is_unknown = reads(&outer.first, &|variable| self.bounds.is_lower(variable));
        let outer = if is_unknown { Axis::counting(outer.count.clone()) } else { outer.clone() };
        let counter = self.counter(COUNTERS.get(inner.len()).unwrap_or(&"element"), Type::INDEX);
        let position = difference(&self.load(counter), &outer.first);
        let body = self.nodes(|this| {
            this.each_position(inner, &mut |this, at| each(this, &[at, std::slice::from_ref(&position)].concat()))
        })?;
        self.emit_loop(counter, true, [outer.first.clone(), outer.last()], 1, body);
        Ok(())
    }

    /// Emits the loops and the mask of a `FORALL` or a `DO CONCURRENT` around `each`. The index that comes first in
    /// the first target of `body` runs fastest.
    pub(super) fn each_index(&mut self, header: &Header, body: &[Statement], each: Each<'_, 'a>) -> Lowered<()> {
        let mut loops = Vec::new();
        for (name, triplet) in &header.indices {
            let ty = match header.ty.as_ref().map(|ty| self.specified(self.scope, ty)).transpose()? {
                Some(super::constants::Declared::Number(sort)) => sort.ty,
                _ => self.index_type(name)?,
            };
            loops.push((name, ty, self.progress(triplet)?));
        }
        let mut targets = assignments(body).into_iter().map(|(target, _)| subscripts(target));
        let first_target = targets.find(|found| !found.is_empty()).unwrap_or_default();
        loops.sort_by_key(|(name, ..)| first_target.iter().position(|text| mentions(text, name)).unwrap_or(usize::MAX));
        let mut counters = Vec::new();
        let outer = self.indices.len();
        for (name, ty, [first, _, step]) in &loops {
            let counter = self.counter(name, *ty);
            let value = match constant(step) {
                Some(_) => {
                    self.variables[counter.0].spelling = (!self.is_inlining).then(|| name.to_string());
                    self.load(counter)
                }
                None => convert(sum(first, &product(step, &self.load(counter))), *ty),
            };
            counters.push(counter);
            self.indices.push((name.to_string(), Value::number(value)));
        }
        let nodes = self.nodes(|this| match &header.mask {
            Some(mask) => this.condition(mask).and_then(|holds| this.when(holds, &mut *each)),
            None => each(this),
        });
        self.indices.truncate(outer);
        let mut nodes = nodes?;
        let written = variables_in(&nodes, true);
        for (counter, (_, _, [first, last, step])) in counters.into_iter().zip(loops) {
            if [&first, &last, &step].into_iter().any(|bound| reads(bound, &|variable| written.contains(&variable))) {
                return Err("it changes what its bounds read".into());
            }
            nodes = self.nodes(|this| {
                match constant(&step) {
                    Some(step) => this.emit_loop(counter, true, [first, last], step, nodes),
                    None => this.emit_loop(
                        counter,
                        true,
                        [index(0), difference(&trips(&first, &last, &step), &index(1))],
                        1,
                        nodes,
                    ),
                }
                Ok(())
            })?;
        }
        self.out.extend(nodes);
        Ok(())
    }

    pub(super) fn do_loop(&mut self, name: &str, control: &Control, body: &[Statement]) -> Lowered<()> {
        let counters = match control {
            Control::Counted(counter, _) => vec![counter.clone()],
            Control::While(_) => Vec::new(),
            Control::Concurrent(header) => header.indices.iter().map(|(index, _)| format!("index {index}")).collect(),
        };
        let lower_body = |this: &mut Self| {
            this.loops.push((name.into(), counters.clone()));
            let nodes = this.list(body);
            this.loops.pop();
            nodes
        };
        match control {
            Control::Counted(counter, triplet) => {
                let counter =
                    build::scalar(&self.integer(&Term::Name(counter.clone()))?).ok_or("its counter is no scalar")?;
                let head = self.progress(triplet)?;
                let body = lower_body(self)?;
                self.counted(counter, head, body)
            }
            Control::While(condition) => {
                let (condition, mut first) = self.capture(|this| this.condition(condition))?;
                if first.is_empty() {
                    let body = lower_body(self)?;
                    self.emit(NodeKind::While { condition, body });
                    return Ok(());
                }
                first.push(self.node(NodeKind::If {
                    condition: not(condition),
                    then: vec![self.node(NodeKind::Break)],
                    otherwise: Vec::new(),
                }));
                let body = [vec![self.node(NodeKind::Pieces(first))], lower_body(self)?].concat();
                self.emit(NodeKind::While { condition: truth(true), body });
                Ok(())
            }
            Control::Concurrent(header) => {
                require_any_order(header, body)?;
                self.each_index(header, body, &mut |this| lower_body(this).map(|nodes| this.out.extend(nodes)))
            }
        }
    }

    /// The bounds and the step are computed once, before the counter is set.
    fn counted(&mut self, counter: VarId, head: [Expr; 3], mut body: Vec<Node>) -> Lowered<()> {
        let written = variables_in(&body, true);
        let is_changed = |variable| variable == counter || written.contains(&variable);
        let [first, last, step] = head;
        let mut fixed = |value: Expr| if reads(&value, &is_changed) { self.local("bound", value) } else { value };
        let (last, step) = (fixed(last), fixed(step));
        if let Some(step) = constant(&step).filter(|step| *step != 0) {
            self.emit_loop(counter, false, [first, last], step, body);
            return Ok(());
        }
        let (first, current) = (fixed(first), self.load(counter));
        let name = self.variables[counter.0].name.clone();
        let (trip, count) = (self.counter(&name, Type::INDEX), trips(&first, &last, &step));
        let after = |trips: &Expr| Linear::of(&first).plus(1, &product(&step, trips)).expr();
        body.splice(0..0, self.nodes(|this| this.store(&current, after(&this.load(trip))))?);
        if body.iter().any(exits) {
            return Err("it has both an EXIT and a step that is no constant".into());
        }
        self.emit_loop(trip, true, [index(0), difference(&count, &index(1))], 1, body);
        self.store(&current, after(&extreme(BinaryOp::Gt, count, index(0))))
    }
}

/// Whether `node` can leave the loop around it.
fn exits(node: &Node) -> bool {
    match node.kind {
        NodeKind::For { .. } | NodeKind::While { .. } => false,
        _ => node.kind == NodeKind::Break || node.lists().into_iter().flatten().any(exits),
    }
}

fn assignments(body: &[Statement]) -> Vec<(&Term, &Term)> {
    let mut found = Vec::new();
    for statement in body {
        statement.walk(&mut |statement| {
            if let Kind::Assign(target, value) = &statement.kind {
                found.push((target, value));
            }
        });
    }
    found
}

/// The text of each subscript of a designator.
fn subscripts(term: &Term) -> Vec<&str> {
    match term {
        Term::Apply(base, arguments, _) => {
            arguments.iter().map(|argument| &*argument.text).chain(subscripts(base)).collect()
        }
        Term::Component(base, _) => subscripts(base),
        _ => Vec::new(),
    }
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| word == name)
}

/// gfortran orders the indices as it likes, so iterations that depend on each other have no result to keep to.
fn require_any_order(header: &Header, body: &[Statement]) -> Lowered<()> {
    let mut seen = Vec::new();
    for (target, value) in assignments(body).into_iter().filter(|_| header.indices.len() > 1) {
        let name = target.last_name().unwrap_or_default();
        let is_own =
            header.indices.iter().all(|(index, _)| subscripts(target).iter().any(|text| mentions(text, index)));
        if !is_own && !seen.contains(&name) && value.mentions(name) {
            return Err(format!("its iterations pass `{name}` on, in an order that gfortran chooses"));
        }
        seen.push(name);
    }
    Ok(())
}
