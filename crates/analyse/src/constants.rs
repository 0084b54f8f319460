//! The automatic scalars that only ever get one value, from their own stores or from all their callers.
//!
//! It is blind to order, so a variable may not have its value yet. Whoever relies on one must test it.

use crate::{Callee, ObjectId, Pointers, ProcedureId, Program, Residence, Targets, Uses, each_statement};
use ir::{Class, Effect, Expr, Kind, RealOp, Statement, VarId};
use std::collections::HashMap;

/// The variables and calls through which a value is followed.
const DEEPEST: usize = 6;
/// With more stores and callers than this, a variable is not looked at.
const MOST_SOURCES: usize = 8;

/// An expression of a procedure.
type Source<'c> = (ProcedureId, &'c Expr);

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

    /// The one value that `of` finds in all the sources of a variable.
    fn common<T: PartialEq>(&self, unit: usize, id: VarId, of: impl Fn(Source) -> Option<T>) -> Option<T> {
        let object = self.program.home(unit, id).0;
        let is_left_alone = self.program[object].residence == Residence::Automatic
            && !self.pointers.may_alias(&Targets::object(object), &self.exposed);
        let (first, rest) =
            self.sources.get(&object).filter(|all| is_left_alone && all.len() <= MOST_SOURCES)?.split_first()?;
        let value = of((*first)?)?;
        rest.iter().all(|source| source.and_then(&of).as_ref() == Some(&value)).then_some(value)
    }

    fn value(&self, (procedure, expr): Source, depth: usize, unit: Option<usize>) -> Option<i64> {
        match expr {
            _ if unit.is_some_and(|unit| unit != procedure.unit) => None,
            Expr::Integer(value) => Some(*value),
            Expr::Wrap { value, .. } => self.value((procedure, value), depth, unit),
            Expr::Binary(op, a, b) => {
                op.apply(self.value((procedure, a), depth, unit)?, self.value((procedure, b), depth, unit)?)
            }
            Expr::Load(place) => self.pointee((procedure, &place.address), depth, unit),
            _ => None,
        }
    }

    fn pointee(&self, (procedure, address): Source, depth: usize, unit: Option<usize>) -> Option<i64> {
        let depth = depth.checked_sub(1)?;
        match address {
            Expr::Address(id) => self.common(procedure.unit, *id, |source| self.value(source, depth, unit)),
            Expr::Load(place) if let Expr::Address(id) = place.address => {
                self.common(procedure.unit, id, |source| self.pointee(source, depth, unit))
            }
            _ => None,
        }
    }

    /// The integer at an address. With a `unit`, only if that one's text has it.
    pub fn integer(&self, procedure: ProcedureId, address: &Expr, unit: Option<usize>) -> Option<i64> {
        self.pointee((procedure, address), DEEPEST, unit)
    }

    /// The value of a variable that only its own procedure sets, to an integer or a [`RealOp::Literal`]. Any compiler that
    /// optimises knows it too.
    pub fn own(&self, procedure: ProcedureId, id: VarId) -> Option<Expr> {
        let is_parameter =
            self.program.procedure(procedure).parameters.iter().any(|own| own.address == Expr::Address(id));
        let is_literal = |expr: &Expr| matches!(expr, Expr::Integer(_) | Expr::Real { op: RealOp::Literal(_), .. });
        let value = self.common(procedure.unit, id, |(_, expr)| is_literal(expr).then(|| expr.clone()))?;
        let is_it = |address: &Expr| *address == Expr::Address(id);
        let body = &self.program.procedure(procedure).body;
        (!is_parameter && Uses::of(body, &is_it).others == 0).then_some(value)
    }
}
