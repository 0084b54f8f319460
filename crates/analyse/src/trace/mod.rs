//! Runs one iteration of a loop symbolically, through all its calls, and lists what it does to memory.
//!
//! ```text
//! for (i = 0; i < n; i++) { k = i * m; if (w[i] > 0) scale(m, &a[k]); }
//!
//!   write &k                          in #0
//!   read  w + 8*#0                    in #0
//!   write a + 8*m*#0 + 8*#1           in #0, if ?, in #1
//! ```
//!
//! Integers and pointers at fixed addresses are followed from store to load (`state`). Any other load is taken to give
//! what memory held when the loop began. If a store through the same pointer may prove that wrong, the loop is traced
//! again with that load unknown. Whether *another* pointer reaches it is left to the caller: see [`Access::value`].

mod calls;
mod deferrable;
mod defined;
mod expressions;
mod inductions;
mod joins;
mod lists;
mod loops;
mod memory;
mod overlap;
mod parts;
mod path;
mod reductions;
mod state;
mod statements;
mod updates;

pub use deferrable::Deferrable;
pub use path::{Context, Path};

use crate::{Atom, AtomId, Atoms, LoopId, ObjectId, Obstacle, Place, Pointers, Poly, ProcedureId, Program, Targets};
use ir::{Class, Kind, Label, Position, Reducer, SiteId, Statement, VarId};
use state::State;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// The statements that tracing one loop may run through, with its callees.
const BUDGET: usize = 300_000;
/// Whatever takes this many cycles is a function of the library, which may be folded or called in vectors.
pub const LEAST_FUNCTION_CYCLES: u32 = 11;
/// How often a loop may be traced again, with more loads unknown.
const MOST_ROUNDS: usize = 7;

/// One loop, in one call.
#[derive(Clone, Debug, Default)]
pub struct Nest {
    /// Where it begins.
    pub path: Path,
    /// The first value of its counter, the last, and the step. The last may be unknown.
    pub bounds: Option<[Poly; 3]>,
    pub counter: Option<AtomId>,
    /// The first value of each integer that one pass hands to the next, and its value when a pass ends.
    pub carried: Vec<[Poly; 2]>,
    /// Where each of those is held.
    carriers: Vec<state::Spot>,
    /// The conditions, within a pass, under which it is the last.
    pub exits: Vec<Vec<Context>>,
    /// Of one pass, without the loops within it.
    pub cycles: f64,
    /// The same for each of [`Trace::parts`].
    pub cycles_of_parts: BTreeMap<usize, f64>,
    pub is_in_kernel: bool,
    pub is_implied: bool,
    /// As [`Access::part`].
    pub part: Option<usize>,
}

/// Some statements of the traced loop's own text, with all that they call.
#[derive(Clone, Debug, Default)]
pub struct Part {
    /// The loop directly around it, if it is reached.
    pub innermost: Option<LoopId>,
    pub is_conditional: bool,
    pub prints: bool,
    /// It has what may be a function of the mathematical library.
    pub may_set_errno: bool,
    /// As [`Trace::has_loose_arithmetic`].
    pub has_loose_arithmetic: bool,
    /// It takes random numbers from the library.
    pub draws: bool,
}

/// A bit for each of [`Trace::parts`].
pub type Parts = u128;

#[derive(Clone, Debug)]
pub struct Access {
    pub base: AtomId,
    pub offset: Poly,
    pub bytes: Poly,
    pub is_write: bool,
    pub class: Class,
    pub aliases_all: bool,
    pub path: Path,
    /// This iteration has certainly written all of it before.
    pub is_covered: bool,
    /// A write that only sums up those of both branches of an `if`, or of the passes of a loop.
    pub is_summary: bool,
    /// The atom that stands for what it reads. That is right only if no store of the loop reaches these bytes.
    pub value: Option<AtomId>,
    /// It is part of an update of this kind, with the constant of a flag, or 1 for [`ir::Reduction::takes_later`].
    pub reducer: Option<(Reducer, i64)>,
    /// It is a target's load or store in such a statement.
    pub update: Option<Rc<Deferrable>>,
    /// The variable or array, as the user calls it there.
    pub name: Rc<str>,
    pub place: Place,
    /// One of [`Trace::parts`].
    pub part: Option<usize>,
    origin: Origin,
}

/// A variable that each iteration of the traced loop steps by the same amount.
#[derive(Clone, Debug)]
pub struct Induction {
    /// The variable's address.
    pub base: AtomId,
    pub class: Class,
    pub bytes: u64,
    /// For each step of one of the counter.
    pub growth: Poly,
}

/// A load of the program, in one call.
type Origin = (u32, *const ir::Place);

#[derive(Debug, Default)]
pub struct Trace {
    pub atoms: Atoms,
    /// The first is the traced loop.
    pub nests: Vec<Nest>,
    /// In the order of the program. Those to memory of the iteration's own are left out. Only an update writes through
    /// an unknown pointer, and the rest then holds only if nothing else that the iteration touches lies there.
    pub accesses: Vec<Access>,
    /// Sets of conditions that do not change in the loop. If all of one set hold, the trace does not.
    pub exclusions: Vec<Vec<Context>>,
    /// What prints or stops, on paths that depend on the iteration. Each is a site of a unit.
    pub rare_paths: Vec<(usize, SiteId, Place)>,
    /// Where each iteration prints first, and the number of the first of the loops that come after that.
    pub output: Option<(Place, usize)>,
    pub inductions: Vec<Induction>,
    /// Where it may end the process, which no condition of the accesses after that shows.
    pub stop: Option<Place>,
    /// Those of each [`ir::RealOp::Power`].
    pub exponents: Vec<(Poly, Place)>,
    /// The known integers that floating values are made of.
    pub converted: BTreeSet<Poly>,
    /// The base of each address that is stored, compared or made a number; after that of its variable, if it has one.
    pub stored_addresses: Vec<(Option<AtomId>, AtomId)>,
    /// The variables by which the loop's own text names each object, and the objects that callees name.
    pub named_here: BTreeMap<ObjectId, BTreeSet<VarId>>,
    pub named_by_callees: BTreeSet<ObjectId>,
    /// The variables that the loop's text declares, and those of its callees.
    pub locals: BTreeSet<ObjectId>,
    pub callees: BTreeSet<ProcedureId>,
    /// It has operations that a compiler may round otherwise in one copy than in another, even without contraction.
    pub has_loose_arithmetic: bool,
    /// The updates that may change memory of the iteration's own or run in a kernel, by their units and sites.
    pub local_updates: BTreeSet<(usize, SiteId)>,
    /// It calls the C library for a square root.
    pub takes_roots: bool,
    /// It calls a function of the C library that may set `errno`.
    pub may_set_errno: bool,
    /// It allocates memory.
    pub allocates: bool,
    /// The unknown pointers that are loaded from a table which the loop leaves alone, each with its address there.
    pub rows: HashMap<AtomId, Poly>,
    /// Empty unless it was [traced in parts](Tracer::trace_in_parts).
    pub parts: Vec<Part>,
    /// For the pointers that are loaded or unknown.
    targets: HashMap<AtomId, Targets>,
}

impl Trace {
    pub const ROOT: LoopId = LoopId(0);

    pub fn is_excluded(&self, path: &[Context]) -> bool {
        self.exclusions.iter().any(|all| all.iter().all(|condition| path.contains(condition)))
    }

    /// What a base may point at.
    pub fn targets(&self, base: AtomId) -> Targets {
        match self.atoms[base] {
            Atom::Address(object) => Targets::object(object),
            _ => self.targets.get(&base).cloned().unwrap_or_else(Targets::unknown),
        }
    }
}

pub struct Tracer<'t> {
    pub program: &'t Program<'t>,
    pub pointers: &'t Pointers<'t>,
    /// The statements that all further traces together may run through.
    pub budget: Cell<usize>,
    /// Otherwise a trace has no [`Trace::inductions`].
    pub allows_steps: bool,
    /// Otherwise it has no [`Trace::output`].
    pub allows_output: bool,
}

/// A call that is being run.
#[derive(Clone)]
struct Frame {
    procedure: ProcedureId,
    /// The same in each round. It is zero for the procedure of the traced loop.
    number: u32,
    /// The labels that a later statement jumps to.
    backward: Rc<HashSet<Label>>,
    /// The line that it is at, and the number of loops that had begun before that.
    line: (Position, usize),
}

/// A state on its way to a label, or to the end of its procedure.
struct Jump {
    target: (u32, Option<Label>),
    /// The number of lists around it that it has not left.
    depth: usize,
    state: State,
}

/// What lasts from one round to the next.
#[derive(Default)]
struct Lessons {
    unstable: HashSet<Origin>,
    /// The variables that may be [`Trace::inductions`], once a round has looked for them.
    stepped: Option<Vec<ir::Place>>,
    frames: HashMap<(u32, *const Statement), u32>,
    backward: HashMap<ProcedureId, Rc<HashSet<Label>>>,
    /// The part of each statement, if it is traced in parts.
    owners: HashMap<*const Statement, usize>,
    /// Its own variables are to be treated as any other.
    lists_declared: bool,
    /// Set if the run is to go on past obstacles.
    survey: Option<Survey>,
}

/// All the obstacles of a loop.
#[derive(Default)]
pub struct Survey {
    pub obstacles: Vec<Obstacle>,
    /// Those under conditions that are tested on entry.
    pub excluded: Vec<Obstacle>,
    /// Output under conditions on data, which is taken to be rare.
    pub rare: Vec<Obstacle>,
}

struct Run<'r> {
    tracer: &'r Tracer<'r>,
    lessons: &'r mut Lessons,
    trace: Trace,
    /// None where no path leads.
    state: Option<State>,
    jumps: Vec<Jump>,
    frames: Vec<Frame>,
    open_loops: Vec<LoopId>,
    depth: usize,
    /// The variables that the traced loop's own text declares.
    declared: &'r HashSet<ObjectId>,
    /// The load and the store of the reduction that is being run.
    reduction: Option<reductions::Update>,
    /// The update that is being run, and whether its target has been loaded.
    update: Option<(Rc<Deferrable>, bool)>,
    kernels: usize,
    part: Option<usize>,
    place: Place,
    budget: usize,
}

type Outcome<T = ()> = Result<T, Obstacle>;

impl Tracer<'_> {
    /// `statement` is a loop of `procedure`.
    pub fn trace(&self, procedure: ProcedureId, statement: &Statement) -> Outcome<Trace> {
        self.trace_with(&mut Lessons::default(), procedure, statement)
    }

    /// Also gives the trace of the loop without its obstacles, if there is one. That is only good for finding more.
    pub fn survey(&self, procedure: ProcedureId, statement: &Statement) -> (Survey, Option<Trace>) {
        let mut lessons = Lessons { survey: Some(Survey::default()), ..Lessons::default() };
        let traced = self.trace_with(&mut lessons, procedure, statement);
        let mut survey = lessons.survey.unwrap_or_default();
        let trace = traced.map_err(|last| survey.obstacles.push(last)).ok();
        (survey, trace)
    }

    fn trace_with(&self, lessons: &mut Lessons, procedure: ProcedureId, statement: &Statement) -> Outcome<Trace> {
        let mut declared = HashSet::new();
        statement.walk(&mut |inner| {
            if let (Kind::Declare(id, _), false) = (&inner.kind, lessons.lists_declared) {
                declared.insert(self.program.home(procedure.unit, *id).0);
            }
        });
        let place = Place { unit: procedure.unit, position: statement.position };
        lessons.stepped = (!self.allows_steps).then(Vec::new);
        self.repeat(lessons, procedure, place, &declared, |run| {
            run.follow_stepped()?;
            run.statement(statement)
        })
    }

    /// Whether some call of `procedure` may read what `object` held before that call.
    pub fn may_read_earlier_value(&self, procedure: ProcedureId, object: ObjectId) -> bool {
        let body = &self.program.procedure(procedure).body;
        let (lessons, declared) = (&mut Lessons { stepped: Some(Vec::new()), ..Lessons::default() }, &HashSet::new());
        let Ok(trace) = self.repeat(lessons, procedure, Place::default(), declared, |run| run.whole_body(body)) else {
            return true;
        };
        let is_exposed = |access: &Access| {
            !access.is_write && !access.is_covered && trace.atoms[access.base] == Atom::Address(object)
        };
        let is_lost = |access: &Access| access.is_write && matches!(trace.atoms[access.base], Atom::Unknown { .. });
        !trace.exclusions.is_empty() || trace.accesses.iter().any(|access| is_exposed(access) || is_lost(access))
    }

    /// Runs `work` until it takes no load for stable that is not.
    fn repeat(
        &self,
        lessons: &mut Lessons,
        procedure: ProcedureId,
        place: Place,
        declared: &HashSet<ObjectId>,
        work: impl Fn(&mut Run) -> Outcome,
    ) -> Outcome<Trace> {
        for _ in 0..MOST_ROUNDS {
            let (jumps, frames, open_loops) = Default::default();
            let parts = vec![Part::default(); lessons.owners.values().max().map_or(0, |last| last + 1)];
            let trace = Trace { parts, ..Trace::default() };
            let budget = BUDGET.min(self.budget.get());
            let mut run = Run {
                tracer: self,
                lessons,
                trace,
                state: Some(State::default()),
                jumps,
                frames,
                open_loops,
                depth: 0,
                declared,
                reduction: None,
                update: None,
                kernels: 0,
                part: None,
                place,
                budget,
            };
            run.enter(procedure, 0);
            let outcome = work(&mut run);
            self.budget.set(self.budget.get() - (budget - run.budget));
            if outcome.is_err() && run.lessons.stepped.replace(Vec::new()).is_some_and(|places| !places.is_empty()) {
                continue;
            }
            outcome?;
            if !run.jumps.is_empty() || run.state.is_none() {
                return Err(Obstacle::at("it may end early", place));
            }
            let mut trace = run.trace;
            let mut accesses = std::mem::take(&mut trace.accesses);
            accesses.retain(|access| !trace.is_excluded(&access.path));
            trace.accesses = accesses;
            let unstable = trace.unstable_loads();
            if !lessons.learn_inductions(self.program, procedure.unit, &trace) && unstable.is_empty() {
                return Ok(trace);
            }
            lessons.unstable.extend(unstable);
        }
        Err(Obstacle::at("its subscripts depend on each other too deeply", place))
    }
}

impl Run<'_> {
    fn frame(&self) -> &Frame {
        self.frames.last().expect("the traced loop's procedure has one")
    }

    fn unit(&self) -> usize {
        self.frame().procedure.unit
    }

    fn state(&mut self) -> &mut State {
        self.state.as_mut().expect("only statements that are reached are run")
    }

    fn refuse<T>(&self, why: impl Into<String>) -> Outcome<T> {
        Err(Obstacle::at(why, self.place))
    }

    fn unknown(&mut self) -> Poly {
        self.trace.atoms.unknown(false, self.open_loops.clone()).into()
    }

    fn unknown_pointer(&mut self, targets: Targets) -> Poly {
        let atom = self.trace.atoms.unknown(true, self.open_loops.clone());
        self.trace.targets.insert(atom, targets);
        atom.into()
    }

    /// Counts a floating operation. Simple ones run four at a time.
    fn compute(&mut self, cycles: u32) {
        self.note_loose_arithmetic(cycles >= LEAST_FUNCTION_CYCLES);
        self.part.iter().for_each(|part| self.trace.parts[*part].may_set_errno |= cycles > 1);
        self.spend(f64::from(cycles.max(1)) - 0.75);
    }

    /// Counts half of what stands under a condition.
    fn spend(&mut self, cycles: f64) {
        let is_conditional = matches!(self.state().path.last(), Some(Context::If(..)));
        if let Some(id) = self.open_loops.last() {
            let cycles = if is_conditional { cycles / 2.0 } else { cycles };
            self.trace.nests[id.0].cycles += cycles;
            if let Some(part) = self.part {
                *self.trace.nests[id.0].cycles_of_parts.entry(part).or_default() += cycles;
            }
        }
    }
}
