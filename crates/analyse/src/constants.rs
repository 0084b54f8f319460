//! The automatic scalars that only ever get a few values, from their own stores or from all their callers.
//!
//! It is blind to order, so a variable may not have its value yet. Whoever relies on one must test it.

use crate::{Callee, ObjectId, Pointers, ProcedureId, Program, Residence, Targets, Uses, each_statement};
use ir::{Class, Effect, Expr, Kind, Linkage, RealOp, Statement, VarId};
use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

/// The variables and calls through which a value is followed.
const DEEPEST: usize = 6;
/// The most stores and arguments that are looked at for one question, and the most values in its answer.
const MOST_SOURCES: usize = 256;
const MOST_VALUES: usize = 8;

/// An expression of a procedure.
type Source<'c> = (ProcedureId, &'c Expr);

/// One question. With a `unit`, only that one's text counts.
struct Search {
    unit: Option<usize>,
    sources_left: Cell<usize>,
}

pub struct Constants<'c> {
    program: &'c Program<'c>,
    pointers: &'c Pointers<'c>,
    /// What is stored in each object, as an argument or by its name. None stands for any value.
    sources: HashMap<ObjectId, Vec<Option<Source<'c>>>>,
    /// All that may be written in another way.
    exposed: Targets,
}

impl<'c> Constants<'c> {
    pub fn new(program: &'c Program<'c>, pointers: &'c Pointers<'c>) -> Constants<'c> {
        let mut found = Constants { program, pointers, sources: HashMap::new(), exposed: Targets::default() };
        for id in program.procedures() {
            let procedure = program.procedure(id);
            for parameter in procedure.parameters.iter().filter(|_| program.is_entry(id)) {
                found.store(id.unit, &parameter.address, None);
            }
            each_statement(&procedure.body, &mut |statement| found.note(id, statement));
        }
        found
    }

    fn store(&mut self, unit: usize, address: &Expr, source: Option<Source<'c>>) {
        match address {
            Expr::Address(id) => self.sources.entry(self.program.home(unit, *id).0).or_default().push(source),
            _ => _ = self.exposed.add(&self.pointers.of(unit, address)),
        }
    }

    fn note(&mut self, id: ProcedureId, statement: &'c Statement) {
        if let Some(place) = statement.target() {
            let value = if let Kind::Store(_, value) = &statement.kind { Some((id, value)) } else { None };
            self.store(id.unit, &place.address, value);
        }
        match &statement.kind {
            Kind::Call { callee: Expr::Procedure(symbol), arguments, .. }
                if let Callee::Defined(callee) = self.program.callee(id.unit, symbol) =>
            {
                for (parameter, argument) in self.program.procedure(callee).parameters.iter().zip(arguments) {
                    self.store(callee.unit, &parameter.address, Some((id, argument)));
                }
            }
            Kind::Call { arguments: handed, .. } | Kind::Effect(Effect::Unknown { handed, .. }, _) => {
                let is_number = |expr: &&Expr| matches!(expr, Expr::Load(place) if place.class != Class::Pointer);
                let may_point = |expr: &&Expr| !is_number(expr) && !matches!(expr, Expr::Real { .. });
                handed
                    .iter()
                    .filter(may_point)
                    .for_each(|pointer| _ = self.exposed.add(&self.pointers.of(id.unit, pointer)));
            }
            _ => {}
        }
    }

    /// All that gives a variable its values, if nothing else can.
    fn sources(&self, unit: usize, id: VarId) -> Option<&[Option<Source<'c>>]> {
        let object = self.program.home(unit, id).0;
        let is_left_alone = self.program[object].residence == Residence::Automatic
            && !self.pointers.may_alias(&Targets::object(object), &self.exposed);
        self.sources.get(&object).filter(|_| is_left_alone).map(Vec::as_slice)
    }

    fn values(&self, (procedure, expr): Source, depth: usize, search: &Search) -> Option<BTreeSet<i64>> {
        let of = |expr| self.values((procedure, expr), depth, search);
        match expr {
            _ if search.unit.is_some_and(|unit| unit != procedure.unit) => None,
            Expr::Integer(value) => Some([*value].into()),
            Expr::Wrap { value, .. } => of(value),
            Expr::Binary(op, a, b) => {
                let (a, b) = (of(a)?, of(b)?);
                a.iter().flat_map(|a| b.iter().map(|b| op.apply(*a, *b))).collect()
            }
            Expr::Load(place) => self.pointees((procedure, &place.address), depth, search),
            _ => None,
        }
        .filter(|all| all.len() <= MOST_VALUES)
    }

    fn pointees(&self, (procedure, address): Source, depth: usize, search: &Search) -> Option<BTreeSet<i64>> {
        let (id, is_pointer) = match address {
            Expr::Address(id) => (*id, false),
            Expr::Load(place) if let Expr::Address(id) = place.address => (id, true),
            _ => return None,
        };
        let (depth, sources) = (depth.checked_sub(1)?, self.sources(procedure.unit, id)?);
        search.sources_left.set(search.sources_left.get().checked_sub(sources.len())?);
        let follow = if is_pointer { Self::pointees } else { Self::values };
        sources.iter().try_fold(BTreeSet::new(), |all, source| Some(&all | &follow(self, (*source)?, depth, search)?))
    }

    /// The integers that may be at an address. With a `unit`, only if that one's text has them.
    pub fn integers(&self, procedure: ProcedureId, address: &Expr, unit: Option<usize>) -> Option<BTreeSet<i64>> {
        self.pointees((procedure, address), DEEPEST, &Search { unit, sources_left: MOST_SOURCES.into() })
    }

    /// Likewise, if there is only one.
    pub fn integer(&self, procedure: ProcedureId, address: &Expr, unit: Option<usize>) -> Option<i64> {
        self.integers(procedure, address, unit).filter(|all| all.len() == 1)?.pop_first()
    }

    /// The one [`RealOp::Literal`] that a variable gets through the arguments of internal procedures. A compiler that
    /// optimises across those knows it too.
    pub fn handed(&self, procedure: ProcedureId, id: VarId) -> Option<Expr> {
        let (mut found, mut rest, mut left) = (None, vec![(procedure, id)], MOST_SOURCES);
        while let Some((owner, id)) = rest.pop() {
            let own = self.program.procedure(owner);
            let is_parameter = own.parameters.iter().any(|place| place.address == Expr::Address(id));
            let sources = self.sources(owner.unit, id).filter(|_| !is_parameter || own.linkage == Linkage::Internal)?;
            left = left.checked_sub(sources.len())?;
            for source in sources {
                match (*source)? {
                    (_, expr @ Expr::Real { op: RealOp::Literal(_), .. }) if *found.get_or_insert(expr) == expr => {}
                    (caller, Expr::Load(place)) if let Expr::Address(id) = place.address => rest.push((caller, id)),
                    _ => return None,
                }
            }
        }
        found.cloned()
    }

    /// The value of a variable that only its own procedure sets, to an integer or a [`RealOp::Literal`]. Any compiler that
    /// optimises knows it too.
    pub fn own(&self, procedure: ProcedureId, id: VarId) -> Option<Expr> {
        let is_parameter =
            self.program.procedure(procedure).parameters.iter().any(|own| own.address == Expr::Address(id));
        let is_literal = |expr: &Expr| matches!(expr, Expr::Integer(_) | Expr::Real { op: RealOp::Literal(_), .. });
        let mut stored = self.sources(procedure.unit, id)?.iter().map(|source| source.map(|(_, expr)| expr));
        let value = stored.next()?.filter(|first| is_literal(first) && stored.all(|other| other == Some(first)))?;
        let is_it = |address: &Expr| *address == Expr::Address(id);
        let body = &self.program.procedure(procedure).body;
        (!is_parameter && Uses::of(body, &is_it).others == 0).then(|| value.clone())
    }
}
