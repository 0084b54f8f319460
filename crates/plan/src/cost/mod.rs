//! The one cost model: amounts of work and traffic as formulas in the sizes.
//!
//! An amount is a sum of weighted boxes. Rust evaluates it for `explain`, and the emitter prints it for the
//! choices that the runtime makes on each call. Boxes overestimate triangles, which is good enough to choose by.

mod buffers;
mod machine;
mod memory;

pub use buffers::{Buffer, buffers};
pub use machine::{MACHINE, Machine};
pub use memory::loaded_bytes;

use crate::axis::{ScheduleDim, depth};
use crate::graph::{Nest, applies_scatter, variables};
use crate::order::{Schedule, Sharing};
use crate::range::Range;
use crate::ranks::transfer::{Values, by_statement};
use crate::ranks::{Distribution, LocalIterations, Way};
use crate::scope::Scope;
use isl::{Dim, Result, Set};
use num_traits::ToPrimitive;
use region::{BinaryOp, Expr, ExprKind, Kernel, Node, NodeKind, Type};
use std::collections::BTreeMap;

/// `factor` times the number of points in a box.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub factor: f64,
    pub sides: Vec<Range>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amount(pub Vec<Term>);

impl Amount {
    fn add(&mut self, factor: f64, sides: Vec<Range>) {
        match self.0.iter_mut().find(|term| term.sides == sides) {
            Some(term) => term.factor += factor,
            None => self.0.push(Term { factor, sides }),
        }
    }

    /// The points in the box around a set.
    pub fn around(set: &Set) -> Result<Amount> {
        let mut amount = Amount::default();
        amount.add_around(1.0, &set.remove_divs()?)?;
        Ok(amount)
    }

    /// Adds the box around a set.
    fn add_around(&mut self, factor: f64, set: &Set) -> Result<()> {
        if !set.is_empty()? {
            let tied = tied_dimensions(set)?;
            let sides = (0..set.dim(Dim::SET)?).filter(|d| !tied.contains(d));
            let sides = sides.map(|d| Range::of(std::slice::from_ref(set), d));
            self.add(factor, sides.collect::<Result<_>>()?);
        }
        Ok(())
    }

    pub fn evaluate(&self, value_of: &dyn Fn(&str) -> Option<i64>) -> Option<f64> {
        let length =
            |side: &Range| Some((side.last.evaluate(value_of)? - side.first.evaluate(value_of)? + 1).max(0) as f64);
        self.0.iter().map(|term| Some(term.factor * term.sides.iter().map(length).product::<Option<f64>>()?)).sum()
    }
}

/// The dimensions that earlier ones determine, as on a diagonal.
fn tied_dimensions(set: &Set) -> Result<Vec<usize>> {
    let mut tied = Vec::new();
    for equality in set.affine_hull()?.remove_divs()?.constraints()? {
        let mut involved = Vec::new();
        for d in 0..set.dim(Dim::SET)? {
            involved.extend((equality.coefficient(Dim::SET, d)?.to_i64()? != 0).then_some(d));
        }
        tied.extend(involved.last().filter(|_| involved.len() > 1));
    }
    Ok(tied)
}

/// Processor cycles for one multiply-add in register tiles.
const PRODUCT_CYCLES: f64 = 0.12;
/// The same for one term of a sum that is added by digests.
const TERM_CYCLES: f64 = 1.0;
/// The operations that a core can do in the time that one byte takes from main memory.
pub const MACHINE_INTENSITY: f64 = 2.0 * MACHINE.memory_byte / PRODUCT_CYCLES;
/// The work that a kernel must have, for each instance of a scatter that is sorted on entry.
pub const INSPECTION_CYCLES: f64 = 60.0;
/// The guess for a loop whose length depends on data.
const UNKNOWN_TRIPS: f64 = 8.0;

/// The cycles of a step along a recurrence, for each that the same operations would take if independent.
const RECURRENCE_FACTOR: f64 = 6.0;

/// A value for each parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizes(pub Vec<i64>);

impl Sizes {
    /// Those of a profile. Without one, lower limits are zero and the others equal, and such that the deepest
    /// statement runs about a hundred million times.
    pub fn plausible(kernel: &Kernel) -> Sizes {
        let guess = |(k, parameter): (usize, &region::Parameter)| match parameter.measured {
            Some(value) => value,
            None if is_lower_limit(kernel, k) == Ok(true) => 0,
            None => Sizes::plausible_length(kernel),
        };
        Sizes(kernel.parameters.iter().enumerate().map(guess).collect())
    }

    pub fn plausible_length(kernel: &Kernel) -> i64 {
        let deepest = kernel.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(1);
        1e8f64.powf(1.0 / deepest.max(1) as f64).round() as i64
    }

    /// By names like `p2`.
    pub fn values(&self) -> count::Values {
        self.0.iter().enumerate().map(|(k, value)| (format!("p{k}"), *value)).collect()
    }

    /// The value of a name like `p2`.
    pub fn value(&self, name: &str) -> Option<i64> {
        self.0.get(name.strip_prefix('p')?.parse::<usize>().ok()?).copied()
    }

    /// The exact number of points in a set whose only parameters are the kernel's.
    pub fn points(&self, set: &Set) -> Result<f64> {
        Ok(count::points(set)?.evaluate(&self.values()).and_then(|points| points.to_f64()).unwrap_or(0.0))
    }

    /// The cycles that all instances of the statements of `schedule` take on one thread.
    pub fn cycles(&self, kernel: &Kernel, schedule: &Schedule) -> Result<f64> {
        let each = instance_cycles(&Nest::whole(Scope::new(kernel, 0))?, schedule);
        each.into_iter().map(|(s, cycles)| Ok(self.points(&kernel.statements[s].domain)? * cycles)).sum()
    }
}

/// Whether raising a parameter only takes instances and elements away.
fn is_lower_limit(kernel: &Kernel, parameter: usize) -> Result<bool> {
    let (name, mut factors) = (format!("p{parameter}"), Vec::new());
    for statement in &kernel.statements {
        let may = statement.accesses.iter().filter(|access| !access.must).map(|access| access.relation.range());
        for set in [Ok(statement.domain.clone())].into_iter().chain(may) {
            for part in set?.remove_divs()?.basic_sets()? {
                let position = (0..part.dim(Dim::Param)?).find(|&k| part.dim_name(Dim::Param, k).as_ref() == Ok(&name));
                let Some(position) = position else { continue };
                for constraint in part.constraints()? {
                    let factor = constraint.coefficient(Dim::Param, position)?.to_i64()?;
                    factors.push(if constraint.is_equality()? { factor.abs() } else { factor });
                }
            }
        }
    }
    Ok(factors.iter().any(|&factor| factor < 0) && factors.iter().all(|&factor| factor <= 0))
}

/// The cycles for one instance of each statement of `schedule`, which is a part of `nest`.
pub(crate) fn instance_cycles(nest: &Nest, schedule: &Schedule) -> BTreeMap<usize, f64> {
    let mut each = BTreeMap::new();
    rate(nest.kernel(), schedule, Setting::default(), &mut each);
    let nest = nest.part(&schedule.statements());
    let components = nest.components();
    for (s, cycles) in &mut each {
        let recurs = components.iter().any(|cycle| cycle.len() > 1 && cycle.contains(s))
            || nest.edges.iter().any(|edge| edge.from == *s && edge.to == *s);
        *cycles *= if recurs { RECURRENCE_FACTOR } else { 1.0 };
    }
    each
}

/// The cycles that `schedule` takes on one thread.
pub fn work(scope: &Scope, schedule: &Schedule) -> Result<Amount> {
    let mut cycles = BTreeMap::new();
    rate(scope.kernel, schedule, Setting::default(), &mut cycles);
    let mut amount = Amount::default();
    for (statement, cycles) in cycles {
        amount.add_around(cycles, &scope.domain(statement)?.remove_divs()?)?;
    }
    Ok(amount)
}

#[derive(Clone, Copy, Default)]
struct Setting {
    vector: bool,
    tiled: bool,
    /// Under a loop around the tiles, each of whose iterations crosses main memory.
    streamed: bool,
}

fn rate(kernel: &Kernel, schedule: &Schedule, mut setting: Setting, cycles: &mut BTreeMap<usize, f64>) {
    let (statement, each) = match schedule {
        Schedule::Product(product) => (product.statement, PRODUCT_CYCLES),
        Schedule::Sum(s) => (*s, TERM_CYCLES * kernel.statements[*s].body.len() as f64),
        Schedule::Statement(s) => {
            let members =
                if applies_scatter(kernel, *s) { region::ScatterInspector::BLOCK as f64 / UNKNOWN_TRIPS } else { 1.0 };
            let computing = members * body_cycles(&kernel.statements[*s].body, setting.vector);
            let grids = variables(kernel, &[*s])
                .into_iter()
                .map(|v| &kernel.variables[v.0])
                .filter(|v| v.dimensions.len() + 1 >= depth(kernel, *s));
            let bytes: usize = grids.map(|variable| variable.ty.bytes()).sum();
            (*s, if setting.streamed { computing.max(bytes as f64 * MACHINE.memory_byte) } else { computing })
        }
        _ => {
            setting.vector |= matches!(schedule, Schedule::Loop { vector: true, .. });
            setting.streamed |= !setting.tiled && matches!(schedule, Schedule::Loop { .. });
            setting.tiled |= matches!(schedule, Schedule::Tiles { .. });
            return schedule.children().into_iter().for_each(|child| rate(kernel, child, setting, cycles));
        }
    };
    cycles.entry(statement).and_modify(|known| *known = known.min(each)).or_insert(each);
}

/// The bytes of a lane, if the statement computes enough to gain from the target's widest vectors. A lighter one loses
/// more by loads that straddle cache lines.
pub fn wide_lane(kernel: &Kernel, statement: usize) -> Option<usize> {
    const LEAST_CYCLES: f64 = 8.0;
    let (body, mut lane, mut calls) = (&kernel.statements[statement].body, None, false);
    for node in body {
        node.walk_expressions(&mut |expr| calls |= expr.any(&|part| matches!(part.kind, ExprKind::Call(..))));
        node.walk_places(&mut |place, written| {
            let ty = &kernel.variables[place.variable.0].ty;
            lane = lane.max((written && !ty.is_integer()).then(|| ty.bytes()));
        });
    }
    lane.filter(|&bytes| bytes <= 8 && !calls && body_cycles(body, false) >= LEAST_CYCLES)
}

fn body_cycles(body: &[Node], vector: bool) -> f64 {
    let of_node = |node: &Node| {
        let inside: f64 = node.lists().into_iter().map(|list| body_cycles(list, vector)).sum();
        let trips =
            if matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. }) { UNKNOWN_TRIPS } else { 1.0 };
        trips * inside + node.expressions().into_iter().map(|expr| expr_cycles(expr, vector)).sum::<f64>()
    };
    body.iter().map(of_node).sum()
}

fn expr_cycles(expr: &Expr, vector: bool) -> f64 {
    let lanes = if vector && !matches!(expr.ty, Type::Complex(_)) { (32 / expr.ty.bytes().max(4)) as f64 } else { 1.0 };
    let outermost = match &expr.kind {
        ExprKind::Load(_) => return 0.4 / lanes,
        ExprKind::Call(..) => 15.0,
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => 4.0 / lanes,
        ExprKind::Binary(..) | ExprKind::Select(..) => 0.4 / lanes,
        _ => 0.0,
    };
    outermost + expr.operands().into_iter().map(|operand| expr_cycles(operand, vector)).sum::<f64>()
}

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
                work(&scope, &stepped)?.0.into_iter().for_each(|term| total.add(term.factor, term.sides));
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
