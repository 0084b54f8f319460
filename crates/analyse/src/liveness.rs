//! Which variables may be read after a loop, before they are written whole.
//!
//! Each procedure is solved backwards by itself. A static variable can then carry a value from one procedure to another
//! only if it is live where some procedure begins, or after some call, and such a one counts as live everywhere.

use crate::library::Routine;
use crate::{Callee, ObjectId, Pointers, Program, Residence};
use ir::{Effect, Expr, Kind, Label, Loop, Op, Place, Statement};
use std::collections::{BTreeSet, HashMap};

type Live = BTreeSet<ObjectId>;

pub struct Liveness {
    after: HashMap<*const Loop, Live>,
    before_body: HashMap<*const Loop, Live>,
    always: Live,
}

struct Solver<'s> {
    program: &'s Program<'s>,
    unit: usize,
    found: &'s mut Liveness,
    at_return: Live,
    labels: HashMap<Label, Live>,
    heads: HashMap<*const Loop, Live>,
    has_grown: bool,
}

impl Liveness {
    pub fn new(program: &Program, pointers: &Pointers) -> Liveness {
        let always = program.objects().map(|(id, _)| id).filter(|id| pointers.is_captured(*id)).collect();
        let mut found = Liveness { after: HashMap::new(), before_body: HashMap::new(), always };
        for id in program.procedures() {
            let (procedure, (at_return, labels, heads)) = (program.procedure(id), Default::default());
            let mut solver =
                Solver { program, unit: id.unit, found: &mut found, at_return, labels, heads, has_grown: true };
            let mut at_return = Live::new();
            procedure.result.iter().for_each(|result| solver.use_all(&result.address, &mut at_return));
            solver.at_return = at_return;
            while std::mem::take(&mut solver.has_grown) {
                let at_entry = solver.list(&procedure.body, solver.at_return.clone());
                solver.cross_procedures(&at_entry);
            }
        }
        found
    }

    pub fn is_live_after(&self, the_loop: &Loop, object: ObjectId) -> bool {
        self.holds(&self.after, the_loop, object)
    }

    /// Where each of its passes begins.
    pub fn is_live_before_body(&self, the_loop: &Loop, object: ObjectId) -> bool {
        self.holds(&self.before_body, the_loop, object)
    }

    fn holds(&self, sets: &HashMap<*const Loop, Live>, the_loop: &Loop, object: ObjectId) -> bool {
        self.always.contains(&object)
            || sets.get(&std::ptr::from_ref(the_loop)).is_none_or(|live| live.contains(&object))
    }
}

impl Solver<'_> {
    fn cross_procedures(&mut self, live: &Live) {
        self.found.always.extend(live.iter().filter(|id| self.program[**id].residence != Residence::Automatic));
    }

    fn list(&mut self, list: &[Statement], after: Live) -> Live {
        list.iter().rev().fold(after, |live, statement| self.statement(statement, live))
    }

    fn statement(&mut self, statement: &Statement, mut live: Live) -> Live {
        match &statement.kind {
            Kind::If(_, then, otherwise) => {
                let other = self.list(otherwise, live.clone());
                live = self.list(then, live);
                live.extend(other);
            }
            Kind::Loop(the_loop) => live = self.pass(the_loop, live),
            Kind::Kernel(body) | Kind::Update(_, body) => live = self.list(body, live),
            Kind::Label(label) => self.has_grown |= grow(self.labels.entry(*label).or_default(), &live),
            Kind::Goto(label) => live = self.labels.get(label).cloned().unwrap_or_default(),
            Kind::Return => live = self.at_return.clone(),
            Kind::Declare(id, _) => _ = live.remove(&self.program.home(self.unit, *id).0),
            _ => {}
        }
        if let Some(place) = statement.target() {
            self.write(place, &mut live);
        }
        if self.may_run_procedures(statement) {
            // What no other procedure names keeps its value, unless this one is entered again. Then it is live on entry,
            // or written before it is read, and may be written there by the loop in question.
            self.cross_procedures(&live.iter().copied().filter(|id| self.may_change_in_calls(*id)).collect());
        }
        statement.operands().into_iter().for_each(|operand| self.use_all(operand, &mut live));
        live
    }

    /// Only an entry with no caller in the program, which is `main`, cannot be entered again.
    fn may_change_in_calls(&self, id: ObjectId) -> bool {
        let users = &self.program[id].users;
        users.len() > 1 || users.iter().any(|user| !self.program.procedure(*user).is_entry)
    }

    fn may_run_procedures(&self, statement: &Statement) -> bool {
        match &statement.kind {
            Kind::Call { callee: Expr::Procedure(symbol), .. } => {
                !matches!(self.program.callee(self.unit, symbol), Callee::Library(routine) if routine != Routine::Sorts)
            }
            Kind::Call { .. } | Kind::Effect(Effect::Unknown { escapes: true, .. }, _) => true,
            _ => false,
        }
    }

    /// What is live at the head of a loop.
    fn pass(&mut self, the_loop: &Loop, after: Live) -> Live {
        let key = std::ptr::from_ref(the_loop);
        self.found.after.insert(key, after.clone());
        let mut head = self.heads.remove(&key).unwrap_or_default();
        if let Some(counted) = &the_loop.counted {
            head.extend(after);
            self.use_all(&counted.counter.address, &mut head);
            [&counted.last, &counted.step].into_iter().for_each(|part| self.use_all(part, &mut head));
        }
        let before_body = self.list(&the_loop.body, head.clone());
        self.has_grown |= grow(&mut head, &before_body);
        self.found.before_body.insert(key, before_body);
        self.heads.insert(key, head.clone());
        head
    }

    fn write(&self, place: &Place, live: &mut Live) {
        let mut address = &place.address;
        while let Expr::Binary(Op::Offset, base, offset) = address {
            self.use_all(offset, live);
            address = base;
        }
        let Expr::Address(id) = address else { return self.use_all(address, live) };
        let (object, _) = self.program.home(self.unit, *id);
        if self.program[object].bytes == Some(place.bytes) && matches!(place.address, Expr::Address(_)) {
            live.remove(&object);
        }
    }

    fn use_all(&self, expr: &Expr, live: &mut Live) {
        expr.walk(&mut |part| {
            if let Expr::Address(id) = part {
                live.insert(self.program.home(self.unit, *id).0);
            }
        });
    }
}

/// Says whether it grew.
fn grow(live: &mut Live, more: &Live) -> bool {
    let before = live.len();
    live.extend(more);
    live.len() > before
}
