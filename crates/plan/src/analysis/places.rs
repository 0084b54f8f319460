//! Where in space a statement works, as its subscripts tell.

use crate::affine::Affine;
use crate::statements::applies_scatter;
use isl::Result;
use region::{Access, Kernel, VarId};

/// The subscripts of an access that say where in space it is: those that every write to the variable has as an
/// affine function, and some as a function of a counter. This leaves out a choice of buffer such as `t % 2`.
fn place(kernel: &Kernel, access: &Access) -> Result<Vec<Affine>> {
    let mut place = Vec::new();
    for dimension in 0..kernel.variables[access.variable.0].dimensions.len() {
        let mut subscripts = Vec::new();
        for write in accesses(kernel, access.variable).filter(|other| other.write).chain([access]) {
            subscripts.push(Affine::of_output(&write.relation, dimension)?);
        }
        if subscripts.iter().all(Option::is_some)
            && subscripts.iter().flatten().any(|function| function.innermost_counter().is_some())
        {
            place.extend(subscripts.pop().flatten());
        }
    }
    Ok(place)
}

fn accesses(kernel: &Kernel, variable: VarId) -> impl Iterator<Item = &Access> {
    // The blocks of a scatter lie wherever the others put the elements.
    let statements = (0..kernel.statements.len()).filter(move |&s| !applies_scatter(kernel, s));
    statements.flat_map(move |s| &kernel.statements[s].accesses).filter(move |access| access.variable == variable)
}

/// The longest place among some of a statement's accesses.
pub fn longest(kernel: &Kernel, statement: usize, chosen: impl Fn(&Access) -> bool) -> Result<Option<Vec<Affine>>> {
    let mut longest: Option<Vec<Affine>> = None;
    for access in kernel.statements[statement].accesses.iter().filter(|access| chosen(access)) {
        let mut place = place(kernel, access)?;
        // A chunk lies where its first iteration or element does.
        let loops = &kernel.statements[statement].loops;
        if let Some((chunk, size)) = loops.iter().enumerate().find_map(|(d, level)| Some((d, level.chunk?))) {
            if place.is_empty() && access.write && applies_scatter(kernel, statement) {
                place.push(Affine::counter(loops.len(), chunk));
            }
            for function in &mut place {
                function.counters[chunk] = function.counters[chunk].signum() * function.counters[chunk].abs().max(size);
                function.counters[chunk + 1..].fill(0);
            }
        }
        if place.len() > longest.as_ref().map_or(0, Vec::len) {
            longest = Some(place);
        }
    }
    Ok(longest)
}
