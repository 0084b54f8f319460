//! The order of work on many machines.
//!
//! Every statement instance has a *virtual processor* on a grid of up to three axes, and a rank owns a box of virtual
//! processors. The kernel is cut into *phases*. In each, a rank computes its part with its own threads, and then sends
//! every other rank exactly the values that it will read. Ranks have separate memories, so only the flow of values
//! crosses.

mod cells;
pub(crate) mod dealing;
mod footprint;
mod irregular;
mod overlap;
mod phases;
mod territory;
pub(crate) mod transfer;

pub use dealing::AlignmentTarget;
pub use footprint::Footprint;
pub use irregular::{Irregular, Way};
pub use territory::{Bound, LocalIterations, TIME_TILE_STEPS};

use crate::axis::{Affine, ScheduleDim};
use crate::cost::Amount;
use crate::graph::{Direction, Nest};
use crate::order::Schedule;
use crate::rewrite::chunk_size;
use crate::scope::Scope;
use crate::{Options, scratch, tasks};
use cells::Mapping;
use isl::{Result, Set};
use phases::Partition;
use region::{Kernel, VarId};

/// Moving whole arrays between two loops takes about as long again as the loops themselves.
const REDISTRIBUTING: f64 = 2.0;

/// How ranks share a kernel.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The virtual processor of every instance.
    pub grid: Vec<ScheduleDim>,
    /// How many of the first axes pay in time. Cutting the others can still save bytes.
    pub fast_axes: usize,
    /// Whether a rank may take several boxes along the first axis, in one memory and in turn.
    pub cyclic: bool,
    /// The arrays whose layouts a call follows, best first, and whether it can if that is cyclic along the first axis.
    pub alignment_targets: Vec<AlignmentTarget>,
    pub allows_cyclic: bool,
    /// All that a rank ever computes. Its storage holds what these instances touch.
    pub reach: LocalIterations,
    /// Loops and time tiles that all ranks go through together, around phases.
    pub schedule: Schedule,
    /// The values from before the kernel that the rank `to_` reads.
    pub entry: Vec<Delivery>,
    /// The last values that a rank owns.
    pub exit: Vec<Transfer>,
    pub irregular: Irregular,
}

#[derive(Clone, Debug)]
pub struct Phase {
    /// What a rank computes. Where it is more than it owns, work is repeated to save messages.
    pub computes: LocalIterations,
    /// The instances whose values this rank, and no other, passes on.
    pub owns: LocalIterations,
    /// Whether it spans many virtual processors, unlike the pivot of an elimination.
    pub is_distributed: bool,
    pub pipeline: Option<Pipeline>,
    /// Set if the body is one [`Schedule::Sum`], whose total passes from rank to rank.
    pub chain: Option<Chain>,
    /// Within the rank's local iterations and, in a pipeline, one strip of the grain.
    pub body: Schedule,
    /// Values for later phases, sent when this one is over.
    pub transfers: Vec<Transfer>,
    /// What a rank gets from global arrays before the phase, and puts into them once all ranks have finished it.
    pub gets: Vec<Transfer>,
    pub puts: Vec<Transfer>,
    /// For each axis of the grid, the most virtual processors between the writer of a value here and a reader, if there
    /// is a most.
    pub distances: Vec<Option<i64>>,
    /// Whether a rank may compute its box in parts: the edges, whose values it sends at once, and then the interior.
    pub edges_first: bool,
}

/// The additions of a sum cross one axis of the grid, one way, so each rank has one stretch of them. The total is taken
/// from the rank with the first and left on the one with the last. What passes in between is up to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chain {
    pub axis: usize,
    pub backward: bool,
}

/// Within a phase, values that cross between ranks one way. Before each strip of the grain a rank receives
/// what others computed in that strip, and after it, it sends its own.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub grain: ScheduleDim,
    /// The axes of the grid that values cross.
    pub crossed: Vec<usize>,
    /// Those of them that values cross downwards.
    pub backward: Vec<usize>,
    /// Whether ranks can work at the same time; otherwise they take turns.
    pub overlaps: bool,
    pub transfers: Vec<Transfer>,
    /// The iterations of the loops around the phase. `time_tiles` of these loops run it only once in a time tile.
    pub runs: Amount,
    pub time_tiles: usize,
    pub between: Between,
    /// Whether a rank computes the lower edge of its last strip first, and then at once sends the ranks upstream their
    /// part of the phase's transfers. They can then begin the next run while it finishes this one.
    pub answers_early: bool,
    /// The least by which an instance's virtual processor on the first axis lies beyond its row of the grain, if there
    /// is a least.
    pub least_offset: Option<i64>,
}

/// What happens to a pipeline between two of its runs. The longer ranks are idle then, the finer its best grain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Between {
    /// No value flows upstream, so the pipe stays full.
    Streams,
    /// A rank waits for its neighbour downstream.
    Stalls,
    /// Another pipeline runs the other way, so the pipe runs empty.
    Drains,
}

impl Pipeline {
    fn new(grain: ScheduleDim, crossed: Vec<usize>, backward: Vec<usize>, overlaps: bool) -> Pipeline {
        let (transfers, runs) = (Vec::new(), Amount::default());
        Pipeline {
            grain,
            crossed,
            backward,
            overlaps,
            transfers,
            runs,
            time_tiles: 0,
            between: Between::Streams,
            answers_early: false,
            least_offset: None,
        }
    }
}

/// Elements that go from the rank with the corners `lo0`, `hi0`, … to the one with `to_lo0`, `to_hi0`, …
/// Both scan the set in the same order, so no indices travel.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub variable: VarId,
    pub elements: Set,
}

/// Elements that leave rank 0 once: ranks that differ only along the `shared` axes pass them on to each other.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub transfer: Transfer,
    pub shared: Vec<usize>,
}

impl Phase {
    /// One that spreads, and has neither a body nor messages yet.
    fn new(computes: LocalIterations, owns: LocalIterations) -> Phase {
        Phase {
            computes,
            owns,
            is_distributed: true,
            pipeline: None,
            chain: None,
            body: Schedule::Sequence(Vec::new()),
            transfers: Vec::new(),
            gets: Vec::new(),
            puts: Vec::new(),
            distances: Vec::new(),
            edges_first: false,
        }
    }

    pub(crate) fn moves(&self, variable: VarId) -> bool {
        let within = self.pipeline.iter().flat_map(|pipeline| &pipeline.transfers);
        self.transfers.iter().chain(within).any(|transfer| transfer.variable == variable)
    }

    /// The scope of the body, given that of the phase.
    pub fn inside<'k>(&self, scope: &Scope<'k>) -> Scope<'k> {
        let local = scope.on_rank(&self.computes);
        self.pipeline.as_ref().map_or(local.clone(), |pipeline| local.strip(&pipeline.grain))
    }
}

/// The best way found to share the kernel on a grid of at most `most_axes`, if any lets ranks work side by side.
pub(crate) fn distribute(kernel: &Kernel, most_axes: usize, options: &Options) -> Result<Option<Distribution>> {
    let prescribed =
        cells::prescribed(kernel, most_axes, options)?.map(|mapping| Partition::new(kernel, mapping, options));
    let partition = match prescribed.transpose()?.filter(Partition::is_useful) {
        Some(partition) => Some(partition),
        None => best_partition(kernel, most_axes, options)?,
    };
    let Some(partition) = partition else { return Ok(None) };
    let mut distribution = partition.finish()?;
    distribution.irregular = Irregular::choose(kernel, options.all_global)?;
    transfer::fill(kernel, &mut distribution)?;
    if !distribution.irregular.covers_speculation(kernel) {
        return Ok(None);
    }
    scratch::place(kernel, &mut distribution.schedule)?;
    overlap::describe(kernel, &mut distribution)?;
    distribution.cyclic = is_elimination(kernel, &distribution)?;
    dealing::follow(kernel, &mut distribution)?;
    Ok(Some(distribution))
}

fn best_partition<'k>(kernel: &'k Kernel, most_axes: usize, options: &'k Options) -> Result<Option<Partition<'k>>> {
    let mut best: Option<Partition> = None;
    let mut candidates = cells::candidates(kernel, most_axes, options)?.into_iter();
    let mut may_try_tasks = options.tasks;
    while best.as_ref().is_none_or(|best| best.drawback() > 0) {
        let mut next = candidates.next();
        if next.is_none() && std::mem::take(&mut may_try_tasks) && best.as_ref().is_none_or(Partition::takes_turns) {
            let rival = best.as_ref().map_or(Ok(f64::INFINITY), |best| best.cycles(tasks::MOST_RANKS))?;
            next = tasks::processors(kernel, !options.loops, rival)?
                .map(|axis| Mapping { grid: vec![axis], across: None });
        }
        let Some(mapping) = next else { break };
        let partition = Partition::new(kernel, mapping, options)?;
        if partition.is_useful() && best.as_ref().is_none_or(|best| partition.drawback() < best.drawback()) {
            best = Some(partition);
        }
    }
    if options.loops
        && best.as_ref().is_none_or(|best| best.takes_turns())
        && let Some(mapping) = cells::turned(kernel)?
    {
        let partition = Partition::new(kernel, mapping, options)?;
        let rival = best.as_ref().map_or(Ok(f64::INFINITY), |best| best.cycles(tasks::MOST_RANKS))?;
        if partition.is_useful() && REDISTRIBUTING * partition.cycles(tasks::MOST_RANKS)? < rival {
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

impl Distribution {
    /// The pipeline, if that is all there is.
    pub(crate) fn only_pipeline(&self) -> Option<&Pipeline> {
        let mut schedule = &self.schedule;
        while let Schedule::Scratch { body, .. } = schedule {
            schedule = body;
        }
        let Schedule::Phase(phase) = schedule else { return None };
        let is_alone = [&phase.transfers, &phase.gets, &phase.puts].iter().all(|others| others.is_empty());
        phase.pipeline.as_ref().filter(|_| is_alone && phase.owns == LocalIterations::home(&self.grid))
    }

    /// Whether a cut along any axis but the first would make the terms of a sum travel.
    pub fn adds_in_strips(&self) -> bool {
        self.schedule
            .any(&|node| matches!(node, Schedule::Phase(phase) if phase.chain.is_some_and(|chain| chain.axis == 0)))
    }

    /// The most virtual processors by which a rank's reach passes its box, besides those that grow with a time tile.
    pub fn overhang(&self) -> i64 {
        let bounds = self.reach.0.iter().flat_map(|(&s, bounds)| bounds.iter().map(move |bound| (s, bound)));
        bounds
            .map(|(s, bound)| (bound.function.constant - self.grid[bound.grid_axis].of(s).constant).abs())
            .max()
            .unwrap_or(0)
    }

    /// If some loop that is cut into chunks runs along an axis: the virtual processors in a chunk, and where one
    /// begins.
    pub fn chunks(&self, kernel: &Kernel, axis: usize) -> Option<(i64, Affine)> {
        self.grid[axis].0.iter().find_map(|(&s, processor)| {
            let counter = processor.innermost_counter()?;
            chunk_size(&kernel.statements[s].loops[counter])?;
            let size = processor.counters[counter];
            (size > 1).then(|| (size, Affine { counters: Vec::new(), ..processor.clone() }))
        })
    }

    /// The best number of time steps for a time tile, and the most virtual processors by which a rank's reach grows
    /// with each.
    pub fn time_tiles(&self) -> (i64, i64) {
        fn best(schedule: &Schedule) -> Option<i64> {
            match schedule {
                Schedule::Tiles { strips, sharing: crate::Sharing::TimeTiles, .. } => Some(strips[0].size),
                _ => schedule.children().into_iter().filter_map(best).min(),
            }
        }
        let slopes = self.reach.0.values().flatten().filter_map(|bound| Some(bound.moves.as_ref()?.0.abs()));
        (best(&self.schedule).unwrap_or(1), slopes.max().unwrap_or(0))
    }
}
