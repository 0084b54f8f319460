//! Executable statements as they are written.

use super::{Argument, ScopeId, Term, Triplet, TypeSpec};
use crate::source::Action;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct Statement {
    pub rows: Range<usize>,
    /// It shares its first row with the statement around it, so nothing can be put before it.
    pub is_inline: bool,
    pub kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Assign(Term, Term),
    Call(Term, Vec<Argument>),
    Do {
        name: String,
        control: Control,
        body: Vec<Statement>,
    },
    If {
        condition: Term,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Select(Term, Vec<Case>),
    /// Each mask with its statements. The last may have none.
    Where(Vec<(Option<Term>, Vec<Statement>)>),
    Forall(Header, Vec<Statement>),
    /// `BLOCK`, `ASSOCIATE` or `SELECT TYPE`.
    Scoped(ScopeId, Vec<Vec<Statement>>),
    Action(Action),
}

#[derive(Clone, Debug)]
pub struct Case {
    /// None for the default.
    pub values: Vec<Argument>,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub enum Control {
    Counted(String, Box<Triplet>),
    While(Term),
    Concurrent(Header),
}

#[derive(Clone, Debug)]
pub struct Header {
    pub ty: Option<TypeSpec>,
    pub indices: Vec<(String, Triplet)>,
    pub mask: Option<Term>,
}

impl Statement {
    pub fn lists(&self) -> Vec<&Vec<Statement>> {
        match &self.kind {
            Kind::Assign(..) | Kind::Call(..) | Kind::Action(_) => Vec::new(),
            Kind::Do { body, .. } | Kind::Forall(_, body) => vec![body],
            Kind::If { then, otherwise, .. } => vec![then, otherwise],
            Kind::Select(_, cases) => cases.iter().map(|case| &case.body).collect(),
            Kind::Where(arms) => arms.iter().map(|arm| &arm.1).collect(),
            Kind::Scoped(_, lists) => lists.iter().collect(),
        }
    }

    /// Calls `each` on this statement and on all within it.
    pub fn walk<'a>(&'a self, each: &mut dyn FnMut(&'a Statement)) {
        each(self);
        self.lists().into_iter().flatten().for_each(|statement| statement.walk(each));
    }

    /// The rows that hold its own text, and not only that of the statements within it.
    pub fn own_rows(&self) -> Vec<usize> {
        let (mut rows, mut next) = (Vec::new(), self.rows.start);
        for inner in self.lists().into_iter().flatten() {
            rows.extend(next..inner.rows.start + usize::from(inner.is_inline));
            next = inner.rows.end;
        }
        rows.extend(next..self.rows.end);
        rows
    }
}
