//! Which elements the flow dependences carry.

use super::edge::Edge;
use isl::{Dim, Flow, Map, Result, Set, UnionMap};
use region::{Kernel, VarId, names};
use std::collections::BTreeMap;

/// The flow of one variable's values from one statement to another.
pub struct Values {
    pub variable: VarId,
    pub edge: Edge,
    carried: Carried,
}

impl Values {
    pub(crate) fn all(kernel: &Kernel) -> Result<Vec<Values>> {
        let mut all = Vec::new();
        for &(variable, ref flow) in &kernel.dataflow.flow {
            let accesses = |write: bool| {
                let chosen = kernel
                    .statements
                    .iter()
                    .flat_map(|s| &s.accesses)
                    .filter(|a| a.variable == variable && a.write == write);
                chosen.into_iter().try_fold(UnionMap::empty()?, |all, access| all.union(&access.relation.to_union()?))
            };
            let writes: BTreeMap<usize, Map> =
                by_statement(&accesses(true)?)?.into_iter().map(|(s, _, map)| (s, map)).collect();
            if writes.values().map(Map::is_single_valued).collect::<Result<Vec<bool>>>()?.iter().all(|&single| single) {
                all.extend(Edge::split(flow)?.into_iter().map(|edge| Values {
                    variable,
                    carried: Carried::ByWriter(writes[&edge.from].clone()),
                    edge,
                }));
                continue;
            }
            let exact =
                Flow::compute(&accesses(false)?, &accesses(true)?, &UnionMap::empty()?, &kernel.source_schedule()?)?;
            for map in exact.dependences_by_element()?.maps()? {
                let by_pair = map.uncurry()?;
                for edge in Edge::split(&by_pair.domain()?.unwrap()?.to_union()?.intersect(flow)?)? {
                    all.push(Values { variable, edge, carried: Carried::ByPair(by_pair.clone()) });
                }
            }
        }
        all.sort_by_key(|values| (values.variable, values.edge.from, values.edge.to));
        Ok(all)
    }

    /// The elements that pass from some of these writers to some of these readers.
    pub(crate) fn between(&self, writers: &Set, readers: &Set) -> Result<Set> {
        let pairs = self.edge.relation.intersect_domain(writers)?.intersect_range(readers)?;
        match &self.carried {
            Carried::ByWriter(write) => pairs.domain()?.apply(write),
            Carried::ByPair(element) => pairs.wrap()?.apply(element),
        }
    }
}

/// Which element a pair of instances passes on.
enum Carried {
    /// The only one that the writer writes.
    ByWriter(Map),
    ByPair(Map),
}

/// The maps from instances to elements, with their statement and variable, in a fixed order.
pub fn by_statement(accesses: &UnionMap) -> Result<Vec<(usize, VarId, Map)>> {
    let named = |map: Map| Ok((names::statement(&map.name(Dim::In)?)?, names::variable(&map.name(Dim::Out)?)?, map));
    let mut all = accesses.maps()?.into_iter().map(named).collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|(statement, variable, _)| (*variable, *statement));
    Ok(all)
}
