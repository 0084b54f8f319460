//! The procedures, kernels and loops of a program as a tree, which measured or guessed time is hung on.

use crate::Outside;
use crate::whole::callee;
use analyse::{Place, ProcedureId, Program, each_expression, each_statement};
use ir::{Expr, Kind, Loop, Statement, Unit, VarId};
use std::collections::{BTreeSet, HashMap};

/// The passes of a loop whose bounds are no constants.
const GUESSED_PASSES: f64 = 100.0;
/// An estimate leaves out what has less than this part of the work.
const NEGLIGIBLE: f64 = 1e-3;

#[derive(Clone, Debug)]
pub struct Scope {
    pub place: Place,
    pub last_line: u32,
    /// Its own name, or that of the procedure around it.
    pub procedure: String,
    /// An earlier one of the list.
    pub parent: Option<usize>,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Procedure,
    Kernel,
    Loop {
        /// Its counter leads to an address or an argument, as that of a time loop mostly does not.
        steps: bool,
        /// The counter of the loop around it leads to one of its addresses or bounds.
        follows: bool,
    },
}

#[derive(Default)]
struct Nesting {
    scopes: Vec<Scope>,
    of_statements: HashMap<*const Statement, usize>,
    of_procedures: HashMap<ProcedureId, usize>,
}

pub fn scopes(units: &[&Unit]) -> Vec<Scope> {
    Nesting::new(units).scopes
}

fn variables(expr: &Expr) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    expr.walk(&mut |part| found.extend(if let Expr::Address(id) = part { Some(*id) } else { None }));
    found
}

/// The counter of a loop, and the scalars that are set from it or that each pass counts on.
fn moving_variables(the_loop: &Loop) -> BTreeSet<VarId> {
    let mut moving = the_loop.counted.as_ref().map(|counted| variables(&counted.counter.address)).unwrap_or_default();
    each_statement(&the_loop.body, &mut |statement| {
        if let Some(Expr::Address(id)) = statement.target().map(|place| &place.address) {
            let operands = BTreeSet::from_iter(statement.operands().into_iter().flat_map(variables));
            let mut direct = the_loop.body.iter().flat_map(|statement| {
                if let Kind::Update(_, body) = &statement.kind { body } else { std::slice::from_ref(statement) }
            });
            let counts = operands.contains(id) && direct.any(|sibling| std::ptr::eq(sibling, statement));
            moving.extend((counts || !operands.is_disjoint(&moving)).then_some(*id));
        }
    });
    moving
}

/// Whether one of `moving` is in a subscript, a bound or an argument. What is only printed does not count.
fn uses(list: &[Statement], moving: &BTreeSet<VarId>) -> bool {
    let mut found = false;
    each_statement(list, &mut |statement| {
        let mut places = Vec::from_iter(statement.target().map(|place| &place.address));
        each_expression(statement, &mut |expr| {
            places.extend(if let Expr::Load(place) = expr { Some(&place.address) } else { None })
        });
        places.retain(|address| !matches!(address, Expr::Address(_)));
        if matches!(statement.kind, Kind::Loop(_) | Kind::Call { site: None, .. }) {
            places.extend(statement.operands());
        }
        found = found || places.into_iter().any(|address| !variables(address).is_disjoint(moving));
    });
    found
}

impl Nesting {
    fn new(units: &[&Unit]) -> Nesting {
        let mut nesting = Nesting::default();
        for (unit, contents) in units.iter().enumerate() {
            for (index, procedure) in contents.procedures.iter().enumerate() {
                let place = Place { unit, position: procedure.position };
                let scope = nesting.add(place, &procedure.body, procedure.name.clone(), None, Form::Procedure);
                nesting.of_procedures.insert(ProcedureId { unit, index }, scope);
                nesting.add_within(scope, &procedure.body, &BTreeSet::new());
            }
        }
        nesting
    }

    fn add(&mut self, place: Place, body: &[Statement], procedure: String, parent: Option<usize>, form: Form) -> usize {
        let mut last_line = place.position.line;
        each_statement(body, &mut |statement| {
            let end = if let Kind::Loop(the_loop) = &statement.kind {
                the_loop.site.as_ref().map(|site| site.last_line)
            } else {
                None
            };
            if statement.position.file == place.position.file {
                last_line = last_line.max(end.unwrap_or(statement.position.line));
            }
        });
        self.scopes.push(Scope { place, last_line, procedure, parent, form });
        self.scopes.len() - 1
    }

    /// `moving` are those of the innermost loop around `list`.
    fn add_within(&mut self, parent: usize, list: &[Statement], moving: &BTreeSet<VarId>) {
        for statement in list {
            let (whole, own_moving) = (std::slice::from_ref(statement), &mut None);
            let form = match &statement.kind {
                Kind::Kernel(_) => Some(Form::Kernel),
                Kind::Loop(the_loop) if !the_loop.is_implied || the_loop.site.is_some() => {
                    let steps = uses(&the_loop.body, own_moving.insert(moving_variables(the_loop)));
                    Some(Form::Loop { steps, follows: uses(whole, moving) })
                }
                _ => None,
            };
            let mut scope = parent;
            if let Some(form) = form {
                let Scope { place, procedure, .. } = self.scopes[parent].clone();
                let first =
                    if form == Form::Kernel { statement.lists()[0].first().unwrap_or(statement) } else { statement };
                scope = self.add(Place { position: first.position, ..place }, whole, procedure, Some(parent), form);
                self.of_statements.insert(statement, scope);
            }
            for inner in statement.lists() {
                self.add_within(scope, inner, own_moving.as_ref().unwrap_or(moving));
            }
        }
    }
}

/// One of the [`scopes`] in one calling context.
#[derive(Clone, Debug)]
pub struct Estimate {
    /// An earlier one of the list.
    pub parent: Option<usize>,
    pub scope: usize,
    /// Without that of those within it.
    pub work: f64,
}

struct Estimator<'e> {
    program: &'e Program<'e>,
    nesting: Nesting,
    /// Of one call. It is zero while it is being worked out.
    work: HashMap<ProcedureId, f64>,
    least: f64,
    found: Vec<Estimate>,
}

/// A guess at where the work of a run is. Input and output count for nothing.
pub fn estimate(units: &[&Unit], outside: &Outside) -> Vec<Estimate> {
    let program = &Program::new(units.to_vec(), outside);
    let mut estimator =
        Estimator { program, nesting: Nesting::new(units), work: HashMap::new(), least: 0.0, found: Vec::new() };
    let mut called = BTreeSet::new();
    for id in program.procedures() {
        each_statement(&program.procedure(id).body, &mut |statement| called.extend(callee(program, id, statement)));
    }
    let is_root = |id: &ProcedureId| program.is_entry(*id) && !called.contains(id);
    let roots = Vec::from_iter(program.procedures().into_iter().filter(is_root));
    estimator.least = NEGLIGIBLE * roots.iter().map(|id| estimator.work_of_call(*id)).sum::<f64>();
    for id in roots {
        estimator.list_call(id, None, 1.0);
    }
    estimator.found
}

/// A guess at its passes.
pub fn repeats(the_loop: &Loop) -> f64 {
    match the_loop.counted.as_ref().map(|counted| (&counted.first, &counted.last, &counted.step)) {
        Some((Expr::Integer(first), Expr::Integer(last), Expr::Integer(step))) if *step != 0 => {
            ((*last as f64 - *first as f64) / *step as f64 + 1.0).max(1.0)
        }
        _ => GUESSED_PASSES,
    }
}

/// How often the statements directly within this one run, for each time that it does.
fn frequency(statement: &Statement) -> f64 {
    match &statement.kind {
        Kind::Loop(the_loop) => repeats(the_loop),
        Kind::If(..) => 0.5,
        _ => 1.0,
    }
}

fn cycles(statement: &Statement) -> f64 {
    let mut all = 1;
    each_expression(statement, &mut |expr| {
        all += if let Expr::Real { cycles, .. } = expr { (*cycles).max(1) } else { 0 }
    });
    if matches!(statement.kind, Kind::Store(..)) { all.into() } else { 0.0 }
}

impl Estimator<'_> {
    fn work_of_call(&mut self, id: ProcedureId) -> f64 {
        if !self.work.contains_key(&id) {
            self.work.insert(id, 0.0);
            let work = self.program.procedure(id).body.iter().map(|statement| self.work_of(id, statement)).sum();
            self.work.insert(id, work);
        }
        self.work[&id]
    }

    fn work_of(&mut self, id: ProcedureId, statement: &Statement) -> f64 {
        let within: f64 = statement.lists().into_iter().flatten().map(|statement| self.work_of(id, statement)).sum();
        let called = callee(self.program, id, statement).map_or(0.0, |id| self.work_of_call(id));
        cycles(statement) + frequency(statement) * within + called
    }

    fn open(&mut self, parent: Option<usize>, scope: usize) -> usize {
        self.found.push(Estimate { parent, scope, work: 0.0 });
        self.found.len() - 1
    }

    fn list_call(&mut self, id: ProcedureId, parent: Option<usize>, times: f64) {
        let scope = self.nesting.of_procedures[&id];
        if std::iter::successors(parent, |k| self.found[*k].parent).all(|k| self.found[k].scope != scope) {
            let node = self.open(parent, scope);
            self.program.procedure(id).body.iter().for_each(|statement| self.list(id, statement, node, times));
        }
    }

    fn list(&mut self, id: ProcedureId, statement: &Statement, parent: usize, times: f64) {
        let all = times * self.work_of(id, statement);
        if all <= self.least {
            self.found[parent].work += all;
            return;
        }
        let scope = self.nesting.of_statements.get(&std::ptr::from_ref(statement)).copied();
        let node = scope.map_or(parent, |scope| self.open(Some(parent), scope));
        self.found[node].work += times * cycles(statement);
        if let Some(called) = callee(self.program, id, statement) {
            self.list_call(called, Some(node), times);
        }
        statement
            .lists()
            .into_iter()
            .flatten()
            .for_each(|inner| self.list(id, inner, node, times * frequency(statement)));
    }
}
