//! Part of what depends on what, within two neighbouring iterations of a loop.
//!
//! Transitive closure is not computable in general, and isl's errs on the wrong side. This follows the loop's nodes
//! once round, and runs to the end of each chain that stays in one node, which is what a reduction or a scan is.

use super::Search;
use crate::notation::{join, tuple, union_maps};
use isl::{Map, Result, Set, UnionMap};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Towards {
    Ancestors,
    Descendants,
}

impl Search<'_> {
    /// The nodes in the `depth` outermost loops of `node`.
    pub(super) fn loop_nodes(&self, node: usize, depth: usize) -> Vec<usize> {
        let nodes = &self.graph.nodes;
        (0..nodes.len()).filter(|&other| nodes[other].shares_loops(&nodes[node], depth)).collect()
    }

    /// The chains of `node` that stay in one iteration of its `depth` outermost loops, each with its offset.
    pub(super) fn inner_chains(&self, node: usize, depth: usize) -> Result<Vec<(&Map, Vec<i64>)>> {
        let mut chains = Vec::new();
        for step in self.steps(node)?.iter().filter(|step| step.target == Some(node)) {
            let inner = |offset: &Vec<i64>| offset[..depth].iter().all(|entry| *entry == 0);
            chains.extend(self.offset(&step.main)?.filter(inner).map(|offset| (&step.main, offset)));
        }
        Ok(chains)
    }

    /// From some values of the node `start` to some of its ancestors or descendants, through one round of loop `depth`.
    pub(super) fn reach(&self, start: usize, from: &Set, depth: usize, towards: Towards) -> Result<UnionMap> {
        let nodes = &self.graph.nodes;
        let oriented = |map: UnionMap| if towards == Towards::Ancestors { Ok(map) } else { map.reverse() };
        let mut order = self.loop_nodes(start, depth);
        let edges = oriented(union_maps(order.iter().flat_map(|&node| &nodes[node].operands))?)?;
        if towards == Towards::Ancestors {
            order.reverse();
        }
        let first = order.iter().position(|&node| node == start).unwrap_or(0);
        order.rotate_left(first);
        let mut reached = UnionMap::empty()?;
        for (turn, &node) in order.iter().chain([&start]).enumerate() {
            let near = || reached.intersect(&self.window(start, node, depth)?);
            let mut here = if turn == 0 { from.to_union()?.identity()? } else { near()? };
            for (chain, offset) in self.inner_chains(node, depth)? {
                let Some(closure) = closure(chain, &offset)? else { continue };
                let further = here.apply_range(&oriented(closure)?)?;
                (here, reached) = (here.union(&further)?.coalesce()?, reached.union(&further)?);
            }
            if turn < order.len() {
                reached = reached.union(&here.apply_range(&edges)?)?.coalesce()?;
            }
        }
        reached.coalesce()
    }

    /// The pairs that are at most one iteration of loop `depth` apart.
    pub(super) fn window(&self, from: usize, to: usize, depth: usize) -> Result<UnionMap> {
        let [from, to] = [from, to].map(|node| &self.graph.nodes[node]);
        let near = |axis| {
            if axis + 1 < depth { format!("x{axis} = y{axis}") } else { format!("-1 <= x{axis} - y{axis} <= 1") }
        };
        let (inputs, outputs) = (tuple('x', from.depth()), tuple('y', to.depth()));
        let constraints = join((0..depth).map(near), " and ");
        format!("{{ {}[{inputs}] -> {}[{outputs}] : {constraints} }}", from.domain.name()?, to.domain.name()?).parse()
    }
}

/// One or more steps of `chain`, if its domain is convex, so that a walk between two of its points stays inside.
fn closure(chain: &Map, offset: &[i64]) -> Result<Option<UnionMap>> {
    let domain = chain.domain()?;
    if domain.basic_set_count()? != 1 || !domain.remove_divs()?.is_subset(&domain)? {
        return Ok(None);
    }
    let (name, inputs, outputs) = (domain.name()?, tuple('x', offset.len()), tuple('y', offset.len()));
    let moved = join(offset.iter().enumerate().map(|(axis, step)| format!("y{axis} = x{axis} + {step} * k")), " and ");
    let ray: Map = format!("{{ {name}[{inputs}] -> {name}[{outputs}] : exists k : k >= 0 and {moved} }}").parse()?;
    ray.intersect_domain(&domain)?.apply_range(chain)?.to_union().map(Some)
}
