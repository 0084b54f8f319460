//! Splits a loop that cannot be shared whole into the [stages](dependences) of an [`ir::Split`], where that pays.

mod aliases;
mod dependences;
mod parts;
mod stages;
mod stripes;
mod variables;

use crate::candidate::Candidate;
use crate::judge::Sharing;
use crate::shape::Shape;
use crate::whole::Whole;
use aliases::doubted;
use analyse::{Access, Atom, AtomId, Context, LoopId, Nest, ObjectId, Parts, ProcedureId, Trace, each_statement};
use dependences::Dependences;
use ir::{Handed, Kind, Position, Segment, Site, Split, Statement};
use parts::{Tree, members};
use stages::Stages;
use std::collections::BTreeSet;
use variables::Variable;

/// In cycles: a pass of the first stage's loop, a note with its recall, and a variable with each eight of its bytes.
const PASS_CYCLES: f64 = 4.0;
const NOTE_CYCLES: f64 = 10.0;
const VARIABLE_CYCLES: f64 = 2.0;
const WORD_CYCLES: f64 = 1.0;
/// The shared stage must have this many times the work of all else.
const LEAST_LEAD: f64 = 1.5;
/// How often a condition is taken to hold: as the trace does, and where the clock can correct the guess.
const USUAL_CHANCE: f64 = 0.5;
const LEAST_CHANCE: f64 = 0.06;

pub struct Splitting {
    /// Of the shared stage alone.
    pub trace: Trace,
    pub sharing: Sharing,
}

/// With `repeats`, the loop runs often enough to be timed both ways.
pub fn split(
    whole: &Whole,
    procedure: ProcedureId,
    statement: &Statement,
    site: &Site,
    repeats: bool,
) -> Option<Splitting> {
    let Kind::Loop(the_loop) = &statement.kind else { return None };
    let tree = Tree::new(the_loop).filter(|_| site.can_be_split)?;
    let survey = whole.splitter.trace_in_parts(procedure, statement, &tree.owners, true).ok()?;
    let candidate = Candidate { whole, procedure, the_loop, site, trace: &survey };
    let prints = survey.parts.iter().any(|part| part.prints);
    if survey.stop.is_some()
        || (prints && (whole.prints_errno() || whole.has_odd_streams()))
        || !survey.is_long(Trace::ROOT)
    {
        return None;
    }
    let mut dependences = Dependences::new(&candidate, &tree);
    let stages = dependences.stages(&cycles(&survey))?;
    let split = segments(&tree, &dependences, &stages)?;
    let costs = Costs { trace: &survey, tree: &tree, stages: &stages, split: &split };
    let is_timed = repeats && !survey.has_loose_arithmetic;
    let pays = costs.pays(USUAL_CHANCE) || (is_timed && costs.pays(LEAST_CHANCE));
    (pays && costs.keeps_long_loops() && costs.has_bounded_notes()).then_some(())?;
    let mut trace = whole.splitter.trace_in_parts(procedure, statement, &tree.owners, false).ok()?;
    let doubted = doubted_accesses(&Candidate { trace: &trace, ..candidate }, &stages)?;
    let in_order = keep_shared_stage(&mut trace, &stages, &dependences.variables);
    let candidate = Candidate { trace: &trace, ..candidate };
    let mut sharing = candidate.judge().ok()?;
    for scratch in &mut sharing.scratch {
        let object = candidate.object(scratch.base);
        match dependences.variables.iter().find(|variable| Some(variable.object) == object) {
            Some(variable) => scratch.is_live &= !variable.is_transient && variable.writers & stages.before == 0,
            None if object.is_some_and(|object| dependences.temporaries.contains(&object)) => {}
            // A thread's copy would hide it from the other stages.
            None if in_order.contains(&scratch.base) => return None,
            None => {}
        }
    }
    (!sharing.wavefront && sharing.deferral.bases.is_empty()).then_some(())?;
    sharing.deferral.parts_in_order = stages.before | stages.after;
    sharing.deferral.bases_in_order = doubted.iter().filter(|own| own.is_write).map(|own| own.base).collect();
    trace.accesses.extend(doubted);
    let is_first = |k: usize| !stages.is_shared(k) && tree.nodes[k].parent.is_none_or(|own| stages.is_shared(own));
    sharing.in_order =
        tree.runs(is_first, |_, _| true).iter().map(|run| position(tree.nodes[run[0]].statements)).collect();
    sharing.in_order.dedup();
    sharing.noted_bytes = costs.noted_bytes();
    sharing.split = Some(split);
    Some(Splitting { trace, sharing })
}

/// Those of the stages in order that the inspector must keep from the others. All through a base that is written count as writes.
fn doubted_accesses(candidate: &Candidate, stages: &Stages) -> Option<Vec<Access>> {
    let (all, mut found) = (candidate.by_base(), Vec::new());
    for base in doubted(candidate, stages)? {
        let is_write = all[&base].iter().any(|access| access.is_write);
        let in_order =
            all[&base].iter().filter(|own| !own.is_summary && own.part.is_some_and(|part| !stages.is_shared(part)));
        found.extend(in_order.map(|&access| {
            let mut access = access.clone();
            access.is_write = is_write;
            access
        }));
    }
    Some(found)
}

fn position(part: &[Statement]) -> Position {
    let mut first = part[0].position;
    each_statement(part, &mut |own| {
        first = if own.position.file == first.file { first.min(own.position) } else { first }
    });
    first
}

/// Of each part, in the whole loop.
fn cycles(trace: &Trace) -> Vec<f64> {
    let mut all = vec![0.0; trace.parts.len()];
    for id in trace.live_loops() {
        trace.nests[id.0].cycles_of_parts.iter().for_each(|(part, cycles)| all[*part] += cycles * trace.passes(id));
    }
    all
}

struct Costs<'c> {
    trace: &'c Trace,
    tree: &'c Tree<'c>,
    stages: &'c Stages,
    split: &'c Split,
}

impl Costs<'_> {
    /// Loops within the stages in order are not shared, and the guess at their lengths may be far off.
    fn keeps_long_loops(&self) -> bool {
        let (trace, mut depths) = (self.trace, [0, 1]);
        for id in trace.live_loops() {
            if let Some(part) = trace.nests[id.0].part.filter(|_| trace.is_long(id) && !trace.nests[id.0].is_implied) {
                let (depth, side) =
                    (trace.around(id).into_iter().filter(|id| trace.is_long(*id)).count(), self.stages.is_shared(part));
                depths[usize::from(side)] = depth.max(depths[usize::from(side)]);
            }
        }
        depths[0] < depths[1]
    }

    /// Each segment of the last stage, with its first part and the most times that it runs.
    fn notes(&self) -> impl Iterator<Item = (&Segment, usize, f64)> {
        self.split.after.iter().filter_map(|segment| {
            let part = self.tree.nodes.iter().position(|node| node.cut.id == segment.first)?;
            Some((segment, part, self.trace.passes(self.trace.parts[part].innermost?)))
        })
    }

    /// Each loop around a note must have a length that the inspector knows, or else walk through the program's own data.
    fn has_bounded_notes(&self) -> bool {
        let trace = self.trace;
        let is_bounded = |id: LoopId| {
            let Nest { bounds: Some([first, last, _]), counter: Some(counter), .. } = &trace.nests[id.0] else {
                return false;
            };
            let counts = |atom: AtomId| match &trace.atoms[atom] {
                Atom::Within(subscript, ..) => subscript.atoms().any(|own| own == *counter),
                _ => atom == *counter,
            };
            let walks =
                |access: &Access| access.path.last() == Some(&Context::Loop(id)) && access.offset.atoms().any(counts);
            (trace.is_bounded(first, false) && trace.is_bounded(last, false)) || trace.accesses.iter().any(walks)
        };
        let innermost = self.notes().filter_map(|(_, part, _)| trace.parts[part].innermost);
        innermost.flat_map(|id| trace.around(id)).all(|id| id == Trace::ROOT || is_bounded(id))
    }

    /// If what stands under conditions runs with this chance.
    fn pays(&self, chance: f64) -> bool {
        let (all, passes) = (cycles(self.trace), self.trace.passes(Trace::ROOT));
        let weight = |part: usize| if self.trace.parts[part].is_conditional { chance / USUAL_CHANCE } else { 1.0 };
        let work = |parts: Parts| members(parts).map(|part| all[part] * weight(part)).sum::<f64>();
        let handing = |segment: &Segment| {
            segment.handed.iter().map(|own| VARIABLE_CYCLES + WORD_CYCLES * own.bytes as f64 / 8.0).sum::<f64>()
        };
        let rows = passes * (PASS_CYCLES + self.split.shared.iter().map(handing).sum::<f64>());
        let notes = self.notes().map(|(segment, part, times)| {
            times * (NOTE_CYCLES + handing(segment)) * if self.trace.parts[part].is_conditional { chance } else { 1.0 }
        });
        work(self.stages.shared)
            >= LEAST_LEAD * (work(self.stages.before | self.stages.after) + rows + notes.sum::<f64>())
    }

    /// The most for each cycle of the shared stage.
    fn noted_bytes(&self) -> f64 {
        let all = cycles(self.trace);
        let bytes = self.notes().map(|(segment, _, times)| times * (8 + segment.bytes()) as f64).sum::<f64>();
        bytes / members(self.stages.shared).map(|part| all[part]).sum::<f64>()
    }
}

/// Gives them places from `offset` on.
fn lay_out<'v>(variables: impl Iterator<Item = &'v Variable>, mut offset: u64) -> Vec<Handed> {
    let place = |&Variable { id, bytes, .. }: &Variable| {
        let handed = Handed { variable: id, offset, bytes };
        offset = handed.end();
        handed
    };
    variables.map(place).collect()
}

fn segments(tree: &Tree, dependences: &Dependences, stages: &Stages) -> Option<Split> {
    let (mut split, variables) = (Split::default(), &dependences.variables);
    let segment = |run: &[usize], handed| Segment {
        first: tree.nodes[run[0]].cut.id,
        last: tree.nodes[run[run.len() - 1]].cut.id,
        handed,
    };
    let parts_of = |run: &[usize]| tree.within(run.iter().copied());
    let is_before = |k: usize| stages.before >> k & 1 == 1;
    for run in tree.runs(|k| tree.nodes[k].parent.is_none(), |a, b| is_before(a) == is_before(b)) {
        if is_before(run[0]) {
            split.before.push(segment(&run, Vec::new()));
            continue;
        }
        let comes_from_before = |variable: &&Variable| {
            let holder = members(variable.writers).rfind(|k| *k < run[0] || !variable.is_transient);
            variable.users & parts_of(&run) != 0 && holder.is_some_and(is_before)
        };
        let handed = Vec::from_iter(variables.iter().filter(comes_from_before));
        handed.iter().all(|own| dependences.declarer(own.object).is_none_or(|part| part < run[0])).then_some(())?;
        split.shared.push(segment(&run, lay_out(handed.into_iter(), split.row_bytes)));
        split.row_bytes = split.row_bytes.max(split.shared.last()?.bytes());
    }
    let is_noted = |variable: &&Variable| variable.writers & stages.after != variable.writers || variable.writers == 0;
    for run in stages.last_runs(tree) {
        let own = parts_of(&run);
        let is_outer =
            |variable: &&Variable| dependences.declarer(variable.object).is_none_or(|part| own >> part & 1 == 0);
        let handed = variables.iter().filter(|variable| variable.users & own != 0).filter(is_noted).filter(is_outer);
        split.after.push(segment(&run, lay_out(handed, 0)));
    }
    let lasts = |variable: &&Variable| !variable.is_transient && variable.users & stages.after != 0;
    split.kept = lay_out(variables.iter().filter(is_noted).filter(lasts), 0);
    Some(Split { row_bytes: split.row_bytes.max(8), ..split })
}

/// Takes the other stages out of a trace, and gives the bases that they touch and any stage writes. To the rest, a variable
/// that the first hands on is one that each iteration sets at once.
fn keep_shared_stage(trace: &mut Trace, stages: &Stages, variables: &[Variable]) -> BTreeSet<AtomId> {
    let is_shared = |part: Option<usize>| part.is_none_or(|part| stages.is_shared(part));
    let bases =
        |test: &dyn Fn(&&Access) -> bool| BTreeSet::from_iter(trace.accesses.iter().filter(test).map(|own| own.base));
    let in_order = &bases(&|own| !is_shared(own.part)) & &bases(&|own| own.is_write && own.part.is_some());
    let handed =
        |object: ObjectId| variables.iter().find(|own| own.object == object && own.writers & stages.before != 0);
    let (mut kept, mut set) = (Vec::new(), BTreeSet::new());
    for mut access in std::mem::take(&mut trace.accesses) {
        let variable = if let Atom::Address(object) = trace.atoms[access.base] { handed(object) } else { None };
        if let Some(variable) = variable.filter(|own| own.users & !stages.before != 0) {
            kept.extend(set.insert(access.base).then(|| access.whole_write(variable.bytes)));
            access.is_covered = true;
        }
        // The inspector must still know which loads its addresses rest on.
        kept.extend((is_shared(access.part) || (access.value.is_some() && variable.is_none())).then_some(access));
    }
    trace.accesses = kept;
    for nest in &mut trace.nests {
        nest.cycles -=
            nest.cycles_of_parts.iter().filter(|(part, _)| !stages.is_shared(**part)).map(|own| own.1).sum::<f64>();
    }
    in_order
}
