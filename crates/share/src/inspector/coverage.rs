//! The dry run of a scratch array: its accesses in one iteration, in order, and as few of them as tell the same.

use super::sections::merged;
use super::steps::{Leaf, Pace, Tree, Turn};
use super::{ScratchRow, Section, Tables, clause};
use crate::scratch::{Copy, Scratch};
use crate::shape::{Shape, loops_of};
use analyse::{Access, Atom, Context, LoopId, Obstacle, Poly};
use std::collections::BTreeSet;

/// The most bytes that one mark of a dry run stands for.
const WIDEST_UNIT: u64 = 16;

impl Tables<'_> {
    /// `guard` is the section that keeps other pointers away. Says whether threads must tell the runtime of their copies.
    pub(super) fn add_scratch(&mut self, scratch: &Scratch, guard: Option<usize>) -> Result<bool, Obstacle> {
        let object = self.candidate.object(scratch.base);
        let length = object.and_then(|object| self.candidate.whole.program[object].bytes);
        let bytes = match (length, clause(scratch)) {
            (Some(bytes), _) => Some(self.nodes.constant(bytes as i64)),
            (_, private) => private.and_then(|private| self.nodes.length(private)),
        };
        let is_buffered = object.is_none() && bytes.is_none();
        let block = clause(scratch).filter(|_| self.candidate.needs_block_size(scratch));
        let bytes = bytes.or_else(|| self.nodes.block_size(block?));
        let needs_dry_run = scratch.needs_dry_run() || is_buffered;
        if !needs_dry_run && guard.is_none() {
            return Ok(false);
        }
        let original = object
            .filter(|_| matches!(scratch.copy, Copy::ThreadPrivate(_)))
            .map(|object| self.nodes.far_source(object));
        let has_original = self.nodes.can_reach_all(&scratch.base.into()) && !matches!(original, Some(None));
        if !has_original && (scratch.is_live || guard.is_some() || object.is_none()) {
            return Err(Obstacle::new(&format!("the original of `{}` cannot be reached from here", scratch.name)));
        }
        // A scalar whose address is passed on would have to stay in memory.
        let is_small = length.is_some_and(|bytes| bytes <= 16) && original.is_none();
        let is_copied = needs_dry_run && has_original && (scratch.is_live || !is_small);
        let base = (is_copied || guard.is_some()).then(|| self.nodes.atom(scratch.base));
        let accesses = Vec::from_iter(
            self.trace.accesses.iter().filter(|access| access.base == scratch.base && !access.is_covered),
        );
        let divisors = accesses.iter().flat_map(|access| [access.offset.divisor(), access.bytes.divisor()]);
        let unit = divisors.fold(WIDEST_UNIT, num_integer::gcd);
        let tree = if needs_dry_run && !(is_buffered && bytes.is_some()) {
            self.dry_run(scratch, &accesses)
        } else {
            Tree::default()
        };
        let is_copied = is_copied || (needs_dry_run && guard.is_some());
        let (is_live, original) = (scratch.is_live && needs_dry_run, original.flatten().filter(|_| is_copied));
        self.scratch.push(ScratchRow { base, bytes, unit, tree, section: guard, is_live, is_buffered, original });
        Ok(is_copied)
    }

    /// What is covered needs no look: the write that covers it has been marked, and lies in the same buffer.
    fn dry_run(&mut self, scratch: &Scratch, accesses: &[&Access]) -> Tree {
        let loops = BTreeSet::from_iter(accesses.iter().flat_map(|access| loops_of(self.within(&access.path))));
        let whole = BTreeSet::from_iter(loops.into_iter().filter(|id| self.can_take_whole(*id, accesses)));
        let turn = |context: &Context| match context {
            Context::If(condition, holds) => Turn::If(condition.clone(), *holds),
            Context::Loop(id) => Turn::Loop(*id, if whole.contains(id) { Pace::Whole } else { Pace::Each }),
        };
        let atoms = &self.trace.atoms;
        let varies = |atom| matches!(atoms[atom], Atom::Counter(id) if whole.contains(&id));
        let is_alike = |a: &&Access, b: &&Access| {
            a.path == b.path
                && a.offset.symbolic() == b.offset.symbolic()
                && [a, b].iter().all(|access| access.bytes.as_constant().is_some())
        };
        let mut leaves = Vec::new();
        // No read among neighbours is covered by a write among them, so the reads may go first.
        for (run, is_write) in accesses.chunk_by(is_alike).flat_map(|run| [(run, false), (run, true)]) {
            let spans = run.iter().filter(|access| access.is_write == is_write).map(|access| {
                (access.offset.constant(), access.offset.constant().saturating_add(access.bytes.constant()))
            });
            for (first, end) in merged(spans.collect(), 0) {
                let (offset, bytes) = (run[0].offset.symbolic().plus(first), run[0].bytes.symbolic().plus(end - first));
                let section = self.section(scratch.base, &offset, &bytes, &varies);
                self.sections.push(Section { is_write, ..section });
                leaves.push((
                    self.within(&run[0].path).iter().map(turn).collect(),
                    Leaf::Section(self.sections.len() - 1),
                ));
            }
        }
        self.steps.add(&mut self.nodes, &leaves, Pace::Whole)
    }

    /// Whether one pass can stand for all: they are all the same, or their order does not matter and the counter only
    /// appears as a term of offsets.
    fn can_take_whole(&self, id: LoopId, accesses: &[&Access]) -> bool {
        let (trace, nest) = (self.trace, &self.trace.nests[id.0]);
        let inside = Vec::from_iter(accesses.iter().filter(|access| access.path.contains(&Context::Loop(id))));
        let mut others: Vec<&Poly> = inside.iter().map(|access| &access.bytes).collect();
        for context in inside.iter().flat_map(|access| access.path.iter().skip(nest.path.len() + 1)) {
            match context {
                Context::If(condition, _) => others.push(condition),
                Context::Loop(inner) => {
                    let inner = &trace.nests[inner.0];
                    let exits = inner.exits.iter().flatten().filter_map(|context| {
                        if let Context::If(condition, _) = context { Some(condition) } else { None }
                    });
                    others.extend(inner.bounds.iter().flatten().chain(exits));
                }
            }
        }
        let others = BTreeSet::from_iter(others);
        let uses = |polys: &mut dyn Iterator<Item = &Poly>| {
            trace
                .needs(polys)
                .into_iter()
                .any(|atom| matches!(trace.atoms[atom], Atom::Counter(of) | Atom::Carried(of, _) if of == id))
        };
        if uses(&mut others.into_iter()) || !nest.exits.is_empty() {
            return false;
        }
        let Some(counter) = nest.counter.filter(|_| uses(&mut inside.iter().map(|access| &access.offset))) else {
            return !uses(&mut inside.iter().map(|access| &access.offset));
        };
        let is_term = |access: &&&Access| {
            let (stride, rest) = (access.offset.coefficient(counter), access.offset.keeping(|atom| atom != counter));
            !uses(&mut [&stride, &rest].into_iter())
                && !stride.atoms().any(|atom| matches!(trace.atoms[atom], Atom::Counter(_)))
        };
        nest.bounds.iter().any(|bounds| bounds[2].as_constant().is_some_and(|step| step.abs() == 1))
            && inside.iter().all(|access| access.is_write == inside[0].is_write)
            && inside.iter().all(is_term)
    }
}
