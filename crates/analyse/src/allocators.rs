//! Finds the wrappers around `malloc`, so that each call of one can count as an allocation of its own.
//!
//! A wrapper returns new memory or null. It may test, fill and free that memory, but keeps its address nowhere, and
//! stores no pointer in it.

use crate::library::Routine;
use crate::program::{each_expression, each_statement};
use crate::{Callee, ProcedureId, Program};
use ir::{Class, Expr, Kind, Op, Statement, VarId};
use std::collections::BTreeSet;

pub fn allocators(program: &Program) -> BTreeSet<ProcedureId> {
    let mut found = BTreeSet::new();
    loop {
        let is_new = |id: &ProcedureId| !found.contains(id) && is_allocator(program, *id, &found);
        let more = Vec::from_iter(program.procedures().into_iter().filter(is_new));
        if more.is_empty() {
            return found;
        }
        found.extend(more);
    }
}

fn variable(address: &Expr) -> Option<VarId> {
    if let Expr::Address(id) = address { Some(*id) } else { None }
}

fn loaded(value: &Expr) -> Option<VarId> {
    if let Expr::Load(place) = value { variable(&place.address) } else { None }
}

fn is_allocator(program: &Program, id: ProcedureId, known: &BTreeSet<ProcedureId>) -> bool {
    let procedure = program.procedure(id);
    let result = procedure.result.as_ref().filter(|place| place.class == Class::Pointer);
    // The result, and the variables that are copied to it.
    let Some(mut holders) = result.and_then(|place| variable(&place.address)).map(|id| BTreeSet::from([id])) else {
        return false;
    };
    let (mut statements, mut count) = (Vec::new(), 0);
    each_statement(&procedure.body, &mut |statement| statements.push(statement));
    while std::mem::replace(&mut count, holders.len()) < holders.len() {
        for statement in &statements {
            if let Kind::Store(place, value) = &statement.kind
                && variable(&place.address).is_some_and(|id| holders.contains(&id))
            {
                holders.extend(loaded(value));
            }
        }
    }
    let is_local = |id: &VarId| {
        procedure.locals.contains(id) && procedure.parameters.iter().all(|place| place.address != Expr::Address(*id))
    };
    let is_holder = |id: Option<VarId>| id.is_some_and(|id| holders.contains(&id));
    let is_within = |mut address: &Expr| {
        while let Expr::Binary(Op::Offset, base, _) = address {
            address = base;
        }
        is_holder(loaded(address))
    };
    // How often a statement names a holder in a harmless way.
    let harmless = |statement: &Statement| match &statement.kind {
        Kind::Store(place, value) if is_holder(variable(&place.address)) => match value {
            Expr::Integer(0) => 1,
            _ => 2 * usize::from(is_holder(loaded(value))),
        },
        Kind::Store(place, _) => {
            usize::from(is_within(&place.address) && !matches!(place.class, Class::Pointer | Class::Bytes))
        }
        Kind::If(test, ..) => {
            let mut tests = 0;
            test.walk(&mut |part| {
                tests += usize::from(
                    matches!(part, Expr::Binary(Op::Equal, a, b) if is_holder(loaded(a)) && **b == 0.into()),
                )
            });
            tests
        }
        Kind::Call { callee: Expr::Procedure(symbol), arguments, result, .. } => {
            let is_kept = is_holder(result.as_ref().and_then(|place| variable(&place.address)));
            usize::from(match program.callee(id.unit, symbol) {
                Callee::Library(Routine::Allocates) => is_kept,
                Callee::Defined(callee) => is_kept && known.contains(&callee),
                Callee::Library(Routine::AllocatesAligned) => is_holder(arguments.first().and_then(variable)),
                Callee::Library(Routine::Fills | Routine::Frees) => {
                    result.is_none() && arguments.first().is_some_and(is_within)
                }
                _ => false,
            })
        }
        _ => 0,
    };
    let is_harmless = |statement: &&Statement| {
        let mut mentions = 0;
        each_expression(statement, &mut |expr| mentions += usize::from(is_holder(variable(expr))));
        mentions == harmless(statement) && !matches!(statement.kind, Kind::Effect(ir::Effect::Unknown { .. }, _))
    };
    holders.iter().all(is_local) && statements.iter().all(is_harmless)
}
