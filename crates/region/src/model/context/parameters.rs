//! The parameters of a kernel, and what is assumed of them.

use crate::integers::{Range, counter, harmless, limits, of_formula, range, within};
use crate::{Expr, Parameter, Variable, names};
use isl::{Dim, Formula, Map, Result, Set, UnionMap};

/// No parameter is further from zero, which leaves 64-bit loop arithmetic room for skews and tiles.
pub const LARGEST: i128 = 1 << 50;

/// A size that is worth running in parallel. An assumption that rules it out is no use.
const LARGE: i128 = 1000;

/// How often a condition must hold to be worth assuming.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    /// For some values: a sensible program cannot do without it.
    Sometimes,
    /// For some large values.
    Usually,
    /// For all large values.
    WhenLarge,
}

#[derive(Clone)]
pub struct Parameters {
    pub list: Vec<Parameter>,
    ranges: Vec<Range>,
    /// Without the ranges, whose large numbers would slow every operation.
    assumed: Set,
}

impl Parameters {
    pub fn new() -> Result<Parameters> {
        Ok(Parameters { list: Vec::new(), ranges: Vec::new(), assumed: "{ : }".parse()? })
    }

    /// The index of the parameter for an integer expression of invariants.
    pub fn intern(&mut self, expr: &Expr, variables: &[Variable]) -> usize {
        let value = harmless(expr);
        self.list.iter().position(|known| known.value == value).unwrap_or_else(|| {
            let (low, high) = range(&value);
            let least = if limits(expr.ty).0 == 0 { 0 } else { -LARGEST };
            self.ranges.push((low.clamp(least, LARGEST), high.clamp(least, LARGEST)));
            self.list.push(Parameter { text: expr.text(variables), value, measured: None });
            self.list.len() - 1
        })
    }

    fn constrained(&self, constraint: impl Fn(usize, Range) -> Option<String>) -> Result<Set> {
        let names: Vec<String> = (0..self.list.len()).map(|k| format!("p{k}")).collect();
        let all: Vec<String> = self.ranges.iter().enumerate().filter_map(|(k, range)| constraint(k, *range)).collect();
        format!("[{}] -> {{ : {} }}", names.join(", "), all.join(" and ")).parse()
    }

    /// Every value of every parameter, in order.
    pub fn universe(&self) -> Result<Set> {
        self.constrained(|_, _| None)
    }

    pub fn assumes_nothing(&self) -> Result<bool> {
        self.assumed.plain_is_universe()
    }

    /// All that generated code must test.
    pub fn assumptions(&self) -> Result<Set> {
        let bounds = self.constrained(|k, (low, high)| {
            (!within(range(&self.list[k].value), (low, high))).then(|| format!("{low} <= p{k} <= {high}"))
        })?;
        bounds.intersect(&self.assumed)?.coalesce()?.align_params(&bounds.space()?)
    }

    pub fn restrict(&mut self, holds: &Set) -> Result<()> {
        self.assumed = self.assumed.intersect(holds)?.coalesce()?;
        Ok(())
    }

    /// Rules out the parameter values for which `violated` has an element, unless that is asking too much.
    /// `context` is a superset of `violated`; to stay simple, the assumption may be stricter where it is empty.
    pub fn exclude(&mut self, violated: &Set, context: &Set, holds: Holds) -> Result<bool> {
        if violated.is_empty()? {
            return Ok(true);
        }
        let ranges = self.constrained(|k, (low, high)| Some(format!("{low} <= p{k} <= {high}")))?;
        let possible = ranges.intersect(&context.params()?)?.intersect(&self.assumed)?;
        let exact = violated.params()?.intersect(&possible)?;
        if exact.is_empty()? {
            return Ok(true);
        }
        for bad in [exact.remove_divs()?, exact.compute_divs()?] {
            let bad = bad.coalesce()?.gist(&possible)?.align_params(&ranges.space()?)?;
            let involved: Vec<bool> =
                (0..self.list.len()).map(|k| bad.involves_dims(Dim::Param, k, 1)).collect::<Result<_>>()?;
            let large = self.constrained(|k, (_, high)| {
                (involved[k] && holds != Holds::Sometimes).then(|| format!("{} <= p{k}", LARGE.min(high / 2)))
            })?;
            let wanted = possible.intersect(&large)?;
            if !wanted.is_subset(&bad)? && (holds != Holds::WhenLarge || wanted.is_disjoint(&bad)?) {
                self.restrict(&bad.complement()?)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `map` without the pieces that the assumptions rule out.
    pub fn prune(&self, map: &Map) -> Result<Map> {
        if self.assumes_nothing()? {
            return simplified(map);
        }
        let mut kept = map.space()?.empty_map()?;
        for piece in map.basic_maps()? {
            let piece = piece.to_map()?;
            if !piece.intersect_params(&self.assumed)?.is_empty()? {
                kept = kept.union(&piece)?;
            }
        }
        simplified(&kept)
    }

    pub fn prune_all(&self, maps: &UnionMap) -> Result<UnionMap> {
        maps.maps()?.iter().try_fold(UnionMap::empty()?, |all, map| all.union(&self.prune(map)?.to_union()?))
    }

    /// Whether the assumptions leave `set` no element.
    pub fn rules_out(&self, set: &Set) -> Result<bool> {
        set.intersect_params(&self.assumed)?.is_empty()
    }

    /// The dimensions of `graph` from `given` on, as expressions in the first `given`, which determine them.
    pub fn solve(&self, graph: &Set, given: usize) -> Result<Vec<Expr>> {
        let mut graph = graph.reset_name()?;
        let counters = Vec::from_iter((0..given).map(|d| format!("c{d}")));
        for (d, name) in counters.iter().enumerate() {
            graph = graph.set_dim_name(Dim::SET, d, name)?;
        }
        let graph = graph.move_dims(Dim::Param, graph.dim(Dim::Param)?, Dim::SET, 0, given)?;
        let context = graph.params()?.coalesce()?;
        let mut named = |name: &str| match counters.iter().position(|known| known == name) {
            Some(d) => Some(counter(d)),
            None => Some(self.list[names::parameter(name).ok()?].value.clone()),
        };
        (0..graph.dim(Dim::SET)?)
            .map(|d| of_formula(&Formula::of_function(&graph.dim_max(d)?, &context)?, &mut named))
            .collect()
    }
}

/// `map` in few pieces, and without the integer divisions that constrain nothing.
pub fn simplified(map: &Map) -> Result<Map> {
    let mut plain = map.space()?.empty_map()?;
    for piece in map.basic_maps()? {
        let (divides, piece) = (piece.dim(Dim::Div)? > 0, piece.to_map()?);
        let wider = if divides { Some(piece.remove_divs()?) } else { None };
        plain = plain.union(match &wider {
            Some(wider) if wider.is_subset(map)? => wider,
            _ => &piece,
        })?;
    }
    plain.coalesce()
}
