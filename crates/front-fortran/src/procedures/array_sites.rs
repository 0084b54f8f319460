//! Sites for array assignments, `WHERE` and elemental calls, whose copies run on a chunk's part of each array.
//!
//! The IR shows all loads first, as for any such statement. The loop with the site follows. It runs over one
//! dimension, and each pass shows its loads again before its stores, so no chunk is run that reads what another writes.
//!
//! Functions that are not elemental are called once, before all that, by an `ASSOCIATE` around both the copy and the
//! original. Their values are the temporaries that gfortran would have made.

use super::assignment::Showing;
use super::entities::{Draft, Entity};
use super::shifts::SHIFTS;
use super::sites::{Copying, LoopAnchor, Spelling};
use super::slices::{Cut, Cutter, Node, require, spelled, with_operands};
use super::types::Type;
use super::value::{Axis, difference, size};
use super::{Lowered, Lowering};
use crate::scope::{Found, Role, Symbol, is_listed};
use crate::tree::{Argument, Kind, Statement, Term, spelled_list};
use ir::{Class, Counted, Loop};
use std::rc::Rc;

/// A last dimension of at most this length counts fields or species, and is not cut.
const FEW_FIELDS: u64 = 8;

/// What `edit` needs to write the copy of an array statement.
#[derive(Default)]
pub struct Sections {
    pub statements: Vec<String>,
    pub cuts: Vec<Cut>,
    /// The first operand, and its dimension that is cut, from 1.
    pub first: (String, usize),
    /// An allocatable that the original would give the shape of an operand, that operand, and their rank.
    pub reallocation: Option<(String, String, usize)>,
    /// The associations of the functions' values.
    pub associations: Vec<String>,
    /// The original, if it must be written anew: it names those values, or is the action of a logical `IF`.
    pub original: Option<Vec<String>>,
    pub is_inline: bool,
}

/// The values of functions: each one's association, and what its name stands for.
type Results = Vec<(String, Rc<Entity>)>;

fn lines(kind: &Kind) -> Option<Vec<String>> {
    Some(match kind {
        Kind::Assign(left, right) => vec![format!("{} = {}", left.spelled()?, right.spelled()?)],
        Kind::Call(callee, arguments) => vec![format!("call {}({})", callee.spelled()?, spelled_list(arguments)?)],
        Kind::Where(arms) => {
            let mut all = Vec::new();
            for (mask, body) in arms {
                let word = if all.is_empty() { "where" } else { "elsewhere" };
                all.push(if let Some(mask) = mask { format!("{word} ({})", mask.spelled()?) } else { word.into() });
                all.extend(body.iter().map(|statement| lines(&statement.kind)).collect::<Option<Vec<_>>>()?.concat());
            }
            [all, vec!["end where".into()]].concat()
        }
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Lowers a statement with a site, if it can have one, and says so. Otherwise it adds nothing.
    pub(super) fn array_site(&mut self, statement: &Statement) -> bool {
        if !self.frame.can_have_sites || !self.is_on_arrays(&statement.kind) {
            return false;
        }
        let has_shifts =
            matches!(&statement.kind, Kind::Assign(_, right) if SHIFTS.split(' ').any(|name| right.mentions(name)));
        self.try_site(statement, true) || (has_shifts && self.try_site(statement, false))
    }

    /// Unless it `cuts_shifts`, they are evaluated once, like other functions.
    fn try_site(&mut self, statement: &Statement, cuts_shifts: bool) -> bool {
        let (bindings, turn) = (self.frame.bindings.len(), self.frame.turn);
        let (result, list) = self.capture(|this| this.sectioned(statement, cuts_shifts));
        self.frame.bindings.truncate(bindings);
        (self.row, self.frame.turn, self.frame.showing) = (statement.rows.start, turn, Showing::All);
        self.out.extend(list.into_iter().filter(|_| result.is_ok()));
        result.is_ok()
    }

    fn is_on_arrays(&mut self, kind: &Kind) -> bool {
        match kind {
            Kind::Assign(left, _) => self.probe(left).is_ok_and(|(target, _)| !target.axes.is_empty()),
            Kind::Call(Term::Name(name), arguments) => self.is_elemental(name, arguments) == Ok(true),
            kind => matches!(kind, Kind::Where(_)),
        }
    }

    fn sectioned(&mut self, statement: &Statement, cuts_shifts: bool) -> Lowered<()> {
        let later = self.short_dimensions(&statement.kind);
        let (named, row, mut results) = (self.frame.named.len(), statement.rows.start, Results::new());
        let whole = match &statement.kind {
            Kind::Assign(left, right) => {
                Kind::Assign(left.clone(), self.with_results(right, cuts_shifts.then_some(later), &mut results)?)
            }
            kind => kind.clone(),
        };
        let (calls, counter) = (self.frame.calls, self.temporary("section", Class::Signed, 8));
        let mut cutter = Cutter::new(row, counter.clone().load());
        cutter.later = later;
        let part = self.cut_statement(&whole, &mut cutter)?;
        let (first_name, first) = cutter.operands.first().ok_or("a statement without arrays")?;
        require(cutter.cuts.iter().all(|cut| cut.shift.is_none()) || self.has_lone_target(&whole, &cutter))?;
        let axis = cutter.axis(first)?;
        require(!cutter.operands.iter().any(|(_, operand)| operand.is_short()))?;
        let last = difference(first.axes[axis].extent.clone(), 1.into(), 0);
        let first = (first_name.clone(), axis + 1);
        self.frame.showing = Showing::Loads;
        match &whole {
            Kind::Call(_, arguments) => self.loads_of_call(arguments)?,
            kind => self.on_arrays(kind)?,
        }
        self.frame.showing = Showing::Pass;
        self.frame.bindings.extend(cutter.bindings.iter().cloned());
        let (result, body) = self.capture(|this| {
            // Each chunk evaluates the other bounds of each section again.
            for (_, part) in &cutter.bindings {
                part.axes.iter().for_each(|axis| this.evaluate(axis.extent.clone()));
            }
            this.on_arrays(&part)
        });
        result.and(require(self.frame.calls.not_elemental == calls.not_elemental))?;
        let is_anew = statement.is_inline || !results.is_empty();
        let sections = Sections {
            statements: lines(&part).ok_or("a statement that cannot be spelled")?,
            reallocation: reallocation(&whole, &cutter),
            cuts: cutter.cuts,
            first,
            associations: results.iter().map(|result| result.0.clone()).collect(),
            original: lines(&whole).filter(|_| is_anew),
            is_inline: statement.is_inline,
        };
        require(sections.original.is_some() == is_anew)?;
        let mut spellings = self.spellings_since(named);
        for (_, entity) in results {
            let spelling = |part| Spelling { name: entity.found.symbol.name.clone(), entity: entity.clone(), part };
            spellings.extend(entity.parts.iter().map(|&(id, part)| (id, spelling(part))));
        }
        let (scope, rows, copying) = (self.scope, statement.rows.clone(), Copying::Sections(sections));
        let site = self.site(LoopAnchor { scope, rows, copying, inner: None, spellings, counters: Default::default() });
        let counted = Some(Counted { counter, first: 0.into(), last, step: 1.into(), direction: None });
        self.row = row;
        self.emit(ir::Kind::Loop(
            Loop { counted, body, site: Some(site), has_directive: false, is_implied: true }.into(),
        ));
        Ok(())
    }

    /// How many of the last dimensions of its target are short, if an earlier one is not.
    fn short_dimensions(&mut self, kind: &Kind) -> usize {
        let target = match kind {
            Kind::Assign(left, _) => left,
            Kind::Where(arms) if let Some((Some(_), body)) = arms.first() => {
                return body.first().map_or(0, |first| self.short_dimensions(&first.kind));
            }
            _ => return 0,
        };
        let Ok((value, _)) = self.probe(target) else { return 0 };
        let mut allocated = target.last_name().and_then(|name| self.allocated_shapes.get(name)).cloned();
        if let (Some(axes), Term::Apply(_, subscripts, _)) = (&mut allocated, target) {
            let mut subscripts = subscripts.iter();
            axes.retain(|_| subscripts.next().is_some_and(|subscript| matches!(subscript.term, Term::Triplet(_))));
        }
        let allocated = allocated.as_ref().filter(|axes| axes.len() == value.axes.len());
        let is_short = |axis: &Axis| size(&axis.extent).is_some_and(|extent| extent <= FEW_FIELDS);
        let is_long = |k: &usize| !is_short(&value.axes[*k]) && !allocated.is_some_and(|axes| is_short(&axes[*k]));
        (0..value.axes.len()).rev().position(|k| is_long(&k)).unwrap_or(0)
    }

    fn on_arrays(&mut self, kind: &Kind) -> Lowered<()> {
        match kind {
            Kind::Assign(left, right) => self.whole_assignment(left, right),
            Kind::Call(callee, arguments) => self.subroutine(callee, arguments),
            Kind::Where(arms) => self.masked(arms),
            _ => require(false),
        }
    }

    /// gfortran evaluates expressions, and copies what a subroutine would overwrite, before the first call.
    fn loads_of_call(&mut self, arguments: &[Argument]) -> Lowered<()> {
        for Argument { term, .. } in arguments {
            let value = self.value(term)?;
            require(value.axes.is_empty() || !self.is_optional(term))?;
            if !value.ty.has_pointers() {
                self.read(&value)?;
            }
        }
        Ok(())
    }

    fn cut_statement(&mut self, kind: &Kind, cutter: &mut Cutter) -> Lowered<Kind> {
        Ok(match kind {
            Kind::Assign(left, right) => {
                require(matches!(
                    self.probe(left)?.0.ty,
                    Type::Integer(_) | Type::Logical(_) | Type::Real(_) | Type::Complex(_)
                ))?;
                Kind::Assign(self.cut_target(left, cutter)?, self.cut(right, cutter)?)
            }
            Kind::Call(callee, arguments) => {
                let cut = |argument: &Argument| {
                    Ok(Argument { term: self.cut_target(&argument.term, cutter)?, ..argument.clone() })
                };
                Kind::Call(callee.clone(), arguments.iter().map(cut).collect::<Lowered<_>>()?)
            }
            Kind::Where(arms) => {
                let mut parts = Vec::new();
                for (mask, body) in arms {
                    let mask = mask.as_ref().map(|mask| self.cut(mask, cutter)).transpose()?;
                    let cut = |statement: &Statement| {
                        Ok(Statement { kind: self.cut_statement(&statement.kind, cutter)?, ..statement.clone() })
                    };
                    parts.push((mask, body.iter().map(cut).collect::<Lowered<_>>()?));
                }
                Kind::Where(parts)
            }
            _ => return Err("a statement in WHERE that is not modelled".into()),
        })
    }

    /// The right side of an assignment, with names for the values of its functions that are not elemental.
    /// With `later`, as in [`Cutter::later`], the shifts that can be cut stay.
    fn with_results(&mut self, right: &Term, later: Option<usize>, results: &mut Results) -> Lowered<Term> {
        // gfortran lets a function write straight to the target, and has several ways to add up a MATMUL.
        let is_copy = self.node(right)? == Node::Function
            && !self.probe(right)?.0.axes.is_empty()
            && later.and_then(|later| self.shift(right, later)).is_none();
        require(!is_copy && !right.mentions("matmul"))?;
        let calls = self.frame.calls;
        let right = self.name_results(right, later, results)?;
        // It would choose in which order, and whether, to call these.
        require(self.frame.calls.impure == calls.impure || results.len() == 1).map(|()| right)
    }

    fn name_results(&mut self, term: &Term, later: Option<usize>, results: &mut Results) -> Lowered<Term> {
        let function = if let Term::Apply(name, ..) = term { name.last_name().unwrap_or_default() } else { "" };
        let is_lazy =
            function == "merge" || matches!(term, Term::Binary(operator, ..) if is_listed(".and. .or.", operator));
        match self.node(term)? {
            Node::Elementwise if !is_lazy => {
                return with_operands(term, &mut |operand| self.name_results(operand, later, results));
            }
            Node::Function if later.and_then(|later| self.shift(term, later)).is_some() => return Ok(term.clone()),
            Node::Function => {}
            _ => return Ok(term.clone()),
        }
        let (value, _) = self.probe(term)?;
        let is_buffer = value.reference().map_or(is_listed(SHIFTS, function), |reference| reference.handle.is_none());
        let is_described = value.reference().is_some_and(|reference| reference.handle.is_some());
        require(value.ty.is_numeric() && !is_described && (is_buffer || value.axes.is_empty()))?;
        let name = format!("stayput_row{}_value{}", self.row, results.len());
        let role = Role::Associated(term.clone());
        let symbol = Symbol { name: name.clone(), identity: name.clone(), role, ..Symbol::default() };
        let mut draft = Draft { found: Rc::new(Found { scope: self.scope, symbol }), parts: Vec::new() };
        let value = self.associated(&mut draft, term)?;
        for (id, part) in &draft.parts {
            self.unit.variables[id.0 as usize].name = part.name(function);
        }
        self.frame.bindings.push((name.clone(), value.clone()));
        let entity = Entity { found: draft.found, value: Ok(value), parts: draft.parts, argument: None };
        results.push((format!("{name} => {}", spelled(term)?), Rc::new(entity)));
        Ok(Term::Name(name))
    }
}

/// As [`Sections::reallocation`].
fn reallocation(kind: &Kind, cutter: &Cutter) -> Option<(String, String, usize)> {
    let [(name, target), (operand, _), ..] = &cutter.operands[..] else { return None };
    let is_allocatable = target.handle().is_ok_and(|handle| !handle.is_pointer);
    (is_allocatable && matches!(kind, Kind::Assign(..))).then(|| (name.clone(), operand.clone(), target.axes.len()))
}
