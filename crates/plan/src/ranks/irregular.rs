//! How ranks get the elements of arrays whose subscripts only the run knows.
//!
//! The dataflow says that such a read may touch any element, so the transfer formula alone sends whole copies.
//! That stays so for small tables. For the others there are two better ways:
//!
//! - *Inspected*: the subscripts need nothing that the kernel writes. Rank 0 lists the rows that each rank will touch,
//!   and every message is cut down to the receiver's rows.
//! - *Global*: the array lies in blocks on all ranks, in as many copies as pay. Reads get from the nearest copy, and
//!   after each phase the new values are put into all copies.

use crate::affine::fixed_volume;
use crate::schedule::{Irregular, Way, has_access, is_speculative};
use crate::statements::variables;
use isl::Result;
use region::{Home, Kernel, VarId};

/// A whole copy of an array with at most this many elements costs less than finding out which are needed.
const SMALL_TABLE: i64 = 4096;

fn is_small(kernel: &Kernel, variable: VarId) -> Result<bool> {
    for access in
        kernel.statements.iter().flat_map(|statement| &statement.accesses).filter(|access| access.variable == variable)
    {
        if fixed_volume(&access.relation.range()?).is_none_or(|count| count > SMALL_TABLE) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_inspectable(kernel: &Kernel, variable: VarId) -> bool {
    let statements = 0..kernel.statements.len();
    let is_written = |variable: &VarId| statements.clone().any(|s| has_access(kernel, s, *variable, true));
    statements.clone().filter(|&s| kernel.statements[s].indirect_dimension(variable).is_some()).all(|s| {
        !has_access(kernel, s, variable, true)
            && kernel.slice(s, &[variable]).is_some_and(|slice| !slice.reads.iter().any(is_written))
    })
}

/// Those that write it must name their elements, and read none that might not exist.
fn may_be_direct(kernel: &Kernel, variable: VarId) -> Result<bool> {
    for statement in &kernel.statements {
        let accesses = || statement.accesses.iter().filter(|access| access.variable == variable);
        let Some(write) = accesses().find(|access| access.write) else { continue };
        for read in accesses().filter(|access| !access.must) {
            if statement.indirect_dimension(variable).is_some() || !read.relation.is_subset(&write.relation)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

impl Irregular {
    /// With `all_global`, every array of the program that can be global is.
    pub(super) fn choose(kernel: &Kernel, all_global: bool) -> Result<Irregular> {
        let mut ways = Vec::new();
        for variable in variables(kernel, &(0..kernel.statements.len()).collect::<Vec<_>>()) {
            let array = &kernel.variables[variable.0];
            let may_be_global = array.home == Home::Program && !array.dimensions.is_empty();
            let indirect =
                kernel.statements.iter().filter_map(|statement| statement.indirect_dimension(variable)).min();
            let direct = (may_be_global && may_be_direct(kernel, variable)?).then_some(Way::Direct);
            let way = match indirect {
                _ if is_speculative(kernel, variable) => direct,
                Some(_) if all_global => direct,
                None if all_global && may_be_global => Some(Way::Staged),
                Some(_) if is_small(kernel, variable)? => None,
                Some(dimension) if is_inspectable(kernel, variable) => Some(Way::Inspected(dimension)),
                // Otherwise the first subscript still tells which rows to send.
                Some(0) => direct,
                _ => None,
            };
            ways.extend(way.map(|way| (variable, way)));
        }
        Ok(Irregular(ways))
    }
}
