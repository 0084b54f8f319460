//! An estimate of the bytes that an order loads from main memory.
//!
//! A part whose data fits the cache loads that data once. Any other loads what its children do, and a loop is
//! sampled at a few of its iterations. An iteration finds what the one before touched, if both fit the cache.
//! Reuse between neighbouring tiles is not counted. A subscript that depends on data costs a cache line each time.

use super::sizes::Sizes;
use super::work::UNKNOWN_TRIPS;
use crate::affine::{Range, ScheduleDim, Scope};
use crate::schedule::{Product, Schedule, Strip};
use crate::statements::variables;
use isl::{Dim, Formula, Result, Set};
use region::{Home, Kernel, Node, NodeKind};
use std::collections::btree_map::{BTreeMap, Entry};

const SAMPLES: i64 = 3;

const LINE_BYTES: f64 = 64.0;

/// The terms of a sum that register tiles take at a time: the runtime's `STAYPUT_PANEL`.
const PANEL: f64 = 256.0;

pub fn loaded_bytes(kernel: &Kernel, schedule: &Schedule, sizes: &Sizes, cache_bytes: f64) -> Result<f64> {
    Walk { sizes, cache_bytes, corners: BTreeMap::new(), known: BTreeMap::new() }
        .bytes(schedule, &Scope::new(kernel, 0))
}

struct Walk<'a> {
    sizes: &'a Sizes,
    cache_bytes: f64,
    corners: BTreeMap<String, i64>,
    /// Footprints are formulas in the corners, so all samples share them. The key is a node, and whether the loop
    /// around it is taken as a strip.
    known: BTreeMap<(*const Schedule, bool), Vec<Footprint>>,
}

/// What a node touches of one variable.
struct Footprint {
    element_bytes: f64,
    around_all: Vec<Range>,
    /// For each access, some weighted boxes, of which the least is its bytes.
    by_access: Vec<Vec<(f64, Vec<Range>)>>,
}

fn around(sets: &[Set]) -> Result<Vec<Range>> {
    (0..sets[0].dim(Dim::SET)?).map(|d| Range::of(sets, d)).collect()
}

fn footprints(schedule: &Schedule, scope: &Scope) -> Result<Vec<Footprint>> {
    let (kernel, statements, mut all) = (scope.kernel, schedule.statements(), Vec::new());
    for variable in variables(kernel, &statements) {
        let inner = schedule.any(&|node| matches!(node, Schedule::Scratch { variable: kept, .. } if *kept == variable));
        if kernel.variables[variable.0].home == Home::Temporary && inner {
            continue;
        }
        let (element_bytes, mut by_access, mut touched) =
            (kernel.variables[variable.0].ty.bytes() as f64, Vec::new(), Vec::new());
        for &s in &statements {
            let (statement, domain) = (&kernel.statements[s], scope.domain(s)?);
            let is_loop = |node: &Node| matches!(node.kind, NodeKind::For { .. } | NodeKind::While { .. });
            let trips = if statement.body.iter().any(|node| node.any(&is_loop)) { UNKNOWN_TRIPS } else { 1.0 };
            for access in statement.accesses.iter().filter(|access| access.variable == variable) {
                touched.push(domain.apply(&access.relation)?);
                let mut limits = vec![(element_bytes, around(&touched[touched.len() - 1..])?)];
                if !access.must {
                    limits.push((trips * LINE_BYTES, around(std::slice::from_ref(&domain))?));
                }
                by_access.push(limits);
            }
        }
        all.push(Footprint { element_bytes, around_all: around(&touched)?, by_access });
    }
    Ok(all)
}

impl Walk<'_> {
    fn value(&self, formula: &Formula) -> i64 {
        formula.evaluate(&|name| self.corners.get(name).copied().or(self.sizes.value(name))).unwrap_or(0)
    }

    fn length(&self, range: &Range) -> i64 {
        (self.value(&range.last) - self.value(&range.first) + 1).max(0)
    }

    fn footprint(&mut self, schedule: &Schedule, scope: &Scope, widened: bool) -> Result<f64> {
        let key = (std::ptr::from_ref(schedule), widened);
        if let Entry::Vacant(place) = self.known.entry(key) {
            place.insert(footprints(schedule, scope)?);
        }
        let volume = |sides: &[Range]| sides.iter().map(|side| self.length(side) as f64).product::<f64>();
        let least = |limits: &Vec<(f64, Vec<Range>)>| {
            limits.iter().map(|(bytes, sides)| bytes * volume(sides)).fold(f64::INFINITY, f64::min)
        };
        // Accesses that lie far apart, as in an elimination, are smaller than the box around them all.
        let bytes = |footprint: &Footprint| {
            (footprint.element_bytes * volume(&footprint.around_all)).min(footprint.by_access.iter().map(least).sum())
        };
        Ok(self.known[&key].iter().map(bytes).sum())
    }

    fn bytes(&mut self, schedule: &Schedule, scope: &Scope) -> Result<f64> {
        let footprint = self.footprint(schedule, scope, false)?;
        match schedule {
            _ if footprint <= self.cache_bytes => Ok(footprint),
            Schedule::Statement(_) | Schedule::Sum(_) => Ok(footprint),
            Schedule::Product(product) => self.product(product, scope),
            Schedule::Loop { dim, body, .. } => Ok(self.sampled(dim, None, &[], body, scope)?.max(footprint)),
            Schedule::Tiles { strips, body, .. } => {
                self.sampled(&strips[0].dim, Some(strips[0].size), &strips[1..], body, scope)
            }
            Schedule::Choice { then, .. } => self.bytes(then, scope),
            _ => schedule.children().into_iter().map(|child| self.bytes(child, scope)).sum(),
        }
    }

    /// A loop along `dim`, or over strips of `size`, around more strips and the body.
    fn sampled(
        &mut self,
        dim: &ScheduleDim,
        size: Option<i64>,
        more: &[Strip],
        body: &Schedule,
        scope: &Scope,
    ) -> Result<f64> {
        let range = scope.range(&body.statements(), dim)?;
        let (first, length, level, step) =
            (self.value(&range.first), self.length(&range), scope.level(), size.unwrap_or(1));
        let inside = if size.is_some() { scope.strip(dim) } else { scope.step(dim) };
        let (count, mut bytes) = ((length + step - 1) / step, 0.0);
        let samples = count.min(SAMPLES);
        for sample in 0..samples {
            let at = first + (2 * sample + 1) * count / (2 * samples) * step;
            let corners = [("at", at), ("lo", at), ("hi", at + step - 1)];
            self.corners.extend(corners.map(|(name, value)| (format!("{name}{level}"), value)));
            bytes += match more.split_first() {
                Some((next, rest)) => self.sampled(&next.dim, Some(next.size), rest, body, &inside)?,
                None if size.is_none() => self.iteration(dim, at, body, scope)?,
                None => self.bytes(body, &inside)?,
            };
        }
        Ok(bytes * count as f64 / samples.max(1) as f64)
    }

    /// The iteration `at` of a loop along `dim`.
    fn iteration(&mut self, dim: &ScheduleDim, at: i64, body: &Schedule, scope: &Scope) -> Result<f64> {
        let mut up_to = |last: i64| {
            self.corners
                .extend([("lo", at - 1), ("hi", last)].map(|(end, value)| (format!("{end}{}", scope.level()), value)));
            self.footprint(body, &scope.strip(dim), true)
        };
        let both = up_to(at)?;
        let before = up_to(at - 1)?;
        if both <= self.cache_bytes { Ok(both - before) } else { self.bytes(body, &scope.step(dim)) }
    }

    /// Each factor is loaded once, and the outputs once for each panel unless they stay in the cache.
    fn product(&self, product: &Product, scope: &Scope) -> Result<f64> {
        let (kernel, alone) = (scope.kernel, [product.statement]);
        let length = |d: usize| Ok(self.length(&scope.range(&alone, &ScheduleDim::counter(kernel, &alone, d))?) as f64);
        let [rows, columns, terms]: [Result<f64>; 3] = [product.row, product.column, product.summed].map(length);
        let (rows, columns, terms) = (rows?, columns?, terms?);
        let word = product.update(kernel).map_or(8, |update| update.value.ty.bytes()) as f64;
        let passes = if rows * columns * word > self.cache_bytes { (terms / PANEL).ceil() } else { 1.0 };
        Ok(word * ((rows + columns) * terms + rows * columns * passes))
    }
}
