//! Calls, which are inlined, and those of the library.

use super::{Access, Frame, Outcome, Run};
use crate::library::Routine;
use crate::program::each_statement;
use crate::{Atom, Callee, Cause, Poly, ProcedureId};
use ir::{Class, Expr, Kind, Op, Place, SiteId, Statement};
use std::collections::HashSet;

/// The longest chain of calls that is followed.
const DEEPEST: usize = 40;
/// Of a dozen elements.
const SORTING_CYCLES: f64 = 500.0;

impl Run<'_> {
    pub(super) fn enter(&mut self, procedure: ProcedureId, number: u32) {
        let backward = self.lessons.backward.entry(procedure).or_insert_with(|| {
            let (mut passed, mut backward) = (HashSet::new(), HashSet::new());
            each_statement(&self.tracer.program.procedure(procedure).body, &mut |statement| match statement.kind {
                Kind::Label(label) => _ = passed.insert(label),
                Kind::Goto(label) if passed.contains(&label) => _ = backward.insert(label),
                _ => {}
            });
            backward.into()
        });
        self.frames.push(Frame { procedure, number, backward: backward.clone(), line: Default::default() });
    }

    pub(super) fn call(
        &mut self,
        statement: &Statement,
        callee: &Expr,
        arguments: &[Expr],
        result: Option<&Place>,
        site: Option<SiteId>,
    ) -> Outcome {
        let (target, name) = match callee {
            Expr::Procedure(symbol) => {
                (self.tracer.program.callee(self.unit(), symbol), symbol.trim_end_matches('_').into())
            }
            pointer => {
                let value = self.evaluate(pointer)?.as_atom().map(|atom| &self.trace.atoms[atom]);
                let known = if let Some(Atom::Procedure(id)) = value { Some(*id) } else { None };
                let known = known.or_else(|| self.tracer.pointers.of(self.unit(), pointer).only_procedure());
                (known.map_or(Callee::Unseen, Callee::Defined), self.name(pointer).to_owned())
            }
        };
        match target {
            Callee::Defined(id) => self.inline(statement, id, arguments, result),
            Callee::Library(Routine::Sorts)
                if let [array, count, size, Expr::Procedure(symbol)] = arguments
                    && let Callee::Defined(comparison) = self.tracer.program.callee(self.unit(), symbol) =>
            {
                self.sort(statement, [array, count, size], comparison)
            }
            Callee::Library(routine) => {
                let value = self.library(routine, &name, arguments, site)?;
                match result.filter(|_| self.state.is_some()) {
                    Some(result) => self.store(result, Run::cell(result, value)),
                    None => Ok(()),
                }
            }
            Callee::Unseen if matches!(callee, Expr::Procedure(_)) => {
                self.obstruct(format!("it calls `{name}`, whose effects are not known"), Cause::Unseen)
            }
            Callee::Unseen => self
                .obstruct(format!("it calls through `{name}`, which may lead to several procedures"), Cause::Indirect),
        }
    }

    fn inline(&mut self, call: &Statement, id: ProcedureId, arguments: &[Expr], result: Option<&Place>) -> Outcome {
        let (procedure, place) = (self.tracer.program.procedure(id), self.place);
        let name = &procedure.name;
        if self.frames.iter().any(|frame| frame.procedure == id) || self.frames.len() > DEEPEST {
            return self.obstruct(format!("it calls `{name}`, which is recursive"), Cause::Recursion);
        }
        if arguments.len() < procedure.parameters.len() || (result.is_some() && procedure.result.is_none()) {
            return self.obstruct(format!("its call of `{name}` does not match the definition"), Cause::Other);
        }
        let mut values = Vec::new();
        for (k, argument) in arguments.iter().enumerate() {
            match procedure.parameters.get(k) {
                Some(parameter) => values.push(self.argument(parameter, argument)?),
                None => _ = self.evaluate(argument)?,
            }
        }
        self.spend(2.0);
        self.trace.callees.insert(id);
        let (key, count) = ((self.frame().number, std::ptr::from_ref(call)), self.lessons.frames.len() as u32);
        let number = *self.lessons.frames.entry(key).or_insert(count + 1);
        self.enter(id, number);
        procedure.parameters.iter().zip(values).try_for_each(|(parameter, value)| self.store(parameter, value))?;
        self.list(&procedure.body)?;
        self.land(None)?;
        if self.jumps.iter().any(|jump| jump.target.0 == number) {
            return self.refuse(format!("`{name}` jumps into a block"));
        }
        let returned = match result.zip(procedure.result.clone()).filter(|_| self.state.is_some()) {
            Some((result, place)) if (place.class, place.bytes) == (result.class, result.bytes) => {
                self.argument(result, &place.load())?
            }
            _ => Vec::new(),
        };
        self.frames.pop();
        self.place = place;
        let Some(state) = &mut self.state else { return Ok(()) };
        state
            .cells
            .retain(|(base, _), _| !matches!(self.trace.atoms[*base], Atom::Local(Some(_), frame) if frame == number));
        result.map_or(Ok(()), |result| self.store(result, returned))
    }

    /// The array's values are then unknown, so one call of a comparison that only reads stands for all.
    fn sort(&mut self, call: &Statement, [array, count, size]: [&Expr; 3], comparison: ProcedureId) -> Outcome {
        let (place, bytes) =
            (Place::new(array.clone(), Class::Bytes, 0), count.clone().with(Op::Multiply, size.clone()));
        let (first, length) = (self.evaluate(array)?, self.evaluate(&bytes)?);
        let span = self.span(&place, length.clone())?;
        self.record(&span, &place, false);
        self.write(&span, &place)?;
        self.spend(SORTING_CYCLES);
        let anywhere = Expr::Within(Expr::unknown().into(), Expr::Integer(0).into(), bytes.into());
        let element = array.clone().with(Op::Offset, anywhere);
        let (accesses, any) = (self.trace.accesses.len(), self.unknown());
        self.branch(&any, |run| run.inline(call, comparison, &[element.clone(), element.clone()], None), |_| Ok(()))?;
        // Its reads of the two elements add nothing to that of the whole array.
        let atoms = &self.trace.atoms;
        let is_element = |read: &mut Access| {
            let offset = (&(&read.offset + &read.base.into()) - &first).symbolic().as_atom();
            !read.is_write && offset.is_some_and(|atom| matches!(&atoms[atom], Atom::Within(.., end) if *end == length))
        };
        self.trace.accesses.extract_if(accesses.., is_element).for_each(drop);
        if self.trace.accesses[accesses..].iter().any(|access| access.is_write) {
            return self.refuse("it sorts by a comparison that stores something");
        }
        Ok(())
    }

    /// Gives what it returns.
    fn library(&mut self, routine: Routine, name: &str, arguments: &[Expr], site: Option<SiteId>) -> Outcome<Poly> {
        let values: Vec<Poly> = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Outcome<_>>()?;
        let base = |run: &Self, k: usize| Some(run.trace.atoms[run.trace.atoms.split(values.get(k)?)?.0].clone());
        let bytes = |pointer: &Expr| Place::new(pointer.clone(), Class::Bytes, 0);
        match (routine, arguments) {
            (Routine::Pure(cycles), _) => {
                self.trace.takes_roots |= name.trim_start_matches("__builtin_").starts_with("sqrt");
                self.trace.may_set_errno |= cycles > 1 || name.contains("fdim");
                self.compute(cycles)
            }
            (Routine::Splits(length), [_, pointer]) => {
                self.store(&Place { bytes: length.into(), ..bytes(pointer) }, Vec::new())?
            }
            (Routine::Absolute, [_]) => {
                return Ok(self.trace.atoms.binary(Op::Maximum, values[0].clone(), values[0].times(-1)));
            }
            (Routine::Allocates, _) => {
                self.spend(100.0);
                self.trace.allocates = true;
                let number = self.unknown().as_atom().map_or(0, |atom| atom.number());
                return Ok(self.trace.atoms.poly(Atom::Local(None, number)));
            }
            (Routine::Frees, _) if matches!(base(self, 0), Some(Atom::Local(None, _))) || values == [0.into()] => {}
            (Routine::Copies | Routine::Fills, [to, from, _, ..]) => {
                if routine == Routine::Copies {
                    let source = self.span(&bytes(from), values[2].clone())?;
                    self.record(&source, &bytes(from), false);
                }
                let target = self.span(&bytes(to), values[2].clone())?;
                self.write(&target, &bytes(to))?;
                return Ok(values[0].clone());
            }
            (Routine::Draws, _) => self.draw(format!("it calls `{name}`"))?,
            (Routine::Stops, _) => self.rare_path("it may stop the program", site, true)?,
            (Routine::Prints(stream), _) => {
                let follows = |k: usize| Some(k) != stream && base(self, k).is_some_and(|atom| atom != Atom::Constant);
                let site = site.filter(|_| !(0..values.len()).any(follows));
                self.rare_path("it prints", site, false)?;
            }
            _ => self.obstruct(format!("it calls `{name}`"), Cause::State)?,
        }
        Ok(self.unknown())
    }
}
