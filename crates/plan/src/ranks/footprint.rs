//! What a rank reads from before a kernel and what it leaves behind, as boxes.
//!
//! With these the runtime can tell which rank holds each value after a call, and so leave it there for the next.

use super::transfer::by_statement;
use super::{Spread, Territory};
use crate::Range;
use crate::scope::Scope;
use isl::{Dim, Result, Set, UnionMap};
use region::{Home, Kernel, VarId};

/// A box of one of the program's variables, in the corners of a rank.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub variable: VarId,
    /// Whether the rank is the last to write it. Otherwise it reads it, before any write.
    pub written: bool,
    /// Whether that is true of every element. If not, it is true of some of them.
    pub exact: bool,
    pub sides: Vec<Range>,
    /// The parameters for which it counts, where its sides do not say so.
    pub condition: Option<Set>,
}

impl Spread {
    /// Boxes that cover all that a rank gets on entry and gives on exit.
    pub fn footprints(&self, kernel: &Kernel) -> Result<Vec<Footprint>> {
        let (top, mut all) = (Scope::new(kernel, self.grid.len()), Vec::new());
        let home = Territory::home(&self.grid);
        for (written, accesses, territory) in
            [(false, &kernel.dataflow.live_in, &self.reach), (true, &kernel.dataflow.live_out, &home)]
        {
            for (variable, elements) in elements(&top.on_rank(territory), accesses)? {
                for part in elements.basic_sets()? {
                    all.push(around(kernel, variable, written, &part.to_set()?, &elements)?);
                }
            }
        }
        Ok(all)
    }
}

fn elements(scope: &Scope, accesses: &UnionMap) -> Result<Vec<(VarId, Set)>> {
    let mut all: Vec<(VarId, Set)> = Vec::new();
    for (statement, variable, relation) in by_statement(accesses)? {
        let own = scope.domain(statement)?.apply(&relation)?.reset_name()?;
        match all.last_mut() {
            _ if scope.kernel.variables[variable.0].home != Home::Program => {}
            Some((last, known)) if *last == variable => *known = known.union(&own)?.coalesce()?,
            _ => all.push((variable, own.coalesce()?)),
        }
    }
    Ok(all)
}

/// The box around one convex `part` of `whole`. Other parts may fill its gaps, as black squares do those of the red.
fn around(kernel: &Kernel, variable: VarId, written: bool, part: &Set, whole: &Set) -> Result<Footprint> {
    let (rank, mut sides) = (part.dim(Dim::SET)?, Vec::new());
    let condition = (rank == 0 || !crate::is_convex(part)?).then(|| part.params()).transpose()?;
    let mut filled = part.space()?.universe()?;
    for d in 0..rank {
        let line = part.project_out(Dim::SET, d + 1, rank - d - 1)?.project_out(Dim::SET, 0, d)?.remove_divs()?;
        sides.push(Range::of(std::slice::from_ref(&line), 0)?);
        filled = filled.intersect(&line.insert_dims(Dim::SET, 0, d)?.add_dims(Dim::SET, rank - d - 1)?)?;
    }
    let filled = condition.as_ref().map_or(Ok(filled.clone()), |condition| filled.intersect_params(condition))?;
    let exact = filled.is_subset(part)? || filled.intersect_params(&kernel.assumptions)?.is_subset(whole)?;
    Ok(Footprint { variable, written, exact, sides, condition })
}
