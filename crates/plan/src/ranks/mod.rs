//! The order of work on many machines.
//!
//! Every statement instance has a *virtual processor* on a grid of up to three axes, and a rank owns a box of virtual
//! processors. The kernel is cut into *phases*. In each, a rank computes its part with its own threads, and then sends
//! every other rank exactly the values that it will read. Ranks have separate memories, so only the flow of values
//! crosses.

pub(crate) mod directives;
mod irregular;
pub(crate) mod latency;
mod mapping;
mod phases;
mod time_tiles;
mod transfer;

use crate::affine::Scope;
use crate::analysis::{Direction, Nest};
use crate::options::Options;
use crate::schedule::{Distribution, Irregular};
use crate::tasks::{MOST_RANKS, processors};
use crate::threads::storage;
use isl::Result;
use mapping::Mapping;
use phases::Partition;
use region::Kernel;

/// Takes the reason why a grid is passed over.
type Decline<'a> = &'a dyn Fn(std::fmt::Arguments);

/// Moving whole arrays between two loops takes about as long again as the loops themselves.
const REDISTRIBUTING: f64 = 2.0;

/// The best way found to share the kernel on a grid of at most `most_axes`, if any lets ranks work side by side.
pub fn distribute(
    kernel: &Kernel,
    most_axes: usize,
    options: &Options,
    decline: Decline,
) -> Result<Option<Distribution>> {
    let prescribed =
        directives::prescribed(kernel, most_axes, options)?.map(|mapping| Partition::new(kernel, mapping, options));
    let partition = match prescribed.transpose()?.filter(Partition::is_useful) {
        Some(partition) => Some(partition),
        None => best_partition(kernel, most_axes, options, decline)?,
    };
    let Some(partition) = partition else { return Ok(None) };
    let mut distribution = complete(kernel, partition, options)?;
    if !distribution.irregular.covers_speculation(kernel) {
        decline(format_args!("an array of unknown length cannot be global"));
        return Ok(None);
    }
    distribution.cyclic = is_elimination(kernel, &distribution)?;
    distribution.relays = distribution.can_relay()?;
    directives::follow(kernel, &mut distribution)?;
    Ok(Some(distribution))
}

/// A distribution without pipelines, if those of `first` have to be filled again and again. It moves more bytes, so
/// which is faster depends on the sizes, the ranks and the network.
pub fn alternative(kernel: &Kernel, first: &Distribution, options: &Options) -> Result<Option<Distribution>> {
    if !first.drains() || first.redistributes || !first.irregular.0.is_empty() {
        return Ok(None);
    }
    let Some(mapping) = mapping::turned(kernel)? else { return Ok(None) };
    let partition = Partition::new(kernel, mapping, options)?;
    if !partition.is_useful() || partition.takes_turns() {
        return Ok(None);
    }
    Ok(Some(complete(kernel, partition, options)?).filter(|other| !other.drains() && other.irregular.0.is_empty()))
}

/// Plans the phases, their messages and their storage.
fn complete(kernel: &Kernel, partition: Partition, options: &Options) -> Result<Distribution> {
    let distributed_axes = partition.distributed_axes();
    let mut distribution = partition.finish()?;
    distribution.irregular = Irregular::choose(kernel, options.all_global)?;
    transfer::fill(kernel, &mut distribution)?;
    storage::place(kernel, &mut distribution.schedule)?;
    latency::describe(kernel, &mut distribution)?;
    if distribution.drains() {
        // More axes make shorter pipelines, and each call weighs that against their bytes.
        distribution.fast_axes = distributed_axes;
    }
    Ok(distribution)
}

fn best_partition<'k>(
    kernel: &'k Kernel,
    most_axes: usize,
    options: &'k Options,
    decline: Decline,
) -> Result<Option<Partition<'k>>> {
    let mut best: Option<Partition> = None;
    let mut candidates = mapping::candidates(kernel, most_axes, options)?.into_iter();
    let mut may_try_tasks = options.tasks;
    while best.as_ref().is_none_or(|best| best.drawback() > 0) {
        let mut next = candidates.next();
        if next.is_none() && std::mem::take(&mut may_try_tasks) && best.as_ref().is_none_or(Partition::takes_turns) {
            let rival = best.as_ref().map_or(Ok(f64::INFINITY), |best| best.cycles(MOST_RANKS))?;
            next = processors(kernel, !options.loops, rival)?.map(|axis| Mapping::new(vec![axis], None));
        }
        let Some(mapping) = next else { break };
        let partition = Partition::new(kernel, mapping, options)?;
        if let Some(flaw) = partition.flaw() {
            decline(format_args!("the grid {} {flaw}, so it seeks a better one", partition.grid_text()));
        }
        if partition.is_useful() && best.as_ref().is_none_or(|best| partition.drawback() < best.drawback()) {
            best = Some(partition);
        }
    }
    if options.loops
        && best.as_ref().is_none_or(|best| best.takes_turns())
        && let Some(mapping) = mapping::turned(kernel)?
    {
        let partition = Partition::new(kernel, mapping, options)?;
        let rival = best.as_ref().map_or(Ok(f64::INFINITY), |best| best.cycles(MOST_RANKS))?;
        if partition.is_useful() && REDISTRIBUTING * partition.cycles(MOST_RANKS)? < rival {
            best = Some(partition);
        }
    }
    Ok(best)
}

/// Whether the kernel is one forward pipeline whose first virtual processors finish as it advances.
fn is_elimination(kernel: &Kernel, distribution: &Distribution) -> Result<bool> {
    let Some(pipeline) = distribution.only_pipeline() else { return Ok(false) };
    let whole = Nest::whole(Scope::new(kernel, 0))?;
    let mut recedes = pipeline.overlaps;
    for s in whole.deepest() {
        let ahead =
            kernel.statements[s].domain.apply(&distribution.grid[0].plus(-1, &pipeline.grain).map(kernel, s)?)?;
        let (least, most) = (ahead.dim_min_val(0)?.to_i64().ok(), ahead.dim_max_val(0)?.to_i64().ok());
        recedes &= least.is_some() && least != most;
    }
    for axis in &distribution.grid {
        recedes = recedes && whole.direction(axis)? != Direction::Back;
    }
    Ok(recedes)
}
