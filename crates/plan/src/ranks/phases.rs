//! Cuts a kernel into phases, for a given grid. For each group of statements, the first of these that is legal:
//!
//! 1. *Parallel*: no value crosses between virtual processors.
//! 2. *Pipeline*: all dependences cross one way.
//! 3. *Overlapped tiles*: for several time steps, a rank also computes the trapezoid that its box depends on.
//! 4. *Skewed tiles*: for several time steps, the bounds between ranks move with time, so that all dependences cross
//!    one way.
//! 5. A loop that all ranks step through together, with phases inside.
//!
//! The additions of a floating sum get a phase of their own, after the one that computes its terms.
//!
//! Within a time tile a rank tiles time as it would alone. A time tile of one step is a plain halo exchange.

use super::directives::may_be_cyclic;
use super::mapping::Mapping;
use super::time_tiles;
use crate::affine::{Affine, LocalIterations, ScheduleDim, Scope};
use crate::analysis::{Direction, Edge, Nest, skew};
use crate::cost::{Sizes, instance_cycles};
use crate::options::Options;
use crate::schedule::{Chain, Distribution, Phase, Pipeline, Schedule, Sharing, Strip};
use crate::statements::depth;
use crate::threads;
use crate::threads::band;
use isl::{Result, UnionMap};
use region::{Home, Kernel, VarId};
use std::collections::BTreeSet;

/// Some statements, with all their dependences and with the flow of values alone.
#[derive(Clone)]
struct Part<'k> {
    all: Nest<'k>,
    flow: Nest<'k>,
}

impl<'k> Part<'k> {
    fn part(&self, statements: &[usize]) -> Part<'k> {
        Part { all: self.all.part(statements), flow: self.flow.part(statements) }
    }
}

/// The phases before their insides are planned, which is the costly step.
enum Sketch<'k> {
    Sequence(Vec<Sketch<'k>>),
    Loop(ScheduleDim, Box<Sketch<'k>>),
    TimeTiles(Strip, Box<Sketch<'k>>),
    Phase { nest: Box<Nest<'k>>, computes: LocalIterations, owns: LocalIterations, pipeline: Option<Pipeline> },
    Sum { statement: usize, owns: LocalIterations, chain: Chain },
}

pub struct Partition<'k> {
    cutter: Cutter<'k>,
    sketch: Sketch<'k>,
}

struct Cutter<'k> {
    kernel: &'k Kernel,
    options: &'k Options,
    mapping: Mapping,
    reach: LocalIterations,
    /// The first axes along which all heavy statements are distributed, and those that no pipeline's grain lies along.
    distributed_axes: usize,
    fast_axes: usize,
    /// The depth of the deepest statement that ranks compute side by side.
    deepest_shared: usize,
    drawback: usize,
    /// The statements in loops that are left to one rank at a time.
    in_turn: BTreeSet<usize>,
}

/// What it costs to step through a loop together, and to leave a statement to one rank at a time, by its depth.
const STEPPING: usize = 1;

const TAKING_TURNS: usize = 10;

impl<'k> Partition<'k> {
    pub(super) fn new(kernel: &'k Kernel, mapping: Mapping, options: &'k Options) -> Result<Partition<'k>> {
        let all = Nest::whole(Scope::new(kernel, mapping.grid.len()))?;
        let flow = kernel.dataflow.flow.iter().try_fold(UnionMap::empty()?, |all, flow| all.union(&flow.1))?;
        let whole = Part { flow: Nest { edges: Edge::split(&flow)?, ..all.clone() }, all };
        let (reach, fast_axes) = (LocalIterations::home(&mapping.grid), mapping.grid.len());
        let mut cutter = Cutter {
            kernel,
            options,
            mapping,
            reach,
            distributed_axes: fast_axes,
            fast_axes,
            deepest_shared: 0,
            drawback: 0,
            in_turn: BTreeSet::new(),
        };
        let sketch = cutter.cut(&whole)?;
        Ok(Partition { cutter, sketch })
    }

    pub(super) fn is_useful(&self) -> bool {
        self.cutter.deepest_shared > 0
    }

    /// The worst of its drawbacks, in words.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        match self.drawback() {
            _ if !self.is_useful() => Some("lets no ranks work side by side"),
            0 => None,
            TAKING_TURNS.. => Some("leaves a loop to one rank at a time"),
            _ => Some("makes ranks exchange in every iteration of a loop"),
        }
    }

    /// The virtual processor of the deepest statement, such as `(i, j)`.
    pub(super) fn grid_text(&self) -> String {
        let kernel = self.cutter.kernel;
        let deepest = (0..kernel.statements.len()).max_by_key(|&s| depth(kernel, s)).unwrap_or(0);
        let axes = self.cutter.mapping.grid.iter().map(|axis| axis.of(deepest).text(kernel, deepest));
        format!("({})", Vec::from_iter(axes).join(", "))
    }

    pub(super) fn distributed_axes(&self) -> usize {
        self.cutter.distributed_axes
    }

    /// Zero if nothing could be better.
    pub(super) fn drawback(&self) -> usize {
        self.cutter.drawback
    }

    /// Whether some loop is left to one rank at a time.
    pub(super) fn takes_turns(&self) -> bool {
        self.cutter.drawback >= TAKING_TURNS
    }

    /// The cycles on `ranks` at plausible sizes, if messages were free.
    pub(super) fn cycles(&self, ranks: usize) -> Result<f64> {
        let (kernel, sizes) = (self.cutter.kernel, Sizes::plausible(self.cutter.kernel));
        let sharing = |s: usize| if self.cutter.in_turn.contains(&s) { 1.0 } else { ranks as f64 };
        let whole = Nest::whole(Scope::new(kernel, 0))?;
        let each = instance_cycles(
            &whole,
            &Schedule::Sequence(whole.statements.iter().map(|&s| Schedule::Statement(s)).collect()),
        );
        each.into_iter().map(|(s, cycles)| Ok(sizes.points(&kernel.statements[s].domain)? * cycles / sharing(s))).sum()
    }

    /// Plans the inside of each phase. The transfers are left empty.
    pub(super) fn finish(self) -> Result<Distribution> {
        let Cutter { mapping, reach, fast_axes, options, .. } = self.cutter;
        Ok(Distribution {
            grid: mapping.grid,
            fast_axes,
            cyclic: false,
            relays: false,
            redistributes: mapping.redistributes,
            alignment_targets: Vec::new(),
            allows_cyclic: false,
            reach,
            schedule: self.sketch.finish(options)?,
            entry: Vec::new(),
            exit: Vec::new(),
            irregular: Default::default(),
        })
    }
}

/// Whether whole loops lie in different virtual processors.
fn holds_tasks(nest: &Nest, axis: &ScheduleDim) -> bool {
    let loops = nest.statements.iter().filter(|&&s| nest.scope.remaining_depth(s) > 0).map(|&s| axis.of(s));
    let mapping: Vec<&Affine> = loops.collect();
    mapping.iter().all(|processor| processor.innermost_counter().is_none())
        && mapping.iter().any(|processor| processor.constant != mapping[0].constant)
}

/// Whether the statement only folds temporaries that a deeper one computes into a total. Next to that, it costs
/// nothing.
fn combines_partials(kernel: &Kernel, s: usize) -> bool {
    let accesses = &kernel.statements[s].accesses;
    let is_total = |variable: VarId| {
        kernel.variables[variable.0].dimensions.len() < depth(kernel, s)
            && accesses.iter().any(|access| access.write && access.variable == variable)
    };
    let is_partial = |variable: VarId| {
        let mut deeper = kernel.statements.iter().filter(|other| other.loops.len() > depth(kernel, s));
        kernel.variables[variable.0].home == Home::Temporary
            && deeper.any(|other| other.accesses.iter().any(|access| access.write && access.variable == variable))
    };
    accesses.iter().any(|access| is_partial(access.variable))
        && accesses.iter().all(|access| is_total(access.variable) || is_partial(access.variable))
}

impl Sketch<'_> {
    fn finish(self, options: &Options) -> Result<Schedule> {
        Ok(match self {
            Sketch::Sequence(parts) => {
                Schedule::sequence(parts.into_iter().map(|part| part.finish(options)).collect::<Result<_>>()?)
            }
            Sketch::Loop(axis, body) => Schedule::each(&axis, body.finish(options)?),
            Sketch::TimeTiles(strip, body) => Schedule::tiles(&[strip], Sharing::TimeTiles, body.finish(options)?),
            Sketch::Sum { statement, owns, chain } => {
                let body = Schedule::Sum(statement);
                Schedule::Phase(Box::new(Phase { chain: Some(chain), body, ..Phase::new(owns.clone(), owns) }))
            }
            Sketch::Phase { nest, computes, owns, pipeline } => {
                let is_distributed = nest.varies(&owns.lower_axis(0)) || holds_tasks(&nest, &owns.lower_axis(0));
                let mut edges_first = is_distributed && pipeline.is_none() && computes == owns;
                for k in 0..nest.scope.axes() {
                    edges_first = edges_first && nest.direction(&owns.lower_axis(k))? == Direction::Level;
                }
                let mut phase = Phase { is_distributed, pipeline, edges_first, ..Phase::new(computes, owns) };
                phase.body = threads::arrange(&Nest { scope: phase.inside(&nest.scope), ..*nest }, options)?;
                Schedule::Phase(Box::new(phase))
            }
        })
    }
}

impl<'k> Cutter<'k> {
    fn cut(&mut self, whole: &Part<'k>) -> Result<Sketch<'k>> {
        let mut groups: Vec<(Vec<usize>, bool)> = Vec::new();
        for cluster in whole.all.clusters() {
            let parallel = self.is_parallel(&whole.part(&cluster))?;
            match groups.last_mut() {
                Some((last, true)) if parallel && self.is_parallel(&whole.part(&[&last[..], &cluster].concat()))? => {
                    last.extend(cluster)
                }
                Some((last, is_plain))
                    if self.is_parallel_but_for_sums(&whole.part(&[&last[..], &cluster].concat()))? =>
                {
                    last.extend(cluster);
                    *is_plain = false;
                }
                _ => groups.push((cluster, parallel)),
            }
        }
        let sketch = |(group, _): &(Vec<usize>, bool)| self.group(&whole.part(group));
        Ok(Sketch::Sequence(groups.iter().map(sketch).collect::<Result<_>>()?))
    }

    fn is_parallel(&self, part: &Part) -> Result<bool> {
        for axis in &self.mapping.grid {
            if part.flow.direction(axis)? != Direction::Level {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the terms of its sums can be computed in one phase with the rest of their loop.
    fn is_parallel_but_for_sums(&self, part: &Part) -> Result<bool> {
        part.all.split_sums()?.map_or(Ok(false), |split| self.is_parallel(&part.part(&split.rest.statements)))
    }

    fn grid(&self, nest: &Nest) -> Vec<ScheduleDim> {
        self.mapping.grid.iter().map(|axis| axis.only(&nest.statements)).collect()
    }

    fn group(&mut self, part: &Part<'k>) -> Result<Sketch<'k>> {
        let (nest, home) = (&part.all, LocalIterations::home(&self.grid(&part.all)));
        if self.is_parallel(part)? {
            return Ok(self.phase(nest, home.clone(), home, None));
        }
        if let Some(sketch) = self.sums(part)? {
            return Ok(sketch);
        }
        // Ranks step together through a loop around a sum.
        let may_overlap = nest.sums().is_empty() || nest.statements.len() == 1;
        let time = nest.shared_loops().into_iter().next();
        let is_time = time.as_ref().is_some_and(|time| self.grid_axis_of(nest, time).is_none());
        let pipeline = if may_overlap { self.pipeline(part)? } else { None };
        if pipeline.as_ref().is_some_and(|pipeline| pipeline.overlaps) {
            return Ok(self.phase(nest, home.clone(), home, pipeline));
        }
        if let (Some(time), true, true) =
            (&time, is_time && may_overlap, self.options.may_skew(nest) && !may_be_cyclic(self.kernel))
        {
            if let Some(sketch) = self.overlapped_tiles(part, time)? {
                return Ok(sketch);
            }
            if self.options.pipelines
                && let Some(sketch) = self.skewed_tiles(nest, time)?
            {
                return Ok(sketch);
            }
        }
        let components = nest.components();
        match time {
            _ if !is_time && components.len() > 1 => Ok(Sketch::Sequence(
                components.iter().map(|component| self.group(&part.part(component))).collect::<Result<_>>()?,
            )),
            Some(time) if is_time || pipeline.is_none() => {
                self.drawback += if is_time { STEPPING } else { TAKING_TURNS.pow(nest.remaining_depth() as u32) };
                self.in_turn.extend(nest.statements.iter().filter(|_| !is_time));
                let inside = Part { all: nest.step(&time)?, flow: part.flow.step(&time)? };
                Ok(Sketch::Loop(time, Box::new(self.cut(&inside)?)))
            }
            _ if pipeline.is_some() => Ok(self.phase(nest, home.clone(), home, pipeline)),
            _ => Err(isl::Error::Invalid("a cycle of dependences outside any loop".into())),
        }
    }

    /// The terms of the sums of a loop, and then the additions of each.
    fn sums(&mut self, part: &Part<'k>) -> Result<Option<Sketch<'k>>> {
        let Some(split) = part.all.split_sums()? else { return Ok(None) };
        if let [statement] = part.all.statements[..] {
            let owns = LocalIterations::home(&self.grid(&part.all));
            return Ok(self.chain(&part.all)?.map(|chain| Sketch::Sum { statement, owns, chain }));
        }
        let mut parts = vec![self.cut(&part.part(&split.rest.statements))?];
        for s in split.sums {
            parts.push(self.group(&part.part(&[s]))?);
        }
        Ok(Some(Sketch::Sequence(parts)))
    }

    fn chain(&self, nest: &Nest) -> Result<Option<Chain>> {
        let mut crossings = Vec::new();
        for (axis, processor) in self.mapping.grid.iter().enumerate() {
            match (nest.direction(processor)?, nest.direction(&processor.reversed())?) {
                (Direction::Level, _) => {}
                (Direction::Back, Direction::Back) => return Ok(None),
                (direction, _) => crossings.push(Chain { axis, backward: direction == Direction::Back }),
            }
        }
        Ok(crossings.pop().filter(|_| crossings.is_empty()))
    }

    /// The grid axis that counts with the same loop as `axis`, on the deepest statements.
    fn grid_axis_of(&self, nest: &Nest, axis: &ScheduleDim) -> Option<usize> {
        let deepest = nest.deepest();
        self.mapping.grid.iter().position(|processor| {
            deepest.iter().any(|&s| processor.of(s).innermost_counter() == axis.of(s).innermost_counter())
        })
    }

    fn phase(
        &mut self,
        nest: &Nest<'k>,
        computes: LocalIterations,
        owns: LocalIterations,
        pipeline: Option<Pipeline>,
    ) -> Sketch<'k> {
        for s in nest.deepest() {
            let is_distributed = |axis: &ScheduleDim| nest.scope.varies(s, axis.of(s)) || holds_tasks(nest, axis);
            let depth = depth(self.kernel, s);
            if is_distributed(&self.mapping.grid[0]) && pipeline.as_ref().is_none_or(|pipeline| pipeline.overlaps) {
                self.deepest_shared = self.deepest_shared.max(depth);
                if nest.remaining_depth() > 1 {
                    let axes = self.mapping.grid.iter().take_while(|axis| is_distributed(axis)).count();
                    self.distributed_axes = self.distributed_axes.min(axes);
                    self.fast_axes = self.fast_axes.min(axes);
                }
            } else if nest.remaining_depth() > 0 && !combines_partials(self.kernel, s) {
                self.drawback += TAKING_TURNS.pow(depth as u32);
                self.in_turn.insert(s);
            }
        }
        if let Some(pipeline) = &pipeline
            && let Some(axis) = self.grid_axis_of(nest, &pipeline.grain)
        {
            // A grain along the grid makes a wavefront of whole ranks.
            self.fast_axes = self.fast_axes.min(axis.max(pipeline.crossed[0]).max(1));
        }
        Sketch::Phase { nest: Box::new(nest.clone()), computes, owns, pipeline }
    }

    fn pipeline(&self, part: &Part) -> Result<Option<Pipeline>> {
        let (nest, mut crossed, mut backward) = (&part.all, Vec::new(), Vec::new());
        for (k, axis) in self.mapping.grid.iter().enumerate() {
            if nest.direction(axis)? == Direction::Back {
                if nest.direction(&axis.reversed())? == Direction::Back {
                    return Ok(None);
                }
                backward.push(k);
            }
            crossed.extend((part.flow.direction(axis)? != Direction::Level).then_some(k));
        }
        let mut grains = band::find(nest, self.options)?;
        grains.extend(nest.shared_loops());
        // Best is a loop that no axis of the grid cuts; next, one whose axis no value crosses.
        let merit = |grain: &ScheduleDim| {
            self.grid_axis_of(nest, grain).map_or(0, |k| {
                if !crossed.contains(&k) {
                    1
                } else if k > crossed[0] {
                    2
                } else {
                    3
                }
            })
        };
        grains.sort_by_key(merit);
        for grain in grains.iter().filter(|grain| self.options.pipelines && merit(grain) < 3) {
            if nest.direction(grain)? != Direction::Back {
                return Ok(Some(Pipeline::new(grain.clone(), crossed, backward, true)));
            }
        }
        let grain = ScheduleDim(nest.statements.iter().map(|&s| (s, Affine::zero(depth(self.kernel, s)))).collect());
        Ok(Some(Pipeline::new(grain, crossed, backward, false)))
    }

    fn time_tiles(
        &mut self,
        nest: &Nest<'k>,
        time: &ScheduleDim,
        reach: LocalIterations,
        phase: Sketch<'k>,
    ) -> Sketch<'k> {
        self.reach.0.extend(reach.0);
        Sketch::TimeTiles(
            Strip { dim: time.clone(), size: if nest.remaining_depth() > 3 { 8 } else { 32 } },
            Box::new(phase),
        )
    }

    fn overlapped_tiles(&mut self, part: &Part<'k>, time: &ScheduleDim) -> Result<Option<Sketch<'k>>> {
        let (nest, grid) = (&part.all, self.grid(&part.all));
        let Some(tile) = time_tiles::overlapped(&part.flow, &grid, time, self.options)? else { return Ok(None) };
        let phase = self.phase(&nest.strip(time), tile.computes, LocalIterations::home(&grid), None);
        Ok(Some(self.time_tiles(nest, time, tile.reach, phase)))
    }

    fn skewed_tiles(&mut self, nest: &Nest<'k>, time: &ScheduleDim) -> Result<Option<Sketch<'k>>> {
        let ([axis], Some(across)) = (&self.grid(nest)[..], &self.mapping.across) else { return Ok(None) };
        let Some(tile) = time_tiles::skewed(nest, axis, time, self.options)? else { return Ok(None) };
        let grain = match skew(nest, time, &across.only(&nest.statements), self.options.retime)? {
            Some((_, grain)) => Some(grain),
            None => band::find(nest, self.options)?.into_iter().nth(2),
        };
        let Some(grain) = grain else { return Ok(None) };
        let pipeline = Pipeline::new(grain, vec![0], Vec::new(), true);
        let phase = self.phase(&nest.strip(time), tile.computes.clone(), tile.computes, Some(pipeline));
        Ok(Some(self.time_tiles(nest, time, tile.reach, phase)))
    }
}
