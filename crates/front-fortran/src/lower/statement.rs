//! Lists of statements, and the constructs that only choose or enclose.
//!
//! Only a node that is one whole statement of the user's has a span that is not empty, or lies in
//! [`NodeKind::Pieces`]. So no call can take the place of a part of a statement.

use super::build::{binary, constant};
use super::{FUEL, Frame, Lowered, Lowering, variables_in};
use crate::scope::{Found, ScopeKind};
use crate::source::Action;
use crate::splice_points::End;
use crate::tree::{Case, Kind, ScopeId, Statement, Term};
use region::{BinaryOp, Expr, Node, NodeKind, Remark, Span};

/// A failure after the lists within a statement were lowered, which are then not lowered again.
type Inside = Option<Vec<Vec<Node>>>;

impl Lowering<'_> {
    pub(super) fn list(&mut self, statements: &[Statement]) -> Lowered<Vec<Node>> {
        if !self.is_inlining {
            return Ok(self.own_list(statements));
        }
        self.nodes(|this| statements.iter().try_for_each(|statement| this.statement(statement)))
    }

    /// Statements of the region itself.
    pub(super) fn own_list(&mut self, statements: &[Statement]) -> Vec<Node> {
        let (outer, file) = ((self.span, self.fuel), self.file);
        let list = statements.first().map_or(0, |first| first.rows.start);
        let mut nodes = Vec::new();
        for statement in statements {
            let known = file.span(&statement.rows);
            let mut span = known.unwrap_or(Span { end: self.span.start, ..self.span });
            if statement.is_inline || matches!(statement.kind, Kind::Action(Action::Landing(_))) {
                span.end = span.start;
            } else if let Some((first, end)) =
                file.location(statement.rows.start).zip(End::of(file, statement.rows.end - 1))
            {
                self.splice_points.starts.insert(span.start, (list, first.clone(), self.site_hides_inquiries()));
                self.splice_points.ends.insert((list, span.end), end);
            }
            self.fuel = FUEL;
            let kind = match known {
                None => self.opaque(statement, span, "it comes from another file", Some(Vec::new())),
                Some(_) if file.is_governed(self.site, statement.rows.start) => {
                    self.opaque(statement, span, "a directive of OpenMP or OpenACC governs it", Some(Vec::new()))
                }
                Some(_) => self.own_statement(statement, span),
            };
            nodes.push(Node { span, kind });
        }
        (self.span, self.fuel) = outer;
        nodes
    }

    /// The inquiry functions that are names of the user's here.
    fn site_hides_inquiries(&self) -> Vec<&'static str> {
        crate::splice_points::INQUIRIES.into_iter().filter(|name| !self.is_free_intrinsic(name)).collect()
    }

    pub(super) fn is_free_intrinsic(&self, name: &str) -> bool {
        !self.file.scopes.find(self.site, name).is_ok_and(|found| !found.symbol.is("undeclared intrinsic"))
    }

    fn own_statement(&mut self, statement: &Statement, span: Span) -> NodeKind {
        let has_lists = !statement.lists().is_empty() && !matches!(statement.kind, Kind::Where(_) | Kind::Forall(..));
        self.span = if has_lists { Span { end: span.start, ..span } } else { span };
        let frozen = self.splice_points.frozen.len();
        let mut nodes = match self.nodes(|this| this.statement(statement)) {
            Ok(nodes) => nodes,
            Err(why) => return self.opaque(statement, span, &why, (!has_lists).then(Vec::new)),
        };
        let written = variables_in(&nodes, true);
        let moving = self.splice_points.frozen[frozen..].iter().find(|(_, variable)| written.contains(variable));
        if let Some((_, variable)) = moving {
            let why = format!("`{}` picks one of many arrays", self.variables[variable.0].name);
            let inside = nodes.iter().filter(|_| has_lists).flat_map(Node::lists).cloned().collect();
            return self.opaque(statement, span, &why, Some(inside));
        }
        match &nodes[..] {
            [only] if has_lists || only.lists().is_empty() => nodes.remove(0).kind,
            _ if has_lists => NodeKind::Block(nodes),
            _ => NodeKind::Pieces(nodes),
        }
    }

    fn opaque(&mut self, statement: &Statement, span: Span, why: &str, inside: Inside) -> NodeKind {
        let inside = inside.unwrap_or_else(|| self.lists_within(statement));
        let rows = if inside.is_empty() { statement.rows.clone().collect() } else { statement.own_rows() };
        // A statement within a loop reads only that loop's value of its counter.
        let is_counter = |name: &&String| self.loops.iter().any(|(_, counters)| counters.contains(name));
        let names = rows.into_iter().flat_map(|row| &self.file.rows.rows[row].names);
        self.exposed.extend(names.filter(|name| !is_counter(name)).cloned().collect::<Vec<_>>());
        NodeKind::Opaque {
            reason: Remark::missed(span, format!("this statement stays as written: {why}")).into(),
            inside,
        }
    }

    /// The lists of a construct whose own head is not modelled.
    fn lists_within(&mut self, statement: &Statement) -> Vec<Vec<Node>> {
        let outer = (self.site, self.scope, self.is_conditional, self.loops.len());
        match &statement.kind {
            Kind::Scoped(inner, _) => (self.site, self.scope) = (*inner, *inner),
            Kind::Do { control: crate::tree::Control::Concurrent(_), .. } => return Vec::new(),
            Kind::Do { name, .. } => self.loops.push((name.clone(), Vec::new())),
            _ => self.is_conditional = true,
        }
        let lists = statement.lists().into_iter().map(|list| self.own_list(list)).collect();
        self.loops.truncate(outer.3);
        (self.site, self.scope, self.is_conditional) = (outer.0, outer.1, outer.2);
        lists
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Lowered<()> {
        self.spend()?;
        match &statement.kind {
            Kind::Assign(target, value) => self.assignment(target, value, None),
            Kind::Call(callee, arguments) => self.subroutine(callee, arguments),
            Kind::Do { name, control, body } => self.do_loop(name, control, body),
            Kind::If { condition, then, otherwise } => {
                let condition = self.condition(condition)?;
                self.branch(condition, |this| this.list(then), |this| this.list(otherwise))
            }
            Kind::Select(selector, cases) => {
                let selector = self.scalar(selector).map(|(selector, _)| self.shared(selector))?;
                let tests = cases.iter().map(|case| self.matches(&selector, case)).collect::<Lowered<Vec<_>>>()?;
                let mut cases: Vec<_> = tests.into_iter().zip(cases).collect();
                cases.sort_by_key(|(test, _)| test.is_none());
                self.cases(&cases).map(|nodes| self.out.extend(nodes))
            }
            Kind::Where(arms) => self.where_construct(arms),
            Kind::Forall(header, body) => self.forall(&[header], body),
            Kind::Scoped(scope, lists) => self.block(*scope, lists),
            Kind::Action(action) => self.action(action),
        }
    }

    /// A side that is never taken is left out of an inlined procedure, where it may use an absent argument.
    pub(super) fn branch(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Lowered<Vec<Node>>,
        otherwise: impl FnOnce(&mut Self) -> Lowered<Vec<Node>>,
    ) -> Lowered<()> {
        let known = constant(&condition).filter(|_| self.is_inlining);
        let outer = std::mem::replace(&mut self.is_conditional, true);
        let then = if known == Some(0) { Ok(Vec::new()) } else { then(self) };
        let otherwise = if known == Some(1) { Ok(Vec::new()) } else { otherwise(self) };
        self.is_conditional = outer;
        self.emit(NodeKind::If { condition, then: then?, otherwise: otherwise? });
        Ok(())
    }

    /// `None` for the default.
    fn matches(&mut self, selector: &Expr, case: &Case) -> Lowered<Option<Expr>> {
        let mut tests = Vec::new();
        for value in &case.values {
            let mut compare = |op, term: &Term| Lowered::Ok(binary(op, selector.clone(), self.scalar(term)?.0));
            tests.push(match &value.term {
                Term::Triplet(range) => {
                    let ends = [(BinaryOp::Ge, &range.first), (BinaryOp::Le, &range.last)];
                    let ends = ends.into_iter().filter_map(|(op, end)| Some(compare(op, end.as_ref()?)));
                    ends.into_iter().try_fold(super::build::truth(true), |all, end| {
                        end.map(|end| binary(BinaryOp::And, all, end))
                    })?
                }
                term => compare(BinaryOp::Eq, term)?,
            });
        }
        Ok(tests.into_iter().reduce(|a, b| binary(BinaryOp::Or, a, b)))
    }

    fn cases(&mut self, cases: &[(Option<Expr>, &Case)]) -> Lowered<Vec<Node>> {
        let Some(((test, case), rest)) = cases.split_first() else { return Ok(Vec::new()) };
        let test = test.clone().unwrap_or(super::build::truth(true));
        self.nodes(|this| this.branch(test, |this| this.list(&case.body), |this| this.cases(rest)))
    }

    /// A `BLOCK` whose variables can be locals of the region.
    fn block(&mut self, id: ScopeId, lists: &[Vec<Statement>]) -> Lowered<()> {
        let scope = &self.file.scopes[id];
        if scope.kind != ScopeKind::Block || !scope.uses.is_empty() || scope.unread.is_some() {
            return Err("it gives other names to variables".into());
        }
        for symbol in scope.symbols.values().filter(|symbol| !symbol.is("parameter")) {
            self.plain_local(&Found { scope: id, symbol: symbol.clone() })?;
        }
        let outer = (self.site, self.scope, self.indices.clone());
        (self.site, self.scope) = (if self.is_inlining { self.site } else { id }, id);
        self.indices.retain(|(name, _)| !scope.symbols.contains_key(name));
        let body = self.in_frame(Frame { scope: id, ..Frame::default() }, |this| {
            this.list(lists.first().map_or(&[], |list| list))
        });
        (self.site, self.scope, self.indices) = outer;
        body.map(|body| self.emit(NodeKind::Block(body)))
    }

    /// The nodes of `work`, after the declarations of the variables of `frame` that it uses.
    pub(super) fn in_frame(
        &mut self,
        frame: Frame,
        work: impl FnOnce(&mut Self) -> Lowered<Vec<Node>>,
    ) -> Lowered<Vec<Node>> {
        self.frames.push(frame);
        let body = work(self);
        let declared = self.frames.pop().map(|frame| frame.declared).unwrap_or_default();
        Ok(declared.into_iter().map(|variable| self.node(NodeKind::Declare(variable))).chain(body?).collect())
    }

    fn action(&mut self, action: &Action) -> Lowered<()> {
        let is_innermost =
            |name: &String| self.loops.last().is_some_and(|(innermost, _)| name.is_empty() || innermost == name);
        match action {
            Action::Nothing => {}
            Action::Exit(name) if is_innermost(name) => self.emit(NodeKind::Break),
            Action::Cycle(name) if is_innermost(name) => self.emit(NodeKind::Continue),
            Action::Exit(_) | Action::Cycle(_) => return Err("it leaves more than the innermost loop".into()),
            Action::Landing(label) => return Err(format!("a jump leads to its label {label}")),
            Action::GoTo(_) => return Err("it is a jump".into()),
            Action::Return => return Err("it returns".into()),
            Action::Other(why) => return Err(why.clone()),
        }
        Ok(())
    }
}
