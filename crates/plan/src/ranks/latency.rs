//! What the runtime must know to hide messages: how far a phase's values travel, and how its pipeline is refilled.

use crate::affine::{Range, ScheduleDim, Scope};
use crate::analysis::{Direction, Edge, direction};
use crate::schedule::{Amount, Between, Distribution, Phase, Pipeline, Schedule, Sharing, Term};
use isl::Result;
use region::Kernel;

/// A distance beyond this is a size, not a stencil.
const FARTHEST: i64 = 1 << 20;

struct Survey<'a> {
    top: Scope<'a>,
    grid: &'a [ScheduleDim],
    flow: Vec<Edge>,
    /// Whether the flow alone says who exchanges with whom, and not the program's data.
    regular: bool,
}

/// The loops around a phase.
#[derive(Clone, Default)]
struct Around {
    ranges: Vec<Range>,
    time_tiles: usize,
    /// All that the innermost holds.
    statements: Vec<usize>,
    /// The axes that pipelines in it cross, and whether they do so downwards.
    crossings: Vec<(usize, bool)>,
}

pub fn describe(kernel: &Kernel, distribution: &mut Distribution) -> Result<()> {
    let mut flow = Vec::new();
    for (_, values) in &kernel.dataflow.flow {
        flow.extend(Edge::split(values)?);
    }
    let regular = distribution.irregular.0.is_empty();
    let survey = Survey { top: Scope::new(kernel, distribution.grid.len()), grid: &distribution.grid, flow, regular };
    survey.visit(&mut distribution.schedule, &Around::default())
}

pub fn crossings(schedule: &Schedule) -> Vec<(usize, bool)> {
    match schedule {
        Schedule::Phase(phase) => phase.pipeline.iter().flat_map(Pipeline::crossings).collect(),
        _ => schedule.children().into_iter().flat_map(crossings).collect(),
    }
}

impl Survey<'_> {
    fn visit(&self, schedule: &mut Schedule, around: &Around) -> Result<()> {
        let (axis, time_tiles) = match &mut *schedule {
            Schedule::Phase(phase) => return self.phase(phase, around),
            Schedule::Loop { dim, .. } => (dim.clone(), 0),
            Schedule::Tiles { strips, sharing: Sharing::TimeTiles, .. } => (strips[0].dim.clone(), 1),
            _ => return schedule.children_mut().into_iter().try_for_each(|child| self.visit(child, around)),
        };
        let statements = schedule.statements();
        let ranges = [&around.ranges[..], &[self.top.range(&statements, &axis)?]].concat();
        let inside =
            Around { ranges, time_tiles: around.time_tiles + time_tiles, statements, crossings: crossings(schedule) };
        schedule.children_mut().into_iter().try_for_each(|child| self.visit(child, &inside))
    }

    fn phase(&self, phase: &mut Phase, around: &Around) -> Result<()> {
        let statements = phase.body.statements();
        phase.edges_first &= !phase.transfers.is_empty();
        if phase.pipeline.is_some() || !phase.transfers.is_empty() {
            phase.distances = self.grid.iter().map(|axis| self.distance(&statements, axis)).collect::<Result<_>>()?;
        }
        phase.edges_first &= phase.distances.iter().any(Option::is_some);
        if let Some(pipeline) = &mut phase.pipeline {
            pipeline.runs = Amount(vec![Term { factor: 1.0, sides: around.ranges.clone() }]);
            pipeline.time_tiles = around.time_tiles;
            pipeline.between = self.between(pipeline, around)?;
            let is_awaited = match pipeline.between {
                Between::Streams => around.time_tiles > 0,
                Between::Stalls => !around.ranges.is_empty(),
                Between::Drains => false,
            };
            pipeline.answers_early = is_awaited
                && pipeline.overlaps
                && pipeline.crossings().eq([(0, false)])
                && !phase.transfers.is_empty()
                && phase.distances[0].is_some();
            pipeline.least_offset = self.least_offset(&statements, &pipeline.grain)?;
        }
        Ok(())
    }

    fn distance(&self, writers: &[usize], axis: &ScheduleDim) -> Result<Option<i64>> {
        if !self.regular {
            return Ok(None);
        }
        let (kernel, mut most) = (self.top.kernel, 0);
        for edge in self.flow.iter().filter(|edge| writers.contains(&edge.from)) {
            let processors = edge.relation.apply_domain(&axis.map(kernel, edge.from)?)?;
            let distances = processors.apply_range(&axis.map(kernel, edge.to)?)?.deltas()?;
            for end in [distances.dim_min_val(0)?, distances.dim_max_val(0)?] {
                match end.to_i64() {
                    Ok(distance) if (-FARTHEST..FARTHEST).contains(&distance) => most = most.max(distance.abs()),
                    _ => return Ok(None),
                }
            }
        }
        Ok(Some(most))
    }

    fn least_offset(&self, statements: &[usize], grain: &ScheduleDim) -> Result<Option<i64>> {
        let (kernel, ahead, mut least) = (self.top.kernel, self.grid[0].plus(-1, grain), FARTHEST);
        for &s in statements {
            match kernel.statements[s].domain.apply(&ahead.map(kernel, s)?)?.dim_min_val(0)?.to_i64() {
                Ok(distance) if distance > -FARTHEST => least = least.min(distance),
                _ => return Ok(None),
            }
        }
        Ok(Some(least))
    }

    fn between(&self, pipeline: &Pipeline, around: &Around) -> Result<Between> {
        if pipeline.crossings().any(|(k, down)| around.crossings.contains(&(k, !down))) {
            return Ok(Between::Drains);
        }
        let within = |edge: &&Edge| around.statements.contains(&edge.from) && around.statements.contains(&edge.to);
        let flow: Vec<Edge> = self.flow.iter().filter(within).cloned().collect();
        for (k, down) in pipeline.crossings() {
            let downstream = if down { self.grid[k].reversed() } else { self.grid[k].clone() };
            if direction(self.top.kernel, &flow, &downstream)? == Direction::Back {
                return Ok(Between::Stalls);
            }
        }
        Ok(Between::Streams)
    }
}
