//! Exact dataflow (Feautrier, "Dataflow analysis of array and scalar references", 1991).
//!
//! Looking back from each read finds the write that it sees. Looking ahead from each access finds the next write,
//! which gives the anti- and output dependences, and the writes that nothing follows.

mod nearest;

use super::context::parameters::Parameters;
use super::context::scope::Draft;
use crate::{Access, Dataflow, Home, VarId, Variable, names};
use isl::{Dim, Map, Result, UnionMap};
use nearest::{Writer, Writers};
use std::collections::BTreeSet;

/// The place of each draft among its neighbours, at each depth.
pub fn positions(drafts: &[Draft]) -> Vec<Vec<usize>> {
    let mut all: Vec<Vec<usize>> = Vec::new();
    for (k, draft) in drafts.iter().enumerate() {
        let mut position = Vec::new();
        if let Some(previous) = all.last() {
            let shared = draft.shared_loops(&drafts[k - 1]);
            position.extend(&previous[..=shared]);
            position[shared] += 1;
        }
        position.resize(draft.loops.len() + 1, 0);
        all.push(position);
    }
    all
}

/// The relation of an access of statement `k`, with the names of a kernel.
pub fn named(access: &Access, k: usize) -> Result<Map> {
    access.relation.set_name(Dim::In, &format!("S{k}"))?.set_name(Dim::Out, &format!("V{}", access.variable.0))
}

/// The index of the statement on one side of `map`.
pub fn statement(map: &Map, side: Dim) -> Result<usize> {
    names::statement(&map.name(side)?)
}

/// Whether `map` relates instances that agree in the first `level` dimensions and differ in the next.
pub fn is_carried(map: &Map, level: usize) -> Result<bool> {
    let outer = same_outer(map, level)?;
    Ok(!outer.is_subset(&outer.equate(Dim::In, level, Dim::Out, level)?)?)
}

/// The pairs of `map` that agree in the first `count` dimensions.
pub fn same_outer(map: &Map, count: usize) -> Result<Map> {
    (0..count).try_fold(map.clone(), |map, d| map.equate(Dim::In, d, Dim::Out, d))
}

pub fn written(drafts: &[Draft]) -> BTreeSet<VarId> {
    drafts
        .iter()
        .flat_map(|draft| &draft.accesses)
        .filter(|access| access.write)
        .map(|access| access.variable)
        .collect()
}

pub struct Analysis<'a> {
    drafts: &'a [Draft],
    parameters: &'a Parameters,
    positions: Vec<Vec<usize>>,
}

/// Dependences, and the accesses that have none.
pub struct Found {
    pub dependences: UnionMap,
    pub alone: UnionMap,
}

impl<'a> Analysis<'a> {
    pub fn new(drafts: &'a [Draft], parameters: &'a Parameters) -> Analysis<'a> {
        Analysis { drafts, parameters, positions: positions(drafts) }
    }

    fn each_access(&self) -> impl Iterator<Item = (usize, &'a Access)> {
        self.drafts.iter().enumerate().flat_map(|(k, draft)| draft.accesses.iter().map(move |access| (k, access)))
    }

    fn accesses(&self, wanted: impl Fn(&Access) -> bool) -> Result<UnionMap> {
        let mut wanted = self.each_access().filter(|(_, access)| wanted(access));
        wanted.try_fold(UnionMap::empty()?, |all, (k, access)| all.union(&named(access, k)?.to_union()?))?.coalesce()
    }

    pub fn writes(&self, variable: VarId) -> Result<UnionMap> {
        self.accesses(|access| access.variable == variable && access.write)
    }

    fn writers(&self, variable: VarId) -> Result<Vec<Writer<'_>>> {
        let mut writers: Vec<Writer> = Vec::new();
        for (k, access) in self.each_access().filter(|(_, access)| access.variable == variable && access.write) {
            let instances = access.relation.reverse()?;
            match writers.last_mut().filter(|writer| writer.statement == k) {
                Some(writer) => writer.instances = writer.instances.union(&instances)?.coalesce()?,
                None => writers.push(Writer { statement: k, position: &self.positions[k], instances }),
            }
        }
        Ok(writers)
    }

    /// For each `wanted` access of `variable`, the nearest write before it, or after it if `ahead` is set.
    fn nearest_write(&self, variable: VarId, wanted: impl Fn(usize, &Access) -> bool, ahead: bool) -> Result<Found> {
        let writers = Writers::new(self.writers(variable)?, ahead)?;
        let (mut dependences, mut alone) = (UnionMap::empty()?, UnionMap::empty()?);
        for (k, access) in self.each_access().filter(|(k, access)| access.variable == variable && wanted(*k, access)) {
            let (found, relation) = writers.nearest(&access.relation, &self.positions[k])?;
            for (writer, map) in found {
                let map = map.set_name(Dim::In, &format!("S{k}"))?.set_name(Dim::Out, &format!("S{writer}"))?;
                dependences = dependences.union(&if ahead { map } else { map.reverse()? }.to_union()?)?;
            }
            if access.write || !ahead {
                alone = alone.union(&named(&Access { relation, ..access.clone() }, k)?.to_union()?)?;
            }
        }
        Ok(Found { dependences: self.parameters.prune_all(&dependences)?, alone: self.parameters.prune_all(&alone)? })
    }

    /// From writes to the reads that see them, and the reads that see none.
    pub fn flow(&self, variable: VarId) -> Result<Found> {
        self.nearest_write(variable, |_, access| !access.write, false)
    }

    /// The writes that no other follows.
    pub fn last_writes(&self, variable: VarId) -> Result<UnionMap> {
        Ok(self.nearest_write(variable, |_, access| access.write, true)?.alone)
    }

    /// From accesses to the next write, and the writes that no other follows.
    fn next_writes(&self, variable: VarId) -> Result<Found> {
        let is_also_written = |k: usize, read: &Access| {
            let mut writes =
                self.drafts[k].accesses.iter().filter(|access| access.write && access.variable == variable);
            writes.any(|write| write.relation.plain_is_equal(&read.relation) == Ok(true))
        };
        self.nearest_write(variable, |k, access| access.write || !is_also_written(k, access), true)
    }

    pub fn dataflow(&self, variables: &[Variable]) -> Result<Dataflow> {
        let written = written(self.drafts);
        let is_program = |variable: VarId| variables[variable.0].home == Home::Program;
        let mut live_in = self.accesses(|access| !written.contains(&access.variable) && is_program(access.variable))?;
        let (mut flow, mut all, mut live_out) = (Vec::new(), UnionMap::empty()?, UnionMap::empty()?);
        for variable in written {
            let (back, ahead) = (self.flow(variable)?, self.next_writes(variable)?);
            all = all.union(&back.dependences)?.union(&ahead.dependences)?;
            if is_program(variable) {
                live_in = live_in.union(&back.alone)?;
                live_out = live_out.union(&ahead.alone)?;
            }
            flow.push((variable, back.dependences));
        }
        Ok(Dataflow { flow, all: self.parameters.prune_all(&all)?, live_in, live_out })
    }
}
