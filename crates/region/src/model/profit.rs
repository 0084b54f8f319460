//! Whether a kernel is worth more than the smaller ones within it.

use super::context::refusal::Result;
use super::context::scope::Draft;
use super::dataflow::statement;
use super::expand::carries;
use crate::{Kernel, Statement};
use isl::Dim;

/// Whether floating sums, which can be parted from their terms, are all that its instances share.
fn only_sums(kernel: &Kernel, statement: &Statement) -> Result<bool> {
    let sums = statement.sums(&kernel.variables);
    let mut holds = !sums.is_empty() && kernel.speculation.is_none();
    for write in statement
        .accesses
        .iter()
        .filter(|access| access.write && sums.iter().all(|sum| sum.variable != access.variable))
    {
        for other in statement.accesses.iter().filter(|other| other.variable == write.variable) {
            holds = holds && other.relation.is_equal(&write.relation)? && write.relation.is_injective()?;
        }
    }
    Ok(holds)
}

/// A statement that hides its loops or subscripts is worth keeping only inside a loop that is parallel or can be
/// made so. Otherwise smaller kernels within it do better.
pub fn refuse_if_coarse(kernel: &Kernel, drafts: &[Draft]) -> Result<()> {
    let bare = kernel.without_array_reductions()?;
    for (k, draft) in drafts.iter().enumerate() {
        let Some(reason) = draft.coarse.as_ref().filter(|_| !draft.loops.is_empty()) else { continue };
        if kernel.scatter(k)?.is_some() {
            continue;
        }
        let mut dependences = Vec::new();
        for map in bare.as_ref().unwrap_or(kernel).dataflow.all.maps()? {
            let (from, to) = (statement(&map, Dim::In)?, statement(&map, Dim::Out)?);
            let only_accumulates = kernel.statements[from].reduction.as_ref().is_some_and(|reduction| {
                drafts[from].accesses.iter().all(|access| !access.write || reduction.totals.contains(&access.variable))
            });
            let is_free = from == to && (only_accumulates || only_sums(kernel, &kernel.statements[from])?);
            dependences.extend((!is_free).then_some(map));
        }
        let mut in_parallel_loop = false;
        for level in 0..draft.loops.len() {
            in_parallel_loop = in_parallel_loop || !carries(&dependences, drafts, k, level)?;
        }
        if !in_parallel_loop {
            return Err(reason.clone().into());
        }
    }
    Ok(())
}
