//! Writes a shared loop as the tables of `runtime/include/shared_loops.h`, and as the edits that call them.

mod choices;
mod coverage;
mod footprints;
mod lanes;
mod nodes;
mod sections;
mod steps;
mod text;

use crate::candidate::{Candidate, INNER};
use crate::constants::Known;
use crate::judge::Sharing;
use crate::scratch::{Copy, Scratch};
use crate::shape::Shape;
use crate::whole::Whole;
use crate::{Options, Plan, colours};
use analyse::{Atom, Context, LoopId, Obstacle, Poly, Trace};
use ir::{Edits, Position, Private, SharedLoop, SiteId};
use nodes::{Node, Nodes, Source};
use std::collections::BTreeMap;
use steps::{Leaf, Pace, Steps, Tree, Turn};

/// A row of `stayput_section`.
#[derive(Clone, Debug, Default)]
struct Section {
    base: Node,
    offset: Node,
    bytes: Node,
    terms: Vec<[Node; 2]>,
    is_write: bool,
    is_stable: bool,
    group: usize,
    is_start: bool,
    moves: Option<[Node; 2]>,
    meets: u64,
}

/// A row of `stayput_scratch`.
struct ScratchRow {
    base: Option<Node>,
    bytes: Option<Node>,
    unit: u64,
    tree: Tree,
    section: Option<usize>,
    is_live: bool,
    is_buffered: bool,
    original: Option<Source>,
}

/// The tables of one loop.
struct Tables<'t> {
    candidate: &'t Candidate<'t>,
    sharing: &'t Sharing,
    trace: &'t Trace,
    nodes: Nodes<'t>,
    steps: Steps,
    sections: Vec<Section>,
    trees: Vec<Tree>,
    scratch: Vec<ScratchRow>,
    is_checked: bool,
    /// The rest of `sections` and `trees` are footprints: first so many of the log's updates, and then of all else.
    proof: Proof,
    scatter_trees: usize,
    spreads: bool,
    stand_in: StandIn,
    is_coloured: bool,
    known: Known,
}

/// What the test of dependences uses of a loop's tables.
#[derive(Clone, Copy, Default)]
struct Proof {
    sections: usize,
    trees: usize,
    has_coarse_loops: bool,
}

/// Whether a loop is to run on ranks too.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Threads,
    RanksIfItCan,
    /// Threads alone would not pay.
    RanksOrNothing,
}

/// Where a loop lies, and where it is to run.
#[derive(Clone, Copy)]
pub struct Request {
    pub position: Position,
    pub reach: Reach,
    pub stand_in: StandIn,
}

/// What a loop on ranks is to the kernel that it lies in. The runtime has the same numbers.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum StandIn {
    #[default]
    None,
    /// It goes through its arrays once in each call, so the kernel could not make up for their trip.
    Sweep,
    WithReuse,
}

pub struct Inspectors<'i> {
    whole: &'i Whole<'i>,
    options: Options<'i>,
    edits: Vec<Edits>,
    text: String,
    count: usize,
    pub is_resident: bool,
    prints_on_ranks: bool,
    /// The numbers of the updates that loops defer from within calls.
    deferrable: Vec<(usize, SiteId)>,
    /// The C names of the symbols and exported functions that the text uses.
    declared: BTreeMap<Source, String>,
}

impl<'i> Inspectors<'i> {
    pub fn new(whole: &'i Whole, options: Options<'i>) -> Inspectors<'i> {
        let edits = vec![Edits::default(); whole.members.len()];
        Inspectors {
            whole,
            options,
            edits,
            text: String::new(),
            count: 0,
            is_resident: false,
            prints_on_ranks: false,
            deferrable: Vec::new(),
            declared: BTreeMap::new(),
        }
    }

    /// Gives the reason if ranks were to share it, and cannot.
    pub fn add(
        &mut self,
        candidate: &Candidate,
        sharing: &Sharing,
        Request { position, reach, stand_in }: Request,
    ) -> Result<Option<Obstacle>, Obstacle> {
        let (trace, (steps, sections, trees, scratch, proof, spreads)) = (candidate.trace, Default::default());
        let (nodes, is_checked) = (Nodes::new(candidate), self.options.check);
        let is_coloured = self.whole.is_for_ranks
            && !(sharing.wavefront || sharing.migrates)
            && trace.accesses.iter().any(|access| access.is_write && colours::is_coloured(trace, access));
        let mut tables = Tables {
            candidate,
            sharing,
            trace,
            nodes,
            steps,
            sections,
            trees,
            scratch,
            is_checked,
            proof,
            scatter_trees: 0,
            spreads,
            stand_in,
            is_coloured,
            known: candidate.known(sharing),
        };
        for id in tables.shared_loops() {
            if !trace.nests[id.0].bounds.iter().flatten().all(|bound| tables.nodes.can_reach_all(bound)) {
                return Err(Obstacle::new("its bounds cannot be read from here"));
            }
        }
        let scatters = tables.scatters();
        if let Some(obstacle) = &sharing.deferral.needs_owners
            && !(scatters.is_some() && tables.can_add_in_place())
        {
            return Err(obstacle.clone());
        }
        let footprints = match (reach != Reach::Threads).then(|| tables.footprints(scatters.is_some())) {
            Some(Err(obstacle)) if reach == Reach::RanksOrNothing => return Err(obstacle),
            other => other,
        };
        let guards = tables.add_dependences()?;
        let mut registered = Vec::new();
        for scratch in &sharing.scratch {
            let number = tables.scratch.len() as u32;
            if tables.add_scratch(scratch, guards.get(&scratch.base).copied())? {
                registered.extend(clause(scratch).map(|private| ir::Scratch { private, number }));
            }
        }
        let lanes = tables.lanes(self.number_called(sharing)?)?;
        let has_coarse_loops = tables.has_coarse_loops();
        tables.proof = Proof { sections: tables.sections.len(), trees: tables.trees.len(), has_coarse_loops };
        if tables.inspects_each_element() {
            tables.stand_in = StandIn::None;
        }
        scatters.iter().for_each(|kinds| tables.add_footprints(kinds));
        tables.scatter_trees = tables.trees.len() - tables.proof.trees;
        footprints.iter().flatten().for_each(|kinds| tables.add_footprints(kinds));
        tables.spreads = matches!(footprints, Some(Ok(_)));
        self.is_resident |= tables.spreads && !sharing.migrates;
        self.prints_on_ranks |= tables.spreads && !trace.rare_paths.is_empty();
        let name = format!("stayput_loop_{:08x}_{}", self.options.salt as u32, self.count);
        self.write(&name, &mut tables, &lanes, position);
        let unit = candidate.procedure.unit;
        self.edits[unit].loops.push(SharedLoop {
            site: candidate.site.id,
            inspector: name,
            inputs: tables.nodes.inputs.iter().filter_map(Source::at_site).collect(),
            private: sharing.scratch.iter().filter_map(clause).collect(),
            scratch: registered,
            read_only: sharing.read_only.clone(),
            constants: tables.known.values.clone(),
            apart: candidate.apart(sharing),
            reductions: sharing.scratch.iter().filter_map(|scratch| scratch.reduction).collect(),
            lanes: sharing.deferral.lanes.iter().map(|lane| lane.written).collect(),
            deferred: sharing.deferral.lane_of.clone(),
            wavefront: sharing.wavefront,
            split: sharing.split.clone(),
            outlined: candidate.outlined(sharing, !is_checked && tables.known.values.is_empty()),
            marks_end: tables.marks_end(),
        });
        trace.rare_paths.iter().for_each(|(unit, site, _)| _ = self.edits[*unit].turns.insert(*site));
        let callees = trace.callees.iter().filter(|id| id.unit == unit && self.whole.is_inlined(**id));
        self.edits[unit].inlined.extend(callees.map(|id| self.whole.program.procedure(*id).name.clone()));
        for (number, key) in (0..).zip(&self.deferrable).filter(|(_, key)| sharing.deferral.called.contains(key)) {
            self.edits[key.0].deferrable.insert(key.1, number);
        }
        self.count += 1;
        Ok(footprints.and_then(Result::err))
    }

    /// How many of a unit's loops have been added.
    pub fn added(&self, unit: usize) -> usize {
        self.edits[unit].loops.len()
    }

    /// For the loop that was added at this count, whose original has shared loops within it.
    pub fn keep_original(&mut self, unit: usize, count: usize) {
        self.edits[unit].loops[count].outlined.iter_mut().for_each(|outlined| outlined.replaces_original = false);
    }

    /// Gives a bit for each update that the loop defers from within a call.
    fn number_called(&mut self, sharing: &Sharing) -> Result<u64, Obstacle> {
        sharing.deferral.called.iter().try_fold(0, |bits, key| {
            let number = self.deferrable.iter().position(|known| known == key).unwrap_or(self.deferrable.len());
            let bit = 1u64.checked_shl(number as u32).ok_or(Obstacle::new("too many procedures add to sums"))?;
            self.deferrable.extend((number == self.deferrable.len()).then_some(*key));
            Ok(bits | bit)
        })
    }

    pub fn finish(mut self) -> Plan {
        for key in &self.whole.thread_private {
            for (unit, ..) in self.whole.declarations(key) {
                self.edits[unit].thread_private.insert(key.1.clone());
            }
        }
        if self.count == 0 {
            self.edits.fill(Edits::default());
        }
        Plan {
            edits: self.edits,
            inspectors: self.text,
            is_resident: self.is_resident,
            prints_on_ranks: self.prints_on_ranks,
            ..Plan::default()
        }
    }
}

fn clause(scratch: &Scratch) -> Option<Private> {
    if let Copy::Clause(private) = scratch.copy { Some(private) } else { None }
}

impl Tables<'_> {
    fn marks_end(&self) -> bool {
        self.is_checked || self.trace.depth() > 2
    }

    /// Those whose counters the runtime sets.
    fn shared_loops(&self) -> Vec<LoopId> {
        if self.sharing.wavefront { vec![Trace::ROOT, INNER] } else { vec![Trace::ROOT] }
    }

    /// What leads to an access from the head of the innermost shared loop.
    fn within<'p>(&self, path: &'p [Context]) -> &'p [Context] {
        path.get(self.shared_loops().len()..).unwrap_or_default()
    }

    fn has_coarse_loops(&self) -> bool {
        let coarse = Pace::EachIfFine;
        self.trees.iter().any(|tree| tree.around == coarse) || self.steps.0.iter().any(|step| step.0 == coarse.name())
    }

    /// Such a proof takes many calls to pay for, in which the kernel would have run.
    fn inspects_each_element(&self) -> bool {
        let depth = |id| self.trace.around(id).into_iter().filter(|id| self.trace.is_long(*id)).count();
        self.steps.0.iter().any(|step| step.0 == Pace::Each.name() && depth(LoopId(step.2)) == self.trace.depth())
    }

    /// The cycles of each loop, under the conditions that are known on entry.
    fn work(&mut self) -> Tree {
        let leaf = |id: LoopId| {
            let nest = &self.trace.nests[id.0];
            let path = self.simplified(&nest.path).into_iter().chain([steps::Turn::Loop(id, Pace::Whole)]).collect();
            (path, Leaf::Cycles(nest.cycles.round().clamp(1.0, 1e9) as u32))
        };
        let leaves: Vec<_> = self.trace.live_loops().into_iter().map(leaf).collect();
        self.steps.add(&mut self.nodes, &leaves, Pace::Whole)
    }

    /// Not zero if a path may be taken that the trace leaves out.
    fn is_excluded(&mut self) -> Node {
        let all = self.trace.exclusions.iter().map(|conditions| &conditions[..]);
        let mut any = self.nodes.any_of(all);
        // The copy reads the scalar of a reduction, which need not be allocated.
        let is_target =
            |scratch: &&Scratch| scratch.is_reduced() && matches!(scratch.copy, Copy::Clause(Private::Target(_)));
        for scratch in self.sharing.scratch.iter().filter(is_target) {
            let is_null = [Context::If(scratch.base.into(), false)];
            let is_null = self.nodes.any_of([&is_null[..]].into_iter());
            any = self.nodes.sum(any, is_null);
        }
        any
    }

    /// The bytes of the copies that OpenMP keeps on each thread's stack. The caller's also holds the locals twice.
    fn stack_bytes(&mut self) -> Node {
        let lengths: Vec<_> = self.sharing.scratch.iter().filter_map(clause).collect();
        let locals = self.trace.locals.iter().filter_map(|object| self.candidate.whole.program[*object].bytes);
        lengths.into_iter().fold(self.nodes.constant(locals.sum::<u64>() as i64), |sum, private| {
            match self.nodes.length(private) {
                Some(bytes) => self.nodes.sum(sum, bytes),
                None => sum,
            }
        })
    }
}

impl Tables<'_> {
    /// A path without the conditions on data, and with each loop taken whole.
    pub(super) fn simplified(&self, path: &[Context]) -> Vec<Turn> {
        let atoms = &self.trace.atoms;
        let is_data = |condition: &Poly| {
            let mut is_loaded = |atom| {
                matches!(atoms[atom], Atom::Load { .. } | Atom::Carried(..)) && !atoms.is_invariant(&atom.into())
            };
            atoms.is_unknown(condition) || atoms.any(condition, &mut is_loaded)
        };
        let turn = |context: &Context| match context {
            Context::If(condition, _) if is_data(condition) => Turn::Maybe,
            Context::If(condition, holds) => Turn::If(condition.clone(), *holds),
            Context::Loop(id) => Turn::Loop(*id, Pace::Whole),
        };
        let mut turns = Vec::from_iter(path.iter().map(turn));
        turns.dedup_by(|a, b| *a == Turn::Maybe && *b == Turn::Maybe);
        turns
    }
}

pub(super) fn or_none(number: Option<usize>) -> i64 {
    number.map_or(-1, |number| number as i64)
}
