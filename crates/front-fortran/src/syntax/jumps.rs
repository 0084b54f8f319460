//! Turns the jumps of old Fortran into structure, where they have any.
//!
//! A jump to the end of a loop's body is a `CYCLE`, one to just after the loop an `EXIT`, and
//! `IF (c) GO TO 10` with 10 further down the same list is `IF (.NOT. c) THEN`. Labels without a jump are dropped.

use super::File;
use crate::source::Action;
use crate::tree::{Kind, ScopeId, Statement, Term};
use std::collections::BTreeMap;

/// The labels that mean `CYCLE` and `EXIT`.
#[derive(Default)]
struct Exits {
    next: Vec<u32>,
    after: Vec<u32>,
}

/// How many jumps go to each label.
struct Jumps(BTreeMap<u32, usize>);

/// `statements` of `scope`, with only the jumps and landings that remain.
pub fn untangle(file: &File, scope: ScopeId, statements: &[Statement]) -> Vec<Statement> {
    let mut jumps = Jumps(BTreeMap::new());
    for statement in &file.scopes[file.scopes.procedure(scope)].body {
        for label in file.rows.rows[statement.rows.clone()].iter().flat_map(|row| &row.jumps) {
            *jumps.0.entry(*label).or_default() += 1;
        }
    }
    let mut list = statements.to_vec();
    jumps.resolve(&mut list, &Exits::default());
    jumps.drop_landings(&mut list);
    list
}

/// The labels of the statements that do nothing, at the start of `statements`.
fn landings<'a>(statements: impl Iterator<Item = &'a Statement>) -> Vec<u32> {
    let label = |statement: &Statement| match statement.kind {
        Kind::Action(Action::Landing(label)) => Some(Some(label)),
        Kind::Action(Action::Nothing) => Some(None),
        _ => None,
    };
    statements.map_while(label).flatten().collect()
}

fn lists_mut(statement: &mut Statement) -> Vec<&mut Vec<Statement>> {
    match &mut statement.kind {
        Kind::Do { body, .. } | Kind::Forall(_, body) => vec![body],
        Kind::If { then, otherwise, .. } => vec![then, otherwise],
        Kind::Select(_, cases) => cases.iter_mut().map(|case| &mut case.body).collect(),
        Kind::Where(arms) => arms.iter_mut().map(|arm| &mut arm.1).collect(),
        Kind::Scoped(_, lists) => lists.iter_mut().collect(),
        Kind::Assign(..) | Kind::Call(..) | Kind::Action(_) => Vec::new(),
    }
}

impl Jumps {
    fn remove(&mut self, label: u32) {
        self.0.entry(label).and_modify(|count| *count = count.saturating_sub(1));
    }

    fn resolve(&mut self, list: &mut Vec<Statement>, exits: &Exits) {
        let mut k = 0;
        while k < list.len() {
            self.skip_to_if(list, k, exits);
            let after = landings(list[k + 1..].iter());
            match &mut list[k].kind {
                Kind::Action(action) => {
                    if let Action::GoTo(label) = *action
                        && (exits.next.contains(&label) || exits.after.contains(&label))
                    {
                        *action = if exits.next.contains(&label) { Action::Cycle } else { Action::Exit }(String::new());
                        self.remove(label);
                    }
                }
                Kind::Do { body, .. } => {
                    let next = landings(body.iter().rev());
                    self.resolve(body, &Exits { next, after });
                }
                _ => lists_mut(&mut list[k]).into_iter().for_each(|inner| self.resolve(inner, exits)),
            }
            k += 1;
        }
    }

    /// If statement `k` jumps down its own list, it takes in the statements that it skips.
    fn skip_to_if(&mut self, list: &mut Vec<Statement>, k: usize, exits: &Exits) {
        let Kind::If { condition, then, otherwise } = &list[k].kind else { return };
        let ([Statement { kind: Kind::Action(Action::GoTo(label)), .. }], []) = (&then[..], &otherwise[..]) else {
            return;
        };
        let is_landing = |other: &Statement| matches!(other.kind, Kind::Action(Action::Landing(at)) if at == *label);
        let Some(skipped) = list[k + 1..].iter().position(is_landing).filter(|_| !exits.next.contains(label)) else {
            return;
        };
        self.remove(*label);
        let condition = Term::Unary(".not.".into(), condition.clone().into());
        list[k].rows.end = list[k + skipped].rows.end;
        list[k].kind = Kind::If { condition, then: list.drain(k + 1..=k + skipped).collect(), otherwise: Vec::new() };
    }

    fn drop_landings(&self, list: &mut Vec<Statement>) {
        list.retain(|statement| match statement.kind {
            Kind::Action(Action::Landing(label)) => self.0.get(&label).is_some_and(|count| *count > 0),
            Kind::Action(Action::Nothing) => false,
            _ => true,
        });
        list.iter_mut().flat_map(lists_mut).for_each(|inner| self.drop_landings(inner));
    }
}
