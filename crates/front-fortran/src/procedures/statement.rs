//! Lists of statements, and those that are no constructs.

use super::types::Type;
use super::{Lowered, Lowering};
use crate::source::Action;
use crate::syntax::{Simple, label_references};
use crate::tree::{self, Statement, Term};
use ir::{Cut, Expr, Kind, Label, Op};
use std::ops::Range;

impl Lowering<'_> {
    pub(super) fn list(&mut self, mut statements: &[Statement]) {
        // A label goes with its statement.
        let mut start = None;
        while let Some((first, rest)) = statements.split_first() {
            let (row, before) = *start.get_or_insert((first.rows.start, self.out.len()));
            let length = self.kernel_length(first, rest);
            match length {
                None => self.statement(first),
                Some(length) => {
                    let ((), body) = self.capture(|this| this.list(&rest[..length]));
                    self.row = rest.first().unwrap_or(first).rows.start;
                    self.emit(Kind::Kernel(body));
                }
            }
            let last = &statements[length.unwrap_or(0)];
            statements = &rest[length.unwrap_or(0)..];
            if !matches!(last.kind, tree::Kind::Action(Action::Landing(_))) {
                start = None;
                self.mark_cut(first, row..last.rows.end, before);
            }
        }
    }

    /// Marks what has been added since the list had this length as one of the user's, if a split can move those `rows`.
    fn mark_cut(&mut self, statement: &Statement, rows: Range<usize>, before: usize) {
        let added = self.out.get_mut(before..).unwrap_or_default();
        added.iter_mut().for_each(|inner| inner.cut = None);
        let is_else_if = statement.is_inline && matches!(statement.kind, tree::Kind::If { .. });
        let is_in_construct = self.scopes.procedure(self.scope) != self.scope;
        let cut = Cut { id: self.anchors.cuts.len() as u32, length: added.len() as u32, is_in_head: false };
        if let Some(first) = added.first_mut().filter(|_| self.frame.can_have_sites && !is_else_if && !is_in_construct)
        {
            first.cut = Some(cut);
            self.anchors.cuts.push((rows, statement.is_inline));
        }
    }

    /// If `block` is the call of a kernel: how many of the statements after it are skipped once that has run.
    fn kernel_length(&self, block: &Statement, rest: &[Statement]) -> Option<usize> {
        let tree::Kind::Scoped(scope, _) = block.kind else { return None };
        self.scopes[scope].symbols.get("stayput_done")?;
        self.file.rows.rows[block.rows.clone()].iter().find_map(|row| match row.action {
            Action::GoTo(label) => rest
                .iter()
                .position(|statement| matches!(statement.kind, tree::Kind::Action(Action::Landing(at)) if at == label)),
            Action::Cycle(_) => Some(rest.len()),
            _ => None,
        })
    }

    fn statement(&mut self, statement: &Statement) {
        self.row = statement.rows.start;
        let is_else_if = statement.is_inline && matches!(statement.kind, tree::Kind::If { .. });
        self.frame.turn =
            (!is_else_if && !self.file.rows.rows[self.row].is_added).then_some((self.row, statement.is_inline));
        self.frame.sum = self.sum_site(statement).ok();
        let bindings = self.frame.bindings.len();
        match &statement.kind {
            tree::Kind::Do { control, body, .. } => self.do_loop(statement, control, body),
            tree::Kind::If { condition, then, otherwise } => {
                self.construct(statement, |this| this.if_construct(statement, condition, then, otherwise));
            }
            tree::Kind::Select(selector, cases) => {
                self.construct(statement, |this| this.select(statement, selector, cases))
            }
            tree::Kind::Scoped(scope, lists) => self.construct(statement, |this| this.scoped(statement, *scope, lists)),
            _ if self.array_site(statement) => {}
            tree::Kind::Assign(left, right) => {
                let right = self.with_totals(statement, right);
                self.attempt(statement.rows.clone(), true, |this| this.whole_assignment(left, &right));
            }
            tree::Kind::Action(Action::Other(_))
                if statement.rows.len() == 1
                    && let Some(Simple::Output(controls, items)) = self.parsed_again(statement) =>
            {
                let items = self.items_with_totals(statement, &controls, &items);
                self.attempt(statement.rows.clone(), true, |this| this.output(&controls, &items));
            }
            _ => _ = self.attempt(statement.rows.clone(), true, |this| this.simple(statement)),
        }
        self.frame.bindings.truncate(bindings);
    }

    fn simple(&mut self, statement: &Statement) -> Lowered<()> {
        match &statement.kind {
            tree::Kind::Call(callee, arguments) => {
                self.subroutine(callee, arguments)?;
                let labels = self.jumps_of(statement.rows.start);
                labels.into_iter().for_each(|label| self.perhaps(Kind::Goto(Label(label))));
                Ok(())
            }
            tree::Kind::Where(arms) => self.masked(arms),
            tree::Kind::Forall(header, body) => self.forall(statement, header, body),
            tree::Kind::Action(action) if statement.rows.len() == 1 => self.action(action, statement),
            _ => Err("a construct that is not modelled".into()),
        }
    }

    fn action(&mut self, action: &Action, statement: &Statement) -> Lowered<()> {
        match action {
            Action::Nothing => {}
            Action::Landing(label) => self.landing(*label),
            Action::GoTo(label) => self.emit(Kind::Goto(Label(*label))),
            Action::Exit(name) | Action::Cycle(name) => {
                let label = self.target_of(name, matches!(action, Action::Exit(_))).ok_or("a jump to no construct")?;
                self.emit(Kind::Goto(label));
            }
            Action::Return => {
                self.leave();
                self.emit(Kind::Return);
            }
            Action::Other(_) => {
                return match self.parsed_again(statement) {
                    Some(simple) => self.reread(&simple),
                    None => Err(self.description(self.row)),
                };
            }
        }
        Ok(())
    }

    fn parsed_again(&self, statement: &Statement) -> Option<Simple> {
        // A logical `IF` that could not be parsed as a whole has only this action left.
        let is_whole = statement.is_inline || self.file.original(self.row).after(0, "if(").is_none();
        self.file.simple(self.row).filter(|_| is_whole)
    }

    pub(super) fn landing(&mut self, label: u32) {
        if self.frame.jumps.contains_key(&label) {
            self.emit(Kind::Label(Label(label)));
        }
    }

    fn reread(&mut self, simple: &Simple) -> Lowered<()> {
        match simple {
            Simple::Allocate(arguments) => self.allocate_statement(arguments),
            Simple::Deallocate(arguments) => self.deallocate(arguments),
            Simple::Nullify(pointers) => pointers.iter().try_for_each(|pointer| self.point(&pointer.term, &Term::NULL)),
            Simple::Point(pointer, target) => self.point(pointer, target),
            Simple::Output(controls, items) => self.output(controls, items),
            Simple::Stop(arguments) => self.stop(arguments),
            Simple::ComputedGoTo(selector, labels) => {
                let selector = self.integer(selector)?;
                for (label, k) in labels.iter().zip(1..) {
                    self.when(selector.clone().with(Op::Equal, k as i64), |this| this.emit(Kind::Goto(Label(*label))));
                }
                Ok(())
            }
        }
    }

    /// The labels that the statement of a row may jump to.
    pub(super) fn jumps_of(&self, row: usize) -> Vec<u32> {
        let current = &self.file.rows.rows[row];
        let references = (!current.is_added).then(|| label_references(self.file.original(row)));
        references.into_iter().flatten().map(|pair| pair.0).collect()
    }

    pub(super) fn arithmetic_if(&mut self, term: &Term, labels: [u32; 3]) -> Lowered<()> {
        let value = self.value(term)?;
        let element = self.element(&value)?;
        let tests = match value.ty {
            Type::Integer(_) => [element.clone().with(Op::Less, 0), element.negated(), 1.into()],
            _ => [Expr::real(vec![element], 1), Expr::unknown(), 1.into()],
        };
        for (test, label) in tests.into_iter().zip(labels) {
            self.when(test, |this| this.emit(Kind::Goto(Label(label))));
        }
        Ok(())
    }
}
