//! Tries the loops of the program, callers first and outermost first.

use crate::candidate::{Candidate, site_of};
use crate::fetches::Spread;
use crate::inspector::{Inspectors, Reach, Request, StandIn};
use crate::judge::Sharing;
use crate::kernels::has_reuse;
use crate::scratch::{Copy, Scratch};
use crate::shape::Shape;
use crate::split::{Splitting, split};
use crate::whole::{SymbolKey, Whole, callee};
use crate::worth::{Use, fills_halo, is_long, is_mostly_kernels, is_not_worth_it, may_cross_ranks};
use crate::{Finding, Member, Options, Outside, Plan, Verdict, Wanted};
use analyse::{Cause, Obstacle, Pointers, ProcedureId, Program, Trace, each_statement};
use ir::{Expr, Kind, Loop, Reducer, Statement};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::rc::Rc;

/// Within so many loops, a single one must have twice as much in each pass.
const DEEPEST_SINGLE_LOOP: usize = 4;

const CAUSES_OF_SPLITS: [Cause; 7] = [
    Cause::Carried,
    Cause::PartialSum,
    Cause::Dependence,
    Cause::Subscripts,
    Cause::LastValue,
    Cause::State,
    Cause::Output,
];

type Traces = HashMap<*const Statement, Result<Rc<Trace>, Obstacle>>;

struct Chooser<'c> {
    whole: &'c Whole<'c>,
    traces: &'c mut Traces,
    inspectors: Inspectors<'c>,
    uses: BTreeMap<ProcedureId, Use>,
    /// The fewest loops around a call of each procedure, and those around the current statement in its own.
    around_calls: BTreeMap<ProcedureId, usize>,
    around: usize,
    findings: Vec<Finding>,
    /// The symbols that shared loops need thread-private.
    asked: Vec<SymbolKey>,
    spread: Spread,
    /// In a program for ranks: whether shared loops may run on those, or why not.
    ranks: Option<Result<(), &'c str>>,
    /// Marked kernels that ranks can share get stand-ins only within a marked loop, or once the program's arrays may live on ranks anyway.
    wants_stand_ins: bool,
    has_closed_kernels: bool,
    /// Not if no array will live on ranks.
    may_migrate: bool,
    is_checked: bool,
    /// What a loop at the current statement would be, unless it has reuse of its own.
    stand_in: StandIn,
}

pub fn plan(members: &[Member], outside: &Outside, options: Options) -> Plan {
    let program = Program::new(members.iter().map(|member| member.unit).collect(), outside);
    let pointers = Pointers::new(&program);
    let (mut whole, mut traces) = (Whole::new(members, &program, &pointers), Traces::new());
    let off_ranks = whole.prepare_for_ranks(options);
    let (mut is_resident, mut may_migrate) = (false, true);
    loop {
        let (inspectors, (uses, around_calls, findings, asked)) =
            (Inspectors::new(&whole, options), Default::default());
        let mut chooser = Chooser {
            whole: &whole,
            traces: &mut traces,
            inspectors,
            uses,
            around_calls,
            around: 0,
            findings,
            asked,
            spread: Spread::default(),
            ranks: options.ranks.then_some(off_ranks.map_or(Ok(()), Err)),
            wants_stand_ins: is_resident,
            has_closed_kernels: false,
            may_migrate,
            is_checked: options.check,
            stand_in: StandIn::None,
        };
        chooser.run();
        let Chooser { inspectors, mut findings, asked, spread, uses, has_closed_kernels, .. } = chooser;
        if has_closed_kernels && inspectors.is_resident {
            is_resident = true;
            continue;
        }
        if findings.iter().any(|finding| finding.migrates) && !inspectors.is_resident {
            may_migrate = false;
            continue;
        }
        if !whole.is_asking || asked.is_empty() {
            findings.sort_by_key(|finding| (finding.member, finding.position));
            let mut fetches = Vec::new();
            let is_on_rank_0 = |id: &ProcedureId| program.is_entry(*id) || uses.get(id) > Some(&Use::Shared);
            for id in program.procedures().into_iter().filter(is_on_rank_0).filter(|_| inspectors.is_resident) {
                spread.fetches(&whole, id, &program.procedure(id).body, &mut fetches);
            }
            fetches.sort_by_key(|fetch| (fetch.member, fetch.position));
            fetches.dedup_by_key(|fetch| (fetch.member, fetch.position));
            return Plan { findings, fetches, ..inspectors.finish() };
        }
        // Every loop that names one of these must now treat it as scratch, so all are planned again.
        for key in asked {
            if whole.can_be_thread_private(&key) {
                whole.thread_private.insert(key);
            }
        }
        whole.is_asking = false;
    }
}

/// Callers before their callees, but for recursion.
fn callers_first(program: &Program) -> Vec<ProcedureId> {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    let mut rest = Vec::from_iter(program.procedures().into_iter().map(|id| (id, false)));
    while let Some((id, is_done)) = rest.pop() {
        if is_done {
            order.push(id);
        } else if seen.insert(id) {
            rest.push((id, true));
            each_statement(&program.procedure(id).body, &mut |statement| {
                rest.extend(callee(program, id, statement).map(|id| (id, false)))
            });
        }
    }
    order.reverse();
    order
}

impl Chooser<'_> {
    fn run(&mut self) {
        for id in callers_first(self.whole.program) {
            let procedure = self.whole.program.procedure(id);
            let from_outside = match (procedure.is_entry, self.whole.program.is_entry(id)) {
                (true, _) => Use::Once,
                (_, true) => Use::Often,
                _ => Use::Never,
            };
            let mut usage = self.uses.get(&id).map_or(from_outside, |usage| from_outside.max(*usage));
            let mut repeats = false;
            let mut labels = BTreeSet::new();
            each_statement(&procedure.body, &mut |statement| {
                repeats |= callee(self.whole.program, id, statement) == Some(id)
                    || matches!(statement.kind, Kind::Goto(label) if labels.contains(&label));
                labels.extend(if let Kind::Label(label) = statement.kind { Some(label) } else { None });
            });
            if repeats && usage == Use::Once {
                usage = Use::Often;
            }
            self.list(id, &procedure.body, usage, true);
        }
    }

    /// `is_open` if loops here may be shared.
    fn list(&mut self, id: ProcedureId, list: &[Statement], usage: Use, is_open: bool) {
        for statement in list {
            match &statement.kind {
                Kind::Loop(the_loop) => {
                    let earlier = self.inspectors.added(id.unit);
                    let (within, is_open) = self.try_loop(id, statement, the_loop, usage, is_open);
                    let with_own = self.inspectors.added(id.unit);
                    let before = (self.wants_stand_ins, self.stand_in);
                    if self.stand_in == StandIn::Sweep && is_long(the_loop) {
                        self.stand_in = StandIn::WithReuse;
                    }
                    self.wants_stand_ins |= self.is_marked(id, statement) == Some(true);
                    self.around += 1;
                    self.list(id, &the_loop.body, within, is_open);
                    self.around -= 1;
                    (self.wants_stand_ins, self.stand_in) = before;
                    if earlier < with_own && with_own < self.inspectors.added(id.unit) {
                        (earlier..with_own).for_each(|count| self.inspectors.keep_original(id.unit, count));
                    }
                }
                Kind::Kernel(body) => self.kernel(id, statement, body, usage, is_open),
                _ => statement.lists().into_iter().for_each(|inner| self.list(id, inner, usage, is_open)),
            }
            if let Some(callee) = callee(self.whole.program, id, statement) {
                let around = self.all_around(id);
                self.around_calls.entry(callee).and_modify(|known| *known = around.min(*known)).or_insert(around);
                let known = self.uses.entry(callee).or_insert(Use::Never);
                *known = if (*known, usage) == (Use::Once, Use::Once) { Use::Often } else { usage.max(*known) };
            }
        }
    }

    /// A kernel gives way to its stand-ins, the shared loops of its source, while their arrays are on the ranks.
    fn kernel(&mut self, id: ProcedureId, kernel: &Statement, body: &[Statement], usage: Use, is_open: bool) {
        let is_marked = self.is_marked(id, kernel).is_some();
        let may_have = is_open && self.ranks == Some(Ok(())) && !(is_marked && self.is_checked);
        let is_local =
            self.whole.members[id.unit].local_kernels.iter().any(|lines| lines.contains(&kernel.position.line));
        let is_wanted = !is_marked || is_local || self.wants_stand_ins;
        self.has_closed_kernels |= may_have && !is_wanted;
        let before = self.findings.len();
        self.stand_in = StandIn::Sweep;
        self.list(id, body, usage, may_have && is_wanted);
        self.stand_in = StandIn::None;
        // The kernel does what their directives ask for.
        self.findings[before..].iter_mut().for_each(|finding| finding.has_directive = false);
    }

    /// None in a file without markers.
    fn is_marked(&self, id: ProcedureId, Statement { position, .. }: &Statement) -> Option<bool> {
        let Wanted::Lines(all) = self.whole.members[id.unit].wanted else { return None };
        Some(position.file == 0 && all.iter().any(|lines| lines.contains(&position.line)))
    }

    fn all_around(&self, id: ProcedureId) -> usize {
        self.around + self.around_calls.get(&id).unwrap_or(&0)
    }

    /// Gives the use of its body, and whether loops there may be shared.
    fn try_loop(
        &mut self,
        id: ProcedureId,
        statement: &Statement,
        the_loop: &Loop,
        usage: Use,
        is_open: bool,
    ) -> (Use, bool) {
        let (member, is_marked) = (self.whole.members[id.unit], self.is_marked(id, statement));
        let within = match usage {
            Use::Once => Use::Often,
            Use::Shared if !is_open && is_long(the_loop) => Use::Inside,
            _ => usage,
        };
        if !is_open
            || !member.is_editable
            || is_marked == Some(false)
            || (the_loop.is_implied && the_loop.site.is_none())
        {
            return (within, is_open);
        }
        let (verdict, is_doubtful) =
            self.judge(id, statement, the_loop, if is_marked.is_some() { None } else { Some(usage) });
        let is_shared = matches!(verdict, Verdict::Shared { .. });
        self.note(id, statement, the_loop, verdict);
        if is_shared && !is_doubtful {
            each_statement(&the_loop.body, &mut |inner| {
                if let Kind::Loop(the_loop) = &inner.kind {
                    self.note(id, inner, the_loop, Verdict::Inside);
                }
            });
        }
        (if is_shared { within.min(Use::Shared) } else { within }, !is_shared || is_doubtful)
    }

    fn note(&mut self, id: ProcedureId, statement: &Statement, the_loop: &Loop, verdict: Verdict) {
        let counter = the_loop.counted.as_ref().and_then(|counted| match counted.counter.address {
            Expr::Address(variable) => Some(self.whole.program.units[id.unit][variable].name.clone()),
            _ => None,
        });
        let (procedure, position) = (self.whole.program.procedure(id).name.clone(), statement.position);
        let migrates =
            !matches!(verdict, Verdict::Shared { .. }) && self.spread.loops.contains(&std::ptr::from_ref(statement));
        let has_directive = the_loop.has_directive;
        let finding = Finding { member: id.unit, procedure, position, counter, has_directive, verdict, migrates };
        self.findings.extend((!the_loop.is_implied || the_loop.site.is_some()).then_some(finding));
    }

    /// Also says whether the loops within a shared loop should be tried, for calls in which the original runs.
    /// A loop without `usage` is marked, and is shared whatever its size.
    fn judge(
        &mut self,
        id: ProcedureId,
        statement: &Statement,
        the_loop: &Loop,
        usage: Option<Use>,
    ) -> (Verdict, bool) {
        let whole = self.whole;
        let sequential = |obstacle| (Verdict::Sequential(reason(whole, obstacle)), false);
        let site = match site_of(whole, id, the_loop) {
            _ if usage == Some(Use::Never) => {
                return (Verdict::Sequential("nothing calls its procedure".into()), false);
            }
            Err(obstacle) => return sequential(obstacle),
            Ok(site) => site,
        };
        let is_hot = hot_lines(whole, id, statement).iter().any(|lines| lines.contains(&statement.position.line));
        if is_hot && !self.traces.contains_key(&std::ptr::from_ref(statement)) {
            whole.renew_budget();
        }
        let trace = self.traces.entry(statement).or_insert_with(|| whole.tracer.trace(id, statement).map(Rc::new));
        let trace = trace.clone();
        let whole_loop = trace.as_ref().map_err(Obstacle::clone).and_then(|trace| {
            let candidate = Candidate { whole, procedure: id, the_loop, site, trace };
            self.share(&candidate, statement, usage, || candidate.judge().map_err(|mut all| all.remove(0)))
        });
        let after_split = whole_loop.or_else(|obstacle| {
            let may_help = self.ranks.is_none() && CAUSES_OF_SPLITS.contains(&obstacle.cause);
            let Splitting { trace, sharing } = may_help
                .then(|| split(whole, id, statement, site, usage == Some(Use::Often)))
                .flatten()
                .ok_or(obstacle.clone())?;
            let candidate = Candidate { whole, procedure: id, the_loop, site, trace: &trace };
            let shared = self.share(&candidate, statement, usage, || Ok(sharing));
            shared.ok().filter(|(verdict, _)| matches!(verdict, Verdict::Shared { .. })).ok_or(obstacle)
        });
        let found = after_split.unwrap_or_else(sequential);
        if let (Verdict::Sequential(_) | Verdict::Small, Ok(trace)) = (&found.0, &trace) {
            self.migrate(&Candidate { whole, procedure: id, the_loop, site, trace }, statement, usage);
        }
        found
    }

    /// Adds the inspector of a sequential loop that is better off on the ranks that hold its arrays.
    fn migrate(&mut self, candidate: &Candidate, statement: &Statement, usage: Option<Use>) {
        let is_wanted = self.may_migrate
            && self.ranks == Some(Ok(()))
            && usage.is_none_or(|usage| usage == Use::Often)
            && !self.is_buried(candidate.procedure)
            && may_cross_ranks(candidate.trace, usage);
        let request = Request { position: statement.position, reach: Reach::RanksOrNothing, stand_in: StandIn::None };
        let sharing = is_wanted.then(|| candidate.judge_migration()).flatten();
        if sharing.is_some_and(|sharing| self.inspectors.add(candidate, &sharing, request).is_ok()) {
            self.spread.loops.insert(statement);
        }
    }

    /// So deep down a loop is short, and even a test that declines would slow it.
    fn is_buried(&self, id: ProcedureId) -> bool {
        self.all_around(id) + usize::from(self.around > 1) >= DEEPEST_SINGLE_LOOP
    }

    /// Adds the inspector of a loop that is worth it, and that `judge` finds a way to share.
    fn share(
        &mut self,
        candidate: &Candidate,
        statement: &Statement,
        usage: Option<Use>,
        judge: impl FnOnce() -> Result<Sharing, Obstacle>,
    ) -> Result<(Verdict, bool), Obstacle> {
        let (whole, id, trace) = (self.whole, candidate.procedure, candidate.trace);
        let is_buried = self.is_buried(id);
        let is_known_hot =
            hot_lines(whole, id, statement).iter().any(|lines| *lines.start() == statement.position.line);
        let is_halo = || (self.ranks != Some(Ok(())) && fills_halo(candidate)).then_some(Verdict::Small);
        let verdict = usage.and_then(|usage| is_not_worth_it(trace, usage, is_buried).or_else(is_halo));
        let reach = match verdict.filter(|verdict| !is_known_hot || *verdict != Verdict::Small) {
            // On rank 0, even a light loop would fetch all the pages that it touches.
            Some(Verdict::Small) if self.ranks == Some(Ok(())) && !is_buried && may_cross_ranks(trace, usage) => {
                Reach::RanksOrNothing
            }
            Some(verdict) => return Ok((verdict, false)),
            None if self.ranks == Some(Ok(())) => Reach::RanksIfItCan,
            None => Reach::Threads,
        };
        if self.ranks.is_some_and(|ranks| ranks.is_err() || usage.is_none()) && is_mostly_kernels(trace) {
            return Err(Obstacle::new("most of its work is in kernels, which ranks share"));
        }
        let added = judge().and_then(|sharing| {
            let needs_copies = sharing.scratch.iter().any(|scratch| matches!(scratch.copy, Copy::ThreadPrivate(_)));
            let is_cold = whole.is_asking && usage.is_some_and(|usage| usage != Use::Often) && trace.depth() < 2;
            if needs_copies && (is_cold || reach == Reach::RanksOrNothing) {
                return Err(Obstacle::new("threads would need copies of static variables for little work"));
            }
            let stand_in =
                if self.stand_in == StandIn::Sweep && has_reuse(trace) { StandIn::WithReuse } else { self.stand_in };
            let request = Request { position: statement.position, reach, stand_in };
            Ok((self.inspectors.add(candidate, &sharing, request)?, sharing))
        });
        match added {
            Err(_) if reach == Reach::RanksOrNothing => Ok((Verdict::Small, false)),
            Err(obstacle) => Err(obstacle),
            Ok((off_ranks, sharing)) => {
                let keys = sharing
                    .scratch
                    .iter()
                    .filter_map(|scratch| if let Copy::ThreadPrivate(key) = &scratch.copy { Some(key) } else { None });
                self.asked.extend(keys.cloned());
                // One pass of a deep nest may have more terms than a lane holds.
                let may_overflow =
                    sharing.deferral.lanes.iter().any(|lane| !lane.written.is_checked) && trace.depth() > 2;
                let ranks = self.ranks.map(|ranks| {
                    ranks.map_err(String::from).and(off_ranks.map_or(Ok(()), |obstacle| Err(reason(whole, obstacle))))
                });
                if ranks == Some(Ok(())) {
                    let written = |base| trace.accesses.iter().find(|access| access.base == base && access.is_write);
                    let written = sharing.shared.iter().filter_map(|base| written(*base));
                    self.spread
                        .arrays
                        .extend(written.map(|access| (access.name.to_string(), trace.targets(access.base))));
                    self.spread.loops.insert(statement);
                }
                let may_fail = (sharing.has_free_strips
                    && candidate.has_doubtful_strips(&sharing.shared, &sharing.scratch))
                    || trace.output.is_some()
                    || sharing.split.is_some()
                    || sharing.scratch.iter().any(|scratch| candidate.needs_block_size(scratch));
                Ok((shared(candidate, &sharing, ranks), sharing.has_blocks || may_overflow || may_fail))
            }
        }
    }
}

fn reason(whole: &Whole, Obstacle { why, place, .. }: Obstacle) -> String {
    why + &place.map_or(String::new(), |place| format!(", at {}", whole.program.describe(place)))
}

/// Those that a profile has of a statement's file.
fn hot_lines<'w>(whole: &'w Whole, id: ProcedureId, statement: &Statement) -> &'w [RangeInclusive<u32>] {
    if statement.position.file == 0 { whole.members[id.unit].hot } else { &[] }
}

fn shared(candidate: &Candidate, sharing: &Sharing, ranks: Option<Result<(), String>>) -> Verdict {
    let mut named = BTreeSet::new();
    let is_array =
        |base| candidate.trace.accesses.iter().any(|access| access.base == base && access.offset != 0.into());
    let (reductions, others): (Vec<_>, Vec<_>) = sharing.scratch.iter().partition(|scratch| scratch.is_reduced());
    let is_stepped = |scratch: &&Scratch| scratch.reduction.is_some_and(|own| own.reducer == Reducer::Induction);
    let reductions = reductions
        .into_iter()
        .filter(|scratch| !is_stepped(scratch))
        .map(|scratch| &scratch.name)
        .chain(&sharing.deferral.names);
    Verdict::Shared {
        wavefront: sharing.wavefront,
        in_order: sharing.in_order.clone(),
        scratch: others
            .into_iter()
            .filter(|scratch| is_array(scratch.base))
            .map(|scratch| scratch.name.clone())
            .collect(),
        reductions: reductions.filter(|name| named.insert(*name)).cloned().collect(),
        ranks,
    }
}
