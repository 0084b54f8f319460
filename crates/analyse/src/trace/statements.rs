//! Lists, branches and jumps.

use super::{Context, Jump, Outcome, Run};
use crate::program::each_statement;
use crate::{Atom, Cause, Obstacle, Poly};
use ir::{Effect, Kind, Label, SiteId, Statement};

impl Run<'_> {
    pub(super) fn list(&mut self, list: &[Statement]) -> Outcome {
        self.depth += 1;
        let mut k = 0;
        while let Some(statement) = list.get(k) {
            k += 1;
            match statement.kind {
                Kind::Label(label) => {
                    self.land(Some(label))?;
                    if self.state.is_some() && self.frame().backward.contains(&label) {
                        let length = cycle_length(label, &list[k..]);
                        self.cycle(label, &list[k..k + length])?;
                        k += length;
                    }
                }
                _ if self.state.is_some() => {
                    let outer = self.enter_part(statement);
                    self.statement(statement)?;
                    self.part = outer;
                }
                _ => {}
            }
        }
        self.depth -= 1;
        self.jumps.iter_mut().for_each(|jump| jump.depth = jump.depth.min(self.depth));
        Ok(())
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Outcome {
        self.place = crate::Place { unit: self.unit(), position: statement.position };
        let Some(budget) = self.budget.checked_sub(1) else {
            return self.refuse("following it and its callees would take more than the analysis budget");
        };
        self.budget = budget;
        if let Some(frame) = self.frames.last_mut().filter(|frame| frame.line.0 != statement.position) {
            frame.line = (statement.position, self.trace.nests.len());
        }
        self.note_reduction(statement);
        match &statement.kind {
            Kind::Store(place, value) => self.assign(place, value),
            Kind::Evaluate(value) => self.evaluate(value).map(drop),
            Kind::Declare(id, bytes) => {
                self.evaluate(bytes)?;
                let (base, _) = self.address_of(*id);
                self.state().forget(base, None);
                Ok(())
            }
            Kind::If(condition, then, otherwise) => {
                let condition = self.evaluate(condition)?;
                self.branch(&condition, |run| run.list(then), |run| run.list(otherwise))
            }
            Kind::Loop(the_loop) => self.run_loop(the_loop),
            Kind::Call { callee, arguments, result, site } => {
                self.call(statement, callee, arguments, result.as_ref(), *site)
            }
            Kind::Effect(Effect::Print, site) => self.rare_path("it prints", *site, false),
            Kind::Effect(Effect::Draw, _) => self.draw("it has a call of RANDOM_NUMBER".into()),
            Kind::Effect(Effect::Stop, site) => self.rare_path("it may stop the program", *site, true),
            Kind::Effect(Effect::Unknown { what, .. }, _) => self.obstruct(format!("it has {what}"), Cause::State),
            Kind::Goto(label) => self.jump(Some(*label)),
            Kind::Return => self.jump(None),
            Kind::Label(_) => Ok(()),
            Kind::Update(update, body) => self.run_update(update, body),
            Kind::Kernel(body) => {
                self.kernels += 1;
                self.list(body)?;
                self.kernels -= 1;
                Ok(())
            }
        }
    }

    pub(super) fn branch(
        &mut self,
        condition: &Poly,
        then: impl FnOnce(&mut Self) -> Outcome,
        otherwise: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let [holds, fails] = [true, false].map(|holds| self.literal(condition, holds));
        let path = self.state().path.clone();
        match condition.as_constant() {
            Some(0) => return otherwise(self),
            Some(_) => return then(self),
            None if path.contains(&fails) => return otherwise(self),
            None if path.contains(&holds) => return then(self),
            None => self.spend(1.0),
        }
        let (mut other, before, jumps) = (self.state().clone(), self.state().defined.clone(), self.jumps.len());
        other.push(fails);
        self.state().push(holds);
        then(self)?;
        let first = self.state.replace(other);
        otherwise(self)?;
        let both = first.is_some() && self.state.is_some();
        first.into_iter().for_each(|first| self.join(first, &[]));
        // A branch that ends the process, or that the entry test rules out, leaves no condition on what follows.
        if let Some(state) = self.state.as_mut().filter(|_| self.jumps.len() == jumps) {
            state.path = path;
        }
        if both {
            let new = Vec::from_iter(self.state().defined.sections().filter(|section| !before.covers(section)));
            new.into_iter().for_each(|section| self.sum_up(section));
        }
        Ok(())
    }

    fn jump(&mut self, label: Option<Label>) -> Outcome {
        let (target, depth) = ((self.frame().number, label), self.depth);
        self.jumps.extend(self.state.take().map(|state| Jump { target, depth, state }));
        Ok(())
    }

    /// Joins the jumps to a label, or those to the end of the procedure.
    pub(super) fn land(&mut self, label: Option<Label>) -> Outcome {
        let target = (self.frame().number, label);
        let arriving = Vec::from_iter(self.jumps.extract_if(.., |jump| jump.target == target));
        if arriving.iter().any(|jump| jump.depth < self.depth) {
            return self.refuse("it jumps into a block");
        }
        let mut states = Vec::from_iter(arriving.into_iter().map(|jump| jump.state));
        while let Some(state) = states.pop() {
            self.join(state, &states);
        }
        Ok(())
    }

    /// Leaves the current path to the entry test, if some of its conditions do not change in the loop.
    pub(super) fn obstruct(&mut self, why: String, cause: Cause) -> Outcome {
        let path = self.state().path.clone();
        let conditions = Vec::from_iter(path.iter().filter(|context| self.is_invariant(context)).cloned());
        let obstacle = Obstacle::at(why, self.place).of(cause);
        match &mut self.lessons.survey {
            None if conditions.is_empty() => return Err(obstacle),
            Some(survey) if conditions.is_empty() => {
                survey.obstacles.push(obstacle);
                return Ok(());
            }
            Some(survey) => survey.excluded.push(obstacle),
            None => {}
        }
        if !self.trace.exclusions.contains(&conditions) {
            self.trace.exclusions.push(conditions);
        }
        self.state = None;
        Ok(())
    }

    fn is_invariant(&self, context: &Context) -> bool {
        matches!(context, Context::If(condition, _) if self.trace.atoms.is_invariant(condition))
    }

    /// An iteration may print or stop once all earlier ones are done. That pays if most do not, or if they only
    /// print their result.
    pub(super) fn rare_path(&mut self, what: &str, site: Option<SiteId>, stops: bool) -> Outcome {
        let path = self.state().path.clone();
        let innermost = path.iter().rfind(|context| matches!(context, Context::If(..)));
        match (site, innermost) {
            (Some(_), _) if let Some(part) = self.part.filter(|_| !stops) => self.print_in(part),
            (Some(site), Some(innermost)) if !self.is_invariant(innermost) => {
                self.trace.rare_paths.push((self.unit(), site, self.place));
                if let Some(survey) = self.lessons.survey.as_mut().filter(|_| !stops) {
                    let why = "each iteration that prints here must wait for all earlier ones";
                    survey.rare.push(Obstacle::at(why, self.place).of(Cause::Output));
                }
                if stops {
                    (self.trace.stop, self.state) = (Some(self.place), None);
                }
                Ok(())
            }
            (Some(site), _) if !stops && self.may_print_result(&path) => {
                self.trace.rare_paths.push((self.unit(), site, self.place));
                // The turn comes before the calls in the statement's own arguments.
                self.trace.output = self.trace.output.or(Some((self.place, self.frame().line.1)));
                Ok(())
            }
            _ => self.obstruct(what.into(), if stops { Cause::Stop } else { Cause::Output }),
        }
    }

    /// Whether a path has no condition, and some inner loop has ended before it.
    fn may_print_result(&self, path: &[Context]) -> bool {
        let follows_loop = self.trace.output.is_some() || (path.len() == 1 && self.frame().line.1 > 1);
        let is_certain = path.iter().all(|context| matches!(context, Context::Loop(_)));
        self.tracer.allows_output && self.lessons.survey.is_none() && follows_loop && is_certain
    }

    pub(super) fn is_own(&self, base: crate::AtomId) -> bool {
        matches!(self.trace.atoms[base], Atom::Local(..) | Atom::Constant)
    }
}

/// How many of the statements after `label` it takes to hold every jump back to it, or to a label among them.
fn cycle_length(label: Label, rest: &[Statement]) -> usize {
    let (mut labels, mut passed, mut length) = (vec![label], Vec::new(), 0);
    for (k, statement) in rest.iter().enumerate() {
        if let Kind::Label(label) = statement.kind {
            passed.push(label);
        }
        let mut jumps_back = false;
        each_statement(&rest[k..=k], &mut |inner| {
            jumps_back |= matches!(inner.kind, Kind::Goto(target) if labels.contains(&target));
        });
        if jumps_back {
            labels.append(&mut passed);
            length = k + 1;
        }
    }
    length
}
