//! What a rank reads from before a kernel and what it leaves behind, as boxes.
//!
//! With these the runtime can tell which rank holds each value after a call, and so leave it there for the next.

use crate::affine::{LocalIterations, Range, Scope, is_convex};
use crate::analysis::by_statement;
use crate::schedule::Distribution;
use isl::{Dim, Formula, Map, Result, Set};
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

impl Distribution {
    /// Boxes that cover all that a rank gets on entry and gives on exit.
    pub fn footprints(&self, kernel: &Kernel) -> Result<Vec<Footprint>> {
        let (top, mut all) = (Scope::new(kernel, self.grid.len()), Vec::new());
        let home = LocalIterations::home(&self.grid);
        for (written, accesses, iterations) in
            [(false, &kernel.dataflow.live_in, &self.reach), (true, &kernel.dataflow.live_out, &home)]
        {
            let (scope, accesses) = (top.on_rank(iterations), by_statement(accesses)?);
            for accesses in accesses.chunk_by(|a, b| a.1 == b.1) {
                if kernel.variables[accesses[0].1.0].home == Home::Program {
                    all.extend(of_variable(&scope, accesses, written)?);
                }
            }
        }
        Ok(all)
    }
}

/// More boxes than this for one variable cost more time in each call than their gaps would.
const MOST_BOXES: usize = 32;

/// `live` holds the accesses to one variable that reach out of the kernel, by statement.
fn of_variable(scope: &Scope, live: &[(usize, VarId, Map)], written: bool) -> Result<Vec<Footprint>> {
    let (kernel, variable) = (scope.kernel, live[0].1);
    let elements = |statement: usize, relation: &Map| scope.domain(statement)?.apply(relation)?.reset_name();
    let mut whole = elements(live[0].0, &live[0].2)?.coalesce()?;
    for (statement, _, relation) in &live[1..] {
        whole = whole.union(&elements(*statement, relation)?)?.coalesce()?;
    }
    let boxes = |parts: &[Set]| parts.iter().map(|part| around(kernel, variable, written, part, &whole)).collect();
    let few: Result<Vec<Footprint>> = boxes(&convex_parts(&whole)?);
    if few.as_ref().is_ok_and(|few| few.iter().all(|each| each.exact)) {
        return few;
    }
    // The arms of a stencil make one convex set, with its corners cut off. Each access alone gives a box.
    let mut parts = Vec::new();
    for (statement, _, relation) in live {
        let accesses = kernel.statements[*statement].accesses.iter();
        for access in accesses.filter(|access| access.variable == variable && access.write == written) {
            parts.extend(convex_parts(&elements(*statement, &access.relation.intersect(relation)?)?.coalesce()?)?);
        }
    }
    if parts.len() > MOST_BOXES {
        return few;
    }
    let many: Vec<Footprint> = boxes(&parts)?;
    if many.iter().all(|each| each.exact) { Ok(many) } else { few }
}

fn convex_parts(set: &Set) -> Result<Vec<Set>> {
    set.basic_sets()?.iter().map(|part| part.to_set()).collect()
}

/// The box around one convex `part` of `whole`. Other parts may fill its gaps, as black squares do those of the red.
fn around(kernel: &Kernel, variable: VarId, written: bool, part: &Set, whole: &Set) -> Result<Footprint> {
    let (arity, mut sides) = (part.dim(Dim::SET)?, Vec::new());
    let condition = (arity == 0 || !is_convex(part)?).then(|| part.params()).transpose()?;
    let mut filled = part.space()?.universe()?;
    for d in 0..arity {
        let mut line = part.project_out(Dim::SET, d + 1, arity - d - 1)?.project_out(Dim::SET, 0, d)?;
        if let Some(condition) = &condition {
            // Without its divisions, a line of whole chunks would gain most of another at each end.
            let [first, last] = [line.dim_min(0)?, line.dim_max(0)?].map(|end| Formula::of_function(&end, condition));
            sides.push(Range { first: first?, last: last? });
            let [above, below] =
                ["{ [x] -> [y] : y >= x }", "{ [x] -> [y] : y <= x }"].map(|to| line.apply(&to.parse()?));
            line = above?.intersect(&below?)?;
        } else {
            line = line.remove_divs()?;
            sides.push(Range::of(std::slice::from_ref(&line), 0)?);
        }
        filled = filled.intersect(&line.insert_dims(Dim::SET, 0, d)?.add_dims(Dim::SET, arity - d - 1)?)?;
    }
    let filled = condition.as_ref().map_or(Ok(filled.clone()), |condition| filled.intersect_params(condition))?;
    let exact = filled.is_subset(part)? || filled.intersect_params(&kernel.assumptions)?.is_subset(whole)?;
    Ok(Footprint { variable, written, exact, sides, condition })
}
