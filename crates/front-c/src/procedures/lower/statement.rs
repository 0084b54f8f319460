//! Statements other than loops.
//!
//! Each gives the token after its end. A block is held against those, so that no statement that libclang dropped goes
//! unnoticed.

use super::arithmetic::{binary, convert, truth};
use super::function::Target;
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, NOT_UNDERSTOOD, Unreadable};
use crate::clang::Cursor;
use clang_sys::*;
use ir::{Cut, Expr, Kind, Label, Statement};
use std::ops::Range;

/// The most cases of a `switch` that become nested conditions.
const LONGEST_CHAIN: usize = 32;

/// Whether `name` is that of a kernel, as the splice calls it.
fn is_kernel(name: &str) -> bool {
    name.strip_prefix("stayput_")
        .is_some_and(|hash| hash.len() == 16 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

impl<'t> Lowering<'t> {
    pub(super) fn statement(&mut self, statement: Cursor<'t>) -> Lowered<usize> {
        let start = self.first_token(statement);
        self.move_to(start);
        self.deeper(|this| this.statement_at(statement, start))
    }

    fn statement_at(&mut self, statement: Cursor<'t>, start: usize) -> Lowered<usize> {
        let source = self.source;
        let end = || source.semicolon(start).map(|at| at + 1).ok_or(NOT_UNDERSTOOD);
        if statement.is_expression() {
            self.effects(statement)?;
            return end();
        }
        let children = statement.children();
        match (statement.kind(), &children[..]) {
            (CXCursor_CompoundStmt, _) => {
                return self.block(&children, start..source.skip(start) - 1).map(|end| end + 1);
            }
            (CXCursor_IfStmt, &[_, body]) if source.word(start + 2) == "!" && is_kernel(source.word(start + 3)) => {
                self.mentioned_in(children[0]);
                let (body, end) = self.apart(|this| this.statement(body))?;
                self.emit(Kind::Kernel(body));
                return Ok(end);
            }
            (CXCursor_IfStmt, &[test, then, ref otherwise @ ..]) => {
                let (first, written) = (self.out.len(), (test, then));
                let test = self.condition(test)?;
                let (then, mut end) = self.apart(|this| this.branch(then))?;
                let mut rest = Vec::new();
                if let Some(&otherwise) = otherwise.first() {
                    (rest, end) = self.apart(|this| this.branch(otherwise))?;
                }
                self.emit(Kind::If(test, then, rest));
                if otherwise.is_empty() {
                    self.offer_condition(start..end, written.0, written.1, first);
                }
                return Ok(end);
            }
            (CXCursor_ForStmt, _) => return self.for_loop(children, start),
            (CXCursor_WhileStmt, &[test, body]) => return self.while_loop(test, body, start),
            (CXCursor_DoStmt, &[body, test]) => return self.do_loop(body, test, start),
            (CXCursor_SwitchStmt, &[value, body]) => return self.switch(value, body, start),
            (CXCursor_CaseStmt | CXCursor_DefaultStmt, [values @ .., inner]) => {
                let (label, values) = (self.new_label(), values.first().zip(values.last()).map(|(a, b)| [*a, *b]));
                self.frame.cases.as_mut().ok_or(Unreadable("a jump into a loop"))?.push((values, label));
                self.emit(Kind::Label(label));
                return self.statement(*inner);
            }
            (CXCursor_LabelStmt, &[.., inner]) => {
                let label = self.users_label(self.main_token(statement));
                self.frame.defined_labels.push(self.main_token(statement));
                self.emit(Kind::Label(label));
                return self.statement(inner);
            }
            // A statement with attributes.
            (CXCursor_UnexposedStmt, &[inner]) => return self.statement(inner),
            // A label that ends a block has an empty statement at its colon.
            (CXCursor_NullStmt, _) if source.word(start) == ":" => return Ok(start + 1),
            (CXCursor_NullStmt, _) => {}
            (CXCursor_DeclStmt, _) => self.declaration(statement, start..end()?)?,
            (CXCursor_GotoStmt, &[name]) => {
                let token = self.main_token(name.referenced().ok_or(NOT_UNDERSTOOD)?);
                let label = self.users_label(token);
                self.jump(start, Some(Target { label, token }))?;
            }
            (CXCursor_BreakStmt, _) => self.jump(start, self.frame.break_target)?,
            (CXCursor_ContinueStmt, _) => self.jump(start, self.frame.continue_target)?,
            (CXCursor_ReturnStmt, _) => {
                match (children.first(), self.frame.result.clone()) {
                    (Some(&returned), Some((place, shape))) => {
                        let value = convert(self.value(returned)?, Type::of(returned).shape, shape);
                        self.emit(Kind::Store(place, value));
                    }
                    (Some(&returned), None) => self.effects(returned)?,
                    (None, _) => {}
                }
                self.frame.jumps.push((start, usize::MAX));
                self.emit(Kind::Return);
            }
            (CXCursor_AsmStmt, _) => {
                self.unit.has_assembly = true;
                self.assembly(statement, start..end()?)?
            }
            (CXCursor_IndirectGotoStmt, _) => return Err(Unreadable("a computed `goto`")),
            _ => return Err(NOT_UNDERSTOOD),
        }
        end()
    }

    /// The body of a loop, or a branch.
    pub(super) fn branch(&mut self, body: Cursor<'t>) -> Lowered<usize> {
        if body.kind() == CXCursor_CompoundStmt { self.statement(body) } else { self.movable(body) }
    }

    /// A statement that gets a [`Cut`], unless a pragma that must begin its block stands before it.
    fn movable(&mut self, statement: Cursor<'t>) -> Lowered<usize> {
        let (first, start) = (self.out.len(), self.first_token(statement));
        let end = self.statement(statement)?;
        self.out[first..].iter_mut().for_each(|inner| inner.cut = None);
        let mut words = self.source.directives_before(start).iter().flat_map(|directive| &directive.words);
        if self.frame.sealed == 0 && !words.any(|word| ["STDC", "fp"].contains(&&word[..])) {
            let cut = self.cut(Some(start..end), self.out.len() - first);
            self.out[first..].first_mut().into_iter().for_each(|own| own.cut = Some(cut));
        }
        Ok(end)
    }

    pub(super) fn cut(&mut self, tokens: Option<Range<usize>>, length: usize) -> Cut {
        let cut = Cut { id: self.anchors.cuts.len() as u32, length: length as u32, is_in_head: tokens.is_none() };
        self.anchors.cuts.push(tokens);
        cut
    }

    /// The `statements` that follow the first of `tokens`, and fill the rest.
    fn block(&mut self, statements: &[Cursor<'t>], tokens: Range<usize>) -> Lowered<usize> {
        let mut at = tokens.start + 1;
        let source = self.source;
        let is_gap = |gap: Range<usize>| source.outermost(gap).all(|at| !matches!(source.word(at), ";" | "{"));
        for &statement in statements {
            if !is_gap(at..self.first_token(statement)) {
                return Err(NOT_UNDERSTOOD);
            }
            at = self.movable(statement)?;
        }
        if at <= tokens.end && is_gap(at..tokens.end) { Ok(tokens.end) } else { Err(NOT_UNDERSTOOD) }
    }

    /// GNU C's `({ statements; value; })`.
    pub(super) fn statement_expression(&mut self, expression: Cursor<'t>, is_used: bool) -> Lowered<Expr> {
        let (position, block) = (self.position, expression.children().pop().ok_or(NOT_UNDERSTOOD)?);
        let mut statements = block.children();
        let mut value = Expr::Integer(0);
        self.frame.sealed += 1;
        if is_used && Type::of(expression).form() != Form::Void {
            let last = statements.pop().filter(|last| last.is_expression()).ok_or(NOT_UNDERSTOOD)?;
            self.block(&statements, self.first_token(block)..self.first_token(last))?;
            value = self.settled(last)?;
        } else {
            self.statement(block)?;
        }
        (self.position, self.frame.sealed) = (position, self.frame.sealed - 1);
        Ok(value)
    }

    fn assembly(&mut self, statement: Cursor<'t>, tokens: Range<usize>) -> Lowered<()> {
        if self.source.words(tokens.clone()).any(|word| matches!(word, "goto" | "{")) {
            return Err(Unreadable("assembly that may jump"));
        }
        let mut handed = self.mentioned_in(statement);
        for address in handed.clone() {
            if let Expr::Address(id) = address {
                self.frame.sheltered.remove(&id);
                handed.extend(
                    self.usable
                        .get(&id)
                        .is_some_and(|usable| usable.is_pointer)
                        .then(|| ir::Place::variable(id, ir::Class::Pointer, Shape::POINTER.bytes).load()),
                );
            }
        }
        handed.extend(self.named_in(tokens));
        self.unknown_effect("assembly", handed, Shape { form: Form::Void, bytes: 0 });
        Ok(())
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.frame.label_count += 1;
        Label(self.frame.label_count)
    }

    fn users_label(&mut self, token: usize) -> Label {
        let label = self.frame.labels.get(&token).copied().unwrap_or_else(|| self.new_label());
        *self.frame.labels.entry(token).or_insert(label)
    }

    pub(super) fn go_to(&mut self, label: Label) -> Statement {
        self.frame.used_labels.insert(label);
        Statement::new(Kind::Goto(label), self.position)
    }

    fn jump(&mut self, keyword: usize, target: Option<Target>) -> Lowered<()> {
        let target = target.ok_or(NOT_UNDERSTOOD)?;
        self.frame.jumps.push((keyword, target.token));
        let jump = self.go_to(target.label);
        self.out.push(jump);
        Ok(())
    }

    /// Emits a label that all jumps to it have come before, if there are any.
    pub(super) fn arrive(&mut self, label: Label) {
        if self.frame.used_labels.contains(&label) {
            self.emit(Kind::Label(label));
        }
    }

    fn switch(&mut self, control: Cursor<'t>, body: Cursor<'t>, start: usize) -> Lowered<usize> {
        let (shape, after) = (Type::of(control).shape, self.new_label());
        let value = self.value(control)?;
        let outer_break = self.frame.break_target.replace(Target { label: after, token: start });
        let outer_cases = self.frame.cases.replace(Vec::new());
        let (body, end) = self.apart(|this| this.statement(body))?;
        self.frame.break_target = outer_break;
        let cases = std::mem::replace(&mut self.frame.cases, outer_cases).unwrap_or_default();
        let value = if matches!(&value, Expr::Load(_)) { value } else { self.saved(value, shape) };
        let (mut tests, mut default) = (Vec::new(), None);
        for (values, label) in cases {
            let Some(values) = values else {
                default = Some(label);
                continue;
            };
            let [least, greatest] = values.map(|bound| match bound.integer().filter(|_| shape.is_integer()) {
                Some(value) => convert((value as i64).into(), Shape::LONG, shape),
                None => Expr::unknown(),
            });
            let compare = |operator, bound| binary(operator, value.clone(), bound, shape, false);
            tests.push(if least == greatest {
                (compare(CXBinaryOperator_EQ, least), label)
            } else {
                (compare(CXBinaryOperator_GE, least).select(compare(CXBinaryOperator_LE, greatest), 0), label)
            });
        }
        if let Some(chain) = self.as_conditions(&body, &tests, default, after) {
            self.out.extend(chain);
        } else {
            for (test, label) in tests {
                let jump = self.go_to(label);
                self.emit(Kind::If(test, vec![jump], Vec::new()));
            }
            let jump = self.go_to(default.unwrap_or(after));
            self.out.extend([jump].into_iter().chain(body));
        }
        self.arrive(after);
        Ok(end)
    }

    /// The body of a `switch` as nested conditions, if no case runs into the next or lies within another statement.
    fn as_conditions(
        &self,
        body: &[Statement],
        tests: &[(Expr, Label)],
        default: Option<Label>,
        after: Label,
    ) -> Option<Vec<Statement>> {
        if tests.is_empty() || tests.len() > LONGEST_CHAIN {
            return None;
        }
        let case = |statement: &Statement| match statement.kind {
            Kind::Label(label) if default == Some(label) || tests.iter().any(|(_, target)| *target == label) => {
                Some(label)
            }
            _ => None,
        };
        let groups: Vec<_> = body.chunk_by(|a, b| case(a).is_some() || case(b).is_none()).collect();
        let (mut arms, mut chain, mut found) = (Vec::new(), Vec::new(), 0);
        for (k, group) in groups.iter().enumerate() {
            let labels: Vec<_> = group.iter().map_while(case).collect();
            found += labels.len();
            let statements = match &group[labels.len()..] {
                _ if labels.is_empty() => return None,
                [rest @ .., Statement { kind: Kind::Goto(label), .. }] if *label == after => rest,
                all @ [.., Statement { kind: Kind::Goto(_) | Kind::Return, .. }] => all,
                all => (k + 1 == groups.len()).then_some(all)?,
            };
            if default.is_some_and(|label| labels.contains(&label)) {
                chain = statements.to_vec();
            } else {
                let conditions = tests.iter().filter(|(_, label)| labels.contains(label)).map(|(test, _)| test.clone());
                arms.push((conditions.reduce(|a, b| a.select(1, truth(b)))?, statements.to_vec()));
            }
        }
        for (test, statements) in arms.into_iter().rev() {
            chain = vec![Statement::new(Kind::If(test, statements, chain), self.position)];
        }
        (found == tests.len() + usize::from(default.is_some())).then_some(chain)
    }
}
