//! Loops, and the sites of those that can be copied.

use super::counted::{Count, mentions};
use super::function::Target;
use super::symbols::Usable;
use super::{Lowered, Lowering, NOT_UNDERSTOOD};
use crate::clang::Cursor;
use crate::procedures::anchors::{Anchor, LoopText};
use crate::procedures::edit::is_reserved;
use clang_sys::*;
use ir::{Counted, Expr, Kind, Label, Loop, Site, Statement, Storage, VarId};
use std::collections::BTreeSet;
use std::ops::Range;

/// How much of each of the frame's lists was there before a loop.
#[derive(Clone, Copy)]
struct Mark {
    mentions: usize,
    jumps: usize,
    labels: usize,
}

/// The value that the first part of a head gives the counter, and the statements that are left to stand before the
/// loop. If those do more than declare the counter, they are a prelude.
fn first_value(mut start: Vec<Statement>, count: &Count) -> (Expr, Vec<Statement>) {
    let value = |statement: &Statement| match &statement.kind {
        Kind::Store(place, value) if place.address == count.place.address => Some(value.clone()),
        _ => None,
    };
    if let Some((last, rest)) = start.split_last()
        && let Some(first) = value(last)
        && rest.iter().all(|statement| declares(statement, count.counter))
        && (rest.is_empty() || !mentions(&first, count.counter))
    {
        start.pop();
        return (first, start);
    }
    let sets_other = |statement: &&Statement| match &statement.kind {
        Kind::Store(place, _) => matches!(place.address, Expr::Address(id) if id != count.counter),
        kind => matches!(kind, Kind::Declare(..)),
    };
    let constant = start
        .iter()
        .rfind(|statement| !sets_other(statement))
        .and_then(value)
        .filter(|number| matches!(number, Expr::Integer(_)));
    (constant.unwrap_or_else(|| count.place.clone().load()), start)
}

fn declares(statement: &Statement, variable: VarId) -> bool {
    matches!(statement.kind, Kind::Declare(id, _) if id == variable)
}

impl<'t> Lowering<'t> {
    fn mark(&self) -> Mark {
        let frame = &self.frame;
        Mark { mentions: frame.mentions.len(), jumps: frame.jumps.len(), labels: frame.defined_labels.len() }
    }

    /// The body of the loop that begins at `start`, and the token after it.
    fn loop_body(&mut self, body: Cursor<'t>, start: usize, after: Label) -> Lowered<(Vec<Statement>, usize)> {
        let (next, mark) = (self.new_label(), self.mark());
        let outer_break = self.frame.break_target.replace(Target { label: after, token: start });
        let inside = Target { label: next, token: self.first_token(body) };
        let outer_continue = self.frame.continue_target.replace(inside);
        let outer_cases = self.frame.cases.take();
        let (body, end) = self.apart(|this| {
            let end = this.branch(body)?;
            this.arrive(next);
            Ok(end)
        })?;
        (self.frame.break_target, self.frame.continue_target) = (outer_break, outer_continue);
        self.frame.cases = outer_cases;
        for &label in &self.frame.defined_labels[mark.labels..] {
            self.frame.enclosing_loops.entry(label).or_insert(start..end);
        }
        Ok((body, end))
    }

    /// Reads a part of a loop's head. Compilers disagree on where a `break` in it goes.
    fn in_head(&mut self, work: impl FnOnce(&mut Self) -> Lowered<()>) -> Lowered<Vec<Statement>> {
        let outer = (self.frame.break_target.take(), self.frame.continue_target.take());
        let (statements, ()) = self.apart(work)?;
        (self.frame.break_target, self.frame.continue_target) = outer;
        Ok(statements)
    }

    /// The statements that leave a loop unless `test` holds.
    fn exit_test(&mut self, test: Option<Cursor<'t>>, after: Label) -> Lowered<Vec<Statement>> {
        self.in_head(|this| {
            let test = test.map_or(Ok(1.into()), |test| this.condition(test))?;
            if !matches!(test, Expr::Integer(1..)) {
                let exit = this.go_to(after);
                this.emit(Kind::If(test, Vec::new(), vec![exit]));
            }
            Ok(())
        })
    }

    fn emit_loop(&mut self, start: usize, counted: Option<Counted>, body: Vec<Statement>, site: Option<Site>) {
        let has_directive = self.source.directives_before(start).iter().any(|directive| directive.says_parallel());
        self.move_to(start);
        self.emit(Kind::Loop(Loop { counted, body, site, has_directive, is_implied: false }.into()));
    }

    pub(super) fn while_loop(&mut self, test: Cursor<'t>, body: Cursor<'t>, start: usize) -> Lowered<usize> {
        let after = self.new_label();
        let mut statements = self.exit_test(Some(test), after)?;
        let (body, end) = self.loop_body(body, start, after)?;
        statements.extend(body);
        self.emit_loop(start, None, statements, None);
        self.arrive(after);
        Ok(end)
    }

    pub(super) fn do_loop(&mut self, body: Cursor<'t>, test: Cursor<'t>, start: usize) -> Lowered<usize> {
        let after = self.new_label();
        let (mut body, end) = self.loop_body(body, start, after)?;
        if test.bare().kind() == CXCursor_IntegerLiteral && test.integer() == Some(0) {
            self.out.extend(body);
        } else {
            self.move_to(end);
            body.extend(self.exit_test(Some(test), after)?);
            self.emit_loop(start, None, body, None);
        }
        self.arrive(after);
        Ok(self.source.semicolon(end).ok_or(NOT_UNDERSTOOD)? + 1)
    }

    pub(super) fn for_loop(&mut self, children: Vec<Cursor<'t>>, start: usize) -> Lowered<usize> {
        let (source, after, mark) = (self.source, self.new_label(), self.mark());
        let first_end = source.semicolon(start + 2).ok_or(NOT_UNDERSTOOD)?;
        let (second_end, body_start) = (source.semicolon(first_end + 1).ok_or(NOT_UNDERSTOOD)?, source.skip(start + 1));
        let mut children = children.into_iter();
        let parts = [start + 2..first_end, first_end + 1..second_end, second_end + 1..body_start - 1];
        let [opening, test, advance] = parts.map(|tokens| if tokens.is_empty() { None } else { children.next() });
        let body = children.next().ok_or(NOT_UNDERSTOOD)?;
        let opening = self.in_head(|this| opening.map_or(Ok(()), |start| this.statement(start).map(drop)))?;
        let after_opening = self.mark();
        let count = test.zip(advance).and_then(|(test, advance)| self.count(test, advance));
        let (mut body, end) = self.loop_body(body, start, after)?;
        let counting = count.and_then(|count| {
            let (first, before) = first_value(opening.clone(), &count);
            Some((count.counted(first, &body, self.dialect.wraps)?, before, count))
        });
        if let Some((counted, before, count)) = counting {
            for &guard in count.guards.iter().rev() {
                body.splice(..0, self.exit_test(Some(guard), after)?);
            }
            let mut steps = self.in_head(|this| count.others.iter().try_for_each(|&other| this.effects(other)))?;
            let cut = self.cut(None, steps.len());
            steps.first_mut().into_iter().for_each(|first| first.cut = Some(cut));
            body.extend(steps);
            let declares_counter = matches!(&before[..], [only] if declares(only, count.counter) && opening.len() == 2)
                && source.outermost(start + 2..first_end).all(|at| source.word(at) != ",");
            let has_prelude = !declares_counter && !before.is_empty();
            // The value that was taken out of the head would be lost if the rest stood before the loop.
            let is_whole = !has_prelude || before.len() == opening.len();
            let text = LoopText {
                tokens: start..end,
                body: body_start,
                prelude: has_prelude.then_some(start + 2..first_end + 1),
                others: count.others.iter().map(|&other| self.tokens(other)).collect(),
                counter: count.counter,
                ty: count.ty.raw.unqualified_name(),
                declares_counter,
                is_upward: counted.direction == Some(1),
                step: if let Expr::Integer(step) = counted.step { Some(step) } else { None },
                inner: None,
                constants: BTreeSet::new(),
                labels: self.frame.defined_labels[mark.labels..].iter().map(|&at| source.word(at).into()).collect(),
                exits: self.exits(mark, body_start..end),
                outer: BTreeSet::new(),
                automatic: BTreeSet::new(),
            };
            let mark = if has_prelude { after_opening } else { mark };
            let site = if count.guards.is_empty() && is_whole { self.site(text, mark, &body) } else { None };
            self.out.extend(before);
            self.emit_loop(start, Some(counted), body, site);
        } else {
            let mut statements = self.exit_test(test, after)?;
            statements.extend(body);
            statements.extend(self.in_head(|this| advance.map_or(Ok(()), |step| this.effects(step)))?);
            self.out.extend(opening);
            self.emit_loop(start, None, statements, None);
        }
        self.arrive(after);
        Ok(end)
    }

    /// The keywords of the jumps since `mark` that leave `body`.
    fn exits(&self, mark: Mark, body: Range<usize>) -> Vec<usize> {
        self.frame.jumps[mark.jumps..].iter().filter(|(_, to)| !body.contains(to)).map(|(from, _)| *from).collect()
    }

    /// Whether a second copy of a loop's text means the same as the first.
    fn can_copy(&self, text: &LoopText) -> bool {
        let source = self.source;
        let is_unique = |at: usize| match source.word(at) {
            "static" | "__label__" | "__builtin_va_arg_pack" => true,
            "{" => at < text.body,
            word => source.is_asm(at) || is_reserved(word),
        };
        // Memory from `alloca` would end with the function that the compiler makes of the copy.
        !text.tokens.clone().any(|at| is_unique(at) || source.word(at).ends_with("alloca"))
    }

    fn site(&mut self, mut text: LoopText, mark: Mark, body: &[Statement]) -> Option<Site> {
        let mut mentions = self.frame.mentions.split_off(mark.mentions);
        mentions.sort_unstable();
        mentions.dedup();
        self.frame.mentions.extend(&mentions);
        let inside = text.prelude.as_ref().map_or(text.tokens.start, |prelude| prelude.end)..text.tokens.end;
        // A variable that the loop declares again, with `extern`, has a second name in it.
        let inner: BTreeSet<_> = mentions.iter().filter(|(_, at)| inside.contains(at)).map(|(id, _)| *id).collect();
        text.outer = mentions
            .iter()
            .map(|(id, _)| *id)
            .filter(|id| !inner.contains(id) && self.usable.contains_key(id))
            .collect();
        text.automatic = text.outer.iter().copied().filter(|id| self.unit[*id].storage == Storage::Automatic).collect();
        let having = |test: fn(&Usable) -> bool| -> BTreeSet<_> {
            text.outer.iter().copied().filter(|id| test(&self.usable[id])).collect()
        };
        let mut values = having(|usable| usable.has_value);
        values.extend(text.outer.iter().flat_map(|id| &self.usable[id].lengths));
        let mut privatisable = having(|usable| usable.is_privatisable);
        privatisable.extend(text.declares_counter.then_some(text.counter));
        let privatisable_targets = having(|usable| usable.is_privatisable && usable.is_pointer);
        let aggregates = having(|usable| usable.is_privatisable && usable.is_aggregate);
        let is_thread_local = self.unit[text.counter].storage == Storage::ThreadLocal;
        if !self.frame.allows_sites || is_thread_local || !privatisable.contains(&text.counter) || !self.can_copy(&text)
        {
            return None;
        }
        if let Some(Statement { kind: Kind::Loop(the_loop), .. }) = body.last()
            && let Some(site) = &the_loop.site
            && let Some(nested) = self.anchors.loop_text(site.id)
        {
            let mut after = self.source.words(nested.tokens.end..text.tokens.end);
            let is_plain = nested.prelude.is_none()
                && nested.others.is_empty()
                && text.others.is_empty()
                && nested.labels == text.labels;
            if is_plain && after.all(|word| matches!(word, "{" | "}" | ";")) {
                text.inner = Some(site.id);
                privatisable.extend(nested.declares_counter.then_some(nested.counter));
            }
        }
        let (last_line, ends_in_loop) = (self.source.tokens[text.tokens.end - 1].line.number, text.inner.is_some());
        let addresses = text.outer.clone();
        let declared = BTreeSet::from_iter(inner.into_iter().filter(|id| self.usable.contains_key(id)));
        text.constants = declared.iter().copied().filter(|id| !self.usable[id].is_privatisable).collect();
        let can_be_split = !self.frame.rigid.last().is_some_and(|at| text.tokens.contains(at));
        let id = self.anchors.add(Anchor::Loop(text.into()));
        Some(Site {
            id,
            last_line,
            values,
            addresses,
            privatisable,
            privatisable_targets,
            aggregates,
            ends_in_loop,
            can_be_split,
            declared,
            is_reentrant: true,
            is_search: false,
        })
    }
}
