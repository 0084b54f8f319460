//! The statements that run on rank 0 and touch what ranks write, so that pages must come back for them.

use crate::Fetch;
use crate::whole::Whole;
use analyse::{Callee, ProcedureId, Targets, each_expression};
use ir::{Class, Effect, Expr, Kind, Statement};
use std::collections::HashSet;

/// The runtime does these where the bytes lie.
const IN_PLACE: [&str; 5] = ["free", "realloc", "memcpy", "memmove", "memset"];

/// What the loops that ranks share write, and those loops themselves.
#[derive(Default)]
pub struct Spread {
    pub arrays: Vec<(String, Targets)>,
    pub loops: HashSet<*const Statement>,
}

impl Spread {
    /// The name of an array that the statement itself may touch.
    fn touched(&self, whole: &Whole, unit: usize, statement: &Statement) -> Option<&str> {
        let is_data = |place: &&ir::Place| place.class != Class::Pointer && !matches!(place.address, Expr::Address(_));
        let mut addresses = Vec::from_iter(statement.target().filter(is_data).map(|place| &place.address));
        each_expression(statement, &mut |expr| {
            if let Expr::Load(place) = expr {
                addresses.extend(Some(&**place).filter(is_data).map(|place| &place.address));
            }
        });
        let is_pointer = |expr: &&Expr| !matches!(expr, Expr::Load(place) if place.class != Class::Pointer);
        match &statement.kind {
            Kind::Call { callee: Expr::Procedure(symbol), arguments, .. }
                if !IN_PLACE.contains(&&symbol[..])
                    && !matches!(whole.program.callee(unit, symbol), Callee::Defined(_)) =>
            {
                addresses.extend(arguments.iter().filter(is_pointer))
            }
            Kind::Effect(Effect::Unknown { handed, .. }, _) => addresses.extend(handed),
            _ => {}
        }
        addresses.into_iter().find_map(|address| {
            let targets = whole.pointers.of(unit, address);
            self.arrays.iter().find(|(_, written)| written.surely_meets(&targets)).map(|(name, _)| &name[..])
        })
    }

    /// Those of a list of `procedure`, which rank 0 runs.
    pub fn fetches(&self, whole: &Whole, procedure: ProcedureId, list: &[Statement], found: &mut Vec<Fetch>) {
        // The loops before an array statement's own only show its loads.
        let shared = list.iter().filter(|statement| self.loops.contains(&std::ptr::from_ref(statement)));
        let lines = HashSet::<_>::from_iter(shared.map(|statement| statement.position.line));
        let is_shown = |statement: &Statement| matches!(&statement.kind, Kind::Loop(the_loop) if the_loop.is_implied && the_loop.site.is_none());
        for statement in
            list.iter().filter(|statement| !(is_shown(statement) && lines.contains(&statement.position.line)))
        {
            if let Some(array) = self.touched(whole, procedure.unit, statement) {
                found.push(Fetch { member: procedure.unit, position: statement.position, array: array.into() });
            }
            if !self.loops.contains(&std::ptr::from_ref(statement)) {
                statement.lists().into_iter().for_each(|inner| self.fetches(whole, procedure, inner, found));
            }
        }
    }
}
