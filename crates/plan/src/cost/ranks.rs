//! What distributing a kernel over ranks costs.

use super::work::work;
use crate::affine::{LocalIterations, Range, ScheduleDim, Scope};
use crate::analysis::{Values, by_statement};
use crate::schedule::{Amount, Distribution, Schedule, Sharing, Way};
use crate::statements::variables;
use isl::{Dim, Result, Set};
use region::Kernel;
use std::collections::BTreeMap;

/// What sharing a kernel among ranks costs.
#[derive(Clone, Debug)]
pub struct DistributionCost {
    /// The cycles of the box with the corners `lo0`, `hi0`, …, in phases that ranks compute side by side.
    pub shared_work: Amount,
    /// The cycles of all other phases.
    pub serial_work: Amount,
    /// How often a rank waits for others, outside time tiles.
    pub phases: Amount,
    /// The time steps in time tiles. A rank waits once in each time tile.
    pub steps: Amount,
    /// The bytes of all arrays that outlive a phase.
    pub held_bytes: Amount,
    /// The bytes of the values that enter and leave the kernel, each counted once.
    pub live_bytes: Amount,
    /// The bytes of the terms that ranks keep until they add them together.
    pub term_bytes: Amount,
    /// For each axis, the bytes that a cut adds. On axis 0 the cut is between the virtual processors `hi0` and
    /// `to_lo0`.
    pub cut_bytes: Vec<Amount>,
    /// For each axis, the pipelines along it that run empty.
    pub drained: Vec<Drained>,
}

/// Totals over all runs of some pipelines.
#[derive(Clone, Debug, Default)]
pub struct Drained {
    pub runs: Amount,
    /// The rows of the grain.
    pub rows: Amount,
    pub work: Amount,
}

impl DistributionCost {
    pub fn of(kernel: &Kernel, distribution: &Distribution) -> Result<DistributionCost> {
        let (top, none) = (Scope::new(kernel, distribution.grid.len()), Amount::default());
        let mut cost = DistributionCost {
            shared_work: none.clone(),
            serial_work: none.clone(),
            phases: none.clone(),
            steps: none.clone(),
            held_bytes: none.clone(),
            term_bytes: none.clone(),
            live_bytes: none,
            cut_bytes: Vec::new(),
            drained: vec![Drained::default(); distribution.grid.len()],
        };
        cost.add_phases(&top, distribution, &distribution.schedule, &[])?;
        for live in [&kernel.dataflow.live_in, &kernel.dataflow.live_out] {
            for (variable, elements) in
                united(by_statement(live)?.iter().map(|(_, variable, map)| Ok((*variable, map.range()?))))?
            {
                if distribution.irregular.way(variable) != Some(Way::Direct) {
                    cost.live_bytes.add_around(kernel.variables[variable.0].ty.bytes() as f64, &elements)?;
                }
            }
        }
        let statements = distribution.schedule.statements();
        for variable in variables(kernel, &statements) {
            let keeps = |node: &Schedule| matches!(node, Schedule::Scratch { variable: kept, .. } if *kept == variable);
            if !distribution.schedule.any(&|node| matches!(node, Schedule::Phase(phase) if phase.body.any(&keeps))) {
                let (array, touched) = (&kernel.variables[variable.0], top.touched(&statements, variable)?);
                let sides = (0..array.dimensions.len()).map(|d| Range::of(&touched, d));
                cost.held_bytes.add(array.ty.bytes() as f64, sides.collect::<Result<_>>()?);
            }
        }
        let values = Values::all(kernel)?;
        cost.cut_bytes =
            (0..distribution.grid.len()).map(|k| cut_bytes(&top, distribution, &values, k)).collect::<Result<_>>()?;
        Ok(cost)
    }

    fn add_phases(
        &mut self,
        top: &Scope,
        distribution: &Distribution,
        schedule: &Schedule,
        loops: &[(Range, bool)],
    ) -> Result<()> {
        let around = |axis: &ScheduleDim, time_tiles: bool| {
            Ok([loops, &[(top.range(&schedule.statements(), axis)?, time_tiles)]].concat())
        };
        let inside = match schedule {
            Schedule::Loop { dim, .. } => around(dim, false)?,
            Schedule::Tiles { strips, sharing: Sharing::TimeTiles, .. } => around(&strips[0].dim, true)?,
            Schedule::Phase(phase) => {
                for statement in phase.body.sums_in_turn().into_iter().map(|s| &top.kernel.statements[s]) {
                    let Some(sum) = &statement.sum else { continue };
                    let bytes = sum.slots * top.kernel.variables[sum.terms.0].ty.bytes();
                    self.term_bytes.add_around(
                        bytes as f64,
                        &statement.domain.project_out(Dim::SET, 0, sum.along)?.remove_divs()?,
                    )?;
                }
                let time_tiles = loops.iter().filter(|(_, time_tiles)| *time_tiles).count();
                let waits = if time_tiles > 0 { &mut self.steps } else { &mut self.phases };
                waits.add(1.0, loops.iter().map(|(range, _)| range.clone()).collect());
                let stepped = if loops.len() > time_tiles {
                    Schedule::each(&ScheduleDim::default(), phase.body.clone())
                } else {
                    phase.body.clone()
                };
                let (total, scope) =
                    match phase.pipeline.as_ref().is_none_or(|pipeline| pipeline.overlaps) && phase.is_distributed {
                        true => (&mut self.shared_work, top.on_rank(&LocalIterations::home(&distribution.grid))),
                        false => (&mut self.serial_work, top.clone()),
                    };
                let cycles = work(&scope, &stepped)?;
                total.add_all(&cycles);
                if let Some(pipeline) = phase.pipeline.as_ref().filter(|pipeline| pipeline.drains()) {
                    let runs = Vec::from_iter(loops.iter().map(|(range, _)| range.clone()));
                    let rows = top.range(&schedule.statements(), &pipeline.grain)?;
                    for &axis in &pipeline.crossed {
                        let drained = &mut self.drained[axis];
                        drained.runs.add(1.0, runs.clone());
                        drained.rows.add(1.0, [&runs[..], std::slice::from_ref(&rows)].concat());
                        drained.work.add_all(&cycles);
                    }
                }
                return Ok(());
            }
            _ => loops.to_vec(),
        };
        schedule.children().into_iter().try_for_each(|child| self.add_phases(top, distribution, child, &inside))
    }
}

fn united(sets: impl Iterator<Item = Result<(region::VarId, Set)>>) -> Result<BTreeMap<region::VarId, Set>> {
    let mut united: BTreeMap<region::VarId, Set> = BTreeMap::new();
    for entry in sets {
        let (variable, set) = entry?;
        let set = united.get(&variable).map_or(Ok(set.clone()), |known| known.union(&set)?.coalesce())?;
        united.insert(variable, set);
    }
    Ok(united)
}

/// Values that flow across a cut, and values from before the kernel that both sides read.
fn cut_bytes(top: &Scope, distribution: &Distribution, values: &[Values], grid_axis: usize) -> Result<Amount> {
    let (kernel, mut amount) = (top.kernel, Amount::default());
    let side = |upper: bool| {
        let mut half = LocalIterations::default();
        half.add(&distribution.grid[grid_axis], grid_axis, upper, None);
        if upper { top.on_rank(&half) } else { top.on_receiver(&half) }
    };
    let (below, above) = (side(true), side(false));
    let adjacent: Set =
        format!("[hi{grid_axis}, to_lo{grid_axis}] -> {{ : to_lo{grid_axis} = hi{grid_axis} + 1 }}").parse()?;
    // What the others move is counted by their inspection.
    let is_regular = |variable| matches!(distribution.irregular.way(variable), None | Some(Way::Staged));
    for (writers, readers) in [(&below, &above), (&above, &below)] {
        let by_writer = values.chunk_by(|a, b| a.variable == b.variable && a.edge.from == b.edge.from);
        for same in by_writer.filter(|same| is_regular(same[0].variable)) {
            let mut crossing = writers.domain(same[0].edge.from)?.space()?.empty()?;
            for Values { edge, .. } in same {
                crossing = crossing.union(&edge.relation.intersect_range(&readers.domain(edge.to)?)?.domain()?)?;
            }
            let crossing = crossing.intersect(&writers.domain(same[0].edge.from)?)?.intersect_params(&adjacent)?;
            let (bytes, crossing) =
                (kernel.variables[same[0].variable.0].ty.bytes(), crossing.remove_divs()?.coalesce()?);
            for part in crossing.basic_sets()? {
                amount.add_around(bytes as f64, &part.to_set()?)?;
            }
        }
    }
    let mut reads = by_statement(&kernel.dataflow.live_in)?;
    reads.retain(|read| is_regular(read.1));
    let read_by = |half: &Scope| {
        united(reads.iter().map(|(s, variable, map)| Ok((*variable, half.domain(*s)?.apply(map)?.remove_divs()?))))
    };
    for ((variable, lower), upper) in read_by(&below)?.into_iter().zip(read_by(&above)?.into_values()) {
        let both = lower.intersect(&upper)?.intersect_params(&adjacent)?.coalesce()?;
        amount.add_around(kernel.variables[variable.0].ty.bytes() as f64, &both)?;
    }
    Ok(amount)
}
