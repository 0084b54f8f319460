//! The expressions of an inspector, and where it gets their values from.

use crate::candidate::Candidate;
use crate::shape::Shape;
use crate::whole::SymbolKey;
use analyse::{Atom, AtomId, Context, LoopId, ObjectId, Poly, Residence, Targets};
use ir::{Class, Expr, Input, Linkage, Op, Private, Storage, VarId};
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

pub type Node = usize;

/// A row of `stayput_node`. `op` is the end of its name in C.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub op: &'static str,
    pub nest: Option<LoopId>,
    pub a: Node,
    pub b: Node,
    pub c: i64,
}

/// One of the values that an inspector begins with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The user's text passes it.
    Site(Input),
    /// A bound on the bytes of the block from `malloc` that a pointer, which the text passes, is the start of.
    BlockSize(VarId),
    /// An address within an external symbol.
    Symbol(SymbolKey, u64),
    /// An address that a unit gives through a function, less the variable's offset in its object.
    Export(usize, VarId, u64),
}

impl Source {
    pub fn at_site(&self) -> Option<Input> {
        if let Source::Site(input) = self { Some(*input) } else { None }
    }
}

pub struct Nodes<'n> {
    pub(super) candidate: &'n Candidate<'n>,
    pub rows: Vec<Row>,
    pub inputs: Vec<Source>,
    /// The loops whose counters or carried values are used, with the numbers of the latter.
    pub carried: BTreeMap<LoopId, Vec<usize>>,
    numbers: HashMap<Row, Node>,
    atoms: HashMap<AtomId, Node>,
    /// By a choice, the multiple of its subject that it has taken in, and what is known of that.
    pub(super) choices: HashMap<(AtomId, i64, Option<Node>), Node>,
    /// From the loop's first run to its last.
    written: OnceCell<Option<Rc<Targets>>>,
}

const SIGNED: Node = 1;
const DECLARED: Node = 2;
const ANY: Node = 4;
const UNCHANGED: Node = 8;
const DENSE: Node = 16;

impl<'n> Nodes<'n> {
    pub fn new(candidate: &'n Candidate) -> Nodes<'n> {
        let (rows, inputs, carried, numbers, atoms, choices, written) = Default::default();
        Nodes { candidate, rows, inputs, carried, numbers, atoms, choices, written }
    }

    fn add(&mut self, row: Row) -> Node {
        *self.numbers.entry(row).or_insert_with_key(|row| {
            self.rows.push(row.clone());
            self.rows.len() - 1
        })
    }

    fn leaf(&mut self, op: &'static str, nest: Option<LoopId>, c: i64) -> Node {
        self.add(Row { op, nest, a: 0, b: 0, c })
    }

    /// It varies with the innermost loop that any of `operands` does.
    fn operation(&mut self, op: &'static str, operands: &[Node], [a, b]: [Node; 2], c: i64) -> Node {
        self.add(Row { op, nest: operands.iter().filter_map(|operand| self.rows[*operand].nest).max(), a, b, c })
    }

    pub fn constant(&mut self, value: i64) -> Node {
        self.leaf("CONSTANT", None, value)
    }

    pub fn unknown(&mut self) -> Node {
        self.leaf("UNKNOWN", None, 0)
    }

    fn is(&self, node: Node, value: i64) -> bool {
        self.rows[node].op == "CONSTANT" && self.rows[node].c == value
    }

    pub fn sum(&mut self, a: Node, b: Node) -> Node {
        if self.is(a, 0) || self.is(b, 0) {
            if self.is(a, 0) { b } else { a }
        } else {
            self.operation("ADD", &[a, b], [a, b], 0)
        }
    }

    pub fn product(&mut self, a: Node, b: Node) -> Node {
        if self.is(a, 1) { b } else { self.operation("MULTIPLY", &[a, b], [a, b], 0) }
    }

    pub(super) fn choice(&mut self, op: &'static str, [a, b, c]: [Node; 3]) -> Node {
        self.operation(op, &[a, b, c], [a, b], c as i64)
    }

    pub fn within(&mut self, value: Node, least: i64, greatest: i64) -> Node {
        let operands = [value, self.constant(least), self.constant(greatest)];
        self.choice("WITHIN", operands)
    }

    pub(super) fn except(&mut self, value: Node, other: Node) -> Node {
        self.operation("EXCEPT", &[value, other], [value, other], 0)
    }

    pub fn poly(&mut self, poly: &Poly) -> Node {
        let (rest, choices) = self.take_choices(poly);
        self.sum_of(&rest, choices)
    }

    /// Of a polynomial and some products. What changes least often comes first, so that it is computed once.
    pub(super) fn sum_of(&mut self, poly: &Poly, products: Vec<[Node; 2]>) -> Node {
        let mut terms = Vec::from_iter(products.into_iter().map(|[a, b]| self.product(a, b)));
        for (factors, coefficient) in poly.terms() {
            let mut factors = Vec::from_iter(factors.iter().map(|atom| self.atom(*atom)));
            factors.sort_by_key(|factor| self.rows[*factor].nest);
            terms.push(factors.into_iter().fold(self.constant(coefficient), |all, factor| self.product(all, factor)));
        }
        terms.sort_by_key(|term| self.rows[*term].nest);
        terms.into_iter().fold(self.constant(poly.constant()), |all, term| self.sum(all, term))
    }

    /// The range of the pointers among which an unknown one was loaded.
    pub fn row(&mut self, address: &Poly) -> Node {
        let (unchanged, address) = (self.unchanged(address), self.poly(address));
        self.operation("LOAD", &[address], [address, ANY + unchanged], 8)
    }

    /// The number of passes of a loop whose counter goes at most so far, by this step.
    pub fn passes(&mut self, distance: &Poly, step: i64) -> Node {
        let [reach, step, none] = [self.poly(&distance.plus(step)), self.constant(step), self.constant(0)];
        let passes = self.binary(Op::Divide, reach, step);
        self.binary(Op::Maximum, passes, none)
    }

    /// Not zero if all conditions of any of the paths hold.
    pub fn any_of<'p>(&mut self, paths: impl Iterator<Item = &'p [Context]>) -> Node {
        let (no, yes) = (self.constant(0), self.constant(1));
        paths.fold(no, |others, path| {
            path.iter().rev().fold(yes, |rest, context| match context {
                Context::If(condition, holds) => {
                    let condition = self.poly(condition);
                    self.choice("SELECT", if *holds { [condition, rest, others] } else { [condition, others, rest] })
                }
                Context::Loop(_) => self.unknown(),
            })
        })
    }

    pub fn atom(&mut self, atom: AtomId) -> Node {
        if let Some(node) = self.atoms.get(&atom) {
            return *node;
        }
        let node = match &self.candidate.trace.atoms[atom] {
            Atom::Address(object) => self.address(*object).unwrap_or_else(|| self.unknown()),
            Atom::Load { address, class, bytes, .. } => {
                self.load(address, *class, *bytes, self.candidate.trace.dense_stride(atom).unwrap_or(0))
            }
            Atom::Counter(id) => {
                self.carried.entry(*id).or_default();
                self.leaf("COUNTER", Some(*id), 0)
            }
            Atom::Carried(id, k) => {
                self.carried.entry(*id).or_default().push(*k);
                self.leaf("CARRIED", Some(*id), *k as i64)
            }
            Atom::Binary(op, a, b) => {
                let (a, b) = (self.poly(a), self.poly(b));
                self.binary(*op, a, b)
            }
            Atom::Wrap { value, bits, signed } => {
                let value = self.poly(value);
                self.operation("WRAP", &[value], [value, usize::from(*signed)], (*bits).into())
            }
            Atom::Select(a, b, c) | Atom::Within(a, b, c) => {
                let operands = [a, b, c].map(|part| self.poly(part));
                self.choice(
                    if matches!(self.candidate.trace.atoms[atom], Atom::Select(..)) { "SELECT" } else { "WITHIN" },
                    operands,
                )
            }
            Atom::Local(..) | Atom::Constant | Atom::Procedure(_) | Atom::Unknown { .. } => self.unknown(),
        };
        self.atoms.insert(atom, node);
        node
    }

    pub(super) fn binary(&mut self, op: Op, a: Node, b: Node) -> Node {
        let name = match op {
            Op::Offset | Op::Add => return self.sum(a, b),
            Op::Subtract => {
                let minus = self.constant(-1);
                let negated = self.product(minus, b);
                return self.sum(a, negated);
            }
            Op::Multiply => "MULTIPLY",
            Op::Divide => "DIVIDE",
            Op::Remainder => "REMAINDER",
            Op::Minimum => "MINIMUM",
            Op::Maximum => "MAXIMUM",
            Op::ShiftLeft => "SHIFT_LEFT",
            Op::ShiftRight => "SHIFT_RIGHT",
            Op::And => "AND",
            Op::Or => "OR",
            Op::Xor => "XOR",
            Op::Less => "LESS",
            Op::Equal => "EQUAL",
        };
        self.operation(name, &[a, b], [a, b], 0)
    }

    fn input(&mut self, source: Source) -> Node {
        let number = self.inputs.iter().position(|known| *known == source).unwrap_or_else(|| {
            self.inputs.push(source);
            self.inputs.len() - 1
        });
        self.leaf("INPUT", None, number as i64)
    }

    /// The variables of the loop's unit in an object, each with its offset there.
    fn variables(&self, object: ObjectId) -> impl Iterator<Item = (VarId, u64)> {
        let (program, unit) = (self.candidate.whole.program, self.candidate.procedure.unit);
        program[object]
            .variables
            .iter()
            .filter(move |name| name.0 == unit)
            .map(move |name| (name.1, program.home(unit, name.1).1))
    }

    /// The variable that the site can pass for a load.
    fn passed(&self, address: &Poly, bytes: u64) -> Option<VarId> {
        let (base, offset) = self.candidate.trace.atoms.split(address)?;
        let (object, offset) = (self.candidate.object(base)?, offset.as_constant()?);
        let is_it = |(id, at): &(VarId, u64)| *at as i64 == offset && self.candidate.unit()[*id].bytes == Some(bytes);
        self.variables(object).filter(is_it).map(|(id, _)| id).find(|id| self.candidate.site.values.contains(id))
    }

    /// The flag for a load from an array that keeps its values from the loop's first run to its last.
    fn unchanged(&self, address: &Poly) -> Node {
        let Candidate { whole, procedure, the_loop, trace, .. } = *self.candidate;
        let array = trace.atoms.split(address).filter(|_| !trace.atoms.is_invariant(address));
        let Some(targets) = array.map(|(base, _)| trace.targets(base)).filter(Targets::are_named) else { return 0 };
        match self.written.get_or_init(|| whole.surroundings.written(procedure, the_loop)) {
            Some(written) if !whole.pointers.may_alias(&targets, written) => UNCHANGED,
            _ => 0,
        }
    }

    fn load(&mut self, address: &Poly, class: Class, bytes: u64, dense_stride: usize) -> Node {
        if ![1, 2, 4, 8].contains(&bytes) {
            return self.unknown();
        }
        let signed = usize::from(class == Class::Signed);
        if let Some(id) = self.passed(address, bytes) {
            let value = self.input(Source::Site(Input::Value(id)));
            return if bytes < 8 { self.operation("WRAP", &[value], [value, signed], 8 * bytes as i64) } else { value };
        }
        let parts = self.candidate.trace.atoms.split(address);
        let is_declared = parts.is_some_and(|(base, offset)| {
            let length = self.candidate.object(base).and_then(|object| self.candidate.whole.program[object].bytes);
            offset.as_constant().zip(length).is_some_and(|(at, length)| at >= 0 && at as u64 + bytes <= length)
        });
        let (unchanged, address) = (self.unchanged(address), self.poly(address));
        let flags = signed * SIGNED + usize::from(is_declared) * DECLARED + unchanged + dense_stride * DENSE;
        self.operation("LOAD", &[address], [address, flags], bytes as i64)
    }

    /// How any thread can find its own address of an object.
    pub fn far_source(&self, object: ObjectId) -> Option<Source> {
        let (whole, object) = (self.candidate.whole, &self.candidate.whole.program[object]);
        let symbols = object.variables.iter().filter_map(|&(unit, id)| match &whole.program.units[unit][id].storage {
            Storage::Static(symbol) => Some((unit, id, symbol)),
            _ => None,
        });
        let mut exports =
            symbols.clone().filter(|(unit, _, symbol)| symbol.can_export && whole.members[*unit].is_editable);
        match &object.residence {
            Residence::Static { unit: None, symbol, offset }
                if symbols.clone().all(|named| named.2.linkage != Linkage::Weak) =>
            {
                Some(Source::Symbol((None, symbol.clone()), *offset))
            }
            _ => exports.next().map(|(unit, id, _)| Source::Export(unit, id, whole.program.home(unit, id).1)),
        }
    }

    fn source(&self, object: ObjectId) -> Option<(Source, u64)> {
        let named = self.variables(object).find(|(id, _)| self.candidate.site.addresses.contains(id));
        named
            .map(|(id, offset)| (Source::Site(Input::Address(id)), offset))
            .or_else(|| Some((self.far_source(object)?, 0)))
    }

    pub fn address(&mut self, object: ObjectId) -> Option<Node> {
        let (source, offset) = self.source(object)?;
        let (address, back) = (self.input(source), self.constant(-(offset as i64)));
        Some(self.sum(address, back))
    }

    /// Whether each variable that it takes to compute `poly` can be read.
    pub fn can_reach_all(&self, poly: &Poly) -> bool {
        poly.atoms().all(|atom| match &self.candidate.trace.atoms[atom] {
            Atom::Address(object) => self.source(*object).is_some(),
            Atom::Load { address, bytes, .. } => self.passed(address, *bytes).is_some() || self.can_reach_all(address),
            Atom::Counter(id) => {
                self.candidate.trace.nests[id.0].bounds.iter().flatten().all(|bound| self.can_reach_all(bound))
            }
            Atom::Select(_, a, b) | Atom::Within(_, a, b) => self.can_reach_all(a) && self.can_reach_all(b),
            other => other.parts().into_iter().all(|part| self.can_reach_all(part)),
        })
    }

    /// Of a copy that OpenMP makes. None for a target of C's, whose copies are the runtime's.
    pub fn length(&mut self, private: Private) -> Option<Node> {
        let unit = self.candidate.unit();
        match private {
            Private::Variable(id) => Some(match unit[id].bytes {
                Some(bytes) => self.constant(bytes as i64),
                None => self.expr(self.declared_length(id).unwrap_or(&Expr::unknown())),
            }),
            Private::Target(id) => Some(self.expr(unit[id].target_bytes.as_ref()?)),
        }
    }

    pub fn block_size(&mut self, private: Private) -> Option<Node> {
        let (Private::Target(id) | Private::Variable(id)) = private;
        self.candidate.site.values.contains(&id).then(|| {
            self.input(Source::Site(Input::Value(id)));
            self.input(Source::BlockSize(id))
        })
    }

    fn declared_length(&self, id: VarId) -> Option<&'n Expr> {
        let mut found = None;
        analyse::each_statement(
            &self.candidate.whole.program.procedure(self.candidate.procedure).body,
            &mut |statement| {
                if let ir::Kind::Declare(declared, bytes) = &statement.kind
                    && *declared == id
                {
                    found = Some(bytes);
                }
            },
        );
        found
    }

    /// An expression of the loop's procedure, as it is just before the loop.
    fn expr(&mut self, expr: &Expr) -> Node {
        match expr {
            Expr::Integer(value) => self.constant(*value),
            Expr::Load(place)
                if let Expr::Address(id) = place.address
                    && self.candidate.site.values.contains(&id) =>
            {
                self.input(Source::Site(Input::Value(id)))
            }
            // A bound in the descriptor of a module's array.
            Expr::Load(place)
                if let Expr::Binary(Op::Offset, base, at) = &place.address
                    && let (&Expr::Address(id), &Expr::Integer(at)) = (&**base, &**at)
                    && (place.class, place.bytes) == (Class::Signed, 8) =>
            {
                let (object, offset) = self.candidate.whole.program.home(self.candidate.procedure.unit, id);
                let Some(base) = self.address(object) else { return self.unknown() };
                let offset = self.constant(offset as i64 + at);
                let address = self.sum(base, offset);
                self.operation("LOAD", &[address], [address, SIGNED + DECLARED], 8)
            }
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.expr(a), self.expr(b));
                self.binary(*op, a, b)
            }
            Expr::Wrap { value, .. } => self.expr(value),
            _ => self.unknown(),
        }
    }
}
