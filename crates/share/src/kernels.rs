//! Predicts where a polyhedral kernel beats shared loops. A shared loop runs as fast on each thread as the user's own,
//! and costs next to nothing to plan. So a kernel must gain by more than threads: by reuse, by another order of loops, by
//! vectors where compilers make none, or where no loop can be shared at all.

use crate::candidate::{Candidate, crossing_jump};
use crate::deferral::Purpose;
use crate::shape::{Shape, loops_of};
use crate::whole::Whole;
use crate::{Member, Outside, Wanted};
use analyse::{Access, Atom, AtomId, LoopId, Pointers, ProcedureId, Program, Trace, each_statement};
use ir::{Class, Kind, Loop, Statement, Unit};
use std::collections::HashSet;
use std::ops::RangeInclusive;

/// The distinct accesses to arrays in a nest that exact dataflow is quick for.
const MOST_ACCESSES: usize = 64;
/// With more cycles for each access than this, arithmetic sets the pace, and no order of loops changes it.
const MOST_CYCLES_FOR_AN_ACCESS: f64 = 2.5;

/// The lines of the unit's own file in which a kernel is predicted to beat shared loops. Each range is whole statements.
pub fn kernel_lines(unit: &Unit) -> Vec<RangeInclusive<u32>> {
    let (wanted, outside) = (Wanted::All, Outside::default());
    let members = [Member {
        unit,
        wanted,
        hot: &[],
        local_kernels: &[],
        is_editable: true,
        is_loose: false,
        clones: false,
        nests_procedures: false,
        reassociates: false,
        checksum: "",
    }];
    let program = Program::new(vec![unit], &outside);
    let pointers = Pointers::new(&program);
    let mut finder = Finder { whole: &Whole::new(&members, &program, &pointers), lines: Vec::new() };
    for id in program.procedures() {
        let procedure = program.procedure(id);
        finder.list(id, &procedure.body, !procedure.is_entry);
    }
    finder.lines
}

struct Finder<'f> {
    whole: &'f Whole<'f>,
    lines: Vec<RangeInclusive<u32>>,
}

/// The best that can be done for some loop in a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prospect {
    None,
    /// Nothing can be shared, but a kernel has ways of its own with scatters and with array statements.
    Slight,
    Good,
    /// A shared loop adds up a sweep's floating sum, for which a kernel around it has no better way.
    Sums,
}

impl Finder<'_> {
    /// `is_hot` unless it is known to run once.
    fn list(&mut self, id: ProcedureId, list: &[Statement], is_hot: bool) -> Prospect {
        // An array statement with a site is judged by that loop alone, and not by those before it that show its loads.
        let last_line = |statement: &Statement| match &statement.kind {
            Kind::Loop(the_loop) if the_loop.is_implied => the_loop.site.as_ref().map(|site| site.last_line),
            _ => None,
        };
        let lines: HashSet<_> =
            list.iter().flat_map(|statement| statement.position.line..=last_line(statement).unwrap_or(0)).collect();
        let each = |statement: &Statement| match &statement.kind {
            _ if last_line(statement).is_none() && lines.contains(&statement.position.line) => None,
            Kind::Loop(the_loop) => Some(self.nest(id, statement, the_loop, is_hot)),
            _ => statement.lists().into_iter().map(|inner| self.list(id, inner, is_hot)).max(),
        };
        list.iter().filter_map(each).max().unwrap_or(Prospect::None)
    }

    fn nest(&mut self, id: ProcedureId, statement: &Statement, the_loop: &Loop, is_hot: bool) -> Prospect {
        let is_closed = crossing_jump(the_loop, self.whole.program.procedure(id)).is_none();
        let trace = self.whole.tracer.trace(id, statement).ok().filter(|trace| is_closed && trace.depth() > 0);
        let Some(trace) = trace else { return self.list(id, &the_loop.body, true) };
        let candidate = the_loop.site.as_ref().map(|site| Candidate {
            whole: self.whole,
            procedure: id,
            the_loop,
            site,
            trace: &trace,
        });
        let sharing = candidate.filter(|_| trace.is_long(Trace::ROOT)).and_then(|candidate| candidate.judge().ok());
        let has = |purpose| sharing.as_ref().is_some_and(|sharing| sharing.deferral.has(purpose));
        if has(Purpose::Terms) && trace.depth() > 1 {
            return Prospect::Sums;
        }
        // The lists of a kernel need no serial part, where it can have them.
        let is_shared =
            sharing.as_ref().is_some_and(|sharing| !sharing.wavefront || !is_light(&trace)) && !has(Purpose::Log);
        let arrays = arrays(&trace);
        let is_plain = trace.exclusions.is_empty() && trace.rare_paths.is_empty() && arrays.len() <= MOST_ACCESSES;
        let computes = arrays.iter().any(|access| !access.is_write);
        // An array statement that can be shared already runs in the order of its elements.
        let may_gain = is_plain && computes && !(is_shared && the_loop.is_implied);
        let is_better =
            may_gain && is_affine(&trace) && is_light(&trace) && has_better_order(&trace, is_shared, is_hot);
        let is_better = is_better || (may_gain && is_shared && is_hot && !has(Purpose::Terms) && gains_vectors(&trace));
        let has_sums =
            || trace.accesses.iter().any(|access| access.update.is_some() && trace.atoms.is_invariant(&access.offset));
        let before = self.lines.len();
        let within =
            if is_shared || (is_better && !has_sums()) { Prospect::Good } else { self.list(id, &the_loop.body, true) };
        if is_better && within != Prospect::Sums {
            self.lines.truncate(before);
            self.take(statement, the_loop);
            return Prospect::Good;
        }
        let has_work = scatters(&trace) && trace.is_long(Trace::ROOT) && (trace.depth() > 1 || !is_light(&trace));
        if within >= Prospect::Good || !(is_plain && is_hot && !has_tables(&trace) && (the_loop.is_implied || has_work))
        {
            return within;
        }
        self.lines.truncate(before);
        self.take(statement, the_loop);
        Prospect::Slight
    }

    fn take(&mut self, statement: &Statement, the_loop: &Loop) {
        let mut last = the_loop.site.as_ref().map_or(0, |site| site.last_line);
        each_statement(std::slice::from_ref(statement), &mut |inner| last = last.max(inner.position.line));
        self.lines.extend((statement.position.file == 0).then_some(statement.position.line..=last));
    }
}

/// The distinct accesses whose address varies.
fn arrays(trace: &Trace) -> Vec<&Access> {
    let mut seen = HashSet::new();
    let varies = |access: &&Access| !trace.atoms.is_invariant(&(&access.offset + &access.base.into()));
    trace
        .accesses
        .iter()
        .filter(varies)
        .filter(|access| seen.insert((access.base, &access.offset, access.is_write)))
        .collect()
}

/// A kernel works on a copy of each.
fn has_tables(trace: &Trace) -> bool {
    trace.accesses.iter().any(|access| !trace.atoms.is_invariant(&access.base.into()))
}

/// Whether it adds floating values to elements at subscripts from data, which a kernel sorts by their owners.
fn scatters(trace: &Trace) -> bool {
    let is_real = |access: &Access| matches!(access.class, Class::Real | Class::Complex);
    trace.accesses.iter().any(|access| {
        access.is_write
            && is_real(access)
            && trace.is_tied(&access.offset, Trace::ROOT)
            && !trace.is_bounded(&access.offset, false)
    })
}

/// Whether a floating scalar carries a value, which keeps a kernel's iterations in order too.
fn adds_up(trace: &Trace) -> bool {
    let scalars =
        || trace.accesses.iter().filter(|access| access.class == Class::Real && access.offset.as_constant().is_some());
    let written =
        HashSet::<_>::from_iter(scalars().filter(|access| access.is_write).map(|access| (access.base, &access.offset)));
    scalars().any(|access| !access.is_write && !access.is_covered && written.contains(&(access.base, &access.offset)))
}

fn is_simple(trace: &Trace, atom: AtomId) -> bool {
    matches!(trace.atoms[atom], Atom::Counter(_)) || trace.atoms.is_invariant(&atom.into())
}

fn is_affine(trace: &Trace) -> bool {
    has_subscripts_of(trace, &|atom| is_simple(trace, atom))
}

/// Whether all loops are counted, and `is_allowed` holds for all that subscripts are sums and products of.
fn has_subscripts_of(trace: &Trace, is_allowed: &dyn Fn(AtomId) -> bool) -> bool {
    let has_bounds = |id: &LoopId| {
        trace.nests[id.0].bounds.iter().any(|bounds| {
            bounds[2].as_constant().is_some()
                && trace.is_bounded(&bounds[0], false)
                && trace.is_bounded(&bounds[1], false)
        })
    };
    let is_plain = |access: &&Access| trace.levels(access).1.iter().all(|offset| offset.atoms().all(is_allowed));
    trace.live_loops().iter().all(|id| has_bounds(id) && trace.nests[id.0].exits.is_empty())
        && arrays(trace).iter().all(is_plain)
}

fn is_light(trace: &Trace) -> bool {
    let varying = trace.accesses.iter().filter(|access| access.offset.as_constant().is_none());
    let accesses: f64 = varying.filter_map(|access| loops_of(&access.path).last()).map(|id| trace.passes(id)).sum();
    trace.live_loops().into_iter().map(|id| trace.cycles(id)).sum::<f64>() <= MOST_CYCLES_FOR_AN_ACCESS * accesses
}

/// Whether compilers leave the nest scalar, and a kernel does not: for a wrap or a clamp at the ends of its rows, for
/// a square root that may set `errno`, or because it only accumulates in its innermost loop, from elements that it reads again and again.
fn gains_vectors(trace: &Trace) -> bool {
    let depth = trace.depth();
    let deepest = deepest(trace);
    let moves = |access: &Access, id: &LoopId| trace.atoms.varies_with(&access.offset, *id);
    let is_data = |atom| {
        matches!(trace.atoms[atom], Atom::Load { .. }) && trace.atoms.loops(atom).iter().any(|id| trace.is_long(*id))
    };
    let is_piecewise = |atom: AtomId| {
        !trace.atoms.is_unknown(&atom.into())
            && !trace
                .atoms
                .any(&atom.into(), &mut |part| is_data(part) || matches!(trace.atoms[part], Atom::Carried(..)))
    };
    if depth < 2 || trace.has_loose_arithmetic || has_tables(trace) || !has_subscripts_of(trace, &is_piecewise) {
        return false;
    }
    let has_boundary = |access: &&Access| {
        let is_edge = |atom: AtomId, id| {
            matches!(trace.atoms[atom], Atom::Select(..) | Atom::Binary(..)) && trace.atoms.loops(atom).contains(id)
        };
        trace.long_loops(access).last().is_some_and(|id| access.offset.atoms().any(|atom| is_edge(atom, id)))
    };
    let is_read_again = |access: &&Access| {
        let (loops, stride) = (trace.long_loops(access), |id: &LoopId| {
            trace.nests[id.0].counter.map(|counter| access.offset.coefficient(counter))
        });
        let slides = |id: &LoopId| loops.iter().any(|other| other != id && stride(other) == stride(id));
        if access.is_write {
            loops.last().is_some_and(|id| !moves(access, id))
        } else {
            loops.iter().any(|id| !moves(access, id) || slides(id))
        }
    };
    let adds_reals = deepest.iter().any(|access| access.class == Class::Real);
    deepest.iter().any(has_boundary) || trace.takes_roots || (adds_reals && deepest.iter().all(is_read_again))
}

fn deepest(trace: &Trace) -> Vec<&Access> {
    let depth = trace.depth();
    arrays(trace).into_iter().filter(|access| trace.long_loops(access).len() == depth).collect()
}

fn uses(trace: &Trace, access: &Access, id: LoopId) -> bool {
    trace.levels(access).1.iter().any(|offset| trace.atoms.varies_with(offset, id))
}

/// Whether each element is used again and again, as in a product or in the steps of a stencil.
pub fn has_reuse(trace: &Trace) -> bool {
    let is_reused = |access: &&Access| trace.long_loops(access).into_iter().any(|id| !uses(trace, access, id));
    let deepest = deepest(trace);
    !deepest.is_empty() && deepest.iter().all(is_reused)
}

fn has_better_order(trace: &Trace, is_shared: bool, is_hot: bool) -> bool {
    let (depth, arrays, deepest, has_reuse) = (trace.depth(), arrays(trace), deepest(trace), has_reuse(trace));
    let walks_across = |access: &&&Access| {
        let loops = trace.long_loops(access);
        loops.split_last().is_some_and(|(last, outer)| {
            uses(trace, access, *last) && outer.iter().any(|id| trace.walks_along(access, *id))
        })
    };
    let is_transposed = (3..=MOST_ACCESSES / 4).contains(&deepest.len())
        && 2 * deepest.iter().filter(walks_across).count() > deepest.len();
    match is_shared {
        true => (has_reuse && depth > 2) || (is_transposed && is_hot && !has_tables(trace)),
        false => {
            depth > 1 && !adds_up(trace) && (has_reuse || is_transposed) && arrays.iter().any(|access| access.is_write)
        }
    }
}
