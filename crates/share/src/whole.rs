//! What planning knows of the whole program.

use crate::{Member, Options};
use analyse::{
    Callee, Constants, Liveness, ObjectId, Pointers, ProcedureId, Program, Residence, Surroundings, Tracer,
    each_statement,
};
use ir::{Effect, Expr, Kind, Linkage, Statement, Storage, Symbol};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

/// All loops together may be traced through this many statements, and through so many more for each of the program's.
const BUDGET: usize = 2_000_000;
const BUDGET_FOR_EACH_STATEMENT: usize = 20;
/// Each thread of the process has its own copy of these, taken from its stack.
const MOST_THREAD_PRIVATE_BYTES: u64 = 4 << 20;

/// A symbol, with the unit that alone can name it.
pub type SymbolKey = (Option<usize>, String);

pub struct Whole<'w> {
    pub members: &'w [Member<'w>],
    pub program: &'w Program<'w>,
    pub pointers: &'w Pointers<'w>,
    pub liveness: Liveness,
    pub tracer: Tracer<'w>,
    /// It has a budget of its own, so that no attempt at a split costs a later loop its trace.
    pub splitter: Tracer<'w>,
    /// The symbols of which each thread has its own.
    pub thread_private: BTreeSet<SymbolKey>,
    /// A loop may ask for more of those.
    pub is_asking: bool,
    /// Ranks do better without a pipeline. So a sweep over one colour is then proved independent, which takes longer than
    /// a wavefront's proof.
    pub is_for_ranks: bool,
    pub constants: Constants<'w>,
    pub surroundings: Surroundings<'w>,
    /// How many statements call each procedure.
    calls: BTreeMap<ProcedureId, usize>,
}

impl<'w> Whole<'w> {
    pub fn new(members: &'w [Member], program: &'w Program, pointers: &'w Pointers) -> Whole<'w> {
        let (mut statements, mut calls) = (0, BTreeMap::new());
        for id in program.procedures() {
            each_statement(&program.procedure(id).body, &mut |statement| {
                statements += 1;
                callee(program, id, statement).into_iter().for_each(|callee| *calls.entry(callee).or_default() += 1);
            });
        }
        let tracer = Tracer {
            program,
            pointers,
            budget: Cell::new(BUDGET + BUDGET_FOR_EACH_STATEMENT * statements),
            allows_steps: true,
            allows_output: true,
        };
        let splitter = Tracer { budget: tracer.budget.clone(), allows_steps: false, allows_output: false, ..tracer };
        let liveness = Liveness::new(program, pointers);
        Whole {
            members,
            program,
            pointers,
            liveness,
            tracer,
            splitter,
            thread_private: BTreeSet::new(),
            is_asking: true,
            is_for_ranks: false,
            constants: Constants::new(program, pointers),
            surroundings: Surroundings::new(program, pointers),
            calls,
        }
    }

    /// For a loop that a profile shows to be hot, whatever colder ones have used up.
    pub fn renew_budget(&self) {
        self.tracer.budget.set(self.tracer.budget.get().max(BUDGET / 4));
    }

    /// Gives the reason if no shared loop can run on ranks.
    pub fn prepare_for_ranks<'o>(&mut self, options: Options<'o>) -> Option<&'o str> {
        let why = options.off_ranks.or(self.why_unwatchable());
        self.is_for_ranks = options.ranks && why.is_none();
        // Ranks could not share such a loop, and do better with those within it.
        self.tracer.allows_output = !self.is_for_ranks;
        why
    }

    pub fn symbol_of(&self, object: ObjectId) -> Option<SymbolKey> {
        match &self.program[object].residence {
            Residence::Static { unit, symbol, .. } => Some((*unit, symbol.clone())),
            _ => None,
        }
    }

    pub fn is_thread_private(&self, object: ObjectId) -> bool {
        self.symbol_of(object).is_some_and(|key| self.thread_private.contains(&key))
    }

    /// Each variable in a symbol: its unit, where it lies, and its length.
    pub fn declarations(&self, key: &SymbolKey) -> Vec<(usize, &'w Symbol, Option<u64>)> {
        let units = self.program.units.iter().enumerate().filter(|(k, _)| key.0.is_none_or(|unit| unit == *k));
        let variables = units.flat_map(|(k, unit)| unit.variables.iter().map(move |variable| (k, variable)));
        let found = variables.filter_map(|(k, variable)| match &variable.storage {
            Storage::Static(symbol)
                if symbol.name == key.1 && (symbol.linkage == Linkage::Internal) == key.0.is_some() =>
            {
                Some((k, symbol, variable.bytes))
            }
            _ => None,
        });
        found.collect()
    }

    pub fn bytes(&self, key: &SymbolKey) -> u64 {
        let ends = self.declarations(key).into_iter().filter_map(|(_, symbol, bytes)| Some(symbol.offset + bytes?));
        ends.max().unwrap_or(u64::MAX / 2)
    }

    pub fn has_threads(&self) -> bool {
        let starters = "pthread_create thrd_create timer_create clone GOMP_parallel __kmpc_fork_call dlopen";
        self.program.may_call(starters) || self.program.units.iter().any(|unit| unit.has_threads)
    }

    /// Why rank 0 could not watch all that touches its arrays while they are on other ranks.
    fn why_unwatchable(&self) -> Option<&'static str> {
        if self.has_threads() {
            Some("the program may have threads of its own")
        } else {
            self.program.may_call("mprotect pkey_mprotect").then_some("the program protects pages itself")
        }
    }

    /// The program's own threads would no longer see each other's values, and unseen code would not link.
    pub fn can_be_thread_private(&self, key: &SymbolKey) -> bool {
        let can_edit =
            |(k, symbol, _): &(usize, &Symbol, _)| symbol.can_be_thread_private && self.members[*k].is_editable;
        let all = self.thread_private.iter().filter(|other| *other != key).chain([key]);
        !self.has_threads()
            && (key.0.is_some() || !self.program.is_named_outside(&key.1))
            && self.declarations(key).iter().all(can_edit)
            && all.fold(0u64, |sum, key| sum.saturating_add(self.bytes(key))) <= MOST_THREAD_PRIVATE_BYTES
    }

    /// Whether a compiler inlines it for having only one call, and could be made to.
    pub fn is_inlined(&self, id: ProcedureId) -> bool {
        let (procedure, mut is_plain) = (self.program.procedure(id), true);
        each_statement(&procedure.body, &mut |statement| {
            is_plain &= !matches!(statement.kind, Kind::Effect(Effect::Unknown { .. }, _))
        });
        is_plain && procedure.linkage == Linkage::Internal && !self.program.is_entry(id) && self.has_one_call(id)
    }

    pub fn has_one_call(&self, id: ProcedureId) -> bool {
        self.calls.get(&id) == Some(&1)
    }

    pub fn may_read_errno(&self) -> bool {
        let readers =
            "__errno_location perror err warn verr vwarn _gfortran_ierrno_i4 _gfortran_perror_sub _gfortran_gerror";
        self.program.may_call(readers) || self.prints_errno()
    }

    /// Whether printing may wait for a lock that the program holds, or run its code or change its memory.
    pub fn has_odd_streams(&self) -> bool {
        self.program.may_call("flockfile ftrylockfile fopencookie fmemopen open_memstream")
    }

    pub fn prints_errno(&self) -> bool {
        self.program.units.iter().any(|unit| unit.prints_errno)
    }

    /// Whether anything may look at the program's memory once it has been told to end.
    pub fn outlives_exit(&self) -> bool {
        let watchers = "atexit on_exit __cxa_atexit at_quick_exit mmap mmap64 shmat signal sigaction sigset \
                        __sysv_signal _gfortran_signal_sub _gfortran_signal_func pthread_create thrd_create dlopen";
        self.program.may_call(watchers) || self.program.units.iter().any(|unit| unit.has_exit_handler)
    }
}

pub fn callee(program: &Program, caller: ProcedureId, statement: &Statement) -> Option<ProcedureId> {
    let Kind::Call { callee: Expr::Procedure(symbol), .. } = &statement.kind else { return None };
    if let Callee::Defined(id) = program.callee(caller.unit, symbol) { Some(id) } else { None }
}
