//! Holds the layout that a directive asks for against the one that the planner would choose.

use super::dry_run::DryRun;
use anyhow::Result;
use plan::Plan;
use plan::cost::Sizes;
use region::Kernel;
use report::{Ranks, Remark, bytes};

/// The part of the traffic between ranks that another layout must save, to be worth a word.
const WORTH: f64 = 0.1;

pub fn better(kernel: &Kernel, plan: &Plan, sizes: &Sizes, ranks: &Ranks) -> Result<Option<Remark>> {
    let target = plan
        .distribution
        .iter()
        .flat_map(|distribution| distribution.alignment_targets.first())
        .find(|target| !target.formats.is_empty());
    let layout = target.and_then(|target| kernel.layouts.iter().find(|layout| layout.variable == target.variable));
    let Some((layout, given)) = layout.zip(ranks.forced.as_ref()) else { return Ok(None) };
    // An inherited layout that no caller has set leaves the choice to the planner.
    let free = Kernel { layouts: vec![region::Layout { formats: None, ..layout.clone() }], ..kernel.clone() };
    let Some(plan) = plan::plan(&free, &plan::Options { ranks: true, ..Default::default() }, &Default::default()).plan
    else {
        return Ok(None);
    };
    let Some(target) = plan.distribution.as_ref().and_then(|distribution| distribution.alignment_targets.first())
    else {
        return Ok(None);
    };
    let [Some(best), _] = DryRun::build(&free, &plan, sizes)?.traffic(ranks.count)? else { return Ok(None) };
    let saved = given.bytes.total() as f64 - best.bytes.total() as f64;
    if saved <= WORTH * given.bytes.inside as f64 || best.bytes.inside >= given.bytes.inside {
        return Ok(None);
    }
    let array = &kernel.variables[layout.variable.0];
    let (mut formats, mut shape) = (Vec::new(), Vec::new());
    for dimension in (0..array.dimensions.len()).rev() {
        let axis = target.along.iter().position(|along| along.as_ref().is_some_and(|along| along.0 == dimension));
        let axis = axis.filter(|&axis| best.shape[axis] > 1);
        formats.push(axis.map_or("*", |axis| if axis == 0 && best.rounds > 1 { "CYCLIC" } else { "BLOCK" }));
        shape.extend(axis.map(|axis| best.shape[axis]));
    }
    let mesh = Vec::from_iter(shape.iter().map(u32::to_string)).join(" × ");
    let other = format!("`{}({})` on {mesh} ranks", array.name, formats.join(","));
    let [given, best] = [given, &best].map(|traffic| bytes(traffic.bytes.inside as f64));
    // The best grid may also cut a loop that is no dimension of this array.
    let is_a_layout = shape.iter().product::<u32>() == ranks.count;
    Ok(is_a_layout.then(|| Remark {
        line: layout.span.line,
        message: format!("under this layout the ranks send each other {given}, where {other} would send {best}"),
        details: Vec::new(),
        help: Some(format!("distribute {other}, or leave the layout to Stayput")),
    }))
}
