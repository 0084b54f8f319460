//! The processor cycles that statements take.

use super::machine::MACHINE;
use super::sizes::Sizes;
use crate::affine::Scope;
use crate::analysis::Nest;
use crate::schedule::{Amount, Schedule};
use crate::statements::{applies_scatter, depth, variables};
use isl::Result;
use region::{BinaryOp, Expr, ExprKind, Kernel, Node, NodeKind, Type};
use std::collections::BTreeMap;

/// Processor cycles for one multiply-add in register tiles.
const PRODUCT_CYCLES: f64 = 0.12;

/// The same for one term of a sum that is added by digests.
const TERM_CYCLES: f64 = 1.0;

/// The operations that a core can do in the time that one byte takes from main memory.
pub const MACHINE_INTENSITY: f64 = 2.0 * MACHINE.memory_byte / PRODUCT_CYCLES;

/// The work that a kernel must have, for each instance of a scatter that is inspected on entry.
pub const INSPECTION_CYCLES: f64 = 60.0;

/// The guess for a loop whose length depends on data.
pub const UNKNOWN_TRIPS: f64 = 8.0;

/// The cycles of a step along a recurrence, for each that the same operations would take if independent.
const RECURRENCE_FACTOR: f64 = 6.0;

/// The cycles for one instance of each statement of `schedule`, which is a part of `nest`.
pub fn instance_cycles(nest: &Nest, schedule: &Schedule) -> BTreeMap<usize, f64> {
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

impl Sizes {
    /// The cycles that all instances of the statements of `schedule` take on one thread.
    pub fn cycles(&self, kernel: &Kernel, schedule: &Schedule) -> Result<f64> {
        let each = instance_cycles(&Nest::whole(Scope::new(kernel, 0))?, schedule);
        each.into_iter().map(|(s, cycles)| Ok(self.points(&kernel.statements[s].domain)? * cycles)).sum()
    }
}
