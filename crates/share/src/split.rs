//! Splits a loop that cannot be shared whole into the [stages](crate::stages) of an [`ir::Split`], where that pays.

use crate::candidate::Candidate;
use crate::judge::Sharing;
use crate::shape::Shape;
use crate::stages::{Dependences, Parts, Variable, members};
use crate::whole::Whole;
use analyse::{Access, Atom, AtomId, LoopId, ObjectId, ProcedureId, Trace, each_statement};
use ir::{Handed, Kind, Loop, Position, Segment, Site, Split, Stage, Statement};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// In cycles of each iteration: a stage's own loop, and a variable in a row.
const STAGE_CYCLES: f64 = 6.0;
const HANDING_CYCLES: f64 = 4.0;
/// The shared stage must have this many times the work of all else.
const LEAST_LEAD: f64 = 1.5;

pub struct Splitting {
    /// Of the shared stage alone.
    pub trace: Trace,
    pub sharing: Sharing,
}

/// The runs of statements that no jump leaves or enters, each with the number of the cut that it begins at.
fn parts(the_loop: &Loop, site: &Site) -> Vec<(usize, Range<usize>)> {
    let (mut labels, mut jumps) = (HashMap::new(), Vec::new());
    for (k, outermost) in the_loop.body.iter().enumerate() {
        outermost.walk(&mut |statement| match statement.kind {
            Kind::Label(label) => _ = labels.insert(label, k),
            Kind::Goto(label) => jumps.push((label, k)),
            _ => {}
        });
    }
    let spans =
        jumps.into_iter().filter_map(|(label, from)| labels.get(&label).map(|to| (from.min(*to), from.max(*to))));
    let spans = Vec::from_iter(spans);
    let is_free = |(_, at): &(usize, usize)| spans.iter().all(|(first, last)| at <= first || at > last);
    let mut cuts = Vec::from_iter(site.cuts.iter().copied().enumerate().filter(is_free));
    cuts.dedup_by_key(|(_, at)| *at);
    let ends = cuts.iter().skip(1).map(|(_, at)| *at).chain([the_loop.body.len()]);
    cuts.iter().zip(ends).map(|(&(number, at), end)| (number, at..end)).filter(|(_, part)| !part.is_empty()).collect()
}

/// Of one iteration, for each part.
fn cycles(trace: &Trace) -> Vec<f64> {
    let mut all = Vec::from_iter(trace.parts.iter().map(|part| part.cycles));
    for id in trace.live_loops() {
        if let Some(part) = trace.nests[id.0].part {
            all[part] += trace.cycles(id) / trace.passes(Trace::ROOT).max(1.0);
        }
    }
    all
}

/// Loops within the stages in order are not shared, and the guess at their lengths may be far off.
fn pays(trace: &Trace, stages: &[Stage], split: &Split) -> bool {
    let (mut work, mut depths) = ([0.0; 2], [1; 2]);
    let side = |part: usize| usize::from(stages[part] == Stage::Shared);
    cycles(trace).into_iter().enumerate().for_each(|(part, cycles)| work[side(part)] += cycles);
    for (id, part) in trace.live_loops().into_iter().filter_map(|id| Some((id, trace.nests[id.0].part?))) {
        let depth = trace.around(id).into_iter().filter(|id| trace.is_long(*id)).count();
        depths[side(part)] = depth.max(depths[side(part)]);
    }
    let handings = split.segments.iter().map(|segment| segment.handed.len()).sum::<usize>();
    (depths[0] == 1 || depths[0] < depths[1])
        && work[1] >= LEAST_LEAD * (work[0] + 2.0 * STAGE_CYCLES + HANDING_CYCLES * handings as f64)
}

pub fn split(whole: &Whole, procedure: ProcedureId, statement: &Statement, site: &Site) -> Option<Splitting> {
    let Kind::Loop(the_loop) = &statement.kind else { return None };
    let (cuts, parts): (Vec<_>, Vec<_>) = parts(the_loop, site).into_iter().unzip();
    // Whoever looks at a program that ends midway would find the stages at different iterations.
    if !(2..=Parts::BITS as usize).contains(&parts.len()) || parts[0].start != 0 || whole.outlives_exit() {
        return None;
    }
    let starts = Vec::from_iter(parts.iter().map(|part| part.start));
    let survey = whole.splitter.trace_in_parts(procedure, statement, &starts, true).ok()?;
    let candidate = Candidate { whole, procedure, the_loop, site, trace: &survey };
    let prints = survey.parts.iter().any(|part| part.prints);
    if survey.stop.is_some()
        || (prints && (whole.prints_errno() || whole.has_odd_streams()))
        || !survey.is_long(Trace::ROOT)
    {
        return None;
    }
    let dependences = Dependences::new(&candidate, &parts);
    let stages = dependences.stages(&cycles(&survey))?;
    let split = segments(&candidate, &dependences.variables, &stages, &cuts, &parts)?;
    pays(&survey, &stages, &split).then_some(())?;
    let mut trace = whole.splitter.trace_in_parts(procedure, statement, &starts, false).ok()?;
    let in_order = keep_shared_stage(&mut trace, &stages, &dependences);
    let candidate = Candidate { trace: &trace, ..candidate };
    let mut sharing = candidate.judge().ok()?;
    for scratch in &mut sharing.scratch {
        let object = candidate.object(scratch.base);
        let is_it = |variable: &&Variable| Some(variable.object) == object;
        match dependences.variables.iter().find(is_it) {
            Some(variable) if variable.is_transient || holder(variable, &stages, 0) != Some(Stage::Shared) => {
                scratch.is_live = false
            }
            // The last stage would overwrite what a thread has left unset.
            Some(variable) if scratch.is_live && in_order.contains(&scratch.base) => {
                let is_whole = |own: &&Access| own.path.len() == 1 && own.bytes == (variable.bytes as i64).into();
                trace.accesses.iter().filter(is_whole).find(|own| own.is_write && own.base == scratch.base)?;
            }
            Some(_) => {}
            None if object.is_some_and(|object| dependences.temporaries.contains(&object)) => {}
            // A thread's copy would hide it from the other stages.
            None if in_order.contains(&scratch.base) => return None,
            None => {}
        }
    }
    let is_first = |k: &usize| stages[*k] != Stage::Shared && (*k == 0 || stages[k - 1] == Stage::Shared);
    sharing.in_order = (0..parts.len()).filter(is_first).map(|k| position(&the_loop.body[parts[k].clone()])).collect();
    sharing.in_order.dedup();
    sharing.split = Some(split);
    (!sharing.wavefront && sharing.deferral.bases.is_empty()).then_some(Splitting { trace, sharing })
}

fn position(part: &[Statement]) -> Position {
    let mut first = part[0].position;
    each_statement(part, &mut |own| {
        first = if own.position.file == first.file { first.min(own.position) } else { first }
    });
    first
}

/// The stage that has the value which a variable has before part `first`.
fn holder(variable: &Variable, stages: &[Stage], first: usize) -> Option<Stage> {
    members(variable.writers).filter(|k| *k < first || !variable.is_transient).last().map(|k| stages[k])
}

fn segments(
    candidate: &Candidate,
    variables: &[Variable],
    stages: &[Stage],
    cuts: &[usize],
    parts: &[Range<usize>],
) -> Option<Split> {
    let (mut split, body) = (Split { segments: Vec::new(), row_bytes: 0 }, &candidate.the_loop.body);
    let mut hand = |variable: &Variable, from: Stage| {
        let offset = split.row_bytes;
        split.row_bytes += variable.bytes.next_multiple_of(8);
        Handed { variable: variable.id, from, offset, bytes: variable.bytes }
    };
    let (mut segments, mut first, mut stale) = (Vec::new(), 0, BTreeMap::new());
    for run in stages.chunk_by(|a, b| a == b) {
        let (stage, own) = (run[0], (first..first + run.len()).fold(0, |all: Parts, k| all | 1 << k));
        let mut handed = Vec::new();
        for (k, variable) in variables.iter().enumerate() {
            let is_declared = |list: &[Statement]| {
                list.iter().any(|own| matches!(own.kind, Kind::Declare(id, _) if id == variable.id))
            };
            let from = holder(variable, stages, first).filter(|from| variable.users & own != 0 && *from != stage);
            let Some(from) = from else { continue };
            if is_declared(&body[parts[first].start..]) {
                return None;
            } else if stage == Stage::After && variable.writers >> first != 0 && !variable.is_transient {
                stale.insert(k, from);
            }
            handed.push(hand(variable, from));
        }
        segments.push(Segment { cut: cuts[first], stage, handed });
        first += run.len();
    }
    // The last stage must leave each variable as the whole iteration does.
    let handed = Vec::from_iter(stale.into_iter().map(|(k, from)| hand(&variables[k], from)));
    if !handed.is_empty() {
        let may_skip_end = body[parts.last()?.start..].iter().any(|own| matches!(own.kind, Kind::Label(_)));
        (!may_skip_end).then_some(())?;
        segments.push(Segment { cut: candidate.site.cuts.len(), stage: Stage::After, handed });
    }
    Some(Split { segments, row_bytes: split.row_bytes.max(8) })
}

/// Takes the other stages out of a trace, and gives the bases that they touch and any stage writes. To the rest, a variable that the first
/// hands on is one that each iteration sets at once.
fn keep_shared_stage(trace: &mut Trace, stages: &[Stage], dependences: &Dependences) -> BTreeSet<AtomId> {
    let is_shared = |part: Option<usize>| part.is_none_or(|part| stages[part] == Stage::Shared);
    let bases =
        |test: &dyn Fn(&&Access) -> bool| BTreeSet::from_iter(trace.accesses.iter().filter(test).map(|own| own.base));
    let in_order = &bases(&|own| !is_shared(own.part)) & &bases(&|own| own.is_write && own.part.is_some());
    let is_set_before = |own: &&Variable| members(own.writers).any(|k| stages[k] == Stage::Before);
    let handed = |object: ObjectId| dependences.variables.iter().filter(is_set_before).find(|own| own.object == object);
    let (mut kept, mut set) = (Vec::new(), BTreeSet::new());
    for mut access in std::mem::take(&mut trace.accesses) {
        let variable = if let Atom::Address(object) = trace.atoms[access.base] { handed(object) } else { None };
        if let Some(variable) = variable.filter(|_| is_shared(access.part)) {
            kept.extend(set.insert(access.base).then(|| access.whole_write(variable.bytes)));
            access.is_covered = true;
        }
        // The inspector must still know which loads its addresses rest on.
        kept.extend((is_shared(access.part) || (access.value.is_some() && variable.is_none())).then_some(access));
    }
    trace.accesses = kept;
    for id in (0..trace.nests.len()).map(LoopId) {
        trace.nests[id.0].cycles *= if is_shared(trace.nests[id.0].part) { 1.0 } else { 0.0 };
    }
    trace.nests[0].cycles -=
        (0..stages.len()).filter(|k| !is_shared(Some(*k))).map(|k| trace.parts[k].cycles).sum::<f64>();
    in_order
}
