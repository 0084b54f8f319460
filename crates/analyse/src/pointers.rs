//! Points-to analysis of the whole program, by inclusion (Andersen): blind to order and to callers, with a cell for
//! each field. A call through a pointer leads to the procedures that the pointer may point at.
//!
//! It also finds the pointers that always hold the *start* of an object. Two of those are equal, or they reach
//! different objects, and one comparison at run time tells which. That separates what this analysis merges: buffers that
//! swap, and all the arrays that come from one call of `malloc`.

use crate::allocators::allocators;
use crate::library::Routine;
use crate::program::{each_expression, each_statement};
use crate::targets::{Offset, Target};
use crate::{Callee, ObjectId, ProcedureId, Program, Residence, Targets};
use ir::{Class, Effect, Expr, Kind, Op, Place, Statement};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A pointer with more targets than this lets them escape, which keeps the analysis about linear.
const MOST_TARGETS: usize = 128;

/// Where a pointer is held: its field in its innermost record, and its offset in the whole object. Either may be unknown.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cell(Option<u64>, Option<i64>);

impl Cell {
    fn may_be(self, other: Cell) -> bool {
        self.0.zip(other.0).is_none_or(|(a, b)| a == b) && self.1.zip(other.1).is_none_or(|(a, b)| a.abs_diff(b) < 8)
    }

    /// Of one pointer at `address`.
    fn of(address: &Targets, field: Option<u64>) -> Cell {
        Cell(field, if let Offset::Bytes(at) = address.offset { Some(at) } else { None })
    }
}

pub struct Pointers<'p> {
    program: &'p Program<'p>,
    /// What each object holds.
    cells: HashMap<Target, BTreeMap<Cell, Targets>>,
    escaped: BTreeSet<Target>,
    /// The objects whose address may outlive the call that it was passed to.
    captured: BTreeSet<Target>,
    allocators: BTreeSet<ProcedureId>,
    has_grown: bool,
}

fn holds_pointers(place: &Place) -> bool {
    matches!(place.class, Class::Pointer | Class::Bytes)
}

fn cell_of(place: &Place, address: &Targets) -> Cell {
    let cell = Cell::of(address, place.field.filter(|_| !place.aliases_all));
    if place.class == Class::Pointer { cell } else { Cell(cell.0, None) }
}

impl<'p> Pointers<'p> {
    pub fn new(program: &'p Program<'p>) -> Pointers<'p> {
        let (cells, escaped, captured) = Default::default();
        let mut pointers =
            Pointers { program, cells, escaped, captured, allocators: allocators(program), has_grown: true };
        let all = statements_of(program);
        let statements = Vec::from_iter(all.iter().copied().filter(|(.., statement)| may_move_pointers(statement)));
        let externals = || {
            program.objects().filter_map(|(id, object)| match &object.residence {
                Residence::Static { unit: None, symbol, .. } => Some((id, &symbol[..])),
                _ => None,
            })
        };
        let is_shared = |(_, symbol): &(ObjectId, &str)| {
            program.is_named_outside(symbol) || ["environ", "optarg", "stdin", "stdout", "stderr"].contains(symbol)
        };
        pointers.escaped.extend(externals().filter(is_shared).map(|(id, _)| Target::Object(id)));
        let thread_local = program.objects().filter(|(_, object)| object.residence == Residence::ThreadLocal);
        pointers.escaped.extend(thread_local.map(|(id, _)| Target::Object(id)));
        let entries = Vec::from_iter(program.procedures().into_iter().filter(|id| program.is_called_by_name(*id)));
        while std::mem::take(&mut pointers.has_grown) {
            entries.iter().for_each(|id| pointers.enter_from_outside(*id));
            for (number, &(unit, owner, statement)) in statements.iter().enumerate() {
                pointers.apply(unit, owner, statement, number);
            }
            for target in pointers.escaped.clone() {
                let pointees = pointers.contents(target, Cell::default());
                pointers.escape(&pointees);
                if let Target::Procedure(id) = target {
                    pointers.enter_from_outside(id);
                }
            }
            if !pointers.has_grown {
                pointers.escape_punned(&all);
            }
        }
        pointers.find_captured();
        pointers
    }

    /// An object escapes if a place in it is used both as a pointer and as an integer or a character.
    fn escape_punned(&mut self, statements: &[Located]) {
        let mut uses = BTreeMap::<Target, [BTreeSet<Option<u64>>; 2]>::new();
        let mut note = |unit: usize, place: &Place| {
            let is_pun = place.aliases_all && matches!(place.class, Class::Signed | Class::Unsigned);
            if is_pun || place.class == Class::Pointer {
                for holder in self.of(unit, &place.address).known {
                    uses.entry(holder).or_default()[usize::from(is_pun)].insert(place.field);
                }
            }
        };
        for &(unit, _, statement) in statements {
            statement.target().into_iter().for_each(|place| note(unit, place));
            each_expression(statement, &mut |expr| {
                if let Expr::Load(place) = expr {
                    note(unit, place)
                }
            });
        }
        let may_meet = |a: &Option<u64>, b: &Option<u64>| a.is_none() || b.is_none() || a == b;
        uses.retain(|_, [pointers, puns]| pointers.iter().any(|a| puns.iter().any(|b| may_meet(a, b))));
        self.escape(&Targets { known: uses.into_keys().collect(), ..Targets::default() });
    }

    fn enter_from_outside(&mut self, id: ProcedureId) {
        let procedure = self.program.procedure(id);
        procedure.parameters.iter().for_each(|parameter| self.assign(id.unit, parameter, Targets::unknown()));
        if let Some(result) = procedure.result.as_ref().filter(|result| holds_pointers(result)) {
            let returned = self.loaded(id.unit, result);
            self.escape(&returned);
        }
    }

    fn apply(&mut self, unit: usize, owner: Option<ProcedureId>, statement: &Statement, number: usize) {
        each_expression(statement, &mut |expr| {
            if let Expr::Escape(pointer) = expr {
                let targets = self.of(unit, pointer);
                self.escape(&targets);
            }
        });
        match &statement.kind {
            Kind::Store(place, value) => self.assign(unit, place, self.value(unit, value, place.class)),
            Kind::Call { callee, arguments, result, .. } => {
                for callee in self.callees(unit, callee) {
                    let returned = self.call(unit, callee, arguments, number);
                    result.iter().for_each(|result| self.assign(unit, result, returned.clone()));
                }
            }
            Kind::Effect(Effect::Unknown { handed, escapes: true, .. }, _) => {
                self.escape_all(unit, handed);
                let result = owner.and_then(|id| self.program.procedure(id).result.as_ref());
                result.into_iter().for_each(|result| self.assign(unit, result, Targets::unknown()));
            }
            _ => {}
        }
    }

    /// Data can only be run once unseen code has had it.
    pub(crate) fn callees(&self, unit: usize, callee: &Expr) -> Vec<Callee> {
        if let Expr::Procedure(symbol) = callee {
            return vec![self.program.callee(unit, symbol)];
        }
        let targets = self.of(unit, callee);
        let callee = |target: &Target| match target {
            Target::Procedure(id) => Some(Callee::Defined(*id)),
            _ => self.escaped.contains(target).then_some(Callee::Unseen),
        };
        targets.known.iter().filter_map(callee).chain(targets.is_open.then_some(Callee::Unseen)).collect()
    }

    /// Gives what the call returns.
    fn call(&mut self, unit: usize, callee: Callee, arguments: &[Expr], number: usize) -> Targets {
        let argument = |k: usize| arguments.get(k).map_or(Targets::default(), |argument| self.of(unit, argument));
        let (first, second, new) = (argument(0), argument(1), Targets::of(Target::Heap(number)));
        match callee {
            Callee::Defined(id) => {
                let procedure = self.program.procedure(id);
                for (parameter, argument) in procedure.parameters.iter().zip(arguments) {
                    self.assign(id.unit, parameter, self.value(unit, argument, parameter.class));
                }
                self.escape_all(unit, arguments.get(procedure.parameters.len()..).unwrap_or_default());
                let result = procedure.result.as_ref().filter(|result| holds_pointers(result));
                let returned = result.map_or(Targets::unknown(), |result| self.loaded(id.unit, result));
                if self.allocators.contains(&id) { new } else { returned }
            }
            Callee::Library(Routine::Allocates) => new,
            Callee::Library(Routine::AllocatesAligned) => {
                self.store(&first, Cell::default(), new);
                Targets::default()
            }
            Callee::Library(Routine::Reallocates) => {
                self.store(&new, Cell::default(), self.pointees(&first, Cell::default()));
                new
            }
            Callee::Library(Routine::Copies) => {
                self.store(&first, Cell::default(), self.pointees(&second, Cell::default()));
                first
            }
            Callee::Library(Routine::Fills) => first,
            Callee::Library(Routine::Sorts) if let [array, _, _, comparison] = arguments => {
                self.store(&first, Cell::default(), self.pointees(&first, Cell::default()));
                let element = Expr::Binary(Op::Offset, array.clone().into(), Expr::unknown().into());
                for callee in self.callees(unit, comparison) {
                    self.call(unit, callee, &[element.clone(), element.clone()], number);
                }
                Targets::unknown()
            }
            Callee::Library(Routine::Searches) => first.moved(None),
            Callee::Library(_) => Targets::unknown(),
            Callee::Unseen => {
                self.escape_all(unit, arguments);
                Targets::unknown()
            }
        }
    }

    fn assign(&mut self, unit: usize, place: &Place, value: Targets) {
        if holds_pointers(place) {
            let holders = self.of(unit, &place.address);
            self.store(&holders, cell_of(place, &holders), value);
        }
    }

    fn store(&mut self, holders: &Targets, cell: Cell, value: Targets) {
        if holders.is_open {
            self.escape(&value);
        }
        for holder in holders.known.iter().filter(|holder| **holder != Target::Constant) {
            let cell = self.cells.entry(*holder).or_default().entry(cell).or_default();
            if cell.known.len() > MOST_TARGETS {
                self.has_grown |= cell.add(&Targets::unknown());
                self.escape(&value);
            } else {
                self.has_grown |= cell.add(&value);
            }
        }
    }

    fn escape(&mut self, targets: &Targets) {
        for target in targets.known.iter().filter(|target| **target != Target::Constant) {
            self.has_grown |= self.escaped.insert(*target);
        }
    }

    fn escape_all(&mut self, unit: usize, values: &[Expr]) {
        for value in values {
            let targets = self.value(unit, value, Class::Bytes);
            self.escape(&targets);
        }
    }

    fn contents(&self, holder: Target, cell: Cell) -> Targets {
        let mut all = if self.escaped.contains(&holder) { Targets::unknown() } else { Targets::default() };
        let cells = self.cells.get(&holder).into_iter().flatten();
        for (_, pointees) in cells.filter(|(stored, _)| stored.may_be(cell)) {
            all.add(pointees);
        }
        all
    }

    /// What a pointer may point at that is loaded from this field of one of `holders`.
    pub fn load(&self, holders: &Targets, field: Option<u64>) -> Targets {
        self.pointees(holders, Cell(field, None))
    }

    fn pointees(&self, holders: &Targets, cell: Cell) -> Targets {
        let mut all = if holders.is_open { Targets::unknown() } else { Targets::default() };
        holders.known.iter().for_each(|holder| _ = all.add(&self.contents(*holder, cell)));
        all
    }

    pub fn loaded(&self, unit: usize, place: &Place) -> Targets {
        let holders = self.of(unit, &place.address);
        self.pointees(&holders, cell_of(place, &holders))
    }

    /// Of an expression that is a pointer.
    pub fn of(&self, unit: usize, pointer: &Expr) -> Targets {
        self.value(unit, pointer, Class::Pointer)
    }

    /// The pointers in a value that is taken as one of this class.
    fn value(&self, unit: usize, expr: &Expr, class: Class) -> Targets {
        match expr {
            _ if !matches!(class, Class::Pointer | Class::Bytes) => Targets::default(),
            Expr::Integer(0) => Targets::default(),
            Expr::Address(id) => {
                let (object, offset) = self.program.home(unit, *id);
                Targets::object(object).moved(offset.try_into().ok())
            }
            Expr::Procedure(symbol) => match self.program.callee(unit, symbol) {
                Callee::Defined(id) => Targets::of(Target::Procedure(id)),
                _ => Targets::unknown(),
            },
            Expr::Constant => Targets::of(Target::Constant).moved(None),
            Expr::Load(place) if holds_pointers(place) => self.loaded(unit, place),
            Expr::Binary(Op::Offset, base, bytes) => {
                self.of(unit, base).moved(if let Expr::Integer(bytes) = **bytes { Some(bytes) } else { None })
            }
            Expr::Select(_, a, b) => {
                let mut both = self.value(unit, a, class);
                both.add(&self.value(unit, b, class));
                both
            }
            _ => {
                let mut all = if class == Class::Pointer { Targets::unknown() } else { Targets::default() };
                let operands = if let Expr::Real { operands, .. } = expr { &operands[..] } else { &[] };
                operands.iter().for_each(|operand| _ = all.add(&self.value(unit, operand, Class::Bytes)));
                all
            }
        }
    }

    /// A holder is harmless if it is a local variable that nothing points at, and of another procedure than
    /// the one that names the object.
    fn find_captured(&mut self) {
        let all_cells =
            || self.cells.iter().flat_map(|(holder, cells)| cells.values().map(move |cell| (*holder, cell)));
        let pointed_at = BTreeSet::from_iter(all_cells().flat_map(|(_, cell)| &cell.known).chain(&self.escaped));
        let is_harmless = |holder: Target, target: Target| match (holder, target) {
            (Target::Object(object), Target::Object(other)) => {
                let (object, other) = (&self.program[object], &self.program[other]);
                let is_elsewhere = other.users.len() <= 1 && object.users.is_disjoint(&other.users);
                object.residence == Residence::Automatic && !pointed_at.contains(&holder) && is_elsewhere
            }
            _ => false,
        };
        let kept =
            all_cells().flat_map(|(holder, cell)| cell.known.iter().filter(move |each| !is_harmless(holder, **each)));
        self.captured = kept.chain(&self.escaped).copied().collect();
    }

    /// Whether code that neither names the object nor is being passed its address may reach it.
    pub fn is_captured(&self, id: ObjectId) -> bool {
        self.captured.contains(&Target::Object(id))
    }

    pub(crate) fn has_escaped(&self, id: ProcedureId) -> bool {
        self.escaped.contains(&Target::Procedure(id))
    }

    /// Whether a call may give new memory.
    pub(crate) fn allocates(&self, callee: Callee) -> bool {
        matches!(callee, Callee::Library(Routine::Allocates | Routine::Reallocates))
            || matches!(callee, Callee::Defined(id) if self.allocators.contains(&id))
    }

    /// A pointer without targets is null, or belongs to a procedure that nothing calls.
    pub fn may_alias(&self, a: &Targets, b: &Targets) -> bool {
        let reaches = |a: &Targets, b: &Targets| {
            (a.known.is_empty() && !a.is_open && b.known.is_empty())
                || (a.is_open && (b.is_open || !b.known.is_disjoint(&self.escaped)))
        };
        reaches(a, b) || reaches(b, a) || a.surely_meets(b)
    }
}

/// A statement, after its unit and its procedure.
type Located<'p> = (usize, Option<ProcedureId>, &'p Statement);

fn statements_of<'p>(program: &'p Program) -> Vec<Located<'p>> {
    let initialisers = program.units.iter().enumerate().map(|(k, unit)| (k, None, &unit.initialisers));
    let bodies = program.procedures().into_iter().map(|id| (id.unit, Some(id), &program.procedure(id).body));
    let mut found = Vec::new();
    for (unit, owner, list) in initialisers.chain(bodies) {
        each_statement(list, &mut |statement| found.push((unit, owner, statement)));
    }
    found
}

fn may_move_pointers(statement: &Statement) -> bool {
    let mut escapes = false;
    each_expression(statement, &mut |expr| escapes |= matches!(expr, Expr::Escape(_)));
    escapes
        || matches!(statement.kind, Kind::Call { .. } | Kind::Effect(..))
        || statement.target().is_some_and(holds_pointers)
}
