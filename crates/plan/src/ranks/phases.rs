//! Cuts a kernel into phases, for a given grid. For each group of statements, the first of these that is legal:
//!
//! 1. *Parallel*: no value crosses between cells.
//! 2. *Pipeline*: all dependences cross one way.
//! 3. *Deep halos*: for an epoch of time steps, a rank also computes the trapezoid that its box depends on.
//! 4. *Sliding boxes*: for an epoch, the walls between ranks move with time, so that all dependences cross one way.
//! 5. A loop that all ranks step through together, with phases inside.
//!
//! The additions of a floating sum get a phase of their own, after the one that computes its terms.
//!
//! Within an epoch a rank tiles time as it would alone. An epoch of one step is a plain halo exchange.

use super::cells::Cells;
use super::{Chain, DEPTH, Phase, Pipeline, Spread, Territory};
use crate::axis::{Axis, Linear, depth};
use crate::cost::{Sizes, instance_cycles};
use crate::delays::lean;
use crate::graph::{Direction, Edge, Nest};
use crate::order::{Order, Sharing, Strip};
use crate::scope::Scope;
use crate::{Options, threads};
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
    Loop(Axis, Box<Sketch<'k>>),
    Epochs(Strip, Box<Sketch<'k>>),
    Phase { nest: Box<Nest<'k>>, computes: Territory, owns: Territory, pipeline: Option<Pipeline> },
    Sum { statement: usize, owns: Territory, chain: Chain },
}

pub(super) struct Layout<'k> {
    cutter: Cutter<'k>,
    sketch: Sketch<'k>,
}

struct Cutter<'k> {
    kernel: &'k Kernel,
    options: &'k Options,
    cells: Cells,
    reach: Territory,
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

impl<'k> Layout<'k> {
    pub(super) fn new(kernel: &'k Kernel, cells: Cells, options: &'k Options) -> Result<Layout<'k>> {
        let all = Nest::whole(Scope::new(kernel, cells.grid.len()))?;
        let flow = kernel.dataflow.flow.iter().try_fold(UnionMap::empty()?, |all, flow| all.union(&flow.1))?;
        let whole = Part { flow: Nest { edges: Edge::split(&flow)?, ..all.clone() }, all };
        let (reach, fast_axes) = (Territory::home(&cells.grid), cells.grid.len());
        let mut cutter = Cutter {
            kernel,
            options,
            cells,
            reach,
            fast_axes,
            deepest_shared: 0,
            drawback: 0,
            in_turn: BTreeSet::new(),
        };
        let sketch = cutter.cut(&whole)?;
        Ok(Layout { cutter, sketch })
    }

    pub(super) fn is_useful(&self) -> bool {
        self.cutter.deepest_shared > 0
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
        let each =
            instance_cycles(&whole, &Order::Sequence(whole.statements.iter().map(|&s| Order::Statement(s)).collect()));
        each.into_iter().map(|(s, cycles)| Ok(sizes.points(&kernel.statements[s].domain)? * cycles / sharing(s))).sum()
    }

    /// Plans the inside of each phase. The transfers are left empty.
    pub(super) fn finish(self) -> Result<Spread> {
        let Cutter { cells, reach, fast_axes, options, .. } = self.cutter;
        Ok(Spread {
            grid: cells.grid,
            fast_axes,
            cyclic: false,
            leads: Vec::new(),
            dealable: false,
            reach,
            order: self.sketch.finish(options)?,
            entry: Vec::new(),
            exit: Vec::new(),
            irregular: Default::default(),
        })
    }
}

/// Whether whole loops lie in different cells.
fn holds_tasks(nest: &Nest, axis: &Axis) -> bool {
    let loops = nest.statements.iter().filter(|&&s| nest.scope.freedom(s) > 0).map(|&s| axis.of(s));
    let cells: Vec<&Linear> = loops.collect();
    cells.iter().all(|cell| cell.own_counter().is_none()) && cells.iter().any(|cell| cell.constant != cells[0].constant)
}

/// Whether the statement only folds temporaries that a deeper one computes into a total. Next to that, it costs nothing.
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
    fn finish(self, options: &Options) -> Result<Order> {
        Ok(match self {
            Sketch::Sequence(parts) => {
                Order::sequence(parts.into_iter().map(|part| part.finish(options)).collect::<Result<_>>()?)
            }
            Sketch::Loop(axis, body) => Order::each(&axis, body.finish(options)?),
            Sketch::Epochs(strip, body) => Order::tiles(&[strip], Sharing::Epochs, body.finish(options)?),
            Sketch::Sum { statement, owns, chain } => {
                let body = Order::Sum(statement);
                Order::Phase(Box::new(Phase { chain: Some(chain), body, ..Phase::new(owns.clone(), owns) }))
            }
            Sketch::Phase { nest, computes, owns, pipeline } => {
                let spreads = nest.varies(&owns.lower_axis(0)) || holds_tasks(&nest, &owns.lower_axis(0));
                let mut edges_first = spreads && pipeline.is_none() && computes == owns;
                for k in 0..nest.scope.axes() {
                    edges_first = edges_first && nest.direction(&owns.lower_axis(k))? == Direction::Level;
                }
                let mut phase = Phase { spreads, pipeline, edges_first, ..Phase::new(computes, owns) };
                phase.body = threads::arrange(&Nest { scope: phase.inside(&nest.scope), ..*nest }, options)?;
                Order::Phase(Box::new(phase))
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
        for axis in &self.cells.grid {
            if part.flow.direction(axis)? != Direction::Level {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the terms of its sums can be computed in one phase with the rest of their loop.
    fn is_parallel_but_for_sums(&self, part: &Part) -> Result<bool> {
        part.all.sums_apart()?.map_or(Ok(false), |apart| self.is_parallel(&part.part(&apart.rest.statements)))
    }

    fn grid(&self, nest: &Nest) -> Vec<Axis> {
        self.cells.grid.iter().map(|axis| axis.only(&nest.statements)).collect()
    }

    fn group(&mut self, part: &Part<'k>) -> Result<Sketch<'k>> {
        let (nest, home) = (&part.all, Territory::home(&self.grid(&part.all)));
        if self.is_parallel(part)? {
            return Ok(self.phase(nest, home.clone(), home, None));
        }
        if let Some(sketch) = self.sums(part)? {
            return Ok(sketch);
        }
        // Ranks step together through a loop around a sum.
        let may_overlap = nest.sums().is_empty() || nest.statements.len() == 1;
        let time = nest.shared_loops().into_iter().next();
        let is_time = time.as_ref().is_some_and(|time| self.cell_axis_of(nest, time).is_none());
        let pipeline = if may_overlap { self.pipeline(part)? } else { None };
        if pipeline.as_ref().is_some_and(|pipeline| pipeline.overlaps) {
            return Ok(self.phase(nest, home.clone(), home, pipeline));
        }
        if let (Some(time), true, true) =
            (&time, is_time && may_overlap, self.options.may_skew(nest) && !super::dealing::may_be_cyclic(self.kernel))
        {
            if let Some(sketch) = self.deep_halos(part, time)? {
                return Ok(sketch);
            }
            if self.options.pipelines
                && let Some(sketch) = self.sliding_boxes(nest, time)?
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
                self.drawback += if is_time { STEPPING } else { TAKING_TURNS.pow(nest.freedom() as u32) };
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
        let Some(apart) = part.all.sums_apart()? else { return Ok(None) };
        if let [statement] = part.all.statements[..] {
            let owns = Territory::home(&self.grid(&part.all));
            return Ok(self.chain(&part.all)?.map(|chain| Sketch::Sum { statement, owns, chain }));
        }
        let mut parts = vec![self.cut(&part.part(&apart.rest.statements))?];
        for s in apart.sums {
            parts.push(self.group(&part.part(&[s]))?);
        }
        Ok(Some(Sketch::Sequence(parts)))
    }

    fn chain(&self, nest: &Nest) -> Result<Option<Chain>> {
        let mut crossings = Vec::new();
        for (axis, cell) in self.cells.grid.iter().enumerate() {
            match (nest.direction(cell)?, nest.direction(&cell.reversed())?) {
                (Direction::Level, _) => {}
                (Direction::Back, Direction::Back) => return Ok(None),
                (direction, _) => crossings.push(Chain { axis, backward: direction == Direction::Back }),
            }
        }
        Ok(crossings.pop().filter(|_| crossings.is_empty()))
    }

    /// The grid axis that counts with the same loop as `axis`, on the deepest statements.
    fn cell_axis_of(&self, nest: &Nest, axis: &Axis) -> Option<usize> {
        let deepest = nest.deepest();
        self.cells
            .grid
            .iter()
            .position(|cell| deepest.iter().any(|&s| cell.of(s).own_counter() == axis.of(s).own_counter()))
    }

    fn phase(
        &mut self,
        nest: &Nest<'k>,
        computes: Territory,
        owns: Territory,
        pipeline: Option<Pipeline>,
    ) -> Sketch<'k> {
        for s in nest.deepest() {
            let spreads = |axis: &Axis| nest.scope.varies(s, axis.of(s)) || holds_tasks(nest, axis);
            let depth = depth(self.kernel, s);
            if spreads(&self.cells.grid[0]) && pipeline.as_ref().is_none_or(|pipeline| pipeline.overlaps) {
                self.deepest_shared = self.deepest_shared.max(depth);
                if nest.freedom() > 1 {
                    self.fast_axes =
                        self.fast_axes.min(self.cells.grid.iter().take_while(|axis| spreads(axis)).count());
                }
            } else if nest.freedom() > 0 && !combines_partials(self.kernel, s) {
                self.drawback += TAKING_TURNS.pow(depth as u32);
                self.in_turn.insert(s);
            }
        }
        if let Some(pipeline) = &pipeline
            && let Some(axis) = self.cell_axis_of(nest, &pipeline.grain)
        {
            // A grain along the grid makes a wavefront of whole ranks.
            self.fast_axes = self.fast_axes.min(axis.max(pipeline.crossed[0]).max(1));
        }
        Sketch::Phase { nest: Box::new(nest.clone()), computes, owns, pipeline }
    }

    fn pipeline(&self, part: &Part) -> Result<Option<Pipeline>> {
        let (nest, mut crossed, mut backward) = (&part.all, Vec::new(), Vec::new());
        for (k, axis) in self.cells.grid.iter().enumerate() {
            if nest.direction(axis)? == Direction::Back {
                if nest.direction(&axis.reversed())? == Direction::Back {
                    return Ok(None);
                }
                backward.push(k);
            }
            crossed.extend((part.flow.direction(axis)? != Direction::Level).then_some(k));
        }
        let mut grains = threads::band::find(nest, self.options)?;
        grains.extend(nest.shared_loops());
        // Best is a loop that no axis of the grid cuts; next, one whose axis no value crosses.
        let merit = |grain: &Axis| {
            self.cell_axis_of(nest, grain).map_or(0, |k| {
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
        let grain = Axis(nest.statements.iter().map(|&s| (s, Linear::zero(depth(self.kernel, s)))).collect());
        Ok(Some(Pipeline::new(grain, crossed, backward, false)))
    }

    fn epochs(&mut self, nest: &Nest<'k>, time: &Axis, reach: Territory, phase: Sketch<'k>) -> Sketch<'k> {
        self.reach.0.extend(reach.0);
        Sketch::Epochs(Strip { axis: time.clone(), size: if nest.freedom() > 3 { 8 } else { 32 } }, Box::new(phase))
    }

    /// Along `cell + slope * t + shift` all values flow forward, so what lies below a bound on it needs nothing above.
    fn deep_halos(&mut self, part: &Part<'k>, time: &Axis) -> Result<Option<Sketch<'k>>> {
        let (nest, grid) = (&part.all, self.grid(&part.all));
        let last = format!("hi{}", nest.scope.level());
        let (mut computes, mut reach) = (Territory::default(), Territory::default());
        for (k, cell) in grid.iter().enumerate() {
            for (upper, sign) in [(true, 1), (false, -1)] {
                let outward = cell.plus(sign - 1, cell);
                let Some((slope, leaning)) = lean(&part.flow, time, &outward, self.options.retime)? else {
                    return Ok(None);
                };
                let shifts = leaning.plus(-slope, time).plus(-1, &outward);
                // At the end of the epoch, the most shifted statement just covers the box.
                let leaning = leaning.shifted(-shifts.0.values().map(|shift| shift.constant).max().unwrap_or(0));
                let widest = leaning.plus(-slope, time).shifted(slope);
                computes.add(&leaning.plus(sign - 1, &leaning), k, upper, Some((sign * slope, &last)));
                reach.add(&widest.plus(sign - 1, &widest), k, upper, Some((sign * slope, DEPTH)));
            }
        }
        let phase = self.phase(&nest.strip(time), computes, Territory::home(&grid), None);
        Ok(Some(self.epochs(nest, time, reach, phase)))
    }

    fn sliding_boxes(&mut self, nest: &Nest<'k>, time: &Axis) -> Result<Option<Sketch<'k>>> {
        let ([cell], Some(across)) = (&self.grid(nest)[..], &self.cells.across) else { return Ok(None) };
        let Some((slope, leaning)) = lean(nest, time, cell, self.options.retime)? else { return Ok(None) };
        let grain = match lean(nest, time, &across.only(&nest.statements), self.options.retime)? {
            Some((_, grain)) => Some(grain),
            None => threads::band::find(nest, self.options)?.into_iter().nth(2),
        };
        let Some(grain) = grain else { return Ok(None) };
        let first = format!("lo{}", nest.scope.level());
        let (mut owns, mut reach) = (Territory::default(), Territory::default());
        for upper in [false, true] {
            owns.add(&leaning, 0, upper, Some((slope, &first)));
        }
        reach.add(&leaning.plus(-slope, time).shifted(-slope), 0, false, Some((-slope, DEPTH)));
        reach.add(cell, 0, true, None);
        let pipeline = Pipeline::new(grain, vec![0], Vec::new(), true);
        let phase = self.phase(&nest.strip(time), owns.clone(), owns, Some(pipeline));
        Ok(Some(self.epochs(nest, time, reach, phase)))
    }
}
