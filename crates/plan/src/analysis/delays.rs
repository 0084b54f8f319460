//! Retiming: shifts statements against each other so that all dependences point forward along a dimension.
//!
//! Before: `for i { a[i] = f(i) }  for i { b[i] = a[i+1] }`.
//! After, with `b` shifted by one: `for i { a[i] = f(i); b[i-1] = a[i] }`, guarded at both ends.

use super::edge::Edge;
use super::nest::Nest;
use crate::affine::{Affine, ScheduleDim, coordinates};
use isl::Result;
use retime::sharing::{Dependence, forward_offsets, halo_offsets};

/// The steepest skew that is tried.
pub const STEEPEST: i64 = 32;

/// A distance beyond this is a size, not a stencil.
const FARTHEST: i64 = 1 << 20;

/// A convex piece of a dependence, with its least distance along each basic dimension; `None` where there is no least.
struct Delay {
    from: usize,
    to: usize,
    least: Vec<Option<i64>>,
}

/// The dependences of a nest, measured along some basic dimensions.
pub struct Delays {
    basis: Vec<ScheduleDim>,
    delays: Vec<Delay>,
}

impl Delays {
    pub(crate) fn along(nest: &Nest, basis: &[ScheduleDim]) -> Result<Delays> {
        let place = |s: usize| {
            coordinates(nest.kernel(), s, &basis.iter().map(|dim| dim.of(s).clone()).collect::<Vec<Affine>>())
        };
        let mut delays = Vec::new();
        for edge in &nest.edges {
            for piece in edge.relation.apply_domain(&place(edge.from)?)?.apply_range(&place(edge.to)?)?.basic_maps()? {
                let distances = piece.to_map()?.deltas()?;
                if !distances.is_empty()? {
                    let least =
                        (0..basis.len()).map(|d| Ok(distances.dim_min_val(d)?.to_i64().ok())).collect::<Result<_>>()?;
                    delays.push(Delay { from: edge.from, to: edge.to, least });
                }
            }
        }
        Ok(Delays { basis: basis.to_vec(), delays })
    }

    /// The basic dimensions, weighted by `factors` (none negative), plus the least shifts that make every delay point
    /// forward: longest paths, by Bellman and Ford.
    pub(crate) fn forward(&self, factors: &[i64], may_shift: bool) -> Option<ScheduleDim> {
        let mut lengths = Vec::new();
        for delay in &self.delays {
            let terms = factors.iter().zip(&delay.least).filter(|term| *term.0 != 0);
            lengths.push(
                terms
                    .map(|(factor, least)| least.filter(|least| least.abs() < FARTHEST).map(|least| least * factor))
                    .sum::<Option<i64>>()?,
            );
        }
        let zero = self.basis[0].plus(-1, &self.basis[0]);
        let mut shifts = zero.clone();
        for _ in 0..=shifts.0.len() {
            let mut settled = true;
            for (delay, length) in self.delays.iter().zip(&lengths) {
                let needed = shifts.of(delay.from).constant - length;
                if shifts.of(delay.to).constant < needed {
                    shifts.0.get_mut(&delay.to)?.constant = needed;
                    settled = false;
                }
            }
            if settled {
                return Some(self.basis.iter().zip(factors).fold(shifts, |sum, (dim, factor)| sum.plus(*factor, dim)));
            }
            if !may_shift {
                break;
            }
        }
        None
    }
}

/// `dim`, skewed along `time` by the gentlest slope that lets all dependences point forward, and that slope.
pub fn skew(nest: &Nest, time: &ScheduleDim, dim: &ScheduleDim, may_shift: bool) -> Result<Option<(i64, ScheduleDim)>> {
    let delays = Delays::along(nest, &[time.clone(), dim.clone()])?;
    Ok((0..=STEEPEST).find_map(|slope| Some((slope, delays.forward(&[slope, 1], may_shift)?))))
}

/// `dim` with the shifts under which the fewest values cross it: each counts once, as far as it reaches.
/// With `forward`, no dependence may point back. None if there are no such shifts.
pub fn retimed(nest: &Nest, dim: &ScheduleDim, forward: bool) -> Result<Option<ScheduleDim>> {
    let (kernel, mut dependences) = (nest.kernel(), Vec::new());
    let node = |s: usize| nest.statements.binary_search(&s).expect("edges stay within their nest");
    let mut flows = Vec::new();
    for (variable, flow) in &kernel.dataflow.flow {
        flows.extend(Edge::split(flow)?.into_iter().map(|edge| (*variable, edge)));
    }
    for edge in &nest.edges {
        let mut kinds = Vec::from_iter(forward.then(|| (None, edge.relation.clone())));
        for (variable, flow) in flows.iter().filter(|(_, flow)| (flow.from, flow.to) == (edge.from, edge.to)) {
            kinds.push((Some(variable.0), edge.relation.intersect(&flow.relation)?));
        }
        for (value, pairs) in kinds {
            let distances =
                pairs.apply_domain(&dim.map(kernel, edge.from)?)?.apply_range(&dim.map(kernel, edge.to)?)?.deltas()?;
            if distances.is_empty()? {
                continue;
            }
            let near = |end: isl::Val| end.to_i64().ok().filter(|distance| distance.abs() < FARTHEST);
            let (least, greatest) = (near(distances.dim_min_val(0)?), near(distances.dim_max_val(0)?));
            let Some(least) = least else { return Ok(None) };
            // No shift shortens a broadcast.
            let (greatest, value) = greatest.map_or((least, None), |greatest| (greatest, value));
            dependences.push(Dependence { from: node(edge.from), to: node(edge.to), least, greatest, value });
        }
    }
    let solve = if forward { forward_offsets } else { halo_offsets };
    Ok(solve(nest.statements.len(), &dependences).map(|best| {
        let mut shifted = dim.clone();
        shifted.0.iter_mut().for_each(|(s, function)| function.constant += best.offsets[node(*s)]);
        shifted
    }))
}
