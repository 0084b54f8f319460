//! A plan, and how it distributes a kernel over ranks.

use super::irregular::Irregular;
use super::tree::{Pipeline, Schedule, Sharing, Transfer};
use crate::affine::{Affine, LocalIterations, ScheduleDim};
use region::{Format, Kernel, VarId};

#[derive(Clone, Debug)]
pub struct Plan {
    /// How the kernel runs on one machine.
    pub local: Schedule,
    pub distribution: Option<Distribution>,
    /// One that redistributes arrays where `distribution` drains its pipelines. Each call takes the one that is
    /// predicted to be faster.
    pub alternative: Option<Distribution>,
}

impl Plan {
    pub fn distributions(&self) -> impl Iterator<Item = &Distribution> {
        self.distribution.iter().chain(&self.alternative)
    }
}

/// How ranks share a kernel.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The virtual processor of every instance.
    pub grid: Vec<ScheduleDim>,
    /// How many of the first axes pay in time. Cutting the others can still save bytes.
    pub fast_axes: usize,
    /// Whether a rank may take several boxes along the first axis, in one memory and in turn.
    pub cyclic: bool,
    /// Whether the values of its pipeline are broadcast: a rank gets them from one that lies between it and the writer.
    pub relays: bool,
    /// Whether loop nests lay the arrays out differently, so that every rank sends to every other between them.
    pub redistributes: bool,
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

    /// Whether some pipeline runs empty between two of its runs.
    pub(crate) fn drains(&self) -> bool {
        self.schedule.any(
            &|node| matches!(node, Schedule::Phase(phase) if phase.pipeline.as_ref().is_some_and(Pipeline::drains)),
        )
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
            kernel.statements[s].loops[counter].chunk?;
            let size = processor.counters[counter];
            (size > 1).then(|| (size, Affine { counters: Vec::new(), ..processor.clone() }))
        })
    }

    /// The best number of time steps for a time tile, and the most virtual processors by which a rank's reach grows
    /// with each.
    pub fn time_tiles(&self) -> (i64, i64) {
        fn best(schedule: &Schedule) -> Option<i64> {
            match schedule {
                Schedule::Tiles { strips, sharing: Sharing::TimeTiles, .. } => Some(strips[0].size),
                _ => schedule.children().into_iter().filter_map(best).min(),
            }
        }
        let slopes = self.reach.0.values().flatten().filter_map(|bound| Some(bound.moves.as_ref()?.0.abs()));
        (best(&self.schedule).unwrap_or(1), slopes.max().unwrap_or(0))
    }
}

/// Elements that leave rank 0 once: ranks that differ only along the `shared` axes pass them on to each other.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub transfer: Transfer,
    pub shared: Vec<usize>,
}

/// An array whose layout the grid can follow.
#[derive(Clone, Debug)]
pub struct AlignmentTarget {
    pub variable: VarId,
    /// For each axis of the grid, the dimension that it counts along, and what it adds to that subscript.
    pub along: Vec<Option<(usize, Affine)>>,
    /// For each axis, unless the layout is inherited.
    pub formats: Vec<Format>,
}
