//! `IF`, `SELECT CASE`, `BLOCK` and `ASSOCIATE`.

use super::entities::{Draft, Entity};
use super::sites::Part;
use super::types::Type;
use super::value::{Axis, Form, Reference, Value, pack};
use super::{Lowered, Lowering};
use crate::scope::{Role, ScopeKind};
use crate::syntax::action_at;
use crate::tree::{Argument, Case, ScopeId, Statement, Term};
use ir::{Class, Expr, Kind, Op};
use std::rc::Rc;

impl Lowering<'_> {
    /// Lowers part of the first row of a construct.
    pub(super) fn head<T>(&mut self, statement: &Statement, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Option<T> {
        self.attempt(statement.rows.start..statement.rows.start + 1, false, lower)
    }

    pub(super) fn if_construct(
        &mut self,
        statement: &Statement,
        condition: &Term,
        then: &[Statement],
        otherwise: &[Statement],
    ) {
        let (row, text) = (self.row, self.file.original(self.row));
        let is_arithmetic = text.string[action_at(text)..].starts_with(|c: char| c.is_ascii_digit());
        if is_arithmetic && let Ok(labels) = self.jumps_of(row).try_into() {
            self.attempt(row..row + 1, true, |this| this.arithmetic_if(condition, labels));
            return;
        }
        let selection = otherwise.is_empty().then(|| self.selection_site(statement, condition, then).ok()).flatten();
        let condition = if selection.is_some() { condition.clone() } else { self.with_totals(statement, condition) };
        let ((), body) = self.capture(|this| {
            let condition = this.head(statement, |this| this.condition(&condition)).unwrap_or_else(Expr::unknown);
            let [then, otherwise] = [then, otherwise].map(|list| this.capture(|this| this.list(list)).1);
            this.row = row;
            this.emit(Kind::If(condition, then, otherwise));
        });
        match selection {
            Some(update) => self.emit(Kind::Update(update, body)),
            None => self.out.extend(body),
        }
    }

    pub(super) fn select(&mut self, statement: &Statement, selector: &Term, cases: &[Case]) {
        let row = self.row;
        let selector = self.head(statement, |this| match this.value(selector)? {
            value if matches!(value.ty, Type::Character(_)) => this.read(&value).map(|()| None),
            value => this.element(&value).map(|element| Some(this.saved("selector", element, Class::Signed))),
        });
        let (selector, mut arms, mut rest) = (selector.flatten(), Vec::new(), Vec::new());
        for case in cases {
            let body = self.capture(|this| this.list(&case.body)).1;
            if case.values.is_empty() {
                rest = body;
            } else {
                let test = selector.as_ref().and_then(|selector| self.matches(selector, &case.values).ok());
                arms.push((test.unwrap_or_else(Expr::unknown), body));
            }
        }
        self.row = row;
        for (test, body) in arms.into_iter().rev() {
            rest = self.capture(|this| this.emit(Kind::If(test, body, rest))).1;
        }
        self.out.extend(rest);
    }

    fn matches(&mut self, selector: &Expr, values: &[Argument]) -> Lowered<Expr> {
        values.iter().try_fold(0.into(), |earlier: Expr, Argument { term, .. }| {
            let Term::Triplet(range) = term else {
                return Ok(earlier.with(Op::Or, selector.clone().with(Op::Equal, self.condition(term)?)));
            };
            let mut bound = |term: &Option<Term>| term.as_ref().map(|term| self.integer(term)).transpose();
            let is_below = bound(&range.first)?.map_or(0.into(), |first| selector.clone().with(Op::Less, first));
            let is_above = bound(&range.last)?.map_or(0.into(), |last| last.with(Op::Less, selector.clone()));
            Ok(earlier.with(Op::Or, is_below.with(Op::Or, is_above).negated()))
        })
    }

    pub(super) fn scoped(&mut self, statement: &Statement, id: ScopeId, lists: &[Vec<Statement>]) {
        let (scope, outer) = (&self.scopes[id], self.scope);
        let counts = (self.frame.allocatables.len(), self.frame.unmodelled.len());
        let mut is_choice = false;
        for symbol in scope.symbols.values().filter(|_| scope.kind == ScopeKind::Associate) {
            let mut draft = Draft { found: Rc::new(self.found_in(id, &symbol.name)), parts: Vec::new() };
            let value = self.head(statement, |this| match &symbol.role {
                Role::Associated(selector) => this.associated(&mut draft, selector),
                _ => Err("a choice by type or by rank".into()),
            });
            is_choice |= !matches!(symbol.role, Role::Associated(_));
            let parts = if value.is_some() { draft.parts } else { Vec::new() };
            let value = value.ok_or_else(|| format!("`{}`, whose selector is not modelled", symbol.name));
            self.entities.insert(
                symbol.identity.clone(),
                Ok(Rc::new(Entity { found: draft.found, value, parts, argument: None })),
            );
        }
        self.scope = id;
        if scope.kind == ScopeKind::Block {
            self.declare_scope(id);
        }
        for list in lists {
            self.when(if is_choice { Expr::unknown() } else { 1.into() }, |this| this.list(list));
        }
        self.frame.turn = None;
        self.clean_up(counts.0, counts.1);
        self.frame.allocatables.truncate(counts.0);
        self.frame.unmodelled.truncate(counts.1);
        self.scope = outer;
    }

    /// An associate name has variables of its own, since a site may have no other name for what it stands for.
    pub(super) fn associated(&mut self, draft: &mut Draft, selector: &Term) -> Lowered<Value> {
        let mut value = self.value(selector)?;
        let is_gathered = value.axes.iter().any(|axis| axis.stride == Expr::Integer(0));
        if value.reference().is_none() || is_gathered {
            let copy = self.array_buffer(&draft.found.symbol.name, &value.ty, value.shape());
            self.assign(&copy, &value, false)?;
            value = copy;
        }
        let reference = value.stored()?.clone();
        let ty = match value.ty {
            Type::Character(length) => Type::Character(self.kept(draft, Part::Length, length)),
            ty => ty,
        };
        let mut axes = Vec::new();
        for (k, Axis { lower, extent, stride, is_trusted }) in value.axes.into_iter().enumerate() {
            let (lower, extent) = (self.kept(draft, Part::Lower(k), lower), self.kept(draft, Part::Extent(k), extent));
            let stride = if reference.is_contiguous { stride } else { self.kept(draft, Part::Stride(k), stride) };
            axes.push(Axis { lower, extent, stride, is_trusted });
        }
        if reference.is_contiguous {
            pack(&mut axes, &ty);
        }
        let address = self.kept(draft, Part::Data, reference.address);
        // gfortran gives a section a descriptor, and no longer knows that it has no gaps.
        let is_contiguous = axes.is_empty();
        Ok(Value { ty, axes, form: Form::Stored(Reference { address, is_contiguous, handle: None, ..reference }) })
    }
}
