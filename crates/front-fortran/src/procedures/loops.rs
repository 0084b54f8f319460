//! `DO` of all kinds, the labels that `EXIT` and `CYCLE` go to, and which loops get sites.

use super::sites::{Copying, Head, LoopAnchor};
use super::types::Type;
use super::value::Value;
use super::{Lowered, Lowering};
use crate::Form;
use crate::scope::{ScopeKind, Symbol};
use crate::source::{Action, Text};
use crate::syntax::{construct_name, keyword_of};
use crate::tree::{self, Control, Header, ScopeId, Statement, Term, Triplet, TypeSpec};
use ir::{Counted, Expr, Kind, Label, Loop, Site, VarId};
use std::collections::BTreeSet;
use std::ops::Range;

/// An open construct. Its labels are made when something jumps to them.
pub struct Construct {
    name: String,
    is_loop: bool,
    exit: Option<Label>,
    cycle: Option<Label>,
}

/// Whether a jump leaves these statements.
fn is_left(body: &[ir::Statement]) -> bool {
    let (mut labels, mut jumps) = (BTreeSet::new(), BTreeSet::new());
    for statement in body {
        statement.walk(&mut |inner| match inner.kind {
            Kind::Label(label) => _ = labels.insert(Some(label)),
            Kind::Goto(label) => _ = jumps.insert(Some(label)),
            Kind::Return => _ = jumps.insert(None),
            _ => {}
        });
    }
    !jumps.is_subset(&labels)
}

fn counters(body: &[ir::Statement]) -> BTreeSet<VarId> {
    let mut all = BTreeSet::new();
    let mut note = |part: &Expr| all.extend(if let Expr::Address(id) = part { Some(*id) } else { None });
    for statement in body {
        statement.walk(&mut |inner| {
            let counter = inner.target().filter(|_| matches!(inner.kind, Kind::Loop(_)));
            counter.into_iter().for_each(|counter| counter.address.walk(&mut note));
        });
    }
    all
}

pub fn has_effects(statements: &[ir::Statement]) -> bool {
    let mut found = false;
    for statement in statements {
        statement.walk(&mut |inner| found |= matches!(inner.kind, Kind::Call { .. } | Kind::Effect(..)));
    }
    found
}

/// Where the bounds of an index of `DO CONCURRENT` or `FORALL` stand, which has this many before it.
fn last_triplet(text: &Text, earlier: usize) -> Option<Range<usize>> {
    let open = text.string.find('(')?;
    let inside = open + 1..text.after_group(open)? - 1;
    let equals = *text.outermost(inside.clone(), b'=').get(earlier)?;
    let end = text.outermost(equals..inside.end, b',').first().copied().unwrap_or(inside.end);
    Some(text.skip_blanks(equals + 1)..end)
}

impl Lowering<'_> {
    pub(super) fn construct(&mut self, statement: &Statement, lower: impl FnOnce(&mut Self)) {
        let text = self.file.original(statement.rows.start);
        let name = construct_name(text).filter(|name| name.start == 0).map_or("", |name| &text.string[name]).to_owned();
        let is_loop = matches!(statement.kind, tree::Kind::Do { .. });
        self.frame.constructs.push(Construct { name, is_loop, exit: None, cycle: None });
        lower(self);
        if let Some(label) = self.frame.constructs.pop().and_then(|construct| construct.exit) {
            self.emit(Kind::Label(label));
        }
    }

    /// Where an `EXIT` or a `CYCLE` goes. An empty name means the innermost loop.
    pub(super) fn target_of(&mut self, name: &str, is_exit: bool) -> Option<Label> {
        let construct = self
            .frame
            .constructs
            .iter_mut()
            .rfind(|construct| if name.is_empty() { construct.is_loop } else { construct.name == name })?;
        self.frame.labels += 1;
        Some(*if is_exit { &mut construct.exit } else { &mut construct.cycle }.get_or_insert(Label(self.frame.labels)))
    }

    pub(super) fn do_loop(&mut self, statement: &Statement, control: &Control, body: &[Statement]) {
        self.construct(statement, |this| match control {
            Control::Counted(name, range) => this.counted_loop(statement, name, range, body),
            Control::While(condition) => this.open_loop(statement, body, |this| this.condition(condition)),
            Control::Concurrent(header) => this.concurrent(statement, header, body),
        });
    }

    fn pass_of(&mut self, statement: &Statement, body: &[Statement]) {
        if self.is_entered(statement) {
            self.frame.turn = None;
            self.unknown("a jump into a loop", Vec::new(), false);
        }
        self.list(body);
        if let Some(label) = self.frame.constructs.last().and_then(|construct| construct.cycle) {
            self.emit(Kind::Label(label));
        }
        self.row = statement.rows.start;
    }

    fn is_entered(&self, statement: &Statement) -> bool {
        let is_outside = |label| {
            self.frame
                .jumps
                .get(label)
                .is_some_and(|from| !statement.rows.contains(from.start()) || !statement.rows.contains(from.end()))
        };
        self.file.rows.rows[statement.rows.clone()]
            .iter()
            .any(|row| matches!(&row.action, Action::Landing(label) if is_outside(label)))
    }

    /// A loop that runs while `test` holds.
    fn open_loop(&mut self, statement: &Statement, body: &[Statement], test: impl FnOnce(&mut Self) -> Lowered<Expr>) {
        self.frame.turn = None;
        let ((), body) = self.capture(|this| {
            let test = this.head(statement, test).unwrap_or_else(Expr::unknown);
            let exit = this.target_of("", true).expect("the loop is open");
            this.when(test.negated(), |this| this.emit(Kind::Goto(exit)));
            this.pass_of(statement, body);
        });
        self.emit(Kind::Loop(Loop { counted: None, body, site: None, has_directive: false, is_implied: false }.into()));
    }

    /// The head of a loop over one of the user's variables, and that variable's type.
    pub(super) fn counted(&mut self, name: &str, range: &Triplet) -> Lowered<(Counted, Type)> {
        let counter = self.value(&Term::Name(name.into()))?;
        Ok((self.counting(&counter, range)?, counter.ty))
    }

    fn counting(&mut self, counter: &Value, range: &Triplet) -> Lowered<Counted> {
        matches!(counter.ty, Type::Integer(_)).then_some(()).ok_or("a loop that does not count in integers")?;
        let mut part = |term: &Option<Term>| match term {
            Some(term) => self.value(term).and_then(|value| self.converted(&value, &counter.ty)),
            None => Ok(1.into()),
        };
        let (first, last, step) = (part(&range.first)?, part(&range.last)?, part(&range.step)?);
        Ok(Counted { counter: self.place(counter)?, first, last, step, direction: None })
    }

    fn counted_loop(&mut self, statement: &Statement, name: &str, range: &Triplet, body: &[Statement]) {
        let named = self.frame.named.len();
        let (head, calls) = self.capture(|this| this.counted(name, range));
        let (counted, ty) = match head {
            Ok(head) => head,
            Err(why) => return self.open_loop(statement, body, |_| Err(why)),
        };
        // OpenMP gives each thread a counter of its own, which no other name would reach.
        let has_plain_head =
            !has_effects(&calls) && self.entity(name).is_ok_and(|entity| self.can_be_private(name, &entity));
        self.out.extend(calls);
        let ((), list) = self.capture(|this| this.pass_of(statement, body));
        let text = self.file.original(statement.rows.start);
        let bounds = text.string.find('=').filter(|_| has_plain_head).map(|at| text.skip_blanks(at + 1)..text.len());
        let head = bounds.map(|bounds| Head { bounds, counter: Some(name.into()), ty });
        self.user_loop(statement, counted, list, head, named);
    }

    /// Adds a loop of the user's. Its variables have been looked up since `named` had this length.
    fn user_loop(
        &mut self,
        statement: &Statement,
        counted: Counted,
        body: Vec<ir::Statement>,
        head: Option<Head>,
        named: usize,
    ) {
        let spellings = self.spellings_since(named);
        let head = head.filter(|_| self.frame.can_have_sites && !is_left(&body) && self.can_be_copied(statement));
        let site = head.map(|head| {
            let inner = match &body[..] {
                [.., ir::Statement { kind: Kind::Loop(inner), .. }] if !inner.is_implied => {
                    inner.site.as_ref().map(|site| site.id)
                }
                _ => None,
            };
            let step = if let Expr::Integer(step) = counted.step { Some(step) } else { None };
            let (scope, rows, counters) = (self.scope, statement.rows.clone(), counters(&body));
            let (can_be_split, copying) = (head.counter.is_some(), Copying::Loop(head, step));
            Site { can_be_split, ..self.site(LoopAnchor { scope, rows, copying, inner, spellings, counters }) }
        });
        let has_directive = self.has_dormant_directive(statement.rows.start);
        let is_implied = matches!(statement.kind, tree::Kind::Forall(..));
        self.emit(Kind::Loop(Loop { counted: Some(counted), body, site, has_directive, is_implied }.into()));
    }

    fn can_be_copied(&self, statement: &Statement) -> bool {
        let assigns_label = |row: usize| {
            keyword_of(self.file.original(row)).is_some_and(|keyword| {
                keyword.words == "assign"
                    || (keyword.words == "go to" && self.file.original(row).after_name(keyword.end).is_some())
            })
        };
        let mut has_state = false;
        statement.walk(&mut |inner| has_state |= matches!(inner.kind, tree::Kind::Scoped(id, _) if self.has_state(id)));
        let is_other = |row: &usize| matches!(self.file.rows.rows[*row].action, Action::Other(_));
        !has_state && !self.is_entered(statement) && !statement.rows.clone().filter(is_other).any(assigns_label)
    }

    /// Whether a block saves variables, or has statements such as `DATA` and `FORMAT`, which no copy has.
    fn has_state(&self, block: ScopeId) -> bool {
        let (scope, rows) = (&self.scopes[block], &self.file.rows.rows[self.scopes[block].rows.clone()]);
        let statements = rows[rows.len() - 1].statement - rows[0].statement + 1;
        let has_rowless = statements != rows.iter().filter(|row| !row.is_added).count();
        let is_saved = |symbol: &Symbol| symbol.is("save") || (symbol.value.is_some() && !symbol.is("parameter"));
        scope.kind == ScopeKind::Block && (has_rowless || scope.symbols.values().any(is_saved))
    }

    /// Whether the comments just before a row hold a directive for a loop.
    fn has_dormant_directive(&self, row: usize) -> bool {
        let (file, statement) = (self.file, self.file.rows.rows[row].statement);
        let previous = statement.checked_sub(1).and_then(|k| file.source.statements[k].location.as_ref());
        let lines =
            previous.map_or(0, |location| location.last + 1)..file.location(row).map_or(0, |location| location.first);
        file.lines.lines.get(lines).unwrap_or_default().iter().any(|line| {
            let text = String::from_utf8_lossy(&file.lines.text[line.range.clone()]).to_ascii_lowercase();
            let text = if file.options.form == Form::Free { text.trim_start() } else { &text };
            let words = text.get(1..).and_then(|rest| rest.strip_prefix("$omp").or(rest.strip_prefix("$acc")));
            let words = words.unwrap_or_default().replace(' ', "");
            ["do", "paralleldo", "loop", "parallelloop", "kernels", "taskloop", "target"]
                .iter()
                .any(|word| words.starts_with(word))
        })
    }

    /// Its last index is the one that can be shared.
    fn concurrent(&mut self, statement: &Statement, header: &Header, body: &[Statement]) {
        let (named, (inner, last)) =
            (self.frame.named.len(), header.indices.split_at(header.indices.len().saturating_sub(1)));
        // OpenMP allows no directive in it.
        let outer = std::mem::take(&mut self.frame.can_have_sites);
        self.frame.turn = None;
        let (result, list) = self.capture(|this| {
            this.indexed(header.ty.as_ref(), last, |this| {
                this.indexed(header.ty.as_ref(), inner, |this| {
                    let mask = header.mask.as_ref().map_or(Ok(1.into()), |mask| this.condition(mask));
                    mask.map(|mask| this.when(mask, |this| this.pass_of(statement, body)))
                })
            })
        });
        self.frame.can_have_sites = outer;
        if let Err(why) = result {
            return self.open_loop(statement, body, |_| Err(why));
        }
        self.last_index(statement, inner.len(), list, named);
    }

    /// Adds `list`, which ends in the loop over the index of a header that has `earlier` ones before it.
    pub(super) fn last_index(
        &mut self,
        statement: &Statement,
        earlier: usize,
        mut list: Vec<ir::Statement>,
        named: usize,
    ) {
        let Some(Kind::Loop(the_loop)) = list.pop().map(|last| last.kind) else {
            unreachable!("a header has an index")
        };
        let (text, counted) = (self.file.original(statement.rows.start), the_loop.counted.expect("an index counts"));
        let bounds = last_triplet(text, earlier).filter(|_| !has_effects(&list));
        let head = bounds.map(|bounds| Head { bounds, counter: None, ty: Type::Integer(counted.counter.bytes as u8) });
        self.out.extend(list);
        self.user_loop(statement, counted, the_loop.body, head, named);
    }

    /// Puts what `body` adds into loops over indices that are its own. The first index is the innermost.
    pub(super) fn indexed<T>(
        &mut self,
        ty: Option<&TypeSpec>,
        indices: &[(String, Triplet)],
        body: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<T> {
        let (mut heads, mut bindings) = (Vec::new(), Vec::new());
        for (name, range) in indices {
            let ty = match ty {
                Some(spec) => self.specified(self.scope, spec, None)?,
                None => self.find(name).and_then(|found| self.outward_type(&found))?,
            };
            let index = self.array_buffer(name, &ty, Vec::new());
            heads.push(self.counting(&index, range)?);
            bindings.push((name.clone(), index));
        }
        let outer = self.frame.bindings.len();
        self.frame.bindings.extend(bindings);
        let (result, mut list) = self.capture(body);
        self.frame.bindings.truncate(outer);
        for counted in heads {
            list = self.capture(|this| this.implied_loop(counted, list)).1;
        }
        self.out.extend(list);
        result
    }
}
