//! What the rest of the program may do to memory around a loop: what it writes between two runs of the loop, and whether
//! it reads an array at all.

use crate::library::Routine;
use crate::program::{each_expression, each_statement};
use crate::{Callee, Pointers, ProcedureId, Program, Targets};
use ir::{Effect, Expr, Kind, Loop, Statement};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ptr::from_ref;
use std::rc::Rc;

/// These can run a statement again that is in no loop.
const JUMPS: &str = "longjmp _longjmp siglongjmp __longjmp_chk __builtin_longjmp setcontext swapcontext";

/// What some statements read and write themselves, and whom they call.
#[derive(Default)]
struct Summary {
    read: Targets,
    written: Targets,
    callees: BTreeSet<ProcedureId>,
}

#[derive(Default)]
struct CallGraph {
    summaries: BTreeMap<ProcedureId, Summary>,
    callers: BTreeMap<ProcedureId, Vec<ProcedureId>>,
    /// The procedures that unseen code may call at any time.
    callbacks: BTreeSet<ProcedureId>,
}

pub struct Surroundings<'b> {
    program: &'b Program<'b>,
    pointers: &'b Pointers<'b>,
    graph: OnceCell<CallGraph>,
    known: RefCell<HashMap<*const [Statement], Rc<Targets>>>,
}

/// All that `next` leads to from `first`, and those.
fn closure<I: Iterator<Item = ProcedureId>>(
    first: impl IntoIterator<Item = ProcedureId>,
    next: impl Fn(ProcedureId) -> I,
) -> BTreeSet<ProcedureId> {
    let (mut found, mut rest) = (BTreeSet::new(), Vec::from_iter(first));
    while let Some(id) = rest.pop() {
        if found.insert(id) {
            rest.extend(next(id));
        }
    }
    found
}

/// A jump that a front end cannot follow is an unknown effect on nothing.
fn may_jump_back(body: &[Statement]) -> bool {
    let (mut labels, mut found) = (BTreeSet::new(), false);
    each_statement(body, &mut |statement| match &statement.kind {
        Kind::Label(label) => _ = labels.insert(*label),
        Kind::Goto(label) => found |= labels.contains(label),
        Kind::Effect(Effect::Unknown { handed, escapes: false, .. }, _) => found |= handed.is_empty(),
        _ => {}
    });
    found
}

impl<'b> Surroundings<'b> {
    pub fn new(program: &'b Program<'b>, pointers: &'b Pointers<'b>) -> Surroundings<'b> {
        Surroundings { program, pointers, graph: OnceCell::new(), known: RefCell::default() }
    }

    fn call_graph(&self) -> CallGraph {
        let (program, pointers, mut graph) = (self.program, self.pointers, CallGraph::default());
        for id in program.procedures() {
            let procedure = program.procedure(id);
            let is_main = ["main", "MAIN__"].contains(&&procedure.symbol[..]);
            let is_started_once = is_main && !program.is_named_outside(&procedure.symbol);
            if pointers.has_escaped(id) || (program.is_called_by_name(id) && !is_started_once) {
                graph.callbacks.insert(id);
            }
            let mut summary = self.summary(id.unit, &procedure.body, None);
            procedure.parameters.iter().for_each(|own| _ = summary.written.add(&pointers.of(id.unit, &own.address)));
            summary.callees.iter().for_each(|callee| graph.callers.entry(*callee).or_default().push(id));
            graph.summaries.insert(id, summary);
        }
        graph
    }

    fn callees(&self, unit: usize, statement: &Statement) -> Vec<Callee> {
        let Kind::Call { callee, arguments, .. } = &statement.kind else { return Vec::new() };
        let mut all = self.pointers.callees(unit, callee);
        if let Some(comparison) = arguments.last().filter(|_| all == [Callee::Library(Routine::Sorts)]) {
            all.extend(self.pointers.callees(unit, comparison));
        }
        all
    }

    /// It leaves out what has escaped. To allocate or to free is to write, since the addresses may be used again.
    fn summary(&self, unit: usize, list: &[Statement], without: Option<&Loop>) -> Summary {
        let (pointers, mut summary) = (self.pointers, Summary::default());
        let (mut skipped, body) = (HashSet::new(), without.map_or(&[][..], |the_loop| &the_loop.body));
        each_statement(body, &mut |inner| _ = skipped.insert(from_ref(inner)));
        each_statement(list, &mut |statement| {
            if skipped.contains(&from_ref(statement)) {
                return;
            }
            each_expression(statement, &mut |expr| {
                if let Expr::Load(place) = expr {
                    summary.read.add(&pointers.of(unit, &place.address));
                }
            });
            let (mut written, mut handed) = (Targets::default(), &[][..]);
            statement.target().into_iter().for_each(|place| _ = written.add(&pointers.of(unit, &place.address)));
            match &statement.kind {
                Kind::Declare(id, _) => written = Targets::object(self.program.home(unit, *id).0),
                Kind::Effect(Effect::Unknown { handed: all, .. }, _) => handed = all,
                Kind::Call { arguments, result, .. } => {
                    for callee in self.callees(unit, statement) {
                        match callee {
                            Callee::Defined(id) => _ = summary.callees.insert(id),
                            Callee::Library(Routine::Pure(_) | Routine::Absolute) => {}
                            Callee::Library(
                                routine @ (Routine::Prints(_) | Routine::Copies | Routine::Fills | Routine::Frees),
                            ) => {
                                let writes = usize::from(!matches!(routine, Routine::Prints(_)));
                                for (k, pointer) in arguments.iter().enumerate() {
                                    let touched = if k < writes { &mut written } else { &mut summary.read };
                                    touched.add(&pointers.of(unit, pointer));
                                }
                            }
                            Callee::Library(_) | Callee::Unseen => handed = arguments,
                        }
                        if let Some(result) = result.as_ref().filter(|_| pointers.allocates(callee)) {
                            written.add(&pointers.loaded(unit, result));
                        }
                    }
                }
                _ => {}
            }
            let mut reached = Targets::default();
            handed.iter().for_each(|pointer| _ = reached.add(&pointers.of(unit, pointer)));
            while reached.add(&pointers.load(&reached, None)) {}
            summary.written.add(&written);
            summary.written.add(&reached);
            summary.read.add(&reached);
        });
        summary
    }

    /// The shortest run of statements that holds all runs of the loop and is itself run once, with its unit. None if the
    /// loop may run at any time.
    fn holding(&self, graph: &CallGraph, procedure: ProcedureId, the_loop: &Loop) -> Option<(usize, &'b [Statement])> {
        let leading = closure([procedure], |id| graph.callers.get(&id).into_iter().flatten().copied());
        let starts = Vec::from_iter(leading.iter().copied().filter(|id| self.program.is_called_by_name(*id)));
        let [mut id] = starts[..] else { return None };
        if !leading.is_disjoint(&graph.callbacks) || graph.callers.contains_key(&id) || self.program.may_call(JUMPS) {
            return None;
        }
        let leads_on = |callee: &Callee| matches!(callee, Callee::Defined(id) if leading.contains(id));
        let holds = |unit: usize, list: &[Statement]| {
            let mut found = false;
            each_statement(list, &mut |inner| {
                found |= matches!(&inner.kind, Kind::Loop(other) if std::ptr::eq(&**other, the_loop))
                    || self.callees(unit, inner).iter().any(leads_on)
            });
            found
        };
        let (mut list, mut entered) = (&self.program.procedure(id).body[..], BTreeSet::from([id]));
        while !may_jump_back(list) {
            let is_holder = |statement: &Statement| holds(id.unit, std::slice::from_ref(statement));
            list = &list[list.iter().position(is_holder)?..=list.iter().rposition(is_holder)?];
            let [statement] = list else { break };
            let inner = Vec::from_iter(statement.lists().into_iter().filter(|inner| holds(id.unit, inner)));
            match (&statement.kind, &inner[..], &self.callees(id.unit, statement)[..]) {
                (Kind::If(..) | Kind::Kernel(_), &[inner], _) => list = inner,
                (_, _, &[Callee::Defined(callee)]) if entered.insert(callee) => {
                    (id, list) = (callee, &self.program.procedure(callee).body)
                }
                _ => break,
            }
        }
        Some((id.unit, list))
    }

    /// Whether anything but the loop's body, and the calls that it makes, may read one of `targets`.
    pub fn reads(&self, procedure: ProcedureId, the_loop: &Loop, targets: &Targets) -> bool {
        let graph = self.graph.get_or_init(|| self.call_graph());
        let own = self.summary(procedure.unit, &self.program.procedure(procedure).body, Some(the_loop));
        let summary = |id: ProcedureId| if id == procedure { &own } else { &graph.summaries[&id] };
        let entries = graph.summaries.keys().copied().filter(|id| self.program.is_entry(*id) || *id == procedure);
        let running = closure(entries, |id| summary(id).callees.iter().copied());
        !targets.are_named()
            || self.pointers.may_alias(targets, &Targets::unknown())
            || running.into_iter().any(|id| targets.surely_meets(&summary(id).read))
    }

    /// All that may be written from the first run of a loop to its last.
    pub fn written(&self, procedure: ProcedureId, the_loop: &Loop) -> Option<Rc<Targets>> {
        let graph = self.graph.get_or_init(|| self.call_graph());
        let (unit, list) = self.holding(graph, procedure, the_loop)?;
        let find = || {
            let Summary { mut written, callees, .. } = self.summary(unit, list, None);
            let first = callees.into_iter().chain(graph.callbacks.iter().copied());
            for id in closure(first, |id| graph.summaries[&id].callees.iter().copied()) {
                written.add(&graph.summaries[&id].written);
            }
            written.add(&Targets::unknown());
            Rc::new(written)
        };
        Some(self.known.borrow_mut().entry(list).or_insert_with(find).clone())
    }
}
